//! JSON Lines. The reader only finds line ends; the threads that tokenise parse the rows.

use std::borrow::Cow;
use std::fmt;
use std::mem;
use std::sync::Arc;

use memchr::{memchr2, memrchr2};
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::{MOST_COLUMNS_LISTED, Selection, is_same_name};
use crate::chunk::{Body, CHUNK_BYTES, CHUNK_CAPACITY};
use crate::decode::{LineCount, TextStream};
use crate::pack::Packer;
use crate::{Error, MAX_ROW_BYTES, Result, Tally};

/// A block with a longer row than this is parsed by the reader, so that only one is in memory.
const LONG_BLOCK: usize = 2 * CHUNK_CAPACITY;
/// Rows may leave keys out, but if none of this many has the text, its key is wrong.
const ROWS_WITHOUT_TEXT: u64 = 100_000;

/// Whole lines of one file.
pub(crate) struct Block {
    text: String,
    file: Arc<str>,
    first_line: u64,
    /// The key that holds the text because it is the only one.
    only_key: Option<Arc<str>>,
}

pub fn read(text: &mut dyn TextStream, file: String, packer: &mut Packer) -> Result<()> {
    let plan = Arc::clone(packer.plan());
    let file: Arc<str> = file.into();
    let mut survey = Survey::new(&plan.selection);
    let (mut rest, mut lines, mut more) = (String::new(), LineCount::default(), true);
    while more {
        let end;
        (end, more) = read_lines(text, &mut rest).map_err(|error| error.at_line(lines.line()))?;
        let capacity = if more { CHUNK_CAPACITY } else { 0 };
        let mut text = mem::replace(&mut rest, String::with_capacity(capacity));
        rest.push_str(&text[end..]);
        text.truncate(end);
        let first_line = lines.line();
        // A CRLF that is cut in two has been counted.
        if lines.is_after_return() && text.starts_with('\n') {
            lines.add("\n");
            text.remove(0);
        }
        lines.add(&text);
        let mut block = Block { text, file: Arc::clone(&file), first_line, only_key: None };
        survey.look_at(&block)?;
        block.only_key = survey.only_key.clone();
        if block.text.len() <= LONG_BLOCK {
            packer.send(Body::Json(block))?;
        } else {
            let mut tally = Tally::default();
            block
                .for_each(&plan.selection, &mut tally, |mut text, _| packer.document(&mut text))?;
            *packer.tally() += tally;
        }
    }
    survey.finish()
}

/// Reads about a chunk. Returns where its last whole line ends, and whether more may follow.
fn read_lines(text: &mut dyn TextStream, buffer: &mut String) -> Result<(usize, bool)> {
    let mut searched = 0;
    loop {
        let more = text.fill_to(buffer.len().max(CHUNK_BYTES - 1) + 1, buffer)?;
        let new = &buffer.as_bytes()[searched..];
        if searched + memchr2(b'\n', b'\r', new).unwrap_or(new.len()) > MAX_ROW_BYTES {
            return Err(not_an_object(buffer).unwrap_or_else(|| {
                Error::too_long("row", "save so long a text as a file of its own")
            }));
        }
        match memrchr2(b'\n', b'\r', new) {
            _ if !more => return Ok((buffer.len(), false)),
            Some(last) => return Ok((searched + last + 1, true)),
            None => searched = buffer.len(),
        }
    }
}

/// The error for JSON that is laid out in another way than an object a line.
fn not_an_object(line: &str) -> Option<Error> {
    let (what, filter) = match line.trim() {
        "{" => ("an object is spread over several lines", "."),
        line if line.starts_with('[') => ("this is a JSON array", ".[]"),
        _ => return None,
    };
    Some(Error::invalid(format_args!(
        "{what}, and JSON Lines has one object a line; convert the file with jq -c '{filter}'"
    )))
}

impl Block {
    /// Calls `visit` with each line that is not blank, until it returns false.
    #[inline]
    fn lines<'a>(&'a self, mut visit: impl FnMut(&'a str) -> Result<bool>) -> Result<()> {
        let mut start = 0;
        while start < self.text.len() {
            let rest = &self.text[start..];
            let length = memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
            // Files that were joined with `cat` keep their byte order marks.
            let line = rest[..length].trim_ascii_start().trim_start_matches('\u{feff}');
            let locate = |error: Error| {
                let line = self.first_line + LineCount::after(&self.text[..start]) - 1;
                error.at_line(line).in_file(&self.file)
            };
            if !line.is_empty() && !visit(line).map_err(locate)? {
                break;
            }
            start += length + 1;
        }
        Ok(())
    }

    /// Calls `document` with the text of each row that is kept.
    #[inline]
    pub fn for_each(
        &self,
        selection: &Selection,
        tally: &mut Tally,
        mut document: impl FnMut(&str, &mut Tally) -> Result<()>,
    ) -> Result<()> {
        let mut row = Row::new(selection, self.only_key.as_deref());
        self.lines(|line| {
            row.parse(line)?;
            if let Some(text) = selection.keep(|wanted| &row.cells[wanted].1, tally) {
                document(text, tally)?;
            }
            Ok(true)
        })
    }
}

/// Watches a file's keys until each wanted one has turned up, which is mostly in the first row.
struct Survey<'a> {
    selection: &'a Selection,
    missing: Vec<usize>,
    keys: Vec<String>,
    rows: u64,
    only_key: Option<Arc<str>>,
}

impl<'a> Survey<'a> {
    fn new(selection: &'a Selection) -> Self {
        let missing = (0..selection.names.len()).collect();
        Self { selection, missing, keys: Vec::new(), rows: 0, only_key: None }
    }

    fn look_at(&mut self, block: &Block) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        let mut row = Row::new(self.selection, None);
        row.keys = Some(mem::take(&mut self.keys));
        block.lines(|line| {
            row.parse(line)?;
            self.rows += 1;
            self.missing.retain(|&wanted| row.cells[wanted].0 == Match::None);
            if let (1, false, Some([key])) =
                (self.rows, self.selection.has_field, row.keys.as_deref())
                && self.missing.first() == Some(&0)
            {
                self.only_key = Some(key.as_str().into());
                self.missing.remove(0);
            }
            Ok(!self.missing.is_empty() && !self.has_given_up())
        })?;
        self.keys = row.keys.unwrap_or_default();
        if self.has_given_up() { self.finish() } else { Ok(()) }
    }

    fn has_given_up(&self) -> bool {
        self.rows >= ROWS_WITHOUT_TEXT && self.missing.first() == Some(&0)
    }

    fn finish(&self) -> Result<()> {
        match self.missing.first() {
            Some(&wanted) if self.rows > 0 => Err(self.selection.no_column(wanted, &self.keys)),
            _ => Ok(()),
        }
    }
}

/// How well a key fits a wanted name.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Match {
    None,
    Loose,
    Exact,
}

/// The wanted values of one object, borrowed from its line unless they hold escapes.
struct Row<'a> {
    names: Vec<&'a str>,
    has_only_key: bool,
    cells: Vec<(Match, Cow<'a, str>)>,
    /// The distinct keys met, if they are being collected.
    keys: Option<Vec<String>>,
}

impl<'a> Row<'a> {
    fn new(selection: &'a Selection, only_key: Option<&'a str>) -> Self {
        let mut names: Vec<_> = selection.names.iter().map(String::as_str).collect();
        names[0] = only_key.unwrap_or(names[0]);
        let cells = vec![(Match::None, Cow::Borrowed("")); names.len()];
        Self { names, has_only_key: only_key.is_some(), cells, keys: None }
    }

    fn parse(&mut self, line: &'a str) -> Result<()> {
        self.cells.fill((Match::None, Cow::Borrowed("")));
        let mut parser = serde_json::Deserializer::from_str(line);
        parser.deserialize_map(&mut *self).and_then(|()| parser.end()).map_err(|error| {
            not_an_object(line).unwrap_or_else(|| {
                // The parser was given one line, so its line number would mislead.
                let cause = error.to_string().replace(" at line 1 column ", " at column ");
                let kind = if error.is_data() { "unusable row" } else { "broken JSON" };
                Error::invalid(format_args!("{kind}: {cause:.300}"))
            })
        })
    }

    /// How well `key` fits a wanted name, if no worse than the key that its value came from.
    fn fit(&self, key: &str, wanted: usize) -> Option<Match> {
        if key == self.names[wanted] {
            return Some(Match::Exact);
        }
        let is_loose =
            self.cells[wanted].0 != Match::Exact && is_same_name(key, self.names[wanted]);
        is_loose.then_some(Match::Loose)
    }
}

impl<'a> Visitor<'a> for &mut Row<'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object such as {\"text\": \"...\"}")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(key) = map.next_key_seed(Scalar)? {
            if let Some(keys) = &mut self.keys
                && keys.len() <= MOST_COLUMNS_LISTED
                && !keys.iter().any(|known| *known == key)
            {
                keys.push(key.to_string());
            }
            let first = (0..self.names.len()).find_map(|at| Some((at, self.fit(&key, at)?)));
            let Some((first, fit)) = first else {
                if self.has_only_key {
                    return Err(de::Error::custom(format_args!(
                        "name the key of the text with --field: the first row has {:?}, and this \
                         one {key:?}",
                        self.names[0]
                    )));
                }
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            let value = map.next_value_seed(Scalar)?;
            for wanted in first + 1..self.names.len() {
                if let Some(fit) = self.fit(&key, wanted) {
                    self.cells[wanted] = (fit, value.clone());
                }
            }
            self.cells[first] = (fit, value);
        }
        Ok(())
    }
}

/// A string, number, boolean or null, as a CSV cell would hold it.
struct Scalar;

impl<'a> DeserializeSeed<'a> for Scalar {
    type Value = Cow<'a, str>;

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_any(self)
    }
}

macro_rules! visit_as_string {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Self::Value, E> {
            Ok(value.to_string().into())
        }
    )*};
}

impl<'a> Visitor<'a> for Scalar {
    type Value = Cow<'a, str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string, number, boolean or null under the keys of --field and --where")
    }

    fn visit_borrowed_str<E>(self, value: &'a str) -> Result<Self::Value, E> {
        Ok(value.into())
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok("".into())
    }

    visit_as_string!(visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);
}
