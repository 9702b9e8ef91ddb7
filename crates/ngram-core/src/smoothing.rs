//! The four smoothing methods, as one recurrence.
//!
//! Start from p = [`Estimator::floor`]. Then, for each context that has a continuation, from the
//! empty one up, p becomes `mass(count) + blend.carry * p`. A method is only its rule for
//! that [`Blend`], so generating, listing and scoring cannot disagree.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::raw::cpu::accelerated;
use crate::raw::{Children, Context, Counts, Entry, Node, Summary};
use crate::scorer::{Earnings, RawCounts, Unpacked};
use crate::{Discounts, Error, Model, Order, State, WordId};

/// How counts become probabilities. `docs/probabilities.md` has the formulas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Smoothing {
    /// Relative counts after the longest context that has a continuation.
    #[default]
    Fallback,
    /// Relative counts after the full context only.
    None,
    /// A weighted sum of the orders.
    Mix,
    /// Interpolated modified Kneser-Ney.
    KneserNey,
}

impl Smoothing {
    const NAMES: [(Smoothing, &str); 4] = [
        (Smoothing::Fallback, "fallback"),
        (Smoothing::None, "none"),
        (Smoothing::Mix, "mix"),
        (Smoothing::KneserNey, "kneser-ney"),
    ];
}

impl FromStr for Smoothing {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Smoothing, Self::Err> {
        let found = Self::NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
        found.map(|pair| pair.0).ok_or("the smoothing must be fallback, none, mix or kneser-ney")
    }
}

impl fmt::Display for Smoothing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(Self::NAMES[*self as usize].1)
    }
}

/// What one context adds to the distribution of the shorter ones.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Blend {
    /// The sum of the children's counts, of the kind that [`Estimator::counts`] gives. Kneser-Ney
    /// includes pruned children; the other methods do not.
    pub total: u64,
    /// The probability of one discounted count.
    pub scale: f64,
    /// The share left to the shorter contexts; in ARPA's terms, the back-off weight.
    pub carry: f64,
}

/// The counts of a context's children, of the kind that [`Estimator::counts`] gives.
#[derive(Clone, Copy, Default)]
pub(crate) struct ContextCounts {
    /// Their sum before pruning, and after.
    pub(crate) total: u64,
    pub(crate) kept: u64,
    /// For Kneser-Ney, how many of those kept are 2, and more.
    pub(crate) repeated: [u32; 2],
}

/// A smoothing method on a model, at one order.
///
/// Keep one to score many texts: for Kneser-Ney and fallback, it comes to unpack a small model.
#[derive(Clone)]
pub struct Estimator<'m> {
    model: &'m Model,
    smoothing: Smoothing,
    order: Order,
    /// By context length; zero for methods that take none.
    discounts: [Discounts; Order::MAX],
    /// By context length, the share that goes to it and the share left to the shorter ones: for a
    /// context shorter than the history, and for the full one.
    shares: [[[f64; 2]; 2]; Order::MAX],
    pub(crate) earnings: Arc<Earnings>,
    pub(crate) unpacks: bool,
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
        let order = model.order_or_own(order)?;
        if weights.is_some() && smoothing != Smoothing::Mix {
            return Err(Error::Usage(format!(
                "--weights has no meaning with --smoothing {smoothing}: pass --smoothing mix"
            )));
        }
        let mut estimator = Estimator {
            model,
            smoothing,
            order,
            discounts: Default::default(),
            shares: [[[1.0, 0.0]; 2]; Order::MAX],
            earnings: Arc::default(),
            // The other methods weigh an n-gram by how much history there is, which a table cannot.
            unpacks: matches!(smoothing, Smoothing::KneserNey | Smoothing::Fallback),
        };
        match smoothing {
            Smoothing::Fallback => {}
            Smoothing::None => estimator.shares.fill([[0.0, 0.0], [1.0, 0.0]]),
            Smoothing::Mix => {
                let weights = checked_weights(weights, order)?;
                for (length, shares) in estimator.shares[..order.get()].iter_mut().enumerate() {
                    let (lower, rest) = weights.split_at(length + 1);
                    let lower: f64 = lower.iter().sum();
                    // The full context also serves the orders that the history is too short for.
                    *shares = [rest[0], rest.iter().sum()].map(|own| match own + lower {
                        0.0 => [1.0, 0.0],
                        sum => [own / sum, lower / sum],
                    });
                }
            }
            Smoothing::KneserNey => {
                for length in 0..order.get() {
                    estimator.discounts[length] =
                        model.discounts(length + 1, estimator.counts(length));
                }
            }
        }
        Ok(estimator)
    }

    /// The same estimator, but one that keeps only its table of frequent words, of at most 4 MiB.
    pub fn never_unpacked(self) -> Self {
        Estimator { earnings: Arc::default(), unpacks: false, ..self }
    }

    /// Says that about `tokens` are to be scored. If they pay for unpacking the model, that is done now.
    pub fn expect(&self, tokens: u64) {
        if let Some(price) = Unpacked::price(self).filter(|&price| price <= tokens) {
            Unpacked::earn(self, price as usize);
        }
    }

    /// Whether it has unpacked its model.
    pub fn is_unpacked(&self) -> bool {
        self.unpacked().is_some()
    }

    #[inline(always)]
    pub(crate) fn unpacked(&self) -> Option<&Unpacked> {
        self.earnings.unpacked.get()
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

    /// Where the recurrence starts: uniform over the words, the end marker and the unknown word.
    #[inline]
    pub fn floor(&self) -> f64 {
        1.0 / f64::from(self.model.vocabulary().words() + 2)
    }

    /// How often the n-gram of `length` tokens at `node` was seen.
    #[inline(always)]
    pub fn raw_count(&self, length: usize, node: Node) -> u64 {
        match RawCounts::of(self).and_then(|counts| counts.get(length, node)) {
            Some(count) => count,
            None => self.model.raw_count(length, node),
        }
    }

    /// The kind of count used after a context of `length` tokens.
    #[inline(always)]
    pub fn counts(&self, length: usize) -> Counts {
        let lower = self.smoothing == Smoothing::KneserNey && length + 1 < self.order.get();
        if lower { Counts::Adjusted } else { Counts::Raw }
    }

    /// What is taken off `count` after a context of `length` tokens.
    #[inline(always)]
    pub fn discount(&self, length: usize, count: u64) -> f64 {
        self.discounts[length].of(count)
    }

    /// What a context of `length` tokens, with its `blend`, gives to a child with `count`.
    #[inline(always)]
    pub fn mass(&self, length: usize, blend: &Blend, count: u64) -> f64 {
        self.discounted(length, count) * blend.scale
    }

    #[inline(always)]
    pub(crate) fn discounted(&self, length: usize, count: u64) -> f64 {
        count as i64 as f64 - self.discount(length, count)
    }

    /// The share of a context of `length` tokens, before discounts: `total * scale` of its blend,
    /// known without reading the model.
    #[inline(always)]
    pub fn share(&self, length: usize, is_full: bool) -> f64 {
        self.shares[length][usize::from(is_full)][0]
    }

    /// The step for `context`, which has `length` tokens and at least one child. `is_full` says
    /// that `length` is the whole [`State::history`].
    #[inline(always)]
    pub fn blend(&self, length: usize, context: Context, is_full: bool) -> Blend {
        let counts = match length.checked_sub(1) {
            Some(level) => {
                let entry = self.model.levels()[level].entry(context.node);
                self.context_counts(length, &entry, context.children)
            }
            None => {
                let Summary { total, repeated } = self.model.summary(0, context, self.counts(0));
                ContextCounts { total, kept: total, repeated }
            }
        };
        self.blend_from(length, context.children.len, counts, is_full)
    }

    /// The step for any context of `length` tokens that was seen once, has its child, and is not full.
    /// Most long contexts are such.
    #[inline(always)]
    pub fn blend_seen_once(&self, length: usize) -> Blend {
        self.blend_from(length, 1, ContextCounts { total: 1, kept: 1, repeated: [0; 2] }, false)
    }

    /// What this method needs to know of the `children` of `entry`, a context of `length` tokens.
    #[inline(always)]
    pub(crate) fn context_counts(
        &self,
        length: usize,
        entry: &Entry<'_>,
        children: Children,
    ) -> ContextCounts {
        let (level, counts) = (&self.model.levels()[length], self.counts(length));
        let Summary { total, repeated } = match self.smoothing {
            Smoothing::KneserNey => entry.summary(level, counts),
            _ => Summary { total: entry.count(Counts::Raw), repeated: [0; 2] },
        };
        let kept = if self.is_pruned(length) { level.sum(children, counts) } else { total };
        ContextCounts { total, kept, repeated }
    }

    /// Starts loading what the blends after `length` tokens read of `children`, if anything.
    #[inline(always)]
    pub(crate) fn prefetch_children(
        &self,
        length: usize,
        children: impl Iterator<Item = Children> + Clone,
    ) {
        let lowered = length + 1 == self.order.get() && self.order < self.model.order();
        if self.is_pruned(length) || (lowered && self.smoothing == Smoothing::KneserNey) {
            let ends = children.flat_map(|children| [children.first, children.end()]);
            self.model.levels()[length].prefetch_entries(ends);
        }
    }

    #[inline(always)]
    fn is_pruned(&self, length: usize) -> bool {
        self.model.settings().threshold(length + 1) > 0
    }

    #[inline(always)]
    pub(crate) fn blend_from(
        &self,
        length: usize,
        children: u32,
        counts: ContextCounts,
        is_full: bool,
    ) -> Blend {
        let ContextCounts { total, kept, repeated: [twos, more] } = counts;
        if self.smoothing != Smoothing::KneserNey {
            let [share, carry] = self.shares[length][usize::from(is_full)];
            return Blend { total: kept, scale: share / kept.max(1) as i64 as f64, carry };
        }
        // Chen and Goodman's gamma: all that the discounts and pruning free, over the total.
        let ones = children.saturating_sub(twos).saturating_sub(more);
        let [d1, d2, d3] = self.discounts[length].0;
        let pruned = total.saturating_sub(kept) as i64 as f64;
        let freed = d1 * f64::from(ones) + d2 * f64::from(twos) + (d3 * f64::from(more) + pruned);
        let scale = 1.0 / total.max(1) as i64 as f64;
        Blend { total, scale, carry: freed * scale }
    }

    /// The step for each context of `state`, from the empty one.
    pub fn blends<'a>(&'a self, state: &'a State) -> impl DoubleEndedIterator<Item = Blend> + 'a {
        let contexts = state.contexts().iter().enumerate();
        contexts.map(|(length, &context)| self.blend(length, context, length == state.history()))
    }

    /// The probability of `word` after `state`, which must be of this estimator's order. For many
    /// tokens a [`Scorer`](crate::Scorer) is faster.
    pub fn probability(&self, state: &State, word: WordId) -> f64 {
        let mut ngrams = state.ngrams(self.model, word);
        self.blends(state).enumerate().fold(self.floor(), |lower, (length, blend)| {
            let count = |node| self.model.levels()[length].entry(node).count(self.counts(length));
            let mass = ngrams.next().map_or(0.0, |node| self.mass(length, &blend, count(node)));
            mass + blend.carry * lower
        })
    }

    /// Each token that can follow `state`, by id, with its probability. The time grows with the
    /// length of the list, which for a method with a floor is the vocabulary.
    pub fn distribution(&self, state: &State) -> Vec<(WordId, f64)> {
        let blends: Vec<Blend> = self.blends(state).collect();
        // Shorter contexts than the longest one that leaves them nothing do not matter.
        let opaque = blends.iter().rposition(|blend| blend.carry == 0.0);
        let mut listed: Vec<(WordId, f64)> = match opaque {
            Some(length) if blends[length..].iter().all(|blend| blend.scale == 0.0) => {
                return Vec::new();
            }
            Some(_) => Vec::new(),
            None => (0..=self.model.vocabulary().unknown().0)
                .map(|id| (WordId(id), self.floor()))
                .collect(),
        };
        accelerated(
            #[inline(always)]
            || {
                for (length, blend) in blends.iter().enumerate().skip(opaque.unwrap_or(0)) {
                    let level = &self.model.levels()[length];
                    listed.iter_mut().for_each(|(_, probability)| *probability *= blend.carry);
                    let mut at = 0;
                    for child in state.contexts()[length].children.iter() {
                        let word = state.word_of(self.model, length, child);
                        let mass =
                            self.mass(length, blend, level.entry(child).count(self.counts(length)));
                        if Some(length) == opaque {
                            listed.push((word, mass));
                            continue;
                        }
                        // A context's continuations are among those of its suffix, in order.
                        at += listed[at..].iter().take_while(|other| other.0 < word).count();
                        if let Some((_, probability)) = listed.get_mut(at) {
                            *probability += mass;
                        }
                    }
                }
            },
        );
        listed
    }
}

/// The weights of a mix, scaled so that their sum cannot overflow.
fn checked_weights(weights: Option<&[f64]>, order: Order) -> Result<Vec<f64>, Error> {
    let wanted = order.get() + 1;
    let weights = weights.map_or_else(|| vec![1.0; wanted], <[f64]>::to_vec);
    if weights.len() != wanted {
        return Err(Error::Usage(format!(
            "--weights needs {wanted} values at order {order}, the floor's and then one for each \
             order, but has {}",
            weights.len()
        )));
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 || !weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0) {
        return Err(Error::Usage("--weights must be numbers of 0 or more, not all 0".into()));
    }
    Ok(weights.iter().map(|weight| weight / largest).collect())
}
