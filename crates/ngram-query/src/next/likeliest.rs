//! The likeliest tokens after a context, found without listing the vocabulary.
//!
//! This is Fagin's threshold algorithm. The words are scored in the order of their ids, which is by
//! falling count and breaks ties. Beside that, each context yields its later children from the highest
//! count down, and each word met is scored. A word that is left follows no context more often than
//! the next id was seen at all, nor than the next child to be yielded. That bounds its probability,
//! and the search ends once the bound is below the last of the best so far. For Kneser-Ney on 370,000
//! words it takes a twentieth of the time of listing them.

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
        "" => &mut model.predicted_ids().skip(1),
        _ => &mut model.vocabulary().ids_with_prefix(prefix),
    };
    accelerated(
        #[inline(always)]
        || search(estimator, suffixes, prefix, allowed, limit),
    )
}

/// `allowed` are the tokens with the prefix, by id, but for the end marker.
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
    // The words that a context yielded, and so were scored before their turn by id.
    let mut early = FastSet::default();
    let mut best = Best { limit, candidates: BinaryHeap::new() };
    if prefix.is_empty() {
        // These two have fixed ids, which do not follow their counts.
        for id in [WordId::END, model.unknown()] {
            early.insert(id);
            best.offer(contexts.score(id, false));
        }
    }
    for id in allowed {
        let max_count = model.unigram(id).map_or(0, |node| model.raw_count(1, node));
        if !best.has_room_for(Candidate { id, probability: contexts.bound(max_count) }) {
            break;
        }
        if !early.contains(&id) {
            best.offer(contexts.score(id, true));
        }
        for _ in 0..STEPS_PER_WORD {
            let is_allowed = |&met: &WordId| met > id && model.word(met).starts_with(prefix);
            if let Some(met) = contexts.step(max_count).filter(is_allowed)
                && early.insert(met)
            {
                best.offer(contexts.score(met, false));
            }
        }
    }
    best.candidates.into_sorted_vec()
}

/// The likeliest possible tokens so far.
struct Best {
    limit: usize,
    /// The last is on top.
    candidates: BinaryHeap<Candidate>,
}

impl Best {
    fn has_room_for(&self, candidate: Candidate) -> bool {
        let beats_last = || self.candidates.peek().is_some_and(|&last| candidate < last);
        candidate.probability > 0.0 && (self.candidates.len() < self.limit || beats_last())
    }

    fn offer(&mut self, candidate: Candidate) {
        if self.has_room_for(candidate) {
            self.candidates.push(candidate);
            if self.candidates.len() > self.limit {
                self.candidates.pop();
            }
        }
    }
}

/// The children of each suffix of a text that have not been yielded.
struct Contexts<'a> {
    estimator: &'a Estimator<'a>,
    suffixes: &'a Suffixes,
    /// By context length.
    by_count: Vec<ByCount<'a>>,
    /// The weight of the longer contexts, which the model lacks.
    unseen_backoff: f64,
}

impl<'a> Contexts<'a> {
    fn new(estimator: &'a Estimator<'a>, suffixes: &'a Suffixes) -> Contexts<'a> {
        let by_count = suffixes.contexts().iter().enumerate().map(|(length, &context)| {
            let mut children = ByCount {
                level: &estimator.model().levels()[length],
                kind: estimator.counts(length),
                blend: estimator.blend(length, context, length == suffixes.history()),
                ranges: BinaryHeap::new(),
                first_unscored: context.children.first,
            };
            let ends = [context.children.first, context.children.end()];
            children.push(context.children, ends.map(|node| children.sum_before(node)));
            children
        });
        let unseen = suffixes.history() + 1 - suffixes.contexts().len();
        let unseen_backoff = estimator.unseen_backoff(unseen);
        Contexts { estimator, suffixes, by_count: by_count.collect(), unseen_backoff }
    }

    /// `id` with its probability. It is `in_turn` if all lower ids have been scored, so that the
    /// contexts need no longer yield those.
    #[inline(always)]
    fn score(&mut self, id: WordId, in_turn: bool) -> Candidate {
        let ngrams = self.suffixes.all_ngrams(self.estimator.model(), id);
        if in_turn {
            for (children, node) in self.by_count.iter_mut().zip(&ngrams) {
                children.first_unscored = Node(node.0 + 1);
            }
        }
        let blends = self.by_count.iter().map(|children| children.blend);
        let history = self.suffixes.history();
        let probability =
            self.estimator.probability_with_blends(blends, history, ngrams.into_iter());
        Candidate { id, probability }
    }

    /// No word that is left, and was seen `max_count` times or less, is likelier than this.
    #[inline(always)]
    fn bound(&self, max_count: u64) -> f64 {
        let mut bound = self.estimator.floor();
        for (length, children) in self.by_count.iter().enumerate() {
            // The discounts of 1, 2 and 3 may leave more of a lower count than of a higher one.
            let counts =
                [0, 1, 2, max_count].map(|count| count.min(max_count).min(children.most()));
            let with = |count| self.estimator.interpolate(length, &children.blend, count, bound);
            bound = counts.map(with).into_iter().fold(0.0, f64::max);
        }
        bound * self.unseen_backoff
    }

    /// Takes a step in the context that adds most to that bound, which may yield a word. The empty
    /// context needs none: the ids go by its counts.
    #[inline(always)]
    fn step(&mut self, max_count: u64) -> Option<WordId> {
        let mut backoff = 1.0;
        let mut largest_share = 0.0;
        let mut chosen = None;
        for (length, children) in self.by_count.iter().enumerate().skip(1).rev() {
            let share = backoff * children.blend.scale * children.most().min(max_count) as f64;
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
    /// The children before this are of no more use.
    first_unscored: Node,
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
        let ChildRange { first: Reverse(mut first), mut len, mut sums, .. } = self.ranges.pop()?;
        if first < self.first_unscored {
            let scored = u32::try_from(self.first_unscored.0 - first.0).ok()?;
            len = len.checked_sub(scored).filter(|&unscored| unscored > 0)?;
            first = self.first_unscored;
            sums[0] = self.sum_before(first);
        }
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
