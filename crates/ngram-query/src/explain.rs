//! The counts behind each token's probability.

use std::io;

use ngram_core::raw::cpu::accelerated;
use ngram_core::{Estimator, Scorer, Smoothing};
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
    let work = |scorer: &mut Scorer, passage| (figures(estimator, scorer, &passage), passage);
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
fn figures(estimator: &Estimator<'_>, scorer: &mut Scorer, passage: &Passage) -> Vec<Figures> {
    let (model, longest) = (estimator.model(), estimator.order().get() as u8 - 1);
    let mut all = Vec::with_capacity(passage.own().len());
    let mut history = longest.min(passage.carried as u8);
    accelerated(
        #[inline(always)]
        || {
            passage.score(
                scorer,
                estimator,
                #[inline(always)]
                |id, score, trace| {
                    let (length, context) = match estimator.smoothing() {
                        Smoothing::Fallback => (score.context, Some(trace.context)),
                        Smoothing::None => {
                            (history, (score.context == history).then_some(trace.context))
                        }
                        Smoothing::Mix | Smoothing::KneserNey => {
                            (score.matched.saturating_sub(1), Some(trace.prefix))
                        }
                    };
                    let found = (score.matched > length).then_some(trace.matched);
                    let count = count_after(estimator, length.into(), id, found);
                    all.push(Figures {
                        probability: score.probability,
                        count: count.most(),
                        context_count: match context {
                            Some(context) => context_count(estimator, length.into(), context),
                            None => 0,
                        },
                        order: length + 1,
                        is_exact: matches!(count, Count::Exact(_)),
                    });
                    history =
                        longest.min(if id == model.vocabulary().start() { 1 } else { history + 1 });
                },
            )
        },
    );
    all
}
