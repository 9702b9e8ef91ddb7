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

/// Everything that decides how text becomes tokens and units.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub struct TextSettings {
    /// The tokenizer.
    pub tokens: Tokens,
    /// Whether tokens are put in lower case.
    pub lowercase: bool,
    /// The unit.
    pub unit: Unit,
}

macro_rules! names {
    ($kind:ident: $($variant:ident $name:literal),+) => {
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
                    _ => Err(format!("{name:?} is not one of {}", [$($name),+].join(", "))),
                }
            }
        }
    };
}

names!(Tokens: Prose "prose", Words "words", WordPunct "wordpunct", Space "space", Chars "chars");
names!(Unit: Sentence "sentence", Line "line", Document "document");
