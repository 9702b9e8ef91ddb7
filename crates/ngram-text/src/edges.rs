//! What a piece of a document needs to know of the text around it.

use std::fmt;

use crate::class::{is_vertical, prefix, suffix};
use crate::scan::Shape;
use crate::sentence::{LOOK_AHEAD, LOOK_BEHIND, has_blank_line};
use crate::wrapped::{Line, Markers};

/// Where a piece of text stands in its document. [`cut`](crate::cut()) makes these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edges {
    pub(crate) before: Excerpt<{ LOOK_BEHIND + 4 }>,
    pub(crate) after: Excerpt<LOOK_AHEAD>,
    /// The piece starts in the part of a long token that is left out.
    pub(crate) long_token: Option<Shape>,
    /// The line that the piece starts in.
    pub(crate) first_line: Line,
    /// The markers in the piece's part of its last line, if the document goes on.
    pub(crate) last_line: Option<Markers>,
}

impl Edges {
    /// The piece is a whole document.
    pub const WHOLE: Edges = Edges {
        before: Excerpt::EMPTY,
        after: Excerpt::EMPTY,
        long_token: None,
        first_line: Line::Blank,
        last_line: None,
    };
}

/// At most `N` bytes of text, held by value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Excerpt<const N: usize> {
    bytes: [u8; N],
    length: u8,
}

impl<const N: usize> Excerpt<N> {
    pub const EMPTY: Self = Excerpt { bytes: [0; N], length: 0 };

    pub fn start_of(text: &str) -> Self {
        let text = prefix(text, N);
        Excerpt { bytes: crate::block::padded(text.as_bytes()), length: text.len() as u8 }
    }

    /// Each run of white space is shortened to one that every rule takes for the same.
    pub fn end_of(mut text: &str) -> Self {
        let mut excerpt = String::new();
        while !text.is_empty() && excerpt.len() < N {
            let visible = text.trim_end();
            let chunk = suffix(visible, N).rsplit(char::is_whitespace).next().unwrap_or_default();
            excerpt.insert_str(0, shortened(&text[visible.len()..]));
            excerpt.insert_str(0, chunk);
            text = &visible[..visible.len() - chunk.len()];
        }
        Self::start_of(suffix(&excerpt, N))
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length.into()]).expect("excerpts hold whole characters")
    }
}

fn shortened(gap: &str) -> &'static str {
    match gap {
        "" => "",
        _ if has_blank_line(gap) => "\n\n",
        // An LF may follow, and is then the same line end.
        _ if gap.ends_with('\r') => "\r",
        _ if gap.contains(['\n', '\r']) => "\n",
        _ if gap.contains(is_vertical) => "\x0C",
        _ => " ",
    }
}

impl<const N: usize> fmt::Debug for Excerpt<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
