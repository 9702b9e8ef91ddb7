//! Scoring at order 2 from a hash table of the bigrams' counts.
//!
//! It takes less than half as long to make as a whole [`Table`](super::table::Table), so it pays on a
//! shorter text. A context's children hash to a stretch of their own, so it fills from front to back.

use std::hint::{cold_path, select_unpredictable};

use super::unigrams::Unigram;
use super::{Score, Trace};
use crate::format::BLOCK_NODES;
use crate::raw::cpu::{accelerated, prefetch};
use crate::raw::{Buffer, Children, Cursor, Decoded, Lanes, Level, Node};
use crate::{Estimator, Model, WordId};

/// A bigram takes 16 bytes, so the largest table has 128 MiB.
pub(super) const NODE_BITS: u32 = 23;
/// The slots of a bucket are compared at once. At this load, one bucket in seven is full.
const SLOTS: usize = 4;
const BIGRAMS_PER_BUCKET: u64 = 2;
/// No bigram is this many buckets past its home, which bounds the work on a damaged model.
const REACH: usize = 64;

/// From the high end, a slot holds a key, a node and a count; or it is 0. A bucket fills from the
/// front, and then into the next.
pub(crate) struct Bigrams {
    buckets: Buffer<[u64; SLOTS]>,
    count_bits: u32,
}

impl Bigrams {
    /// `None` for a damaged model, for a count too high for a slot, or if the system refuses the
    /// memory. Scoring then goes on from the file.
    pub(super) fn new(model: &Model) -> Option<Bigrams> {
        let (words, level) = (&model.levels()[0], &model.levels()[1]);
        let buckets = Buffer::resident((level.len() / BIGRAMS_PER_BUCKET) as usize + REACH).ok()?;
        let count_bits = words.len().leading_zeros().checked_sub(NODE_BITS)?;
        let (mut cursor, mut end) = (Cursor::new(words, Node(0)), Node(0));
        let contexts = (0..words.len()).map(move |_| {
            let children = Children { first: end, len: cursor.next(false).children };
            end = children.end();
            children
        });
        accelerated(
            #[inline(always)]
            move || Bigrams { buckets, count_bits }.fill(level, contexts),
        )
    }

    /// Takes in the nodes of `level`, which are the children of each of `contexts` in turn.
    #[inline(always)]
    fn fill(mut self, level: &Level, mut contexts: impl Iterator<Item = Children>) -> Option<Self> {
        let (mut filled, mut block) = (vec![0u8; self.buckets.len()], Decoded::default());
        let (mut among, mut homes) = (Children::default(), [0; BLOCK_NODES]);
        for first in (0..level.len()).step_by(BLOCK_NODES) {
            level.decode(Node(first), &mut block);
            // Each count becomes its slot.
            let slots = &mut block.counts[..BLOCK_NODES.min((level.len() - first) as usize)];
            if slots.iter().fold(0, |all, count| all | count) >> self.count_bits != 0 {
                return None;
            }
            let mut from = 0;
            while from < slots.len() {
                while among.end().0 <= first + from as u64 {
                    among = contexts.next()?;
                }
                let to = slots.len().min((among.end().0 - first) as usize);
                let origin = Decoded::origin(from, |last| block.sums[last]);
                for (at, slot) in (from..to).zip(&mut slots[from..to]) {
                    let key = block.sums[at].wrapping_sub(origin);
                    homes[at] = home(among, key);
                    *slot |= self.name(key, Node(first + at as u64));
                }
                from = to;
            }
            for (&home, &slot) in homes.iter().zip(&*slots) {
                let has_room = |&fill: &u8| usize::from(fill) < SLOTS;
                let at = home + filled.get(home..home + REACH)?.iter().position(has_room)?;
                self.buckets[at][usize::from(filled[at]) % SLOTS] = slot;
                filled[at] += 1;
            }
        }
        Some(self)
    }

    #[inline(always)]
    fn name(&self, key: u32, node: Node) -> u64 {
        (u64::from(key) << NODE_BITS | node.0) << self.count_bits
    }

    /// Scores up to [`LANES`](crate::raw::LANES) `ids`, of which the first has no history. The first
    /// `skipped` are not passed to `each`.
    #[inline(always)]
    pub(super) fn for_each(
        &self,
        estimator: &Estimator<'_>,
        (ids, unigrams): (&[WordId], &[&Unigram]),
        skipped: usize,
        mut each: impl FnMut(WordId, Score, Trace),
    ) {
        let (mut found, start) = (Lanes::new(), estimator.model().vocabulary().start());
        self.find_all(ids, unigrams, &mut found);
        let mut before = skipped.checked_sub(1).map_or(&Unigram::NONE, |last| unigrams[last]);
        let tokens = ids[skipped..].iter().zip(&unigrams[skipped..]).zip(&found[skipped..]);
        for ((&id, &unigram), &(position, count)) in tokens {
            before = select_unpredictable(id == start, &Unigram::NONE, before);
            let [scale, carry] = before.steps[0];
            // Multiplying by 0 or 1 spares a branch on whether it was found.
            let discounted = estimator.discounted(1, count) * f64::from(u8::from(count > 0));
            let probability = unigram.probabilities[0] * carry + discounted * scale;
            let (context, node) = (before.context(), unigram.node());
            let score = Score {
                probability: select_unpredictable(id == start, 1.0, probability),
                matched: u8::from(node.is_some()) + u8::from(count > 0),
                context: context.is_some().into(),
            };
            let context = context.unwrap_or_default();
            let (matched, prefix) = select_unpredictable(
                count > 0,
                (before.children().at(position), context),
                (node.unwrap_or_default(), Node(0)),
            );
            each(id, score, Trace { matched, prefix, context });
            before = unigram;
        }
    }

    /// For each token, its position among the children of the one before it, and its count there,
    /// which is 0 if it is not among them.
    fn find_all(&self, ids: &[WordId], unigrams: &[&Unigram], found: &mut Lanes<(u32, u64)>) {
        accelerated(
            #[inline(always)]
            || {
                let (mut sought, mut among) = (Lanes::new(), Children::default());
                sought.extend(ids.iter().zip(unigrams).map(|(id, unigram)| {
                    let among = std::mem::replace(&mut among, unigram.children());
                    let at = home(among, id.0);
                    prefetch(self.buckets.as_ptr().wrapping_add(at));
                    (at, self.name(id.0, among.first), u64::from(among.len) << self.count_bits)
                }));
                found.extend(sought.iter().map(|&(at, first, span)| self.find(at, first, span)));
            },
        );
    }

    /// Seeks the slot that is above `first` by up to `span`, from bucket `at` on.
    #[inline(always)]
    fn find(&self, at: usize, first: u64, span: u64) -> (u32, u64) {
        for bucket in self.buckets.get(at..at + REACH).unwrap_or_default() {
            // A count is at least 1, so an empty slot is never in the span.
            let above = |slot: &u64| slot.wrapping_sub(first | 1);
            let least = bucket.iter().map(above).fold(u64::MAX, u64::min);
            if (least < span) | (bucket[SLOTS - 1] == 0) {
                let count = (least & ((1 << self.count_bits) - 1)) + 1;
                return (
                    (least >> self.count_bits) as u32,
                    select_unpredictable(least < span, count, 0),
                );
            }
            cold_path();
        }
        (0, 0)
    }
}

#[inline(always)]
fn home(among: Children, key: u32) -> usize {
    let place = (u64::from(key.wrapping_mul(0x9E37_79B9)) * u64::from(among.len)) >> 32;
    (among.at(place as u32).0 / BIGRAMS_PER_BUCKET) as usize
}
