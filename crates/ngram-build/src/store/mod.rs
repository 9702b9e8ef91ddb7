//! Streams that are written once and read once, in pages that spill to disk when memory is full.
//!
//! Reading a page frees it, in memory or on disk, so a stage that turns one stream into another
//! needs little more room than the larger of the two.

mod pool;
mod spill;
mod stream;

use std::path::Path;
use std::sync::Mutex;

use ngram_core::raw::parallel::lock;

pub(crate) use self::pool::PageMemory;
use self::pool::PagePool;
use self::spill::SpillFiles;
pub(crate) use self::stream::{StreamReader, StreamWriter};
use crate::error::Result;

/// The pages of all streams of a build.
pub(crate) struct PageStore<'a> {
    pool: Mutex<PagePool<'a>>,
    page_bytes: usize,
    spill_files: SpillFiles,
}

/// A page that has been written and not yet read.
struct Page<'a> {
    location: Location<'a>,
    used_bytes: usize,
}

enum Location<'a> {
    Memory(&'a mut [u8]),
    SpillSlot(u64),
}

impl<'a> PageStore<'a> {
    /// A store that cuts its pages from `memory`, and spills to `folder`.
    pub(crate) fn new(memory: &'a mut PageMemory, folder: &Path) -> Result<Self> {
        let page_bytes = memory.page_bytes();
        let spill_files = SpillFiles::new(folder, page_bytes as u64)?;
        Ok(PageStore { pool: Mutex::new(PagePool::new(memory)), page_bytes, spill_files })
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
    fn load(&self, page: Page<'a>) -> Result<&'a mut [u8]> {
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
        }
    }
}
