//! Scoring from every n-gram's probability, worked out beforehand.
//!
//! The state is the longest context. A token is sought after it, and then after each suffix in turn.

use std::hint::select_unpredictable;

use super::index::{Hash, Index, NUMBER_BITS, NUMBER_MASK};
use super::{Score, Trace};
use crate::cpu::prefetch;
use crate::{Buffer, LANES, Lanes, Model, Node, Order, WordId};

/// The number of the empty context.
pub(super) const ROOT: u32 = 0;
/// A table of more n-grams does not stay in the cache.
const CACHED_NGRAMS: usize = 1 << 15;

/// N-grams are numbered by length, and then as in their level.
pub(super) struct Table {
    /// The root's probability is that of a word that the model lacks.
    pub(super) ngrams: Buffer<Ngram>,
    /// [`Blend::carry`](crate::Blend::carry) of each context.
    pub(super) carries: Buffer<f64>,
    pub(super) index: Index,
    /// By length, the first number.
    pub(super) starts: [u32; Order::MAX + 2],
    pub(super) order: usize,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Ngram {
    pub(super) probability: f64,
    /// From the low end: the last word, the prefix, the link, and whether it is a context.
    fields: u64,
}

impl Ngram {
    #[inline(always)]
    pub(super) fn new(
        probability: f64,
        prefix: u32,
        word: WordId,
        link: u32,
        is_context: bool,
    ) -> Ngram {
        let onward = u64::from(is_context) << NUMBER_BITS | u64::from(link);
        Ngram { probability, fields: onward << (2 * NUMBER_BITS) | Ngram::name(prefix, word) }
    }

    #[inline(always)]
    fn name(prefix: u32, word: WordId) -> u64 {
        u64::from(prefix) << NUMBER_BITS | u64::from(word.0)
    }

    #[inline(always)]
    fn is(self, prefix: u32, word: WordId) -> bool {
        self.fields % (1 << (2 * NUMBER_BITS)) == Ngram::name(prefix, word)
    }

    #[inline(always)]
    pub(super) fn word(self) -> WordId {
        WordId(self.fields as u32 & NUMBER_MASK)
    }

    /// Its longest proper suffix that is a context.
    #[inline(always)]
    pub(super) fn link(self) -> u32 {
        (self.fields >> (2 * NUMBER_BITS)) as u32 & NUMBER_MASK
    }

    /// The longest context that it ends with, if its own number is `number`.
    #[inline(always)]
    pub(super) fn context(self, number: u32) -> u32 {
        select_unpredictable(self.fields >> (3 * NUMBER_BITS) == 1, number, self.link())
    }
}

/// An n-gram's number, and its tokens.
#[derive(Clone, Copy)]
struct Place {
    number: u32,
    length: usize,
}

impl Place {
    const ROOT: Place = Place { number: ROOT, length: 0 };
}

impl Table {
    /// As [`Scorer::for_each`](super::Scorer::for_each).
    #[inline(always)]
    pub(super) fn for_each(
        &self,
        model: &Model,
        ids: &[WordId],
        mut each: impl FnMut(WordId, Score, Trace),
    ) {
        let (start, mut context) = (model.vocabulary().start(), Place::ROOT);
        let mut hashes = RunningHashes::default();
        for batch in ids.chunks(BATCH) {
            hashes.append(batch, self.order);
            if self.ngrams.len() > CACHED_NGRAMS {
                self.prefetch(&hashes);
            }
            for (at, &id) in batch.iter().enumerate() {
                if id == start {
                    context = Place::ROOT;
                }
                let (prefix, matched) =
                    self.longest(model, context, id, |length| hashes.window(at, length));
                let ngram = self.ngrams[matched.number as usize];
                let probability = self.carried(ngram.probability, prefix, context);
                let score = Score {
                    probability,
                    matched: matched.length as u8,
                    context: context.length as u8,
                };
                let [matched_node, prefix, before] =
                    [matched, prefix, context].map(|place| self.node(place));
                each(id, score, Trace { matched: matched_node, prefix, context: before });

                context.number = ngram.context(matched.number);
                context.length = matched.length.min(self.order - 1);
                while context.number < self.starts[context.length] {
                    context.length -= 1;
                }
            }
        }
    }

    /// The longest n-gram that ends with `id` after `context`, and before it, its prefix.
    #[inline(always)]
    fn longest(
        &self,
        model: &Model,
        mut context: Place,
        id: WordId,
        window: impl Fn(usize) -> Hash,
    ) -> (Place, Place) {
        let Some(unigram) = model.unigram(id) else { return (Place::ROOT, Place::ROOT) };
        while context.length > 0 {
            let length = context.length + 1;
            let is_sought = |number| self.ngrams[number as usize].is(context.number, id);
            if let Some(number) = self.index.find(window(length), is_sought) {
                return (context, Place { number, length });
            }
            context = self.suffix(context);
        }
        (context, Place { number: self.starts[1] + unigram.0 as u32, length: 1 })
    }

    /// What is left of a `probability` after `prefix`, once each longer suffix of `context` has
    /// taken its share. The factors go from the shortest up, as the recurrence has them.
    #[inline(always)]
    fn carried(&self, probability: f64, prefix: Place, mut context: Place) -> f64 {
        let mut carries = arrayvec::ArrayVec::<f64, { Order::MAX }>::new();
        while context.length > prefix.length {
            carries.push(self.carries[context.number as usize]);
            context = self.suffix(context);
        }
        carries.iter().rev().fold(probability, |lower, carry| lower * carry)
    }

    #[inline(always)]
    fn suffix(&self, context: Place) -> Place {
        Place { number: self.ngrams[context.number as usize].link(), length: context.length - 1 }
    }

    #[inline(always)]
    fn node(&self, place: Place) -> Node {
        Node(place.number.wrapping_sub(self.starts[place.length]).into())
    }

    /// Brings in the n-gram that each token of a batch most likely matches, from the longest down.
    fn prefetch(&self, hashes: &RunningHashes) {
        let (mut open, mut len): ([u8; BATCH], _) =
            (std::array::from_fn(|at| at as u8), hashes.batch_len());
        for length in (2..=self.order).rev() {
            let window = |at: u8| hashes.window(at.into(), length);
            open[..len].iter().for_each(|&at| self.index.prefetch(window(at)));
            for lane in 0..std::mem::take(&mut len) {
                let number = self.index.guess(window(open[lane])) as usize;
                prefetch(self.ngrams.as_ptr().wrapping_add(number));
                prefetch(self.carries.as_ptr().wrapping_add(select_unpredictable(
                    length < self.order,
                    number,
                    0,
                )));
                open[len] = open[lane];
                len += usize::from(number == 0);
            }
        }
    }
}

const BATCH: usize = LANES / 2;

/// The hash of the text up to each token of a batch, and up to the few before it.
#[derive(Default)]
struct RunningHashes {
    hashes: Lanes<Hash>,
    before: usize,
}

impl RunningHashes {
    /// Moves on to `batch`, whose windows have up to `order` tokens.
    #[inline(always)]
    fn append(&mut self, batch: &[WordId], order: usize) {
        if self.hashes.is_empty() {
            (0..order).for_each(|_| self.hashes.push(Hash::default()));
        } else {
            self.hashes.drain(..self.batch_len());
        }
        self.before = order;
        let mut hash = self.hashes[order - 1];
        self.hashes.extend(batch.iter().map(|&id| {
            hash = hash.then(id);
            hash
        }));
    }

    #[inline(always)]
    fn batch_len(&self) -> usize {
        self.hashes.len() - self.before
    }

    /// The hash of the `length` tokens that end with the batch's token `at`.
    #[inline(always)]
    fn window(&self, at: usize, length: usize) -> Hash {
        self.hashes[self.before + at].last(length, self.hashes[self.before + at - length])
    }
}
