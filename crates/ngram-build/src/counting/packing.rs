//! Rows as bytes, which is how they wait in memory and on disk.
//!
//! A row keeps the bytes that its fields fill. Its first word follows, in as few of its low bytes as
//! tell it from the others of its range: none, for a frequent word that has a range to itself. Both
//! are copied at their full size, so a row that is read has junk above its last field.

use std::ops::Range;

use bytemuck::{cast_slice, pod_read_unaligned};
use ngram_core::raw::cpu::prefetch;

const WORD_BYTES: usize = size_of::<u32>();
/// Rows have waited long, so they come from main memory.
const PREFETCH_BYTES: usize = 1 << 10;

/// The form of the rows that one pass sends to one range.
#[derive(Clone, Copy, Default)]
pub(crate) struct Packing {
    row_bytes: u8,
    /// The bytes of a row and its word.
    stride: u8,
    range_start: u32,
}

impl Packing {
    pub(crate) fn new(row_bytes: usize, words: &Range<u32>) -> Packing {
        let word_bytes = words.len().next_power_of_two().ilog2().div_ceil(8) as u8;
        let row_bytes = row_bytes as u8;
        Packing { row_bytes, stride: row_bytes + word_bytes, range_start: words.start }
    }

    #[inline(always)]
    pub(crate) fn stride(self) -> usize {
        self.stride.into()
    }

    pub(crate) fn row_bytes(self) -> usize {
        self.row_bytes.into()
    }

    /// The bytes that are touched in packing or unpacking a row of `limbs` limbs.
    pub(crate) const fn touched_bytes(limbs: usize) -> usize {
        8 * limbs + WORD_BYTES
    }
}

/// Writes a row of `row_bytes`, and its word.
#[inline(always)]
pub(crate) fn pack<const W: usize>(word: u32, row: [u64; W], row_bytes: usize, bytes: &mut [u8]) {
    bytes[..8 * W].copy_from_slice(cast_slice(&row.map(u64::to_le)));
    bytes[within_limbs::<W>(row_bytes)..][..WORD_BYTES].copy_from_slice(&word.to_le_bytes());
}

/// No row is longer than its limbs, and saying so spares a bounds check.
#[inline(always)]
fn within_limbs<const W: usize>(row_bytes: usize) -> usize {
    row_bytes.min(8 * W)
}

/// Some rows of one range.
#[derive(Clone, Copy)]
pub(crate) struct PackedRows<'p> {
    pub(crate) packing: Packing,
    /// The rows fill this many of `bytes`. The rest is there for the last row's full-size copy.
    pub(crate) used_bytes: usize,
    pub(crate) bytes: &'p [u8],
}

impl<'p> PackedRows<'p> {
    /// Rows of one word that fill their limbs, which are little-endian.
    pub(crate) fn of_whole_limbs<const W: usize>(rows: &'p [[u64; W]]) -> Self {
        let bytes = cast_slice(rows.as_flattened());
        PackedRows { packing: Packing::new(8 * W, &(0..1)), used_bytes: bytes.len(), bytes }
    }

    /// The rows of a range of one word.
    #[inline(always)]
    pub(crate) fn without_words<const W: usize>(self) -> impl Iterator<Item = [u64; W]> + Clone {
        let stride = within_limbs::<W>(self.packing.stride());
        // Cut so that the bytes run out with the rows, which makes one test do for both.
        let mut unread = &self.bytes[..self.used_bytes + 8 * W - stride];
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let row: [u64; W] = pod_read_unaligned(unread.get(..8 * W)?);
                prefetch(unread.as_ptr().wrapping_add(PREFETCH_BYTES));
                unread = &unread[stride..];
                Some(row.map(u64::from_le))
            },
        )
    }

    /// Each row after its first word. That is a `u64` because padding in the pair stalls its copies.
    #[inline(always)]
    pub(crate) fn unpack<const W: usize>(self) -> impl Iterator<Item = (u64, [u64; W])> + Clone {
        let Packing { row_bytes, stride, range_start } = self.packing;
        let offset_mask = ((1u64 << (8 * (stride - row_bytes))) - 1) as u32;
        let word_position = within_limbs::<W>(row_bytes.into());
        (0..self.used_bytes / usize::from(stride)).map(move |index| {
            let bytes = &self.bytes[index * usize::from(stride)..][..Packing::touched_bytes(W)];
            prefetch(bytes.as_ptr().wrapping_add(PREFETCH_BYTES));
            let row: [u64; W] = pod_read_unaligned(&bytes[..8 * W]);
            let stored = u32::from_le(pod_read_unaligned(&bytes[word_position..][..WORD_BYTES]));
            let offset = stored.wrapping_sub(range_start) & offset_mask;
            ((range_start + offset).into(), row.map(u64::from_le))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The widest offsets take a larger corpus than a test can build.
    #[test]
    fn a_word_takes_the_bytes_that_its_range_needs() {
        let lengths = [1, 2, 256, 257, 1 << 16, (1 << 16) + 1, 1 << 24, (1 << 24) + 1];
        for (length, word_bytes) in lengths.into_iter().zip([0, 1, 1, 2, 2, 3, 3, 4]) {
            let words = 1000..1000 + length;
            let packing = Packing::new(11, &words);
            assert_eq!(packing.stride(), 11 + word_bytes);
            let sent = [(words.end - 1, [7, 0xAB_CDEF]), (words.start, [!0, 1])];
            let mut bytes = [0xFF; 40];
            for (index, (word, row)) in sent.into_iter().enumerate() {
                pack(word, row, 11, &mut bytes[index * packing.stride()..]);
            }
            let used_bytes = 2 * packing.stride();
            let rows = PackedRows { packing, used_bytes, bytes: &bytes }.unpack();
            let read = rows.map(|(word, [low, high])| (word as u32, [low, high & 0xFF_FFFF]));
            assert_eq!(read.collect::<Vec<_>>(), sent);
        }
    }
}
