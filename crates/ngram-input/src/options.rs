//! What to read, and how.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;

use encoding_rs::Encoding;
use ngram_text::TextSettings;

use crate::error::Foreign;
use crate::filter::Filters;
use crate::table::Selection;
use crate::{Error, Result, content, decode};

pub(crate) type Texts = Box<dyn Iterator<Item = Result<String, Foreign>> + Send>;

/// Where text comes from.
pub enum Source {
    /// A file, an archive or a folder.
    Path(PathBuf),
    /// Standard input.
    Stdin,
    /// Strings, a document each. The iterator runs on the thread that pulls from the reader.
    Texts(Texts),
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
        }
    }
}

/// How a file holds its documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// The file is one document.
    Text,
    /// Comma-separated values with a header; a document a row.
    Csv,
    /// Tab-separated values with a header; a document a row.
    Tsv,
    /// A JSON object a line; a document each.
    Jsonl,
    /// Apache Parquet; a document a row.
    Parquet,
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Text => "text",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Jsonl => "jsonl",
            Self::Parquet => "parquet",
        })
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        [Self::Text, Self::Csv, Self::Tsv, Self::Jsonl, Self::Parquet]
            .into_iter()
            .find(|format| format.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| format!("unknown format {name:?}: use text, csv, tsv, jsonl or parquet"))
    }
}

/// The reading options that all commands share.
#[derive(Default, Clone, Debug)]
pub struct ReadOptions {
    /// The encoding of files without a byte order mark; UTF-8 by default.
    pub encoding: Option<String>,
    /// The format of every file; by default each file's name tells.
    pub format: Option<Format>,
    /// The column or key that holds the text; by default `text`, or the only one.
    pub field: Option<String>,
    /// Columns and the values they must have for a row to be kept (`--where`).
    pub filters: Vec<(String, String)>,
    /// Phrases that a document must hold, in any letter case, to be kept.
    pub containing: Vec<String>,
    /// Regular expressions whose matches become a space, applied in order.
    pub remove: Vec<String>,
}

/// [`ReadOptions`], checked and compiled.
pub(crate) struct Plan {
    pub encoding: &'static Encoding,
    pub format: Option<Format>,
    pub selection: Selection,
    pub filters: Filters,
    pub text: TextSettings,
    /// Whether the options about columns rule plain text out.
    pub tables_only: bool,
}

impl Plan {
    pub fn new(sources: &[Source], options: &ReadOptions, text: TextSettings) -> Result<Self> {
        // Beside a table, --field plainly means that table. Otherwise it hints at a table that
        // its name does not give away, which must not be read as prose.
        let names_table = |source: &Source| match source {
            Source::Path(path) => content::format_of(path).is_some_and(|f| f != Format::Text),
            _ => false,
        };
        let tables_only = !options.filters.is_empty()
            || options.field.is_some() && !sources.iter().any(names_table);
        let has_texts = sources.iter().any(|source| matches!(source, Source::Texts(_)));
        if tables_only && (has_texts || options.format == Some(Format::Text)) {
            return Err(Error::usage(
                "--field and --where need a table: plain text has no columns",
            ));
        }
        Ok(Self {
            encoding: decode::encoding(options.encoding.as_deref())?,
            format: options.format,
            selection: Selection::new(options),
            filters: Filters::new(options, text)?,
            text,
            tables_only,
        })
    }
}
