//! The passes that turn a model's keys into words.
//!
//! A row is sent to a word of the model. It holds the number of keys after that word, those keys,
//! then the final ids of the words before it. Following the keys down from the word gives the next
//! word and one key fewer, so the row goes on to that word, until it holds only ids.

use ngram_core::cpu::accelerated;
use ngram_core::{Order, Stored, WordId};

use super::Mapped;
use super::ledger::Ledger;
use super::subtree::{Subtree, Table};
use super::walk::{Visitor, walk};
use crate::error::Result;
use crate::pipeline::Counting;
use crate::plan::Plan;
use crate::rows::{ENDS_UNIT, Layout, masked};
use crate::shuffle::{Mail, Outbox};

/// The rows that go down the levels together.
const LANES: usize = 128;

/// One thread's part in one pass.
pub(super) struct Unpacker<'u, 'a> {
    pub(super) counting: &'u Counting<'a>,
    pub(super) mapped: Mapped<'u>,
    /// Of the model's own words.
    pub(super) plan: &'u Plan,
    /// The final id of each of the model's own.
    pub(super) finals: &'u [u32],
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
    walk(model, model.order().get(), words, [0; W], &mut Starter { unpacker, opens_unit })
}

/// Takes the rows that were sent to `range`, with at most `keys` keys, a word further.
pub(super) fn advance_rows<'a, const W: usize>(
    unpacker: &mut Unpacker<'_, 'a>,
    (mail, keys): (&Mail<'a>, usize),
    table: &mut Table,
    range: usize,
) -> Result<()> {
    let levels = unpacker.mapped.model.levels();
    let is_decoded = table.fill(&unpacker.mapped, keys + 1, unpacker.plan.ranges[range].clone())?;
    let mut found = vec![[0; LANES]; Order::MAX];
    let (layout, order) = (unpacker.counting.layout, unpacker.counting.settings.order.get());
    let (mask, mut batch) = (layout.mask::<W>(order), Vec::new());
    mail.receive(range, |packed| {
        batch.clear();
        batch.extend(packed.rows::<W>());
        let runs = batch.chunk_by(|a, b| layout.first(&a.1) == layout.first(&b.1));
        for rows in runs.flat_map(|run| run.chunks(LANES)) {
            accelerated(
                #[inline(always)]
                || match is_decoded {
                    true => unpacker.advance(&*table, rows, &mask, &mut found),
                    false => unpacker.advance(levels, rows, &mask, &mut found),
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
                    nodes
                        .iter_mut()
                        .for_each(|(node, row)| *row = own.add(unpacker.final_id(node.key), *row));
                }
                let start = if self.opens_unit { unpacker.counting.plan.start() } else { 0 };
                let first = layout.placer::<W>(depth);
                let rows = if depth == last || self.opens_unit { &*nodes } else { &[] };
                let weight = rows.iter().map(|(node, _)| node.count).sum();
                let left = unpacker.unstarted.checked_sub(weight);
                unpacker.unstarted = left.ok_or_else(|| unpacker.mapped.damaged())?;
                for (node, row) in rows {
                    unpacker.send(layout, first.add(start, *row), depth, node.count)?;
                }
                unpacker.mapped.pause(nodes.len())
            },
        )
    }
}

impl Unpacker<'_, '_> {
    /// `rows` have the same number of keys, and their fields in `mask`.
    #[inline(always)]
    fn advance<const W: usize, S: Subtree>(
        &mut self,
        subtree: S,
        rows: &[(u64, [u64; W])],
        mask: &[u64; W],
        found: &mut [[u32; LANES]],
    ) -> Result<()> {
        let layout = self.counting.layout;
        let found = &mut found[..layout.first(&rows[0].1) as usize];
        let (mut places, mut rests) = ([S::Place::default(); LANES], [[0; W]; LANES]);
        for ((&(word, row), place), rest) in rows.iter().zip(&mut places).zip(&mut rests) {
            (*place, *rest) = (subtree.root(word as u32), layout.rest(masked(row, mask)));
        }
        for (depth, keys) in (1..).zip(found.iter_mut()) {
            for (key, rest) in keys.iter_mut().zip(&mut rests[..rows.len()]) {
                (*key, *rest) = (layout.first(rest), layout.rest(*rest));
            }
            subtree.descend(depth, &mut places[..rows.len()], keys);
        }
        for (rest, &(word, _)) in rests.iter_mut().zip(rows) {
            *rest = layout.prepend(self.final_id(word as u32), *rest);
        }
        for keys in found.iter().rev() {
            for (rest, &key) in rests[..rows.len()].iter_mut().zip(keys) {
                *rest = layout.prepend(key, *rest);
            }
        }
        for (next, (_, row)) in rests.iter().zip(rows) {
            self.send(layout, *next, found.len(), layout.weight(row))?;
        }
        Ok(())
    }

    /// Sends on a row whose first `unresolved` fields are a word of the model and keys.
    #[inline(always)]
    fn send<const W: usize>(
        &mut self,
        layout: Layout,
        mut row: [u64; W],
        unresolved: usize,
        weight: u64,
    ) -> Result<()> {
        if unresolved > 1 {
            let word = layout.first(&row);
            let range = self.plan.range_of.get(word as usize);
            let range = *range.ok_or_else(|| self.mapped.damaged())?;
            let fields = layout.with_first(unresolved as u32 - 1, row);
            return self.onward.send_weighted(layout, (range, word), fields, (0, weight));
        }
        if unresolved == 1 {
            row = layout.with_first(self.final_id(layout.first(&row)), row);
        }
        self.ledger.enter(layout, row, weight);
        let last = layout.first(&row);
        let flags = u64::from(last == WordId::END.0) * ENDS_UNIT;
        let range = self.counting.plan.range_of[last as usize];
        self.done.send_weighted(layout, (range, last), layout.rest(row), (flags, weight))
    }

    #[inline(always)]
    fn final_id(&self, word: u32) -> u32 {
        self.finals.get(word as usize).copied().unwrap_or_default()
    }
}
