//! From the hash of an n-gram's ids to its number in a table.
//!
//! The hash is a polynomial in the ids, so that of any window of a text comes from two running
//! hashes. No search waits for the one before it to know where to look.

use std::io;

use crate::cpu::prefetch;
use crate::{Buffer, Order, WordId};

/// The width of an n-gram's number.
pub(super) const NUMBER_BITS: u32 = 21;
pub(super) const NUMBER_MASK: u32 = (1 << NUMBER_BITS) - 1;
/// With two slots in three empty, most searches end at their first.
const SLOTS_PER_NGRAM: usize = 3;

const BASE: u64 = 0x9E37_79B9_7F4A_7C15;
const POWERS: [u64; Order::MAX + 1] = {
    let (mut powers, mut exponent) = ([1u64; _], 1);
    while exponent <= Order::MAX {
        powers[exponent] = powers[exponent - 1].wrapping_mul(BASE);
        exponent += 1;
    }
    powers
};

/// The hash of some ids; by default, of none.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub(super) struct Hash(u64);

impl Hash {
    /// The hash with `id` appended.
    #[inline(always)]
    pub(super) fn then(self, id: WordId) -> Hash {
        Hash(self.0.wrapping_add(u64::from(id.0) + 1).wrapping_mul(BASE))
    }

    /// The hash of the last `length` ids, given that of all those `before` them.
    #[inline(always)]
    pub(super) fn last(self, length: usize, before: Hash) -> Hash {
        Hash(self.0.wrapping_sub(before.0.wrapping_mul(POWERS[length])))
    }

    /// Bits that the home slot does not depend on, placed above a number.
    #[inline(always)]
    fn tag(self) -> u32 {
        self.0 as u32 & !NUMBER_MASK
    }
}

/// Open addressing. A slot holds a tag and a number, which is never 0.
pub(super) struct Index(Buffer<u32>);

impl Index {
    pub(super) fn with_room(ngrams: usize) -> io::Result<Index> {
        Buffer::resident(ngrams * SLOTS_PER_NGRAM + 1).map(Index)
    }

    #[inline(always)]
    fn home(&self, hash: Hash) -> usize {
        ((hash.0 >> 32) * self.0.len() as u64 >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.0.len() { 0 } else { at + 1 }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, hash: Hash) {
        prefetch(self.0.as_ptr().wrapping_add(self.home(hash)));
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, hash: Hash, number: u32) {
        let mut at = self.home(hash);
        while self.0[at] != 0 {
            at = self.after(at);
        }
        self.0[at] = hash.tag() | number;
    }

    /// The first number with the tag of `hash` that `accepts` takes.
    #[inline(always)]
    pub(super) fn find(&self, hash: Hash, accepts: impl Fn(u32) -> bool) -> Option<u32> {
        let mut at = self.home(hash);
        while let slot @ 1.. = self.0[at] {
            let number = slot ^ hash.tag();
            if number <= NUMBER_MASK && accepts(number) {
                return Some(number);
            }
            at = self.after(at);
        }
        None
    }

    /// What [`Index::find`] most likely gives, without a branch; 0 for nothing.
    #[inline(always)]
    pub(super) fn guess(&self, hash: Hash) -> u32 {
        let at = self.home(hash);
        let slots = [at, at + 1, at + 2].map(|at| self.0[at.min(self.0.len() - 1)]);
        let number = slots.into_iter().fold(u32::MAX, |least, slot| least.min(slot ^ hash.tag()));
        std::hint::select_unpredictable(number <= NUMBER_MASK, number, 0)
    }
}
