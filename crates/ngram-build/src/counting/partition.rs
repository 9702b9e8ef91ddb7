//! Cutting the vocabulary into ranges of first words, and grouping ranges into jobs.
//!
//! A range is one word, however frequent, or several whose rows can be sorted in memory. A job is
//! what one thread takes at a time. No byte of the model depends on where the cuts fall.

use std::ops::Range;

use ngram_core::raw::Buffer;

use crate::error::Result;
use crate::memory::CountingMemory;

/// Enough for the threads to end a pass at about the same time.
const JOBS_PER_THREAD: u64 = 24;

pub(crate) struct Partition {
    /// The count of each word, which bounds its rows in every pass.
    pub(crate) word_counts: Buffer<u64>,
    pub(crate) range_of_word: Buffer<u16>,
    /// The words of each range.
    pub(crate) ranges: Vec<Range<u32>>,
    /// The ranges of each job. The last job is the start marker alone.
    pub(crate) jobs: Vec<Range<usize>>,
    /// The most rows in a range of several words.
    pub(crate) max_sorted_rows: usize,
    /// The rows of all words: the tokens and markers of the corpus.
    pub(crate) rows: u64,
}

impl Partition {
    /// A partition for the threads of one process. The last of `word_counts` is the start marker's.
    pub(crate) fn for_threads(word_counts: Buffer<u64>, memory: CountingMemory) -> Result<Self> {
        Self::new(word_counts, memory.max_range_rows, JOBS_PER_THREAD * memory.threads as u64)
    }

    /// A partition into at most `wanted_jobs` and the start marker's. There are fewer if they would be
    /// smaller than a range.
    pub(crate) fn new(
        word_counts: Buffer<u64>,
        max_range_rows: u64,
        wanted_jobs: u64,
    ) -> Result<Self> {
        let start_marker = word_counts.len() - 1;
        let counts = &word_counts[..start_marker];
        let range_groups = group(counts.iter().copied(), max_range_rows);
        let job_rows = (counts.iter().sum::<u64>() / wanted_jobs + 1).max(max_range_rows);
        let mut jobs = share_evenly(range_groups.iter().map(|range| range.rows), job_rows);
        let sorted_ranges = range_groups.iter().filter(|range| range.members.len() > 1);
        let max_sorted_rows = sorted_ranges.map(|range| range.rows as usize).max().unwrap_or(0);

        jobs.push(range_groups.len()..range_groups.len() + 1);
        let mut ranges = Vec::new();
        let mut range_of_word = Buffer::zeroed(word_counts.len())?;
        let word_ranges = range_groups.into_iter().map(|range| range.members);
        for words in word_ranges.chain(std::iter::once(start_marker..start_marker + 1)) {
            range_of_word[words.clone()].fill(ranges.len() as u16);
            ranges.push(words.start as u32..words.end as u32);
        }
        let rows = word_counts.iter().sum();
        Ok(Partition { word_counts, range_of_word, ranges, jobs, max_sorted_rows, rows })
    }

    /// The id that stands for the start marker in rows.
    pub(crate) fn start_marker(&self) -> u32 {
        self.word_counts.len() as u32 - 1
    }

    /// The number of the job that has the start marker.
    pub(crate) fn start_marker_job(&self) -> usize {
        self.jobs.len() - 1
    }
}

/// Neighbouring words, and the rows that they have together.
struct Group {
    members: Range<usize>,
    rows: u64,
}

/// Groups neighbours that have at most `max_rows` together. One that has more stays alone.
fn group(rows_of_each: impl Iterator<Item = u64>, max_rows: u64) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (index, rows) in rows_of_each.enumerate() {
        match groups.last_mut() {
            Some(last) if last.rows + rows <= max_rows => {
                last.members.end += 1;
                last.rows += rows;
            }
            _ => groups.push(Group { members: index..index + 1, rows }),
        }
    }
    groups
}

/// Lays items of these `sizes` end to end, cuts the whole into shares of `share_size`, and gives each
/// item to the share that holds its middle. Returns the items of each share that got any.
pub(crate) fn share_evenly(sizes: impl Iterator<Item = u64>, share_size: u64) -> Vec<Range<usize>> {
    let mut shares: Vec<Range<usize>> = Vec::new();
    let mut last_share = None;
    let mut start = 0;
    for (index, size) in sizes.enumerate() {
        let share = Some((start + size / 2) / share_size);
        match shares.last_mut() {
            Some(last) if share == last_share => last.end += 1,
            _ => shares.push(index..index + 1),
        }
        last_share = share;
        start += size;
    }
    shares
}
