//! `--remove` and `--containing`, on whole documents and on streams.

mod overrun;
mod phrases;
mod remove;

use std::borrow::Cow;

use ngram_text::{TextSettings, Tokenizer, Unit};

use crate::decode::TextStream;
use crate::{Error, ReadOptions, Result};
pub(crate) use phrases::PhraseSearch;
use remove::Removal;

pub(crate) struct Filters {
    removals: Vec<Removal>,
    phrases: Vec<Vec<String>>,
    /// How phrases, and the documents searched for them, are tokenised.
    folded: TextSettings,
}

impl Filters {
    pub fn new(options: &ReadOptions, text: TextSettings) -> Result<Self> {
        let folded = TextSettings { lowercase: true, unit: Unit::Document, ..text };
        let mut phrases = Vec::new();
        for phrase in &options.containing {
            let tokens = Tokenizer::new(folded).split(phrase);
            if tokens.is_empty() {
                return Err(Error::usage(format_args!("--containing {phrase:?} has no tokens")));
            }
            phrases.push(tokens);
        }
        let mut removals = Vec::new();
        if !options.remove.is_empty() {
            // So that a pattern matches the same whatever the file's line ends are.
            removals.push(Removal::new(r"\r\n?", '\n')?);
        }
        for pattern in &options.remove {
            removals.push(Removal::new(pattern, ' ')?);
        }
        Ok(Self { removals, phrases, folded })
    }

    /// `text` with `--remove` applied.
    pub fn removing<'a>(&'a self, text: Box<dyn TextStream + 'a>) -> Box<dyn TextStream + 'a> {
        self.removals.iter().fold(text, |text, removal| removal.stream(text))
    }

    /// The memory for filtering a stream, of which `waiting` bytes may wait for the phrases.
    pub fn stream_bytes(&self, waiting: usize) -> u64 {
        let waiting = if self.phrases.is_empty() { 0 } else { waiting };
        (waiting + self.removals.len() * remove::STREAM_BYTES) as u64
    }

    /// A search for the `--containing` phrases, if there are any.
    pub fn search(&self) -> Option<PhraseSearch<'_>> {
        (!self.phrases.is_empty()).then(|| PhraseSearch::new(&self.phrases, self.folded))
    }
}

/// Applies the filters to whole documents.
pub(crate) struct Sieve<'a> {
    removals: &'a [Removal],
    search: Option<PhraseSearch<'a>>,
}

impl<'a> Sieve<'a> {
    pub fn new(filters: &'a Filters) -> Self {
        Self { removals: &filters.removals, search: filters.search() }
    }

    /// What is left of a document, or `None` if it is dropped.
    #[inline]
    pub fn sift<'t>(&mut self, text: &'t str) -> Option<Cow<'t, str>> {
        let text: Cow<str> =
            self.removals.iter().fold(text.into(), |text, removal| removal.whole(text));
        if let Some(search) = &mut self.search {
            search.restart();
            return search.feed_whole(&text).then_some(text);
        }
        Some(text)
    }
}
