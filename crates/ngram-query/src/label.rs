//! What is shown for a predicted token.

use std::fmt;

use ngram_core::text::{END_MARKER, START_MARKER, UNKNOWN_WORD};
use ngram_core::{Lexicon, WordId};
use serde::Serialize;

/// What a model can predict. It serialises as the field `token`, which is null for the end marker,
/// and for an unknown word also as `"unknown": true`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "LabelFields")]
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
    pub(crate) fn new(model: &impl Lexicon, id: WordId, text: &'a str) -> Self {
        match id {
            WordId::END => Label::End,
            _ if model.is_word(id) => Label::Word(text),
            _ if text.is_empty() => Label::Unknown(UNKNOWN_WORD),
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

    /// The text for people. That of the end marker has a space in it, so no word looks like it.
    #[inline]
    pub fn shown(&self) -> &'a str {
        match self.text() {
            Some(" ") => "(a space)",
            Some(text) => text,
            None => "(the end)",
        }
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remark = if matches!(self, Label::Unknown(_)) { " (unknown)" } else { "" };
        write!(formatter, "{}{remark}", self.shown())
    }
}

#[derive(Serialize)]
struct LabelFields<'a> {
    token: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unknown: bool,
}

impl<'a> From<Label<'a>> for LabelFields<'a> {
    fn from(label: Label<'a>) -> Self {
        LabelFields { token: label.text(), unknown: matches!(label, Label::Unknown(_)) }
    }
}

/// The text of a word, or the spelling that ARPA files have for a marker or the unknown word.
pub fn spelling(model: &impl Lexicon, id: WordId) -> &str {
    match id {
        WordId::END => END_MARKER,
        _ if id == model.unknown() => UNKNOWN_WORD,
        _ if id == model.start() => START_MARKER,
        _ => model.word(id),
    }
}
