//! Dividing rows among ranges of the level below, each small enough for the CPU's cache.

use bytemuck::Pod;
use ngram_core::raw::Buffer;
use ngram_core::raw::cpu::prefetch;

use crate::error::Result;
use crate::spool::{Page, PageStore};

/// The heads at which one bucket ends and the next begins, rising.
pub(super) struct Splitters(Vec<u64>);

/// The heads of one bucket.
#[derive(Clone, Copy)]
pub(super) struct HeadRange {
    pub(super) start: u64,
    /// `None` for the last bucket.
    pub(super) end: Option<u64>,
}

impl Splitters {
    /// Cuts `samples` into buckets of about `bucket_weight`. Each is a head, and the number of rows
    /// or nodes that it stands for.
    pub(super) fn new(mut samples: Vec<(u64, u64)>, bucket_weight: u64) -> Splitters {
        samples.sort_unstable();
        let mut splitters = Vec::new();
        let mut weight = 0;
        for equal in samples.chunk_by(|one, other| one.0 == other.0) {
            if weight >= bucket_weight {
                splitters.push(equal[0].0);
                weight = 0;
            }
            weight += equal.iter().map(|sample| sample.1).sum::<u64>();
        }
        Splitters(splitters)
    }

    fn buckets(&self) -> usize {
        self.0.len() + 1
    }

    #[inline(always)]
    fn bucket(&self, head: u64) -> usize {
        self.0.partition_point(|&splitter| splitter <= head)
    }

    fn range(&self, bucket: usize) -> HeadRange {
        let start = bucket.checked_sub(1).map_or(0, |before| self.0[before]);
        HeadRange { start, end: self.0.get(bucket).copied() }
    }
}

/// One thread's rows on their way into the buckets.
pub(super) struct Scatter<'a, T> {
    store: &'a PageStore,
    splitters: &'a Splitters,
    page_capacity: usize,
    /// A page for each bucket, and how many rows each has.
    open_pages: Buffer<T>,
    filled: Vec<u32>,
    written: Vec<Vec<Page<T>>>,
}

/// All rows whose head lies in `range`, in no order.
pub(super) struct Bucket<T> {
    pub(super) range: HeadRange,
    pub(super) pages: Vec<Page<T>>,
}

impl<'a, T: Pod> Scatter<'a, T> {
    pub(super) fn new(store: &'a PageStore, splitters: &'a Splitters) -> Result<Self> {
        let buckets = splitters.buckets();
        let page_capacity = store.capacity::<T>();
        Ok(Scatter {
            store,
            splitters,
            page_capacity,
            open_pages: Buffer::zeroed(buckets * page_capacity)?,
            filled: vec![0; buckets],
            written: (0..buckets).map(|_| Vec::new()).collect(),
        })
    }

    #[inline(always)]
    pub(super) fn push(&mut self, head: u64, row: T) -> Result<()> {
        let bucket = self.splitters.bucket(head);
        let filled = self.filled[bucket] as usize;
        let place = &mut self.open_pages[bucket * self.page_capacity + filled];
        *place = row;
        prefetch(std::ptr::from_mut(place).cast::<u8>().wrapping_add(128));
        self.filled[bucket] += 1;
        if filled + 1 == self.page_capacity { self.close_page(bucket) } else { Ok(()) }
    }

    #[inline(never)]
    fn close_page(&mut self, bucket: usize) -> Result<()> {
        let filled = std::mem::take(&mut self.filled[bucket]) as usize;
        if filled > 0 {
            let rows = &self.open_pages[bucket * self.page_capacity..][..filled];
            self.written[bucket].push(self.store.put(rows)?);
        }
        Ok(())
    }

    /// Joins what all threads have scattered by `splitters`.
    pub(super) fn gather(
        splitters: &Splitters,
        scatters: impl IntoIterator<Item = Self>,
    ) -> Result<Vec<Bucket<T>>> {
        let mut buckets: Vec<_> = (0..splitters.buckets())
            .map(|bucket| Bucket { range: splitters.range(bucket), pages: Vec::new() })
            .collect();
        for mut scatter in scatters {
            for (number, bucket) in buckets.iter_mut().enumerate() {
                scatter.close_page(number)?;
                bucket.pages.append(&mut scatter.written[number]);
            }
        }
        Ok(buckets)
    }
}
