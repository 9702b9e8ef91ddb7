//! Adding up the probabilities of a text.

use std::hint::cold_path;
use std::ops::AddAssign;

use ngram_core::{Vocabulary, WordId};
use serde::Serialize;

/// How well a model predicts a text. A probability of 0 makes the figures infinite, which JSON
/// shows as null.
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

/// The base-10 logarithm, by way of the natural one, which C libraries compute faster.
#[inline(always)]
pub(crate) fn log10(value: f64) -> f64 {
    value.ln() * std::f64::consts::LOG10_E
}

pub(crate) fn perplexity(log10_probability: f64, tokens: u64) -> f64 {
    10f64.powf(-log10_probability / tokens as f64)
}

/// A product of probabilities that cannot underflow. It takes a logarithm only when it must, about
/// once in a hundred factors.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    log10: f64,
    pending: f64,
}

impl Product {
    pub(crate) const ONE: Product = Product { log10: 0.0, pending: 1.0 };

    #[inline(always)]
    pub(crate) fn multiply(&mut self, probability: f64) {
        let product = self.pending * probability;
        if product > 1e-280 {
            self.pending = product;
        } else {
            cold_path();
            *self = Product { log10: self.log10() + log10(probability), pending: 1.0 };
        }
    }

    #[inline(always)]
    pub(crate) fn log10(self) -> f64 {
        self.log10 + log10(self.pending)
    }
}

/// The sums behind an [`Evaluation`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Sums {
    tokens: u64,
    unknown: u64,
    log10_known: f64,
    log10_unknown: f64,
}

/// [`Sums`] in the making.
pub(crate) struct Adder<'m> {
    vocabulary: &'m Vocabulary,
    known: Product,
    sums: Sums,
}

impl<'m> Adder<'m> {
    pub(crate) fn new(vocabulary: &'m Vocabulary) -> Self {
        Adder { vocabulary, known: Product::ONE, sums: Sums::default() }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, id: WordId, probability: f64) {
        if id == self.vocabulary.unknown() {
            cold_path();
            self.sums.unknown += 1;
            self.sums.log10_unknown += log10(probability);
        } else {
            // A start marker's probability is 1.
            self.known.multiply(probability);
        }
        self.sums.tokens += u64::from(id != self.vocabulary.start());
    }

    /// The sums so far. It starts again from nothing.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Sums {
        let Adder { known, sums, .. } = std::mem::replace(self, Adder::new(self.vocabulary));
        Sums { log10_known: known.log10(), ..sums }
    }
}

impl Sums {
    pub(crate) fn log10_probability(&self) -> f64 {
        self.log10_known + self.log10_unknown
    }

    pub(crate) fn evaluation(&self) -> Evaluation {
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
