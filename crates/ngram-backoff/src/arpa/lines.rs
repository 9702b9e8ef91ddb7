//! An ARPA file as single lines, for its headings, and as chunks of lines, for its n-grams.

use std::io::{self, Read};

use memchr::{memchr_iter, memchr2, memrchr};

use super::fields::{PADDING, is_blank, is_line_end};

/// Small enough to stay in the CPU's cache while it is parsed. No line of n-grams may be longer.
pub(super) const CHUNK_BYTES: usize = 1 << 18;
/// A longer line of a preamble is read as several.
const LINE_BYTES: usize = 1 << 14;

pub(super) struct Lines {
    input: Box<dyn Read + Send>,
    /// Read from `input`. The part from `at` on has not been handed out.
    pending: Vec<u8>,
    at: usize,
    is_exhausted: bool,
}

impl Lines {
    pub(super) fn new(input: Box<dyn Read + Send>) -> Lines {
        Lines { input, pending: Vec::new(), at: 0, is_exhausted: false }
    }

    /// The next line, without its line end.
    pub(super) fn next_line(&mut self) -> io::Result<Option<&[u8]>> {
        if self.pending.len() - self.at < LINE_BYTES {
            self.fill(4 * LINE_BYTES)?;
        }
        let rest = &self.pending[self.at..];
        let len = memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        let line_end = if rest[len..].starts_with(b"\r\n") { 2 } else { 1 };
        self.at += rest.len().min(len + line_end);
        Ok((!rest.is_empty()).then_some(&rest[..len]))
    }

    /// Some whole lines, and [`PADDING`]. `None` if what comes next is a heading, which begins with a
    /// backslash, or has no line end.
    pub(super) fn next_chunk(&mut self) -> io::Result<Option<Vec<u8>>> {
        self.fill(CHUNK_BYTES)?;
        let text = &self.pending;
        let last_line_end = || memrchr(b'\n', text).or_else(|| memrchr(b'\r', text));
        let len = find_heading(text).or_else(|| Some(last_line_end()? + 1)).unwrap_or(0);
        if len == 0 {
            return Ok(None);
        }
        let mut rest = Vec::with_capacity(CHUNK_BYTES + PADDING);
        rest.extend_from_slice(&text[len..]);
        let mut chunk = std::mem::replace(&mut self.pending, rest);
        chunk.truncate(len);
        chunk.extend([b'\n'; PADDING]);
        Ok(Some(chunk))
    }

    /// Whether all of the input has been handed out.
    pub(super) fn is_at_end(&self) -> bool {
        self.is_exhausted && self.at == self.pending.len()
    }

    /// Drops what was handed out, and reads until `bytes` are pending or the input ends.
    fn fill(&mut self, bytes: usize) -> io::Result<()> {
        self.pending.drain(..std::mem::take(&mut self.at));
        let mut len = self.pending.len();
        self.pending.resize(len.max(bytes), 0);
        let mut outcome = Ok(());
        while len < bytes && !self.is_exhausted && outcome.is_ok() {
            match self.input.read(&mut self.pending[len..]) {
                Ok(0) => self.is_exhausted = true,
                Ok(count) => len += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => outcome = Err(error),
            }
        }
        self.pending.truncate(len);
        outcome
    }
}

/// Where the first line that opens with a backslash begins.
fn find_heading(text: &[u8]) -> Option<usize> {
    memchr_iter(b'\\', text).find_map(|backslash| {
        match text[..backslash].iter().rposition(|&byte| !is_blank(byte)) {
            Some(before) => is_line_end(text[before]).then_some(before + 1),
            None => Some(0),
        }
    })
}

/// The line ends in `text`, which are line feeds, or carriage returns if it has none of those.
pub(super) fn count_lines(text: &[u8]) -> u64 {
    match memchr_iter(b'\n', text).count() {
        0 => memchr_iter(b'\r', text).count() as u64,
        lines => lines as u64,
    }
}
