//! Splitting one CSV or TSV row into cells.
//!
//! The `csv` crate accepts any quoting, so a stray quote silently joins rows or vanishes from the
//! text. Here it is an error in CSV, and part of the text in TSV, which is often written unquoted.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2, memchr3};
use ngram_text::option_name::option_with;

use crate::decode::LineCount;
use crate::options::ReadPlan;
use crate::{Error, ErrorKind, Quotes};

/// More than a spreadsheet holds. It bounds the memory that a row of bare separators takes.
const MAX_CELLS: usize = 100_000;
/// A TSV quote that stays open over this many well-formed rows is text.
const SURE_ROWS: usize = 100;

pub(super) enum Problem {
    /// The row may go on in text that has not been read.
    Incomplete,
    Unclosed,
    StrayQuote,
    Ambiguous,
    TooManyCells,
}

impl Problem {
    pub fn error(self) -> Error {
        let as_text = option_with("quotes", "none");
        match self {
            Self::Incomplete => {
                Error::too_long("row", "look for a stray quote, or save the text as a file")
                    .or_skip_it()
            }
            Self::Unclosed => Error::bad_row(format_args!(
                "a quoted cell is never closed; the file may be cut off, or a quote is stray. If \
                 quotes are only text here, pass {as_text}"
            )),
            Self::StrayQuote => Error::bad_row(format_args!(
                "a quoted cell goes on after its closing quote; write a quote inside a cell as two \
                 (\"\"), or if quotes are only text here, pass {as_text}"
            )),
            Self::Ambiguous => Error::new(
                ErrorKind::Column,
                format_args!(
                    "a quote opens here and closes on a later line, which could be one quoted cell \
                     or several rows; pass {} for one cell, or {as_text} for rows",
                    option_with("quotes", "csv")
                ),
            ),
            Self::TooManyCells => {
                Error::bad_row("the row has more than the limit of 100,000 cells")
            }
        }
    }
}

/// Splits rows, and holds the cells of the last.
pub(super) struct CellSplitter {
    pub separator: u8,
    /// What quotes mean; `None` where they are text unless they enclose a whole cell.
    quotes: Option<Quotes>,
    /// The number of columns, once it is known.
    pub width: usize,
    /// Where `quotes` is `None`: whether the file's writer quotes cells, once a row has shown it.
    quotes_cells: Option<bool>,
    /// Where each cell is, and whether it was in quotes.
    cells: Vec<(Range<usize>, bool)>,
}

impl CellSplitter {
    pub fn new(separator: u8, plan: &ReadPlan) -> Self {
        // Speech corpora list their clips between bars, with no header and no quoting.
        let is_often_unquoted = separator == b'\t' || separator == b'|' && plan.no_header;
        let quotes = plan.quotes.or((!is_often_unquoted).then_some(Quotes::Csv));
        Self { separator, quotes, width: 0, quotes_cells: None, cells: Vec::new() }
    }

    /// The number of line ends in `raw`, which is the row last split.
    pub fn line_ends(&self, raw: &str) -> u64 {
        let has_quoted_cell = self.cells.iter().any(|(_, is_quoted)| *is_quoted);
        if has_quoted_cell { LineCount::ends_in(raw) } else { 1 }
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
        if self.quotes.is_none() && self.quotes_cells.is_none() {
            // Only quoting puts these inside quotes, and it leaves no quote outside them.
            let is_telling = |range: &Range<usize>| {
                memchr3(b'"', self.separator, b'\n', text[range.clone()].as_bytes()).is_some()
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
        Err(Problem::TooManyCells)
    }

    /// If the cell at `start` is quoted: what is inside the quotes, and where the cell ends.
    fn quoted(
        &self,
        bytes: &[u8],
        start: usize,
        more: bool,
    ) -> Result<Option<(Range<usize>, usize)>, Problem> {
        if self.quotes == Some(Quotes::None) {
            return Ok(None);
        }
        let is_guessed = self.quotes.is_none();
        let may_be_padded = !is_guessed && self.separator != b'\t';
        let past_padding = |at: usize| {
            at + bytes[at..].iter().take_while(|&&byte| may_be_padded && byte == b' ').count()
        };
        let open = past_padding(start);
        if bytes.get(open) != Some(&b'"') {
            return Ok(None);
        }
        let not_quoted = |problem| if is_guessed || open > start { Ok(None) } else { Err(problem) };
        let mut close = open + 1;
        loop {
            match memchr(b'"', &bytes[close..]) {
                Some(length) if bytes.get(close + length + 1) == Some(&b'"') => close += length + 2,
                Some(length) => break close += length,
                // Unquoted TSV may have no other quote for the rest of a large file.
                None if more && !(is_guessed && self.runs_over_rows(bytes, bytes.len())) => {
                    return Err(Problem::Incomplete);
                }
                None => return not_quoted(Problem::Unclosed),
            }
        }
        let end = past_padding(close + 1);
        match bytes.get(end) {
            Some(&byte) if ![self.separator, b'\n', b'\r'].contains(&byte) => {
                not_quoted(Problem::StrayQuote)
            }
            _ if is_guessed && memchr2(b'\n', b'\r', &bytes[open..close]).is_some() => {
                if more && memchr2(b'\n', b'\r', &bytes[end..]).is_none() {
                    return Err(Problem::Incomplete);
                }
                match self.quotes_cells {
                    _ if self.runs_over_rows(bytes, end) => Ok(None),
                    _ if !self.are_whole_rows(bytes, end) => Ok(Some((open + 1..close, end))),
                    Some(false) => Ok(None),
                    // With one column any line is a whole row, so only the file's habit can tell.
                    Some(true) if self.width == 1 => Ok(Some((open + 1..close, end))),
                    _ => Err(Problem::Ambiguous),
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
            && self.width > 1
            && self.whole_rows(bytes, end).nth(SURE_ROWS).is_some()
            && self.are_whole_rows(bytes, end)
    }

    fn whole_rows(&self, bytes: &[u8], end: usize) -> impl Iterator<Item = bool> {
        let end = memchr2(b'\n', b'\r', &bytes[end..]).map_or(bytes.len(), |length| end + length);
        let lines =
            bytes[..end].split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
        lines.map(|line| memchr::memchr_iter(self.separator, line).count() + 1 == self.width)
    }
}
