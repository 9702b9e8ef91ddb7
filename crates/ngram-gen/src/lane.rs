//! One sample in the making: its contexts, its limits, and its attempts to meet them.

use ngram_core::raw::{Context, Counts, Suffixes};
use ngram_core::text::Joiner;
use ngram_core::{Order, Smoothing, WordId};

use crate::exact::Exact;
use crate::opening::Opening;
use crate::plan::Plan;
use crate::position::Position;
use crate::random::{Random, unit_seed};
use crate::sample::Draft;
use crate::{Detail, Step};

/// What a token or a dead end does to a sample.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Going,
    Done,
    /// This attempt cannot meet the limits.
    Failed,
}

pub(crate) struct Lane {
    /// Which of the run's samples this is.
    pub(crate) job: usize,
    seed: u64,
    /// The units that this attempt has ended.
    units: u64,
    pub(crate) random: Random,
    pub(crate) draft: Draft,
    /// By length, the text's suffixes, and those that the token being drawn would make. They trade
    /// places when it is accepted.
    suffixes: [[Context; Order::MAX + 1]; 2],
    flipped: bool,
    /// The length of the longest suffix that has a continuation.
    pub(crate) depth: usize,
    pub(crate) history: usize,
    /// The length of the longest n-gram that the token being drawn is known to make; 0 if none was.
    pub(crate) matched: usize,
    /// The draws rejected at this step.
    pub(crate) rejections: u32,
    pub(crate) generated: u64,
    /// The tokens generated in this unit.
    run: u64,
    /// The prompt has no token in this unit.
    bare: bool,
    /// For `--max-copy`, the suffixes of the generated tokens while they reach into earlier units.
    bridge: Option<Box<Suffixes>>,
    /// For `--include`, the tokens that the sample must begin with.
    pub(crate) script: Vec<WordId>,
    /// The script begins in the middle of a document.
    pub(crate) script_is_cut: bool,
    pub(crate) attempts: u64,
    /// The cost of the failed attempts, in tokens.
    pub(crate) wasted: u64,
    /// For `--max-chars`: the characters so far, and what counts them.
    chars: u64,
    joiner: Joiner,
    scratch: String,
}

impl Lane {
    pub(crate) fn new() -> Lane {
        Lane {
            job: 0,
            seed: 0,
            units: 0,
            random: Random::new(0),
            draft: Draft::default(),
            suffixes: [[Context::default(); Order::MAX + 1]; 2],
            flipped: false,
            depth: 0,
            history: 0,
            matched: 0,
            rejections: 0,
            generated: 0,
            run: 0,
            bare: true,
            bridge: None,
            script: Vec::new(),
            script_is_cut: false,
            attempts: 0,
            wasted: 0,
            chars: 0,
            joiner: Joiner::new(ngram_core::text::TextSettings::default()),
            scratch: String::new(),
        }
    }

    /// Takes on a new sample.
    pub(crate) fn assign(&mut self, job: usize, seed: u64) {
        (self.job, self.seed, self.random) = (job, seed, Random::new(seed));
        (self.attempts, self.wasted, self.script_is_cut) = (0, 0, false);
        self.script.clear();
    }

    /// Starts an attempt.
    pub(crate) fn begin(&mut self, plan: &Plan<'_>, opening: &Opening<'_>) -> Status {
        self.draft.clear_piece();
        self.draft.log10_probability = 0.0;
        (self.generated, self.units, self.rejections, self.bridge) = (0, 0, 0, None);
        self.open_unit(plan, opening);
        if self.script_is_cut {
            (self.depth, self.history) = (0, 0);
        }
        if let Some(max_chars) = plan.limits.max_chars {
            (self.chars, self.joiner) =
                (opening.prompt.chars().count() as u64, opening.joiner.clone());
            if self.chars > max_chars {
                return Status::Failed;
            }
        }
        match self.status(plan) {
            Status::Done if opening.prompt.trim().is_empty() => Status::Failed,
            status => status,
        }
    }

    fn open_unit(&mut self, plan: &Plan<'_>, opening: &Opening<'_>) {
        let contexts = opening.state.contexts();
        self.flipped = false;
        self.suffixes[0][..contexts.len()].copy_from_slice(contexts);
        self.suffixes[1][0] = contexts[0];
        self.depth = contexts.len() - 1;
        self.history = opening.state.history().min(plan.longest_context());
        (self.run, self.bare) = (0, opening.words.is_empty());
    }

    /// The text's suffixes by length. Those beyond `depth` mean nothing.
    #[inline(always)]
    pub(crate) fn contexts(&self) -> &[Context; Order::MAX + 1] {
        &self.suffixes[usize::from(self.flipped)]
    }

    /// The n-grams that end with the token being drawn, by length.
    #[inline(always)]
    pub(crate) fn ngrams(&mut self) -> &mut [Context; Order::MAX + 1] {
        &mut self.suffixes[usize::from(!self.flipped)]
    }

    #[inline(always)]
    pub(crate) fn scripted(&self) -> Option<WordId> {
        self.script.get(usize::try_from(self.generated).ok()?).copied()
    }

    #[inline(always)]
    pub(crate) fn end_barred(&self, plan: &Plan<'_>) -> bool {
        (self.bare && self.run == 0) || self.generated < plan.limits.min_tokens
    }

    /// Whether this step draws from one context's raw counts. The first word of a document that
    /// has no start marker always does.
    #[inline(always)]
    pub(crate) fn is_counted(&self, plan: &Plan<'_>) -> bool {
        plan.is_counted()
            || (self.bare && self.run == 0 && self.history == 0 && plan.is_document_model())
    }

    /// The limit of `--max-copy`, if this unit's generated tokens have copied that many.
    #[inline(always)]
    pub(crate) fn copied_run(&self, plan: &Plan<'_>) -> Option<usize> {
        plan.limits.max_copy.filter(|&limit| self.depth >= limit && self.run >= limit as u64)
    }

    /// The position of the next step, and the lane's random numbers.
    #[inline(always)]
    pub(crate) fn position(&mut self, plan: &Plan<'_>) -> (Position<'_>, &mut Random, &[Context]) {
        let (counted, end_barred, run) =
            (self.is_counted(plan), self.end_barred(plan), self.copied_run(plan));
        let contexts = &self.suffixes[usize::from(self.flipped)];
        let bridged = self
            .bridge
            .as_deref()
            .map(Suffixes::contexts)
            .filter(|run| Some(run.len() - 1) == plan.limits.max_copy);
        let position = Position {
            contexts: &contexts[..=self.depth.min(plan.longest_context())],
            history: self.history,
            counted,
            end_barred,
            copied: run.map(|limit| &contexts[..=limit]).or(bridged),
        };
        let matched = self.matched.min(position.contexts.len());
        (position, &mut self.random, &self.suffixes[usize::from(!self.flipped)][1..=matched])
    }

    /// Whether the token drawn is allowed here.
    #[inline(always)]
    pub(crate) fn allows(&self, plan: &Plan<'_>, word: WordId) -> bool {
        if !plan.model.vocabulary().is_word(word) {
            return word == WordId::END && !self.end_barred(plan);
        }
        let Some(limit) = plan.limits.max_copy else { return true };
        let bridged = |bridge: &Suffixes| bridge.ngrams(plan.model, word).count() > limit;
        let copies = self.matched > limit && self.run >= limit as u64;
        !(copies || self.bridge.as_deref().is_some_and(bridged))
    }

    /// Appends the token drawn. `blank` opens the next unit, if it ends this one.
    #[inline(always)]
    pub(crate) fn accept(
        &mut self,
        plan: &Plan<'_>,
        word: WordId,
        exact: &mut Exact,
        blank: &Opening<'_>,
    ) -> Status {
        if plan.detail > Detail::Text {
            self.record(plan, word, exact);
        }
        self.draft.words.push(word);
        self.rejections = 0;
        if word == WordId::END {
            return self.end_unit(plan, blank);
        }
        self.flipped = !self.flipped;
        self.depth = self.matched.min(plan.span.get() - 1);
        while self.depth > 0 && self.contexts()[self.depth].children.is_empty() {
            self.depth -= 1;
        }
        self.history = plan.longest_context().min(self.history + 1);
        self.generated += 1;
        self.run += 1;
        if let Some(bridge) = &mut self.bridge {
            bridge.advance(plan.model, word);
            if bridge.contexts().len() as u64 <= self.run + 1 {
                self.bridge = None;
            }
        }
        if plan.limits.max_chars.is_some_and(|max_chars| self.count_chars(plan, word) > max_chars) {
            return Status::Failed;
        }
        self.status(plan)
    }

    fn end_unit(&mut self, plan: &Plan<'_>, blank: &Opening<'_>) -> Status {
        if !plan.limits.crosses_units {
            return Status::Done;
        }
        if let Some(limit) = plan.limits.max_copy
            && self.bridge.is_none()
        {
            let generated = self.run.min(limit.min(self.depth) as u64) as usize;
            self.bridge = Some(Suffixes::of_contexts(&self.contexts()[..=generated], limit).into());
        }
        self.units += 1;
        self.random = Random::new(unit_seed(self.seed, self.attempts, self.units));
        self.open_unit(plan, blank);
        self.status(plan)
    }

    #[inline(always)]
    fn status(&self, plan: &Plan<'_>) -> Status {
        let limits = &plan.limits;
        let is_stuck = self.is_unseen(plan) && self.scripted().is_none();
        if limits.max_chars.is_some() {
            // Only the end marker makes a whole unit.
            if is_stuck || self.generated > limits.max_tokens {
                Status::Failed
            } else {
                Status::Going
            }
        } else if is_stuck || self.generated >= limits.max_tokens {
            Status::Done
        } else {
            Status::Going
        }
    }

    /// Whether `--smoothing none` has no token here. A sample that is too short falls back instead.
    #[inline(always)]
    fn is_unseen(&self, plan: &Plan<'_>) -> bool {
        plan.estimator.smoothing() == Smoothing::None
            && self.depth < self.history
            && self.generated >= plan.limits.min_tokens
    }

    #[inline(always)]
    fn count_chars(&mut self, plan: &Plan<'_>, word: WordId) -> u64 {
        self.scratch.clear();
        self.joiner.push(plan.model.vocabulary().word(word), &mut self.scratch);
        self.chars += self.scratch.chars().count() as u64;
        self.chars
    }

    #[inline(always)]
    fn record(&mut self, plan: &Plan<'_>, token: WordId, exact: &mut Exact) {
        let is_unseen = self.is_unseen(plan);
        let (position, _, ngrams) = self.position(plan);
        let probability = if is_unseen { 0.0 } else { exact.probability(plan, &position, ngrams) };
        if plan.detail == Detail::Steps {
            let (order, length) = (ngrams.len(), ngrams.len() - 1);
            let count = plan.model.raw_count(length + 1, ngrams[length].node);
            let context_count =
                plan.model.levels()[length].sum(position.contexts[length].children, Counts::Raw);
            self.draft.steps.push(Step { token, order, count, context_count, probability });
        }
        if probability != 1.0 {
            self.draft.log10_probability += libm::log10(probability);
        }
    }
}
