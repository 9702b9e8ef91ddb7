//! Scoring many tokens at once.
//!
//! A batch goes up the model one order at a time, so that its searches run together and their
//! cache misses overlap. The tokens that matched at one order give the contexts of the next.

use std::hint::select_unpredictable;

use crate::cpu::accelerated;
use crate::{Blend, Children, Estimator, Find, LANES, Lanes, Node, Summary, WordId};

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
pub struct Scorer {
    /// For each token of the batch, and a spare.
    slots: Box<[Slot; LANES + 1]>,
    /// The tokens that match at the current order, and their nodes.
    matches: Box<[(u8, Node); LANES]>,
    matched: usize,
    finds: Box<[Find; LANES]>,
    /// The token of each of `finds`, and its context's first child.
    seekers: Box<[(u8, Node); LANES]>,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    probability: f64,
    /// Of its longest context so far.
    blend: Blend,
    /// The position of its longest match among that n-gram's siblings: the next order's key.
    position: u32,
    matched: u8,
    context: u8,
    history: u8,
}

impl Default for Scorer {
    fn default() -> Scorer {
        Scorer {
            slots: Box::new([Slot::default(); LANES + 1]),
            matches: Box::new([Default::default(); LANES]),
            matched: 0,
            finds: Box::new([Find::default(); LANES]),
            seekers: Box::new([Default::default(); LANES]),
        }
    }
}

impl Scorer {
    /// Appends a score to `out` for each of `ids`.
    ///
    /// The first id has no history. A start marker opens a unit; it is not predicted, and its
    /// score is a placeholder with probability 1.
    pub fn score(&mut self, estimator: &Estimator<'_>, ids: &[WordId], out: &mut Vec<Score>) {
        let start = estimator.model().vocabulary().start();
        let mut from = 0;
        while from < ids.len() {
            let overlap = from.min(estimator.order().get() - 1);
            let batch = &ids[from - overlap..ids.len().min(from - overlap + LANES)];
            self.score_batch(estimator, batch);
            out.extend(self.slots.iter().zip(batch).skip(overlap).map(|(slot, &id)| Score {
                probability: select_unpredictable(id == start, 1.0, slot.probability),
                matched: slot.matched,
                context: slot.context,
            }));
            from += batch.len() - overlap;
        }
    }

    fn score_batch(&mut self, estimator: &Estimator<'_>, ids: &[WordId]) {
        accelerated(
            #[inline(always)]
            || self.match_unigrams(estimator, ids),
        );
        for length in 1..=estimator.order().get() {
            let seeking = accelerated(
                #[inline(always)]
                || self.take_matches(estimator, length),
            );
            if seeking == 0 {
                return;
            }
            estimator.model().levels()[length].find_all(&mut self.finds[..seeking]);
            self.keep_found(seeking, length + 1);
        }
    }

    #[inline(always)]
    fn match_unigrams(&mut self, estimator: &Estimator<'_>, ids: &[WordId]) {
        let model = estimator.model();
        let (start, unigrams) = (model.vocabulary().start(), &model.levels()[0]);
        let root = model.root();
        let blends = [estimator.blend(0, root, false), estimator.blend(0, root, true)];
        let (floor, longest) = (estimator.floor(), estimator.order().get() as u8 - 1);
        let (mut history, mut matched) = (0, 0);
        for (index, (slot, &id)) in self.slots.iter_mut().zip(ids).enumerate() {
            history = select_unpredictable(id == start, 0, history);
            let (blend, node) = (blends[usize::from(history == 0)], model.unigram(id));
            let probability = blend.carry * floor;
            *slot = Slot {
                probability,
                blend,
                position: id.0,
                matched: node.is_some().into(),
                context: 0,
                history,
            };
            history = longest.min(history + 1);
            unigrams.prefetch_counts(node.unwrap_or_default());
            self.matches[matched % LANES] = (index as u8, node.unwrap_or_default());
            matched += usize::from(node.is_some());
        }
        self.slots[ids.len()].history = 0;
        self.matched = matched;
    }

    /// Adds the mass of each n-gram of `length` tokens to its last token, and makes it the context
    /// of the next. Returns the number of searches that it has set up.
    #[inline(always)]
    fn take_matches(&mut self, estimator: &Estimator<'_>, length: usize) -> usize {
        let levels = estimator.model().levels();
        let matches = &self.matches[..self.matched];
        let mut entries = Lanes::new();
        levels[length - 1].entries(matches.iter().map(|pair| pair.1), &mut entries);
        let counts = estimator.counts(length - 1);
        for (entry, &(index, _)) in entries.iter().zip(matches) {
            let slot = &mut self.slots[usize::from(index)];
            slot.probability += estimator.mass(length - 1, &slot.blend, entry.count(counts));
        }
        if length == estimator.order().get() {
            return 0;
        }

        let (mut contexts, mut len) = ([(0u8, 0u8); LANES], 0);
        let mut all_children = Lanes::<Children>::new();
        for (lane, (entry, &(index, _))) in entries.iter().zip(matches).enumerate() {
            let children = entry.children();
            all_children.push(children);
            contexts[len % LANES] = (lane as u8, index);
            let goes_on = usize::from(self.slots[usize::from(index) + 1].history) >= length;
            len += usize::from(goes_on & !children.is_empty());
        }
        let contexts = contexts[..len]
            .iter()
            .map(|&(lane, index)| (usize::from(lane), usize::from(index) + 1));
        if estimator.reads_children(length) {
            let children = contexts.clone().map(|(lane, _)| all_children[lane]);
            levels[length]
                .prefetch_entries(children.flat_map(|children| [children.first, children.end()]));
        }
        let mut summaries = Lanes::<Summary>::new();
        for (lane, _) in contexts.clone() {
            summaries.push(estimator.summary(length, &entries[lane]));
        }
        let mut seeking = 0;
        for ((lane, next), &summary) in contexts.zip(&summaries) {
            let (slot, children) = (&mut self.slots[next], all_children[lane]);
            slot.blend = estimator.blend_from(
                length,
                children,
                summary,
                usize::from(slot.history) == length,
            );
            slot.probability *= slot.blend.carry;
            slot.context = length as u8;
            self.finds[seeking % LANES] = Find { among: children, key: slot.position };
            self.seekers[seeking % LANES] = (next as u8, children.first);
            seeking += usize::from(usize::from(slot.matched) == length);
        }
        seeking
    }

    fn keep_found(&mut self, seeking: usize, length: usize) {
        let mut matched = 0;
        for (find, &(index, first)) in self.finds[..seeking].iter().zip(&*self.seekers) {
            let found = !find.among.is_empty();
            let slot = &mut self.slots[usize::from(index)];
            slot.position = find.among.first.0.wrapping_sub(first.0) as u32;
            slot.matched = length as u8 - u8::from(!found);
            self.matches[matched % LANES] = (index, find.among.first);
            matched += usize::from(found);
        }
        self.matched = matched;
    }
}
