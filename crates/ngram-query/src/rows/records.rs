//! Scoring lines and table rows, each alone.

use ngram_core::text::Tokenizer;
use ngram_core::{LanguageModel, Lookup, WordId};
use ngram_input::{Chunk, Record, Role, Tally};

use super::{Batch, Deliver, Row};
use crate::likelihood::sum_texts;
use crate::phrase::{UnitSink, tokenizer_for};
use crate::stream::note_left_out;
use crate::{Error, Evaluation, Input, Run};

pub(super) fn score_records<M: LanguageModel>(
    model: &M,
    input: Input,
    run: Run<'_>,
    deliver: &mut Deliver<'_>,
) -> Result<(), Error> {
    let mut reader = input.reader(model, run)?.by_row();
    reader.read_ahead()?;
    let mut total = Tally::default();
    run.in_order(
        reader,
        |scorer: &mut RowScorer<M::Scratch>, chunk| {
            let chunk = chunk?;
            run.observer.advance(chunk.input_bytes());
            Ok(score_chunk(model, scorer, &chunk))
        },
        |(batch, tally)| {
            // The rows before a broken one are still answered.
            deliver(&batch)?;
            total += tally?;
            Ok(())
        },
    )?;
    note_left_out(total, run);
    Ok(())
}

fn score_chunk<M: LanguageModel>(
    model: &M,
    scorer: &mut RowScorer<M::Scratch>,
    chunk: &Chunk,
) -> (Batch, Result<Tally, Error>) {
    let mut batch = Batch::default();
    let mut places = Vec::new();
    let mut rows = scorer.begin(model);
    let tally = for_each_answered(chunk, |record| {
        rows.push(record);
        places.push((batch.place(record.typed, record.origin, record.line), record.role));
    });
    let scored = rows.finish().into_iter().zip(places);
    batch.rows = scored
        .map(|(evaluation, (place, role))| Row {
            evaluation: (role == Role::Text).then_some(evaluation),
            place,
        })
        .collect();
    (batch, tally)
}

/// Visits the records that get a row of output. A broken one comes with no text, so that the rows
/// stay in step with the input.
pub(crate) fn for_each_answered(
    chunk: &Chunk,
    mut visit: impl FnMut(&Record<'_>),
) -> Result<Tally, Error> {
    chunk.for_each_row(|mut record| {
        if record.role == Role::Broken {
            record.text = "";
            record.typed = "";
        }
        if matches!(record.role, Role::Text | Role::Broken) {
            visit(&record);
        }
        Ok(())
    })
}

/// One thread's working memory for scoring records. `S` is the model's scratch.
#[derive(Default)]
pub(crate) struct RowScorer<S> {
    tokenizer: Option<Tokenizer>,
    ids: Vec<WordId>,
    scratch: S,
}

impl<S> RowScorer<S> {
    /// Begins a batch of records.
    pub(crate) fn begin<'a, M: LanguageModel<Scratch = S>>(
        &'a mut self,
        model: &'a M,
    ) -> PendingRows<'a, M, impl Lookup> {
        self.ids.clear();
        PendingRows {
            model,
            scratch: &mut self.scratch,
            tokenizer: tokenizer_for(model, &mut self.tokenizer),
            sink: UnitSink::new(model, model.lookup(|_| ()), &mut self.ids),
            ends: Vec::new(),
        }
    }
}

/// Records that wait to be scored together.
pub(crate) struct PendingRows<'a, M: LanguageModel, L> {
    model: &'a M,
    scratch: &'a mut M::Scratch,
    tokenizer: &'a mut Tokenizer,
    sink: UnitSink<'a, L>,
    /// Where the ids of each end.
    ends: Vec<usize>,
}

impl<M: LanguageModel, L: Lookup> PendingRows<'_, M, L> {
    pub(crate) fn push(&mut self, record: &Record<'_>) {
        self.sink.push_row(|sink| match record.tokens() {
            Some(tokens) => _ = self.tokenizer.token_list(&tokens, sink),
            None => self.tokenizer.row(record.text, sink),
        });
        self.ends.push(self.sink.ids.len());
    }

    /// The figures of each record. One with no token has just one, its end marker.
    pub(crate) fn finish(mut self) -> Vec<Evaluation> {
        self.sink.flush();
        let sums = sum_texts(self.model, self.scratch, self.sink.ids, &self.ends);
        sums.iter().map(|sums| sums.evaluation(self.model)).collect()
    }
}
