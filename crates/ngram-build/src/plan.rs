//! Cutting the vocabulary into ranges of first words, and grouping ranges into jobs.
//!
//! A range is one word, however frequent, or several whose rows can be sorted in memory. No byte of
//! the model depends on where the cuts fall.

use std::ops::Range;

use ngram_core::raw::Buffer;

use crate::error::Result;

/// Enough for the threads to end a pass at about the same time.
const JOBS_PER_THREAD: u64 = 24;

pub(crate) struct Plan {
    /// The count of each word, which bounds its rows in every pass.
    pub(crate) counts: Buffer<u64>,
    pub(crate) range_of: Buffer<u16>,
    /// The words of each range.
    pub(crate) ranges: Vec<Range<u32>>,
    /// The ranges of each job. The last job is the start marker alone.
    pub(crate) jobs: Vec<Range<usize>>,
    /// The most rows in a range of several words.
    pub(crate) most_rows: usize,
}

impl Plan {
    /// The last of `counts` is the start marker's.
    pub(crate) fn new(counts: Buffer<u64>, range_rows: u64, threads: usize) -> Result<Plan> {
        let (words, start) = (&counts[..counts.len() - 1], counts.len() as u32 - 1);
        let cuts = cut(words.iter().copied(), range_rows);
        let job_rows = words.iter().sum::<u64>() / (JOBS_PER_THREAD * threads as u64);
        let jobs = cut(cuts.iter().map(|range| range.1), job_rows.max(range_rows));
        let mut jobs: Vec<_> = jobs.into_iter().map(|job| job.0).collect();
        jobs.push(cuts.len()..cuts.len() + 1);
        let sorted = cuts.iter().filter(|range| range.0.len() > 1);
        let most_rows = sorted.map(|range| range.1 as usize).max().unwrap_or(0);
        let mut ranges: Vec<_> =
            cuts.iter().map(|cut| cut.0.start as u32..cut.0.end as u32).collect();
        ranges.push(start..start + 1);
        let mut range_of = Buffer::zeroed(counts.len())?;
        for (number, range) in ranges.iter().enumerate() {
            range_of[range.start as usize..range.end as usize].fill(number as u16);
        }
        Ok(Plan { counts, range_of, ranges, jobs, most_rows })
    }

    /// The id that stands for the start marker in rows.
    pub(crate) fn start(&self) -> u32 {
        self.counts.len() as u32 - 1
    }
}

/// Runs of `sizes` that sum to at most `most` or are one item, each with its sum.
fn cut(sizes: impl Iterator<Item = u64>, most: u64) -> Vec<(Range<usize>, u64)> {
    let mut runs: Vec<(Range<usize>, u64)> = Vec::new();
    for (index, size) in sizes.enumerate() {
        match runs.last_mut() {
            Some((run, sum)) if *sum + size <= most => (run.end, *sum) = (index + 1, *sum + size),
            _ => runs.push((index..index + 1, size)),
        }
    }
    runs
}
