//! Text to tokens and sentences, and tokens back to text. `docs/text.md` gives the rules.
//!
//! ```
//! use ngram_text::{TextSettings, Tokenizer, join};
//!
//! let settings = TextSettings::default();
//! let tokens = Tokenizer::new(settings).split("Dr. Lee didn’t pay $3.50.");
//! assert_eq!(tokens, ["Dr.", "Lee", "didn't", "pay", "$", "3.50", "."]);
//! assert_eq!(join(settings, &tokens), "Dr. Lee didn't pay $3.50.");
//! ```
//!
//! Text is first divided into units (`units`, `sentence`), then each unit into tokens. `scan` and
//! `prose` define the tokens, a character at a time; `plain` finds the same tokens in ordinary
//! ASCII, 64 bytes at a time. Every rule reads a bounded stretch of text, white space aside, which
//! is what lets [`cut()`] divide any document.

mod abbreviation;
mod block;
mod case;
mod class;
mod cut;
mod cutter;
pub mod digits;
mod edges;
mod joiner;
mod layout;
pub mod option_name;
mod plain;
mod prose;
mod rules;
mod scan;
mod sentence;
mod settings;
pub mod shown;
mod spacing;
mod span;
mod spelling;
mod token;
mod tokenizer;
mod units;
mod wrapped;

pub use case::fold_case;
pub use cut::{Cut, cut};
pub use cutter::{Cutter, Piece};
pub use edges::Edges;
pub use joiner::{Joiner, join};
pub use layout::LineLayout;
pub use rules::{TextRules, TokenizerError};
pub use settings::{LineEnds, Normalization, TextSettings, TokenizerVersion, Tokens, Unit};
pub use token::{Token, TokenSink};
pub use tokenizer::{Tokenizer, TypedMarkers};

/// Recorded in every model. It rises when the same text would give other tokens or units.
pub const TOKENIZER_VERSION: u32 = 1;

/// The token that stands for the unknown word, where the settings [have
/// markers](TextSettings::has_markers). `<UNK>` is spelled so too.
pub const UNKNOWN_WORD: &str = "<unk>";

/// A longer token is shortened to the whole characters that fit in this many bytes.
pub const MAX_TOKEN_BYTES: usize = 255;

/// The first bytes of a model's file. They are here because the readers of models and of text both
/// need them, and share no other crate.
pub const MODEL_MAGIC: [u8; 8] = *b"\x89NGM\r\n\x1a\n";
