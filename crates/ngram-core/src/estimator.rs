//! Probabilities from counts: one recurrence, for every smoothing method.
//!
//! Start from p = [`Estimator::floor`]. Then, for each context that has a continuation, from the
//! empty one up, p becomes the word's discounted share of that context's count, plus the context's
//! back-off weight times p. That step is [`Estimator::interpolate`]. Scoring, listing, sampling and
//! export all call it, so they cannot disagree.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicU64, Ordering};

use ngram_text::TextRules;

use crate::raw::cpu::accelerated;
use crate::raw::{ChildCounts, Children, Context, CountKind, Entry, Node, Sampling, Suffixes};
use crate::smoothing::{Recipe, Rule};
use crate::{
    Error, LanguageModel, Lexicon, Lookup, Model, Order, Score, Scorer, Smoothing,
    SmoothingOptions, State, WordId,
};

/// A smoothing method on a model of counts, at one order: the [`LanguageModel`] of such a model.
#[derive(Clone)]
pub struct Estimator<'m> {
    model: &'m Model,
    smoothing: Smoothing,
    order: Order,
    recipe: Recipe,
    history_matters: bool,
    instance: u64,
}

/// How one context mixes its own counts with the distribution of the shorter contexts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Blend {
    /// The sum of the children's counts, of the kind that [`Estimator::counts`] gives. Kneser-Ney
    /// includes pruned children; the other methods do not.
    pub total: u64,
    /// The probability of one discounted count.
    pub scale: f64,
    /// The weight of the shorter contexts, as in an ARPA file.
    pub backoff: f64,
}

impl Blend {
    /// That of a context with no continuation, which leaves everything to the shorter ones.
    pub const CHILDLESS: Blend = Blend { total: 0, scale: 0.0, backoff: 1.0 };
}

/// The counts of a context's children, of the kind that [`Estimator::counts`] gives.
#[derive(Clone, Copy, Default)]
pub(crate) struct ContextCounts {
    /// Their sum, as in [`Blend::total`].
    pub(crate) total: u64,
    /// The part of that sum whose children were not pruned.
    pub(crate) kept: u64,
    /// For Kneser-Ney, how many of those kept are 2, and 3 or more.
    pub(crate) repeated: [u32; 2],
}

impl<'m> Estimator<'m> {
    /// `order` defaults to the model's. `weights` are for [`Smoothing::Mix`] alone: the floor's,
    /// then one for each order; they are equal by default.
    pub fn new(
        model: &'m Model,
        smoothing: Smoothing,
        order: Option<Order>,
        weights: Option<&[f64]>,
    ) -> Result<Estimator<'m>, Error> {
        let weights = weights.map(<[f64]>::to_vec);
        Estimator::with_options(model, &SmoothingOptions { order, weights, ..smoothing.into() })
    }

    /// As [`Estimator::new`], with every parameter that a method can take.
    pub fn with_options(
        model: &'m Model,
        options: &SmoothingOptions,
    ) -> Result<Estimator<'m>, Error> {
        static MADE: AtomicU64 = AtomicU64::new(1);
        let order = model.order_or_own(options.order)?;
        let recipe = Recipe::new(model, order, options)?;
        Ok(Estimator {
            model,
            smoothing: options.smoothing,
            order,
            history_matters: recipe.history_matters(),
            recipe,
            instance: MADE.fetch_add(1, Ordering::Relaxed),
        })
    }

    /// The model.
    #[inline]
    pub fn model(&self) -> &'m Model {
        self.model
    }

    /// The method.
    #[inline]
    pub fn smoothing(&self) -> Smoothing {
        self.smoothing
    }

    /// The longest n-gram used.
    #[inline]
    pub fn order(&self) -> Order {
        self.order
    }

    /// The probability of `word` after `state`, which must be of this estimator's order. For many
    /// tokens [`LanguageModel::score_each`] is faster.
    pub fn probability(&self, state: &State, word: WordId) -> f64 {
        let suffixes = state.suffixes(self.model);
        let ngrams = suffixes.ngrams(self.model, word);
        self.probability_of_ngrams(suffixes.contexts(), suffixes.history(), ngrams)
    }
}

/// The parts of the recurrence, for samplers and exports that walk the model in their own way.
impl Estimator<'_> {
    /// A number that only this estimator and its clones have, by which a cache knows what it serves.
    #[inline]
    pub fn instance(&self) -> u64 {
        self.instance
    }

    /// What a sampler may assume.
    #[inline]
    pub fn sampling(&self) -> Sampling {
        self.recipe.sampling
    }

    /// Whether every token has probability 0 unless the model has the full context.
    #[inline]
    pub fn needs_full_context(&self) -> bool {
        self.recipe.unseen_backoff == 0.0
    }

    /// Whether the counts after the full context are the only ones that matter.
    #[inline]
    pub fn uses_only_full_context(&self) -> bool {
        self.recipe.uses_only_full_context
    }

    /// Where the recurrence starts: the same for every token.
    #[inline]
    pub fn floor(&self) -> f64 {
        self.recipe.floor
    }

    /// The recurrence's step. `lower` is a word's probability after the shorter contexts, and the
    /// result is that after the context of `context_length` tokens, which has `blend`. `count` is
    /// that of the word after it, of the kind that [`Estimator::counts`] gives; 0 if it never followed.
    #[inline(always)]
    pub fn interpolate(&self, context_length: usize, blend: &Blend, count: u64, lower: f64) -> f64 {
        let inherited = blend.backoff * lower;
        if count == 0 {
            return inherited;
        }
        let own = (count as i64 as f64 - self.discount(context_length, count)) * blend.scale;
        own + select_unpredictable(self.recipe.interpolates, inherited, 0.0)
    }

    /// The back-off weight of `contexts` contexts that the model lacks, together. It ends the
    /// recurrence where the history is longer than the longest context, and is 1 for most methods.
    #[inline(always)]
    pub fn unseen_backoff(&self, contexts: usize) -> f64 {
        match self.recipe.unseen_backoff {
            1.0 => 1.0,
            weight => (0..contexts).map(|_| weight).product(),
        }
    }

    /// The whole recurrence, for the word that makes `ngrams` with the `contexts` of a text whose
    /// full context has `history` tokens. All three are as [`Suffixes`] gives them.
    #[inline(always)]
    pub fn probability_of_ngrams(
        &self,
        contexts: &[Context],
        history: usize,
        ngrams: impl Iterator<Item = Node>,
    ) -> f64 {
        let blends = contexts.iter().enumerate().map(
            #[inline(always)]
            |(length, &context)| self.blend(length, context, length == history),
        );
        self.probability_with_blends(blends, history, ngrams)
    }

    /// The same, for a caller that scores many words and has kept the [`Blend`] of each context.
    #[inline(always)]
    pub fn probability_with_blends(
        &self,
        blends: impl ExactSizeIterator<Item = Blend>,
        history: usize,
        ngrams: impl Iterator<Item = Node>,
    ) -> f64 {
        let unseen_contexts = (history + 1).saturating_sub(blends.len());
        let mut ngrams = ngrams.fuse();
        let mut probability = self.floor();
        for (context_length, blend) in blends.enumerate() {
            let count = ngrams.next().map_or(0, |node| self.count(context_length, node));
            probability = self.interpolate(context_length, &blend, count, probability);
        }
        probability * self.unseen_backoff(unseen_contexts)
    }

    /// The kind of count used after a context of `context_length` tokens.
    #[inline(always)]
    pub fn counts(&self, context_length: usize) -> CountKind {
        let is_adjusted = self.recipe.adjusts_counts && context_length + 1 < self.order.get();
        if is_adjusted { CountKind::Adjusted } else { CountKind::Raw }
    }

    /// The count, of that kind, of `child`, which follows a context of `context_length` tokens.
    #[inline(always)]
    pub fn count(&self, context_length: usize, child: Node) -> u64 {
        self.model.levels()[context_length].entry(child).count(self.counts(context_length))
    }

    /// What is taken off `count` after a context of `context_length` tokens.
    #[inline(always)]
    pub fn discount(&self, context_length: usize, count: u64) -> f64 {
        self.rule(context_length, false).discounts.of(count)
    }

    /// For [`Sampling::FixedShares`]: the share of a context of `context_length` tokens.
    #[inline(always)]
    pub fn share(&self, context_length: usize, is_full: bool) -> f64 {
        self.rule(context_length, is_full).share
    }

    /// The blend of `context`, which has `context_length` tokens and at least one child. `is_full` says
    /// that `context_length` is the whole [`State::history`].
    #[inline(always)]
    pub fn blend(&self, context_length: usize, context: Context, is_full: bool) -> Blend {
        let counts = match context_length.checked_sub(1) {
            Some(level) => {
                let entry = self.model.levels()[level].entry(context.node);
                self.context_counts(context_length, &entry, context.children)
            }
            None => {
                let ChildCounts { total, repeated } =
                    self.model.child_counts(0, context, self.counts(0));
                ContextCounts { total, kept: total, repeated }
            }
        };
        self.blend_from(context_length, context.children.len, counts, is_full)
    }

    /// The blend of any context of `context_length` tokens that was seen once, has its child, and
    /// is not full. Most long contexts are such.
    #[inline(always)]
    pub fn blend_seen_once(&self, context_length: usize) -> Blend {
        self.blend_from(
            context_length,
            1,
            ContextCounts { total: 1, kept: 1, repeated: [0; 2] },
            false,
        )
    }

    /// What this method needs to know of the `children` of the context `entry`.
    #[inline(always)]
    pub(crate) fn context_counts(
        &self,
        context_length: usize,
        entry: &Entry<'_>,
        children: Children,
    ) -> ContextCounts {
        let level = &self.model.levels()[context_length];
        let counts = self.counts(context_length);
        let kept = self.is_pruned(context_length).then(
            #[inline(always)]
            || level.sum(children, counts),
        );
        if self.recipe.adjusts_counts {
            let ChildCounts { total, repeated } = entry.child_counts(level, counts);
            return ContextCounts { total, kept: kept.unwrap_or(total), repeated };
        }
        let total = match kept {
            Some(kept) => kept,
            None => entry.count(CountKind::Raw),
        };
        ContextCounts { total, kept: total, repeated: [0; 2] }
    }

    /// Starts loading what [`Estimator::context_counts`] reads of `children`, if anything.
    #[inline(always)]
    pub(crate) fn prefetch_children(
        &self,
        context_length: usize,
        children: impl Iterator<Item = Children> + Clone,
    ) {
        let is_lowered_top =
            context_length + 1 == self.order.get() && self.order < self.model.order();
        if self.is_pruned(context_length) || (is_lowered_top && self.recipe.adjusts_counts) {
            let ends = children.flat_map(|children| [children.first, children.end()]);
            self.model.levels()[context_length].prefetch_entries(ends);
        }
    }

    /// Applies the method's [`Rule`] to a context of `context_length` tokens.
    #[inline(always)]
    pub(crate) fn blend_from(
        &self,
        context_length: usize,
        children: u32,
        counts: ContextCounts,
        is_full: bool,
    ) -> Blend {
        let rule = self.rule(context_length, is_full);
        let ContextCounts { total, kept, repeated: [twos, more] } = counts;
        let ones = children.saturating_sub(twos).saturating_sub(more);
        let [d1, d2, d3] = rule.discounts.0;
        let pruned = total.saturating_sub(kept) as i64 as f64;
        // The counts that go to the back-off: each discount, and all of each pruned child.
        let freed = d1 * f64::from(ones) + d2 * f64::from(twos) + (d3 * f64::from(more) + pruned);
        let reserve = rule.reserve + rule.reserve_per_child * f64::from(children);
        let scale = rule.share / (total.max(1) as i64 as f64 + reserve);
        Blend { total, scale, backoff: rule.fixed_backoff + (freed + reserve) * scale }
    }

    #[inline(always)]
    fn rule(&self, context_length: usize, is_full: bool) -> &Rule {
        &self.recipe.rules[context_length][usize::from(is_full)]
    }

    /// `state`, made equal to all others that this method cannot tell from it.
    #[inline(always)]
    fn for_merging(&self, mut state: State) -> State {
        state.history_matters = self.history_matters;
        state
    }

    /// Whether children of the contexts of `context_length` tokens may have been dropped.
    #[inline(always)]
    fn is_pruned(&self, context_length: usize) -> bool {
        self.model.settings().threshold(context_length + 1) > 0
    }

    /// The recurrence for all tokens at once, a context at a time.
    #[inline(always)]
    fn list(&self, suffixes: &Suffixes, out: &mut Vec<(WordId, f64)>) {
        let contexts = suffixes.contexts();
        let history = suffixes.history();
        let unseen_backoff = self.unseen_backoff(history + 1 - contexts.len());
        if unseen_backoff == 0.0 {
            return;
        }
        let blend_at = |context_length: usize| {
            self.blend(context_length, contexts[context_length], context_length == history)
        };
        // Nothing shorter matters than the longest context that backs off with weight 0.
        let shortest =
            (0..contexts.len()).rfind(|&context_length| blend_at(context_length).backoff == 0.0);
        match shortest {
            Some(context_length) => out.extend(contexts[context_length].children.iter().map(
                #[inline(always)]
                |child| (suffixes.word_of(self.model, context_length, child), 0.0),
            )),
            None => out.extend(self.predicted_ids().map(|id| (id, self.floor()))),
        }
        for (context_length, context) in contexts.iter().enumerate().skip(shortest.unwrap_or(0)) {
            let blend = blend_at(context_length);
            // A context's children are among those of its suffix, and in the same order.
            let mut listed = out.iter_mut();
            for child in context.children.iter() {
                let word = suffixes.word_of(self.model, context_length, child);
                for (id, probability) in listed.by_ref() {
                    let count = if *id == word { self.count(context_length, child) } else { 0 };
                    *probability = self.interpolate(context_length, &blend, count, *probability);
                    if *id >= word {
                        break;
                    }
                }
            }
            for (_, probability) in listed {
                *probability = self.interpolate(context_length, &blend, 0, *probability);
            }
        }
        out.iter_mut().for_each(|(_, probability)| *probability *= unseen_backoff);
        out.retain(|&(_, probability)| probability > 0.0);
    }
}

impl LanguageModel for Estimator<'_> {
    type State = State;
    type Scratch = Scorer;

    #[inline]
    fn order(&self) -> Order {
        self.order
    }

    fn empty(&self) -> State {
        self.for_merging(State::empty(self.model, self.order))
    }

    fn step(&self, state: &State, word: WordId) -> (Score, State) {
        if word == self.start() {
            return (Score::START, self.for_merging(State::start(self.model, self.order)));
        }
        accelerated(
            #[inline(always)]
            || {
                let mut suffixes = state.suffixes(self.model);
                let ngrams = suffixes.all_ngrams(self.model, word);
                let probability = self.probability_of_ngrams(
                    suffixes.contexts(),
                    suffixes.history(),
                    ngrams.iter().copied(),
                );
                suffixes.advance_by(self.model, &ngrams);
                let score = Score::from_probability(probability, ngrams.len() as u8);
                (score, self.for_merging(suffixes.state()))
            },
        )
    }

    #[inline]
    fn step_with(&self, scorer: &mut Scorer, state: &State, word: WordId) -> (Score, State) {
        if word == self.start() { self.step(state, word) } else { scorer.step(self, state, word) }
    }

    fn score_of_start(&self, state: &State) -> Score {
        let suffixes = state.suffixes(self.model);
        let contexts = suffixes.contexts().iter().enumerate().skip(1);
        let backoffs = contexts.map(|(context_length, &context)| {
            self.blend(context_length, context, context_length == suffixes.history()).backoff
        });
        Score::from_probability(backoffs.product(), 1)
    }

    /// The time grows with the length of the list, which for a method with a floor is the vocabulary.
    fn distribution(&self, state: &State, out: &mut Vec<(WordId, f64)>) {
        out.clear();
        accelerated(
            #[inline(always)]
            || self.list(&state.suffixes(self.model), out),
        );
    }

    #[inline]
    fn score_each(&self, scorer: &mut Scorer, ids: &[WordId], each: impl FnMut(WordId, Score)) {
        scorer.for_each(self, ids, each);
    }

    fn gives_probabilities(&self) -> bool {
        self.recipe.interpolates
    }

    fn estimator(&self) -> Option<&Estimator<'_>> {
        Some(self)
    }
}

impl Lexicon for Estimator<'_> {
    #[inline]
    fn text_rules(&self) -> &TextRules {
        self.model.text_rules()
    }

    #[inline]
    fn check(&self) -> Result<(), Error> {
        self.model.check()
    }

    #[inline(always)]
    fn words(&self) -> u32 {
        self.model.words()
    }

    #[inline(always)]
    fn extra_words(&self) -> u32 {
        self.model.extra_words()
    }

    #[inline]
    fn id(&self, word: &str) -> WordId {
        self.model.id(word)
    }

    #[inline(always)]
    fn word(&self, id: WordId) -> &str {
        self.model.word(id)
    }

    #[inline]
    fn lookup(&self, on_unknown: impl FnMut(&str)) -> impl Lookup {
        self.model.lookup(on_unknown)
    }
}
