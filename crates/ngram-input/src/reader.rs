//! The iterator over chunks.
//!
//! Archives nest and their readers borrow from one another, so files are read by plain recursion
//! on a thread of their own, a few chunks ahead. That also keeps decompression out of whatever
//! lock guards the reader. A short plain file is read at once instead: a thread takes longer to start.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel, sync_channel};
use std::thread::{self, JoinHandle};

use ngram_text::TextSettings;

use crate::chunk::{Batch, CHUNK_BYTES};
use crate::options::{Plan, Texts};
use crate::pack::{Outlet, Packer};
use crate::room::Room;
use crate::{Chunk, Error, Limits, ReadOptions, Result, Source, files, unpack};

/// The name of the thread that reads files. The Parquet decoder panics on some damaged files; the
/// reader returns that as an error, so a program's panic hook need not print it.
pub const THREAD_NAME: &str = "ngram-input";

const CHUNKS_AHEAD: usize = 4;

/// The text of some sources, in order, as chunks of about 256 KiB. It ends at the first error.
pub struct Reader {
    plan: Arc<Plan>,
    sources: VecDeque<Source>,
    /// What is left of a file that was read at once.
    ready: VecDeque<Result<Chunk>>,
    running: Option<(Receiver<Chunk>, JoinHandle<Result<()>>)>,
    total_bytes: Option<u64>,
    limits: Limits,
}

impl Reader {
    /// Checks the options and that the paths exist. Nothing is read before it is asked for.
    pub fn new(sources: Vec<Source>, options: &ReadOptions, text: TextSettings) -> Result<Self> {
        let plan = Arc::new(Plan::new(&sources, options, text)?);
        let mut total_bytes = Some(0);
        for source in &sources {
            let size = match source {
                Source::Path(path) => {
                    let metadata =
                        path.metadata().map_err(|e| Error::from(e).in_file(path.display()))?;
                    metadata.is_file().then_some(metadata.len())
                }
                _ => None,
            };
            total_bytes = total_bytes.zip(size).map(|(total, size)| total + size);
        }
        Ok(Self {
            plan,
            sources: sources.into(),
            ready: VecDeque::new(),
            running: None,
            total_bytes,
            limits: Limits::default(),
        })
    }

    /// Keeps the reading within `limits`.
    pub fn within(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The size of the sources on disk, if all are regular files.
    pub fn total_bytes(&self) -> Option<u64> {
        self.total_bytes
    }

    /// Begins to read the next files on a thread, unless it is reading already, so that the caller can
    /// do other work meanwhile. One short file is read at once. Call it after [`Reader::within`].
    pub fn read_ahead(&mut self) -> Result<()> {
        let is_file = |source: &&Source| !matches!(source, Source::Texts(_));
        let count = self.sources.iter().take_while(is_file).count();
        if count == 0 || self.running.is_some() {
            return Ok(());
        }
        let files: Vec<_> = self.sources.drain(..count).collect();
        match &files[..] {
            [file @ Source::Path(path)]
                if self.sources.is_empty() && files::is_short_text(path, self.plan.encoding) =>
            {
                self.read_at_once(file);
                Ok(())
            }
            _ => self
                .start(move |packer| files.iter().try_for_each(|file| unpack::read(file, packer))),
        }
    }

    fn advance(&mut self) -> Result<Option<Chunk>> {
        loop {
            if let Some(chunk) = self.ready.pop_front() {
                return chunk.map(Some);
            }
            if let Some(chunk) = self.running.as_ref().and_then(|(chunks, _)| chunks.recv().ok()) {
                return Ok(Some(chunk));
            }
            if let Some((_, thread)) = self.running.take() {
                thread.join().map_err(|panic| Error::from_panic(&*panic))??;
            }
            match self.sources.pop_front() {
                None => return Ok(None),
                Some(Source::Texts(texts)) => return self.pack_texts(texts).map(Some),
                Some(file) => {
                    self.sources.push_front(file);
                    self.read_ahead()?;
                }
            }
        }
    }

    /// Runs the caller's iterator here, so that it is never in use after the reader is dropped.
    fn pack_texts(&mut self, mut texts: Texts) -> Result<Chunk> {
        let mut batch = Batch::default();
        while let Some(text) = texts.next() {
            let text = text.map_err(Error::texts)?;
            let is_long = text.len() > CHUNK_BYTES;
            if is_long {
                self.start(move |packer| packer.document(&mut without_mark(&text)))?;
            } else {
                batch.push(without_mark(&text));
            }
            if is_long || batch.is_full() {
                self.sources.push_front(Source::Texts(texts));
                break;
            }
        }
        Ok(batch.into_chunk(&self.plan))
    }

    fn read_at_once(&mut self, source: &Source) {
        let (sender, chunks) = channel();
        let outlet = Box::new(move |chunk| sender.send(chunk).is_ok());
        let read = pack(Arc::clone(&self.plan), self.limits.clone(), outlet, |packer| {
            unpack::read(source, packer)
        });
        self.ready.extend(chunks.try_iter().map(Ok).chain(read.err().map(Err)));
    }

    fn start(
        &mut self,
        job: impl FnOnce(&mut Packer) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
        let (plan, limits) = (Arc::clone(&self.plan), self.limits.clone());
        let thread = thread::Builder::new().name(THREAD_NAME.into()).spawn(move || {
            pack(plan, limits, Box::new(move |chunk| sender.send(chunk).is_ok()), job)
        })?;
        self.running = Some((chunks, thread));
        Ok(())
    }
}

fn pack(
    plan: Arc<Plan>,
    limits: Limits,
    chunks: Outlet,
    job: impl FnOnce(&mut Packer) -> Result<()>,
) -> Result<()> {
    let mut packer = Packer::new(plan, Room::new(limits), chunks);
    job(&mut packer).map_err(|error| packer.room().explain(error))?;
    packer.flush()
}

/// Python's `read()` leaves a file's byte order mark in the string.
fn without_mark(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

impl Iterator for Reader {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        self.advance().inspect_err(|_| self.sources.clear()).transpose()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let is_all_read = self.sources.is_empty() && self.running.is_none();
        (self.ready.len(), is_all_read.then_some(self.ready.len()))
    }
}
