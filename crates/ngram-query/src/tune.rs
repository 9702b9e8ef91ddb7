//! The best weights for `mix`, by expectation-maximisation.
//!
//! A mix shares the weight of unseen orders among the others in proportion. That is the same as a
//! chain of choices from the longest seen order down: order k is taken with the chance
//! `w[k] / (w[0] + ... + w[k])`, whatever is seen above it. Those chances are what EM fits, since
//! in them the M-step is a plain ratio.

use ngram_core::raw::Suffixes;
use ngram_core::raw::cpu::accelerated;
use ngram_core::{Estimator, Model, Order, Score, ScoreProduct, Scorer, Smoothing};
use serde::Serialize;

use crate::likelihood::perplexity;
use crate::stream::{Passage, stream};
use crate::{Error, Input, Run};

/// EM stops when a round gains less than this in mean log10 probability.
const CONVERGED: f64 = 1e-9;
const MAX_ROUNDS: usize = 1000;
/// No chance gets nearer than this to 0 or 1, so that every token keeps a probability.
const MARGIN: f64 = 1e-9;

/// The weights that suit a text best.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Tuned {
    /// The floor's, then one for each order. They sum to 1.
    pub weights: Vec<f64>,
    /// The text's perplexity with them.
    pub perplexity: f64,
}

/// Fits the weights of a mix at `order`, by default the model's, to a held-out text. It holds up
/// to four bytes for each token and order.
pub fn tune(
    model: &Model,
    input: Input,
    order: Option<Order>,
    run: Run<'_>,
) -> Result<Tuned, Error> {
    let order = model.order_or_own(order)?.get();
    let estimator = Estimator::new(model, Smoothing::Fallback, Order::new(order), None)?;
    let mut evidence = Vec::new();
    let work = |_: &mut Scorer, passage| {
        accelerated(
            #[inline(always)]
            || Evidence::of(&estimator, &passage),
        )
    };
    stream(&estimator, input, run, work, |part| {
        evidence.push(part);
        Ok(())
    })?;

    let floor = estimator.floor();
    let tokens = evidence.iter().map(Evidence::tokens).sum();
    // The chances of equal weights.
    let mut chances: Vec<f64> = (1..=order).map(|k| 1.0 / (k + 1) as f64).collect();
    let mut now = expectation(&evidence, floor, &chances, run)?;
    for _ in 0..MAX_ROUNDS {
        for (k, chance) in chances.iter_mut().enumerate().filter(|&(k, _)| now.offered[k] > 0.0) {
            *chance = (now.taken[k] / now.offered[k]).clamp(MARGIN, 1.0 - MARGIN);
        }
        let before = std::mem::replace(&mut now, expectation(&evidence, floor, &chances, run)?);
        let gain = (now.log10 - before.log10) / tokens as f64;
        if gain < CONVERGED || gain.is_nan() {
            break;
        }
    }

    let mut weights = vec![1.0];
    for chance in chances {
        weights.iter_mut().for_each(|weight| *weight *= 1.0 - chance);
        weights.push(chance);
    }
    Ok(Tuned { weights, perplexity: perplexity(now.log10, tokens) })
}

/// What each order says of the tokens of one passage.
struct Evidence {
    /// `by_seen[n - 1]` has the tokens whose context is seen at `n` orders: for each, its relative
    /// count at those orders.
    by_seen: Vec<Vec<f32>>,
}

impl Evidence {
    /// `estimator` is `fallback`, whose step at each context gives the relative count there.
    #[inline(always)]
    fn of(estimator: &Estimator<'_>, passage: &Passage) -> Evidence {
        let model = estimator.model();
        let order = estimator.order();
        let mut by_seen = vec![Vec::new(); order.get()];
        let mut suffixes = Suffixes::empty(model, order);
        for (at, &id) in passage.ids.iter().enumerate() {
            if id == model.vocabulary().start() {
                suffixes = Suffixes::start(model, order);
                continue;
            }
            let ngrams = suffixes.all_ngrams(model, id);
            let contexts = suffixes.contexts();
            if at >= passage.carried {
                // The whole history also serves the orders that it is too short for.
                let is_full = contexts.len() > suffixes.history();
                let seen = if is_full { order.get() } else { contexts.len() };
                for length in (0..seen).map(|length| length.min(contexts.len() - 1)) {
                    let blend = estimator.blend(length, contexts[length], false);
                    let count = ngrams.get(length).map_or(0, |&node| estimator.count(length, node));
                    by_seen[seen - 1]
                        .push(estimator.interpolate(length, &blend, count, 0.0) as f32);
                }
            }
            suffixes.advance_by(model, &ngrams);
        }
        by_seen.iter_mut().for_each(Vec::shrink_to_fit);
        Evidence { by_seen }
    }

    fn tokens(&self) -> u64 {
        self.by_seen.iter().zip(1..).map(|(rows, seen)| rows.len() as u64 / seen).sum()
    }

    fn expectation(&self, floor: f64, chances: &[f64]) -> Expectation {
        let mut sums = Expectation::default();
        let mut product = ScoreProduct::ONE;
        for (rows, seen) in self.by_seen.iter().zip(1..) {
            let mut weights = [0.0; Order::MAX];
            let mut floor_weight = 1.0;
            for k in (0..seen).rev() {
                weights[k] = floor_weight * chances[k];
                floor_weight *= 1.0 - chances[k];
            }
            // Each order's, and the floor's, sum of its estimate over the mixed probability.
            let mut ratios = [0.0; Order::MAX];
            let mut floor_ratio = 0.0;
            for row in rows.chunks_exact(seen) {
                let mixed = row.iter().zip(&weights).map(|(&p, weight)| f64::from(p) * weight);
                let probability = floor * floor_weight + mixed.sum::<f64>();
                product.multiply(Score::from_probability(probability, 0));
                let inverse = probability.recip();
                floor_ratio += floor * inverse;
                ratios.iter_mut().zip(row).for_each(|(sum, &p)| *sum += f64::from(p) * inverse);
            }
            let mut offered = floor_weight * floor_ratio;
            for k in 0..seen {
                offered += weights[k] * ratios[k];
                sums.taken[k] += weights[k] * ratios[k];
                sums.offered[k] += offered;
            }
        }
        Expectation { log10: product.log10(), ..sums }
    }
}

/// For each order, how many tokens are expected to have come down to it, and to have taken it.
#[derive(Default)]
struct Expectation {
    offered: [f64; Order::MAX],
    taken: [f64; Order::MAX],
    log10: f64,
}

/// The E-step over the whole text.
fn expectation(
    evidence: &[Evidence],
    floor: f64,
    chances: &[f64],
    run: Run<'_>,
) -> Result<Expectation, Error> {
    let mut total = Expectation::default();
    let work = |(): &mut (), part: &Evidence| Ok(part.expectation(floor, chances));
    run.in_order(evidence.iter(), work, |part| {
        for k in 0..chances.len() {
            total.offered[k] += part.offered[k];
            total.taken[k] += part.taken[k];
        }
        total.log10 += part.log10;
        Ok(())
    })?;
    Ok(total)
}
