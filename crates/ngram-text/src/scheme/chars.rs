//! The scheme `chars`: graphemes, spaces included.

use std::ops::Range;

use super::scanner::{self, Found, GapTokens, Scanner, Shape, grapheme_end};
use super::{Line, Reading, Scheme, Scratch, Span};
use crate::Spelling;
use crate::block::{BLOCK, Block, below};
use crate::class::{is_vertical, skip};
use crate::units::is_east_asian_wrap;
use crate::{MAX_TOKEN_BYTES, Token, TokenSink, Unit};

pub(crate) struct Chars;

impl Scheme for Chars {
    #[inline]
    fn split(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut impl TokenSink) {
        scanner::split(self, span, scratch, sink);
    }

    fn split_trailing_gap(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut dyn TokenSink) {
        scanner::send_gap(self, span, span.range.end, scratch, sink);
    }

    #[inline]
    fn join(&self, line: &mut Line, token: Spelling<'_>, out: &mut String) {
        let is_space = token.as_str() == " ";
        line.append(line.unit_ended & !is_space, token, out);
        line.at_gap = is_space;
    }
}

impl Scanner for Chars {
    const HAS_GAP_TOKENS: bool = true;

    #[inline]
    fn next_token(&self, text: &str, at: usize) -> Option<Found> {
        let start = skip(text, at, char::is_whitespace);
        (start < text.len()).then(|| Found {
            start,
            end: grapheme_end(text, start),
            shape: Shape::Grapheme,
        })
    }

    /// Starts and stops at the end of a visible token, so that it never takes half of a gap.
    #[inline(always)]
    fn send_ascii(&self, span: &Span<'_>, mut at: usize, sink: &mut impl TokenSink) -> usize {
        loop {
            let block = Block::at(span.text, at);
            let within_span = below((span.range.end - at).min(BLOCK - 1));
            let graphic = block.mask(|byte| byte.wrapping_sub(b'!') < 94) & within_span;
            // A combining mark may follow in the bytes that are not ASCII.
            let whole_graphemes = graphic & !(block.mask(|byte| !byte.is_ascii()) >> 1);
            let single_spaces = block.mask(|byte| byte == b' ') & (whole_graphemes >> 1);
            let count = (whole_graphemes | single_spaces).trailing_ones() as usize;
            for start in at..at + count {
                sink.token(Token::within(span.text, start..start + 1));
            }
            at += count;
            if count < BLOCK - 2 {
                return at;
            }
        }
    }

    fn gap_tokens(&self, span: &Span<'_>, gap: Range<usize>) -> GapTokens {
        let opens_unit = gap.start == span.unit_start;
        let keeps_indent = span.settings.unit == Unit::Line || span.reading == Reading::Phrase;
        if opens_unit && !keeps_indent || is_east_asian_wrap(span.settings, span.text, &gap) {
            GapTokens::None
        } else if gap.len() > MAX_TOKEN_BYTES {
            GapTokens::OneSpace
        } else if !span.text[gap.clone()].contains(is_vertical) {
            GapTokens::EachCharacter
        } else if opens_unit || gap.end == span.text.len() {
            GapTokens::None
        } else {
            GapTokens::OneSpace
        }
    }
}
