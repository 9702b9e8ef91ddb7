//! A batch of rows, taken apart into columns so that each step of spelling is one short loop.

use ngram_core::raw::{Children, LevelView, Node};

use crate::counting::rows::RowLayout;

/// The rows that go down the levels together.
pub(super) const BATCH_CHAINS: usize = 512;

/// A row's *chain* is the part of its n-gram that is being spelled: some of the model's own word
/// ids, then keys, as in the example of [`merge`](super). All chains of a batch have the same shape.
pub(super) struct Chains<const W: usize> {
    /// For each position in a chain, what each row has there.
    columns: Vec<[u32; BATCH_CHAINS]>,
    chain_length: usize,
    /// How many of a chain's first positions are words.
    spelled_words: usize,
    /// For each row, the final ids of the words before its chain.
    earlier_words: [[u64; W]; BATCH_CHAINS],
    weights: [u64; BATCH_CHAINS],
    rows: usize,
}

impl<const W: usize> Chains<W> {
    pub(super) fn new(order: usize) -> Self {
        Chains {
            columns: vec![[0; _]; order],
            chain_length: 0,
            spelled_words: 0,
            earlier_words: [[0; _]; _],
            weights: [0; _],
            rows: 0,
        }
    }

    /// Takes up to [`BATCH_CHAINS`] `rows`, each with its weight. Their first `chain_length` fields
    /// are a word of the model and then keys.
    #[inline(always)]
    pub(super) fn load(
        &mut self,
        layout: RowLayout,
        rows: impl ExactSizeIterator<Item = ([u64; W], u64)>,
        chain_length: usize,
    ) {
        self.rows = rows.len();
        self.chain_length = chain_length;
        self.spelled_words = chain_length.min(1);
        let slots = self.earlier_words.iter_mut().zip(&mut self.weights);
        for (row, (fields, weight)) in rows.zip(slots) {
            (*fields, *weight) = row;
        }
        for column in &mut self.columns[..chain_length] {
            for (cell, fields) in column.iter_mut().zip(&mut self.earlier_words[..self.rows]) {
                *cell = layout.first_field(fields);
                *fields = layout.without_first_field(*fields);
            }
        }
    }

    /// The keys left in each chain.
    #[inline(always)]
    pub(super) fn keys(&self) -> usize {
        self.chain_length - self.spelled_words
    }

    /// Follows the keys down from each chain's last word, which turns the first of them into a word.
    #[inline(always)]
    pub(super) fn spell_next_word(&mut self, levels: &[impl LevelView]) {
        let (words, keys) = self.columns[..self.chain_length].split_at_mut(self.spelled_words);
        // A key is a position from the first sibling, so the number of siblings need not be read.
        let siblings_from = |first| Children { first, len: u32::MAX };
        let first_children = &mut [Node(0); BATCH_CHAINS][..self.rows];
        for (first, &word) in first_children.iter_mut().zip(&words[self.spelled_words - 1]) {
            *first = levels[0].children(Node(word.into())).first;
        }
        for (level, keys) in levels[1..].iter().zip(keys) {
            for (&first, &key) in first_children.iter().zip(&*keys) {
                level.prefetch(siblings_from(first).at(key));
            }
            for (first, key) in first_children.iter_mut().zip(keys) {
                let node = siblings_from(*first).at(*key);
                *key = level.key(siblings_from(*first), node);
                *first = level.children(node).first;
            }
        }
        self.spelled_words += 1;
    }

    /// The rows again, with their weights. The words have become final ids, latest first, except
    /// that a last word which keys still follow comes before them all, with those keys.
    #[inline(always)]
    pub(super) fn rows(
        &mut self,
        layout: RowLayout,
        final_ids: &[u32],
    ) -> impl Iterator<Item = ([u64; W], u64)> + Clone {
        let finished_words = self.spelled_words - usize::from(self.keys() > 0);
        let (words, chain) = self.columns[..self.chain_length].split_at_mut(finished_words);
        for column in words.iter_mut() {
            for word in &mut column[..self.rows] {
                *word = final_ids.get(*word as usize).copied().unwrap_or_default();
            }
        }
        let rows = &mut self.earlier_words[..self.rows];
        for column in words.iter().chain(chain.iter().rev()) {
            for (row, &cell) in rows.iter_mut().zip(column) {
                *row = layout.prepend_field(cell, *row);
            }
        }
        rows.iter().copied().zip(self.weights.iter().copied())
    }
}
