//! Sends the tokens of a stretch of text that lies within one unit.

use std::ops::Range;

use crate::class::{UNSPACED, char_before, is, is_vertical};
use crate::scan::{Found, Shape, next_token};
use crate::{MAX_TOKEN_BYTES, TextSettings, Token, TokenSink, Tokens, Unit, plain, spelling};

pub(crate) struct Spans<'a> {
    pub settings: TextSettings,
    /// With its ASCII letters already in the right case.
    pub text: &'a str,
    pub scratch: &'a mut String,
    /// Where the open unit starts in `text`.
    pub unit_start: usize,
    /// The text is a phrase, whose leading spaces `chars` keeps.
    pub is_phrase: bool,
}

impl Spans<'_> {
    pub fn send(&mut self, span: Range<usize>, sink: &mut impl TokenSink) {
        // Each arm is compiled with its tokenizer as a constant.
        match self.settings.tokens {
            Tokens::Prose => self.send_as(Tokens::Prose, span, sink),
            Tokens::Words => self.send_as(Tokens::Words, span, sink),
            Tokens::WordPunct => self.send_as(Tokens::WordPunct, span, sink),
            Tokens::Space if self.settings.lowercase && !self.text[span.clone()].is_ascii() => {
                let mut at = span.start;
                while let Some(end) = self.send_one(at..span.end, sink) {
                    at = end;
                }
            }
            Tokens::Space => self.send_as(Tokens::Space, span, sink),
            Tokens::Chars => self.send_as(Tokens::Chars, span, sink),
        }
    }

    #[inline(always)]
    fn send_as(&mut self, tokens: Tokens, span: Range<usize>, sink: &mut impl TokenSink) {
        let (text, mut at) = (self.text, span.start);
        // Only `send_one` deals with the white space that a span may start in.
        let mut is_plain = match tokens {
            Tokens::Prose => at == self.unit_start,
            Tokens::Chars => false,
            _ => true,
        };
        while at < span.end {
            if is_plain {
                at = match tokens {
                    Tokens::Chars => plain::chars(text, at..span.end, sink),
                    _ => plain::words(tokens, text, at..span.end, sink),
                };
                if at == span.end {
                    return;
                }
            }
            let Some(end) = self.send_one(at..span.end, sink) else { return };
            at = end;
            is_plain = match text.as_bytes()[at - 1..span.end] {
                [last, next, then, ..] => (last | next | then).is_ascii(),
                _ => false,
            };
        }
    }

    /// Sends the first token in `span`, after the spaces before it that are tokens. Returns its end.
    #[inline(never)]
    fn send_one(&mut self, span: Range<usize>, sink: &mut impl TokenSink) -> Option<usize> {
        let found = next_token(self.settings.tokens, &self.text[..span.end], span.start)?;
        if matches!(self.settings.tokens, Tokens::Prose | Tokens::Chars)
            && char_before(self.text, found.start).is_some_and(char::is_whitespace)
        {
            self.send_gap(found.start, sink);
        }
        spelling::send(self.settings, self.text, found, self.scratch, sink);
        Some(found.end)
    }

    /// Sends the white space that ends at `end`, if the tokenizer keeps it.
    pub fn send_gap(&mut self, end: usize, sink: &mut impl TokenSink) {
        let before = self.text[self.unit_start..end].trim_end();
        let start = self.unit_start + before.len();
        let gap = &self.text[start..end];
        let one_space = match self.settings.tokens {
            _ if gap.is_empty() => false,
            Tokens::Prose => {
                let keeps_space = |c| is(c, UNSPACED) || matches!(c, '।' | '॥');
                before.ends_with(|c| is(c, UNSPACED))
                    || !before.is_empty() && self.text[end..].starts_with(keeps_space)
            }
            Tokens::Chars
                if before.is_empty() && self.settings.unit != Unit::Line && !self.is_phrase =>
            {
                false
            }
            Tokens::Chars if gap.len() > MAX_TOKEN_BYTES => true,
            Tokens::Chars if gap.contains(is_vertical) => {
                !before.is_empty() && end < self.text.len()
            }
            Tokens::Chars => {
                for (offset, c) in gap.char_indices() {
                    let start = start + offset;
                    let found = Found { start, end: start + c.len_utf8(), shape: Shape::Grapheme };
                    spelling::send(self.settings, self.text, found, self.scratch, sink);
                }
                false
            }
            _ => false,
        };
        if one_space {
            sink.token(Token::within("                ", 0..1));
        }
    }
}
