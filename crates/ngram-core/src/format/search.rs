//! Searching among a context's children, by key or by cumulative count.
//!
//! A search halves its range in the directory until one block is left, then looks in that block. A
//! batch of searches takes each step together, so that their cache misses overlap.

use std::hint::select_unpredictable;

use super::block::BLOCK;
use super::directory::{Column, Row};
use super::level::{Counts, Level, index_of};
use crate::cpu::accelerated;
use crate::{Children, Node};

/// A search for the child that has a key.
#[derive(Clone, Copy, Debug, Default)]
pub struct Find {
    /// All children of a context: not empty. The search narrows it to the child found, or to none.
    pub among: Children,
    /// The key.
    pub key: u32,
}

/// A search for the child that holds one occurrence of its context.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pick {
    /// Where to look: not empty. The search narrows it to the child found.
    pub among: Children,
    /// The occurrence, counted from the start of the level as [`Entry::sum_before`](crate::Entry::sum_before) is.
    pub target: u64,
}

impl Level {
    /// The one of `children` that has `key`. Logarithmic time.
    #[inline(always)]
    pub fn find(&self, children: Children, key: u32) -> Option<Node> {
        let mut find = Find { among: children, key };
        if children.is_empty() {
            return None;
        }
        find.bound();
        while spans_blocks(find.among) {
            self.halve(&mut find, ());
        }
        self.find_in_block(&mut find);
        (!find.among.is_empty()).then_some(find.among.first)
    }

    /// The one of `children` that holds occurrence `target`; see [`Pick`]. Logarithmic time.
    #[inline(always)]
    pub fn pick(&self, children: Children, counts: Counts, target: u64) -> Node {
        let mut pick = Pick { among: children, target };
        while spans_blocks(pick.among) {
            self.halve(&mut pick, counts);
        }
        self.pick_in_block(&mut pick, counts);
        pick.among.first
    }

    /// Runs a batch of searches, and starts loading the entries of the nodes found. It is fastest
    /// with some tens to hundreds of them.
    pub fn find_all(&self, finds: &mut [Find]) {
        accelerated(
            #[inline(always)]
            || {
                finds.iter_mut().for_each(Find::bound);
                self.narrow_all(finds, ());
                for Find { among, .. } in finds.iter() {
                    let first = index_of(among.first);
                    self.prefetch_keys(
                        self.directory.row(among.first.0 / BLOCK),
                        first..first + among.len,
                    );
                    self.prefetch_counts(among.first);
                }
                for find in finds.iter_mut() {
                    self.find_in_block(find);
                    self.prefetch_record(find.among.first);
                }
            },
        );
    }

    /// As [`Level::find_all`], for picks.
    pub fn pick_all(&self, picks: &mut [Pick], counts: Counts) {
        accelerated(
            #[inline(always)]
            || {
                self.narrow_all(picks, counts);
                for pick in picks.iter() {
                    self.prefetch_counts(pick.among.first);
                }
                for pick in picks.iter() {
                    self.prefetch_records(pick.among);
                }
                for pick in picks.iter_mut() {
                    self.pick_in_block(pick, counts);
                }
            },
        );
    }

    /// Narrows each search to one block, and starts loading its row.
    #[inline(always)]
    fn narrow_all<S: Search>(&self, searches: &mut [S], by: S::By) {
        for searches in searches.chunks_mut(256) {
            let (mut wide, mut len) = ([0u8; 256], 0);
            for (number, search) in searches.iter_mut().enumerate() {
                self.directory.prefetch(middle_block(*search.among()));
                wide[len % 256] = number as u8;
                len += usize::from(spans_blocks(*search.among()));
            }
            while len > 0 {
                for at in 0..std::mem::take(&mut len) {
                    let search = &mut searches[usize::from(wide[at % 256])];
                    self.halve(search, by);
                    self.directory.prefetch(middle_block(*search.among()));
                    wide[len % 256] = wide[at % 256];
                    len += usize::from(spans_blocks(*search.among()));
                }
            }
        }
    }

    #[inline(always)]
    fn halve<S: Search>(&self, search: &mut S, by: S::By) {
        let among = *search.among();
        let block = middle_block(among);
        let middle = Node(block * BLOCK);
        let before = among.position(middle);
        let later = search.reaches(self, self.directory.row(block), middle, by);
        search.among().first.0 = select_unpredictable(later, middle.0, among.first.0);
        search.among().len = select_unpredictable(later, among.len - before, before);
    }

    #[inline(always)]
    fn find_in_block(&self, find: &mut Find) {
        let Children { first, len } = find.among;
        let keys = self.keys(self.directory.row(first.0 / BLOCK));
        let (index, found) = keys.find(index_of(first)..index_of(first) + len, find.key);
        find.among =
            Children { first: Node(first.0 / BLOCK * BLOCK + u64::from(index)), len: found.into() };
    }

    #[inline(always)]
    fn pick_in_block(&self, pick: &mut Pick, counts: Counts) {
        let Children { first, mut len } = pick.among;
        let (row, start) = (self.directory.row(first.0 / BLOCK), first.0 / BLOCK * BLOCK);
        let (block, adjusted) = (self.counts(row), self.is_adjusted(counts));
        let target = pick.target.wrapping_sub(start.wrapping_add(self.excess_before(row, counts)));
        let mut index = index_of(first);
        while len > 1 {
            let (half, middle) = (len / 2, index + len / 2);
            let before = u64::from(middle) + block.node(middle).excess_before(adjusted);
            index = select_unpredictable(before <= target, middle, index);
            len -= half;
        }
        pick.among = Children { first: Node(start + u64::from(index)), len: 1 };
    }
}

impl Find {
    /// Keys rise among siblings, so no child is further on than its key.
    #[inline(always)]
    fn bound(&mut self) {
        self.among.len = self.among.len.min(self.key.saturating_add(1));
    }
}

#[inline(always)]
fn spans_blocks(among: Children) -> bool {
    u64::from(index_of(among.first)) + u64::from(among.len) > BLOCK
}

/// The block that cuts `among` in half, after its first; or its only one.
#[inline(always)]
fn middle_block(among: Children) -> u64 {
    let blocks = (u64::from(index_of(among.first)) + u64::from(among.len)).div_ceil(BLOCK);
    among.first.0 / BLOCK + blocks / 2
}

/// What differs between the two kinds of search in the directory.
trait Search {
    type By: Copy;

    fn among(&mut self) -> &mut Children;
    /// Whether the target is at `first`, which opens the block of `row`, or later.
    fn reaches(&self, level: &Level, row: Row<'_>, first: Node, by: Self::By) -> bool;
}

impl Search for Find {
    type By = ();

    #[inline(always)]
    fn among(&mut self) -> &mut Children {
        &mut self.among
    }

    #[inline(always)]
    fn reaches(&self, _: &Level, row: Row<'_>, _: Node, (): ()) -> bool {
        row.get(Column::FirstKey) <= self.key.into()
    }
}

impl Search for Pick {
    type By = Counts;

    #[inline(always)]
    fn among(&mut self) -> &mut Children {
        &mut self.among
    }

    #[inline(always)]
    fn reaches(&self, level: &Level, row: Row<'_>, first: Node, counts: Counts) -> bool {
        first.0.wrapping_add(level.excess_before(row, counts)) <= self.target
    }
}
