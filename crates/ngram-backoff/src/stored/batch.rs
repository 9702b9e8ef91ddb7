//! The back-off rule for a batch of tokens, one length of n-gram at a time. It gives the same bits as
//! [`step`](ngram_core::LanguageModel::step), and overlaps the cache misses of different tokens.
//!
//! [`find_pairs`] scores every token at order 2. Above that, a number is read only once it is known
//! to count: the probability of a token's longest n-gram, and the weights that it backs off by.

use std::hint::select_unpredictable;

use arrayvec::ArrayVec;
use bytemuck::Zeroable;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::{KeySearch, LANES, Lanes, Node, Selection};
use ngram_core::{Lexicon, Order, Score, WordId};

use super::StoredModel;
use super::pairs::{Pair, PairCache, find_pairs};

/// The cache is made after this many tokens, so that a short text does not pay for it.
const TOKENS_BEFORE_CACHE: usize = 1 << 12;

/// Working memory for scoring with a [`StoredModel`], up to 4 MiB. Keep one for each thread. It
/// serves any model, and is fastest if it keeps to one.
#[derive(Default)]
pub struct StoredScratch {
    batch: Option<Box<Batch>>,
    /// The [instance](ngram_core::ModelFile::instance) of the model last served, and the tokens scored with it.
    model: u64,
    tokens: usize,
}

impl StoredScratch {
    /// A batch with which to score `tokens` more.
    pub(super) fn batch(&mut self, model: &StoredModel, tokens: usize) -> &mut Batch {
        let batch = self.batch.get_or_insert_with(Batch::boxed);
        if self.model != model.file().instance() {
            self.model = model.file().instance();
            self.tokens = 0;
            batch.cache = None;
        }
        self.tokens = self.tokens.saturating_add(tokens);
        if self.tokens > TOKENS_BEFORE_CACHE && batch.cache.is_none() {
            batch.cache = PairCache::new();
        }
        batch
    }
}

pub(super) struct Batch {
    cache: Option<PairCache>,
    /// For each token, the pair that ends with it.
    pairs: [Pair; LANES],
    /// For each length from 3.
    levels: Vec<BatchLevel>,
    /// For each token, the length of its longest n-gram so far; 0 for a start marker and past the end.
    matched: [u8; LANES + 1],
    /// The position of that n-gram among its siblings, which is the key of the next longer one.
    keys: [u32; LANES],
    log10: [f32; LANES],
}

/// The n-grams of one length that the model has.
#[derive(Clone)]
struct BatchLevel {
    /// The tokens that they end with.
    found: Selection,
    /// By token.
    nodes: [Node; LANES],
    /// Those of `found` that have no longer n-gram.
    longest: Selection,
    /// Those of `found` whose n-gram is a context that the next token backs off from.
    backed_off: Selection,
}

impl BatchLevel {
    const EMPTY: BatchLevel = BatchLevel {
        found: Selection::EMPTY,
        nodes: [Node(0); _],
        longest: Selection::EMPTY,
        backed_off: Selection::EMPTY,
    };
}

impl Batch {
    /// Not inlined, since its large stack frame would slow each call of its caller.
    #[inline(never)]
    fn boxed() -> Box<Batch> {
        Box::new(Batch {
            cache: None,
            pairs: [Pair::zeroed(); _],
            levels: Vec::new(),
            matched: [0; _],
            keys: [0; _],
            log10: [0.0; _],
        })
    }

    pub(super) fn score(&mut self, model: &StoredModel, ids: &[WordId], scores: &mut Vec<Score>) {
        let order = model.order.get();
        self.levels.resize(order.saturating_sub(2), BatchLevel::EMPTY);
        accelerated(
            #[inline(always)]
            || self.begin(model, ids),
        );
        accelerated(
            #[inline(always)]
            || {
                let mut longest_found = 2;
                while longest_found < order && self.extend(model, longest_found, ids.len()) {
                    longest_found += 1;
                }
                self.add_up(model, longest_found, ids.len());
            },
        );
        scores.extend((0..ids.len()).map(|index| match self.matched[index] {
            0 => Score::START,
            _ if self.log10[index].is_nan() => self.score_blank(model, ids, index),
            matched => Score::from_log10(self.log10[index], matched),
        }));
    }

    /// Scores every token at order 2, or 1 if that is the model's.
    #[inline(always)]
    fn begin(&mut self, model: &StoredModel, ids: &[WordId]) {
        if model.order.get() > 1 {
            find_pairs(model, ids, self.cache.as_mut(), &mut self.pairs);
        } else {
            for (pair, &id) in self.pairs.iter_mut().zip(ids) {
                *pair = Pair::of_lone_token(model, id);
            }
        }
        let start = model.start();
        for (index, (pair, &id)) in self.pairs.iter().zip(ids).enumerate() {
            self.matched[index] = u8::from(id != start) + u8::from(pair.has_bigram());
            self.keys[index] = pair.position;
            self.log10[index] = pair.log10_probability;
        }
        self.matched[ids.len()] = 0;
    }

    /// Looks for each token after the n-gram of `length` tokens before it. False if none is found.
    #[inline(always)]
    fn extend(&mut self, model: &StoredModel, length: usize, tokens: usize) -> bool {
        let levels = model.file().levels();
        // An n-gram's suffix is in the model too, so a token must have matched this far.
        let next_may_match = |index: usize| usize::from(self.matched[index + 1]) == length;
        let mut contexts = Selection::EMPTY;
        let mut families = Lanes::new();
        if let Some(level) = length.checked_sub(3).map(|index| &self.levels[index]) {
            level.found.iter().for_each(|index| contexts.push_if(index, next_may_match(index)));
            let nodes = contexts.iter().map(|index| level.nodes[index]);
            levels[length - 1].children_of_all(nodes, &mut families);
        } else {
            for (index, pair) in self.pairs[..tokens].iter().enumerate() {
                contexts.push_if(index, pair.has_bigram() & next_may_match(index));
            }
            families.extend(contexts.iter().map(|index| self.pairs[index].children()));
        }

        let mut sought = Selection::EMPTY;
        let mut searches = [KeySearch::default(); LANES];
        let mut first_siblings = [Node(0); LANES];
        for (index, &among) in contexts.iter().zip(&families) {
            let key = self.keys[(index + 1) % LANES];
            searches[sought.len() % LANES] = KeySearch { among, key };
            first_siblings[sought.len() % LANES] = among.first;
            sought.push_if(index + 1, !among.is_empty());
        }
        let searches = &mut searches[..sought.len()];
        levels[length].find_all(searches);

        let level = &mut self.levels[length - 2];
        let mut found = Selection::EMPTY;
        for ((index, search), first) in sought.iter().zip(&*searches).zip(first_siblings) {
            let is_found = !search.among.is_empty();
            level.nodes[index] = search.among.first;
            self.keys[index] = search.among.first.0.wrapping_sub(first.0) as u32;
            self.matched[index] += u8::from(is_found);
            found.push_if(index, is_found);
        }
        level.found = found;
        !found.is_empty()
    }

    /// Reads the probabilities of n-grams longer than 2, and adds the back-off weights from the
    /// shortest context up.
    #[inline(always)]
    fn add_up(&mut self, model: &StoredModel, longest_found: usize, tokens: usize) {
        let order = model.order.get();
        let probabilities = &model.shared.probabilities;
        let backoffs = &model.shared.backoffs;
        let levels = &mut self.levels[..longest_found - 2];
        for (level, length) in levels.iter_mut().zip(3u8..) {
            let is_context = usize::from(length) < order;
            let mut longest = Selection::EMPTY;
            let mut backed_off = Selection::EMPTY;
            for index in level.found.iter() {
                longest.push_if(index, self.matched[index] == length);
                let next_backs_off = (1..=length).contains(&self.matched[index + 1]);
                backed_off.push_if(index, is_context & next_backs_off);
            }
            let column = usize::from(length - 1);
            longest.iter().for_each(|index| probabilities[column].prefetch(level.nodes[index]));
            backed_off.iter().for_each(|index| backoffs[column].prefetch(level.nodes[index]));
            level.longest = longest;
            level.backed_off = backed_off;
        }
        if order > 2 {
            for index in 1..tokens {
                let log10_backoff = self.pairs[index - 1].log10_backoff;
                self.log10[index] +=
                    select_unpredictable(self.matched[index] <= 2, log10_backoff, 0.0);
            }
        }
        for (level, column) in levels.iter().zip(2..) {
            for index in level.longest.iter() {
                self.log10[index] = probabilities[column].get(level.nodes[index]);
            }
            let Some(backoffs) = backoffs.get(column) else { break };
            let values = backoffs.get_all(level.backed_off.iter().map(|index| level.nodes[index]));
            for (index, log10_backoff) in level.backed_off.iter().zip(values) {
                self.log10[index + 1] += log10_backoff;
            }
        }
    }

    /// The score of a token whose longest n-gram is a blank.
    #[cold]
    fn score_blank(&self, model: &StoredModel, ids: &[WordId], index: usize) -> Score {
        let ngrams_at = |index: usize, most: usize| -> ArrayVec<Node, { Order::MAX }> {
            let node = |length: usize| match length {
                1 => model.unigram(ids[index]),
                2 => {
                    let siblings = model.file().context(1, model.unigram(ids[index - 1])).children;
                    Node(siblings.first.0 + u64::from(self.pairs[index].position))
                }
                _ => self.levels[length - 3].nodes[index],
            };
            (1..=usize::from(self.matched[index].max(1)).min(most)).map(node).collect()
        };
        let order = model.order.get();
        let contexts = index.checked_sub(1).map(|before| ngrams_at(before, order - 1));
        model.score(&contexts.unwrap_or_default(), &ngrams_at(index, order))
    }
}
