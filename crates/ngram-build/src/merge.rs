//! Models as inputs. In: a model's longest n-grams, sorted. Out: the rows that its text gave.
//!
//! Each token of the text ended one n-gram of the model's order, or a shorter one that opens with
//! the start marker, so these n-grams and their counts are the rows. But a model stores keys, and
//! only an n-gram's first two words are at hand. The next is found under the second word, along
//! with keys for the rest; so a row goes from word to word, one pass each, and a pass reads the
//! model in order instead of at random.

use std::sync::Mutex;

use ngram_core::cpu::accelerated;
use ngram_core::format::hash_word;
use ngram_core::parallel::{lock, ordered};
use ngram_core::text::Token;
use ngram_core::{Counts, Model, Node, Order, WordId};

use crate::buffer::Buffer;
use crate::error::Result;
use crate::ingest::END;
use crate::interner::Interner;
use crate::memory::Budget;
use crate::observer::check;
use crate::pipeline::Counting;
use crate::plan::Plan;
use crate::rows::{ENDS_UNIT, for_width};
use crate::shuffle::{BATCH, Mail, Outbox};
use crate::store::{Reader, Store, Writer};
use crate::system::mapped_bytes;

/// A model among the inputs.
pub(crate) struct MergedModel<'a> {
    mapped: Mapped,
    /// The provisional id of each of its words.
    ids: Reader<'a, u32>,
}

/// A model whose resident pages are kept within an allowance.
struct Mapped {
    model: Model,
    /// The mapped bytes of the process above which the model's are released.
    ceiling: u64,
}

impl Mapped {
    fn trim(&self) {
        if self.model.bytes() > self.ceiling / 2
            && mapped_bytes().is_none_or(|bytes| bytes > self.ceiling)
        {
            self.model.release_pages();
        }
    }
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
        let mapped =
            Mapped { model, ceiling: mapped_bytes().unwrap_or(0) + budget.mapped_bytes() / 2 };
        let (model, mut interner, mut ids) = (&mapped.model, lock(interner), Writer::new(store));
        model.verify_in_steps(|| mapped.trim())?;
        counts[END as usize] += model.units();
        for own in 1..=model.vocabulary().words() {
            let word = model.vocabulary().word(WordId(own));
            if word.is_empty() || word.len() > ngram_core::text::MAX_TOKEN_BYTES {
                return Err(model.damaged("vocabulary").into());
            }
            let id = interner.intern(word, hash_word(Token::new(word)))?;
            counts[id as usize] += model.levels()[0].entry(Node(own.into())).count(Counts::Raw);
            ids.push(id)?;
            if own % (1 << 16) == 0 {
                mapped.trim();
            }
        }
        model.release_pages();
        Ok(MergedModel { mapped, ids: ids.finish()? })
    }

    pub(crate) fn send_windows(
        self,
        counting: &Counting<'a>,
        finals: &[u32],
        outboxes: &mut [Outbox<'a>],
    ) -> Result<()> {
        let (model, order) = (&self.mapped.model, counting.settings.order.get());
        let unigrams = &model.levels()[0];
        let counts = (0..unigrams.len() as usize)
            .map(|node| unigrams.entry(Node(node as u64)).count(Counts::Raw));
        let plan = Plan::new(Buffer::collect(counts)?, counting.range_rows, counting.threads)?;
        let mut own_finals = Buffer::zeroed(plan.counts.len())?;
        let mut slots = own_finals[1..].iter_mut();
        self.ids.for_each(|ids| {
            ids.iter().zip(&mut slots).for_each(|(&id, slot)| *slot = finals[id as usize]);
            Ok(())
        })?;
        own_finals[plan.start() as usize] = counting.plan.start();
        let unpacker =
            Unpacker { counting, mapped: &self.mapped, plan: &plan, finals: &own_finals };
        let mut mail = None;
        for _ in 1..order.max(2) {
            let onward =
                |done| Sender { done, onward: Outbox::new(counting.store, plan.ranges.len()) };
            let mut senders: Vec<_> = outboxes.iter_mut().map(onward).collect();
            let work = |sender: &mut Sender<'_, 'a>, ranges: &std::ops::Range<usize>| {
                let width = counting.layout.width(order);
                ranges.clone().try_for_each(|range| {
                    for_width!(width, unpack(&unpacker, mail.as_ref(), range, sender))
                })
            };
            ordered(plan.jobs.iter(), &mut senders, usize::MAX, work, |()| Ok(()))?;
            mail = Some(Mail::collect(senders.into_iter().map(|sender| sender.onward))?);
        }
        Ok(())
    }
}

struct Unpacker<'u, 'a> {
    counting: &'u Counting<'a>,
    mapped: &'u Mapped,
    /// Of the model's own words.
    plan: &'u Plan,
    /// The final id of each of the model's own.
    finals: &'u [u32],
}

/// Where one thread's rows go: to the build, or to the next word.
struct Sender<'s, 'a> {
    done: &'s mut Outbox<'a>,
    onward: Outbox<'a>,
}

/// Starts the rows under the words of `range`, or takes those that were sent there a word further.
fn unpack<'a, const W: usize>(
    unpacker: &Unpacker<'_, 'a>,
    mail: Option<&Mail<'a>>,
    range: usize,
    sender: &mut Sender<'_, 'a>,
) -> Result<()> {
    accelerated(
        #[inline(always)]
        || match mail {
            None => unpacker.plan.ranges[range].clone().try_for_each(
                #[inline(always)]
                |word| unpacker.start_rows::<W>(word, sender),
            ),
            Some(mail) => mail.receive::<W>(
                range,
                #[inline(always)]
                |rows| unpacker.advance_rows(rows, sender),
            ),
        },
    )
}

impl<'a> Unpacker<'_, 'a> {
    fn pause(&self) -> Result<()> {
        self.mapped.trim();
        check(self.counting.observer)
    }

    /// Walks the n-grams that open with `word`.
    #[inline(always)]
    fn start_rows<const W: usize>(&self, word: u32, sender: &mut Sender<'_, 'a>) -> Result<()> {
        let (levels, layout) = (self.mapped.model.levels(), self.counting.layout);
        let opens_unit = word == self.plan.start();
        let known = layout.prepend(self.finals[word as usize], [0; W]);
        let root = levels[0].entry(Node(word.into()));
        if opens_unit || levels.len() == 1 {
            self.finish(known, root.count(Counts::Raw), sender)?;
        }
        if levels.len() == 1 {
            return Ok(());
        }
        let (mut keys, mut unvisited) = ([0; Order::MAX], [const { 0..0 }; Order::MAX]);
        let nodes = |children: ngram_core::Children| children.first.0..children.end().0;
        let mut siblings = [root.children(); Order::MAX];
        unvisited[1] = nodes(root.children());
        let mut depth = 1;
        while depth > 0 {
            let Some(node) = unvisited[depth].next() else {
                depth -= 1;
                continue;
            };
            let entry = levels[depth].entry(Node(node));
            keys[depth - 1] = levels[depth].key(siblings[depth], Node(node));
            let is_top = depth + 1 == levels.len();
            if is_top || opens_unit {
                self.send(&keys[..depth], known, entry.count(Counts::Raw), sender)?;
            }
            if node % (16 * BATCH as u64) == 0 {
                self.pause()?;
            }
            if !is_top {
                depth += 1;
                siblings[depth] = entry.children();
                unvisited[depth] = nodes(siblings[depth]);
            }
        }
        Ok(())
    }

    /// A row holds a word, the keys after it, then the final ids of the words before it. Following
    /// the keys down from that word gives the next word, and one key fewer.
    #[inline(always)]
    fn advance_rows<const W: usize>(
        &self,
        rows: &[[u64; W]],
        sender: &mut Sender<'_, 'a>,
    ) -> Result<()> {
        let (levels, layout) = (self.mapped.model.levels(), self.counting.layout);
        let mut keys = [0; Order::MAX];
        for row in rows {
            let (word, pending) = (layout.first(row), layout.key(row[W - 1]) as usize);
            let mut rest = layout.rest(*row);
            let mut entry = levels[0].entry(Node(word.into()));
            for (key, level) in keys.iter_mut().zip(&levels[1..]).take(pending) {
                let siblings = entry.children();
                let node = siblings.at(layout.first(&rest));
                (*key, entry) = (level.key(siblings, node), level.entry(node));
                rest = layout.rest(rest);
            }
            let known = layout.prepend(self.final_id(word)?, rest);
            self.send(&keys[..pending], known, layout.weight(row[W - 1]), sender)?;
        }
        self.pause()
    }

    /// Sends a row on: `keys` is a word of the model and the keys after it.
    #[inline(always)]
    fn send<const W: usize>(
        &self,
        keys: &[u32],
        known: [u64; W],
        weight: u64,
        sender: &mut Sender<'_, 'a>,
    ) -> Result<()> {
        let layout = self.counting.layout;
        if let [word] = keys {
            return self.finish(layout.prepend(self.final_id(*word)?, known), weight, sender);
        }
        let row = keys.iter().rev().fold(known, |row, &key| layout.prepend(key, row));
        let range = *self.plan.range_of.get(keys[0] as usize).ok_or_else(|| self.damaged())?;
        sender.onward.send_weighted(layout, range, row, (0, keys.len() as u32 - 1, weight))
    }

    #[inline(always)]
    fn finish<const W: usize>(
        &self,
        row: [u64; W],
        weight: u64,
        sender: &mut Sender<'_, 'a>,
    ) -> Result<()> {
        let layout = self.counting.layout;
        let last = layout.first(&row);
        let flags = u64::from(last == WordId::END.0) * ENDS_UNIT;
        sender.done.send_weighted(
            layout,
            self.counting.plan.range_of[last as usize],
            row,
            (flags, 0, weight),
        )
    }

    #[inline(always)]
    fn final_id(&self, word: u32) -> Result<u32> {
        self.finals.get(word as usize).copied().ok_or_else(|| self.damaged())
    }

    #[cold]
    fn damaged(&self) -> crate::Error {
        self.mapped.model.damaged("n-grams").into()
    }
}
