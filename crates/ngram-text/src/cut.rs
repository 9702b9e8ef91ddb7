//! Divides a document into pieces that can be tokenised apart.

use std::iter::successors;

use crate::class::{is_space, is_space_char};
use crate::edges::Excerpt;
use crate::scan::{READ_BYTES, Shape, next_token, run_end};
use crate::{Edges, MAX_TOKEN_BYTES, TextSettings, Tokens, Unit, units, wrapped};

/// Text kept after a cut. It is more than any rule looks ahead, and than any gap that `chars` keeps.
const MARGIN: usize = MAX_TOKEN_BYTES + 65;

/// How far back a cut moves to be at the end of a unit or a token.
const NEAR: usize = 4 * READ_BYTES;

/// A place to divide a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// The length of the piece in bytes, never 0.
    pub at: usize,
    /// The edges to tokenise the piece with.
    pub piece: Edges,
    /// The edges of the rest: for the next cut, or to tokenise it with if the document ends.
    pub next: Edges,
}

/// Picks a late place to divide `text`, so that the pieces give exactly the sink calls of the whole,
/// empty units aside.
///
/// `text` is the rest of the document as far as it is read, and `edges` is the last cut's `next`, or
/// [`Edges::WHOLE`] at the start. `None` asks for more text; 70 KiB is always enough. Takes time
/// linear in `text`, and for ordinary text little more than a copy of it does.
pub fn cut(settings: TextSettings, text: &str, edges: Edges) -> Option<Cut> {
    let mut joined = String::with_capacity(text.len() + MARGIN);
    joined.push_str(edges.before.as_str());
    let start = joined.len();
    let mut settled = text.len();
    if settings.tokens == Tokens::Space && wrapped::may_have_markers(text, edges.first_line) {
        wrapped::push_unwrapped(text, edges.first_line, None, &mut joined);
        settled = wrapped::settled(text, edges.first_line);
    } else {
        joined.push_str(text);
    }
    let search = Search {
        settings,
        text: &joined[..joined.floor_char_boundary(start + settled)],
        start,
        limit: joined.floor_char_boundary(start + settled.checked_sub(MARGIN)?),
    };
    let (end, long_token) = match search.unit_start() {
        Some(end) => (end, None),
        None => search.within_unit(edges.long_token),
    };
    let at = end.checked_sub(start).filter(|&at| at > 0)?;
    let (markers, first_line) = match settings.tokens {
        Tokens::Space => wrapped::at_cut(text, edges.first_line, at),
        _ => (Default::default(), edges.first_line),
    };
    Some(Cut {
        at,
        piece: Edges {
            after: Excerpt::start_of(&joined[end..]),
            last_line: Some(markers),
            ..edges
        },
        next: Edges {
            before: Excerpt::end_of(&joined[..end]),
            long_token,
            first_line,
            ..Edges::WHOLE
        },
    })
}

/// A search for a cut in `start..=limit` of `text`.
struct Search<'a> {
    settings: TextSettings,
    text: &'a str,
    start: usize,
    limit: usize,
}

impl Search<'_> {
    /// The last start of a sentence that something from `from` on announces, if those are the units.
    fn last_sentence(&self, from: usize) -> Option<usize> {
        if self.settings.unit != Unit::Sentence {
            return None;
        }
        let next = |&at: &usize| units::next_start(Unit::Sentence, self.text, at);
        successors(next(&from), next)
            .take_while(|&at| at <= self.limit)
            .last()
            .filter(|&at| at > self.start)
    }

    /// A late start of a sentence or else of a line.
    fn unit_start(&self) -> Option<usize> {
        self.last_sentence(self.text.floor_char_boundary(self.limit.saturating_sub(NEAR))).or_else(
            || {
                let half = self.start.midpoint(self.limit);
                let late = &self.text.as_bytes()[half..self.limit];
                memchr::memrchr2(b'\n', b'\r', late).map(|at| half + at + 1)
            },
        )
    }

    /// The end of the last token, or a place deep in a long token or gap.
    fn within_unit(&self, mut open: Option<Shape>) -> (usize, Option<Shape>) {
        let Search { settings: TextSettings { tokens, .. }, text, start, limit } = *self;
        // Tokens are only known from a place where one surely ends.
        let space = text.as_bytes()[start..limit].iter().rposition(|&b| is_space(b));
        let is_gap =
            |c: char| if tokens == Tokens::Space { is_space_char(c) } else { c.is_whitespace() };
        let mut at = start + text[start..start + space.unwrap_or(0)].trim_end_matches(is_gap).len();
        if let Some(sentence) = self
            .last_sentence(text.floor_char_boundary(at.saturating_sub(MARGIN)))
            .filter(|&s| s >= at)
        {
            return (sentence, None);
        }
        if at > start {
            open = None;
        }
        let deep = &text[..text.floor_char_boundary(limit.saturating_sub(MARGIN))];
        if let Some(shape) = open {
            match run_end(shape, text, at) {
                end if end <= limit => at = end,
                _ if limit - at <= NEAR => return (start, None),
                _ => return (run_end(shape, deep, at), open),
            }
        }
        let next = loop {
            match next_token(tokens, text, at) {
                Some(found) if found.end <= limit => at = found.end,
                next => break next.map_or(text.len(), |found| found.start),
            }
        };
        if limit - at <= NEAR {
            (at, None)
        } else if next - at > READ_BYTES {
            (text.floor_char_boundary(next - MARGIN).min(limit), None)
        } else {
            next_token(tokens, deep, at).map_or((at, None), |found| (found.end, Some(found.shape)))
        }
    }
}
