//! Finds a late place where a document can be divided without changing a token or a unit.

use std::iter::successors;

use super::Piece;
use crate::class::{is_space, last_line_start};
use crate::scheme::scanner::{READ_BYTES, Scanner, Shape};
use crate::scheme::with_scanner;
use crate::splitter::{MAX_PORTION_BYTES, portion_length};
use crate::units::UnitRules;
use crate::{MAX_TOKEN_BYTES, TextRules, Unit};

/// Text kept after a cut. It is more than any rule looks ahead, and than any gap that `chars` keeps.
const MARGIN: usize = MAX_TOKEN_BYTES + 65;

/// How far back a cut moves to be at the end of a unit or a token.
const NEAR: usize = 4 * READ_BYTES;

pub(super) struct Cut {
    pub at: usize,
    /// The cut falls in the part of a long token that is left out.
    pub long_token: Option<Shape>,
}

impl Cut {
    fn between_tokens(at: usize) -> Cut {
        Cut { at, long_token: None }
    }
}

/// A search for a cut in `start..=limit` of `text`.
pub(super) struct Search<'a> {
    text: &'a str,
    start: usize,
    limit: usize,
    units: UnitRules,
    /// The long token that `start` falls in.
    long_token: Option<Shape>,
}

impl<'a> Search<'a> {
    /// `None` if there is too little text.
    pub fn new(rest: &'a Piece) -> Option<Self> {
        let Piece { ref text, ref body, long_token, units } = *rest;
        let limit = text.floor_char_boundary(text.len().checked_sub(MARGIN)?);
        (limit > body.start).then_some(Search { text, start: body.start, limit, units, long_token })
    }

    pub fn find_cut(&self, rules: &TextRules) -> Option<Cut> {
        let cut = if rules.reads_whole_units() {
            Cut::between_tokens(self.unit_or_portion_start()?)
        } else if let Some(at) = self.late_sentence().or_else(|| self.late_line()) {
            Cut::between_tokens(at)
        } else {
            with_scanner!(rules, scanner => self.within_unit(scanner))
        };
        (cut.at > self.start).then_some(cut)
    }

    /// The last start of a sentence that is brought about from `from` on, if those are the units.
    fn last_sentence(&self, from: usize) -> Option<usize> {
        if self.units.unit != Unit::Sentence {
            return None;
        }
        let next = |&at: &usize| self.units.next_start(self.text, at);
        successors(next(&from), next)
            .take_while(|&at| at <= self.limit)
            .last()
            .filter(|&at| at > self.start)
    }

    fn late_sentence(&self) -> Option<usize> {
        self.last_sentence(self.text.floor_char_boundary(self.limit.saturating_sub(NEAR)))
    }

    fn late_line(&self) -> Option<usize> {
        last_line_start(self.text, self.start.midpoint(self.limit)..self.limit)
    }

    /// The start of the last unit, or of the next portion of a unit that is too long to read whole.
    fn unit_or_portion_start(&self) -> Option<usize> {
        let unit_start = match self.units.unit {
            Unit::Sentence => self.late_sentence().or_else(|| self.last_sentence(0)),
            Unit::Line => last_line_start(self.text, self.start..self.limit),
            Unit::Document => None,
        };
        let rest = &self.text[self.start..self.limit];
        let is_long = rest.len() > MAX_PORTION_BYTES;
        unit_start.or_else(|| is_long.then(|| self.start + portion_length(rest)))
    }

    /// The end of the last token, or a place deep in a long token or gap.
    fn within_unit(&self, scanner: &impl Scanner) -> Cut {
        let Search { text, start, limit, .. } = *self;
        // Tokens are only known from a place where one surely ends.
        let last_space = text.as_bytes()[start..limit].iter().rposition(|&byte| is_space(byte));
        let before_space = &text[start..start + last_space.unwrap_or(0)];
        let mut at = start + before_space.trim_end_matches(|c| scanner.is_gap(c)).len();
        let sentence = self.last_sentence(text.floor_char_boundary(at.saturating_sub(MARGIN)));
        if let Some(sentence) = sentence.filter(|&sentence| sentence >= at) {
            return Cut::between_tokens(sentence);
        }

        // A cut in a long token is made where this ends, well before the token does.
        let shortened = &text[..text.floor_char_boundary(limit.saturating_sub(MARGIN))];
        if let Some(shape) = self.long_token.filter(|_| at == start) {
            match shape.end(text, at) {
                end if end <= limit => at = end,
                _ if limit - at <= NEAR => return Cut::between_tokens(start),
                _ => return Cut { at: shape.end(shortened, at), long_token: Some(shape) },
            }
        }
        let next_token = loop {
            match scanner.next_token(text, at) {
                Some(found) if found.end <= limit => at = found.end,
                next => break next.map_or(text.len(), |found| found.start),
            }
        };
        if limit - at <= NEAR {
            Cut::between_tokens(at)
        } else if next_token - at > READ_BYTES {
            Cut::between_tokens(text.floor_char_boundary(next_token - MARGIN).min(limit))
        } else if let Some(found) = scanner.next_token(shortened, at) {
            Cut { at: found.end, long_token: Some(found.shape) }
        } else {
            Cut::between_tokens(at)
        }
    }
}
