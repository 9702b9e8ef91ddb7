//! Tokens back to text.

use crate::spacing::Spacing;
use crate::{TextRules, Tokenizer, Tokens};

/// Words that follow a quotation, as in `so," said Ann`, far more often than they open one.
const SPEECH_VERBS: [&str; 7] = ["said", "says", "asked", "replied", "answered", "cried", "added"];
/// The end of a text that the next token may turn round.
const UNSURE_END: &str = " \"";

/// Writes tokens as one line of text: `prose` as a person would type it, `chars` with nothing
/// between them, and the others with a space. It appends, and changes nothing in the
/// [settled](Joiner::settled) part of the text.
#[derive(Clone, Debug)]
pub struct Joiner {
    tokens: Tokens,
    lowercase: bool,
    /// The line is empty or ends with white space.
    at_gap: bool,
    /// The next token opens a unit.
    unit_ended: bool,
    spacing: Spacing,
}

impl Joiner {
    /// A joiner at the start of a line.
    pub fn new(rules: impl Into<TextRules>) -> Self {
        let settings = rules.into();
        Joiner {
            tokens: settings.tokens,
            lowercase: settings.lowercase,
            at_gap: true,
            unit_ended: false,
            spacing: Spacing::default(),
        }
    }

    /// A joiner that goes on after `typed`, minding its open quotes and its trailing space.
    pub fn after(rules: impl Into<TextRules>, typed: &str) -> Self {
        let settings = &rules.into();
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
        if self.spacing.unsure_quote {
            self.settle_quote(token, out);
        }
        let is_space = || (token.len() == 1) & (token.as_bytes().first() == Some(&b' '));
        let (space, is_gap) = match self.tokens {
            Tokens::Prose => (self.spacing.space_before(token), is_space()),
            Tokens::Chars => (self.unit_ended & !is_space(), is_space()),
            _ => (true, false),
        };
        append(space & !self.at_gap, token, out);
        (self.at_gap, self.unit_ended) = (is_gap, false);
    }

    /// Turns `so, "` into `so," ` if `next` shows that the quote closes. The length stays the same.
    #[cold]
    fn settle_quote(&mut self, next: &str, out: &mut String) {
        self.spacing.unsure_quote = false;
        // Where case is kept, a quotation would open with `He`, unless it takes up an earlier one.
        let is_speaker =
            !self.lowercase && self.spacing.quotes == 1 && ["he", "she"].contains(&next);
        if is_speaker || SPEECH_VERBS.contains(&next) {
            self.spacing.close_quote();
            if let Some(before) = out.strip_suffix(UNSURE_END) {
                out.truncate(before.len());
                out.push_str("\" ");
            }
        }
    }

    /// The part of `out` that no later token will change, and that can be written away.
    pub fn settled<'a>(&self, out: &'a str) -> &'a str {
        if self.spacing.unsure_quote { out.strip_suffix(UNSURE_END).unwrap_or(out) } else { out }
    }

    /// The next token opens a new unit on the same line.
    pub fn end_unit(&mut self) {
        self.unit_ended = true;
        self.spacing.end_unit();
    }
}

/// Appends an optional space and `token`. A short token is copied without a branch on its length,
/// which would be mispredicted for every other word.
#[inline(always)]
fn append(space: bool, token: &str, out: &mut String) {
    const SHORT: usize = 16;
    let (bytes, length) = (token.as_bytes(), token.len());
    if !(1..=SHORT).contains(&length) {
        out.extend(space.then_some(' '));
        return out.push_str(token);
    }
    out.reserve(SHORT + 1);
    let fours = std::hint::select_unpredictable(length >= 4, bytes, &[0; 4]);
    let last = fours.len() - 4;
    // SAFETY: each read of four bytes starts at or before `last`, and so lies within `fours`. Every
    // write lies within the `SHORT + 1` bytes just reserved. The copies of four cover a token of 4 to
    // 16 bytes and the single bytes, written later, one of 1 to 3, so that the string grows by
    // exactly the space and the token, which are UTF-8.
    unsafe {
        let out = out.as_mut_vec();
        let end = out.as_mut_ptr().add(out.len());
        end.write(b' ');
        let to = end.add(space.into());
        for at in [0, last.min(4), last.min(8), last] {
            to.add(at).copy_from_nonoverlapping(fours.as_ptr().add(at), 4);
        }
        for at in [0, length / 2, length - 1] {
            to.add(at).write(bytes[at]);
        }
        out.set_len(out.len() + usize::from(space) + length);
    }
}

/// The text of one unit's tokens.
pub fn join(
    rules: impl Into<TextRules>,
    tokens: impl IntoIterator<Item = impl AsRef<str>>,
) -> String {
    let (mut joiner, mut text) = (Joiner::new(rules), String::new());
    tokens.into_iter().for_each(|token| joiner.push(token.as_ref(), &mut text));
    text
}
