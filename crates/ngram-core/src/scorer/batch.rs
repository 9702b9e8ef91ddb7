//! Scoring from the model file.
//!
//! A batch goes up the model one order at a time, so that its searches run together and their
//! cache misses overlap. The tokens that matched at one order give the contexts of the next.

use std::hint::select_unpredictable;

use super::memo::{Facts, Memo, Name};
use super::tokens::Tokens;
use super::unigrams::Unigram;
use super::{Score, Trace};
use crate::raw::cpu::accelerated;
use crate::raw::{Children, Find, LANES, Lanes, Node};
use crate::{Estimator, WordId};

pub(super) struct Batch {
    /// For each token, and a spare.
    slots: [Slot; LANES + 1],
    /// The tokens to look for at the current order.
    sought: Tokens,
    /// Those of them that the model has.
    matched: Tokens,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    probability: f64,
    /// Its longest context so far: the children, and the [`scale`](crate::raw::Blend::scale) of its step.
    among: Children,
    scale: f64,
    /// Of the longest n-gram so far that ends with it. Its position is the next order's key.
    facts: Facts,
    trace: Trace,
    matched: u8,
    context: u8,
    history: u8,
}

impl Batch {
    /// Not inlined, since its large stack frame would slow each call of its caller.
    #[inline(never)]
    pub(super) fn boxed() -> Box<Batch> {
        Box::new(Batch { slots: [Slot::default(); _], sought: Tokens::NONE, matched: Tokens::NONE })
    }

    /// Scores up to [`LANES`] `ids`, of which the first has no history.
    pub(super) fn score(
        &mut self,
        estimator: &Estimator<'_>,
        (ids, unigrams): (&[WordId], &[&Unigram]),
        mut memo: Option<&mut Memo>,
    ) -> impl Iterator<Item = (Score, Trace)> {
        accelerated(
            #[inline(always)]
            || self.begin(estimator, ids, unigrams),
        );
        for length in 2..=estimator.order().get() {
            if self.sought.len == 0 {
                break;
            }
            let memo = memo.as_mut().and_then(|memo| memo.for_length(length));
            self.take_order(estimator, length, memo);
        }
        let start = estimator.model().vocabulary().start();
        self.slots.iter().zip(ids).map(move |(slot, &id)| {
            let probability = select_unpredictable(id == start, 1.0, slot.probability);
            (Score { probability, matched: slot.matched, context: slot.context }, slot.trace)
        })
    }

    /// Takes the first order, and sets up the search for the n-grams of two tokens.
    #[inline(always)]
    fn begin(&mut self, estimator: &Estimator<'_>, ids: &[WordId], unigrams: &[&Unigram]) {
        let start = estimator.model().vocabulary().start();
        let longest = estimator.order().get() as u8 - 1;
        let (mut history, mut before, mut sought) = (0, &Unigram::NONE, Tokens::NONE);
        for (index, ((slot, &id), &unigram)) in
            self.slots.iter_mut().zip(ids).zip(unigrams).enumerate()
        {
            history = select_unpredictable(id == start, 0, history);
            before = select_unpredictable(id == start, &Unigram::NONE, before);
            let has_context = before.context().is_some();
            let (is_known, node) = (unigram.node().is_some(), unigram.node().unwrap_or_default());
            let [scale, carry] = before.steps[usize::from(history == 1)];
            slot.probability = unigram.probabilities[usize::from(history == 0)] * carry;
            (slot.among, slot.scale, slot.facts.position) =
                (before.children(), scale, node.0 as u32);
            (slot.matched, slot.context, slot.history) =
                (is_known.into(), has_context.into(), history);
            let context = before.context().unwrap_or_default();
            slot.trace = Trace { matched: node, prefix: Node(0), context };
            sought.push_if(index, has_context & is_known);
            (before, history) = (unigram, longest.min(history + 1));
        }
        (self.slots[ids.len()].history, self.sought) = (0, sought);
    }

    /// Looks for the n-grams of `length` tokens, and sets up the search for the next longer.
    fn take_order(&mut self, estimator: &Estimator<'_>, length: usize, memo: Option<&mut Memo>) {
        self.matched.len = 0;
        match memo {
            Some(memo) => {
                let (mut names, lookups) = (Lanes::new(), self.sought.len);
                self.recall(estimator, length, memo, &mut names);
                memo.judge(length, lookups, self.sought.len);
                self.read(estimator, length);
                for (index, &name) in self.sought.iter().zip(&names) {
                    memo.put(name, &self.slots[index].facts);
                }
            }
            None => self.read(estimator, length),
        }
        accelerated(
            #[inline(always)]
            || self.apply(estimator, length),
        );
    }

    /// Answers the searches that `memo` can, and leaves the others, with their `names`.
    fn recall(
        &mut self,
        estimator: &Estimator<'_>,
        length: usize,
        memo: &Memo,
        names: &mut Lanes<Name>,
    ) {
        let mut unknown = Tokens::NONE;
        for index in self.sought.iter() {
            let slot = &self.slots[index];
            let name = Name::new(estimator, length, slot.among.first, slot.facts.position);
            memo.prefetch(name);
            names.push(name);
        }
        let mut matched = Tokens::NONE;
        for (lane, index) in self.sought.iter().enumerate() {
            let name = names[lane];
            names[unknown.len] = name;
            let (slot, (facts, is_known)) = (&mut self.slots[index], memo.get(name));
            let position = select_unpredictable(is_known, facts.position, slot.facts.position);
            slot.facts = Facts { position, ..facts };
            matched.push_if(index, is_known & (facts.count > 0));
            unknown.push_if(index, !is_known);
        }
        (self.sought, self.matched) = (unknown, matched);
    }

    /// Answers the searches from the model.
    fn read(&mut self, estimator: &Estimator<'_>, length: usize) {
        if self.sought.len == 0 {
            return;
        }
        let level = &estimator.model().levels()[length - 1];
        let mut finds = Lanes::new();
        for index in self.sought.iter() {
            let Slot { among, facts, .. } = &self.slots[index];
            finds.push(Find { among: *among, key: facts.position });
        }
        level.find_all(&mut finds);
        let mut found = Tokens::NONE;
        for (index, find) in self.sought.iter().zip(&finds) {
            let slot = &mut self.slots[index];
            (slot.facts.position, slot.facts.count) = (slot.among.position(find.among.first), 0);
            found.push_if(index, !find.among.is_empty());
        }
        accelerated(
            #[inline(always)]
            || self.read_entries(estimator, length, &found),
        );
        found.iter().for_each(|index| self.matched.push_if(index, true));
    }

    #[inline(always)]
    fn read_entries(&mut self, estimator: &Estimator<'_>, length: usize, found: &Tokens) {
        let (levels, slots) = (estimator.model().levels(), &mut self.slots);
        let mut entries = Lanes::new();
        let nodes = found.iter().map(|index| slots[index].among.at(slots[index].facts.position));
        if length == estimator.order().get() {
            let mut counts = Lanes::new();
            levels[length - 1].raw_counts(nodes, &mut counts);
            return found
                .iter()
                .zip(counts)
                .for_each(|(index, own)| slots[index].facts.count = own);
        }
        levels[length - 1].entries(nodes, &mut entries);
        let counts = estimator.counts(length - 1);
        for (index, entry) in found.iter().zip(&entries) {
            slots[index].facts.count = entry.count(counts);
        }
        for (index, entry) in found.iter().zip(&entries) {
            slots[index].facts.children = entry.children();
        }
        estimator.prefetch_children(length, found.iter().map(|index| slots[index].facts.children));
        for (index, entry) in found.iter().zip(&entries) {
            let facts = &mut slots[index].facts;
            facts.counts = estimator.context_counts(length, entry, facts.children);
        }
    }

    /// Adds the mass of each n-gram of `length` tokens to its last token, and makes it the context
    /// of the next.
    #[inline(always)]
    fn apply(&mut self, estimator: &Estimator<'_>, length: usize) {
        let (mut contexts, mut sought) = (Tokens::NONE, Tokens::NONE);
        for index in self.matched.iter() {
            let goes_on = usize::from(self.slots[index + 1].history) >= length;
            let slot = &mut self.slots[index];
            slot.probability += estimator.discounted(length - 1, slot.facts.count) * slot.scale;
            slot.matched = length as u8;
            slot.trace.matched = slot.among.at(slot.facts.position);
            slot.trace.prefix = slot.trace.context;
            contexts.push_if(index, goes_on & !slot.facts.children.is_empty());
        }
        for index in contexts.iter() {
            let Slot { facts: Facts { children, counts, .. }, trace, .. } = self.slots[index];
            let next = &mut self.slots[index + 1];
            let blend = estimator.blend_from(
                length,
                children.len,
                counts,
                usize::from(next.history) == length,
            );
            (next.probability, next.scale) = (next.probability * blend.carry, blend.scale);
            (next.among, next.context, next.trace.context) =
                (children, length as u8, trace.matched);
            sought.push_if(index + 1, usize::from(next.matched) == length);
        }
        self.sought = sought;
    }
}
