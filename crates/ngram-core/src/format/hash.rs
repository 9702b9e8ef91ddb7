//! The 64-bit hash that is part of the format: for the table of words, fingerprints and identities.

use ngram_text::Token;

const KEYS: [u64; 2] = [0x9E37_79B9_7F4A_7C15, 0xD1B5_4A32_D192_ED03];
/// The bytes that each round takes in.
const PIECE_BYTES: usize = 16;

/// The hash of a word. A token has its first 16 bytes at hand, which for most words is all.
#[inline(always)]
pub fn hash_word(word: Token<'_>) -> u64 {
    let bytes = word.as_str().as_bytes();
    let hash = mix(seed(bytes.len()), word.head());
    mix_all(hash, bytes.get(PIECE_BYTES..).unwrap_or_default())
}

/// The same hash, of any bytes.
pub(crate) fn hash_bytes(bytes: &[u8]) -> u64 {
    mix_all(seed(bytes.len()), bytes)
}

#[inline(always)]
fn seed(len: usize) -> u64 {
    (len as u64).wrapping_mul(KEYS[1])
}

#[inline(always)]
fn mix_all(mut hash: u64, bytes: &[u8]) -> u64 {
    for chunk in bytes.chunks(PIECE_BYTES) {
        let mut piece = [0; PIECE_BYTES];
        piece[..chunk.len()].copy_from_slice(chunk);
        hash = mix(hash, u128::from_le_bytes(piece));
    }
    hash
}

#[inline(always)]
fn mix(hash: u64, piece: u128) -> u64 {
    fold(fold(hash ^ piece as u64, KEYS[0]) ^ (piece >> 64) as u64, KEYS[1])
}

/// The two halves of the 128-bit product, combined.
#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}
