//! What can follow a context.

mod likeliest;

use ngram_core::raw::Suffixes;
use ngram_core::text::END_MARKER;
use ngram_core::{Estimator, LanguageModel, Lexicon, WordId};
use serde::Serialize;

use self::likeliest::{Candidate, likeliest};
use crate::count::{context_count, count_after, count_or_null};
use crate::phrase::PhraseIds;
use crate::{AsPhrase, Count, Error, Label, Markers, Phrase};

/// For more tokens than this, listing the whole distribution is faster than searching it.
const MOST_SEARCHED: usize = 1000;

/// The tokens that can follow a context.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Next<'m> {
    /// The length of the context used, plus 1. Without counts: the longest n-gram that the model
    /// has for a token listed.
    pub order: usize,
    /// The sum of the counts of that context's continuations, if the model has counts.
    pub context_count: Option<u64>,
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
    /// How often it followed the context used, if the model has counts.
    #[serde(flatten, serialize_with = "count_or_null")]
    pub count: Option<Count>,
    /// Its probability.
    pub probability: f64,
}

/// The `limit` most likely tokens after `context`, or all that have a probability. `start` says
/// that the context opens a unit.
pub fn next<'m>(
    model: &'m impl LanguageModel,
    context: &(impl AsPhrase + ?Sized),
    start: bool,
    limit: Option<usize>,
) -> Result<Next<'m>, Error> {
    next_with_prefix(model, context, start, "", limit)
}

/// As [`next`], among the words that begin with `prefix`. They keep their probabilities.
pub fn next_with_prefix<'m>(
    model: &'m impl LanguageModel,
    context: &(impl AsPhrase + ?Sized),
    start: bool,
    prefix: &str,
    limit: Option<usize>,
) -> Result<Next<'m>, Error> {
    let ids = PhraseIds::new(model, context.as_phrase(), Markers { start, end: false }).ids;
    let prefix = as_the_model_spells(model, prefix);
    let limit = limit.unwrap_or(usize::MAX);
    let next = match model.estimator() {
        Some(estimator) => from_counts(model, estimator, &ids, &prefix, limit),
        None => from_probabilities(model, &ids, &prefix, limit),
    };
    model.check()?;
    Ok(next)
}

/// The probability of one `word`, or of `</s>`, after `context`, which may open with `<s>`.
pub fn probability(
    model: &impl LanguageModel,
    word: &(impl AsPhrase + ?Sized),
    context: &(impl AsPhrase + ?Sized),
) -> Result<f64, Error> {
    let ids = match word.as_phrase() {
        Phrase::Text(END_MARKER) => vec![WordId::END],
        word => PhraseIds::new(model, word, Markers::NONE).ids,
    };
    let [id] = ids[..] else {
        let word = match word.as_phrase() {
            Phrase::Text(text) => text.into(),
            Phrase::Tokens(tokens) => tokens.join(" "),
        };
        return Err(Error::NotOneToken { word, tokens: ids.len() });
    };
    let state = model.state_after(&PhraseIds::new(model, context.as_phrase(), Markers::NONE).ids);
    let probability = probability_of(model, &state, id);
    model.check()?;
    Ok(probability)
}

/// The probability of `id` after `state`. The start marker follows nothing.
pub(crate) fn probability_of<M: LanguageModel>(model: &M, state: &M::State, id: WordId) -> f64 {
    if id == model.start() { 0.0 } else { model.step(state, id).0.probability() }
}

/// `prefix` in the case and with the apostrophes that the model's words have.
fn as_the_model_spells(model: &impl Lexicon, prefix: &str) -> String {
    match &mut model.tokenizer().split(prefix)[..] {
        [token] if token.chars().count() == prefix.chars().count() => std::mem::take(token),
        _ if model.text_rules().lowercase => prefix.to_lowercase(),
        _ => prefix.into(),
    }
}

fn from_counts<'m>(
    lexicon: &'m impl Lexicon,
    estimator: &Estimator<'_>,
    ids: &[WordId],
    prefix: &str,
    limit: usize,
) -> Next<'m> {
    let model = estimator.model();
    let mut suffixes = Suffixes::empty(model, estimator.order());
    for &id in ids {
        suffixes.advance(model, id);
    }
    let ranked = if prefix.is_empty() && limit > MOST_SEARCHED {
        first_of_distribution(estimator, &suffixes.state(), limit)
    } else {
        likeliest(estimator, &suffixes, prefix, limit)
    };
    let length = match estimator.uses_only_full_context() {
        true => suffixes.history(),
        false => suffixes.contexts().len() - 1,
    };
    let continuation = |Candidate { id, probability }| Continuation {
        token: Label::new(lexicon, id, lexicon.word(id)),
        count: Some(count_after(model, length, id, suffixes.ngrams(model, id).nth(length))),
        probability,
    };
    let context = suffixes.contexts().get(length);
    let threshold = model.settings().threshold(suffixes.history() + 1);
    Next {
        order: length + 1,
        context_count: Some(context.map_or(0, |&context| context_count(model, length, context))),
        next: ranked.into_iter().map(continuation).collect(),
        dropped_up_to: (threshold > 0).then_some(threshold),
    }
}

fn from_probabilities<'m>(
    model: &'m impl LanguageModel,
    ids: &[WordId],
    prefix: &str,
    limit: usize,
) -> Next<'m> {
    let state = model.state_after(ids);
    let ranked = if prefix.is_empty() {
        first_of_distribution(model, &state, limit)
    } else {
        let completions = model.predicted_ids().filter(|&id| model.word(id).starts_with(prefix));
        first_of(completions.map(|id| (id, probability_of(model, &state, id))), limit)
    };
    let matched = ranked.iter().map(|candidate| model.step(&state, candidate.id).0.matched);
    let order = matched.fold(1, u8::max).into();
    let continuation = |Candidate { id, probability }| Continuation {
        token: Label::new(model, id, model.word(id)),
        count: None,
        probability,
    };
    let next = ranked.into_iter().map(continuation).collect();
    Next { order, context_count: None, next, dropped_up_to: None }
}

fn first_of_distribution<M: LanguageModel>(
    model: &M,
    state: &M::State,
    limit: usize,
) -> Vec<Candidate> {
    let mut listed = Vec::new();
    model.distribution(state, &mut listed);
    first_of(listed.into_iter(), limit)
}

/// The `limit` likeliest of `tokens` that are possible, in order.
fn first_of(tokens: impl Iterator<Item = (WordId, f64)>, limit: usize) -> Vec<Candidate> {
    let possible = tokens.filter(|&(_, probability)| probability > 0.0);
    let mut ranked: Vec<_> =
        possible.map(|(id, probability)| Candidate { id, probability }).collect();
    if limit < ranked.len() {
        ranked.select_nth_unstable(limit);
        ranked.truncate(limit);
    }
    ranked.sort_unstable();
    ranked
}
