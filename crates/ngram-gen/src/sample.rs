//! What generation gives.

use ngram_core::WordId;
use ngram_core::text::{Joiner, Spelling};

use crate::Error;
use crate::plan::Plan;

/// One generated text.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// The prompt as typed, then the generated text.
    pub text: String,
    /// The generated tokens, without markers. [`Lexicon::word`](ngram_core::Lexicon::word)
    /// spells them.
    pub tokens: Vec<WordId>,
    /// That of all its steps, from [`Detail::Probability`](crate::Detail::Probability) on. It is
    /// minus infinity if placing a phrase took a step that has no probability.
    pub log10_probability: Option<f64>,
    /// The seed that gives this sample again.
    pub seed: u64,
    /// With [`Detail::Steps`](crate::Detail::Steps), one for each token and end marker.
    pub steps: Vec<Step>,
    /// New text was wanted, but the corpus is too small for it, and this copies the corpus.
    /// [`Generator::copy_note`](crate::Generator::copy_note) words that for a user.
    pub is_copy: bool,
}

/// How one token was drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// A word, or [`WordId::END`].
    pub token: WordId,
    /// The length of the longest n-gram, within the order in use, that ends with the token.
    pub order: usize,
    /// How often the corpus has that n-gram. `None` unless the model is one of counts.
    pub count: Option<u64>,
    /// The sum of the counts of all continuations of its context, likewise.
    pub context_count: Option<u64>,
    /// The chance that the token had, after smoothing and all controls.
    pub probability: f64,
}

/// A sample, or a piece of a long one, before it is text.
#[derive(Default)]
pub(crate) struct Draft {
    /// With end markers.
    pub(crate) words: Vec<WordId>,
    /// One for each of `words`, or none if only the text is wanted. Only their probabilities are
    /// filled in unless the steps are wanted.
    pub(crate) steps: Vec<Step>,
    /// As in [`Sample`].
    pub(crate) is_copy: bool,
}

impl Draft {
    #[inline]
    pub(crate) fn truncate(&mut self, words: usize) {
        self.words.truncate(words);
        self.steps.truncate(words);
    }

    /// Appends the words of `other` from `start` on, with their steps.
    pub(crate) fn extend_from(&mut self, other: &Draft, start: usize) {
        self.words.extend(&other.words[start..]);
        self.steps.extend(other.steps.get(start..).unwrap_or_default());
    }

    pub(crate) fn try_clone(&self) -> Result<Draft, Error> {
        let mut clone = Draft { is_copy: self.is_copy, ..Draft::default() };
        clone.words.try_reserve_exact(self.words.len())?;
        clone.steps.try_reserve_exact(self.steps.len())?;
        clone.words.extend(&self.words);
        clone.steps.extend(&self.steps);
        Ok(clone)
    }

    /// Takes out all but the last `kept` words.
    pub(crate) fn take_front(&mut self, kept: usize) -> Draft {
        Draft {
            words: self.words.drain(..self.words.len().saturating_sub(kept)).collect(),
            steps: self.steps.drain(..self.steps.len().saturating_sub(kept)).collect(),
            is_copy: self.is_copy,
        }
    }

    pub(crate) fn tokens(&self) -> impl DoubleEndedIterator<Item = WordId> {
        self.words.iter().copied().filter(|&word| word != WordId::END)
    }

    /// `before`, plus the logarithm of each step's probability.
    pub(crate) fn add_log10_probability(&self, before: f64) -> f64 {
        let uncertain = self.steps.iter().filter(|step| step.probability != 1.0);
        uncertain.fold(before, |sum, step| sum + libm::log10(step.probability))
    }
}

/// Appends `words`, which may hold end markers, to `text`.
pub(crate) fn write_text(
    plan: &Plan,
    words: &[WordId],
    joiner: &mut Joiner,
    text: &mut String,
) -> Result<(), Error> {
    let mut spellings = [Spelling::default(); 48];
    for words in words.chunks(spellings.len()) {
        // Looked up apart from the joining, so that their cache misses overlap.
        let spellings = &mut spellings[..words.len()];
        let mut bytes = Spelling::PADDED_BYTES;
        for (spelling, &word) in spellings.iter_mut().zip(words) {
            *spelling = match &plan.counts {
                Some(counts) => counts.vocabulary().spelling(word),
                None if word == WordId::END => Spelling::default(),
                None => plan.word(word).into(),
            };
            bytes += spelling.byte_len() + 1;
        }
        text.try_reserve(bytes)?;
        joiner.push_all(spellings, text);
    }
    Ok(())
}
