//! Tokens back to text.

use crate::scheme::{Line, Scheme, with_scheme};
use crate::{TextRules, Tokenizer};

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
        with_scheme!(self.rules, scheme => scheme.join(&mut self.line, token, out));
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
