//! Files with a row on each line: JSON Lines, and plain text that is read by row.
//!
//! The reading thread only finds the last line end of each block. The threads that tokenise split
//! the lines and parse them.

use std::sync::Arc;

use ngram_text::option_name::{option, option_with};

use crate::chunk::{Body, CHUNK_BYTES, CHUNK_CAPACITY};
use crate::decode::{TextStream, has_escape};
use crate::line_reader::{LineReader, Lines, without_line_end};
use crate::options::ReadPlan;
use crate::pack::Packer;
use crate::record::Row;
use crate::table::claim_row;
use crate::table::keys::KeySearch;
use crate::table::object::RowParser;
use crate::{Error, ErrorKind, Format, Origin, Result, Role};

/// A longer block holds a long row. The reading thread parses it, so that only one is in memory.
const LONG_BLOCK: usize = 2 * CHUNK_CAPACITY;

/// Whole lines of one file.
pub(crate) struct LineBlock {
    lines: Lines,
    pub origin: Arc<Origin>,
    /// The JSON key that holds the text because it is the only one.
    only_key: Option<Arc<str>>,
}

/// Reads the packer's current file. `keys` is for JSON Lines.
pub(crate) fn read(
    text: &mut dyn TextStream,
    mut keys: Option<KeySearch<'_>>,
    packer: &mut Packer,
) -> Result<()> {
    let plan = Arc::clone(packer.plan());
    let wanted = if packer.is_live() { 0 } else { CHUNK_BYTES };
    let mut reader = LineReader::new(text);
    let mut claim = packer.resources().claim("its long rows");
    loop {
        let lines = match reader.next_lines(wanted, &mut |bytes| claim_row(&mut claim, bytes)) {
            Ok(Some(lines)) => lines,
            Ok(None) => return keys.map_or(Ok(()), |keys| keys.finish()),
            Err(error) if error.kind() != ErrorKind::BadRow => return Err(error),
            Err(error) if plan.skip_bad => {
                packer.row(Row::without_text(Role::Broken, "", error.line().unwrap_or(0)))?;
                continue;
            }
            Err(error) if keys.is_some() => return Err(long_json_line(&error)),
            Err(error) => return Err(error.or_skip_it()),
        };
        if let Some(keys) = &mut keys {
            keys.look_at_lines(&lines)?;
        }
        let only_key = keys.as_ref().and_then(KeySearch::only_key);
        let block = LineBlock { lines, origin: Arc::clone(packer.origin()), only_key };
        if block.lines.text.len() <= LONG_BLOCK && plan.extraction.is_none() {
            packer.send(Body::Lines(block))?;
        } else {
            block.for_each(&plan, |row| packer.row(row))?;
        }
    }
}

fn long_json_line(error: &Error) -> Error {
    let remedy = format!(
        "save so long a text as a file of its own, or if the line holds many rows, pass {} or {}",
        option_with("format", "json"),
        option("rows")
    );
    Error::too_long("row", remedy).or_skip_it().at_line(error.line().unwrap_or(1))
}

impl Lines {
    /// Each line with its line end, and its number.
    pub fn iter(&self) -> impl Iterator<Item = (&str, u64)> {
        let mut rest = self.text.as_str();
        let lines = std::iter::from_fn(move || {
            let end = memchr::memchr(self.terminator, rest.as_bytes());
            let line;
            (line, rest) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
            (!line.is_empty()).then_some(line)
        });
        lines.zip(self.first_number..)
    }
}

/// The JSON on a line. Files that were joined with `cat` keep their byte order marks.
pub(crate) fn json_of(line: &str) -> &str {
    line.trim_ascii().trim_start_matches('\u{feff}')
}

impl LineBlock {
    pub fn for_each<E: From<Error>>(
        &self,
        plan: &ReadPlan,
        mut visit: impl FnMut(Row<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let is_json = self.origin.format == Format::Jsonl;
        let mut parser = RowParser::new(&plan.selection, self.only_key.as_deref());
        for (raw, line) in self.lines.iter() {
            if plan.skip_bad && has_escape(raw) {
                visit(Row::without_text(Role::Broken, raw, line))?;
            } else if !is_json {
                visit(Row { raw, ..Row::of_text(without_line_end(raw), line) })?;
            } else if json_of(raw).is_empty() {
                visit(Row::without_text(Role::Filler, raw, line))?;
            } else {
                match parser.parse(json_of(raw)) {
                    Ok((text, role)) => visit(Row { raw, role, ..Row::of_text(text, line) })?,
                    Err(error) if plan.skips(&error) => {
                        visit(Row::without_text(Role::Broken, raw, line))?;
                    }
                    Err(error) => {
                        let error = other_layout(json_of(raw)).unwrap_or(error);
                        return Err(error.at_line(line).in_file(&self.origin.name).into());
                    }
                }
            }
        }
        Ok(())
    }
}

/// The error for a line that shows the file to be something else than JSON Lines.
fn other_layout(line: &str) -> Option<Error> {
    let (what, format) = match line.as_bytes() {
        b"{" => ("an object is spread over several lines", "json"),
        [b'[', ..] => ("this is a JSON array", "json"),
        [b'{', ..] => return None,
        _ => ("this is no JSON object", "text"),
    };
    Some(Error::bad_row(format_args!(
        "{what}, and JSON Lines has one object a line; if the file is not JSON Lines, pass {}",
        option_with("format", format)
    )))
}
