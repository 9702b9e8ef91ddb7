//! Streams that are written once and read once, in pages that spill to disk when memory is full.
//!
//! Reading a page frees it, in memory or on disk, so a stage that turns one stream into another
//! needs little more room than the larger of the two.
//!
//! A task of a cluster instead *saves* its streams to a file, from which other tasks read them.

mod pool;
mod saved;
mod spill;
mod stream;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bytemuck::Pod;
use ngram_core::raw::parallel::lock;

pub(crate) use self::pool::PageMemory;
use self::pool::PagePool;
pub(crate) use self::saved::{SavedFile, SavedStream};
use self::saved::{SavedFileWriter, SavedPage, SavedSource};
use self::spill::SpillFiles;
pub(crate) use self::stream::{FullPages, OpenPage, StreamReader, StreamWriter};
use crate::error::Result;

/// The pages of all streams of a build.
pub(crate) struct PageStore<'a> {
    pool: Mutex<PagePool<'a>>,
    page_bytes: usize,
    spill_files: SpillFiles,
    /// If there is one, all pages go to it as they are written.
    saved_file: Option<SavedFileWriter>,
}

/// A page that has been written and not yet read.
struct Page<'a> {
    location: Location<'a>,
    used_bytes: usize,
}

enum Location<'a> {
    Memory(&'a mut [u8]),
    SpillSlot(u64),
    Saved(SavedPage),
}

impl<'a> PageStore<'a> {
    /// A store that cuts its pages from `memory`, and spills to `folder`.
    pub(crate) fn new(memory: &'a mut PageMemory, folder: &Path) -> Result<Self> {
        let page_bytes = memory.page_bytes();
        let spill_files = SpillFiles::new(folder, page_bytes as u64)?;
        Ok(PageStore {
            pool: Mutex::new(PagePool::new(memory)),
            page_bytes,
            spill_files,
            saved_file: None,
        })
    }

    /// Makes this a store whose streams are for other tasks. They cannot be read before
    /// [`PageStore::commit`] has given their file its `path`.
    pub(crate) fn saving_to(self, path: PathBuf) -> Result<Self> {
        Ok(PageStore { saved_file: Some(SavedFileWriter::create(path)?), ..self })
    }

    /// Saves the bytes of `items` as a stream of their own.
    pub(crate) fn save<T: Pod>(&'a self, items: &[T]) -> Result<SavedStream> {
        let mut stream = StreamWriter::<u8>::new(self);
        stream.extend(bytemuck::cast_slice(items))?;
        Ok(stream.finish()?.into_saved())
    }

    /// Ends the saved file. Its `streams` are numbered from 0.
    pub(crate) fn commit(&self, streams: impl IntoIterator<Item = SavedStream>) -> Result<()> {
        self.saved_file.as_ref().expect("only a saving store is committed").commit(streams)
    }

    /// Sets how many bytes of written pages may wait in memory. Further ones spill.
    pub(crate) fn set_cache_bytes(&self, bytes: u64) {
        lock(&self.pool).max_cached_pages = bytes as usize / self.page_bytes;
    }

    pub(crate) fn spill_files(&self) -> &SpillFiles {
        &self.spill_files
    }

    fn allocate(&self) -> Result<&'a mut [u8]> {
        lock(&self.pool).allocate()
    }

    fn free(&self, memory: &'a mut [u8]) {
        if !memory.is_empty() {
            lock(&self.pool).free(memory);
        }
    }

    /// Keeps a written page until it is read: in memory if the cache has room, or else on disk.
    fn keep(&self, memory: &'a mut [u8], used_bytes: usize) -> Result<Page<'a>> {
        if let Some(file) = &self.saved_file {
            let saved = file.put(&memory[..used_bytes])?;
            self.free(memory);
            return Ok(Page { location: Location::Saved(saved), used_bytes });
        }
        let mut pool = lock(&self.pool);
        if pool.cached_pages < pool.max_cached_pages {
            pool.cached_pages += 1;
            return Ok(Page { location: Location::Memory(memory), used_bytes });
        }
        drop(pool);
        let slot = self.spill_files.put(&memory[..used_bytes])?;
        self.free(memory);
        Ok(Page { location: Location::SpillSlot(slot), used_bytes })
    }

    /// The bytes of `page`, in memory that the caller is to free.
    fn load(&self, page: Page<'a>, source: Option<&mut SavedSource>) -> Result<&'a mut [u8]> {
        match page.location {
            Location::Memory(memory) => {
                lock(&self.pool).cached_pages -= 1;
                Ok(memory)
            }
            Location::SpillSlot(slot) => {
                let memory = self.allocate()?;
                self.spill_files.take(slot, &mut memory[..page.used_bytes])?;
                Ok(memory)
            }
            Location::Saved(saved) => {
                let memory = self.allocate()?;
                source.expect("a saved stream is read through its file").read(saved, memory)?;
                Ok(memory)
            }
        }
    }
}
