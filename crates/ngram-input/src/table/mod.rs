//! Tables: which column holds the text and which rows are kept, for every format.

pub mod delimited;
pub mod jsonl;
mod object;
#[cfg(feature = "parquet")]
mod pages;
#[cfg(feature = "parquet")]
pub mod parquet;
mod row;

#[cfg(not(feature = "parquet"))]
pub mod parquet {
    use crate::{Error, Result, pack::Packer, unpack::Seekable};

    pub fn read(_: Seekable, _: &mut Packer) -> Result<()> {
        Err(Error::invalid(
            "this is Parquet, and this program was compiled without the cargo feature `parquet` \
             of ngram-input; turn it on, or convert the file to JSON Lines",
        ))
    }
}

use crate::room::Claim;
use crate::{Error, MAX_ROW_BYTES, ReadOptions, Result, Tally};

const DEFAULT_FIELD: &str = "text";
const MOST_COLUMNS_LISTED: usize = 50;

/// Claims the memory for a row of which `bytes` are to be read. Unescaping it makes copies.
fn claim_row(claim: &mut Claim, bytes: usize) -> Result<()> {
    const COPIES: u64 = 4;
    if bytes > 1 << 20 {
        claim.raise(COPIES * bytes.min(MAX_ROW_BYTES) as u64, COPIES * MAX_ROW_BYTES as u64)?;
    }
    Ok(())
}

/// `--field` and `--where`.
pub(crate) struct Selection {
    /// The wanted columns: that of the text, then one for each of `values`.
    names: Vec<String>,
    values: Vec<String>,
    has_field: bool,
}

impl Selection {
    pub fn new(options: &ReadOptions) -> Self {
        let mut names = vec![options.field.as_deref().unwrap_or(DEFAULT_FIELD).to_owned()];
        names.extend(options.filters.iter().map(|(name, _)| name.clone()));
        let values = options.filters.iter().map(|(_, value)| canonical(value).to_owned()).collect();
        Self { names, values, has_field: options.field.is_some() }
    }

    /// The position in `header` of each wanted column.
    fn columns(&self, header: &[&str]) -> Result<Vec<usize>> {
        let find = |(wanted, name): (usize, &String)| {
            let all = |matches: fn(&str, &str) -> bool| -> Vec<usize> {
                (0..header.len()).filter(|&column| matches(header[column], name)).collect()
            };
            let exact = all(|column, name| column == name);
            match (if exact.is_empty() { all(is_same_name) } else { exact })[..] {
                [column] => Ok(column),
                [] if wanted == 0 && !self.has_field && header.len() == 1 => Ok(0),
                [] => Err(self.no_column(wanted, header)),
                _ => Err(Error::invalid(format_args!(
                    "more than one column is named {name:?}; rename one"
                ))),
            }
        };
        self.names.iter().enumerate().map(find).collect()
    }

    fn no_column(&self, wanted: usize, header: &[impl AsRef<str>]) -> Error {
        let shown = header.iter().take(MOST_COLUMNS_LISTED);
        let mut columns: Vec<_> = shown.map(|name| format!("\"{:.60}\"", name.as_ref())).collect();
        if header.len() > columns.len() {
            columns.push("...".into());
        }
        Error::invalid(format_args!(
            "no column is named {:?}; the columns are {}. Name one with {}",
            self.names[wanted],
            columns.join(", "),
            if wanted == 0 { "--field" } else { "--where" },
        ))
    }

    /// A row's text if the row is kept, or else counts why not. `cell` gives a wanted column.
    #[inline]
    fn keep<'a>(&self, cell: impl Fn(usize) -> &'a str, tally: &mut Tally) -> Option<&'a str> {
        if self.values.iter().zip(1..).any(|(value, wanted)| canonical(cell(wanted)) != value) {
            tally.filtered_out += 1;
            return None;
        }
        let text = cell(0);
        if text.trim_start().is_empty() {
            tally.empty_rows += 1;
            return None;
        }
        Some(text)
    }
}

/// Names are the same but for letter case and the white space around them.
fn is_same_name(a: &str, b: &str) -> bool {
    fn folded(name: &str) -> impl Iterator<Item = char> {
        name.trim().chars().flat_map(char::to_lowercase)
    }
    if a.is_ascii() && b.is_ascii() {
        // JSON Lines asks this for each other key of each row.
        return a.trim_ascii().eq_ignore_ascii_case(b.trim_ascii());
    }
    folded(a).eq(folded(b))
}

/// One spelling of a value that programs write in several: `1.0` is `1`, and `TRUE` is `true`.
fn canonical(value: &str) -> &str {
    let value = value.trim();
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    match value.strip_prefix('-').unwrap_or(value).split_once('.') {
        Some((whole, fraction)) if is_digits(whole) && is_digits(fraction) => {
            value.trim_end_matches('0').trim_end_matches('.')
        }
        _ => ["true", "false"].into_iter().find(|b| b.eq_ignore_ascii_case(value)).unwrap_or(value),
    }
}
