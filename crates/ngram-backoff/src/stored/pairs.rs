//! The first two levels for a batch of tokens: all that scoring needs of each token and the one
//! before it, by way of a cache.
//!
//! These levels have the longest searches and take half of all reads, and a few pairs make up much
//! of any text. Without the cache, scoring unseen text takes 1.3 times as long with 75 million
//! n-grams, and twice as long with 3 million.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::{Buffer, Children, KeySearch, LANES, Lanes, Node, Selection};
use ngram_core::{Lexicon, WordId};

use super::StoredModel;

const CACHE_SLOTS: usize = 1 << 17;

/// What a model has for two tokens. It fills half a line of the CPU's cache.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Pair {
    /// Their nodes in the first level. It is never 0, which marks an empty slot.
    tag: u64,
    first_child: u64,
    children: u32,
    /// The bigram's position among its siblings, or [`Pair::ABSENT`].
    pub(super) position: u32,
    /// The second token's score at order 2. NaN if a blank decides it.
    pub(super) log10_probability: f32,
    /// 0 if there is no bigram.
    pub(super) log10_backoff: f32,
}

impl Pair {
    const ABSENT: u32 = u32::MAX;

    #[inline(always)]
    fn without_bigram(tag: u64, log10_probability: f32) -> Pair {
        Pair { tag, position: Pair::ABSENT, log10_probability, ..Pair::zeroed() }
    }

    /// That of a token with none before it.
    #[inline(always)]
    pub(super) fn of_lone_token(model: &StoredModel, id: WordId) -> Pair {
        Pair::without_bigram(0, model.shared.probabilities[0].get(model.unigram(id)))
    }

    #[inline(always)]
    pub(super) fn has_bigram(&self) -> bool {
        self.position != Pair::ABSENT
    }

    #[inline(always)]
    pub(super) fn children(&self) -> Children {
        Children { first: Node(self.first_child), len: self.children }
    }

    #[inline(always)]
    fn tag(first: Node, second: Node) -> u64 {
        !(first.0 << 32 | second.0)
    }

    #[inline(always)]
    fn first(&self) -> Node {
        Node(!self.tag >> 32)
    }

    #[inline(always)]
    fn second(&self) -> Node {
        Node((!self.tag as u32).into())
    }
}

/// The pairs that were last read. Direct-mapped: a pair has one slot, which it shares with others.
pub(super) struct PairCache(Buffer<Pair>);

impl PairCache {
    /// `None` if there is no memory for one.
    pub(super) fn new() -> Option<PairCache> {
        Buffer::zeroed(CACHE_SLOTS).ok().map(PairCache)
    }

    #[inline(always)]
    fn slot(&mut self, tag: u64) -> &mut Pair {
        let hash = tag.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        &mut self.0[(hash >> (u64::BITS - CACHE_SLOTS.ilog2())) as usize]
    }
}

/// Fills in the pair that ends with each of `ids`. The model's order is at least 2.
#[inline(always)]
pub(super) fn find_pairs(
    model: &StoredModel,
    ids: &[WordId],
    mut cache: Option<&mut PairCache>,
    pairs: &mut [Pair; LANES],
) {
    let Some(&first_id) = ids.first() else { return };
    pairs[0] = Pair::of_lone_token(model, first_id);
    let start = model.start();
    let mut before = model.unigram(first_id);
    let mut sought = Selection::EMPTY;
    for (index, &id) in ids.iter().enumerate().skip(1) {
        let node = model.unigram(id);
        let tag = Pair::tag(std::mem::replace(&mut before, node), node);
        pairs[index] = Pair::without_bigram(tag, 0.0);
        sought.push_if(index, id != start);
        if let Some(cache) = &mut cache {
            prefetch(cache.slot(tag));
        }
    }
    let Some(cache) = cache else { return read_pairs(model, &sought, pairs) };
    let mut missed = Selection::EMPTY;
    for index in sought.iter() {
        let slot = cache.slot(pairs[index].tag);
        missed.push_if(index, slot.tag != pairs[index].tag);
        pairs[index] = Pair { tag: pairs[index].tag, ..*slot };
    }
    read_pairs(model, &missed, pairs);
    for index in missed.iter() {
        *cache.slot(pairs[index].tag) = pairs[index];
    }
}

/// Reads the `sought` among `pairs` from the file, by their tags.
#[inline(always)]
fn read_pairs(model: &StoredModel, sought: &Selection, pairs: &mut [Pair; LANES]) {
    let levels = model.file().levels();
    let probabilities = &model.shared.probabilities;
    let backoffs = &model.shared.backoffs;
    let mut families = Lanes::new();
    let contexts = sought.iter().map(|index| pairs[index].first());
    for context in contexts.clone() {
        levels[0].prefetch_counts(context);
    }
    levels[0].children_of_all(contexts, &mut families);
    let mut searches = Lanes::new();
    for (index, &family) in sought.iter().zip(&families) {
        // A search needs a node to look at. With no children, its answer is ignored.
        let among = Children { len: family.len.max(1), ..family };
        searches.push(KeySearch { among, key: pairs[index].second().0 as u32 });
    }
    levels[1].find_all(&mut searches);

    let mut found = Selection::EMPTY;
    let mut absent = Selection::EMPTY;
    let mut nodes = [Node(0); LANES];
    for ((index, search), family) in sought.iter().zip(&searches).zip(&families) {
        let is_found = !search.among.is_empty() & !family.is_empty();
        let position = family.position(search.among.first);
        pairs[index] = Pair::without_bigram(pairs[index].tag, 0.0);
        pairs[index].position = select_unpredictable(is_found, position, Pair::ABSENT);
        nodes[found.len() % LANES] = search.among.first;
        found.push_if(index, is_found);
        absent.push_if(index, !is_found);
    }
    let nodes = nodes[..found.len()].iter().copied();
    for pair in absent.iter().map(|index| &pairs[index]) {
        probabilities[0].prefetch(pair.second());
        backoffs[0].prefetch(pair.first());
    }
    if let Some(backoffs) = backoffs.get(1) {
        // The numbers load while the children are worked out.
        let prefetching = nodes.clone().inspect(
            #[inline(always)]
            |&node| {
                probabilities[1].prefetch(node);
                backoffs.prefetch(node);
            },
        );
        levels[1].children_of_all(prefetching, &mut families);
        let values = backoffs.get_all(nodes.clone());
        for ((index, family), log10_backoff) in found.iter().zip(&families).zip(values) {
            pairs[index].first_child = family.first.0;
            pairs[index].children = family.len;
            pairs[index].log10_backoff = log10_backoff;
        }
    }
    for (index, value) in found.iter().zip(probabilities[1].get_all(nodes)) {
        pairs[index].log10_probability = value;
    }
    let unigrams = probabilities[0].get_all(absent.iter().map(|index| pairs[index].second()));
    let weights = backoffs[0].get_all(absent.iter().map(|index| pairs[index].first()));
    let scores: Lanes<f32> = unigrams.zip(weights).map(|(own, weight)| own + weight).collect();
    for (index, &log10_probability) in absent.iter().zip(&scores) {
        pairs[index].log10_probability = log10_probability;
    }
}
