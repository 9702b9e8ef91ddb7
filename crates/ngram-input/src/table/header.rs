//! Finding the separator and the header of a CSV or TSV file.

use ngram_text::option_name::{option, option_with};

use super::cells::CellSplitter;
use super::is_same_name;
use crate::options::ReadPlan;
use crate::{Error, ErrorKind, Result};

/// Spreadsheets save "CSV" with any of these, depending on the locale and the user.
const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header lies within this many rows of the start.
const HEADER_ROWS: usize = 20;
/// The rows that show a table's separator if it has no header, or what its only column holds.
const SAMPLE_ROWS: usize = 100;

/// Names that people give to the only column of a list.
const COLUMN_NAMES: &str = "0 body caption comment content description document entry headline \
    input item line lyric message name output phrase post prompt query question quote review \
    sentence string term text title token transcript tweet utterance value word";

pub(super) struct Header {
    pub separator: u8,
    pub cells: Vec<String>,
    /// The number of cells up to the last that has a name.
    pub named: usize,
    /// Where in the file it starts, and where the rows do. Both are 0 if it is not in the file.
    pub start: usize,
    pub end: usize,
}

impl Header {
    /// The header of a table that opens with `text`, and whose name says that `usual` separates its
    /// cells. `None` if there are only blank rows.
    pub fn of(text: &str, usual: u8, plan: &ReadPlan) -> Option<Self> {
        let field = &plan.selection.names[0];
        let others = SEPARATORS.into_iter().filter(|&separator| separator != usual);
        let separators = [usual].into_iter().chain(others);
        let splitters = separators.map(|separator| CellSplitter::new(separator, plan));
        if plan.no_header {
            return Self::numbered(text, splitters);
        }
        // Takes the separator that brings out the field; else one that brings out any columns.
        splitters
            .filter_map(|splitter| Self::find(text, splitter.separator == usual, splitter, field))
            .min_by_key(|header| (!header.has(field), header.cells.len() == 1, header.start))
    }

    /// The first row that is not blank, a title or a comment. Failing that, or if it lacks `field`,
    /// the first row that is not blank.
    fn find(text: &str, is_usual: bool, mut row: CellSplitter, field: &str) -> Option<Self> {
        let mut first = None;
        let mut start = 0;
        let mut rows = 0;
        let mut is_after_blank = false;
        let mut is_after_preamble = false;
        while rows < HEADER_ROWS && start < text.len() {
            let rest = &text[start..];
            let Ok(length) = row.split(rest, false) else {
                // A title may be quoted in any way.
                rows += 1;
                start += rest.find(['\n', '\r']).unwrap_or(rest.len());
                continue;
            };
            let filled = row.filled(rest).count();
            if let Some(last) = row.filled(rest).next_back() {
                let header = Self {
                    separator: row.separator,
                    cells: (0..row.len()).map(|column| row.cell(rest, column).into()).collect(),
                    named: last + 1,
                    start,
                    end: start + length,
                };
                // In a table of one column, the field's name or another separator may just be text.
                let is_below_title = match filled {
                    1 => is_after_blank && rows == 1,
                    _ => is_usual || is_after_blank || is_after_preamble,
                };
                if header.has(field) && (first.is_none() || is_below_title) {
                    return Some(header);
                }
                if filled > 1 && !rest.starts_with('#') {
                    return if is_after_blank { Some(header) } else { first.or(Some(header)) };
                }
                first.get_or_insert(header);
                is_after_preamble = row.len() > 1 || rest.starts_with('#');
                rows += 1;
            }
            is_after_blank = filled == 0;
            start += length;
        }
        first
    }

    /// Columns named `1`, `2` and so on, by the first separator that gives the largest share of
    /// the rows one width. The share must be over half; otherwise there is one column.
    fn numbered(text: &str, splitters: impl Iterator<Item = CellSplitter>) -> Option<Self> {
        let mut best: Option<(f64, u8, usize)> = None;
        for mut splitter in splitters {
            let widths = sample(text, &mut splitter, |row, _| row.len());
            let rows_of =
                |width: usize| widths.iter().filter(|&&other| other == Some(width)).count();
            let width = widths.iter().rev().flatten().copied().max_by_key(|&width| rows_of(width));
            let width = width.unwrap_or(1);
            let share = rows_of(width) as f64 / widths.len() as f64;
            let share = if width > 1 && share > 0.5 { share } else { 0.0 };
            if !widths.is_empty() && best.is_none_or(|(best_share, ..)| share > best_share) {
                best = Some((share, splitter.separator, if share > 0.0 { width } else { 1 }));
            }
        }
        let (_, separator, width) = best?;
        let cells = (1..=width).map(|number| number.to_string()).collect();
        Some(Self { separator, cells, named: width, start: 0, end: 0 })
    }

    pub fn has(&self, field: &str) -> bool {
        self.cells.iter().any(|cell| is_same_name(cell, field))
    }

    /// The first row of a list may be its header or its first item. It is taken for the header if
    /// it has a usual name, or is unlike the rows below; otherwise the user must say.
    pub fn check_only_column(&self, text: &str, plan: &ReadPlan) -> Result<()> {
        let name = self.cells[0].trim();
        if self.named > 1 || plan.no_header || plan.selection.has_field {
            return Ok(());
        }
        let is_usual = |word: &str| {
            let forms = [word, word.trim_end_matches(['s', 'S'])];
            COLUMN_NAMES.split(' ').any(|usual| forms.iter().any(|form| is_same_name(usual, form)))
        };
        let words: Vec<_> = name.split([' ', '_']).collect();
        if words.len() <= 2 && words.last().is_some_and(|word| is_usual(word)) {
            return Ok(());
        }
        // Whether a cell has several words, and whether it has capitals.
        let shape = |cell: &str| (cell.trim().contains(' '), cell.contains(char::is_uppercase));
        let mut splitter = CellSplitter::new(self.separator, plan);
        let shapes =
            sample(&text[self.end..], &mut splitter, |row, text| shape(&row.cell(text, 0)));
        let (has_spaces, has_capitals) = shape(name);
        let is_unlike = |&(spaces, capitals): &(bool, bool)| spaces || capitals && !has_capitals;
        let unlike = shapes.iter().flatten().filter(|shape| is_unlike(shape)).count();
        if !has_spaces && unlike > 0 && unlike * 10 >= shapes.len() * 9 {
            return Ok(());
        }
        let message = format!(
            "the first row, \"{name:.60}\", may be the header or data; pass {} if it is data, or \
             else {}",
            option("no_header"),
            option_with("field", format_args!("'{name:.60}'"))
        );
        Err(Error::new(ErrorKind::Column, message))
    }
}

/// `describe` for each of the first rows that are not blank; `None` for a broken one.
fn sample<T>(
    mut text: &str,
    row: &mut CellSplitter,
    describe: impl Fn(&CellSplitter, &str) -> T,
) -> Vec<Option<T>> {
    let mut rows = Vec::new();
    while rows.len() < SAMPLE_ROWS && !text.is_empty() {
        let length = match row.split(text, false) {
            Ok(length) if row.filled(text).next().is_none() => length,
            Ok(length) => {
                rows.push(Some(describe(row, text)));
                length
            }
            Err(_) => {
                rows.push(None);
                text.find(['\n', '\r']).unwrap_or(text.len())
            }
        };
        text = &text[length..];
    }
    rows
}
