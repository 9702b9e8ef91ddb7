//! The passes that turn a model's keys into words.
//!
//! A row is sent to a word of the model. It holds the number of keys after that word, those keys,
//! then the final ids of the words before it. Following the keys down from the word gives the next
//! word and one key fewer, so the row goes on to that word, until it holds only ids. It is not
//! sent once its keys are few enough for the table of the whole model's first levels.

use ngram_core::WordId;
use ngram_core::raw::Stored;
use ngram_core::raw::cpu::{accelerated, prefetch};

use super::chains::{CHAINS, Chains};
use super::ledger::Ledger;
use super::mapped::Mapped;
use super::subtree::Table;
use super::walk::{Visitor, walk};
use crate::error::Result;
use crate::pipeline::Counting;
use crate::plan::Plan;
use crate::rows::{ENDS_UNIT, masked};
use crate::shuffle::{Mail, Outbox};

/// One thread's part in one pass.
pub(super) struct Unpacker<'u, 'a> {
    pub(super) counting: &'u Counting<'a>,
    pub(super) mapped: Mapped<'u>,
    /// Of the model's own words.
    pub(super) plan: &'u Plan,
    /// The final id of each of the model's own.
    pub(super) finals: &'u [u32],
    /// The first levels, under all words.
    pub(super) whole: &'u Table<'u>,
    /// For rows that hold only ids.
    pub(super) done: &'u mut Outbox<'a>,
    pub(super) onward: Outbox<'a>,
    pub(super) ledger: &'u mut Ledger,
    /// The weight of rows that the model's totals still allow.
    pub(super) unstarted: u64,
}

/// Starts the rows of the n-grams that open with a word of `range`.
pub(super) fn start_rows<const W: usize>(
    unpacker: &mut Unpacker<'_, '_>,
    range: usize,
) -> Result<()> {
    let words = unpacker.plan.ranges[range].clone();
    let opens_unit = words.start == unpacker.plan.start();
    let model = unpacker.mapped.model;
    let mut starter = Starter { unpacker, opens_unit, chains: Chains::new(model.order()) };
    walk(model, model.order().get(), words, [0; W], &mut starter)
}

/// Takes the rows that were sent to `range`, with at most `keys` keys, a word further.
pub(super) fn advance_rows<'a, const W: usize>(
    unpacker: &mut Unpacker<'_, 'a>,
    (mail, keys): (&Mail<'a>, usize),
    table: &mut Table<'_>,
    range: usize,
) -> Result<()> {
    let (levels, words) = (unpacker.mapped.model.levels(), &unpacker.plan.ranges[range..=range]);
    let is_decoded = table.fill(std::slice::from_mut(&mut unpacker.mapped), keys + 1, words)?;
    let (layout, order) = (unpacker.counting.layout, unpacker.counting.settings.order);
    let (mask, mut batch, mut chains) =
        (layout.mask::<W>(order.get()), Vec::new(), Chains::new(order));
    mail.receive(range, |packed| {
        batch.clear();
        batch.extend(packed.rows::<W>());
        let runs = batch.chunk_by(|a, b| layout.first(&a.1) == layout.first(&b.1));
        for rows in runs.flat_map(|run| run.chunks(CHAINS)) {
            accelerated(
                #[inline(always)]
                || {
                    let length = layout.first(&rows[0].1) as usize + 1;
                    let rows = rows.iter().map(|(word, row)| {
                        (layout.with_first(*word as u32, masked(*row, &mask)), layout.weight(row))
                    });
                    chains.load(layout, rows, length);
                    if is_decoded {
                        chains.step(&*table)
                    } else {
                        chains.step(levels)
                    }
                    unpacker.send(&mut chains)
                },
            )?;
            unpacker.mapped.pause(if is_decoded { 0 } else { 16 * rows.len() })?;
        }
        Ok(())
    })
}

struct Starter<'s, 'u, 'a, const W: usize> {
    unpacker: &'s mut Unpacker<'u, 'a>,
    opens_unit: bool,
    chains: Chains<W>,
}

impl<const W: usize> Visitor for Starter<'_, '_, '_, W> {
    type Heirloom = [u64; W];

    fn visit(&mut self, depth: usize, nodes: &mut [(Stored, [u64; W])]) -> Result<()> {
        let unpacker = &mut *self.unpacker;
        let (layout, last) = (unpacker.counting.layout, unpacker.counting.settings.order.get() - 1);
        accelerated(
            #[inline(always)]
            || {
                // The first word comes after the keys, however many there are.
                let own = layout.placer::<W>(if depth == 0 { last } else { depth - 1 });
                if depth > 0 {
                    nodes.iter_mut().for_each(|(node, row)| *row = own.add(node.key, *row));
                } else if !self.opens_unit {
                    for (node, row) in nodes.iter_mut() {
                        *row = own.add(unpacker.finals[node.key as usize], *row);
                    }
                }
                let start = if self.opens_unit { unpacker.counting.plan.start() } else { 0 };
                let first = layout.placer::<W>(depth);
                let rows = if depth == last || self.opens_unit { &*nodes } else { &[] };
                let weight = rows.iter().map(|(node, _)| node.count).sum();
                let left = unpacker.unstarted.checked_sub(weight);
                unpacker.unstarted = left.ok_or_else(|| unpacker.mapped.damaged())?;
                for rows in rows.chunks(CHAINS) {
                    let rows = rows.iter().map(|(node, row)| (first.add(start, *row), node.count));
                    self.chains.load(layout, rows, depth);
                    unpacker.send(&mut self.chains)?;
                }
                unpacker.mapped.pause(nodes.len())
            },
        )
    }
}

impl Unpacker<'_, '_> {
    /// Sends the rows of `chains` to their next word, or to be counted if all their words can be found.
    #[inline(always)]
    fn send<const W: usize>(&mut self, chains: &mut Chains<W>) -> Result<()> {
        while (1..self.whole.depth()).contains(&chains.keys()) {
            chains.step(self.whole);
        }
        let (layout, keys) = (self.counting.layout, chains.keys() as u32);
        let rows = chains.rows(layout, self.finals);
        if keys > 0 {
            for (row, weight) in rows {
                let word = layout.first(&row);
                let range = self.plan.range_of.get(word as usize);
                let range = *range.ok_or_else(|| self.mapped.damaged())?;
                let fields = layout.with_first(keys, row);
                self.onward.send_weighted(layout, (range, word), fields, (0, weight))?;
            }
            return Ok(());
        }
        let range_of = &*self.counting.plan.range_of;
        for (row, weight) in rows.clone() {
            prefetch(range_of.as_ptr().wrapping_add(layout.first(&row) as usize));
            self.ledger.enter(layout, row, weight);
        }
        for (row, weight) in rows {
            let last = layout.first(&row);
            let flags = u64::from(last == WordId::END.0) * ENDS_UNIT;
            let range = range_of[last as usize];
            self.done.send_weighted(layout, (range, last), layout.rest(row), (flags, weight))?;
        }
        Ok(())
    }
}
