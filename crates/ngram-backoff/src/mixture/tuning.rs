//! The weights that give a text the lowest perplexity, by expectation maximisation.

use ngram_core::{Lexicon, Observer, Smoothing, WordId};

use super::{MixedScratch, Mixture};
use crate::AnyModel;
use crate::error::{Error, Result};

/// The rounds end when no weight changes by more than this.
const TOLERANCE: f64 = 1e-6;
const MAX_ROUNDS: usize = 1000;
/// A part keeps at least this, so that its words stay possible.
const LEAST_WEIGHT: f64 = 1e-6;

impl Mixture {
    /// The same parts with the weights that suit a held-out text best. `ids` are its units, each
    /// between its markers. Counts are smoothed by Kneser-Ney.
    pub fn tuned(&self, ids: &[WordId], observer: &dyn Observer) -> Result<Mixture> {
        let parts = self.parts().len();
        let model = AnyModel::from(self.clone()).language_model(&Smoothing::KneserNey.into())?;
        let mut probabilities = vec![0.0; ids.len() * parts];
        let mixed = model.mixed().expect("it was made from a mixture");
        for part in 0..parts {
            mixed.score_in_part(part, ids, &mut MixedScratch::default(), &mut |index, score| {
                probabilities[index * parts + part] = score.probability();
            });
        }
        self.check()?;
        let start = self.start();
        let tokens = probabilities.chunks(parts).zip(ids).filter(|&(_, &id)| id != start);
        let tokens: Vec<&[f64]> =
            tokens.map(|token| token.0).filter(|token| token.iter().sum::<f64>() > 0.0).collect();
        if tokens.is_empty() {
            return Err(Error::invalid_option("held_out", "has no tokens"));
        }
        let mut weights = vec![1.0 / parts as f64; parts];
        for _ in 0..MAX_ROUNDS {
            observer.check()?;
            let next = mean_shares(&tokens, &weights);
            let has_settled =
                next.iter().zip(&weights).all(|(new, old)| (new - old).abs() < TOLERANCE);
            weights = next;
            if has_settled {
                break;
            }
        }
        Mixture::new(self.parts().to_vec(), &weights)
    }
}

/// Each part's mean share of the probability of `tokens`.
fn mean_shares(tokens: &[&[f64]], weights: &[f64]) -> Vec<f64> {
    let mut shares = vec![0.0; weights.len()];
    for token in tokens {
        let weighted = token.iter().zip(weights).map(|(probability, weight)| probability * weight);
        let total: f64 = weighted.clone().sum();
        shares.iter_mut().zip(weighted).for_each(|(share, own)| *share += own / total);
    }
    shares.iter().map(|share| (share / tokens.len() as f64).max(LEAST_WEIGHT)).collect()
}
