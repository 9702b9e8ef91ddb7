//! Whole lines from a stream of text.
//!
//! A line ends at LF, as for `wc` and `paste`, so that results stay in step with their input. CR
//! ends lines only in a file that has no LF in its opening.

use std::mem;

use memchr::{memchr, memchr_iter, memrchr};

use crate::chunk::CHUNK_CAPACITY;
use crate::decode::TextStream;
use crate::{Error, MAX_ROW_BYTES, Result};

/// How far to look for an LF before taking CR for the line end.
const OPENING_BYTES: usize = 1 << 20;

/// A line without its line end.
pub(crate) fn without_line_end(line: &str) -> &str {
    line.strip_suffix('\n').unwrap_or(line).trim_end_matches('\r')
}

/// Reads lines of up to [`MAX_ROW_BYTES`]. A longer one is an error of the kind `BadRow`, after
/// which the reading can go on with the next.
pub(crate) struct LineReader<T> {
    text: T,
    buffer: String,
    /// Where the unread part of `buffer` starts.
    start: usize,
    more: bool,
    /// An error of the stream, held back until the whole lines before it are handed out.
    failure: Option<Error>,
    /// `None` until the first line has shown it.
    terminator: Option<u8>,
    next_number: u64,
    /// Whether the unread text starts inside a line that was too long.
    is_in_long_line: bool,
}

/// Whole lines, with their line ends.
pub(crate) struct Lines {
    pub text: String,
    pub first_number: u64,
    pub terminator: u8,
}

impl<T: TextStream> LineReader<T> {
    pub fn new(text: T) -> Self {
        Self {
            text,
            buffer: String::new(),
            start: 0,
            more: true,
            failure: None,
            terminator: None,
            next_number: 1,
            is_in_long_line: false,
        }
    }

    pub fn stream(&self) -> &T {
        &self.text
    }

    /// The next line without its line end, and its number. It never waits for more than that line.
    pub fn next_line(&mut self) -> Result<Option<(&str, u64)>> {
        let length = self.read_one_line(&mut |_| Ok(()))?;
        let line = &self.buffer[self.start..][..length];
        self.start += length;
        self.next_number += 1;
        Ok((length > 0).then(|| (without_line_end(line), self.next_number - 1)))
    }

    /// At least one line, and about `wanted` bytes. `will_hold` is told as a long line grows.
    pub fn next_lines(
        &mut self,
        wanted: usize,
        will_hold: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<Option<Lines>> {
        if self.read_one_line(will_hold)? == 0 {
            return Ok(None);
        }
        self.buffer.drain(..mem::take(&mut self.start));
        while self.more && self.buffer.len() < wanted {
            self.read_more();
        }
        let terminator = self.terminator.unwrap_or(b'\n');
        let end = match memrchr(terminator, self.buffer.as_bytes()) {
            Some(last) if self.more || self.failure.is_some() => last + 1,
            _ => self.buffer.len(),
        };
        let capacity = if self.more && wanted > 0 { CHUNK_CAPACITY } else { 0 };
        let mut text = mem::replace(&mut self.buffer, String::with_capacity(capacity));
        self.buffer.push_str(&text[end..]);
        text.truncate(end);
        let first_number = self.next_number;
        self.next_number += memchr_iter(terminator, text.as_bytes()).count() as u64;
        Ok(Some(Lines { text, first_number, terminator }))
    }

    fn read_more(&mut self) {
        self.buffer.drain(..mem::take(&mut self.start));
        self.more = self.text.fill(&mut self.buffer).unwrap_or_else(|error| {
            self.failure = Some(error);
            false
        });
    }

    /// Reads until a whole line is unread, and returns its length with its line end; 0 at the end.
    fn read_one_line(&mut self, will_hold: &mut dyn FnMut(usize) -> Result<()>) -> Result<usize> {
        let mut searched = 0;
        loop {
            let unread = &self.buffer.as_bytes()[self.start..];
            let end = memchr(self.terminator.unwrap_or(b'\n'), &unread[searched..]);
            let end = end.map(|at| searched + at);
            let is_decided = end.is_some() || !self.more || unread.len() > OPENING_BYTES;
            if self.terminator.is_none() && is_decided {
                let opening = &unread[..unread.len().min(OPENING_BYTES)];
                let has_only_returns = end.is_none() && opening.contains(&b'\r');
                self.terminator = Some(if has_only_returns { b'\r' } else { b'\n' });
                searched = 0;
                continue;
            }
            let length = end.map_or(unread.len(), |end| end + 1);
            if self.is_in_long_line {
                self.is_in_long_line = end.is_none() && self.more;
                self.start += length;
                if self.is_in_long_line {
                    self.read_more();
                }
                continue;
            }
            if end.unwrap_or(length) > MAX_ROW_BYTES {
                self.is_in_long_line = true;
                self.next_number += 1;
                return Err(Error::too_long("line", "split it").at_line(self.next_number - 1));
            }
            if end.is_some() {
                return Ok(length);
            }
            if let Some(error) = self.failure.take() {
                self.start = self.buffer.len();
                return Err(error);
            }
            if !self.more {
                return Ok(length);
            }
            will_hold(length)?;
            searched = length;
            self.read_more();
        }
    }
}
