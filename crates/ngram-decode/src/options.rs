//! The options of a decoder and of a search. Names and defaults are those of pyctcdecode.

use crate::Error;

/// Which words a decoder knows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WordOptions {
    /// If there are any, the model's other words count as unknown. Without a model they are the
    /// lexicon.
    pub unigrams: Vec<String>,
    /// Write only known words and hotwords.
    pub lexicon: bool,
}

/// How texts are scored, and how widely they are searched for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchOptions {
    /// The weight of the language model; 0.5.
    pub alpha: f64,
    /// Added for each word, if there is a language model; 1.5.
    pub beta: f64,
    /// Added to the base-10 log probability of an unknown word; -10.
    pub unk_score_offset: f64,
    /// Whether a clip is a whole sentence, with start and end markers; true.
    pub lm_score_boundary: bool,
    /// Words to favour, which the model need not know. Each word of a phrase counts alone.
    pub hotwords: Vec<String>,
    /// Added for each hotword; 10.
    pub hotword_weight: f64,
    /// The most hypotheses kept after a frame; 100.
    pub beam_width: usize,
    /// A hypothesis is dropped once its score is this far below the best; -10.
    pub beam_prune_logp: f64,
    /// A label is tried if its natural log probability is at least this; -5. The best label of a frame
    /// is always tried, and with a lexicon the best five.
    pub token_min_logp: f64,
    /// Of hypotheses that differ only in words that the model has forgotten, keep the best. That is
    /// faster, and makes an n-best list shorter. False; calls for the best text alone always do it.
    pub prune_history: bool,
}

impl Default for SearchOptions {
    fn default() -> Self {
        SearchOptions {
            alpha: 0.5,
            beta: 1.5,
            unk_score_offset: -10.0,
            lm_score_boundary: true,
            hotwords: Vec::new(),
            hotword_weight: 10.0,
            beam_width: 100,
            beam_prune_logp: -10.0,
            token_min_logp: -5.0,
            prune_history: false,
        }
    }
}

impl SearchOptions {
    /// The defaults for a decoder with a lexicon: `beta` is 1. A lexicon makes several short words of
    /// one that it lacks, and a larger bonus for each word would add to those.
    pub fn for_lexicon() -> Self {
        SearchOptions { beta: 1.0, ..SearchOptions::default() }
    }

    /// Whether each option is in its range. Every search asks this first.
    pub fn check(&self) -> Result<(), Error> {
        /// With weights up to this size, no sum of scores overflows.
        const MOST_WEIGHT: f64 = 1e30;
        let require = |name, value, holds: bool, range| match holds {
            true => Ok(()),
            false => Err(Error::OutOfRange { name, range, value }),
        };
        for (name, value) in [
            ("alpha", self.alpha),
            ("beta", self.beta),
            ("unk_score_offset", self.unk_score_offset),
            ("hotword_weight", self.hotword_weight),
        ] {
            require(name, value, value.abs() <= MOST_WEIGHT, "a number from -1e30 to 1e30")?;
        }
        for (name, value) in
            [("beam_prune_logp", self.beam_prune_logp), ("token_min_logp", self.token_min_logp)]
        {
            require(name, value, value <= 0.0, "a log probability, 0 or below")?;
        }
        require("beam_width", self.beam_width as f64, self.beam_width > 0, "at least 1")
    }
}
