//! Laying a model out in a file, front to back.

use std::io::{self, Seek, Write};

use super::block::*;
use super::header::{Header, LevelCounts, PREAMBLE_BYTES, Section, Totals};
use super::mapping::PADDING;
use super::vocabulary::{write_ends, write_table};
use crate::Settings;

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

    /// Starts the next level.
    pub fn level(&mut self, counts: LevelCounts) -> LevelWriter<'_, W> {
        self.header.levels.push(counts);
        let shape = Shape::of(&self.header.settings, self.header.levels.len());
        LevelWriter { model: self, shape, bases: [0; 4], blocks: 0 }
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
        let padding = PADDING + (self.written.wrapping_neg() % PADDING as u64) as usize;
        self.write(&[0; 2 * PADDING][..padding])?;
        let checksum = std::mem::take(&mut self.checksum).finalize();
        self.header.sections.push(Section { bytes: std::mem::take(&mut self.written), checksum });
        Ok(())
    }
}

/// Joins the blocks of one level: all headers in order, then all payloads.
pub struct LevelWriter<'a, W> {
    model: &'a mut ModelWriter<W>,
    shape: Shape,
    bases: [u64; 4],
    blocks: u64,
}

impl<W: Write + Seek> LevelWriter<'_, W> {
    /// Adds a header from a [`BlockEncoder`](super::BlockEncoder), and turns the totals that it
    /// holds into the sums over all earlier blocks.
    pub fn header(&mut self, mut header: [u8; 64]) -> io::Result<()> {
        for (field, base) in
            [COUNT_BASE, CHILD_BASE, ADJUSTED_BASE, OFFSET].iter().zip(&mut self.bases)
        {
            let total = field.get(&header);
            field.set(&mut header, *base);
            *base += total;
        }
        self.blocks += 1;
        self.model.write(&header[..self.shape.header_bytes()])
    }

    /// Ends the headers.
    pub fn end_headers(&mut self) -> io::Result<()> {
        // The node one past the last must have a block, to hold the level's sums.
        let nodes = self.model.header.levels.last().map_or(0, |level| level.nodes);
        if self.blocks == nodes / BLOCK_NODES as u64 {
            self.header([0; 64])?;
        }
        self.model.end_section()
    }

    /// Adds the payloads of some blocks.
    pub fn payload(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.model.write(bytes)
    }

    /// Ends the level.
    pub fn finish(self) -> io::Result<()> {
        self.model.end_section()
    }
}
