//! How often each word has been seen, while the input is being read.

use ngram_core::raw::{Buffer, UnitHasher, word_fingerprint};

use super::END_MARKER;
use super::words::{WordList, WordListEnd};
use crate::error::Result;

const COUNT_SHIFT: u32 = 32;
const FIRST_CAPACITY: usize = 1 << 16;

pub(super) struct WordCounts {
    /// By provisional id: the low half of the word's count, above its fingerprint. Each token needs
    /// both, and this way they cost one cache miss.
    entries: Buffer<u64>,
    /// The rest of the few counts that have outgrown their entry: an id, and an amount to add.
    overflows: Vec<(u32, u64)>,
    /// The words that have an entry.
    known: WordListEnd,
}

impl WordCounts {
    pub(super) fn new() -> Result<WordCounts> {
        let entries = Buffer::zeroed(FIRST_CAPACITY)?;
        Ok(WordCounts { entries, overflows: Vec::new(), known: WordListEnd::default() })
    }

    /// Makes entries for what has been added to `words` since the last call.
    pub(super) fn add_new_words(&mut self, words: &WordList) -> Result<()> {
        self.entries.grow_to_hold(words.len() as usize + 1)?;
        for offset in words.offsets_from(self.known) {
            let fingerprint = word_fingerprint(words.word_at(offset));
            self.entries[words.id_at(offset) as usize] = fingerprint.into();
        }
        self.known = words.end();
        Ok(())
    }

    /// Counts `ids`, which continue `open_unit`. Appends the fingerprint of each unit that they end
    /// to `ended_units`, and returns the unit that they leave open.
    pub(super) fn count_text(
        &mut self,
        ids: &[u32],
        mut open_unit: UnitHasher,
        ended_units: &mut Vec<u32>,
    ) -> UnitHasher {
        let entries = &mut *self.entries;
        for &id in ids {
            let (entry, has_overflowed) = entries[id as usize].overflowing_add(1 << COUNT_SHIFT);
            entries[id as usize] = entry;
            if has_overflowed {
                self.overflows.push((id, 1 << COUNT_SHIFT));
            }
            if id == END_MARKER {
                ended_units.push(std::mem::take(&mut open_unit).finish());
            } else {
                open_unit.push(entry as u32);
            }
        }
        open_unit
    }

    pub(super) fn add(&mut self, id: u32, count: u64) {
        let entry = &mut self.entries[id as usize];
        let total = (*entry >> COUNT_SHIFT) + count;
        *entry = total << COUNT_SHIFT | u64::from(*entry as u32);
        let overflow = total >> COUNT_SHIFT << COUNT_SHIFT;
        if overflow > 0 {
            self.overflows.push((id, overflow));
        }
    }

    /// The counts, by provisional id. There may be zeros after the last.
    pub(super) fn finish(self) -> Buffer<u64> {
        let mut counts = self.entries;
        counts[..=self.known.words as usize].iter_mut().for_each(|entry| *entry >>= COUNT_SHIFT);
        for (id, overflow) in self.overflows {
            counts[id as usize] += overflow;
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A text that repeats a word so often is too long for a test of whole builds.
    #[test]
    fn a_count_outgrows_32_bits_in_the_middle_of_a_text() {
        let mut words = WordList::new().unwrap();
        words.push("a").unwrap();
        let mut counts = WordCounts::new().unwrap();
        counts.add_new_words(&words).unwrap();
        counts.add(1, (3 << 32) - 2);
        let mut units = Vec::new();
        counts.count_text(&[1, 0, 1, 0, 1, 0], UnitHasher::default(), &mut units);
        assert_eq!(units, [units[0]; 3]);
        assert_eq!(counts.finish()[..2], [3, (3 << 32) + 1]);
    }
}
