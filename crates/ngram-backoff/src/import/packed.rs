//! An n-gram as one wide number, so that comparing and hashing it take no loop over its words.

use bytemuck::{Pod, Zeroable};

/// Word ids of equal width, the first in the highest bits. Limbs go from the lowest up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Packed<const LIMBS: usize>([u64; LIMBS]);

impl<const LIMBS: usize> Packed<LIMBS> {
    #[inline(always)]
    pub(super) fn of_ids(ids: &[u32], word_bits: u32) -> Self {
        let mut limbs = [0u64; LIMBS];
        for &id in ids {
            let mut carry = u64::from(id);
            for limb in &mut limbs {
                let shifted = *limb << word_bits | carry;
                carry = *limb >> (64 - word_bits);
                *limb = shifted;
            }
        }
        Packed(limbs)
    }

    /// The ids of an n-gram of `length` words.
    pub(super) fn ids(mut self, length: usize, word_bits: u32) -> Vec<u32> {
        let mut ids = vec![0; length];
        for id in ids.iter_mut().rev() {
            *id = self.last(word_bits);
            self = self.without_last(word_bits);
        }
        ids
    }

    /// The number whose lowest `bits` are set.
    pub(super) fn mask(bits: u32) -> Self {
        Packed(std::array::from_fn(|limb| {
            let bits_here = bits.saturating_sub(64 * limb as u32);
            !u64::MAX.unbounded_shl(bits_here)
        }))
    }

    #[inline(always)]
    pub(super) fn masked(self, mask: Self) -> Self {
        Packed(std::array::from_fn(|limb| self.0[limb] & mask.0[limb]))
    }

    #[inline(always)]
    pub(super) fn last(self, word_bits: u32) -> u32 {
        (self.0[0] & ((1 << word_bits) - 1)) as u32
    }

    #[inline(always)]
    pub(super) fn without_last(self, word_bits: u32) -> Self {
        Packed(std::array::from_fn(|limb| self.bits_from(limb, word_bits)))
    }

    /// The highest 64 of its `bits`, which sort as the n-grams do, but for ties.
    #[inline(always)]
    pub(super) fn head(self, bits: u32) -> u64 {
        let skipped = bits.saturating_sub(64);
        self.bits_from(skipped as usize / 64, skipped % 64)
    }

    /// Its high bits are the best.
    #[inline(always)]
    pub(super) fn hash(self) -> u64 {
        self.0.iter().fold(0, |hash: u64, &limb| {
            let mixed = hash ^ limb;
            (mixed ^ mixed >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        })
    }

    /// A key for sorting that brings equal n-grams together.
    pub(super) fn limbs(self) -> [u64; LIMBS] {
        self.0
    }

    #[inline(always)]
    fn bits_from(self, limb: usize, shift: u32) -> u64 {
        let at = |limb: usize| u128::from(self.0.get(limb).copied().unwrap_or(0));
        ((at(limb + 1) << 64 | at(limb)) >> (shift % 64)) as u64
    }
}
