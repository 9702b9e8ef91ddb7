//! Which stretches of a text stand in the corpus.
//!
//! Where a sentence ends is a guess from punctuation and case, which a copy may have changed. So
//! n-grams are looked for across the ends of sentences, and across all ends within a table's row.

mod marker;
mod rows;

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use ngram_core::text::Unit;
use ngram_core::text::option_name::{option, option_with};
use ngram_core::{Estimator, LanguageModel, Lexicon, Model, Order, Scorer, Smoothing, WordId};
use ngram_input::Origin;
use serde::Serialize;

use crate::places::{Mark, Place};
use crate::stream::{Passage, stream_with_marks};
use crate::{Error, Input, Run};
use marker::{Event, Marker};
pub(crate) use rows::RowMatcher;
pub use rows::{CopiedRow, copied_rows};

/// How much of a text stands in the corpus.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CopyTotals {
    /// The length of the n-grams that count as copies.
    pub run: usize,
    /// The text's tokens, without markers.
    pub tokens: u64,
    /// Those that lie in such an n-gram of the corpus.
    pub copied_tokens: u64,
    /// For each length from 1 to the order, the share of the text's n-grams that the corpus has;
    /// 0 if the text has none so long.
    pub seen_share: Vec<f64>,
}

/// What a text has copied, and where.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Copied {
    /// How much.
    #[serde(flatten)]
    pub totals: CopyTotals,
    /// Each longest stretch of copied tokens. It leaves its unit only where an n-gram does.
    pub spans: Vec<Span>,
}

/// A stretch of copied tokens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    /// The number of the unit that it starts in, from 0.
    pub unit: u64,
    /// The number of its first token in the whole text, from 0.
    pub start: u64,
    /// One past its last token.
    pub end: u64,
    /// Its tokens, joined.
    pub text: String,
    /// The name of its file; `None` for strings.
    pub file: Option<String>,
    /// The line on which its unit or row starts, from 1.
    pub line: u64,
}

/// A text, a piece at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// A token.
    Token {
        /// What joins it to the token before: a space or nothing.
        gap: &'a str,
        /// The token.
        text: &'a str,
        /// Whether it lies in an n-gram of the corpus.
        is_copied: bool,
    },
    /// The end of a unit.
    EndOfUnit,
}

/// Finds the stretches of a text that are covered by the corpus's n-grams of `length` tokens, by
/// default the order. The model must hold all the n-grams and words of its corpus.
pub fn copied(
    model: &Model,
    input: Input,
    length: Option<Order>,
    run: Run<'_>,
) -> Result<Copied, Error> {
    let mut spans = Vec::new();
    let mut open: Option<Span> = None;
    let mut origin: Option<Arc<Origin>> = None;
    let mut unit_line = 1;
    let mut unit = 0;
    let mut position = 0;
    let totals = follow_copies(model, input, length, run, |event| {
        match event {
            Event::File(file) => origin = Some(file),
            Event::Unit { line } => unit_line = line,
            Event::Token { is_copied: false, .. } => {
                spans.extend(open.take());
                position += 1;
            }
            Event::Token { gap, text, .. } => {
                if let Some(span) = &mut open {
                    span.text.extend([gap, text]);
                    span.end += 1;
                } else {
                    let file = origin.as_deref().and_then(file_name).map(str::to_owned);
                    let end = position + 1;
                    open = Some(Span {
                        unit,
                        start: position,
                        end,
                        text: text.into(),
                        file,
                        line: unit_line,
                    });
                }
                position += 1;
            }
            Event::EndOfUnit { is_crossed } => {
                match &mut open {
                    Some(span) if is_crossed => span.text.push(' '),
                    _ => spans.extend(open.take()),
                }
                unit += 1;
            }
        }
        Ok(())
    })?;
    Ok(Copied { totals, spans })
}

fn file_name(origin: &Origin) -> Option<&str> {
    Some(origin.name()).filter(|name| !name.is_empty())
}

/// As [`copied`], but in constant memory: it passes the whole text to `each`, marked.
pub fn mark_copies(
    model: &Model,
    input: Input,
    length: Option<Order>,
    run: Run<'_>,
    mut each: impl FnMut(Piece<'_>) -> io::Result<()> + Send,
) -> Result<CopyTotals, Error> {
    follow_copies(model, input, length, run, |event| match event {
        Event::Token { gap, text, is_copied } => each(Piece::Token { gap, text, is_copied }),
        Event::EndOfUnit { .. } => each(Piece::EndOfUnit),
        Event::File(_) | Event::Unit { .. } => Ok(()),
    })
}

/// An estimator whose scores tell the lengths of matches up to `length`, which is the value of the
/// option `option_name`.
pub(crate) fn matching_estimator<'m>(
    model: &'m Model,
    length: Option<Order>,
    option_name: &str,
) -> Result<Estimator<'m>, Error> {
    if !model.settings().is_complete() {
        let [prune, max_vocab, vocab] = ["prune", "max_vocab", "vocab"].map(option);
        return Err(Error::Usage(format!(
            "this model was built with {prune}, {max_vocab} or {vocab}, so it cannot tell what its \
             corpus lacks: build one without them to check for copies"
        )));
    }
    if let Some(length) = length.filter(|&length| length > model.order()) {
        return Err(Error::Usage(format!(
            "{} is above the model's order, {}: lower it, or build a model of that order",
            option_with(option_name, length),
            model.order()
        )));
    }
    // This method costs least.
    Ok(Estimator::new(model, Smoothing::Fallback, length, None)?)
}

fn follow_copies(
    model: &Model,
    input: Input,
    length: Option<Order>,
    run: Run<'_>,
    each: impl FnMut(Event<'_>) -> io::Result<()> + Send,
) -> Result<CopyTotals, Error> {
    let length = matching_estimator(model, length, "run")?.order().get();
    // The shares that are seen need the matches of every length.
    let estimator = matching_estimator(model, None, "run")?;
    let work = |scorer: &mut Scorer, passage: Passage| {
        let mut matched = Vec::with_capacity(passage.own().len());
        passage.score(scorer, &estimator, |_, score| matched.push(score.matched));
        (matched, passage)
    };
    let mut follower = Follower {
        estimator: &estimator,
        length,
        marker: Marker::new(model, length, each),
        place: Place::default(),
        recent: VecDeque::new(),
        unit_tokens: 0,
        known_tokens: 0,
        present: [0; Order::MAX + 1],
        seen: [0; Order::MAX + 1],
    };
    stream_with_marks(&estimator, input, run, work, |(matched, passage)| {
        follower.add(&passage, &matched)
    })?;
    follower.marker.release_all()?;

    let at_least = |counts: &[u64], k: usize| counts[k..].iter().sum::<u64>();
    let share =
        |k| at_least(&follower.seen, k) as f64 / at_least(&follower.present, k).max(1) as f64;
    Ok(CopyTotals {
        run: length,
        tokens: at_least(&follower.present, 1),
        copied_tokens: follower.marker.copied_tokens(),
        seen_share: (1..=model.order().get()).map(share).collect(),
    })
}

/// Goes through the passages in order.
struct Follower<'a, F> {
    estimator: &'a Estimator<'a>,
    length: usize,
    marker: Marker<'a, F>,
    place: Place,
    /// The last `length` tokens, as far back as an n-gram may reach.
    recent: VecDeque<WordId>,
    /// The tokens of the open unit, and those of them since the last unknown word.
    unit_tokens: usize,
    known_tokens: usize,
    /// Tokens, by the length of the longest n-gram that ends with them in their unit: in the text,
    /// and in the corpus too.
    present: [u64; Order::MAX + 1],
    seen: [u64; Order::MAX + 1],
}

impl<F: FnMut(Event<'_>) -> io::Result<()>> Follower<'_, F> {
    fn add(&mut self, passage: &Passage, matched: &[u8]) -> Result<(), Error> {
        let model = self.estimator;
        let mut marks = passage.marks.iter();
        let mut is_at_mark = true;
        for ((id, token), &matched) in passage.tokens(model).zip(matched) {
            if id == WordId::END {
                self.end_unit()?;
                is_at_mark = true;
            } else if id != model.start() {
                if std::mem::take(&mut is_at_mark) {
                    self.follow_to_tokens(&mut marks)?;
                }
                self.token(id, token, matched.into())?;
            }
        }
        self.follow_to_tokens(&mut marks)
    }

    /// Follows `marks` up to the next that stands for tokens, or to their end.
    fn follow_to_tokens<'m>(
        &mut self,
        marks: &mut impl Iterator<Item = &'m Mark>,
    ) -> Result<(), Error> {
        for mark in marks {
            if let Mark::Document(origin, _) = mark {
                self.recent.clear();
                self.marker.release_all()?;
                if self.place.is_left_by(mark) {
                    self.marker.begin_file(origin)?;
                }
            }
            let line = self.place.advance(mark);
            if let Mark::Tokens(_) = mark {
                if self.unit_tokens == 0 {
                    self.marker.begin_unit(line);
                }
                break;
            }
        }
        Ok(())
    }

    fn token(&mut self, id: WordId, token: &str, matched: usize) -> Result<(), Error> {
        self.unit_tokens += 1;
        // A corpus may hold `<unk>`, which is not the word that the text has.
        self.known_tokens = if id == self.estimator.unknown() { 0 } else { self.known_tokens + 1 };
        let matched = matched.min(self.known_tokens);
        self.present[self.unit_tokens.min(self.estimator.order().get())] += 1;
        self.seen[matched] += 1;
        if self.recent.len() == self.length {
            self.recent.pop_front();
        }
        self.recent.push_back(id);
        let may_cross = matched == self.unit_tokens && self.recent.len() == self.length;
        let ends_copy = matched >= self.length || may_cross && self.is_recent_in_corpus()?;
        self.marker.token(token, ends_copy)
    }

    /// Scores within a unit do not see past its start, so an n-gram that crosses it is looked up here.
    fn is_recent_in_corpus(&self) -> Result<bool, Error> {
        let model = self.estimator;
        let mut state = model.empty();
        let is_in_corpus = self.recent.iter().zip(1..).all(|(&id, length)| {
            let score;
            (score, state) = model.step(&state, id);
            score.matched == length && id != model.unknown()
        });
        model.check()?;
        Ok(is_in_corpus)
    }

    fn end_unit(&mut self) -> Result<(), Error> {
        self.unit_tokens = 0;
        self.known_tokens = 0;
        self.marker.end_unit();
        let is_in_row = self.place.origin.as_ref().is_some_and(|origin| origin.format().is_table());
        if self.estimator.text_rules().unit != Unit::Sentence && !is_in_row {
            self.recent.clear();
            self.marker.release_all()?;
        }
        Ok(())
    }
}
