//! The kinds of token. Each has a [`Scheme`], which splits text and joins it again.

mod ascii;
mod chars;
mod markup;
mod patterns;
mod prose;
pub(crate) mod scanner;
mod spacing;
pub(crate) mod spelling;
mod subwords;

use std::ops::Range;

pub(crate) use chars::Chars;
pub(crate) use patterns::{Space, WordPunct, Words};
pub(crate) use prose::Prose;
use spacing::Spacing;
use subwords::PartialCharacter;
pub(crate) use subwords::Subwords;

use crate::{Spelling, TextSettings, TokenSink};

/// One way to turn text into tokens, and tokens back into text. Units, cleaning and normalisation
/// are the same for all schemes, and are no concern of theirs.
pub(crate) trait Scheme {
    /// Sends the tokens of `span`.
    fn split(&self, span: &Span<'_>, scratch: &mut Scratch, sink: &mut impl TokenSink);

    /// Sends the white space at the end of a phrase or prompt, in a scheme where that is a token.
    fn split_trailing_gap(&self, _span: &Span<'_>, _: &mut Scratch, _: &mut dyn TokenSink) {}

    /// Appends `token` to a line of text. By default a space goes between tokens.
    #[inline(always)]
    fn join(&self, line: &mut Line, token: Spelling<'_>, out: &mut String) {
        line.append(true, token, out);
    }

    /// Prepares `line` to go on after text that the user typed.
    fn resume(&self, line: &mut Line, typed: &str) {
        line.at_gap = typed.ends_with(char::is_whitespace);
    }
}

/// Evaluates `$body` with `$scanner` bound to the [`Scanner`](scanner::Scanner) that some
/// [`TextSettings`] name. The body is compiled once for each, so that no token pays for a dynamic
/// call.
macro_rules! with_scanner {
    ($settings:expr, $scanner:ident => $body:expr) => {{
        let settings: &$crate::TextSettings = $settings;
        let version = settings.version;
        match settings.tokens {
            $crate::Tokens::Prose => {
                let $scanner = &$crate::scheme::Prose { version };
                $body
            }
            $crate::Tokens::Words => {
                let $scanner = &$crate::scheme::Words { version };
                $body
            }
            $crate::Tokens::WordPunct => {
                let $scanner = &$crate::scheme::WordPunct { version };
                $body
            }
            $crate::Tokens::Space => {
                let $scanner = &$crate::scheme::Space;
                $body
            }
            $crate::Tokens::Chars => {
                let $scanner = &$crate::scheme::Chars;
                $body
            }
        }
    }};
}

/// As [`with_scanner`], for the [`Scheme`] of some [`TextRules`](crate::TextRules).
macro_rules! with_scheme {
    ($rules:expr, $scheme:ident => $body:expr) => {
        match $rules.subwords.as_deref() {
            Some($scheme) => $body,
            None => $crate::scheme::with_scanner!(&$rules, $scheme => $body),
        }
    };
}

pub(crate) use {with_scanner, with_scheme};

/// What a text is read as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    /// Any number of units.
    Corpus,
    /// One unit, or a part of one.
    Phrase,
    /// Any number of units, of which the last may go on.
    Prompt,
}

/// A stretch of text within one unit, with the text around it.
pub(crate) struct Span<'a> {
    pub settings: &'a TextSettings,
    pub reading: Reading,
    /// With its ASCII letters already in the right case.
    pub text: &'a str,
    pub range: Range<usize>,
    /// Where the unit starts in `text`.
    pub unit_start: usize,
}

/// Buffers that the schemes reuse from one span to the next.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scratch {
    /// A token that is not spelled as it was typed.
    pub spelling: String,
    pub subwords: Option<Box<ngram_subword::Workspace>>,
}

/// What the tokens so far on a line of output say about the next one.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    /// The line is empty or ends with white space.
    at_gap: bool,
    /// The next token opens a unit.
    unit_ended: bool,
    spacing: Spacing,
    partial_character: PartialCharacter,
}

impl Line {
    pub fn new(settings: &TextSettings) -> Line {
        Line {
            at_gap: true,
            unit_ended: false,
            spacing: Spacing::new(settings),
            partial_character: PartialCharacter::new(),
        }
    }

    pub fn end_unit(&mut self) {
        self.unit_ended = true;
        self.spacing.end_unit();
    }

    /// The part of `out` that no later token will change.
    pub fn settled<'a>(&self, out: &'a str) -> &'a str {
        self.spacing.settled(out)
    }

    /// Appends `token`, after a space if one is wanted and none is there.
    #[inline(always)]
    fn append(&mut self, wants_space: bool, token: Spelling<'_>, out: &mut String) {
        // No branch, since it would be mispredicted at most punctuation.
        let start = out.len() + usize::from(wants_space & !self.at_gap);
        out.push(' ');
        out.truncate(start);
        token.append_to(out);
        self.at_gap = false;
        self.unit_ended = false;
    }
}
