//! Checking that a model's rows could have come from a text, which the file's checksums do not show.
//!
//! The passes rely on two things:
//!
//! 1. The windows that end with a word weigh as much as its count.
//! 2. Windows overlap. The last N - 1 tokens of a window are the first N - 1 of the next, unless the
//!    unit ends there. So each run of N - 1 tokens weighs the same in both roles.
//!
//! Each says that two weighted sets are equal, so their weighted sums of hashes must be.

use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;

use crate::counting::Counting;
use crate::counting::rows::{END_MARKER, MAX_LIMBS, RowLayout, masked};

/// One thread's sums over the windows of one model.
#[derive(Clone)]
pub(super) struct RowChecksums {
    /// Odd, and drawn anew for each model, so that no file can be made to pass.
    hash_key: u64,
    /// Selects a window's last N - 1 tokens, which are its first fields.
    last_tokens_mask: [u64; MAX_LIMBS],
    start_marker: u32,
    /// The sum over each window's last token.
    words_sum: u64,
    /// The sum over each window's last N - 1 tokens, less that over its first N - 1.
    overlaps_sum: u64,
}

impl RowChecksums {
    pub(super) fn new(counting: &Counting<'_>) -> RowChecksums {
        RowChecksums {
            hash_key: RandomState::new().hash_one(()) | 1,
            last_tokens_mask: counting.layout.fields_mask(counting.order() - 1),
            start_marker: counting.partition.start_marker(),
            words_sum: 0,
            overlaps_sum: 0,
        }
    }

    /// Adds a window of final ids, the last token first.
    #[inline(always)]
    pub(super) fn add<const W: usize>(&mut self, layout: RowLayout, window: [u64; W], weight: u64) {
        let last = layout.first_field(&window);
        let last_tokens = self.hash(masked(window, &self.last_tokens_mask));
        let first_tokens = self.hash(layout.without_first_field(window));
        let difference = select_unpredictable(last == END_MARKER, 0, last_tokens)
            .wrapping_sub(select_unpredictable(last == self.start_marker, 0, first_tokens));
        self.overlaps_sum = self.overlaps_sum.wrapping_add(difference.wrapping_mul(weight));
        self.words_sum = self.words_sum.wrapping_add(self.hash([last.into()]).wrapping_mul(weight));
    }

    /// Whether the windows of all `threads`, which began as clones of one, fit each other and the
    /// `counts` of the final ids.
    pub(super) fn are_consistent(
        threads: &[RowChecksums],
        counts: impl Iterator<Item = (u32, u64)>,
    ) -> bool {
        let expected = counts.map(|(id, count)| threads[0].hash([id.into()]).wrapping_mul(count));
        let total = |sum: fn(&Self) -> u64| threads.iter().map(sum).fold(0, u64::wrapping_add);
        total(|thread| thread.words_sum) == expected.fold(0, u64::wrapping_add)
            && total(|thread| thread.overlaps_sum) == 0
    }

    #[inline(always)]
    fn hash<const W: usize>(&self, limbs: [u64; W]) -> u64 {
        let mix = |value: u64| {
            let product = u128::from(value) * u128::from(self.hash_key);
            product as u64 ^ (product >> 64) as u64
        };
        mix(limbs.into_iter().fold(self.hash_key, |hash, limb| mix(hash ^ limb)))
    }
}
