//! What a scorer last read of short n-grams. A few of them make up much of any text.

use crate::cpu::prefetch;
use crate::smoothing::ContextCounts;
use crate::{Children, Estimator, Node, Smoothing};

/// The longest n-grams that are kept; longer ones come again too seldom.
pub(super) const LONGEST: usize = 2;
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
        let reading = (estimator.order().get() as u64) << 3 | is_adjusted << 2 | length as u64;
        Name([first.0 << 9 | reading, estimator.model().instance() << 32 | u64::from(key)])
    }

    #[inline(always)]
    fn slot(self) -> usize {
        let hash = (self.0[0] << 20).wrapping_add(self.0[1]).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (hash >> (64 - SLOT_BITS)) as usize
    }
}

/// One cache line. [`Facts`] are packed, because their padding would make it two.
#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(align(64))]
struct Slot {
    name: [u64; 2],
    wide: [u64; 4],
    narrow: [u32; 4],
}

/// A table in which a new n-gram takes the place of an old one.
pub(super) struct Memo(Box<[Slot; 1 << SLOT_BITS]>);

impl Memo {
    pub(super) fn new() -> Memo {
        Memo(bytemuck::zeroed_box())
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, name: Name) {
        prefetch(&self.0[name.slot()]);
    }

    /// What the slot of `name` holds, and whether that is about `name`.
    #[inline(always)]
    pub(super) fn get(&self, name: Name) -> (Facts, bool) {
        let slot = &self.0[name.slot()];
        let ([count, first, total, kept], [position, len, twos, more]) = (slot.wide, slot.narrow);
        let counts = ContextCounts { total, kept, repeated: [twos, more] };
        let facts =
            Facts { count, position, children: Children { first: Node(first), len }, counts };
        (facts, (slot.name[0] == name.0[0]) & (slot.name[1] == name.0[1]))
    }

    #[inline(always)]
    pub(super) fn put(&mut self, name: Name, facts: &Facts) {
        let Facts { count, position, children, counts } = *facts;
        self.0[name.slot()] = Slot {
            name: name.0,
            wide: [count, children.first.0, counts.total, counts.kept],
            narrow: [position, children.len, counts.repeated[0], counts.repeated[1]],
        };
    }
}
