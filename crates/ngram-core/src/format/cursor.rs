//! Reading a level in order, a block at a time.

use std::hint::select_unpredictable;

use super::block::{BLOCK, BLOCK_NODES};
use super::level::{DecodedBlock, Level, index_of};
use crate::raw::Node;
use crate::raw::cpu::accelerated;

/// What a [`Cursor`] reads of one n-gram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StoredNode {
    /// As [`Level::key`] gives it.
    pub key: u32,
    /// How many children it has.
    pub children: u32,
    /// Its raw count.
    pub count: u64,
}

/// A place in a level, and the block that holds it, decoded.
pub struct Cursor<'m> {
    level: &'m Level,
    next_block: u64,
    place: Place,
    block: DecodedBlock,
}

/// Where a cursor is in its block. It is a type of its own so that a loop can keep it in registers.
#[derive(Clone, Copy, Default)]
struct Place {
    index: usize,
    /// The running sum of keys that stands for key 0 among the current siblings.
    origin: u32,
    /// The running sum of the last node read in this block.
    sum: u32,
}

impl<'m> Cursor<'m> {
    /// A cursor at `first`, which is the first child of its context.
    pub fn new(level: &'m Level, first: Node) -> Cursor<'m> {
        let mut cursor = Cursor {
            level,
            next_block: first.0 / BLOCK,
            place: Place::default(),
            block: DecodedBlock::default(),
        };
        cursor.decode();
        let index = index_of(first) as usize;
        cursor.place = Place {
            index,
            origin: 0,
            sum: DecodedBlock::origin(index, |last| cursor.block.sums[last]),
        };
        cursor
    }

    /// Reads the next node. Past the level's end the values mean nothing.
    #[inline(always)]
    pub fn next(&mut self, is_first_child: bool) -> StoredNode {
        let mut place = self.place;
        let node = self.step(&mut place, is_first_child);
        self.place = place;
        node
    }

    /// [`Cursor::next`] for each of `is_first_child`, into `nodes`, which are as many or fewer.
    #[inline(always)]
    pub fn read<'n>(
        &mut self,
        nodes: impl Iterator<Item = &'n mut StoredNode>,
        is_first_child: &[bool],
    ) {
        let mut place = self.place;
        for (node, &is_first_child) in nodes.zip(is_first_child) {
            *node = self.step(&mut place, is_first_child);
        }
        self.place = place;
    }

    #[inline(always)]
    fn step(&mut self, place: &mut Place, is_first_child: bool) -> StoredNode {
        if place.index == BLOCK_NODES {
            self.decode();
            *place = Place::default();
        }
        let index = place.index % BLOCK_NODES;
        let origin = select_unpredictable(is_first_child, place.sum, place.origin);
        *place = Place { index: index + 1, origin, sum: self.block.sums[index] };
        let key = place.sum.wrapping_sub(origin);
        StoredNode { key, children: self.block.children[index], count: self.block.counts[index] }
    }

    #[inline(never)]
    fn decode(&mut self) {
        let node = Node(self.next_block.wrapping_mul(BLOCK));
        self.next_block += 1;
        accelerated(
            #[inline(always)]
            || self.level.decode(node, &mut self.block),
        );
    }
}
