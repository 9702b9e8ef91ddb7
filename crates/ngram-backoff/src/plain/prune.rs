//! The smaller model that is nearest to a given one.
//!
//! N-grams are ranked by Stolcke's relative entropy (1998), but on their [`Frequencies`]. Then the
//! probabilities of those that stay are fitted again, since a lower order now stands in for n-grams
//! that it was never made to predict. The fit lowers the divergence from the whole model.

use ngram_core::{Observer, Order};

use super::frequencies::Frequencies;
use super::{PlainLevel, PlainModel};
use crate::error::Result;
use crate::values::to_log10;

/// The rounds of expectation maximisation that fit a level. More hardly change the perplexity.
const FITTING_ROUNDS: usize = 12;
/// Every context leaves at least this share to its suffix, so that no word becomes impossible.
const LEAST_BACKOFF_SHARE: f64 = 1e-6;
/// Stands for a node that is dropped.
const DROPPED: u32 = u32::MAX;

/// A model that is ready to be cut to any size.
pub(crate) struct Pruner {
    model: PlainModel,
    frequencies: Frequencies,
    /// For each level from the second, what it costs to drop each node. None costs less than a node
    /// that needs it as its context or suffix.
    costs: Vec<Vec<f32>>,
}

/// A level of the smaller model, with what fitting needs.
#[derive(Default)]
struct Flows {
    /// The share of all tokens that each node predicts, as the longest n-gram that is kept.
    predicted: Vec<f64>,
    /// For each node of the level below, the share of all tokens that back off from it.
    backed_off: Vec<f64>,
    /// The probabilities, from a first guess on.
    probabilities: Vec<f64>,
}

impl Pruner {
    /// The memory for a node: the model, the frequencies with their working copies, and the result.
    pub(crate) const BYTES_PER_NGRAM: u64 = 80;

    /// The smaller models will have at most `order`.
    pub(crate) fn new(
        mut model: PlainModel,
        order: Option<Order>,
        observer: &dyn Observer,
    ) -> Result<Pruner> {
        model.fill_blanks();
        model.normalize();
        let frequencies = model.frequencies(observer)?;
        model.levels.truncate(order.map_or(Order::MAX, Order::get));
        let mut costs: Vec<_> =
            (1..model.levels.len()).map(|index| own_costs(&model, &frequencies, index)).collect();
        for index in (1..costs.len()).rev() {
            let level = &model.levels[index + 1];
            let (lower, higher) = costs.split_at_mut(index);
            for (parent, family) in level.families() {
                for child in family {
                    for needed in [parent, level.suffixes[child] as usize] {
                        lower[index - 1][needed] = lower[index - 1][needed].max(higher[0][child]);
                    }
                }
            }
        }
        Ok(Pruner { model, frequencies, costs })
    }

    /// The fewest and the most n-grams that a smaller model can have.
    pub(crate) fn sizes(&self) -> std::ops::RangeInclusive<u64> {
        self.model.unigram_count()..=self.model.len()
    }

    /// The model of `ngrams`, or of the nearest of [`Pruner::sizes`].
    pub(crate) fn prune(&self, ngrams: u64, observer: &dyn Observer) -> Result<PlainModel> {
        let longer = ngrams.min(self.model.len()).saturating_sub(self.model.unigram_count());
        let (mut model, mut flows) = self.keep(longer as usize);
        for index in 0..model.levels.len() {
            for _ in 0..FITTING_ROUNDS {
                observer.check()?;
                refit(&model, &mut flows, index);
            }
            for (values, &probability) in
                model.levels[index].values.iter_mut().zip(&flows[index].probabilities)
            {
                // An n-gram that the model's text never reaches keeps its number.
                if probability.is_normal() {
                    values.log10_probability = to_log10(probability).min(0.0);
                }
            }
        }
        model.recompute_backoffs();
        Ok(model)
    }

    /// The unigrams, and the `count` longer n-grams that cost the most to drop.
    fn keep(&self, count: usize) -> (PlainModel, Vec<Flows>) {
        let (threshold, mut ties_left) = self.threshold(count);
        let Frequencies { as_context, as_ngram } = &self.frequencies;
        let unigrams =
            PlainLevel { values: self.model.levels[0].values.clone(), ..PlainLevel::default() };
        let mut new_nodes: Vec<u32> = (0..unigrams.values.len() as u32).collect();
        let mut levels = vec![unigrams];
        let frequent: Vec<f64> = as_ngram[0].iter().map(|frequency| frequency.max(0.0)).collect();
        let mut flows = vec![Flows {
            predicted: frequent.clone(),
            backed_off: vec![0.0],
            probabilities: frequent,
        }];

        for (index, old) in self.model.levels.iter().enumerate().skip(1) {
            let mut level = PlainLevel::default();
            let mut flow = Flows::default();
            let mut next_new_nodes = vec![DROPPED; old.values.len()];
            for (parent, family) in
                old.families().filter(|&(parent, _)| new_nodes[parent] != DROPPED)
            {
                let places = as_context[index - 1][parent];
                let mut backed_off = places;
                for child in family {
                    // Ties go to the lower orders first, which keeps every context and suffix.
                    let cost = self.costs[index - 1][child];
                    let wins_tie = cost == threshold && ties_left > 0;
                    if cost > threshold || wins_tie {
                        ties_left -= usize::from(wins_tie);
                        let frequency = as_ngram[index][child].max(0.0);
                        let suffix = new_nodes[old.suffixes[child] as usize];
                        next_new_nodes[child] = level.values.len() as u32;
                        level.values.push(old.values[child]);
                        level.suffixes.push(suffix);
                        flow.predicted.push(frequency);
                        flow.probabilities.push(if places > 0.0 {
                            frequency / places
                        } else {
                            0.0
                        });
                        flows[index - 1].predicted[suffix as usize] -= frequency;
                        backed_off -= frequency;
                    }
                }
                level.family_ends.push(level.values.len() as u32);
                flow.backed_off.push(backed_off.max(places * LEAST_BACKOFF_SHARE));
            }
            // KenLM reads no model without bigrams, so that level stays even if it is empty.
            if level.values.is_empty() && index > 1 {
                break;
            }
            levels.push(level);
            flows.push(flow);
            new_nodes = next_new_nodes;
        }
        (PlainModel { words: self.model.words.clone(), levels }, flows)
    }

    /// The cost of the last of `count` nodes, and how many nodes of just that cost are among them.
    fn threshold(&self, count: usize) -> (f32, usize) {
        let Some(last) = count.checked_sub(1) else { return (f32::INFINITY, 0) };
        let mut costs = self.costs.concat();
        let (higher, &mut threshold, _) =
            costs.select_nth_unstable_by(last, |one, other| other.total_cmp(one));
        (threshold, 1 + higher.iter().filter(|&&cost| cost == threshold).count())
    }
}

/// For each node of level `index`, the relative entropy that dropping it alone would add.
fn own_costs(model: &PlainModel, frequencies: &Frequencies, index: usize) -> Vec<f32> {
    let Frequencies { as_context, as_ngram } = frequencies;
    let level = &model.levels[index];
    let mut costs = vec![0.0; level.values.len()];
    for (parent, family) in level.families() {
        let places = as_context[index - 1][parent];
        let lower_places = match model.levels[index - 1].suffixes.get(parent) {
            Some(&suffix) => as_context[index - 2][suffix as usize],
            None => 1.0,
        };
        let own = |child: usize| as_ngram[index][child] / places;
        let lower =
            |child: usize| as_ngram[index - 1][level.suffixes[child] as usize] / lower_places;
        let own_left = (1.0 - family.clone().map(own).sum::<f64>()).max(LEAST_BACKOFF_SHARE);
        let lower_left = (1.0 - family.clone().map(lower).sum::<f64>()).max(LEAST_BACKOFF_SHARE);
        for child in family {
            let new_backoff = (own_left + own(child)) / (lower_left + lower(child));
            let cost = own(child) * libm::log(own(child) / (new_backoff * lower(child)))
                + own_left * libm::log(own_left / lower_left / new_backoff);
            let cost = (places * cost) as f32;
            // A context that is never reached gives NaN, and costs nothing.
            costs[child] = if cost > 0.0 { cost.min(f32::MAX) } else { 0.0 };
        }
    }
    costs
}

/// One round of fitting level `index`. A token that backs off to it was drawn from it until the
/// draw was none of the longer context's children, so the draws thrown away count too.
fn refit(model: &PlainModel, flows: &mut [Flows], index: usize) {
    let (lower, higher) = flows.split_at_mut(index + 1);
    let Flows { predicted, backed_off, probabilities } = &mut lower[index];
    let mut draws: Vec<f64> = predicted.iter().map(|flow| flow.max(0.0)).collect();
    if let Some(longer) = model.levels.get(index + 1) {
        for (parent, family) in longer.families() {
            let suffixes = longer.suffixes[family].iter().map(|&suffix| suffix as usize);
            let thrown_away: f64 = suffixes.clone().map(|suffix| probabilities[suffix]).sum();
            let tries = higher[0].backed_off[parent] / (1.0 - thrown_away).max(LEAST_BACKOFF_SHARE);
            suffixes.for_each(|suffix| draws[suffix] += tries * probabilities[suffix]);
        }
    }
    for (parent, backed_off) in backed_off.iter().enumerate() {
        let family = if index == 0 { 0..draws.len() } else { model.levels[index].family(parent) };
        let total = backed_off + draws[family.clone()].iter().sum::<f64>();
        for child in family {
            probabilities[child] = if total > 0.0 { draws[child] / total } else { 0.0 };
        }
    }
}
