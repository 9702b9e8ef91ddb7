//! Models as inputs. In: a model's longest n-grams, sorted. Out: the rows that its text gave.
//!
//! Each token of the text ended one n-gram of the model's order, or a shorter one that opens with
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
use ngram_core::raw::{Buffer, Cursor, Node};
use ngram_core::text::MAX_TOKEN_BYTES;
use ngram_core::{Model, Observer, WordId};

use self::consistency::RowChecksums;
use self::residency::BoundedModel;
use self::spelling::Speller;
pub(crate) use self::subtrees::DecodedNode;
use self::subtrees::DecodedSubtrees;
use crate::counting::Counting;
use crate::counting::packing::Packing;
use crate::counting::partition::Partition;
use crate::counting::shuffle::{Mail, Outbox};
use crate::error::Result;
use crate::memory::MemoryBudget;
use crate::report::Diagnostics;
use crate::store::StreamReader;
use crate::vocabulary::WordCounter;

/// A model among the inputs, whose words have been counted.
pub(crate) struct MergedModel<'a> {
    model: Model,
    /// See [`BoundedModel`].
    max_mapped_bytes: u64,
    /// The provisional id of each of its words.
    provisional_ids: StreamReader<'a, u32>,
}

impl<'a> MergedModel<'a> {
    /// Verifies `model`, and adds its words to `counter`.
    pub(crate) fn count_words(
        model: Model,
        counter: &mut WordCounter<'a>,
        budget: MemoryBudget,
        observer: &dyn Observer,
    ) -> Result<MergedModel<'a>> {
        observer.check()?;
        let max_mapped_bytes = residency::max_mapped_bytes(budget);
        let bounded = BoundedModel::new(&model, max_mapped_bytes, observer);
        model.verify_in_steps(|| bounded.release_if_over_bound())?;

        let vocabulary = model.vocabulary();
        let mut unigrams = Cursor::new(&model.levels()[0], Node(0));
        let end_markers = unigrams.next(true).count;
        let mut uncounted_tokens = model.tokens();
        let words = (1..=vocabulary.words()).map(|id| {
            let word = vocabulary.word(WordId(id));
            if word.is_empty() || word.len() > MAX_TOKEN_BYTES {
                return Err(model.damaged("vocabulary").into());
            }
            let count = unigrams.next(true).count;
            uncounted_tokens =
                uncounted_tokens.checked_sub(count).ok_or_else(|| bounded.damaged())?;
            bounded.note_nodes_read(1)?;
            Ok((word, count))
        });
        let provisional_ids = counter.add_counted(model.units(), words)?;
        let start_markers = unigrams.next(true).count;
        let has_unknown = model.unigram(vocabulary.unknown()).is_some();
        if uncounted_tokens > 0 || [end_markers, start_markers] != [model.units(); 2] || has_unknown
        {
            return Err(bounded.damaged());
        }
        model.release_pages();
        Ok(MergedModel { model, max_mapped_bytes, provisional_ids })
    }

    /// Sends the model's rows, on a thread for each of `outboxes`. Levels are decoded into `memory`.
    pub(crate) fn send_rows(
        self,
        counting: &Counting<'a>,
        final_ids: &[u32],
        outboxes: &mut [Outbox<'a>],
        mut memory: &mut [DecodedNode],
        diagnostics: &mut Diagnostics,
    ) -> Result<()> {
        let MergedModel { model, max_mapped_bytes, provisional_ids } = self;
        let order = counting.order();
        let threads = outboxes.len();
        let partition = Partition::for_threads(unigram_counts(&model)?, counting.memory)?;
        let final_ids = final_ids_of_own(provisional_ids, final_ids, &partition)?;
        let bounded = || BoundedModel::new(&model, max_mapped_bytes, counting.observer);

        let mut decoders: Vec<_> = (0..threads).map(|_| bounded()).collect();
        let first_levels =
            DecodedSubtrees::of_all_words(&mut memory, &mut decoders, order, &partition)?;
        let nodes_per_thread = memory.len() / threads;
        let mut range_subtrees: Vec<_> = (0..threads)
            .map(|_| memory.split_off_mut(..nodes_per_thread).expect("it is an equal share"))
            .map(DecodedSubtrees::new)
            .collect();
        let mut checksums = vec![RowChecksums::new(counting); threads];
        let row_bytes = counting.layout.bytes(order);
        let packings = partition.ranges.iter().map(|words| Packing::new(row_bytes, words));

        // The first round starts the rows. Each later one is a spelling pass, which takes a key off
        // them, until `first_levels` is deep enough for the keys that are left.
        let mut mail = None;
        for max_keys in (first_levels.depth().max(1)..order.max(2)).rev() {
            let parts = outboxes.iter_mut().zip(&mut checksums).zip(&mut range_subtrees);
            let spellers = parts.map(|((spelled, checksums), range_subtrees)| Speller {
                counting,
                model: bounded(),
                partition: &partition,
                final_ids: &final_ids,
                first_levels: &first_levels,
                range_subtrees,
                spelled,
                unspelled: Outbox::new(counting.store, packings.clone()),
                checksums,
                unstarted_weight: model.tokens() + 2 * model.units(),
                undecoded_ranges: 0,
            });
            let mut spellers: Vec<_> = spellers.collect();
            ordered(
                partition.jobs.iter().cloned(),
                &mut spellers,
                usize::MAX,
                |speller, mut ranges| {
                    ranges.try_for_each(|range| match &mail {
                        None => speller.start_rows(range),
                        Some(mail) => speller.spell_next_word(range, mail, max_keys),
                    })
                },
                |()| Ok(()),
            )?;
            diagnostics.spelling_passes += u64::from(mail.is_some());
            diagnostics.undecoded_ranges +=
                spellers.iter().map(|speller| speller.undecoded_ranges).sum::<u64>();
            mail = Some(Mail::collect(spellers.into_iter().map(|speller| speller.unspelled))?);
        }

        let words = final_ids[..partition.start_marker() as usize].iter().copied();
        let ids = words.chain([counting.partition.start_marker()]);
        let counts = ids.zip(partition.word_counts.iter().copied());
        if !RowChecksums::are_consistent(&checksums, counts) {
            return Err(bounded().damaged());
        }
        Ok(())
    }
}

fn unigram_counts(model: &Model) -> Result<Buffer<u64>> {
    let level = &model.levels()[0];
    let mut unigrams = Cursor::new(level, Node(0));
    Ok(Buffer::collect((0..level.len() as usize).map(|_| unigrams.next(true).count))?)
}

/// The final id of each of the model's own ids, but the start marker's.
fn final_ids_of_own(
    provisional_ids: StreamReader<'_, u32>,
    final_ids: &[u32],
    partition: &Partition,
) -> Result<Buffer<u32>> {
    let mut of_own = Buffer::zeroed(partition.word_counts.len())?;
    let mut slots = of_own[1..].iter_mut();
    provisional_ids.for_each_page(|ids| {
        ids.iter().zip(&mut slots).for_each(|(&id, slot)| *slot = final_ids[id as usize]);
        Ok(())
    })?;
    Ok(of_own)
}
