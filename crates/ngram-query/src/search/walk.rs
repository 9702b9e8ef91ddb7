//! Visiting the n-grams that fit a pattern, in the order of their word ids.
//!
//! No n-gram is more frequent than its prefix, so the walk goes down the trie and leaves out every
//! branch whose count is too low for the visitor.

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Children, Context, CountKind, Node};
use ngram_core::{Lexicon, Model, Order, WordId};

use crate::{Error, Run};

/// Siblings are ruled out this many at a time, by the sum of their counts.
const GROUP: u32 = 32;
/// The observer is asked whether to stop after this many n-grams.
const VISITS_PER_CHECK: u64 = 1 << 14;

/// One place of a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Slot {
    /// This word or marker.
    Token(WordId),
    /// Any word of the model.
    AnyWord,
}

pub(super) trait Visitor {
    /// N-grams seen this often or less are of no more use. It may rise during the walk.
    fn count_to_beat(&self) -> u64;

    /// Takes an n-gram that fits the pattern.
    fn visit(&mut self, ids: &[WordId], count: u64);
}

/// Passes `visitor` the n-grams that fit `pattern`, which has 1 to the model's order of slots.
pub(super) fn walk(
    model: &Model,
    pattern: &[Slot],
    run: Run<'_>,
    visitor: &mut impl Visitor,
) -> Result<(), Error> {
    let mut walk = Walk {
        model,
        pattern,
        run,
        visitor,
        ids: Vec::new(),
        contexts: vec![[model.root(); Order::MAX]; pattern.len() + 1],
        reached: [Node(0); Order::MAX],
        visits: 0,
    };
    walk.descend()
}

struct Walk<'a, V> {
    model: &'a Model,
    pattern: &'a [Slot],
    run: Run<'a>,
    visitor: &'a mut V,
    /// The prefix being searched.
    ids: Vec<WordId>,
    /// `contexts[n][k]` is the last `k` of the first `n` tokens of that prefix.
    contexts: Vec<[Context; Order::MAX]>,
    /// How far each level has been read.
    reached: [Node; Order::MAX],
    visits: u64,
}

impl<V: Visitor> Walk<'_, V> {
    /// Searches the n-grams that open with `ids`.
    fn descend(&mut self) -> Result<(), Error> {
        accelerated(
            #[inline(always)]
            || self.visit_children(),
        )
    }

    #[inline(always)]
    fn visit_children(&mut self) -> Result<(), Error> {
        let depth = self.ids.len();
        let level = &self.model.levels()[depth];
        if let Slot::Token(id) = self.pattern[depth] {
            let contexts = &self.contexts[depth][..=depth];
            let Some(node) = self.model.ngrams_after(contexts, id).nth(depth) else {
                return Ok(());
            };
            return self.visit(node);
        }
        let children = self.contexts[depth][depth].children;
        // In a sound model each level is read once, forwards. That bounds the time on any other.
        let is_past_end = children.first.0.saturating_add(children.len.into()) > level.len();
        if children.first < self.reached[depth] || is_past_end {
            return Err(self.model.damaged(&format!("{depth}-grams")).into());
        }
        self.reached[depth] = children.end();
        for from in (0..children.len).step_by(GROUP as usize) {
            let group = Children { first: children.at(from), len: GROUP.min(children.len - from) };
            let most = level.sum(group, CountKind::Raw).saturating_sub(u64::from(group.len) - 1);
            if most > self.visitor.count_to_beat() {
                for node in group.iter() {
                    self.visit(node)?;
                }
            }
        }
        Ok(())
    }

    /// Takes `node`, a continuation of `ids`.
    #[inline(always)]
    fn visit(&mut self, node: Node) -> Result<(), Error> {
        let model = self.model;
        let depth = self.ids.len();
        let count = model.raw_count(depth + 1, node);
        if count <= self.visitor.count_to_beat() {
            return Ok(());
        }
        self.visits += 1;
        if self.visits.is_multiple_of(VISITS_PER_CHECK) {
            self.run.check()?;
        }
        let is_whole = depth + 1 == self.pattern.len();
        let (shorter, longer) = self.contexts.split_at_mut(depth + 1);
        let mut unigram = node;
        for (context_length, node) in model.suffixes(&shorter[depth], depth, node) {
            if !is_whole {
                longer[0][context_length + 1] = model.context(context_length + 1, node);
            }
            unigram = node;
        }
        let id = model.unigram_id(unigram);
        if self.pattern[depth] == Slot::AnyWord && !model.is_word(id) {
            return Ok(());
        }
        self.ids.push(id);
        if is_whole {
            self.visitor.visit(&self.ids, count);
        } else if !self.contexts[depth + 1][depth + 1].children.is_empty() {
            self.descend()?;
        }
        self.ids.pop();
        Ok(())
    }
}
