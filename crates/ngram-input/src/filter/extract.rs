//! The option `extract`.

use super::pattern::{Pattern, STREAM_BYTES, Stretch, WindowSearch};
use super::remove::Removal;
use crate::Result;
use crate::decode::{LineCount, TextStream};
use crate::limits::Claim;

pub(crate) struct Extraction {
    returns: Removal,
    direction_marks: Removal,
    pattern: Pattern,
}

impl Extraction {
    pub fn new(pattern: &str) -> Result<Self> {
        Ok(Self {
            returns: Removal::of_returns(),
            direction_marks: Removal::of_opening_direction_marks(),
            pattern: Pattern::new("extract", "(?m)", pattern)?,
        })
    }

    /// Visits the first group that took part in each match, with the line of `text` that the match
    /// starts on. For a pattern without groups, that is the whole match. Returns the number of lines
    /// that are not blank, and that no match touches.
    pub fn for_each(
        &self,
        text: &mut dyn TextStream,
        claim: &mut Claim,
        visit: &mut dyn FnMut(&str, u64) -> Result<()>,
    ) -> Result<u64> {
        let regex = &self.pattern.regex;
        let mut groups = regex.capture_locations();
        let text = self.direction_marks.stream(self.returns.stream(Box::new(text)));
        let mut search = WindowSearch::new(&self.pattern, text);
        let mut lines = LineCount::default();
        let mut unmatched = UnmatchedLines::default();
        loop {
            let mut visited = Ok(());
            let more = search.advance(|stretch| match stretch {
                Stretch::Between(text) => {
                    lines.add(text);
                    unmatched.add_between(text);
                }
                Stretch::Match(text, range) if visited.is_ok() => {
                    regex.captures_read_at(&mut groups, text, range.start);
                    let first = usize::from(groups.len() > 1);
                    let group = (first..groups.len()).find_map(|index| groups.get(index));
                    visited =
                        visit(group.map_or("", |(start, end)| &text[start..end]), lines.line());
                    let matched = &text[range];
                    lines.add(matched);
                    unmatched.add_match(matched);
                }
                Stretch::Match(..) => {}
            })?;
            visited?;
            if !more {
                unmatched.end_line();
                return Ok(unmatched.count);
            }
            claim.raise(3 * STREAM_BYTES as u64, 0)?;
        }
    }
}

/// Counts the lines that a pattern misses altogether, which may be a fault in the pattern.
#[derive(Default)]
struct UnmatchedLines {
    count: u64,
    /// What the open line has had.
    has_text: bool,
    has_match: bool,
}

impl UnmatchedLines {
    fn add_between(&mut self, text: &str) {
        for line in text.split_inclusive('\n') {
            self.has_text |= !line.trim_start().is_empty();
            if line.ends_with('\n') {
                self.end_line();
            }
        }
    }

    fn add_match(&mut self, text: &str) {
        if text.starts_with('\n') {
            self.end_line();
        }
        self.has_text = false;
        self.has_match = !text.ends_with('\n');
    }

    fn end_line(&mut self) {
        self.count += u64::from(self.has_text && !self.has_match);
        self.has_text = false;
        self.has_match = false;
    }
}
