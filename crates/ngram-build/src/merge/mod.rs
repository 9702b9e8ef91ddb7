//! Models as inputs. In: a model's longest n-grams, sorted. Out: the rows that its text gave.
//!
//! Each token of the text ended one n-gram of the model's order, or a shorter one that opens with
//! the start marker, so these n-grams and their counts are the rows. But a model stores keys, and
//! only an n-gram's first two words are at hand. The next is found under the second word, along
//! with keys for the rest; so a row goes from word to word, one pass each, and a pass reads the
//! model in order instead of at random. The levels that fit in memory are decoded whole, and each
//! spares a pass.

mod chains;
mod ledger;
mod mapped;
mod subtree;
mod unpack;
mod walk;

use std::ops::Range;
use std::sync::Mutex;

use ngram_core::raw::format::hash_word;
use ngram_core::raw::parallel::{lock, ordered};
use ngram_core::raw::{Buffer, Cursor, Node};
use ngram_core::text::{MAX_TOKEN_BYTES, Token};
use ngram_core::{Model, WordId};

use self::ledger::Ledger;
use self::mapped::Mapped;
use self::subtree::Table;
pub(crate) use self::subtree::TableNode;
use self::unpack::{Unpacker, advance_rows, start_rows};
use crate::error::Result;
use crate::ingest::END;
use crate::interner::Interner;
use crate::memory::Budget;
use crate::packing::Packing;
use crate::pipeline::Counting;
use crate::plan::Plan;
use crate::rows::for_width;
use crate::shuffle::{Mail, Outbox};
use crate::store::{Reader, Store, Writer};
use crate::system::mapped_bytes;

/// A model among the inputs.
pub(crate) struct MergedModel<'a> {
    model: Model,
    ceiling: u64,
    /// The provisional id of each of its words.
    ids: Reader<'a, u32>,
}

impl<'a> MergedModel<'a> {
    /// Verifies `model`, and adds its words and their counts to those of the build.
    pub(crate) fn read_words(
        model: Model,
        budget: Budget,
        store: &'a Store<'a>,
        interner: &Mutex<Interner>,
        counts: &mut [u64],
    ) -> Result<MergedModel<'a>> {
        // Half the allowance is for what is touched between two looks.
        let ceiling = mapped_bytes().unwrap_or(0) + budget.mapped_bytes() / 2;
        let mapped = Mapped::new(&model, ceiling, &());
        let (mut interner, mut ids) = (lock(interner), Writer::new(store));
        model.verify_in_steps(|| mapped.trim())?;
        let (vocabulary, mut unigrams) =
            (model.vocabulary(), Cursor::new(&model.levels()[0], Node(0)));
        let (mut batch, ends, mut tokens) = (Vec::new(), unigrams.next(true).count, 0);
        for first in (1..=vocabulary.words()).step_by(64) {
            for own in first..=vocabulary.words().min(first + 63) {
                let word = vocabulary.word(WordId(own));
                if word.is_empty() || word.len() > MAX_TOKEN_BYTES {
                    return Err(model.damaged("vocabulary").into());
                }
                batch.push((word, hash_word(Token::new(word))));
            }
            interner.prefetch(batch.iter().map(|word| word.1));
            mapped.pause(batch.len())?;
            for (word, hash) in batch.drain(..) {
                let id = interner.intern(word, hash)?;
                let count = unigrams.next(true).count;
                tokens += count;
                if tokens > model.tokens() {
                    return Err(mapped.damaged());
                }
                counts[id as usize] += count;
                ids.push(id)?;
            }
        }
        let markers = [ends, unigrams.next(true).count];
        let has_unknown = model.unigram(vocabulary.unknown()).is_some();
        if tokens != model.tokens() || markers != [model.units(); 2] || has_unknown {
            return Err(mapped.damaged());
        }
        counts[END as usize] += model.units();
        model.release_pages();
        Ok(MergedModel { model, ceiling, ids: ids.finish()? })
    }

    /// Sends the model's rows to `outboxes`, and decodes its levels into `memory`.
    pub(crate) fn send_windows(
        self,
        counting: &Counting<'a>,
        finals: &[u32],
        outboxes: &mut [Outbox<'a>],
        mut memory: &mut [TableNode],
    ) -> Result<()> {
        let (model, order) = (&self.model, counting.settings.order.get());
        let mut unigrams = Cursor::new(&model.levels()[0], Node(0));
        let counts = (0..model.levels()[0].len() as usize).map(|_| unigrams.next(true).count);
        let plan = Plan::new(Buffer::collect(counts)?, counting.range_rows, counting.threads)?;
        let mut own_finals = Buffer::zeroed(plan.counts.len())?;
        let mut slots = own_finals[1..].iter_mut();
        self.ids.for_each(|ids| {
            ids.iter().zip(&mut slots).for_each(|(&id, slot)| *slot = finals[id as usize]);
            Ok(())
        })?;
        let mapped = || Mapped::new(model, self.ceiling, counting.observer);
        let mut readers: Vec<_> = outboxes.iter().map(|_| mapped()).collect();
        let whole = &Table::of_first_levels(&mut memory, &mut readers, &plan)?;
        let each = memory.len() / outboxes.len();
        let range_table = |_| Table::new(memory.split_off_mut(..each).expect("it is a share"));
        let mut tables: Vec<_> = outboxes.iter().map(range_table).collect();
        let (width, mut mail) = (counting.layout.width(order), None);
        let mut ledgers = vec![Ledger::new(counting); outboxes.len()];
        let packings =
            plan.ranges.iter().map(|words| Packing::new(counting.layout.bytes(order), words));
        // The first pass starts the rows, and each later one takes a key off them.
        for keys in (whole.depth().max(1)..order.max(2)).rev() {
            let unpackers = outboxes.iter_mut().zip(&mut ledgers).map(|(done, ledger)| Unpacker {
                counting,
                mapped: mapped(),
                plan: &plan,
                finals: &own_finals,
                whole,
                done,
                ledger,
                unstarted: model.tokens() + 2 * model.units(),
                onward: Outbox::new(counting.store, packings.clone()),
            });
            let mut workers: Vec<_> = unpackers.zip(&mut tables).collect();
            let work = |(unpacker, table): &mut (Unpacker<'_, 'a>, &mut Table<'_>),
                        ranges: &Range<usize>| {
                ranges.clone().try_for_each(|range| match &mail {
                    None => for_width!(width, start_rows(unpacker, range)),
                    Some(mail) => {
                        for_width!(width, advance_rows(unpacker, (mail, keys), table, range))
                    }
                })
            };
            ordered(plan.jobs.iter(), &mut workers, usize::MAX, work, |()| Ok(()))?;
            mail = Some(Mail::collect(workers.into_iter().map(|worker| worker.0.onward))?);
        }
        let ids =
            own_finals[..plan.start() as usize].iter().copied().chain([counting.plan.start()]);
        let balances = Ledger::balances(&ledgers, ids.zip(plan.counts.iter().copied()));
        if balances { Ok(()) } else { Err(model.damaged("n-grams").into()) }
    }
}
