//! The words and probabilities of a range of nodes.
//!
//! A node stores only its key, the position of its suffix among that suffix's siblings. So the
//! range's ancestors are found first. Then, from the first word on, each ancestor's suffixes come
//! from its parent's, one level at a time for the whole range.

use std::hint::select_unpredictable;
use std::ops::Range;

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Blend, Children, Context, Counts, Node};
use ngram_core::{Estimator, LanguageModel, Model, Order, WordId};

use super::generation::{Generation, Member};
use super::suffixes::{Contexts, Descent};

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
            let mut listed = Vec::new();
            estimator.distribution(&estimator.empty(), &mut listed);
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
    /// Of the last generation done, and of the one in hand.
    parents: Contexts,
    own: Contexts,
    /// `blends[n][i]` is that of the last `n + 1` words of the range's parent `i`.
    blends: [Vec<Blend>; Order::MAX],
    descent: Descent,
    /// For each node of the range: the count of the suffix in hand, and the share that the longer ones
    /// leave to it.
    counts: Vec<u64>,
    carries: Vec<f64>,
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

    /// Finds the words and contexts of the generation at `depth`, and their blends if asked.
    #[inline(always)]
    fn resolve_ancestors(
        &mut self,
        model: &Model,
        words: &Words,
        depth: usize,
        blend: Option<&Estimator<'_>>,
    ) {
        let Resolver { parents, own, blends, descent, .. } = self;
        let members = &self.generations[depth].members;
        descent.begin(&self.generations[depth], depth, parents);
        own.reaches.clear();
        own.reaches.resize(members.len(), depth as u8 + 1);
        for row in &mut own.children[..=depth] {
            row.resize(members.len(), Children::default());
        }
        for (children, member) in own.children[depth].iter_mut().zip(members) {
            *children = member.context.children;
        }
        if let Some(estimator) = blend {
            for (row, length) in blends[..=depth].iter_mut().zip(1..) {
                row.clear();
                match length == depth + 1 {
                    true => push_blends(estimator, length, members, row),
                    false => row.resize(members.len(), estimator.blend_seen_once(length)),
                }
            }
        }
        for lower in (1..depth).rev() {
            descent.step(
                (&model.levels()[lower], lower),
                parents,
                #[inline(always)]
                |member, node, entry| {
                    let (children, reach) = (entry.children(), &mut own.reaches[member]);
                    let is_seen_once = entry.count(Counts::Raw) == 1;
                    own.children[lower][member] = children;
                    *reach = select_unpredictable(is_seen_once, lower as u8 + 1, *reach);
                    if let Some(estimator) = blend {
                        blends[lower][member] =
                            estimator.blend(lower + 1, Context { node, children }, false);
                    }
                },
            );
        }
        for (member, node) in descent.unigrams() {
            own.children[0][member] = by_node(&words.children, node);
            if blend.is_some() {
                blends[0][member] = by_node(&words.blends, node);
            }
        }
        std::mem::swap(parents, own);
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
        let (generation, counts) = (&self.generations[depth], &mut self.counts);
        self.descent.begin(generation, depth, &self.parents);
        for (values, start) in [(&mut self.probabilities, 0.0), (&mut self.carries, 1.0)] {
            values.clear();
            values.resize(generation.members.len(), start);
        }
        for lower in (1..=depth).rev() {
            let level = &model.levels()[lower];
            let kind = estimator.map_or(Counts::Raw, |estimator| estimator.counts(lower));
            // What was seen once has a count of 1, of either kind.
            counts.clear();
            counts.resize(generation.members.len(), 1);
            if lower < depth {
                self.descent.step(
                    (level, lower),
                    &self.parents,
                    #[inline(always)]
                    |member, _, entry| counts[member] = entry.count(kind),
                );
            }
            let Some(estimator) = estimator else { continue };
            for (at, (own, &parent)) in
                generation.members.iter().zip(&generation.parents).enumerate()
            {
                if lower == depth && own.count > 1 {
                    counts[at] = level.entry(own.context.node).count(kind);
                }
                let blend = &self.blends[lower - 1][parent as usize];
                self.probabilities[at] +=
                    self.carries[at] * estimator.interpolate(lower, blend, counts[at], 0.0);
                self.carries[at] *= blend.backoff;
            }
        }
        self.note_words(model, depth);
        for (at, &word) in self.generations[depth].words.iter().enumerate() {
            self.probabilities[at] += self.carries[at] * words.probability(word);
        }
    }

    /// For when the descent has come down to the first level.
    #[inline(always)]
    fn note_words(&mut self, model: &Model, depth: usize) {
        let Generation { members, words, .. } = &mut self.generations[depth];
        words.resize(members.len(), WordId::END);
        for (member, node) in self.descent.unigrams() {
            words[member] = model.unigram_id(node);
        }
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
    let seen_once = estimator.blend_seen_once(length);
    for &Member { context, count, .. } in members {
        out.push(match context.children.is_empty() {
            true => Blend::CHILDLESS,
            false if count == 1 => seen_once,
            false => estimator.blend(length, context, false),
        });
    }
}

#[inline(always)]
fn by_node<T: Copy + Default>(table: &[T], node: Node) -> T {
    table.get(node.0 as usize).copied().unwrap_or_default()
}
