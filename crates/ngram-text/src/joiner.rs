//! Tokens back to text.

use crate::spacing::Spacing;
use crate::{TextSettings, Tokenizer, Tokens};

/// Writes tokens as one line of text: `prose` as a person would type it, `chars` with nothing
/// between them, and the others with a space. It only ever appends.
#[derive(Clone, Debug)]
pub struct Joiner {
    tokens: Tokens,
    /// The line is empty or ends with white space.
    at_gap: bool,
    /// The next token opens a unit.
    unit_ended: bool,
    spacing: Spacing,
}

impl Joiner {
    /// A joiner at the start of a line.
    pub fn new(settings: TextSettings) -> Self {
        Joiner {
            tokens: settings.tokens,
            at_gap: true,
            unit_ended: false,
            spacing: Spacing::default(),
        }
    }

    /// A joiner that goes on after `typed`, minding its open quotes and its trailing space.
    pub fn after(settings: TextSettings, typed: &str) -> Self {
        let mut joiner = Joiner::new(settings);
        // To the `space` tokenizer, other white space is part of a token.
        let is_gap =
            |c: char| c.is_whitespace() && (c.is_ascii() || settings.tokens != Tokens::Space);
        joiner.at_gap = typed.chars().next_back().is_none_or(is_gap);
        if matches!(settings.tokens, Tokens::Prose | Tokens::Chars) && !typed.is_empty() {
            joiner.spacing = Spacing::after(typed);
            if Tokenizer::new(settings).open_unit(typed).is_empty() {
                joiner.end_unit();
            }
        }
        joiner
    }

    /// Appends a space if one is due, then the token.
    #[inline]
    pub fn push(&mut self, token: &str, out: &mut String) {
        let (space, is_gap) = match self.tokens {
            Tokens::Prose => (self.spacing.space_before(token), token == " "),
            Tokens::Chars => (self.unit_ended && token != " ", token == " "),
            _ => (true, false),
        };
        if space & !self.at_gap {
            out.push(' ');
        }
        out.push_str(token);
        (self.at_gap, self.unit_ended) = (is_gap, false);
    }

    /// The next token opens a new unit on the same line.
    pub fn end_unit(&mut self) {
        self.unit_ended = true;
        self.spacing.end_unit();
    }
}

/// The text of one unit's tokens.
pub fn join(settings: TextSettings, tokens: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let (mut joiner, mut text) = (Joiner::new(settings), String::new());
    tokens.into_iter().for_each(|token| joiner.push(token.as_ref(), &mut text));
    text
}
