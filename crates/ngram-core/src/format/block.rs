//! The layout of a block of nodes: the one definition that the encoder and the reader share.
//!
//! A block's directory row points at its *pivot*. Counts lie before it and keys after it, so that
//! either is found without measuring the other:
//!
//! ```text
//! records | planes | widths | irregular bitmap ^ high bits of key sums | low bits of key sums
//! ```
//!
//! `counts.rs` explains what lies before the pivot (`^`), and `keys.rs` what lies after it.

use super::bits::low_bits;
use crate::Settings;

/// The nodes in a block.
pub const BLOCK_NODES: usize = 128;
pub(crate) const BLOCK: u64 = BLOCK_NODES as u64;
pub(crate) const KEY_BITS: u32 = 27;
pub(crate) const COUNT_BITS: u32 = 40;

/// The irregular nodes that the planes describe. Any more have a record.
pub(crate) const PLANE_NODES: u32 = 64;
/// A context with more children than this stores how many have each raw count.
pub(crate) const COUNTED_CHILDREN: u32 = 64;

pub(crate) const BITMAP_BYTES: usize = BLOCK_NODES / 8;
/// The high bits take this many bytes, or up to 15 more.
pub(crate) const MIN_HIGH_BYTES: usize = 17;
/// The highest high part of a sum of keys. With a 1 for each node, the high bits fit in four words.
pub(crate) const MAX_HIGH: u64 = 127;
/// The most bytes that the planes, widths and bitmap take before the pivot. A reader loads this many
/// whatever the block, so a level's blocks begin with this many zeros.
pub(crate) const LEAD: usize = 48;

/// What the blocks of one level have in common.
#[derive(Clone, Copy, Debug)]
pub struct LevelShape {
    pub(crate) is_top: bool,
    /// If not, a block holds only keys and numbers of children.
    pub(crate) has_counts: bool,
    /// The children of a regular node: 1, or 0 where they are pruned or past the order.
    pub(crate) regular_children: u32,
}

impl LevelShape {
    /// That of the n-grams of `ngram_length` tokens, in a model of counts.
    pub(crate) fn of(settings: &Settings, ngram_length: usize) -> LevelShape {
        let is_top = ngram_length == settings.order.get();
        let regular_children = u32::from(!is_top && settings.threshold(ngram_length + 1) == 0);
        LevelShape { is_top, has_counts: true, regular_children }
    }

    /// That of a level of a model of probabilities. `most_have_a_child` affects only its size.
    pub fn without_counts(is_top: bool, most_have_a_child: bool) -> LevelShape {
        let regular_children = u32::from(!is_top && most_have_a_child);
        LevelShape { is_top, has_counts: false, regular_children }
    }

    /// Whether nothing lies before a block's pivot, since there are neither counts nor children.
    #[inline(always)]
    pub(crate) fn has_only_keys(self) -> bool {
        self.is_top && !self.has_counts
    }

    #[inline(always)]
    pub(crate) fn widths_bytes(self) -> usize {
        if self.is_top { 1 } else { 6 }
    }
}

/// The fields of a record, in order. The top level has only the first.
#[derive(Clone, Copy)]
pub(crate) enum Field {
    /// Summed over the block's records so far: the count less 1.
    Count,
    /// Summed likewise: the children.
    Children,
    /// Summed likewise: the adjusted count less 1.
    Adjusted,
    /// The children with an adjusted count of 2.
    Twos,
    /// The children with a higher one.
    More,
    /// The count, less the sum of the children's adjusted counts. It gives Kneser-Ney that sum, and
    /// is much smaller.
    Deficit,
    /// As `Twos`, for raw counts; 0 up to [`COUNTED_CHILDREN`].
    RawTwos,
    /// As `More`, likewise. It has the width of `RawTwos`.
    RawMore,
}

pub(crate) const FIELDS: usize = 8;

/// The widths of a block's record fields, and of a whole record.
#[derive(Clone, Copy)]
pub(crate) struct Widths(pub(crate) u64);

impl Widths {
    /// Where each field's width is, and how many bits it has.
    const PLACES: [(u32, u32); FIELDS] =
        [(0, 6), (6, 6), (12, 6), (18, 5), (23, 5), (28, 6), (34, 5), (34, 5)];
    /// Likewise, for the width of a whole record.
    const STRIDE: (u32, u32) = (39, 9);

    #[inline(always)]
    pub(crate) fn new(widths: [u32; FIELDS]) -> Widths {
        let stride = u64::from(widths.iter().sum::<u32>()) << Self::STRIDE.0;
        let placed =
            widths.iter().zip(Self::PLACES).map(|(&width, (at, _))| u64::from(width) << at);
        Widths(placed.fold(stride, |all, one| all | one))
    }

    /// The widths of the top level, from the one byte that it stores.
    #[inline(always)]
    pub(crate) fn of_top(byte: u8) -> Widths {
        let width = u64::from(byte & 63);
        Widths(width | width << Self::STRIDE.0)
    }

    #[inline(always)]
    fn get(self, (at, bits): (u32, u32)) -> u32 {
        low_bits(self.0 >> at, bits) as u32
    }

    #[inline(always)]
    pub(crate) fn stride(self) -> u32 {
        self.get(Self::STRIDE)
    }

    /// [`Widths::place`] of the count, raw or `adjusted`.
    #[inline(always)]
    pub(crate) fn count_place(self, adjusted: bool) -> (u32, u32) {
        if adjusted { self.place(Field::Adjusted) } else { self.place(Field::Count) }
    }

    /// Where `field` is in a record, and its width.
    #[inline(always)]
    pub(crate) fn place(self, field: Field) -> (u32, u32) {
        let mut at = 0;
        for earlier in 0..field as usize {
            at += self.get(Self::PLACES[earlier]);
        }
        (at, self.get(Self::PLACES[field as usize]))
    }
}
