//! Bytes to text.

use std::io::BufRead;

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use crate::{Error, Result};

/// The most that one step takes from a string.
const STEP_BYTES: usize = 64 << 10;

/// Text that arrives a part at a time.
pub(crate) trait TextStream {
    /// Appends the next part, which may be empty. Returns whether more may follow; after the
    /// end it appends nothing.
    fn fill(&mut self, out: &mut String) -> Result<bool>;

    /// Appends until `out` has `length` bytes or the text ends. Returns whether more may follow.
    fn fill_to(&mut self, length: usize, out: &mut String) -> Result<bool> {
        while out.len() < length {
            if !self.fill(out)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl TextStream for &str {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        let (part, rest) = self.split_at(self.floor_char_boundary(STEP_BYTES));
        out.push_str(part);
        *self = rest;
        Ok(!rest.is_empty())
    }
}

/// Looks an encoding up by its WHATWG label, or by Python's spelling of one.
pub(crate) fn encoding(name: Option<&str>) -> Result<&'static Encoding> {
    let Some(name) = name else { return Ok(UTF_8) };
    let dashed = name.to_ascii_lowercase().replace('_', "-").replace("-sig", "");
    [name, &dashed, &dashed.replace('-', ""), &dashed.replace("16-", "16")]
        .into_iter()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
        .ok_or_else(|| {
            Error::usage(format_args!(
                "unknown --encoding {name:?}: use a name such as utf-8, utf-16le, windows-1252, \
                 koi8-r, shift_jis or gbk"
            ))
        })
}

/// Counts line ends in text that comes in parts: LF, CRLF and CR.
#[derive(Default)]
pub(crate) struct LineCount {
    ends: u64,
    after_return: bool,
}

impl LineCount {
    pub fn add(&mut self, text: &str) {
        let bytes = text.as_bytes();
        let Some(&last) = bytes.last() else { return };
        let feeds = memchr::memchr_iter(b'\n', bytes).count();
        let lone_returns = memchr::memchr_iter(b'\r', bytes)
            .filter(|at| bytes.get(at + 1) != Some(&b'\n'))
            .count();
        self.ends += (feeds + lone_returns) as u64;
        self.ends -= u64::from(self.after_return && bytes[0] == b'\n');
        self.after_return = last == b'\r';
    }

    pub fn is_after_return(&self) -> bool {
        self.after_return
    }

    /// The number of the line that the next byte is in.
    pub fn line(&self) -> u64 {
        self.ends + 1
    }

    /// The number of the line that follows `text`, the start of a file.
    pub fn after(text: &str) -> u64 {
        let mut count = Self::default();
        count.add(text);
        count.line()
    }
}

/// Decodes strictly. A byte order mark overrides the encoding, and is dropped.
pub(crate) struct Decoded<R> {
    input: R,
    decoder: encoding_rs::Decoder,
    lines: LineCount,
    state: State,
}

enum State {
    Reading,
    /// The text before the bad bytes is handed out first, and the error on the next call.
    Malformed,
    Ended,
}

impl<R: BufRead> Decoded<R> {
    pub fn new(input: R, encoding: &'static Encoding) -> Self {
        Self::with_decoder(input, encoding.new_decoder())
    }

    /// Reads back text that was written out as it was.
    pub fn verbatim(input: R) -> Self {
        Self::with_decoder(input, UTF_8.new_decoder_without_bom_handling())
    }

    fn with_decoder(input: R, decoder: encoding_rs::Decoder) -> Self {
        Self { input, decoder, lines: LineCount::default(), state: State::Reading }
    }

    fn malformed(&self) -> Error {
        let encoding = self.decoder.encoding();
        let example = if encoding == UTF_8 { ", such as --encoding windows-1252" } else { "" };
        Error::invalid(format_args!(
            "the text is not valid {}; name its encoding with --encoding{example}",
            encoding.name()
        ))
        .at_line(self.lines.line())
    }
}

impl<R: BufRead> TextStream for Decoded<R> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        match self.state {
            State::Reading => {}
            State::Malformed => return Err(self.malformed()),
            State::Ended => return Ok(false),
        }
        let bytes = self.input.fill_buf()?;
        let (start, is_last) = (out.len(), bytes.is_empty());
        // With too little room the decoder takes less, and the rest waits for the next call.
        out.reserve(bytes.len() + 16);
        let (result, read) = self.decoder.decode_to_string_without_replacement(bytes, out, is_last);
        self.input.consume(read);
        self.lines.add(&out[start..]);
        match result {
            DecoderResult::Malformed(..) => self.state = State::Malformed,
            DecoderResult::InputEmpty if is_last => self.state = State::Ended,
            _ => {}
        }
        Ok(!matches!(self.state, State::Ended))
    }
}
