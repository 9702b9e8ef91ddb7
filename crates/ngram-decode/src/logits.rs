//! A network's output, and the labels worth trying in each frame of it.

use crate::{Alphabet, Error};

/// No label is taken to be less likely than 1e-15, so that every text has a finite score.
const LEAST_LOG_PROBABILITY: f32 = -34.538_776;
/// A label this far below the best changes nothing in a sum of `f32`, and is spared its `exp`.
const NEGLIGIBLE: f32 = -17.0;
/// How far from 1 a frame of probabilities may sum, allowing for 16-bit floats.
const SUM_TOLERANCE: f32 = 0.01;
/// What Transformers fills the frames with that pad a clip to the length of its batch.
const PADDING: f32 = -100.0;

/// A clip: a row for each frame, and a column for each label.
///
/// The values are logits or natural log probabilities. If no value is negative and the rows sum to
/// 1, they are probabilities. A row in which every value is -100 is padding, and writes nothing.
pub trait Logits: Sync {
    /// The number of frames, and of columns.
    fn shape(&self) -> (usize, usize);

    /// Copies the row of `frame` to `row`, which has room for exactly that.
    fn read(&self, frame: usize, row: &mut [f32]);
}

/// [`Logits`] that lie in a slice, one frame after another.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    values: &'a [f32],
    columns: usize,
}

impl<'a> Matrix<'a> {
    /// Cuts `values` into frames of `columns` each.
    pub fn new(values: &'a [f32], columns: usize) -> Result<Matrix<'a>, Error> {
        match values.len().checked_rem(columns) {
            Some(0) => Ok(Matrix { values, columns }),
            _ => Err(Error::PartialFrame { values: values.len(), columns }),
        }
    }
}

impl Logits for Matrix<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.values.len() / self.columns, self.columns)
    }

    fn read(&self, frame: usize, row: &mut [f32]) {
        row.copy_from_slice(&self.values[frame * self.columns..][..self.columns]);
    }
}

/// Reads a clip a frame at a time, as log probabilities.
pub(crate) struct FrameReader<'a> {
    logits: &'a dyn Logits,
    frames: u32,
    blank: u32,
    holds_probabilities: bool,
    /// The current frame's logits.
    row: Vec<f32>,
    /// What to subtract from them for log probabilities.
    log_total: f32,
    likely: Vec<u32>,
}

impl<'a> FrameReader<'a> {
    pub(crate) fn new(logits: &'a dyn Logits, alphabet: &Alphabet) -> Result<Self, Error> {
        let (frames, columns) = logits.shape();
        let labels = alphabet.labels().len();
        if columns != labels {
            let blank_was_added = alphabet.blank_was_added();
            return Err(Error::Shape { frames, columns, labels, blank_was_added });
        }
        let mut row = vec![0.0; columns];
        Ok(FrameReader {
            logits,
            frames: u32::try_from(frames).map_err(|_| Error::TooMany("frames in the clip"))?,
            blank: alphabet.blank(),
            holds_probabilities: holds_probabilities(logits, &mut row),
            row,
            log_total: 0.0,
            likely: Vec::new(),
        })
    }

    pub(crate) fn frames(&self) -> u32 {
        self.frames
    }

    /// Moves to `frame`, and finds its likely labels: those that reach `least_log_probability`, and
    /// the `least_count` best in any case.
    pub(crate) fn read(
        &mut self,
        frame: u32,
        least_log_probability: f32,
        least_count: usize,
    ) -> Result<(), Error> {
        let row = &mut self.row[..];
        self.logits.read(frame as usize, row);
        if is_padding(row) || self.holds_probabilities && row.iter().all(|&value| value == 0.0) {
            row.fill(f32::NEG_INFINITY);
            row[self.blank as usize] = 0.0;
        } else if self.holds_probabilities {
            row.iter_mut().for_each(|value| *value = value.ln());
        }
        let best = row.iter().fold(f32::NEG_INFINITY, |best, &value| best.max(value));
        let has_nan = row.iter().fold(false, |found, value| found | value.is_nan());
        if has_nan || best.is_infinite() {
            let is_at_fault = |value: &f32| value.is_nan() || !has_nan && *value == best;
            let column = row.iter().position(is_at_fault).unwrap_or(0);
            return Err(Error::NotFinite { frame: frame as usize, column, value: row[column] });
        }
        row.iter_mut().for_each(|value| *value -= best);
        let significant = row.iter().filter(|&&value| value > NEGLIGIBLE);
        self.log_total = significant.map(|value| value.exp()).sum::<f32>().ln();

        let by_falling_logit = |a: &u32, b: &u32| row[*b as usize].total_cmp(&row[*a as usize]);
        let least_logit = (least_log_probability + self.log_total).min(0.0);
        let reaching = (0..).zip(&*row).filter(|&(_, &value)| value >= least_logit);
        self.likely.clear();
        self.likely.extend(reaching.map(|(label, _)| label));
        self.likely.sort_unstable_by(by_falling_logit);
        if self.likely.len() < least_count {
            // The runners-up, by insertion: few labels displace one of the best so far.
            for (label, &value) in (0..).zip(&*row).filter(|&(_, &value)| value < least_logit) {
                if self.likely.len() == least_count {
                    if value <= row[self.likely[least_count - 1] as usize] {
                        continue;
                    }
                    self.likely.pop();
                }
                let better = self.likely.iter().take_while(|&&other| row[other as usize] >= value);
                self.likely.insert(better.count(), label);
            }
        }
        Ok(())
    }

    /// The current frame's likely labels, best first. There is at least one.
    #[inline]
    pub(crate) fn likely(&self) -> &[u32] {
        &self.likely
    }

    #[inline]
    pub(crate) fn log_probability(&self, label: u32) -> f64 {
        (self.row[label as usize] - self.log_total).max(LEAST_LOG_PROBABILITY).into()
    }
}

fn is_padding(row: &[f32]) -> bool {
    row.iter().all(|&value| value == PADDING)
}

/// Whether there are rows of probabilities, and nothing else but padding, which may be zeros.
fn holds_probabilities(logits: &dyn Logits, row: &mut [f32]) -> bool {
    let mut found = false;
    for frame in 0..logits.shape().0 {
        logits.read(frame, row);
        let sum: f32 = row.iter().sum();
        let is_distribution = (sum - 1.0).abs() < SUM_TOLERANCE;
        let fits = row.iter().all(|&value| value >= 0.0) && (is_distribution || sum == 0.0);
        if !fits && !is_padding(row) {
            return false;
        }
        found |= is_distribution;
    }
    found
}
