//! The counts and the arithmetic behind each token's probability.

mod arithmetic;

use std::io;

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Sampling, Suffixes};
use ngram_core::{Estimator, LanguageModel, Lexicon, WordId};
use serde::Serialize;

use crate::count::{context_count, count_after, count_or_null};
use crate::stream::{Passage, stream};
use crate::{Count, Error, Input, Label, Run};

/// One token of a text, scored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Step<'a> {
    /// The token.
    #[serde(flatten)]
    pub token: Label<'a>,
    /// The length of the n-gram whose counts are shown: the one that `fallback`, `none` or `add-k`
    /// divides, and otherwise the longest that the model has.
    pub order: usize,
    /// How often that n-gram was seen, if the model has counts. All unknown words count as one.
    #[serde(flatten, serialize_with = "count_or_null")]
    pub count: Option<Count>,
    /// The sum of the counts of its context's continuations, likewise.
    pub context_count: Option<u64>,
    /// The token's probability; null in JSON if it is 0.
    #[serde(serialize_with = "null_if_zero")]
    pub probability: f64,
    /// Minus the base-2 logarithm of the probability.
    pub surprisal: f64,
    /// The number of the token's unit in the text, from 0.
    pub unit: u64,
    /// The number of the token in its unit, from 0.
    pub position: u64,
    /// The probability as an expression, from the longest context down, with rounded numbers. As in
    /// `(3 - 1.4)/46 + 0.52 * (...)`, each context has its discounted count over its total, and then
    /// its back-off weight times what the shorter contexts give.
    pub arithmetic: &'a str,
}

fn null_if_zero<S: serde::Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    (*value != 0.0).then_some(value).serialize(serializer)
}

/// Scores a text and passes its tokens and end markers to `each`, in order.
pub fn explain<M: LanguageModel>(
    model: &M,
    input: Input,
    run: Run<'_>,
    mut each: impl FnMut(Step<'_>) -> io::Result<()> + Send,
) -> Result<(), Error> {
    let work = |_: &mut M::Scratch, passage| {
        let mut explained = Explained::default();
        match model.estimator() {
            Some(estimator) => accelerated(
                #[inline(always)]
                || explained.add_from_counts(estimator, &passage),
            ),
            None => explained.add_from_probabilities(model, &passage),
        }
        (passage, explained)
    };
    let mut unit = 0;
    let mut position = 0;
    stream(model, input, run, work, |(passage, explained)| {
        let arithmetic = str::from_utf8(&explained.arithmetic).expect("it is ASCII");
        let tokens = passage.tokens(model).filter(|&(id, _)| id != model.start());
        for ((id, text), (figures, at)) in tokens.zip(explained.figures()) {
            let step = Step {
                token: Label::new(model, id, text),
                order: figures.order,
                count: figures.counts.map(|counts| counts.0),
                context_count: figures.counts.map(|counts| counts.1),
                probability: figures.probability,
                // Subtracting from 0 gives a certain token 0, where negating gives -0.
                surprisal: 0.0 - figures.probability.log2(),
                unit,
                position,
                arithmetic: &arithmetic[at],
            };
            each(step).map_err(Error::Output)?;
            unit += u64::from(id == WordId::END);
            position = if id == WordId::END { 0 } else { position + 1 };
        }
        Ok(())
    })
}

/// What a thread finds for the tokens and end markers that are a passage's own.
#[derive(Default)]
struct Explained {
    figures: Vec<Figures>,
    arithmetic: Vec<u8>,
}

struct Figures {
    probability: f64,
    order: usize,
    /// Of the n-gram, and of its context's continuations.
    counts: Option<(Count, u64)>,
    /// Where its text ends in [`Explained::arithmetic`].
    arithmetic_end: usize,
}

impl Explained {
    /// The figures of each token, with the place of its arithmetic.
    fn figures(&self) -> impl Iterator<Item = (&Figures, std::ops::Range<usize>)> {
        let mut start = 0;
        self.figures.iter().map(move |figures| {
            (figures, std::mem::replace(&mut start, figures.arithmetic_end)..figures.arithmetic_end)
        })
    }

    #[inline(always)]
    fn add_from_counts(&mut self, estimator: &Estimator<'_>, passage: &Passage) {
        let model = estimator.model();
        let mut suffixes = Suffixes::empty(model, estimator.order());
        for (at, &id) in passage.ids.iter().enumerate() {
            if id == model.start() {
                suffixes = Suffixes::start(model, estimator.order());
                continue;
            }
            let ngrams = suffixes.all_ngrams(model, id);
            if at >= passage.carried {
                let contexts = suffixes.contexts();
                let history = suffixes.history();
                let length = if estimator.uses_only_full_context() {
                    history
                } else if estimator.sampling() == Sampling::LongestContext {
                    contexts.len() - 1
                } else {
                    ngrams.len().saturating_sub(1)
                };
                let count = count_after(model, length, id, ngrams.get(length).copied());
                let total = contexts.get(length).map_or(0, |&at| context_count(model, length, at));
                let probability =
                    estimator.probability_of_ngrams(contexts, history, ngrams.iter().copied());
                arithmetic::push_recurrence(estimator, &suffixes, &ngrams, &mut self.arithmetic);
                self.push(probability, length + 1, Some((count, total)));
            }
            suffixes.advance_by(model, &ngrams);
        }
    }

    fn add_from_probabilities(&mut self, model: &impl LanguageModel, passage: &Passage) {
        for (at, &id) in passage.ids.iter().enumerate().skip(passage.carried) {
            if id == model.start() {
                continue;
            }
            let window = &passage.ids[at.saturating_sub(model.order().get() - 1)..at];
            let opening = window.iter().rposition(|&id| id == model.start()).unwrap_or(0);
            let context = &window[opening..];
            let after = |length: usize| {
                model.step(&model.state_after(&context[context.len() - length..]), id).0
            };
            let score = after(context.len());
            let order = usize::from(score.matched).clamp(1, context.len() + 1);
            let backed_off = (order - 1..=context.len()).rev().map(|at| after(at).probability());
            arithmetic::push_backoffs(backed_off, &mut self.arithmetic);
            self.push(score.probability(), order, None);
        }
    }

    fn push(&mut self, probability: f64, order: usize, counts: Option<(Count, u64)>) {
        let arithmetic_end = self.arithmetic.len();
        self.figures.push(Figures { probability, order, counts, arithmetic_end });
    }
}
