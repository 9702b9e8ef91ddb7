//! The two ends of a stream of plain values.

use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ngram_core::raw::Buffer;

use super::{Location, Page, PageStore, SavedSource, SavedStream};
use crate::error::Result;

/// The writing end of a stream of `T`.
pub(crate) struct StreamWriter<'a, T> {
    open: OpenPage<'a, T>,
    full: FullPages<'a>,
}

/// The page that a writer is filling. Whoever writes to many streams in turn keeps these apart from
/// the [`FullPages`], so that they all fit in the CPU's first cache.
pub(crate) struct OpenPage<'a, T> {
    items: &'a mut [T],
    /// How many of them are written.
    len: u32,
}

/// The rest of a writer.
pub(crate) struct FullPages<'a> {
    pages: Vec<Page<'a>>,
    /// How many of the last may yet spill, as part of a run.
    unplaced: usize,
    bytes: u64,
    /// The stream's number in its store.
    number: u64,
    store: &'a PageStore<'a>,
}

impl<'a, T: Pod> StreamWriter<'a, T> {
    pub(crate) fn new(store: &'a PageStore<'a>) -> Self {
        StreamWriter { open: OpenPage::none(), full: FullPages::new(store) }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> Result<()> {
        match self.open.reserve(1, 1) {
            Some(reserved) => reserved[0] = item,
            None => self.extend(&[item])?,
        }
        Ok(())
    }

    pub(crate) fn extend(&mut self, mut items: &[T]) -> Result<()> {
        while !items.is_empty() {
            if self.open.room() == 0 {
                self.full.turn_page(&mut self.open)?;
            }
            let (fitting, rest) = items.split_at(items.len().min(self.open.room()));
            let reserved = self.open.reserve(fitting.len(), fitting.len());
            reserved.expect("there is room").copy_from_slice(fitting);
            items = rest;
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<StreamReader<'a, T>> {
        self.full.finish(self.open)
    }
}

impl<T> OpenPage<'_, T> {
    /// What a writer begins with. It has no room.
    pub(crate) fn none() -> Self {
        OpenPage { items: &mut [], len: 0 }
    }

    /// Adds `used` items for the caller to fill, if there is room for `writable`. The slice has that
    /// many: a copy of fixed size is the fastest, and the next call overwrites what lies past `used`.
    #[inline(always)]
    pub(crate) fn reserve(&mut self, used: usize, writable: usize) -> Option<&mut [T]> {
        let start = self.len as usize;
        let items = self.items.get_mut(start..start + writable)?;
        self.len += used as u32;
        Some(items)
    }

    fn room(&self) -> usize {
        self.items.len() - self.len as usize
    }
}

impl<'a> FullPages<'a> {
    pub(crate) fn new(store: &'a PageStore<'a>) -> Self {
        FullPages { pages: Vec::new(), unplaced: 0, bytes: 0, number: store.next_stream(), store }
    }

    /// The items in these pages and in `open`.
    pub(crate) fn len_with<T>(&self, open: &OpenPage<'a, T>) -> u64 {
        self.bytes / size_of::<T>() as u64 + u64::from(open.len)
    }

    /// Takes `open`, and leaves an empty page in its place.
    #[cold]
    pub(crate) fn turn_page<T: Pod>(&mut self, open: &mut OpenPage<'a, T>) -> Result<()> {
        self.add(std::mem::replace(open, OpenPage::none()))?;
        open.items = cast_slice_mut(self.store.allocate()?);
        Ok(())
    }

    pub(crate) fn finish<T: Pod>(mut self, last: OpenPage<'a, T>) -> Result<StreamReader<'a, T>> {
        self.add(last)?;
        Ok(StreamReader::new(self.store, self.pages, None))
    }

    fn add<T: Pod>(&mut self, page: OpenPage<'a, T>) -> Result<()> {
        if page.len == 0 {
            return Ok(());
        }
        let used_bytes = page.len as usize * size_of::<T>();
        self.bytes += used_bytes as u64;
        self.pages.push(self.store.keep(self.number, cast_slice_mut(page.items), used_bytes)?);
        self.unplaced += 1;
        let first_unplaced = self.pages.len() - self.unplaced;
        if self.store.place(&mut self.pages[first_unplaced..])? {
            self.unplaced = 0;
        }
        Ok(())
    }
}

/// The reading end of a stream of `T`. Read it to its end, which frees its last page.
pub(crate) struct StreamReader<'a, T> {
    /// The page being read. What is left of it is `read_bytes..used_bytes`.
    page: &'a mut [u8],
    read_bytes: usize,
    used_bytes: usize,
    later_pages: std::vec::IntoIter<Page<'a>>,
    store: &'a PageStore<'a>,
    /// The file of its pages, if another task saved them.
    source: Option<SavedSource>,
    item: PhantomData<T>,
}

impl<'a, T: Pod> StreamReader<'a, T> {
    pub(super) fn new(
        store: &'a PageStore<'a>,
        pages: Vec<Page<'a>>,
        source: Option<SavedSource>,
    ) -> Self {
        StreamReader {
            page: &mut [],
            read_bytes: 0,
            used_bytes: 0,
            later_pages: pages.into_iter(),
            store,
            source,
            item: PhantomData,
        }
    }

    /// Where the pages are of a stream that was written to a saving store.
    pub(crate) fn into_saved(self) -> SavedStream {
        let pages = self.later_pages.map(|page| match page.location {
            Location::Saving(number) => number,
            _ => unreachable!("a saving store saves every page"),
        });
        SavedStream(pages.collect())
    }

    pub(super) fn later_pages(&mut self) -> &mut [Page<'a>] {
        self.later_pages.as_mut_slice()
    }

    /// The items that are left to read.
    pub(crate) fn len(&self) -> u64 {
        let later_pages = self.later_pages.as_slice().iter().map(|page| page.used_bytes as u64);
        ((self.used_bytes - self.read_bytes) as u64 + later_pages.sum::<u64>())
            / size_of::<T>() as u64
    }

    /// The next items, to the end of their page; none only at the end of the stream.
    #[inline(always)]
    pub(crate) fn read_page(&mut self) -> Result<&[T]> {
        self.read_padded(usize::MAX).map(|(len, padded)| &padded[..len])
    }

    /// Reads up to `max_items` from one page. Gives their number, and a slice that starts with them
    /// and runs on to the end of the page, for copies of a fixed size.
    #[inline(always)]
    pub(crate) fn read_padded(&mut self, max_items: usize) -> Result<(usize, &[T])> {
        if self.read_bytes == self.used_bytes {
            self.load_next_page()?;
        }
        let start = self.read_bytes;
        self.read_bytes += max_items.saturating_mul(size_of::<T>()).min(self.used_bytes - start);
        let len = (self.read_bytes - start) / size_of::<T>();
        let end = self.page.len() - self.page.len() % size_of::<T>();
        Ok((len, if len == 0 { &[] } else { cast_slice(&self.page[start..end]) }))
    }

    /// Passes all that is left to `visit`, a page at a time.
    pub(crate) fn for_each_page(mut self, mut visit: impl FnMut(&[T]) -> Result<()>) -> Result<()> {
        loop {
            match self.read_page()? {
                [] => return Ok(()),
                items => visit(items)?,
            }
        }
    }

    /// All that is left.
    pub(crate) fn into_buffer(self) -> Result<Buffer<T>> {
        let mut all = Buffer::zeroed(self.len() as usize)?;
        let mut unfilled = &mut all[..];
        self.for_each_page(|items| {
            unfilled.split_off_mut(..items.len()).expect("it is as long").copy_from_slice(items);
            Ok(())
        })?;
        Ok(all)
    }

    /// Passes over the first `items` of a saved stream, without reading the pages that they fill.
    pub(crate) fn skip(mut self, items: u64) -> Result<Self> {
        let mut bytes = items * size_of::<T>() as u64;
        while let Some(page) = self.later_pages.as_slice().first()
            && page.used_bytes as u64 <= bytes
        {
            bytes -= page.used_bytes as u64;
            self.later_pages.next();
        }
        self.read_padded(bytes as usize / size_of::<T>())?;
        Ok(self)
    }

    /// Frees the last page and closes its file, if nothing is left to read.
    pub(crate) fn free_if_finished(&mut self) {
        if self.read_bytes == self.used_bytes && self.later_pages.len() == 0 {
            self.store.free(std::mem::take(&mut self.page));
            self.source = None;
        }
    }

    /// Frees what is left.
    pub(crate) fn discard(self) -> Result<()> {
        self.for_each_page(|_| Ok(()))
    }

    #[cold]
    fn load_next_page(&mut self) -> Result<()> {
        self.store.free(std::mem::take(&mut self.page));
        self.read_bytes = 0;
        self.used_bytes = 0;
        if self.later_pages.len() > 0 {
            self.page = self.store.load(self.later_pages.as_mut_slice(), self.source.as_mut())?;
            self.used_bytes = self.later_pages.next().map_or(0, |page| page.used_bytes);
        }
        Ok(())
    }
}
