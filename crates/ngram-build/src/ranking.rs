//! Stage 2. In: words by provisional id. Out: words by falling count, ties by bytes, which gives
//! their final ids.

use ngram_core::raw::Buffer;

use crate::error::Result;
use crate::interner::Words;

const OFFSET_BITS: u32 = 40;
const COUNT_SHIFT: u32 = 88;

pub(crate) struct Ranking {
    words: Words,
    /// For each word: the complement of its count, its first six bytes, and its entry's offset.
    keys: Buffer<u128>,
    kept: usize,
    units: u64,
}

/// What the later stages need of the vocabulary.
pub(crate) struct Ids {
    /// The final id of each provisional one.
    pub(crate) finals: Buffer<u32>,
    /// The count of each final id: the end marker, the words, the unknown word if any word was
    /// dropped, and the start marker.
    pub(crate) counts: Buffer<u64>,
}

impl Ranking {
    /// `counts` is by provisional id; the first is the number of units.
    pub(crate) fn new(
        words: Words,
        counts: Buffer<u64>,
        max_vocab: Option<u32>,
    ) -> Result<Ranking> {
        let mut keys = Buffer::collect(words.offsets().map(|offset| {
            let (mut prefix, bytes) = ([0; 8], words.bytes(offset));
            prefix[2..].iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
            u128::from(!counts[words.id(offset) as usize]) << COUNT_SHIFT
                | u128::from(u64::from_be_bytes(prefix)) << OFFSET_BITS
                | offset as u128
        }))?;
        keys.sort_unstable();
        for tied in keys.chunk_by_mut(|a, b| a >> OFFSET_BITS == b >> OFFSET_BITS) {
            tied.sort_unstable_by_key(|&key| words.bytes(offset_of(key)));
        }
        let kept = words.len().min(max_vocab.unwrap_or(u32::MAX)) as usize;
        Ok(Ranking { words, keys, kept, units: counts[0] })
    }

    /// The words kept, by final id from 1.
    pub(crate) fn words(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.keys[..self.kept].iter().map(|&key| self.words.word(offset_of(key)))
    }

    pub(crate) fn into_ids(self) -> Result<Ids> {
        let Ranking { words, keys, kept, units } = self;
        let final_id = |rank: usize| rank.min(kept) + 1;
        let mut finals = Buffer::zeroed(keys.len() + 1)?;
        let slots = &mut *finals;
        for (rank, &key) in keys.iter().enumerate() {
            slots[words.id(offset_of(key)) as usize] = final_id(rank) as u32;
        }
        drop(words);
        let start = final_id(keys.len() - 1) + 1;
        let mut counts = Buffer::zeroed(start + 1)?;
        let slots = &mut *counts;
        for (rank, &key) in keys.iter().enumerate() {
            slots[final_id(rank)] += (!key >> COUNT_SHIFT) as u64;
        }
        (slots[0], slots[start]) = (units, units);
        Ok(Ids { finals, counts })
    }
}

fn offset_of(key: u128) -> usize {
    (key & ((1 << OFFSET_BITS) - 1)) as usize
}
