//! `--remove`.

use std::borrow::Cow;
use std::ops::Range;

use regex::Regex;

use super::overrun::Overrun;
use crate::decode::TextStream;
use crate::{Error, Result};

/// The longest match in a document that is not held whole.
const REACH: usize = 1 << 20;
/// How much of a document a pattern sees at once.
const WINDOW: usize = 2 * REACH;
/// A window, what is left of it, and the automaton that follows the pattern.
pub(super) const STREAM_BYTES: usize = 2 * WINDOW;

pub(super) struct Removal {
    pattern: Regex,
    replacement: char,
}

impl Removal {
    pub fn new(pattern: &str, replacement: char) -> Result<Self> {
        let pattern = Regex::new(pattern).map_err(|error| {
            // The lines before the last only draw the pattern again.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::usage(format_args!("--remove '{pattern}' is no regular expression: {cause}"))
        })?;
        Ok(Self { pattern, replacement })
    }

    pub fn whole<'t>(&self, text: Cow<'t, str>) -> Cow<'t, str> {
        if !self.pattern.is_match(&text) {
            return text;
        }
        let mut left = String::with_capacity(text.len());
        self.apply(&text, 0..text.len(), &mut left, |_| {});
        left.into()
    }

    pub fn stream<'a>(&'a self, text: Box<dyn TextStream + 'a>) -> Box<dyn TextStream + 'a> {
        let (window, start, left, sent, is_done, overrun) = Default::default();
        Box::new(Removing { removal: self, text, window, start, left, sent, is_done, overrun })
    }

    /// Copies `text[start..limit]` to `out`, replacing the matches that start there. Returns where
    /// it stopped, which is past `limit` if a match is. `tried` gets the places where a match was
    /// tried: all but the insides of matches.
    fn apply(
        &self,
        text: &str,
        Range { start, end: limit }: Range<usize>,
        out: &mut String,
        mut tried: impl FnMut(Range<usize>),
    ) -> usize {
        let (mut copied, mut from) = (start, start);
        while let Some(found) = self.pattern.find_at(text, from).filter(|m| m.start() < limit) {
            if found.is_empty() {
                // A space here would split a word where nothing was removed.
                from = found.end() + text[found.end()..].chars().next().map_or(0, char::len_utf8);
                continue;
            }
            out.push_str(&text[copied..found.start()]);
            out.push(self.replacement);
            tried(copied..found.start() + 1);
            (copied, from) = (found.end(), found.end());
        }
        let end = copied.max(limit);
        out.push_str(&text[copied..end]);
        tried(copied..end);
        end
    }
}

/// Removes from a stream, taking only the matches that start [`REACH`] before the window's end.
struct Removing<'a> {
    removal: &'a Removal,
    text: Box<dyn TextStream + 'a>,
    window: String,
    /// Where the unread part of `window` starts. One character stays before it, for `^` and `\b`.
    start: usize,
    /// What the last window left, and how much of it has been handed on.
    left: String,
    sent: usize,
    is_done: bool,
    /// Made for the first full window.
    overrun: Option<Option<Overrun>>,
}

impl TextStream for Removing<'_> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        if self.sent == self.left.len() && !self.is_done {
            self.left.clear();
            self.sent = 0;
            self.is_done = !self.next_window()?;
        }
        let mut unsent = &self.left[self.sent..];
        let more = unsent.fill(out)?;
        self.sent = self.left.len() - unsent.len();
        Ok(more || !self.is_done)
    }
}

impl Removing<'_> {
    /// Returns whether more may follow.
    fn next_window(&mut self) -> Result<bool> {
        self.text.fill_to(WINDOW + 1, &mut self.window)?;
        let out = &mut self.left;
        if self.window.len() <= WINDOW {
            self.removal.apply(&self.window, self.start..self.window.len(), out, |_| {});
            return Ok(false);
        }
        // A window of fixed size makes the result independent of how the text arrived.
        let seen = &self.window[..self.window.floor_char_boundary(WINDOW)];
        let starts = self.start..seen.floor_char_boundary(seen.len() - REACH);
        let mut tried = Vec::new();
        let end = self.removal.apply(seen, starts, out, |range| tried.push(range));
        let pattern = self.removal.pattern.as_str();
        let overrun = self.overrun.get_or_insert_with(|| Overrun::new(pattern, REACH));
        let outlasts =
            overrun.as_mut().and_then(|overrun| overrun.outlasts(seen.as_bytes(), &tried));
        if end == seen.len() || outlasts == Some(true) {
            return Err(Error::invalid(format_args!(
                "a match of --remove '{pattern}' may run past the limit of {} MiB; narrow the \
                 pattern, or bound its repeats, as in [^>]{{0,500}}",
                REACH >> 20
            )));
        }
        let kept = seen.floor_char_boundary(end - 1);
        self.window.drain(..kept);
        self.start = end - kept;
        Ok(true)
    }
}
