//! The likeliest tokens after a context, found without listing the vocabulary.
//!
//! This is Fagin's threshold algorithm. Each context yields its children from the highest count
//! down, and each word met is scored. The counts not yet yielded bound the probability of every other
//! word, and the search ends once that bound is below the last of the best so far. Beside that, the
//! words are scored in the order that breaks ties. That ends the search where many tie, or where few
//! are allowed. For Kneser-Ney on 370,000 words it takes a twentieth of the time of listing them.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::hash::FastSet;
use ngram_core::raw::{Blend, Children, CountKind, Level, Node, Suffixes};
use ngram_core::{Estimator, Lexicon, WordId};

/// Scoring a word costs about as much as this many steps in a context.
const STEPS_PER_WORD: usize = 3;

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

/// The `limit` likeliest of the possible tokens that begin with `prefix`, in order.
pub(super) fn likeliest(
    estimator: &Estimator<'_>,
    suffixes: &Suffixes,
    prefix: &str,
    limit: usize,
) -> Vec<Candidate> {
    let model = estimator.model();
    let allowed: &mut dyn Iterator<Item = WordId> = match prefix {
        "" => &mut model.predicted_ids().skip(1).chain([WordId::END]),
        _ => &mut model.vocabulary().ids_with_prefix(prefix),
    };
    accelerated(
        #[inline(always)]
        || search(estimator, suffixes, prefix, allowed, limit),
    )
}

/// `allowed` are the tokens with the prefix, in the order that breaks ties.
#[inline(always)]
fn search(
    estimator: &Estimator<'_>,
    suffixes: &Suffixes,
    prefix: &str,
    allowed: &mut dyn Iterator<Item = WordId>,
    limit: usize,
) -> Vec<Candidate> {
    let model = estimator.model();
    let mut contexts = Contexts::new(estimator, suffixes);
    let mut scored = FastSet::default();
    // The last of the best is on top.
    let mut best = BinaryHeap::new();
    for id in allowed {
        let best_unscored = Candidate { id, probability: contexts.bound() };
        let is_settled =
            best.len() == limit && best.peek().is_none_or(|last| *last < best_unscored);
        if is_settled || best_unscored.probability == 0.0 {
            break;
        }
        let mut met = [None; STEPS_PER_WORD];
        for slot in &mut met {
            *slot = contexts.step().filter(|&id| model.word(id).starts_with(prefix));
        }
        for id in met.into_iter().flatten().chain([id]).filter(|&id| scored.insert(id)) {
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
            let ends = [context.children.first, context.children.end()];
            children.push(context.children, ends.map(|node| children.sum_before(node)));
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
    #[inline(always)]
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
    /// Those not yet yielded.
    ranges: BinaryHeap<ChildRange>,
}

/// The most promising sorts last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ChildRange {
    /// The sum of its counts, less 1 for each child but one.
    most: u64,
    first: Reverse<Node>,
    len: u32,
    /// The sums of the level's counts up to its two ends.
    sums: [u64; 2],
}

impl ByCount<'_> {
    #[inline(always)]
    fn sum_before(&self, node: Node) -> u64 {
        self.level.entry(node).sum_before(self.kind)
    }

    #[inline(always)]
    fn push(&mut self, Children { first, len }: Children, sums: [u64; 2]) {
        let others = u64::from(len).saturating_sub(1);
        let most = sums[1].wrapping_sub(sums[0]).saturating_sub(others);
        self.ranges.push(ChildRange { most, first: Reverse(first), len, sums });
    }

    /// No child that is left has a higher count.
    #[inline(always)]
    fn most(&self) -> u64 {
        self.ranges.peek().map_or(0, |range| range.most)
    }

    /// Halves the most promising range, or yields it if it is one child.
    #[inline(always)]
    fn step(&mut self) -> Option<Node> {
        let ChildRange { first: Reverse(first), len, sums, .. } = self.ranges.pop()?;
        if len <= 1 {
            return Some(first);
        }
        let front = Children { first, len: len / 2 };
        let middle = self.sum_before(front.end());
        self.push(front, [sums[0], middle]);
        self.push(Children { first: front.end(), len: len - front.len }, [middle, sums[1]]);
        None
    }
}
