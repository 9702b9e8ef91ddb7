//! CSV and TSV.

use std::borrow::Cow;
use std::sync::Arc;

use super::row::{Problem, Row};
use super::{Selection, claim_row, is_same_name};
use crate::chunk::CHUNK_BYTES;
use crate::decode::{LineCount, TextStream};
use crate::pack::Packer;
use crate::{Error, MAX_ROW_BYTES, Result};

/// Spreadsheets save "CSV" with any of these, depending on the locale and the user.
const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header lies within this many rows and bytes of the start.
const HEADER_ROWS: usize = 20;
const HEADER_BYTES: usize = 1 << 20;

struct Header {
    separator: u8,
    cells: Vec<String>,
    /// The number of cells up to the last that has a name.
    named: usize,
    /// Where in the file it starts, and where the rows do.
    start: usize,
    end: usize,
}

impl Header {
    /// The first row that is not blank, a title or a comment, when cells are cut at `separator`.
    /// Failing that, or if it lacks `field`, the first row that is not blank.
    fn find(text: &str, separator: u8, is_usual: bool, field: &str) -> Option<Self> {
        let mut row = Row::new(separator);
        let (mut first, mut start, mut after_blank) = (None, 0, false);
        let (mut rows, mut after_preamble) = (0, false);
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
                let cells = (0..row.len()).map(|column| row.cell(rest, column).into()).collect();
                let header = Self { separator, cells, named: last + 1, start, end: start + length };
                // In a table of one column, the field's name or another separator may just be text.
                let is_below_title = match filled {
                    1 => after_blank && rows == 1,
                    _ => is_usual || after_blank || after_preamble,
                };
                if header.has(field) && (first.is_none() || is_below_title) {
                    return Some(header);
                }
                if filled > 1 && !rest.starts_with('#') {
                    return if after_blank { Some(header) } else { first.or(Some(header)) };
                }
                first.get_or_insert(header);
                after_preamble = row.len() > 1 || rest.starts_with('#');
                rows += 1;
            }
            after_blank = filled == 0;
            start += length;
        }
        first
    }

    fn has(&self, field: &str) -> bool {
        self.cells.iter().any(|cell| is_same_name(cell, field))
    }

    /// Takes the separator that brings out the field; else one that brings out any columns.
    fn choose(text: &str, usual: u8, selection: &Selection) -> Option<Self> {
        let field = &selection.names[0];
        let others = SEPARATORS.into_iter().filter(|&separator| separator != usual);
        let headers = [usual]
            .into_iter()
            .chain(others)
            .filter_map(|s| Self::find(text, s, s == usual, field));
        headers.min_by_key(|header| (!header.has(field), header.cells.len() == 1, header.start))
    }
}

/// Reads a table whose name says that its cells are cut at `usual`.
pub fn read(text: &mut dyn TextStream, usual: u8, packer: &mut Packer) -> Result<()> {
    let plan = Arc::clone(packer.plan());
    let mut buffer = String::new();
    let mut more = text.fill_to(HEADER_BYTES, &mut buffer)?;
    let top = &buffer[..buffer.floor_char_boundary(HEADER_BYTES)];
    let Some(header) =
        Header::choose(top, usual, &plan.selection).filter(|h| h.end < HEADER_BYTES - 4)
    else {
        if !more && top.trim_matches(|c: char| c.is_whitespace() || ",;".contains(c)).is_empty() {
            return Ok(());
        }
        return Err(Error::invalid("the table has no header; for plain text, pass --format text"));
    };
    let header_line = LineCount::after(&buffer[..header.start]);
    let names: Vec<_> = header.cells[..header.named].iter().map(String::as_str).collect();
    let columns = plan.selection.columns(&names).map_err(|error| error.at_line(header_line))?;
    let mut table =
        Table { selection: &plan.selection, header: &header, columns, usual_width: None };

    let mut row = Row::new(header.separator);
    row.width = header.cells.len();
    let (mut start, mut lines) = (header.end, LineCount::default());
    let mut claim = packer.room().claim("its long rows");
    while more || start < buffer.len() {
        let rest = &buffer[start..];
        let length = match row.split(rest, more) {
            Ok(length) if length <= MAX_ROW_BYTES => {
                table.take(&row, rest, packer).map(|()| length)
            }
            Err(Problem::Invalid(message)) => Err(Error::invalid(message)),
            Err(Problem::Incomplete) if rest.len() <= MAX_ROW_BYTES => {
                // Doubling keeps the time spent on a long row linear.
                let wanted = (2 * rest.len()).clamp(CHUNK_BYTES, MAX_ROW_BYTES + 1);
                claim_row(&mut claim, wanted)?;
                lines.add(&buffer[..start]);
                buffer.drain(..std::mem::take(&mut start));
                more = text.fill_to(wanted, &mut buffer)?;
                continue;
            }
            _ => Err(Error::too_long("row", "look for a stray quote, or save the text as a file")),
        };
        start += length.map_err(|error| {
            lines.add(&buffer[..start]);
            error.at_line(lines.line())
        })?;
    }
    Ok(())
}

struct Table<'a> {
    selection: &'a Selection,
    header: &'a Header,
    columns: Vec<usize>,
    /// The cells in the first row. Some programs end each row, or only the header, in a separator.
    usual_width: Option<usize>,
}

impl Table<'_> {
    fn take(&mut self, row: &Row, text: &str, packer: &mut Packer) -> Result<()> {
        let Some(last_filled) = row.filled(text).next_back() else {
            packer.tally().empty_rows += u64::from(row.len() > 1 || text.starts_with('"'));
            return Ok(());
        };
        let Header { cells: names, named, .. } = self.header;
        let usual_width = *self.usual_width.get_or_insert(row.len());
        let is_padded =
            row.len() == usual_width && row.len() >= *named && last_filled < names.len();
        if row.len() != names.len() && !is_padded {
            return Err(self.wrong_width(row.len()));
        }
        // Tables that were joined with `cat` repeat their header.
        let is_name =
            |column: usize| row.cell(text, column).trim_start_matches('\u{feff}') == names[column];
        if *named > 1 && (0..*named).all(is_name) {
            return Ok(());
        }
        let cells: Vec<Cow<str>> = self.columns.iter().map(|&c| row.cell(text, c)).collect();
        match self.selection.keep(|wanted| &cells[wanted], packer.tally()) {
            Some(mut text) => packer.document(&mut text),
            None => Ok(()),
        }
    }

    fn wrong_width(&self, width: usize) -> Error {
        let columns = self.header.cells.len();
        let remedy = if width < columns {
            "put text that holds line breaks in double quotes, and fill in or delete short rows"
                .into()
        } else {
            let separator = char::from(self.header.separator);
            format!("put text that holds {separator:?} in double quotes, and the header on top")
        };
        Error::invalid(format_args!(
            "the number of cells is {width} in this row and {columns} in the header; {remedy}"
        ))
    }
}
