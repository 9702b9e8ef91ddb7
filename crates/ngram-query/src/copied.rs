//! Which stretches of a text stand in the corpus.

use std::collections::VecDeque;
use std::io;

use ngram_core::text::{Joiner, TextSettings};
use ngram_core::{Estimator, Model, Order, Scorer, Smoothing, WordId};
use serde::Serialize;

use crate::stream::{Passage, stream};
use crate::{Error, Input, Run};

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
    /// Each longest stretch of copied tokens within a unit.
    pub spans: Vec<Span>,
}

/// A stretch of copied tokens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    /// The number of its unit, from 0.
    pub unit: u64,
    /// The number of its first token in the whole text, from 0.
    pub start: u64,
    /// One past its last token.
    pub end: u64,
    /// Its tokens, joined.
    pub text: String,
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
/// default the order. The model must be built without `--prune` and `--max-vocab`.
pub fn copied(
    model: &Model,
    input: Input,
    length: Option<Order>,
    run: Run<'_>,
) -> Result<Copied, Error> {
    let (mut spans, mut open) = (Vec::new(), None::<Span>);
    let (mut unit, mut position) = (0, 0);
    let totals = mark_copies(model, input, length, run, |piece| {
        match (piece, &mut open) {
            (Piece::Token { gap, text, is_copied: true }, Some(span)) => {
                span.text.extend([gap, text]);
                span.end += 1;
            }
            (Piece::Token { text, is_copied: true, .. }, None) => {
                open = Some(Span { unit, start: position, end: position + 1, text: text.into() });
            }
            _ => spans.extend(open.take()),
        }
        *(if piece == Piece::EndOfUnit { &mut unit } else { &mut position }) += 1;
        Ok(())
    })?;
    Ok(Copied { totals, spans })
}

/// As [`copied`], but in constant memory: it passes the whole text to `each`, marked.
pub fn mark_copies(
    model: &Model,
    input: Input,
    length: Option<Order>,
    run: Run<'_>,
    each: impl FnMut(Piece<'_>) -> io::Result<()> + Send,
) -> Result<CopyTotals, Error> {
    let (order, vocabulary) = (model.order().get(), model.vocabulary());
    let length = checked_length(model, length)?;
    // Only the lengths of the matches are used, and this method costs least.
    let estimator = Estimator::new(model, Smoothing::Fallback, None, None)?;
    let work = |scorer: &mut Scorer, passage: Passage| {
        let mut matched = Vec::with_capacity(passage.own().len());
        passage.score(scorer, &estimator, |_, score| matched.push(score.matched));
        (matched, passage)
    };

    let mut marker = Marker::new(model.settings().text.settings(), length, each);
    // Tokens, by the length of the longest n-gram that ends with them: in the text, and seen.
    let (mut present, mut seen) = ([0u64; Order::MAX + 1], [0u64; Order::MAX + 1]);
    let mut longest = 0;
    stream(&estimator, input, run, work, |(matched, passage)| {
        for ((id, token), matched) in passage.tokens(model).zip(matched) {
            if id == WordId::END {
                longest = 0;
                marker.end_unit().map_err(Error::Output)?;
            } else if id != vocabulary.start() {
                longest = order.min(longest + 1);
                let matched = longest.min(matched.into());
                present[longest] += 1;
                seen[matched] += 1;
                marker.token(token, matched >= length).map_err(Error::Output)?;
            }
        }
        Ok(())
    })?;

    let at_least = |counts: &[u64], k: usize| counts[k..].iter().sum::<u64>();
    let share = |k| at_least(&seen, k) as f64 / at_least(&present, k).max(1) as f64;
    Ok(CopyTotals {
        run: length,
        tokens: at_least(&present, 1),
        copied_tokens: marker.copied_tokens,
        seen_share: (1..=order).map(share).collect(),
    })
}

fn checked_length(model: &Model, length: Option<Order>) -> Result<usize, Error> {
    let (order, length) = (model.order(), length.unwrap_or(model.order()));
    if !model.settings().is_complete() {
        return Err(Error::Usage(
            "this model was built with --prune or --max-vocab, so it cannot tell what its corpus \
             lacks: build one without them to check for copies"
                .into(),
        ));
    }
    if length > order {
        return Err(Error::Usage(format!(
            "--run {length} is above the model's order, {order}: lower it, or build a model of \
             that order"
        )));
    }
    Ok(length.get())
}

/// Holds each token back until no later n-gram can cover it.
struct Marker<F> {
    settings: TextSettings,
    length: usize,
    each: F,
    joiner: Joiner,
    /// The joined text of the waiting tokens, from `text_start` on.
    text: String,
    text_start: usize,
    /// For each waiting token, the bytes of its gap and of itself.
    waiting: VecDeque<(usize, usize)>,
    /// How many of them, from the first, are copied.
    covered: usize,
    copied_tokens: u64,
}

impl<F: FnMut(Piece<'_>) -> io::Result<()>> Marker<F> {
    fn new(settings: TextSettings, length: usize, each: F) -> Self {
        Marker {
            settings,
            length,
            each,
            joiner: Joiner::new(settings),
            text: String::new(),
            text_start: 0,
            waiting: VecDeque::new(),
            covered: 0,
            copied_tokens: 0,
        }
    }

    fn token(&mut self, token: &str, ends_copy: bool) -> io::Result<()> {
        if self.text_start > 4096 {
            self.text.drain(..std::mem::take(&mut self.text_start));
        }
        let (mut before, settled) = (self.text.len(), self.joiner.settled(&self.text).len());
        if !token.is_empty() {
            self.joiner.push(token, &mut self.text);
        }
        // A quote that turned out to close has passed its space on to this token.
        if settled < before
            && self.text[..before].ends_with(' ')
            && let Some((gap, _)) = self.waiting.back_mut()
        {
            (*gap, before) = (0, before - 1);
        }
        self.waiting.push_back((self.text.len() - before - token.len(), token.len()));
        self.covered = if ends_copy { self.length } else { self.covered };
        self.release(self.length - 1)
    }

    fn end_unit(&mut self) -> io::Result<()> {
        self.release(0)?;
        self.joiner = Joiner::new(self.settings);
        (self.each)(Piece::EndOfUnit)
    }

    /// Passes on all but the last `kept` tokens.
    fn release(&mut self, kept: usize) -> io::Result<()> {
        while self.waiting.len() > kept
            && let Some((gap, token)) = self.waiting.pop_front()
        {
            let (gap, text) = self.text[self.text_start..][..gap + token].split_at(gap);
            let is_copied = self.covered > 0;
            (self.each)(Piece::Token { gap, text, is_copied })?;
            self.text_start += gap.len() + text.len();
            self.covered -= usize::from(is_copied);
            self.copied_tokens += u64::from(is_copied);
        }
        Ok(())
    }
}
