//! From the hash of an n-gram's ids to its number in a table.
//!
//! The hash is a polynomial in the ids, so that of any window of a text comes from two running
//! hashes. No search waits for the one before it to know where to look.

use std::hint::{cold_path, select_unpredictable};

use crate::raw::Buffer;
use crate::raw::cpu::prefetch;
use crate::{Order, WordId};

/// The width of an n-gram's number.
pub(super) const NUMBER_BITS: u32 = 21;
pub(super) const NUMBER_MASK: u32 = (1 << NUMBER_BITS) - 1;
/// The slots of a bucket are compared at once. At this load, one bucket in a hundred is full.
const SLOTS: usize = 8;
const NGRAMS_PER_BUCKET: usize = 3;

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
        Hash(self.0.wrapping_add((!id.0).into()).wrapping_mul(BASE))
    }

    /// The hash of the last `length` ids, given that of all those `before` them.
    #[inline(always)]
    pub(super) fn last(self, length: usize, before: Hash) -> Hash {
        Hash(self.0.wrapping_sub(before.0.wrapping_mul(POWERS[length])))
    }
}

/// Where an n-gram is sought, and what marks its slot.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Key {
    home: u32,
    /// Placed above a number. An empty slot has none.
    tag: u32,
}

/// A slot holds a tag and a number, or 0. A bucket fills from the front, and then into the next.
pub(super) struct Index(Buffer<[u32; SLOTS]>);

impl Index {
    pub(super) fn with_room(ngrams: usize) -> Option<Index> {
        Buffer::resident(ngrams / NGRAMS_PER_BUCKET + 1).ok().map(Index)
    }

    #[inline(always)]
    pub(super) fn key(&self, Hash(hash): Hash) -> Key {
        // Ids are small numbers, whose hashes would crowd some buckets unless stirred.
        let stirred = (hash ^ hash >> 29).wrapping_mul(BASE);
        let home = (((stirred >> 32) * self.0.len() as u64) >> 32) as u32;
        Key { home, tag: stirred as u32 & !NUMBER_MASK | 1 << NUMBER_BITS }
    }

    #[inline(always)]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.0.len() { 0 } else { at + 1 }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, key: Key) {
        prefetch(self.0.as_ptr().wrapping_add(key.home as usize));
    }

    /// Gives `keys` the numbers up to `end`.
    #[inline(always)]
    pub(super) fn insert_all(&mut self, keys: &[Key], end: u32) {
        for (key, number) in keys.iter().zip(end - keys.len() as u32..) {
            let mut at = key.home as usize;
            while is_full(&self.0[at]) {
                at = self.after(at);
            }
            let taken: u32 = self.0[at].iter().map(|&slot| u32::from(slot != 0)).sum();
            self.0[at][taken as usize % SLOTS] = key.tag | number;
        }
    }

    /// The first number with the tag of `key` that `accepts` takes.
    #[inline(always)]
    pub(super) fn find(&self, key: Key, accepts: impl Fn(u32) -> bool) -> Option<u32> {
        let mut at = key.home as usize;
        loop {
            let mut numbers = self.0[at].into_iter().map(|slot| slot ^ key.tag);
            let found = numbers.find(|&number| number <= NUMBER_MASK && accepts(number));
            if found.is_some() || !is_full(&self.0[at]) {
                return found;
            }
            at = self.after(at);
        }
    }

    /// Some number with the tag of `key`, or 0 if there is none. It is the wrong one about once in
    /// 350 times, and seldom takes a branch.
    #[inline(always)]
    pub(super) fn guess(&self, key: Key) -> u32 {
        let bucket = &self.0[key.home as usize];
        if is_full(bucket) {
            cold_path();
            return self.find(key, |_| true).unwrap_or(0);
        }
        let least = bucket.iter().fold(u32::MAX, |least, slot| least.min(slot ^ key.tag));
        select_unpredictable(least <= NUMBER_MASK, least, 0)
    }
}

#[inline(always)]
fn is_full(bucket: &[u32; SLOTS]) -> bool {
    bucket[SLOTS - 1] != 0
}
