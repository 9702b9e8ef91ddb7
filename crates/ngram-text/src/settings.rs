//! The choices that a model records about its text.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// What counts as a token.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tokens {
    /// Words, numbers and punctuation marks; graphemes in scripts without spaces.
    #[default]
    Prose,
    /// `\w+`
    Words,
    /// `\w+|[^\w\s]+`
    WordPunct,
    /// Whatever stands between ASCII white space.
    Space,
    /// Graphemes, spaces included.
    Chars,
}

impl Tokens {
    /// The unit to use when the user names none.
    pub fn default_unit(self) -> Unit {
        match self {
            Tokens::Space | Tokens::Chars => Unit::Line,
            Tokens::Prose | Tokens::Words | Tokens::WordPunct => Unit::Sentence,
        }
    }
}

/// The stretch of text that no n-gram crosses.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// Ends at a stop or a blank line.
    #[default]
    Sentence,
    /// Ends at LF, CR or CRLF.
    Line,
    /// A file, an archive member or a table row.
    Document,
}

/// What a single line end does inside a sentence or document.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LineEnds {
    /// Ends the sentence in a document that has an item on each line, and joins the lines of any
    /// other. See [`LineLayout`](crate::LineLayout).
    #[default]
    Auto,
    /// Is a space.
    Space,
    /// Ends the unit.
    Break,
    /// Is nothing: the two lines run together.
    Drop,
}

/// Another tool's normalisation, applied to each unit before it is tokenised.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Normalization {
    /// As cc_net does before it scores a document: each digit becomes `0`.
    CcNet,
    /// As datatrove's perplexity filter does: each number becomes `0`.
    Datatrove,
}

/// A set of rules for tokens and units. A model keeps the version that it was built with, and a
/// released version never changes.
#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default, Serialize, Deserialize,
)]
#[non_exhaustive]
pub enum TokenizerVersion {
    /// The rules of release 0.1.0.
    V1,
    /// Adds line ends, markers, markup and smileys, and ignores invisible characters.
    #[default]
    V2,
}

impl TokenizerVersion {
    /// The number that a model's file records.
    pub fn number(self) -> u32 {
        match self {
            TokenizerVersion::V1 => 1,
            TokenizerVersion::V2 => 2,
        }
    }

    /// The version with this number, unless it is from a later release.
    pub fn from_number(number: u32) -> Option<Self> {
        [TokenizerVersion::V1, TokenizerVersion::V2].into_iter().find(|v| v.number() == number)
    }
}

/// The options that decide how text becomes tokens and units. With a subword tokenizer, if there
/// is one, they make up the [`TextRules`](crate::TextRules).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub struct TextSettings {
    /// The tokenizer, unless a subword tokenizer takes its place.
    pub tokens: Tokens,
    /// Whether tokens are put in lower case.
    pub lowercase: bool,
    /// The unit.
    pub unit: Unit,
    /// What a single line end does. In version 1 it is always a space.
    pub line_ends: LineEnds,
    /// The normalisation before the tokenizer.
    pub normalize: Option<Normalization>,
    /// The version of the rules; by default the latest.
    pub version: TokenizerVersion,
}

impl TextSettings {
    /// The settings of a model of tokenizer version 1, which had only these three.
    pub const fn version_1(tokens: Tokens, lowercase: bool, unit: Unit) -> Self {
        let line_ends = LineEnds::Space;
        let version = TokenizerVersion::V1;
        TextSettings { tokens, lowercase, unit, line_ends, normalize: None, version }
    }

    /// Whether `<s>` and `</s>` around a line are the markers, and the token
    /// [`UNKNOWN_WORD`](crate::UNKNOWN_WORD) is the unknown word.
    pub fn has_markers(&self) -> bool {
        self.version >= TokenizerVersion::V2
    }

    /// Whether a document's [`LineLayout`](crate::LineLayout) decides what its line ends do.
    pub fn follows_layout(&self) -> bool {
        self.version >= TokenizerVersion::V2
            && self.line_ends == LineEnds::Auto
            && self.unit == Unit::Sentence
    }
}

macro_rules! names {
    ($kind:ident: $($variant:ident $name:literal),+) => {
        impl $kind {
            /// The names by which users choose one.
            pub const NAMES: &[&str] = &[$($name),+];
        }

        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $name),+ })
            }
        }

        impl FromStr for $kind {
            type Err = String;

            fn from_str(name: &str) -> Result<Self, String> {
                match name {
                    $($name => Ok(Self::$variant),)+
                    _ => Err(format!("{name:?} is not one of {}", Self::NAMES.join(", "))),
                }
            }
        }
    };
}

names!(Tokens: Prose "prose", Words "words", WordPunct "wordpunct", Space "space", Chars "chars");
names!(Unit: Sentence "sentence", Line "line", Document "document");
names!(LineEnds: Auto "auto", Space "space", Break "break", Drop "drop");
names!(Normalization: CcNet "cc_net", Datatrove "datatrove");
names!(TokenizerVersion: V1 "1", V2 "2");
