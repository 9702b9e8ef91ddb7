//! The one memory budget, and how the stages share it.
//!
//! Everything that grows with the corpus is accounted for here. What is left caches pages of the
//! [`PageStore`](crate::store::PageStore), which spills the rest.

mod size;
pub(crate) mod system;

use std::ops::RangeInclusive;

use ngram_core::text::TextRules;
use serde::{Deserialize, Serialize};

pub use self::size::{ParseSizeError, parse_size};
use crate::error::{Error, Result};

const MIB: u64 = 1 << 20;
/// The program itself, the reader's and writer's buffers, and huge pages that are only partly used.
const FIXED_BYTES: u64 = 15 * MIB;
/// A thread's stack, caches and chunks in flight.
const BYTES_PER_THREAD: u64 = 6 * MIB;
/// Until ranking ends, and beside a word's text: its length and id (8), its count and
/// fingerprint (8), and its share of the hash table or its sort key (16).
const READING_BYTES_PER_WORD: u64 = 32;
/// From then on: its final id (4), its count (8) and its range (2).
const COUNTING_BYTES_PER_WORD: u64 = 14;
/// What each counting thread keeps of a word.
const THREAD_BYTES_PER_WORD: u64 = 8;
/// A page's entry in the list of its stream, with the list's spare capacity.
const BYTES_PER_PAGE_ENTRY: u64 = 64;
/// The streams that fingerprints are dealt into, each with an open page, to be sorted.
pub(crate) const SORT_BUCKETS: usize = 32;
/// Enough for the tasks of a cluster to get about equal shares of the rows.
const RANGES_PER_TASK: u64 = 4;
/// However many tasks there are, that of the most frequent word may have one in this many rows.
const MIN_TASKS_PER_CORPUS: u64 = 8;
/// Below this bound, pages are too small for direct I/O to pay.
const MIN_BOUND_FOR_DIRECT: u64 = 512 * MIB;
/// Each thread's share of the bound holds this many runs: one for each range, and as many to spare.
const RUNS_PER_THREAD: u64 = 1024;
/// A smaller run saves too few calls to the system, and a larger one no more.
const RUN_BYTES: RangeInclusive<u64> = MIB / 4..=MIB;
/// Ranges are numbered in 16 bits.
const MAX_RANGES: u64 = u16::MAX as u64;

/// The sizes of a corpus that decide how much memory it needs.
#[derive(Clone, Copy, Default)]
pub(crate) struct CorpusSize {
    pub(crate) distinct_words: u64,
    /// The bytes of all distinct words together.
    pub(crate) word_text_bytes: u64,
    /// What the inputs make the reader hold while the vocabulary grows.
    pub(crate) reader_bytes: u64,
    /// Tokens and markers.
    pub(crate) rows: u64,
    /// The bytes of the widest row.
    pub(crate) row_bytes: u64,
}

/// How counting uses its memory.
#[derive(Clone, Copy)]
pub(crate) struct CountingMemory {
    pub(crate) threads: usize,
    /// The most rows in a range of several words, which a thread sorts in memory.
    pub(crate) max_range_rows: u64,
    /// What is left to cache pages.
    pub(crate) cache_bytes: u64,
}

/// What a subword tokenizer holds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct TokenizerMemory {
    shared_bytes: u64,
    bytes_per_thread: u64,
}

impl TokenizerMemory {
    pub(crate) fn of(rules: &TextRules) -> TokenizerMemory {
        let shared_bytes = rules.memory_bytes(0);
        TokenizerMemory { shared_bytes, bytes_per_thread: rules.memory_bytes(1) - shared_bytes }
    }
}

/// A bound on the resident memory of a build.
#[derive(Clone, Copy)]
pub(crate) struct MemoryBudget {
    bound: u64,
    max_threads: u64,
    merges_models: bool,
    tokenizer: TokenizerMemory,
    /// What the process's own limits leave for the cache, however high the bound.
    max_cache_bytes: u64,
    /// If this is the budget of each task of a cluster, how many share a pass.
    tasks: Option<u64>,
}

impl MemoryBudget {
    /// The default `bound` is half of the memory that is available.
    pub(crate) fn new(
        bound: Option<u64>,
        max_threads: usize,
        merges_models: bool,
        tokenizer: TokenizerMemory,
    ) -> Result<Self> {
        let bound = MemoryBudget::bound_or_default(bound);
        let max_cache_bytes = system::unmapped_allowance().map_or(u64::MAX, |bytes| bytes / 2);
        let max_threads = max_threads as u64;
        let budget = MemoryBudget {
            bound,
            max_threads,
            merges_models,
            tokenizer,
            max_cache_bytes,
            tasks: None,
        };
        let nothing = CorpusSize::default();
        match budget.plan_counting(nothing) {
            Some(_) => Ok(budget),
            None if tokenizer.shared_bytes > 0 => {
                Err(budget.too_small_for(nothing, "this tokenizer".into()))
            }
            None => Err(budget.too_small_for(nothing, "a build".into())),
        }
    }

    /// This budget for each of the `tasks` that share a pass on a cluster.
    pub(crate) fn for_each_of(self, tasks: usize) -> MemoryBudget {
        MemoryBudget { tasks: Some(tasks as u64), ..self }
    }

    pub(crate) fn bound_or_default(bound: Option<u64>) -> u64 {
        // More than any machine has would only fail to be reserved.
        bound.unwrap_or_else(|| system::available_memory() / 2).min(1 << 44)
    }

    pub(crate) fn bound(&self) -> u64 {
        self.bound
    }

    /// Large enough to spill quickly, small enough to keep one open for each range.
    pub(crate) fn page_bytes(&self) -> u64 {
        let wanted = (self.bound >> 13).clamp(4 << 10, 64 << 10).max(self.bound >> 18);
        1 << wanted.min(MIB).ilog2()
    }

    /// Whether large files may use direct I/O.
    pub(crate) fn allows_direct(&self) -> bool {
        self.bound >= MIN_BOUND_FOR_DIRECT
    }

    /// How much of a stream spills at a time, if there is room for more than single pages.
    pub(crate) fn run_bytes(&self) -> Option<u64> {
        // The threads that move runs would map much of what the process's limits allow.
        if self.max_cache_bytes < self.bound {
            return None;
        }
        // Like pages, runs double only where the bound is a power of two.
        let share = (1 << self.bound.checked_ilog2()?) / self.max_threads.next_power_of_two();
        let bytes = (share / RUNS_PER_THREAD).min(*RUN_BYTES.end());
        (self.allows_direct() && RUN_BYTES.contains(&bytes)).then(|| bytes.max(self.page_bytes()))
    }

    /// How much a task of a cluster holds before it writes to its files. It comes out of the cache,
    /// and is the same on every worker.
    pub(crate) fn batch_bytes(&self) -> u64 {
        // A reader then finds about a MiB in one place.
        (self.bound / 16).min(self.tasks.unwrap_or(1) * MIB)
    }

    pub(crate) fn reading_threads(&self) -> usize {
        self.max_threads.min(self.bound / 8 / self.bytes_per_reading_thread()).max(1) as usize
    }

    fn bytes_per_reading_thread(&self) -> u64 {
        BYTES_PER_THREAD + self.tokenizer.bytes_per_thread
    }

    /// What is held from the start of a build to its end.
    fn fixed_bytes(&self) -> u64 {
        FIXED_BYTES + self.tokenizer.shared_bytes + self.mapped_model_bytes()
    }

    /// The bytes of pages that may be cached while the vocabulary can still grow.
    pub(crate) fn reading_cache_bytes(&self) -> u64 {
        (self.bound / 16).min(self.max_cache_bytes / 4)
    }

    /// The resident bytes that the models being merged may have.
    pub(crate) fn mapped_model_bytes(&self) -> u64 {
        if self.merges_models { self.bound / 4 } else { 0 }
    }

    /// Whether the words can be read, interned and ranked.
    pub(crate) fn holds_vocabulary(&self, size: CorpusSize) -> bool {
        let words = size.word_text_bytes + READING_BYTES_PER_WORD * size.distinct_words;
        // Not rounded to whole threads, or a larger bound could hold fewer words.
        let each_thread = self.bytes_per_reading_thread();
        let threads = (self.bound / 8).clamp(each_thread, self.max_threads * each_thread);
        let set_aside = self.fixed_bytes() + self.reading_cache_bytes();
        set_aside + threads + size.reader_bytes + words <= self.bound
    }

    /// The most threads that fit and the best size of range for them, unless not even one fits.
    pub(crate) fn plan_counting(&self, size: CorpusSize) -> Option<CountingMemory> {
        if !self.holds_vocabulary(size) {
            return None;
        }
        let available = self.bound - self.fixed_bytes();
        // About 500 ranges keep both their open pages and one range's rows in the CPU's cache.
        let preferred_rows = (size.rows / 400).max(1 << 15);
        let rows_for_balance =
            self.tasks.map_or(u64::MAX, |tasks| size.rows / tasks / RANGES_PER_TASK);
        let preferred_rows = preferred_rows.min(rows_for_balance);
        let range_sizes = (0..8)
            .flat_map(|shift| [preferred_rows >> shift, preferred_rows << shift])
            .map(|rows| rows.max(1));
        (1..=self.max_threads.min(available / BYTES_PER_THREAD)).rev().find_map(|threads| {
            let costs = range_sizes
                .clone()
                .filter_map(|rows| Some((self.counting_bytes(size, threads, rows)?, rows)));
            // The size nearest to the preferred one that leaves half for the cache, or the cheapest.
            let roomy = costs.clone().find(|&(bytes, _)| bytes <= available / 2);
            let (bytes, max_range_rows) = roomy.or(costs.min())?;
            let cache_bytes = available.checked_sub(bytes)?.min(self.max_cache_bytes);
            let plan = CountingMemory { threads: threads as usize, max_range_rows, cache_bytes };
            (cache_bytes >= self.reading_cache_bytes()).then_some(plan)
        })
    }

    /// The error that says that `what` does not fit, and names a bound that holds `size`.
    pub(crate) fn too_small_for(&self, size: CorpusSize, what: String) -> Error {
        let raise = |bound: u64| (bound + bound / 16 + 1).next_multiple_of(8 * MIB);
        let fits = |bound| MemoryBudget { bound, ..*self }.plan_counting(size).is_some();
        let mut enough = raise(self.bound);
        // Pages double at the powers of two, where a larger bound could fail again.
        while !(fits(enough) && fits(enough.next_power_of_two())) {
            enough = raise(enough);
        }
        Error::Memory { bound: self.bound, enough, what }
    }

    /// What counting takes beside the cache, unless the ranges are too many or too large to index.
    fn counting_bytes(&self, size: CorpusSize, threads: u64, max_range_rows: u64) -> Option<u64> {
        // A merge also cuts the vocabulary of the model being read into ranges.
        let vocabularies = 1 + u64::from(self.merges_models);
        // Any two neighbouring ranges hold more than `max_range_rows` together.
        let ranges = (2 * size.rows / max_range_rows).min(size.distinct_words) + 4;
        let open_pages = (vocabularies * ranges + threads + 8) * self.page_bytes();
        // For each row, and at worst a word of its own with a cursor of 4 bytes.
        let sorting = max_range_rows * (size.row_bytes + 4);
        // A range has a stream from each thread, and a run is loaded even if the cache is full.
        let loaded_runs = (threads + 2) * self.run_bytes().unwrap_or(0);
        let word_entries = THREAD_BYTES_PER_WORD * size.distinct_words;
        let each_thread = BYTES_PER_THREAD + word_entries + open_pages + loaded_runs + sorting;
        let word_tables = vocabularies * COUNTING_BYTES_PER_WORD * size.distinct_words;
        let listed_rows = size.rows / self.tasks.map_or(1, |tasks| tasks.min(MIN_TASKS_PER_CORPUS));
        let page_lists = listed_rows * size.row_bytes / self.page_bytes() * BYTES_PER_PAGE_ENTRY;
        let fingerprint_pages = SORT_BUCKETS as u64 * self.page_bytes();
        let is_indexable = ranges <= MAX_RANGES && max_range_rows <= u32::MAX.into();
        is_indexable.then_some(word_tables + page_lists + fingerprint_pages + threads * each_thread)
    }
}
