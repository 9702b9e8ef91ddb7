//! The build options that a model records.

use ngram_text::TextRules;

use crate::Order;

/// All that decides a model's bytes, besides its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The longest n-gram stored.
    pub order: Order,
    /// How text becomes tokens and units.
    pub text: TextRules,
    /// For each order from 1, the count at or below which n-grams were dropped; empty if none.
    pub prune: Vec<u64>,
    /// The number of words kept, if the rest were counted as the unknown word.
    pub max_vocab: Option<u32>,
    /// Whether the words were given as a list, and all others counted as the unknown word.
    pub has_fixed_vocabulary: bool,
}

impl Settings {
    /// Settings that keep every word and every n-gram.
    pub fn complete(order: Order, text: impl Into<TextRules>) -> Settings {
        Settings {
            order,
            text: text.into(),
            prune: Vec::new(),
            max_vocab: None,
            has_fixed_vocabulary: false,
        }
    }

    /// An n-gram of `ngram_length` tokens that was seen this often or less is not in the model.
    #[inline]
    pub fn threshold(&self, ngram_length: usize) -> u64 {
        ngram_length.checked_sub(1).and_then(|index| self.prune.get(index)).copied().unwrap_or(0)
    }

    /// Whether n-grams may have been dropped.
    #[inline]
    pub fn is_pruned(&self) -> bool {
        !self.prune.is_empty()
    }

    /// Whether words of the corpus may have been counted as the unknown word.
    #[inline]
    pub fn limits_vocabulary(&self) -> bool {
        self.max_vocab.is_some() || self.has_fixed_vocabulary
    }

    /// Whether the model has every n-gram of its corpus, as merging and copy checks need.
    pub fn is_complete(&self) -> bool {
        !self.is_pruned() && !self.limits_vocabulary()
    }
}
