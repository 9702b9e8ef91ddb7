//! Searching among a context's children, by key or by cumulative count.
//!
//! A search halves its range in the directory until one block is left, then looks in that block. A
//! batch of searches takes each step together, so that their cache misses overlap.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::block::BLOCK;
use super::directory::{Column, Row};
use super::keys::{Candidates, Keys};
use super::level::{CountKind, Level, index_of};
use crate::raw::cpu::{Selector, accelerated};
use crate::raw::{Children, LANES, Lanes, Node, in_rounds};

/// A search for the child that has a key.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeySearch {
    /// All children of a context: not empty. The search narrows it to the child found, or to none.
    pub among: Children,
    /// The key.
    pub key: u32,
}

/// A search by cumulative count. With each child repeated as often as it was seen, it finds the one
/// at a given place in that list.
#[derive(Clone, Copy, Debug, Default)]
pub struct CountSearch {
    /// Where to look: not empty. The search narrows it to the child found.
    pub among: Children,
    /// The occurrence, counted from the start of the level as [`Entry::sum_before`](crate::raw::Entry::sum_before) is.
    pub target: u64,
}

impl Level {
    /// The one of `children` that has `key`. Logarithmic time.
    #[inline(always)]
    pub fn find(&self, children: Children, key: u32) -> Option<Node> {
        if children.is_empty() {
            return None;
        }
        let mut find = KeySearch { among: self.narrow(children, key), key };
        let keys = self.keys(find.among.first);
        let mut candidates =
            keys.candidates(find.siblings(), find.sum(&keys, self.selector), self.selector);
        while candidates.len > 1 {
            keys.halve(&mut candidates);
        }
        find.conclude(&keys, candidates);
        (!find.among.is_empty()).then_some(find.among.first)
    }

    /// The first half of [`Level::find`]: those of `children`, which is not empty, that lie in the block
    /// where `key` would be. It starts loading that block.
    #[inline(always)]
    pub(crate) fn narrow(&self, children: Children, key: u32) -> Children {
        let mut find = KeySearch { among: children, key };
        find.bound();
        while spans_blocks(find.among) {
            self.halve(&mut find, ());
        }
        self.prefetch_block(find.among.first);
        find.among
    }

    /// The one of `children` that holds occurrence `target`, for a sampler; see [`CountSearch`]. Logarithmic time.
    #[inline(always)]
    pub fn pick(&self, children: Children, kind: CountKind, target: u64) -> Node {
        let mut pick = CountSearch { among: children, target };
        while spans_blocks(pick.among) {
            self.halve(&mut pick, kind);
        }
        self.pick_in_block(&mut pick, kind);
        pick.among.first
    }

    /// Runs a batch of searches, and takes [`Level::prefetch_counts`] for the nodes found. It is
    /// fastest with some tens to hundreds of them.
    pub fn find_all(&self, finds: &mut [KeySearch]) {
        accelerated(
            #[inline(always)]
            || {
                for finds in finds.chunks_mut(LANES) {
                    self.find_lanes(finds);
                }
            },
        );
    }

    /// [`Level::find`] for a batch: each of its steps becomes a loop, which prefetches for the next.
    #[inline(always)]
    fn find_lanes(&self, finds: &mut [KeySearch]) {
        finds.iter_mut().for_each(KeySearch::bound);
        self.narrow_all(finds, ());
        let mut blocks = Lanes::new();
        for KeySearch { among, .. } in finds.iter() {
            let keys = self.keys(among.first);
            keys.prefetch_high();
            keys.prefetch_low(index_of(among.first).wrapping_sub(1) % BLOCK as u32, 3);
            blocks.push(keys);
        }
        let mut sums = Lanes::new();
        for (find, keys) in finds.iter().zip(&blocks) {
            keys.prefetch_low(find.siblings().end, 7);
            keys.prefetch_low(find.siblings().start + find.among.len / 2, 3);
            sums.push(find.sum(keys, self.selector));
        }
        let mut candidates = Lanes::new();
        for ((find, keys), &sum) in finds.iter().zip(&blocks).zip(&sums) {
            self.prefetch_counts(find.among.first);
            candidates.push(keys.candidates(find.siblings(), sum, self.selector));
        }
        in_rounds(
            &mut candidates,
            #[inline(always)]
            |candidates| candidates.len > 1,
            #[inline(always)]
            |lane, candidates| blocks[lane].halve(candidates),
        );
        for ((find, keys), &candidates) in finds.iter_mut().zip(&blocks).zip(&candidates) {
            find.conclude(keys, candidates);
        }
    }

    /// As [`Level::find_all`], for searches by cumulative count.
    pub fn pick_all(&self, picks: &mut [CountSearch], kind: CountKind) {
        accelerated(
            #[inline(always)]
            || {
                self.narrow_all(picks, kind);
                for pick in picks.iter() {
                    self.prefetch_counts(pick.among.first);
                }
                for pick in picks.iter() {
                    self.prefetch_records(pick.among);
                }
                for pick in picks.iter_mut() {
                    self.pick_in_block(pick, kind);
                }
            },
        );
    }

    /// Narrows each search to one block, and starts loading its row.
    #[inline(always)]
    fn narrow_all<S: Search>(&self, searches: &mut [S], parameter: S::Parameter) {
        for searches in searches.chunks_mut(LANES) {
            in_rounds(
                searches,
                #[inline(always)]
                |search| {
                    self.directory.prefetch(middle_block(*search.among()));
                    spans_blocks(*search.among())
                },
                #[inline(always)]
                |_, search| self.halve(search, parameter),
            );
        }
    }

    /// Keeps the blocks before the middle one, or those from it on.
    #[inline(always)]
    fn halve<S: Search>(&self, search: &mut S, parameter: S::Parameter) {
        let among = *search.among();
        let block = middle_block(among);
        let middle = Node(block * BLOCK);
        let before = among.position(middle);
        let later = search.is_at_or_after(self, self.directory.row(block), middle, parameter);
        search.among().first.0 = select_unpredictable(later, middle.0, among.first.0);
        search.among().len = select_unpredictable(later, among.len - before, before);
    }

    #[inline(always)]
    fn pick_in_block(&self, pick: &mut CountSearch, kind: CountKind) {
        let Children { first, mut len } = pick.among;
        let row = self.directory.row(first.0 / BLOCK);
        let start = first.0 / BLOCK * BLOCK;
        let block = self.counts(row);
        let adjusted = self.is_adjusted(kind);
        let target = pick.target.wrapping_sub(start.wrapping_add(self.excess_before(row, kind)));
        let mut index = index_of(first);
        while len > 1 {
            let half = len / 2;
            let middle = index + len / 2;
            let before = u64::from(middle) + block.node(middle).excess(adjusted).before();
            index = select_unpredictable(before <= target, middle, index);
            len -= half;
        }
        pick.among = Children { first: Node(start + u64::from(index)), len: 1 };
    }
}

impl KeySearch {
    /// Leaves out the children past position `key`: keys rise among siblings, so theirs are higher.
    #[inline(always)]
    pub fn bound(&mut self) {
        self.among.len = self.among.len.min(self.key.saturating_add(1));
    }

    /// The indices of the nodes left, once they are in one block.
    #[inline(always)]
    fn siblings(&self) -> Range<u32> {
        index_of(self.among.first)..index_of(self.among.first) + self.among.len
    }

    /// The running sum that the key would have.
    #[inline(always)]
    fn sum(&self, keys: &Keys<'_>, selector: Selector) -> u64 {
        keys.origin(self.siblings().start, selector).wrapping_add(self.key.into())
    }

    #[inline(always)]
    fn conclude(&mut self, keys: &Keys<'_>, last: Candidates) {
        let first = Node(self.among.first.0 / BLOCK * BLOCK + u64::from(last.first));
        self.among = Children { first, len: keys.holds(last).into() };
    }
}

#[inline(always)]
fn spans_blocks(among: Children) -> bool {
    u64::from(index_of(among.first)) + u64::from(among.len) > BLOCK
}

/// The block at which the second half of the blocks of `among` begins; or its only block.
#[inline(always)]
fn middle_block(among: Children) -> u64 {
    let blocks = (u64::from(index_of(among.first)) + u64::from(among.len)).div_ceil(BLOCK);
    among.first.0 / BLOCK + blocks / 2
}

/// What differs between the two kinds of search in the directory.
trait Search {
    /// What all the searches of a batch share.
    type Parameter: Copy;

    fn among(&mut self) -> &mut Children;
    /// Whether the target is at `first`, which opens the block of `row`, or later.
    fn is_at_or_after(
        &self,
        level: &Level,
        row: Row<'_>,
        first: Node,
        parameter: Self::Parameter,
    ) -> bool;
}

impl Search for KeySearch {
    type Parameter = ();

    #[inline(always)]
    fn among(&mut self) -> &mut Children {
        &mut self.among
    }

    #[inline(always)]
    fn is_at_or_after(&self, _: &Level, row: Row<'_>, _: Node, (): ()) -> bool {
        row.get(Column::FirstKey) <= self.key.into()
    }
}

impl Search for CountSearch {
    type Parameter = CountKind;

    #[inline(always)]
    fn among(&mut self) -> &mut Children {
        &mut self.among
    }

    #[inline(always)]
    fn is_at_or_after(&self, level: &Level, row: Row<'_>, first: Node, kind: CountKind) -> bool {
        first.0.wrapping_add(level.excess_before(row, kind)) <= self.target
    }
}
