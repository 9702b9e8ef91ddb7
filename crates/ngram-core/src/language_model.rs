//! What every kind of model can do. Scoring, listing, sampling and decoding are written against
//! this, so a new kind of model needs no edit to any of them.

use std::fmt::Debug;
use std::hash::Hash;

use crate::{Estimator, Lexicon, Order, WordId};

/// A model that gives the probability of a word after the words before it.
///
/// Only [`order`](Self::order), [`empty`](Self::empty) and [`step`](Self::step) must be written.
/// The other methods are defined by those, and a model overrides them to go faster.
///
/// ```no_run
/// use ngram_core::{LanguageModel, WordId};
///
/// fn log10_probability(model: &impl LanguageModel, words: &[&str]) -> f64 {
///     let mut state = model.begin();
///     let mut total = 0.0;
///     for id in words.iter().map(|word| model.id(word)).chain([WordId::END]) {
///         let (score, next) = model.step(&state, id);
///         total += score.log10();
///         state = next;
///     }
///     total
/// }
/// ```
pub trait LanguageModel: Lexicon {
    /// All that the model remembers of a text. It is small and does not allocate. Equal states
    /// give every continuation the same score, so a search may merge them.
    type State: Clone + Debug + Eq + Hash + Send + Sync;

    /// One thread's working memory for [`score_each`](Self::score_each); `()` if none is needed.
    type Scratch: Default + Send;

    /// The longest n-gram used: a score depends on at most this many tokens less 1 before it.
    fn order(&self) -> Order;

    /// The state with no history at all, not even the start marker.
    fn empty(&self) -> Self::State;

    /// The score of `word` after `state`, and the state after it.
    ///
    /// The start marker is never predicted. It forgets the history, and scores [`Score::START`].
    fn step(&self, state: &Self::State, word: WordId) -> (Score, Self::State);

    /// As [`step`](Self::step), for a caller that follows a long text a token at a time. A model
    /// overrides this to keep in `scratch` what one step can hand to the next.
    #[inline]
    fn step_with(
        &self,
        _scratch: &mut Self::Scratch,
        state: &Self::State,
        word: WordId,
    ) -> (Score, Self::State) {
        self.step(state, word)
    }

    /// What a reader of ARPA files, such as KenLM, gives a start marker that is scored like a word:
    /// its own probability there, times the back-off weights of all contexts of `state`.
    fn score_of_start(&self, _state: &Self::State) -> Score {
        Score::START
    }

    /// The state at the start of a unit.
    fn begin(&self) -> Self::State {
        self.step(&self.empty(), self.start()).1
    }

    /// The state after `ids`, of which the first has no history.
    fn state_after(&self, ids: &[WordId]) -> Self::State {
        ids.iter().fold(self.empty(), |state, &id| self.step(&state, id).1)
    }

    /// Replaces the contents of `out` with each token whose probability after `state` is above 0,
    /// in order of id. The unknown word and the end marker are among them.
    fn distribution(&self, state: &Self::State, out: &mut Vec<(WordId, f64)>) {
        let all = self.predicted_ids().map(|id| (id, self.step(state, id).0.probability()));
        out.clear();
        out.extend(all.filter(|&(_, probability)| probability > 0.0));
    }

    /// Passes each of `ids` to `each` with its score, as stepping from [`empty`](Self::empty)
    /// would. `ids` may hold many units. A model overrides this to overlap its cache misses.
    #[inline]
    fn score_each(
        &self,
        _scratch: &mut Self::Scratch,
        ids: &[WordId],
        mut each: impl FnMut(WordId, Score),
    ) {
        let mut state = self.empty();
        for &id in ids {
            let (score, next) = self.step(&state, id);
            each(id, score);
            state = next;
        }
    }

    /// Appends the result of [`step`](Self::step) to `out` for each of `steps`, which are
    /// independent, as the hypotheses of a beam search are.
    fn step_each(&self, steps: &[(&Self::State, WordId)], out: &mut Vec<(Score, Self::State)>) {
        out.extend(steps.iter().map(|&(state, word)| self.step(state, word)));
    }

    /// False if the scores are not probabilities, so that a perplexity would mean nothing.
    fn gives_probabilities(&self) -> bool {
        true
    }

    /// The counts behind the probabilities, if the model has any. Queries show them.
    fn estimator(&self) -> Option<&Estimator<'_>> {
        None
    }
}

/// What a model makes of one token.
///
/// Counts give a probability, and ARPA and KenLM files give its logarithm. Converting one to the
/// other costs as much as finding it, so a score keeps the form that it came in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// The probability is `factor * 10^exponent`.
    factor: f64,
    exponent: f32,
    /// The length of the longest n-gram of the model that ends with the token; 0 if there is none.
    pub matched: u8,
}

impl Score {
    /// The score of a start marker: probability 1.
    pub const START: Score = Score::from_probability(1.0, 1);

    /// A score given as a probability.
    #[inline(always)]
    pub const fn from_probability(probability: f64, matched: u8) -> Score {
        Score { factor: probability, exponent: 0.0, matched }
    }

    /// A score given as a base-10 logarithm.
    #[inline(always)]
    pub const fn from_log10(log10: f32, matched: u8) -> Score {
        Score { factor: 1.0, exponent: log10, matched }
    }

    /// The token's probability.
    #[inline(always)]
    pub fn probability(self) -> f64 {
        if self.exponent == 0.0 {
            return self.factor;
        }
        // Mixtures are stored and samples drawn by this, and C libraries differ in the last bit.
        libm::exp(f64::from(self.exponent) * std::f64::consts::LN_10)
    }

    /// The base-10 logarithm of the token's probability.
    #[inline(always)]
    pub fn log10(self) -> f64 {
        if self.factor == 1.0 { self.exponent.into() } else { log10(self.factor) }
    }
}

/// A product of scores that cannot underflow. It takes a logarithm only when it must, about once in
/// a hundred factors.
#[derive(Clone, Copy, Debug)]
pub struct ScoreProduct {
    /// The product is `factor * 10^exponent`.
    factor: f64,
    exponent: f64,
}

impl ScoreProduct {
    /// The product of no scores.
    pub const ONE: ScoreProduct = ScoreProduct { factor: 1.0, exponent: 0.0 };

    /// Multiplies `score` in.
    #[inline(always)]
    pub fn multiply(&mut self, score: Score) {
        let factor = self.factor * score.factor;
        if factor > 1e-280 {
            self.factor = factor;
            self.exponent += f64::from(score.exponent);
        } else {
            crate::raw::cpu::cold_path();
            *self = ScoreProduct { factor: 1.0, exponent: self.log10() + score.log10() };
        }
    }

    /// The base-10 logarithm of the product.
    #[inline(always)]
    pub fn log10(self) -> f64 {
        self.exponent + log10(self.factor)
    }
}

/// By way of the natural logarithm, which C libraries compute faster.
#[inline(always)]
fn log10(value: f64) -> f64 {
    value.ln() * std::f64::consts::LOG10_E
}
