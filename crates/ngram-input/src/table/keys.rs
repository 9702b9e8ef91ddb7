//! Checking that the rows of a JSON file have the wanted keys.
//!
//! Any row may leave a key out, so a wrong name shows only in that no row has it.

use std::sync::Arc;

use ngram_text::option_name::option_with;

use super::object::{for_each_member, look_up, with_nulls};
use super::{MOST_COLUMNS_LISTED, Selection};
use crate::Result;
use crate::line_block::json_of;
use crate::line_reader::Lines;

/// If none of this many rows has the text, its key is wrong.
const ROWS_WITHOUT_TEXT: u64 = 100_000;
/// The rows, and the levels of each, whose keys an error lists.
const ROWS_LISTED: u64 = 100;
const DEPTH_LISTED: usize = 4;

/// Watches a file's rows until each wanted key has turned up, which is mostly in the first.
pub(crate) struct KeySearch<'a> {
    selection: &'a Selection,
    /// Indices into the selection's names.
    missing: Vec<usize>,
    rows: u64,
    only_key: Option<Arc<str>>,
    /// The paths seen, and the first that holds an array of objects.
    paths: Vec<String>,
    array_path: Option<String>,
}

impl<'a> KeySearch<'a> {
    pub fn new(selection: &'a Selection) -> Self {
        Self { missing: (0..selection.names.len()).collect(), ..Self::settled(selection, None) }
    }

    /// For a part of a file whose keys are known to be there.
    pub fn settled(selection: &'a Selection, only_key: Option<&str>) -> Self {
        Self {
            selection,
            missing: Vec::new(),
            rows: 0,
            only_key: only_key.map(Arc::from),
            paths: Vec::new(),
            array_path: None,
        }
    }

    /// The key that holds the text because the first row has no other.
    pub fn only_key(&self) -> Option<Arc<str>> {
        self.only_key.clone()
    }

    pub fn has_found_all(&self) -> bool {
        self.missing.is_empty()
    }

    /// Whether `json` is a valid object without the key of the text.
    pub fn lacks_text(&self, json: &str) -> bool {
        let json = json_of(json);
        for_each_member(json, |_, _| {}).is_ok()
            && look_up(json, &self.selection.names[0]).is_none()
    }

    pub fn look_at_lines(&mut self, lines: &Lines) -> Result<()> {
        for (line, _) in lines.iter() {
            if self.has_found_all() {
                break;
            }
            self.look_at(json_of(line))?;
        }
        Ok(())
    }

    /// A broken row is passed over: parsing it for its text reports it.
    pub fn look_at(&mut self, json: &str) -> Result<()> {
        if self.has_found_all() {
            return Ok(());
        }
        let mended = with_nulls(json);
        let json = mended.as_deref().unwrap_or(json);
        let mut members = 0;
        let mut first_key = None;
        let parsed = for_each_member(json, |key, value| {
            if members == 0 && !value.starts_with('{') && !is_array_of_objects(value) {
                first_key = Some(Arc::from(key));
            }
            members += 1;
        });
        if parsed.is_err() {
            return Ok(());
        }
        self.rows += 1;
        self.missing.retain(|&wanted| look_up(json, &self.selection.names[wanted]).is_none());
        let may_have_only_key = self.rows == 1 && members == 1 && !self.selection.has_field;
        if may_have_only_key && self.is_text_missing() && first_key.is_some() {
            self.only_key = first_key;
            self.missing.remove(0);
        }
        if !self.has_found_all() && self.rows <= ROWS_LISTED {
            self.list_paths(json, "", DEPTH_LISTED);
        }
        if self.rows >= ROWS_WITHOUT_TEXT && self.is_text_missing() {
            self.finish()
        } else {
            Ok(())
        }
    }

    fn is_text_missing(&self) -> bool {
        self.missing.first() == Some(&0)
    }

    fn list_paths(&mut self, json: &str, prefix: &str, depth: usize) {
        let _ = for_each_member(json, |key, value| {
            let path = format!("{prefix}{key}");
            if value.starts_with('{') && depth > 1 {
                return self.list_paths(value, &format!("{path}."), depth - 1);
            }
            if is_array_of_objects(value) {
                self.array_path.get_or_insert_with(|| path.clone());
            }
            if self.paths.len() <= MOST_COLUMNS_LISTED && !self.paths.contains(&path) {
                self.paths.push(path);
            }
        });
    }

    /// The error for a key that no row has had.
    pub fn finish(&self) -> Result<()> {
        let Some(&wanted) = self.missing.first().filter(|_| self.rows > 0) else { return Ok(()) };
        let hint = self.array_path.as_ref().map_or(String::new(), |path| {
            format!(", or take the rows from an array with {}", option_with("rows", path))
        });
        Err(self.selection.no_column(wanted, &self.paths, &hint))
    }
}

fn is_array_of_objects(json: &str) -> bool {
    json.strip_prefix('[').is_some_and(|rest| rest.trim_ascii_start().starts_with('{'))
}
