//! The children of one context, likeliest first, with sums of their tempered weights.
//!
//! Each sum is kept relative to its own first term. It then lies between 1 and the number of terms
//! at any temperature, whichever tokens are taken out above it.

use std::cmp::Reverse;

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Blend, Counts};

use crate::plan::Plan;
use crate::position::Position;

/// Its probabilities are those after this context, as if there were no longer one.
pub(super) struct Ranking {
    /// By position among the children.
    probabilities: Vec<f64>,
    /// By position.
    pub(super) ranks: Vec<u32>,
    /// By rank.
    pub(super) positions: Vec<u32>,
    /// By rank, the logarithm of the probability.
    pub(super) logs: Vec<f64>,
    /// By rank, the weight of that token and all later ones, over its own.
    pub(super) tails: Vec<f64>,
    /// The same tokens in the ranking of the next shorter context, which this one overrides.
    pub(super) shadow: Subset,
}

/// Some tokens of a [`Ranking`].
#[derive(Default)]
pub(super) struct Subset {
    /// Ascending.
    pub(super) ranks: Vec<u32>,
    /// As [`Ranking::tails`], over these tokens only.
    pub(super) tails: Vec<f64>,
}

impl Ranking {
    /// `lower` is the ranking of the next shorter context, if `blend` leaves it anything.
    pub(super) fn new(
        plan: &Plan<'_>,
        at: &Position<'_>,
        length: usize,
        blend: &Blend,
        lower: Option<&Ranking>,
    ) -> Ranking {
        let (estimator, level) = (&plan.estimator, &plan.model.levels()[length]);
        let children = at.contexts[length].children;
        let mut probabilities = Vec::with_capacity(children.len as usize);
        let mut shadow = Vec::new();
        accelerated(
            #[inline(always)]
            || {
                for child in children.iter() {
                    let entry = level.entry(child);
                    let inherited = lower.map_or(estimator.floor(), |lower| {
                        let key = level.key(children, child) as usize;
                        shadow.extend(lower.ranks.get(key));
                        lower.probabilities.get(key).copied().unwrap_or(0.0)
                    });
                    let probability = if at.counted {
                        entry.count(Counts::Raw) as f64
                    } else {
                        let count = entry.count(estimator.counts(length));
                        estimator.interpolate(length, blend, count, inherited)
                    };
                    probabilities.push(probability.max(f64::MIN_POSITIVE));
                }
            },
        );
        let mut order: Vec<(f64, u32)> = probabilities.iter().copied().zip(0..).collect();
        if !order.is_empty() && at.can_end(plan.model, length) {
            // The end marker is the first child, and the last among ties.
            order.rotate_left(1);
        }
        order.sort_by_key(|&(probability, _)| Reverse(rounded(probability)));
        let mut ranks = vec![0; order.len()];
        for (rank, &(_, position)) in (0..).zip(&order) {
            ranks[position as usize] = rank;
        }
        let runs = order.chunk_by(|a, b| rounded(a.0) == rounded(b.0));
        let logs: Vec<f64> =
            runs.flat_map(|run| std::iter::repeat_n(libm::log(run[0].0), run.len())).collect();
        let power = plan.shape.power;
        Ranking {
            probabilities,
            ranks,
            positions: order.iter().map(|&(_, position)| position).collect(),
            tails: tails(logs.iter().copied(), power),
            logs,
            shadow: lower.map(|lower| Subset::new(lower, shadow, power)).unwrap_or_default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.positions.len()
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Ranking>() + 192 + self.len() * 32 + self.shadow.bytes()
    }
}

impl Subset {
    pub(super) fn new(ranking: &Ranking, mut ranks: Vec<u32>, power: f64) -> Subset {
        ranks.sort_unstable();
        ranks.dedup();
        let tails = tails(ranks.iter().map(|&rank| ranking.logs[rank as usize]), power);
        Subset { ranks, tails }
    }

    /// How many of the tokens come before `rank`.
    pub(super) fn before(&self, rank: usize) -> usize {
        self.ranks.partition_point(|&own| (own as usize) < rank)
    }

    pub(super) fn bytes(&self) -> usize {
        self.ranks.len() * 12
    }
}

/// Drops the last bits, in which equal probabilities differ if they were summed differently.
fn rounded(probability: f64) -> u64 {
    (probability.to_bits() + (1 << 15)) >> 16
}

fn tails(logs: impl DoubleEndedIterator<Item = f64>, power: f64) -> Vec<f64> {
    let (mut next_log, mut tail) = (f64::NEG_INFINITY, 0.0);
    let mut tails: Vec<f64> = logs
        .rev()
        .map(|log| {
            let ratio = if log == next_log { 1.0 } else { libm::exp(power * (next_log - log)) };
            (next_log, tail) = (log, 1.0 + ratio * tail);
            tail
        })
        .collect();
    tails.reverse();
    tails
}
