//! Decoding a range of one level in order, at a tenth of the cost of reading its nodes one by one.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::ModelFile;
use crate::raw::cpu::accelerated;
use crate::raw::format::BLOCK_NODES;
use crate::raw::{Children, CountKind, DecodedBlock, Level, Node};

const BLOCK: u64 = BLOCK_NODES as u64;

/// Consecutive nodes of one level, at most a block of them. The slices have an item for each.
#[derive(Clone, Copy, Debug)]
pub struct DecodedNodes<'a> {
    /// The first of them.
    pub first: Node,
    /// Their keys. In the first level, each node's own number.
    pub keys: &'a [u32],
    /// Their counts, of the kind asked for.
    pub counts: &'a [u64],
    /// Their contexts, in the level before. In the first level, node 0.
    pub parents: &'a [Node],
    /// How many children each has.
    pub child_counts: &'a [u32],
    /// Where the children of the first begin. Those of each other node follow on.
    pub first_child: Node,
}

impl<'a> DecodedNodes<'a> {
    /// The children of each node.
    #[inline(always)]
    pub fn children(&self) -> impl Iterator<Item = Children> + use<'a> {
        let mut children = Children { first: self.first_child, len: 0 };
        self.child_counts.iter().map(move |&len| {
            children = Children { first: children.end(), len };
            children
        })
    }
}

/// What [`ModelFile::decode`] returns.
pub struct LevelDecoder<'m> {
    level: &'m Level,
    kind: CountKind,
    unread: Range<u64>,
    /// A block stores running sums of keys, which start again with each family of siblings. Only
    /// the level before knows where those begin.
    families: Option<Families<'m>>,
    block: DecodedBlock,
    parents: [Node; BLOCK_NODES],
}

impl ModelFile {
    /// Decodes `nodes`, of the n-grams of `ngram_length` tokens. Those past the level's end are left
    /// out. Starting takes a search.
    pub fn decode(
        &self,
        ngram_length: usize,
        nodes: Range<Node>,
        kind: CountKind,
    ) -> LevelDecoder<'_> {
        let level = &self.levels()[ngram_length - 1];
        let block_start = Node(nodes.start.0 / BLOCK * BLOCK);
        let parent_level = ngram_length.checked_sub(2).map(|index| &self.levels()[index]);
        LevelDecoder {
            level,
            kind,
            unread: nodes.start.0..nodes.end.0.min(level.len()),
            families: parent_level.map(|parents| Families::starting_at(parents, block_start)),
            block: DecodedBlock::default(),
            parents: [Node(0); BLOCK_NODES],
        }
    }
}

impl LevelDecoder<'_> {
    /// The nodes up to the end of the next block, or `None` after the last.
    pub fn next_nodes(&mut self) -> Option<DecodedNodes<'_>> {
        if self.unread.is_empty() {
            return None;
        }
        let first = self.unread.start;
        let block_start = first / BLOCK * BLOCK;
        let end = self.unread.end.min(block_start.saturating_add(BLOCK));
        self.unread.start = end;
        accelerated(
            #[inline(always)]
            || self.decode_block(Node(block_start)),
        );
        let wanted = (first - block_start) as usize..(end - block_start) as usize;
        let skipped_children: u64 =
            self.block.children[..wanted.start].iter().map(|&len| u64::from(len)).sum();
        Some(DecodedNodes {
            first: Node(first),
            keys: &self.block.sums[wanted.clone()],
            counts: &self.block.counts[wanted.clone()],
            parents: &self.parents[wanted.clone()],
            child_counts: &self.block.children[wanted],
            first_child: Node(self.block.first_child.0 + skipped_children),
        })
    }

    /// Decodes the block that opens with `start`, and turns its running sums into keys.
    #[inline(always)]
    fn decode_block(&mut self, start: Node) {
        self.level.decode_counts(start, self.kind, &mut self.block);
        let Some(families) = &mut self.families else {
            for (index, key) in self.block.sums.iter_mut().enumerate() {
                *key = (start.0 as u32).wrapping_add(index as u32);
            }
            return;
        };
        self.level.decode_keys(start, &mut self.block);
        let mut parent = families.mark_first_children(start, &mut self.parents);
        let mut origin = 0;
        let mut previous_sum = 0;
        for (sum, marked) in self.block.sums.iter_mut().zip(&mut self.parents) {
            let is_first_child = *marked != UNMARKED;
            parent = select_unpredictable(is_first_child, *marked, parent);
            origin = select_unpredictable(is_first_child, previous_sum, origin);
            previous_sum = *sum;
            *sum = sum.wrapping_sub(origin);
            *marked = parent;
        }
        families.open_parent = parent;
    }
}

const UNMARKED: Node = Node(u64::MAX);

/// Reads the level before, to find where each node's children begin.
struct Families<'m> {
    level: &'m Level,
    /// The first parent that is not yet marked, and its first child.
    next_parent: Node,
    next_child: Node,
    /// The parent of the last node decoded, whose family may run on into the next block.
    open_parent: Node,
    /// The block of `next_parent`.
    block: DecodedBlock,
}

impl<'m> Families<'m> {
    fn starting_at(level: &'m Level, child: Node) -> Families<'m> {
        let parent = level.parent_of(child);
        let mut block = DecodedBlock::default();
        level.decode_counts(parent, CountKind::Raw, &mut block);
        let next_child = level.entry(parent).children().first;
        Families { level, next_parent: parent, next_child, open_parent: parent, block }
    }

    /// For the block of children that opens with `start`, writes each first child's parent to
    /// `marks`, and [`UNMARKED`] elsewhere. Returns the parent of the nodes before the first mark.
    #[inline(always)]
    fn mark_first_children(&mut self, start: Node, marks: &mut [Node; BLOCK_NODES]) -> Node {
        marks.fill(UNMARKED);
        let mut parent = self.next_parent.0;
        let mut child = self.next_child.0;
        while child < start.0.saturating_add(BLOCK) && parent < self.level.len() {
            // A parent with no children leaves a mark too, which the next one overwrites.
            if let Some(mark) = marks.get_mut(child.wrapping_sub(start.0) as usize) {
                *mark = Node(parent);
            }
            child = child.wrapping_add(self.block.children[(parent % BLOCK) as usize].into());
            parent += 1;
            if parent.is_multiple_of(BLOCK) {
                self.level.decode_counts(Node(parent), CountKind::Raw, &mut self.block);
            }
        }
        self.next_parent = Node(parent);
        self.next_child = Node(child);
        self.open_parent
    }
}
