//! The build options that a model records.

use ngram_text::TextSettings;
use serde::{Deserialize, Serialize};

use crate::Order;

/// All that decides a model's bytes, besides its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The longest n-gram stored.
    pub order: Order,
    /// How text becomes tokens and units.
    pub text: TextSettings,
    /// The version of the tokenizer's rules.
    pub tokenizer_version: u32,
    /// For each order from 1, the count at or below which n-grams were dropped; empty if none.
    pub prune: Vec<u64>,
    /// The number of words kept, if the rest were counted as the unknown word.
    pub max_vocab: Option<u32>,
}

impl Settings {
    /// An n-gram of `length` tokens that was seen this often or less is not in the model.
    #[inline]
    pub fn threshold(&self, length: usize) -> u64 {
        length.checked_sub(1).and_then(|index| self.prune.get(index)).copied().unwrap_or(0)
    }

    /// Whether n-grams may have been dropped.
    #[inline]
    pub fn is_pruned(&self) -> bool {
        !self.prune.is_empty()
    }

    /// Whether the model has every n-gram of its corpus, as merging and copy checks need.
    pub fn is_complete(&self) -> bool {
        !self.is_pruned() && self.max_vocab.is_none()
    }
}
