//! Going back after a rejection: a few tokens, to the start of the unit, or to the start of the sample.
//!
//! A *turn* is where the text leaves one sentence of the corpus for another, at a context that both
//! have. Most attempts at new text never turn: they follow one sentence to its end, and start again.
//! One that has turned is too rare to waste, so it first goes back to that turn a few times.
//!
//! A long unit would never pass as a whole, so it backtracks: it takes back only the rejected run and
//! draws again, at lower and lower orders, until it is past that place.

use ngram_core::{Lexicon, Order, WordId};

use super::{SampleBuilder, Status, Task};
use crate::copying::CopyTracker;
use crate::limits::REVOCABLE_TOKENS;
use crate::plan::Plan;
use crate::run::NestedSampler;
use crate::schedule::{RejectReason, Strictness, lowest_order};
use crate::{Error, blend, lockstep, phrase};

/// A unit of more tokens than this is long.
pub(super) const SHORT_UNIT_TOKENS: u64 = 64;
/// How often an attempt may go back to a turn.
const TURN_RETRIES: u32 = 8;
/// A run that begins within this many tokens of the start is only one of the ways to open a unit.
const MIN_TOKENS_BEFORE_TURN: usize = 4;
/// The tries that each order gets at passing one place in a long unit.
const BACKTRACK_TRIES: usize = 16;
/// Backtracking begins at most this many tokens before the place that it must pass.
const MAX_BACKTRACK_TOKENS: u64 = 1 << 10;
/// Costs, in tokens that are drawn from counts: of a token whose distribution is worked out, of
/// finding that all tokens are barred, and of a prefix.
const WORKED_OUT_COST: u64 = 32;
const DEAD_END_COST: u64 = 24;
const PREFIX_COST: u64 = 1 << 14;
/// Listing this many words of a distribution costs as much as drawing a token from counts.
const LISTED_WORDS_PER_TOKEN: u64 = 128;
/// The attempts that one prefix gets.
const PREFIX_ATTEMPTS: u32 = 32;
/// A prefix that is itself a copy counts as this many attempts, since writing one is slow.
const COPIED_PREFIX_ATTEMPTS: u32 = 12;

/// The tries at getting past one place in a long unit.
#[derive(Clone, Copy, Default)]
pub(super) struct Backtrack {
    /// The place is passed when this many tokens have been generated.
    pub(super) end: u64,
    tries: usize,
}

impl SampleBuilder {
    /// Goes back as far as `reason` calls for. `None` if nothing is left to try.
    pub(super) fn retry(
        &mut self,
        reason: RejectReason,
        task: Task<'_>,
        nested: &mut NestedSampler<'_>,
    ) -> Result<Option<Status>, Error> {
        let plan = task.run.plan;
        if reason == RejectReason::StillComparing {
            self.schedule.count_comparison();
            self.turn_retries = 0;
        }
        // 1. Settle for the best of the earlier attempts.
        if self.schedule.best_familiarity.is_some()
            && self.unit_generated < REVOCABLE_TOKENS
            && (self.schedule.has_compared_enough(plan) || self.is_unit_long(plan))
        {
            return Ok(Some(self.restore_best_unit()));
        }
        // 2. In a long unit, backtrack.
        if let RejectReason::LongRun { tokens } | RejectReason::Avoided { tokens } = reason
            && self.is_unit_long(plan)
            && self.generated > self.prefix.words.len() as u64
        {
            if self.try_backtracking(task, tokens as usize) {
                return Ok(Some(Status::Going));
            } else if matches!(reason, RejectReason::LongRun { .. }) {
                // No order gets past this place, so keep the copied run. `push` stopped before it
                // checked the token for avoided phrases and length, which `Paused` makes up for.
                self.schedule.strictness = Strictness::Anything;
                self.longest_context = self.schedule.order - 1;
                self.draft.is_copy = true;
                return Ok(Some(Status::Paused));
            }
        }
        // 3. Go back to the last turn.
        let keeps_turn = match reason {
            RejectReason::StillComparing | RejectReason::IllFormed => {
                self.schedule.is_at_high_order()
            }
            _ => matches!(reason, RejectReason::LongRun { .. } | RejectReason::Copy),
        };
        if keeps_turn
            && self.turn_retries < TURN_RETRIES
            && let Some(words) = self.words_since_turn()
        {
            self.turn_retries += 1;
            self.schedule.charge(reason, 1, 0);
            self.take_back(task, words);
            return Ok(Some(Status::Going));
        }
        // 4. In a later unit, draw that unit again, and keep those before it.
        let is_about_unit =
            !matches!(reason, RejectReason::Limit | RejectReason::DeadEnd | RejectReason::Repeated);
        if is_about_unit && self.units > 0 && self.unit_generated < REVOCABLE_TOKENS {
            self.schedule.charge(reason, 1, (self.unit_generated + 2) * token_cost(plan));
            if self.schedule.has_failed(plan) && !self.schedule.relax(plan, false) {
                return Ok(None);
            }
            self.draft.truncate(self.unit_start());
            self.generated -= self.unit_generated;
            self.open_unit(task);
            return Ok(Some(Status::Going));
        }
        // 5. Start the sample again, unless its front may already have been written out.
        if !plan.limits.is_held_whole && self.generated >= REVOCABLE_TOKENS {
            return Ok(None);
        }
        self.restart(reason, task, nested)
    }

    /// Starts the whole sample again.
    fn restart(
        &mut self,
        reason: RejectReason,
        task: Task<'_>,
        nested: &mut NestedSampler<'_>,
    ) -> Result<Option<Status>, Error> {
        let plan = task.run.plan;
        let is_of_later_unit = self.units > 0;
        if is_of_later_unit {
            self.schedule = self.schedule_of_sample;
        }
        // A prefix that leaves nothing to chance fails in the same way each time.
        let is_due_to_prefix = match reason {
            RejectReason::LongRun { .. } | RejectReason::Avoided { .. } => {
                self.generated <= self.prefix.words.len() as u64
            }
            _ => self.forced_token().is_some(),
        };
        self.attempts += 1;
        let attempts = if is_due_to_prefix { COPIED_PREFIX_ATTEMPTS } else { 1 };
        let tokens =
            self.generated + 2 + if reason == RejectReason::DeadEnd { DEAD_END_COST } else { 0 };
        self.schedule.charge(reason, attempts, tokens * token_cost(plan));

        let is_stuck_at_prompt =
            matches!(reason, RejectReason::Limit | RejectReason::DeadEnd) && self.generated == 0;
        // If another attempt would only repeat this one, relax at once.
        let would_differ = plan.has_phrase() || !(plan.shape.is_greedy() || is_stuck_at_prompt);
        let relaxes = !would_differ || self.schedule.has_failed(plan);
        if relaxes && !self.schedule.relax(plan, !task.opening.words.is_empty()) {
            return Ok(None);
        }
        if is_of_later_unit {
            self.schedule_of_sample = self.schedule;
        }
        if relaxes || is_due_to_prefix || self.attempts.is_multiple_of(PREFIX_ATTEMPTS.into()) {
            self.write_prefix(task, nested)?;
        }
        Ok(Some(self.start_attempt(task)))
    }

    /// Decides the tokens up to the phrases that the sample must hold, if there are any.
    #[inline]
    pub(super) fn write_prefix(
        &mut self,
        task: Task<'_>,
        nested: &mut NestedSampler<'_>,
    ) -> Result<(), Error> {
        if task.run.plan.has_phrase() {
            let order = Order::new(self.schedule.order).unwrap_or(task.run.plan.order);
            let failures = (self.schedule.wasted_tokens / PREFIX_COST) as u32;
            self.prefix = phrase::write_prefix(task, order, failures, &mut self.random, nested)?;
            self.schedule.wasted_tokens += PREFIX_COST;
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
    fn try_backtracking(&mut self, task: Task<'_>, tokens: usize) -> bool {
        let plan = task.run.plan;
        if self.generated >= self.backtrack.end {
            self.backtrack = Backtrack { end: self.generated + 1, tries: 0 };
        }
        self.backtrack.tries += 1;
        let order = self.schedule.order.saturating_sub(self.backtrack.tries / BACKTRACK_TRIES);
        if order < lowest_order(plan) {
            return false;
        }
        self.longest_context = order - 1;
        // The choice that led here may lie further back, so each try takes one more token.
        let forced = self.prefix.words.len() as u64;
        let earliest = forced.max(self.backtrack.end.saturating_sub(MAX_BACKTRACK_TOKENS));
        let revocable = self.generated.saturating_sub(earliest);
        let wanted = tokens + self.backtrack.tries % BACKTRACK_TRIES;
        let taken = wanted.min(self.unit_words().len()).min(revocable as usize);
        self.take_back(task, taken);
        true
    }

    /// How many of the last words, an end marker included, were drawn since the text turned into the
    /// run that it ends with. `None` if no token that was drawn freely made such a turn.
    fn words_since_turn(&self) -> Option<usize> {
        let (run, before_run) = self.copy_trackers.iter().map(CopyTracker::last_run).max()?;
        let words = run.checked_sub(self.schedule.order - 1).filter(|&words| words > 0)?;
        let unforced = self.generated.saturating_sub(self.prefix.words.len() as u64);
        let is_free = (words as u64) < unforced.min(self.unit_generated);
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
