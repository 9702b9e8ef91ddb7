//! JSON in any layout, as a stream: arrays of rows, or objects that hold such an array.
//!
//! serde_json reads a stream a byte at a time, cannot go on after a broken row, and tells no line
//! numbers. So this only finds where each row ends, by its brackets, and hands it over whole.

use std::sync::Arc;

use ngram_text::option_name::option;

use super::keys::KeySearch;
use super::object::{RowParser, broken, scalar};
use super::{MOST_COLUMNS_LISTED, claim_row, is_same_name, listed, path_below};
use crate::decode::{LineCount, TextStream, has_escape};
use crate::limits::Claim;
use crate::options::ReadPlan;
use crate::pack::Packer;
use crate::record::Row;
use crate::{Error, ErrorKind, MAX_ROW_BYTES, Result, Role, dispatch, sniff};

/// With `may_be_settings`, a file that is one object without the text or the rows is skipped.
pub fn read(text: &mut dyn TextStream, may_be_settings: bool, packer: &mut Packer) -> Result<()> {
    let plan = Arc::clone(packer.plan());
    let mut file = JsonFile {
        scanner: Scanner::new(text, packer.resources().claim("its long rows"))?,
        plan: &plan,
        packer,
        keys: KeySearch::new(&plan.selection),
        has_found_rows: false,
        array_keys: Vec::new(),
    };
    file.read(may_be_settings).map_err(|error| match error.kind() {
        ErrorKind::Damaged | ErrorKind::BadRow => error.at_line(file.scanner.lines.line()),
        _ => error,
    })
}

struct JsonFile<'a> {
    scanner: Scanner<'a>,
    plan: &'a ReadPlan,
    packer: &'a mut Packer,
    keys: KeySearch<'a>,
    /// Whether the key that `rows` names has turned up, and the other keys that hold arrays.
    has_found_rows: bool,
    array_keys: Vec<String>,
}

impl JsonFile<'_> {
    fn read(&mut self, may_be_settings: bool) -> Result<()> {
        let rows_path = self.plan.rows.as_deref();
        let mut is_first = true;
        while let Some(byte) = self.scanner.peek()? {
            match (byte, rows_path) {
                (b';', _) => self.scanner.advance(1),
                (b'[' | b'{', Some(path)) => self.find_rows(path, "")?,
                (b'[', None) => self.each_item(b']', &mut Self::read_row)?,
                (b'{', None) if is_first && may_be_settings => {
                    let line = self.scanner.lines.line();
                    let json = self.scanner.value()?.map(str::to_owned);
                    let lacks_text = json.as_ref().is_some_and(|json| self.keys.lacks_text(json));
                    if lacks_text && self.scanner.peek()?.is_none() {
                        return dispatch::skip(self.packer);
                    }
                    take_row(json.as_deref(), line, self.plan, &mut self.keys, self.packer)?;
                }
                (b'{', None) => self.read_row()?,
                _ => return Err(syntax("an array or an object")),
            }
            is_first = false;
        }
        match rows_path {
            Some(_) if !self.has_found_rows && may_be_settings => dispatch::skip(self.packer),
            Some(path) if !self.has_found_rows && !is_first => {
                let arrays = if self.array_keys.is_empty() {
                    "none".into()
                } else {
                    listed(&self.array_keys)
                };
                let message = format!(
                    "no array lies under {path:?}; the keys that hold arrays or objects are: \
                     {arrays}. Name one with {}",
                    option("rows")
                );
                Err(Error::new(ErrorKind::Column, message))
            }
            _ => self.keys.finish(),
        }
    }

    /// Calls `item` at the start of each item of the array or object that comes next.
    fn each_item(
        &mut self,
        close: u8,
        item: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.scanner.advance(1);
        while self.scanner.next_byte()? != close {
            item(self)?;
            match self.scanner.next_byte()? {
                b',' => self.scanner.advance(1),
                byte if byte == close => {}
                _ => return Err(syntax(&format!("a comma or {}", char::from(close)))),
            }
        }
        self.scanner.advance(1);
        Ok(())
    }

    /// Reads the rows at `path` in the next value. An array on the way is searched object by
    /// object. `prefix` is the path so far.
    fn find_rows(&mut self, path: &str, prefix: &str) -> Result<()> {
        match self.scanner.next_byte()? {
            b'{' => self.each_item(b'}', &mut |file| file.find_rows_in_member(path, prefix)),
            b'[' => self.each_item(b']', &mut |file| match file.scanner.next_byte()? {
                b'{' => file.find_rows(path, prefix),
                _ => file.scanner.skip_value(),
            }),
            _ => self.scanner.skip_value(),
        }
    }

    fn find_rows_in_member(&mut self, path: &str, prefix: &str) -> Result<()> {
        let key = self.scanner.value()?.and_then(|key| serde_json::from_str::<String>(key).ok());
        let key = key.ok_or_else(|| syntax("a key"))?;
        if self.scanner.next_byte()? != b':' {
            return Err(syntax("a colon"));
        }
        self.scanner.advance(1);
        let opener = self.scanner.next_byte()?;
        if opener == b'[' && is_same_name(&key, path) {
            self.has_found_rows = true;
            return self.each_item(b']', &mut Self::read_row);
        }
        let whole_key = format!("{prefix}{key}");
        if let Some(below) = path_below(path, &key) {
            return self.find_rows(below, &format!("{whole_key}."));
        }
        let has_room = self.array_keys.len() <= MOST_COLUMNS_LISTED;
        if b"[{".contains(&opener) && has_room && !self.array_keys.contains(&whole_key) {
            self.array_keys.push(whole_key);
        }
        self.scanner.skip_value()
    }

    fn read_row(&mut self) -> Result<()> {
        let line = self.scanner.lines.line();
        take_row(self.scanner.value()?, line, self.plan, &mut self.keys, self.packer)
    }
}

/// `json` is `None` for a row that is too long.
fn take_row(
    json: Option<&str>,
    line: u64,
    plan: &ReadPlan,
    keys: &mut KeySearch,
    packer: &mut Packer,
) -> Result<()> {
    let has_columns = plan.selection.has_field || !plan.selection.conditions.is_empty();
    let failure = match json {
        None => {
            let remedy =
                format!("if it holds an array of rows, name its key with {}", option("rows"));
            Error::too_long("row", remedy).or_skip_it()
        }
        Some(json) if plan.skip_bad && has_escape(json) => Error::bad_row("it is not valid text"),
        Some(json) if !has_columns && (json.starts_with('"') || json == "null") => {
            match serde_json::from_str::<serde::de::IgnoredAny>(json) {
                Ok(_) => return packer.row(Row::of_text(&scalar(json).text, line)),
                Err(error) => broken(error),
            }
        }
        Some(json) => {
            keys.look_at(json)?;
            let only_key = keys.only_key();
            match RowParser::new(&plan.selection, only_key.as_deref()).parse(json) {
                Ok((text, role)) => return packer.row(Row { role, ..Row::of_text(text, line) }),
                Err(error) => error,
            }
        }
    };
    match plan.skips(&failure) {
        true => packer.row(Row::without_text(Role::Broken, "", line)),
        false => Err(failure.at_line(line)),
    }
}

fn syntax(expected: &str) -> Error {
    let message =
        format!("broken JSON: expected {expected}; if it is not JSON, pass {}", option("format"));
    Error::new(ErrorKind::Damaged, message)
}

fn cut_off() -> Error {
    Error::damaged("the JSON ends inside an array or object")
}

/// Finds the ends of values, without checking what is inside them.
struct Scanner<'a> {
    text: &'a mut dyn TextStream,
    buffer: String,
    /// Where the unread part of `buffer` starts.
    start: usize,
    more: bool,
    /// The lines before `start`.
    lines: LineCount,
    claim: Claim,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a mut dyn TextStream, claim: Claim) -> Result<Self> {
        let lines = LineCount::default();
        let mut scanner = Self { text, buffer: String::new(), start: 0, more: true, lines, claim };
        scanner.peek()?;
        scanner.advance(sniff::assignment_length(&scanner.buffer[scanner.start..]));
        Ok(scanner)
    }

    fn advance(&mut self, length: usize) {
        self.lines.add(&self.buffer[self.start..][..length]);
        self.start += length;
    }

    /// Returns false at the end of the text.
    fn read_more(&mut self) -> Result<bool> {
        if !self.more {
            return Ok(false);
        }
        self.buffer.drain(..std::mem::take(&mut self.start));
        claim_row(&mut self.claim, self.buffer.len())?;
        self.more = self.text.fill(&mut self.buffer)?;
        Ok(true)
    }

    /// Skips white space, and returns the byte after it.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let unread = &self.buffer[self.start..];
            let rest = unread.trim_start_matches([' ', '\t', '\n', '\r', '\u{feff}']);
            let byte = rest.bytes().next();
            self.advance(unread.len() - rest.len());
            if byte.is_some() || !self.read_more()? {
                return Ok(byte);
            }
        }
    }

    /// As [`peek`](Self::peek), where the text must go on.
    fn next_byte(&mut self) -> Result<u8> {
        self.peek()?.ok_or_else(cut_off)
    }

    /// The next value, or `None` if it is too long to hold.
    fn value(&mut self) -> Result<Option<&str>> {
        let length = self.pass_value(MAX_ROW_BYTES)?;
        Ok(length.map(|length| &self.buffer[self.start - length..self.start]))
    }

    fn skip_value(&mut self) -> Result<()> {
        self.pass_value(0).map(drop)
    }

    /// Moves past the next value. If it has at most `most` bytes, it stays in the buffer before
    /// `start`, and its length is returned.
    fn pass_value(&mut self, most: usize) -> Result<Option<usize>> {
        let mut nesting = Nesting::default();
        let mut scanned = 0;
        let mut is_held = true;
        loop {
            let unread = &self.buffer.as_bytes()[self.start..];
            if let Some(length) = nesting.end_in(&unread[scanned..]).map(|end| scanned + end) {
                if length == 0 && is_held {
                    return Err(syntax("a value"));
                }
                self.advance(length);
                return Ok((is_held && length <= most).then_some(length));
            }
            scanned = unread.len();
            if scanned > most {
                self.advance(std::mem::take(&mut scanned));
                is_held = false;
            }
            if !self.read_more()? {
                return Err(cut_off());
            }
        }
    }
}

/// Where a scan stands inside a value.
#[derive(Default)]
struct Nesting {
    depth: u64,
    is_in_string: bool,
    is_after_backslash: bool,
}

impl Nesting {
    /// Scans the next bytes of the value, and returns where in them it ends.
    fn end_in(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut at = 0;
        while at < bytes.len() {
            if self.is_after_backslash {
                self.is_after_backslash = false;
            } else if self.is_in_string {
                at += memchr::memchr2(b'"', b'\\', &bytes[at..])?;
                self.is_after_backslash = bytes[at] == b'\\';
                self.is_in_string = self.is_after_backslash;
                if !self.is_in_string && self.depth == 0 {
                    return Some(at + 1);
                }
            } else {
                match (bytes[at], self.depth) {
                    (b'"', _) => self.is_in_string = true,
                    (b'[' | b'{', _) => self.depth += 1,
                    (b']' | b'}' | b',' | b' ' | b'\t' | b'\n' | b'\r', 0) => return Some(at),
                    (b']' | b'}', 1) => return Some(at + 1),
                    (b']' | b'}', _) => self.depth -= 1,
                    _ => {}
                }
            }
            at += 1;
        }
        None
    }
}
