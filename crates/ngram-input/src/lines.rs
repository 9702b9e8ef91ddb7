//! Reading a line at a time.

use std::fs::File;
use std::io::{self, Read};

use encoding_rs::Encoding;

use crate::bytes::Ahead;
use crate::content::{self, Content, MAX_DEPTH};
use crate::decode::{self, Decoded, TextStream};
use crate::decompress::Decompressor;
use crate::unpack::STDIN_NAME;
use crate::{Error, MAX_ROW_BYTES, Result, Source};

type Input = Box<dyn Read + Send>;

/// The lines of a source, decompressed and decoded, without their line ends. Each is yielded as
/// soon as it arrives on a pipe. The strings of [`Source::Texts`] are passed on as they are.
pub fn lines(
    source: Source,
    encoding: Option<&str>,
) -> Result<impl Iterator<Item = Result<String>> + Send + use<>> {
    let encoding = decode::encoding(encoding)?;
    let lines: Box<dyn Iterator<Item = Result<String>> + Send> = match source {
        Source::Texts(texts) => Box::new(texts.map(|text| text.map_err(Error::texts))),
        Source::Stdin => Box::new(Lines::new(STDIN_NAME.into(), Box::new(io::stdin()), encoding)?),
        Source::Path(path) => {
            let file = File::open(&path).map_err(|e| Error::from(e).in_file(path.display()))?;
            Box::new(Lines::new(path.display().to_string(), Box::new(file), encoding)?)
        }
    };
    Ok(lines)
}

fn open(mut input: Input, encoding: &'static Encoding) -> Result<Decoded<Ahead<Input>>> {
    let mut depth = 0;
    loop {
        let mut ahead = Ahead::new(input);
        match content::identify(ahead.head(content::is_enough_for_lines)?, encoding) {
            Content::Text => return Ok(Decoded::new(ahead, encoding)),
            Content::Compressed(compression) if depth < MAX_DEPTH => {
                input = Box::new(Decompressor::new(compression, ahead)?);
            }
            other => return Err(other.refusal()),
        }
        depth += 1;
    }
}

struct Lines {
    name: String,
    text: Decoded<Ahead<Input>>,
    buffer: String,
    /// Where the unread part of `buffer` starts.
    start: usize,
    line: u64,
    /// A line ends at CR without waiting to see whether LF follows.
    after_return: bool,
    more: bool,
}

impl Lines {
    fn new(name: String, input: Input, encoding: &'static Encoding) -> Result<Self> {
        let text = open(input, encoding).map_err(|error| error.in_file(&name))?;
        let buffer = String::new();
        Ok(Self { name, text, buffer, start: 0, line: 1, after_return: false, more: true })
    }

    fn advance(&mut self) -> Result<Option<String>> {
        let mut searched = 0;
        loop {
            if self.start < self.buffer.len() && std::mem::take(&mut self.after_return) {
                self.start += usize::from(self.buffer.as_bytes()[self.start] == b'\n');
            }
            let rest = &self.buffer[self.start..];
            let end = memchr::memchr2(b'\n', b'\r', &rest.as_bytes()[searched..]);
            let length = end.map_or(rest.len(), |end| searched + end);
            if length > MAX_ROW_BYTES {
                return Err(Error::too_long("line", "split it").at_line(self.line));
            }
            if end.is_some() || !self.more && length > 0 {
                self.after_return = rest[length..].starts_with('\r');
                self.start += length + usize::from(end.is_some());
                self.line += 1;
                return Ok(Some(rest[..length].to_owned()));
            }
            if !self.more {
                return Ok(None);
            }
            searched = length;
            self.buffer.drain(..std::mem::take(&mut self.start));
            self.more = self.text.fill(&mut self.buffer)?;
        }
    }
}

impl Iterator for Lines {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Self::Item> {
        let line = self.advance().map_err(|error| {
            (self.start, self.more) = (self.buffer.len(), false);
            error.in_file(&self.name)
        });
        line.transpose()
    }
}
