//! The three passes that sort one level and give it keys.

use bytemuck::{Pod, Zeroable};
use ngram_core::Observer;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::parallel::ordered;

use super::blanks::Blanks;
use super::buckets::{Bucket, Scatter, Splitters};
use super::index::{IndexSlice, IndexedNode, LevelIndex};
use super::packed::Packed;
use super::{NgramSink, NgramSource};
use crate::error::{Error, Result};
use crate::resources::{MemoryPlan, PREFERRED_BUCKETS, Resources};
use crate::spool::PageStore;
use crate::stored::NodeColumns;
use crate::values::Values;

/// A smaller bucket would spend its time on pages that are partly empty.
const MIN_BUCKET_ITEMS: u64 = 1 << 14;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct Row<const LIMBS: usize> {
    words: Packed<LIMBS>,
    values: Values,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct KeyedRow<const LIMBS: usize> {
    words: Packed<LIMBS>,
    values: Values,
    key: u32,
}

/// The rows of a level, in buckets by their suffixes.
pub(super) struct ReadRows<const LIMBS: usize> {
    buckets: Vec<Bucket<Row<LIMBS>>>,
    /// The heads of some rows' contexts, each with the number of rows that it stands for.
    context_samples: Vec<(u64, u64)>,
}

/// One bucket of the last pass.
#[derive(Default)]
pub(super) struct SortedRows<const LIMBS: usize> {
    pub(super) columns: NodeColumns,
    /// Empty at the top level.
    pub(super) indexed: Vec<IndexedNode<LIMBS>>,
    /// An n-gram that the source lists twice.
    pub(super) duplicate: Option<Packed<LIMBS>>,
}

pub(super) struct LevelPasses<'a, 's, const LIMBS: usize> {
    /// The words of an n-gram of this level.
    pub(super) length: usize,
    pub(super) is_top: bool,
    pub(super) word_bits: u32,
    pub(super) below: &'a LevelIndex<'s, LIMBS>,
    /// Where the suffixes and contexts that `below` lacks go.
    pub(super) missing: &'a Blanks<'s, LIMBS>,
    pub(super) store: &'s PageStore,
    pub(super) plan: MemoryPlan,
    pub(super) resources: &'a Resources<'a>,
}

impl<const LIMBS: usize> LevelPasses<'_, '_, LIMBS> {
    /// The memory that the last pass takes for a row or node: its copies, links and results.
    const BYTES_PER_ITEM: u64 = 3 * size_of::<KeyedRow<LIMBS>>() as u64 + 32;

    /// Pass 1: reads the level from `source`, adds `blanks`, and divides the rows by suffix.
    pub(super) fn read(
        &self,
        source: &mut dyn NgramSource,
        blanks: &Blanks<'_, LIMBS>,
    ) -> Result<ReadRows<LIMBS>> {
        let splitters = self.splitters(self.below.samples().collect())?;
        let sample_interval = (self.below.len() >> 16).max(128);
        let new_sink = |_| {
            Ok(RowSink {
                passes: self,
                suffix_mask: self.suffix_mask(),
                scatter: Scatter::new(self.store, &splitters)?,
                context_samples: Vec::new(),
                sample_interval,
                until_sample: 1,
            })
        };
        let mut sinks = (0..self.plan.threads).map(new_sink).collect::<Result<Vec<_>>>()?;
        let mut erased: Vec<_> = sinks.iter_mut().map(|sink| sink as &mut dyn NgramSink).collect();
        source.read_level(self.length, &mut erased, self.observer())?;
        blanks.for_each(self.length, |words| sinks[0].push(words, Values::BLANK))?;
        let samples = sinks.iter().flat_map(|sink| sink.context_samples.iter().copied());
        Ok(ReadRows {
            context_samples: samples.collect(),
            buckets: Scatter::gather(&splitters, sinks.into_iter().map(|sink| sink.scatter))?,
        })
    }

    /// Pass 2: gives each row its key, and divides the rows by context.
    pub(super) fn find_keys(&self, rows: ReadRows<LIMBS>) -> Result<Vec<Bucket<KeyedRow<LIMBS>>>> {
        let mut samples = rows.context_samples;
        samples.extend(self.below.samples());
        let splitters = self.splitters(samples)?;
        let new_worker = |_| Ok((IndexSlice::default(), Scatter::new(self.store, &splitters)?));
        let mut workers = (0..self.plan.threads).map(new_worker).collect::<Result<Vec<_>>>()?;
        ordered(
            rows.buckets.into_iter(),
            &mut workers,
            usize::MAX,
            |(slice, scatter), bucket| {
                accelerated(
                    #[inline(always)]
                    || self.key_bucket(bucket, slice, scatter),
                )
            },
            |()| Ok(()),
        )?;
        Scatter::gather(&splitters, workers.into_iter().map(|worker| worker.1))
    }

    #[inline(always)]
    fn key_bucket(
        &self,
        bucket: Bucket<Row<LIMBS>>,
        slice: &mut IndexSlice<LIMBS>,
        scatter: &mut Scatter<'_, KeyedRow<LIMBS>>,
    ) -> Result<()> {
        slice.load(self.below, bucket.range)?;
        let suffix_mask = self.suffix_mask();
        let mut rows = Vec::new();
        let mut keys = Vec::new();
        for page in bucket.pages {
            self.observer().check()?;
            rows.clear();
            keys.clear();
            self.store.take(page, &mut rows)?;
            let mut missing = Vec::new();
            for &Row { words, .. } in &rows {
                let suffix = words.masked(suffix_mask);
                match slice.find(suffix) {
                    Some(node) => keys.push(slice.nodes[node].position),
                    None => {
                        // The row goes on, so that longer n-grams do not find it missing as well.
                        keys.push(0);
                        missing.push(suffix);
                    }
                }
            }
            for (&Row { words, values }, &key) in rows.iter().zip(&keys) {
                let context_head = self.below.head(words.without_last(self.word_bits));
                scatter.push(context_head, KeyedRow { words, values, key })?;
            }
            self.missing.add(self.length - 1, missing)?;
        }
        Ok(())
    }

    /// Pass 3: sorts each bucket by context and then by last word, and passes them on in order.
    pub(super) fn sort(
        &self,
        buckets: Vec<Bucket<KeyedRow<LIMBS>>>,
        consume: impl FnMut(SortedRows<LIMBS>) -> Result<()> + Send,
    ) -> Result<()> {
        let mut workers: Vec<_> = (0..self.plan.threads).map(|_| Sorter::default()).collect();
        ordered(
            buckets.into_iter(),
            &mut workers,
            2 * self.plan.threads,
            |sorter, bucket| {
                accelerated(
                    #[inline(always)]
                    || self.sort_bucket(bucket, sorter),
                )
            },
            consume,
        )
    }

    #[inline(always)]
    fn sort_bucket(
        &self,
        bucket: Bucket<KeyedRow<LIMBS>>,
        sorter: &mut Sorter<LIMBS>,
    ) -> Result<SortedRows<LIMBS>> {
        self.observer().check()?;
        sorter.contexts.load(self.below, bucket.range)?;
        sorter.rows.clear();
        for page in bucket.pages {
            self.store.take(page, &mut sorter.rows)?;
        }
        if u32::try_from(sorter.rows.len()).is_err() {
            return Err(Error::TooLarge("over 2^32 n-grams begin with the same words".into()));
        }
        let missing = sorter.group_by_context(self.word_bits);
        self.missing.add(self.length - 1, missing)?;
        Ok(sorter.finish(self.is_top))
    }

    fn splitters(&self, samples: Vec<(u64, u64)>) -> Result<Splitters> {
        let items: u64 = samples.iter().map(|sample| sample.1).sum();
        let what = || format!("sorting the {}-grams", self.length);
        self.resources.require_sorting(&self.plan, items * Self::BYTES_PER_ITEM, what)?;
        let preferred = (items / PREFERRED_BUCKETS).max(MIN_BUCKET_ITEMS);
        let fitting = preferred.min(self.plan.sorting_bytes / Self::BYTES_PER_ITEM);
        Ok(Splitters::new(samples, fitting.max(items / self.plan.max_buckets)))
    }

    fn suffix_mask(&self) -> Packed<LIMBS> {
        Packed::mask((self.length as u32 - 1) * self.word_bits)
    }

    fn observer(&self) -> &dyn Observer {
        self.resources.observer
    }
}

/// One thread of the first pass.
struct RowSink<'a, 's, const LIMBS: usize> {
    passes: &'a LevelPasses<'a, 's, LIMBS>,
    suffix_mask: Packed<LIMBS>,
    scatter: Scatter<'a, Row<LIMBS>>,
    context_samples: Vec<(u64, u64)>,
    sample_interval: u64,
    until_sample: u64,
}

impl<const LIMBS: usize> RowSink<'_, '_, LIMBS> {
    #[inline(always)]
    fn push(&mut self, words: Packed<LIMBS>, values: Values) -> Result<()> {
        let below = self.passes.below;
        self.until_sample -= 1;
        if self.until_sample == 0 {
            self.until_sample = self.sample_interval;
            let context_head = below.head(words.without_last(self.passes.word_bits));
            self.context_samples.push((context_head, self.sample_interval));
        }
        self.scatter.push(below.head(words.masked(self.suffix_mask)), Row { words, values })
    }
}

impl<const LIMBS: usize> NgramSink for RowSink<'_, '_, LIMBS> {
    fn take(&mut self, ids: &[u32], values: &[Values]) -> Result<()> {
        accelerated(
            #[inline(always)]
            || {
                for (ids, &values) in ids.chunks_exact(self.passes.length).zip(values) {
                    self.push(Packed::of_ids(ids, self.passes.word_bits), values)?;
                }
                Ok(())
            },
        )
    }
}

/// One thread's working memory for the last pass.
#[derive(Default)]
struct Sorter<const LIMBS: usize> {
    contexts: IndexSlice<LIMBS>,
    rows: Vec<KeyedRow<LIMBS>>,
    /// For each row, the index of its context.
    parents: Vec<u32>,
    /// For each context, where its children end in `children`.
    family_ends: Vec<u32>,
    /// A row's last word in the high half, and its index in the low half.
    children: Vec<u64>,
}

impl<const LIMBS: usize> Sorter<LIMBS> {
    /// A counting sort. Returns the contexts that are missing; their rows sort last, and are ignored.
    #[inline(always)]
    fn group_by_context(&mut self, word_bits: u32) -> Vec<Packed<LIMBS>> {
        let orphans = self.contexts.nodes.len();
        let mut missing = Vec::new();
        self.parents.clear();
        self.family_ends.clear();
        self.family_ends.resize(orphans + 1, 0);
        for &KeyedRow { words, .. } in &self.rows {
            let context = words.without_last(word_bits);
            let parent = self.contexts.find(context).unwrap_or_else(|| {
                missing.push(context);
                orphans
            });
            self.parents.push(parent as u32);
        }
        for &parent in &self.parents {
            self.family_ends[parent as usize] += 1;
        }
        let mut start = 0;
        for place in &mut self.family_ends {
            start += std::mem::replace(place, start);
        }
        self.children.clear();
        self.children.resize(self.rows.len(), 0);
        for ((row, &parent), index) in self.rows.iter().zip(&self.parents).zip(0..) {
            let place = &mut self.family_ends[parent as usize];
            self.children[*place as usize] = u64::from({ row.words }.last(word_bits)) << 32 | index;
            *place += 1;
        }
        self.family_ends.pop();
        missing
    }

    /// Sorts each family by word, and drops the blanks that it has no need of.
    #[inline(always)]
    fn finish(&mut self, is_top: bool) -> SortedRows<LIMBS> {
        let mut sorted = SortedRows {
            columns: NodeColumns::with_capacity(self.rows.len(), self.family_ends.len()),
            indexed: Vec::with_capacity(if is_top { 0 } else { self.rows.len() }),
            duplicate: None,
        };
        let mut start = 0;
        for &end in &self.family_ends {
            let family = &mut self.children[start..end as usize];
            start = end as usize;
            if family.len() > 1 {
                family.sort_unstable();
            }
            let mut position = 0;
            for same_word in family.chunk_by(|one, other| one >> 32 == other >> 32) {
                let row_at = |child: &u64| self.rows[*child as u32 as usize];
                let mut row = row_at(&same_word[0]);
                for other in same_word[1..].iter().map(row_at) {
                    if { row.values }.is_blank() {
                        row = other;
                    } else if !{ other.values }.is_blank() {
                        sorted.duplicate.get_or_insert(row.words);
                    }
                }
                sorted.columns.push(row.key, position == 0, row.values);
                if !is_top {
                    sorted.indexed.push(IndexedNode { words: row.words, position });
                }
                position += 1;
            }
            sorted.columns.parents_children.push(position);
        }
        sorted
    }
}
