//! The normalisations of cc_net and datatrove, in one pass. Both put text in lower case, take off
//! its accents, turn numbers into zeros and some punctuation into ASCII, and delete control
//! characters, line ends among them.

use unicode_normalization::UnicodeNormalization;

use crate::Normalization;
use crate::block::{BLOCK, Block};
use crate::class::{DECOMPOSES, DIGIT, HAS_LOWERCASE, MAY_COMPOSE, NONSPACING, char_at, is, skip};

/// The characters that lower case or taking off accents can change or move.
const MAY_CHANGE: u16 = HAS_LOWERCASE | DECOMPOSES | MAY_COMPOSE | NONSPACING;
const DECIMAL_SEPARATORS: [char; 7] = ['.', ',', '،', '٫', '⎖', '⎗', '⎘'];

/// Writes the normal form of `text` to `out`, which is empty.
pub(crate) fn normalize(normalization: Normalization, text: &str, out: &mut String) {
    // Python's white space, which is what both tools strip, includes four separators.
    let is_stripped = |c: char| c.is_whitespace() || matches!(c, '\x1C'..='\x1F');
    let mut text = match normalization {
        Normalization::CcNet => text.trim_matches(is_stripped),
        // It strips after taking off accents.
        Normalization::Datatrove => text.trim_matches(|c| is_stripped(c) || is(c, NONSPACING)),
    };
    // Sigma is the one letter whose lower case depends on its neighbours.
    let lowered = text.contains('Σ').then(|| text.to_lowercase());
    text = lowered.as_deref().unwrap_or(text);

    out.reserve(text.len());
    let mut at = 0;
    while let Some(c) = char_at(text, at) {
        let start = at;
        at += c.len_utf8();
        if is_plain(text.as_bytes()[start]) {
            at = plain_end(text, at);
            out.push_str(&text[start..at]);
        } else if is(c, DIGIT) {
            out.push('0');
            if normalization == Normalization::Datatrove {
                at = number_end(text, at);
            }
        } else if is(c, MAY_CHANGE) {
            at = skip(text, at, |c| !c.is_ascii() && is(c, MAY_CHANGE));
            let decomposed = text[start..at].chars().flat_map(char::to_lowercase).nfd();
            decomposed.filter(|&c| !is(c, NONSPACING)).for_each(|c| push_mapped(c, out));
        } else {
            push_mapped(c, out);
        }
    }
    out.make_ascii_lowercase();
}

/// Printable ASCII other than digits.
#[inline(always)]
fn is_plain(byte: u8) -> bool {
    (byte.wrapping_sub(b' ') < 95) & (byte.wrapping_sub(b'0') >= 10)
}

#[inline]
fn plain_end(text: &str, mut at: usize) -> usize {
    while text.as_bytes().get(at).is_some_and(|&byte| is_plain(byte)) {
        let length = Block::at(text, at).mask(is_plain).trailing_ones() as usize;
        at += length;
        if length < BLOCK {
            break;
        }
    }
    at
}

/// The end of the digits at `at`, and of one decimal part.
fn number_end(text: &str, at: usize) -> usize {
    let end = skip(text, at, |c| is(c, DIGIT));
    match text[end..].strip_prefix(DECIMAL_SEPARATORS) {
        Some(rest) if rest.starts_with(|c| is(c, DIGIT)) => {
            skip(text, text.len() - rest.len(), |c| is(c, DIGIT))
        }
        _ => end,
    }
}

#[inline]
fn push_mapped(c: char, out: &mut String) {
    out.push_str(match c {
        _ if c.is_control() => "",
        '„' | '“' | '”' | '«' | '»' | '「' | '」' | '《' | '》' => "\"",
        '´' | '’' => "'",
        '，' | '、' => ",",
        '。' => ".",
        '．' => ". ",
        '…' => "...",
        '∶' | '：' => ":",
        '；' => ";",
        '？' => "?",
        '！' => "!",
        '–' | '━' | '►' => "-",
        '—' => " - ",
        '～' => "~",
        '％' => "%",
        '（' => "(",
        '）' => ")",
        '【' => "[",
        '】' => "]",
        '\u{3008}' => "<",
        '\u{3009}' => ">",
        _ => return out.push(c),
    });
}
