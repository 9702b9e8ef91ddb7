//! The tags, entities and smileys that `prose` keeps whole from version 2 on. No rule here depends
//! on letter case.

use super::prose::word_end;
use crate::TokenizerVersion;
use crate::class::char_before;

const MAX_TAG_BYTES: usize = 64;
const MAX_REPEATED_MOUTHS: usize = 8;
const ENTITY_NAMES: [&str; 13] = [
    "amp", "lt", "gt", "quot", "apos", "nbsp", "ndash", "mdash", "hellip", "lsquo", "rsquo",
    "ldquo", "rdquo",
];
const MAX_ENTITY_BYTES: usize = "&#x10FFFF;".len();

/// The end of the tag, entity or smiley at `start`, if there is one.
pub(super) fn token_end(text: &str, start: usize) -> Option<usize> {
    match text.as_bytes()[start] {
        b'&' => entity_end(text, start),
        b'<' => heart_end(text, start).or_else(|| tag_end(text, start)),
        b':' | b';' | b'=' => smiley_end(text, start),
        _ => None,
    }
}

/// As in `&amp;` and `&#39;`. Only common names count, since `Q&As;` has the same form.
pub(super) fn entity_end(text: &str, start: usize) -> Option<usize> {
    let bytes = &text.as_bytes()[start..];
    let semicolon = bytes.iter().take(MAX_ENTITY_BYTES).position(|&byte| byte == b';')?;
    let is_entity = match &bytes[1..semicolon] {
        [b'#', b'x' | b'X', digits @ ..] => {
            !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit)
        }
        [b'#', digits @ ..] => !digits.is_empty() && digits.iter().all(u8::is_ascii_digit),
        name => ENTITY_NAMES.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name)),
    };
    is_entity.then_some(start + semicolon + 1)
}

/// Angle brackets with no space between them: `<unk>`, `</b>`, `<@100200>`, `<:wave:400500>`.
fn tag_end(text: &str, start: usize) -> Option<usize> {
    let inside = &text.as_bytes()[start + 1..];
    let may_be_inside = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_:@#!&/.-".contains(byte);
    let length = inside.iter().take(MAX_TAG_BYTES).take_while(may_be_inside).count();
    let is_tag = inside.get(length) == Some(&b'>')
        && !inside[0].is_ascii_digit()
        && inside[..length].iter().any(u8::is_ascii_alphanumeric);
    is_tag.then_some(start + length + 2)
}

/// `<3` and `</3`, but not `<30`.
fn heart_end(text: &str, start: usize) -> Option<usize> {
    let heart = ["<3", "</3"].into_iter().find(|heart| text[start..].starts_with(heart))?;
    let end = start + heart.len();
    is_whole_word(text, end - 1).then_some(end)
}

/// Eyes, perhaps a nose or a tear, and a mouth: `:)`, `;-)`, `:'(`, `:D`.
fn smiley_end(text: &str, start: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let eyes = bytes[start];
    let has_nose = matches!(bytes.get(start + 1), Some(b'-' | b'\''));
    let mouth_at = start + 1 + usize::from(has_nose);
    let mouth = bytes.get(mouth_at)?.to_ascii_lowercase();
    let mouths: &[u8] = if eyes == b':' { b")(/|*]dpos3" } else { b")dp" };
    if !mouths.contains(&mouth) || mouth.is_ascii_alphanumeric() && !is_whole_word(text, mouth_at) {
        return None;
    }
    // The others also occur in code and in lists, and so count only after white space.
    let is_unmistakable = matches!(&bytes[start..=mouth_at], b":)" | b":-)" | b";-)" | b":-(");
    if !is_unmistakable && !char_before(text, start).is_none_or(char::is_whitespace) {
        return None;
    }
    let is_repeated = |&&byte: &&u8| byte == mouth && matches!(byte, b')' | b'(');
    let repeats = bytes[mouth_at + 1..].iter().take(MAX_REPEATED_MOUTHS).take_while(is_repeated);
    Some(mouth_at + 1 + repeats.count())
}

/// Whether the letter or digit at `at` is not the start of a longer word.
fn is_whole_word(text: &str, at: usize) -> bool {
    word_end(TokenizerVersion::V2, text, at) == at + 1
}
