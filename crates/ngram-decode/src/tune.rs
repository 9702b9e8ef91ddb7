//! Choosing `alpha` and `beta` by the word error rate on transcribed clips.

use ngram_core::raw::hash::FastMap;
use ngram_core::text::fold_case;
use ngram_core::{LanguageModel, Observer};

use crate::{Decoder, Error, Logits, SearchOptions};

/// The coarse grid that is tried first, and the first steps away from its best point.
const ALPHAS: [f64; 4] = [0.25, 0.5, 1.0, 1.5];
const BETAS: [f64; 4] = [-1.0, 1.0, 3.0, 5.0];
const FIRST_ALPHA_STEP: f64 = 0.25;
const FIRST_BETA_STEP: f64 = 1.0;

/// The best weights found, and how they did on the clips that they were tuned on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tuned {
    /// For [`SearchOptions::alpha`].
    pub alpha: f64,
    /// For [`SearchOptions::beta`].
    pub beta: f64,
    /// The [`word_errors`] of all clips.
    pub word_errors: usize,
    /// The number of words in the transcripts.
    pub words: usize,
}

impl Tuned {
    /// Errors for each word of the transcripts.
    pub fn word_error_rate(&self) -> f64 {
        self.word_errors as f64 / self.words as f64
    }
}

impl<M: LanguageModel> Decoder<M> {
    /// Finds the `alpha` and `beta` with the fewest word errors on `clips`, which say `transcripts`.
    ///
    /// It tries those of `options`, which win a tie, and a coarse grid. From the best of them it moves
    /// to a better neighbour while there is one, with ever smaller steps. That decodes the clips about
    /// 40 to 60 times.
    pub fn tune(
        &self,
        clips: &[impl Logits],
        transcripts: &[impl AsRef<str>],
        options: &SearchOptions,
        threads: Option<usize>,
        observer: &dyn Observer,
    ) -> Result<Tuned, Error> {
        if clips.len() != transcripts.len() {
            let transcripts = transcripts.len();
            return Err(Error::UnpairedTranscripts { clips: clips.len(), transcripts });
        }
        let transcripts = || transcripts.iter().map(AsRef::as_ref);
        let words = transcripts().flat_map(str::split_whitespace).count();
        if words == 0 || self.model().is_none() {
            return Err(Error::NothingToTune);
        }

        let mut trial = options.clone();
        let mut tried = Vec::new();
        let mut try_weights = |best: &mut Tuned, alpha: f64, beta: f64| {
            if !tried.contains(&(alpha, beta)) {
                tried.push((alpha, beta));
                trial.alpha = alpha;
                trial.beta = beta;
                let found = self.transcripts_of_each(clips, &trial, 1, threads, observer)?;
                let pairs = transcripts().zip(&found);
                let word_errors =
                    pairs.map(|(said, found)| word_errors(said, &found[0].text)).sum();
                if word_errors < best.word_errors {
                    *best = Tuned { alpha, beta, word_errors, words };
                }
            }
            Ok::<(), Error>(())
        };

        let mut best = Tuned { alpha: 0.0, beta: 0.0, word_errors: usize::MAX, words };
        try_weights(&mut best, options.alpha, options.beta)?;
        for alpha in ALPHAS {
            BETAS.into_iter().try_for_each(|beta| try_weights(&mut best, alpha, beta))?;
        }
        for scale in [1.0, 0.5, 0.25] {
            // Each round but the last lowers the number of errors, so the rounds come to an end.
            loop {
                let centre = best;
                for across in [0.0, -scale, scale] {
                    for down in [0.0, -scale, scale] {
                        let alpha = (centre.alpha + across * FIRST_ALPHA_STEP).max(0.0);
                        try_weights(&mut best, alpha, centre.beta + down * FIRST_BETA_STEP)?;
                    }
                }
                if best == centre {
                    break;
                }
            }
        }
        Ok(best)
    }
}

/// The fewest words that must be replaced, inserted or deleted to turn `found` into `reference`.
/// Words are split at white space, and letter case is ignored.
///
/// ```
/// assert_eq!(ngram_decode::word_errors("the cat sat down", "THE HAT SAT"), 2);
/// ```
pub fn word_errors(reference: &str, found: &str) -> usize {
    let mut numbers = FastMap::default();
    let [reference, found] = [reference, found].map(|text| {
        let number = |word| {
            let next = numbers.len();
            *numbers.entry(fold_case(word)).or_insert(next)
        };
        text.split_whitespace().map(number).collect::<Vec<usize>>()
    });
    // The distances from the reference so far to each prefix of `found`.
    let mut distances: Vec<usize> = (0..=found.len()).collect();
    for wanted in reference {
        let mut diagonal = distances[0];
        distances[0] += 1;
        for (index, &word) in found.iter().enumerate() {
            let replaced = diagonal + usize::from(word != wanted);
            diagonal = distances[index + 1];
            distances[index + 1] = replaced.min(diagonal.min(distances[index]) + 1);
        }
    }
    distances[found.len()]
}
