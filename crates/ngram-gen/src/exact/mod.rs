//! A step's distribution worked out in full: barred tokens, temperature, top-k and top-p.
//!
//! Most steps never come here, since the engine draws from the counts and rejects what is barred.
//! Invariant: what is cached is only ever what would be computed again, so caches change no text.

mod layers;
mod ranking;
mod tables;

use ngram_core::raw::{Children, Context, Counts, Node};
use ngram_core::{Order, Smoothing, WordId};

use self::layers::LayerCache;
use self::tables::Tables;
use crate::plan::{Plan, Shape};
use crate::position::{Choice, Position};
use crate::random::Random;

/// What each cache may hold, besides a share for each word of the vocabulary.
const CACHE_BYTES: usize = 64 << 20;
/// With less probability than this left, subtracting the barred tokens' loses too many digits.
const SAFE_REMAINDER: f64 = 1e-4;

#[derive(Default)]
pub(crate) struct Exact {
    serves: Option<Purpose>,
    tables: Tables,
    layers: LayerCache,
}

/// All that the cached values depend on, besides their keys.
#[derive(PartialEq)]
struct Purpose {
    model: u64,
    smoothing: Smoothing,
    order: Order,
    weights: Option<Vec<f64>>,
    shape: Shape,
    max_copy: Option<usize>,
}

impl Exact {
    /// Drops what was cached for other options or another model.
    pub(crate) fn prepare(&mut self, plan: &Plan<'_>) {
        let purpose = Some(Purpose {
            model: plan.model.instance(),
            smoothing: plan.estimator.smoothing(),
            order: plan.estimator.order(),
            weights: plan.options.weights.clone(),
            shape: plan.shape,
            max_copy: plan.limits.max_copy,
        });
        if self.serves != purpose {
            *self = Exact { serves: purpose, ..Exact::default() };
        }
    }

    /// `None` if every token is barred.
    #[inline(always)]
    pub(crate) fn draw(
        &mut self,
        plan: &Plan<'_>,
        at: &Position<'_>,
        random: &mut Random,
    ) -> Option<Choice> {
        if at.counted && at.copied.is_none() {
            self.tables.draw(plan, at, random)
        } else {
            self.layers.distribution(plan, at).draw(at, random)
        }
    }

    /// The chance of the token that makes `ngrams` with the contexts, from the unigram up.
    #[inline(always)]
    pub(crate) fn probability(
        &mut self,
        plan: &Plan<'_>,
        at: &Position<'_>,
        ngrams: &[Context],
    ) -> f64 {
        let is_neutral = plan.shape.is_neutral();
        let direct = match (at.copied, at.counted) {
            (None, true) if is_neutral => Some(relative_count(plan, at, ngrams)),
            (None, true) => Some(self.tables.probability(plan, at, ngrams)),
            (None, false) if is_neutral => smoothed(plan, at, ngrams),
            _ => None,
        };
        direct.unwrap_or_else(|| self.layers.distribution(plan, at).probability(at, ngrams))
    }
}

fn cache_limit(plan: &Plan<'_>) -> usize {
    CACHE_BYTES + 256 * plan.model.vocabulary().words() as usize
}

#[inline(always)]
fn relative_count(plan: &Plan<'_>, at: &Position<'_>, ngrams: &[Context]) -> f64 {
    let Some((length, allowed)) = at.longest_allowed(plan.model) else { return 0.0 };
    let Some(ngram) = ngrams.get(length) else { return 0.0 };
    let first = at.contexts[length].children.at(allowed.start);
    let allowed = Children { first, len: allowed.len() as u32 };
    let total = plan.model.levels()[length].sum(allowed, Counts::Raw);
    plan.model.raw_count(length + 1, ngram.node) as f64 / total as f64
}

/// The token's smoothed probability over that of all but the barred markers.
#[inline(always)]
fn smoothed(plan: &Plan<'_>, at: &Position<'_>, ngrams: &[Context]) -> Option<f64> {
    let (model, estimator) = (plan.model, &plan.estimator);
    let mut ends = model.ngrams_after(at.contexts, WordId::END);
    let mut unknowns = model.ngrams_after(at.contexts, model.vocabulary().unknown());
    let [mut own, mut end, mut unknown] = [estimator.floor(); 3];
    for (length, &context) in at.contexts.iter().enumerate() {
        let blend = estimator.blend(length, context, length == at.history);
        let interpolate = |ngram: Option<Node>, lower| {
            let count = ngram.map_or(0, |node| estimator.count(length, node));
            estimator.interpolate(length, &blend, count, lower)
        };
        own = interpolate(ngrams.get(length).map(|ngram| ngram.node), own);
        unknown = interpolate(unknowns.next(), unknown);
        end = if at.end_barred { interpolate(ends.next(), end) } else { 0.0 };
    }
    let remainder = 1.0 - end - unknown;
    (remainder > SAFE_REMAINDER).then(|| (own / remainder).min(1.0))
}
