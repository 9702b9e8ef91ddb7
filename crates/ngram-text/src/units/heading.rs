//! Headings in capitals, which have no stop to part them from the text below.

use super::sentence::LOOK_AHEAD;
use crate::class::{is_line_end, prefix};

/// A line is judged by this many of its last characters, white space aside.
const JUDGED_CHARS: usize = 48;
/// The bytes that those can take, with each run of white space counted as two.
pub(super) const LOOK_BEHIND: usize = (JUDGED_CHARS + 1) * (4 + 2);
/// A shorter line, such as `I` or `U.S.`, is too likely to be a part of a sentence.
const MIN_CAPITALS: usize = 4;

/// Whether `before` ends with a line in capitals, and the next line, `after`, opens ordinary text.
#[inline]
pub(super) fn ends_heading(before: &str, after: &str) -> bool {
    let leads_on = |c: char| c.is_lowercase() || matches!(c, ',' | ';' | ':' | '-');
    if before.ends_with(leads_on) || after.starts_with(char::is_lowercase) {
        return false;
    }
    let line = before.chars().rev().take_while(|&c| !is_line_end(c));
    let heading = LetterCases::of(line.filter(|c| !c.is_whitespace()).take(JUDGED_CHARS));
    if heading.upper < MIN_CAPITALS || !heading.are_capitals() {
        return false;
    }
    let next = LetterCases::of(prefix(after, LOOK_AHEAD).chars().take_while(|&c| !is_line_end(c)));
    next.lower > 0 && !next.are_capitals()
}

/// How many letters of a text are in each case.
#[derive(Default)]
pub(super) struct LetterCases {
    upper: usize,
    lower: usize,
}

impl LetterCases {
    pub fn of(text: impl Iterator<Item = char>) -> LetterCases {
        text.fold(LetterCases::default(), |cases, c| LetterCases {
            upper: cases.upper + usize::from(c.is_uppercase()),
            lower: cases.lower + usize::from(c.is_lowercase()),
        })
    }

    /// A few small letters may be left, as in `&lt;` or `McCOY`.
    pub fn are_capitals(&self) -> bool {
        self.upper > 3 * self.lower
    }
}
