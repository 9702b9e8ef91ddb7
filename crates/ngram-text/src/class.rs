//! Character classes, from the table that `build.rs` writes, and small steps through text.

use std::ops::Range;

include!(concat!(env!("OUT_DIR"), "/classes.rs"));

/// The bits of all the classes that hold `c`.
#[inline]
pub(crate) fn classes(c: char) -> u16 {
    PAGES[usize::from(INDEX[c as usize / PAGE])][c as usize % PAGE]
}

/// Is `c` in any of the `wanted` classes?
#[inline]
pub(crate) fn is(c: char, wanted: u16) -> bool {
    classes(c) & wanted != 0
}

/// A letter, digit or mark of a script that has spaces.
#[inline]
pub(crate) fn is_letter(c: char) -> bool {
    classes(c) & (WORD | UNSPACED) == WORD && c != '_'
}

#[inline(always)]
pub(crate) fn is_line_end(c: char) -> bool {
    matches!(c, '\n' | '\r')
}

/// The place of the first LF or CR from `at` on.
#[inline]
pub(crate) fn next_line_end(text: &str, at: usize) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', &text.as_bytes()[at..]).map(|offset| at + offset)
}

/// The place after the last LF or CR within `range`.
#[inline]
pub(crate) fn last_line_start(text: &str, range: Range<usize>) -> Option<usize> {
    let offset = memchr::memrchr2(b'\n', b'\r', &text.as_bytes()[range.clone()])?;
    Some(range.start + offset + 1)
}

/// ASCII white space, which here includes the vertical tab.
#[inline(always)]
pub(crate) fn is_space(byte: u8) -> bool {
    (byte == b' ') | (byte.wrapping_sub(b'\t') < 5)
}

#[inline]
pub(crate) fn is_space_char(c: char) -> bool {
    c.is_ascii() && is_space(c as u8)
}

/// Would a terminal or an editor start a new line at `c`?
pub(crate) fn is_vertical(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

#[inline]
pub(crate) fn char_at(text: &str, at: usize) -> Option<char> {
    text[at..].chars().next()
}

#[inline]
pub(crate) fn char_before(text: &str, at: usize) -> Option<char> {
    text[..at].chars().next_back()
}

/// The end of the run of characters from `at` on that pass `test`.
#[inline]
pub(crate) fn skip(text: &str, at: usize, test: impl Fn(char) -> bool) -> usize {
    text[at..].find(|c| !test(c)).map_or(text.len(), |length| at + length)
}

/// The whole characters within the first `bytes` bytes.
#[inline]
pub(crate) fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The whole characters within the last `bytes` bytes.
#[inline]
pub(crate) fn suffix(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// A word's length, first byte and last two bytes in one number. Words of up to three bytes are
/// equal if their keys are.
#[inline(always)]
pub(crate) const fn short_key(word: &[u8]) -> u32 {
    let length = word.len();
    if length == 0 {
        return 0;
    }
    let capped = if length < 255 { length as u8 } else { 255 };
    u32::from_le_bytes([capped, word[0], word[length.saturating_sub(2)], word[length - 1]])
}
