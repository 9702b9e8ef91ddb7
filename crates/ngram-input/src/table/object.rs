//! Picking the wanted values out of one JSON object, without building a tree.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use ngram_text::option_name::option;
use regex::{Captures, Regex};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::condition::Cell;
use super::{Selection, is_same_name, path_below};
use crate::{Error, ErrorKind, Result, Role};

/// The JSON with null for each `NaN` and `Infinity`, which Python writes though JSON has neither.
pub(crate) fn with_nulls(json: &str) -> Option<String> {
    static STRING_OR_NOT_A_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"("(?:[^"\\]|\\.)*")|NaN|-?Infinity"#).expect("the pattern is valid")
    });
    if !json.contains("NaN") && !json.contains("Infinity") {
        return None;
    }
    let keep_strings =
        |found: &Captures| found.get(1).map_or("null", |string| string.as_str()).to_owned();
    let mended = STRING_OR_NOT_A_NUMBER.replace_all(json, keep_strings);
    (mended != json).then(|| mended.into_owned())
}

/// Visits each key of the object `json`, with its value's JSON.
#[inline]
pub(crate) fn for_each_member<'a>(
    json: &'a str,
    visit: impl FnMut(&str, &'a str),
) -> serde_json::Result<()> {
    #[derive(Deserialize)]
    struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

    struct Members<F>(F);

    impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for Members<F> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("an object such as {\"text\": \"...\"}")
        }

        fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<(), M::Error> {
            while let Some((key, value)) = map.next_entry::<Key, &RawValue>()? {
                self.0(&key.0, value.get());
            }
            Ok(())
        }
    }

    let mut parser = serde_json::Deserializer::from_str(json);
    parser.deserialize_map(Members(visit))?;
    parser.end()
}

/// The JSON of each element of the valid array `json`.
fn elements(json: &str) -> impl Iterator<Item = &str> {
    serde_json::from_str::<Vec<&RawValue>>(json).into_iter().flatten().map(RawValue::get)
}

/// A wanted value's JSON, and how well its key fits.
#[derive(Clone, Copy, Default)]
struct Found<'a> {
    json: Option<&'a str>,
    is_exact: bool,
}

impl<'a> Found<'a> {
    /// Takes `value` if `path` leads to it or into it. A key that is the path exactly, dots and
    /// all, goes before any other. Returns whether the key fits.
    #[inline]
    fn offer(&mut self, path: &str, key: &str, value: &'a str) -> bool {
        let is_exact = key == path;
        let json = match is_exact || is_same_name(key, path) {
            true => Some(value),
            false => path_below(path, key).and_then(|below| look_up(value, below)),
        };
        if json.is_some() && (is_exact || !self.is_exact) {
            *self = Self { json, is_exact };
        }
        json.is_some()
    }
}

/// The value at the dotted `path` in the valid `json`. A number picks an element of an array.
pub(super) fn look_up<'a>(json: &'a str, path: &str) -> Option<&'a str> {
    if json.starts_with('[') {
        let (index, below) = path.split_once('.').unwrap_or((path, ""));
        let element = elements(json).nth(index.parse().ok()?)?;
        return if below.is_empty() { Some(element) } else { look_up(element, below) };
    }
    let mut found = Found::default();
    for_each_member(json, |key, value| {
        found.offer(path, key, value);
    })
    .ok()?;
    found.json
}

/// Parses rows, and keeps its buffers from one to the next.
pub(crate) struct RowParser<'a> {
    selection: &'a Selection,
    only_key: Option<&'a str>,
    text: String,
}

/// The wanted values of up to this many columns are kept on the stack.
const FEW_COLUMNS: usize = 4;

impl<'a> RowParser<'a> {
    pub fn new(selection: &'a Selection, only_key: Option<&'a str>) -> Self {
        Self { selection, only_key, text: String::new() }
    }

    /// The text of the object `json`, and whether the row is kept.
    pub fn parse<'t>(&'t mut self, json: &'t str) -> Result<(&'t str, Role)> {
        let error = match self.parse_strictly(json) {
            Ok((Some(text), role)) => return Ok((text, role)),
            Ok((None, role)) => return Ok((&self.text, role)),
            Err(error) => error,
        };
        let mended = with_nulls(json).ok_or(error)?;
        let (text, role) = self.parse_strictly(&mended)?;
        if let Some(text) = text {
            text.clone_into(&mut self.text);
        }
        Ok((&self.text, role))
    }

    /// The text is in `self.text`, unless it can be borrowed from `json`.
    fn parse_strictly<'t>(&mut self, json: &'t str) -> Result<(Option<&'t str>, Role)> {
        let names = &self.selection.names;
        let mut few = [Found::default(); FEW_COLUMNS];
        let mut many = Vec::new();
        let found = few.get_mut(..names.len()).unwrap_or_else(|| {
            many.resize(names.len(), Found::default());
            &mut many
        });
        let mut other_key = None;
        for_each_member(json, |key, value| {
            let mut is_wanted = found[0].offer(self.only_key.unwrap_or(&names[0]), key, value);
            for (found, name) in found[1..].iter_mut().zip(&names[1..]) {
                is_wanted |= found.offer(name, key, value);
            }
            if !is_wanted && self.only_key.is_some() {
                other_key = Some(key.to_owned());
            }
        })
        .map_err(broken)?;
        if let (Some(only_key), Some(other_key)) = (self.only_key, other_key) {
            let message = format!(
                "name the key of the text with {}: the first row has {only_key:?}, and this one \
                 {other_key:?}",
                option("field")
            );
            return Err(Error::new(ErrorKind::Column, message));
        }

        let value = |wanted: usize| found[wanted].json.unwrap_or("null");
        if let Some(wanted) = (1..names.len()).find(|&at| value(at).starts_with(['[', '{'])) {
            return Err(not_one_value(&names[wanted], "where"));
        }
        let role = self.selection.role(|wanted| scalar(value(wanted)));
        self.text.clear();
        let text = value(0);
        match text.as_bytes()[0] {
            _ if role != Role::Text => {}
            b'"' if text.contains('\\') => push_unescaped(text, &mut self.text),
            b'[' if push_parts(text, &mut self.text) => {}
            b'[' | b'{' => return Err(not_one_value(self.only_key.unwrap_or(&names[0]), "field")),
            _ => return Ok((Some(spelling(text)), role)),
        }
        Ok((None, role))
    }
}

pub(super) fn broken(error: serde_json::Error) -> Error {
    // The parser was given one row, so its line number would mislead.
    let cause = error.to_string().replace(" at line 1 column ", " at column ");
    let kind = if error.is_data() { "unusable row" } else { "broken JSON" };
    Error::bad_row(format_args!("{kind}: {cause:.300}"))
}

fn not_one_value(name: &str, option_name: &str) -> Error {
    Error::bad_row(format_args!(
        "expected a string, number, boolean or null under {name:?}; give {} a path into it, as in \
         {name}.key or {name}.0",
        option(option_name)
    ))
}

/// A scalar without escapes, as a CSV cell would hold it. Numbers stay as they are spelled.
fn spelling(json: &str) -> &str {
    match json.as_bytes()[0] {
        b'"' => &json[1..json.len() - 1],
        b'n' => "",
        _ => json,
    }
}

pub(super) fn scalar(json: &str) -> Cell<'_> {
    match json.starts_with('"') {
        true if json.contains('\\') => {
            let mut text = String::new();
            push_unescaped(json, &mut text);
            Cell::string(text)
        }
        true => Cell::string(spelling(json)),
        false => Cell::untyped(spelling(json)),
    }
}

/// Appends a text that is given as a list of strings, and of objects with a key `text`. An object
/// marks a stretch within the text, so nothing is put around it; two strings in a row are words or
/// sentences, and get a space. Returns false for any other list.
fn push_parts(array: &str, out: &mut String) -> bool {
    let mut follows_string = false;
    for part in elements(array) {
        let json = match part.as_bytes()[0] {
            b'[' => return false,
            // A part with a type and no text is a picture or the like.
            b'{' => match look_up(part, "text") {
                Some(text) if !text.starts_with(['[', '{']) => text,
                None if look_up(part, "type").is_some() => "null",
                _ => return false,
            },
            _ => part,
        };
        let text = scalar(json).text;
        let is_joined =
            !out.ends_with(char::is_whitespace) && !text.starts_with(char::is_whitespace);
        if follows_string && is_joined && !part.starts_with('{') {
            out.push(' ');
        }
        out.push_str(&text);
        follows_string = !part.starts_with('{');
    }
    true
}

/// Appends the text of a JSON string whose syntax has been checked. serde_json refuses half of a
/// surrogate pair, which programs write when they cut a text short; here it becomes U+FFFD.
fn push_unescaped(string: &str, out: &mut String) {
    let mut rest = &string[1..string.len() - 1];
    out.reserve(rest.len());
    while let Some(at) = memchr::memchr(b'\\', rest.as_bytes()) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let character = match rest.as_bytes()[1] {
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let units = std::iter::from_fn(|| {
                    let (digits, after) = rest.strip_prefix("\\u")?.split_at(4);
                    rest = after;
                    u16::from_str_radix(digits, 16).ok()
                });
                let characters = char::decode_utf16(units);
                out.extend(characters.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
                continue;
            }
            other => char::from(other),
        };
        out.push(character);
        rest = &rest[2..];
    }
    out.push_str(rest);
}
