//! The only markers that version 1 knows: to `space`, one `<s>` and one `</s>` that wrap a line.

use memchr::memmem;

use super::{Edits, Rewrite};
use crate::class::{is_space, is_space_char, last_line_start, next_line_end};
use crate::{END_MARKER, START_MARKER, TextRules, TokenizerVersion, Tokens};

/// A longer line that opens with `<s>` is taken to be wrapped, since its end may not be read yet.
const MAX_LINE_BYTES: usize = 64 << 10;

/// What is known of the current line from the part of it that came before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WrappedLines {
    Blank,
    Plain,
    Wrapped,
}

impl WrappedLines {
    #[inline]
    pub fn new(rules: &TextRules) -> Option<WrappedLines> {
        let applies = rules.version == TokenizerVersion::V1 && rules.tokens == Tokens::Space;
        applies.then_some(WrappedLines::Blank)
    }

    /// Puts spaces in place of the markers of `line`, which lies at `start`. Returns how much of it
    /// is settled.
    fn edit_line(&mut self, line: &str, start: usize, is_whole: bool, edits: &mut Edits) -> usize {
        let mut blank_out = |at: usize, marker: &str| {
            edits.replace(start + at..start + at + marker.len(), &"    "[..marker.len()]);
        };
        if *self == WrappedLines::Blank {
            let visible = line.trim_start_matches(is_space_char);
            let indent = line.len() - visible.len();
            let is_long = visible.len() > MAX_LINE_BYTES;
            if !is_whole && !is_long && (opens(visible) || START_MARKER.starts_with(visible)) {
                return indent;
            }
            *self = WrappedLines::Plain;
            if opens(visible) && (is_long || closing(line).is_some()) {
                *self = WrappedLines::Wrapped;
                blank_out(indent, START_MARKER);
            }
        }
        if *self == WrappedLines::Plain {
            return line.len();
        }
        if !is_whole {
            // What may yet be the end marker waits, with the character before it.
            let marker = closing(line).unwrap_or(line.len().saturating_sub(END_MARKER.len()));
            return line.floor_char_boundary(marker.saturating_sub(1));
        }
        if let Some(at) = closing(line) {
            blank_out(at, END_MARKER);
        }
        line.len()
    }
}

impl Rewrite for WrappedLines {
    fn edit(&mut self, text: &str, is_last: bool, edits: &mut Edits<'_>) -> usize {
        let mut start = 0;
        if *self != WrappedLines::Wrapped && !has_start_marker(text) {
            if is_last {
                return text.len();
            }
            if let Some(last_line) = last_line_start(text, 0..text.len()) {
                start = last_line;
                *self = WrappedLines::Blank;
            }
        }
        while let Some(end) = next_line_end(text, start) {
            self.edit_line(&text[start..end], start, true, edits);
            start = end + 1;
            *self = WrappedLines::Blank;
        }
        start + self.edit_line(&text[start..], start, is_last, edits)
    }
}

fn has_start_marker(text: &str) -> bool {
    // Setting up a search for three bytes would take longer than a short text does.
    memchr::memchr(b'<', text.as_bytes()).is_some()
        && memmem::find(text.as_bytes(), START_MARKER.as_bytes()).is_some()
}

fn opens(visible: &str) -> bool {
    visible.strip_prefix(START_MARKER).is_some_and(|rest| rest.bytes().next().is_none_or(is_space))
}

/// Where the `</s>` that ends `line` starts.
fn closing(line: &str) -> Option<usize> {
    let rest = line.trim_end_matches(is_space_char).strip_suffix(END_MARKER)?;
    let is_near = line.len() - rest.len() <= MAX_LINE_BYTES;
    (is_near && rest.bytes().next_back().is_none_or(is_space)).then_some(rest.len())
}
