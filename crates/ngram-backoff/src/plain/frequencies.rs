//! How often each n-gram occurs in the model's own text: the stationary distribution of its chain.
//!
//! A model's lower orders do not say that. Kneser-Ney's are made for where a longer context has
//! failed, so `Francisco` has a low unigram probability however frequent it is. Pruning that takes
//! them for frequencies drops the wrong n-grams (Chelba et al., 2010).

use ngram_core::Observer;

use super::PlainModel;
use crate::error::Result;
use crate::values::{from_log10, to_log10};

/// The text's rounds before it has all its orders, and then this many more, bring it near enough
/// to its limit.
const EXTRA_ROUNDS: usize = 6;

/// Both are by level and node, as shares of all tokens.
pub(super) struct Frequencies {
    /// Of the places where the tokens before end with the n-gram. The top level has none.
    pub(super) as_context: Vec<Vec<f64>>,
    /// Of the tokens that the n-gram ends with.
    pub(super) as_ngram: Vec<Vec<f64>>,
}

/// A model's numbers without their logarithms. The start marker has the probability 0.
struct Weights {
    probabilities: Vec<Vec<f32>>,
    backoffs: Vec<Vec<f32>>,
}

impl PlainModel {
    /// Scales each distribution to sum to 1, which those of a quantised model do only roughly.
    pub(super) fn normalize(&mut self) {
        let start = self.start();
        let unigrams = &mut self.levels[0].values[..start];
        let total: f64 = unigrams.iter().map(|values| from_log10(values.log10_probability)).sum();
        if total.is_normal() {
            unigrams.iter_mut().for_each(|values| values.log10_probability -= to_log10(total));
        }
        self.for_each_context(|context, children, own_total, lower_total| {
            let total =
                own_total + from_log10(context.log10_backoff) * (1.0 - lower_total).max(0.0);
            if total.is_normal() && (total - 1.0).abs() > 1e-5 {
                let log10_total = to_log10(total);
                context.log10_backoff -= log10_total;
                children.iter_mut().for_each(|child| child.log10_probability -= log10_total);
            }
        });
    }

    /// Starts a text with no history, and adds one token in each round.
    pub(super) fn frequencies(&self, observer: &dyn Observer) -> Result<Frequencies> {
        let weights = self.weights();
        let is_end = self.ends_with(0);
        let zeros = |levels: usize| {
            self.levels[..levels].iter().map(|level| vec![0.0; level.values.len()]).collect()
        };
        let mut frequencies = Frequencies {
            as_context: zeros(self.levels.len() - 1),
            as_ngram: zeros(self.levels.len()),
        };
        let mut visits: Vec<Vec<f64>> = Vec::new();
        for _ in 0..self.levels.len() + EXTRA_ROUNDS {
            observer.check()?;
            for ((contexts, ngrams), is_end) in
                frequencies.as_context.iter_mut().zip(&frequencies.as_ngram).zip(&is_end)
            {
                for ((context, &ngram), &is_end) in contexts.iter_mut().zip(ngrams).zip(is_end) {
                    *context = if is_end { 0.0 } else { ngram.clamp(0.0, 1.0) };
                }
            }
            if let Some(unigrams) = frequencies.as_context.first_mut() {
                unigrams[self.start()] = frequencies.as_ngram[0][0].clamp(0.0, 1.0);
            }
            visits.clone_from(&frequencies.as_context);
            self.draw_token(&weights, &mut visits, &mut frequencies);
        }
        Ok(frequencies)
    }

    /// Finds `as_ngram` from `as_context`.
    ///
    /// Backing off is drawing from the suffix's distribution, and throwing away the draws that the
    /// longer context has an n-gram for. So a context's `visits` are its own places, with those of
    /// each longer context counted by that one's back-off weight; and each longer n-gram replaces
    /// the draws that were thrown away for it.
    fn draw_token(
        &self,
        weights: &Weights,
        visits: &mut [Vec<f64>],
        frequencies: &mut Frequencies,
    ) {
        frequencies.as_ngram.iter_mut().for_each(|level| level.fill(0.0));
        let mut root_visits = 1.0;
        for index in (1..self.levels.len()).rev() {
            let level = &self.levels[index];
            let (lower, higher) = frequencies.as_ngram.split_at_mut(index);
            let lower = &mut lower[index - 1];
            let lower_probabilities = &weights.probabilities[index - 1];
            for (parent, family) in level.families() {
                let own_visits = visits[index - 1][parent];
                let backed_off = own_visits * f64::from(weights.backoffs[index - 1][parent]);
                for child in family {
                    let suffix = level.suffixes[child] as usize;
                    let frequency = &mut higher[0][child];
                    *frequency += own_visits * f64::from(weights.probabilities[index][child]);
                    lower[suffix] +=
                        *frequency - backed_off * f64::from(lower_probabilities[suffix]);
                }
                let suffix_visits = match self.levels[index - 1].suffixes.get(parent) {
                    Some(&suffix) => &mut visits[index - 2][suffix as usize],
                    None => &mut root_visits,
                };
                *suffix_visits += backed_off - frequencies.as_context[index - 1][parent];
            }
        }
        for (frequency, &probability) in
            frequencies.as_ngram[0].iter_mut().zip(&weights.probabilities[0])
        {
            *frequency += root_visits * f64::from(probability);
        }
    }

    fn weights(&self) -> Weights {
        let mut weights = Weights { probabilities: Vec::new(), backoffs: Vec::new() };
        for (level, is_start) in self.levels.iter().zip(self.ends_with(self.start())) {
            let nodes = level.values.iter().zip(is_start);
            let probabilities =
                nodes.map(
                    |(values, is_start)| {
                        if is_start { 0.0 } else { from_log10(values.log10_probability) as f32 }
                    },
                );
            weights.probabilities.push(probabilities.collect());
        }
        for level in &self.levels[..self.levels.len() - 1] {
            weights.backoffs.push(
                level.values.iter().map(|values| from_log10(values.log10_backoff) as f32).collect(),
            );
        }
        weights
    }
}
