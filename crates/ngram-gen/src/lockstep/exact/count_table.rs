//! Shaped distributions over the children of one context, by their raw counts.

use std::cmp::Reverse;
use std::ops::Range;

use ngram_core::raw::Context;

use crate::Error;
use crate::cache::{Cached, Key, Kind};
use crate::lockstep::position::{Choice, Position};
use crate::lockstep::reader::Source;
use crate::random::Random;

/// A table for no more children than this is made again sooner than it is found.
const UNCACHED_CHILDREN: usize = 8;
/// Up to this power, no count overflows.
const SAFE_POWER: f64 = 16.0;
/// The weights of counts below this are computed once.
const REMEMBERED_COUNTS: u64 = 256;
/// The place among ties of the end marker, which is the first child.
const LAST: u32 = u32::MAX;

/// Sorts children as top-k and top-p take them: by falling count, then by their place among ties.
type Rank = (Reverse<u64>, u32);

/// One thread's buffers for making tables.
#[derive(Default)]
pub(super) struct CountTables {
    uncached: CountTable,
    ranks: Vec<Rank>,
    weights: Weights,
}

/// The children that can be drawn: in order of id, or likeliest first if top-k or top-p is in use.
#[derive(Default)]
struct CountTable {
    rows: Vec<Row>,
    top_count: u64,
}

#[derive(Clone, Copy)]
struct Row {
    /// The weight of this row and those before it.
    sum: f64,
    position: u32,
}

/// Counts raised to one power.
#[derive(Default)]
struct Weights {
    power: f64,
    /// By count; 0 until needed.
    remembered: Vec<f64>,
}

impl CountTables {
    #[inline(always)]
    pub(super) fn draw(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        random: &mut Random,
    ) -> Result<Option<Choice>, Error> {
        let Some((length, allowed)) = at.longest_allowed(source) else { return Ok(None) };
        let fraction = random.fraction();
        self.with_table(
            source,
            at,
            length,
            allowed,
            #[inline(always)]
            |table| {
                let (last, rows) = table.rows.split_last()?;
                let target = fraction * last.sum;
                let row = rows.get(rows.partition_point(|row| row.sum <= target)).unwrap_or(last);
                let node = at.contexts[length].children.at(row.position);
                Some(Choice { length, node, probability: None })
            },
        )
    }

    pub(super) fn probability(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        ngrams: &[Context],
    ) -> Result<f64, Error> {
        let Some((length, allowed)) = at.longest_allowed(source) else { return Ok(0.0) };
        let Some(ngram) = ngrams.get(length) else { return Ok(0.0) };
        let summary = |table: &CountTable| Some((*table.rows.last()?, table.top_count));
        let Some((last, top_count)) = self.with_table(source, at, length, allowed, summary)? else {
            return Ok(0.0);
        };
        let level = source.raw_level(length);
        let children = at.contexts[length].children;
        let rank = |position: u32| -> Rank {
            let is_end = position == 0 && at.can_end(source, length);
            (Reverse(level.count(children.at(position))), if is_end { LAST } else { position })
        };
        let shape = source.plan.shape;
        if shape.truncates() && rank(children.position(ngram.node)) > rank(last.position) {
            return Ok(0.0);
        }
        Ok(self.weights.of(level.count(ngram.node), top_count, shape.power) / last.sum)
    }

    /// Calls `read` with the table of the `allowed` children of the context of `length` tokens.
    #[inline(always)]
    fn with_table<T>(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        length: usize,
        allowed: Range<u32>,
        read: impl FnOnce(&CountTable) -> T,
    ) -> Result<T, Error> {
        if allowed.len() <= UNCACHED_CHILDREN {
            self.fill_uncached(source, at, length, allowed)?;
            return Ok(read(&self.uncached));
        }
        let plan = source.plan;
        let details = length as u64 * 2 + u64::from(allowed.start);
        let key =
            Key::new(Kind::CountTable, plan.digests.shaped, details, at.contexts[length].node.0);
        let table = match plan.caches.distributions.get(key) {
            Some(table) => table,
            None => {
                self.fill_uncached(source, at, length, allowed)?;
                let mut table = std::mem::take(&mut self.uncached);
                table.rows.shrink_to_fit();
                plan.caches.distributions.insert(key, table)
            }
        };
        Ok(read(&table))
    }

    #[inline(always)]
    fn fill_uncached(
        &mut self,
        source: &Source<'_>,
        at: &Position<'_>,
        length: usize,
        allowed: Range<u32>,
    ) -> Result<(), Error> {
        let shape = source.plan.shape;
        let CountTables { uncached: table, ranks, weights } = self;
        ranks.clear();
        ranks.try_reserve(allowed.len())?;
        table.top_count = 1;
        source.raw_level(length).for_each_count(
            at.contexts[length].children,
            allowed.clone(),
            #[inline(always)]
            |position, count| {
                table.top_count = table.top_count.max(count);
                ranks.push((Reverse(count), position));
            },
        );
        if shape.truncates() {
            if allowed.start == 0 && at.can_end(source, length) {
                ranks[0].1 = LAST;
            }
            if shape.top_k < ranks.len() as u64 {
                ranks.select_nth_unstable(shape.top_k as usize);
                ranks.truncate(shape.top_k as usize);
            }
            // Most counts are 1 and in order already, which the stable sort gains from.
            ranks.sort();
        }
        table.rows.clear();
        table.rows.try_reserve(ranks.len())?;
        let mut sum = 0.0;
        for &(Reverse(count), place) in &*ranks {
            sum += weights.of(count, table.top_count, shape.power);
            table.rows.push(Row { sum, position: if place == LAST { 0 } else { place } });
        }
        if shape.top_p < 1.0 {
            let below = table.rows.partition_point(|row| row.sum < shape.nucleus(sum));
            table.rows.truncate(below + 1);
        }
        Ok(())
    }
}

impl Weights {
    /// The weight of `count`, among counts of at most `top_count`.
    #[inline(always)]
    fn of(&mut self, count: u64, top_count: u64, power: f64) -> f64 {
        if power == 1.0 {
            return count as i64 as f64;
        } else if power > SAFE_POWER {
            return libm::pow(count as f64 / top_count as f64, power);
        } else if count >= REMEMBERED_COUNTS {
            return libm::pow(count as f64, power);
        }
        if self.power != power {
            *self = Weights { power, remembered: vec![0.0; REMEMBERED_COUNTS as usize] };
        }
        let weight = &mut self.remembered[count as usize];
        if *weight == 0.0 {
            *weight = libm::pow(count as f64, power);
        }
        *weight
    }
}

impl Cached for CountTable {
    fn bytes(&self) -> usize {
        size_of_val(&self.rows[..])
    }
}
