//! Streams that are written once and read once, in pages that spill to disk when memory is full.
//!
//! Reading a page frees it, in memory or on disk, so a stage that turns one stream into another
//! needs little more room than the larger of the two.

use std::io;
use std::path::Path;
use std::slice::ChunksExactMut;
use std::sync::Mutex;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ngram_core::raw::parallel::lock;

use crate::error::{Error, Result};
use crate::spill::Spill;

/// The pages of all streams of a build.
pub(crate) struct Store<'a> {
    pool: Mutex<Pool<'a>>,
    page_bytes: usize,
    spill: Spill,
}

struct Pool<'a> {
    untouched: ChunksExactMut<'a, u8>,
    free: Vec<&'a mut [u8]>,
    /// The finished pages in memory, and the most there may be.
    held: usize,
    limit: usize,
}

enum Place<'a> {
    Memory(&'a mut [u8]),
    Disk(u64),
}

struct Page<'a> {
    place: Place<'a>,
    bytes: usize,
}

impl<'a> Store<'a> {
    pub(crate) fn new(memory: &'a mut [u8], page_bytes: usize, folder: &Path) -> Result<Store<'a>> {
        let pool = Pool {
            untouched: memory.chunks_exact_mut(page_bytes),
            free: Vec::new(),
            held: 0,
            limit: 0,
        };
        Ok(Store {
            pool: Mutex::new(pool),
            page_bytes,
            spill: Spill::new(folder, page_bytes as u64)?,
        })
    }

    /// Sets how many bytes of finished pages stay in memory.
    pub(crate) fn hold(&self, bytes: u64) {
        lock(&self.pool).limit = bytes as usize / self.page_bytes;
    }

    /// The pages that do not fit in memory.
    pub(crate) fn spill(&self) -> &Spill {
        &self.spill
    }

    fn take(&self) -> Result<&'a mut [u8]> {
        let mut pool = lock(&self.pool);
        let page = pool.free.pop().or_else(|| pool.untouched.next());
        page.ok_or_else(|| Error::Reserve(io::ErrorKind::OutOfMemory.into()))
    }

    fn give_back(&self, memory: &'a mut [u8]) {
        if !memory.is_empty() {
            lock(&self.pool).free.push(memory);
        }
    }

    fn seal(&self, memory: &'a mut [u8], bytes: usize) -> Result<Page<'a>> {
        let mut pool = lock(&self.pool);
        if pool.held < pool.limit {
            pool.held += 1;
            return Ok(Page { place: Place::Memory(memory), bytes });
        }
        drop(pool);
        let slot = self.spill.put(&memory[..bytes])?;
        self.give_back(memory);
        Ok(Page { place: Place::Disk(slot), bytes })
    }

    fn open(&self, page: Page<'a>) -> Result<&'a mut [u8]> {
        match page.place {
            Place::Memory(memory) => {
                lock(&self.pool).held -= 1;
                Ok(memory)
            }
            Place::Disk(slot) => {
                let memory = self.take()?;
                self.spill.take(slot, &mut memory[..page.bytes])?;
                Ok(memory)
            }
        }
    }
}

/// The writing end of a stream of `T`.
pub(crate) struct Writer<'a, T> {
    open: &'a mut [T],
    len: usize,
    pages: Vec<Page<'a>>,
    sealed: u64,
    store: &'a Store<'a>,
}

impl<'a, T: Pod> Writer<'a, T> {
    pub(crate) fn new(store: &'a Store<'a>) -> Self {
        Writer { open: &mut [], len: 0, pages: Vec::new(), sealed: 0, store }
    }

    /// The items written so far.
    pub(crate) fn len(&self) -> u64 {
        self.sealed + self.len as u64
    }

    /// Adds `used` items, all in one page, for the caller to fill. The rest of `room` is scratch.
    #[inline(always)]
    pub(crate) fn reserve(&mut self, used: usize, room: usize) -> Result<&mut [T]> {
        if self.open.get(self.len..self.len + room).is_none() {
            self.turn_page()?;
        }
        let room = &mut self.open[self.len..self.len + room];
        self.len += used;
        Ok(room)
    }

    /// Adds the first `used` of `items`, all in one page.
    #[inline(always)]
    pub(crate) fn append<const N: usize>(&mut self, used: usize, items: [T; N]) -> Result<()> {
        self.reserve(used, N).map(|room| room.copy_from_slice(&items))
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> Result<()> {
        self.append(1, [item])
    }

    pub(crate) fn extend(&mut self, mut items: &[T]) -> Result<()> {
        while !items.is_empty() {
            if self.len == self.open.len() {
                self.turn_page()?;
            }
            let (now, later) = items.split_at(items.len().min(self.open.len() - self.len));
            self.open[self.len..self.len + now.len()].copy_from_slice(now);
            self.len += now.len();
            items = later;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Reader<'a, T>> {
        self.seal()?;
        Ok(Reader {
            open: &mut [],
            at: 0,
            len: 0,
            pages: self.pages.into_iter(),
            store: self.store,
            item: Default::default(),
        })
    }

    #[cold]
    fn turn_page(&mut self) -> Result<()> {
        self.seal()?;
        self.open = cast_slice_mut(self.store.take()?);
        Ok(())
    }

    fn seal(&mut self) -> Result<()> {
        if self.len > 0 {
            let memory = cast_slice_mut(std::mem::take(&mut self.open));
            self.pages.push(self.store.seal(memory, self.len * size_of::<T>())?);
            self.sealed += std::mem::take(&mut self.len) as u64;
        }
        Ok(())
    }
}

/// The reading end of a stream of `T`. Read it to its end, which frees its last page.
pub(crate) struct Reader<'a, T> {
    open: &'a mut [u8],
    at: usize,
    len: usize,
    pages: std::vec::IntoIter<Page<'a>>,
    store: &'a Store<'a>,
    item: std::marker::PhantomData<T>,
}

impl<T: Pod> Reader<'_, T> {
    /// Up to `most` items from one page; none only at the end.
    #[inline(always)]
    pub(crate) fn read(&mut self, most: usize) -> Result<&[T]> {
        self.read_with_scratch(most).map(|(len, page)| &page[..len])
    }

    /// Like [`read`](Self::read), but gives the number of items, and their page from them on.
    #[inline(always)]
    pub(crate) fn read_with_scratch(&mut self, most: usize) -> Result<(usize, &[T])> {
        if self.at == self.len {
            self.turn_page()?;
        }
        let from = self.at;
        self.at += most.saturating_mul(size_of::<T>()).min(self.len - from);
        let len = (self.at - from) / size_of::<T>();
        let end = self.open.len() - self.open.len() % size_of::<T>();
        Ok((len, if len == 0 { &[] } else { cast_slice(&self.open[from..end]) }))
    }

    /// Passes all that is left to `take`, a page at a time.
    pub(crate) fn for_each(mut self, mut take: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        loop {
            match self.read(usize::MAX)? {
                [] => return Ok(()),
                items => take(items)?,
            }
        }
    }

    #[cold]
    fn turn_page(&mut self) -> Result<()> {
        self.store.give_back(std::mem::take(&mut self.open));
        (self.at, self.len) = (0, 0);
        if let Some(page) = self.pages.next() {
            let bytes = page.bytes;
            self.open = self.store.open(page)?;
            self.len = bytes;
        }
        Ok(())
    }
}
