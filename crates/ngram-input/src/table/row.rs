//! Splitting one CSV or TSV row into cells.
//!
//! The `csv` crate accepts any quoting, so a stray quote silently joins rows or vanishes from the
//! text. Here it is an error in CSV, and part of the text in TSV, which is often written unquoted.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2, memchr3};

/// More than a spreadsheet holds. It bounds the memory that a row of bare separators takes.
const MAX_CELLS: usize = 100_000;
/// A TSV quote that stays open over this many well-formed rows is text.
const SURE_ROWS: usize = 100;

pub(super) enum Problem {
    /// The row may go on in text that has not been read.
    Incomplete,
    Invalid(&'static str),
}

const UNCLOSED: Problem =
    Problem::Invalid("a quoted cell is never closed; the file may be cut off, or a quote is stray");
const STRAY: Problem = Problem::Invalid(
    "a quoted cell goes on after its closing quote; write a quote inside a cell as two (\"\")",
);

const AMBIGUOUS: Problem = Problem::Invalid(
    "a quote opens here and closes on a later line, which could be one quoted cell or several \
     rows; save the table as CSV or JSON Lines",
);

pub(super) struct Row {
    pub separator: u8,
    /// The number of columns, once it is known.
    pub width: usize,
    /// Whether the writer of a TSV file quotes cells, once a row has shown it.
    quotes_cells: Option<bool>,
    /// Where each cell is, and whether it was in quotes.
    cells: Vec<(Range<usize>, bool)>,
}

impl Row {
    pub fn new(separator: u8) -> Self {
        Self { separator, width: 0, quotes_cells: None, cells: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// A cell of the row last split from `text`.
    pub fn cell<'a>(&self, text: &'a str, column: usize) -> Cow<'a, str> {
        let (range, is_quoted) = &self.cells[column];
        let cell = &text[range.clone()];
        if *is_quoted && cell.contains('"') {
            cell.replace("\"\"", "\"").into()
        } else {
            cell.into()
        }
    }

    /// The columns that hold more than white space.
    pub fn filled(&self, text: &str) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.len()).filter(|&column| !text[self.cells[column].0.clone()].trim().is_empty())
    }

    /// Splits the row that `text` starts with, and returns its length with its line end.
    pub fn split(&mut self, text: &str, more: bool) -> Result<usize, Problem> {
        let length = self.split_cells(text, more)?;
        if self.separator == b'\t' && self.quotes_cells.is_none() {
            // Only quoting puts these inside quotes, and it leaves no quote outside them.
            let is_telling = |range: &Range<usize>| {
                memchr3(b'"', b'\t', b'\n', text[range.clone()].as_bytes()).is_some()
            };
            self.quotes_cells =
                self.cells.iter().find(|cell| is_telling(&cell.0)).map(|cell| cell.1);
        }
        Ok(length)
    }

    fn split_cells(&mut self, text: &str, more: bool) -> Result<usize, Problem> {
        let bytes = text.as_bytes();
        self.cells.clear();
        let mut at = 0;
        while self.cells.len() < MAX_CELLS {
            let (cell, end) = match self.quoted(bytes, at, more)? {
                Some((inside, end)) => ((inside, true), end),
                None => {
                    let length = memchr3(self.separator, b'\n', b'\r', &bytes[at..]);
                    let end = length.map_or(bytes.len(), |length| at + length);
                    ((at..end, false), end)
                }
            };
            self.cells.push(cell);
            match bytes[end..] {
                [] | [b'\r'] if more => return Err(Problem::Incomplete),
                [] => return Ok(end),
                [b'\r', b'\n', ..] => return Ok(end + 2),
                [b'\r' | b'\n', ..] => return Ok(end + 1),
                _ => at = end + 1,
            }
        }
        Err(Problem::Invalid("the row has more than the limit of 100,000 cells"))
    }

    /// If the cell at `start` is quoted: what is inside the quotes, and where the cell ends.
    fn quoted(
        &self,
        bytes: &[u8],
        start: usize,
        more: bool,
    ) -> Result<Option<(Range<usize>, usize)>, Problem> {
        let is_tsv = self.separator == b'\t';
        let past_padding = |at: usize| {
            at + bytes[at..].iter().take_while(|&&byte| !is_tsv && byte == b' ').count()
        };
        let open = past_padding(start);
        if bytes.get(open) != Some(&b'"') {
            return Ok(None);
        }
        let not_quoted = |problem| if is_tsv || open > start { Ok(None) } else { Err(problem) };
        let mut close = open + 1;
        loop {
            match memchr(b'"', &bytes[close..]) {
                Some(length) if bytes.get(close + length + 1) == Some(&b'"') => close += length + 2,
                Some(length) => break close += length,
                // Unquoted TSV may have no other quote for the rest of a large file.
                None if more && !(is_tsv && self.runs_over_rows(bytes, bytes.len())) => {
                    return Err(Problem::Incomplete);
                }
                None => return not_quoted(UNCLOSED),
            }
        }
        let end = past_padding(close + 1);
        match bytes.get(end) {
            Some(&byte) if ![self.separator, b'\n', b'\r'].contains(&byte) => not_quoted(STRAY),
            _ if is_tsv && memchr2(b'\n', b'\r', &bytes[open..close]).is_some() => {
                if more && memchr2(b'\n', b'\r', &bytes[end..]).is_none() {
                    return Err(Problem::Incomplete);
                }
                match self.quotes_cells {
                    _ if self.runs_over_rows(bytes, end) => Ok(None),
                    Some(false) if self.are_whole_rows(bytes, end) => Ok(None),
                    None if self.are_whole_rows(bytes, end) => Err(AMBIGUOUS),
                    _ => Ok(Some((open + 1..close, end))),
                }
            }
            _ => Ok(Some((open + 1..close, end))),
        }
    }

    /// Whether each line that starts before `end` is a whole row when quotes mean nothing, as when
    /// a quotation opens in one row and closes in a later one.
    fn are_whole_rows(&self, bytes: &[u8], end: usize) -> bool {
        self.whole_rows(bytes, end).take(SURE_ROWS).all(|is_whole| is_whole)
    }

    /// Whether so many such rows come before `end` that the rest need not be read.
    fn runs_over_rows(&self, bytes: &[u8], end: usize) -> bool {
        self.quotes_cells != Some(true)
            && self.whole_rows(bytes, end).nth(SURE_ROWS).is_some()
            && self.are_whole_rows(bytes, end)
    }

    fn whole_rows(&self, bytes: &[u8], end: usize) -> impl Iterator<Item = bool> {
        let end = memchr2(b'\n', b'\r', &bytes[end..]).map_or(bytes.len(), |length| end + length);
        let lines =
            bytes[..end].split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
        lines.map(|line| {
            self.width > 1 && memchr::memchr_iter(b'\t', line).count() + 1 == self.width
        })
    }
}
