//! JSON written a piece at a time.

use ngram_core::WordId;
use ngram_core::text::shown::push_inside_json;
use serde::Serialize;

use crate::Error;
use crate::plan::Plan;
use crate::sample::Draft;

/// More than the fields of a sample or a step take, besides their text.
pub(super) const FIELDS_BYTES: usize = 192;

/// The items of a list that comes in pieces.
#[derive(Default)]
pub(super) struct List {
    has_item: bool,
}

impl List {
    pub(super) fn tokens(
        &mut self,
        plan: &Plan,
        piece: &Draft,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        for word in piece.tokens() {
            self.separate(out);
            token(plan, word, out)?;
        }
        Ok(())
    }

    pub(super) fn steps(
        &mut self,
        plan: &Plan,
        piece: &Draft,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        for step in &piece.steps {
            self.separate(out);
            out.extend(b"{\"token\":");
            token(plan, step.token, out)?;
            field("order", step.order, out);
            field("count", step.count, out);
            field("context_count", step.context_count, out);
            field("probability", step.probability, out);
            out.push(b'}');
        }
        Ok(())
    }

    fn separate(&mut self, out: &mut Vec<u8>) {
        if std::mem::replace(&mut self.has_item, true) {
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

fn token(plan: &Plan, word: WordId, out: &mut Vec<u8>) -> Result<(), Error> {
    let spelling = plan.word(word);
    out.try_reserve(spelling.len() + FIELDS_BYTES)?;
    if word == WordId::END {
        out.extend(b"null");
        return Ok(());
    }
    out.push(b'"');
    push_inside_json(spelling, out);
    out.push(b'"');
    Ok(())
}
