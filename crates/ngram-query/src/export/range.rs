//! The words and probabilities of a range of nodes.
//!
//! A node stores only its key, the position of its suffix among that suffix's siblings. So the
//! range's ancestors are found first. Then, from the first word on, each ancestor's suffixes come
//! from its parent's, one level at a time for the whole range.

use std::hint::select_unpredictable;
use std::ops::Range;

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Blend, Children, Context, CountKind, Node};
use ngram_core::{Estimator, LanguageModel, Lexicon, ModelFile, ModelKind, Order, WordId};

use super::generation::{Generation, Member};
use super::suffixes::{Contexts, Descent};
use crate::Error;

/// The first level, decoded: every n-gram reads it.
pub(super) struct Words {
    /// By node.
    children: Vec<Children>,
    /// By node. Empty unless probabilities are wanted.
    blends: Vec<Blend>,
    /// By id, likewise. The start marker is never predicted, and has 1, as in KenLM's files.
    probabilities: Vec<f64>,
}

impl Words {
    /// For n-grams of up to `longest` tokens.
    pub(super) fn new(model: &ModelFile, longest: usize) -> Words {
        let nodes = if longest > 1 { model.levels()[0].len() } else { 0 };
        let mut children = Vec::new();
        let mut decoder = model.decode(1, Node(0)..Node(nodes), CountKind::Raw);
        while let Some(decoded) = decoder.next_nodes() {
            children.extend(decoded.children());
        }
        Words { children, blends: Vec::new(), probabilities: Vec::new() }
    }

    pub(super) fn add_probabilities(&mut self, estimator: &Estimator<'_>) {
        let mut listed = Vec::new();
        estimator.distribution(&estimator.empty(), &mut listed);
        self.probabilities =
            vec![1.0; (estimator.start().0 + 1 + estimator.extra_words()) as usize];
        for (id, probability) in listed {
            if let Some(slot) = self.probabilities.get_mut(id.0 as usize) {
                *slot = probability;
            }
        }
        let blend =
            |(&children, node)| estimator.blend(1, Context { node: Node(node), children }, false);
        self.blends = self.children.iter().zip(0..).map(blend).collect();
    }

    #[inline(always)]
    pub(super) fn probability(&self, word: WordId) -> f64 {
        self.probabilities[word.0 as usize]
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
    /// `counts[n][i]` is that of the last `n + 1` words of the range's node `i`.
    counts: [Vec<u64>; Order::MAX],
    descent: Descent,
}

impl Resolver {
    /// Finds the words of `range`, whose n-grams have `length` tokens, and with an `estimator`
    /// their probabilities.
    pub(super) fn resolve(
        &mut self,
        model: &ModelFile,
        words: &Words,
        length: usize,
        range: Range<Node>,
        estimator: Option<&Estimator<'_>>,
    ) -> Result<(), Error> {
        self.generations.resize_with(length, Generation::default);
        accelerated(
            #[inline(always)]
            || {
                self.generations[length - 1].read_range(model, length, range);
                for depth in (1..length).rev() {
                    let (older, younger) = self.generations.split_at_mut(depth);
                    if !older[depth - 1].read_parents(model, depth, &mut younger[0]) {
                        return Err(model.damaged(&format!("{depth}-grams")).into());
                    }
                }
                for depth in 0..length - 1 {
                    let for_blends = estimator.filter(|_| depth + 2 == length);
                    self.resolve_ancestors(model, words, depth, for_blends);
                }
                self.resolve_range(model, length - 1, estimator);
                if let Some(estimator) = estimator {
                    self.interpolate(estimator, words, length - 1);
                }
                Ok(())
            },
        )
    }

    /// Finds the words and contexts of the generation at `depth`, and with an `estimator` their blends.
    #[inline(always)]
    fn resolve_ancestors(
        &mut self,
        model: &ModelFile,
        words: &Words,
        depth: usize,
        estimator: Option<&Estimator<'_>>,
    ) {
        let Resolver { parents, own, blends, descent, .. } = self;
        let members = &self.generations[depth].members;
        descent.begin(model, &self.generations[depth], depth, parents);
        own.longest_read.clear();
        own.longest_read.resize(members.len(), depth as u8 + 1);
        for row in &mut own.children[..=depth] {
            row.resize(members.len(), Children::default());
        }
        for (children, member) in own.children[depth].iter_mut().zip(members) {
            *children = member.context.children;
        }
        if let Some(estimator) = estimator {
            for (row, length) in blends[..=depth].iter_mut().zip(1..) {
                row.clear();
                match length == depth + 1 {
                    true => push_blends(estimator, length, members, row),
                    false => row.resize(members.len(), estimator.blend_seen_once(length)),
                }
            }
        }
        let has_counts = model.kind() == ModelKind::Counts;
        for lower in (1..depth).rev() {
            descent.step(
                model,
                lower,
                parents,
                #[inline(always)]
                |member, node, entry| {
                    let children = entry.children();
                    own.children[lower][member] = children;
                    let is_seen_once = has_counts & (entry.count(CountKind::Raw) == 1);
                    let longest = &mut own.longest_read[member];
                    *longest = select_unpredictable(is_seen_once, lower as u8 + 1, *longest);
                    if let Some(estimator) = estimator {
                        blends[lower][member] =
                            estimator.blend(lower + 1, Context { node, children }, false);
                    }
                },
            );
        }
        for (member, node) in descent.unigrams() {
            own.children[0][member] = by_node(&words.children, node);
            if estimator.is_some() {
                blends[0][member] = by_node(&words.blends, node);
            }
        }
        std::mem::swap(parents, own);
        self.note_words(model, depth);
    }

    /// Follows each node of the range down to its word, and notes the counts of its suffixes.
    #[inline(always)]
    fn resolve_range(
        &mut self,
        model: &ModelFile,
        depth: usize,
        estimator: Option<&Estimator<'_>>,
    ) {
        let members = &self.generations[depth].members;
        self.descent.begin(model, &self.generations[depth], depth, &self.parents);
        for lower in (1..=depth).rev() {
            let kind = estimator.map_or(CountKind::Raw, |estimator| estimator.counts(lower));
            // What was seen once has a count of 1, of either kind.
            let counts = &mut self.counts[lower];
            counts.clear();
            counts.resize(members.len(), 1);
            if lower < depth {
                self.descent.step(
                    model,
                    lower,
                    &self.parents,
                    #[inline(always)]
                    |member, _, entry| counts[member] = entry.count(kind),
                );
            } else if let Some(estimator) = estimator {
                for (count, member) in counts.iter_mut().zip(members) {
                    if member.count > 1 {
                        *count = estimator.count(depth, member.context.node);
                    }
                }
            }
        }
        self.note_words(model, depth);
    }

    /// Runs the estimator's recurrence for the whole range, a context length at a time.
    #[inline(always)]
    fn interpolate(&mut self, estimator: &Estimator<'_>, words: &Words, depth: usize) {
        let generation = &self.generations[depth];
        self.probabilities.clear();
        self.probabilities.extend(generation.words.iter().map(|&word| words.probability(word)));
        for length in 1..=depth {
            let counts = generation.parents.iter().zip(&self.counts[length]);
            for (probability, (&parent, &count)) in self.probabilities.iter_mut().zip(counts) {
                let blend = &self.blends[length - 1][parent as usize];
                *probability = estimator.interpolate(length, blend, count, *probability);
            }
        }
    }

    /// For when the descent has come down to the first level.
    #[inline(always)]
    fn note_words(&mut self, model: &ModelFile, depth: usize) {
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
