//! The discounts of modified Kneser-Ney (Chen and Goodman 1998).

use serde::{Deserialize, Serialize};

/// How many n-grams of one order have the counts 1, 2, 3 and 4.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CountOfCounts(pub [u64; 4]);

/// What is taken off a count of 1, of 2, and of 3 or more.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Discounts(pub [f64; 3]);

impl Discounts {
    /// Used where a corpus is too small or too regular to give valid discounts.
    const DEFAULT: Discounts = Discounts([0.5, 1.0, 1.5]);

    /// D(k) = k - (k + 1) Y n(k + 1) / n(k), where Y = n(1) / (n(1) + 2 n(2)).
    pub fn estimate(counts: CountOfCounts) -> Discounts {
        let n = counts.0.map(|count| count as f64);
        let y = n[0] / (n[0] + 2.0 * n[1]);
        let discounts = [1, 2, 3].map(|k| k as f64 - (k + 1) as f64 * y * n[k] / n[k - 1]);
        // A discount of 0 would leave nothing for unseen words. NaN fails the test too.
        let valid = discounts.iter().zip([1.0, 2.0, 3.0]).all(|(&d, k)| d > 0.0 && d <= k);
        if valid { Discounts(discounts) } else { Self::DEFAULT }
    }

    /// The discount of `count`, which is at least 1.
    #[inline(always)]
    pub fn of(&self, count: u64) -> f64 {
        self.0[count.wrapping_sub(1).min(2) as usize]
    }
}
