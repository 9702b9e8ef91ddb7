//! Where each tokenizer's tokens begin and end.
//!
//! Invariant: text that is cut off at the end of a token still gives the same tokens up to there.

use unicode_segmentation::UnicodeSegmentation;

use crate::class::{CLUSTERING, MARK, WORD, char_before, is, is_space_char, prefix, skip};
use crate::{Tokens, prose};

/// No more of a token than this can matter to its first `MAX_TOKEN_BYTES` once it is normalised.
pub(crate) const READ_BYTES: usize = 1024;

/// The rule by which a token goes on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Shape {
    NonSpace,
    Word,
    Punctuation,
    ProseWord,
    Url,
    Repeat,
    Grapheme,
}

#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub start: usize,
    pub end: usize,
    pub shape: Shape,
}

/// The first token from `at` on, white space aside.
#[inline]
pub(crate) fn next_token(tokens: Tokens, text: &str, at: usize) -> Option<Found> {
    let start = match tokens {
        Tokens::Space => skip(text, at, is_space_char),
        Tokens::Words => skip(text, at, |c| !is(c, WORD)),
        _ => skip(text, at, char::is_whitespace),
    };
    let first = text[start..].chars().next()?;
    let run = |shape| (run_end(shape, text, start), shape);
    let (end, shape) = match tokens {
        Tokens::Prose => prose::token_end(text, start, first),
        Tokens::Chars => (grapheme_end(text, start), Shape::Grapheme),
        Tokens::Space => run(Shape::NonSpace),
        _ if is(first, WORD) => run(Shape::Word),
        _ => run(Shape::Punctuation),
    };
    Some(Found { start, end, shape })
}

/// The end of a token that has reached `at`. For a URL or a grapheme, `at` is past `READ_BYTES`.
#[inline]
pub(crate) fn run_end(shape: Shape, text: &str, at: usize) -> usize {
    match shape {
        Shape::NonSpace => skip(text, at, |c| !is_space_char(c)),
        Shape::Word => skip(text, at, |c| is(c, WORD)),
        Shape::Punctuation => skip(text, at, |c| !is(c, WORD) && !c.is_whitespace()),
        Shape::ProseWord => prose::word_end(text, at),
        Shape::Url => prose::url_end(text, at, 0),
        Shape::Repeat => {
            let repeated = char_before(text, at);
            skip(text, at, |c| Some(c) == repeated)
        }
        Shape::Grapheme => skip(text, at, |c| is(c, MARK)),
    }
}

/// The end of the grapheme at `start`. White space is never part of one.
#[inline]
pub(crate) fn grapheme_end(text: &str, start: usize) -> usize {
    let mut chars = text[start..].chars();
    let first = chars.next().unwrap_or_default();
    if !is(first, CLUSTERING) && !chars.next().is_some_and(|c| is(c, CLUSTERING)) {
        return start + first.len_utf8();
    }
    let grapheme = prefix(&text[start..], READ_BYTES).graphemes(true).next().unwrap_or_default();
    let length = skip(grapheme, 0, |c| !c.is_whitespace());
    if length + 4 > READ_BYTES {
        run_end(Shape::Grapheme, text, start + length)
    } else {
        start + length
    }
}
