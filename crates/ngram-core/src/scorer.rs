//! Scoring many tokens at once.
//!
//! A batch goes up the model one order at a time, so that its searches run together and their
//! cache misses overlap. The tokens that matched at one order give the contexts of the next.

use crate::cpu::accelerated;
use crate::{Blend, Context, Estimator, Find, Node, WordId};

/// Enough tokens to overlap the misses, and few enough for what they load to stay in the cache.
const BATCH: usize = 256;

/// What the model makes of one token.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Score {
    /// Its probability after the tokens before it.
    pub probability: f64,
    /// The length of the longest n-gram of the model that ends with it; 0 for an unknown word.
    pub matched: u8,
    /// The length of the longest context before it that has a continuation.
    pub context: u8,
}

/// Working memory for scoring. Keep one for each thread; it serves any model.
#[derive(Default)]
pub struct Scorer {
    slots: Vec<Slot>,
    /// The tokens that match at the current order, last first, and their nodes.
    matches: Vec<(u32, Node)>,
    finds: Vec<Find>,
    /// The token of each of `finds`, and its context's first child.
    seekers: Vec<(u32, Node)>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    score: Score,
    blend: Blend,
    /// The position of its longest match among that n-gram's siblings: the next order's key.
    position: u32,
    history: u8,
}

impl Scorer {
    /// Appends a score to `out` for each of `ids`.
    ///
    /// The first id has no history. A start marker opens a unit; it is not predicted, and its
    /// score is a placeholder with probability 1.
    pub fn score(&mut self, estimator: &Estimator<'_>, ids: &[WordId], out: &mut Vec<Score>) {
        for from in (0..ids.len()).step_by(BATCH) {
            let overlap = from.min(estimator.order().get() - 1);
            let batch = &ids[from - overlap..ids.len().min(from + BATCH)];
            accelerated(
                #[inline(always)]
                || self.score_batch(estimator, batch),
            );
            out.extend(self.slots[overlap..].iter().map(|slot| slot.score));
        }
    }

    #[inline(always)]
    fn score_batch(&mut self, estimator: &Estimator<'_>, ids: &[WordId]) {
        let (model, order) = (estimator.model(), estimator.order().get());
        self.match_unigrams(estimator, ids);
        for length in 0..order {
            if self.matches.is_empty() {
                break;
            }
            self.take_matches(estimator, length);
            if length + 1 < order {
                model.levels()[length + 1].find_all(&mut self.finds);
                self.keep_found(length + 2);
            }
        }
        let start = model.vocabulary().start();
        for (slot, _) in self.slots.iter_mut().zip(ids).filter(|(_, id)| **id == start) {
            slot.score.probability = 1.0;
        }
    }

    #[inline(always)]
    fn match_unigrams(&mut self, estimator: &Estimator<'_>, ids: &[WordId]) {
        let model = estimator.model();
        let (start, unigrams) = (model.vocabulary().start(), &model.levels()[0]);
        let blends =
            [estimator.blend(0, model.root(), false), estimator.blend(0, model.root(), true)];
        let (floor, longest) = (estimator.floor(), estimator.order().get() as u8 - 1);
        self.slots.clear();
        self.matches.clear();
        let mut history = 0;
        for (index, &id) in ids.iter().enumerate() {
            history = if id == start { 0 } else { history };
            let (blend, node) = (blends[usize::from(history == 0)], model.unigram(id));
            let score = Score {
                probability: blend.carry * floor,
                matched: node.is_some().into(),
                context: 0,
            };
            self.slots.push(Slot { score, blend, position: id.0, history });
            history = longest.min(history + 1);
            if let Some(node) = node {
                unigrams.prefetch_row(node);
                self.matches.push((index as u32, node));
            }
        }
        self.matches.reverse();
        for &(_, node) in &self.matches {
            unigrams.prefetch_counts(node);
        }
        for &(_, node) in &self.matches {
            unigrams.prefetch_record(node);
        }
    }

    /// Adds each match's mass to its token, and makes it the context of the next token. Going last
    /// first, that token already has all that the shorter contexts give it.
    #[inline(always)]
    fn take_matches(&mut self, estimator: &Estimator<'_>, length: usize) {
        let level = &estimator.model().levels()[length];
        let (counts, longer) = (estimator.counts(length), length as u8 + 1);
        self.finds.resize(self.matches.len(), Find::default());
        self.seekers.resize(self.matches.len(), Default::default());
        let mut seeking = 0;
        for &(index, node) in &self.matches {
            let entry = level.entry(node);
            let slot = &self.slots[index as usize];
            let probability =
                slot.score.probability + estimator.mass(length, &slot.blend, entry.count(counts));
            let next = self.slots.get(index as usize + 1).filter(|next| next.history >= longer);
            if let Some(next) = next {
                let context = Context { node, children: entry.children() };
                if !context.children.is_empty() {
                    let blend = estimator.blend(length + 1, context, next.history == longer);
                    self.finds[seeking] = Find { among: context.children, key: next.position };
                    self.seekers[seeking] = (index + 1, context.children.first);
                    seeking += usize::from(next.score.matched == longer);
                    let next = &mut self.slots[index as usize + 1];
                    next.score.probability *= blend.carry;
                    (next.blend, next.score.context) = (blend, longer);
                }
            }
            self.slots[index as usize].score.probability = probability;
        }
        self.finds.truncate(seeking);
    }

    #[inline(always)]
    fn keep_found(&mut self, length: usize) {
        let mut kept = 0;
        for (find, &(index, first)) in self.finds.iter().zip(&self.seekers) {
            let found = !find.among.is_empty();
            let slot = &mut self.slots[index as usize];
            slot.position = find.among.first.0.wrapping_sub(first.0) as u32;
            slot.score.matched = length as u8 - u8::from(!found);
            self.matches[kept] = (index, find.among.first);
            kept += usize::from(found);
        }
        self.matches.truncate(kept);
    }
}
