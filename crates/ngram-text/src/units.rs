//! Finds where units start.

use crate::Unit;
use crate::block::{BLOCK, Block};
use crate::class::{UNSPACED, char_at, is, is_space, skip};
use crate::sentence::{self, has_blank_line, is_closer, is_german_closer, is_stop};

/// The start of the first unit that something at or after `from` announces. It is past `from`, and
/// is the length of `text` if the text ends its last unit.
#[inline]
pub(crate) fn next_start(unit: Unit, text: &str, from: usize) -> Option<usize> {
    match unit {
        Unit::Sentence => next_sentence(text, from),
        Unit::Line => {
            memchr::memchr2(b'\n', b'\r', &text.as_bytes()[from..]).map(|at| from + at + 1)
        }
        Unit::Document => None,
    }
}

/// The first byte of U+0589, the Armenian full stop: no stop outside ASCII starts with a lower one.
const FIRST_STOP_BYTE: u8 = 0xD6;

fn next_sentence(text: &str, from: usize) -> Option<usize> {
    let (mut base, mut seen) = (from, from);
    while base < text.len() {
        let block = Block::at(text, base);
        let stops =
            block.mask(|b| (b == b'.') | (b == b'!') | (b == b'?') | (b >= FIRST_STOP_BYTE));
        let before_space = block.mask(|b| is_space(b) | !b.is_ascii()) >> 1 | 1 << (BLOCK - 1);
        let mut candidates = stops | block.mask(|b| (b == b'\n') | (b == b'\r')) & before_space;
        while candidates != 0 {
            let at = base + candidates.trailing_zeros() as usize;
            candidates &= candidates - 1;
            if at >= seen {
                let ends;
                (seen, ends) = examine(text, at);
                if ends {
                    return Some(seen);
                }
            }
        }
        base = seen.max(base + BLOCK);
    }
    None
}

/// Reads the stop or line end at `at`, with the closing marks and white space after it. Returns
/// where they end, and whether a sentence starts there.
#[inline]
fn examine(text: &str, mut at: usize) -> (usize, bool) {
    let first = char_at(text, at).unwrap_or_default();
    if !is_stop(first) {
        let next = skip(text, at, char::is_whitespace);
        return (next, has_blank_line(&text[at..next]));
    }
    loop {
        let end = marks_end(text, at);
        let next = skip(text, end, char::is_whitespace);
        let gap = &text[end..next];
        if has_blank_line(gap) || sentence::ends(&text[..end], !gap.is_empty(), &text[next..]) {
            return (next, true);
        }
        // A closing mark may stand apart from its stop, as in French.
        if !text[next..].starts_with(is_closer) {
            return (next, false);
        }
        at = next;
    }
}

/// The end of the stops and closing marks at `at`.
#[inline]
fn marks_end(text: &str, at: usize) -> usize {
    let mut previous = ' ';
    for (offset, c) in text[at..].char_indices() {
        let closes_in_german = is_german_closer(c) && is_stop(previous) && !is(previous, UNSPACED);
        if !(is_stop(c) || is_closer(c) || closes_in_german) {
            return at + offset;
        }
        previous = c;
    }
    text.len()
}
