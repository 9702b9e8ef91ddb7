//! The ids of an ARPA file's words. An import looks up every word of every n-gram, so a slot holds
//! a short word itself, and a lookup takes one cache miss at most.

use ngram_core::raw::Buffer;
use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::hash::FastMap;

use super::fields::Field;
use crate::error::Result;

/// A slot has a word of up to this many bytes, and its id above it.
const SHORT_BYTES: usize = 12;
const ID_SHIFT: u32 = 8 * SHORT_BYTES as u32;
const WORD_MASK: u128 = (1 << ID_SHIFT) - 1;

pub(super) struct WordIds {
    /// At most half are taken. An empty one is 0.
    slots: Buffer<u128>,
    others: FastMap<Box<[u8]>, u32>,
}

/// A lookup whose slot is being loaded: a short word, or else only the id, as in a slot.
#[derive(Clone, Copy)]
pub(super) struct PendingId {
    content: u128,
    slot: usize,
}

impl WordIds {
    pub(super) fn with_capacity(words: usize) -> Result<WordIds> {
        Ok(WordIds { slots: Buffer::zeroed(2 * words + 1)?, others: FastMap::default() })
    }

    /// False if `word` is there already. Put the frequent words in first, so that they are found at
    /// the first try.
    pub(super) fn insert(&mut self, word: &str, id: u32) -> bool {
        if word.len() > SHORT_BYTES || word.bytes().any(|byte| byte <= b' ') {
            return self.others.insert(word.as_bytes().into(), id).is_none();
        }
        let head = word.bytes().rev().fold(0, |head, byte| head << 8 | u128::from(byte));
        let slot = self.probe(head, self.first_slot(head));
        std::mem::replace(&mut self.slots[slot], head | u128::from(id) << ID_SHIFT) == 0
    }

    /// `None` if the word is known to be missing.
    #[inline(always)]
    pub(super) fn begin(&self, word: Field<'_>) -> Option<PendingId> {
        if word.head == 0 || word.text.len() > SHORT_BYTES {
            let id = *self.others.get(word.text)?;
            return Some(PendingId { content: u128::from(id) << ID_SHIFT, slot: 0 });
        }
        let slot = self.first_slot(word.head);
        prefetch(self.slots.as_ptr().wrapping_add(slot));
        Some(PendingId { content: word.head, slot })
    }

    #[inline(always)]
    pub(super) fn finish(&self, pending: PendingId) -> Option<u32> {
        let mut content = pending.content;
        if content & WORD_MASK != 0 {
            content = self.slots[self.probe(content, pending.slot)];
            if content == 0 {
                return None;
            }
        }
        Some((content >> ID_SHIFT) as u32)
    }

    #[inline(always)]
    fn first_slot(&self, head: u128) -> usize {
        let mixed = (head as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ (head >> 64) as u64;
        let hash = (mixed ^ mixed >> 32).wrapping_mul(0xD1B5_4A32_D192_ED03);
        ((u128::from(hash) * self.slots.len() as u128) >> 64) as usize
    }

    /// The slot that has the word, or the empty one where it would go.
    #[inline(always)]
    fn probe(&self, head: u128, mut slot: usize) -> usize {
        while self.slots[slot] & WORD_MASK != head && self.slots[slot] != 0 {
            slot = if slot + 1 == self.slots.len() { 0 } else { slot + 1 };
        }
        slot
    }
}
