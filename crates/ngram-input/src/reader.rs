//! The iterator over chunks.
//!
//! Archives nest and their readers borrow from one another, so files are read by plain recursion
//! on a thread of their own, a few chunks ahead. That also keeps decompression out of whatever
//! lock guards the reader. A short plain file is read at once instead: a thread takes longer to start.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel, sync_channel};
use std::thread::{self, JoinHandle};

use ngram_text::TextRules;
use ngram_text::option_name::option;

use crate::chunk::CHUNK_BYTES;
use crate::options::{Documents, ReadPlan};
use crate::pack::{Outlet, Packer};
use crate::record::Row;
use crate::{
    Chunk, Document, Error, Limits, Origin, ReadOptions, Result, Source, dispatch, folder,
};

const CHUNKS_AHEAD: usize = 4;
/// What a string counts for beside its text, so that empty ones fill a chunk too.
const STRING_BYTES: usize = 32;

/// The text of some sources, in order, as chunks of about 256 KiB. It ends at the first error.
///
/// A read cannot be interrupted. If this is dropped while it waits on a pipe, its thread stays until
/// the pipe closes or more has been written, and that text is lost.
pub struct Reader {
    setup: PackerSetup,
    sources: VecDeque<Source>,
    /// Chunks that were made on the caller's thread.
    ready: VecDeque<Result<Chunk>>,
    running: Option<(Receiver<Chunk>, JoinHandle<Result<()>>)>,
    total_bytes: Option<u64>,
    /// The strings taken from [`Source::Texts`] so far, which numbers them.
    strings_read: u64,
}

/// What a [`Packer`] is made from, on whichever thread reads.
#[derive(Clone)]
struct PackerSetup {
    plan: Arc<ReadPlan>,
    is_by_row: bool,
    limits: Limits,
}

impl PackerSetup {
    fn run(self, outlet: Outlet, job: impl FnOnce(&mut Packer) -> Result<()>) -> Result<()> {
        let mut packer = Packer::new(self.plan, self.is_by_row, self.limits, outlet);
        let outcome = job(&mut packer).map_err(|error| packer.resources().explain(error));
        // The rows before an error get their answers.
        if outcome.is_ok() || self.is_by_row {
            packer.flush()?;
        }
        outcome
    }
}

impl Reader {
    /// Checks the options and that the paths exist. Nothing is read before it is asked for.
    /// `rules` are those of the tokenizer that will get the chunks.
    pub fn new(
        sources: Vec<Source>,
        options: &ReadOptions,
        rules: impl Into<TextRules>,
    ) -> Result<Self> {
        let plan = Arc::new(ReadPlan::new(&sources, options, rules.into())?);
        let mut total_bytes = Some(0);
        for source in &sources {
            let size = match source {
                Source::Path(path) => {
                    let metadata =
                        path.metadata().map_err(|e| Error::from(e).in_file(path.display()))?;
                    metadata.is_file().then_some(metadata.len())
                }
                Source::Part(part) => Some(part.bytes()),
                _ => None,
            };
            total_bytes = total_bytes.zip(size).map(|(total, size)| total + size);
        }
        Ok(Self {
            setup: PackerSetup { plan, is_by_row: false, limits: Limits::default() },
            sources: sources.into(),
            ready: VecDeque::new(),
            running: None,
            total_bytes,
            strings_read: 0,
        })
    }

    /// Keeps the reading within `limits`.
    pub fn within(mut self, limits: Limits) -> Self {
        self.setup.limits = limits;
        self
    }

    /// Reads each line of plain text, each row of a table and each string as a
    /// [`Record`](crate::Record), for [`Chunk::for_each_record`]. From a pipe, a chunk comes as soon
    /// as a row does.
    ///
    /// ```
    /// use ngram_input::{Error, ReadOptions, Reader, Source};
    /// use ngram_text::TextSettings;
    ///
    /// let strings = ["one", "", "three"].map(|text| Ok(text.to_owned()));
    /// let sources = vec![Source::Texts(Box::new(strings.into_iter()))];
    /// let mut rows = Vec::new();
    /// for chunk in Reader::new(sources, &ReadOptions::default(), TextSettings::default())?.by_row() {
    ///     chunk?.for_each_record(|record| {
    ///         rows.push(format!("{}:{}", record.line, record.text));
    ///         Ok::<(), Error>(())
    ///     })?;
    /// }
    /// assert_eq!(rows, ["1:one", "2:", "3:three"]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn by_row(mut self) -> Self {
        self.setup.is_by_row = true;
        self
    }

    /// The size of the sources on disk, if all are regular files.
    pub fn total_bytes(&self) -> Option<u64> {
        self.total_bytes
    }

    /// Begins to read the next files on a thread, unless it is reading already, so that the caller
    /// can do other work meanwhile. One short file is read at once. Call it after
    /// [`within`](Self::within) and [`by_row`](Self::by_row).
    pub fn read_ahead(&mut self) -> Result<()> {
        let count = self.sources.iter().take_while(|source| !source.is_in_memory()).count();
        if count == 0 || self.running.is_some() {
            return Ok(());
        }
        let files: Vec<_> = self.sources.drain(..count).collect();
        let is_short = self.sources.is_empty()
            && matches!(&files[..], [Source::Path(path)]
                if folder::is_short_text(path, self.setup.plan.encoding));
        let job = move |packer: &mut Packer| {
            files.iter().try_for_each(|file| dispatch::read(file, packer))
        };
        if is_short {
            self.run_here(job);
            return Ok(());
        }
        self.run_on_thread(job)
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
                thread.join().map_err(|panic| Error::internal(&*panic))??;
            }
            match self.sources.pop_front() {
                None => return Ok(None),
                Some(Source::Texts(texts)) => {
                    self.pack_documents(Box::new(texts.map(|text| text.map(Document::Text))))?
                }
                Some(Source::Documents(documents)) => self.pack_documents(documents)?,
                Some(file) => {
                    self.sources.push_front(file);
                    self.read_ahead()?;
                }
            }
        }
    }

    /// Takes about a chunk of documents. The caller's iterator runs here, so that it is never in use
    /// after the reader is dropped.
    fn pack_documents(&mut self, mut documents: Documents) -> Result<()> {
        let mut number = self.strings_read;
        let mut bytes = 0;
        let mut long_text = None;
        self.run_here(|packer| {
            while bytes < CHUNK_BYTES {
                let Some(document) = documents.next() else { break };
                number += 1;
                bytes += STRING_BYTES;
                match document.map_err(Error::texts)? {
                    Document::Text(text) if text.len() > CHUNK_BYTES => {
                        bytes += text.len();
                        long_text = Some(text);
                    }
                    Document::Text(text) => {
                        bytes += text.len();
                        pack_text(&text, number, packer)?;
                    }
                    Document::Tokens(tokens) => bytes += pack_tokens(&tokens, number, packer)?,
                }
            }
            Ok(())
        });
        self.strings_read = number;
        if bytes >= CHUNK_BYTES {
            self.sources.push_front(Source::Documents(documents));
        }
        match long_text {
            Some(text) => self.run_on_thread(move |packer| pack_text(&text, number, packer)),
            None => Ok(()),
        }
    }

    fn run_here(&mut self, job: impl FnOnce(&mut Packer) -> Result<()>) {
        let (sender, chunks) = channel();
        let outcome =
            self.setup.clone().run(Box::new(move |chunk| sender.send(chunk).is_ok()), job);
        self.ready.extend(chunks.try_iter().map(Ok).chain(outcome.err().map(Err)));
    }

    fn run_on_thread(
        &mut self,
        job: impl FnOnce(&mut Packer) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
        let setup = self.setup.clone();
        let thread = thread::Builder::new()
            .name("ngram-input".into())
            .spawn(move || setup.run(Box::new(move |chunk| sender.send(chunk).is_ok()), job))?;
        self.running = Some((chunks, thread));
        Ok(())
    }
}

fn pack_text(text: &str, number: u64, packer: &mut Packer) -> Result<()> {
    set_token_lists(false, packer);
    // Python's `read()` leaves a file's byte order mark in the string.
    packer.row(Row::of_text(text.strip_prefix('\u{feff}').unwrap_or(text), number))
}

/// Returns the bytes that the tokens take.
fn pack_tokens(tokens: &[String], number: u64, packer: &mut Packer) -> Result<usize> {
    if !packer.plan().filters.is_empty() || packer.plan().extraction.is_some() {
        let [extract, remove, containing] = ["extract", "remove", "containing"].map(option);
        let message =
            format!("{extract}, {remove} and {containing} act on text, not on lists of tokens");
        return Err(Error::usage(message));
    }
    set_token_lists(true, packer);
    let mut raw = String::new();
    for token in tokens {
        raw.extend(token.chars().map(|c| if c == '\n' { ' ' } else { c }).chain(['\n']));
    }
    packer.row(Row { raw: &raw, ..Row::of_text(&tokens.join(" "), number) })?;
    Ok(raw.len())
}

fn set_token_lists(has_token_lists: bool, packer: &mut Packer) {
    if packer.origin().has_token_lists != has_token_lists {
        packer.begin_file(Origin { has_token_lists, ..Origin::clone(packer.origin()) });
    }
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
