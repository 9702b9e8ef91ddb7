//! Models as inputs. In: a model's longest n-grams, sorted. Out: the rows that its text gave.
//!
//! Each token of the text ended one n-gram of the new model's order, or a shorter one that opens with
//! the start marker. So these n-grams, weighted by their counts, are the text's windows. But a model
//! stores keys, not words, and a [`traversal`] gives only an n-gram's first word and then its keys:
//!
//! ```text
//! a  key(a b)  key(a b c)  key(a b c d)      as stored; key(a b) is the id of b
//! a  b         key(b c)    key(b c d)        after following the last two keys down from b
//! a  b         c           key(c d)          after following the last key down from c
//! ```
//!
//! That is [`spelling`]. The first levels are decoded whole if they fit in memory ([`subtrees`]),
//! and keys are then followed at once. For each level that does not fit, the rows take one *spelling
//! pass*, in which they are sent to their latest word, so that the model is read in order.

mod chains;
mod consistency;
mod residency;
mod spelling;
mod subtrees;
mod traversal;

use ngram_core::raw::parallel::ordered;
use ngram_core::raw::{Buffer, Cursor, KeyRow, Node};
use ngram_core::text::{MAX_TOKEN_BYTES, UNKNOWN_WORD};
use ngram_core::{Model, Observer, WordId};

use self::consistency::RowChecksums;
pub(crate) use self::residency::{BoundedModel, max_mapped_bytes};
use self::spelling::Speller;
use self::subtrees::decode_first_levels;
use crate::counting::Counting;
use crate::counting::packing::Packing;
use crate::counting::partition::Partition;
use crate::counting::shuffle::{Mail, Outbox};
use crate::error::Result;
use crate::fingerprints::FingerprintCollector;
use crate::memory::MemoryBudget;
use crate::report::Diagnostics;
use crate::store::{StreamReader, StreamWriter};
use crate::vocabulary::{WordCounter, final_ids_of_own};

/// A model among the inputs, whose words have been counted.
pub(crate) struct MergedModel<'a> {
    model: Model,
    /// See [`BoundedModel`].
    max_mapped_bytes: u64,
    /// The provisional id of each of its words.
    provisional_ids: StreamReader<'a, u32>,
}

impl<'a> MergedModel<'a> {
    /// Verifies `model`, and adds its words to `counter` and its units to `fingerprints`.
    pub(crate) fn count_words(
        model: Model,
        counter: &mut WordCounter<'a>,
        fingerprints: &mut FingerprintCollector<'_>,
        observer: &dyn Observer,
    ) -> Result<MergedModel<'a>> {
        let max_mapped_bytes = max_mapped_bytes(counter.budget());
        let bounded = BoundedModel::new(&model, max_mapped_bytes, observer);
        bounded.verify()?;

        let vocabulary = model.vocabulary();
        let has_unknown = model.has_unknown();
        let mut unigrams = Cursor::new(&model.levels()[0], Node(0));
        let end_markers = unigrams.next(true).count;
        let mut uncounted_tokens = model.tokens();
        // The model is complete, so its unknown word was a token of its text.
        let words = (1..=vocabulary.words()).map(|id| vocabulary.word(WordId(id)));
        let words = words.chain(has_unknown.then_some(UNKNOWN_WORD)).map(|word| {
            let count = unigrams.next(true).count;
            let is_too_long = word.len() > MAX_TOKEN_BYTES && !model.settings().text.has_subwords();
            if word.is_empty() || is_too_long || count == 0 {
                return Err(model.damaged("vocabulary").into());
            }
            uncounted_tokens =
                uncounted_tokens.checked_sub(count).ok_or_else(|| bounded.damaged())?;
            bounded.note_nodes_read(1)?;
            Ok((word, count))
        });
        let mut provisional_ids = StreamWriter::new(counter.store());
        counter.add_units(model.units());
        counter.add_counted(words, &mut provisional_ids)?;
        let start_markers = unigrams.next(true).count;
        if uncounted_tokens > 0
            || [end_markers, start_markers] != [model.units(); 2]
            || has_unknown && !model.settings().text.has_markers()
        {
            return Err(bounded.damaged());
        }

        match model.unit_fingerprints() {
            Some(stored) => stored.iter().try_for_each(|fingerprint| {
                bounded.note_nodes_read(1)?;
                fingerprints.push(fingerprint)
            })?,
            None => fingerprints.mark_incomplete(),
        }
        model.check()?;
        model.release_pages();
        Ok(MergedModel { model, max_mapped_bytes, provisional_ids: provisional_ids.finish()? })
    }

    /// What another task needs, beside the model, to [`reopen`](MergedModel::reopen) it.
    pub(crate) fn into_provisional_ids(self) -> StreamReader<'a, u32> {
        self.provisional_ids
    }

    /// A model whose words another task has counted.
    pub(crate) fn reopen(
        model: Model,
        provisional_ids: StreamReader<'a, u32>,
        budget: MemoryBudget,
    ) -> Self {
        MergedModel { model, max_mapped_bytes: max_mapped_bytes(budget), provisional_ids }
    }

    /// The most memory that [`MergedModel::send_rows`] can use for decoded levels.
    pub(crate) fn decoded_bytes(&self) -> u64 {
        let rows: u64 = self.model.levels().iter().map(|level| level.len() + 1).sum();
        rows.saturating_mul(size_of::<KeyRow>() as u64)
    }

    /// Sends the model's rows, on a thread for each of `outboxes`. Levels are decoded into `memory`.
    pub(crate) fn send_rows(
        self,
        counting: &Counting<'a>,
        final_ids: &[u32],
        outboxes: &mut [Outbox<'a>],
        mut memory: &mut [KeyRow],
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let MergedModel { model, max_mapped_bytes, provisional_ids } = self;
        let order = counting.order();
        let threads = outboxes.len();
        let partition = Partition::for_threads(unigram_counts(&model)?, counting.memory)?;
        let final_ids = final_ids_of_own(provisional_ids, final_ids)?;
        let bounded = || BoundedModel::new(&model, max_mapped_bytes, counting.observer);

        let first_levels =
            decode_first_levels(&bounded(), order, partition.start_marker(), &mut memory, threads)?;
        let rows_per_thread = memory.len() / threads;
        let mut thread_memory: Vec<_> = (0..threads)
            .map(|_| memory.split_off_mut(..rows_per_thread).expect("it is an equal share"))
            .collect();
        let mut checksums = vec![RowChecksums::new(counting); threads];
        let row_bytes = counting.layout.bytes(order);
        let packings = partition.ranges.iter().map(|words| Packing::new(row_bytes, words));

        // The first round starts the rows. Each later one is a spelling pass, which takes a key off
        // them, until `first_levels` is deep enough for the keys that are left.
        let mut mail = None;
        for max_keys in (first_levels.len().max(1)..order.max(2)).rev() {
            let parts = outboxes.iter_mut().zip(&mut checksums);
            let spellers = parts.map(|(spelled, checksums)| Speller {
                counting,
                model: bounded(),
                partition: &partition,
                final_ids: &final_ids,
                first_levels: &first_levels,
                spelled,
                unspelled: Outbox::new(counting.store, packings.clone()),
                checksums,
                unstarted_weight: model.tokens() + 2 * model.units(),
                undecoded_ranges: 0,
            });
            let mut spellers: Vec<_> = spellers.zip(&mut thread_memory).collect();
            ordered(
                partition.jobs.iter().cloned(),
                &mut spellers,
                usize::MAX,
                |(speller, memory), mut ranges| {
                    ranges.try_for_each(|range| match &mail {
                        None => speller.start_rows(range),
                        Some(mail) => speller.spell_next_word(range, mail, max_keys, memory),
                    })
                },
                |()| Ok(()),
            )?;
            diagnostics.spelling_passes += u64::from(mail.is_some());
            diagnostics.undecoded_ranges +=
                spellers.iter().map(|(speller, _)| speller.undecoded_ranges).sum::<u64>();
            mail = Some(Mail::collect(spellers.into_iter().map(|(speller, _)| speller.unspelled))?);
        }

        let words = final_ids[..partition.start_marker() as usize].iter().copied();
        let ids = words.chain([counting.partition.start_marker()]);
        let counts = ids.zip(partition.word_counts.iter().copied());
        if !RowChecksums::are_consistent(&checksums, counts) {
            return Err(bounded().damaged());
        }
        model.check()?;
        model.release_pages();
        Ok(())
    }
}

fn unigram_counts(model: &Model) -> Result<Buffer<u64>> {
    let level = &model.levels()[0];
    let mut unigrams = Cursor::new(level, Node(0));
    Ok(Buffer::collect((0..level.len() as usize).map(|_| unigrams.next(true).count))?)
}
