//! Tables: which column holds the text and which rows are kept, for every format.

#[cfg(feature = "parquet")]
mod arrow_schema;
mod cells;
mod condition;
pub mod delimited;
mod header;
pub mod json;
pub mod keys;
pub mod object;
#[cfg(feature = "parquet")]
mod pages;
#[cfg(feature = "parquet")]
pub mod parquet;
#[cfg(feature = "parquet")]
pub mod parquet_copy;

#[cfg(not(feature = "parquet"))]
pub mod parquet {
    use crate::{Error, Result, bytes::Seekable, pack::Packer};

    pub fn read(_: Seekable, _: std::ops::Range<u64>, _: &mut Packer) -> Result<()> {
        Err(Error::not_compiled("parquet"))
    }
}

use ngram_text::option_name::option;

use crate::limits::Claim;
use crate::{Error, ErrorKind, MAX_ROW_BYTES, ReadOptions, Result, Role};
use condition::{Cell, Condition};

const DEFAULT_FIELD: &str = "text";
const MOST_COLUMNS_LISTED: usize = 50;

/// Claims the memory for a row of which `bytes` are to be read. Unescaping it makes copies.
pub(crate) fn claim_row(claim: &mut Claim, bytes: usize) -> Result<()> {
    const COPIES: u64 = 4;
    if bytes > 1 << 20 {
        claim.raise(COPIES * bytes.min(MAX_ROW_BYTES) as u64, COPIES * MAX_ROW_BYTES as u64)?;
    }
    Ok(())
}

/// The options `field` and `where`.
pub(crate) struct Selection {
    /// The wanted columns: that of the text, then one for each of `conditions`.
    names: Vec<String>,
    conditions: Vec<Condition>,
    has_field: bool,
}

impl Selection {
    pub fn new(options: &ReadOptions) -> Self {
        let mut names = vec![options.field.as_deref().unwrap_or(DEFAULT_FIELD).to_owned()];
        names.extend(options.filters.iter().map(|(name, _)| name.clone()));
        let conditions = options.filters.iter().map(|(_, value)| Condition::new(value)).collect();
        Self { names, conditions, has_field: options.field.is_some() }
    }

    /// The position in `header` of each wanted column. `hint` ends the message for a missing one.
    fn columns(&self, header: &[String], hint: &str) -> Result<Vec<usize>> {
        let find = |(wanted, name): (usize, &String)| {
            let all = |matches: fn(&str, &str) -> bool| -> Vec<usize> {
                (0..header.len()).filter(|&column| matches(&header[column], name)).collect()
            };
            let exact = all(|column, name| column == name);
            match (if exact.is_empty() { all(is_same_name) } else { exact })[..] {
                [column] => Ok(column),
                [] if wanted == 0 && !self.has_field && header.len() == 1 => Ok(0),
                [] => Err(self.no_column(wanted, header, hint)),
                _ => Err(Error::new(
                    ErrorKind::Column,
                    format_args!("more than one column is named {name:?}; rename one"),
                )),
            }
        };
        self.names.iter().enumerate().map(find).collect()
    }

    fn no_column(&self, wanted: usize, header: &[String], hint: &str) -> Error {
        let message = format!(
            "no column is named {:?}; the columns are {}. Name one with {}{hint}",
            self.names[wanted],
            listed(header),
            option(if wanted == 0 { "field" } else { "where" }),
        );
        Error::new(ErrorKind::Column, message)
    }

    /// Whether a row is kept. `cell` gives the wanted column with an index into `names`.
    #[inline]
    fn role<'a>(&self, mut cell: impl FnMut(usize) -> Cell<'a>) -> Role {
        let mut conditions = self.conditions.iter().zip(1..);
        match conditions.all(|(condition, wanted)| condition.holds(&cell(wanted))) {
            true => Role::Text,
            false => Role::Excluded,
        }
    }
}

/// Names in quotes, for a message.
fn listed(names: &[String]) -> String {
    let shown = names.iter().take(MOST_COLUMNS_LISTED).map(|name| format!("\"{name:.60}\""));
    let rest = (names.len() > MOST_COLUMNS_LISTED).then(|| "...".into());
    shown.chain(rest).collect::<Vec<_>>().join(", ")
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

/// What is left of the dotted `path` below `key`, if it starts with that key.
fn path_below<'a>(path: &'a str, key: &str) -> Option<&'a str> {
    let (first, rest) = path.split_at_checked(key.len())?;
    rest.strip_prefix('.').filter(|_| is_same_name(first, key))
}
