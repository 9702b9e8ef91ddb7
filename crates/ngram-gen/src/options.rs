//! What a caller can ask for.

use ngram_core::{Order, Smoothing};

/// How to sample. The fields are named as the options of `ngram-gen`, and `docs/generation.md`
/// describes them. Lengths count the tokens after the prompt, without markers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// Exactly this many tokens, going on across units.
    pub length: Option<u64>,
    /// The end marker is barred before this many tokens.
    pub min_length: Option<u64>,
    /// The sample is cut after this many tokens. By default 1000, or 100 for a document model.
    pub max_length: Option<u64>,
    /// The sample is a whole unit of at most this many characters, prompt included.
    pub max_chars: Option<u64>,
    /// The longest n-gram used. By default the model's order.
    pub order: Option<Order>,
    /// How counts become probabilities.
    pub smoothing: Smoothing,
    /// For [`Smoothing::Mix`]: the floor's weight, then one for each order.
    pub weights: Option<Vec<f64>>,
    /// Probabilities are raised to the power of its inverse; 0 is greedy. By default 1.
    pub temperature: Option<f64>,
    /// Only this many of the likeliest tokens are drawn from.
    pub top_k: Option<u64>,
    /// Only the fewest likeliest tokens that hold this much probability are drawn from.
    pub top_p: Option<f64>,
    /// No more than this many generated tokens in a row are as in a unit of the corpus.
    pub max_copy: Option<usize>,
    /// A phrase that every sample holds.
    pub include: Option<String>,
    /// A sample is drawn again until its quotes and brackets pair up.
    pub balanced: bool,
    /// What is reported beside the text.
    pub detail: Detail,
}

/// How much a [`Sample`](crate::Sample) tells. More takes longer, and never changes the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The text and its tokens.
    #[default]
    Text,
    /// Its probability too.
    Probability,
    /// Each step too.
    Steps,
}
