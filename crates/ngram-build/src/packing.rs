//! Rows as bytes, which is how they wait in memory and on disk.
//!
//! A row keeps the bytes that its fields fill. Its word's place in the range follows, in as few
//! bytes as the range allows: none, for a frequent word that has a range to itself. Both are copied
//! whole, so a row that is read has junk above its last field.

use std::ops::Range;

use bytemuck::{cast_slice, pod_read_unaligned};
use ngram_core::raw::cpu::prefetch;

const WORD_BYTES: usize = size_of::<u32>();
/// Rows have waited long, so they come from main memory.
const READ_AHEAD: usize = 1 << 10;

/// The form of the rows that one pass sends to one range.
#[derive(Clone, Copy, Default)]
pub(crate) struct Packing {
    row_bytes: u8,
    /// The bytes of a row and its word.
    stride: u8,
    first_word: u32,
}

impl Packing {
    pub(crate) fn new(row_bytes: usize, words: &Range<u32>) -> Packing {
        let word_bytes = words.len().next_power_of_two().ilog2().div_ceil(8) as u8;
        let row_bytes = row_bytes as u8;
        Packing { row_bytes, stride: row_bytes + word_bytes, first_word: words.start }
    }

    #[inline(always)]
    pub(crate) fn stride(self) -> usize {
        self.stride.into()
    }

    /// The bytes that are touched in packing a row of `width` 64-bit words.
    pub(crate) const fn room(width: usize) -> usize {
        8 * width + WORD_BYTES
    }

    /// Where a row's word goes. No row is longer than `width`, and saying so spares a check.
    #[inline(always)]
    fn place_at(self, width: usize) -> usize {
        usize::from(self.row_bytes).min(8 * width)
    }

    #[inline(always)]
    pub(crate) fn pack<const W: usize>(self, word: u32, row: [u64; W], room: &mut [u8]) {
        room[..8 * W].copy_from_slice(cast_slice(&row.map(u64::to_le)));
        let place = (word - self.first_word).to_le_bytes();
        room[self.place_at(W)..][..WORD_BYTES].copy_from_slice(&place);
    }
}

/// Some rows of one range.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'p> {
    pub(crate) packing: Packing,
    /// The rows fill the first `len` of `bytes`, which include the last one's room.
    pub(crate) len: usize,
    pub(crate) bytes: &'p [u8],
}

impl Packed<'_> {
    /// Each row with its word, which is wide because padding between the two stalls every copy.
    #[inline(always)]
    pub(crate) fn rows<const W: usize>(self) -> impl Iterator<Item = (u64, [u64; W])> + Clone {
        let Packing { row_bytes, stride, first_word } = self.packing;
        let place_mask = ((1u64 << (8 * (stride - row_bytes))) - 1) as u32;
        let place_at = self.packing.place_at(W);
        (0..self.len / usize::from(stride)).map(move |index| {
            let room = &self.bytes[index * usize::from(stride)..][..Packing::room(W)];
            prefetch(room.as_ptr().wrapping_add(READ_AHEAD));
            let row: [u64; W] = pod_read_unaligned(&room[..8 * W]);
            let place = u32::from_le(pod_read_unaligned(&room[place_at..][..WORD_BYTES]));
            ((first_word + (place & place_mask)).into(), row.map(u64::from_le))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The widest places take a larger corpus than a test can build.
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
                packing.pack(word, row, &mut bytes[index * packing.stride()..]);
            }
            let rows = Packed { packing, len: 2 * packing.stride(), bytes: &bytes }.rows();
            let read = rows.map(|(word, [low, high])| (word as u32, [low, high & 0xFF_FFFF]));
            assert_eq!(read.collect::<Vec<_>>(), sent);
        }
    }
}
