//! A level's directory: a row for each block, which locates it and sums the blocks before it.

use bytemuck::{Pod, Zeroable};

use super::bits::{BitWriter, low_bits, width_of, word_at};
use super::block::{BLOCK, COUNT_BITS, LEAD};
use super::region::{Region, Window};

/// The columns of a row, in order.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    /// The offset of the block's pivot, less [`LEAD`].
    Pivot,
    /// The key of its first node.
    FirstKey,
    /// 16 times the width of its keys' low bits, plus the bytes of their high bits past the least.
    KeyShape,
    /// Over all earlier nodes: the sum of the counts less 1.
    Count,
    /// Likewise, of the adjusted counts less 1.
    Adjusted,
    /// Likewise, of the children.
    Children,
}

const COLUMNS: usize = 6;

/// The bits of each column in one level.
pub(crate) type ColumnWidths = [u8; COLUMNS];

/// What a level's directory needs to know of one block, or of a run of them.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Extent {
    pub(super) bytes: u64,
    /// The block's own counts, adjusted counts and children, as [`Column`] sums them.
    pub(super) sums: [u64; 3],
    /// For one block, where its pivot is among its bytes.
    pub(super) pivot: u64,
    /// For a run of blocks, this and `key_shape` are unions of bits, which have the greatest width.
    pub(super) first_key: u64,
    pub(super) key_shape: u64,
    /// Makes the size a power of two, which suits buffers.
    pub(super) unused: u64,
}

impl Extent {
    /// Adds the blocks of `other`.
    #[inline]
    pub fn absorb(&mut self, other: &Extent) {
        self.bytes += other.bytes;
        self.sums.iter_mut().zip(other.sums).for_each(|(sum, more)| *sum += more);
        self.first_key |= other.first_key;
        self.key_shape |= other.key_shape;
    }

    /// The column widths of a level whose blocks sum to this.
    pub(super) fn widths(&self) -> ColumnWidths {
        self.columns(self).map(|largest| width_of(largest) as u8)
    }

    fn columns(&self, block: &Extent) -> [u64; COLUMNS] {
        let [count, adjusted, children] = self.sums;
        [self.bytes + block.pivot, block.first_key, block.key_shape, count, adjusted, children]
    }
}

/// Makes a level's directory, a row at a time. It is plain data, so that another process can go on
/// from where a [`LevelWriter`](super::LevelWriter) left a gap.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct RowEncoder {
    /// The sum of the blocks that have a row so far.
    before: Extent,
    widths: ColumnWidths,
    padding: [u8; 2],
}

impl RowEncoder {
    pub(super) fn new(widths: ColumnWidths) -> RowEncoder {
        RowEncoder { widths, ..RowEncoder::default() }
    }

    /// The row of the next block, in `buffer`.
    #[inline]
    pub fn encode<'b>(&mut self, block: &Extent, buffer: &'b mut [u8; 64]) -> &'b [u8] {
        let mut writer = BitWriter::new(buffer);
        for (value, width) in self.before.columns(block).into_iter().zip(self.widths) {
            writer.push(value, width.into());
        }
        let len = writer.len();
        self.before.absorb(block);
        &buffer[..len]
    }

    /// Passes over blocks that sum to `extent`.
    pub(super) fn skip(&mut self, extent: &Extent) {
        self.before.absorb(extent);
    }

    pub(super) fn row_bytes(&self) -> u64 {
        self.widths.iter().map(|&width| u64::from(width)).sum::<u64>().div_ceil(8)
    }
}

pub(crate) struct Directory {
    region: Region,
    row_bytes: u64,
    /// For each column: its first byte, its first bit in that byte, and its width.
    places: [[u8; 3]; COLUMNS],
}

impl Directory {
    /// `None` unless `region` has a row for each of `nodes`, and for the node after them.
    pub(crate) fn new(region: Region, widths: ColumnWidths, nodes: u64) -> Option<Directory> {
        let mut bits = 0;
        let places = widths.map(|width| {
            let at = bits;
            bits += u32::from(width);
            [(at / 8) as u8, (at % 8) as u8, width]
        });
        let row_bytes = u64::from(bits.div_ceil(8));
        let rows = region.content_bytes().checked_div(row_bytes).unwrap_or(1);
        let fits =
            widths.iter().all(|&width| u32::from(width) <= COUNT_BITS + 4) && nodes / BLOCK < rows;
        fits.then_some(Directory { region, row_bytes, places })
    }

    #[inline(always)]
    pub(crate) fn row(&self, block: u64) -> Row<'_> {
        Row { bytes: self.region.window(block.wrapping_mul(self.row_bytes)), places: &self.places }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, block: u64) {
        let at = block.wrapping_mul(self.row_bytes);
        self.region.prefetch(at);
        // The last column is read as a whole word.
        self.region.prefetch(at.wrapping_add(self.row_bytes + 4));
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    bytes: &'a Window,
    places: &'a [[u8; 3]; COLUMNS],
}

impl Row<'_> {
    #[inline(always)]
    pub(crate) fn get(self, column: Column) -> u64 {
        let [byte, bit, width] = self.places[column as usize];
        low_bits(word_at(self.bytes, byte.into()).wrapping_shr(bit.into()), width.into())
    }

    #[inline(always)]
    pub(crate) fn pivot(self) -> u64 {
        self.get(Column::Pivot) + LEAD as u64
    }
}
