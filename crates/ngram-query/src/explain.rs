//! The counts behind each token's probability.

use std::io;

use ngram_core::{Estimator, Smoothing, State};
use serde::Serialize;

use crate::count::{context_count, count_after};
use crate::next::context_length;
use crate::stream::{Passage, Scores, stream};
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
    let work = |scores: &mut Scores, passage| (steps(estimator, scores, &passage), passage);
    stream(estimator.model(), input, run, work, |(steps, passage)| {
        let mut tokens = passage.tokens(vocabulary).zip(steps);
        let shown = tokens.try_for_each(|((id, text), step)| match step {
            Some(step) => each(Step { token: Label::new(vocabulary, id, text), ..step }),
            None => Ok(()),
        });
        shown.map_err(Error::Output)
    })
}

/// A step, not yet labelled, for each of the passage's own ids; `None` for a start marker.
fn steps(
    estimator: &Estimator<'_>,
    scores: &mut Scores,
    passage: &Passage,
) -> Vec<Option<Step<'static>>> {
    let model = estimator.model();
    let mut state = State::empty(model, estimator.order());
    let scored = passage.ids.iter().zip(scores.of(estimator, &passage.ids));
    let steps = scored.map(|(&id, score)| {
        if id == model.vocabulary().start() {
            state = State::start(model, estimator.order());
            return None;
        }
        let length = match estimator.smoothing() {
            Smoothing::Fallback | Smoothing::None => context_length(estimator, &state),
            Smoothing::Mix | Smoothing::KneserNey => usize::from(score.matched.saturating_sub(1)),
        };
        let step = Step {
            token: Label::End,
            order: length + 1,
            count: count_after(model, &state, length, id),
            context_count: context_count(model, &state, length),
            probability: score.probability,
        };
        state.advance(model, id);
        Some(step)
    });
    steps.skip(passage.carried).collect()
}
