//! Tokens back to text.

use crate::scheme::{Line, Scheme, with_scheme};
use crate::{TextRules, Tokenizer};

/// A token to join, with any text that follows it in memory.
///
/// Copying a fixed number of bytes and cutting the rest off takes no branch on the token's length,
/// which makes joining three times as fast, and a run of plain samples a tenth faster.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spelling<'a> {
    onward: &'a str,
    len: usize,
}

impl<'a> Spelling<'a> {
    /// The bytes that are copied at once, if that many can be read and the token has no more.
    pub const PADDED_BYTES: usize = 16;

    /// The first `len` bytes of `onward`, which must be whole characters.
    #[inline(always)]
    pub fn at_start_of(onward: &'a str, len: usize) -> Self {
        Spelling { onward, len }
    }

    /// The token.
    #[inline(always)]
    pub fn as_str(self) -> &'a str {
        &self.onward[..self.len]
    }

    /// The token's length in bytes.
    #[inline(always)]
    pub fn byte_len(self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn append_to(self, out: &mut String) {
        if self.onward.len() == Self::PADDED_BYTES {
            let end = out.len() + self.len;
            out.push_str(self.onward);
            out.truncate(end);
        } else {
            out.push_str(self.as_str());
        }
    }
}

impl<'a> From<&'a str> for Spelling<'a> {
    #[inline(always)]
    fn from(token: &'a str) -> Self {
        Spelling { onward: token, len: token.len() }
    }
}

/// Writes tokens as one line of text: `prose` as a person would type it, `chars` with nothing
/// between them, subwords as their tokenizer decodes them, and the others with a space. It appends,
/// and changes nothing in the [settled](Joiner::settled) part of the text.
#[derive(Clone, Debug)]
pub struct Joiner {
    rules: TextRules,
    line: Line,
}

impl Joiner {
    /// A joiner at the start of a line.
    #[inline]
    pub fn new(rules: impl Into<TextRules>) -> Self {
        let rules = rules.into();
        Joiner { line: Line::new(&rules), rules }
    }

    /// A joiner that goes on after `typed`, minding its open quotes and its trailing space.
    pub fn after(rules: impl Into<TextRules>, typed: &str) -> Self {
        let mut joiner = Joiner::new(rules);
        if !typed.is_empty() {
            joiner.resume(typed);
        }
        joiner
    }

    fn resume(&mut self, typed: &str) {
        with_scheme!(self.rules, scheme => scheme.resume(&mut self.line, typed));
        if Tokenizer::new(&self.rules).open_unit(typed).is_empty() {
            self.end_unit();
        }
    }

    /// Appends a space if one is due, then the token.
    #[inline]
    pub fn push(&mut self, token: &str, out: &mut String) {
        with_scheme!(self.rules, scheme => scheme.join(&mut self.line, token.into(), out));
    }

    /// Pushes each of `tokens`. An empty one [ends the unit](Joiner::end_unit).
    pub fn push_all(&mut self, tokens: &[Spelling<'_>], out: &mut String) {
        // In a local, the text's length stays in a register.
        let mut text = std::mem::take(out);
        with_scheme!(self.rules, scheme => for &token in tokens {
            match token.len {
                0 => self.line.end_unit(),
                _ => scheme.join(&mut self.line, token, &mut text),
            }
        });
        *out = text;
    }

    /// The part of `out` that no later token will change, and that can be written away.
    pub fn settled<'a>(&self, out: &'a str) -> &'a str {
        self.line.settled(out)
    }

    /// The next token opens a new unit on the same line.
    pub fn end_unit(&mut self) {
        self.line.end_unit();
    }
}

/// The text of one unit's tokens.
pub fn join(
    rules: impl Into<TextRules>,
    tokens: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    let mut joiner = Joiner::new(rules);
    let mut text = String::new();
    tokens.into_iter().for_each(|token| joiner.push(token.as_ref(), &mut text));
    text
}
