//! Shaped distributions over the whole vocabulary, without listing it.
//!
//! A token's probability comes from the longest context that it follows, times the back-off weights
//! of the longer ones. So a distribution has a *layer* for each context: that context's [`Ranking`],
//! scaled, less the tokens of the layer above and the barred ones. The tokens that remain are *live*.
//! Counts, sums and cuts are then binary searches in the layers.

use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;
use ngram_core::Order;
use ngram_core::raw::{Blend, Context, Node};

use super::ranking::{Ranking, Subset, TemperedRanking, UNCACHED_CHILDREN};
use crate::Error;
use crate::cache::{Cached, Key, Kind, digest};
use crate::lockstep::position::{Choice, Position};
use crate::lockstep::reader::Source;
use crate::random::Random;
use crate::shape::{Shape, TIE};

/// Its layers are those that have a live token, from the longest context down.
pub(super) struct Distribution {
    layers: Vec<Layer>,
    total: f64,
}

/// What top-k and top-p add up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    Tokens,
    Weight,
}

struct Layer {
    length: usize,
    own: Arc<TemperedRanking>,
    above: Option<Arc<TemperedRanking>>,
    /// A [`Subset`] of `own`.
    barred_ranks: Vec<u32>,
    barred_tails: Vec<f64>,
    /// The product of the longer contexts' back-off weights.
    backoff: f64,
    /// The distribution's highest probability, whose weight is 1.
    highest: f64,
    shape: Shape,
    /// From its first live token to where top-k and top-p cut.
    kept: Range<usize>,
    /// The weight of its live tokens before any cut, and after.
    uncut_weight: f64,
    weight: f64,
}

impl Distribution {
    /// The distribution that the plan draws from.
    pub(super) fn at(source: &Source<'_>, at: &Position<'_>) -> Result<Arc<Distribution>, Error> {
        Distribution::shaped(source, at, source.plan.shape)
    }

    /// The same before top-k and top-p, and with the temperature only if `measure` needs it.
    pub(super) fn uncut(
        source: &Source<'_>,
        at: &Position<'_>,
        measure: Measure,
    ) -> Result<Arc<Distribution>, Error> {
        let power = if measure == Measure::Weight { source.plan.shape.power } else { 1.0 };
        Distribution::shaped(source, at, Shape { power, top_k: u64::MAX, top_p: 1.0 })
    }

    fn shaped(source: &Source<'_>, at: &Position<'_>, shape: Shape) -> Result<Arc<Self>, Error> {
        let plan = source.plan;
        let make = || Ok(Distribution::new(source, at, shape, live_layers(source, at, shape)?));
        let length = at.contexts.len() - 1;
        let longest = at.contexts[length];
        let run = at.copied_run.and_then(<[Context]>::last);
        // A context with few children seldom comes again, unless the model is small.
        let is_rare = |context: &Context| context.children.len <= UNCACHED_CHILDREN;
        if is_rare(&longest) && run.is_none_or(is_rare) {
            return make().map(Arc::new);
        }
        let options = match run {
            None if shape == plan.shape => plan.digests.shaped,
            _ => digest((
                plan.digests.smoothing,
                shape.bits(),
                plan.max_copy,
                run.map(|run| run.node),
            )),
        };
        let details = at.details(length) << 1 | u64::from(at.is_end_barred);
        let key = Key::new(Kind::Distribution, options, details, longest.node.0);
        plan.caches.distributions.get_or_make(key, make)
    }

    fn new(
        source: &Source<'_>,
        at: &Position<'_>,
        shape: Shape,
        mut layers: Vec<Layer>,
    ) -> Distribution {
        let firsts = layers.iter().map(|layer| layer.probability(layer.kept.start));
        let highest = firsts.fold(f64::MIN_POSITIVE, f64::max);
        for layer in &mut layers {
            layer.highest = highest;
            layer.uncut_weight = layer.weight_from(layer.kept.start);
        }
        let mut distribution = Distribution { layers, total: 0.0 };
        distribution.weigh();
        if shape.top_k != u64::MAX {
            distribution.cut(source, at, shape.top_k as f64, Measure::Tokens);
        }
        if shape.top_p < 1.0 {
            distribution.cut(source, at, shape.nucleus(distribution.total), Measure::Weight);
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
    ///
    /// It is a binary search in all layers at once. The middle token of the widest undecided range is
    /// found to be kept or cut, and so are all that are likelier than it, or less likely.
    fn cut(&mut self, source: &Source<'_>, at: &Position<'_>, limit: f64, measure: Measure) {
        let layers = &self.layers;
        let mut undecided: ArrayVec<Range<usize>, { Order::MAX }> =
            layers.iter().map(|layer| layer.kept.clone()).collect();
        // Where the pivot falls in each layer, and the measure before that.
        let mut splits: ArrayVec<(usize, f64), { Order::MAX }> =
            layers.iter().map(|layer| (layer.kept.start, 0.0)).collect();
        while let Some(widest) = (0..layers.len()).max_by_key(|&index| undecided[index].len())
            && !undecided[widest].is_empty()
        {
            let pivot = undecided[widest].start + undecided[widest].len() / 2;
            let pivot_probability = layers[widest].probability(pivot);
            for (index, layer) in layers.iter().enumerate() {
                let is_likelier = |rank: usize| match layer.probability(rank) - pivot_probability {
                    lead if lead.abs() > TIE * pivot_probability => lead > 0.0,
                    _ => {
                        layer.tie_rank(source, at, rank)
                            < layers[widest].tie_rank(source, at, pivot)
                    }
                };
                let split = match index == widest {
                    true => pivot,
                    false => partition_point(undecided[index].clone(), is_likelier),
                };
                if splits[index].0 != split {
                    splits[index] = (split, layer.measure_before(split, measure));
                }
            }
            let measured: f64 = splits.iter().map(|&(_, measured)| measured).sum();
            let is_kept = measured < limit || measured == 0.0;
            for (range, &(split, _)) in undecided.iter_mut().zip(&splits) {
                *range = if is_kept { split..range.end } else { range.start..split };
            }
            undecided[widest].start += usize::from(is_kept);
        }
        for (layer, decided) in self.layers.iter_mut().zip(undecided) {
            layer.kept.end = decided.start;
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
        let node = layer.node(at, rank);
        Some(Choice { length: layer.length, node, probability: Some(self.share(layer, rank)) })
    }

    pub(super) fn probability(&self, at: &Position<'_>, ngrams: &[Context]) -> f64 {
        let share = |layer: &Layer| {
            let rank = layer.rank_of(at, ngrams.get(layer.length)?.node)? as usize;
            (layer.kept.contains(&rank) && layer.is_live(rank)).then(|| self.share(layer, rank))
        };
        self.layers.iter().find_map(share).unwrap_or(0.0)
    }

    /// The weight of all its tokens.
    pub(super) fn total(&self) -> f64 {
        self.total
    }

    /// The probability, before shaping, of the token whose weight is 1.
    pub(super) fn highest(&self) -> f64 {
        self.layers.first().map_or(0.0, |layer| layer.highest)
    }

    /// The probability, before shaping, of the longest context's child at `position`.
    #[inline(always)]
    pub(super) fn probability_of_child(&self, position: u32) -> f64 {
        let Some(ranking) = self.layers.first().map(Layer::ranking) else { return 0.0 };
        ranking
            .ranks
            .get(position as usize)
            .map_or(0.0, |&rank| ranking.probabilities[rank as usize])
    }

    /// The measure of the tokens whose probability, before shaping, is above `least`.
    pub(super) fn measure_above(&self, least: f64, measure: Measure) -> f64 {
        let of_layer = |layer: &Layer| {
            let end = gallop(layer.kept.clone(), |rank| layer.probability(rank) > least);
            layer.measure_before(end, measure)
        };
        self.layers.iter().map(of_layer).sum()
    }

    fn share(&self, layer: &Layer, rank: usize) -> f64 {
        (layer.weight_of(rank) / self.total).min(1.0)
    }
}

/// Falls back to shorter contexts until some token is not barred.
fn live_layers(source: &Source<'_>, at: &Position<'_>, shape: Shape) -> Result<Vec<Layer>, Error> {
    let model = source.model;
    // The longest n-gram that each barred token makes, with the length of its context.
    let mut barred: Vec<(usize, Node)> = at
        .barred_words(model)
        .filter_map(|word| model.ngrams_after(at.contexts, word).enumerate().last())
        .collect();
    let mut contexts = at.contexts.len();
    while contexts > 0 {
        let mut layers = stack(source, at, shape, contexts)?;
        contexts = layers.last().map_or(0, |layer| layer.length);
        for layer in &mut layers {
            layer.bar(at, &barred);
        }
        layers.retain(|layer| !layer.kept.is_empty());
        if !layers.is_empty() {
            return Ok(layers);
        }
        for ngram in &mut barred {
            let mut suffixes = model.suffixes(at.contexts, ngram.0, ngram.1);
            *ngram = suffixes.find(|&(length, _)| length < contexts).unwrap_or(*ngram);
        }
    }
    Ok(Vec::new())
}

/// A layer for the longest of the first `contexts` contexts, and for each that it backs off to.
fn stack(
    source: &Source<'_>,
    at: &Position<'_>,
    shape: Shape,
    contexts: usize,
) -> Result<Vec<Layer>, Error> {
    let mut blends = ArrayVec::<_, { Order::MAX }>::new();
    let mut backoff = 1.0;
    for length in (0..contexts).rev() {
        let blend = match at.is_unsmoothed {
            true => Blend::default(),
            false => source.estimator.blend(length, at.contexts[length], length == at.history),
        };
        blends.push((length, blend, backoff));
        if blend.backoff <= 0.0 {
            break;
        }
        backoff *= blend.backoff;
    }
    let mut layers: Vec<Layer> = Vec::with_capacity(blends.len());
    for (length, blend, backoff) in blends.into_iter().rev() {
        let own = TemperedRanking::of(
            source,
            at,
            shape,
            length,
            &blend,
            layers.last().map(Layer::ranking),
        )?;
        if let Some(lower) = layers.last_mut() {
            lower.above = Some(own.clone());
        }
        layers.push(Layer {
            length,
            kept: 0..own.ranking.len(),
            own,
            above: None,
            barred_ranks: Vec::new(),
            barred_tails: Vec::new(),
            backoff,
            highest: 0.0,
            shape,
            uncut_weight: 0.0,
            weight: 0.0,
        });
    }
    layers.reverse();
    Ok(layers)
}

impl Layer {
    fn ranking(&self) -> &Ranking {
        &self.own.ranking
    }

    /// Takes out those of `barred` that are this layer's, and finds its first live token.
    fn bar(&mut self, at: &Position<'_>, barred: &[(usize, Node)]) {
        let own = barred.iter().filter(|(length, _)| *length == self.length);
        self.barred_ranks = own.filter_map(|&(_, node)| self.rank_of(at, node)).collect();
        self.barred_ranks.sort_unstable();
        self.barred_ranks.dedup();
        self.barred_tails = self.ranking().tails_of(&self.barred_ranks, self.shape);
        self.kept.start = gallop(self.kept.clone(), |rank| self.live_before(rank + 1) == 0);
    }

    fn rank_of(&self, at: &Position<'_>, node: Node) -> Option<u32> {
        let position = at.contexts[self.length].children.position(node);
        self.ranking().ranks.get(position as usize).copied()
    }

    fn node(&self, at: &Position<'_>, rank: usize) -> Node {
        at.contexts[self.length].children.at(self.ranking().positions[rank])
    }

    /// The tokens that are not live.
    fn hidden(&self) -> impl Iterator<Item = Subset<'_>> {
        let barred = Subset { ranks: &self.barred_ranks, tails: &self.barred_tails };
        self.above.iter().map(|above| above.overridden()).chain([barred])
    }

    fn live_before(&self, rank: usize) -> usize {
        rank.saturating_sub(self.hidden().map(|hidden| hidden.before(rank)).sum())
    }

    fn is_live(&self, rank: usize) -> bool {
        self.hidden().all(|hidden| hidden.ranks.binary_search(&(rank as u32)).is_err())
    }

    fn probability(&self, rank: usize) -> f64 {
        (self.ranking().probabilities[rank] * self.backoff).max(f64::MIN_POSITIVE)
    }

    fn tie_rank(&self, source: &Source<'_>, at: &Position<'_>, rank: usize) -> u32 {
        source.model.last_word(at.contexts, self.length, self.node(at, rank)).tie_rank()
    }

    fn weight_of(&self, rank: usize) -> f64 {
        self.shape.temper(self.probability(rank) / self.highest)
    }

    /// Of the live tokens from `rank` on, which is no earlier than the first of them.
    fn weight_from(&self, rank: usize) -> f64 {
        let Some(tail) = self.own.tails.get(rank) else { return 0.0 };
        let hidden = self.hidden().filter_map(|hidden| {
            let index = hidden.before(rank);
            let first = *hidden.ranks.get(index)? as usize;
            // Only a damaged file leads past either end.
            let tail = hidden.tails.get(index).filter(|_| first < self.ranking().len())?;
            Some(self.weight_of(first) * tail)
        });
        self.weight_of(rank) * tail - hidden.sum::<f64>()
    }

    /// Of the live tokens before `rank`.
    fn measure_before(&self, rank: usize, measure: Measure) -> f64 {
        match measure {
            Measure::Tokens => self.live_before(rank) as f64,
            Measure::Weight => self.weight_before(rank),
        }
    }

    fn weight_before(&self, rank: usize) -> f64 {
        if rank <= self.kept.start { 0.0 } else { self.uncut_weight - self.weight_from(rank) }
    }
}

impl Cached for Distribution {
    /// The rankings of few children are its own. The others are counted where they are cached.
    fn bytes(&self) -> usize {
        const SMALL_RANKING_BYTES: usize = 640;
        let bytes = |layer: &Layer| {
            let is_small = layer.ranking().len() <= UNCACHED_CHILDREN as usize;
            size_of::<Layer>()
                + layer.barred_ranks.len() * 12
                + usize::from(is_small) * SMALL_RANKING_BYTES
        };
        self.layers.iter().map(bytes).sum()
    }
}

/// The first of `range` at which `holds` stops holding, or its end.
fn partition_point(range: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    let Range { mut start, mut end } = range;
    while start < end {
        let middle = start + (end - start) / 2;
        if holds(middle) {
            start = middle + 1;
        } else {
            end = middle;
        }
    }
    start
}

/// As [`partition_point`], in time logarithmic in the distance from the range's start.
fn gallop(range: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    let Range { mut start, end } = range;
    let mut stride = 1;
    while start + stride <= end && holds(start + stride - 1) {
        start += stride;
        stride *= 2;
    }
    partition_point(start..end.min(start + stride - 1), holds)
}
