//! Scoring many tokens at once, from a model of counts.
//!
//! The plain form is [`Estimator::step`](crate::LanguageModel::step), one token at a time. A
//! [`batch`] does the same arithmetic, and gives the same bits, for many tokens side by side. A
//! [`cache`] spares it the n-grams that come again and again. A [`stepper`] serves a caller that has
//! only one token at a time.

mod batch;
mod cache;
mod stepper;

use self::batch::Batch;
use self::cache::Cache;
use self::stepper::Stepper;
use crate::raw::LANES;
use crate::raw::cpu::accelerated;
use crate::{Estimator, Score, State, WordId};

/// A scorer makes its cache after this many tokens, so that a short text does not pay for it.
const TOKENS_BEFORE_CACHE: usize = 1 << 12;

/// Working memory for scoring with an [`Estimator`], up to 8 MiB. Keep one for each thread. It serves
/// any estimator, and is fastest if it keeps to one.
#[derive(Default)]
pub struct Scorer {
    batch: Option<Box<Batch>>,
    cache: Option<Cache>,
    stepper: Option<Stepper>,
    /// The [`Estimator::instance`] last served, and the tokens scored for it.
    estimator: u64,
    tokens: usize,
}

impl Scorer {
    /// Appends a score to `out` for each of `ids`.
    ///
    /// The first id has no history. A start marker opens a unit, and scores [`Score::START`].
    pub fn score(&mut self, estimator: &Estimator<'_>, ids: &[WordId], out: &mut Vec<Score>) {
        out.reserve(ids.len());
        self.for_each(estimator, ids, |_, score| out.push(score));
    }

    /// How many searches the cache has answered since it was made.
    pub fn cache_hits(&self) -> u64 {
        self.cache.as_ref().map_or(0, Cache::hits)
    }

    #[inline]
    pub(crate) fn for_each(
        &mut self,
        estimator: &Estimator<'_>,
        ids: &[WordId],
        mut each: impl FnMut(WordId, Score),
    ) {
        estimator.model().expect_tokens(ids.len());
        self.prepare_cache(estimator, ids.len());
        let batch = self.batch.get_or_insert_with(Batch::boxed);
        let mut done = 0;
        while done < ids.len() {
            // A batch begins with no history, so it goes over the last context's tokens again.
            let repeated = done.min(estimator.order().get() - 1);
            let first = done - repeated;
            let ids = &ids[first..ids.len().min(first + LANES)];
            let scores = batch.score(estimator, ids, self.cache.as_mut());
            for (&id, &score) in ids.iter().zip(scores).skip(repeated) {
                each(id, score);
            }
            done = first + ids.len();
        }
    }

    /// For any `word` but the start marker.
    #[inline]
    pub(crate) fn step(
        &mut self,
        estimator: &Estimator<'_>,
        state: &State,
        word: WordId,
    ) -> (Score, State) {
        self.prepare_cache(estimator, 1);
        accelerated(
            #[inline(always)]
            || {
                let is_there = |last: &State| last == state && last.history() == state.history();
                let stepper = match &mut self.stepper {
                    Some(stepper) if is_there(stepper.state()) => stepper,
                    other => other.insert(Stepper::new(estimator, state)),
                };
                (stepper.step(estimator, word, self.cache.as_mut()), stepper.state().clone())
            },
        )
    }

    fn prepare_cache(&mut self, estimator: &Estimator<'_>, tokens: usize) {
        if self.estimator != estimator.instance() {
            self.estimator = estimator.instance();
            self.tokens = 0;
            self.cache = None;
            self.stepper = None;
        }
        self.tokens = self.tokens.saturating_add(tokens);
        if self.tokens > TOKENS_BEFORE_CACHE && self.cache.is_none() {
            self.cache = Cache::new();
        }
    }
}
