//! Turning a model's keys into words.
//!
//! An unspelled row is sent to the latest word that is known of its n-gram. Its fields are:
//!
//! ```text
//! | the number of keys | the keys after that word | the final ids of the words before it |
//! ```
//!
//! Following the keys down from the word gives the next word and one key fewer, so the row goes on
//! to that word. Once the decoded first levels are deep enough for its keys, it is spelled to its
//! end, and sent to be counted.

use ngram_core::raw::cpu::{accelerated, prefetch};
use ngram_core::raw::{KeyRow, StoredNode};

use super::chains::{BATCH_CHAINS, Chains};
use super::consistency::RowChecksums;
use super::residency::BoundedModel;
use super::subtrees::{Decoded, decode_subtrees};
use super::traversal::{Visitor, traverse};
use crate::counting::Counting;
use crate::counting::partition::Partition;
use crate::counting::rows::{END_MARKER, ENDS_UNIT, masked, with_limbs};
use crate::counting::shuffle::{Address, Mail, Outbox};
use crate::error::Result;

/// A lookup in the model itself makes as much of it resident as reading this many nodes in order.
const NODES_PER_LOOKUP: usize = 16;

/// One thread's part in one round of spelling.
pub(super) struct Speller<'s, 'm, 'a> {
    pub(super) counting: &'s Counting<'a>,
    pub(super) model: BoundedModel<'s>,
    /// Of the model's own words.
    pub(super) partition: &'s Partition,
    /// The final id of each of the model's own.
    pub(super) final_ids: &'s [u32],
    pub(super) first_levels: &'s [Decoded<'m>],
    /// For rows that hold only final ids.
    pub(super) spelled: &'s mut Outbox<'a>,
    /// For rows that need another spelling pass.
    pub(super) unspelled: Outbox<'a>,
    pub(super) checksums: &'s mut RowChecksums,
    /// The weight that the model's totals still allow. It keeps damaged counts from filling the disk.
    pub(super) unstarted_weight: u64,
    /// The ranges whose subtrees did not fit in memory.
    pub(super) undecoded_ranges: u64,
}

impl<'a> Speller<'_, '_, 'a> {
    /// Makes the rows of the n-grams that open with a word of `range`.
    pub(super) fn start_rows(&mut self, range: usize) -> Result<()> {
        with_limbs!(self.limbs(), start_rows(self, range))
    }

    /// Takes the rows that were sent to `range`, which have at most `max_keys`, a word further.
    /// The subtrees of its words are decoded into `memory`.
    pub(super) fn spell_next_word(
        &mut self,
        range: usize,
        mail: &Mail<'a>,
        max_keys: usize,
        memory: &mut [KeyRow],
    ) -> Result<()> {
        with_limbs!(self.limbs(), spell_next_word(self, range, mail, max_keys, memory))
    }

    fn limbs(&self) -> usize {
        self.counting.layout.limbs(self.counting.order())
    }

    /// Sends the rows of `chains` to their latest word, or to be counted if all can be spelled now.
    #[inline(always)]
    fn send<const W: usize>(&mut self, chains: &mut Chains<W>) -> Result<()> {
        while (1..self.first_levels.len()).contains(&chains.keys()) {
            chains.spell_next_word(self.first_levels);
        }
        let layout = self.counting.layout;
        let keys = chains.keys() as u32;
        let rows = chains.rows(layout, self.final_ids);
        if keys > 0 {
            for (row, weight) in rows {
                let word = layout.first_field(&row);
                let range = self.partition.range_of_word.get(word as usize);
                let range = *range.ok_or_else(|| self.model.damaged())?;
                let fields = layout.with_first_field(keys, row);
                self.unspelled.send_weighted(layout, Address { range, word }, fields, 0, weight)?;
            }
            return Ok(());
        }
        let range_of_word = &*self.counting.partition.range_of_word;
        for (window, weight) in rows.clone() {
            prefetch(range_of_word.as_ptr().wrapping_add(layout.first_field(&window) as usize));
            self.checksums.add(layout, window, weight);
        }
        for (window, weight) in rows {
            let word = layout.first_field(&window);
            let address = Address { range: range_of_word[word as usize], word };
            let flags = u64::from(word == END_MARKER) * ENDS_UNIT;
            let fields = layout.without_first_field(window);
            self.spelled.send_weighted(layout, address, fields, flags, weight)?;
        }
        Ok(())
    }
}

fn start_rows<const W: usize>(speller: &mut Speller<'_, '_, '_>, range: usize) -> Result<()> {
    let words = speller.partition.ranges[range].clone();
    let opens_unit = words.start == speller.partition.start_marker();
    let model = speller.model.model;
    let order = speller.counting.order();
    let mut starter = RowStarter { speller, opens_unit, chains: Chains::new(order) };
    traverse(model, order, words, [0; W], &mut starter)
}

fn spell_next_word<'a, const W: usize>(
    speller: &mut Speller<'_, '_, 'a>,
    range: usize,
    mail: &Mail<'a>,
    max_keys: usize,
    mut memory: &mut [KeyRow],
) -> Result<()> {
    let words = &speller.partition.ranges[range];
    let subtrees = decode_subtrees(&speller.model, max_keys + 1, words, &mut memory, 1)?;
    speller.undecoded_ranges += u64::from(subtrees.is_none());
    let levels = speller.model.model.levels();
    let layout = speller.counting.layout;
    let fields_mask = layout.fields_mask::<W>(speller.counting.order());
    let keys_of = |(_, row): &(u64, [u64; W])| layout.first_field(row) as usize;
    let mut received = Vec::new();
    let mut chains = Chains::new(speller.counting.order());
    mail.receive(range, |packed| {
        speller.counting.observer.check()?;
        received.clear();
        received.extend(packed.unpack::<W>());
        let runs = received.chunk_by(|a, b| keys_of(a) == keys_of(b));
        for batch in runs.flat_map(|run| run.chunks(BATCH_CHAINS)) {
            accelerated(
                #[inline(always)]
                || {
                    let rows = batch.iter().map(|(word, row)| {
                        let fields = masked(*row, &fields_mask);
                        (layout.with_first_field(*word as u32, fields), layout.weight(row))
                    });
                    chains.load(layout, rows, 1 + keys_of(&batch[0]));
                    match &subtrees {
                        Some(subtrees) => chains.spell_next_word(subtrees),
                        None => chains.spell_next_word(levels),
                    }
                    speller.send(&mut chains)
                },
            )?;
            if subtrees.is_none() {
                speller.model.note_nodes_read(NODES_PER_LOOKUP * batch.len())?;
            }
        }
        Ok(())
    })
}

/// Builds rows on the way down a traversal: each n-gram adds its key to its parent's row.
struct RowStarter<'r, 's, 'm, 'a, const W: usize> {
    speller: &'r mut Speller<'s, 'm, 'a>,
    /// Whether the first word is the start marker. Then n-grams of every order are windows.
    opens_unit: bool,
    chains: Chains<W>,
}

impl<const W: usize> Visitor for RowStarter<'_, '_, '_, '_, W> {
    type Inherited = [u64; W];

    fn visit(&mut self, depth: usize, nodes: &mut [(StoredNode, [u64; W])]) -> Result<()> {
        let speller = &mut *self.speller;
        let layout = speller.counting.layout;
        let top_depth = speller.counting.order() - 1;
        accelerated(
            #[inline(always)]
            || {
                // A row has its keys, and then its first word. That word's field is the last, unless
                // it is the start marker, which is added below, when the number of keys is known.
                if depth > 0 {
                    let key_field = layout.field::<W>(depth - 1);
                    nodes.iter_mut().for_each(|(node, row)| *row = key_field.fill(node.key, *row));
                } else if !self.opens_unit {
                    let word_field = layout.field::<W>(top_depth);
                    for (node, row) in nodes.iter_mut() {
                        *row = word_field.fill(speller.final_ids[node.key as usize], *row);
                    }
                }
                let windows = if depth == top_depth || self.opens_unit { &*nodes } else { &[] };
                let weight = windows.iter().map(|(node, _)| node.count).sum();
                let unstarted = speller.unstarted_weight.checked_sub(weight);
                speller.unstarted_weight = unstarted.ok_or_else(|| speller.model.damaged())?;

                let marker_field = layout.field::<W>(depth);
                let marker = u32::from(self.opens_unit) * speller.counting.partition.start_marker();
                for batch in windows.chunks(BATCH_CHAINS) {
                    let rows = batch
                        .iter()
                        .map(|(node, row)| (marker_field.fill(marker, *row), node.count));
                    self.chains.load(layout, rows, depth);
                    speller.send(&mut self.chains)?;
                }
                speller.model.note_nodes_read(nodes.len())
            },
        )
    }
}
