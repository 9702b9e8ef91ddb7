//! The hash table from word to provisional id, which all threads share.
//!
//! The ids depend on which thread comes first. [`ranking`](super::ranking) replaces them.

use ngram_core::raw::Buffer;
use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::format::{MAX_WORDS, hash_word};
use ngram_core::text::Token;

use super::distinct::DistinctWords;
use super::words::{OFFSET_BITS, OFFSET_MASK, WordList};
use crate::error::Result;
use crate::memory::{CorpusSize, MemoryBudget};

/// The words that are put into a larger table together, so that their cache misses overlap.
const REHASH_BATCH: usize = 64;

pub(super) struct Interner {
    words: WordList,
    /// Probed linearly. A slot is 0, or the offset of a word's entry with part of its hash above.
    slots: Buffer<u64>,
    budget: MemoryBudget,
    /// The most that the reader has been allowed to hold.
    reader_bytes: u64,
    /// The words that came after memory ran out. The build will fail, and they are only counted, so
    /// that its error can name a bound that would do.
    overflow: Option<DistinctWords>,
}

impl Interner {
    pub(super) fn new(budget: MemoryBudget) -> Result<Interner> {
        let slots = Buffer::zeroed(1 << 14)?;
        slots.populate();
        Ok(Interner { words: WordList::new()?, slots, budget, reader_bytes: 0, overflow: None })
    }

    /// The sizes of the words met so far, with the reader's. After an overflow they are estimates.
    pub(super) fn corpus_size(&self) -> CorpusSize {
        let overflow = self.overflow.as_ref();
        CorpusSize {
            distinct_words: u64::from(self.words.len()) + overflow.map_or(0, DistinctWords::words),
            word_text_bytes: self.words.text_bytes()
                + overflow.map_or(0, DistinctWords::text_bytes),
            reader_bytes: self.reader_bytes,
            ..CorpusSize::default()
        }
    }

    /// Sets `bytes` aside for the reader, until the input ends, if they fit beside the words.
    pub(super) fn reserve_for_reader(&mut self, bytes: u64) -> bool {
        let fits = bytes <= self.reader_bytes
            || self
                .budget
                .holds_vocabulary(CorpusSize { reader_bytes: bytes, ..self.corpus_size() });
        if fits {
            self.reader_bytes = self.reader_bytes.max(bytes);
        }
        fits
    }

    pub(super) fn words(&self) -> &WordList {
        &self.words
    }

    pub(super) fn has_overflowed(&self) -> bool {
        self.overflow.is_some()
    }

    /// Starts loading the slots of `hashes` and then their entries, so that the cache misses overlap.
    pub(super) fn prefetch(&self, hashes: impl Iterator<Item = u64> + Clone) {
        let slots = &*self.slots;
        hashes.clone().for_each(|hash| prefetch(&slots[first_slot(hash, slots)]));
        for hash in hashes {
            self.words.prefetch((slots[first_slot(hash, slots)] & OFFSET_MASK) as usize);
        }
    }

    /// The provisional id of `word`, whose hash is `hash`. After an overflow it may be another word's.
    pub(super) fn intern(&mut self, word: &str, hash: u64) -> Result<u32> {
        let slots = &*self.slots;
        let hash_bits = hash << OFFSET_BITS;
        let mut slot = first_slot(hash, slots);
        while slots[slot] != 0 {
            // If the slot has the same bits of the hash, only the offset remains.
            let offset = slots[slot] ^ hash_bits;
            if offset <= OFFSET_MASK && self.words.bytes_at(offset as usize) == word.as_bytes() {
                return Ok(self.words.id_at(offset as usize));
            }
            slot = next_slot(slot, slots);
        }
        if !self.has_room_for(word) {
            self.overflow.get_or_insert_with(DistinctWords::new).add(hash, word.len());
            return Ok(1);
        }
        self.slots[slot] = hash_bits | self.words.push(word)? as u64;
        if self.words.len() as usize * 4 > self.slots.len() * 3 {
            self.grow()?;
        }
        Ok(self.words.len())
    }

    /// The words, if all fitted.
    pub(super) fn finish(self) -> Option<WordList> {
        self.overflow.is_none().then_some(self.words)
    }

    fn has_room_for(&self, word: &str) -> bool {
        if self.has_overflowed() || self.words.len() == MAX_WORDS {
            return false;
        }
        let mut size = self.corpus_size();
        size.distinct_words += 1;
        size.word_text_bytes += word.len() as u64;
        self.budget.holds_vocabulary(size)
    }

    /// Grows the table once for `words` in all, unless so many are not going to fit.
    pub(super) fn expect_words(&mut self, words: u64) -> Result<()> {
        let slot_count = words as usize * 3 / 2;
        let size = CorpusSize { distinct_words: words, ..self.corpus_size() };
        if slot_count > self.slots.len() && self.budget.holds_vocabulary(size) {
            self.rehash(slot_count)?;
        }
        Ok(())
    }

    /// Makes a table with two slots a word, or more while it is small.
    fn grow(&mut self) -> Result<()> {
        self.rehash((self.words.len() as usize * 2).max(self.slots.len().min(1 << 16) * 4))
    }

    /// The old table is freed before the new one is touched.
    fn rehash(&mut self, slot_count: usize) -> Result<()> {
        self.slots = Buffer::zeroed(slot_count)?;
        self.slots.populate();
        let slots = &mut *self.slots;
        let mut offsets = self.words.offsets();
        let mut batch = Vec::with_capacity(REHASH_BATCH);
        while offsets.len() > 0 {
            let hashed = |offset| (offset, hash_word(Token::new(self.words.word_at(offset))));
            batch.extend(offsets.by_ref().take(REHASH_BATCH).map(hashed));
            batch.iter().for_each(|&(_, hash)| prefetch(&slots[first_slot(hash, slots)]));
            for (offset, hash) in batch.drain(..) {
                let mut slot = first_slot(hash, slots);
                while slots[slot] != 0 {
                    slot = next_slot(slot, slots);
                }
                slots[slot] = hash << OFFSET_BITS | offset as u64;
            }
        }
        Ok(())
    }
}

#[inline]
fn first_slot(hash: u64, slots: &[u64]) -> usize {
    ((u128::from(hash) * slots.len() as u128) >> 64) as usize
}

#[inline]
fn next_slot(slot: usize, slots: &[u64]) -> usize {
    if slot + 1 == slots.len() { 0 } else { slot + 1 }
}
