//! The words and probabilities of a range of nodes.
//!
//! A node stores only its key, the position of its suffix among that suffix's siblings. So the
//! range's ancestors are found first. Then, from the first word on, each ancestor's suffixes come
//! from its parent's, one level at a time for the whole range, so that the cache misses overlap.

use std::ops::Range;

use ngram_core::cpu::accelerated;
use ngram_core::{Blend, Children, Context, Estimator, Level, Model, Node, State, WordId};

use super::generation::{Generation, Member};

/// How many nodes lie between one step of prefetching and the next.
const AHEAD: usize = 12;

/// The first level, by word id: every n-gram reads it, and this is faster than the file.
pub(super) struct Words {
    children: Vec<Children>,
    /// Empty unless probabilities are wanted, as is `probabilities`.
    blends: Vec<Blend>,
    probabilities: Vec<f64>,
}

impl Words {
    pub(super) fn new(estimator: &Estimator<'_>, with_probabilities: bool) -> Words {
        let model = estimator.model();
        let contexts = if estimator.order().get() > 1 { model.levels()[0].len() } else { 0 };
        let contexts = (0..contexts).map(|node| model.context(1, Node(node)));
        let children = contexts.clone().map(|context| context.children).collect();
        let mut words = Words { children, blends: Vec::new(), probabilities: Vec::new() };
        if with_probabilities {
            let listed = estimator.distribution(&State::empty(model, estimator.order()));
            words.probabilities.extend(listed.iter().map(|pair| pair.1));
            words.blends.extend(contexts.map(|context| estimator.blend(1, context, false)));
        }
        words
    }

    /// The start marker is never predicted. It gets 1, as in KenLM's files.
    #[inline(always)]
    pub(super) fn probability(&self, word: WordId) -> f64 {
        self.probabilities.get(word.0 as usize).copied().unwrap_or(1.0)
    }
}

/// One thread's working memory, and what it found for the last range.
#[derive(Default)]
pub(super) struct Resolver {
    /// From the first words to the range itself.
    pub(super) generations: Vec<Generation>,
    /// For each node of the range, if asked for.
    pub(super) probabilities: Vec<f64>,
    /// `children[n][i]` follow the last `n + 1` words of member `i` of the last generation done.
    children: Vec<Vec<Children>>,
    /// Like `children`, for the range's parents.
    blends: Vec<Vec<Blend>>,
    /// The suffix of each member that is being read.
    suffixes: Vec<Suffix>,
    /// The share that each node's longer suffixes leave to that one.
    carries: Vec<f64>,
}

#[derive(Clone, Copy)]
struct Suffix {
    node: Node,
    siblings: Children,
}

impl Resolver {
    /// Finds the words of `range`, whose n-grams have `length` tokens, and with an `estimator`
    /// their probabilities.
    pub(super) fn resolve(
        &mut self,
        model: &Model,
        words: &Words,
        length: usize,
        range: Range<u64>,
        estimator: Option<&Estimator<'_>>,
    ) {
        self.generations.resize_with(length, Generation::default);
        self.children.resize_with(length, Vec::new);
        self.blends.resize_with(length, Vec::new);
        accelerated(
            #[inline(always)]
            || {
                self.generations[length - 1].read_range(&model.levels()[length - 1], range);
                for depth in (1..length).rev() {
                    let (older, younger) = self.generations.split_at_mut(depth);
                    older[depth - 1].read_parents(&model.levels()[depth - 1], &mut younger[0]);
                }
                for depth in 0..length - 1 {
                    let blended = estimator.filter(|_| depth + 2 == length);
                    self.resolve_ancestors(model, words, depth, blended);
                }
                self.resolve_range(model, words, length - 1, estimator);
            },
        );
    }

    /// Sets `suffixes` to each member of the generation at `depth` without its first word; at the
    /// first level, to the member itself.
    #[inline(always)]
    fn first_suffixes(&mut self, depth: usize) {
        let generation = &self.generations[depth];
        self.suffixes.clear();
        for (at, member) in generation.members.iter().enumerate() {
            self.suffixes.push(if depth == 0 {
                Suffix { node: member.context.node, siblings: Children::default() }
            } else {
                let parent = generation.parents[at];
                let key = generation.key(member, self.children[depth - 1][parent as usize]);
                suffix(&self.children, depth, parent, key)
            });
        }
    }

    /// Turns `children` from the parents' into those of the generation at `depth`. It goes from the
    /// longest suffix down, so that each row is read before it is replaced.
    #[inline(always)]
    fn resolve_ancestors(
        &mut self,
        model: &Model,
        words: &Words,
        depth: usize,
        blend: Option<&Estimator<'_>>,
    ) {
        self.first_suffixes(depth);
        self.children[depth].clear();
        self.blends.iter_mut().for_each(Vec::clear);
        let generation = &self.generations[depth];
        if depth > 0 {
            self.children[depth].extend(generation.members.iter().map(|own| own.context.children));
            if let Some(estimator) = blend {
                push_blends(estimator, depth + 1, &generation.members, &mut self.blends[depth]);
            }
        }
        for length in (1..depth).rev() {
            let level = &model.levels()[length];
            self.children[length].clear();
            for (at, &parent) in generation.parents.iter().enumerate() {
                prefetch(level, &self.suffixes, at);
                let Suffix { node, siblings } = self.suffixes[at];
                let context = Context { node, children: level.entry(node).children() };
                if let Some(estimator) = blend {
                    self.blends[length].push(estimator.blend(length + 1, context, false));
                }
                self.children[length].push(context.children);
                self.suffixes[at] =
                    suffix(&self.children, length, parent, level.key(siblings, node));
            }
        }
        let nodes = self.suffixes.iter().map(|suffix| suffix.node.0 as usize);
        self.children[0].clear();
        self.children[0].extend(nodes.clone().map(|node| by_node(&words.children, node)));
        if blend.is_some() {
            self.blends[0].extend(nodes.map(|node| by_node(&words.blends, node)));
        }
        self.note_words(model, depth);
    }

    /// Follows each node's suffixes down to its word, and adds up the estimator's recurrence on the
    /// way: from the top, each order's mass counts for what the orders above it carry.
    #[inline(always)]
    fn resolve_range(
        &mut self,
        model: &Model,
        words: &Words,
        depth: usize,
        estimator: Option<&Estimator<'_>>,
    ) {
        self.first_suffixes(depth);
        let generation = &self.generations[depth];
        for (values, start) in [(&mut self.probabilities, 0.0), (&mut self.carries, 1.0)] {
            values.clear();
            values.resize(generation.members.len(), start);
        }
        for length in (1..=depth).rev() {
            let level = &model.levels()[length];
            for (at, &parent) in generation.parents.iter().enumerate() {
                let own = &generation.members[at];
                let mut node = own.context.node;
                if length < depth {
                    prefetch(level, &self.suffixes, at);
                    node = self.suffixes[at].node;
                    let key = level.key(self.suffixes[at].siblings, node);
                    self.suffixes[at] = suffix(&self.children, length, parent, key);
                }
                if let Some(estimator) = estimator {
                    // What was seen once has a count of 1, of either kind.
                    let count = match length == depth && own.count == 1 {
                        true => 1,
                        false => level.entry(node).count(estimator.counts(length)),
                    };
                    let blend = &self.blends[length - 1][parent as usize];
                    self.probabilities[at] +=
                        self.carries[at] * estimator.mass(length, blend, count);
                    self.carries[at] *= blend.carry;
                }
            }
        }
        self.note_words(model, depth);
        for (at, &word) in self.generations[depth].words.iter().enumerate() {
            self.probabilities[at] += self.carries[at] * words.probability(word);
        }
    }

    /// For when `suffixes` have come down to the first level.
    #[inline(always)]
    fn note_words(&mut self, model: &Model, depth: usize) {
        let words = &mut self.generations[depth].words;
        words.clear();
        words.extend(self.suffixes.iter().map(|suffix| model.unigram_id(suffix.node)));
    }
}

/// Appends the blend of each of `members`, as a context of `length` tokens. One with no children
/// leaves everything to the shorter contexts.
#[inline(always)]
pub(super) fn push_blends(
    estimator: &Estimator<'_>,
    length: usize,
    members: &[Member],
    out: &mut Vec<Blend>,
) {
    let mut blender = estimator.blender(length);
    for &Member { context, count, .. } in members {
        out.push(match context.children.is_empty() {
            true => Blend { carry: 1.0, ..Blend::default() },
            false => blender.blend(context, count == 1),
        });
    }
}

/// Where `key` leads from a node that follows the last `length` words of `parent`.
#[inline(always)]
fn suffix(children: &[Vec<Children>], length: usize, parent: u32, key: u32) -> Suffix {
    let row = length.checked_sub(2).map(|row| &children[row]);
    // The words begin at node 0.
    let siblings = row.map_or(Children::default(), |row| row[parent as usize]);
    Suffix { node: siblings.at(key), siblings }
}

#[inline(always)]
fn by_node<T: Copy + Default>(table: &[T], node: usize) -> T {
    table.get(node).copied().unwrap_or_default()
}

#[inline(always)]
fn prefetch(level: &Level, suffixes: &[Suffix], at: usize) {
    if let Some(far) = suffixes.get(at + 3 * AHEAD) {
        let near = suffixes[at + 2 * AHEAD];
        level.prefetch_row(far.node);
        level.prefetch_counts(near.node);
        level.prefetch_key(near.siblings, near.node);
        level.prefetch_record(suffixes[at + AHEAD].node);
    }
}
