//! The header of a block of nodes: the one definition that the encoder and the reader share.

use super::bits::low_bits;
use super::mapping::word_at;
use crate::Settings;

/// The nodes in a block.
pub const BLOCK_NODES: usize = 128;
pub(crate) const KEY_BITS: u32 = 27;
pub(crate) const COUNT_BITS: u32 = 40;
/// A context with more children than this stores their raw count-of-counts.
pub(crate) const COUNTED_CHILDREN: u32 = 64;

/// What the blocks of one level have in common.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) is_top: bool,
    pub(crate) parents_top: bool,
    pub(crate) light_children: u64,
}

impl Shape {
    pub(crate) fn of(settings: &Settings, length: usize) -> Shape {
        let is_top = length == settings.order.get();
        Shape {
            is_top,
            parents_top: length + 1 == settings.order.get(),
            light_children: u64::from(!is_top && settings.threshold(length + 1) == 0),
        }
    }

    #[inline(always)]
    pub(crate) fn header_bytes(self) -> usize {
        if self.is_top { 48 } else { 64 }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    word: usize,
    shift: u32,
    width: u32,
}

const fn field(word: usize, shift: u32, width: u32) -> Field {
    Field { word, shift, width }
}

impl Field {
    #[inline(always)]
    pub(crate) fn get(self, header: &[u8]) -> u64 {
        low_bits(word_at(header, self.word * 8) >> self.shift, self.width)
    }

    #[inline(always)]
    pub(crate) fn width(self, header: &[u8]) -> u32 {
        self.get(header) as u32
    }

    #[inline(always)]
    pub(crate) fn set(self, header: &mut [u8], value: u64) {
        let at = self.word * 8;
        let rest = word_at(header, at) & !(low_bits(!0, self.width) << self.shift);
        header[at..at + 8].copy_from_slice(&(rest | value << self.shift).to_le_bytes());
    }
}

pub(crate) const COUNT_BASE: Field = field(4, 0, 40);
pub(crate) const NARROW: Field = field(4, 40, 5);
pub(crate) const WIDE: Field = field(4, 45, 5);
pub(crate) const HEAVY: Field = field(4, 50, 5);
pub(crate) const COUNT_WIDTH: Field = field(4, 55, 6);
pub(crate) const BASED: Field = field(4, 61, 1);
pub(crate) const OFFSET: Field = field(5, 0, 37);
pub(crate) const FIRST_KEY: Field = field(5, 37, 27);
pub(crate) const CHILD_BASE: Field = field(6, 0, 40);
pub(crate) const CHILD_WIDTH: Field = field(6, 40, 6);
pub(crate) const ADJUSTED_WIDTH: Field = field(6, 46, 6);
pub(crate) const STRIDE: Field = field(6, 52, 9);
pub(crate) const ADJUSTED_BASE: Field = field(7, 0, 40);
pub(crate) const TWOS_WIDTH: Field = field(7, 40, 5);
pub(crate) const MORE_WIDTH: Field = field(7, 45, 5);
pub(crate) const DEFICIT_WIDTH: Field = field(7, 50, 6);
pub(crate) const RAW_WIDTH: Field = field(7, 56, 5);
