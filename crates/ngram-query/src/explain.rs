//! The counts behind each token's probability.

use std::io;

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Sampling, Suffixes};
use ngram_core::{Estimator, Scorer};
use serde::Serialize;

use crate::count::{context_count, count_after};
use crate::stream::{Passage, stream};
use crate::{Count, Error, Input, Label, Run};

/// One token of a text, scored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Step<'a> {
    /// The token.
    #[serde(flatten)]
    pub token: Label<'a>,
    /// The length of the n-gram whose counts are shown: the one that `fallback` or `none` divides,
    /// and for the other methods the longest that the model has.
    pub order: usize,
    /// How often that n-gram was seen. All unknown words count as one.
    #[serde(flatten)]
    pub count: Count,
    /// The sum of the counts of its context's continuations.
    pub context_count: u64,
    /// The token's probability; null in JSON if it is 0.
    #[serde(serialize_with = "null_if_zero")]
    pub probability: f64,
}

fn null_if_zero<S: serde::Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    (*value != 0.0).then_some(value).serialize(serializer)
}

/// Scores a text and passes its tokens and end markers to `each`, in order.
pub fn explain(
    estimator: &Estimator<'_>,
    input: Input,
    run: Run<'_>,
    mut each: impl FnMut(Step<'_>) -> io::Result<()> + Send,
) -> Result<(), Error> {
    let vocabulary = estimator.model().vocabulary();
    let work = |_: &mut Scorer, passage| (figures(estimator, &passage), passage);
    stream(estimator, input, run, work, |(figures, passage)| {
        for ((id, text), figures) in passage.tokens(vocabulary).zip(figures) {
            let Figures { probability, count, context_count, order, is_exact } = figures;
            if id != vocabulary.start() {
                let token = Label::new(vocabulary, id, text);
                let count = if is_exact { Count::Exact(count) } else { Count::AtMost(count) };
                each(Step { token, order: order.into(), count, context_count, probability })
                    .map_err(Error::Output)?;
            }
        }
        Ok(())
    })
}

/// A [`Step`] without its token, in half the memory.
struct Figures {
    probability: f64,
    count: u64,
    context_count: u64,
    order: u8,
    is_exact: bool,
}

/// The figures of each of the passage's own ids.
fn figures(estimator: &Estimator<'_>, passage: &Passage) -> Vec<Figures> {
    let model = estimator.model();
    let mut all = Vec::with_capacity(passage.ids.len());
    let mut suffixes = Suffixes::empty(model, estimator.order());
    for &id in &passage.ids {
        if id == model.vocabulary().start() {
            suffixes = Suffixes::empty(model, estimator.order());
        }
        let ngrams = accelerated(
            #[inline(always)]
            || suffixes.all_ngrams(model, id),
        );
        let contexts = suffixes.contexts();
        let length = if estimator.uses_only_full_context() {
            suffixes.history()
        } else if estimator.sampling() == Sampling::LongestContext {
            contexts.len() - 1
        } else {
            ngrams.len().saturating_sub(1)
        };
        let count = count_after(estimator, length, id, ngrams.get(length).copied());
        all.push(Figures {
            probability: estimator.probability_of_ngrams(
                contexts,
                suffixes.history(),
                ngrams.iter().copied(),
            ),
            count: count.most(),
            context_count: contexts
                .get(length)
                .map_or(0, |context| context_count(estimator, length, context.node)),
            order: length as u8 + 1,
            is_exact: matches!(count, Count::Exact(_)),
        });
        suffixes.advance_by(model, &ngrams);
    }
    all.split_off(passage.carried)
}
