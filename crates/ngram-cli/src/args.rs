//! The options that several commands have.

use ngram_input::{Format, Quotes, ReadOptions};

// Not a doc comment, which clap would take for the description of the command that flattens this.
#[allow(missing_docs)]
#[derive(clap::Args, Clone, Debug, Default)]
pub struct ReadArgs {
    /// Encoding of the text, such as windows-1252 [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub encoding: Option<String>,

    /// text, csv, tsv, jsonl, json, parquet, srt or vtt [default: from the file's name or opening]
    #[arg(long, help_heading = HEADING)]
    pub format: Option<Format>,

    /// Column, key or path such as author.name that holds the text [default: text, or the only column]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub field: Option<String>,

    /// Key of the array that holds a JSON file's rows, such as messages
    #[arg(long, value_name = "KEY", help_heading = HEADING)]
    pub rows: Option<String>,

    /// The first row of a CSV or TSV file is data; columns are named 1, 2, ...
    #[arg(long, help_heading = HEADING)]
    pub no_header: bool,

    /// Whether quotes enclose cells (csv) or are text (none) [default: from the format and rows]
    #[arg(long, value_name = "csv|none", help_heading = HEADING)]
    pub quotes: Option<Quotes>,

    /// Take the first group of each match as a document, and drop the rest
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = HEADING)]
    pub extract: Option<String>,

    /// Keep the rows that have this value; repeatable
    #[arg(long = "where", value_name = "NAME=VALUE", value_parser = condition, help_heading = HEADING)]
    pub filters: Vec<(String, String)>,

    /// Keep the documents, or lines of a list, that have these tokens, in any letter case; repeatable
    #[arg(long, value_name = "PHRASE", help_heading = HEADING)]
    pub containing: Vec<String>,

    /// Replace matches with a space before tokenising; repeatable
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = HEADING)]
    pub remove: Vec<String>,

    /// Skip and count the lines and rows that are broken, instead of stopping
    #[arg(long, help_heading = HEADING)]
    pub skip_bad: bool,
}

const HEADING: &str = "Reading";

impl ReadArgs {
    /// The options as the reader takes them.
    pub fn options(&self) -> ReadOptions {
        let args = self.clone();
        ReadOptions {
            encoding: args.encoding,
            format: args.format,
            field: args.field,
            rows: args.rows,
            no_header: args.no_header,
            quotes: args.quotes,
            filters: args.filters,
            extract: args.extract,
            containing: args.containing,
            remove: args.remove,
            skip_bad: args.skip_bad,
        }
    }
}

fn condition(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected NAME=VALUE, such as label=1"),
    }
}

/// Whether a prompt or phrase on the command line names standard input: it is `-`, and does not
/// come after `--`.
pub fn names_stdin(argument: &str) -> bool {
    argument == "-" && !std::env::args_os().skip_while(|arg| arg != "--").any(|arg| arg == "-")
}

/// Parses one of the numbers of `--weights`.
pub fn weight(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().map_err(|_| "expected numbers between commas, such as 0.1,0.3,0.6")
}
