//! What a scorer last read of n-grams that come again and again: short ones in any text,
//! and long ones too in characters or with a small model.

use crate::raw::cpu::prefetch;
use crate::raw::{Buffer, Children, Node};
use crate::smoothing::ContextCounts;
use crate::{Estimator, Order, Smoothing};

/// N-grams up to this length are always kept, and longer ones while a third of them are met again.
const ALWAYS_KEPT: usize = 2;
/// The batches between two judgements of one length, and those that it sits out after a bad one.
const TRIAL_BATCHES: usize = 64;
const PAUSE_BATCHES: usize = 1 << 12;
const SLOT_BITS: u32 = 16;

/// What scoring needs of one n-gram.
#[derive(Clone, Copy, Default)]
pub(super) struct Facts {
    /// Of the kind that the estimator uses; 0 if the model lacks the n-gram.
    pub(super) count: u64,
    /// Among its siblings.
    pub(super) position: u32,
    pub(super) children: Children,
    pub(super) counts: ContextCounts,
}

/// An n-gram, and the way it was read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Name([u64; 2]);

impl Name {
    /// The n-gram of `length` tokens that has `key` among the siblings from `first` on.
    #[inline(always)]
    pub(super) fn new(estimator: &Estimator<'_>, length: usize, first: Node, key: u32) -> Name {
        let is_adjusted = u64::from(estimator.smoothing() == Smoothing::KneserNey);
        let reading = (estimator.order().get() as u64) << 7 | is_adjusted << 6 | length as u64;
        Name([first.0 << 13 | reading, estimator.model().instance() << 32 | u64::from(key)])
    }

    #[inline(always)]
    fn slot(self) -> usize {
        let hash =
            self.0[0].rotate_left(20).wrapping_add(self.0[1]).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (hash >> (64 - SLOT_BITS)) as usize
    }
}

/// One cache line. [`Facts`] are packed, because their padding would make it two.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Slot {
    name: [u64; 2],
    wide: [u64; 4],
    narrow: [u32; 4],
}

/// A table in which a new n-gram takes the place of an old one.
pub(super) struct Memo {
    slots: Buffer<Slot>,
    trials: [Trial; Order::MAX],
}

/// How the memo has lately served the n-grams of one length.
#[derive(Clone, Copy, Default)]
struct Trial {
    batches: usize,
    lookups: usize,
    misses: usize,
    pause: usize,
}

impl Memo {
    /// `None` if there is no memory for one.
    pub(super) fn new() -> Option<Memo> {
        Some(Memo { slots: Buffer::resident(1 << SLOT_BITS).ok()?, trials: Default::default() })
    }

    /// The memo, if it is worth asking for this batch's n-grams of `length` tokens.
    pub(super) fn for_length(&mut self, length: usize) -> Option<&mut Memo> {
        let pause = &mut self.trials[length - 1].pause;
        *pause = pause.saturating_sub(1);
        (*pause == 0).then_some(self)
    }

    /// Notes how a batch fared.
    pub(super) fn judge(&mut self, length: usize, lookups: usize, misses: usize) {
        let trial = &mut self.trials[length - 1];
        (trial.lookups, trial.misses) = (trial.lookups + lookups, trial.misses + misses);
        trial.batches += 1;
        if trial.batches == TRIAL_BATCHES {
            let is_poor = length > ALWAYS_KEPT && trial.misses * 3 > trial.lookups * 2;
            *trial = Trial { pause: if is_poor { PAUSE_BATCHES } else { 0 }, ..Trial::default() };
        }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, name: Name) {
        prefetch(&self.slots[name.slot()]);
    }

    /// What the slot of `name` holds, and whether that is about `name`.
    #[inline(always)]
    pub(super) fn get(&self, name: Name) -> (Facts, bool) {
        let slot = &self.slots[name.slot()];
        let ([count, first, total, kept], [position, len, twos, more]) = (slot.wide, slot.narrow);
        let counts = ContextCounts { total, kept, repeated: [twos, more] };
        let facts =
            Facts { count, position, children: Children { first: Node(first), len }, counts };
        (facts, (slot.name[0] == name.0[0]) & (slot.name[1] == name.0[1]))
    }

    #[inline(always)]
    pub(super) fn put(&mut self, name: Name, facts: &Facts) {
        let Facts { count, position, children, counts } = *facts;
        self.slots[name.slot()] = Slot {
            name: name.0,
            wide: [count, children.first.0, counts.total, counts.kept],
            narrow: [position, children.len, counts.repeated[0], counts.repeated[1]],
        };
    }
}
