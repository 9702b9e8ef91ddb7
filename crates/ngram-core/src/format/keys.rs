//! The keys of a block: their writer and their reader.
//!
//! Keys rise among siblings, and start again with each family. So a key is stored as its gap from
//! the sibling before it, or from 0, and the running sums of a block's gaps never fall:
//!
//! ```text
//! keys   4  9 | 2  3  7 | 1
//! gaps   4  5 | 2  1  4 | 1
//! sums   0  5 | 7  8 12 | 13      the first key is in the directory
//! ```
//!
//! A key is its sum less its family's *origin*: the sum of the node before the family. The sums are
//! Elias-Fano coded: their low bits lie side by side, and node `i` has a 1 at bit `i + high part`.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::NodeData;
use super::bits::{BitWriter, low_bits, width_of, word_at};
use super::block::{BLOCK_NODES, MAX_HIGH, MIN_HIGH_BYTES};
use super::directory::{Column, Row};
use super::region::{Region, SURE_BITS, Window, bits_from};
use crate::raw::cpu::{Selector, cold_path, prefetch};

/// Writes the keys of `nodes` at the start of `out`; returns their bytes and [`Column::KeyShape`].
#[inline(always)]
pub(super) fn encode(nodes: &[NodeData], out: &mut [u8]) -> (usize, u64) {
    let mut sums = [0; BLOCK_NODES];
    let mut sum = 0;
    for (slot, pair) in sums[1..].iter_mut().zip(nodes.windows(2)) {
        let previous_sibling_key = select_unpredictable(pair[1].is_first_child, 0, pair[0].key);
        sum += u64::from(pair[1].key - previous_sibling_key);
        *slot = sum;
    }
    sums[nodes.len()..].fill(sum);
    let low_width = width_of(sum).saturating_sub(width_of(MAX_HIGH));
    let high_bytes = (BLOCK_NODES + (sum >> low_width) as usize).div_ceil(8).max(MIN_HIGH_BYTES);
    // A byte for each high bit, so that setting one does not wait for the last.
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
    /// From the pivot on.
    bytes: &'a Window,
    /// The bit at which the low bits begin.
    lows_start: u32,
    low_width: u32,
    first_key: u32,
}

/// The nodes among which a search goes on, and the low bits that it looks for.
#[derive(Clone, Copy)]
pub(super) struct Candidates {
    pub(super) first: u32,
    pub(super) len: u32,
    low: u32,
}

impl<'a> Keys<'a> {
    #[inline(always)]
    pub(super) fn new(blocks: &'a Region, row: Row<'_>) -> Keys<'a> {
        let shape = row.get(Column::KeyShape) as u32;
        Keys {
            bytes: blocks.window(row.pivot()),
            lows_start: (MIN_HIGH_BYTES as u32 + shape % 16) * 8,
            low_width: shape / 16 % 32,
            first_key: row.get(Column::FirstKey) as u32,
        }
    }

    /// The running sum of node `index`. Less the [`Keys::origin`] of its siblings, it is its key.
    #[inline(always)]
    pub(super) fn sum(self, index: u32, selector: Selector) -> u64 {
        let high = self.select::<true>(index, selector).wrapping_sub(index);
        u64::from(high) << (self.low_width % 32) | u64::from(self.low(index))
    }

    /// The running sum that stands for key 0 among the siblings that begin at `first`, or, if that
    /// is 0, in an earlier block.
    #[inline(always)]
    pub(super) fn origin(self, first: u32, selector: Selector) -> u64 {
        let before = self.sum(first.wrapping_sub(1) % BLOCK_NODES as u32, selector);
        select_unpredictable(first == 0, u64::from(self.first_key).wrapping_neg(), before)
    }

    /// Those of `siblings` whose running sum has the high part of `sum`. In the high bits, the nodes
    /// with high part `h` are the run of ones that follows `h` zeros.
    #[inline(always)]
    pub(super) fn candidates(
        self,
        siblings: Range<u32>,
        sum: u64,
        selector: Selector,
    ) -> Candidates {
        let high = sum >> (self.low_width % 32);
        let zeros_before = high.min(MAX_HIGH) as u32;
        let run_bit = self.select::<false>(zeros_before.wrapping_sub(1), selector).wrapping_add(1);
        let run_bit = select_unpredictable(zeros_before == 0, 0, run_bit);
        let start = run_bit.wrapping_sub(zeros_before);
        let run = bits_from(self.bytes, run_bit).trailing_ones();
        let end = if run < SURE_BITS {
            start.wrapping_add(run)
        } else {
            cold_path();
            self.select::<false>(zeros_before, selector).wrapping_sub(zeros_before)
        };
        let first = start.max(siblings.start);
        let len =
            select_unpredictable(high > MAX_HIGH, 0, end.min(siblings.end).saturating_sub(first));
        Candidates {
            first: first % BLOCK_NODES as u32,
            len,
            low: low_bits(sum, self.low_width) as u32,
        }
    }

    /// Keeps the half of two or more `candidates` that can hold the sum.
    #[inline(always)]
    pub(super) fn halve(self, candidates: &mut Candidates) {
        let Candidates { first, len, low } = *candidates;
        let later = self.low(first + len / 2) <= low;
        candidates.first = select_unpredictable(later, first + len / 2, first);
        candidates.len = select_unpredictable(later, len - len / 2, len / 2);
    }

    /// Whether the last of `candidates` has the sum.
    #[inline(always)]
    pub(super) fn holds(self, candidates: Candidates) -> bool {
        (candidates.len > 0) & (self.low(candidates.first) == candidates.low)
    }

    /// The running sum of every node, counted from the first node's key.
    #[inline(always)]
    pub(super) fn decode(self, sums: &mut [u32; BLOCK_NODES]) {
        let mut index = 0;
        for word in 0..4 {
            let mut ones = word_at(self.bytes, word as usize * 8);
            for _ in 0..ones.count_ones().min(BLOCK_NODES as u32 - index) {
                let high = word * 64 + ones.trailing_zeros() - index;
                sums[index as usize % BLOCK_NODES] =
                    (high << self.low_width | self.low(index)).wrapping_add(self.first_key);
                ones &= ones - 1;
                index += 1;
            }
        }
    }

    /// Starts loading the high bits.
    #[inline(always)]
    pub(super) fn prefetch_high(self) {
        prefetch(&self.bytes[0]);
        prefetch(&self.bytes[31]);
    }

    /// Starts loading the byte that is `bytes_ahead` past the first low bit of node `index`. A read
    /// takes 8 bytes, which may end in the next cache line.
    #[inline(always)]
    pub(super) fn prefetch_low(self, index: u32, bytes_ahead: usize) {
        let byte = (self.lows_start + index * self.low_width) as usize / 8;
        prefetch(self.bytes.as_ptr().wrapping_add(byte + bytes_ahead));
    }

    #[inline(always)]
    fn low(self, index: u32) -> u32 {
        low_bits(bits_from(self.bytes, self.lows_start + index * self.low_width), self.low_width)
            as u32
    }

    /// Where the high bits have a one, or a zero, with `rank` of its kind before it; 255 or more if
    /// there is none.
    ///
    /// The plain form is a loop over the four words, which skips a word while the bits counted so far
    /// are at most `rank`. Here the four comparisons are made at once, a byte each.
    #[inline(always)]
    fn select<const ONE: bool>(self, rank: u32, selector: Selector) -> u32 {
        const EACH_BYTE: u32 = 0x0101_0101;
        const BITS_BEFORE_EACH_WORD: u32 = u32::from_le_bytes([0, 64, 128, 192]);
        let ones = |word: usize| word_at(self.bytes, word * 8).count_ones();
        // Multiplying sums the bytes, so that byte k counts the bits in the words before word k.
        let ones_before = (ones(0) << 8 | ones(1) << 16 | ones(2) << 24).wrapping_mul(EACH_BYTE);
        let before = if ONE { ones_before } else { BITS_BEFORE_EACH_WORD - ones_before };
        // The rank is below 128, so a byte's top bit tells whether its count exceeds the rank.
        let exceeds = before | (before & 0x7F7F_7F7F).wrapping_add((127 - rank % 128) * EACH_BYTE);
        let word = (!exceeds & 0x8080_8000).count_ones();
        let bits = word_at(self.bytes, word as usize * 8);
        let rank_in_word = rank.wrapping_sub(before >> (word * 8) & 255);
        let bit = match ONE {
            true => selector.select(bits, rank_in_word),
            false => selector.select(!bits, rank_in_word.min(63)),
        };
        word * 64 + bit
    }
}
