//! A line or row, with its bytes and its place.

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::{Error, ErrorKind, Format, Result, decode};

/// A line of plain text, a row of a table, or a string.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Record<'a> {
    /// The text to tokenise, after `remove`. It may be blank.
    pub text: &'a str,
    /// The text as the line or cell holds it.
    pub typed: &'a str,
    /// The whole line or row with its line end, for lines of text, JSON Lines, CSV and TSV.
    /// [`Origin::encode`] gives back its bytes.
    pub raw: &'a str,
    /// The line that it starts on, from 1. For Parquet and for strings, its number.
    pub line: u64,
    /// Its file.
    pub origin: &'a Arc<Origin>,
    /// What it is to its file.
    pub role: Role,
    pub(crate) surplus_cells: i32,
}

impl<'a> Record<'a> {
    /// The name of its file; empty for a string.
    pub fn file(&self) -> &'a str {
        self.origin.name()
    }

    /// Its tokens, if it is a [`Document::Tokens`](crate::Document::Tokens). Its text is then only
    /// for showing.
    pub fn tokens(&self) -> Option<Vec<&'a str>> {
        self.origin.has_token_lists.then(|| listed_tokens(self.raw))
    }
}

/// A list of tokens travels as the `raw` of a row, a token a line.
pub(crate) fn listed_tokens(raw: &str) -> Vec<&str> {
    raw.split_terminator('\n').collect()
}

/// What a [`Record`] is to its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A row to use, even if its text is blank.
    Text,
    /// A row that `where`, `containing` or `extract` drops.
    Excluded,
    /// A row that `skip_bad` skips.
    Broken,
    /// The names of the columns.
    Header,
    /// No row: a title, a comment, or a blank line between rows.
    Filler,
}

/// A row as a format's reader finds it.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub text: &'a str,
    pub raw: &'a str,
    pub line: u64,
    pub role: Role,
    /// In CSV and TSV, how many more cells it has than the header. They are blank.
    pub surplus_cells: i32,
}

impl<'a> Row<'a> {
    /// A row with a text, and no bytes of its own to keep.
    pub fn of_text(text: &'a str, line: u64) -> Self {
        Self { text, raw: "", line, role: Role::Text, surplus_cells: 0 }
    }

    pub fn without_text(role: Role, raw: &'a str, line: u64) -> Self {
        Self { raw, role, ..Self::of_text("", line) }
    }

    /// Whether it would be a document, but has nothing in it.
    pub fn is_blank(&self) -> bool {
        self.role == Role::Text && self.text.trim_start().is_empty()
    }
}

/// The file that records come from, and how it is written.
#[derive(Clone, Debug)]
pub struct Origin {
    pub(crate) name: String,
    pub(crate) format: Format,
    pub(crate) encoding: &'static Encoding,
    pub(crate) has_byte_order_mark: bool,
    pub(crate) is_archive_member: bool,
    /// Whether its text may stand for malformed bytes, as [`decode::escape`] writes them.
    pub(crate) has_escapes: bool,
    pub(crate) has_token_lists: bool,
    pub(crate) separator: Option<u8>,
    pub(crate) columns: Vec<String>,
}

impl Origin {
    pub(crate) fn new(name: String, format: Format) -> Self {
        Self {
            name,
            format,
            encoding: UTF_8,
            has_byte_order_mark: false,
            is_archive_member: false,
            has_escapes: false,
            has_token_lists: false,
            separator: None,
            columns: Vec::new(),
        }
    }

    /// The path, as in `a.txt` or `a.zip, member b.txt`; empty for strings.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The format that it is read in.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The name of its encoding, as the WHATWG standard spells it.
    pub fn encoding(&self) -> &'static str {
        self.encoding.name()
    }

    /// Whether it starts with a byte order mark, which is in no record.
    pub fn has_byte_order_mark(&self) -> bool {
        self.has_byte_order_mark
    }

    /// Whether it lies in a tar or zip archive.
    pub fn is_archive_member(&self) -> bool {
        self.is_archive_member
    }

    /// What separates the cells of a CSV or TSV file.
    pub fn separator(&self) -> Option<char> {
        self.separator.map(char::from)
    }

    /// The names of a CSV or TSV file's columns.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Appends `text` in the file's encoding. For a [`Record::raw`], those are its bytes.
    pub fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        if !self.has_escapes || !decode::has_escape(text) {
            return self.encode_valid(text, out);
        }
        for part in text.split_inclusive(|c| decode::unescape(c).is_some()) {
            let malformed = part.chars().next_back().and_then(decode::unescape);
            self.encode_valid(part.trim_end_matches(|c| decode::unescape(c).is_some()), out)?;
            out.extend(malformed);
        }
        Ok(())
    }

    fn encode_valid(&self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        // encoding_rs has no encoder for UTF-16.
        if self.encoding == UTF_16LE {
            out.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            out.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let (bytes, _, has_replacements) = self.encoding.encode(text);
            if has_replacements {
                let message = format!(
                    "a character cannot be written in {}; convert the file to UTF-8",
                    self.encoding()
                );
                return Err(Error::new(ErrorKind::Encoding, message).in_file(&self.name));
            }
            out.extend_from_slice(&bytes);
        }
        Ok(())
    }
}
