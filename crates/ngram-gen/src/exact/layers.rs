//! Shaped distributions over the whole vocabulary, without listing it.
//!
//! A token's probability comes from the longest context that it follows, times the shares that the
//! longer ones pass down. So a distribution has a layer for each context: that context's cached
//! [`Ranking`], scaled, less the tokens of the layer above and the barred ones. Counts, sums and
//! cuts are then binary searches in the layers.

use std::ops::Range;
use std::sync::Arc;

use ngram_core::Model;
use ngram_core::raw::hash::FastMap;
use ngram_core::raw::{Blend, Context, Node};

use super::cache_limit;
use super::ranking::{Ranking, Subset};
use crate::plan::Plan;
use crate::position::{Choice, Position};
use crate::random::Random;

/// Logarithms of probabilities that are this close differ only by rounding.
const TIE: f64 = 1e-11;

#[derive(Default)]
pub(super) struct LayerCache {
    rankings: FastMap<ContextKey, Arc<Ranking>>,
    /// By the longest context, whether the end marker is barred, and the barred run.
    distributions: FastMap<(ContextKey, bool, Option<Node>), Distribution>,
    bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ContextKey {
    node: Node,
    length: u8,
    is_full: bool,
    counted: bool,
}

impl ContextKey {
    fn new(at: &Position<'_>, length: usize) -> ContextKey {
        let (node, is_full) = (at.contexts[length].node, length == at.history);
        ContextKey { node, length: length as u8, is_full, counted: at.counted }
    }
}

/// Its layers are those that have a token left, from the longest context down.
pub(super) struct Distribution {
    layers: Vec<Layer>,
    total: f64,
}

struct Layer {
    length: usize,
    ranking: Arc<Ranking>,
    above: Option<Arc<Ranking>>,
    barred: Subset,
    /// The logarithm of the share that the longer contexts pass down.
    offset: f64,
    /// The logarithm of the distribution's highest probability, whose weight is 1.
    top: f64,
    power: f64,
    /// From its first live token to where top-k and top-p cut.
    kept: Range<usize>,
    /// The weight of its live tokens before any cut, and after.
    uncut_weight: f64,
    weight: f64,
}

impl LayerCache {
    pub(super) fn distribution(&mut self, plan: &Plan<'_>, at: &Position<'_>) -> &Distribution {
        let run = at.copied.and_then(<[Context]>::last).map(|context| context.node);
        let key = (ContextKey::new(at, at.contexts.len() - 1), at.end_barred, run);
        if !self.distributions.contains_key(&key) {
            if self.bytes > cache_limit(plan) {
                *self = LayerCache::default();
            }
            let distribution = Distribution::new(plan, at, self.live_layers(plan, at));
            let bytes = |layer: &Layer| size_of::<Layer>() + layer.barred.bytes();
            self.bytes += 256 + distribution.layers.iter().map(bytes).sum::<usize>();
            self.distributions.insert(key, distribution);
        }
        &self.distributions[&key]
    }

    /// Falls back to shorter contexts until some token is not barred.
    fn live_layers(&mut self, plan: &Plan<'_>, at: &Position<'_>) -> Vec<Layer> {
        let model = plan.model;
        // The longest n-gram that each barred token makes.
        let mut barred: Vec<(usize, Node)> = at
            .barred_words(model)
            .chain([model.vocabulary().unknown()])
            .filter_map(|word| model.ngrams_after(at.contexts, word).enumerate().last())
            .collect();
        let mut lengths = 0..at.contexts.len();
        while !lengths.is_empty() {
            let mut layers = self.stack(plan, at, lengths.clone());
            lengths.end = layers.last().map_or(0, |layer| layer.length);
            for layer in &mut layers {
                layer.bar(at, &barred);
            }
            layers.retain(|layer| !layer.kept.is_empty());
            if !layers.is_empty() {
                return layers;
            }
            for (length, node) in &mut barred {
                while *length >= lengths.end.max(1) {
                    let key = model.levels()[*length].key(at.contexts[*length].children, *node);
                    *length -= 1;
                    *node = at.contexts[*length].children.at(key);
                }
            }
        }
        Vec::new()
    }

    /// A layer for the longest of the contexts, and for each that gets a share from those above.
    fn stack(&mut self, plan: &Plan<'_>, at: &Position<'_>, lengths: Range<usize>) -> Vec<Layer> {
        let mut blends = Vec::new();
        let mut offset = 0.0;
        for length in lengths.rev() {
            let blend = match at.counted {
                true => Blend::default(),
                false => plan.estimator.blend(length, at.contexts[length], length == at.history),
            };
            blends.push((length, blend, offset));
            if blend.backoff <= 0.0 {
                break;
            }
            offset += libm::log(blend.backoff);
        }
        let mut layers: Vec<Layer> = Vec::with_capacity(blends.len());
        for (length, blend, offset) in blends.into_iter().rev() {
            let lower = layers.last_mut();
            let ranking = self.rankings.entry(ContextKey::new(at, length)).or_insert_with(|| {
                let lower = lower.as_ref().map(|layer| &*layer.ranking);
                let ranking = Ranking::new(plan, at, length, &blend, lower);
                self.bytes += ranking.bytes();
                Arc::new(ranking)
            });
            if let Some(lower) = lower {
                lower.above = Some(ranking.clone());
            }
            layers.push(Layer {
                length,
                kept: 0..ranking.len(),
                ranking: ranking.clone(),
                above: None,
                barred: Subset::default(),
                offset,
                top: 0.0,
                power: plan.shape.power,
                uncut_weight: 0.0,
                weight: 0.0,
            });
        }
        layers.reverse();
        layers
    }
}

impl Distribution {
    fn new(plan: &Plan<'_>, at: &Position<'_>, mut layers: Vec<Layer>) -> Distribution {
        let top = layers.iter().map(|layer| layer.log(layer.kept.start)).fold(f64::MIN, f64::max);
        for layer in &mut layers {
            layer.top = top;
            layer.uncut_weight = layer.weight_from(layer.kept.start);
        }
        let (mut distribution, shape) = (Distribution { layers, total: 0.0 }, plan.shape);
        distribution.weigh();
        if shape.top_k != u64::MAX {
            distribution.cut(plan.model, at, shape.top_k as f64, |layer, rank| {
                layer.live_before(rank) as f64
            });
        }
        if shape.top_p < 1.0 {
            distribution.cut(
                plan.model,
                at,
                shape.nucleus(distribution.total),
                Layer::weight_before,
            );
        }
        distribution
    }

    fn weigh(&mut self) {
        for layer in &mut self.layers {
            layer.weight = layer.weight_before(layer.kept.end);
        }
        self.total = self.layers.iter().map(|layer| layer.weight).sum();
    }

    /// Keeps each token for which those likelier than it measure less than `limit` in all.
    fn cut(
        &mut self,
        model: &Model,
        at: &Position<'_>,
        limit: f64,
        before: impl Fn(&Layer, usize) -> f64,
    ) {
        let is_kept = |own: &Layer, rank: usize| {
            let measure = |layer: &Layer| {
                let is_likelier = |other: usize| match layer.log(other) - own.log(rank) {
                    lead if lead.abs() > TIE => lead > 0.0,
                    _ => layer.tie_rank(model, at, other) < own.tie_rank(model, at, rank),
                };
                let is_own = layer.length == own.length;
                before(layer, if is_own { rank } else { gallop(layer.kept.clone(), is_likelier) })
            };
            let measured: f64 = self.layers.iter().map(measure).sum();
            measured < limit || measured == 0.0
        };
        let end = |layer: &Layer| gallop(layer.kept.clone(), |rank| is_kept(layer, rank));
        let ends: Vec<usize> = self.layers.iter().map(end).collect();
        for (layer, end) in self.layers.iter_mut().zip(ends) {
            layer.kept.end = end;
        }
        self.layers.retain(|layer| !layer.kept.is_empty());
        self.weigh();
    }

    pub(super) fn draw(&self, at: &Position<'_>, random: &mut Random) -> Option<Choice> {
        let mut target = random.fraction() * self.total;
        let mut chosen = None;
        for layer in self.layers.iter().filter(|layer| layer.weight > 0.0) {
            chosen = Some(layer);
            if target < layer.weight {
                break;
            }
            target -= layer.weight;
        }
        let layer = chosen?;
        let Range { start, end } = layer.kept;
        let mut rank = gallop(start + 1..end, |rank| layer.weight_before(rank) <= target) - 1;
        // Only rounding lands on a token that is not live.
        while rank > start && !layer.is_live(rank) {
            rank -= 1;
        }
        let node = at.contexts[layer.length].children.at(layer.ranking.positions[rank]);
        Some(Choice { length: layer.length, node })
    }

    pub(super) fn probability(&self, at: &Position<'_>, ngrams: &[Context]) -> f64 {
        let weight = |layer: &Layer| {
            let position =
                at.contexts[layer.length].children.position(ngrams.get(layer.length)?.node);
            let rank = *layer.ranking.ranks.get(position as usize)? as usize;
            (layer.kept.contains(&rank) && layer.is_live(rank)).then(|| layer.weight_of(rank))
        };
        self.layers.iter().find_map(weight).map_or(0.0, |weight| (weight / self.total).min(1.0))
    }
}

impl Layer {
    /// Takes out those of `barred` that are this layer's, and finds its first live token.
    fn bar(&mut self, at: &Position<'_>, barred: &[(usize, Node)]) {
        let children = at.contexts[self.length].children;
        let own = barred.iter().filter(|(length, _)| *length == self.length);
        let ranks =
            own.filter_map(|&(_, node)| self.ranking.ranks.get(children.position(node) as usize));
        self.barred = Subset::new(&self.ranking, ranks.copied().collect(), self.power);
        self.kept.start = gallop(self.kept.clone(), |rank| self.live_before(rank + 1) == 0);
    }

    fn hidden(&self) -> impl Iterator<Item = &Subset> {
        self.above.iter().map(|above| &above.shadow).chain([&self.barred])
    }

    fn live_before(&self, rank: usize) -> usize {
        rank.saturating_sub(self.hidden().map(|hidden| hidden.before(rank)).sum())
    }

    fn is_live(&self, rank: usize) -> bool {
        self.hidden().all(|hidden| hidden.ranks.binary_search(&(rank as u32)).is_err())
    }

    fn log(&self, rank: usize) -> f64 {
        self.ranking.logs[rank] + self.offset
    }

    fn tie_rank(&self, model: &Model, at: &Position<'_>, rank: usize) -> u32 {
        let child = at.contexts[self.length].children.at(self.ranking.positions[rank]);
        model.last_word(at.contexts, self.length, child).tie_rank()
    }

    fn weight_of(&self, rank: usize) -> f64 {
        libm::exp(self.power * (self.log(rank) - self.top))
    }

    /// Of the live tokens from `rank` on, which is no earlier than the first of them.
    fn weight_from(&self, rank: usize) -> f64 {
        let Some(tail) = self.ranking.tails.get(rank) else { return 0.0 };
        let hidden = self.hidden().filter_map(|hidden| {
            let index = hidden.before(rank);
            let first = *hidden.ranks.get(index)? as usize;
            // In a damaged file a context can have two suffixes, and a shadow be of the other one.
            (first < self.ranking.len()).then(|| self.weight_of(first) * hidden.tails[index])
        });
        self.weight_of(rank) * tail - hidden.sum::<f64>()
    }

    fn weight_before(&self, rank: usize) -> f64 {
        if rank <= self.kept.start { 0.0 } else { self.uncut_weight - self.weight_from(rank) }
    }
}

/// The first of `range` at which `holds` stops holding, or its end. The time is logarithmic in the
/// distance from its start, near which most answers lie.
fn gallop(range: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high, mut stride) = (range.start, range.end, 1);
    while low < high {
        let probe = (low + stride - 1).min(low + (high - low) / 2);
        if holds(probe) {
            (low, stride) = (probe + 1, (stride * 2).min(high));
        } else {
            high = probe;
        }
    }
    low
}
