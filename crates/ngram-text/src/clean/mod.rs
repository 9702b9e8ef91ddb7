//! Rewrites text before it is divided, so that what is no part of its words is gone: invisible
//! characters, markers, and line ends that are to be dropped. It works alike on a whole document
//! and on a stream, and copies only text that it changes.
//!
//! Invariant: no line feed is added, so that a sink can count them to number the lines. A line end
//! that a rewrite makes up is a CR.

mod invisible;
mod line_ends;
mod markers;
mod wrapped;

use std::mem;
use std::ops::Range;

use invisible::Invisible;
use line_ends::DroppedLineEnds;
use markers::Markers;
pub use markers::TypedMarkers;
use wrapped::WrappedLines;

use crate::TextRules;
use crate::units::UnitRules;

/// The rewrites for one document, in the order in which they apply.
#[derive(Clone, Debug, Default)]
pub(crate) struct Cleaner {
    invisible: Stage<Invisible>,
    markers: Stage<Markers>,
    wrapped_lines: Stage<WrappedLines>,
    line_ends: Stage<DroppedLineEnds>,
}

impl Cleaner {
    /// Prepares for a new document.
    #[inline]
    pub fn start(&mut self, rules: &TextRules, units: UnitRules) {
        self.invisible.rewrite = Invisible::new(rules);
        self.markers.rewrite = Markers::new(rules, units);
        self.wrapped_lines.rewrite = WrappedLines::new(rules);
        self.line_ends.rewrite = DroppedLineEnds::new(rules, units);
    }

    /// The clean form of the document's next part. Unless that is the last, an end that later text
    /// could change is held back until the next call.
    pub fn clean<'a>(&'a mut self, text: &'a str, is_last: bool) -> &'a str {
        let text = self.invisible.run(text, is_last);
        let text = self.markers.run(text, is_last);
        let text = self.wrapped_lines.run(text, is_last);
        self.line_ends.run(text, is_last)
    }
}

/// One kind of change to a text.
trait Rewrite {
    /// Makes its edits, from left to right, and returns how much of `text` is settled: all of it if
    /// `is_last`. The rest comes again at the start of the next call.
    ///
    /// Invariant: the result does not depend on how the document is divided among the calls.
    fn edit(&mut self, text: &str, is_last: bool, edits: &mut Edits<'_>) -> usize;
}

/// The edited copy of a text, as far as the last edit.
struct Edits<'a> {
    text: &'a str,
    edited: &'a mut String,
    /// Where the last edit ends in `text`.
    end: usize,
}

impl Edits<'_> {
    fn replace(&mut self, range: Range<usize>, with: &str) {
        self.edited.push_str(&self.text[self.end..range.start]);
        self.edited.push_str(with);
        self.end = range.end;
    }
}

/// A rewrite, if the rules call for it, with its buffers.
#[derive(Clone, Debug)]
struct Stage<R> {
    rewrite: Option<R>,
    unsettled: String,
    /// What was unsettled, followed by the new text.
    input: String,
    edited: String,
}

impl<R> Default for Stage<R> {
    fn default() -> Self {
        Stage {
            rewrite: None,
            unsettled: String::new(),
            input: String::new(),
            edited: String::new(),
        }
    }
}

impl<R: Rewrite> Stage<R> {
    #[inline]
    fn run<'a>(&'a mut self, mut text: &'a str, is_last: bool) -> &'a str {
        let Some(rewrite) = &mut self.rewrite else { return text };
        if !self.unsettled.is_empty() {
            mem::swap(&mut self.input, &mut self.unsettled);
            self.unsettled.clear();
            self.input.push_str(text);
            text = &self.input;
        }
        self.edited.clear();
        let mut edits = Edits { text, edited: &mut self.edited, end: 0 };
        let settled = rewrite.edit(text, is_last, &mut edits);
        if settled < text.len() {
            self.unsettled.push_str(&text[settled..]);
        }
        if edits.end == 0 {
            return &text[..settled];
        }
        edits.replace(settled..settled, "");
        &self.edited
    }
}
