//! The one memory budget, and how the stages share it.
//!
//! Everything that grows with the corpus is counted here. What is left holds pages of the
//! [`Store`](crate::store::Store), which spills the rest.

use ngram_core::raw::format::MAX_WORDS;

use crate::error::{Error, Result};
use crate::system::available_memory;

const MIB: u64 = 1 << 20;
/// The program itself, the reader's and writer's buffers, and huge pages that are only partly used.
const BASE: u64 = 18 * MIB;
/// A thread's stack, caches and chunks in flight.
const PER_THREAD: u64 = 6 * MIB;
/// Beside its text: 5 bytes of length and id, 8 of count, 16 of hash table or sort key.
const PER_WORD: u64 = 29;
/// Ranges are numbered in 16 bits.
const MAX_RANGES: u64 = u16::MAX as u64;

/// Parses a size such as `512M`, `1.5G` or `2GiB`. Units are powers of 1024.
///
/// ```
/// assert_eq!(ngram_build::parse_size("1.5g"), Ok(3 << 29));
/// ```
pub fn parse_size(text: &str) -> std::result::Result<u64, String> {
    let upper = text.trim().to_ascii_uppercase();
    let number = upper.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = upper[number.len()..].trim_end_matches("IB").trim_end_matches('B');
    let power = ["", "K", "M", "G", "T"].iter().position(|&name| name == unit);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => {
            Ok((number * 1024f64.powi(power as i32)) as u64)
        }
        _ => Err(format!("{text:?} is not a size: write it as 512M or 8G")),
    }
}

/// What a corpus asks of memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    /// Distinct words.
    pub(crate) words: u64,
    /// The bytes of their text.
    pub(crate) text_bytes: u64,
    /// What the inputs make the reader hold while the vocabulary grows.
    pub(crate) reader_bytes: u64,
    /// Tokens and markers.
    pub(crate) rows: u64,
    /// The bytes of the widest row.
    pub(crate) row_bytes: u64,
}

/// How the counting stage uses its memory.
#[derive(Clone, Copy)]
pub(crate) struct Shares {
    pub(crate) threads: usize,
    /// The most rows in a range of several words, which a thread sorts in memory.
    pub(crate) range_rows: u64,
    /// The bytes left for finished pages.
    pub(crate) held_bytes: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    bound: u64,
    threads: u64,
    merges: bool,
}

impl Budget {
    pub(crate) fn new(bound: Option<u64>, threads: usize, merges: bool) -> Result<Budget> {
        let bound = bound.unwrap_or_else(|| available_memory() / 2);
        // More than any machine has would only fail to be reserved.
        let budget = Budget { bound: bound.min(1 << 44), threads: threads as u64, merges };
        budget.shares(Needs::default(), || "a build".into()).map(|_| budget)
    }

    pub(crate) fn bound(&self) -> u64 {
        self.bound
    }

    /// Large enough to spill quickly, small enough to keep one open for each range.
    pub(crate) fn page_bytes(&self) -> u64 {
        let wanted = (self.bound >> 13).clamp(4 << 10, 64 << 10).max(self.bound >> 18);
        1 << wanted.min(MIB).ilog2()
    }

    pub(crate) fn reading_threads(&self) -> usize {
        self.threads.min(self.bound / 8 / PER_THREAD).max(1) as usize
    }

    /// The bytes of ids that stay in memory while the vocabulary may still grow.
    pub(crate) fn reading_held_bytes(&self) -> u64 {
        self.bound / 16
    }

    /// The resident bytes that the models being merged may have.
    pub(crate) fn mapped_bytes(&self) -> u64 {
        if self.merges { self.bound / 4 } else { 0 }
    }

    /// No more words than this can fit.
    pub(crate) fn most_words(&self) -> usize {
        (self.bound / PER_WORD).min(MAX_WORDS.into()) as usize
    }

    /// Whether the words can be read, interned and ranked.
    pub(crate) fn holds_vocabulary(&self, needs: Needs) -> bool {
        let own = needs.text_bytes + PER_WORD * needs.words + needs.reader_bytes;
        // Not in whole threads, or a larger bound could hold fewer words.
        let threads = (self.bound / 8).min(self.threads * PER_THREAD).max(PER_THREAD);
        BASE + threads + self.reading_held_bytes() + self.mapped_bytes() + own <= self.bound
    }

    /// The shares for counting, or an error about `what` with a bound that would do.
    pub(crate) fn shares(&self, needs: Needs, what: impl FnOnce() -> String) -> Result<Shares> {
        self.divide(needs).ok_or_else(|| self.too_small(needs, what()))
    }

    pub(crate) fn too_small(&self, needs: Needs, what: String) -> Error {
        let step = |bound: u64| (bound + bound / 16 + 1).next_multiple_of(8 * MIB);
        let mut enough = step(self.bound);
        let fits = |bound| Budget { bound, ..*self }.divide(needs).is_some();
        // Pages double at the powers of two, where a larger bound could fail again.
        while !(fits(enough) && fits(enough.next_power_of_two())) {
            enough = step(enough);
        }
        Error::Memory { bound: self.bound, enough, what }
    }

    fn divide(&self, needs: Needs) -> Option<Shares> {
        if !self.holds_vocabulary(needs) {
            return None;
        }
        let room = self.bound - BASE - self.mapped_bytes();
        // A merge has a second set of ranges and of word tables, for the model being read.
        let sets = 1 + u64::from(self.merges);
        let cost = |threads: u64, range_rows: u64| {
            let ranges = (2 * needs.rows / range_rows).min(needs.words) + 4;
            let open_pages = (sets * ranges + threads + 8) * self.page_bytes();
            let sorting = range_rows * (needs.row_bytes + 4);
            let each = PER_THREAD + 8 * needs.words + open_pages + sorting;
            let page_lists = needs.rows * needs.row_bytes / self.page_bytes() * 64;
            let total = sets * 14 * needs.words + page_lists + threads * each;
            (ranges <= MAX_RANGES && range_rows <= u32::MAX.into()).then_some(total)
        };
        // About 500 ranges keep both their open pages and one range's rows in the cache.
        let preferred = (needs.rows / 400).max(1 << 15);
        let sizes = (0..8).flat_map(|shift| [preferred >> shift, preferred << shift]);
        (1..=self.threads.min(room / PER_THREAD)).rev().find_map(|threads| {
            let costs = sizes.clone().filter_map(|rows| Some((cost(threads, rows)?, rows)));
            let (cost, range_rows) =
                costs.clone().find(|pair| pair.0 <= room / 2).or(costs.min())?;
            let held_bytes =
                room.checked_sub(cost).filter(|&left| left >= self.reading_held_bytes())?;
            Some(Shares { threads: threads as usize, range_rows, held_bytes })
        })
    }
}
