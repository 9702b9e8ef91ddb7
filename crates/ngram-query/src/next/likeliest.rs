//! The likeliest tokens after a context, found without listing the vocabulary.
//!
//! This is Fagin's threshold algorithm. Each context yields its children from the highest count
//! down, and each word met is scored. The counts not yet yielded bound the probability of every other
//! word, and the search ends once that bound is below the last of the best so far. Beside that, the
//! words are scored in the order that breaks ties. That ends the search where many tie, or where few
//! are allowed.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use ngram_core::raw::hash::FastSet;
use ngram_core::raw::{Blend, Children, CountKind, Level, Node, Suffixes};
use ngram_core::{Estimator, Lexicon, WordId};

/// A token and its probability. The likelier sorts first, and of two that tie, the more frequent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Candidate {
    pub(super) id: WordId,
    pub(super) probability: f64,
}

impl Eq for Candidate {}

impl Ord for Candidate {
    fn cmp(&self, other: &Candidate) -> Ordering {
        let by_probability = other.probability.total_cmp(&self.probability);
        by_probability.then(self.id.tie_rank().cmp(&other.id.tie_rank()))
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Candidate) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The `limit` likeliest of the possible tokens that `is_allowed` takes, in order.
pub(super) fn likeliest(
    estimator: &Estimator<'_>,
    suffixes: &Suffixes,
    limit: usize,
    is_allowed: impl Fn(WordId) -> bool,
) -> Vec<Candidate> {
    let model = estimator.model();
    let mut contexts = Contexts::new(estimator, suffixes);
    let mut scored = FastSet::default();
    // The last of the best is on top.
    let mut best = BinaryHeap::new();
    let in_tie_order = model.predicted_ids().skip(1).chain([WordId::END]);
    for id in in_tie_order.filter(|&id| is_allowed(id)) {
        let best_unscored = Candidate { id, probability: contexts.bound() };
        let is_settled =
            best.len() == limit && best.peek().is_none_or(|last| *last < best_unscored);
        if is_settled || best_unscored.probability == 0.0 {
            break;
        }
        let frequent = contexts.step().filter(|&id| is_allowed(id));
        for id in frequent.into_iter().chain([id]).filter(|&id| scored.insert(id)) {
            let ngrams = suffixes.ngrams(model, id);
            let probability =
                estimator.probability_of_ngrams(suffixes.contexts(), suffixes.history(), ngrams);
            if probability > 0.0 {
                best.push(Candidate { id, probability });
            }
            if best.len() > limit {
                best.pop();
            }
        }
    }
    best.into_sorted_vec()
}

/// The children of each suffix of a text that have not been yielded.
struct Contexts<'a> {
    estimator: &'a Estimator<'a>,
    suffixes: &'a Suffixes,
    /// By context length.
    by_count: Vec<ByCount<'a>>,
}

impl<'a> Contexts<'a> {
    fn new(estimator: &'a Estimator<'a>, suffixes: &'a Suffixes) -> Contexts<'a> {
        let by_count = suffixes.contexts().iter().enumerate().map(|(length, &context)| {
            let mut children = ByCount {
                level: &estimator.model().levels()[length],
                kind: estimator.counts(length),
                blend: estimator.blend(length, context, length == suffixes.history()),
                ranges: BinaryHeap::new(),
            };
            children.push(context.children);
            children
        });
        Contexts { estimator, suffixes, by_count: by_count.collect() }
    }

    /// No word is likelier than this, unless it has been yielded.
    fn bound(&self) -> f64 {
        let mut bound = self.estimator.floor();
        for (length, children) in self.by_count.iter().enumerate() {
            // The discounts of 1, 2 and 3 may leave more of a lower count than of a higher one.
            let counts = [0, 1, 2, u64::MAX].map(|count| count.min(children.most()));
            let with = |count| self.estimator.interpolate(length, &children.blend, count, bound);
            bound = counts.map(with).into_iter().fold(0.0, f64::max);
        }
        bound * self.estimator.unseen_backoff(self.suffixes.history() + 1 - self.by_count.len())
    }

    /// Takes a step in the context that adds most to the bound, which may yield a word.
    fn step(&mut self) -> Option<WordId> {
        let mut backoff = 1.0;
        let mut largest_share = 0.0;
        let mut chosen = None;
        for (length, children) in self.by_count.iter().enumerate().rev() {
            let share = backoff * children.blend.scale * children.most() as f64;
            if share > largest_share {
                largest_share = share;
                chosen = Some(length);
            }
            backoff *= children.blend.backoff;
        }
        let length = chosen?;
        let child = self.by_count[length].step()?;
        Some(self.suffixes.word_of(self.estimator.model(), length, child))
    }
}

/// Yields a context's children from the highest count down, by halving ranges of them. A level gives
/// the sum of a range's counts in constant time, and that bounds the highest.
struct ByCount<'a> {
    level: &'a Level,
    kind: CountKind,
    blend: Blend,
    /// The bound, the first node and the length of each range not yet yielded.
    ranges: BinaryHeap<(u64, Reverse<Node>, u32)>,
}

impl ByCount<'_> {
    fn push(&mut self, range: Children) {
        let others = u64::from(range.len).saturating_sub(1);
        let most = self.level.sum(range, self.kind).saturating_sub(others);
        self.ranges.push((most, Reverse(range.first), range.len));
    }

    /// No child that is left has a higher count.
    fn most(&self) -> u64 {
        self.ranges.peek().map_or(0, |range| range.0)
    }

    /// Halves the most promising range, or yields it if it is one child.
    fn step(&mut self) -> Option<Node> {
        let (_, Reverse(first), len) = self.ranges.pop()?;
        if len <= 1 {
            return Some(first);
        }
        let front = Children { first, len: len / 2 };
        self.push(front);
        self.push(Children { first: front.end(), len: len - front.len });
        None
    }
}
