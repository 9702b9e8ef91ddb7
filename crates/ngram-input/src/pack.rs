//! From documents to chunks: short ones are packed together, long ones are cut into pieces.

use std::cell::Cell;
use std::io::{BufReader, Seek, Write};
use std::mem;
use std::rc::Rc;
use std::sync::Arc;

use ngram_text::{Cutter, LineLayout, Piece, TextSettings};

use crate::chunk::{Batch, Body, CHUNK_BYTES, CHUNK_CAPACITY};
use crate::decode::{Decoded, TextStream};
use crate::filter::PhraseSearch;
use crate::options::Plan;
use crate::room::Room;
use crate::{Chunk, Error, Result, Tally};

/// How much of a document waits in memory for its `--containing` phrases before it goes to disk.
const WAITING_BYTES: usize = 2 << 20;

/// Takes a chunk, and says whether more are wanted.
pub(crate) type Outlet = Box<dyn FnMut(Chunk) -> bool>;

pub(crate) struct Packer {
    plan: Arc<Plan>,
    room: Rc<Room>,
    chunks: Outlet,
    batch: Batch,
    /// These two go out with the next chunk.
    tally: Tally,
    consumed: Rc<Cell<u64>>,
}

impl Packer {
    pub fn new(plan: Arc<Plan>, room: Rc<Room>, chunks: Outlet) -> Self {
        let (batch, tally, consumed) = Default::default();
        Self { plan, room, chunks, batch, tally, consumed }
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn room(&self) -> &Rc<Room> {
        &self.room
    }

    pub fn tally(&mut self) -> &mut Tally {
        &mut self.tally
    }

    /// The counter of bytes read from disk.
    pub fn consumed(&self) -> Rc<Cell<u64>> {
        Rc::clone(&self.consumed)
    }

    /// Takes one document of any length.
    pub fn document(&mut self, text: &mut dyn TextStream) -> Result<()> {
        let start = self.batch.text.len();
        if text.fill_to(start + CHUNK_BYTES, &mut self.batch.text)? {
            let read = mem::take(&mut self.batch.text);
            self.batch.text.push_str(&read[..start]);
            return self.long_document(Chained(&mut &read[start..], text));
        }
        self.batch.ends.push(self.batch.text.len());
        if self.batch.is_full() { self.flush() } else { Ok(()) }
    }

    /// Filters here, as a stream: no thread that tokenises sees all of this document.
    fn long_document(&mut self, text: Chained) -> Result<()> {
        let plan = Arc::clone(&self.plan);
        let mut claim = self.room.claim("--remove and --containing on so long a document");
        claim.raise(plan.filters.stream_bytes(WAITING_BYTES), 0)?;
        let mut text = plan.filters.removing(Box::new(text));
        let Some(mut search) = plan.filters.search() else {
            return self.send_pieces(&mut *text);
        };
        match self.wait_for_phrases(&mut *text, &mut search)? {
            Some(mut read) => {
                let mut read = Decoded::verbatim(BufReader::new(&mut read));
                self.send_pieces(&mut Chained(&mut read, &mut *text))
            }
            None => {
                self.tally.filtered_out += 1;
                Ok(())
            }
        }
    }

    /// Reads until all phrases are found, and returns what it has read; `None` if one is missing.
    fn wait_for_phrases(
        &mut self,
        text: &mut dyn TextStream,
        search: &mut PhraseSearch,
    ) -> Result<Option<tempfile::SpooledTempFile>> {
        let mut read = tempfile::spooled_tempfile_in(WAITING_BYTES, self.room.temp_dir());
        let room = Rc::clone(&self.room);
        let failed = |cause| room.temporary_failed(cause);
        let mut pieces = Pieces::new(search.settings());
        loop {
            let (piece, is_last) = pieces.next(text)?;
            read.write_all(pieces.read.as_bytes()).map_err(failed)?;
            if search.feed(&piece) {
                read.rewind()?;
                return Ok(Some(read));
            }
            if is_last {
                return Ok(None);
            }
            // Keeps progress moving, and notices a reader that was dropped.
            self.flush()?;
        }
    }

    fn send_pieces(&mut self, text: &mut dyn TextStream) -> Result<()> {
        let mut pieces = Pieces::new(self.plan.text);
        loop {
            let (piece, is_last) = pieces.next(text)?;
            self.send(Body::Piece { piece, is_last })?;
            if is_last {
                return Ok(());
            }
        }
    }

    /// Sends a chunk, after the documents that came before it.
    pub fn send(&mut self, body: Body) -> Result<()> {
        if !self.batch.ends.is_empty() {
            self.flush()?;
        }
        self.emit(body)
    }

    /// Sends the packed documents and the counts, if there are any.
    pub fn flush(&mut self) -> Result<()> {
        if self.batch.ends.is_empty() && self.tally == Tally::default() && self.consumed.get() == 0
        {
            return Ok(());
        }
        let next = Batch { text: String::with_capacity(CHUNK_CAPACITY), ends: Vec::new() };
        let batch = mem::replace(&mut self.batch, next);
        self.emit(Body::Documents(batch))
    }

    fn emit(&mut self, body: Body) -> Result<()> {
        let (tally, input_bytes) = (mem::take(&mut self.tally), self.consumed.take());
        let chunk = Chunk { body, plan: Arc::clone(&self.plan), tally, input_bytes };
        // Nobody sees this error: it only unwinds the reading.
        (self.chunks)(chunk).then_some(()).ok_or_else(|| Error::invalid("the reader was dropped"))
    }
}

/// Cuts a document where the tokenizer gives the same result as for the whole.
struct Pieces {
    settings: TextSettings,
    cutter: Option<Cutter>,
    /// The text that was read for the last piece.
    read: String,
}

impl Pieces {
    fn new(settings: TextSettings) -> Self {
        Self { settings, cutter: None, read: String::with_capacity(CHUNK_CAPACITY) }
    }

    /// The next piece, and whether it is the last.
    fn next(&mut self, text: &mut dyn TextStream) -> Result<(Piece, bool)> {
        self.read.clear();
        loop {
            let start = self.read.len();
            let goes_on = text.fill_to(start + CHUNK_BYTES, &mut self.read)?;
            let first = || Cutter::new(self.settings, LineLayout::of(&self.read));
            let mut cutter = self.cutter.take().unwrap_or_else(first);
            cutter.push(&self.read[start..]);
            if !goes_on {
                return Ok((cutter.finish(), true));
            }
            if let Some(piece) = self.cutter.insert(cutter).cut() {
                return Ok((piece, false));
            }
        }
    }
}

/// One stream, then another.
struct Chained<'a>(&'a mut dyn TextStream, &'a mut dyn TextStream);

impl TextStream for Chained<'_> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        Ok(self.0.fill(out)? || self.1.fill(out)?)
    }
}
