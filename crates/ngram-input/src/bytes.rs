//! Byte streams: looking ahead, counting, and seeking.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, Read, Write};

use crate::Result;
use crate::limits::Resources;

const FIRST_BUFFER: usize = 4 << 10;
const FULL_BUFFER: usize = 64 << 10;

/// A buffered reader that can look ahead. Its buffer starts small, since most files in a folder
/// are, and it never asks again for the end of a stream, which a terminal would wait for.
pub(crate) struct Lookahead<R> {
    inner: R,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    ended: bool,
}

impl<R: Read> Lookahead<R> {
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

impl<R: Read> BufRead for Lookahead<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.start == self.end && !self.ended {
            if self.end == self.buffer.len() {
                self.buffer.resize(FULL_BUFFER.min(4 * self.end), 0);
            }
            self.start = 0;
            self.end = 0;
            self.read_more()?;
        }
        Ok(&self.buffer[self.start..self.end])
    }

    fn consume(&mut self, count: usize) {
        self.start += count;
    }
}

impl<R: Read> Read for Lookahead<R> {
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

/// A whole file, for the formats that keep their index at the end.
pub(crate) struct Seekable {
    pub file: File,
    /// Bytes on disk that progress has yet to count.
    pub uncounted: u64,
}

impl Seekable {
    /// Takes `file` if it is a regular one, or else copies `input` to a temporary file.
    pub fn new(
        mut input: impl BufRead,
        file: Option<&File>,
        resources: &Resources,
    ) -> Result<Self> {
        if let Some(file) = file {
            let metadata = file.metadata()?;
            if metadata.is_file() {
                let uncounted = metadata.len().saturating_sub(input.fill_buf()?.len() as u64);
                return Ok(Self { file: file.try_clone()?, uncounted });
            }
        }
        let failed = |cause| resources.temporary_failed(cause);
        let mut file = tempfile::tempfile_in(resources.temp_dir()).map_err(failed)?;
        while let bytes @ [_, ..] = input.fill_buf()? {
            file.write_all(bytes).map_err(failed)?;
            let count = bytes.len();
            input.consume(count);
        }
        Ok(Self { file, uncounted: 0 })
    }

    /// The bytes of progress that item `index` of `count` stands for. They add up to `uncounted`.
    pub fn share(&self, index: u64, count: u64) -> u64 {
        let before = |index: u64| {
            (u128::from(self.uncounted) * u128::from(index) / u128::from(count)) as u64
        };
        before(index + 1) - before(index)
    }
}
