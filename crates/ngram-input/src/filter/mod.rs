//! `extract`, `remove` and `containing`, on whole documents and on streams.

mod extract;
mod kept_lines;
mod overrun;
mod pattern;
mod phrases;
mod remove;

use std::borrow::Cow;

use ngram_text::option_name::option;
use ngram_text::{LineEnds, LineLayout, TextSettings, Unit};

use crate::decode::TextStream;
use crate::{Error, ReadOptions, Result, Tally};
pub(crate) use extract::Extraction;
pub(crate) use kept_lines::KeptLines;
pub(crate) use phrases::PhraseSearch;
use remove::Removal;

pub(crate) struct Filters {
    removals: Vec<Removal>,
    /// The case-folded tokens of each phrase.
    phrases: Vec<Vec<String>>,
    /// The model's settings.
    settings: TextSettings,
}

impl Filters {
    pub fn new(options: &ReadOptions, settings: TextSettings) -> Result<Self> {
        let mut phrases = Vec::new();
        for phrase in &options.containing {
            let tokens = phrases::folded_tokens(phrase, settings);
            if tokens.is_empty() {
                let message = format!("{} {phrase:?} has no tokens", option("containing"));
                return Err(Error::usage(message));
            }
            phrases.push(tokens);
        }
        let mut removals = Vec::new();
        if !options.remove.is_empty() {
            removals.push(Removal::of_returns());
        }
        for pattern in &options.remove {
            removals.push(Removal::new(pattern)?);
        }
        Ok(Self { removals, phrases, settings })
    }

    pub fn is_empty(&self) -> bool {
        self.removals.is_empty() && self.phrases.is_empty()
    }

    /// `text` with `remove` applied.
    pub fn removing<'a>(&'a self, text: Box<dyn TextStream + 'a>) -> Box<dyn TextStream + 'a> {
        self.removals.iter().fold(text, |text, removal| removal.stream(text))
    }

    /// The memory for filtering a stream, of which `waiting` bytes may wait for the phrases.
    pub fn stream_bytes(&self, waiting: usize) -> u64 {
        let waiting = if self.phrases.is_empty() { 0 } else { waiting };
        (waiting + self.removals.len() * pattern::STREAM_BYTES) as u64
    }

    /// A search for the `containing` phrases, if there are any.
    pub fn search(&self) -> Option<PhraseSearch<'_>> {
        (!self.phrases.is_empty()).then(|| PhraseSearch::new(&self.phrases, self.settings))
    }

    /// Whether the phrases are looked for in each line of a file, as its lines stand alone.
    pub fn is_by_line(&self, layout: impl FnOnce() -> LineLayout) -> bool {
        match self.settings.line_ends {
            LineEnds::Break => true,
            LineEnds::Auto => self.settings.unit != Unit::Document && layout() == LineLayout::Items,
            LineEnds::Space | LineEnds::Drop => false,
        }
    }
}

/// Applies the filters to documents that are held whole.
pub(crate) struct DocumentFilter<'a> {
    filters: &'a Filters,
    search: Option<PhraseSearch<'a>>,
}

impl<'a> DocumentFilter<'a> {
    pub fn new(filters: &'a Filters) -> Self {
        Self { filters, search: filters.search() }
    }

    #[inline]
    pub fn remove<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.filters.removals.iter().fold(text.into(), |text, removal| removal.whole(text))
    }

    #[inline]
    pub fn has_phrases(&mut self, text: &str) -> bool {
        self.search.as_mut().is_none_or(|search| search.is_in(text))
    }

    /// What is left of a document, or `None` if it is dropped. If only some lines are left, the
    /// layout of the whole comes with them.
    #[inline]
    pub fn apply<'t>(
        &mut self,
        text: &'t str,
        is_whole_file: bool,
        tally: &mut Tally,
    ) -> Option<(Cow<'t, str>, Option<LineLayout>)> {
        let text = self.remove(text);
        let Some(search) = &mut self.search else { return Some((text, None)) };
        if is_whole_file && self.filters.is_by_line(|| LineLayout::of(&text)) {
            let mut kept = String::new();
            tally.filtered_out +=
                kept_lines::keep(&text, &mut |line| search.is_in(line), &mut kept);
            return (!kept.is_empty()).then_some((kept.into(), Some(LineLayout::Items)));
        }
        let is_kept = search.is_in(&text);
        tally.filtered_out += u64::from(!is_kept);
        is_kept.then_some((text, None))
    }
}
