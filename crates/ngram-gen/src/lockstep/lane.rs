//! One sample's place in the model: the contexts that its next token is drawn after.

use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{Context, Sampling, Suffixes};
use ngram_core::{Order, WordId};

use super::exact::Exact;
use super::exact::rejection::Proposals;
use super::position::Position;
use super::reader::Source;
use crate::copying::CorpusMatch;
use crate::opening::{Opening, follow};
use crate::plan::Plan;
use crate::random::Random;
use crate::sample_builder::{SampleBuilder, Status, Task};
use crate::schedule::RejectReason;
use crate::{Detail, Step};

/// Stands for the rejections of a lane whose draw was forced or worked out in full. Drawing again
/// would not help.
pub(super) const FINAL_DRAW: u32 = u32::MAX;

pub(super) struct Lane {
    pub(super) builder: SampleBuilder,
    /// By length, the text's suffixes, and those that the token being drawn would make. They trade
    /// places when it is accepted.
    suffixes: [[Context; Order::MAX + 1]; 2],
    is_swapped: bool,
    /// The length of the longest suffix that has a continuation.
    pub(super) known_context: usize,
    /// The tokens of the unit so far, its start marker included.
    unit_tokens: usize,
    /// The length of the longest n-gram that the token being drawn is known to make; 0 if none was
    /// drawn.
    pub(super) matched: usize,
    /// The draws rejected at this step.
    pub(super) rejections: u32,
    /// The chance of the token being drawn, if drawing it told that.
    pub(super) probability: Option<f64>,
    /// For `max_copy`, the suffixes of the generated tokens while they reach into earlier units.
    across_units: Option<Box<Suffixes>>,
    /// For drawing by rejection. It is of this step if that `has_proposed` a token.
    proposals: Option<Box<Proposals>>,
    has_proposed: bool,
}

impl Lane {
    pub(super) fn new(blank: &Opening<'_>) -> Lane {
        Lane {
            builder: SampleBuilder::new(blank),
            suffixes: [[Context::default(); Order::MAX + 1]; 2],
            is_swapped: false,
            known_context: 0,
            unit_tokens: 0,
            matched: 0,
            rejections: 0,
            probability: None,
            across_units: None,
            proposals: None,
            has_proposed: false,
        }
    }

    /// Finds the contexts again, after the builder has opened a unit or gone back.
    pub(super) fn follow_history(&mut self, source: &Source<'_>, task: Task<'_>) {
        let plan = source.plan;
        let opened = self.builder.unit_opening(task).and_then(|opening| opening.suffixes.as_ref());
        match opened.filter(|_| self.builder.unit_generated == 0) {
            Some(suffixes) => self.move_to(suffixes),
            None => {
                let history = self.builder.history(task, plan.followed_order.get() - 1);
                self.move_to(&follow(plan, source.model, plan.followed_order, &history));
            }
        }
        self.across_units = None;
        if let Some(order) = plan.max_copy.and_then(|max_copy| Order::new(max_copy + 1))
            && self.builder.generated > self.builder.unit_generated
        {
            let generated = self.builder.last_generated(order.get());
            self.across_units = Some(follow(plan, source.model, order, &generated).into());
            self.forget_earlier_units();
        }
    }

    #[inline]
    fn move_to(&mut self, suffixes: &Suffixes) {
        let contexts = suffixes.contexts();
        self.is_swapped = false;
        self.suffixes[0][..contexts.len()].copy_from_slice(contexts);
        self.suffixes[1][0] = contexts[0];
        self.known_context = contexts.len() - 1;
        self.unit_tokens = suffixes.history();
        self.rejections = 0;
        self.has_proposed = false;
    }

    /// Drops `across_units` once it holds no more than this unit does.
    #[inline(always)]
    fn forget_earlier_units(&mut self) {
        let within_unit = self.builder.unit_generated;
        self.across_units.take_if(|run| run.contexts().len() as u64 <= within_unit + 1);
    }

    /// The text's suffixes by length. Those beyond `known_context` mean nothing.
    #[inline(always)]
    pub(super) fn contexts(&self) -> &[Context; Order::MAX + 1] {
        &self.suffixes[usize::from(self.is_swapped)]
    }

    /// The n-grams that end with the token being drawn, by length.
    #[inline(always)]
    pub(super) fn ngrams(&mut self) -> &mut [Context; Order::MAX + 1] {
        &mut self.suffixes[usize::from(!self.is_swapped)]
    }

    /// The length of the longest context that the next token may be drawn after.
    #[inline(always)]
    pub(super) fn usable_context(&self) -> usize {
        self.known_context.min(self.builder.longest_context)
    }

    /// The length of the full context, which the model may lack.
    #[inline(always)]
    pub(super) fn history(&self) -> usize {
        self.unit_tokens.min(self.builder.longest_context)
    }

    /// Whether this step draws from one context's raw counts.
    #[inline(always)]
    pub(super) fn is_unsmoothed(&self, source: &Source<'_>) -> bool {
        source.sampling == Sampling::LongestContext
            || self.builder.opens_by_frequency(source.plan, self.history())
    }

    /// `max_copy`, if this unit's generated tokens have copied that many.
    #[inline(always)]
    pub(super) fn copied_run(&self, plan: &Plan) -> Option<usize> {
        let generated = self.builder.unit_generated;
        plan.max_copy.filter(|&most| self.known_context >= most && generated >= most as u64)
    }

    /// The position of the next step, the lane's random numbers, and the n-grams that the token
    /// being drawn makes within the order in use.
    #[inline(always)]
    pub(super) fn position(
        &mut self,
        source: &Source<'_>,
    ) -> (Position<'_>, &mut Random, &[Context]) {
        let plan = source.plan;
        let contexts = &self.suffixes[usize::from(self.is_swapped)];
        let across_units = self.across_units.as_deref().map(Suffixes::contexts);
        let position = Position {
            contexts: &contexts[..=self.usable_context()],
            history: self.history(),
            is_unsmoothed: self.is_unsmoothed(source),
            is_end_barred: self.builder.is_end_barred(plan),
            copied_run: match self.copied_run(plan) {
                Some(length) => Some(&contexts[..=length]),
                None => across_units.filter(|run| Some(run.len() - 1) == plan.max_copy),
            },
        };
        let matched = self.matched.min(position.contexts.len());
        let ngrams = &self.suffixes[usize::from(!self.is_swapped)][1..=matched];
        (position, &mut self.builder.random, ngrams)
    }

    /// Appends the token that the round drew, or rejects it so that the next round draws again.
    #[inline(always)]
    pub(super) fn take_drawn(&mut self, source: &Source<'_>, exact: &mut Exact) -> Status {
        let word = WordId(self.ngrams()[1].node.0 as u32);
        if self.matched > 0 && self.allows(source, word) && self.fits_shape(source, exact) {
            self.accept(source, word, exact)
        } else if self.rejections == FINAL_DRAW {
            Status::Failed(RejectReason::DeadEnd)
        } else {
            self.rejections += 1;
            Status::Going
        }
    }

    #[inline(always)]
    fn allows(&self, source: &Source<'_>, word: WordId) -> bool {
        let plan = source.plan;
        // One comparison catches the end marker, whose id 0 wraps around, and the unknown word.
        if word.0.wrapping_sub(1) >= source.model.vocabulary().words() {
            return word == WordId::END && !self.builder.is_end_barred(plan);
        }
        let Some(max_copy) = plan.max_copy else { return true };
        let copies = self.matched > max_copy && self.builder.unit_generated >= max_copy as u64;
        let goes_on = |run: &Suffixes| run.ngrams(source.model, word).count() > max_copy;
        !(copies || self.across_units.as_deref().is_some_and(goes_on))
    }

    /// False if the token was only proposed, and temperature, top-k or top-p reject it.
    #[inline(always)]
    fn fits_shape(&mut self, source: &Source<'_>, exact: &mut Exact) -> bool {
        if !source.uses_rejection || self.rejections == FINAL_DRAW || self.is_unsmoothed(source) {
            return true;
        }
        self.judge_proposal(source, exact)
    }

    /// Out of line, so that the loop of the plain draw stays small.
    #[inline(never)]
    fn judge_proposal(&mut self, source: &Source<'_>, exact: &mut Exact) -> bool {
        let mut proposals = self.proposals.take().unwrap_or_default();
        let is_first = !std::mem::replace(&mut self.has_proposed, true);
        let (position, random, ngrams) = self.position(source);
        let fits = accelerated(
            #[inline(always)]
            || {
                if is_first {
                    proposals.begin(source, &position);
                }
                exact.accepts(source, &position, &proposals, ngrams, random)
            },
        );
        self.proposals = Some(proposals);
        fits
    }

    #[inline(always)]
    fn accept(&mut self, source: &Source<'_>, word: WordId, exact: &mut Exact) -> Status {
        let plan = source.plan;
        if plan.detail > Detail::Text {
            self.record(source, word, exact);
        }
        let found =
            if plan.wants_new_text { self.corpus_match(source) } else { Default::default() };
        let status = self.builder.push(plan, word, |_| found);
        self.rejections = 0;
        self.has_proposed = false;
        self.is_swapped = !self.is_swapped;
        self.known_context = self.matched.min(plan.followed_order.get() - 1);
        while self.known_context > 0 && self.contexts()[self.known_context].children.is_empty() {
            self.known_context -= 1;
        }
        self.unit_tokens = self.unit_tokens.saturating_add(1);
        if let Some(run) = &mut self.across_units {
            run.advance(source.model, word);
            self.forget_earlier_units();
        }
        if status == Status::Going { self.context_status(plan) } else { status }
    }

    /// `Going`, unless the method needs a full context that the model lacks.
    #[inline(always)]
    pub(super) fn context_status(&self, plan: &Plan) -> Status {
        if self.lacks_context(plan) {
            self.builder.unseen_context_status(plan)
        } else {
            Status::Going
        }
    }

    #[inline(always)]
    fn lacks_context(&self, plan: &Plan) -> bool {
        plan.needs_full_context && self.known_context < self.history()
    }

    /// [`CorpusMatch::after`], for the token being drawn.
    #[inline(always)]
    fn corpus_match(&mut self, source: &Source<'_>) -> CorpusMatch {
        let length = self.matched;
        if length < source.model.order().get() {
            return CorpusMatch { length, ..CorpusMatch::default() };
        }
        let context = self.contexts()[length - 1];
        let level = source.level(length - 1);
        // Where nothing is pruned, a context of words has its children's sum as its own count, which
        // has been prefetched.
        let context_count = if length > 2 && !source.model.settings().is_pruned() {
            source.level(length - 2).count(context.node)
        } else {
            level.sum(context.children)
        };
        let count = if context.children.len == 1 {
            context_count
        } else {
            level.count(self.ngrams()[length].node)
        };
        CorpusMatch { length, count, context_count }
    }

    #[inline(always)]
    fn record(&mut self, source: &Source<'_>, token: WordId, exact: &mut Exact) {
        let plan = source.plan;
        let has_no_chance =
            self.lacks_context(plan) && self.builder.generated >= plan.limits.min_tokens;
        let known_probability = self.probability.take();
        let (position, _, ngrams) = self.position(source);
        let probability = match known_probability {
            _ if has_no_chance => 0.0,
            Some(probability) => probability,
            None => exact.probability(source, &position, ngrams),
        };
        let mut step = Step { token, order: ngrams.len(), probability, ..Step::default() };
        if plan.detail == Detail::Steps {
            let length = ngrams.len() - 1;
            let level = source.raw_level(length);
            step.count = Some(level.count(ngrams[length].node));
            step.context_count = Some(level.sum(position.contexts[length].children));
        }
        self.builder.draft.steps.push(step);
    }
}
