//! Reading one node. A `Pending` value is a read that has been located and prefetched, and that a
//! batch finishes later, once its bytes are in the cache.

use super::block::{COUNTED_CHILDREN, Field};
use super::counts::{BlockCounts, NodeCounts, RunningSum};
use super::directory::{Column, Row};
use super::keys::Keys;
use super::level::{ChildCounts, CountKind, Level, index_of};
use crate::raw::cpu::Selector;
use crate::raw::{Children, Node};

/// One n-gram of a [`Level`].
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    level: &'a Level,
    row: Row<'a>,
    node: Node,
    pub(super) counts: NodeCounts<'a>,
}

/// A read of a node's [`Entry`], whose bytes may still be loading.
#[derive(Clone, Copy)]
pub struct PendingEntry<'a> {
    pub(super) level: &'a Level,
    pub(super) row: Row<'a>,
    pub(super) node: Node,
    pub(super) pivot: u64,
}

impl<'a> PendingEntry<'a> {
    /// The entry.
    #[inline(always)]
    pub fn read(&self) -> Entry<'a> {
        let PendingEntry { level, row, node, pivot } = *self;
        Entry {
            level,
            row,
            node,
            counts: BlockCounts::new(&level.blocks, pivot, level.shape).node(index_of(node)),
        }
    }
}

/// A read of a node's key, whose bytes may still be loading.
#[derive(Clone, Copy)]
pub struct PendingKey<'a> {
    pub(super) keys: Keys<'a>,
    pub(super) first: u32,
    pub(super) index: u32,
    pub(super) selector: Selector,
}

impl PendingKey<'_> {
    /// The key.
    #[inline(always)]
    pub fn read(&self) -> u32 {
        let origin = self.keys.origin(self.first, self.selector);
        self.keys.sum(self.index, self.selector).wrapping_sub(origin) as u32
    }
}

/// A read of a node's children, whose bytes may still be loading.
#[derive(Clone, Copy)]
pub struct PendingChildren<'a> {
    before_block: u64,
    sum: RunningSum<'a>,
    max_children: u32,
}

impl PendingChildren<'_> {
    /// The children.
    #[inline(always)]
    pub fn read(&self) -> Children {
        Children {
            first: Node(self.before_block + self.sum.before()),
            len: (self.sum.own() as u32).min(self.max_children),
        }
    }
}

impl<'a> Entry<'a> {
    /// The n-gram's count.
    #[inline(always)]
    pub fn count(&self, kind: CountKind) -> u64 {
        self.counts.excess(self.level.is_adjusted(kind)).own() + 1
    }

    /// The sum of the counts of all earlier nodes of the level. The node one past the last has it
    /// too.
    #[inline(always)]
    pub fn sum_before(&self, kind: CountKind) -> u64 {
        let in_block = self.counts.excess(self.level.is_adjusted(kind)).before();
        self.node.0.wrapping_add(self.level.excess_before(self.row, kind) + in_block)
    }

    /// The n-gram's continuations, in the next level.
    #[inline(always)]
    pub fn children(&self) -> Children {
        self.locate_children().read()
    }

    /// Starts loading the record, and returns the rest of [`Entry::children`].
    #[inline(always)]
    pub fn pending_children(&self) -> PendingChildren<'a> {
        self.counts.prefetch();
        self.locate_children()
    }

    #[inline(always)]
    fn locate_children(&self) -> PendingChildren<'a> {
        let sum = self.counts.children(self.level.shape.regular_children);
        PendingChildren {
            before_block: self.row.get(Column::Children),
            sum,
            max_children: self.level.max_children,
        }
    }

    /// The counts of the children, which are in the level `next`. There must be some.
    #[inline(always)]
    pub(crate) fn child_counts(&self, next: &Level, kind: CountKind) -> ChildCounts {
        let total = self.count(CountKind::Raw);
        let node = &self.counts;
        if kind == CountKind::Adjusted || next.shape.is_top {
            let repeated = [node.statistic(Field::Twos) as u32, node.statistic(Field::More) as u32];
            return ChildCounts {
                total: total.saturating_sub(node.statistic(Field::Deficit)),
                repeated,
            };
        }
        let children = self.children();
        if children.len > COUNTED_CHILDREN {
            let repeated =
                [node.statistic(Field::RawTwos) as u32, node.statistic(Field::RawMore) as u32];
            return ChildCounts { total, repeated };
        }
        // Up to that many children, the file saves the space and they are counted here.
        let all_single = total == u64::from(children.len);
        ChildCounts {
            total,
            repeated: if all_single { [0; 2] } else { next.count_repeated(children) },
        }
    }
}
