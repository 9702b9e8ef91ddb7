//! What a piece needs to know of the text before it.

use crate::class::{is_line_end, is_vertical, suffix};
use crate::units::LOOK_BEHIND;
use crate::units::sentence::has_blank_line;

/// Enough for the sentence rules, even if the excerpt has to start at the next whole character.
const EXCERPT_BYTES: usize = LOOK_BEHIND + 4;

/// The end of `text`, with each run of white space shortened to one that every rule takes for the
/// same.
pub(super) fn excerpt_before(mut text: &str) -> String {
    let mut excerpt = String::new();
    while !text.is_empty() && excerpt.len() < EXCERPT_BYTES {
        let visible = text.trim_end();
        let near = suffix(visible, EXCERPT_BYTES);
        let chunk = near.rsplit(char::is_whitespace).next().unwrap_or_default();
        excerpt.insert_str(0, shortened(&text[visible.len()..]));
        excerpt.insert_str(0, chunk);
        text = &visible[..visible.len() - chunk.len()];
    }
    suffix(&excerpt, EXCERPT_BYTES).to_owned()
}

fn shortened(gap: &str) -> &'static str {
    match gap {
        "" => "",
        _ if has_blank_line(gap) => "\n\n",
        // An LF may follow, and is then the same line end.
        _ if gap.ends_with('\r') => "\r",
        _ if gap.contains(is_line_end) => "\n",
        _ if gap.contains(is_vertical) => "\x0C",
        _ => " ",
    }
}
