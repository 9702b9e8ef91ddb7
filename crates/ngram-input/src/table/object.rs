//! Picking the wanted values out of one line of JSON, without building a tree.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Deserializer as Parser;
use serde_json::value::RawValue;

use super::{MOST_COLUMNS_LISTED, Selection, is_same_name};
use crate::{Error, Result};

const LONG_LINE: usize = 1 << 20;
const STEP_BYTES: usize = 64 << 10;

/// The error for JSON that is laid out in another way than an object a line.
pub(super) fn not_an_object(line: &str) -> Option<Error> {
    let (what, filter) = match line.trim() {
        "{" => ("an object is spread over several lines", "."),
        line if line.starts_with('[') => ("this is a JSON array", ".[]"),
        _ => return None,
    };
    Some(Error::invalid(format_args!(
        "{what}, and JSON Lines has one object a line; convert the file with jq -c '{filter}'"
    )))
}

/// The line with null for each `NaN` and `Infinity`, which Python writes though JSON has neither.
fn with_nulls(line: &str) -> Option<String> {
    static STRING_OR_NOT_A_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"("(?:[^"\\]|\\.)*")|NaN|-?Infinity"#).expect("the pattern is valid")
    });
    let keep_strings =
        |found: &Captures| found.get(1).map_or("null", |string| string.as_str()).to_owned();
    let mended = STRING_OR_NOT_A_NUMBER.replace_all(line, keep_strings);
    (mended != line).then(|| mended.into_owned())
}

/// How well a key fits a wanted name.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Match {
    None,
    Loose,
    Exact,
}

/// The wanted values of one object, borrowed from its line unless they hold escapes.
pub(super) struct Object<'a> {
    names: Vec<&'a str>,
    has_only_key: bool,
    /// Whether the line is so long that the parser's own copy of a string would matter.
    is_long: bool,
    pub cells: Vec<(Match, Cow<'a, str>)>,
    /// The distinct keys met, if they are being collected.
    pub keys: Option<Vec<String>>,
}

impl<'a> Object<'a> {
    pub fn new(selection: &'a Selection, only_key: Option<&'a str>) -> Self {
        let mut names: Vec<_> = selection.names.iter().map(String::as_str).collect();
        names[0] = only_key.unwrap_or(names[0]);
        let cells = vec![(Match::None, Cow::Borrowed("")); names.len()];
        Self { names, has_only_key: only_key.is_some(), is_long: false, cells, keys: None }
    }

    pub fn parse(&mut self, line: &'a str) -> Result<()> {
        let parsed = self.fill(Parser::from_str(line), line.len() > LONG_LINE).or_else(|error| {
            match with_nulls(line) {
                // A parser over a reader lends nothing, so the cells outlive this copy of the line.
                Some(line) => self.fill(Parser::from_reader(line.as_bytes()), false),
                None => Err(error),
            }
        });
        parsed.map_err(|error| {
            not_an_object(line).unwrap_or_else(|| {
                // The parser was given one line, so its line number would mislead.
                let cause = error.to_string().replace(" at line 1 column ", " at column ");
                let kind = if error.is_data() { "unusable row" } else { "broken JSON" };
                Error::invalid(format_args!("{kind}: {cause:.300}"))
            })
        })
    }

    fn fill(
        &mut self,
        mut parser: Parser<impl serde_json::de::Read<'a>>,
        is_long: bool,
    ) -> serde_json::Result<()> {
        self.cells.fill((Match::None, Cow::Borrowed("")));
        self.is_long = is_long;
        parser.deserialize_map(self)?;
        parser.end()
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

impl<'a> Visitor<'a> for &mut Object<'a> {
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
            let value = if self.is_long {
                long_scalar(map.next_value()?).map_err(de::Error::custom)?
            } else {
                map.next_value_seed(Scalar)?
            };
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

/// Parses a [`Scalar`], unescaping a string in steps so that it is copied only once.
fn long_scalar(value: &RawValue) -> serde_json::Result<Cow<'_, str>> {
    let inside = value.get().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let Some(mut rest) = inside.filter(|inside| inside.contains('\\')) else {
        return Scalar.deserialize(value);
    };
    let mut text = String::with_capacity(rest.len());
    while !rest.is_empty() {
        let mut end = 0;
        while end < rest.len() && (end < STEP_BYTES || !rest.is_char_boundary(end)) {
            end += match rest.as_bytes()[end..] {
                // The two halves of a surrogate pair stay together.
                [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => 12,
                [b'\\', b'u', ..] => 6,
                [b'\\', ..] => 2,
                _ => 1,
            };
        }
        let step;
        (step, rest) = rest.split_at(end.min(rest.len()));
        text.push_str(&serde_json::from_str::<String>(&format!("\"{step}\""))?);
    }
    Ok(text.into())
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
