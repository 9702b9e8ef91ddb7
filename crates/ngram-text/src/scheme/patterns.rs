//! The schemes whose tokens are the matches of a simple pattern, joined with spaces.

use super::ascii::{self, SpanBlock, TokenMasks, is_alphanumeric};
use super::scanner::{self, Found, Scanner, Shape};
use super::{Line, Scheme, Scratch, Span};
use crate::class::{WORD, char_at, is, is_space_char, skip};
use crate::{TokenSink, TokenizerVersion, UNKNOWN_WORD};

/// `\w+`
pub(crate) struct Words {
    pub version: TokenizerVersion,
}

/// `\w+|[^\w\s]+`
pub(crate) struct WordPunct {
    pub version: TokenizerVersion,
}

/// Whatever stands between ASCII white space.
pub(crate) struct Space;

impl Scheme for Words {
    #[inline]
    fn split(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut impl TokenSink) {
        scanner::split(self, span, scratch, sink);
    }
}

impl Scanner for Words {
    #[inline]
    fn next_token(&self, text: &str, at: usize) -> Option<Found> {
        let start = skip(text, at, |c| !is(c, WORD));
        // The `<` of the unknown word has been skipped with the other punctuation.
        let unknown = (start > at).then(|| unknown_word_at(self.version, text, start - 1));
        unknown.flatten().or_else(|| Shape::Word.token_at(text, start))
    }

    #[inline(always)]
    fn send_ascii(&self, span: &Span<'_>, at: usize, sink: &mut impl TokenSink) -> usize {
        ascii::send_tokens(span, at, sink, |block, _| {
            TokenMasks::runs(word_bytes(block), doubtful_bytes(block))
        })
    }
}

impl Scheme for WordPunct {
    #[inline]
    fn split(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut impl TokenSink) {
        scanner::split(self, span, scratch, sink);
    }
}

impl Scanner for WordPunct {
    #[inline]
    fn next_token(&self, text: &str, at: usize) -> Option<Found> {
        let start = skip(text, at, char::is_whitespace);
        if is(char_at(text, start)?, WORD) {
            return Shape::Word.token_at(text, start);
        }
        unknown_word_at(self.version, text, start)
            .or_else(|| Shape::Punctuation(self.version).token_at(text, start))
    }

    #[inline(always)]
    fn send_ascii(&self, span: &Span<'_>, at: usize, sink: &mut impl TokenSink) -> usize {
        ascii::send_tokens(span, at, sink, |block, _| {
            let words = word_bytes(block);
            let punctuation = TokenMasks::runs(block.visible() & !words, 0);
            TokenMasks::runs(words, doubtful_bytes(block)).and(punctuation)
        })
    }
}

impl Scheme for Space {
    #[inline]
    fn split(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut impl TokenSink) {
        scanner::split(self, span, scratch, sink);
    }

    fn resume(&self, line: &mut Line, typed: &str) {
        line.at_gap = typed.ends_with(is_space_char);
    }
}

impl Scanner for Space {
    #[inline]
    fn next_token(&self, text: &str, at: usize) -> Option<Found> {
        Shape::NonSpace.token_at(text, skip(text, at, is_space_char))
    }

    #[inline(always)]
    fn send_ascii(&self, span: &Span<'_>, at: usize, sink: &mut impl TokenSink) -> usize {
        // Tokens are not composed, so other bytes matter only if their case may change.
        let lowercase = span.settings.lowercase;
        ascii::send_tokens(span, at, sink, |block, _| {
            TokenMasks::runs(block.visible(), if lowercase { block.non_ascii() } else { 0 })
        })
    }

    fn is_gap(&self, c: char) -> bool {
        is_space_char(c)
    }
}

#[inline(always)]
fn word_bytes(block: &SpanBlock) -> u64 {
    block.mask(|byte| is_alphanumeric(byte) | (byte == b'_'))
}

/// `<` may open the unknown word.
#[inline(always)]
fn doubtful_bytes(block: &SpanBlock) -> u64 {
    block.mask(|byte| !byte.is_ascii() | (byte == b'<'))
}

/// The unknown word, if it is typed at byte `start` and this version knows it.
#[inline]
fn unknown_word_at(version: TokenizerVersion, text: &str, start: usize) -> Option<Found> {
    let is_typed = text.as_bytes()[start..].starts_with(UNKNOWN_WORD.as_bytes());
    let found = Found { start, end: start + UNKNOWN_WORD.len(), shape: Shape::Markup };
    (is_typed && version >= TokenizerVersion::V2).then_some(found)
}

/// The end of a run of punctuation that has reached `at`.
#[inline]
pub(super) fn punctuation_end(version: TokenizerVersion, text: &str, at: usize) -> usize {
    let end = skip(text, at, |c| !is(c, WORD) && !c.is_whitespace());
    let before_unknown_word = end > at && unknown_word_at(version, text, end - 1).is_some();
    end - usize::from(before_unknown_word)
}
