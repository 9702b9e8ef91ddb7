//! How much of each row, sentence or file is copied.

use std::io;
use std::sync::Arc;

use ngram_core::text::{Token, TokenSink, Tokenizer};
use ngram_core::{Estimator, LanguageModel, Lexicon, Model, Order, Scorer, WordId};
use ngram_input::{Origin, Record, Tally};
use serde::Serialize;

use super::marker::Event;
use super::{file_name, follow_copies, matching_estimator};
use crate::phrase::{UnitSink, tokenizer_for};
use crate::rows::records::for_each_answered;
use crate::stream::note_left_out;
use crate::{Error, Input, Per, Run};

/// How much of one part of a text stands in the corpus.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CopiedRow<'a> {
    /// The share of its tokens that are copied; `None` if it has none.
    pub share: Option<f64>,
    /// Its tokens that lie in an n-gram of the corpus.
    pub copied_tokens: u64,
    /// Its tokens, without markers.
    pub tokens: u64,
    /// The name of its file; `None` for strings.
    pub file: Option<&'a str>,
    /// The line that it starts on, from 1. For Parquet and for strings, its number.
    pub line: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct CopyCount {
    tokens: u64,
    copied_tokens: u64,
}

impl CopyCount {
    pub fn share(self) -> Option<f64> {
        (self.tokens > 0).then(|| self.copied_tokens as f64 / self.tokens as f64)
    }

    fn at(self, origin: &Origin, line: u64) -> CopiedRow<'_> {
        let CopyCount { tokens, copied_tokens } = self;
        CopiedRow { share: self.share(), copied_tokens, tokens, file: file_name(origin), line }
    }
}

/// As [`copied`](super::copied), with a row for each part of the text, in order.
pub fn copied_rows(
    model: &Model,
    input: Input,
    length: Option<Order>,
    per: Per,
    run: Run<'_>,
    mut each: impl FnMut(&[CopiedRow<'_>]) -> io::Result<()> + Send,
) -> Result<(), Error> {
    if per == Per::Row {
        return copied_records(&matching_estimator(model, length, "run")?, input, run, each);
    }
    let mut origin: Option<Arc<Origin>> = None;
    let mut first_line = 1;
    let mut count = CopyCount::default();
    let mut end_row = |origin: &Option<Arc<Origin>>, line, count: &mut CopyCount| {
        origin.as_ref().map_or(Ok(()), |origin| each(&[std::mem::take(count).at(origin, line)]))
    };
    let outcome = follow_copies(model, input, length, run, |event| {
        match event {
            Event::File(file) if per == Per::File => end_row(&origin.replace(file), 1, &mut count)?,
            Event::File(file) => origin = Some(file),
            Event::Unit { line } => first_line = line,
            Event::Token { is_copied, .. } => {
                count.tokens += 1;
                count.copied_tokens += u64::from(is_copied);
            }
            Event::EndOfUnit { .. } if per == Per::File => {}
            Event::EndOfUnit { .. } => end_row(&origin, first_line, &mut count)?,
        }
        Ok(())
    });
    match outcome {
        Ok(_) | Err(Error::NoTokens) if per == Per::File && origin.is_some() => {
            end_row(&origin, 1, &mut count).map_err(Error::Output)
        }
        outcome => outcome.map(drop),
    }
}

fn copied_records(
    estimator: &Estimator<'_>,
    input: Input,
    run: Run<'_>,
    mut each: impl FnMut(&[CopiedRow<'_>]) -> io::Result<()> + Send,
) -> Result<(), Error> {
    let mut total = Tally::default();
    run.in_order(
        input.reader(estimator, run)?.by_row(),
        |matcher: &mut RowMatcher, chunk| {
            let chunk = chunk?;
            run.observer.advance(chunk.input_bytes());
            let mut places = Vec::new();
            let (counts, tally) = matcher.count(estimator, |count| {
                for_each_answered(&chunk, |record| {
                    count(record);
                    places.push((Arc::clone(record.origin), record.line));
                })
            });
            estimator.check()?;
            Ok((counts, places, tally))
        },
        |(counts, places, tally)| {
            let rows =
                counts.iter().zip(&places).map(|(count, (origin, line))| count.at(origin, *line));
            // The rows before a broken one are still answered.
            each(&rows.collect::<Vec<_>>()).map_err(Error::Output)?;
            total += tally?;
            Ok(())
        },
    )?;
    note_left_out(total, run);
    Ok(())
}

/// One thread's working memory for finding the copies in records.
#[derive(Default)]
pub(crate) struct RowMatcher {
    tokenizer: Option<Tokenizer>,
    ids: Vec<WordId>,
    scorer: Scorer,
}

impl RowMatcher {
    /// Counts the tokens that lie in n-grams of the estimator's order, for each record that `read`
    /// passes on. A record is one run of tokens, whatever units it has.
    pub fn count<T>(
        &mut self,
        estimator: &Estimator<'_>,
        read: impl FnOnce(&mut dyn FnMut(&Record<'_>)) -> T,
    ) -> (Vec<CopyCount>, T) {
        self.ids.clear();
        let tokenizer = tokenizer_for(estimator, &mut self.tokenizer);
        let mut sink = UnitSink::new(estimator, estimator.lookup(|_| ()), &mut self.ids);
        let outcome = read(&mut |record| {
            sink.push_row(|sink| match record.tokens() {
                Some(tokens) => _ = tokenizer.token_list(&tokens, sink),
                None => tokenizer.row(record.text, &mut Undivided(sink)),
            });
        });
        sink.flush();
        drop(sink);

        let length = estimator.order().get() as u64;
        let mut counts = Vec::new();
        let mut count = CopyCount::default();
        // The tokens since the last unknown word, and since the last that ended a copy.
        let mut known = 0;
        let mut uncovered = 0;
        estimator.score_each(&mut self.scorer, &self.ids, |id, score| {
            if id == WordId::END {
                counts.push(std::mem::take(&mut count));
            } else if id == estimator.start() {
                known = 0;
            } else {
                count.tokens += 1;
                uncovered += 1;
                known = if id == estimator.unknown() { 0 } else { known + 1 };
                if u64::from(score.matched).min(known) >= length {
                    count.copied_tokens += std::mem::take(&mut uncovered).min(length);
                }
            }
        });
        (counts, outcome)
    }
}

/// Passes tokens on, but not the ends of units.
struct Undivided<'a, S>(&'a mut S);

impl<S: TokenSink> TokenSink for Undivided<'_, S> {
    #[inline(always)]
    fn token(&mut self, token: Token<'_>) {
        self.0.token(token);
    }

    fn end_unit(&mut self) {}
}
