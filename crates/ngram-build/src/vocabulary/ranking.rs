//! In: words by provisional id. Out: words by falling count, ties by bytes, which gives their final
//! ids.

use std::ops::Range;

use ngram_core::Settings;
use ngram_core::raw::Buffer;
use ngram_core::text::UNKNOWN_WORD;

use super::words::{OFFSET_BITS, OFFSET_MASK, WordList};
use super::{CountedWords, END_MARKER};
use crate::error::{Error, Result};
use crate::store::StreamReader;

const PREFIX_BYTES: usize = 6;
const COUNT_SHIFT: u32 = OFFSET_BITS + 8 * PREFIX_BYTES as u32;

/// The words in the order of their final ids.
pub(crate) struct Ranking {
    words: WordList,
    /// For each word that may be kept, from the highest bit: the complement of its count, its first
    /// bytes, and the offset of its entry. Most comparisons then need no look at the words.
    sort_keys: Buffer<u128>,
    /// Where in `sort_keys` the words are that keep their counts. All others of the corpus are
    /// counted as the unknown word.
    kept: Range<usize>,
    /// Where the words of a fixed vocabulary are that the corpus lacks.
    unseen: Range<usize>,
    tokens: u64,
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
    pub(crate) fn new(counted: CountedWords, settings: &Settings) -> Result<Ranking> {
        let CountedWords { words, counts, listed_words, tokens, units, .. } = counted;
        let candidates = listed_words.unwrap_or(words.len()) as usize;
        let has_markers = settings.text.has_markers();
        let is_word =
            |&offset: &usize| !has_markers || words.bytes_at(offset) != UNKNOWN_WORD.as_bytes();
        let mut sort_keys = Buffer::zeroed(candidates)?;
        let mut len = 0;
        for offset in words.offsets().take(candidates).filter(is_word) {
            let mut prefix = [0; 8];
            let prefix_bytes = prefix[8 - PREFIX_BYTES..].iter_mut();
            prefix_bytes.zip(words.bytes_at(offset)).for_each(|(to, from)| *to = *from);
            sort_keys[len] = u128::from(!counts[words.id_at(offset) as usize]) << COUNT_SHIFT
                | u128::from(u64::from_be_bytes(prefix)) << OFFSET_BITS
                | offset as u128;
            len += 1;
        }
        let ranked = &mut sort_keys[..len];
        ranked.sort_unstable();
        for tied in ranked.chunk_by_mut(|a, b| a >> OFFSET_BITS == b >> OFFSET_BITS) {
            tied.sort_unstable_by_key(|&key| words.bytes_at(offset_in(key)));
        }
        let seen = ranked.partition_point(|&key| count_in(key) > 0);
        if seen == 0 {
            return Err(Error::NoKnownWords { has_fixed_vocabulary: listed_words.is_some() });
        }
        let kept = 0..seen.min(settings.max_vocab.unwrap_or(u32::MAX) as usize);
        Ok(Ranking { words, sort_keys, kept, unseen: seen..len, tokens, units })
    }

    /// The words kept, by final id from 1. As bytes, they need no check of their UTF-8 at each reading.
    pub(crate) fn words(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.words_in(&self.kept)
    }

    /// The words of a fixed vocabulary that the corpus lacks, by their bytes.
    pub(crate) fn unseen_words(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.words_in(&self.unseen)
    }

    fn words_in(&self, ranks: &Range<usize>) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.sort_keys[ranks.clone()].iter().map(|&key| self.words.bytes_at(offset_in(key)))
    }

    pub(crate) fn into_final_ids(self) -> Result<FinalIds> {
        let Ranking { words, sort_keys, kept, tokens, units, .. } = self;
        let kept_keys = &sort_keys[kept];
        let unknown = kept_keys.len() + 1;
        let mut of_provisional = Buffer::zeroed(words.len() as usize + 1)?;
        of_provisional[1..].fill(unknown as u32);
        for (id, &key) in (1..).zip(kept_keys) {
            of_provisional[words.id_at(offset_in(key)) as usize] = id;
        }
        drop(words);

        let kept_counts = kept_keys.iter().map(|&key| count_in(key));
        let unknown_tokens = tokens - kept_counts.clone().sum::<u64>();
        let start_marker = unknown + usize::from(unknown_tokens > 0);
        let mut counts = Buffer::zeroed(start_marker + 1)?;
        counts[END_MARKER as usize] = units;
        counts[1..].iter_mut().zip(kept_counts).for_each(|(slot, count)| *slot = count);
        counts[unknown] = unknown_tokens;
        counts[start_marker] = units;
        Ok(FinalIds { of_provisional, counts })
    }
}

/// For an input that numbers its words itself: the final id of each of its own, from the end marker's
/// on. `provisional_ids` are those that its words got, and `final_ids` is by provisional id.
pub(crate) fn final_ids_of_own(
    provisional_ids: StreamReader<'_, u32>,
    final_ids: &[u32],
) -> Result<Buffer<u32>> {
    let mut of_own = Buffer::zeroed(provisional_ids.len() as usize + 1)?;
    let mut slots = of_own[1..].iter_mut();
    provisional_ids.for_each_page(|ids| {
        ids.iter().zip(&mut slots).for_each(|(&id, slot)| *slot = final_ids[id as usize]);
        Ok(())
    })?;
    Ok(of_own)
}

fn count_in(sort_key: u128) -> u64 {
    (!sort_key >> COUNT_SHIFT) as u64
}

fn offset_in(sort_key: u128) -> usize {
    (sort_key as u64 & OFFSET_MASK) as usize
}
