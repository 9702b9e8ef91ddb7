//! Streams that are written once and read once, in pages that spill to disk when memory is full.
//!
//! Reading a page frees it, in memory or on disk, so a stage that turns one stream into another
//! needs little more room than the larger of the two.
//!
//! A task of a cluster instead *saves* its streams to a file, from which other tasks read them.

mod direct;
mod pool;
mod runs;
mod saved;
mod spill;
mod stream;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bytemuck::Pod;
use ngram_core::raw::parallel::lock;

pub(crate) use self::direct::{Route, cacheable_bytes};
pub(crate) use self::pool::PageMemory;
use self::pool::PagePool;
use self::runs::{MAX_WRITES, Runs};
pub(crate) use self::saved::{SavedFile, SavedStream};
use self::saved::{SavedFileWriter, SavedPage, SavedSource};
use self::spill::SpillFiles;
pub(crate) use self::stream::{FullPages, OpenPage, StreamReader, StreamWriter};
use crate::error::Result;

/// How many runs are asked for before their reader needs them.
const RUNS_AHEAD: usize = 2;

/// The pages of all streams of a build.
pub(crate) struct PageStore<'a> {
    pool: Mutex<PagePool<'a>>,
    page_bytes: usize,
    /// For pages that spill one at a time.
    spill_files: SpillFiles,
    /// If memory is large enough for each stream to gather a run.
    runs: Option<Runs<'a>>,
    /// If there is one, all pages go to it as they are written.
    saved_file: Option<SavedFileWriter<'a>>,
}

/// A page that has been written and not yet read.
struct Page<'a> {
    location: Location<'a>,
    used_bytes: usize,
}

enum Location<'a> {
    Memory(&'a mut [u8]),
    SpillSlot(u64),
    /// The first page of the run in `slot`.
    RunStart {
        slot: u64,
        is_being_read: bool,
    },
    /// A later page of a run.
    InRun,
    /// Its number among the pages that this store saves.
    Saving(usize),
    /// In the file of another task.
    Saved(SavedPage),
}

impl<'a> PageStore<'a> {
    /// A store that cuts its pages from `memory`, and spills to `folder`.
    pub(crate) fn new(memory: &'a mut PageMemory, folder: &Path) -> Result<Self> {
        let page_bytes = memory.page_bytes();
        let spill_files = SpillFiles::new(folder, page_bytes as u64, u64::MAX);
        // A folder that cannot be used is better found now than hours in.
        spill_files.check()?;
        let runs = |pages| Runs::new(folder, page_bytes, pages, cacheable_bytes());
        Ok(PageStore {
            runs: memory.pages_per_run().map(runs),
            pool: Mutex::new(PagePool::new(memory)),
            page_bytes,
            spill_files,
            saved_file: None,
        })
    }

    /// Makes this a store whose streams are for other tasks. They cannot be read before
    /// [`PageStore::commit`] has given their file its `path`. It holds up to `batch_bytes` of them.
    pub(crate) fn saving_to(self, path: PathBuf, route: Route, batch_bytes: u64) -> Result<Self> {
        let file = SavedFileWriter::create(path, route, batch_bytes as usize / self.page_bytes)?;
        Ok(PageStore { saved_file: Some(file), ..self })
    }

    /// Saves the bytes of `items` as a stream of their own.
    pub(crate) fn save<T: Pod>(&'a self, items: &[T]) -> Result<SavedStream> {
        let mut stream = StreamWriter::<u8>::new(self);
        stream.extend(bytemuck::cast_slice(items))?;
        Ok(stream.finish()?.into_saved())
    }

    /// Ends the saved file. Its `streams` are numbered from 0.
    pub(crate) fn commit(&self, streams: impl IntoIterator<Item = SavedStream>) -> Result<()> {
        let file = self.saved_file.as_ref().expect("only a saving store is committed");
        file.commit(streams, &self.pool)
    }

    /// Sets how many bytes of written pages may wait in memory. Further ones spill.
    pub(crate) fn set_cache_bytes(&self, bytes: u64) {
        lock(&self.pool).max_cached_pages = bytes as usize / self.page_bytes;
    }

    /// Sets for how many streams the cache keeps room to gather a run.
    pub(crate) fn set_open_streams(&self, streams: usize) {
        lock(&self.pool).open_streams = streams;
    }

    /// Runs `body` beside threads that read and write for it.
    pub(crate) fn with_transfer_threads<R>(&self, body: impl FnOnce() -> R) -> R {
        match &self.runs {
            Some(runs) => runs.with_threads(&self.pool, body),
            None => body(),
        }
    }

    pub(crate) fn temp_dir(&self) -> &Path {
        self.spill_files.folder()
    }

    /// The most room that the temporary files have taken.
    pub(crate) fn spilled_bytes(&self) -> u64 {
        self.all_files().map(SpillFiles::peak_bytes).sum()
    }

    /// Gives the system back the ends of the temporary files that are no longer in use.
    pub(crate) fn shrink_files(&self) -> Result<()> {
        self.all_files().try_for_each(SpillFiles::shrink)
    }

    fn all_files(&self) -> impl Iterator<Item = &SpillFiles> {
        std::iter::once(&self.spill_files).chain(self.runs.iter().map(|runs| &runs.files))
    }

    fn allocate(&self) -> Result<&'a mut [u8]> {
        lock(&self.pool).allocate()
    }

    fn free(&self, memory: &'a mut [u8]) {
        if !memory.is_empty() {
            lock(&self.pool).free(memory);
        }
    }

    /// A number for a new stream. A saved file has its streams in this order.
    fn next_stream(&self) -> u64 {
        self.saved_file.as_ref().map_or(0, SavedFileWriter::next_stream)
    }

    /// Takes a page that `stream` has written.
    fn keep(&self, stream: u64, memory: &'a mut [u8], used_bytes: usize) -> Result<Page<'a>> {
        let location = match &self.saved_file {
            Some(file) => Location::Saving(file.put(stream, memory, used_bytes, &self.pool)?),
            None => {
                lock(&self.pool).cached_pages += 1;
                Location::Memory(memory)
            }
        };
        Ok(Page { location, used_bytes })
    }

    /// Decides whether the `latest` pages of a stream stay in memory or spill. Returns false to put
    /// that off until they make a run.
    fn place(&self, latest: &mut [Page<'a>]) -> Result<bool> {
        if self.saved_file.is_some() {
            return Ok(true);
        }
        let pool = lock(&self.pool);
        let PagePool { cached_pages, max_cached_pages, open_streams, .. } = *pool;
        drop(pool);
        if let Some(runs) = self.runs.as_ref().filter(|runs| runs.pages_per_run == latest.len()) {
            // Without this room, the streams would have to spill before they had a run.
            let gathering = (open_streams + 2 * MAX_WRITES) * runs.pages_per_run;
            if cached_pages + gathering.min(max_cached_pages / 4 * 3) > max_cached_pages {
                let run = latest.iter_mut().map(|page| page.take_memory(Location::InRun));
                let slot = runs.start_writing(run.collect(), &self.pool)?;
                latest[0].location = Location::RunStart { slot, is_being_read: false };
            }
            return Ok(true);
        }
        if cached_pages <= max_cached_pages {
            return Ok(self.runs.is_none());
        }
        for page in latest {
            let slot = self.spill_files.claim();
            let memory = page.take_memory(Location::SpillSlot(slot));
            let written = self.spill_files.write(slot, &[&memory[..page.used_bytes]]);
            written.map_err(|cause| self.spill_files.failure(cause))?;
            lock(&self.pool).free_cached([memory]);
        }
        Ok(true)
    }

    /// The bytes of the first of a stream's `unread` pages, in memory that the caller is to free.
    /// Some of the others may come into the cache with it.
    fn load(
        &self,
        unread: &mut [Page<'a>],
        source: Option<&mut SavedSource>,
    ) -> Result<&'a mut [u8]> {
        match (source, &self.runs) {
            (Some(source), _) => source.load_next(unread, &self.pool)?,
            (None, Some(runs)) => self.load_runs(runs, unread)?,
            (None, None) => {}
        }
        let page = &mut unread[0];
        if let Location::SpillSlot(slot) = page.location {
            let memory = self.allocate()?;
            let read = self.spill_files.read(slot, &mut [&mut memory[..page.used_bytes]]);
            read.map_err(|cause| self.spill_files.failure(cause))?;
            self.spill_files.free(slot);
            return Ok(memory);
        }
        lock(&self.pool).cached_pages -= 1;
        Ok(page.take_memory(Location::InRun))
    }

    /// Loads the run that the first of `unread` begins, if any, and asks for those that come next.
    fn load_runs(&self, runs: &Runs<'a>, unread: &mut [Page<'a>]) -> Result<()> {
        let upcoming = unread.iter_mut().take(RUNS_AHEAD * runs.pages_per_run + 1);
        for (index, page) in upcoming.enumerate() {
            if let Location::RunStart { slot, is_being_read: false } = page.location
                && (index == 0 || lock(&self.pool).has_room_for(runs.pages_per_run))
            {
                runs.start_reading(slot, &self.pool)?;
                page.location = Location::RunStart { slot, is_being_read: true };
            }
        }
        if let Location::RunStart { slot, .. } = unread[0].location {
            for (page, memory) in unread.iter_mut().zip(runs.finish_reading(slot, &self.pool)?) {
                page.location = Location::Memory(memory);
            }
        }
        Ok(())
    }
}

impl<'a> Page<'a> {
    /// Takes the memory of a page that is in it, and gives the page its `next` location.
    fn take_memory(&mut self, next: Location<'a>) -> &'a mut [u8] {
        match std::mem::replace(&mut self.location, next) {
            Location::Memory(memory) => memory,
            _ => unreachable!("the page has just been written or loaded"),
        }
    }
}
