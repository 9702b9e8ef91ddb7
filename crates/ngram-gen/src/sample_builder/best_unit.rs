//! Keeping the most familiar of a unit's acceptable attempts, while more are drawn.
//!
//! A draw goes wrong most easily around a rare word, of which the corpus has seen few uses. So a unit
//! is the more *familiar*, the commoner its tokens are. At a low order most draws are acceptable, and
//! whole units are compared. At a high one that would take too long, so the attempts after the first
//! acceptable one keep its text up to its last turn, and draw only the rest again.

use ngram_core::WordId;

use super::{SampleBuilder, Status};
use crate::limits::REVOCABLE_TOKENS;
use crate::plan::Plan;
use crate::sample::Draft;

/// The binary logarithm, rounded down, of a word's rank by count, which is its id.
fn rarity(word: WordId) -> u32 {
    word.0.max(1).ilog2()
}

#[derive(Default)]
pub(super) struct BestUnit {
    draft: Draft,
    tokens: u64,
    is_cut: bool,
}

impl SampleBuilder {
    /// `None` if the unit is not one to compare with others.
    fn familiarity(&self, plan: &Plan, is_cut: bool) -> Option<f32> {
        let is_remnant = is_cut && self.units > 0;
        if !self.schedule.compares_units(plan) || is_remnant || self.is_unit_long(plan) {
            return None;
        }
        let tokens = self.unit_words();
        let in_corpus = |corpus| {
            let total: u32 = tokens.iter().map(|&id| rarity(plan.id_in(corpus, id))).sum();
            -(total as f32) / tokens.len().max(1) as f32
        };
        plan.corpora.iter().map(in_corpus).reduce(f32::max)
    }

    /// Whether an earlier attempt is at least as familiar, so that this one needs no more judging.
    pub(super) fn is_outdone(&mut self, plan: &Plan, is_cut: bool) -> bool {
        let Some(best) = self.schedule.best_familiarity else { return false };
        // A repeat shows that the corpus has few new units, of which the same would always win.
        if !self.schedule.is_at_high_order()
            && self.draft.words[self.unit_start()..] == self.best_unit.draft.words
        {
            self.schedule.stop_comparing();
        }
        self.familiarity(plan, is_cut).is_some_and(|familiarity| familiarity <= best)
    }

    /// Keeps the unit, which is acceptable and not outdone, as the best so far. False if it is not
    /// one to compare, and has no rival, and so stands as it is.
    pub(super) fn keep_as_best(&mut self, plan: &Plan, is_cut: bool) -> bool {
        let Some(familiarity) = self.familiarity(plan, is_cut) else {
            return self.schedule.best_familiarity.is_some()
                && self.unit_generated < REVOCABLE_TOKENS;
        };
        self.schedule.best_familiarity = Some(familiarity);
        let start = self.unit_start();
        self.best_unit.draft.truncate(0);
        self.best_unit.draft.extend_from(&self.draft, start);
        self.best_unit.tokens = self.unit_generated;
        self.best_unit.is_cut = is_cut;
        true
    }

    /// Puts the best unit in place of the one being drawn.
    pub(super) fn restore_best_unit(&mut self) -> Status {
        self.draft.truncate(self.unit_start());
        self.draft.extend_from(&self.best_unit.draft, 0);
        self.generated = self.generated - self.unit_generated + self.best_unit.tokens;
        self.unit_generated = self.best_unit.tokens;
        Status::UnitKept { is_cut: self.best_unit.is_cut }
    }

    /// Where the unit's generated words begin in the draft.
    pub(super) fn unit_start(&self) -> usize {
        let words = &self.draft.words;
        // The end marker of an earlier unit may be last, but only until this one has a token.
        let has_ended =
            words.last() == Some(&WordId::END) && (self.unit_generated > 0 || self.units == 0);
        words.len().saturating_sub(self.unit_generated as usize + usize::from(has_ended))
    }
}
