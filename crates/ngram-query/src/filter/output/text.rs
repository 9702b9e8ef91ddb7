//! Rows of plain text, JSON Lines, CSV and TSV, which are written back byte for byte.

use std::fmt::Write as _;
use std::io::Write;
use std::sync::Arc;

use ngram_input::{Format, Origin};

use super::{Target, differs, in_file};
use crate::Error;

/// A row, split where its value goes.
#[derive(Clone, Copy)]
pub(in crate::filter) struct RowText<'a> {
    pub before_value: &'a str,
    /// `None` if it has no place for one.
    pub value: Option<Option<f64>>,
    pub after_value: &'a str,
}

/// The rows that wait to be written, for each output.
pub(super) struct TextRows {
    outputs: Vec<Pending>,
    /// The first input, whose header and encoding the outputs have, and the current one.
    origins: Option<(Arc<Origin>, Arc<Origin>)>,
    bytes: Vec<u8>,
}

#[derive(Clone, Default)]
struct Pending {
    text: String,
    /// Whether the last row, which ended its file, had no line end.
    is_line_open: bool,
}

impl TextRows {
    pub fn new(outputs: usize) -> TextRows {
        TextRows { outputs: vec![Pending::default(); outputs], origins: None, bytes: Vec::new() }
    }

    pub fn first_origin(&self) -> Option<&Origin> {
        self.origins.as_ref().map(|(first, _)| &**first)
    }

    pub fn is_in(&self, origin: &Arc<Origin>) -> bool {
        self.origins.as_ref().is_some_and(|(_, current)| Arc::ptr_eq(current, origin))
    }

    /// The rows that follow come from `origin`.
    pub fn enter(&mut self, origin: &Arc<Origin>) -> Result<(), Error> {
        let Some((first, current)) = &mut self.origins else {
            if origin.has_byte_order_mark() {
                self.outputs.iter_mut().for_each(|output| output.text.push('\u{feff}'));
            }
            self.origins = Some((Arc::clone(origin), Arc::clone(origin)));
            return Ok(());
        };
        if origin.format() != first.format() || origin.separator() != first.separator() {
            return Err(differs(&origin.name(), "format", first.name()));
        }
        if origin.columns() != first.columns() {
            return Err(differs(&origin.name(), "columns", first.name()));
        }
        *current = Arc::clone(origin);
        Ok(())
    }

    /// Every output gets the headings of the first input, and none those of a later one.
    pub fn push_heading(&mut self, row: RowText<'_>) {
        if self.origins.as_ref().is_some_and(|(first, current)| Arc::ptr_eq(first, current)) {
            (0..self.outputs.len()).for_each(|output| self.push(output, row));
        }
    }

    /// Adds a row to output number `output`, if there is one.
    pub fn push(&mut self, output: usize, row: RowText<'_>) {
        let is_json = self.first_origin().is_some_and(|origin| origin.format() == Format::Jsonl);
        let Some(Pending { text, is_line_open }) = self.outputs.get_mut(output) else { return };
        if *is_line_open {
            text.push('\n');
        }
        text.push_str(row.before_value);
        match row.value {
            Some(Some(value)) if value.is_finite() || !is_json => _ = write!(text, "{value:?}"),
            Some(_) if is_json => text.push_str("null"),
            _ => {}
        }
        text.push_str(row.after_value);
        *is_line_open = !row.before_value.is_empty() && !text.ends_with(['\n', '\r']);
    }

    pub fn write_to(&mut self, targets: &mut [Target]) -> Result<(), Error> {
        let Some((first, _)) = &self.origins else { return Ok(()) };
        for (output, target) in self.outputs.iter_mut().zip(targets) {
            self.bytes.clear();
            first.encode(&output.text, &mut self.bytes)?;
            output.text.clear();
            target.writer.write_all(&self.bytes).map_err(in_file(&target.path))?;
        }
        Ok(())
    }
}
