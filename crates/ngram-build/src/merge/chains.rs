//! A batch of rows whose words and keys are taken apart, so that each step is a short loop.

use ngram_core::Order;

use super::subtree::Subtree;
use crate::rows::Layout;

/// The rows that go down the levels together.
pub(super) const CHAINS: usize = 512;

/// Each row has a chain: the words found so far, then the keys that follow the last of them.
pub(super) struct Chains<const W: usize> {
    links: Vec<[u32; CHAINS]>,
    /// How many links a chain has, and how many of them are words.
    length: usize,
    words: usize,
    /// The final ids of the words before each chain.
    rests: [[u64; W]; CHAINS],
    weights: [u64; CHAINS],
    rows: usize,
}

impl<const W: usize> Chains<W> {
    pub(super) fn new(order: Order) -> Self {
        let (links, rests, weights) = (vec![[0; _]; order.get()], [[0; _]; _], [0; _]);
        Chains { links, length: 0, words: 0, rests, weights, rows: 0 }
    }

    /// Takes up to [`CHAINS`] `rows`, each with its weight. Their first `length` fields are a word of
    /// the model and keys.
    #[inline(always)]
    pub(super) fn load(
        &mut self,
        layout: Layout,
        rows: impl ExactSizeIterator<Item = ([u64; W], u64)>,
        length: usize,
    ) {
        (self.rows, self.length, self.words) = (rows.len(), length, length.min(1));
        for (row, (rest, weight)) in rows.zip(self.rests.iter_mut().zip(&mut self.weights)) {
            (*rest, *weight) = row;
        }
        for links in &mut self.links[..length] {
            for (link, rest) in links.iter_mut().zip(&mut self.rests[..self.rows]) {
                (*link, *rest) = (layout.first(rest), layout.rest(*rest));
            }
        }
    }

    /// The keys left in each chain.
    #[inline(always)]
    pub(super) fn keys(&self) -> usize {
        self.length - self.words
    }

    /// Follows the keys down from each chain's last word, which turns the first of them into a word.
    #[inline(always)]
    pub(super) fn step<S: Subtree>(&mut self, subtree: S) {
        let (words, keys) = self.links[..self.length].split_at_mut(self.words);
        let places = &mut [S::Place::default(); CHAINS][..self.rows];
        for (place, &word) in places.iter_mut().zip(&words[self.words - 1]) {
            *place = subtree.root(word);
        }
        for (depth, keys) in (1..).zip(keys) {
            subtree.descend(depth, places, keys);
        }
        self.words += 1;
    }

    /// The rows again, with their weights. All words have become their `finals`, except a last one
    /// that keys follow.
    #[inline(always)]
    pub(super) fn rows(
        &mut self,
        layout: Layout,
        finals: &[u32],
    ) -> impl Iterator<Item = ([u64; W], u64)> + Clone {
        let settled = self.words - usize::from(self.keys() > 0);
        let (words, chain) = self.links[..self.length].split_at_mut(settled);
        for words in words.iter_mut() {
            for word in &mut words[..self.rows] {
                *word = finals.get(*word as usize).copied().unwrap_or_default();
            }
        }
        let rests = &mut self.rests[..self.rows];
        for links in words.iter().chain(chain.iter().rev()) {
            for (rest, &link) in rests.iter_mut().zip(links) {
                *rest = layout.prepend(link, *rest);
            }
        }
        rests.iter().copied().zip(self.weights.iter().copied())
    }
}
