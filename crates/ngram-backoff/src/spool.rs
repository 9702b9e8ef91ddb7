//! Pages of plain records that wait for a later pass: in memory while there is room, and then in
//! temporary files. The files have no name, and so vanish with the process however it ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytemuck::Pod;
use ngram_core::raw::parallel::lock;
use ngram_core::raw::{Buffer, HUGE_PAGE};

use crate::error::{Error, Result};
use crate::resources::{MemoryPlan, Resources};

pub(crate) struct PageStore {
    /// Pages go to the shards in turn, so that threads seldom wait for each other's copies.
    shards: Vec<Mutex<Shard>>,
    next_shard: AtomicUsize,
    page_bytes: usize,
    /// A shard's slots below this number are in memory, and the others in its file.
    memory_slots: usize,
    folder: PathBuf,
}

#[derive(Default)]
struct Shard {
    slabs: Vec<Buffer<u8>>,
    file: Option<File>,
    /// Freed slots, in memory and in the file.
    free_slots: [Vec<u32>; 2],
    slots_made: u32,
}

/// Records of type `T` in a [`PageStore`].
pub(crate) struct Page<T> {
    shard: u16,
    slot: u32,
    len: u32,
    record: PhantomData<T>,
}

impl<T> Page<T> {
    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }
}

impl PageStore {
    pub(crate) fn new(plan: &MemoryPlan, resources: &Resources<'_>) -> PageStore {
        let shards = 2 * plan.threads - 1;
        let slabs = plan.cache_bytes / (shards * HUGE_PAGE) as u64;
        PageStore {
            shards: (0..shards).map(|_| Mutex::default()).collect(),
            next_shard: AtomicUsize::new(0),
            page_bytes: plan.page_bytes,
            memory_slots: (slabs as usize).saturating_mul(HUGE_PAGE / plan.page_bytes),
            folder: resources.temp_dir.clone(),
        }
    }

    /// The records that fit in a page.
    pub(crate) fn capacity<T>(&self) -> usize {
        self.page_bytes / size_of::<T>()
    }

    /// Stores up to a page of `records`.
    pub(crate) fn put<T: Pod>(&self, records: &[T]) -> Result<Page<T>> {
        let bytes: &[u8] = bytemuck::cast_slice(records);
        let number = self.next_shard.fetch_add(1, Ordering::Relaxed) % self.shards.len();
        let shard = &mut *lock(&self.shards[number]);
        let slot = shard.free_slots.iter_mut().find_map(Vec::pop).unwrap_or_else(|| {
            shard.slots_made += 1;
            shard.slots_made - 1
        });
        match self.in_memory(shard, slot)? {
            Some(memory) => memory[..bytes.len()].copy_from_slice(bytes),
            None => self.in_file(shard, slot, |file| file.write_all(bytes))?,
        }
        Ok(Page { shard: number as u16, slot, len: records.len() as u32, record: PhantomData })
    }

    /// Appends the records of `page` to `out`.
    pub(crate) fn read<T: Pod>(&self, page: &Page<T>, out: &mut Vec<T>) -> Result<()> {
        let shard = &mut *lock(&self.shards[usize::from(page.shard)]);
        if let Some(memory) = self.in_memory(shard, page.slot)? {
            out.extend_from_slice(bytemuck::cast_slice(&memory[..page.len() * size_of::<T>()]));
            return Ok(());
        }
        let start = out.len();
        out.resize(start + page.len(), T::zeroed());
        let bytes = bytemuck::cast_slice_mut(&mut out[start..]);
        self.in_file(shard, page.slot, |file| file.read_exact(bytes))
    }

    /// As [`PageStore::read`], and frees the page.
    pub(crate) fn take<T: Pod>(&self, page: Page<T>, out: &mut Vec<T>) -> Result<()> {
        self.read(&page, out)?;
        self.free(page);
        Ok(())
    }

    fn free<T>(&self, page: Page<T>) {
        let is_in_file = page.slot as usize >= self.memory_slots;
        let mut shard = lock(&self.shards[usize::from(page.shard)]);
        shard.free_slots[usize::from(is_in_file)].push(page.slot);
    }

    fn in_memory<'s>(&self, shard: &'s mut Shard, slot: u32) -> Result<Option<&'s mut [u8]>> {
        if slot as usize >= self.memory_slots {
            return Ok(None);
        }
        let offset = slot as usize * self.page_bytes;
        while shard.slabs.len() <= offset / HUGE_PAGE {
            shard.slabs.push(Buffer::zeroed(HUGE_PAGE)?);
        }
        Ok(Some(&mut shard.slabs[offset / HUGE_PAGE][offset % HUGE_PAGE..]))
    }

    fn in_file(
        &self,
        shard: &mut Shard,
        slot: u32,
        transfer: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        let offset = (slot as usize - self.memory_slots) as u64 * self.page_bytes as u64;
        let run = || {
            let file = match &mut shard.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile_in(&self.folder)?),
            };
            file.seek(SeekFrom::Start(offset))?;
            transfer(file)
        };
        run().map_err(|cause| Error::Temporary { folder: self.folder.clone(), cause })
    }
}

/// A list that is written in order, and then read by page. Dropping it frees its pages.
pub(crate) struct Spool<'s, T> {
    store: &'s PageStore,
    /// All are full.
    pages: Vec<Page<T>>,
    /// The last page, which is never full and may be empty.
    last: Vec<T>,
}

impl<'s, T: Pod> Spool<'s, T> {
    pub(crate) fn new(store: &'s PageStore) -> Self {
        Spool { store, pages: Vec::new(), last: Vec::new() }
    }

    pub(crate) fn len(&self) -> u64 {
        self.pages.len() as u64 * self.page_capacity() as u64 + self.last.len() as u64
    }

    pub(crate) fn page_capacity(&self) -> usize {
        self.store.capacity::<T>()
    }

    /// The number of pages, the last one included.
    pub(crate) fn page_count(&self) -> usize {
        self.pages.len() + 1
    }

    pub(crate) fn extend(&mut self, mut records: &[T]) -> Result<()> {
        let capacity = self.page_capacity();
        while let Some((filling, rest)) = records.split_at_checked(capacity - self.last.len()) {
            if self.last.is_empty() {
                self.pages.push(self.store.put(filling)?);
            } else {
                self.last.extend_from_slice(filling);
                self.pages.push(self.store.put(&self.last)?);
                self.last.clear();
            }
            records = rest;
        }
        self.last.extend_from_slice(records);
        Ok(())
    }

    /// Appends the records of page `number` to `out`.
    pub(crate) fn read(&self, number: usize, out: &mut Vec<T>) -> Result<()> {
        match self.pages.get(number) {
            Some(page) => self.store.read(page, out)?,
            None => out.extend_from_slice(&self.last),
        }
        Ok(())
    }

    /// The records of page `number`.
    pub(crate) fn page(&self, number: usize) -> Result<Vec<T>> {
        let mut records = Vec::new();
        self.read(number, &mut records)?;
        Ok(records)
    }
}

impl<T> Drop for Spool<'_, T> {
    fn drop(&mut self) {
        self.pages.drain(..).for_each(|page| self.store.free(page));
    }
}
