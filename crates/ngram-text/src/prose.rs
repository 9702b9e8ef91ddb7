//! The tokens of `prose`. No rule here depends on letter case.

use crate::class::{DIGIT, MARK, UNSPACED, WORD, char_at, char_before, classes, is, skip};
use crate::scan::{Shape, grapheme_end, run_end};
use crate::{MAX_TOKEN_BYTES, abbreviation};

/// A letter, digit or mark of a script that has spaces.
#[inline]
pub(crate) fn is_letter(c: char) -> bool {
    classes(c) & (WORD | UNSPACED) == WORD && c != '_'
}

/// The end and shape of the token whose first character is `first`, at `start`.
#[inline]
pub(crate) fn token_end(text: &str, start: usize, first: char) -> (usize, Shape) {
    if is_letter(first) {
        if let Some(length) = url_opening(&text.as_bytes()[start..]) {
            return (url_end(text, start + length, start + MAX_TOKEN_BYTES), Shape::Url);
        }
        let end = word_end(text, start);
        let keeps_period =
            is_single(text, end, b'.') && abbreviation::keeps_period(&text[start..end]);
        return (end + usize::from(keeps_period), Shape::ProseWord);
    }
    let second = start + first.len_utf8();
    let next = char_at(text, second);
    // As in -5, -ing, .5 and .profile.
    if matches!(first, '-' | '.')
        && next.is_some_and(is_letter)
        && char_before(text, start).is_none_or(|c| c.is_whitespace() || "([$".contains(c))
    {
        return (word_end(text, second), Shape::ProseWord);
    }
    if next == Some(first) && ".-_*=~#+/\\|&<>:^`—".contains(first) {
        return (run_end(Shape::Repeat, text, second), Shape::Repeat);
    }
    (grapheme_end(text, start), Shape::Grapheme)
}

fn is_single(text: &str, at: usize, mark: u8) -> bool {
    text.as_bytes().get(at) == Some(&mark) && text.as_bytes().get(at + 1) != Some(&mark)
}

/// The end of a word that has reached `at`, with the marks inside it.
#[inline]
pub(crate) fn word_end(text: &str, mut at: usize) -> usize {
    loop {
        at += text.as_bytes()[at..].iter().take_while(|b| b.is_ascii_alphanumeric()).count();
        at = skip(text, at, |c| is_letter(c) || is(c, MARK));
        let mut ahead = text[at..].chars();
        let Some(mark) = ahead.next() else { return at };
        let joins = match mark {
            '\'' | '’' | '´' | '`' | '-' | '‐' | '‑' | '.' | '_' | '@' | '&' | '·' | '\u{AD}'
            | '׳' | '״' => ahead.next().is_some_and(is_letter),
            ',' | ':' | '/' | '٫' | '٬' => [char_before(text, at), ahead.next()]
                .iter()
                .all(|c| c.is_some_and(|c| is(c, DIGIT) && is_letter(c))),
            _ => false,
        };
        if !joins {
            // A hanging hyphen, as in "pre- and post-war", stays with its word.
            return at + usize::from(is_single(text, at, b'-'));
        }
        at += mark.len_utf8();
    }
}

/// The length of the `scheme://` or `www` that makes these bytes a URL.
#[inline]
fn url_opening(bytes: &[u8]) -> Option<usize> {
    let letters = bytes.iter().take(8).take_while(|b| b.is_ascii_alphanumeric()).count();
    match &bytes[letters..] {
        [b':', b'/', b'/', ..] => Some(letters + 3),
        [b'.', next, ..] if bytes[..letters].eq_ignore_ascii_case(b"www") => {
            next.is_ascii_alphanumeric().then_some(letters)
        }
        _ => None,
    }
}

/// The end of a URL that has reached `at`, less the punctuation of the sentence around it.
/// Brackets are paired only before `pairs_until`, so that a long URL can be resumed anywhere.
pub(crate) fn url_end(text: &str, at: usize, pairs_until: usize) -> usize {
    const MAX_PUNCTUATION: usize = 4;
    let (mut end, mut open) = (at, false);
    for (offset, c) in text[at..].char_indices() {
        let here = at + offset;
        if is_letter(c) || "/=_#%+~-".contains(c) || (c == ')' && open && here < pairs_until) {
            end = here + c.len_utf8();
            open &= c != ')';
        } else if ".,;:!?'&@$*(".contains(c) && here - end < MAX_PUNCTUATION {
            open |= c == '(';
        } else {
            break;
        }
    }
    end
}
