//! The tags that mean something from version 2 on: `<s>` and `</s>` around a line, `<UNK>`, and in
//! `prose` the line break `<br>`.

use super::{Edits, Rewrite};
use crate::class::{char_before, is_line_end, is_space_char};
use crate::units::UnitRules;
use crate::{END_MARKER, START_MARKER, TextRules, Tokens, UNKNOWN_WORD, Unit};

const LINE_BREAK_TAGS: [&str; 3] = ["<br>", "<br/>", "<br />"];
/// More than the longest tag, so that the character after it is known too.
const LOOK_AHEAD: usize = 8;
/// A longer run of end markers and spaces is taken to end its line, which may not be read yet.
const MAX_RUN_BYTES: usize = 64 << 10;

/// The markers that were typed around a phrase. They are not among its tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypedMarkers {
    /// It opens with `<s>`.
    pub start: bool,
    /// It closes with `</s>`.
    pub end: bool,
}

impl TypedMarkers {
    /// Those that `phrase` has under `rules`.
    #[inline]
    pub fn of(rules: &TextRules, phrase: &str) -> TypedMarkers {
        if !are_read(rules) {
            return TypedMarkers::default();
        }
        let tokens = rules.tokens;
        let phrase = phrase.trim_matches(|c| is_gap(tokens, c));
        let after_start = phrase.strip_prefix(START_MARKER);
        let before_end = phrase.strip_suffix(END_MARKER);
        TypedMarkers {
            start: after_start.is_some_and(|rest| may_adjoin(tokens, rest.chars().next())),
            end: before_end.is_some_and(|rest| may_adjoin(tokens, rest.chars().next_back())),
        }
    }
}

/// Only the word tokenizers read markers.
#[inline]
fn are_read(rules: &TextRules) -> bool {
    rules.has_markers() && rules.tokens != Tokens::Chars && !rules.has_subwords()
}

#[inline]
fn is_gap(tokens: Tokens, c: char) -> bool {
    if tokens == Tokens::Space { is_space_char(c) } else { c.is_whitespace() }
}

/// Whether a tag may have this neighbour. To `space`, a tag is one only if it is a whole token.
fn may_adjoin(tokens: Tokens, neighbour: Option<char>) -> bool {
    tokens != Tokens::Space || neighbour.is_none_or(is_space_char)
}

#[derive(Clone, Debug)]
pub(super) struct Markers {
    tokens: Tokens,
    lowercase: bool,
    unit: Unit,
    /// The character before the text.
    previous: Option<char>,
    /// Only spaces and start markers are on the line before the text, or before the last `<s>` ends.
    at_line_start: bool,
}

/// What follows some end markers.
enum Run {
    EndsLine,
    GoesOn,
    Unsettled,
}

impl Markers {
    #[inline]
    pub fn new(rules: &TextRules, units: UnitRules) -> Option<Markers> {
        are_read(rules).then_some(Markers {
            tokens: rules.tokens,
            lowercase: rules.lowercase,
            unit: units.unit,
            previous: None,
            at_line_start: true,
        })
    }

    /// White space that ends a sentence or line.
    fn unit_end(&self) -> &'static str {
        if self.unit == Unit::Document { " " } else { "\r\r " }
    }

    fn is_indent(&self, c: char) -> bool {
        is_gap(self.tokens, c) && !is_line_end(c)
    }

    /// Moves `at_line_start` past `text`.
    fn pass(&mut self, text: &str) {
        if let Some(last) = text.chars().rev().find(|&c| !self.is_indent(c)) {
            self.at_line_start = is_line_end(last);
        }
    }

    /// Whether `text` has `tag` at its start, with a neighbour after it that a tag may have.
    fn opens_with(&self, text: &str, tag: &str) -> bool {
        text.strip_prefix(tag).is_some_and(|rest| may_adjoin(self.tokens, rest.chars().next()))
    }

    /// The length of the end markers and spaces that `text` starts with, and what follows them.
    fn end_markers(&self, text: &str, is_last: bool) -> (usize, Run) {
        let mut length = 0;
        while length < MAX_RUN_BYTES {
            let rest = &text[length..];
            if !is_last && rest.len() < LOOK_AHEAD {
                return (length, Run::Unsettled);
            }
            length += match rest.chars().next() {
                Some(c) if self.is_indent(c) => c.len_utf8(),
                Some('<') if self.opens_with(rest, END_MARKER) => END_MARKER.len(),
                Some(c) if !is_line_end(c) => return (length, Run::GoesOn),
                _ => break,
            };
        }
        (length, Run::EndsLine)
    }

    /// The length and the replacement of any other tag that `text` starts with.
    fn respelling(&self, text: &str) -> Option<(usize, &'static str)> {
        let opens_in_any_case =
            |tag: &&str| text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
        if opens_in_any_case(&UNKNOWN_WORD) {
            let typed = &text[..UNKNOWN_WORD.len()];
            let is_other_spelling = typed == "<UNK>" || self.lowercase && typed != UNKNOWN_WORD;
            return (is_other_spelling && self.opens_with(text, typed))
                .then_some((typed.len(), UNKNOWN_WORD));
        }
        let tag = LINE_BREAK_TAGS.into_iter().find(opens_in_any_case)?;
        let line_end = if self.unit == Unit::Line { " " } else { "\r " };
        (self.tokens == Tokens::Prose).then_some((tag.len(), line_end))
    }
}

impl Rewrite for Markers {
    fn edit(&mut self, text: &str, is_last: bool, edits: &mut Edits<'_>) -> usize {
        let mut settled = text.len();
        // How far `at_line_start` has been moved, and how far end markers have been read.
        let mut passed = 0;
        let mut examined = 0;
        for at in memchr::memchr_iter(b'<', text.as_bytes()) {
            let rest = &text[at..];
            if at < examined || !may_adjoin(self.tokens, char_before(text, at).or(self.previous)) {
                continue;
            }
            if !is_last && rest.len() < LOOK_AHEAD {
                settled = at;
                break;
            }
            if self.opens_with(rest, START_MARKER) {
                self.pass(&text[passed..at]);
                passed = at + START_MARKER.len();
                if self.at_line_start {
                    edits.replace(at..passed, self.unit_end());
                }
            } else if self.opens_with(rest, END_MARKER) {
                let (length, run) = self.end_markers(rest, is_last);
                examined = at + length;
                match run {
                    Run::EndsLine => edits.replace(at..examined, self.unit_end()),
                    Run::GoesOn => {}
                    Run::Unsettled => {
                        settled = at;
                        break;
                    }
                }
            } else if let Some((length, with)) = self.respelling(rest) {
                edits.replace(at..at + length, with);
            }
        }
        if !is_last {
            self.pass(&text[passed..settled]);
            self.previous = char_before(text, settled).or(self.previous);
        }
        settled
    }
}
