//! Searching among a context's children, by key or by cumulative count.
//!
//! A search goes first through block headers, then within one block. A batch of searches takes
//! each step together, so that their cache misses overlap.

use std::hint::select_unpredictable;

use super::block::BLOCK_NODES;
use super::level::{Block, Counts, Entry, Level};
use crate::cpu::accelerated;
use crate::{Children, Node};

const BLOCK: u64 = BLOCK_NODES as u64;

/// A search for the child that has a key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Find {
    /// Where to look: not empty. The search narrows it to the child found, or to none.
    pub among: Children,
    /// The key.
    pub key: u32,
}

/// A search for the child that holds one occurrence of its context.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pick {
    /// Where to look: not empty. The search narrows it to the child found.
    pub among: Children,
    /// The occurrence, counted from the start of the level as [`Entry::sum_before`] is.
    pub target: u64,
}

impl Level {
    /// The one of `children` that has `key`. Logarithmic time.
    #[inline(always)]
    pub fn find(&self, children: Children, key: u32) -> Option<Node> {
        if children.is_empty() {
            return None;
        }
        let mut find = Find { among: children, key };
        self.narrow_to_block(&mut find);
        self.search_block(&mut find);
        (!find.among.is_empty()).then_some(find.among.first)
    }

    /// The one of `children` that holds occurrence `target`; see [`Pick`]. Logarithmic time.
    #[inline(always)]
    pub fn pick(&self, children: Children, counts: Counts, target: u64) -> Node {
        let mut pick = Pick { among: children, target };
        let mut search = CountSearch(&mut pick, counts);
        self.narrow_to_block(&mut search);
        self.search_block(&mut search);
        pick.among.first
    }

    /// Runs a batch of searches, and leaves the nodes found in the cache. It is fastest with some
    /// tens to hundreds of them.
    pub fn find_all(&self, finds: &mut [Find]) {
        accelerated(
            #[inline(always)]
            || {
                finds.iter().for_each(|find| self.prefetch_headers(find.among));
                finds.iter_mut().for_each(
                    #[inline(always)]
                    |find| self.narrow_to_block(find),
                );
                finds.iter().for_each(
                    #[inline(always)]
                    |find| self.prefetch_payload(find.among.first),
                );
                finds.iter_mut().for_each(
                    #[inline(always)]
                    |find| self.search_block(find),
                );
            },
        );
    }

    /// As [`Level::find_all`], for picks.
    pub fn pick_all(&self, picks: &mut [Pick], counts: Counts) {
        accelerated(
            #[inline(always)]
            || {
                for pick in picks.iter_mut() {
                    self.narrow_to_block(&mut CountSearch(pick, counts));
                    self.prefetch_header(pick.among.first);
                }
                for pick in picks.iter() {
                    self.prefetch_payload(pick.among.first);
                }
                for pick in picks.iter_mut() {
                    self.search_block(&mut CountSearch(pick, counts));
                }
            },
        );
    }

    #[inline(always)]
    fn prefetch_headers(&self, among: Children) {
        self.prefetch_header(among.at(among.len / 2));
        self.prefetch_header(among.first);
    }

    /// Narrows a search to the children in one block.
    #[inline(always)]
    fn narrow_to_block(&self, search: &mut impl Search) {
        let among = *search.among();
        let mut block = among.first.0 / BLOCK;
        let mut blocks = (among.first.0 % BLOCK + u64::from(among.len)).div_ceil(BLOCK);
        while blocks > 1 {
            let half = blocks / 2;
            let reached = search.reaches_block(self.block(block + half));
            block = select_unpredictable(reached, block + half, block);
            blocks -= half;
        }
        let first = among.first.0.max(block.wrapping_mul(BLOCK));
        let len = among.end().0.wrapping_sub(first).min(BLOCK - first % BLOCK) as u32;
        *search.among() = Children { first: Node(first), len };
    }

    /// Narrows a search within one block to the last child that does not pass its target.
    #[inline(always)]
    fn search_block(&self, search: &mut impl Search) {
        let Children { first, mut len } = *search.among();
        let block = self.block(first.0 / BLOCK);
        let mut index = (first.0 % BLOCK) as u32;
        while len > 1 {
            let half = len / 2;
            let reached = search.reaches(block.entry(index + half));
            index = select_unpredictable(reached, index + half, index);
            len -= half;
        }
        let first = Node(first.0 / BLOCK * BLOCK + u64::from(index));
        *search.among() = Children { first, len: search.accepts(block.entry(index)).into() };
    }
}

/// What differs between the two kinds of search.
trait Search {
    fn among(&mut self) -> &mut Children;
    /// Whether the target is at the block's first node, or later.
    fn reaches_block(&self, block: Block<'_>) -> bool;
    /// Whether the target is at this node, or later.
    fn reaches(&self, entry: Entry<'_>) -> bool;
    /// Whether the last node reached is the one sought.
    fn accepts(&self, entry: Entry<'_>) -> bool;
}

impl Search for Find {
    #[inline(always)]
    fn among(&mut self) -> &mut Children {
        &mut self.among
    }

    #[inline(always)]
    fn reaches_block(&self, block: Block<'_>) -> bool {
        block.first_key() <= self.key
    }

    #[inline(always)]
    fn reaches(&self, entry: Entry<'_>) -> bool {
        entry.key() <= self.key
    }

    #[inline(always)]
    fn accepts(&self, entry: Entry<'_>) -> bool {
        entry.key() == self.key
    }
}

struct CountSearch<'a>(&'a mut Pick, Counts);

impl Search for CountSearch<'_> {
    #[inline(always)]
    fn among(&mut self) -> &mut Children {
        &mut self.0.among
    }

    #[inline(always)]
    fn reaches_block(&self, block: Block<'_>) -> bool {
        block.sum_before(self.1) <= self.0.target
    }

    #[inline(always)]
    fn reaches(&self, entry: Entry<'_>) -> bool {
        entry.sum_before(self.1) <= self.0.target
    }

    #[inline(always)]
    fn accepts(&self, _: Entry<'_>) -> bool {
        true
    }
}
