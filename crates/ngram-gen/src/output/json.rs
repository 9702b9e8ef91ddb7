//! JSON written a piece at a time.

use ngram_core::{Model, WordId};
use serde::Serialize;

use crate::sample::Draft;

/// The items of a list that comes in pieces.
#[derive(Default)]
pub(super) struct List {
    started: bool,
}

impl List {
    pub(super) fn tokens(&mut self, model: &Model, piece: &Draft, out: &mut Vec<u8>) {
        for word in piece.tokens() {
            self.separate(out);
            token(model, word, out);
        }
    }

    pub(super) fn steps(&mut self, model: &Model, piece: &Draft, out: &mut Vec<u8>) {
        for step in &piece.steps {
            self.separate(out);
            out.extend(b"{\"token\":");
            token(model, step.token, out);
            field("order", step.order, out);
            field("count", step.count, out);
            field("context_count", step.context_count, out);
            field("probability", step.probability, out);
            out.push(b'}');
        }
    }

    fn separate(&mut self, out: &mut Vec<u8>) {
        if std::mem::replace(&mut self.started, true) {
            out.push(b',');
        }
    }
}

/// The line that stands for a sample that could not be made.
pub(super) fn failure(message: &str) -> Vec<u8> {
    let mut line = b"{\"text\":null,\"error\":\"".to_vec();
    escape(message, &mut line);
    line.extend(b"\"}\n");
    line
}

/// A field after the first. A number that is not finite is `null`.
pub(super) fn field(name: &str, number: impl Serialize, out: &mut Vec<u8>) {
    for part in [",\"", name, "\":"] {
        out.extend(part.as_bytes());
    }
    write(number, out);
}

/// The inside of a string. JSON allows DEL and the C1 controls raw, but a terminal obeys them.
pub(super) fn escape(text: &str, out: &mut Vec<u8>) {
    let is_plain = |byte: u8| (byte >= b' ') & !matches!(byte, b'"' | b'\\' | 0x7f | 0xc2);
    if text.bytes().fold(true, |all, byte| all & is_plain(byte)) {
        return out.extend(text.as_bytes());
    }
    let mut quoted = Vec::with_capacity(text.len() + 16);
    write(text, &mut quoted);
    for character in String::from_utf8_lossy(&quoted[1..quoted.len() - 1]).chars() {
        if character.is_control() {
            out.extend(format!("\\u{:04x}", u32::from(character)).as_bytes());
        } else {
            out.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
        }
    }
}

fn token(model: &Model, word: WordId, out: &mut Vec<u8>) {
    if word == WordId::END {
        return out.extend(b"null");
    }
    out.push(b'"');
    escape(model.vocabulary().word(word), out);
    out.push(b'"');
}

fn write(value: impl Serialize, out: &mut Vec<u8>) {
    serde_json::to_writer(out, &value).expect("numbers and strings can be written to memory");
}
