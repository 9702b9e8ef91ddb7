//! A step's distribution worked out in full: barred tokens, temperature, top-k and top-p.
//!
//! It is the distribution that [`Shape::apply`](crate::shape::Shape::apply) defines. Most steps never
//! come here, since a round draws from the counts and the lane rejects what is barred.

mod count_table;
mod layers;
mod ranking;
pub(super) mod rejection;

use ngram_core::WordId;
use ngram_core::raw::{Children, Context};

use self::count_table::CountTables;
use self::layers::Distribution;
use self::rejection::{Proposals, Rejection};
use super::position::{Choice, Position};
use super::reader::Source;
use crate::Error;
use crate::random::Random;

/// With less probability than this left, subtracting the barred tokens' loses too many digits.
const SAFE_REMAINDER: f64 = 1e-4;

#[derive(Default)]
pub(super) struct Exact {
    count_tables: CountTables,
    rejection: Rejection,
    /// Memory was refused. A round has no way to fail, so the engine looks here after it.
    pub(super) failure: Option<Error>,
}

impl Exact {
    /// `None` if every token is barred.
    #[inline(always)]
    pub(super) fn draw(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        random: &mut Random,
    ) -> Option<Choice> {
        let drawn = if at.is_unsmoothed && at.copied_run.is_none() {
            self.count_tables.draw(source, at, random)
        } else {
            Distribution::at(source, at).map(|distribution| distribution.draw(at, random))
        };
        self.or_default(drawn)
    }

    /// As [`Rejection::accepts`].
    #[inline(always)]
    pub(super) fn accepts(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        proposals: &Proposals,
        ngrams: &[Context],
        random: &mut Random,
    ) -> bool {
        let verdict = self.rejection.accepts(source, at, proposals, ngrams, random);
        self.or_default(verdict)
    }

    /// The chance of the token that makes `ngrams` with the contexts, from the unigram up.
    #[inline(always)]
    pub(super) fn probability(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        ngrams: &[Context],
    ) -> f64 {
        let is_neutral = source.plan.shape.is_neutral();
        let direct = match (at.copied_run, at.is_unsmoothed) {
            (None, true) if is_neutral => Some(Ok(relative_count(source, at, ngrams))),
            (None, true) => Some(self.count_tables.probability(source, at, ngrams)),
            (None, false) if is_neutral => smoothed(source, at, ngrams).map(Ok),
            _ => None,
        };
        let layered = || Ok(Distribution::at(source, at)?.probability(at, ngrams));
        self.or_default(direct.unwrap_or_else(layered))
    }

    #[inline(always)]
    fn or_default<T: Default>(&mut self, result: Result<T, Error>) -> T {
        result.unwrap_or_else(|error| {
            self.failure = Some(error);
            T::default()
        })
    }
}

#[inline(always)]
fn relative_count(source: &Source<'_>, at: &Position<'_>, ngrams: &[Context]) -> f64 {
    let Some((length, allowed)) = at.longest_allowed(source) else { return 0.0 };
    let Some(ngram) = ngrams.get(length) else { return 0.0 };
    let first = at.contexts[length].children.at(allowed.start);
    let level = source.raw_level(length);
    let total = level.sum(Children { first, len: allowed.len() as u32 });
    level.count(ngram.node) as f64 / total as f64
}

/// The token's smoothed probability over that of all but the barred markers.
#[inline(always)]
fn smoothed(source: &Source<'_>, at: &Position<'_>, ngrams: &[Context]) -> Option<f64> {
    let estimator = source.estimator;
    let of_word = |word| {
        let ngrams = source.model.ngrams_after(at.contexts, word);
        estimator.probability_of_ngrams(at.contexts, at.history, ngrams)
    };
    let nodes = ngrams.iter().map(|ngram| ngram.node);
    let own = estimator.probability_of_ngrams(at.contexts, at.history, nodes);
    let end = if at.is_end_barred { of_word(WordId::END) } else { 0.0 };
    let remainder = 1.0 - end - of_word(source.model.vocabulary().unknown());
    (remainder > SAFE_REMAINDER).then(|| (own / remainder).min(1.0))
}
