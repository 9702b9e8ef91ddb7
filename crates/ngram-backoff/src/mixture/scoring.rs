//! The probabilities of a mixture.

use ngram_core::text::TextRules;
use ngram_core::{LanguageModel, Lexicon, Order, Score, WordId};

use super::{Mixture, id_count};
use crate::{AnyLanguageModel, AnyScratch, AnyState};

/// A [`Mixture`] with the language model of each part.
pub(crate) struct MixedModel {
    pub(crate) mixture: Mixture,
    pub(crate) parts: Vec<AnyLanguageModel>,
    pub(crate) order: Order,
}

/// The last tokens. The parts' own states would need an allocation, so each is found again from these.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct History {
    /// The earliest first, and then zeros.
    ids: [WordId; Order::MAX - 1],
    len: usize,
}

#[derive(Default)]
pub(crate) struct MixedScratch {
    parts: Vec<AnyScratch>,
    part_ids: Vec<WordId>,
    /// For each token, its probability and its longest n-gram in any part.
    sums: Vec<(f64, u8)>,
}

impl MixedModel {
    fn part_state(&self, part: usize, history: &History) -> AnyState {
        let ids = history.ids.map(|id| self.mixture.to_part(part, id));
        self.parts[part].state_after(&ids[..history.len])
    }

    /// Whether `part` has a probability for the mixture's `id`, which it calls `part_id`.
    #[inline]
    fn is_predicted(&self, part: usize, id: WordId, part_id: WordId) -> bool {
        part_id != self.parts[part].unknown() || id == self.unknown()
    }

    /// The weighted sum of what `score_in` gives for the parts that predict `word`.
    fn sum(
        &self,
        history: &History,
        word: WordId,
        score_in: impl Fn(&AnyLanguageModel, &AnyState, WordId) -> Score,
    ) -> Score {
        let mut probability = 0.0;
        let mut matched = 0;
        for (number, (part, weight)) in self.parts.iter().zip(self.mixture.weights()).enumerate() {
            let part_id = self.mixture.to_part(number, word);
            if self.is_predicted(number, word, part_id) {
                let score = score_in(part, &self.part_state(number, history), part_id);
                probability += weight * score.probability();
                matched = matched.max(score.matched);
            }
        }
        Score::from_probability(probability, matched)
    }

    /// Passes to `each` the score of each of `ids` in `part`, with its index, unless the part lacks it.
    pub(super) fn score_in_part(
        &self,
        part: usize,
        ids: &[WordId],
        scratch: &mut MixedScratch,
        each: &mut dyn FnMut(usize, Score),
    ) {
        scratch.parts.resize_with(self.parts.len(), AnyScratch::default);
        scratch.part_ids.clear();
        scratch.part_ids.extend(ids.iter().map(|&id| self.mixture.to_part(part, id)));
        let mut index = 0;
        self.parts[part].score_each(
            &mut scratch.parts[part],
            &scratch.part_ids,
            |part_id, score| {
                if self.is_predicted(part, ids[index], part_id) {
                    each(index, score);
                }
                index += 1;
            },
        );
    }

    fn sum_all(&self, scratch: &mut MixedScratch, ids: &[WordId]) {
        let mut sums = std::mem::take(&mut scratch.sums);
        sums.clear();
        sums.resize(ids.len(), (0.0, 0));
        for (part, weight) in self.mixture.weights().iter().enumerate() {
            self.score_in_part(part, ids, scratch, &mut |index, score| {
                let (probability, matched) = &mut sums[index];
                *probability += weight * score.probability();
                *matched = score.matched.max(*matched);
            });
        }
        scratch.sums = sums;
    }
}

impl Lexicon for MixedModel {
    fn text_rules(&self) -> &TextRules {
        self.mixture.text_rules()
    }

    fn check(&self) -> Result<(), ngram_core::Error> {
        self.mixture.check()
    }

    fn words(&self) -> u32 {
        self.mixture.words()
    }

    fn extra_words(&self) -> u32 {
        self.mixture.extra_words()
    }

    fn id(&self, word: &str) -> WordId {
        self.mixture.id(word)
    }

    fn word(&self, id: WordId) -> &str {
        self.mixture.word(id)
    }
}

impl LanguageModel for MixedModel {
    type State = History;
    type Scratch = MixedScratch;

    fn order(&self) -> Order {
        self.order
    }

    fn empty(&self) -> History {
        History::default()
    }

    fn step(&self, history: &History, word: WordId) -> (Score, History) {
        let score = match word == self.start() {
            true => Score::START,
            false => self.sum(history, word, |part, state, id| part.step(state, id).0),
        };
        let mut ids = [word; Order::MAX];
        ids[..history.len].copy_from_slice(&history.ids[..history.len]);
        (score, self.state_after(&ids[..=history.len]))
    }

    fn score_of_start(&self, history: &History) -> Score {
        self.sum(history, self.start(), |part, state, _| part.score_of_start(state))
    }

    fn state_after(&self, ids: &[WordId]) -> History {
        let recent = &ids[ids.len().saturating_sub(self.order.get() - 1)..];
        let kept = &recent[recent.iter().rposition(|&id| id == self.start()).unwrap_or(0)..];
        let mut history = History { len: kept.len(), ..History::default() };
        history.ids[..kept.len()].copy_from_slice(kept);
        history
    }

    fn distribution(&self, history: &History, out: &mut Vec<(WordId, f64)>) {
        out.clear();
        out.extend((0..id_count(self)).map(|id| (WordId(id), 0.0)));
        let mut listed = Vec::new();
        for (number, (part, weight)) in self.parts.iter().zip(self.mixture.weights()).enumerate() {
            part.distribution(&self.part_state(number, history), &mut listed);
            for &(id, probability) in &listed {
                if let Some(sum) = out.get_mut(self.mixture.from_part(number, id).0 as usize) {
                    sum.1 += weight * probability;
                }
            }
        }
        out.retain(|&(_, probability)| probability > 0.0);
    }

    fn score_each(
        &self,
        scratch: &mut MixedScratch,
        ids: &[WordId],
        mut each: impl FnMut(WordId, Score),
    ) {
        self.sum_all(scratch, ids);
        let start = self.start();
        for (&id, &(probability, matched)) in ids.iter().zip(&scratch.sums) {
            each(
                id,
                if id == start {
                    Score::START
                } else {
                    Score::from_probability(probability, matched)
                },
            );
        }
    }

    fn gives_probabilities(&self) -> bool {
        self.parts.iter().all(LanguageModel::gives_probabilities)
    }
}
