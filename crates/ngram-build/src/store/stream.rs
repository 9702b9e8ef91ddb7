//! The two ends of a stream of plain values.

use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ngram_core::raw::Buffer;

use super::{Location, Page, PageStore, SavedSource, SavedStream};
use crate::error::Result;

/// The writing end of a stream of `T`.
pub(crate) struct StreamWriter<'a, T> {
    /// The page being filled, of which the first `page_len` items are written.
    page: &'a mut [T],
    page_len: usize,
    full_pages: Vec<Page<'a>>,
    items_in_full_pages: u64,
    store: &'a PageStore<'a>,
}

impl<'a, T: Pod> StreamWriter<'a, T> {
    pub(crate) fn new(store: &'a PageStore<'a>) -> Self {
        let full_pages = Vec::new();
        StreamWriter { page: &mut [], page_len: 0, full_pages, items_in_full_pages: 0, store }
    }

    /// The items written so far.
    pub(crate) fn len(&self) -> u64 {
        self.items_in_full_pages + self.page_len as u64
    }

    /// Adds `used` items, all in one page, for the caller to fill. The slice has `writable` items:
    /// a copy of fixed size is the fastest, and the next call overwrites what lies past `used`.
    #[inline(always)]
    pub(crate) fn reserve(&mut self, used: usize, writable: usize) -> Result<&mut [T]> {
        if self.page.get(self.page_len..self.page_len + writable).is_none() {
            self.start_next_page()?;
        }
        let items = &mut self.page[self.page_len..self.page_len + writable];
        self.page_len += used;
        Ok(items)
    }

    /// Adds the first `used` of `items`, all in one page.
    #[inline(always)]
    pub(crate) fn push_first<const N: usize>(&mut self, used: usize, items: [T; N]) -> Result<()> {
        self.reserve(used, N).map(|reserved| reserved.copy_from_slice(&items))
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> Result<()> {
        self.push_first(1, [item])
    }

    pub(crate) fn extend(&mut self, mut items: &[T]) -> Result<()> {
        while !items.is_empty() {
            if self.page_len == self.page.len() {
                self.start_next_page()?;
            }
            let fitting = items.len().min(self.page.len() - self.page_len);
            self.page[self.page_len..][..fitting].copy_from_slice(&items[..fitting]);
            self.page_len += fitting;
            items = &items[fitting..];
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<StreamReader<'a, T>> {
        self.end_page()?;
        Ok(StreamReader::new(self.store, self.full_pages, None))
    }

    #[cold]
    fn start_next_page(&mut self) -> Result<()> {
        self.end_page()?;
        self.page = cast_slice_mut(self.store.allocate()?);
        Ok(())
    }

    fn end_page(&mut self) -> Result<()> {
        if self.page_len > 0 {
            let memory = cast_slice_mut(std::mem::take(&mut self.page));
            self.full_pages.push(self.store.keep(memory, self.page_len * size_of::<T>())?);
            self.items_in_full_pages += std::mem::take(&mut self.page_len) as u64;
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
            Location::Saved(saved) => saved,
            _ => unreachable!("a saving store saves every page"),
        });
        SavedStream(pages.collect())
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
        if let Some(page) = self.later_pages.next() {
            let used_bytes = page.used_bytes;
            self.page = self.store.load(page, self.source.as_mut())?;
            self.used_bytes = used_bytes;
        }
        Ok(())
    }
}
