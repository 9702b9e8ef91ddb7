//! What the caller asks for.

use std::path::PathBuf;

use ngram_core::Order;
use ngram_core::text::{LineEnds, Normalization, TextRules, Tokens, Unit};
use ngram_input::ReadOptions;

use crate::backoff::Mix;

/// How to build. A model among the inputs gives the defaults for the order and the rules for text.
///
/// ```
/// use ngram_build::BuildOptions;
///
/// let options = BuildOptions::default().with_lowercase(true).with_prune([0, 0, 1]);
/// assert_eq!(options.prune, [0, 0, 1]);
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BuildOptions {
    /// The longest n-gram to store; by default 5.
    pub order: Option<Order>,
    /// The tokenizer; by default `prose`, or `space` if the first text is a list of tokens.
    pub tokens: Option<Tokens>,
    /// A Hugging Face `tokenizer.json` or a SentencePiece `.model` to use instead. The model stores it.
    pub tokenizer: Option<PathBuf>,
    /// Another tool's normalisation, to apply before the tokenizer.
    pub normalize: Option<Normalization>,
    /// Whether to fold case.
    pub lowercase: bool,
    /// What no n-gram crosses; by default the tokenizer's own.
    pub unit: Option<Unit>,
    /// What a single line end does inside a sentence or document; by default each file's layout
    /// decides.
    pub line_ends: Option<LineEnds>,
    /// How to read the text inputs.
    pub read: ReadOptions,
    /// The bound on resident memory, in bytes; by default half of what is available.
    pub memory: Option<u64>,
    /// Where to spill; by default beside the output.
    pub temp_dir: Option<PathBuf>,
    /// The most threads to use; by default all cores.
    pub threads: Option<usize>,
    /// For each order from 1, drop the n-grams seen this often or less. The last value repeats.
    pub prune: Vec<u64>,
    /// Keep this many words, and count the rest as the unknown word.
    pub max_vocab: Option<u32>,
    /// A file of the model's words, one a line. All others are counted as the unknown word.
    pub vocab: Option<PathBuf>,
    /// Make one back-off model of the linear mixture of the inputs, with these weights.
    pub mix: Option<Mix>,
    /// The text on which [`Mix::Auto`] tunes the weights.
    pub held_out: Option<PathBuf>,
    /// Store probabilities, in this many bits each: 2 to 16.
    pub quantize: Option<u8>,
    /// Prune to the best model of this many n-grams.
    pub max_ngrams: Option<u64>,
    /// Prune to the best model of this many bytes.
    pub max_size: Option<u64>,
    /// For a text that is a part of a mixture: the rules that the models beside it have.
    pub(crate) inherited_rules: Option<TextRules>,
}

/// Defines a method for each field that returns the options with that field changed.
macro_rules! setters {
    ($($setter:ident: $field:ident: $kind:ty,)+) => {
        impl BuildOptions {
            $(
                #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
                #[must_use]
                pub fn $setter(mut self, $field: impl Into<$kind>) -> Self {
                    self.$field = $field.into();
                    self
                }
            )+
        }
    };
}

setters! {
    with_order: order: Option<Order>,
    with_tokens: tokens: Option<Tokens>,
    with_tokenizer: tokenizer: Option<PathBuf>,
    with_normalize: normalize: Option<Normalization>,
    with_lowercase: lowercase: bool,
    with_unit: unit: Option<Unit>,
    with_line_ends: line_ends: Option<LineEnds>,
    with_read: read: ReadOptions,
    with_memory: memory: Option<u64>,
    with_temp_dir: temp_dir: Option<PathBuf>,
    with_threads: threads: Option<usize>,
    with_prune: prune: Vec<u64>,
    with_max_vocab: max_vocab: Option<u32>,
    with_vocab: vocab: Option<PathBuf>,
    with_mix: mix: Option<Mix>,
    with_held_out: held_out: Option<PathBuf>,
    with_quantize: quantize: Option<u8>,
    with_max_ngrams: max_ngrams: Option<u64>,
    with_max_size: max_size: Option<u64>,
}
