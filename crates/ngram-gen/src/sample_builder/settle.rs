//! Acting on a [`Status`]: judging a finished unit or sample, and handing it over.

use ngram_core::text::is_balanced;
use ngram_core::{Lexicon, WordId};

use super::retry::{Backtrack, SHORT_UNIT_TOKENS};
use super::{PAUSE_WORDS, SampleBuilder, Status};
use crate::avoid::Edges;
use crate::copying::is_unit_of;
use crate::error::check_spare_memory;
use crate::limits::REVOCABLE_TOKENS;
use crate::opening::Opening;
use crate::plan::Plan;
use crate::random::{Random, unit_seed};
use crate::run::{NestedSampler, Run, Sink};
use crate::sample::write_text;
use crate::schedule::{RejectReason, Strictness};
use crate::{Detail, Error, sentence_form};

/// The quotes of a longer unit would seldom all pair up by chance, so they need not by default.
const MAX_PAIRED_TOKENS: u64 = 128;
/// A unit that holds a run of this many tokens twice is a loop.
const LOOP_TOKENS: usize = 5;
/// More than the small allocations between two pauses come to.
const SPARE_BYTES: usize = 1 << 20;

/// What one sample is drawn under.
#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub(crate) run: &'a Run<'a>,
    pub(crate) opening: &'a Opening<'a>,
}

/// What the sampler must do after a status is settled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Next {
    /// Draw the next token.
    Draw,
    /// The same, but the [history](SampleBuilder::history) was replaced or cut back, so a sampler
    /// that keeps contexts must look them up again.
    DrawFromNewHistory,
    /// Nothing: the sink has the sample, or has abandoned it.
    Finished,
    /// Report that the limits cannot be met.
    Unmet,
}

impl SampleBuilder {
    /// Acts on `status`, and on each status that this leads to.
    pub(crate) fn settle(
        &mut self,
        mut status: Status,
        task: Task<'_>,
        nested: &mut NestedSampler<'_>,
        sink: &mut dyn Sink,
    ) -> Result<Next, Error> {
        let plan = task.run.plan;
        let mut next = Next::Draw;
        loop {
            status = match status {
                Status::Going => return Ok(next),
                Status::Unstarted if task.opening.is_avoided => return Ok(Next::Unmet),
                Status::Unstarted => {
                    next = Next::DrawFromNewHistory;
                    self.write_prefix(task, nested)?;
                    self.start_attempt(task)
                }
                Status::Paused => match self.find_avoided(task, false)? {
                    Some(reason) => Status::Failed(reason),
                    None if self.make_room(task.run, sink)? => self.length_status(plan),
                    None => return Ok(Next::Finished),
                },
                Status::UnitEnded | Status::Cut => {
                    let is_cut = status == Status::Cut;
                    match self.judge(task, is_cut)? {
                        Some(reason) => Status::Failed(reason),
                        None if self.keep_as_best(plan, is_cut) => {
                            Status::Failed(RejectReason::StillComparing)
                        }
                        None => Status::UnitKept { is_cut },
                    }
                }
                Status::UnitKept { is_cut: false } if plan.limits.crosses_units => {
                    next = Next::DrawFromNewHistory;
                    self.start_next_unit(task)
                }
                Status::UnitKept { .. } => {
                    sink.finish(self.job, &mut self.draft)?;
                    return Ok(Next::Finished);
                }
                Status::Failed(reason) => {
                    next = Next::DrawFromNewHistory;
                    match self.retry(reason, task, nested)? {
                        Some(status) => status,
                        None => return Ok(Next::Unmet),
                    }
                }
            }
        }
    }

    /// Starts the sample from its prompt.
    pub(super) fn start_attempt(&mut self, task: Task<'_>) -> Status {
        let plan = task.run.plan;
        self.draft.truncate(0);
        self.draft.is_copy = false;
        self.generated = 0;
        self.units = 0;
        self.open_unit(task);
        if let Some(max_chars) = plan.limits.max_chars {
            self.chars = task.opening.prompt.chars().count() as u64;
            self.joiner = task.opening.joiner.clone();
            if self.chars > max_chars {
                return Status::Failed(RejectReason::Limit);
            }
        }
        self.length_status(plan)
    }

    /// Each unit has random numbers of its own, and its own search for new text. Once a unit with no
    /// prompt has had to be a copy, the corpus is too small, and the later ones are not searched for.
    fn start_next_unit(&mut self, task: Task<'_>) -> Status {
        if self.units == 0 || self.schedule.strictness <= Strictness::New {
            self.schedule = self.schedule_of_sample;
        }
        self.units += 1;
        self.random = Random::new(unit_seed(self.seed, self.attempts, self.units));
        self.open_unit(task);
        Status::Going
    }

    pub(super) fn open_unit(&mut self, task: Task<'_>) {
        let opening = self.unit_opening(task);
        self.unit_generated = 0;
        self.is_unit_prompted = opening.is_some_and(|opening| !opening.words.is_empty());
        self.longest_context = self.schedule.order - 1;
        self.backtrack = Backtrack::default();
        self.turn_retries = 0;
        if self.schedule.skips_context && self.units == 0 {
            self.longest_context = 0;
            // `push` restores the context where backtracking ends: here, one token after the prefix.
            self.backtrack.end = self.prefix.words.len() as u64 + 1;
        }
        if task.run.plan.wants_new_text {
            let opened = &opening.unwrap_or(task.run.blank).copy_trackers;
            self.copy_trackers.resize_with(opened.len(), Default::default);
            for (tracker, opened) in self.copy_trackers.iter_mut().zip(opened) {
                tracker.reset_to(opened);
                if opening.is_none() {
                    tracker.keep_last(0);
                }
            }
        }
    }

    /// Whether the last token, or the unit's end if it `has_ended`, has completed an avoided phrase.
    #[inline]
    fn find_avoided(
        &mut self,
        task: Task<'_>,
        has_ended: bool,
    ) -> Result<Option<RejectReason>, Error> {
        let plan = task.run.plan;
        let Some(avoided) = &plan.avoided else { return Ok(None) };
        if has_ended && !avoided.may_end_with_unit() {
            return Ok(None);
        }
        let recent = self.recent_words(avoided.most_tokens());
        let tokens = recent.iter().filter(|&&word| word != WordId::END).count();
        let reaches_prompt = self.generated <= tokens as u64;
        let before = if reaches_prompt { task.opening } else { task.run.blank };
        let text = text_after(task, before, &recent, &mut self.scratch)?;
        let is_found = avoided.are_in_tail(text, Edges { start: reaches_prompt, end: has_ended });
        Ok(is_found.then_some(RejectReason::Avoided { tokens: tokens as u32 }))
    }

    /// Hands a long draft's front to the sink, and reserves memory up to the next pause. False if
    /// the sink abandons the sample.
    fn make_room(&mut self, run: &Run<'_>, sink: &mut dyn Sink) -> Result<bool, Error> {
        if !self.generated.is_multiple_of(PAUSE_WORDS as u64) {
            return Ok(true);
        }
        // Each token may be followed by an end marker.
        let kept = 2 * REVOCABLE_TOKENS as usize;
        self.copy_trackers.iter_mut().for_each(|tracker| tracker.keep_last(kept));
        check_spare_memory(SPARE_BYTES)?;
        self.draft.words.try_reserve(2 * PAUSE_WORDS)?;
        if run.plan.detail > Detail::Text {
            self.draft.steps.try_reserve(2 * PAUSE_WORDS)?;
        }
        match self.draft.words.len() >= run.piece_words {
            true => sink.piece(self.job, &mut self.draft.take_front(kept)),
            false => Ok(true),
        }
    }

    /// What is wrong with the unit, which has ended or `is_cut`, or with a sample that ends with it.
    fn judge(&mut self, task: Task<'_>, is_cut: bool) -> Result<Option<RejectReason>, Error> {
        let mut reason = self.find_avoided(task, true)?;
        if reason.is_none() {
            reason = self.judge_unit(task, is_cut)?;
        }
        if reason.is_none() && (is_cut || !task.run.plan.limits.crosses_units) {
            reason = self.judge_sample(task, is_cut)?;
        }
        Ok(reason)
    }

    /// Whether the unit, which has ended or `is_cut`, is new text, as far as that is demanded.
    fn judge_unit(&mut self, task: Task<'_>, is_cut: bool) -> Result<Option<RejectReason>, Error> {
        let plan = task.run.plan;
        // What is left of a unit when the tokens run out has only to hold no long run.
        let is_remnant = is_cut && self.units > 0;
        if !plan.wants_new_text || is_remnant || self.unit_generated >= REVOCABLE_TOKENS {
            return Ok(None);
        }
        let strictness = self.schedule.strictness;
        let has_too_little_new =
            self.copy_trackers.iter().any(|tracker| tracker.has_too_little_new(is_cut));
        if has_too_little_new && strictness <= Strictness::New {
            return Ok(Some(RejectReason::Copy));
        }
        if self.is_outdone(plan, is_cut) {
            return Ok(Some(RejectReason::StillComparing));
        }
        let opening = self.unit_opening(task).unwrap_or(task.run.blank);
        let unit = [&opening.words, self.unit_words()].concat();
        let in_corpus = |corpus| unit.iter().map(|&id| plan.id_in(corpus, id)).collect::<Vec<_>>();
        let is_unit = plan.corpora.iter().any(|corpus| is_unit_of(corpus, &in_corpus(corpus)));
        if is_unit && strictness <= Strictness::NoUnit {
            return Ok(Some(RejectReason::Copy));
        }
        if strictness <= Strictness::NoUnit && self.is_looping(plan) {
            return Ok(Some(RejectReason::Copy));
        }
        let wants_well_formed = strictness == Strictness::NewAndWellFormed && !is_cut;
        let last = unit.last().filter(|_| wants_well_formed && !self.is_unit_long(plan));
        if last.is_some_and(|&last| sentence_form::lacks_mark(plan, last)) {
            return Ok(Some(RejectReason::IllFormed));
        }
        // Where pairing is a limit, `judge_sample` sees to it.
        if wants_well_formed && !plan.limits.balanced && self.unit_generated <= MAX_PAIRED_TOKENS {
            let mut scratch = std::mem::take(&mut self.scratch);
            let text = text_after(task, opening, self.unit_words(), &mut scratch)?;
            let is_paired = is_balanced(&plan.text_rules, text, opening.prompt.len());
            self.scratch = scratch;
            if !is_paired {
                return Ok(Some(RejectReason::IllFormed));
            }
        }
        self.draft.is_copy |= has_too_little_new || is_unit;
        Ok(None)
    }

    /// Whether a sentence or line of words has gone round in a circle. In a small corpus that may be
    /// the only way to differ from it. A unit that must be long is let off.
    fn is_looping(&self, plan: &Plan) -> bool {
        if !plan.is_of_words()
            || plan.is_of_documents()
            || plan.limits.min_tokens > SHORT_UNIT_TOKENS
        {
            return false;
        }
        let mut runs: Vec<&[WordId]> = self.unit_words().windows(LOOP_TOKENS).collect();
        runs.sort_unstable();
        runs.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// Whether the whole sample meets the limits that only its end can tell.
    fn judge_sample(
        &mut self,
        task: Task<'_>,
        is_cut: bool,
    ) -> Result<Option<RejectReason>, Error> {
        let Task { run, opening } = task;
        let is_blank =
            self.generated == 0 && opening.words.is_empty() && opening.prompt.trim().is_empty();
        let lacks_ending =
            is_cut && self.forced_token().is_some_and(|word| run.plan.model.is_word(word));
        if is_blank || lacks_ending {
            return Ok(Some(RejectReason::Limit));
        }
        if !run.plan.limits.balanced && run.seen.is_none() {
            return Ok(None);
        }
        let text = text_after(task, opening, &self.draft.words, &mut self.scratch)?;
        Ok(
            if run.plan.limits.balanced
                && !is_balanced(&run.plan.text_rules, text, opening.prompt.len())
            {
                Some(RejectReason::Limit)
            } else {
                run.seen.filter(|seen| seen.contains(text)).map(|_| RejectReason::Repeated)
            },
        )
    }
}

/// The prompt of `opening` and then `words`, written over `text`.
fn text_after<'t>(
    task: Task<'_>,
    opening: &Opening<'_>,
    words: &[WordId],
    text: &'t mut String,
) -> Result<&'t str, Error> {
    opening.prompt.clone_into(text);
    write_text(task.run.plan, words, &mut opening.joiner.clone(), text)?;
    Ok(text)
}
