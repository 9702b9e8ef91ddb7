//! Reading the nodes of one level.
//!
//! Reading a node is a chain of loads, each of which may miss the CPU's cache: its block's row in
//! the directory, then the bitmap or keys at the block's pivot, then its record. Each has a prefetch
//! method here. A batch takes one of them for all its nodes before the next, so that the waits overlap.

use std::hint::select_unpredictable;

use super::block::{BLOCK, BLOCK_NODES, LEAD, LevelShape};
use super::counts::BlockCounts;
use super::directory::{Column, Directory, Row};
use super::entry::{Entry, PendingEntry, PendingKey};
use super::keys::Keys;
use super::region::Region;
use crate::raw::cpu::Selector;
use crate::raw::{Children, Lanes, Node};

/// Which of an n-gram's two counts is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CountKind {
    /// How often it was seen.
    Raw,
    /// Kneser-Ney's: the number of distinct words seen before it. It is the raw count at the top
    /// level, and for an n-gram that opens with the start marker.
    Adjusted,
}

/// The counts of one context's children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ChildCounts {
    /// Their sum before pruning.
    pub total: u64,
    /// How many of those kept are 2, and 3 or more.
    pub repeated: [u32; 2],
}

/// The distinct n-grams of one length, sorted by their word ids.
///
/// Any [`Node`] may be asked for: one that is not in the level gives a meaningless answer.
pub struct Level {
    pub(super) directory: Directory,
    pub(super) blocks: Region,
    pub(super) shape: LevelShape,
    nodes: u64,
    /// No context has more children, which bounds loops over a damaged file.
    pub(super) max_children: u32,
    pub(super) selector: Selector,
}

impl Level {
    pub(crate) fn new(
        directory: Directory,
        blocks: Region,
        shape: LevelShape,
        nodes: u64,
        max_children: u32,
    ) -> Level {
        Level { directory, blocks, shape, nodes, max_children, selector: Selector::detect() }
    }

    /// The number of n-grams.
    #[inline]
    pub fn len(&self) -> u64 {
        self.nodes
    }

    /// Whether the level has no n-gram.
    pub fn is_empty(&self) -> bool {
        self.nodes == 0
    }

    /// The counts and children of `node`. Each is read in constant time.
    #[inline(always)]
    pub fn entry(&self, node: Node) -> Entry<'_> {
        self.locate_entry(node).read()
    }

    #[inline(always)]
    fn locate_entry(&self, node: Node) -> PendingEntry<'_> {
        let row = self.directory.row(node.0 / BLOCK);
        PendingEntry { level: self, row, node, pivot: row.pivot() }
    }

    /// The key of `node`, one of `siblings`: the position of its suffix (all but its first word)
    /// among that suffix's own siblings. At level 2 that is the id of its last word; at level 1 it
    /// means nothing. Constant time.
    ///
    /// `siblings` must begin where its context's children do.
    #[inline(always)]
    pub fn key(&self, siblings: Children, node: Node) -> u32 {
        self.locate_key(siblings, node).read()
    }

    /// The sum of the counts of `children`, which are nodes of this level.
    #[inline(always)]
    pub fn sum(&self, children: Children, kind: CountKind) -> u64 {
        let before = self.entry(children.first).sum_before(kind);
        self.entry(children.end()).sum_before(kind).wrapping_sub(before)
    }

    /// The node whose children include `child`, a node of the next level. Logarithmic time.
    pub fn parent_of(&self, child: Node) -> Node {
        let mut low = 0;
        let mut len = self.nodes;
        while len > 1 {
            let half = len / 2;
            if self.entry(Node(low + half)).children().first <= child {
                low += half;
            }
            len -= half;
        }
        Node(low)
    }

    /// Starts loading the directory's row for `node`: the first step of any read.
    #[inline(always)]
    pub fn prefetch_row(&self, node: Node) {
        self.directory.prefetch(node.0 / BLOCK);
    }

    /// Starts loading the bitmap and planes of the block of `node`, after [`Level::prefetch_row`].
    /// Returns the rest of [`Level::entry`].
    #[inline(always)]
    pub fn prefetch_counts(&self, node: Node) -> PendingEntry<'_> {
        let pending = self.locate_entry(node);
        self.blocks.prefetch(pending.pivot - LEAD as u64);
        self.blocks.prefetch(pending.pivot - 1);
        pending
    }

    /// Starts loading all of a block of the usual size, after [`Level::prefetch_row`].
    #[inline(always)]
    pub(crate) fn prefetch_block(&self, node: Node) {
        let pivot = self.directory.row(node.0 / BLOCK).pivot();
        for offset in [0, 63, -64, 127, -128, -192, 191, -256] {
            self.blocks.prefetch(pivot.wrapping_add_signed(offset));
        }
    }

    /// Starts loading the key of `node`, after [`Level::prefetch_row`]. Returns the rest of
    /// [`Level::key`].
    #[inline(always)]
    pub fn prefetch_key(&self, siblings: Children, node: Node) -> PendingKey<'_> {
        let pending = self.locate_key(siblings, node);
        pending.keys.prefetch_high();
        pending.keys.prefetch_low(pending.first.wrapping_sub(1) % BLOCK as u32, 0);
        pending.keys.prefetch_low(pending.index, 7);
        pending
    }

    #[inline(always)]
    fn locate_key(&self, siblings: Children, node: Node) -> PendingKey<'_> {
        let first = first_in_block(siblings, node);
        let index = index_of(node);
        PendingKey { keys: self.keys(node), first, index, selector: self.selector }
    }

    /// Starts loading the record of `node`, after [`Level::prefetch_counts`].
    #[inline(always)]
    pub fn prefetch_record(&self, node: Node) {
        if self.shape.is_top {
            self.prefetch_top_records(node)
        } else {
            self.entry(node).counts.prefetch()
        }
    }

    /// Prefetches the rows, then the counts, then the records of `nodes`.
    #[inline(always)]
    pub fn prefetch_entries(&self, nodes: impl Iterator<Item = Node> + Clone) {
        for node in nodes.clone() {
            self.prefetch_row(node);
        }
        for node in nodes.clone() {
            self.prefetch_counts(node);
        }
        for node in nodes {
            self.prefetch_record(node);
        }
    }

    /// The entries of up to [`LANES`](crate::raw::LANES) nodes, with each one's record prefetched.
    ///
    /// Finding an entry and reading it are each a chain of dependent steps. In loops of their own, the
    /// CPU overlaps the chains of several nodes, which halves the time.
    #[inline(always)]
    pub fn entries<'a>(
        &'a self,
        nodes: impl Iterator<Item = Node>,
        entries: &mut Lanes<Entry<'a>>,
    ) {
        entries.clear();
        for node in nodes {
            let entry = self.entry(node);
            entry.counts.prefetch();
            entries.push(entry);
        }
    }

    /// The children of up to [`LANES`](crate::raw::LANES) nodes: as by [`Level::entries`], without
    /// the work that only counts need.
    #[inline(always)]
    pub fn children_of_all(
        &self,
        nodes: impl Iterator<Item = Node>,
        children: &mut Lanes<Children>,
    ) {
        let mut pending = Lanes::new();
        for node in nodes {
            pending.push(self.entry(node).pending_children());
        }
        children.clear();
        for pending in &pending {
            children.push(pending.read());
        }
    }

    /// The top level's records are so short that most blocks have them all in the cache line before
    /// the planes, so the bitmap need not be read to find one.
    #[inline(always)]
    fn prefetch_top_records(&self, node: Node) {
        let pivot = self.directory.row(node.0 / BLOCK).pivot();
        self.blocks.prefetch(pivot.wrapping_sub(LEAD as u64 + 64));
    }

    /// Starts loading the first, middle and last records of `nodes`, which are in one block and are
    /// about to be searched by count.
    #[inline(always)]
    pub(super) fn prefetch_records(&self, nodes: Children) {
        if self.shape.is_top {
            return self.prefetch_top_records(nodes.first);
        }
        let counts = self.counts(self.directory.row(nodes.first.0 / BLOCK));
        for halves in 0..3 {
            let index = index_of(nodes.first) + nodes.len.saturating_sub(1) * halves / 2;
            counts.node(index % BLOCK as u32).prefetch();
        }
    }

    #[inline(always)]
    pub(super) fn keys(&self, node: Node) -> Keys<'_> {
        Keys::new(&self.blocks, self.directory.row(node.0 / BLOCK))
    }

    #[inline(always)]
    pub(super) fn counts(&self, row: Row<'_>) -> BlockCounts<'_> {
        BlockCounts::new(&self.blocks, row.pivot(), self.shape)
    }

    /// Whether counts of `kind` are stored apart from the raw ones here.
    #[inline(always)]
    pub(super) fn is_adjusted(&self, kind: CountKind) -> bool {
        kind == CountKind::Adjusted && !self.shape.is_top
    }

    /// The sum of the counts less 1 of the nodes before the block of `row`.
    #[inline(always)]
    pub(super) fn excess_before(&self, row: Row<'_>, kind: CountKind) -> u64 {
        row.get(if self.is_adjusted(kind) { Column::Adjusted } else { Column::Count })
    }

    /// Decodes the block that holds `node`, at a tenth of the cost for each node of reading them
    /// one by one.
    #[inline(always)]
    pub fn decode(&self, node: Node, block: &mut DecodedBlock) {
        self.decode_keys(node, block);
        self.decode_counts(node, CountKind::Raw, block);
    }

    /// The part of [`Level::decode`] that fills in [`DecodedBlock::sums`].
    #[inline(always)]
    pub fn decode_keys(&self, node: Node, block: &mut DecodedBlock) {
        self.keys(node).decode(&mut block.sums);
    }

    /// The rest of [`Level::decode`], with counts of either kind.
    #[inline(always)]
    pub fn decode_counts(&self, node: Node, kind: CountKind, block: &mut DecodedBlock) {
        if self.shape.has_only_keys() {
            block.children.fill(0);
            block.first_child = Node(0);
            return;
        }
        let row = self.directory.row(node.0 / BLOCK);
        let adjusted = self.is_adjusted(kind);
        self.counts(row).decode(self.shape, adjusted, &mut block.counts, &mut block.children);
        block.children.iter_mut().for_each(|children| *children = self.max_children.min(*children));
        block.first_child = Node(row.get(Column::Children));
    }

    /// How many of `nodes` have a raw count of 2, and of more.
    pub(super) fn count_repeated(&self, nodes: Children) -> [u32; 2] {
        crate::raw::cpu::accelerated(
            #[inline(always)]
            || {
                let mut repeated = [0; 2];
                for block in nodes.first.0 / BLOCK..nodes.end().0.div_ceil(BLOCK) {
                    let counts = self.counts(self.directory.row(block));
                    let index = |node: Node| node.0.saturating_sub(block * BLOCK).min(BLOCK) as u32;
                    for index in counts.irregular_in(index(nodes.first)..index(nodes.end())) {
                        let excess = counts.node(index).excess(false).own();
                        repeated[0] += u32::from(excess == 1);
                        repeated[1] += u32::from(excess > 1);
                    }
                }
                repeated
            },
        )
    }
}

/// The nodes of one block, side by side. Past the level's last node the values mean nothing.
pub struct DecodedBlock {
    /// The running sums of the keys. A key is its sum less the [`DecodedBlock::origin`] of its siblings.
    pub sums: [u32; BLOCK_NODES],
    /// The counts.
    pub counts: [u64; BLOCK_NODES],
    /// How many children each has.
    pub children: [u32; BLOCK_NODES],
    /// Where the children of the block's first node begin.
    pub first_child: Node,
}

impl DecodedBlock {
    /// The sum that stands for key 0 among siblings whose first in their block is at `first`.
    /// `sum` reads the sums of one block, or of several end to end.
    #[inline(always)]
    pub fn origin(first: usize, sum: impl FnOnce(usize) -> u32) -> u32 {
        select_unpredictable(first.is_multiple_of(BLOCK_NODES), 0, sum(first.saturating_sub(1)))
    }
}

impl Default for DecodedBlock {
    fn default() -> DecodedBlock {
        let zeros = [0; BLOCK_NODES];
        DecodedBlock {
            sums: zeros,
            counts: [0; BLOCK_NODES],
            children: zeros,
            first_child: Node(0),
        }
    }
}

#[inline(always)]
pub(super) fn index_of(node: Node) -> u32 {
    (node.0 % BLOCK) as u32
}

/// The index of the first of `siblings` that is in the block of `node`.
#[inline(always)]
fn first_in_block(siblings: Children, node: Node) -> u32 {
    index_of(node).saturating_sub(siblings.position(node))
}
