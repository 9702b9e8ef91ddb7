//! Reading a level in order, a block at a time.

use std::hint::select_unpredictable;

use super::block::{BLOCK, BLOCK_NODES};
use super::level::{Decoded, Level, index_of};
use crate::Node;
use crate::cpu::accelerated;

/// What a [`Cursor`] reads of one n-gram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stored {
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
    index: usize,
    /// The running sum of keys that stands for key 0 among the current siblings.
    origin: u32,
    /// The running sum of the last node read in this block.
    sum: u32,
    block: Decoded,
}

impl<'m> Cursor<'m> {
    /// A cursor at `first`, which is the first child of its context.
    pub fn new(level: &'m Level, first: Node) -> Cursor<'m> {
        let mut cursor = Cursor {
            level,
            next_block: first.0 / BLOCK,
            index: 0,
            origin: 0,
            sum: 0,
            block: Decoded::default(),
        };
        cursor.decode();
        cursor.index = index_of(first) as usize;
        cursor.sum = Decoded::origin(cursor.index, |last| cursor.block.sums[last]);
        cursor
    }

    /// Reads the next node. Past the level's end the values mean nothing.
    #[inline(always)]
    pub fn next(&mut self, is_first_child: bool) -> Stored {
        if self.index == BLOCK_NODES {
            self.decode();
        }
        let index = self.index % BLOCK_NODES;
        self.index += 1;
        self.origin = select_unpredictable(is_first_child, self.sum, self.origin);
        self.sum = self.block.sums[index];
        let key = self.sum.wrapping_sub(self.origin);
        Stored { key, children: self.block.children[index], count: self.block.counts[index] }
    }

    #[inline(never)]
    fn decode(&mut self) {
        let node = Node(self.next_block.wrapping_mul(BLOCK));
        (self.next_block, self.index, self.origin, self.sum) = (self.next_block + 1, 0, 0, 0);
        accelerated(
            #[inline(always)]
            || self.level.decode(node, &mut self.block),
        );
    }
}
