//! What generation gives.

use ngram_core::text::Joiner;
use ngram_core::{Model, WordId};

/// One generated text.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample {
    /// The prompt as typed, then the generated text.
    pub text: String,
    /// The generated tokens, without markers. [`Vocabulary::word`](ngram_core::Vocabulary::word)
    /// spells them.
    pub tokens: Vec<WordId>,
    /// That of all its steps, from [`Detail::Probability`](crate::Detail::Probability) on. It is
    /// minus infinity if including a phrase took a step that has no probability.
    pub log10_probability: Option<f64>,
    /// The seed that gives this sample again.
    pub seed: u64,
    /// With [`Detail::Steps`](crate::Detail::Steps), one for each token and end marker.
    pub steps: Vec<Step>,
}

/// How one token was drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Step {
    /// A word, or [`WordId::END`].
    pub token: WordId,
    /// The length of the longest n-gram, within the order in use, that ends with the token.
    pub order: usize,
    /// How often the corpus has that n-gram.
    pub count: u64,
    /// The sum of the counts of all continuations of its context.
    pub context_count: u64,
    /// The chance that the token had, after smoothing and all controls.
    pub probability: f64,
}

/// A sample, or the next piece of a long one, before it is text.
#[derive(Default)]
pub(crate) struct Draft {
    /// With end markers.
    pub(crate) words: Vec<WordId>,
    pub(crate) steps: Vec<Step>,
    /// Of the whole sample so far.
    pub(crate) log10_probability: f64,
}

impl Draft {
    pub(crate) fn clear_piece(&mut self) {
        self.words.clear();
        self.steps.clear();
    }

    pub(crate) fn tokens(&self) -> impl Iterator<Item = WordId> {
        self.words.iter().copied().filter(|&word| word != WordId::END)
    }

    pub(crate) fn write_text(&self, model: &Model, joiner: &mut Joiner, text: &mut String) {
        let vocabulary = model.vocabulary();
        let mut spellings = [""; 32];
        for words in self.words.chunks(spellings.len()) {
            // Looked up apart from the joining, so that their waits for memory overlap.
            for (spelling, &word) in spellings.iter_mut().zip(words) {
                *spelling = vocabulary.word(word);
            }
            for (spelling, &word) in spellings.iter().zip(words) {
                match word {
                    WordId::END => joiner.end_unit(),
                    _ => joiner.push(spelling, text),
                }
            }
        }
    }
}
