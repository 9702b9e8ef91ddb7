//! What can follow a context.

use ngram_core::{Estimator, LanguageModel, State, WordId};
use serde::Serialize;

use crate::count::{context_count, count_after};
use crate::phrase::ids_of;
use crate::{Count, Label, Markers};

/// The tokens that can follow a context.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Next<'m> {
    /// The length of the context used, plus 1.
    pub order: usize,
    /// The sum of the counts of that context's continuations.
    pub context_count: u64,
    /// The most likely first.
    pub next: Vec<Continuation<'m>>,
    /// Set if pruning dropped whatever followed the full context this often or less.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_up_to: Option<u64>,
}

/// One token that can follow a context.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Continuation<'m> {
    /// The token.
    #[serde(flatten)]
    pub token: Label<'m>,
    /// How often it followed the context used.
    #[serde(flatten)]
    pub count: Count,
    /// Its probability.
    pub probability: f64,
}

/// The `limit` most likely tokens after `context`, or all that have a probability. `start` says
/// that the context opens a unit.
///
/// The time grows with the context's continuations or, for a method that gives every word a
/// probability, with the vocabulary.
pub fn next<'m>(
    estimator: &Estimator<'m>,
    context: &str,
    start: bool,
    limit: Option<usize>,
) -> Next<'m> {
    let model = estimator.model();
    let vocabulary = model.vocabulary();
    let mut state = State::empty(model, estimator.order());
    for id in ids_of(model, context, Markers { start, end: false }) {
        state.advance(model, id);
    }

    let mut ranked = Vec::new();
    estimator.distribution(&state, &mut ranked);
    let likelier = |a: &(WordId, f64), b: &(WordId, f64)| {
        b.1.total_cmp(&a.1).then(a.0.tie_rank().cmp(&b.0.tie_rank()))
    };
    if let Some(limit) = limit.filter(|&limit| limit < ranked.len()) {
        ranked.select_nth_unstable_by(limit, likelier);
        ranked.truncate(limit);
    }
    ranked.sort_unstable_by(likelier);

    let length =
        if estimator.uses_only_full_context() { state.history() } else { state.context_length() };
    let state = state.suffixes(model);
    let context = state.contexts().get(length);
    let continuation = |(id, probability)| Continuation {
        token: Label::new(vocabulary, id, vocabulary.word(id)),
        count: count_after(estimator, length, id, state.ngrams(model, id).nth(length)),
        probability,
    };
    Next {
        order: length + 1,
        context_count: context.map_or(0, |context| context_count(estimator, length, context.node)),
        next: ranked.into_iter().map(continuation).collect(),
        dropped_up_to: Some(model.settings().threshold(state.history() + 1)).filter(|&t| t > 0),
    }
}
