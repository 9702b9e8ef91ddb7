//! Drawing from a model of stored probabilities without listing its vocabulary.
//!
//! A word's weight comes from the longest context that lists it, times the back-off weights of the
//! longer ones. So lay the children of all contexts end to end with those weights, draw one, and
//! reject it if a longer context lists the same word. That is exact even where the probabilities do
//! not sum to 1. With 40,000 words, it is 70 times as fast as listing.

use std::convert::Infallible;
use std::sync::Arc;

use arrayvec::ArrayVec;
use ngram_backoff::{AnyModel, StoredModel};
use ngram_core::raw::{Children, Context, Node};
use ngram_core::{LanguageModel, Order, WordId};

use crate::cache::{Cached, Key, Kind};
use crate::plan::Plan;
use crate::random::Random;

/// After this many rejections the caller lists the distribution, which changes no word's chance.
const MAX_TRIES: usize = 64;
/// The weights of a larger family are cached.
const MAX_UNCACHED_CHILDREN: u32 = 16;
/// At a higher power, which is a lower temperature, weights could underflow.
const MAX_POWER: f64 = 8.0;

/// The model of `plan`, if [`draw`] serves it.
pub(crate) fn model_of(plan: &Plan) -> Option<&StoredModel> {
    let AnyModel::Stored(model) = plan.model.model() else { return None };
    // A missing end marker has the n-grams of the unknown word, and none of its own.
    let has_end = model.log10_probability(1, Node(WordId::END.0.into())).is_some();
    (has_end && !plan.shape.truncates() && plan.shape.power <= MAX_POWER).then_some(model)
}

/// A token that `allows` takes, from the distribution after `history`. `None` if none was found soon.
pub(crate) fn draw(
    plan: &Plan,
    model: &StoredModel,
    history: &[WordId],
    random: &mut Random,
    allows: impl Fn(WordId) -> bool,
) -> Option<WordId> {
    let file = model.file();
    let mut contexts: ArrayVec<Context, { Order::MAX }> = [file.root()].into_iter().collect();
    let state = model.state_after(history);
    contexts
        .extend(state.nodes().iter().zip(1..).map(|(&node, length)| file.context(length, node)));

    // Both are from the longest context down.
    let mut families = ArrayVec::<_, { Order::MAX }>::new();
    let mut running_sums = ArrayVec::<_, { Order::MAX }>::new();
    let mut log10_backoff = 0.0;
    let mut total = 0.0;
    for (length, context) in contexts.iter().enumerate().rev() {
        let family = Family::of(plan, model, length, context.children);
        total += weight(plan, log10_backoff) * family.running_sums.last().unwrap_or(&0.0);
        families.push(family);
        running_sums.push(total);
        if length > 0 {
            log10_backoff += model.log10_backoff(length, context.node);
        }
    }
    // Outside this range, weights have overflowed or lost their precision.
    if !(1e-100..1e100).contains(&total) {
        return None;
    }
    (0..MAX_TRIES).find_map(|_| {
        let dropped = pick(&running_sums, random)?;
        let length = contexts.len() - 1 - dropped;
        let position = pick(&families[dropped].running_sums, random)?;
        let child = Node(contexts[length].children.first.0 + position as u64);
        let word = file.last_word(&contexts, length, child);
        let is_longest =
            || dropped == 0 || usize::from(model.step(&state, word).0.matched) == length + 1;
        (allows(word) && is_longest()).then_some(word)
    })
}

/// The children of one context.
struct Family {
    /// For each, its weight and those of all before it. A blank has none.
    running_sums: Vec<f64>,
}

impl Family {
    fn of(
        plan: &Plan,
        model: &StoredModel,
        context_length: usize,
        children: Children,
    ) -> Arc<Family> {
        let make = || {
            let mut sum = 0.0;
            let running_sums = children.iter().map(|child| {
                let log10 = model.log10_probability(context_length + 1, child);
                sum += log10.map_or(0.0, |log10| weight(plan, log10));
                sum
            });
            Family { running_sums: running_sums.collect() }
        };
        if children.len <= MAX_UNCACHED_CHILDREN {
            return Arc::new(make());
        }
        let key =
            Key::new(Kind::Family, plan.digests.tempered, context_length as u64, children.first.0);
        let Ok(family) = plan.caches.distributions.get_or_make(key, || Ok::<_, Infallible>(make()));
        family
    }
}

impl Cached for Family {
    fn bytes(&self) -> usize {
        size_of_val(&self.running_sums[..])
    }
}

/// The number whose logarithm is `log10`, at the plan's temperature.
fn weight(plan: &Plan, log10: f32) -> f64 {
    libm::exp(f64::from(log10) * plan.shape.power * std::f64::consts::LN_10)
}

/// An index, in proportion to the weights that `running_sums` add up.
fn pick(running_sums: &[f64], random: &mut Random) -> Option<usize> {
    let (total, earlier_sums) = running_sums.split_last()?;
    let target = random.fraction() * total;
    Some(earlier_sums.partition_point(|&sum| sum <= target))
}
