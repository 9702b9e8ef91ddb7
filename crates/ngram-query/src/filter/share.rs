//! Keeping an exact share of the rows, in memory that does not grow with them.

use std::cmp::Ordering;
use std::str::FromStr;

use super::Job;
use super::percentiles::sort_key;
use crate::Error;

/// A share of the rows, from none to all. It parses from `30%` or `0.3`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share(f64);

const NOT_A_SHARE: &str = "a share is a percentage such as 30%, or a number from 0 to 1";

impl TryFrom<f64> for Share {
    type Error = &'static str;

    fn try_from(fraction: f64) -> Result<Share, Self::Error> {
        (0.0..=1.0).contains(&fraction).then_some(Share(fraction)).ok_or(NOT_A_SHARE)
    }
}

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Share, Self::Err> {
        let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |n| (n, 100.0));
        Share::try_from(number.trim().parse::<f64>().map_err(|_| NOT_A_SHARE)? / whole)
    }
}

/// The first place that is not kept, when rows are sorted by measure and then by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cutoff {
    key: u64,
    file: usize,
    /// Among the rows of its file that were measured.
    row: u64,
}

impl Cutoff {
    const PAST_ALL: Cutoff = Cutoff { key: u64::MAX, file: 0, row: 0 };

    pub fn keeps(self, measure: f64, file: usize, row: u64) -> bool {
        Cutoff { key: sort_key(measure), file, row } < self
    }

    /// All that decides which rows of `file` are kept.
    pub fn within(self, file: usize) -> (u64, u64) {
        match file.cmp(&self.file) {
            Ordering::Less => (self.key, u64::MAX),
            Ordering::Equal => (self.key, self.row),
            Ordering::Greater => (self.key, 0),
        }
    }
}

const DIGIT_BITS: u32 = 16;

/// Selects by radix: each pass over the stored measures settles 16 more bits of the cutoff's key.
/// `None` if the measures of some input are not stored.
pub(super) fn find_cutoff(job: &Job, share: Share) -> Result<Option<Cutoff>, Error> {
    let is_stored = |file| job.journal.open_measures(&job.files, file).is_some();
    if job.options.shard.is_some() && !(0..job.files.inputs.len()).all(is_stored) {
        return Ok(None);
    }
    let mut prefix = 0;
    // How many rows whose keys start with `prefix` are kept.
    let mut rank = 0;
    for settled_bits in (0..u64::BITS).step_by(DIGIT_BITS as usize) {
        let shift = u64::BITS - settled_bits - DIGIT_BITS;
        let mut counts = vec![0u64; 1 << DIGIT_BITS];
        for_each_candidate(job, |place| {
            if place.key >> shift >> DIGIT_BITS == prefix {
                counts[usize::from((place.key >> shift) as u16)] += 1;
            }
        })?;
        if settled_bits == 0 {
            rank = (counts.iter().sum::<u64>() as f64 * share.0).round() as u64;
        }
        let holds_cutoff = |&count: &u64| rank.checked_sub(count).map(|rest| rank = rest).is_none();
        let Some(digit) = counts.iter().position(holds_cutoff) else {
            return Ok(Some(Cutoff::PAST_ALL));
        };
        prefix = prefix << DIGIT_BITS | digit as u64;
    }
    let mut cutoff = Cutoff::PAST_ALL;
    let mut ties = 0;
    for_each_candidate(job, |place| {
        if place.key == prefix && ties == rank {
            cutoff = place;
        }
        ties += u64::from(place.key == prefix);
    })?;
    Ok(Some(cutoff))
}

/// Visits the place of each row whose measure is within the bounds.
fn for_each_candidate(job: &Job, mut visit: impl FnMut(Cutoff)) -> Result<(), Error> {
    for (file, input) in job.files.inputs.iter().enumerate() {
        job.run.check()?;
        let measures = job.journal.open_measures(&job.files, file);
        let measures = measures.ok_or_else(|| Error::InputChanged { path: input.path.clone() })?;
        for (measure, row) in measures.zip(0..) {
            if let Some(measure) = measure?.filter(|&measure| job.options.is_within_bounds(measure))
            {
                visit(Cutoff { key: sort_key(measure), file, row });
            }
        }
    }
    Ok(())
}
