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

/// For each of the 16 bytes from `first` on, all ones if it passes.
#[inline(always)]
fn passed(first: usize, test: &impl Fn(usize) -> bool) -> [u8; 16] {
    let mut passed = [0; 16];
    for (i, lane) in passed.iter_mut().enumerate() {
        *lane = u8::from(test(first + i)).wrapping_neg();
    }
    passed
}

#[cfg(not(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")))]
#[inline(always)]
fn gather(test: impl Fn(usize) -> bool) -> u64 {
    let mut mask = 0;
    for first in [0, 16, 32, 48] {
        mask |= u64::from(top_bits(passed(first, &test))) << first;
    }
    mask
}

/// NEON has no instruction that gathers bits, and the portable code is not vectorised for it. So
/// each byte keeps its own bit of eight, and neighbours are added three times: 20 instructions
/// for a block, where the portable code looks at each byte in turn.
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
#[inline(always)]
fn gather(test: impl Fn(usize) -> bool) -> u64 {
    use std::arch::aarch64::*;
    // SAFETY: the target has NEON, and each load, which needs no alignment, reads exactly its array.
    unsafe {
        let own_bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
        let first = vandq_u8(vld1q_u8(passed(0, &test).as_ptr()), own_bits);
        let second = vandq_u8(vld1q_u8(passed(16, &test).as_ptr()), own_bits);
        let third = vandq_u8(vld1q_u8(passed(32, &test).as_ptr()), own_bits);
        let fourth = vandq_u8(vld1q_u8(passed(48, &test).as_ptr()), own_bits);
        let fours = vpaddq_u8(vpaddq_u8(first, second), vpaddq_u8(third, fourth));
        vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(fours, fours)))
    }
}

/// The lowest `count` bits, or all 64.
#[inline(always)]
pub(crate) fn below(count: usize) -> u64 {
    if count < BLOCK { (1 << count) - 1 } else { u64::MAX }
}

#[cfg(not(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")))]
#[inline(always)]
fn top_bits(bytes: [u8; 16]) -> u16 {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    // SAFETY: the target has SSE2, and the load, which needs no alignment, reads exactly `bytes`.
    unsafe {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8};
        _mm_movemask_epi8(_mm_loadu_si128(bytes.as_ptr().cast())) as u16
    }
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    portable_top_bits(bytes)
}

#[allow(dead_code, reason = "x86-64 and ARM only test it")]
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
    for number in 0..=u16::MAX {
        let bits = u64::from(number).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let is_set = |i: usize| bits >> i & 1 == 1;
        assert_eq!(gather(is_set), bits);
        assert_eq!(portable_top_bits(passed(0, &is_set)), bits as u16);
    }
}
