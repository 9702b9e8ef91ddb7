//! How often the corpus has a phrase.

use std::fmt;

use ngram_core::raw::{Context, CountKind, Node, Suffixes};
use ngram_core::{Model, WordId};
use serde::{Serialize, Serializer};

use crate::phrase::PhraseIds;
use crate::search::is_pattern;
use crate::{AsPhrase, Error, Markers, Phrase};

/// How often something was seen. It serialises as the field `count`, or as a null `count` and
/// `at_most`; it prints as `7` or `<=2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "CountFields")]
pub enum Count {
    /// Exactly this often.
    Exact(u64),
    /// This often or less, perhaps never: pruning or a limited vocabulary may have dropped it.
    AtMost(u64),
}

impl Count {
    /// A count from 0 to `most`.
    pub(crate) fn up_to(most: u64) -> Count {
        if most == 0 { Count::Exact(0) } else { Count::AtMost(most) }
    }

    /// The count of an n-gram of `ngram_length` tokens that the model lacks.
    fn absent(model: &Model, ngram_length: usize) -> Count {
        Count::up_to(model.settings().threshold(ngram_length))
    }

    /// The most that it can be.
    pub fn most(self) -> u64 {
        let (Count::Exact(most) | Count::AtMost(most)) = self;
        most
    }

    /// The count, if it is known.
    pub fn exact(self) -> Option<u64> {
        matches!(self, Count::Exact(_)).then_some(self.most())
    }
}

impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Count::Exact(count) => count.fmt(formatter),
            Count::AtMost(most) => formatter.pad(&format!("<={most}")),
        }
    }
}

#[derive(Default, Serialize)]
struct CountFields {
    count: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at_most: Option<u64>,
}

impl From<Count> for CountFields {
    fn from(count: Count) -> CountFields {
        let at_most = count.exact().is_none().then_some(count.most());
        CountFields { count: count.exact(), at_most }
    }
}

/// Gives a model without counts the same fields, with a null `count`.
pub(crate) fn count_or_null<S: Serializer>(
    count: &Option<Count>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    count.map(CountFields::from).unwrap_or_default().serialize(serializer)
}

/// How often the corpus has `phrase`. It takes a few searches for each token.
///
/// A phrase longer than the order is an error, and so is one of which the tokenizer keeps nothing.
/// A blank one counts 0, or the units if it has one marker.
pub fn count(
    model: &Model,
    phrase: &(impl AsPhrase + ?Sized),
    markers: Markers,
) -> Result<Count, Error> {
    let count = count_phrase(model, phrase.as_phrase(), markers);
    model.check()?;
    count
}

fn count_phrase(model: &Model, phrase: Phrase<'_>, markers: Markers) -> Result<Count, Error> {
    // Where the tokenizer drops `*`, the words around it would be counted as neighbours.
    if is_pattern(model, &phrase) && model.tokenizer().split("*").is_empty() {
        return Ok(Count::Exact(0));
    }
    let typed = PhraseIds::new(model, phrase, markers);
    let has_typed_marker = || !PhraseIds::new(model, phrase, Markers::NONE).ids.is_empty();
    if typed.words() == 0 && !phrase.is_blank() && !has_typed_marker() {
        return Err(Error::EmptyPhrase { tokenizer: model.settings().text.tokenizer_name() });
    }
    check_length(model, typed.ids.len(), typed.markers)?;
    let count = count_ids(model, &typed.ids);
    if typed.has_lacking_word {
        return Ok(Count::up_to(count.most().min(dropped_word_bound(model))));
    }
    Ok(count)
}

/// Refuses a phrase of more `tokens` than the model's n-grams have.
pub(crate) fn check_length(model: &Model, tokens: usize, markers: Markers) -> Result<(), Error> {
    let order = model.order();
    if tokens > order.get() {
        return Err(Error::PhraseTooLong { tokens, has_markers: markers != Markers::NONE, order });
    }
    Ok(())
}

/// The count of an n-gram, in which all unknown words are one.
pub(crate) fn count_ids(model: &Model, ids: &[WordId]) -> Count {
    let mut suffixes = Suffixes::empty(model, model.order());
    let mut whole = None;
    for (before, &id) in ids.iter().enumerate() {
        let longest = suffixes.advance(model, id);
        let matched = longest.map_or(0, |(length, _)| length);
        // A part is missing, and no pruning can be the cause.
        if matched <= before && model.settings().threshold(matched + 1) == 0 {
            return Count::Exact(0);
        }
        whole = longest.filter(|_| matched == ids.len());
    }
    match whole {
        Some((length, node)) => Count::Exact(model.raw_count(length, node)),
        None => Count::absent(model, ids.len()),
    }
}

/// The most often that the corpus can have had a word that the model lacks.
pub(crate) fn dropped_word_bound(model: &Model) -> u64 {
    let vocabulary = model.vocabulary();
    let count = |id| model.unigram(id).map_or(0, |node| model.raw_count(1, node));
    let all_dropped = count(vocabulary.unknown());
    let rarest_kept = count(WordId(vocabulary.words()));
    match model.settings().max_vocab {
        _ if model.settings().has_fixed_vocabulary => all_dropped,
        Some(most) if vocabulary.words() >= most => all_dropped.min(rarest_kept),
        _ => 0,
    }
}

/// The sum of the counts of the kept continuations of `context`.
#[inline(always)]
pub(crate) fn context_count(model: &Model, context_length: usize, context: Context) -> u64 {
    if context_length == 0 {
        model.child_counts(0, context, CountKind::Raw).total
    } else if model.settings().threshold(context_length + 1) == 0 {
        model.raw_count(context_length, context.node)
    } else {
        model.levels()[context_length].sum(context.children, CountKind::Raw)
    }
}

/// How often `word` followed a context. `ngram` is the two together, if the model has it.
#[inline(always)]
pub(crate) fn count_after(
    model: &Model,
    context_length: usize,
    word: WordId,
    ngram: Option<Node>,
) -> Count {
    match ngram {
        Some(node) => Count::Exact(model.raw_count(context_length + 1, node)),
        None if model.unigram(word).is_none() => Count::Exact(0),
        None => Count::absent(model, context_length + 1),
    }
}
