//! Adding up the scores of a text.

use std::ops::AddAssign;

use ngram_core::raw::cpu::cold_path;
use ngram_core::{LanguageModel, Lexicon, Score, ScoreProduct, WordId};
use serde::Serialize;

/// How well a model predicts a text. A probability of 0 makes the figures infinite. Scores that
/// are not probabilities have no perplexity, which is then NaN. JSON shows both as null.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Evaluation {
    /// The perplexity of all the tokens.
    pub perplexity: f64,
    /// The perplexity without the unknown words.
    pub perplexity_known: f64,
    /// The tokens scored, end markers included.
    pub tokens: u64,
    /// How many of them the model lacks.
    pub unknown: u64,
    /// The logarithm of the text's probability.
    pub log10_probability: f64,
}

pub(crate) fn perplexity(log10_probability: f64, tokens: u64) -> f64 {
    10f64.powf(-log10_probability / tokens as f64)
}

/// The sums behind an [`Evaluation`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Sums {
    tokens: u64,
    unknown: u64,
    log10_known: f64,
    log10_unknown: f64,
}

impl Sums {
    /// Those of one token that the model has.
    pub(crate) fn of_known(score: Score) -> Sums {
        Sums { tokens: 1, log10_known: score.log10(), ..Sums::default() }
    }

    pub(crate) fn log10_probability(&self) -> f64 {
        self.log10_known + self.log10_unknown
    }

    pub(crate) fn evaluation(&self, model: &impl LanguageModel) -> Evaluation {
        let perplexity = if model.gives_probabilities() { perplexity } else { |_, _| f64::NAN };
        Evaluation {
            perplexity: perplexity(self.log10_probability(), self.tokens),
            perplexity_known: perplexity(self.log10_known, self.tokens - self.unknown),
            tokens: self.tokens,
            unknown: self.unknown,
            log10_probability: self.log10_probability(),
        }
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Sums) {
        self.tokens += other.tokens;
        self.unknown += other.unknown;
        self.log10_known += other.log10_known;
        self.log10_unknown += other.log10_unknown;
    }
}

/// [`Sums`] in the making.
pub(crate) struct Adder {
    unknown: WordId,
    start: WordId,
    known: ScoreProduct,
    sums: Sums,
}

impl Adder {
    pub(crate) fn new(model: &impl Lexicon) -> Adder {
        Adder {
            unknown: model.unknown(),
            start: model.start(),
            known: ScoreProduct::ONE,
            sums: Sums::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, id: WordId, score: Score) {
        if id == self.unknown {
            cold_path();
            self.sums.unknown += 1;
            self.sums.log10_unknown += score.log10();
        } else {
            // A start marker's probability is 1.
            self.known.multiply(score);
        }
        self.sums.tokens += u64::from(id != self.start);
    }

    /// The sums so far. It starts again from nothing.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Sums {
        let known = std::mem::replace(&mut self.known, ScoreProduct::ONE);
        Sums { log10_known: known.log10(), ..std::mem::take(&mut self.sums) }
    }
}

/// The sums of each of the texts in `ids`, which end at the positions `ends`. Each opens with a
/// start marker, so that the text before it is not its history.
pub(crate) fn sum_texts<M: LanguageModel>(
    model: &M,
    scratch: &mut M::Scratch,
    ids: &[WordId],
    ends: &[usize],
) -> Vec<Sums> {
    let mut adder = Adder::new(model);
    let mut all = Vec::with_capacity(ends.len());
    let mut scored = 0;
    model.score_each(
        scratch,
        ids,
        #[inline(always)]
        |id, score| {
            adder.add(id, score);
            scored += 1;
            if scored == ends[all.len()] {
                all.push(adder.take());
            }
        },
    );
    all
}
