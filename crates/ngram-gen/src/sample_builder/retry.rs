//! Going back after a fault: a few tokens, to the start of the unit, or to the start of the sample.
//!
//! A *turn* is where the text leaves one sentence of the corpus for another, at a context that both
//! have. Most attempts at new text never turn: they follow one sentence to its end, and start again.
//! One that has turned is too rare to waste, so it first goes back to that turn a few times.
//!
//! A long unit would never pass as a whole, so it backtracks: it takes back only the run at fault and
//! draws again, at lower and lower orders, until it is past that place. That is a *detour*.

use ngram_core::{Lexicon, Order, WordId};

use super::{SampleBuilder, Status, Task};
use crate::copying::CopyTracker;
use crate::limits::REVOCABLE_TOKENS;
use crate::plan::Plan;
use crate::run::NestedSampler;
use crate::search::{Demand, Fault, lowest_order};
use crate::{Error, blend, lockstep, phrase};

/// A unit of more tokens than this is long.
pub(super) const SHORT_UNIT_TOKENS: u64 = 64;
/// How often an attempt may go back to a turn.
const TURN_RETRIES: u32 = 8;
/// A run that begins within this many tokens of the start is only one of the ways to open a unit.
const MIN_TOKENS_BEFORE_TURN: usize = 4;
/// The tries that each order gets at passing one place in a long unit.
const DETOUR_TRIES: usize = 16;
/// A detour begins at most this many tokens before the place that it must pass.
const MAX_DETOUR_TOKENS: u64 = 1 << 10;
/// Costs, in tokens that are drawn from counts: of a token whose distribution is worked out, of
/// finding that all tokens are barred, and of a script.
const WORKED_OUT_COST: u64 = 32;
const DEAD_END_COST: u64 = 24;
const SCRIPT_COST: u64 = 1 << 14;
/// Listing this many words of a distribution costs as much as drawing a token from counts.
const LISTED_WORDS_PER_TOKEN: u64 = 128;
/// The attempts that one script gets.
const SCRIPT_ATTEMPTS: u32 = 32;
/// A script that is itself a copy counts as this many attempts, since writing one is slow.
const COPIED_SCRIPT_ATTEMPTS: u32 = 12;

/// Backtracking: the tries at getting past one place in a long unit.
#[derive(Clone, Copy, Default)]
pub(super) struct Detour {
    /// The place is passed when this many tokens have been generated.
    pub(super) end: u64,
    tries: usize,
}

impl SampleBuilder {
    /// Goes back as far as `fault` calls for. `None` if nothing is left to try.
    pub(super) fn retry(
        &mut self,
        fault: Fault,
        task: Task<'_>,
        nested: &mut NestedSampler<'_>,
    ) -> Result<Option<Status>, Error> {
        let plan = task.run.plan;
        // 1. In a long unit, take a detour.
        if let Fault::LongRun { tokens } | Fault::Avoided { tokens } = fault
            && self.is_unit_long(plan)
            && self.generated > self.script.words.len() as u64
        {
            if self.take_detour(task, tokens as usize) {
                return Ok(Some(Status::Going));
            } else if matches!(fault, Fault::LongRun { .. }) {
                // No order gets past this place, so keep the copied run. `push` stopped before it
                // checked the token for avoided phrases and length, which `Paused` makes up for.
                self.search.demand = Demand::Anything;
                self.longest_context = self.search.order - 1;
                self.draft.is_copy = true;
                return Ok(Some(Status::Paused));
            }
        }
        // 2. After a copy, go back to the last turn.
        if matches!(fault, Fault::LongRun { .. } | Fault::Copy)
            && self.turn_retries < TURN_RETRIES
            && let Some(words) = self.words_since_turn()
        {
            self.turn_retries += 1;
            self.search.charge(fault, 1, 0);
            self.take_back(task, words);
            return Ok(Some(Status::Going));
        }
        // 3. In a later unit, draw that unit again, and keep those before it.
        let is_about_unit = !matches!(fault, Fault::Limit | Fault::DeadEnd | Fault::Repeated);
        if is_about_unit && self.units > 0 && self.unit_generated < REVOCABLE_TOKENS {
            self.search.charge(fault, 1, (self.unit_generated + 2) * token_cost(plan));
            if self.search.is_spent(plan) && !self.search.relax(plan, false) {
                return Ok(None);
            }
            let has_ended = self.draft.words.last() == Some(&WordId::END);
            let unit_words = self.unit_generated as usize + usize::from(has_ended);
            self.draft.truncate(self.draft.words.len().saturating_sub(unit_words));
            self.generated -= self.unit_generated;
            self.open_unit(task);
            return Ok(Some(Status::Going));
        }
        // 4. Start the sample again, unless its front may already have been written out.
        if !plan.limits.is_held_whole && self.generated >= REVOCABLE_TOKENS {
            return Ok(None);
        }
        self.restart(fault, task, nested)
    }

    /// Starts the whole sample again.
    fn restart(
        &mut self,
        fault: Fault,
        task: Task<'_>,
        nested: &mut NestedSampler<'_>,
    ) -> Result<Option<Status>, Error> {
        let plan = task.run.plan;
        let is_of_later_unit = self.units > 0;
        if is_of_later_unit {
            self.search = self.search_of_sample;
        }
        // A script that leaves nothing to chance fails in the same way each time.
        let is_fault_of_script = match fault {
            Fault::LongRun { .. } | Fault::Avoided { .. } => {
                self.generated <= self.script.words.len() as u64
            }
            _ => self.scripted().is_some(),
        };
        self.attempts += 1;
        let attempts = if is_fault_of_script { COPIED_SCRIPT_ATTEMPTS } else { 1 };
        let tokens = self.generated + 2 + if fault == Fault::DeadEnd { DEAD_END_COST } else { 0 };
        self.search.charge(fault, attempts, tokens * token_cost(plan));

        let is_stuck_at_prompt =
            matches!(fault, Fault::Limit | Fault::DeadEnd) && self.generated == 0;
        // If another attempt would only repeat this one, relax at once.
        let would_differ = plan.has_phrase() || !(plan.shape.is_greedy() || is_stuck_at_prompt);
        let relaxes = !would_differ || self.search.is_spent(plan);
        if relaxes && !self.search.relax(plan, !task.opening.words.is_empty()) {
            return Ok(None);
        }
        if is_of_later_unit {
            self.search_of_sample = self.search;
        }
        if relaxes || is_fault_of_script || self.attempts.is_multiple_of(SCRIPT_ATTEMPTS.into()) {
            self.write_script(task, nested)?;
        }
        Ok(Some(self.start_attempt(task)))
    }

    /// Decides the tokens up to the phrases that the sample must hold, if there are any.
    #[inline]
    pub(super) fn write_script(
        &mut self,
        task: Task<'_>,
        nested: &mut NestedSampler<'_>,
    ) -> Result<(), Error> {
        if task.run.plan.has_phrase() {
            let order = Order::new(self.search.order).unwrap_or(task.run.plan.order);
            let failures = (self.search.wasted_tokens / SCRIPT_COST) as u32;
            self.script = phrase::write_script(task, order, failures, &mut self.random, nested)?;
            self.search.wasted_tokens += SCRIPT_COST;
        }
        Ok(())
    }

    /// Whether this unit is long, or is likely to be.
    pub(super) fn is_unit_long(&self, plan: &Plan) -> bool {
        let usual = plan.corpora.iter().map(|model| model.tokens() / model.units().max(1)).max();
        let required = plan.limits.min_tokens.saturating_sub(self.generated - self.unit_generated);
        self.unit_generated.max(required).max(usual.unwrap_or(0)) > SHORT_UNIT_TOKENS
    }

    /// Takes back the last `tokens` tokens, and lowers the order until their place is passed if it
    /// has failed often. False if every order has.
    fn take_detour(&mut self, task: Task<'_>, tokens: usize) -> bool {
        let plan = task.run.plan;
        if self.generated >= self.detour.end {
            self.detour = Detour { end: self.generated + 1, tries: 0 };
        }
        self.detour.tries += 1;
        let order = self.search.order.saturating_sub(self.detour.tries / DETOUR_TRIES);
        if order < lowest_order(plan) {
            return false;
        }
        self.longest_context = order - 1;
        // The choice that led here may lie further back, so each try takes one more token.
        let scripted = self.script.words.len() as u64;
        let earliest = scripted.max(self.detour.end.saturating_sub(MAX_DETOUR_TOKENS));
        let revocable = self.generated.saturating_sub(earliest);
        let wanted = tokens + self.detour.tries % DETOUR_TRIES;
        let taken = wanted.min(self.unit_words().len()).min(revocable as usize);
        self.take_back(task, taken);
        true
    }

    /// How many of the last words, an end marker included, were drawn since the text turned into the
    /// run that it ends with. `None` if no token that was drawn freely made such a turn.
    fn words_since_turn(&self) -> Option<usize> {
        let (run, before_run) = self.copy_trackers.iter().map(CopyTracker::last_run).max()?;
        let words = run.checked_sub(self.search.order - 1).filter(|&words| words > 0)?;
        let unscripted = self.generated.saturating_sub(self.script.words.len() as u64);
        let is_free = (words as u64) < unscripted.min(self.unit_generated);
        (before_run >= MIN_TOKENS_BEFORE_TURN && is_free).then_some(words)
    }

    /// Drops the last `words` words of this unit, of which its end marker may be one.
    fn take_back(&mut self, task: Task<'_>, words: usize) {
        let plan = task.run.plan;
        let has_ended = words > 0 && self.draft.words.last() == Some(&WordId::END);
        let tokens = words as u64 - u64::from(has_ended);
        self.draft.truncate(self.draft.words.len() - words);
        self.generated -= tokens;
        self.unit_generated -= tokens;
        self.copy_trackers.iter_mut().for_each(|tracker| tracker.pop(words));
        if plan.limits.max_chars.is_some() {
            self.chars = task.opening.prompt.chars().count() as u64;
            self.joiner = task.opening.joiner.clone();
            for index in 0..self.draft.words.len() {
                self.count_chars(plan, self.draft.words[index]);
            }
        }
    }
}

fn token_cost(plan: &Plan) -> u64 {
    if lockstep::draws_from_counts(plan) {
        1
    } else if lockstep::estimator_of(plan).is_some() || blend::shares_by_context(plan) {
        WORKED_OUT_COST
    } else {
        WORKED_OUT_COST + u64::from(plan.model.words()) / LISTED_WORDS_PER_TOKEN
    }
}
