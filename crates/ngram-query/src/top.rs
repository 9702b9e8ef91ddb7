//! The most frequent n-grams of one order.
//!
//! No n-gram is more frequent than its prefix, so the search goes down the trie and leaves out
//! every branch that cannot beat the rows found so far.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ngram_core::raw::{Children, Counts, Node};
use ngram_core::text::join;
use ngram_core::{Model, Order, WordId};
use serde::Serialize;

use crate::count::dropped_word_bound;
use crate::{Error, Run};

/// The most frequent n-grams.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Top<'m> {
    /// Their length.
    pub order: usize,
    /// The most frequent first; ties go by word id.
    pub top: Vec<TopRow<'m>>,
    /// Set if n-grams seen this often or less might be among the rows, had `--prune` or
    /// `--max-vocab` not dropped them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_up_to: Option<u64>,
}

/// One n-gram and its count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct TopRow<'m> {
    /// How often it was seen.
    pub count: u64,
    /// The tokens as text.
    pub phrase: String,
    /// The tokens.
    pub tokens: Vec<&'m str>,
}

/// The `limit` most frequent n-grams of `order` tokens that hold no marker or unknown word.
pub fn top<'m>(
    model: &'m Model,
    order: Order,
    limit: usize,
    run: Run<'_>,
) -> Result<Top<'m>, Error> {
    let order = model.order_or_own(Some(order))?.get();
    let mut search = Search {
        model,
        run,
        order,
        limit,
        best: BinaryHeap::new(),
        to_beat: if limit == 0 { u64::MAX } else { 0 },
        words: Vec::new(),
        suffixes: [[model.root().children; Order::MAX]; Order::MAX],
        reached: [Node(0); Order::MAX],
        visits: 0,
    };
    search.descend()?;

    let dropped = model.settings().threshold(order).max(dropped_word_bound(model));
    let row = |(Reverse(count), ids): Found| {
        let tokens: Vec<&str> = ids.iter().map(|&id| model.vocabulary().word(id)).collect();
        TopRow { count, phrase: join(&model.settings().text, &tokens), tokens }
    };
    Ok(Top {
        order,
        top: search.best.into_sorted_vec().into_iter().map(row).collect(),
        dropped_up_to: (dropped >= search.to_beat.max(1)).then_some(dropped),
    })
}

/// Sorts as the rows do.
type Found = (Reverse<u64>, Vec<WordId>);

/// Siblings are ruled out this many at a time, by the sum of their counts.
const GROUP: u32 = 32;

struct Search<'a> {
    model: &'a Model,
    run: Run<'a>,
    order: usize,
    limit: usize,
    /// The last row is on top.
    best: BinaryHeap<Found>,
    /// N-grams are met in the order that breaks ties, so a new row needs a count above this.
    to_beat: u64,
    /// The prefix being searched.
    words: Vec<WordId>,
    /// `suffixes[n][k]`: the continuations of the last `k` of the first `n` words.
    suffixes: [[Children; Order::MAX]; Order::MAX],
    /// How far each level has been read.
    reached: [Node; Order::MAX],
    visits: u64,
}

impl Search<'_> {
    /// Searches the n-grams that open with `words`.
    fn descend(&mut self) -> Result<(), Error> {
        let depth = self.words.len();
        let (level, children) = (&self.model.levels()[depth], self.suffixes[depth][depth]);
        // In a sound model each level is read once, forwards. That bounds the time on any other.
        let past_end = children.first.0.saturating_add(children.len.into()) > level.len();
        if children.first < self.reached[depth] || past_end {
            return Err(self.model.damaged(&format!("{depth}-grams")).into());
        }
        self.reached[depth] = children.end();
        for from in (0..children.len).step_by(GROUP as usize) {
            let group = Children { first: children.at(from), len: GROUP.min(children.len - from) };
            let most = level.sum(group, Counts::Raw).saturating_sub(u64::from(group.len) - 1);
            if most <= self.to_beat {
                continue;
            }
            for node in group.iter() {
                let count = level.entry(node).count(Counts::Raw);
                if count > self.to_beat {
                    self.visit(node, count)?;
                }
            }
        }
        Ok(())
    }

    fn visit(&mut self, mut node: Node, count: u64) -> Result<(), Error> {
        self.visits += 1;
        if self.visits.is_multiple_of(1 << 14) {
            self.run.check()?;
        }
        let depth = self.words.len();
        let is_whole = depth + 1 == self.order;
        for length in (0..=depth).rev() {
            let entry = self.model.levels()[length].entry(node);
            if !is_whole {
                self.suffixes[depth + 1][length + 1] = entry.children();
            }
            if length > 0 {
                let key = self.model.levels()[length].key(self.suffixes[depth][length], node);
                node = self.suffixes[depth][length - 1].at(key);
            }
        }
        let word = WordId(node.0 as u32);
        if !self.model.vocabulary().is_word(word) {
            return Ok(());
        }
        self.words.push(word);
        if is_whole {
            self.keep(count);
        } else if !self.suffixes[depth + 1][depth + 1].is_empty() {
            self.descend()?;
        }
        self.words.pop();
        Ok(())
    }

    fn keep(&mut self, count: u64) {
        if self.best.len() == self.limit {
            self.best.pop();
        }
        self.best.push((Reverse(count), self.words.clone()));
        if self.best.len() == self.limit {
            self.to_beat = self.best.peek().map_or(0, |last| last.0.0);
        }
    }
}
