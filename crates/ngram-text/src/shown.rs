//! Text and numbers as they are shown. A corpus's text must never drive a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Spells out control characters, so that text cannot drive a terminal.
///
/// ```
/// assert_eq!(ngram_text::shown::visible("a\tb\x1b[0m\u{9b}é"), r"a\tb\x1b[0m\x9bé");
/// ```
#[inline]
pub fn visible(text: &str) -> Cow<'_, str> {
    if may_have_control(text) { spelled_out(text) } else { Cow::Borrowed(text) }
}

fn spelled_out(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        if character.is_control() {
            shown.extend((character as u8).escape_ascii().map(char::from));
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// A number with commas between its thousands.
///
/// ```
/// let numbers = [0, 999, 1000, 1_234_067].map(ngram_text::shown::grouped);
/// assert_eq!(numbers, ["0", "999", "1,000", "1,234,067"]);
/// ```
pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Writes `value` as compact JSON, with every control character escaped. JSON itself would let
/// U+007F to U+009F through, and a terminal obeys some of them.
pub fn write_json(out: impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, NoControls))?)
}

/// Appends what [`write_json`] puts between the quotes of the string `text`.
///
/// ```
/// let mut out = Vec::new();
/// ngram_text::shown::push_inside_json("\"é\"\n\u{9b}", &mut out);
/// assert_eq!(out, r#"\"é\"\n\u009b"#.as_bytes());
/// ```
#[inline]
pub fn push_inside_json(text: &str, out: &mut Vec<u8>) {
    let is_plain = |byte: u8| !may_be_control(byte) & (byte != b'"') & (byte != b'\\');
    if text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        return out.extend(text.as_bytes());
    }
    let opening_quote = out.len();
    write_json(&mut *out, text).expect("a string can be written to memory");
    out.pop();
    out.remove(opening_quote);
}

struct NoControls;

impl Formatter for NoControls {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        if may_have_control(text) {
            while let Some((at, control)) = text.char_indices().find(|pair| pair.1.is_control()) {
                write!(out, "{}\\u{:04x}", &text[..at], u32::from(control))?;
                text = &text[at + control.len_utf8()..];
            }
        }
        out.write_all(text.as_bytes())
    }
}

/// With no early exit, this runs on many bytes at a time.
#[inline]
fn may_have_control(text: &str) -> bool {
    text.bytes().fold(false, |any, byte| any | may_be_control(byte))
}

/// 0xC2 starts the C1 controls, among other characters.
#[inline(always)]
fn may_be_control(byte: u8) -> bool {
    (byte < 0x20) | (byte == 0x7F) | (byte == 0xC2)
}
