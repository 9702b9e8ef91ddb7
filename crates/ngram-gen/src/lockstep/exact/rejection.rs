//! Temperature, top-k and top-p on a smoothed distribution, by rejection sampling.
//!
//! Working out a [`Distribution`] ranks the children of every context that the text meets, which on
//! a large model takes 30 to 50 times as long as a plain draw. So a round proposes a token by the
//! plain draw, and this module accepts it with a chance that makes the result exact. On 33 million
//! words that is 2 to 6 times as fast.
//!
//! | control | a token of probability P is accepted |
//! |---|---|
//! | temperature below 1 | with the chance (P / highest) ^ (power - 1) |
//! | temperature above 1 | likewise, but some proposals are uniform, since rare tokens gain |
//! | top-k, top-p | if the tokens likelier than it are too few, or weigh too little, to shut it out |
//!
//! The last needs a ranking only of the *base*: the longest context with many children, which is
//! frequent and so stays in the cache. The longer contexts change the probabilities of few tokens.
//! Often that cannot matter, and otherwise those tokens are listed.

use std::convert::Infallible;

use arrayvec::ArrayVec;
use ngram_core::Order;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Blend, Context};

use super::layers::{Distribution, Measure};
use crate::Error;
use crate::cache::{Cached, Key, Kind};
use crate::lockstep::position::Position;
use crate::lockstep::reader::Source;
use crate::plan::Plan;
use crate::random::Random;
use crate::shape::TIE;

/// Beyond these, so few proposals would be accepted that working the step out is faster.
const MAX_POWER: f64 = 4.0;
const MIN_TOP_K: u64 = 3;
/// A context can be the base if it has more children than this, or than an eighth of the words.
const BASE_CHILDREN: u32 = 512;
/// The highest count among more children than this is found and cached, not just bounded.
const BOUNDED_CHILDREN: u32 = 16;

/// Whether smoothed steps of `plan` are drawn by rejection.
pub(in crate::lockstep) fn suits(plan: &Plan) -> bool {
    let shape = plan.shape;
    // It uses random numbers in its own way, and a model of version 1 must keep its samples.
    plan.counts.as_ref().is_some_and(|model| model.format_version() > 1)
        && !shape.is_neutral()
        && plan.max_copy.is_none()
        && shape.power <= MAX_POWER
        && shape.top_k >= MIN_TOP_K
        && (shape.top_k == u64::MAX || shape.top_p == 1.0)
}

/// What all proposals for one step share. A lane keeps it.
#[derive(Default)]
pub(in crate::lockstep) struct Proposals {
    /// By context length.
    blends: ArrayVec<Blend, { Order::MAX }>,
    /// No token is likelier. It is only worked out for a temperature below 1.
    highest: f64,
}

/// One thread's buffers.
#[derive(Default)]
pub(super) struct Rejection {
    /// The children of the context just longer than the base.
    overriding: Vec<Overriding>,
    /// The keys and counts of one context's children.
    children: Vec<(u32, u64)>,
    /// For each child of one context, and of the next longer one, its place in `overriding`.
    places: [Vec<usize>; 2],
}

/// A token whose probability the contexts longer than the base raise.
#[derive(Clone, Copy)]
struct Overriding {
    /// What the base alone gives it, after backing off.
    inherited: f64,
    probability: f64,
    /// Its probability after the longest context listed so far.
    lower: f64,
}

struct HighestCount(u64);

impl Proposals {
    /// Starts a step.
    #[inline(always)]
    pub(in crate::lockstep) fn begin(&mut self, source: &Source<'_>, at: &Position<'_>) {
        let estimator = source.estimator;
        self.blends.clear();
        self.highest = estimator.floor();
        for (length, &context) in at.contexts.iter().enumerate() {
            let blend = estimator.blend(length, context, length == at.history);
            self.blends.push(blend);
            if source.plan.shape.power > 1.0 {
                // The discounts may leave more of a count of 1 or 2 than of a higher one.
                let highest_count = highest_count(source, length, context, &blend);
                let counts = [1, 2, highest_count].map(|count| count.min(highest_count));
                let with = |count| estimator.interpolate(length, &blend, count, self.highest);
                self.highest = counts.map(with).into_iter().fold(0.0, f64::max);
            }
        }
    }

    /// The product of the back-off weights of the contexts longer than `length`.
    fn backoff_to(&self, length: usize) -> f64 {
        self.blends[length + 1..].iter().map(|blend| blend.backoff).product()
    }
}

/// No child of `context` has a higher count.
#[inline(always)]
fn highest_count(source: &Source<'_>, length: usize, context: Context, blend: &Blend) -> u64 {
    let children = context.children;
    if children.len <= BOUNDED_CHILDREN {
        return (blend.total + 1).saturating_sub(children.len.into());
    }
    let plan = source.plan;
    let key = Key::new(Kind::HighestCount, plan.digests.smoothing, length as u64, context.node.0);
    let Ok(highest) = plan.caches.distributions.get_or_make(
        key,
        #[inline(always)]
        || {
            let mut highest = 0;
            let visit = |_, count: u64| highest = count.max(highest);
            source.level(length).for_each_count(children, 0..children.len, visit);
            Ok::<_, Infallible>(HighestCount(highest))
        },
    );
    highest.0
}

impl Cached for HighestCount {
    fn bytes(&self) -> usize {
        0
    }
}

impl Rejection {
    /// Whether to accept the proposed token, which is allowed and makes `ngrams` with the contexts.
    #[inline(always)]
    pub(super) fn accepts(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        proposals: &Proposals,
        ngrams: &[Context],
        random: &mut Random,
    ) -> Result<bool, Error> {
        let shape = source.plan.shape;
        let mut probability = source.estimator.floor();
        for (length, blend) in proposals.blends.iter().enumerate() {
            let count =
                ngrams.get(length).map_or(0, |ngram| source.level(length).count(ngram.node));
            probability = source.estimator.interpolate(length, blend, count, probability);
        }
        let passes_temperature = if shape.power > 1.0 {
            let ratio = probability / proposals.highest;
            random.fraction() * ratio < shape.temper(ratio)
        } else if shape.power < 1.0 {
            // The proposals follow the tangent of P ^ power at the uniform probability.
            let ratio = probability * source.floor_tokens() as f64;
            random.fraction() * (1.0 - shape.power + shape.power * ratio) < shape.temper(ratio)
        } else {
            true
        };
        if !passes_temperature || !shape.truncates() {
            return Ok(passes_temperature);
        }
        // No more than 1 / P tokens are as likely, and this one's own probability follows the rest.
        let is_surely_kept = match shape.top_k {
            u64::MAX => shape.power == 1.0 && probability > (1.0 - shape.top_p) + 1e-9,
            top_k => probability * top_k as f64 > 1.0,
        };
        if is_surely_kept {
            return Ok(true);
        }
        match self.is_kept(source, at, proposals, probability)? {
            Some(is_kept) => Ok(is_kept),
            None => Ok(Distribution::at(source, at)?.probability(at, ngrams) > 0.0),
        }
    }

    /// Whether top-k or top-p keeps a token of `probability`. `None` if the cut falls among the
    /// tokens that tie with it.
    fn is_kept(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        proposals: &Proposals,
        probability: f64,
    ) -> Result<Option<bool>, Error> {
        let shape = source.plan.shape;
        let measure = if shape.top_p < 1.0 { Measure::Weight } else { Measure::Tokens };
        let many = BASE_CHILDREN.min(source.model.vocabulary().words() / 8);
        let base_length = at.contexts.iter().rposition(|context| context.children.len > many);
        let base_length = base_length.unwrap_or(0);
        let base_position = Position { contexts: &at.contexts[..=base_length], ..*at };
        let base = Distribution::uncut(source, &base_position, measure)?;
        let backoff = proposals.backoff_to(base_length);
        let overridden = at.contexts.get(base_length + 1).map_or(0, |context| context.children.len);

        // Weights are relative to that of the proposed token.
        let measure_of = |other: f64| match measure {
            Measure::Tokens => 1.0,
            Measure::Weight => shape.temper(other / probability),
        };
        let base_scale = measure_of(backoff * base.highest());
        let base_above = |least: f64| base_scale * base.measure_above(least / backoff, measure);
        let above_ties = probability * (1.0 + TIE);
        let below_ties = probability * (1.0 - TIE);

        if measure == Measure::Tokens {
            // The longer contexts only raise probabilities.
            let likelier = base_above(above_ties);
            if likelier >= shape.top_k as f64 {
                return Ok(Some(false));
            }
        } else if shape.power == 1.0 {
            // Each overridden token takes at most `low` from the probability that lies below `low`.
            let spare = 1.0 - shape.top_p;
            let low = below_ties.min(spare / 4.0 / f64::from(overridden));
            let below_low = (base_scale * base.total() - base_above(low)) * probability;
            if probability + below_low - f64::from(overridden) * low > spare + 1e-9 {
                return Ok(Some(true));
            }
        }

        accelerated(
            #[inline(always)]
            || self.list_overriding(source, at, proposals, &base, base_length),
        );
        let change_above = |least: f64| {
            let part = |other: f64| if other > least { measure_of(other) } else { 0.0 };
            let changes = self.overriding.iter();
            changes.map(|token| part(token.probability) - part(token.inherited)).sum::<f64>()
        };
        let limit = match measure {
            Measure::Tokens => shape.top_k as f64,
            Measure::Weight => shape.nucleus(base_scale * base.total() + change_above(0.0)),
        };
        Ok(if base_above(below_ties) + change_above(below_ties) - 1.0 < limit {
            Some(true)
        } else if base_above(above_ties) + change_above(above_ties) >= limit {
            Some(false)
        } else {
            None
        })
    }

    /// Lists the allowed tokens that follow a context longer than the base.
    #[inline(always)]
    fn list_overriding(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        proposals: &Proposals,
        base: &Distribution,
        base_length: usize,
    ) {
        let Rejection { overriding, children, places: [places, longer_places] } = self;
        overriding.clear();
        for length in base_length + 1..at.contexts.len() {
            // Read apart from their use, so that the cache misses in the base overlap.
            children.clear();
            let visit = |key, count| children.push((key, count));
            source.level(length).for_each_child(at.contexts[length].children, visit);
            longer_places.clear();
            if length == base_length + 1 {
                let backoff = proposals.backoff_to(base_length);
                overriding.extend(children.iter().map(|&(key, _)| {
                    let lower = base.probability_of_child(key);
                    Overriding { inherited: backoff * lower, probability: 0.0, lower }
                }));
                longer_places.extend(0..children.len());
            } else {
                // Only a damaged file has a key past the end.
                let place = |key: u32| places.get(key as usize).copied().unwrap_or(0);
                longer_places.extend(children.iter().map(|&(key, _)| place(key)));
            }
            let blend = &proposals.blends[length];
            let backoff = proposals.backoff_to(length);
            for (&(_, count), &place) in children.iter().zip(&*longer_places) {
                if let Some(token) = overriding.get_mut(place) {
                    token.lower = source.estimator.interpolate(length, blend, count, token.lower);
                    token.probability = backoff * token.lower;
                }
            }
            std::mem::swap(places, longer_places);
        }
        if !overriding.is_empty() {
            let allowed = at.allowed(source, base_length + 1);
            overriding.truncate(allowed.end as usize);
            overriding.drain(..overriding.len().min(allowed.start as usize));
        }
    }
}
