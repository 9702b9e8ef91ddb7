//! The perplexity of a text.

use ngram_core::LanguageModel;

use crate::likelihood::{Adder, Sums};
use crate::stream::{Passage, stream};
use crate::{Error, Evaluation, Input, Run};

/// Scores a text, streamed, on all threads. A text with no tokens is an error.
pub fn evaluate<M: LanguageModel>(
    model: &M,
    input: Input,
    run: Run<'_>,
) -> Result<Evaluation, Error> {
    let mut total = Sums::default();
    let work = |scratch: &mut M::Scratch, passage: Passage| {
        let mut adder = Adder::new(model);
        passage.score(scratch, model, |id, score| adder.add(id, score));
        adder.take()
    };
    stream(model, input, run, work, |sums| {
        total += sums;
        Ok(())
    })?;
    Ok(total.evaluation(model))
}
