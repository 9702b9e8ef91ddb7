//! From documents to chunks: short ones are packed together, long ones are cut into pieces.

use std::cell::Cell;
use std::io::{BufReader, Seek, Write};
use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use encoding_rs::UTF_8;
use ngram_text::{Cutter, LineLayout, Piece};

use crate::chunk::{Batch, Body, CHUNK_BYTES};
use crate::decode::{Chained, Decoded, OnMalformed, Peeked, TextStream, has_escape};
use crate::filter::{KeptLines, PhraseSearch};
use crate::limits::Resources;
use crate::options::ReadPlan;
use crate::record::Row;
use crate::{Chunk, Error, ErrorKind, Format, Limits, Origin, Result, Role, Tally};

/// How much of a document waits in memory for its `containing` phrases before it goes to disk.
const WAITING_BYTES: usize = 2 << 20;

/// Takes a chunk, and says whether more are wanted.
pub(crate) type Outlet = Box<dyn FnMut(Chunk) -> bool>;

/// Takes the documents and rows that the formats' readers find, and sends them on as chunks.
pub(crate) struct Packer {
    plan: Arc<ReadPlan>,
    is_by_row: bool,
    resources: Rc<Resources>,
    outlet: Outlet,
    batch: Batch,
    /// The file that is being read.
    origin: Arc<Origin>,
    is_reading_pipe: bool,
    /// The counts that go out with the next chunk.
    tally: Tally,
    input_bytes: Rc<Cell<u64>>,
}

impl Packer {
    pub fn new(plan: Arc<ReadPlan>, is_by_row: bool, limits: Limits, outlet: Outlet) -> Self {
        Self {
            plan,
            is_by_row,
            resources: Resources::new(limits),
            outlet,
            batch: Batch::default(),
            origin: Arc::new(Origin::new(String::new(), Format::Text)),
            is_reading_pipe: false,
            tally: Tally::default(),
            input_bytes: Rc::default(),
        }
    }

    pub fn plan(&self) -> &Arc<ReadPlan> {
        &self.plan
    }

    pub fn resources(&self) -> &Rc<Resources> {
        &self.resources
    }

    pub fn tally(&mut self) -> &mut Tally {
        &mut self.tally
    }

    /// The counter of bytes read from disk.
    pub fn input_bytes(&self) -> &Rc<Cell<u64>> {
        &self.input_bytes
    }

    pub fn is_by_row(&self) -> bool {
        self.is_by_row
    }

    /// Whether a row must be sent on as soon as it has arrived, since its sender may be waiting.
    pub fn is_live(&self) -> bool {
        self.is_by_row && self.is_reading_pipe
    }

    pub fn set_reading_pipe(&mut self, is_pipe: bool) {
        self.is_reading_pipe = is_pipe;
    }

    pub fn origin(&self) -> &Arc<Origin> {
        &self.origin
    }

    /// The rows that follow come from `origin`.
    pub fn begin_file(&mut self, origin: Origin) {
        self.origin = Arc::new(origin);
    }

    /// Takes a row of a table, or a string.
    pub fn row(&mut self, row: Row<'_>) -> Result<()> {
        if self.plan.extraction.is_some() && row.role == Role::Text && !row.is_blank() {
            return self.extract(&mut { row.text }, |_| row.line);
        }
        self.push(row)
    }

    fn push(&mut self, row: Row<'_>) -> Result<()> {
        // A normalisation makes one line of a row, which only a tokenizer that sees all of it can do.
        let may_be_cut = self.plan.rules.normalize.is_none();
        if self.is_by_row || self.origin.has_token_lists {
            self.batch.push(row, &self.origin);
        } else if row.role != Role::Text {
            self.tally.count_row(row.role);
        } else if row.text.len() > CHUNK_BYTES && may_be_cut {
            self.long_document(&mut { row.text }, row.line)?;
        } else {
            self.batch.push(Row::of_text(row.text, row.line), &self.origin);
        }
        if self.batch.is_full() { self.flush() } else { Ok(()) }
    }

    /// Takes each match of `extract` as a document. `line_of` turns a line of `text` into one of
    /// the file.
    pub fn extract(
        &mut self,
        text: &mut dyn TextStream,
        line_of: impl Fn(u64) -> u64,
    ) -> Result<()> {
        let plan = Arc::clone(&self.plan);
        let Some(extraction) = &plan.extraction else { return Ok(()) };
        let mut claim = self.resources.claim("extracting from so long a document");
        let mut has_match = false;
        let unmatched_lines = extraction.for_each(text, &mut claim, &mut |found, line| {
            has_match = true;
            let role = if plan.skip_bad && has_escape(found) { Role::Broken } else { Role::Text };
            self.push(Row { role, ..Row::of_text(found, line_of(line)) })
        })?;
        self.tally.filtered_out += u64::from(!has_match);
        self.tally.unmatched_lines += unmatched_lines;
        Ok(())
    }

    /// Takes the text of the current file, of any length, as one document.
    pub fn whole_file(&mut self, text: &mut dyn TextStream) -> Result<()> {
        self.without_bad_lines(text, |packer, text| {
            let start = packer.batch.text.len();
            if text.fill_to(start + CHUNK_BYTES, &mut packer.batch.text)? {
                let opening = packer.batch.text.split_off(start);
                return packer.long_document(&mut Chained(opening.as_str(), text), 1);
            }
            packer.batch.push(Row::of_text("", 1), &packer.origin);
            if packer.batch.is_full() { packer.flush() } else { Ok(()) }
        })
    }

    /// Takes a stretch of the current file that starts and ends between units. There are no filters.
    pub fn stretch_of_file(
        &mut self,
        text: &mut dyn TextStream,
        layout: LineLayout,
        is_first: bool,
    ) -> Result<()> {
        self.without_bad_lines(text, |packer, text| {
            packer.send_pieces(text, layout, is_first.then_some(1))
        })
    }

    fn without_bad_lines(
        &mut self,
        text: &mut dyn TextStream,
        take: impl FnOnce(&mut Self, &mut dyn TextStream) -> Result<()>,
    ) -> Result<()> {
        if !self.plan.skip_bad {
            return take(self, text);
        }
        let mut valid = KeptLines::new(text, |line| !has_escape(line));
        take(self, &mut valid)?;
        self.tally.bad_rows += valid.dropped();
        Ok(())
    }

    /// Filters here, as a stream: no thread that tokenises sees all of this document.
    fn long_document(&mut self, text: &mut dyn TextStream, line: u64) -> Result<()> {
        let plan = Arc::clone(&self.plan);
        let mut claim = self.resources.claim("filtering so long a document");
        claim.raise(plan.filters.stream_bytes(WAITING_BYTES), 0)?;
        let mut text = Peeked::new(plan.filters.removing(Box::new(text)), false);
        let layout = LineLayout::of(text.opening());
        let Some(mut search) = plan.filters.search() else {
            return self.send_pieces(&mut text, layout, Some(line));
        };
        if plan.is_one_document(&self.origin) && plan.filters.is_by_line(|| layout) {
            let mut kept = KeptLines::new(text, |line| search.is_in(line));
            self.send_pieces(&mut kept, layout, Some(line))?;
            self.tally.filtered_out += kept.dropped();
        } else if let Some(read) = self.wait_for_phrases(&mut text, layout, &mut search)? {
            let read = Decoded::continuing(BufReader::new(read), UTF_8, OnMalformed::Fail);
            self.send_pieces(&mut Chained(read, text), layout, Some(line))?;
        } else {
            self.tally.filtered_out += 1;
        }
        Ok(())
    }

    /// Reads until all phrases are found, and returns what it has read; `None` if one is missing.
    fn wait_for_phrases(
        &mut self,
        text: &mut dyn TextStream,
        layout: LineLayout,
        search: &mut PhraseSearch,
    ) -> Result<Option<tempfile::SpooledTempFile>> {
        let resources = Rc::clone(&self.resources);
        let mut read = tempfile::spooled_tempfile_in(WAITING_BYTES, resources.temp_dir());
        let mut cutter = Cutter::new(search.settings(), layout);
        let mut part = String::new();
        let is_found = loop {
            part.clear();
            let more = text.fill_to(CHUNK_BYTES, &mut part)?;
            read.write_all(part.as_bytes()).map_err(|cause| resources.temporary_failed(cause))?;
            cutter.push(&part);
            if !more {
                break search.feed(&cutter.finish());
            }
            if cutter.cut().is_some_and(|piece| search.feed(&piece)) {
                break true;
            }
            // Keeps progress moving, and notices a reader that was dropped.
            self.flush()?;
        };
        read.rewind()?;
        Ok(is_found.then_some(read))
    }

    /// `first_line` is `None` for text that continues a document.
    fn send_pieces(
        &mut self,
        text: &mut dyn TextStream,
        layout: LineLayout,
        first_line: Option<u64>,
    ) -> Result<()> {
        let mut opens = first_line.map(|line| (Arc::clone(&self.origin), line));
        if opens.is_some() {
            self.tally.documents += 1;
            if self.plan.rules.follows_layout() {
                self.tally.count_layout(layout);
            }
        }
        let mut cutter = Cutter::new(&self.plan.rules, layout);
        let mut body = |piece: Piece, is_last| Body::Piece {
            piece: Box::new(piece),
            opens: opens.take(),
            is_last,
        };
        let mut part = String::new();
        loop {
            part.clear();
            let more = text.fill_to(CHUNK_BYTES, &mut part)?;
            cutter.push(&part);
            if !more {
                return self.send(body(cutter.finish(), true));
            }
            if let Some(piece) = cutter.cut() {
                self.send(body(piece, false))?;
            }
        }
    }

    /// Sends a chunk, after the documents that came before it.
    pub fn send(&mut self, body: Body) -> Result<()> {
        if !self.batch.is_empty() {
            self.flush()?;
        }
        self.emit(body)
    }

    /// Sends the packed documents and the counts, if there are any.
    pub fn flush(&mut self) -> Result<()> {
        if self.batch.is_empty() && self.tally == Tally::default() && self.input_bytes.get() == 0 {
            return Ok(());
        }
        let next = if self.batch.is_full() { Batch::with_capacity() } else { Batch::default() };
        let batch = mem::replace(&mut self.batch, next);
        self.emit(Body::Rows(batch))
    }

    fn emit(&mut self, body: Body) -> Result<()> {
        let chunk = Chunk {
            body,
            plan: Arc::clone(&self.plan),
            is_by_row: self.is_by_row,
            tally: mem::take(&mut self.tally),
            input_bytes: self.input_bytes.take(),
        };
        // Nobody sees this error: it only unwinds the reading.
        let dropped = || Error::new(ErrorKind::Internal, "the reader was dropped");
        (self.outlet)(chunk).then_some(()).ok_or_else(dropped)
    }
}
