//! [`LineEnds::Drop`]: a line end goes, with the white space around it, and the lines run together.

use std::mem;

use super::{Edits, Rewrite};
use crate::class::{next_line_end, skip};
use crate::units::UnitRules;
use crate::units::sentence::has_blank_line;
use crate::{LineEnds, TextRules, TokenizerVersion, Tokens, Unit};

/// Longer white space stays, so that a stream never has to wait for the end of it.
const MAX_GAP_BYTES: usize = 4 << 10;

#[derive(Clone, Debug)]
pub(super) struct DroppedLineEnds {
    /// Blank lines go too, since they end no unit and would be a token.
    drops_blank_lines: bool,
    /// The text starts within white space that is already too long.
    in_long_gap: bool,
    /// These are put back at the end of their paragraph, so that the next has its line number.
    dropped_line_feeds: usize,
}

impl DroppedLineEnds {
    #[inline]
    pub fn new(rules: &TextRules, units: UnitRules) -> Option<DroppedLineEnds> {
        let applies = rules.line_ends == LineEnds::Drop
            && rules.version >= TokenizerVersion::V2
            && !units.breaks_at_lines;
        let drops_blank_lines = rules.tokens == Tokens::Chars && units.unit == Unit::Document;
        applies.then_some(DroppedLineEnds {
            drops_blank_lines,
            in_long_gap: false,
            dropped_line_feeds: 0,
        })
    }
}

impl Rewrite for DroppedLineEnds {
    fn edit(&mut self, text: &str, is_last: bool, edits: &mut Edits<'_>) -> usize {
        let mut at = if self.in_long_gap { skip(text, 0, char::is_whitespace) } else { 0 };
        if at == text.len() {
            return at;
        }
        // White space at the end may go on in the next part.
        let complete = if is_last { text } else { text.trim_end() };
        while let Some(line_end) = next_line_end(complete, at) {
            let start = text[..line_end].trim_end().len();
            at = skip(text, line_end, char::is_whitespace);
            let gap = &text[start..at];
            if gap.len() > MAX_GAP_BYTES {
                continue;
            }
            if self.drops_blank_lines || !has_blank_line(gap) {
                self.dropped_line_feeds += gap.matches('\n').count();
                edits.replace(start..at, "");
            } else {
                edits.replace(at..at, &"\n".repeat(mem::take(&mut self.dropped_line_feeds)));
            }
        }
        self.in_long_gap = text.len() - complete.len() > MAX_GAP_BYTES;
        if self.in_long_gap { text.len() } else { complete.len() }
    }
}
