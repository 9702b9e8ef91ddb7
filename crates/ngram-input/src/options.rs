//! What to read, and how.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use encoding_rs::Encoding;
use ngram_text::TextRules;
use ngram_text::option_name::option;
use serde::{Deserialize, Serialize};

use crate::decode::OnMalformed;
use crate::error::BoxedError;
use crate::filter::{Extraction, Filters};
use crate::table::Selection;
use crate::{Error, ErrorKind, Origin, Part, Result, content, decode};

pub(crate) type Documents = Box<dyn Iterator<Item = Result<Document, BoxedError>> + Send>;

/// A document that the caller holds in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Document {
    /// Text to tokenise.
    Text(String),
    /// The tokens of one unit. The options that filter text cannot be used with it.
    Tokens(Vec<String>),
}

/// Where text comes from.
pub enum Source {
    /// A file, an archive or a folder.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// Strings, a document each. The iterator runs on the thread that pulls from the reader.
    Texts(Box<dyn Iterator<Item = Result<String, BoxedError>> + Send>),
    /// As `Texts`, but a document may be a list of tokens.
    Documents(Documents),
    /// A file or a stretch of one, from [`split`](crate::split).
    Part(Part),
}

impl Source {
    pub(crate) fn is_in_memory(&self) -> bool {
        matches!(self, Self::Texts(_) | Self::Documents(_))
    }
}

impl From<PathBuf> for Source {
    /// `-` is standard input.
    fn from(path: PathBuf) -> Self {
        if path.as_os_str() == "-" { Self::Stdin } else { Self::Path(path) }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => f.debug_tuple("Path").field(path).finish(),
            Self::Stdin => f.write_str("Stdin"),
            Self::Texts(_) => f.write_str("Texts(..)"),
            Self::Documents(_) => f.write_str("Documents(..)"),
            Self::Part(part) => part.fmt(f),
        }
    }
}

/// How a file holds its documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// The file is one document.
    Text,
    /// Comma-separated values; a document a row.
    Csv,
    /// Tab-separated values; a document a row.
    Tsv,
    /// A JSON object a line; a document each.
    Jsonl,
    /// A JSON array of objects or strings; a document each.
    Json,
    /// Apache Parquet; a document a row.
    Parquet,
    /// SubRip subtitles. The spoken lines are one document.
    Srt,
    /// WebVTT subtitles. The spoken lines are one document.
    Vtt,
}

impl Format {
    const NAMES: [(Self, &str); 8] = [
        (Self::Text, "text"),
        (Self::Csv, "csv"),
        (Self::Tsv, "tsv"),
        (Self::Jsonl, "jsonl"),
        (Self::Json, "json"),
        (Self::Parquet, "parquet"),
        (Self::Srt, "srt"),
        (Self::Vtt, "vtt"),
    ];

    /// The names by which users choose one.
    pub fn names() -> [&'static str; 8] {
        Self::NAMES.map(|(_, name)| name)
    }

    /// The format that a file's name claims, if any. An extension of compression is passed over.
    pub fn of_name(name: &Path) -> Option<Self> {
        match content::extension(name)?.as_str() {
            "txt" => Some(Self::Text),
            "tab" => Some(Self::Tsv),
            "ndjson" => Some(Self::Jsonl),
            "text" => None,
            other => other.parse().ok(),
        }
    }

    /// Whether it has rows and columns.
    pub fn is_table(self) -> bool {
        !matches!(self, Self::Text | Self::Srt | Self::Vtt)
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES.iter().find(|(format, _)| format == self).map_or("", |(_, name)| name))
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name));
        found.map(|&(format, _)| format).ok_or_else(|| {
            format!("unknown format {name:?}: use one of {}", Self::names().join(", "))
        })
    }
}

/// What a double quote means in a CSV or TSV file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quotes {
    /// Quotes enclose a cell, and a quote inside one is doubled.
    Csv,
    /// Quotes are text, and every line is a row.
    None,
}

impl Quotes {
    /// The names by which users choose one, in the order of the variants.
    pub const NAMES: &[&str] = &["csv", "none"];
}

impl Display for Quotes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}

impl FromStr for Quotes {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        [Self::Csv, Self::None]
            .into_iter()
            .find(|quotes| quotes.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("unknown quoting {name:?}: use csv or none"))
    }
}

/// The reading options that all commands share. Later releases add fields, so end a literal with
/// `..ReadOptions::default()`.
#[derive(Default, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadOptions {
    /// The encoding of files without a byte order mark; UTF-8 by default.
    pub encoding: Option<String>,
    /// The format of every file; by default each file's name or opening tells.
    pub format: Option<Format>,
    /// The column, key or dotted path that holds the text; by default `text`, or the only one.
    pub field: Option<String>,
    /// The key or dotted path of the array that holds a JSON file's rows.
    pub rows: Option<String>,
    /// Whether the first row of a CSV or TSV file is data. Columns are then named `1`, `2`, ...
    pub no_header: bool,
    /// What quotes mean in CSV and TSV; by default the format and the rows tell.
    pub quotes: Option<Quotes>,
    /// Columns and the values they must have for a row to be kept: the option `where`.
    pub filters: Vec<(String, String)>,
    /// A regular expression. The first group of each match is a document, and the rest is dropped.
    pub extract: Option<String>,
    /// Phrases that a document must hold, in any letter case, to be kept.
    pub containing: Vec<String>,
    /// Regular expressions whose matches become a space, applied in order.
    pub remove: Vec<String>,
    /// Whether a broken line or row is skipped and counted, instead of being an error.
    pub skip_bad: bool,
}

/// [`ReadOptions`], checked and compiled.
pub(crate) struct ReadPlan {
    pub encoding: &'static Encoding,
    pub format: Option<Format>,
    pub rows: Option<String>,
    pub no_header: bool,
    pub quotes: Option<Quotes>,
    pub skip_bad: bool,
    pub selection: Selection,
    pub extraction: Option<Extraction>,
    pub filters: Filters,
    pub rules: TextRules,
    /// The option that rules plain text out, if one does.
    pub needs_table: Option<&'static str>,
}

impl ReadPlan {
    pub fn new(sources: &[Source], options: &ReadOptions, rules: TextRules) -> Result<Self> {
        let table_options = [
            ("field", options.field.is_some()),
            ("rows", options.rows.is_some()),
            ("no_header", options.no_header),
            ("quotes", options.quotes.is_some()),
        ];
        // Beside a named table, such an option is meant for that table. Otherwise it hints at a
        // table that its name does not give away, which must not be read as prose.
        let needs_table = match table_options.into_iter().find(|(_, is_given)| *is_given) {
            _ if !options.filters.is_empty() => Some("where"),
            Some((name, _)) if !has_named_table(sources) => Some(name),
            _ => None,
        };
        let has_texts = sources.iter().any(Source::is_in_memory);
        if let Some(name) = needs_table
            && (has_texts || options.format.is_some_and(|format| !format.is_table()))
        {
            let message = format!("{} needs a table: plain text has no columns", option(name));
            return Err(Error::usage(message));
        }
        Ok(Self {
            encoding: decode::encoding(options.encoding.as_deref())?,
            format: options.format,
            rows: options.rows.clone(),
            no_header: options.no_header,
            quotes: options.quotes,
            skip_bad: options.skip_bad,
            selection: Selection::new(options),
            extraction: options.extract.as_deref().map(Extraction::new).transpose()?,
            filters: Filters::new(options, *rules)?,
            rules,
            needs_table,
        })
    }

    pub fn on_malformed(&self) -> OnMalformed {
        if self.skip_bad { OnMalformed::Escape } else { OnMalformed::Fail }
    }

    /// Whether `error` is about a row that is to be skipped.
    pub fn skips(&self, error: &Error) -> bool {
        self.skip_bad && error.kind() == ErrorKind::BadRow
    }

    /// Whether `origin` is a file whose whole text is one document.
    pub fn is_one_document(&self, origin: &Origin) -> bool {
        !origin.format.is_table() && !origin.name.is_empty() && self.extraction.is_none()
    }
}

pub(crate) fn has_named_table(sources: &[Source]) -> bool {
    sources.iter().any(|source| match source {
        Source::Path(path) => Format::of_name(path).is_some_and(Format::is_table),
        Source::Part(part) => part.is_beside_named_table,
        _ => false,
    })
}
