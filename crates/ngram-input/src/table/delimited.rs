//! CSV and TSV.

use std::mem;
use std::sync::Arc;

use ngram_text::option_name::{option, option_with};

use super::cells::{CellSplitter, Problem};
use super::claim_row;
use super::condition::Cell;
use super::header::Header;
use crate::chunk::CHUNK_BYTES;
use crate::decode::{LineCount, TextStream, has_escape};
use crate::options::ReadPlan;
use crate::pack::Packer;
use crate::record::Row;
use crate::{Error, ErrorKind, MAX_ROW_BYTES, Origin, Result, Role};

/// The header lies within this many bytes of the start.
const HEADER_BYTES: usize = 1 << 20;

/// Reads a table whose name says that `usual` separates its cells.
pub fn read(text: &mut dyn TextStream, usual: u8, packer: &mut Packer) -> Result<()> {
    let plan = Arc::clone(packer.plan());
    let mut input = Input { text, buffer: String::new(), start: 0, more: true };
    let Some(header) = read_header(&mut input, usual, packer)? else { return Ok(()) };
    let preamble = &input.buffer[..header.start];
    let header_line = 1 + LineCount::ends_in(preamble);
    let hint = match plan.no_header {
        true => String::new(),
        false => format!(", or pass {} if the first row is data", option("no_header")),
    };
    let columns = (header.check_only_column(&input.buffer, &plan))
        .and_then(|()| plan.selection.columns(&header.cells[..header.named], &hint))
        .map_err(|error| error.at_line(header_line))?;

    packer.begin_file(Origin {
        separator: Some(header.separator),
        columns: header.cells.clone(),
        ..Origin::clone(packer.origin())
    });
    let raw_header = &input.buffer[header.start..header.end];
    if !preamble.is_empty() {
        packer.row(Row::without_text(Role::Filler, preamble, 1))?;
    }
    if !raw_header.is_empty() {
        packer.row(Row::without_text(Role::Header, raw_header, header_line))?;
    }
    let line = header_line + LineCount::ends_in(raw_header);
    input.start = header.end;
    let mut row = CellSplitter::new(header.separator, &plan);
    row.width = header.cells.len();
    Table { plan: &plan, header, columns, row, usual_width: None, line }.read_rows(input, packer)
}

struct Input<'a> {
    text: &'a mut dyn TextStream,
    buffer: String,
    /// Where the unread part of `buffer` starts.
    start: usize,
    more: bool,
}

impl Input<'_> {
    fn unread(&self) -> &str {
        &self.buffer[self.start..]
    }

    /// Reads until `wanted` bytes are unread, or the text ends.
    fn read_to(&mut self, wanted: usize) -> Result<()> {
        self.buffer.drain(..mem::take(&mut self.start));
        self.more = self.text.fill_to(wanted, &mut self.buffer)?;
        Ok(())
    }

    /// The length of the first unread line with its line end, if that has been read.
    fn line_length(&self) -> Option<usize> {
        let unread = self.unread();
        let end = unread.find(['\n', '\r'])?;
        Some(end + 1 + usize::from(unread[end..].starts_with("\r\n")))
    }
}

/// `None` for a file without rows.
fn read_header(input: &mut Input, usual: u8, packer: &Packer) -> Result<Option<Header>> {
    let plan = packer.plan();
    while packer.is_live() && input.more && input.buffer.len() < CHUNK_BYTES {
        input.read_to(input.buffer.len() + 1)?;
        let whole_lines = &input.buffer[..input.buffer.rfind('\n').map_or(0, |at| at + 1)];
        let header = Header::of(whole_lines, usual, plan);
        if header
            .as_ref()
            .is_some_and(|header| plan.no_header || header.has(&plan.selection.names[0]))
        {
            return Ok(header);
        }
    }
    input.read_to(HEADER_BYTES)?;
    let top = &input.buffer[..input.buffer.floor_char_boundary(HEADER_BYTES)];
    let header = Header::of(top, usual, plan).filter(|header| header.end < HEADER_BYTES - 4);
    let is_blank = |c: char| c.is_whitespace() || ",;".contains(c);
    if header.is_none() && (input.more || !top.chars().all(is_blank)) {
        let message = format!(
            "the table has no header; pass {}, or for plain text {}",
            option("no_header"),
            option_with("format", "text")
        );
        return Err(Error::new(ErrorKind::Column, message));
    }
    Ok(header)
}

struct Table<'a> {
    plan: &'a ReadPlan,
    header: Header,
    /// The position of each wanted column.
    columns: Vec<usize>,
    row: CellSplitter,
    /// The cells in the first row. Some programs end each row, or only the header, in a separator.
    usual_width: Option<usize>,
    /// The line that the next row starts on.
    line: u64,
}

impl Table<'_> {
    fn read_rows(mut self, mut input: Input, packer: &mut Packer) -> Result<()> {
        let mut claim = packer.resources().claim("its long rows");
        while input.more || !input.unread().is_empty() {
            let unread = input.unread();
            let problem = match self.row.split(unread, input.more) {
                Ok(length) if length <= MAX_ROW_BYTES => {
                    let raw = &unread[..length];
                    self.take(raw, packer).map_err(|error| error.at_line(self.line))?;
                    self.line += self.row.line_ends(raw);
                    input.start += length;
                    continue;
                }
                Err(Problem::Incomplete) if packer.is_live() && unread.len() < CHUNK_BYTES => {
                    packer.flush()?;
                    input.read_to(unread.len() + 1)?;
                    continue;
                }
                Err(Problem::Incomplete) if unread.len() <= MAX_ROW_BYTES => {
                    // Doubling keeps the time spent on a long row linear.
                    let wanted = (2 * unread.len()).clamp(CHUNK_BYTES, MAX_ROW_BYTES + 1);
                    claim_row(&mut claim, wanted)?;
                    input.read_to(wanted)?;
                    continue;
                }
                Ok(_) => Problem::Incomplete,
                Err(problem) => problem,
            };
            let error = problem.error();
            if !self.plan.skips(&error) {
                return Err(error.at_line(self.line));
            }
            self.skip_line(&mut input, packer)?;
        }
        Ok(())
    }

    /// Where a row with broken quotes ends is unknown, so only its first line is skipped.
    fn skip_line(&mut self, input: &mut Input, packer: &mut Packer) -> Result<()> {
        let mut is_held = true;
        while input.more && input.line_length().is_none_or(|length| length == input.unread().len())
        {
            if input.line_length().is_none() && input.unread().len() > MAX_ROW_BYTES {
                input.start = input.buffer.len();
                is_held = false;
            }
            input.read_to(input.unread().len() + CHUNK_BYTES)?;
        }
        let length = input.line_length().unwrap_or(input.unread().len());
        let raw = if is_held { &input.unread()[..length] } else { "" };
        packer.row(Row::without_text(Role::Broken, raw, self.line))?;
        input.start += length;
        self.line += 1;
        Ok(())
    }

    /// Takes the row that was last split, from `raw`.
    fn take(&mut self, raw: &str, packer: &mut Packer) -> Result<()> {
        let row = &self.row;
        let line = self.line;
        let Header { cells: names, named, .. } = &self.header;
        let surplus_cells = row.len() as i32 - names.len() as i32;
        let without_text = |role| Row { surplus_cells, ..Row::without_text(role, raw, line) };
        let Some(last_filled) = row.filled(raw).next_back() else {
            // Only with one column is a blank line a row, whose text is empty.
            let is_row =
                row.len() > 1 || raw.starts_with('"') || names.len() == 1 && packer.is_by_row();
            let role = self.plan.selection.role(|_| Cell::default());
            return packer.row(without_text(if is_row { role } else { Role::Filler }));
        };
        let usual_width = self.usual_width.unwrap_or(row.len());
        let is_padded =
            row.len() == usual_width && row.len() >= *named && last_filled < names.len();
        let has_right_width = row.len() == names.len() || is_padded;
        if self.plan.skip_bad && (!has_right_width || has_escape(raw)) {
            return packer.row(without_text(Role::Broken));
        }
        if !has_right_width {
            return Err(self.wrong_width());
        }
        self.usual_width = Some(usual_width);
        // Tables that were joined with `cat` repeat their header.
        let is_name =
            |column: usize| row.cell(raw, column).trim_start_matches('\u{feff}') == names[column];
        if *named > 1 && !self.plan.no_header && (0..*named).all(is_name) {
            return packer.row(without_text(Role::Header));
        }
        let role = self.plan.selection.role(|at| Cell::untyped(row.cell(raw, self.columns[at])));
        let text = if role == Role::Text { row.cell(raw, self.columns[0]) } else { "".into() };
        packer.row(Row { text: &text, ..without_text(role) })
    }

    fn wrong_width(&self) -> Error {
        let width = self.row.len();
        let columns = self.header.cells.len();
        let remedy = if width < columns {
            "put text that holds line breaks in double quotes, and fill in or delete short rows"
                .into()
        } else {
            let separator = char::from(self.header.separator);
            format!("put text that holds {separator:?} in double quotes, and the header on top")
        };
        let others = if self.plan.no_header { "most rows" } else { "the header" };
        Error::bad_row(format_args!(
            "the number of cells is {width} in this row and {columns} in {others}; {remedy}"
        ))
    }
}
