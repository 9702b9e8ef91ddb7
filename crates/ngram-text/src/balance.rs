//! Whether the quotes, brackets and emphasis marks of a text pair up.

use std::iter::successors;
use std::ops::Range;

use crate::class::{char_at, char_before};
use crate::scheme::Prose;
use crate::scheme::scanner::Scanner;
use crate::{TextSettings, TokenizerVersion};

/// Each opening mark and its closing one.
#[rustfmt::skip]
const PAIRS: [(&str, &str); 9] = [
    ("(", ")"), ("[", "]"), ("{", "}"), ("\"", "\""), ("“", "”"), ("„", "“"), ("«", "»"),
    ("「", "」"), ("（", "）"),
];
#[rustfmt::skip]
const PAIRS_FROM_VERSION_2: [(&str, &str); 7] = [
    ("**", "**"), ("~~", "~~"), ("||", "||"), ("『", "』"), ("《", "》"), ("【", "】"), ("‚", "‘"),
];

/// What a mark does that does not close the innermost open one.
enum Role {
    Opens {
        closer: &'static str,
    },
    /// It would close something that is not open.
    Stray,
    Unpaired,
}

/// Whether the part of `text` from byte `generated` on closes all that it opens, and nothing that is
/// not open. It may close what the part before it left open, but need not.
///
/// Version 1 pairs brackets and double quotes. Version 2 also pairs single quotes and marks of
/// emphasis, and knows that a smiley is no bracket.
///
/// ```
/// use ngram_text::{TextSettings, is_balanced};
///
/// let settings = TextSettings::default();
/// assert!(is_balanced(&settings, "It's **so** 'good' :)", 0));
/// assert!(!is_balanced(&settings, "It's **so good", 0));
/// assert!(is_balanced(&settings, "(It's so good", 5));
/// ```
pub fn is_balanced(settings: &TextSettings, text: &str, generated: usize) -> bool {
    let version = settings.version;
    if version == TokenizerVersion::V1 {
        let chars = text.char_indices().map(|(at, c)| at..at + c.len_utf8());
        return marks_pair_up(version, text, chars, generated);
    }
    let may_pair = |byte: u8| !byte.is_ascii() || b"()[]{}\"'*_~|`".contains(&byte);
    if !text.bytes().any(may_pair) {
        return true;
    }
    // Smileys, addresses and words with apostrophes are whole tokens, and so match no mark.
    let prose = Prose { version };
    let tokens = successors(prose.next_token(text, 0), |last| prose.next_token(text, last.end));
    marks_pair_up(version, text, tokens.map(|token| token.start..token.end), generated)
}

fn marks_pair_up(
    version: TokenizerVersion,
    text: &str,
    places: impl Iterator<Item = Range<usize>>,
    generated: usize,
) -> bool {
    // The closing marks that are due, and whether the generated text owes each.
    let mut due: Vec<(&str, bool)> = Vec::new();
    for place in places.filter(|place| !text.as_bytes()[place.start].is_ascii_alphanumeric()) {
        let is_generated = place.start >= generated;
        let before = char_before(text, place.start).unwrap_or(' ');
        let after = char_at(text, place.end);
        let mark = &text[place];
        let may_close = !clings_to_word(mark) || !before.is_whitespace();
        if due.pop_if(|&mut (closer, _)| closer == mark && may_close).is_some() {
            continue;
        }
        match role(version, mark, before, after) {
            Role::Opens { closer } => due.push((closer, is_generated)),
            Role::Stray if is_generated => return false,
            Role::Stray | Role::Unpaired => {}
        }
    }
    due.iter().all(|&(_, is_owed)| !is_owed)
}

/// Marks with other uses, which pair up only at the start and the end of words.
fn clings_to_word(mark: &str) -> bool {
    matches!(mark, "'" | "’" | "*" | "_" | "`")
}

fn role(version: TokenizerVersion, mark: &str, before: char, after: Option<char>) -> Role {
    let follows_punctuation = ".,!?".contains(before);
    let mut later_pairs: &[(&str, &str)] = &[];
    if version >= TokenizerVersion::V2 {
        later_pairs = &PAIRS_FROM_VERSION_2;
        let opens_word = (before.is_whitespace() || "([\"“—-".contains(before))
            && after.is_none_or(|c| !c.is_whitespace());
        let closer = match mark {
            "'" | "’" if follows_punctuation => return Role::Stray,
            "'" => Some("'"),
            "‘" => Some("’"),
            "*" => Some("*"),
            "_" => Some("_"),
            "`" => Some("`"),
            // As in German.
            "»" => Some("«"),
            _ => None,
        };
        if let Some(closer) = closer.filter(|_| opens_word) {
            return Role::Opens { closer };
        }
    }
    let ends_phrase = before.is_alphanumeric() || follows_punctuation;
    let mut pairs = PAIRS.iter().chain(later_pairs);
    match pairs.find(|&&(opener, closer)| mark == opener || mark == closer) {
        Some(&(opener, closer)) if mark == opener && !(mark == closer && ends_phrase) => {
            Role::Opens { closer }
        }
        Some(_) => Role::Stray,
        None => Role::Unpaired,
    }
}
