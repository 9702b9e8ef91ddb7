//! Shaped distributions over the children of one context, by their raw counts.

use std::cmp::Reverse;
use std::ops::Range;

use ngram_core::raw::hash::FastMap;
use ngram_core::raw::{Context, Node};

use super::cache_limit;
use crate::plan::Plan;
use crate::position::{Choice, Position};
use crate::random::Random;

/// A table for no more children than this is made again sooner than it is found.
const UNCACHED_CHILDREN: usize = 4;
/// Up to this power, no count overflows.
const SAFE_POWER: f64 = 16.0;
const REMEMBERED_COUNTS: u64 = 256;
/// The place among ties of the end marker, which is the first child.
const LAST: u32 = u32::MAX;

/// Sorts children as top-k and top-p take them: by falling count, then by their place among ties.
type Rank = (Reverse<u64>, u32);

#[derive(Default)]
pub(super) struct Tables {
    /// By the context's length and node, and the first position allowed.
    cached: FastMap<(Node, u32), Table>,
    /// The rows of all tables. Those after `kept` are scratch.
    rows: Vec<Row>,
    kept: usize,
    ranks: Vec<Rank>,
    /// The weights of small counts; 0 until needed.
    weights: Vec<f64>,
}

#[derive(Clone)]
struct Table {
    rows: Range<usize>,
    top_count: u64,
}

#[derive(Clone, Copy)]
struct Row {
    /// The weight of this row and those before it.
    sum: f64,
    position: u32,
}

impl Tables {
    #[inline(always)]
    pub(super) fn draw(
        &mut self,
        plan: &Plan<'_>,
        at: &Position<'_>,
        random: &mut Random,
    ) -> Option<Choice> {
        let (length, allowed) = at.longest_allowed(plan.model)?;
        let table = self.table(plan, at, length, allowed);
        let (last, rows) = self.rows[table.rows].split_last()?;
        let target = random.fraction() * last.sum;
        let row = rows.get(rows.partition_point(|row| row.sum <= target)).unwrap_or(last);
        Some(Choice { length, node: at.contexts[length].children.at(row.position) })
    }

    #[inline(always)]
    pub(super) fn probability(
        &mut self,
        plan: &Plan<'_>,
        at: &Position<'_>,
        ngrams: &[Context],
    ) -> f64 {
        let model = plan.model;
        let Some((length, allowed)) = at.longest_allowed(model) else { return 0.0 };
        let Some(ngram) = ngrams.get(length) else { return 0.0 };
        let table = self.table(plan, at, length, allowed);
        let Some(&last) = self.rows[table.rows].last() else { return 0.0 };
        let children = at.contexts[length].children;
        let rank = |position: u32| {
            let is_end = position == 0 && at.can_end(model, length);
            (
                Reverse(model.raw_count(length + 1, children.at(position))),
                if is_end { LAST } else { position },
            )
        };
        if plan.shape.cuts() && rank(children.position(ngram.node)) > rank(last.position) {
            return 0.0;
        }
        self.weight(plan, model.raw_count(length + 1, ngram.node), table.top_count) / last.sum
    }

    #[inline(always)]
    fn table(
        &mut self,
        plan: &Plan<'_>,
        at: &Position<'_>,
        length: usize,
        allowed: Range<u32>,
    ) -> Table {
        let key = (at.contexts[length].node, length as u32 * 2 + allowed.start);
        let is_cached = allowed.len() > UNCACHED_CHILDREN;
        if is_cached {
            if let Some(table) = self.cached.get(&key) {
                return table.clone();
            }
            if self.kept * size_of::<Row>() + self.cached.len() * 64 > cache_limit(plan) {
                self.cached.clear();
                self.kept = 0;
            }
        }
        let table = self.build(plan, at, length, allowed);
        if is_cached {
            self.kept = table.rows.end;
            self.cached.insert(key, table.clone());
        }
        table
    }

    #[inline(always)]
    fn build(
        &mut self,
        plan: &Plan<'_>,
        at: &Position<'_>,
        length: usize,
        allowed: Range<u32>,
    ) -> Table {
        let (model, shape, children) = (plan.model, plan.shape, at.contexts[length].children);
        let mut ranks = std::mem::take(&mut self.ranks);
        ranks.clear();
        let mut top_count = 1;
        for position in allowed.clone() {
            let count = model.raw_count(length + 1, children.at(position));
            top_count = top_count.max(count);
            ranks.push((Reverse(count), position));
        }
        if shape.cuts() {
            if allowed.start == 0 && at.can_end(model, length) {
                ranks[0].1 = LAST;
            }
            if shape.top_k < ranks.len() as u64 {
                ranks.select_nth_unstable(shape.top_k as usize);
                ranks.truncate(shape.top_k as usize);
            }
            // Most counts are 1 and in order already, which the stable sort gains from.
            ranks.sort();
        }
        self.rows.truncate(self.kept);
        let mut sum = 0.0;
        for &(Reverse(count), place) in &ranks {
            sum += self.weight(plan, count, top_count);
            self.rows.push(Row { sum, position: if place == LAST { 0 } else { place } });
        }
        if shape.top_p < 1.0 {
            let below = self.rows[self.kept..].partition_point(|row| row.sum < shape.nucleus(sum));
            self.rows.truncate(self.kept + below + 1);
        }
        self.ranks = ranks;
        Table { rows: self.kept..self.rows.len(), top_count }
    }

    #[inline(always)]
    fn weight(&mut self, plan: &Plan<'_>, count: u64, top_count: u64) -> f64 {
        let power = plan.shape.power;
        if power == 1.0 {
            count as i64 as f64
        } else if power > SAFE_POWER {
            libm::pow(count as f64 / top_count as f64, power)
        } else if count < REMEMBERED_COUNTS {
            if self.weights.is_empty() {
                self.weights = vec![0.0; REMEMBERED_COUNTS as usize];
            }
            let weight = &mut self.weights[count as usize];
            if *weight == 0.0 {
                *weight = libm::pow(count as f64, power);
            }
            *weight
        } else {
            libm::pow(count as f64, power)
        }
    }
}
