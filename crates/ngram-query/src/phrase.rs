//! Typed phrases to ids, and ids to what is shown for them.

use std::fmt;

use ngram_core::raw::WordLookup;
use ngram_core::text::{Token, TokenSink, Tokenizer};
use ngram_core::{Model, Vocabulary, WordId};
use serde::ser::{Serialize, SerializeMap, Serializer};

/// Which markers go around a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Markers {
    /// The phrase opens a unit: kenlm's `bos`.
    pub start: bool,
    /// The phrase closes a unit: kenlm's `eos`.
    pub end: bool,
}

impl Markers {
    /// A phrase that may stand anywhere.
    pub const NONE: Markers = Markers { start: false, end: false };
    /// A whole unit.
    pub const BOTH: Markers = Markers { start: true, end: true };
}

/// Appends the ids of `text`, read as one unit.
pub(crate) fn push_ids(
    model: &Model,
    tokenizer: &mut Tokenizer,
    text: &str,
    markers: Markers,
    ids: &mut Vec<WordId>,
) {
    let vocabulary = model.vocabulary();
    ids.extend(markers.start.then_some(vocabulary.start()));
    let mut sink = PhraseSink { lookup: WordLookup::new(vocabulary, |_: &str| ()), ids };
    tokenizer.phrase(text, &mut sink);
    sink.lookup.flush(sink.ids);
    ids.extend(markers.end.then_some(WordId::END));
}

/// The ids of `text`, read as one unit.
pub(crate) fn ids_of(model: &Model, text: &str, markers: Markers) -> Vec<WordId> {
    let mut ids = Vec::new();
    push_ids(model, &mut model.tokenizer(), text, markers, &mut ids);
    ids
}

struct PhraseSink<'a, F> {
    lookup: WordLookup<'a, F>,
    ids: &'a mut Vec<WordId>,
}

impl<F: FnMut(&str)> TokenSink for PhraseSink<'_, F> {
    #[inline(always)]
    fn token(&mut self, token: Token<'_>) {
        self.lookup.push(token, self.ids);
    }

    fn end_unit(&mut self) {}
}

/// What a model can predict. It serialises as the field `token`, which is null for the end marker,
/// and for an unknown word also as `"unknown": true`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label<'a> {
    /// A word of the model.
    Word(&'a str),
    /// A word that the model lacks: as typed, or `<unk>` where it stands for them all.
    Unknown(&'a str),
    /// The end marker.
    End,
}

impl<'a> Label<'a> {
    /// The label of `id`, with `text` for all but the end marker.
    pub(crate) fn new(vocabulary: &Vocabulary, id: WordId, text: &'a str) -> Self {
        match id {
            WordId::END => Label::End,
            _ if vocabulary.is_word(id) => Label::Word(text),
            _ if text.is_empty() => Label::Unknown("<unk>"),
            _ => Label::Unknown(text),
        }
    }

    /// The text; `None` for the end marker.
    pub fn text(&self) -> Option<&'a str> {
        match *self {
            Label::Word(text) | Label::Unknown(text) => Some(text),
            Label::End => None,
        }
    }

    /// For people: the text and what to put after it. A marker has a space in it, which no word has,
    /// so the two cannot be confused.
    #[inline]
    pub fn shown(&self) -> (&'a str, &'static str) {
        match *self {
            Label::Word(" ") => ("", "(a space)"),
            Label::Word(word) => (word, ""),
            Label::Unknown(word) => (word, " (unknown)"),
            Label::End => ("", "(the end)"),
        }
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, remark) = self.shown();
        write!(formatter, "{text}{remark}")
    }
}

impl Serialize for Label<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("token", &self.text())?;
        if matches!(self, Label::Unknown(_)) {
            fields.serialize_entry("unknown", &true)?;
        }
        fields.end()
    }
}
