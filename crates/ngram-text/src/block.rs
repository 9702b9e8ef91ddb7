//! Tests 64 bytes at once, giving a bit for each.

pub(crate) const BLOCK: usize = 64;

pub(crate) struct Block([u8; BLOCK]);

impl Block {
    /// The bytes from `at` on, with zeros past the end of `text`.
    #[inline(always)]
    pub fn at(text: &str, at: usize) -> Block {
        let rest = text.as_bytes().get(at..).unwrap_or_default();
        Block(rest.first_chunk().copied().unwrap_or_else(|| padded(rest)))
    }

    /// Bit `i` tells whether byte `i` passes. To be vectorised, `test` must not branch.
    #[inline(always)]
    pub fn mask(&self, test: impl Fn(u8) -> bool) -> u64 {
        gather(|i| test(self.0[i]))
    }

    /// Bit `i` tells whether the two blocks have the same byte `i`.
    #[inline(always)]
    pub fn equals(&self, other: &Block) -> u64 {
        gather(|i| self.0[i] == other.0[i])
    }
}

/// `bytes`, which are at most `N`, followed by zeros.
#[cold]
pub(crate) fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut all = [0; N];
    all[..bytes.len()].copy_from_slice(bytes);
    all
}

#[inline(always)]
fn gather(test: impl Fn(usize) -> bool) -> u64 {
    let mut mask = 0;
    for first in [0, 16, 32, 48] {
        let mut passed = [0; 16];
        for (i, lane) in passed.iter_mut().enumerate() {
            *lane = u8::from(test(first + i)).wrapping_neg();
        }
        mask |= u64::from(top_bits(passed)) << first;
    }
    mask
}

/// The lowest `count` bits, or all 64.
#[inline(always)]
pub(crate) fn below(count: usize) -> u64 {
    if count < BLOCK { (1 << count) - 1 } else { u64::MAX }
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
#[inline(always)]
fn top_bits(bytes: [u8; 16]) -> u16 {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8};
    // SAFETY: the target has SSE2, and the load, which needs no alignment, reads exactly `bytes`.
    unsafe { _mm_movemask_epi8(_mm_loadu_si128(bytes.as_ptr().cast())) as u16 }
}

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
use portable_top_bits as top_bits;

#[cfg(any(test, not(all(target_arch = "x86_64", target_feature = "sse2"))))]
#[inline(always)]
fn portable_top_bits(bytes: [u8; 16]) -> u16 {
    // The product lines up the eight top bits in its highest byte.
    let gather =
        |half: u64| (half & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56;
    let all = u128::from_le_bytes(bytes);
    (gather(all as u64) | gather((all >> 64) as u64) << 8) as u16
}

#[test]
fn every_platform_gathers_the_same_bits() {
    for bits in 0..=u16::MAX {
        let bytes = std::array::from_fn(|i| if bits >> i & 1 == 1 { 0xFF } else { 0 });
        assert_eq!((top_bits(bytes), portable_top_bits(bytes)), (bits, bits));
    }
}
