//! Characters that a reader does not see, and that would make new words of the same letters.

use super::{Edits, Rewrite};
use crate::block::{BLOCK, Block};
use crate::class::{UNSPACED, WORD, char_at, char_before, is, is_line_end, prefix};
use crate::{TextRules, TokenizerVersion, Tokens};

const ESCAPE: char = '\x1B';
const SOFT_HYPHEN: char = '\u{AD}';
const ZERO_WIDTH_SPACE: char = '\u{200B}';
const NON_JOINER: char = '\u{200C}';
const JOINER: char = '\u{200D}';
const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// No rule here reads further than this from the invisible character.
const LOOK_AHEAD: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Invisible {
    tokens: Tokens,
    /// The last character that was kept, before the text or before the last edit.
    previous: char,
}

impl Invisible {
    #[inline]
    pub fn new(rules: &TextRules) -> Option<Invisible> {
        (rules.version >= TokenizerVersion::V2 && !rules.has_subwords())
            .then_some(Invisible { tokens: rules.tokens, previous: '\n' })
    }

    /// How many bytes to take from the start of `text`, which starts with `first`, and what to put
    /// in their place. `None` keeps them.
    fn replacement(&self, first: char, text: &str) -> Option<(usize, &'static str)> {
        let after = &text[first.len_utf8()..];
        let removal = (first.len_utf8(), "");
        match first {
            // `space` takes text that another tool has tokenised, and any character may be a token
            // there. It drops only the marks that joining files leaves.
            _ if self.tokens == Tokens::Space => {
                let opens_file = first == BYTE_ORDER_MARK
                    && is_line_end(self.previous)
                    && after.starts_with(|c: char| !c.is_whitespace());
                opens_file.then_some(removal)
            }
            ESCAPE => Some((text.len() - after_terminal_code(after)?.len(), "")),
            // In Khmer or Thai it divides words, and these two schemes take words whole.
            ZERO_WIDTH_SPACE
                if matches!(self.tokens, Tokens::Words | Tokens::WordPunct)
                    && is(self.previous, UNSPACED) =>
            {
                Some((first.len_utf8(), " "))
            }
            NON_JOINER | JOINER if script_needs(first, self.previous, after) => None,
            _ => Some(removal),
        }
    }

    /// Moves `previous` up to `at`.
    fn advance(&mut self, text: &str, at: usize, edits: &Edits<'_>) {
        if at > edits.end {
            self.previous = char_before(text, at).unwrap_or(self.previous);
        }
    }
}

impl Rewrite for Invisible {
    fn edit(&mut self, text: &str, is_last: bool, edits: &mut Edits<'_>) -> usize {
        for block_start in (0..text.len()).step_by(BLOCK) {
            let mut candidates = Block::at(text, block_start).mask(may_start_invisible);
            while candidates != 0 {
                let at = block_start + candidates.trailing_zeros() as usize;
                candidates &= candidates - 1;
                let first = char_at(text, at).unwrap_or_default();
                if at < edits.end || !is_invisible(first) {
                    continue;
                }
                self.advance(text, at, edits);
                if !is_last && text.len() - at < LOOK_AHEAD {
                    return at;
                }
                if let Some((length, with)) =
                    self.replacement(first, prefix(&text[at..], LOOK_AHEAD))
                {
                    edits.replace(at..at + length, with);
                }
            }
        }
        self.advance(text, text.len(), edits);
        text.len()
    }
}

/// The first bytes, in UTF-8, of the characters that pass `is_invisible`.
#[inline(always)]
fn may_start_invisible(byte: u8) -> bool {
    (byte == 0x1B) | (byte == 0xC2) | (byte == 0xD8) | (byte == 0xE2) | (byte == 0xEF)
}

fn is_invisible(c: char) -> bool {
    let is_direction_mark = matches!(
        c,
        '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}'
    );
    let is_word_joiner = c == '\u{2060}';
    is_direction_mark
        || is_word_joiner
        || matches!(
            c,
            ESCAPE | SOFT_HYPHEN | ZERO_WIDTH_SPACE | NON_JOINER | JOINER | BYTE_ORDER_MARK
        )
}

/// What follows a colour or cursor code, if `text` is one without its ESC: `[1;31m`, `[K`, `(B`.
fn after_terminal_code(text: &str) -> Option<&str> {
    if let Some(rest) = text.strip_prefix("(B") {
        return Some(rest);
    }
    let command = text.strip_prefix('[')?.trim_start_matches(|c| matches!(c, '0'..='?'));
    command.strip_prefix(|c| matches!(c, '@'..='~'))
}

/// Whether a joiner or non-joiner changes how `previous` is written, as in Persian, the scripts of
/// India, and emoji sequences.
fn script_needs(joiner: char, previous: char, after: &str) -> bool {
    match previous {
        // In Arabic script, a letter at the end of its word is not joined anyway.
        '\u{600}'..='\u{8FF}' | '\u{FB50}'..='\u{FDFF}' => {
            joiner == JOINER || after.starts_with(|c| is(c, WORD))
        }
        // Latin, Greek, Cyrillic, punctuation, Chinese, Japanese and Korean.
        '\0'..='\u{5FF}' | '\u{1E00}'..='\u{206F}' | '\u{2E80}'..='\u{9FFF}' => false,
        '\u{AC00}'..='\u{D7FF}' | '\u{FF00}'..='\u{FFEF}' => false,
        _ => true,
    }
}
