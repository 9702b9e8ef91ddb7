//! Laying a model out in a file, front to back.

use std::io::{self, Seek, Write};

use super::Extent;
use super::block::LEAD;
use super::directory::ColumnWidths;
use super::header::{Header, LevelCounts, PREAMBLE_BYTES, Section, Totals};
use super::mapping::PADDING;
use super::vocabulary::{write_ends, write_table};
use crate::Settings;

/// Sections begin at a cache line.
const ALIGNMENT: u64 = 64;

/// Writes a model: the vocabulary, each level from the first, then [`ModelWriter::finish`].
pub struct ModelWriter<W> {
    out: W,
    header: Header,
    /// Of the open section.
    checksum: crc32fast::Hasher,
    written: u64,
}

impl<W: Write + Seek> ModelWriter<W> {
    /// Starts a model with `words`, in the order of their ids. None may be empty.
    pub fn new<'a>(
        mut out: W,
        settings: Settings,
        words: impl ExactSizeIterator<Item = &'a str> + Clone,
    ) -> io::Result<Self> {
        out.write_all(&[0; PREAMBLE_BYTES])?;
        let text_bytes = words.clone().map(|word| word.len() as u64).sum();
        let header = Header {
            settings,
            totals: Totals::default(),
            words: words.len() as u32,
            text_bytes,
            levels: Vec::new(),
            columns: Vec::new(),
            sections: Vec::new(),
        };
        let mut writer = ModelWriter { out, header, checksum: Default::default(), written: 0 };
        words.clone().try_for_each(|word| writer.write(word.as_bytes()))?;
        writer.end_section()?;
        write_ends(words.clone(), text_bytes, |bytes| writer.write(bytes))?;
        writer.end_section()?;
        write_table(words, |bytes| writer.write(bytes))?;
        writer.end_section()?;
        Ok(writer)
    }

    /// Starts the next level, whose blocks sum to `extent`. They are one for each whole
    /// [`BLOCK_NODES`](super::BLOCK_NODES), and one for the rest, even if that is none.
    pub fn level(&mut self, counts: LevelCounts, extent: Extent) -> LevelWriter<'_, W> {
        self.header.levels.push(counts);
        self.header.columns.push(extent.widths());
        LevelWriter { model: self, widths: extent.widths(), before: Extent::default() }
    }

    /// Writes the header and returns the output, flushed.
    pub fn finish(mut self, totals: Totals) -> io::Result<W> {
        self.header.totals = totals;
        let (preamble, header) = self.header.encode();
        self.out.write_all(&header)?;
        self.out.rewind()?;
        self.out.write_all(&preamble)?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksum.update(bytes);
        self.written += bytes.len() as u64;
        self.out.write_all(bytes)
    }

    fn end_section(&mut self) -> io::Result<()> {
        let end = (self.written + PADDING as u64).next_multiple_of(ALIGNMENT);
        self.write(&[0; 2 * PADDING][..(end - self.written) as usize])?;
        let checksum = std::mem::take(&mut self.checksum).finalize();
        self.header.sections.push(Section { bytes: std::mem::take(&mut self.written), checksum });
        Ok(())
    }
}

/// Joins the blocks of one level: the extent of each in order, then their bytes.
pub struct LevelWriter<'a, W> {
    model: &'a mut ModelWriter<W>,
    widths: ColumnWidths,
    before: Extent,
}

impl<W: Write + Seek> LevelWriter<'_, W> {
    /// Adds the next block to the directory.
    pub fn row(&mut self, block: &Extent) -> io::Result<()> {
        let mut row = [0; 64];
        let len = self.before.row(block, self.widths, &mut row);
        self.before.absorb(block);
        self.model.write(&row[..len])
    }

    /// Ends the directory.
    pub fn end_rows(&mut self) -> io::Result<()> {
        self.model.end_section()?;
        self.model.write(&[0; LEAD])
    }

    /// Adds the bytes of some blocks.
    pub fn blocks(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.model.write(bytes)
    }

    /// Ends the level.
    pub fn finish(self) -> io::Result<()> {
        self.model.end_section()
    }
}
