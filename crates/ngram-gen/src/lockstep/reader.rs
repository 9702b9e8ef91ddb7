//! One way to read a level, whether it is packed in the file or decoded.

use std::ops::Range;

use arrayvec::ArrayVec;
use ngram_core::raw::format::BLOCK_NODES;
use ngram_core::raw::{
    Children, CountKind, CountSearch, DecodedBlock, DecodedLevel, KeySearch, Level, LevelView,
    Node, Sampling,
};
use ngram_core::{Estimator, Model, Order};

use crate::plan::Plan;

/// From this many children on, decoding their blocks whole is faster than reading each.
const BULK_CHILDREN: u32 = 128;

/// What the lanes draw from.
pub(super) struct Source<'a> {
    pub(super) plan: &'a Plan,
    pub(super) estimator: &'a Estimator<'a>,
    pub(super) model: &'a Model,
    pub(super) sampling: Sampling,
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
        Source { plan, estimator, model, sampling: estimator.sampling(), levels }
    }

    /// The continuations of the contexts of `length` tokens, with the counts that the method uses.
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

    /// Passes the key and count of each of `children`, which are in `level`, to `visit`. They are
    /// all the continuations of a context of `length` tokens.
    #[inline(always)]
    pub(super) fn for_each_child(
        &self,
        level: LevelReader<'_>,
        length: usize,
        children: Children,
        mut visit: impl FnMut(u32, u64),
    ) {
        if level.decoded.is_some() || children.len < BULK_CHILDREN {
            for child in children.iter() {
                visit(level.key(children, child), level.count(child));
            }
            return;
        }
        let mut decoder = self.model.decode(length + 1, children.first..children.end(), level.kind);
        while let Some(nodes) = decoder.next_nodes() {
            for (&key, &count) in nodes.keys.iter().zip(nodes.counts) {
                visit(key, count);
            }
        }
    }
}

/// A method with no comment does what that of [`Level`] does.
#[derive(Clone, Copy)]
pub(super) struct LevelReader<'a> {
    packed: &'a Level,
    decoded: Option<&'a DecodedLevel>,
    kind: CountKind,
}

impl<'a> LevelReader<'a> {
    /// The file's level, if that is what is read. Its nodes take several steps to prefetch.
    #[inline(always)]
    pub(super) fn packed(self) -> Option<&'a Level> {
        self.decoded.is_none().then_some(self.packed)
    }

    /// Starts loading what a draw among `nodes` reads first.
    #[inline(always)]
    pub(super) fn prefetch_draw(self, nodes: Children) {
        match self.decoded {
            Some(decoded) => {
                decoded.prefetch_sum(nodes.first);
                decoded.prefetch_sum(nodes.end());
            }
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

    /// Passes each of `positions` among `children` to `visit`, with its count.
    #[inline(always)]
    pub(super) fn for_each_count(
        self,
        children: Children,
        positions: Range<u32>,
        mut visit: impl FnMut(u32, u64),
    ) {
        if self.decoded.is_some() || positions.len() < BULK_CHILDREN as usize / 4 {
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
