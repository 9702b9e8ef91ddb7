//! Reading a level in order, at a tenth of the cost for each node of reading nodes one by one.

use std::hint::select_unpredictable;

use super::block::{BLOCK, BLOCK_NODES};
use super::level::{Level, index_of};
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
    /// The running sum before each node, and after the last. The first is 0.
    sums: [u32; BLOCK_NODES + 1],
    counts: [u64; BLOCK_NODES],
    children: [u32; BLOCK_NODES],
}

impl<'m> Cursor<'m> {
    /// A cursor at `first`, which is the first child of its context.
    pub fn new(level: &'m Level, first: Node) -> Cursor<'m> {
        let mut cursor = Cursor {
            level,
            next_block: first.0 / BLOCK,
            index: 0,
            origin: 0,
            sums: [0; _],
            counts: [0; _],
            children: [0; _],
        };
        cursor.decode();
        cursor.index = index_of(first) as usize;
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
        self.origin = select_unpredictable(is_first_child, self.sums[index], self.origin);
        let key = self.sums[index + 1].wrapping_sub(self.origin);
        Stored { key, children: self.children[index], count: self.counts[index] }
    }

    #[inline(never)]
    fn decode(&mut self) {
        let (level, block) = (self.level, self.next_block);
        (self.next_block, self.index, self.origin) = (block + 1, 0, 0);
        accelerated(
            #[inline(always)]
            || {
                level.keys(Node(block.wrapping_mul(BLOCK))).decode(&mut self.sums[1..]);
                level.counts(level.directory.row(block)).decode(
                    level.shape,
                    &mut self.counts,
                    &mut self.children,
                );
            },
        );
    }
}
