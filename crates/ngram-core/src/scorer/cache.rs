//! A cache of the n-grams that a scorer last looked for, found or not.
//!
//! A few words and pairs make up most of any text, and decoding one from the file costs several
//! times as much as copying it from here. Without the cache, scoring held-out text with a 5-gram model
//! takes 1.3 times as long.

use bytemuck::{Pod, Zeroable};

use super::batch::Ngram;
use crate::raw::cpu::prefetch;
use crate::raw::{Buffer, Node};

/// Longer n-grams come again too seldom to pay for looking.
pub(super) const LONGEST_CACHED: usize = 3;
/// The slots for each length, from 1.
const REGION_SLOTS: [usize; LONGEST_CACHED] = [1 << 15, 1 << 16, 1 << 15];

/// Identifies a search exactly, for one estimator. No tag is all zeros, as an empty slot is.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Tag {
    context: u64,
    key: u64,
}

impl Tag {
    /// The search for an n-gram of `length` tokens, by its `key` among the siblings from `first` on.
    /// Some methods weigh it differently if its context is the whole history, that is, `is_full`.
    #[inline(always)]
    pub(super) fn new(length: usize, first: Node, key: u32, is_full: bool) -> Tag {
        Tag { context: first.0 << 7 | (length as u64) << 1 | u64::from(is_full), key: key.into() }
    }
}

/// One line of the CPU's cache.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    pub(super) tag: Tag,
    pub(super) ngram: Ngram,
}

/// Direct-mapped: a tag has one slot, which it shares with others.
pub(super) struct Cache {
    slots: Buffer<Slot>,
    hits: u64,
}

impl Cache {
    /// `None` if there is no memory for one.
    pub(super) fn new() -> Option<Cache> {
        Some(Cache { slots: Buffer::zeroed(REGION_SLOTS.iter().sum()).ok()?, hits: 0 })
    }

    pub(super) fn hits(&self) -> u64 {
        self.hits
    }

    #[inline(always)]
    pub(super) fn count_hits(&mut self, hits: usize) {
        self.hits += hits as u64;
    }

    /// The slots for n-grams of `length` tokens.
    #[inline(always)]
    pub(super) fn region(&mut self, length: usize) -> Region<'_> {
        let number = length - 1;
        let start: usize = REGION_SLOTS[..number].iter().sum();
        Region(&mut self.slots[start..][..REGION_SLOTS[number]])
    }
}

/// The slots for one length: a power of two.
pub(super) struct Region<'a>(&'a mut [Slot]);

impl Region<'_> {
    #[inline(always)]
    pub(super) fn prefetch(&self, tag: Tag) {
        prefetch(self.0.as_ptr().wrapping_add(self.index(tag)));
    }

    #[inline(always)]
    pub(super) fn slot(&mut self, tag: Tag) -> &mut Slot {
        &mut self.0[self.index(tag)]
    }

    /// Puts `ngram` in its slot, unless a much more frequent one is there. That one loses some weight
    /// each time, so that it gives way if the text does not use it.
    #[inline(always)]
    pub(super) fn offer(&mut self, tag: Tag, ngram: Ngram) {
        let slot = self.slot(tag);
        let aged = slot.ngram.weight - slot.ngram.weight.div_ceil(8);
        if ngram.weight >= aged {
            *slot = Slot { tag, ngram };
        } else {
            slot.ngram.weight = aged;
        }
    }

    /// The key is not hashed, so the frequent words, whose ids are the lowest, never collide.
    #[inline(always)]
    fn index(&self, tag: Tag) -> usize {
        let scattered = tag.context.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40;
        (scattered + tag.key) as usize & (self.0.len() - 1)
    }
}
