//! Writing one model from many machines, so that its blocks never pass through one process.
//!
//! One [`ModelWriter`] makes a *draft*. It skips the directory rows and blocks that lie elsewhere,
//! and so its output is the file with those *gaps* cut out. Others put the file together, a stretch
//! each, and make its checksums with a [`TableWriter`](super::TableWriter). [`seal`] then ends it.

use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;

use super::directory::{Extent, RowEncoder};
use super::header::{self, Totals};
use super::writer::{LevelWriter, ModelWriter, write_trailer};

/// What [`seal`] needs of a draft.
#[derive(Clone, Debug)]
pub struct DraftHeader {
    /// The offset in the file at which the last section ends.
    pub sections_end: u64,
    /// The header, but for its hash of the checksums.
    pub bytes: Vec<u8>,
}

impl<W: Write> LevelWriter<'_, W> {
    /// Leaves a gap for the rows of a number of `blocks`, which sum to `extent`. Returns where it
    /// lies in the file, and the encoder that fills it.
    pub fn skip_rows(&mut self, blocks: u64, extent: &Extent) -> (Range<u64>, RowEncoder) {
        let encoder = self.rows;
        self.rows.skip(extent);
        (self.model.checksums.skip(blocks * encoder.row_bytes()), encoder)
    }

    /// Leaves a gap for blocks that sum to `extent`, and returns where it lies in the file.
    pub fn skip_blocks(&mut self, extent: &Extent) -> Range<u64> {
        self.model.checksums.skip(extent.bytes)
    }
}

impl<W: Write> ModelWriter<W> {
    /// Takes the place of [`ModelWriter::finish`] where there are gaps.
    pub fn finish_draft(mut self, totals: Totals) -> (W, DraftHeader) {
        self.header.totals = totals;
        let bytes = header::v2::encode(&self.header, &[]);
        (self.out, DraftHeader { sections_end: self.header.sections_end(), bytes })
    }
}

/// Ends a `file` whose sections are complete and have `checksum_table`.
pub fn seal(
    mut file: impl Write + Seek,
    draft: &DraftHeader,
    checksum_table: &[u8],
) -> io::Result<()> {
    let header = header::v2::with_checksum_table(&draft.bytes, checksum_table)
        .ok_or(io::ErrorKind::InvalidData)?;
    file.seek(SeekFrom::Start(draft.sections_end))?;
    write_trailer(&mut file, draft.sections_end, checksum_table, &header)
}
