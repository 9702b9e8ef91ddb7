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
//! A document passes through these modules:
//!
//! 1. `clean` takes out markers and invisible characters.
//! 2. `units` finds where its sentences or lines start.
//! 3. `splitter` hands each unit, normalised if need be, to a `scheme`.
//! 4. The scheme sends the unit's tokens to a [`TokenSink`]. It also joins them again.
//!
//! Every rule reads a bounded stretch of text, white space aside, which is what lets a [`Cutter`]
//! divide any document among threads.

mod balance;
mod block;
mod case;
mod class;
mod clean;
mod cutter;
pub mod digits;
mod joiner;
mod normalize;
pub mod option_name;
mod rules;
mod scheme;
mod settings;
pub mod shown;
mod splitter;
mod token;
mod tokenizer;
mod units;

pub use balance::is_balanced;
pub use case::fold_case;
pub use clean::TypedMarkers;
pub use cutter::{Cutter, Piece};
pub use joiner::{Joiner, Spelling, join};
pub use ngram_subword::Error as TokenizerError;
pub use rules::TextRules;
pub use settings::{LineEnds, Normalization, TextSettings, TokenizerVersion, Tokens, Unit};
pub use token::{Token, TokenSink};
pub use tokenizer::Tokenizer;
pub use units::LineLayout;

/// How the start marker is typed.
pub const START_MARKER: &str = "<s>";
/// How the end marker is typed.
pub const END_MARKER: &str = "</s>";

/// The token that stands for the unknown word, where the settings [have
/// markers](TextSettings::has_markers). `<UNK>` is spelled so too.
pub const UNKNOWN_WORD: &str = "<unk>";

/// A longer token is shortened to the whole characters that fit in this many bytes, unless it is a
/// subword tokenizer's piece.
pub const MAX_TOKEN_BYTES: usize = 255;

/// The first bytes of a model's file. They are here because the readers of models and of text both
/// need them, and share no other crate.
pub const MODEL_MAGIC: [u8; 8] = *b"\x89NGM\r\n\x1a\n";
