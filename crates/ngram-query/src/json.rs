//! JSON that is safe to show on a terminal.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Writes `value` as compact JSON, with every control character escaped. JSON itself would let
/// U+007F to U+009F through, and a terminal obeys some of them.
pub fn write_json(out: impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, NoControls))?)
}

struct NoControls;

impl Formatter for NoControls {
    fn write_string_fragment<W: Write + ?Sized>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        // 0x7F is DEL, and 0xC2 starts the others.
        if text.bytes().fold(false, |any, byte| any | (byte == 0x7F) | (byte == 0xC2)) {
            while let Some((at, control)) = text.char_indices().find(|pair| pair.1.is_control()) {
                write!(out, "{}\\u{:04x}", &text[..at], u32::from(control))?;
                text = &text[at + control.len_utf8()..];
            }
        }
        out.write_all(text.as_bytes())
    }
}
