//! The memory that pages are cut from.

use std::io;
use std::slice::{ChunksExactMut, IterMut};

use ngram_core::raw::{Buffer, HUGE_PAGE};

use crate::error::{Error, Result};
use crate::memory::MemoryBudget;

const MAX_SLABS: u64 = 4096;

/// Owns the memory of a [`PageStore`](super::PageStore). It is mapped a slab at a time, as pages are
/// needed, because `ulimit -v` and `ulimit -d` count memory that is never touched.
pub(crate) struct PageMemory {
    slabs: Vec<Option<Buffer<u8>>>,
    slab_bytes: usize,
    page_bytes: usize,
    pages_per_run: Option<usize>,
}

impl PageMemory {
    pub(crate) fn new(budget: MemoryBudget) -> PageMemory {
        let bound = budget.bound();
        let slab_bytes = (bound / 16).clamp(1, 64 << 20).max(bound / MAX_SLABS);
        let slab_bytes = slab_bytes.next_multiple_of(HUGE_PAGE as u64);
        PageMemory {
            slabs: (0..bound.div_ceil(slab_bytes)).map(|_| None).collect(),
            slab_bytes: slab_bytes as usize,
            page_bytes: budget.page_bytes() as usize,
            pages_per_run: budget.run_bytes().map(|bytes| (bytes / budget.page_bytes()) as usize),
        }
    }

    pub(super) fn page_bytes(&self) -> usize {
        self.page_bytes
    }

    pub(super) fn pages_per_run(&self) -> Option<usize> {
        self.pages_per_run
    }
}

/// Hands out pages. Freed ones are reused first, so that the rest never become resident.
pub(super) struct PagePool<'a> {
    free: Vec<&'a mut [u8]>,
    /// The rest of the latest slab.
    untouched: ChunksExactMut<'a, u8>,
    unmapped: IterMut<'a, Option<Buffer<u8>>>,
    slab_bytes: usize,
    page_bytes: usize,
    /// The pages that wait in memory for their reader, or are on their way to or from the disk.
    /// Those that a stream is filling or reading do not count.
    pub(super) cached_pages: usize,
    pub(super) max_cached_pages: usize,
    /// About how many streams are being written.
    pub(super) open_streams: usize,
}

impl<'a> PagePool<'a> {
    pub(super) fn new(memory: &'a mut PageMemory) -> PagePool<'a> {
        PagePool {
            free: Vec::new(),
            untouched: [].chunks_exact_mut(1),
            unmapped: memory.slabs.iter_mut(),
            slab_bytes: memory.slab_bytes,
            page_bytes: memory.page_bytes,
            cached_pages: 0,
            max_cached_pages: 0,
            open_streams: 0,
        }
    }

    pub(super) fn allocate(&mut self) -> Result<&'a mut [u8]> {
        loop {
            if let Some(page) = self.free.pop().or_else(|| self.untouched.next()) {
                return Ok(page);
            }
            let exhausted = || Error::Reserve(io::ErrorKind::OutOfMemory.into());
            let slab = self.unmapped.next().ok_or_else(exhausted)?;
            let slab = slab.insert(Buffer::zeroed(self.slab_bytes)?);
            self.untouched = slab.chunks_exact_mut(self.page_bytes);
        }
    }

    pub(super) fn free(&mut self, page: &'a mut [u8]) {
        self.free.push(page);
    }

    pub(super) fn has_room_for(&self, pages: usize) -> bool {
        self.cached_pages + pages <= self.max_cached_pages
    }

    /// Pages that count as cached, whether or not there is room.
    pub(super) fn allocate_cached(&mut self, pages: usize) -> Result<Vec<&'a mut [u8]>> {
        self.cached_pages += pages;
        (0..pages).map(|_| self.allocate()).collect()
    }

    pub(super) fn free_cached(&mut self, pages: impl IntoIterator<Item = &'a mut [u8]>) {
        for page in pages {
            self.cached_pages -= 1;
            self.free(page);
        }
    }
}
