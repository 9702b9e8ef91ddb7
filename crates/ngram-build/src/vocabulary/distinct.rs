//! Estimating the number of distinct words in constant memory, from the k smallest of their hashes.

use std::collections::BTreeMap;

/// The k of the method. It gives a standard error of 1.6%.
const SAMPLE_WORDS: usize = 4096;
/// Five standard errors, so that a bound worked out from the estimate is enough.
const SAFETY_FACTOR: f64 = 1.08;

pub(super) struct DistinctWords {
    /// The hash and the length of every word whose hash is below `hash_limit`.
    sample: BTreeMap<u64, usize>,
    hash_limit: u64,
}

impl DistinctWords {
    pub(super) fn new() -> DistinctWords {
        DistinctWords { sample: BTreeMap::new(), hash_limit: u64::MAX }
    }

    pub(super) fn add(&mut self, hash: u64, word_bytes: usize) {
        if hash < self.hash_limit {
            self.sample.insert(hash, word_bytes);
            if self.sample.len() > SAMPLE_WORDS
                && let Some((largest, _)) = self.sample.pop_last()
            {
                self.hash_limit = largest;
            }
        }
    }

    /// The number of distinct words, on the high side.
    pub(super) fn words(&self) -> u64 {
        self.scale_up(self.sample.len())
    }

    /// Their bytes, on the high side.
    pub(super) fn text_bytes(&self) -> u64 {
        self.scale_up(self.sample.values().sum())
    }

    fn scale_up(&self, in_sample: usize) -> u64 {
        (in_sample as f64 * SAFETY_FACTOR * u64::MAX as f64 / self.hash_limit as f64) as u64
    }
}
