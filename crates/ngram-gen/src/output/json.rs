//! JSON written a piece at a time.

use ngram_core::text::shown::push_inside_json;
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
    push_inside_json(message, &mut line);
    line.extend(b"\"}\n");
    line
}

/// A field after the first. A number that is not finite is `null`.
pub(super) fn field(name: &str, number: impl Serialize, out: &mut Vec<u8>) {
    for part in [",\"", name, "\":"] {
        out.extend(part.as_bytes());
    }
    serde_json::to_writer(out, &number).expect("a number can be written to memory");
}

fn token(model: &Model, word: WordId, out: &mut Vec<u8>) {
    if word == WordId::END {
        return out.extend(b"null");
    }
    out.push(b'"');
    push_inside_json(model.vocabulary().word(word), out);
    out.push(b'"');
}
