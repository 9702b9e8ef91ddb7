//! Whether a sentence ends at a given place.
//!
//! Invariant: the answer depends on at most `LOOK_AHEAD` bytes after the white space there and, with
//! each run of white space counted as two, `LOOK_BEHIND` bytes before it.

use super::UnitRules;
use super::abbreviation::{self, Abbreviation, letters};
use crate::TokenizerVersion;
use crate::class::{DIGIT, MARK, STOP, UNSPACED, WORD, is, is_line_end, prefix, suffix};

const CHUNK_BYTES: usize = 24;
pub(crate) const LOOK_AHEAD: usize = 24;
pub(super) const LOOK_BEHIND: usize = 3 * (CHUNK_BYTES + 2);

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

impl UnitRules {
    /// Does a sentence end with `before`? `spaced` tells whether white space lies between it and
    /// `after`, which is empty at the end of the text.
    #[inline]
    pub(super) fn sentence_ends(self, before: &str, spaced: bool, after: &str) -> bool {
        let may_open =
            after.bytes().next().is_none_or(|next| spaced & next.is_ascii_alphanumeric());
        may_open && is_plain_end(before.as_bytes()) || self.ends_by_rule(before, spaced, after)
    }

    fn ends_by_rule(self, before: &str, spaced: bool, after: &str) -> bool {
        let mut after = prefix(after, LOOK_AHEAD);
        if self.breaks_at_lines {
            after = after.split(is_line_end).next().unwrap_or(after);
        }
        let closes = |c| is_closer(c) || is_german_closer(c);
        let (mut earlier, mut chunk) = last_chunk(before);
        let closed = chunk.ends_with(closes);
        if closed && chunk.chars().all(closes) {
            (earlier, chunk) = last_chunk(self.trim_gap(earlier));
        }
        let stopped = chunk.trim_end_matches(closes);
        let body = stopped.trim_end_matches(is_stop);
        let stops = &stopped[body.len()..];
        let Some(stop) = stops.chars().next_back() else { return false };
        if continues(after) || self.version >= TokenizerVersion::V2 && resumes_after_dash(after) {
            return false;
        }
        if !stop.is_ascii() && stop != '…' {
            let is_decimal = stop == '．'
                && body.ends_with(|c| is(c, DIGIT))
                && after.starts_with(|c| is(c, DIGIT));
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
        let is_ellipsis = stop == '…'
            || stops.ends_with("..")
            || chunk == "." && self.trim_gap(earlier).ends_with('.');
        if is_ellipsis {
            return next.starts_with(char::is_uppercase) && first_word(next) != "I";
        }
        if closed {
            return !next.starts_with(char::is_lowercase);
        }
        stops != "." || self.period_ends(earlier, body, next)
    }

    /// The rules for a single period after `body`, with a space and then `next` after it.
    fn period_ends(self, earlier: &str, body: &str, next: &str) -> bool {
        let word = &body[body.trim_end_matches(|c| is(c, WORD) || ".'’".contains(c)).len()..];
        let word = word.trim_start_matches(['\'', '’', '.', '_']);
        let Some(first) = word.chars().next() else { return true };
        let number_follows = next.starts_with(|c| is(c, DIGIT));
        match abbreviation::lookup(word) {
            Some(Abbreviation::Leading) => false,
            Some(Abbreviation::Trailing) => opens_sentence(next),
            Some(Abbreviation::Numbering) => !number_follows,
            None if self.version >= TokenizerVersion::V2
                && self.is_shortened(earlier, word, next) =>
            {
                false
            }
            None if is_small_number(body) => {
                !self.is_list_number(earlier) && !follows_german_ordinal(first_word(next))
            }
            None if word.len() > 6 || letters(word) != Some(1) => true,
            None if word == "I" => !is_initial(next),
            None if first.is_uppercase() || word == "v" => opens_sentence(next),
            None => !first.is_lowercase() || !(number_follows || is_initial(next)),
        }
    }

    /// Whether the words around `word` and its period show it to be an ordinal or an abbreviation
    /// that is in no list.
    fn is_shortened(self, earlier: &str, word: &str, next: &str) -> bool {
        if word.len() > 3 && word.is_ascii() {
            return false;
        }
        let (earlier, previous) = last_chunk(self.trim_gap(earlier));
        if is_small_number(word) {
            let is_english_am = previous == "am" && last_chunk(self.trim_gap(earlier)).1 == "I";
            let is_german_ordinal = is_german_determiner(previous) && !is_english_am;
            return next.starts_with(char::is_lowercase)
                || is_chess_move(next)
                || is_german_ordinal && !opens_sentence(next);
        }
        let is_short = matches!(letters(word), Some(1..=3));
        let follows_number = previous.ends_with(|c| is(c, DIGIT));
        if word.is_ascii() {
            // A unit of measure, as in "7 Mio. Euro".
            let is_capitalised = matches!(word.as_bytes(), [b'A'..=b'Z', b'a'..=b'z', ..]);
            let is_month = matches!(word, "May" | "Mai");
            return is_short
                && is_capitalised
                && follows_number
                && !is_month
                && !opens_sentence(next);
        }
        let has_case = word.starts_with(|c: char| c.is_lowercase() || c.is_uppercase());
        is_short && has_case && next.starts_with(|c: char| c.is_lowercase() || is(c, DIGIT))
            || !follows_number && abbreviation::leads_russian_name(word)
    }

    /// Would a number after `earlier` be the first thing in its sentence, or in a list?
    fn is_list_number(self, earlier: &str) -> bool {
        let text = self.trim_gap(earlier);
        let (_, chunk) = last_chunk(text);
        let is_numbered = |word| letters(word) == Some(1) || abbreviation::lookup(word).is_some();
        let follows_abbreviation =
            chunk.trim_start_matches(['(', '[']).strip_suffix('.').is_some_and(is_numbered);
        text.is_empty()
            || chunk.ends_with(['.', ':', '!', '?', ']']) && !follows_abbreviation
            || has_blank_line(&earlier[text.len()..])
    }

    /// `text` without the white space at its end, or nothing if that ends a line which stands alone.
    fn trim_gap(self, text: &str) -> &str {
        let trimmed = text.trim_end();
        if self.breaks_at_lines && text[trimmed.len()..].contains(is_line_end) {
            ""
        } else {
            trimmed
        }
    }
}

/// The usual case, tested without branches: an ordinary word and a period. Before a space and a
/// letter or digit, or at the end of the text, `ends_by_rule` would say the same.
#[inline]
fn is_plain_end(before: &[u8]) -> bool {
    let Some([near @ .., b'.']) = before.last_chunk::<9>() else {
        return false;
    };
    // A byte of ones for each letter, so that the leading ones measure the last word.
    let letters = near.map(|byte| u8::from((byte | 0x20).wrapping_sub(b'a') < 26).wrapping_neg());
    let length = u64::from_le_bytes(letters).leading_ones() as usize / 8;
    let is_whole = (length == 8) | (near[7 - length.min(7)] == b' ');
    is_whole
        & (length > 1)
        & ((length > 3) | near[8 - length.max(1)].is_ascii_lowercase())
        & !abbreviation::may_be_listed(&near[8 - length..])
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

/// Does `after` open with the dash that leads from speech to its speaker, as in "— Да! — сказал он"?
fn resumes_after_dash(after: &str) -> bool {
    after
        .strip_prefix(['—', '–'])
        .is_some_and(|rest| rest.trim_start().starts_with(char::is_lowercase))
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

fn is_initial(text: &str) -> bool {
    let word = first_word(text);
    letters(word) == Some(1) && text[word.len()..].starts_with('.')
}

fn is_small_number(word: &str) -> bool {
    word.len() <= 2 && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// As after the numbers of a game: `Nf3`, `Qxe2`, `O-O`. A pawn's move is in lower case.
fn is_chess_move(text: &str) -> bool {
    let Some(square) = text.strip_prefix(['K', 'Q', 'R', 'B', 'N']) else {
        return text.starts_with("O-O");
    };
    let rank = square.trim_start_matches(|c| matches!(c, 'a'..='h' | 'x'));
    rank.len() < square.len() && rank.starts_with(|c| matches!(c, '1'..='8'))
}

/// An article or possessive, after which a number with a period is an ordinal: "beim 1. FC".
fn is_german_determiner(word: &str) -> bool {
    const ARTICLES: [&str; 12] =
        ["am", "im", "vom", "zum", "zur", "beim", "der", "die", "das", "den", "dem", "des"];
    const STEMS: [&str; 7] = ["ein", "mein", "dein", "sein", "ihr", "unser", "jed"];
    const ENDINGS: [&str; 6] = ["", "e", "em", "en", "er", "es"];
    let word = word.to_ascii_lowercase();
    let has_stem = |stem| word.strip_prefix(stem).is_some_and(|ending| ENDINGS.contains(&ending));
    ARTICLES.contains(&word.as_str()) || STEMS.into_iter().any(has_stem)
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
