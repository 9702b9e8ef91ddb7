//! What the built-in schemes share: they find their tokens by scanning the text from left to right.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{Scratch, Span, patterns, prose, spelling};
use crate::class::{CLUSTERING, MARK, WORD, char_before, is, is_space, is_space_char};
use crate::class::{prefix, skip};
use crate::{Token, TokenSink, TokenizerVersion};

/// No more of a token than this can matter to its first `MAX_TOKEN_BYTES` once it is normalised.
pub(crate) const READ_BYTES: usize = 1024;

/// Where a scheme's tokens begin and end.
pub(crate) trait Scanner {
    /// Whether white space can be a token.
    const HAS_GAP_TOKENS: bool = false;

    /// The first token from `at` on, white space aside. This defines the scheme's tokens.
    ///
    /// Invariant: text that is cut off at the end of a token still gives the same tokens up to
    /// there.
    fn next_token(&self, text: &str, at: usize) -> Option<Found>;

    /// The fast path: sends the same tokens from `at` on while they are ordinary ASCII, and returns
    /// where it stopped.
    fn send_ascii(&self, span: &Span<'_>, at: usize, sink: &mut impl TokenSink) -> usize;

    /// The tokens that the white space at `gap` stands for.
    fn gap_tokens(&self, _span: &Span<'_>, _gap: Range<usize>) -> GapTokens {
        GapTokens::None
    }

    /// Whether `c` is white space to this scheme.
    fn is_gap(&self, c: char) -> bool {
        c.is_whitespace()
    }
}

/// A token's place in the text.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub start: usize,
    pub end: usize,
    pub shape: Shape,
}

/// The rule by which a token goes on.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Shape {
    NonSpace,
    Word,
    Punctuation(TokenizerVersion),
    ProseWord(TokenizerVersion),
    Url,
    Repeat,
    Grapheme,
    /// A tag, an entity or a smiley, which is short and found whole.
    Markup,
}

impl Shape {
    /// The end of a token that has reached `at`. For a URL or a grapheme, `at` is past `READ_BYTES`.
    #[inline]
    pub fn end(self, text: &str, at: usize) -> usize {
        match self {
            Shape::NonSpace => skip(text, at, |c| !is_space_char(c)),
            Shape::Word => skip(text, at, |c| is(c, WORD)),
            Shape::Punctuation(version) => patterns::punctuation_end(version, text, at),
            Shape::ProseWord(version) => prose::word_end(version, text, at),
            Shape::Url => prose::url_end(text, at, 0),
            Shape::Repeat => {
                let repeated = char_before(text, at);
                skip(text, at, |c| Some(c) == repeated)
            }
            Shape::Grapheme => skip(text, at, |c| is(c, MARK)),
            Shape::Markup => at,
        }
    }

    /// The token of this shape at `start`, if the text goes on there.
    #[inline]
    pub fn token_at(self, text: &str, start: usize) -> Option<Found> {
        (start < text.len()).then(|| Found { start, end: self.end(text, start), shape: self })
    }
}

/// What a run of white space gives.
pub(crate) enum GapTokens {
    None,
    OneSpace,
    EachCharacter,
}

/// Sends the tokens of `span`: by the fast path where it can, and otherwise one at a time.
#[inline(always)]
pub(super) fn split<S: Scanner>(
    scanner: &S,
    span: &Span<'_>,
    scratch: &mut Scratch,
    sink: &mut impl TokenSink,
) {
    let bytes = &span.text.as_bytes()[..span.range.end];
    let mut at = span.range.start;
    // Only `send_one` deals with the white space that a span may start in or after.
    let mut try_ascii = !S::HAS_GAP_TOKENS
        || at == span.unit_start && bytes.get(at).is_some_and(|&byte| !is_space(byte));
    while at < bytes.len() {
        if try_ascii {
            at = scanner.send_ascii(span, at, sink);
            if at == bytes.len() {
                return;
            }
        }
        let Some(end) = send_one(scanner, span, at, scratch, sink) else { return };
        at = end;
        try_ascii = match bytes[at - 1..] {
            [last, next, then, ..] => (last | next | then).is_ascii(),
            _ => false,
        };
    }
}

/// Sends the first token from `at` on, after the spaces before it that are tokens. Returns its end.
#[inline(never)]
fn send_one<S: Scanner>(
    scanner: &S,
    span: &Span<'_>,
    at: usize,
    scratch: &mut Scratch,
    sink: &mut dyn TokenSink,
) -> Option<usize> {
    let found = scanner.next_token(&span.text[..span.range.end], at)?;
    if S::HAS_GAP_TOKENS && char_before(span.text, found.start).is_some_and(char::is_whitespace) {
        send_gap(scanner, span, found.start, scratch, sink);
    }
    spelling::send(span.settings, span.text, found, scratch, sink);
    Some(found.end)
}

/// Sends the white space that ends at `end`, if the scheme keeps it.
pub(super) fn send_gap(
    scanner: &impl Scanner,
    span: &Span<'_>,
    end: usize,
    scratch: &mut Scratch,
    sink: &mut dyn TokenSink,
) {
    let start = span.unit_start + span.text[span.unit_start..end].trim_end().len();
    if start == end {
        return;
    }
    match scanner.gap_tokens(span, start..end) {
        GapTokens::None => {}
        GapTokens::OneSpace => sink.token(Token::within(Token::PADDING, 0..1)),
        GapTokens::EachCharacter => {
            for (offset, c) in span.text[start..end].char_indices() {
                let start = start + offset;
                let found = Found { start, end: start + c.len_utf8(), shape: Shape::Grapheme };
                spelling::send(span.settings, span.text, found, scratch, sink);
            }
        }
    }
}

/// The end of the grapheme at `start`. White space is never part of one.
#[inline]
pub(super) fn grapheme_end(text: &str, start: usize) -> usize {
    let mut chars = text[start..].chars();
    let first = chars.next().unwrap_or_default();
    if !is(first, CLUSTERING) && !chars.next().is_some_and(|c| is(c, CLUSTERING)) {
        return start + first.len_utf8();
    }
    let grapheme = prefix(&text[start..], READ_BYTES).graphemes(true).next().unwrap_or_default();
    let length = skip(grapheme, 0, |c| !c.is_whitespace());
    if length + 4 > READ_BYTES { Shape::Grapheme.end(text, start + length) } else { start + length }
}
