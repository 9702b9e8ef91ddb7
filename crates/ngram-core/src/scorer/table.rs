//! Scoring from every n-gram's probability, worked out beforehand.
//!
//! The longest match of each token is [guessed](super::guess), and then checked against the context
//! that the token before it left.

use std::hint::select_unpredictable;

use arrayvec::ArrayVec;

use super::guess::{BATCH, Guesser};
use super::index::{Hash, Index, NUMBER_BITS, NUMBER_MASK};
use super::{Score, Trace};
use crate::raw::cpu::prefetch;
use crate::raw::{Buffer, Node};
use crate::{Model, Order, WordId};

/// The number of the empty context.
pub(super) const ROOT: u32 = 0;
/// A table of more n-grams does not stay in the cache.
const CACHED_NGRAMS: usize = 1 << 15;

/// N-grams are numbered by length, and then as in their level.
pub(crate) struct Table {
    /// The root's probability is that of a word that the model lacks.
    pub(super) ngrams: Buffer<Ngram>,
    /// [`Blend::carry`](crate::raw::Blend::carry) of each context, and 1 for the root.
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

/// An n-gram's number, and how many tokens it has.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Place {
    pub(super) number: u32,
    pub(super) length: u32,
}

impl Place {
    const ROOT: Place = Place { number: ROOT, length: 0 };
}

/// The longest n-gram that ends with a token.
#[derive(Clone, Copy)]
struct Match {
    place: Place,
    prefix: Place,
    /// Of the token after its whole context.
    probability: f64,
}

impl Table {
    /// As [`Scorer::for_each`](super::Scorer::for_each).
    #[inline(always)]
    pub(super) fn for_each(
        &self,
        model: &Model,
        guesser: &mut Guesser,
        ids: &[WordId],
        mut each: impl FnMut(WordId, Score, Trace),
    ) {
        let (start, mut context) = (model.vocabulary().start(), Place::ROOT);
        for batch in ids.chunks(BATCH) {
            guesser.guess(self, batch);
            for (at, (&id, &guess)) in batch.iter().zip(guesser.places()).enumerate() {
                context = select_unpredictable(id == start, Place::ROOT, context);
                let Match { place, prefix, probability } = match self.confirm(context, id, guess) {
                    Some(found) => found,
                    None => {
                        self.search(model, context, id, |length| guesser.window(at as u8, length))
                    }
                };
                let score = Score {
                    probability,
                    matched: place.length as u8,
                    context: context.length as u8,
                };
                let trace = Trace {
                    matched: self.node(place),
                    prefix: self.node(prefix),
                    context: self.node(context),
                };
                each(id, score, trace);
                context = self.context_after(place);
            }
        }
    }

    /// Whether the table is too large to stay in the cache.
    #[inline(always)]
    pub(super) fn is_large(&self) -> bool {
        self.ngrams.len() > CACHED_NGRAMS
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, number: u32) {
        prefetch(self.ngrams.as_ptr().wrapping_add(number as usize));
        prefetch(self.carries.as_ptr().wrapping_add(self.carries.len().min(number as usize)));
    }

    /// The match, if `guess` is `id` after `context` or after its suffix. No branch tells which. A
    /// guess of the root stands for the unigram.
    #[inline(always)]
    fn confirm(&self, context: Place, id: WordId, guess: Place) -> Option<Match> {
        let unigram =
            Place { number: self.starts[1].wrapping_add(id.0).min(self.starts[2] - 1), length: 1 };
        let guess = select_unpredictable(guess.number == ROOT, unigram, guess);
        let backs_off = guess.length == context.length;
        // The root stands in, since it is in the cache and carries 1.
        let passed = select_unpredictable(backs_off, context, Place::ROOT);
        let prefix = select_unpredictable(backs_off, self.suffix(passed), context);
        let ngram = self.ngrams[guess.number as usize];
        let probability = ngram.probability * self.carries[passed.number as usize];
        let is_right = ngram.is(prefix.number, id) & (guess.length == prefix.length + 1);
        is_right.then_some(Match { place: guess, prefix, probability })
    }

    /// The match of `id`, sought after `context` and then after each of its suffixes.
    #[cold]
    #[inline(never)]
    fn search(
        &self,
        model: &Model,
        mut context: Place,
        id: WordId,
        window: impl Fn(usize) -> Hash,
    ) -> Match {
        let mut carries = ArrayVec::<f64, { Order::MAX }>::new();
        let place = loop {
            if context.length == 0 {
                let place =
                    |node: Node| Place { number: self.starts[1] + node.0 as u32, length: 1 };
                break model.unigram(id).map_or(Place::ROOT, place);
            }
            let (length, key) =
                (context.length + 1, self.index.key(window(context.length as usize + 1)));
            let is_sought = |number| self.ngrams[number as usize].is(context.number, id);
            if self.index.guess(key) != ROOT
                && let Some(number) = self.index.find(key, is_sought)
            {
                break Place { number, length };
            }
            carries.push(self.carries[context.number as usize]);
            context = self.suffix(context);
        };
        // From the shortest context up, so that it rounds as the recurrence does.
        let own = self.ngrams[place.number as usize].probability;
        let probability = carries.iter().rev().fold(own, |lower, carry| lower * carry);
        Match { place, prefix: context, probability }
    }

    #[inline(always)]
    fn context_after(&self, matched: Place) -> Place {
        let number = self.ngrams[matched.number as usize].context(matched.number);
        let mut length = matched.length.min(self.order as u32 - 1);
        while number < self.starts[length as usize] {
            length -= 1;
        }
        Place { number, length }
    }

    #[inline(always)]
    fn suffix(&self, context: Place) -> Place {
        Place {
            number: self.ngrams[context.number as usize].link(),
            length: context.length.saturating_sub(1),
        }
    }

    #[inline(always)]
    fn node(&self, place: Place) -> Node {
        let start = self.starts.get(place.length as usize).unwrap_or(&ROOT);
        Node(place.number.wrapping_sub(*start).into())
    }
}
