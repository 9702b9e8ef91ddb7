//! Finds where units start.

pub(crate) mod abbreviation;
mod heading;
mod layout;
pub(crate) mod sentence;

use std::ops::Range;

pub use layout::LineLayout;
use sentence::{has_blank_line, is_closer, is_german_closer, is_stop};

use crate::block::{BLOCK, Block};
use crate::class::{UNSPACED, char_at, char_before, is, is_letter, is_line_end, is_space};
use crate::class::{next_line_end, skip};
use crate::{LineEnds, TextSettings, TokenizerVersion, Unit};

/// How many bytes before some white space can decide whether a unit ends there, with each run of
/// white space counted as two.
pub(crate) const LOOK_BEHIND: usize = heading::LOOK_BEHIND;
const _: () = assert!(LOOK_BEHIND >= sentence::LOOK_BEHIND);

/// The first byte of U+0589, the Armenian full stop: no stop outside ASCII starts with a lower one.
const FIRST_STOP_BYTE: u8 = 0xD6;

/// What ends the units of one document: the settings, with what its layout decides.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UnitRules {
    pub unit: Unit,
    /// No unit crosses a line end.
    pub breaks_at_lines: bool,
    /// No sentence runs on from a heading in capitals.
    breaks_at_headings: bool,
    version: TokenizerVersion,
}

impl UnitRules {
    #[inline]
    pub fn new(settings: &TextSettings, layout: LineLayout) -> UnitRules {
        let version = settings.version;
        let breaks_at_lines = settings.unit == Unit::Line
            || settings.line_ends == LineEnds::Break && version >= TokenizerVersion::V2
            || settings.follows_layout() && layout != LineLayout::Wrapped;
        let unit = match settings.unit {
            Unit::Document if breaks_at_lines => Unit::Line,
            unit => unit,
        };
        UnitRules { unit, breaks_at_lines, breaks_at_headings: settings.follows_layout(), version }
    }

    /// Rules under which the whole text is one unit.
    #[inline]
    pub fn undivided(self) -> UnitRules {
        UnitRules { unit: Unit::Document, breaks_at_lines: false, ..self }
    }

    /// The start of the first unit that a stop or line end at or after `from` brings about. It is
    /// past `from`, and is the length of `text` if the text ends its last unit.
    #[inline]
    pub fn next_start(self, text: &str, from: usize) -> Option<usize> {
        match self.unit {
            Unit::Sentence => self.next_sentence(text, from),
            Unit::Line => next_line_end(text, from).map(|end| end + 1),
            Unit::Document => None,
        }
    }

    fn next_sentence(self, text: &str, from: usize) -> Option<usize> {
        let mut block_start = from;
        let mut examined = from;
        while block_start < text.len() {
            let block = Block::at(text, block_start);
            let stops =
                block.mask(|b| (b == b'.') | (b == b'!') | (b == b'?') | (b >= FIRST_STOP_BYTE));
            let mut line_ends = block.mask(|b| (b == b'\n') | (b == b'\r'));
            if !self.breaks_at_lines {
                // A blank line needs more white space, and no heading ends in a small letter.
                let may_open_blank_line =
                    block.mask(|b| is_space(b) | !b.is_ascii()) >> 1 | 1 << (BLOCK - 1);
                let may_end_heading = !(block.mask(|b| b.is_ascii_lowercase()) << 1);
                line_ends &= may_open_blank_line | may_end_heading;
            }
            let mut candidates = stops | line_ends;
            while candidates != 0 {
                let at = block_start + candidates.trailing_zeros() as usize;
                candidates &= candidates - 1;
                if at >= examined {
                    let (next, starts_sentence) = self.examine(text, at);
                    if starts_sentence {
                        return Some(next);
                    }
                    examined = next;
                }
            }
            block_start = examined.max(block_start + BLOCK);
        }
        None
    }

    /// Reads the stop or line end at `at`, with the closing marks and white space after it. Returns
    /// where they end, and whether a sentence starts there.
    #[inline]
    fn examine(self, text: &str, mut at: usize) -> (usize, bool) {
        let first = char_at(text, at).unwrap_or_default();
        if !is_stop(first) {
            let next = skip(text, at, char::is_whitespace);
            return (next, self.is_break(text, at..next));
        }
        loop {
            let end = marks_end(text, at);
            let next = skip(text, end, char::is_whitespace);
            if self.is_break(text, end..next)
                || self.sentence_ends(&text[..end], next > end, &text[next..])
            {
                return (next, true);
            }
            // A closing mark may stand apart from its stop, as in French.
            if !text[next..].starts_with(is_closer) {
                return (next, false);
            }
            at = next;
        }
    }

    /// Whether the white space at `gap` ends a sentence, with a stop or without.
    #[inline]
    fn is_break(self, text: &str, gap: Range<usize>) -> bool {
        let white_space = &text[gap.clone()];
        white_space.contains(is_line_end)
            && (self.breaks_at_lines
                || has_blank_line(white_space)
                || self.breaks_at_headings
                    && heading::ends_heading(text[..gap.start].trim_end(), &text[gap.end..]))
    }
}

/// Whether `gap` is a line end that only wraps Chinese or Japanese text, and stands for no space.
pub(crate) fn is_east_asian_wrap(settings: &TextSettings, text: &str, gap: &Range<usize>) -> bool {
    let white_space = &text[gap.clone()];
    if settings.version < TokenizerVersion::V2
        || settings.line_ends != LineEnds::Auto
        || !white_space.contains(is_line_end)
    {
        return false;
    }
    // Thai and its neighbours, which come earlier in Unicode, are wrapped at their spaces.
    let is_east_asian = |c: char| c >= '\u{2E80}' && is(c, UNSPACED);
    let neighbours = [char_before(text, gap.start), char_at(text, gap.end)];
    let mut neighbours = neighbours.into_iter().flatten();
    neighbours.clone().any(is_east_asian)
        && !neighbours.any(is_letter)
        && !has_blank_line(white_space)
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
