//! The checksums of a file's sections: where they lie, and making them.
//!
//! A *stretch* is the bytes that one checksum covers. In version 2 that is a page of the file, so
//! that a short job checks little more than it reads. In version 1 it is a whole section.

use std::ops::Range;

use super::preamble::PREAMBLE_BYTES;

/// The bytes of the file that each checksum of version 2 covers.
pub const CHECKSUM_PAGE: u64 = 4096;

/// The size of the table of checksums, for sections that end at `sections_end`.
pub(super) fn table_bytes(sections_end: u64) -> u64 {
    sections_end.div_ceil(CHECKSUM_PAGE) * size_of::<u32>() as u64
}

/// Where a file's checksums are.
pub(crate) enum Checksums {
    /// Version 1: each section, in order, with its checksum.
    BySection(Vec<(Range<u64>, u32)>),
    /// Version 2: a table that begins where the sections end. It needs no checksum of its own, since
    /// a damaged entry no longer fits its page.
    ByPage { table_offset: u64 },
}

impl Checksums {
    /// The number of stretches.
    pub(super) fn len(&self) -> usize {
        match self {
            Checksums::BySection(sections) => sections.len(),
            Checksums::ByPage { table_offset } => table_offset.div_ceil(CHECKSUM_PAGE) as usize,
        }
    }

    /// The stretches that hold `bytes`, which lie in one section and are at least one.
    #[inline(always)]
    pub(super) fn covering(&self, bytes: Range<u64>) -> Range<usize> {
        match self {
            Checksums::BySection(sections) => {
                let section = sections.partition_point(|(range, _)| range.end <= bytes.start);
                section..section + 1
            }
            Checksums::ByPage { .. } => {
                (bytes.start / CHECKSUM_PAGE) as usize..bytes.end.div_ceil(CHECKSUM_PAGE) as usize
            }
        }
    }

    /// Where `stretch` lies in the file.
    pub(super) fn range(&self, stretch: usize) -> Range<u64> {
        match self {
            Checksums::BySection(sections) => sections[stretch].0.clone(),
            Checksums::ByPage { table_offset } => {
                let start = stretch as u64 * CHECKSUM_PAGE;
                start.max(PREAMBLE_BYTES as u64)..(start + CHECKSUM_PAGE).min(*table_offset)
            }
        }
    }

    /// The checksum that `file` records for `stretch`.
    pub(super) fn stored(&self, stretch: usize, file: &[u8]) -> u32 {
        match self {
            Checksums::BySection(sections) => sections[stretch].1,
            Checksums::ByPage { table_offset } => {
                u32::from_le_bytes(file[*table_offset as usize..].as_chunks().0[stretch])
            }
        }
    }
}

/// Makes the table of checksums from all the bytes after the preamble, in order.
pub struct TableWriter {
    table: Vec<u8>,
    page: crc32fast::Hasher,
    /// Of the next byte, in the file.
    offset: u64,
}

impl TableWriter {
    /// For the bytes from `offset` on: the end of the preamble, or a multiple of [`CHECKSUM_PAGE`].
    /// The tables of neighbouring stretches can be joined.
    pub fn starting_at(offset: u64) -> TableWriter {
        TableWriter { table: Vec::new(), page: crc32fast::Hasher::new(), offset }
    }

    /// Passes over a gap in a draft, and returns where it lies. The table is then of no use.
    pub(super) fn skip(&mut self, bytes: u64) -> Range<u64> {
        self.offset += bytes;
        self.offset - bytes..self.offset
    }

    pub(super) fn offset(&self) -> u64 {
        self.offset
    }

    /// Takes the next bytes.
    pub fn update(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let left_in_page = (CHECKSUM_PAGE - self.offset % CHECKSUM_PAGE) as usize;
            let (piece, rest) = bytes.split_at(bytes.len().min(left_in_page));
            self.page.update(piece);
            self.offset += piece.len() as u64;
            if piece.len() == left_in_page {
                self.end_page();
            }
            bytes = rest;
        }
    }

    /// The table.
    pub fn finish(mut self) -> Vec<u8> {
        if !self.offset.is_multiple_of(CHECKSUM_PAGE) {
            self.end_page();
        }
        self.table
    }

    fn end_page(&mut self) {
        self.table.extend(self.page.clone().finalize().to_le_bytes());
        self.page.reset();
    }
}
