//! Dropping lines from a text.

use memchr::{memchr2, memrchr2};

use crate::Result;
use crate::decode::TextStream;

/// A longer line of a stream is judged in stretches of about this length, which bounds memory.
const STRETCH_BYTES: usize = 1 << 20;

/// Appends the lines of `text` that are wanted. Returns how many others there are, blank ones aside.
pub(super) fn keep(
    mut text: &str,
    is_wanted: &mut impl FnMut(&str) -> bool,
    out: &mut String,
) -> u64 {
    let mut dropped = 0;
    while !text.is_empty() {
        let end = memchr2(b'\n', b'\r', text.as_bytes())
            .map_or(text.len(), |at| at + 1 + usize::from(text[at..].starts_with("\r\n")));
        let line;
        (line, text) = text.split_at(end);
        if is_wanted(line) {
            out.push_str(line);
        } else {
            dropped += u64::from(!line.trim().is_empty());
        }
    }
    dropped
}

/// The lines of a stream that are wanted.
pub(crate) struct KeptLines<T, F> {
    text: T,
    is_wanted: F,
    /// The start of a line whose end has not been read.
    pending: String,
    dropped: u64,
}

impl<T: TextStream, F: FnMut(&str) -> bool> KeptLines<T, F> {
    pub fn new(text: T, is_wanted: F) -> Self {
        Self { text, is_wanted, pending: String::new(), dropped: 0 }
    }

    /// The lines that were not wanted, blank ones aside.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }
}

impl<T: TextStream, F: FnMut(&str) -> bool> TextStream for KeptLines<T, F> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        let searched = self.pending.len().saturating_sub(1);
        let more = self.text.fill(&mut self.pending)?;
        // A last CR may be half of a CRLF.
        let settled = self.pending.strip_suffix('\r').unwrap_or(&self.pending);
        let end = match memrchr2(b'\n', b'\r', &settled.as_bytes()[searched..]) {
            _ if !more => self.pending.len(),
            Some(at) => searched + at + 1,
            None if settled.len() > STRETCH_BYTES => {
                let stretch = &settled[..settled.floor_char_boundary(STRETCH_BYTES)];
                stretch.rfind(' ').map_or(stretch.len(), |at| at + 1)
            }
            None => 0,
        };
        self.dropped += keep(&self.pending[..end], &mut self.is_wanted, out);
        self.pending.drain(..end);
        Ok(more)
    }
}
