//! One way to read a level, whether it is packed in the file or decoded.

use std::ops::Range;

use arrayvec::ArrayVec;
use ngram_core::raw::format::BLOCK_NODES;
use ngram_core::raw::{
    Children, CountKind, CountSearch, DecodedBlock, DecodedRows, KeySearch, Level, LevelView, Node,
    Sampling,
};
use ngram_core::{Estimator, Model, Order};

use super::exact::rejection;
use crate::plan::Plan;

/// From this many children on, decoding their blocks whole is faster than reading each.
const BULK_CHILDREN: u32 = 32;

/// What the lanes draw from.
pub(super) struct Source<'a> {
    pub(super) plan: &'a Plan,
    pub(super) estimator: &'a Estimator<'a>,
    pub(super) model: &'a Model,
    pub(super) sampling: Sampling,
    /// Whether smoothed steps are shaped by [`rejection`].
    pub(super) uses_rejection: bool,
    /// Whether each token is drawn from one context's raw counts as they are, and none is forced.
    pub(super) is_unshaped: bool,
    /// By context length.
    levels: ArrayVec<LevelReader<'a>, { Order::MAX }>,
}

impl<'a> Source<'a> {
    /// It reads the levels that have been decoded by now.
    pub(super) fn new(plan: &'a Plan, estimator: &'a Estimator<'a>) -> Source<'a> {
        let model = estimator.model();
        let reader = |(length, packed)| {
            let kind = estimator.counts(length);
            LevelReader { packed, decoded: plan.caches.levels.get(length, kind), kind }
        };
        let levels = model.levels().iter().enumerate().map(reader).collect();
        let sampling = estimator.sampling();
        let uses_rejection = sampling != Sampling::LongestContext && rejection::suits(plan);
        let is_unshaped = sampling == Sampling::LongestContext
            && plan.shape.is_neutral()
            && plan.max_copy.is_none()
            && !plan.has_phrase();
        Source { plan, estimator, model, sampling, uses_rejection, is_unshaped, levels }
    }

    /// The number of tokens that share the floor: the end marker, the words and the unknown word.
    #[inline(always)]
    pub(super) fn floor_tokens(&self) -> u64 {
        u64::from(self.model.vocabulary().unknown().0) + 1
    }

    /// The continuations of the contexts of `length` tokens, with the counts that the method uses.
    /// So `level(0)` has the unigrams, which `docs/architecture.md` calls level 1.
    #[inline(always)]
    pub(super) fn level(&self, length: usize) -> LevelReader<'a> {
        self.levels[length]
    }

    /// The same with raw counts.
    #[inline(always)]
    pub(super) fn raw_level(&self, length: usize) -> LevelReader<'a> {
        let level = self.level(length);
        let decoded = level.decoded.filter(|_| level.kind == CountKind::Raw);
        LevelReader { decoded, kind: CountKind::Raw, ..level }
    }

    #[inline(always)]
    pub(super) fn count_kind(&self, length: usize) -> CountKind {
        self.level(length).kind
    }
}

/// A method with no comment does what that of [`Level`] does.
#[derive(Clone, Copy)]
pub(super) struct LevelReader<'a> {
    packed: &'a Level,
    decoded: Option<DecodedRows<'a>>,
    kind: CountKind,
}

impl<'a> LevelReader<'a> {
    /// The file's level, if that is what is read. Its nodes take several steps to prefetch.
    #[inline(always)]
    pub(super) fn packed(self) -> Option<&'a Level> {
        self.decoded.is_none().then_some(self.packed)
    }

    #[inline(always)]
    pub(super) fn decoded(self) -> Option<DecodedRows<'a>> {
        self.decoded
    }

    /// Starts loading what a draw among `nodes` reads first.
    #[inline(always)]
    pub(super) fn prefetch_draw(self, nodes: Children) {
        match self.decoded {
            Some(decoded) => decoded.prefetch_ends(nodes),
            None => self.packed.prefetch_row(nodes.first),
        }
    }

    #[inline(always)]
    pub(super) fn count(self, node: Node) -> u64 {
        match self.decoded {
            Some(decoded) => decoded.count(node),
            None => self.packed.entry(node).count(self.kind),
        }
    }

    /// Passes the key and count of each of a context's `children` to `visit`.
    #[inline(always)]
    pub(super) fn for_each_child(self, children: Children, mut visit: impl FnMut(u32, u64)) {
        if self.decoded.is_some() || children.len < BULK_CHILDREN {
            for child in children.iter() {
                visit(self.key(children, child), self.count(child));
            }
            return;
        }
        let mut block = DecodedBlock::default();
        let mut origin = 0;
        for child in children.iter() {
            let index = child.0 as usize % BLOCK_NODES;
            if index == 0 || child == children.first {
                self.packed.decode_keys(child, &mut block);
                self.packed.decode_counts(child, self.kind, &mut block);
                origin = DecodedBlock::origin(index, |before| block.sums[before]);
            }
            visit(block.sums[index].wrapping_sub(origin), block.counts[index]);
        }
    }

    /// Passes each of `positions` among `children` to `visit`, with its count.
    #[inline(always)]
    pub(super) fn for_each_count(
        self,
        children: Children,
        positions: Range<u32>,
        mut visit: impl FnMut(u32, u64),
    ) {
        if self.decoded.is_some() || positions.len() < BULK_CHILDREN as usize {
            for position in positions {
                visit(position, self.count(children.at(position)));
            }
            return;
        }
        let mut block = DecodedBlock::default();
        for position in positions.clone() {
            let node = children.at(position);
            let index = node.0 as usize % BLOCK_NODES;
            if index == 0 || position == positions.start {
                self.packed.decode_counts(node, self.kind, &mut block);
            }
            visit(position, block.counts[index]);
        }
    }

    #[inline(always)]
    pub(super) fn sum_before(self, node: Node) -> u64 {
        match self.decoded {
            Some(decoded) => decoded.sum_before(node),
            None => self.packed.entry(node).sum_before(self.kind),
        }
    }

    #[inline(always)]
    pub(super) fn sum(self, nodes: Children) -> u64 {
        self.sum_before(nodes.end()).wrapping_sub(self.sum_before(nodes.first))
    }

    #[inline(always)]
    pub(super) fn pick_all(self, searches: &mut [CountSearch]) {
        match (self.decoded, searches) {
            (Some(decoded), searches) => decoded.pick_all(searches),
            (None, [only]) => {
                only.among.first = self.packed.pick(only.among, self.kind, only.target)
            }
            (None, searches) => self.packed.pick_all(searches, self.kind),
        }
    }

    #[inline(always)]
    pub(super) fn find_all(self, searches: &mut [KeySearch]) {
        match self.decoded {
            Some(decoded) => decoded.find_all(searches),
            None => self.packed.find_all(searches),
        }
    }
}

impl LevelView for LevelReader<'_> {
    #[inline(always)]
    fn key(&self, siblings: Children, node: Node) -> u32 {
        match self.decoded {
            Some(decoded) => decoded.key(siblings, node),
            None => self.packed.key(siblings, node),
        }
    }

    #[inline(always)]
    fn children(&self, node: Node) -> Children {
        match self.decoded {
            Some(decoded) => decoded.children(node),
            None => self.packed.children(node),
        }
    }

    #[inline(always)]
    fn prefetch(&self, node: Node) {
        match self.decoded {
            Some(decoded) => decoded.prefetch(node),
            None => self.packed.prefetch(node),
        }
    }
}
