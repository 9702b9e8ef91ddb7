//! Rows as bytes, which is how they wait in memory and on disk.
//!
//! A row keeps the bytes that its fields fill. Its word follows, cut to the low bytes that tell it
//! from the others of its range: none, for a frequent word that has a range to itself. Both are
//! copied whole, so what is read has junk above its last field.

use std::ops::Range;

use bytemuck::{cast_slice, pod_read_unaligned};

const WORD_BYTES: usize = size_of::<u32>();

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

    #[inline(always)]
    pub(crate) fn pack<const W: usize>(self, word: u32, row: [u64; W], room: &mut [u8]) {
        room[..8 * W].copy_from_slice(cast_slice(&row.map(u64::to_le)));
        let place = (word - self.first_word).to_le_bytes();
        room[self.row_bytes.into()..][..WORD_BYTES].copy_from_slice(&place);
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
    /// Each row with its word.
    #[inline(always)]
    pub(crate) fn rows<const W: usize>(self) -> impl Iterator<Item = (u32, [u64; W])> {
        let Packing { row_bytes, stride, first_word } = self.packing;
        let place_mask = ((1u64 << (8 * (stride - row_bytes))) - 1) as u32;
        let place_at = usize::from(row_bytes).min(8 * W);
        (0..self.len / usize::from(stride)).map(move |index| {
            let room = &self.bytes[index * usize::from(stride)..][..Packing::room(W)];
            let row: [u64; W] = pod_read_unaligned(&room[..8 * W]);
            let place = u32::from_le(pod_read_unaligned(&room[place_at..][..WORD_BYTES]));
            (first_word + (place & place_mask), row.map(u64::from_le))
        })
    }
}
