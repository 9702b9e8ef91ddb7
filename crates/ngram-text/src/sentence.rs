//! Whether a sentence ends at a given place.
//!
//! Invariant: the answer depends on at most `LOOK_AHEAD` bytes after the white space there and, with
//! each run of white space counted as two, `LOOK_BEHIND` bytes before it.

use crate::abbreviation::{self, Abbreviation, letters};
use crate::class::{DIGIT, MARK, STOP, UNSPACED, WORD, is, prefix, suffix};

const CHUNK_BYTES: usize = 24;
pub(crate) const LOOK_AHEAD: usize = 24;
pub(crate) const LOOK_BEHIND: usize = 3 * (CHUNK_BYTES + 2);

#[inline]
pub(crate) fn is_stop(c: char) -> bool {
    is(c, STOP)
}

/// A bracket or quote that can close a sentence.
#[inline]
pub(crate) fn is_closer(c: char) -> bool {
    matches!(c, '"' | '\'' | ')' | ']' | '}' | '_' | '*')
        || !c.is_ascii() && "”’»›）］｝」』】〕〉》〗〙〛｣".contains(c)
}

/// A quote that closes in German and opens elsewhere.
#[inline]
pub(crate) fn is_german_closer(c: char) -> bool {
    matches!(c, '“' | '‘' | '«' | '‹')
}

/// Does this white space hold two line ends?
#[inline]
pub(crate) fn has_blank_line(gap: &str) -> bool {
    let bytes = gap.as_bytes();
    let ends_line =
        |&i: &usize| bytes[i] == b'\n' || bytes[i] == b'\r' && bytes.get(i + 1) != Some(&b'\n');
    bytes.len() > 1 && (0..bytes.len()).filter(ends_line).nth(1).is_some()
}

/// Splits off the end of `text` that has no white space.
#[inline]
fn last_chunk(text: &str) -> (&str, &str) {
    let near = suffix(text, CHUNK_BYTES);
    let length = near.len() - near.trim_end_matches(|c: char| !c.is_whitespace()).len();
    text.split_at(text.len() - length)
}

/// Does a sentence end with `before`? `spaced` tells whether white space lies between it and
/// `after`, which is empty at the end of the text.
#[inline]
pub(crate) fn ends(before: &str, spaced: bool, after: &str) -> bool {
    spaced && is_plain_end(before.as_bytes(), after.as_bytes())
        || ends_by_rule(before, spaced, after)
}

/// A short cut for the usual case: an ordinary word and a period, then a letter or digit.
#[inline]
fn is_plain_end(before: &[u8], after: &[u8]) -> bool {
    let (Some([near @ .., b'.']), Some(next)) = (before.last_chunk::<9>(), after.first()) else {
        return false;
    };
    let letters = near.map(|byte| u8::from((byte | 0x20).wrapping_sub(b'a') < 26).wrapping_neg());
    let length = u64::from_le_bytes(letters).leading_ones() as usize / 8;
    let is_whole = (length == 8) | (near[7 - length.min(7)] == b' ');
    next.is_ascii_alphanumeric()
        & is_whole
        & (length > 1)
        & !abbreviation::may_be_listed(&near[8 - length..])
}

fn ends_by_rule(before: &str, spaced: bool, after: &str) -> bool {
    let after = prefix(after, LOOK_AHEAD);
    let closes = |c| is_closer(c) || is_german_closer(c);
    let (mut earlier, mut chunk) = last_chunk(before);
    let closed = chunk.ends_with(closes);
    if closed && chunk.chars().all(closes) {
        (earlier, chunk) = last_chunk(earlier.trim_end());
    }
    let stopped = chunk.trim_end_matches(closes);
    let body = stopped.trim_end_matches(is_stop);
    let stops = &stopped[body.len()..];
    let Some(stop) = stops.chars().next_back() else { return false };
    if continues(after) {
        return false;
    }
    if !stop.is_ascii() && stop != '…' {
        let is_decimal =
            stop == '．' && body.ends_with(|c| is(c, DIGIT)) && after.starts_with(|c| is(c, DIGIT));
        let is_quoted_in_japanese = closed && after.starts_with(['と', 'っ']);
        return !is_decimal && !is_quoted_in_japanese;
    }
    if !spaced && !after.is_empty() {
        let is_unspaced = |c| is(c, UNSPACED);
        return match stop {
            '!' | '?' if body.ends_with(is_unspaced) => after.starts_with(is_unspaced),
            _ => !closed && lacks_its_space(body, after),
        };
    }
    let next = after.trim_start_matches(|c: char| !c.is_alphanumeric() && !c.is_whitespace());
    let is_ellipsis =
        stop == '…' || stops.ends_with("..") || chunk == "." && earlier.trim_end().ends_with('.');
    if is_ellipsis {
        return next.starts_with(char::is_uppercase) && first_word(next) != "I";
    }
    if closed {
        return !next.starts_with(char::is_lowercase);
    }
    stops != "." || period_ends(earlier, body, next)
}

/// Does `after` open with something that no sentence opens with?
#[inline]
fn continues(after: &str) -> bool {
    let mut chars = after.chars();
    match chars.next() {
        None | Some('_' | '*') => false,
        Some(',' | ';' | ':' | '，' | '、' | '،' | ')' | ']' | '}') => true,
        Some('"' | '\'') => chars.next().is_none_or(char::is_whitespace),
        // As openers these have a word straight after them: »So«, ’Tis, .profile.
        Some('»' | '›' | '’' | '.' | '…') => {
            let rest = after.trim_start_matches(['»', '›', '’', '.', '…']);
            !rest.starts_with(|c| is(c, WORD))
        }
        Some(c) => is_closer(c) || is_stop(c),
    }
}

/// As in "the end.Then", but not in a file name or an address.
fn lacks_its_space(body: &str, after: &str) -> bool {
    if !after.starts_with(char::is_uppercase) {
        return false;
    }
    let word = first_word(after);
    let ends_plainly =
        after[word.len()..].starts_with(|c: char| c.is_whitespace() || ",'’".contains(c));
    ends_plainly
        && word.chars().skip(1).all(|c| !c.is_uppercase())
        && letters(body).is_some_and(|count| count > 1)
        && body.trim_end_matches(|c| is(c, MARK)).ends_with(char::is_lowercase)
        && body != "www"
        && !abbreviation::keeps_period(body)
}

fn first_word(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_alphabetic() && !is(c, MARK)).unwrap_or(text.len())]
}

/// The rules for a single period after `body`, with a space and then `next` after it.
fn period_ends(earlier: &str, body: &str, next: &str) -> bool {
    let word = &body[body.trim_end_matches(|c| is(c, WORD) || ".'’".contains(c)).len()..];
    let word = word.trim_start_matches(['\'', '’', '.', '_']);
    let Some(first) = word.chars().next() else { return true };
    let number_follows = next.starts_with(|c| is(c, DIGIT));
    match abbreviation::lookup(word) {
        Some(Abbreviation::Leading) => false,
        Some(Abbreviation::Trailing) => opens_sentence(next),
        Some(Abbreviation::Numbering) => !number_follows,
        None if body.len() <= 2 && body.bytes().all(|b| b.is_ascii_digit()) => {
            !is_list_number(earlier) && !follows_german_ordinal(first_word(next))
        }
        None if word.len() > 6 || letters(word) != Some(1) => true,
        None if word == "I" => !is_initial(next),
        None if first.is_uppercase() || word == "v" => opens_sentence(next),
        None => !first.is_lowercase() || !(number_follows || is_initial(next)),
    }
}

fn is_initial(text: &str) -> bool {
    let word = first_word(text);
    letters(word) == Some(1) && text[word.len()..].starts_with('.')
}

/// Would a number after `earlier` be the first thing in its sentence, or in a list?
fn is_list_number(earlier: &str) -> bool {
    let text = earlier.trim_end();
    let (_, chunk) = last_chunk(text);
    let is_numbered = |word| letters(word) == Some(1) || abbreviation::lookup(word).is_some();
    let follows_abbreviation =
        chunk.trim_start_matches(['(', '[']).strip_suffix('.').is_some_and(is_numbered);
    text.is_empty()
        || chunk.ends_with(['.', ':', '!', '?', ']']) && !follows_abbreviation
        || has_blank_line(&earlier[text.len()..])
}

/// The months that English spells alike are left out.
fn follows_german_ordinal(word: &str) -> bool {
    matches!(
        word,
        "Januar"
            | "Februar"
            | "März"
            | "Ma\u{308}rz"
            | "Mai"
            | "Juni"
            | "Juli"
            | "Oktober"
            | "Dezember"
            | "Jahrhundert"
            | "Jahrhunderts"
    )
}

/// Does `next` start with a word that has a capital only at the start of a sentence?
fn opens_sentence(next: &str) -> bool {
    const OPENERS: &[&str] = &[
        "A", "After", "All", "Also", "Although", "An", "And", "As", "At", "But", "Das", "Der",
        "Die", "Er", "Es", "For", "He", "Her", "His", "How", "However", "I", "If", "In", "It",
        "Its", "Many", "Most", "My", "No", "Not", "Now", "On", "Our", "She", "Sie", "So", "Some",
        "That", "The", "Their", "Then", "There", "These", "They", "This", "Those", "We", "What",
        "When", "Where", "While", "Who", "Why", "With", "Yet", "You",
    ];
    OPENERS.binary_search(&first_word(next)).is_ok() && !is_initial(next)
}
