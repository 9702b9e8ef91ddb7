//! The table from word to provisional id, shared by all threads.
//!
//! Ids depend on which thread comes first; [`ranking`](crate::ranking) replaces them.

use ngram_core::raw::Buffer;
use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::format::{MAX_WORDS, hash_word};
use ngram_core::text::Token;

use crate::error::Result;
use crate::memory::{Budget, Needs};

/// A slot holds an entry's offset in its low bits, and part of the word's hash above them.
const OFFSET_BITS: u32 = 40;
const OFFSET_MASK: u64 = (1 << OFFSET_BITS) - 1;
/// An entry is the id in 4 bytes, the length in 1, then the word.
const ENTRY_HEAD: usize = 5;

/// The words met, each with its id, from 1.
pub(crate) struct Words {
    entries: Buffer<u8>,
    end: usize,
    len: u32,
}

impl Words {
    pub(crate) fn len(&self) -> u32 {
        self.len
    }

    pub(crate) fn text_bytes(&self) -> u64 {
        (self.end - 1 - self.len as usize * ENTRY_HEAD) as u64
    }

    /// Where each entry is, by id. No entry is at 0, which marks an empty slot.
    pub(crate) fn offsets(&self) -> impl ExactSizeIterator<Item = usize> {
        let mut next = 1;
        (0..self.len).map(move |_| {
            let offset = next;
            next += ENTRY_HEAD + self.bytes(offset).len();
            offset
        })
    }

    #[inline]
    pub(crate) fn id(&self, offset: usize) -> u32 {
        bytemuck::pod_read_unaligned(&self.entries[offset..offset + 4])
    }

    #[inline]
    pub(crate) fn bytes(&self, offset: usize) -> &[u8] {
        &self.entries[offset + ENTRY_HEAD..][..usize::from(self.entries[offset + 4])]
    }

    pub(crate) fn word(&self, offset: usize) -> &str {
        str::from_utf8(self.bytes(offset)).expect("entries are copied from strings")
    }

    fn push(&mut self, word: &[u8]) -> usize {
        let offset = self.end;
        self.len += 1;
        self.end += ENTRY_HEAD + word.len();
        let entry = &mut self.entries[offset..self.end];
        entry[..4].copy_from_slice(&self.len.to_ne_bytes());
        entry[4] = u8::try_from(word.len()).expect("the tokenizer bounds a token's length");
        entry[ENTRY_HEAD..].copy_from_slice(word);
        offset
    }
}

pub(crate) struct Interner {
    words: Words,
    slots: Buffer<u64>,
    budget: Budget,
    /// The most that the reader has been allowed to hold.
    reader_bytes: u64,
    /// Once no more words fit, they are only counted, so that the error can name what would do.
    overflow: Option<DistinctCounter>,
}

impl Interner {
    pub(crate) fn new(budget: Budget) -> Result<Interner> {
        let entries = Buffer::zeroed(budget.bound().min(OFFSET_MASK) as usize)?;
        let words = Words { entries, end: 1, len: 0 };
        Ok(Interner {
            words,
            slots: Buffer::zeroed(1 << 14)?,
            budget,
            reader_bytes: 0,
            overflow: None,
        })
    }

    /// What the words met so far need, with the reader. Of those that did not fit it is a guess.
    pub(crate) fn needs(&self) -> Needs {
        let (words, text_bytes) = self.overflow.as_ref().map_or((0, 0), DistinctCounter::estimate);
        Needs {
            words: u64::from(self.words.len) + words,
            text_bytes: self.words.text_bytes() + text_bytes,
            reader_bytes: self.reader_bytes,
            ..Needs::default()
        }
    }

    /// Sets `bytes` aside for the reader, for good, if they fit beside the words.
    pub(crate) fn share_with_reader(&mut self, bytes: u64) -> bool {
        let fits = bytes <= self.reader_bytes
            || self.budget.holds_vocabulary(Needs { reader_bytes: bytes, ..self.needs() });
        if fits {
            self.reader_bytes = self.reader_bytes.max(bytes);
        }
        fits
    }

    pub(crate) fn has_overflowed(&self) -> bool {
        self.overflow.is_some()
    }

    /// Starts loading the slots of `hashes` and then their entries, so that the waits overlap.
    pub(crate) fn prefetch(&self, hashes: impl Iterator<Item = u64> + Clone) {
        let (slots, entries) = (&*self.slots, self.words.entries.as_ptr());
        hashes.clone().for_each(|hash| prefetch(&slots[home(hash, slots)]));
        for hash in hashes {
            prefetch(entries.wrapping_add((slots[home(hash, slots)] & OFFSET_MASK) as usize));
        }
    }

    /// The id of `word`, whose hash is `hash`.
    pub(crate) fn intern(&mut self, word: &str, hash: u64) -> Result<u32> {
        let (slots, tag) = (&mut *self.slots, hash << OFFSET_BITS);
        let mut at = home(hash, slots);
        while slots[at] != 0 {
            let offset = slots[at] ^ tag;
            if offset <= OFFSET_MASK && self.words.bytes(offset as usize) == word.as_bytes() {
                return Ok(self.words.id(offset as usize));
            }
            at = after(at, slots);
        }
        let len = u64::from(self.words.len) + 1;
        let text_bytes = self.words.text_bytes() + word.len() as u64;
        let needs =
            Needs { words: len, text_bytes, reader_bytes: self.reader_bytes, ..Needs::default() };
        let fits = || self.budget.holds_vocabulary(needs);
        if self.overflow.is_some() || len > MAX_WORDS.into() || !fits() {
            self.overflow.get_or_insert_with(DistinctCounter::new).add(hash, word.len());
            return Ok(1);
        }
        slots[at] = tag | self.words.push(word.as_bytes()) as u64;
        if len * 4 > slots.len() as u64 * 3 {
            self.grow()?;
        }
        Ok(self.words.len)
    }

    /// The words, if all fitted.
    pub(crate) fn finish(self) -> Option<Words> {
        self.overflow.is_none().then_some(self.words)
    }

    /// Doubles the room for each word. The old table goes before the new one is touched.
    fn grow(&mut self) -> Result<()> {
        self.slots =
            Buffer::zeroed((self.words.len as usize * 2).max(self.slots.len().min(1 << 16) * 4))?;
        let slots = &mut *self.slots;
        let mut offsets = self.words.offsets();
        let mut batch = Vec::with_capacity(64);
        while offsets.len() > 0 {
            let hashed = |offset| (offset, hash_word(Token::new(self.words.word(offset))));
            batch.extend(offsets.by_ref().take(64).map(hashed));
            batch.iter().for_each(|&(_, hash)| prefetch(&slots[home(hash, slots)]));
            for (offset, hash) in batch.drain(..) {
                let mut at = home(hash, slots);
                while slots[at] != 0 {
                    at = after(at, slots);
                }
                slots[at] = hash << OFFSET_BITS | offset as u64;
            }
        }
        Ok(())
    }
}

#[inline]
fn home(hash: u64, slots: &[u64]) -> usize {
    ((u128::from(hash) * slots.len() as u128) >> 64) as usize
}

#[inline]
fn after(at: usize, slots: &[u64]) -> usize {
    if at + 1 == slots.len() { 0 } else { at + 1 }
}

/// Estimates the number of distinct words from the smallest few of their hashes.
struct DistinctCounter {
    /// From hash to the word's length.
    smallest: std::collections::BTreeMap<u64, usize>,
    ceiling: u64,
}

impl DistinctCounter {
    /// Gives a standard error of 1.6%.
    const SAMPLE: usize = 4096;

    fn new() -> DistinctCounter {
        DistinctCounter { smallest: Default::default(), ceiling: u64::MAX }
    }

    fn add(&mut self, hash: u64, len: usize) {
        if hash < self.ceiling {
            self.smallest.insert(hash, len);
            if self.smallest.len() > Self::SAMPLE {
                self.ceiling = self.smallest.pop_last().map_or(self.ceiling, |last| last.0);
            }
        }
    }

    /// The words and the bytes of their text, both on the high side.
    fn estimate(&self) -> (u64, u64) {
        let scale = 1.08 * u64::MAX as f64 / self.ceiling as f64;
        let text_bytes: usize = self.smallest.values().sum();
        ((self.smallest.len() as f64 * scale) as u64, (text_bytes as f64 * scale) as u64)
    }
}
