//! KenLM's probing structure: an array of unigrams, and for each longer order a hash table that has
//! the hashes of its n-grams, and not their words.

use ngram_core::raw::cpu::prefetch;

use super::header::{Fault, Header, Layout, f32_at, u32_at, u64_at};
use super::scoring::{Found, Tables};

/// The sign of a stored probability says that no longer n-gram ends with this one.
const SIGN: u32 = 1 << 31;

/// Linear probing from the key's remainder. Each slot opens with its key, and an empty one with 0.
#[derive(Clone, Copy)]
pub(super) struct HashTable {
    start: usize,
    slots: u64,
    slot_bytes: usize,
}

impl HashTable {
    pub(super) fn place(
        layout: &mut Layout<'_>,
        header: &Header,
        entries: u64,
        slot_bytes: usize,
    ) -> Result<HashTable, Fault> {
        // The product is rounded to an f32, as in the program that wrote the file.
        let slots = (entries + 1).max((header.multiplier * entries as f32) as u64);
        Ok(HashTable { start: layout.take(slots, slot_bytes as u64)?, slots, slot_bytes })
    }

    /// Where the search for `key` starts. That slot is on its way to the CPU's cache.
    #[inline(always)]
    pub(super) fn first_slot(self, bytes: &[u8], key: u64) -> usize {
        let offset = self.start + (key % self.slots) as usize * self.slot_bytes;
        prefetch(bytes.as_ptr().wrapping_add(offset));
        prefetch(bytes.as_ptr().wrapping_add(offset + 48));
        offset
    }

    /// Where the value of `key` is.
    #[inline(always)]
    pub(super) fn find(self, bytes: &[u8], key: u64, mut offset: usize) -> Option<usize> {
        let end = self.start + self.slots as usize * self.slot_bytes;
        for _ in 0..self.slots {
            match u64_at(bytes, offset) {
                found if found == key => return Some(offset + 8),
                0 => break,
                _ => offset += self.slot_bytes,
            }
            if offset == end {
                offset = self.start;
            }
        }
        None
    }
}

pub(super) struct Probing {
    unigrams: usize,
    /// Of an n-gram's numbers, below the top order.
    value_bytes: usize,
    /// From the bigrams up.
    tables: Vec<HashTable>,
}

/// An n-gram's hash, and where its search starts.
#[derive(Clone, Copy, Default)]
pub(super) struct ProbingCursor {
    hash: u64,
    slot: usize,
}

impl Probing {
    pub(super) fn place(
        layout: &mut Layout<'_>,
        header: &Header,
        has_rest_costs: bool,
    ) -> Result<Probing, Fault> {
        let value_bytes = if has_rest_costs { 12 } else { 8 };
        // There is room for the unknown word, in case the ARPA file lacked it.
        let unigrams = layout.take(header.counts[0] + 1, value_bytes as u64)?;
        let mut tables = Vec::new();
        for (&entries, length) in header.counts[1..].iter().zip(2..) {
            let slot_bytes = 8 + if length == header.order.get() { 4 } else { value_bytes };
            tables.push(HashTable::place(layout, header, entries, slot_bytes)?);
        }
        Ok(Probing { unigrams, value_bytes, tables })
    }

    #[inline(always)]
    fn read(&self, bytes: &[u8], offset: usize, hash: u64) -> Found<ProbingCursor> {
        let probability = u32_at(bytes, offset);
        Found {
            log10_probability: f32::from_bits(probability | SIGN),
            log10_backoff: f32_at(bytes, offset + 4),
            has_longer: probability & SIGN == 0,
            cursor: ProbingCursor { hash, slot: 0 },
        }
    }
}

impl Tables for Probing {
    type Cursor = ProbingCursor;

    #[inline(always)]
    fn prefetch_unigram(&self, bytes: &[u8], word: u32) {
        prefetch(bytes.as_ptr().wrapping_add(self.unigrams + word as usize * self.value_bytes));
    }

    #[inline(always)]
    fn unigram(&self, bytes: &[u8], word: u32) -> Found<ProbingCursor> {
        self.read(bytes, self.unigrams + word as usize * self.value_bytes, word.into())
    }

    #[inline(always)]
    fn begin_search(
        &self,
        bytes: &[u8],
        length: usize,
        suffix: ProbingCursor,
        word: u32,
    ) -> ProbingCursor {
        // The format fixes these two factors.
        let hash = suffix.hash.wrapping_mul(8_978_948_897_894_561_157)
            ^ (u64::from(word) + 1).wrapping_mul(17_894_857_484_156_487_943);
        ProbingCursor { hash, slot: self.tables[length - 2].first_slot(bytes, hash) }
    }

    #[inline(always)]
    fn finish_search(
        &self,
        bytes: &[u8],
        length: usize,
        search: ProbingCursor,
        _word: u32,
    ) -> Option<Found<ProbingCursor>> {
        let offset = self.tables[length - 2].find(bytes, search.hash, search.slot)?;
        Some(self.read(bytes, offset, search.hash))
    }
}
