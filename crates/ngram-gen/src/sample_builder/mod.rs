//! One sample in the making: its tokens so far, and all the rules that they must meet.
//!
//! A sampler knows the model and nothing else. It draws a token and [pushes](SampleBuilder::push) it.
//! Unless the [`Status`] is `Going`, it then calls [`SampleBuilder::settle`], which ends the unit or the
//! sample, or takes tokens back. So both samplers obey every option in the same way.

mod best_unit;
mod retry;
mod settle;

use ngram_core::text::Joiner;
use ngram_core::{Lexicon, WordId};

use self::best_unit::BestUnit;
use self::retry::Backtrack;
pub(crate) use self::settle::{Next, Task};
use crate::copying::{CopyTracker, CorpusMatch};
use crate::opening::Opening;
use crate::phrase::ForcedPrefix;
use crate::plan::Plan;
use crate::random::{Random, unit_seed};
use crate::sample::Draft;
use crate::schedule::{RejectReason, RetrySchedule, Strictness};
use crate::sentence_form;

/// Once in this many tokens, a draft reserves more memory, and may hand its front to the sink.
const PAUSE_WORDS: usize = 1 << 12;

/// What the last token did to a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Going,
    /// There is no attempt yet.
    Unstarted,
    /// The token needs a closer look, or the draft needs memory or writing out.
    Paused,
    /// It was the end marker.
    UnitEnded,
    /// The sample stops in the middle of a unit.
    Cut,
    /// The unit has been judged, and stays.
    UnitKept {
        is_cut: bool,
    },
    Failed(RejectReason),
}

pub(crate) struct SampleBuilder {
    /// The index of its job.
    pub(crate) job: usize,
    pub(crate) random: Random,
    pub(crate) draft: Draft,
    /// The tokens generated, without markers: in all, and in this unit.
    pub(crate) generated: u64,
    pub(crate) unit_generated: u64,
    /// The prompt has tokens in this unit.
    pub(crate) is_unit_prompted: bool,
    /// The next token is drawn after at most this many tokens.
    pub(crate) longest_context: usize,
    /// The tokens that the sample must begin with, if it is to hold a phrase.
    prefix: ForcedPrefix,
    copy_trackers: Vec<CopyTracker>,
    schedule: RetrySchedule,
    /// What `schedule` goes back to for each new unit.
    schedule_of_sample: RetrySchedule,
    /// It is of this unit if `schedule` says that there is one.
    best_unit: BestUnit,
    backtrack: Backtrack,
    /// How often this attempt at a unit has gone back to its last turn.
    turn_retries: u32,
    /// The units that this attempt has ended, and the attempts before it.
    units: u64,
    attempts: u64,
    seed: u64,
    /// With `max_chars`, the characters so far, and the text that they are counted from.
    chars: u64,
    joiner: Joiner,
    scratch: String,
}

impl SampleBuilder {
    pub(crate) fn new(blank: &Opening<'_>) -> SampleBuilder {
        SampleBuilder {
            job: 0,
            random: Random::new(0),
            draft: Draft::default(),
            generated: 0,
            unit_generated: 0,
            is_unit_prompted: false,
            longest_context: 0,
            prefix: ForcedPrefix::default(),
            copy_trackers: Vec::new(),
            schedule: RetrySchedule::default(),
            schedule_of_sample: RetrySchedule::default(),
            best_unit: BestUnit::default(),
            backtrack: Backtrack::default(),
            turn_retries: 0,
            units: 0,
            attempts: 0,
            seed: 0,
            chars: 0,
            joiner: blank.joiner.clone(),
            scratch: String::new(),
        }
    }

    /// A random number in [0, 1) that stays the same for all attempts at this unit.
    pub(crate) fn unit_fraction(&self) -> f64 {
        Random::new(unit_seed(!self.seed, 0, self.units + 1)).fraction()
    }

    /// Takes on a new sample. Settling the status returned starts it.
    #[inline]
    pub(crate) fn assign(&mut self, plan: &Plan, job: usize, seed: u64) -> Status {
        self.job = job;
        self.seed = seed;
        self.random = Random::new(seed);
        self.attempts = 0;
        self.schedule = RetrySchedule::new(plan);
        self.schedule_of_sample = self.schedule;
        self.prefix.words.clear();
        self.prefix.is_cut = false;
        Status::Unstarted
    }

    /// The next token, if the prefix decides it.
    #[inline(always)]
    pub(crate) fn forced_token(&self) -> Option<WordId> {
        self.prefix.words.get(usize::try_from(self.generated).ok()?).copied()
    }

    #[inline(always)]
    pub(crate) fn is_unit_empty(&self) -> bool {
        !self.is_unit_prompted && self.unit_generated == 0
    }

    #[inline(always)]
    pub(crate) fn is_end_barred(&self, plan: &Plan) -> bool {
        self.is_unit_empty() || self.generated < plan.limits.min_tokens
    }

    /// How the unit being drawn opened. `None` if it has no history before its first token.
    #[inline]
    pub(crate) fn unit_opening<'o>(&self, task: Task<'o>) -> Option<&'o Opening<'o>> {
        match self.units {
            0 if self.prefix.is_cut => None,
            0 => Some(task.opening),
            _ => Some(task.run.blank),
        }
    }

    /// The last `most` tokens of the unit, of which the start marker may be one.
    pub(crate) fn history(&self, task: Task<'_>, most: usize) -> Vec<WordId> {
        let opening = self.unit_opening(task);
        let has_start = opening.is_some_and(|opening| opening.has_start);
        let start = has_start.then(|| task.run.plan.model.start());
        let prompted = opening.map_or(&[][..], |opening| &opening.words);
        let unit = start.iter().chain(prompted).chain(self.unit_words());
        let mut history: Vec<WordId> = unit.rev().take(most).copied().collect();
        history.reverse();
        history
    }

    /// The last `most` generated tokens, whichever units they are in.
    pub(crate) fn last_generated(&self, most: usize) -> Vec<WordId> {
        let mut tokens: Vec<WordId> = self.draft.tokens().rev().take(most).collect();
        tokens.reverse();
        tokens
    }

    /// The same with the end markers among them, which a joiner needs.
    fn recent_words(&self, most: usize) -> Vec<WordId> {
        let words = &self.draft.words;
        let tokens = (0..words.len()).rev().filter(|&index| words[index] != WordId::END);
        words[tokens.take(most).last().unwrap_or(0)..].to_vec()
    }

    /// Whether the next token opens a document with no `history`, not even a start marker. It is
    /// then drawn by frequency, whatever the smoothing.
    #[inline(always)]
    pub(crate) fn opens_by_frequency(&self, plan: &Plan, history: usize) -> bool {
        self.is_unit_empty() && history == 0 && plan.is_of_documents()
    }

    /// Appends `word`. `find` tells what each corpus that must not be copied has of it, by index.
    #[inline(always)]
    pub(crate) fn push(
        &mut self,
        plan: &Plan,
        word: WordId,
        find: impl Fn(usize) -> CorpusMatch,
    ) -> Status {
        self.draft.words.push(word);
        let mut long_run = None;
        if plan.wants_new_text {
            let words = plan.caches.token_words.of(word, || plan.word(word));
            for (corpus, tracker) in self.copy_trackers.iter_mut().enumerate() {
                long_run = long_run.max(tracker.push(find(corpus), words));
            }
        }
        if word == WordId::END {
            return Status::UnitEnded;
        }
        self.generated += 1;
        self.unit_generated += 1;
        if self.generated == self.backtrack.end {
            self.longest_context = self.schedule.order - 1;
        }
        if let Some(most) = plan.limits.max_chars
            && self.count_chars(plan, word) > most
        {
            return Status::Failed(RejectReason::Limit);
        }
        if let Some(tokens) = long_run.filter(|_| self.schedule.strictness <= Strictness::New) {
            return Status::Failed(RejectReason::LongRun { tokens });
        }
        if self.schedule.strictness == Strictness::NewAndWellFormed
            && self.unit_generated == 1
            && !self.is_unit_prompted
            && sentence_form::lacks_capital(plan, word)
        {
            return Status::Failed(RejectReason::IllFormed);
        }
        let may_be_avoided = match &plan.avoided {
            Some(avoided) => avoided.may_end_with(plan.word(word)),
            None => false,
        };
        if may_be_avoided || self.generated.is_multiple_of(PAUSE_WORDS as u64) {
            return Status::Paused;
        }
        self.length_status(plan)
    }

    /// The status where plain maximum likelihood meets a context that the corpus lacks. A sample that
    /// is too short, or has a prefix to follow, goes on from a shorter context.
    pub(crate) fn unseen_context_status(&self, plan: &Plan) -> Status {
        if self.generated < plan.limits.min_tokens || self.forced_token().is_some() {
            Status::Going
        } else if plan.limits.max_chars.is_some() {
            Status::Failed(RejectReason::Limit)
        } else {
            Status::Cut
        }
    }

    #[inline(always)]
    fn length_status(&self, plan: &Plan) -> Status {
        let limits = &plan.limits;
        match limits.max_chars {
            // Only the end marker makes a whole unit.
            Some(_) if self.generated > limits.max_tokens => Status::Failed(RejectReason::Limit),
            None if self.generated >= limits.max_tokens => Status::Cut,
            _ => Status::Going,
        }
    }

    #[inline(never)]
    fn count_chars(&mut self, plan: &Plan, word: WordId) -> u64 {
        self.scratch.clear();
        self.joiner.push(plan.word(word), &mut self.scratch);
        self.chars += self.scratch.chars().count() as u64;
        self.chars
    }

    /// The generated tokens of this unit that have not been written out, without an end marker.
    fn unit_words(&self) -> &[WordId] {
        let words = &self.draft.words[..];
        let words = match self.unit_generated {
            0 => &[],
            _ => words.strip_suffix(&[WordId::END]).unwrap_or(words),
        };
        &words[(words.len() as u64).saturating_sub(self.unit_generated) as usize..]
    }
}
