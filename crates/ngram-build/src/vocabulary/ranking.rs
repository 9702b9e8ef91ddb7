//! In: words by provisional id. Out: words by falling count, ties by bytes, which gives their final
//! ids.

use ngram_core::raw::Buffer;

use super::words::{OFFSET_BITS, OFFSET_MASK, WordList};
use super::{CountedWords, END_MARKER};
use crate::error::Result;

const PREFIX_BYTES: usize = 6;
const COUNT_SHIFT: u32 = OFFSET_BITS + 8 * PREFIX_BYTES as u32;

/// The words in the order of their final ids.
pub(crate) struct Ranking {
    words: WordList,
    /// For each word, from the highest bit: the complement of its count, its first bytes, and the
    /// offset of its entry. Most comparisons then need no look at the words.
    sort_keys: Buffer<u128>,
    /// The words after this many are counted as the unknown word.
    kept_words: usize,
    units: u64,
}

/// What counting needs of the vocabulary.
pub(crate) struct FinalIds {
    /// The final id of each provisional one.
    pub(crate) of_provisional: Buffer<u32>,
    /// The count of each final id: the end marker, the words, the unknown word if it was seen, and
    /// the start marker.
    pub(crate) counts: Buffer<u64>,
}

impl Ranking {
    pub(crate) fn new(counted: CountedWords, max_vocab: Option<u32>) -> Result<Ranking> {
        let CountedWords { words, counts, units, .. } = counted;
        let mut sort_keys = Buffer::collect(words.offsets().map(|offset| {
            let mut prefix = [0; 8];
            let prefix_bytes = prefix[8 - PREFIX_BYTES..].iter_mut();
            prefix_bytes.zip(words.bytes_at(offset)).for_each(|(to, from)| *to = *from);
            u128::from(!counts[words.id_at(offset) as usize]) << COUNT_SHIFT
                | u128::from(u64::from_be_bytes(prefix)) << OFFSET_BITS
                | offset as u128
        }))?;
        sort_keys.sort_unstable();
        for tied in sort_keys.chunk_by_mut(|a, b| a >> OFFSET_BITS == b >> OFFSET_BITS) {
            tied.sort_unstable_by_key(|&key| words.bytes_at(offset_in(key)));
        }
        let kept_words = words.len().min(max_vocab.unwrap_or(u32::MAX)) as usize;
        Ok(Ranking { words, sort_keys, kept_words, units })
    }

    /// The words kept, by final id from 1.
    pub(crate) fn words(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.sort_keys[..self.kept_words].iter().map(|&key| self.words.word_at(offset_in(key)))
    }

    pub(crate) fn into_final_ids(self) -> Result<FinalIds> {
        let Ranking { words, sort_keys, kept_words, units } = self;
        // The unknown word's id follows that of the last word kept.
        let final_id = |rank: usize| rank.min(kept_words) + 1;
        let mut of_provisional = Buffer::zeroed(sort_keys.len() + 1)?;
        for (rank, &key) in sort_keys.iter().enumerate() {
            of_provisional[words.id_at(offset_in(key)) as usize] = final_id(rank) as u32;
        }
        drop(words);
        let start_marker = final_id(sort_keys.len() - 1) + 1;
        let mut counts = Buffer::zeroed(start_marker + 1)?;
        for (rank, &key) in sort_keys.iter().enumerate() {
            counts[final_id(rank)] += (!key >> COUNT_SHIFT) as u64;
        }
        counts[END_MARKER as usize] = units;
        counts[start_marker] = units;
        Ok(FinalIds { of_provisional, counts })
    }
}

fn offset_in(sort_key: u128) -> usize {
    (sort_key as u64 & OFFSET_MASK) as usize
}
