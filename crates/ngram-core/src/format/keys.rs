//! The keys of a block: their writer and their reader.
//!
//! A key is stored as its gap from the sibling before it, or from 0. The running sums of a block's
//! gaps never fall, and are Elias-Fano coded: the low bits side by side, and for node i a 1 at bit
//! i + (its sum's high part).

use std::hint::select_unpredictable;
use std::ops::Range;

use super::NodeData;
use super::bits::{BitWriter, low_bits, width_of};
use super::block::{BLOCK_NODES, MAX_HIGH, MIN_HIGH_BYTES};
use super::directory::{Column, Row};
use super::mapping::{Region, WINDOW, word_at};
use crate::cpu::Selector;

/// Writes the keys of `nodes` at the start of `out`; returns their bytes and [`Column::KeyShape`].
#[inline(always)]
pub(super) fn encode(nodes: &[NodeData], out: &mut [u8]) -> (usize, u64) {
    let mut sums = [0; BLOCK_NODES];
    let mut sum = 0;
    for (slot, pair) in sums[1..].iter_mut().zip(nodes.windows(2)) {
        sum +=
            u64::from(pair[1].key - select_unpredictable(pair[1].is_first_child, 0, pair[0].key));
        *slot = sum;
    }
    sums[nodes.len()..].fill(sum);
    let low_width = width_of(sum).saturating_sub(width_of(MAX_HIGH));
    let high_bytes = (BLOCK_NODES + (sum >> low_width) as usize).div_ceil(8).max(MIN_HIGH_BYTES);
    let mut ones = [0u8; 256];
    for (index, sum) in sums.iter().enumerate() {
        ones[(index + (sum >> low_width) as usize) % 256] = 1;
    }
    for (byte, eight) in out.iter_mut().zip(ones.as_chunks::<8>().0) {
        // The product gathers the low bit of each byte in its top byte.
        *byte = (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    }
    let mut lows = BitWriter::new(&mut out[high_bytes..]);
    for pair in sums.as_chunks::<2>().0 {
        lows.push(
            low_bits(pair[0], low_width) | low_bits(pair[1], low_width) << low_width,
            2 * low_width,
        );
    }
    (high_bytes + lows.len(), u64::from(low_width) * 16 + (high_bytes - MIN_HIGH_BYTES) as u64)
}

/// The keys of one block.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a> {
    blocks: &'a Region,
    high: &'a [u8; WINDOW],
    /// The bit at which the low bits begin.
    lows: u64,
    low_width: u32,
    first_key: u64,
    selector: Selector,
}

impl<'a> Keys<'a> {
    #[inline(always)]
    pub(super) fn new(blocks: &'a Region, row: Row<'a>, selector: Selector) -> Keys<'a> {
        let shape = row.get(Column::KeyShape);
        Keys {
            blocks,
            high: blocks.window(row.pivot()),
            lows: (row.pivot() + MIN_HIGH_BYTES as u64 + shape % 16) * 8,
            low_width: (shape / 16 % 32) as u32,
            first_key: row.get(Column::FirstKey),
            selector,
        }
    }

    /// The key of node `index`, whose first sibling in this block is `first`.
    #[inline(always)]
    pub(super) fn key(self, first: u32, index: u32) -> u32 {
        self.sum(index).wrapping_sub(self.origin(first)) as u32
    }

    /// The node with `key` among `siblings`, which are all of their kind in this block or the
    /// first few, and whether there is one.
    #[inline(always)]
    pub(super) fn find(self, siblings: Range<u32>, key: u32) -> (u32, bool) {
        let sum = self.origin(siblings.start).wrapping_add(key.into());
        let (high, low) =
            ((sum >> self.low_width).min(MAX_HIGH) as u32, low_bits(sum, self.low_width));
        // The nodes with this high part lie between two zeros.
        let ones_before_zero = |zero: u32| self.select::<false>(zero).wrapping_sub(zero);
        let start = select_unpredictable(high == 0, 0, ones_before_zero(high.saturating_sub(1)));
        let mut index = start.max(siblings.start);
        let mut len = ones_before_zero(high).min(siblings.end).saturating_sub(index);
        let possible = (len > 0) & (sum >> self.low_width <= MAX_HIGH);
        while len > 1 {
            let half = len / 2;
            index = select_unpredictable(self.low(index + half) <= low, index + half, index);
            len -= half;
        }
        index = select_unpredictable(possible, index, siblings.start);
        (index, possible & (self.low(index) == low))
    }

    /// The running sum of every node, counted from the first node's key.
    #[inline(always)]
    pub(super) fn decode(self, sums: &mut [u32; BLOCK_NODES]) {
        let mut index = 0;
        for word in 0..4 {
            let mut ones = word_at(self.high, word * 8);
            while ones != 0 && index < BLOCK_NODES {
                let high = (word * 64 + ones.trailing_zeros() as usize - index) as u64;
                let sum = high << self.low_width | self.low(index as u32);
                sums[index] = (sum + self.first_key) as u32;
                ones &= ones - 1;
                index += 1;
            }
        }
    }

    /// Starts loading the low bits that [`Keys::key`] or [`Keys::find`] reads for `nodes`.
    #[inline(always)]
    pub(super) fn prefetch(self, nodes: Range<u32>) {
        let byte = |index: u32| (self.lows + u64::from(index * self.low_width)) / 8;
        let (first, last) = (byte(nodes.start.saturating_sub(1)), byte(nodes.end) + 6);
        self.blocks.prefetch(first);
        self.blocks.prefetch((first + last) / 2);
        self.blocks.prefetch(last);
    }

    /// The running sum that stands for key 0 among the siblings that begin at `first`.
    #[inline(always)]
    fn origin(self, first: u32) -> u64 {
        select_unpredictable(
            first == 0,
            self.first_key.wrapping_neg(),
            self.sum(first.saturating_sub(1)),
        )
    }

    #[inline(always)]
    fn sum(self, index: u32) -> u64 {
        u64::from(self.select::<true>(index).wrapping_sub(index)) << self.low_width
            | self.low(index)
    }

    #[inline(always)]
    fn low(self, index: u32) -> u64 {
        self.blocks.bits(self.lows + u64::from(index * self.low_width), self.low_width)
    }

    /// Where the high bits have a one, or a zero, with `rank` of its kind before it; 255 or more if
    /// there is none.
    #[inline(always)]
    fn select<const ONE: bool>(self, rank: u32) -> u32 {
        let ones = |word: usize| word_at(self.high, word * 8).count_ones();
        // Byte k is the count in the words before word k.
        let ones_before = (ones(0) << 8 | ones(1) << 16 | ones(2) << 24).wrapping_mul(0x0101_0101);
        let before = if ONE { ones_before } else { 0xC080_4000 - ones_before };
        let reaches = |word: u32| usize::from((before >> (8 * word)) as u8 <= rank as u8);
        let word = reaches(1) + reaches(2) + reaches(3);
        let bits = word_at(self.high, word * 8);
        let rest = rank.wrapping_sub(before >> (8 * word) & 255);
        word as u32 * 64
            + self
                .selector
                .select(if ONE { bits } else { !bits }, if ONE { rest } else { rest.min(63) })
    }
}
