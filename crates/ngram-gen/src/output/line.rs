//! The output for one sample.
//!
//! A line has up to three lists: text, tokens and steps. A sample too long to hold is drawn again
//! for each of them, from the same seed.

use ngram_core::text::shown::{push_inside_json, visible};

use super::table::{self, StepTable};
use super::{Format, json};
use crate::plan::Plan;
use crate::run::Job;
use crate::sample::{Draft, write_text};
use crate::{Detail, Error};

#[derive(Default)]
pub(super) struct Buffers {
    pub(super) bytes: Vec<u8>,
    /// Whether a sample written here copies the corpus.
    pub(super) has_copy: bool,
    /// Text that is not yet escaped.
    text: String,
}

/// Adds a piece of a sample to the output.
type Visit<'a> = &'a mut dyn FnMut(&Draft, &mut Buffers) -> Result<(), Error>;

/// `replay` shows the sample's pieces, in order, to the visitor that it is given.
pub(super) fn write_sample(
    plan: &Plan,
    format: Format,
    job: Job<'_>,
    buffers: &mut Buffers,
    mut replay: impl FnMut(&mut Buffers, Visit<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    if format == Format::Json {
        buffers.bytes.extend(b"{\"text\":\"");
    }
    escape(format, job.opening.prompt, &mut buffers.bytes)?;
    let mut joiner = job.opening.joiner.clone();
    let mut log10_probability = 0.0;
    let mut is_copy = false;
    replay(buffers, &mut |piece, Buffers { bytes, has_copy, text }| {
        write_text(plan, &piece.words, &mut joiner, text)?;
        let settled = joiner.settled(text);
        escape(format, settled, bytes)?;
        text.drain(..settled.len());
        log10_probability = piece.add_log10_probability(log10_probability);
        is_copy |= piece.is_copy;
        *has_copy |= is_copy;
        Ok(())
    })?;
    // The joiner holds back what the next token might have changed.
    if !buffers.text.is_empty() {
        escape(format, &std::mem::take(&mut buffers.text), &mut buffers.bytes)?;
    }
    if format == Format::Json {
        buffers.bytes.extend(b"\",\"tokens\":[");
        let mut list = json::List::default();
        replay(buffers, &mut |piece, buffers| list.tokens(plan, piece, &mut buffers.bytes))?;
        buffers.bytes.push(b']');
        if plan.detail > Detail::Text {
            json::field("log10_probability", log10_probability, &mut buffers.bytes);
        }
        json::field("seed", job.seed, &mut buffers.bytes);
        if is_copy {
            json::field("is_copy", true, &mut buffers.bytes);
        }
        if plan.detail == Detail::Steps {
            buffers.bytes.extend(b",\"steps\":[");
            let mut list = json::List::default();
            replay(buffers, &mut |piece, buffers| list.steps(plan, piece, &mut buffers.bytes))?;
            buffers.bytes.push(b']');
        }
        buffers.bytes.push(b'}');
    } else if plan.detail == Detail::Steps {
        let mut table = StepTable::new(plan, job.opening);
        replay(buffers, &mut |piece, buffers| {
            buffers.bytes.extend(table.rows(piece).bytes());
            Ok(())
        })?;
        buffers.bytes.extend(table::footer(log10_probability, job.seed).bytes());
    }
    buffers.bytes.push(b'\n');
    Ok(())
}

fn escape(format: Format, text: &str, out: &mut Vec<u8>) -> Result<(), Error> {
    out.try_reserve(text.len() + json::FIELDS_BYTES)?;
    let has_break = || memchr::memchr2(b'\n', b'\r', text.as_bytes()).is_some();
    match format {
        Format::Json => push_inside_json(text, out),
        Format::Terminal => out.extend(visible(text).as_bytes()),
        Format::Text if has_break() => {
            out.extend(text.replace('\n', "\\n").replace('\r', "\\r").as_bytes())
        }
        Format::Text => out.extend(text.as_bytes()),
    }
    Ok(())
}
