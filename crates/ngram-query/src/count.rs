//! How often the corpus has a phrase.

use std::fmt;

use ngram_core::raw::{Counts, Node};
use ngram_core::{Estimator, Model, State, WordId};
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::phrase::ids_of;
use crate::{Error, Markers};

/// How often something was seen. It serialises as the field `count`, or as a null `count` and
/// `at_most`; it prints as `7` or `<=2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// Exactly this often.
    Exact(u64),
    /// This often or less, perhaps never: `--prune` or `--max-vocab` may have dropped it.
    AtMost(u64),
}

impl Count {
    /// A count from 0 to `most`.
    pub(crate) fn up_to(most: u64) -> Count {
        if most == 0 { Count::Exact(0) } else { Count::AtMost(most) }
    }

    /// The count of an n-gram of `length` tokens that the model lacks.
    fn absent(model: &Model, length: usize) -> Count {
        Count::up_to(model.settings().threshold(length))
    }

    /// The most that it can be.
    pub fn most(self) -> u64 {
        let (Count::Exact(most) | Count::AtMost(most)) = self;
        most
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

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        match self {
            Count::Exact(count) => fields.serialize_entry("count", count)?,
            Count::AtMost(most) => {
                fields.serialize_entry("count", &None::<u64>)?;
                fields.serialize_entry("at_most", most)?;
            }
        }
        fields.end()
    }
}

/// How often the corpus has `phrase`. It takes a few searches for each token.
///
/// A phrase longer than the order is an error, and so is one of which the tokenizer keeps nothing.
/// A blank one counts 0, or the units if it has one marker.
pub fn count(model: &Model, phrase: &str, markers: Markers) -> Result<Count, Error> {
    let ids = ids_of(model, phrase, markers);
    let marker_count = usize::from(markers.start) + usize::from(markers.end);
    if ids.len() == marker_count && !phrase.trim().is_empty() {
        return Err(Error::Usage(format!(
            "the phrase has no token for this model, which was built with --tokens {}",
            model.settings().text.tokens
        )));
    }
    if ids.len() > model.order().get() {
        return Err(Error::Usage(format!(
            "the phrase has {} tokens{}, and the model's order is {}: shorten it, or build a \
             model of a higher order",
            ids.len(),
            if marker_count > 0 { " with its markers" } else { "" },
            model.order()
        )));
    }

    let mut state = State::empty(model, model.order());
    let mut whole = None;
    for (before, &id) in ids.iter().enumerate() {
        let found = state.advance(model, id);
        let length = found.map_or(0, |(length, _)| length);
        // A part is missing, and no pruning can be the cause.
        if length <= before && model.settings().threshold(length + 1) == 0 {
            return Ok(Count::Exact(0));
        }
        whole =
            found.filter(|_| length == ids.len()).map(|(_, node)| model.raw_count(length, node));
    }
    let count = whole.map_or(Count::absent(model, ids.len()), Count::Exact);
    if ids.contains(&model.vocabulary().unknown()) {
        return Ok(Count::up_to(count.most().min(dropped_word_bound(model))));
    }
    Ok(count)
}

/// The most often that a word outside the vocabulary can have been seen: as often as the rarest
/// word kept, if `--max-vocab` dropped any.
pub(crate) fn dropped_word_bound(model: &Model) -> u64 {
    let vocabulary = model.vocabulary();
    let count = |id| model.unigram(id).map_or(0, |node| model.raw_count(1, node));
    count(vocabulary.unknown()).min(count(WordId(vocabulary.words())))
}

/// The sum of the counts of the kept continuations of `context`, which has `length` tokens.
#[inline(always)]
pub(crate) fn context_count(estimator: &Estimator<'_>, length: usize, context: Node) -> u64 {
    let model = estimator.model();
    match length {
        0 => model.summary(0, model.root(), Counts::Raw).total,
        _ if model.settings().threshold(length + 1) == 0 => {
            estimator.model().raw_count(length, context)
        }
        _ => model.levels()[length].sum(model.context(length, context).children, Counts::Raw),
    }
}

/// How often `word` followed a context of `length` tokens. `found` is their n-gram.
#[inline(always)]
pub(crate) fn count_after(
    estimator: &Estimator<'_>,
    length: usize,
    word: WordId,
    found: Option<Node>,
) -> Count {
    match found {
        Some(node) => Count::Exact(estimator.model().raw_count(length + 1, node)),
        None if estimator.model().unigram(word).is_none() => Count::Exact(0),
        None => Count::absent(estimator.model(), length + 1),
    }
}
