//! Writing a row again with one more column, and otherwise as it was.

use ngram_text::option_name::option;

use crate::line_block::json_of;
use crate::line_reader::without_line_end;
use crate::table::object::{for_each_member, with_nulls};
use crate::{Error, Format, Record, Result, Role};

/// The error for adding a column that is there already.
pub(crate) fn name_is_taken(name: &str) -> Error {
    Error::usage(format_args!(
        "there is a column {name:?} already; give {} another name",
        option("add")
    ))
}

impl Record<'_> {
    /// Appends [`raw`](Self::raw) with a last column called `name`, and returns where in `out` its
    /// value belongs. A header gets the name, and a line of plain text a tab. Those that are no
    /// sound rows are appended as they are, and have no place for a value.
    pub fn push_with_column(&self, name: &str, out: &mut String) -> Result<Option<usize>> {
        if matches!(self.role, Role::Broken | Role::Filler) || self.raw.is_empty() {
            out.push_str(self.raw);
            return Ok(None);
        }
        if self.has_column(name) {
            return Err(name_is_taken(name).at_line(self.line).in_file(self.file()));
        }
        let rest = match self.origin.format {
            Format::Jsonl => self.open_member(name, out),
            _ => self.open_cell(out),
        };
        let value_at = (self.role != Role::Header).then_some(out.len());
        let separator = self.origin.separator().unwrap_or('\t');
        match self.role {
            Role::Header if name.contains([separator, '"', '\r', '\n']) => {
                out.extend(["\"", &name.replace('"', "\"\""), "\""]);
            }
            Role::Header => out.push_str(name),
            _ => {}
        }
        out.push_str(rest);
        Ok(value_at)
    }

    fn has_column(&self, name: &str) -> bool {
        if self.role == Role::Header {
            return self.origin.columns.iter().any(|column| column == name);
        }
        // Parsing each row again would cost more than this search. Only a plain name is sure to be
        // spelled without escapes.
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if self.origin.format != Format::Jsonl || is_plain && !self.raw.contains(name) {
            return false;
        }
        let mended = with_nulls(self.raw);
        let mut is_found = false;
        let json = json_of(mended.as_deref().unwrap_or(self.raw));
        for_each_member(json, |key, _| is_found |= key == name).is_ok() && is_found
    }

    /// Appends the object up to the value of a new last key, and returns the rest of it.
    fn open_member(&self, name: &str, out: &mut String) -> &str {
        let members = self.raw[..self.raw.rfind('}').unwrap_or(0)].trim_ascii_end();
        let comma = if members.ends_with('{') { "" } else { "," };
        out.extend([members, comma, &serde_json::Value::from(name).to_string(), ":"]);
        &self.raw[members.len()..]
    }

    /// Appends the row up to a new cell just after the header's last, and returns the rest of it.
    fn open_cell(&self, out: &mut String) -> &str {
        let separator = self.origin.separator().unwrap_or('\t');
        let mut cells = without_line_end(self.raw);
        for _ in 0..self.surplus_cells {
            cells = cells.rsplit_once(separator).map_or(cells, |(before, _)| before);
        }
        out.push_str(cells);
        out.extend((self.surplus_cells.min(0)..=0).map(|_| separator));
        &self.raw[cells.len()..]
    }
}
