//! Bytes to text.

use std::io::BufRead;

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use ngram_text::LineLayout;
use ngram_text::option_name::{option, option_with};

use crate::{Error, ErrorKind, Result};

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

impl<T: TextStream + ?Sized> TextStream for &mut T {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        (**self).fill(out)
    }
}

impl<T: TextStream + ?Sized> TextStream for Box<T> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        (**self).fill(out)
    }
}

/// One stream, then another.
pub(crate) struct Chained<A, B>(pub A, pub B);

impl<A: TextStream, B: TextStream> TextStream for Chained<A, B> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        Ok(self.0.fill(out)? || self.1.fill(out)?)
    }
}

/// A stream whose opening has been read, to be looked at and then handed out as usual.
pub(crate) struct Peeked<T> {
    opening: String,
    rest: T,
    /// Whether more may follow the opening, or the error that does.
    after_opening: Option<Result<bool>>,
}

impl<T: TextStream> Peeked<T> {
    /// Reads enough to tell a format and a layout. With `is_live`, waits only for a first line.
    pub fn new(mut rest: T, is_live: bool) -> Self {
        let mut opening = String::new();
        let mut more = Ok(true);
        while matches!(more, Ok(true))
            && opening.len() < LineLayout::OPENING_BYTES
            && !(is_live && opening.contains('\n'))
        {
            more = rest.fill(&mut opening);
        }
        Self { opening, rest, after_opening: Some(more) }
    }

    pub fn opening(&self) -> &str {
        &self.opening
    }

    /// Whether the opening is all of the text.
    pub fn is_whole(&self) -> bool {
        matches!(self.after_opening, Some(Ok(false)))
    }
}

impl<T: TextStream> TextStream for Peeked<T> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        if !self.opening.is_empty() {
            out.push_str(&std::mem::take(&mut self.opening));
            return Ok(!self.is_whole());
        }
        self.after_opening.take().unwrap_or_else(|| self.rest.fill(out))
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
                "unknown {} {name:?}: use a name such as utf-8, utf-16le, windows-1252, koi8-r, \
                 shift_jis or gbk",
                option("encoding")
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

    /// The number of the line that the next byte is in.
    pub fn line(&self) -> u64 {
        self.ends + 1
    }

    /// The number of line ends in `text`.
    pub fn ends_in(text: &str) -> u64 {
        let mut count = Self::default();
        count.add(text);
        count.ends
    }
}

/// A malformed byte is carried through the text as this character plus its value, so that the
/// reader of a format can skip the row that holds it. These are the last 256 code points, which
/// are for private use or no characters at all.
const FIRST_ESCAPE: u32 = 0x10_FF00;

pub(crate) fn escape(byte: u8) -> char {
    char::from_u32(FIRST_ESCAPE + u32::from(byte)).expect("the escapes are code points")
}

pub(crate) fn unescape(character: char) -> Option<u8> {
    u32::from(character).checked_sub(FIRST_ESCAPE).map(|byte| byte as u8)
}

pub(crate) fn has_escape(text: &str) -> bool {
    const FIRST_BYTE: u8 = 0xF4;
    let is_escape = |at: usize| text[at..].chars().next().and_then(unescape).is_some();
    memchr::memchr_iter(FIRST_BYTE, text.as_bytes()).any(is_escape)
}

/// What to do with bytes that are not valid in the encoding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnMalformed {
    Fail,
    Escape,
}

/// Decodes a stream of bytes.
pub(crate) struct Decoded<R> {
    input: R,
    decoder: encoding_rs::Decoder,
    on_malformed: OnMalformed,
    lines: LineCount,
    /// The last bytes that the decoder took: a malformed sequence may begin in an earlier read.
    recent: [u8; 8],
    /// Whether an earlier read held valid text beyond ASCII, which speaks for the encoding.
    has_been_beyond_ascii: bool,
    state: State,
}

enum State {
    Reading,
    /// The text before the bad bytes is handed out first, and the error on the next call.
    Malformed {
        is_mostly_valid: bool,
    },
    Ended,
}

impl<R: BufRead> Decoded<R> {
    /// A byte order mark overrides `encoding`, and is dropped.
    pub fn new(input: R, encoding: &'static Encoding, on_malformed: OnMalformed) -> Self {
        Self::with_decoder(input, encoding.new_decoder(), on_malformed)
    }

    /// For bytes that do not start a file, and so have no byte order mark.
    pub fn continuing(input: R, encoding: &'static Encoding, on_malformed: OnMalformed) -> Self {
        Self::with_decoder(input, encoding.new_decoder_without_bom_handling(), on_malformed)
    }

    fn with_decoder(input: R, decoder: encoding_rs::Decoder, on_malformed: OnMalformed) -> Self {
        Self {
            input,
            decoder,
            on_malformed,
            lines: LineCount::default(),
            recent: [0; 8],
            has_been_beyond_ascii: false,
            state: State::Reading,
        }
    }

    pub fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }

    fn malformed(&self, is_mostly_valid: bool) -> Error {
        let remedy = match self.encoding() == UTF_8 {
            true if is_mostly_valid => ", though the text around it is; mend the line".into(),
            true => {
                format!("; name its encoding, as in {}", option_with("encoding", "windows-1252"))
            }
            false => format!("; check {}", option("encoding")),
        };
        let message = format!("the text is not valid {}{remedy}", self.encoding().name());
        Error::new(ErrorKind::Encoding, message).or_skip_it().at_line(self.lines.line())
    }
}

impl<R: BufRead> TextStream for Decoded<R> {
    fn fill(&mut self, out: &mut String) -> Result<bool> {
        match self.state {
            State::Reading => {}
            State::Malformed { is_mostly_valid } => return Err(self.malformed(is_mostly_valid)),
            State::Ended => return Ok(false),
        }
        let bytes = self.input.fill_buf()?;
        let start = out.len();
        let is_last = bytes.is_empty();
        // With too little room the decoder takes less, and the rest waits for the next call.
        out.reserve(bytes.len() + 16);
        let (result, read) = self.decoder.decode_to_string_without_replacement(bytes, out, is_last);
        let newest = &bytes[read.saturating_sub(self.recent.len())..read];
        let kept = self.recent.len() - newest.len();
        self.recent.rotate_left(newest.len());
        self.recent[kept..].copy_from_slice(newest);
        match result {
            DecoderResult::Malformed(length, taken_after) => match self.on_malformed {
                OnMalformed::Escape => {
                    let end = self.recent.len() - usize::from(taken_after);
                    out.extend(
                        self.recent[end - usize::from(length)..end].iter().map(|&b| escape(b)),
                    );
                }
                OnMalformed::Fail => {
                    let is_mostly_valid = self.has_been_beyond_ascii || is_mostly_utf8(bytes);
                    self.state = State::Malformed { is_mostly_valid };
                }
            },
            DecoderResult::InputEmpty if is_last => self.state = State::Ended,
            _ => self.has_been_beyond_ascii = self.has_been_beyond_ascii || !bytes.is_ascii(),
        }
        self.input.consume(read);
        self.lines.add(&out[start..]);
        Ok(!matches!(self.state, State::Ended))
    }
}

/// Whether more of the characters beyond ASCII are valid UTF-8 than are not.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let mut valid = 0;
    let mut invalid = 0;
    for chunk in bytes.utf8_chunks() {
        valid += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        invalid += usize::from(!chunk.invalid().is_empty());
    }
    valid > invalid
}
