//! A thread's own cache of short words. It answers most tokens with one comparison, and without the
//! lock on the interner, for which the threads would otherwise queue.

use ngram_core::raw::Buffer;
use ngram_core::text::Token;

use crate::error::Result;

const SLOT_BITS: u32 = 16;
/// A slot holds a word of up to this many bytes, then its length in a byte, then its id in four.
const MAX_WORD_BYTES: usize = 11;
const LENGTH_SHIFT: usize = 8 * MAX_WORD_BYTES;
const ID_SHIFT: usize = LENGTH_SHIFT + 8;

/// A direct-mapped cache from word to id.
pub(super) struct ShortWordCache(Buffer<u128>);

/// A word's first bytes and its length, as a slot holds them. A long word's length is in no slot.
#[derive(Clone, Copy)]
pub(super) struct CacheKey(u128);

impl CacheKey {
    #[inline(always)]
    pub(super) fn of(token: Token<'_>) -> CacheKey {
        let length = token.as_str().len().min(u8::MAX.into()) as u8;
        CacheKey(token.head() & ((1 << LENGTH_SHIFT) - 1) | u128::from(length) << LENGTH_SHIFT)
    }

    #[inline(always)]
    fn slot(self) -> usize {
        let folded = self.0 as u64 ^ ((self.0 >> 64) as u64).wrapping_mul(0xD1B5_4A32_D192_ED03);
        (folded.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize
    }
}

impl ShortWordCache {
    pub(super) fn new() -> Result<ShortWordCache> {
        let slots = Buffer::zeroed(1 << SLOT_BITS)?;
        slots.populate();
        Ok(ShortWordCache(slots))
    }

    #[inline(always)]
    pub(super) fn get(&self, key: CacheKey) -> Option<u32> {
        let entry = self.0[key.slot()];
        (entry & ((1 << ID_SHIFT) - 1) == key.0).then_some((entry >> ID_SHIFT) as u32)
    }

    /// Does nothing if the word is too long.
    #[inline]
    pub(super) fn insert(&mut self, key: CacheKey, id: u32) {
        if key.0 >> LENGTH_SHIFT <= MAX_WORD_BYTES as u128 {
            self.0[key.slot()] = key.0 | u128::from(id) << ID_SHIFT;
        }
    }
}
