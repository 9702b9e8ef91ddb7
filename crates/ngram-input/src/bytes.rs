//! Byte streams: looking ahead and counting.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

const FIRST_BUFFER: usize = 4 << 10;
const FULL_BUFFER: usize = 64 << 10;

/// A buffered reader that can look ahead. Its buffer starts small, since most files in a folder
/// are, and it never asks again for the end of a stream, which a terminal would wait for.
pub(crate) struct Ahead<R> {
    inner: R,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    ended: bool,
}

impl<R: Read> Ahead<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, buffer: vec![0; FIRST_BUFFER], start: 0, end: 0, ended: false }
    }

    /// The first bytes of an unread stream: reads until they are `enough`, or there are no more.
    pub fn head(&mut self, enough: impl Fn(&[u8]) -> bool) -> io::Result<&[u8]> {
        while !self.ended && !enough(&self.buffer[..self.end]) {
            self.read_more()?;
        }
        Ok(&self.buffer[..self.end])
    }

    fn read_more(&mut self) -> io::Result<()> {
        match self.inner.read(&mut self.buffer[self.end..]) {
            Ok(0) => self.ended = true,
            Ok(count) => self.end += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

impl<R: Read> BufRead for Ahead<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.start == self.end && !self.ended {
            if self.end == self.buffer.len() {
                self.buffer.resize(FULL_BUFFER.min(4 * self.end), 0);
            }
            (self.start, self.end) = (0, 0);
            self.read_more()?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    fn consume(&mut self, count: usize) {
        self.start += count;
    }
}

impl<R: Read> Read for Ahead<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(out)?;
        self.consume(count);
        Ok(count)
    }
}

/// Adds the number of bytes read to a counter.
pub(crate) struct Counted<'a, R>(pub R, pub &'a Cell<u64>);

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|&count| self.1.set(self.1.get() + count as u64))
    }
}
