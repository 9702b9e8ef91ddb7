//! Tokens and markers by name, apart from any model's ids.

use ngram_core::{Model, WordId};

/// A word or a marker.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// A word of the vocabulary.
    Word(String),
    /// Any other word.
    Unknown,
    /// The end marker.
    End,
    /// The start marker.
    Start,
}

impl Symbol {
    /// Its id in `model`.
    pub fn id(&self, model: &Model) -> WordId {
        let vocabulary = model.vocabulary();
        match self {
            Symbol::Word(word) => vocabulary.id(word),
            Symbol::Unknown => vocabulary.unknown(),
            Symbol::End => WordId::END,
            Symbol::Start => vocabulary.start(),
        }
    }

    /// What `id` stands for in `model`.
    pub fn of(model: &Model, id: WordId) -> Symbol {
        let vocabulary = model.vocabulary();
        match id {
            WordId::END => Symbol::End,
            _ if id == vocabulary.unknown() => Symbol::Unknown,
            _ if id == vocabulary.start() => Symbol::Start,
            _ => Symbol::Word(vocabulary.word(id).into()),
        }
    }
}
