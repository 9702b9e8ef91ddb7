//! Laying a model out in a file, front to back.

use std::io::{self, BufWriter, Seek, Write};

use super::block::{LEAD, LevelShape};
use super::checksums::TableWriter;
use super::directory::{Extent, RowEncoder};
use super::fingerprints::FingerprintWriter;
use super::header::{self, Header, LevelCounts, LevelHeader, Totals, VocabularySize};
use super::preamble::{self, PREAMBLE_BYTES};
use super::region::PADDING;
use super::section::{Section, Tag};
use super::word_table::{write_ends, write_table};
use crate::{ModelKind, Settings};

/// Sections begin at a cache line.
const ALIGNMENT: u64 = 64;

/// The bytes that a section takes in the file, if its content takes `content_bytes`.
pub(super) fn padded(content_bytes: u64) -> u64 {
    (content_bytes + PADDING as u64).next_multiple_of(ALIGNMENT)
}

/// Writes a model: the vocabulary, each level from the first, then [`ModelWriter::finish`]. The
/// fingerprints and other sections may come before or after any level.
pub struct ModelWriter<W> {
    pub(super) out: W,
    pub(super) header: Header,
    pub(super) checksums: TableWriter,
}

impl<W: Write> ModelWriter<W> {
    /// Starts a model with `words`, in the order of their ids. None may be empty.
    pub fn new<'a>(
        out: W,
        settings: Settings,
        words: impl ExactSizeIterator<Item = &'a str> + Clone,
    ) -> io::Result<Self> {
        Self::with_unseen_words(out, settings, words, std::iter::empty())
    }

    /// As [`ModelWriter::new`], for a fixed vocabulary of which the corpus lacks `unseen_words`.
    /// A word is a string, or the bytes of one.
    pub fn with_unseen_words<'a, Word: AsRef<[u8]> + ?Sized + 'a>(
        mut out: W,
        settings: Settings,
        words: impl ExactSizeIterator<Item = &'a Word> + Clone,
        unseen_words: impl ExactSizeIterator<Item = &'a Word> + Clone,
    ) -> io::Result<Self> {
        let words = words.map(Word::as_ref);
        let unseen_words = unseen_words.map(Word::as_ref);
        out.write_all(&[0; PREAMBLE_BYTES])?;
        let text_bytes = words.clone().chain(unseen_words.clone()).map(|word| word.len() as u64);
        let size = VocabularySize {
            words: words.len() as u32,
            unseen_words: unseen_words.len() as u32,
            text_bytes: text_bytes.sum(),
        };
        // The unknown word and the start marker have the ids between the two lists, and no text.
        let markers = std::iter::repeat_n(&b""[..], if size.unseen_words > 0 { 2 } else { 0 });
        let spellings = words.chain(markers).chain(unseen_words);
        let text_rules = settings.text.clone();
        let header = Header {
            kind: ModelKind::Counts,
            settings,
            totals: Totals::default(),
            vocabulary: size,
            levels: Vec::new(),
            sections: Vec::new(),
        };
        let mut writer =
            ModelWriter { out, header, checksums: TableWriter::starting_at(PREAMBLE_BYTES as u64) };
        // A checksum is slow to take a few bytes at a time.
        let mut text = BufWriter::new(SectionWriter(&mut writer));
        spellings.clone().try_for_each(|word| text.write_all(word))?;
        text.into_inner().map_err(io::Error::from)?;
        writer.end_section(Tag::WORD_TEXT, 0)?;
        write_ends(spellings.clone(), size, |bytes| writer.write(bytes))?;
        writer.end_section(Tag::WORD_ENDS, 0)?;
        write_table(spellings, size, |bytes| writer.write(bytes))?;
        writer.end_section(Tag::WORD_TABLE, 0)?;
        if let Some(tokenizer_file) = text_rules.tokenizer_file() {
            writer.write(tokenizer_file)?;
            writer.end_section(Tag::TOKENIZER, 0)?;
        }
        Ok(writer)
    }

    /// Starts the next level, whose blocks sum to `extent`. They are one for each whole
    /// [`BLOCK_NODES`](super::BLOCK_NODES), and one for the rest, even if that is none.
    pub fn level(&mut self, counts: LevelCounts, extent: Extent) -> LevelWriter<'_, W> {
        let shape = LevelShape::of(&self.header.settings, self.header.levels.len() + 1);
        self.begin_level(shape, counts, extent)
    }

    /// As [`ModelWriter::level`], in a model of probabilities.
    pub fn level_without_counts(
        &mut self,
        shape: LevelShape,
        nodes: u64,
        extent: Extent,
    ) -> LevelWriter<'_, W> {
        self.begin_level(shape, LevelCounts { nodes, ..LevelCounts::default() }, extent)
    }

    fn begin_level(
        &mut self,
        shape: LevelShape,
        counts: LevelCounts,
        extent: Extent,
    ) -> LevelWriter<'_, W> {
        self.header.levels.push(LevelHeader { counts, columns: extent.widths(), shape });
        LevelWriter { model: self, rows: RowEncoder::new(extent.widths()) }
    }

    /// Starts the fingerprints. A model has those of all its units, or none.
    pub fn fingerprints(&mut self) -> FingerprintWriter<'_, W> {
        FingerprintWriter::new(self)
    }

    /// Adds a section with what `write_content` writes. `level` is the length of the n-grams that it
    /// describes, or 0.
    pub fn section(
        &mut self,
        tag: Tag,
        level: usize,
        write_content: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<()>
    where
        W: Send,
    {
        write_content(&mut SectionWriter(self))?;
        self.end_section(tag, level)
    }

    /// As [`ModelWriter::finish`], for a model of probabilities.
    pub fn finish_without_counts(mut self) -> io::Result<W>
    where
        W: Seek,
    {
        self.header.kind = ModelKind::Probabilities;
        let mut totals = Totals::default();
        // Every unigram but the start marker.
        totals.root.children = self.header.levels[0].counts.nodes as u32 - 1;
        self.finish(totals)
    }

    /// Writes the checksums and the header, and returns the output, flushed.
    pub fn finish(mut self, totals: Totals) -> io::Result<W>
    where
        W: Seek,
    {
        self.header.totals = totals;
        let checksum_table = self.checksums.finish();
        let header = header::v2::encode(&self.header, &checksum_table);
        write_trailer(&mut self.out, self.header.sections_end(), &checksum_table, &header)?;
        Ok(self.out)
    }

    /// Adds `bytes` to the open section.
    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.checksums.update(bytes);
        self.out.write_all(bytes)
    }

    /// Makes a section of all that was written since the last one ended.
    pub(super) fn end_section(&mut self, tag: Tag, level: usize) -> io::Result<()> {
        let start = self.header.sections_end();
        let content_bytes = self.checksums.offset() - start;
        let padding = padded(content_bytes) - content_bytes;
        self.write(&[0; PADDING + ALIGNMENT as usize][..padding as usize])?;
        let range = start..self.checksums.offset();
        self.header.sections.push(Section { tag, level, range, content_bytes });
        Ok(())
    }
}

/// Writes what follows the sections, and then the preamble.
pub(super) fn write_trailer(
    out: &mut (impl Write + Seek),
    sections_end: u64,
    checksum_table: &[u8],
    header: &[u8],
) -> io::Result<()> {
    out.write_all(checksum_table)?;
    out.write_all(header)?;
    out.rewind()?;
    out.write_all(&preamble::encode(sections_end + checksum_table.len() as u64, header))?;
    out.flush()
}

struct SectionWriter<'a, W>(&'a mut ModelWriter<W>);

impl<W: Write> Write for SectionWriter<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.out.flush()
    }
}

/// Joins the blocks of one level: the extent of each in order, then their bytes.
pub struct LevelWriter<'a, W> {
    pub(super) model: &'a mut ModelWriter<W>,
    pub(super) rows: RowEncoder,
}

impl<W: Write> LevelWriter<'_, W> {
    /// Adds the next block to the directory.
    pub fn row(&mut self, block: &Extent) -> io::Result<()> {
        self.model.write(self.rows.encode(block, &mut [0; _]))
    }

    /// Ends the directory.
    pub fn end_rows(&mut self) -> io::Result<()> {
        self.model.end_section(Tag::DIRECTORY, self.model.header.levels.len())?;
        self.model.write(&[0; LEAD])
    }

    /// Adds the bytes of some blocks.
    pub fn blocks(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.model.write(bytes)
    }

    /// Ends the level.
    pub fn finish(self) -> io::Result<()> {
        self.model.end_section(Tag::BLOCKS, self.model.header.levels.len())
    }
}
