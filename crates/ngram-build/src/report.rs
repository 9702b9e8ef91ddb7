//! What a build tells its caller.

use ngram_core::text::MAX_TOKEN_BYTES;
use ngram_core::text::shown::{grouped, visible};
use ngram_input::Tally;

/// What a build read and wrote.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The tokens counted, without markers; 0 if every input is a model of probabilities.
    pub tokens: u64,
    /// The units counted.
    pub units: u64,
    /// The words kept.
    pub words: u32,
    /// The words of a fixed vocabulary that the corpus lacks. They are not among `words`.
    pub unseen_words: u32,
    /// The tokens that were counted as the unknown word.
    pub unknown_tokens: u64,
    /// The n-grams kept, by order from 1.
    pub ngrams: Vec<u64>,
    /// The size of the model.
    pub bytes: u64,
    /// The documents read, and those left out.
    pub tally: Tally,
    /// The tokens that were past the limit on length.
    pub long_tokens: u64,
    /// The most bytes that were in temporary files at once.
    pub spilled_bytes: u64,
    /// For a mixture, the weight of each input. They sum to 1.
    pub weights: Vec<f64>,
    /// What a user should know about the models that were read or written.
    pub notes: Vec<String>,
    /// How the work was done.
    pub diagnostics: Diagnostics,
}

/// Which of a build's optional paths ran. They change its speed, and never the model.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Diagnostics {
    /// The tokens and markers whose rows were combined with an equal one before the passes.
    pub combined_rows: u64,
    /// The extra passes that merged models took, because their levels did not fit in memory.
    pub spelling_passes: u64,
    /// How often, in those passes, even the levels under one range of words did not fit.
    pub undecoded_ranges: u64,
}

impl Report {
    /// What was left out, changed or decided on the way, a line for each, for people to read.
    pub fn remarks(&self) -> Vec<String> {
        let long = format!("tokens longer than {MAX_TOKEN_BYTES} bytes, cut to that length");
        let counts = [
            (self.long_tokens, &*long),
            (self.unknown_tokens, "tokens counted as the unknown word"),
            (self.unseen_words.into(), "words of the vocabulary that the corpus lacks"),
        ];
        let present = counts.into_iter().filter(|&(count, _)| count > 0);
        let mut remarks = self.tally.remarks();
        remarks.extend(present.map(|(count, what)| format!("{what}: {}", grouped(count))));
        if !self.weights.is_empty() {
            let rounded = |weight: &f64| ((weight * 1e6).round() / 1e6).to_string();
            remarks.push(format!(
                "weights: {}",
                self.weights.iter().map(rounded).collect::<Vec<_>>().join(",")
            ));
        }
        remarks.extend(self.notes.iter().map(|note| visible(note).into_owned()));
        remarks
    }

    /// The totals and sizes of `model`.
    pub(crate) fn of(model: &ngram_core::Model) -> Report {
        let vocabulary = model.vocabulary();
        let unknown = model.unigram(vocabulary.unknown());
        Report {
            tokens: model.tokens(),
            units: model.units(),
            words: vocabulary.words(),
            unseen_words: vocabulary.unseen_words(),
            unknown_tokens: unknown.map_or(0, |node| model.raw_count(1, node)),
            ngrams: model.ngrams(),
            bytes: model.bytes(),
            ..Report::default()
        }
    }
}
