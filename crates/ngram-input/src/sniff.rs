//! The format of a text file, by its opening.

use std::path::Path;

use memchr::memmem;
use serde::de::IgnoredAny;

use crate::content::Content;
use crate::options::ReadPlan;
use crate::table::object::with_nulls;
use crate::{Format, subtitles};

/// JSON Lines has an object on at least half of its first so many lines.
const LINES_TO_JUDGE: usize = 8;

/// The format of the file `name`, whose text starts with `opening`; or what it is instead of text.
/// `is_whole` says that no more text follows.
pub(crate) fn format(
    name: &Path,
    opening: &str,
    is_whole: bool,
    plan: &ReadPlan,
) -> Result<Format, Content> {
    let format = match (plan.format, Format::of_name(name)) {
        (Some(format), _) => format,
        (None, Some(named @ (Format::Json | Format::Jsonl))) => {
            json_format(opening, is_whole).unwrap_or(named)
        }
        (None, Some(named)) if named != Format::Text => named,
        _ if is_arpa(opening) => return Err(Content::ForeignModel("an ARPA file")),
        _ => json_format(opening, is_whole)
            .or_else(|| subtitles::format(opening))
            .unwrap_or(Format::Text),
    };
    // Only the reader of JSON looks for rows inside an object.
    Ok(if format == Format::Jsonl && plan.rows.is_some() { Format::Json } else { format })
}

/// Whether a whole line `\data\` comes before the count of unigrams. Any preamble may precede it.
fn is_arpa(opening: &str) -> bool {
    const TITLE: &str = "\\data\\";
    memchr::memchr(b'\\', opening.as_bytes()).is_some()
        && memmem::find_iter(opening.as_bytes(), TITLE).any(|at| {
            let before = opening[..at].trim_end_matches([' ', '\t']);
            let count = opening[at + TITLE.len()..].trim_ascii_start().strip_prefix("ngram");
            (before.is_empty() || before.ends_with(['\n', '\r']))
                && count.is_some_and(|count| count.trim_ascii_start().starts_with('1'))
        })
}

fn json_format(opening: &str, is_whole: bool) -> Option<Format> {
    let opening = opening.trim_ascii_start();
    let mut lines = 0;
    let mut objects = 0;
    let mut rest = opening;
    while !rest.is_empty() && lines < LINES_TO_JUDGE {
        let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
        let may_go_on = end == rest.len() && !is_whole;
        lines += 1;
        objects += usize::from(rest.starts_with('{') && is_json(&rest[..end], may_go_on));
        rest = rest[end..].trim_ascii_start();
    }
    let value = &opening[assignment_length(opening)..];
    let is_one_value = is_json(value, true);
    // The elements of an array may each have a line too.
    let is_array = is_one_value && value.starts_with('[');
    if objects > 0 && 2 * objects >= lines && !is_array && (lines == 1 || !is_one_value) {
        return Some(Format::Jsonl);
    }
    is_one_value.then_some(Format::Json)
}

/// Whether `text` is one object with keys, or one array of objects or strings. With `may_go_on`,
/// the start of one will do.
fn is_json(text: &str, may_go_on: bool) -> bool {
    let after = |bracket| text.strip_prefix(bracket).map(str::trim_ascii_start);
    let opens_well = after('{').is_some_and(|rest| rest.starts_with('"'))
        || after('[').is_some_and(|rest| rest.starts_with(['{', '"']));
    let parses = |text: &str| match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => true,
        Err(error) => may_go_on && error.is_eof(),
    };
    let text = text.trim_ascii_end().trim_end_matches(';');
    opens_well && (parses(text) || with_nulls(text).is_some_and(|text| parses(&text)))
}

/// The length of the `window.name = ` that makes a script of the JSON in some exports, or 0.
pub(crate) fn assignment_length(text: &str) -> usize {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._$ ".contains(c);
    let after_name = text.trim_start_matches(is_in_name);
    match after_name.strip_prefix('=') {
        Some(value) if after_name.len() < text.len() => text.len() - value.trim_ascii_start().len(),
        _ => 0,
    }
}
