//! The best n-grams of a search so far.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use ngram_core::text::join;
use ngram_core::{Lexicon, Model, WordId};
use serde::Serialize;

use super::walk::Visitor;
use crate::count::dropped_word_bound;
use crate::spelling;

/// One n-gram and its count.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TopRow<'m> {
    /// How often it was seen.
    pub count: u64,
    /// Its measure of collocation, if the rows are ranked by one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// The tokens as text.
    pub phrase: String,
    /// The tokens.
    pub tokens: Vec<&'m str>,
}

/// The rows that a search keeps. As a [`Visitor`], it ranks them by count.
#[derive(Clone)]
pub(super) struct BestRows<'m> {
    model: &'m Model,
    limit: usize,
    /// At least 1.
    pub(super) min_count: u64,
    pub(super) skips_punctuation: bool,
    /// The last row is on top.
    rows: BinaryHeap<Row>,
    /// N-grams come in the order that breaks ties, so a new row needs a score above this.
    pub(super) score_to_beat: f64,
}

/// Sorts as the rows are listed.
#[derive(Clone, PartialEq)]
struct Row {
    score: f64,
    ids: Vec<WordId>,
    count: u64,
}

impl Eq for Row {}

impl Ord for Row {
    fn cmp(&self, other: &Row) -> Ordering {
        other.score.total_cmp(&self.score).then_with(|| self.ids.cmp(&other.ids))
    }
}

impl PartialOrd for Row {
    fn partial_cmp(&self, other: &Row) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<'m> BestRows<'m> {
    pub(super) fn new(model: &'m Model, limit: usize) -> BestRows<'m> {
        BestRows {
            model,
            limit,
            min_count: 1,
            skips_punctuation: false,
            rows: BinaryHeap::new(),
            score_to_beat: if limit == 0 { f64::INFINITY } else { f64::NEG_INFINITY },
        }
    }

    /// Keeps an n-gram if it is among the best so far.
    #[inline(always)]
    pub(super) fn offer(&mut self, ids: &[WordId], count: u64, score: f64) {
        if score > self.score_to_beat && !(self.skips_punctuation && self.has_punctuation(ids)) {
            self.keep(Row { score, ids: ids.to_vec(), count });
        }
    }

    /// Keeps the best of its own rows and those of `other`.
    pub(super) fn absorb(&mut self, other: BestRows<'_>) {
        other.rows.into_iter().for_each(|row| self.keep(row));
    }

    fn has_punctuation(&self, ids: &[WordId]) -> bool {
        ids.iter().any(|&id| !self.model.word(id).contains(char::is_alphanumeric))
    }

    fn keep(&mut self, row: Row) {
        self.rows.push(row);
        if self.rows.len() > self.limit {
            self.rows.pop();
        }
        if self.rows.len() == self.limit {
            self.score_to_beat = self.rows.peek().map_or(f64::INFINITY, |last| last.score);
        }
    }

    /// The most often that a dropped n-gram of `length` tokens was seen, if it might have been a row.
    pub(super) fn dropped_up_to(&self, length: usize, is_by_count: bool) -> Option<u64> {
        let dropped = self.model.settings().threshold(length).max(dropped_word_bound(self.model));
        let last_count = if is_by_count { self.score_to_beat as u64 } else { 0 };
        (dropped >= last_count.max(self.min_count)).then_some(dropped)
    }

    pub(super) fn into_rows(self, is_by_count: bool) -> Vec<TopRow<'m>> {
        let model = self.model;
        let listed = |Row { score, ids, count }| {
            let tokens: Vec<&str> = ids.iter().map(|&id| spelling(model, id)).collect();
            let opens = usize::from(ids[0] == model.start());
            let closes = usize::from(ids[ids.len() - 1] == WordId::END);
            let words = join(model.text_rules(), &tokens[opens..tokens.len() - closes]);
            let parts = [tokens[..opens].concat(), words, tokens[tokens.len() - closes..].concat()];
            let phrase = match opens + closes {
                0 => parts.concat(),
                _ => parts.join(" ").trim().into(),
            };
            TopRow { count, score: (!is_by_count).then_some(score), phrase, tokens }
        };
        self.rows.into_sorted_vec().into_iter().map(listed).collect()
    }
}

impl Visitor for BestRows<'_> {
    #[inline(always)]
    fn count_to_beat(&self) -> u64 {
        (self.score_to_beat as u64).max(self.min_count - 1)
    }

    fn visit(&mut self, ids: &[WordId], count: u64) {
        self.offer(ids, count, count as f64);
    }
}
