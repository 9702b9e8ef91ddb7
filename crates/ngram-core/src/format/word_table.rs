//! The layout of the vocabulary's sections, and writing them. [`Vocabulary`](crate::Vocabulary)
//! reads them.

use std::collections::VecDeque;
use std::io;

use super::bits::{BitWriter, low_bits, set_bits, width_of, word_at};
use super::hash::hash_bytes;
use super::header::VocabularySize;
use crate::raw::cpu::prefetch;

/// The bits of a word's hash that its slot holds beside the id, to spare most comparisons.
pub(super) const TAG_BITS: u32 = 5;

/// The widths and sizes that follow from the number of words and the length of their text.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// The highest id that has an entry among the word ends.
    pub(super) last_id: u32,
    pub(super) end_bits: u32,
    pub(super) slot_bits: u32,
    pub(super) slots: u64,
}

impl Layout {
    pub(super) fn of(size: VocabularySize) -> Layout {
        // The unknown word and the start marker come before the unseen words.
        let last_id = size.words + if size.unseen_words > 0 { 2 + size.unseen_words } else { 0 };
        Layout {
            last_id,
            end_bits: width_of(size.text_bytes),
            slot_bits: width_of(last_id.into()) + TAG_BITS,
            slots: u64::from(last_id) * 4 / 3 + 1,
        }
    }

    /// Where the search for a word with `hash` starts.
    #[inline(always)]
    pub(super) fn first_slot(self, hash: u64) -> u64 {
        ((u128::from(hash) * u128::from(self.slots)) >> 64) as u64
    }

    #[inline(always)]
    pub(super) fn next_slot(self, slot: u64) -> u64 {
        if slot + 1 == self.slots { 0 } else { slot + 1 }
    }

    /// The bit at which `slot` begins.
    #[inline(always)]
    pub(super) fn slot_offset(self, slot: u64) -> u64 {
        slot * u64::from(self.slot_bits)
    }
}

/// Writes the section of word ends, from the `spellings` of the ids from 1 on.
pub(super) fn write_ends<'a>(
    spellings: impl Iterator<Item = &'a [u8]>,
    size: VocabularySize,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let layout = Layout::of(size);
    let mut bytes = vec![0; (layout.last_id as usize + 1) * layout.end_bits as usize / 8 + 9];
    let mut ends = BitWriter::new(&mut bytes);
    let mut end = 0;
    ends.push(end, layout.end_bits);
    for spelling in spellings {
        end += spelling.len() as u64;
        ends.push(end, layout.end_bits);
    }
    let len = ends.len();
    write(&bytes[..len])
}

/// Writes the hash table, likewise. Frequent words go in first, so they are found at the first try.
pub(super) fn write_table<'a>(
    spellings: impl Iterator<Item = &'a [u8]>,
    size: VocabularySize,
    mut write: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    /// The words whose slots are being loaded while an earlier one is put in.
    const PREFETCHED: usize = 16;
    let layout = Layout::of(size);
    let len = layout.slot_offset(layout.slots).div_ceil(8) as usize;
    let mut bytes = vec![0; len + 8];
    let words = (1..).zip(spellings).filter(|(_, spelling)| !spelling.is_empty());
    let mut hashes = words.map(|(id, word)| (id, hash_bytes(word)));
    let mut prefetched = VecDeque::new();
    loop {
        for (id, hash) in hashes.by_ref().take(PREFETCHED - prefetched.len()) {
            prefetch(&bytes[(layout.slot_offset(layout.first_slot(hash)) / 8) as usize]);
            prefetched.push_back((id, hash));
        }
        let Some((id, hash)) = prefetched.pop_front() else { break };
        let is_taken = |slot: u64| {
            let offset = layout.slot_offset(slot);
            low_bits(word_at(&bytes, offset as usize / 8) >> (offset % 8), layout.slot_bits) != 0
        };
        let mut slot = layout.first_slot(hash);
        while is_taken(slot) {
            slot = layout.next_slot(slot);
        }
        set_bits(&mut bytes, layout.slot_offset(slot), id << TAG_BITS | low_bits(hash, TAG_BITS));
    }
    write(&bytes[..len])
}
