//! Temperature, top-k and top-p: what reshapes a distribution before a token is drawn from it.

use std::cmp::Reverse;

use ngram_core::WordId;

use crate::{Error, Options};

/// Colder is no different, and would overflow.
const MIN_TEMPERATURE: f64 = 1e-100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shape {
    /// Probabilities are raised to this power, the inverse of the temperature.
    pub(crate) power: f64,
    /// `u64::MAX` if there is no limit.
    pub(crate) top_k: u64,
    pub(crate) top_p: f64,
}

impl Shape {
    pub(crate) fn new(options: &Options) -> Result<Shape, Error> {
        let temperature = options.temperature.unwrap_or(1.0);
        let top_k = options.top_k.unwrap_or(u64::MAX);
        let top_p = options.top_p.unwrap_or(1.0);
        if !(temperature >= 0.0 && temperature.is_finite()) {
            Err(Error::out_of_range("temperature", "a number of 0 or more"))
        } else if top_k == 0 {
            Err(Error::out_of_range("top_k", "1 or more; leave it out for no limit"))
        } else if !(top_p > 0.0 && top_p <= 1.0) {
            Err(Error::out_of_range("top_p", "above 0 and at most 1"))
        } else if temperature == 0.0 || top_k == 1 {
            Ok(Shape { power: 1.0, top_k: 1, top_p: 1.0 })
        } else {
            Ok(Shape { power: 1.0 / temperature.max(MIN_TEMPERATURE), top_k, top_p })
        }
    }

    /// Its numbers, in a form that can be hashed.
    pub(crate) fn bits(&self) -> [u64; 3] {
        [self.power.to_bits(), self.top_k, self.top_p.to_bits()]
    }

    /// Whether it leaves a distribution as it is.
    #[inline(always)]
    pub(crate) fn is_neutral(&self) -> bool {
        self.power == 1.0 && !self.truncates()
    }

    /// Whether top-k or top-p is in use.
    #[inline(always)]
    pub(crate) fn truncates(&self) -> bool {
        self.top_k != u64::MAX || self.top_p < 1.0
    }

    pub(crate) fn is_greedy(&self) -> bool {
        self.top_k == 1
    }

    /// The weight at which top-p stops taking tokens, out of `total`. It is a hair low, so that
    /// rounding does not add a token where the sum is exactly P.
    pub(crate) fn nucleus(&self, total: f64) -> f64 {
        total * self.top_p * (1.0 - 1e-10)
    }

    /// The weight, at this temperature, of a token that is `ratio` times as likely as one that
    /// weighs 1. A ratio that differs from 1 only by rounding stays 1, however cold it is.
    #[inline(always)]
    pub(crate) fn temper(&self, ratio: f64) -> f64 {
        if self.power == 1.0 {
            ratio
        } else if (ratio - 1.0).abs() <= TIE {
            1.0
        } else {
            libm::exp(self.power * libm::log(ratio))
        }
    }

    /// Turns the probabilities of `tokens` into weights, and drops those that top-k and top-p cut.
    /// This is the definition; `lockstep::exact` gets the same result without listing the tokens.
    pub(crate) fn apply(&self, tokens: &mut Vec<(WordId, f64)>) {
        if self.truncates() {
            let likeliest_first = |&(word, probability): &(WordId, f64)| {
                (Reverse(tie_class(probability)), word.tie_rank())
            };
            if self.top_k < tokens.len() as u64 {
                tokens.select_nth_unstable_by_key(self.top_k as usize, likeliest_first);
                tokens.truncate(self.top_k as usize);
            }
            tokens.sort_unstable_by_key(likeliest_first);
        }
        if self.power != 1.0 {
            let highest = tokens.iter().map(|token| token.1).fold(0.0, f64::max);
            tokens.iter_mut().for_each(|(_, weight)| *weight = self.temper(*weight / highest));
        }
        if self.top_p < 1.0 {
            let mut lacking = self.nucleus(tokens.iter().map(|token| token.1).sum());
            let last = tokens.iter().position(|(_, weight)| {
                lacking -= weight;
                lacking <= 0.0
            });
            tokens.truncate(last.map_or(usize::MAX, |last| last + 1));
        }
    }
}

/// Probabilities whose ratio is this close to 1 differ only by rounding.
pub(crate) const TIE: f64 = 1e-11;

/// Sorts as `probability` does, without the last bits, in which equal probabilities differ if they
/// were summed differently.
#[inline(always)]
pub(crate) fn tie_class(probability: f64) -> u64 {
    probability.to_bits().wrapping_add(1 << 15) >> 16
}
