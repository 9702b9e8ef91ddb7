//! Finding the matches of a regular expression in a text of any length.

use std::ops::Range;

use ngram_text::option_name::option;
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

pub(super) struct Pattern {
    pub regex: Regex,
    /// The option and its value, for messages.
    shown: String,
}

/// A search divides a text into these, in order.
pub(super) enum Stretch<'t> {
    Between(&'t str),
    /// A match, as a range of the text that the search saw.
    Match(&'t str, Range<usize>),
}

impl Pattern {
    /// `flags` are put before the `pattern` that the user gave to the option `name`.
    pub fn new(name: &str, flags: &str, pattern: &str) -> Result<Self> {
        let shown = format!("{} '{pattern}'", option(name));
        let regex = Regex::new(&format!("{flags}{pattern}")).map_err(|error| {
            // The lines before the last only draw the pattern again.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::usage(format_args!("{shown} is no regular expression: {cause}"))
        })?;
        Ok(Self { regex, shown })
    }

    /// Divides `text[starts]` at the non-empty matches that start there. Returns where it stopped,
    /// which is past the range if a match is. `tried` gets the places where a match was tried: all
    /// but the insides of matches.
    pub fn search<'t>(
        &self,
        text: &'t str,
        starts: Range<usize>,
        mut visit: impl FnMut(Stretch<'t>),
        mut tried: impl FnMut(Range<usize>),
    ) -> usize {
        let mut visited = starts.start;
        let mut from = starts.start;
        while let Some(found) = self.regex.find_at(text, from).filter(|m| m.start() < starts.end) {
            from = found.end();
            if found.is_empty() {
                from += text[from..].chars().next().map_or(0, char::len_utf8);
                continue;
            }
            visit(Stretch::Between(&text[visited..found.start()]));
            visit(Stretch::Match(text, found.range()));
            tried(visited..found.start() + 1);
            visited = found.end();
        }
        let end = visited.max(starts.end);
        visit(Stretch::Between(&text[visited..end]));
        tried(visited..end);
        end
    }
}

/// Searches a stream a window at a time, taking the matches that start [`REACH`] before its end.
pub(super) struct WindowSearch<'a> {
    pattern: &'a Pattern,
    text: Box<dyn TextStream + 'a>,
    window: String,
    /// Where the unread part of `window` starts. One character stays before it, for `^` and `\b`.
    start: usize,
    /// Made for the first full window.
    overrun: Option<Option<Overrun>>,
}

impl<'a> WindowSearch<'a> {
    pub fn new(pattern: &'a Pattern, text: Box<dyn TextStream + 'a>) -> Self {
        Self { pattern, text, window: String::new(), start: 0, overrun: None }
    }

    /// Searches the next window. Returns whether more may follow.
    pub fn advance(&mut self, visit: impl FnMut(Stretch<'_>)) -> Result<bool> {
        self.text.fill_to(WINDOW + 1, &mut self.window)?;
        if self.window.len() <= WINDOW {
            self.pattern.search(&self.window, self.start..self.window.len(), visit, |_| {});
            return Ok(false);
        }
        // A window of fixed size makes the result independent of how the text arrived.
        let seen = &self.window[..self.window.floor_char_boundary(WINDOW)];
        let starts = self.start..seen.floor_char_boundary(seen.len() - REACH);
        let mut tried = Vec::new();
        let end = self.pattern.search(seen, starts, visit, |range| tried.push(range));
        let overrun =
            self.overrun.get_or_insert_with(|| Overrun::new(self.pattern.regex.as_str(), REACH));
        let outlasts =
            overrun.as_mut().and_then(|overrun| overrun.outlasts(seen.as_bytes(), &tried));
        if end == seen.len() || outlasts == Some(true) {
            return Err(Error::unsupported(format_args!(
                "a match of {} may run past the limit of {} MiB; narrow the pattern, or bound its \
                 repeats, as in [^>]{{0,500}}",
                self.pattern.shown,
                REACH >> 20
            )));
        }
        let kept = seen.floor_char_boundary(end - 1);
        self.window.drain(..kept);
        self.start = end - kept;
        Ok(true)
    }
}
