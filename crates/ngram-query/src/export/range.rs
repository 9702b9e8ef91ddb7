//! The words and probabilities of a range of nodes.
//!
//! A node stores only its key, the position of its suffix among that suffix's siblings. So the
//! range's ancestors are found first. Then, from the first word on, each ancestor's suffixes come
//! from its parent's, one level at a time for the whole range, so that the cache misses overlap.

use std::ops::Range;

use ngram_core::cpu::accelerated;
use ngram_core::{Blend, Context, Estimator, Level, Model, Node, State, WordId};

/// How many nodes ahead of the one being read its payload is fetched; its header, twice as many.
const AHEAD: usize = 12;

/// What ARPA needs of the first level, by word id: nearly every n-gram reads it.
pub(super) struct Unigrams<'a> {
    estimator: &'a Estimator<'a>,
    probabilities: Vec<f64>,
}

impl<'a> Unigrams<'a> {
    pub(super) fn new(estimator: &'a Estimator<'a>) -> Self {
        let empty = State::empty(estimator.model(), estimator.order());
        let listed = estimator.distribution(&empty).into_iter();
        Unigrams { estimator, probabilities: listed.map(|pair| pair.1).collect() }
    }

    /// The start marker is never predicted. It gets 1, as in KenLM's files.
    #[inline(always)]
    pub(super) fn probability(&self, word: WordId) -> f64 {
        self.probabilities.get(word.0 as usize).copied().unwrap_or(1.0)
    }
}

/// The nodes of one length that the range is made of or descends from.
#[derive(Default)]
pub(super) struct Generation {
    pub(super) nodes: Vec<Node>,
    /// Positions in the generation before.
    pub(super) parents: Vec<u32>,
    /// The last word of each.
    pub(super) words: Vec<WordId>,
}

/// One thread's working memory, and what it found for the last range.
#[derive(Default)]
pub(super) struct Resolver {
    /// From the first words to the range itself.
    pub(super) generations: Vec<Generation>,
    /// For each node of the range, if asked for.
    pub(super) probabilities: Vec<f64>,
    /// `contexts[n][i]`: the last `n + 1` words of node `i` of the generation last resolved.
    contexts: Vec<Vec<Context>>,
    /// Like `contexts`, for the range's parents.
    blends: Vec<Vec<Blend>>,
    /// The suffix of each node that is being read.
    suffixes: Vec<Node>,
    /// The share that each node's longer suffixes leave to that one.
    carries: Vec<f64>,
}

impl Resolver {
    /// Finds the words of `range`, whose n-grams have `length` tokens, and with `unigrams` their
    /// probabilities.
    pub(super) fn resolve(
        &mut self,
        model: &Model,
        length: usize,
        range: Range<u64>,
        unigrams: Option<&Unigrams<'_>>,
    ) {
        self.generations.resize_with(length, Generation::default);
        self.contexts.resize_with(length, Vec::new);
        self.blends.resize_with(length, Vec::new);
        self.generations[length - 1].nodes.clear();
        self.generations[length - 1].nodes.extend(range.map(Node));
        accelerated(
            #[inline(always)]
            || {
                for depth in (1..length).rev() {
                    self.find_parents(&model.levels()[depth - 1], depth);
                }
                for depth in 0..length - 1 {
                    let blended = unigrams.filter(|_| depth + 2 == length);
                    self.resolve_ancestors(model, depth, blended.map(|table| table.estimator));
                }
                self.resolve_range(model, length - 1, unigrams);
            },
        );
    }

    /// Makes the generation before the one at `depth`, from the nodes of `level`.
    #[inline(always)]
    fn find_parents(&mut self, level: &Level, depth: usize) {
        let [.., older, younger] = &mut self.generations[..=depth] else { return };
        older.nodes.clear();
        younger.parents.clear();
        let (mut parent, mut end) = (level.parent_of(younger.nodes[0]), Node(0));
        for &child in &younger.nodes {
            if child >= end {
                end = level.entry(parent).children().end();
                while child >= end && parent.0 + 1 < level.len() {
                    parent.0 += 1;
                    end = level.entry(parent).children().end();
                }
                older.nodes.push(parent);
                parent.0 += 1;
            }
            younger.parents.push(older.nodes.len() as u32 - 1);
        }
    }

    /// Turns `contexts` from the parents' into those of the generation at `depth`, from the longest
    /// suffix down, so that each row is read before it is replaced.
    #[inline(always)]
    fn resolve_ancestors(&mut self, model: &Model, depth: usize, blend: Option<&Estimator<'_>>) {
        let generation = &mut self.generations[depth];
        self.suffixes.clone_from(&generation.nodes);
        let mut row = Vec::new();
        for length in (0..=depth).rev() {
            let level = &model.levels()[length];
            let before = length.checked_sub(2).map(|index| &self.contexts[index]);
            row.clear();
            self.blends[length].clear();
            for at in 0..self.suffixes.len() {
                if length < depth {
                    prefetch(level, &self.suffixes, at);
                }
                let node = self.suffixes[at];
                let entry = level.entry(node);
                let context = Context { node, children: entry.children() };
                if length > 0 {
                    let parent = generation.parents[at];
                    let key = level.key(self.contexts[length - 1][parent as usize].children, node);
                    self.suffixes[at] = suffix(before, parent, key);
                }
                row.push(context);
                if let Some(estimator) = blend {
                    self.blends[length].push(estimator.blend(length + 1, context, false));
                }
            }
            std::mem::swap(&mut self.contexts[length], &mut row);
        }
        generation.words.clear();
        generation.words.extend(self.suffixes.iter().map(|&node| model.unigram_id(node)));
    }

    /// Follows each node's suffixes down to its word, and adds up the estimator's recurrence on the
    /// way: from the top, each order's mass counts for what the orders above it carry.
    #[inline(always)]
    fn resolve_range(&mut self, model: &Model, depth: usize, unigrams: Option<&Unigrams<'_>>) {
        let generation = &mut self.generations[depth];
        self.suffixes.clone_from(&generation.nodes);
        for (values, start) in [(&mut self.probabilities, 0.0), (&mut self.carries, 1.0)] {
            values.clear();
            values.resize(generation.nodes.len(), start);
        }
        for length in (1..=depth).rev() {
            let level = &model.levels()[length];
            let before = length.checked_sub(2).map(|index| &self.contexts[index]);
            for (at, &parent) in generation.parents.iter().enumerate() {
                if length < depth {
                    prefetch(level, &self.suffixes, at);
                }
                let entry = level.entry(self.suffixes[at]);
                let key = level
                    .key(self.contexts[length - 1][parent as usize].children, self.suffixes[at]);
                self.suffixes[at] = suffix(before, parent, key);
                if let Some(Unigrams { estimator, .. }) = unigrams {
                    let blend = &self.blends[length - 1][parent as usize];
                    let mass = estimator.mass(length, blend, entry.count(estimator.counts(length)));
                    self.probabilities[at] += self.carries[at] * mass;
                    self.carries[at] *= blend.carry;
                }
            }
        }
        generation.words.clear();
        generation.words.extend(self.suffixes.iter().map(|&node| model.unigram_id(node)));
        if let Some(unigrams) = unigrams {
            for (at, &word) in generation.words.iter().enumerate() {
                self.probabilities[at] += self.carries[at] * unigrams.probability(word);
            }
        }
    }
}

/// The node at `key` among the children of a parent's context; with no context, among the words.
#[inline(always)]
fn suffix(contexts: Option<&Vec<Context>>, parent: u32, key: u32) -> Node {
    contexts.map_or(Node(key.into()), |contexts| contexts[parent as usize].children.at(key))
}

#[inline(always)]
fn prefetch(level: &Level, nodes: &[Node], at: usize) {
    if let Some(&far) = nodes.get(at + 3 * AHEAD) {
        let near = nodes[at + 2 * AHEAD];
        level.prefetch_row(far);
        level.prefetch_counts(near);
        level.prefetch_key(Default::default(), near);
        level.prefetch_record(nodes[at + AHEAD]);
    }
}
