//! Lines wrapped in `<s>` and `</s>`, which the `space` tokenizer reads without them.

use std::ops::Range;

use memchr::{memchr2, memmem, memrchr2};

use crate::class::{is_space, is_space_char};

const OPEN: &str = "<s>";
const CLOSE: &str = "</s>";

/// A longer line that opens with `<s>` is taken to be wrapped, since its end may not be read yet.
const MAX_LINE_BYTES: usize = 64 << 10;

/// What is known of a line from the part of it that came before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Line {
    Blank,
    Plain,
    Wrapped,
}

/// Which markers are left out of a line, or a part of one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Markers {
    open: bool,
    close: bool,
}

fn opens(line: &str) -> bool {
    let rest = line.trim_start_matches(is_space_char).strip_prefix(OPEN);
    rest.is_some_and(|rest| rest.bytes().next().is_none_or(is_space))
}

/// Where the `</s>` that ends `line` starts.
fn closing(line: &str) -> Option<usize> {
    let rest = line.trim_end_matches(is_space_char).strip_suffix(CLOSE)?;
    let is_near = line.len() - rest.len() <= MAX_LINE_BYTES;
    (is_near && rest.bytes().next_back().is_none_or(is_space)).then_some(rest.len())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(is_space_char).len()
}

fn markers(line: &str, known: Line) -> Markers {
    let close = closing(line).is_some();
    let open = known == Line::Blank
        && opens(line)
        && (close || line.len() - indent(line) > MAX_LINE_BYTES);
    Markers { open, close: close && (open || known == Line::Wrapped) }
}

fn line_start(text: &str, at: usize) -> usize {
    memrchr2(b'\n', b'\r', &text.as_bytes()[..at]).map_or(0, |end| end + 1)
}

fn line_end(text: &str, at: usize) -> usize {
    memchr2(b'\n', b'\r', &text.as_bytes()[at..]).map_or(text.len(), |length| at + length)
}

/// A quick test that rules out most text.
#[inline]
pub(crate) fn may_have_markers(text: &str, first: Line) -> bool {
    first == Line::Wrapped
        || memchr::memchr(b'<', text.as_bytes()).is_some()
            && memmem::find(text.as_bytes(), OPEN.as_bytes()).is_some()
}

/// Appends `text` to `out` with spaces in place of its markers. `last` overrules the last line.
pub(crate) fn push_unwrapped(text: &str, first: Line, last: Option<Markers>, out: &mut String) {
    let mut copied = 0;
    let mut blank = |marker: Range<usize>| {
        out.push_str(&text[copied..marker.start]);
        out.push_str(&"    "[..marker.len()]);
        copied = marker.end;
    };
    let (mut start, mut known) = (0, first);
    while start < text.len() {
        let end = line_end(text, start);
        let line = &text[start..end];
        let found = last.filter(|_| end == text.len()).unwrap_or_else(|| markers(line, known));
        if found.open && opens(line) {
            let at = start + indent(line);
            blank(at..at + OPEN.len());
        }
        if let Some(at) = closing(line).filter(|_| found.close) {
            blank(start + at..start + at + CLOSE.len());
        }
        (start, known) = (end + 1, Line::Blank);
    }
    out.push_str(&text[copied..]);
}

/// How much of `text` has markers that no further text can change.
pub(crate) fn settled(text: &str, first: Line) -> usize {
    let start = line_start(text, text.len());
    let (line, known) = (&text[start..], if start == 0 { first } else { Line::Blank });
    let visible = line.trim_start_matches(is_space_char);
    if known == Line::Blank && opens(line) && visible.len() <= MAX_LINE_BYTES {
        return text.len() - visible.len();
    }
    match closing(line) {
        Some(at) if markers(line, known).close => start + at,
        _ => text.len().saturating_sub(CLOSE.len()),
    }
}

/// For a cut at `at`: the markers in its line before it, and what the next piece knows of the line.
pub(crate) fn at_cut(text: &str, first: Line, at: usize) -> (Markers, Line) {
    let start = line_start(text, at);
    let known = if start == 0 { first } else { Line::Blank };
    let is_blank = indent(&text[start..at]) == at - start;
    if is_blank {
        return (Markers::default(), known);
    }
    let line = &text[start..line_end(text, at)];
    let Markers { open, close } = markers(line, known);
    let close = close && closing(line).is_some_and(|marker| start + marker < at);
    (
        Markers { open, close },
        if open || known == Line::Wrapped { Line::Wrapped } else { Line::Plain },
    )
}
