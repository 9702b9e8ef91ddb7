//! The lines of n-grams: a log probability, the words, and perhaps a back-off weight.

use ngram_core::raw::cpu::accelerated;
use ngram_core::text::shown::visible;

use super::fields::{Field, Fields};
use super::word_ids::{PendingId, WordIds};
use crate::error::Error;
use crate::import::NgramSink;
use crate::values::Values;

/// The lines whose words are looked up together, so that their cache misses overlap.
const BATCH_LINES: usize = 64;

/// Why a chunk could not be read.
pub(super) enum Fault {
    /// The line at this offset in the chunk has this problem.
    Line(usize, String),
    Other(Error),
}

/// Reads the rest of a line, of an n-gram of `length` words, and passes each word to `take_word`.
#[inline(always)]
pub(super) fn parse_line<'a>(
    fields: &mut Fields<'a>,
    length: usize,
    mut take_word: impl FnMut(Field<'a>) -> Result<(), String>,
) -> Result<Values, String> {
    let first = fields.next_field().ok_or_else(|| wrong_field_count(length))?;
    let log10_probability = match first.number() {
        Some(number) if number <= 0.0 => number,
        number => return Err(wrong_probability(first.text, number)),
    };
    for _ in 0..length {
        take_word(fields.next_field().ok_or_else(|| wrong_field_count(length))?)?;
    }
    let Some(last) = fields.next_field() else {
        return Ok(Values { log10_probability, log10_backoff: 0.0 });
    };
    match last.number() {
        _ if fields.next_field().is_some() => Err(wrong_field_count(length)),
        // Adding 0 turns -0 into 0.
        Some(number) if number < f32::INFINITY => {
            Ok(Values { log10_probability, log10_backoff: number + 0.0 })
        }
        _ => Err(format!(
            "{} is not a back-off weight: {}",
            quoted(last.text),
            wrong_field_count(length)
        )),
    }
}

/// Passes the n-grams of `chunk` to `sink`, and returns their number.
pub(super) fn parse_chunk(
    chunk: &[u8],
    length: usize,
    word_ids: &WordIds,
    sink: &mut dyn NgramSink,
) -> Result<u64, Fault> {
    let mut fields = Fields::new(chunk);
    let mut batch = Batch::default();
    let mut ngrams = 0;
    loop {
        accelerated(
            #[inline(always)]
            || {
                batch.parse(&mut fields, length, word_ids)?;
                batch.look_up(chunk, length, word_ids)
            },
        )?;
        if batch.values.is_empty() {
            return Ok(ngrams);
        }
        ngrams += batch.values.len() as u64;
        sink.take(&batch.ids, &batch.values).map_err(Fault::Other)?;
    }
}

#[derive(Default)]
struct Batch {
    line_offsets: Vec<usize>,
    values: Vec<Values>,
    pending: Vec<PendingId>,
    ids: Vec<u32>,
}

impl Batch {
    #[inline(always)]
    fn parse(
        &mut self,
        fields: &mut Fields<'_>,
        length: usize,
        word_ids: &WordIds,
    ) -> Result<(), Fault> {
        self.line_offsets.clear();
        self.values.clear();
        self.pending.clear();
        while self.values.len() < BATCH_LINES
            && let Some(offset) = fields.next_line()
        {
            let values = parse_line(
                fields,
                length,
                #[inline(always)]
                |word| {
                    self.pending
                        .push(word_ids.begin(word).ok_or_else(|| not_a_unigram(word.text))?);
                    Ok(())
                },
            );
            self.values.push(values.map_err(|problem| Fault::Line(offset, problem))?);
            self.line_offsets.push(offset);
        }
        Ok(())
    }

    #[inline(always)]
    fn look_up(&mut self, chunk: &[u8], length: usize, word_ids: &WordIds) -> Result<(), Fault> {
        self.ids.resize(self.pending.len(), 0);
        for (index, (id, &pending)) in self.ids.iter_mut().zip(&self.pending).enumerate() {
            *id = word_ids.finish(pending).ok_or_else(|| {
                let offset = self.line_offsets[index / length];
                let mut fields = Fields::new(&chunk[offset..]);
                let word = std::iter::from_fn(|| fields.next_field()).nth(1 + index % length);
                Fault::Line(offset, not_a_unigram(word.map_or(b"", |word| word.text)))
            })?;
        }
        Ok(())
    }
}

/// A short piece of the file, safe to show on a terminal.
pub(super) fn quoted(text: &[u8]) -> String {
    const SHOWN_BYTES: usize = 60;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN_BYTES)]);
    format!("\"{}{}\"", visible(&shown), if text.len() > SHOWN_BYTES { "..." } else { "" })
}

#[cold]
fn wrong_field_count(length: usize) -> String {
    let words = if length == 1 { "1 word".into() } else { format!("{length} words") };
    format!("a line here must have a log probability, {words}, and at most a back-off weight")
}

#[cold]
fn wrong_probability(text: &[u8], number: Option<f32>) -> String {
    match number {
        Some(number) if number > 0.0 => format!(
            "the log probability {} is above 0; if the tool that wrote it only rounded badly, \
             change it to 0",
            quoted(text)
        ),
        _ => format!("{} is not a log probability, such as -1.25", quoted(text)),
    }
}

#[cold]
fn not_a_unigram(word: &[u8]) -> String {
    format!("the word {} is not among the 1-grams: add it there, or remove this line", quoted(word))
}
