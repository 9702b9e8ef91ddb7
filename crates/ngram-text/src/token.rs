//! A token, and what receives tokens.

use std::{fmt, ops::Range};

/// A token's text, never empty.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    text: &'a str,
    /// The token and whatever follows it in memory, so that `head` can read past its end.
    onward: &'a [u8],
    /// If so, `onward` is the token as it was before.
    is_shortened: bool,
}

/// `HEAD_MASKS[n]` keeps the first `n` bytes.
static HEAD_MASKS: [u128; 17] = {
    let mut masks = [0; 17];
    let mut bytes = 1;
    while bytes <= 16 {
        masks[bytes] = u128::MAX >> (128 - 8 * bytes);
        bytes += 1;
    }
    masks
};

impl<'a> Token<'a> {
    /// Spaces to put after a token, so that [`head`](Self::head) reads it in one load.
    pub(crate) const PADDING: &'static str = "                ";

    /// A token with this text.
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Token { text, onward: text.as_bytes(), is_shortened: false }
    }

    #[inline(always)]
    pub(crate) fn within(text: &'a str, range: Range<usize>) -> Self {
        let onward = &text.as_bytes()[range.start..];
        Token { text: &text[range], onward, is_shortened: false }
    }

    /// The token of the whole characters in the first `bytes` of this one.
    pub(crate) fn shortened(self, bytes: usize) -> Self {
        let text = crate::class::prefix(self.text, bytes);
        Token { text, onward: self.text.as_bytes(), is_shortened: true }
    }

    /// The text that the token had before it was [shortened](TokenSink::long_token), if it was.
    /// Another tool's model may list that. Of a token of over 1 KiB, it may be only the start.
    #[inline]
    pub fn unshortened(&self) -> Option<&'a str> {
        if self.is_shortened { str::from_utf8(self.onward).ok() } else { None }
    }

    /// The text.
    #[inline]
    pub fn as_str(&self) -> &'a str {
        self.text
    }

    /// The first 16 bytes, little-endian and padded with zeros: a cheap key for hash tables.
    #[inline]
    pub fn head(&self) -> u128 {
        let bytes = match self.onward.first_chunk() {
            Some(&bytes) => u128::from_le_bytes(bytes),
            None => short_number(self.onward),
        };
        bytes & HEAD_MASKS[self.text.len().min(16)]
    }
}

/// Fewer than 16 `bytes`, little-endian. Two reads that overlap are faster than a copy.
#[inline]
fn short_number(bytes: &[u8]) -> u128 {
    let last_at = |width: usize| 8 * (bytes.len() - width);
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(first)) | u128::from(u64::from_le_bytes(last)) << last_at(8)
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << last_at(4))
            .into()
    } else {
        bytes.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte)).into()
    }
}

impl fmt::Debug for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

/// Receives tokens and unit ends in the order of the text.
pub trait TokenSink {
    /// The next token.
    fn token(&mut self, token: Token<'_>);

    /// The unit ends here. It may have had no tokens, and is then to be ignored.
    fn end_unit(&mut self);

    /// The next token was longer than [`MAX_TOKEN_BYTES`](crate::MAX_TOKEN_BYTES), and is shortened.
    fn long_token(&mut self) {}

    /// The text that the next tokens come from, less markers and invisible characters. The
    /// stretches follow each other without gaps, and none crosses the end of a unit, so their line
    /// feeds tell where each unit starts. Those that [`LineEnds::Drop`](crate::LineEnds::Drop) takes
    /// out come at the end of their paragraph.
    #[inline]
    fn stretch(&mut self, _text: &str) {}
}
