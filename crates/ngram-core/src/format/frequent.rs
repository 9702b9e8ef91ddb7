//! The ids of the most frequent words, each found by one or two comparisons.

use ngram_text::Token;

use super::vocabulary::Vocabulary;
use crate::WordId;

/// These make up most of a text, and their table stays in the cache.
const MOST_WORDS: u32 = 1 << 11;
const BUCKETS_PER_WORD: usize = 2;
/// Looking up this many tokens for each word of the table would have paid for it.
const LOOKUPS_PER_WORD: u64 = 8;
const LONGEST_WORD: usize = 13;
const ID_SHIFT: usize = 8 * (LONGEST_WORD + 1);

/// A slot holds a word's bytes, its length and its id, from the low end. A word whose bucket more
/// frequent ones have filled is left out.
pub(super) struct FrequentWords {
    buckets: Box<[[u128; 2]]>,
    shift: u32,
}

impl FrequentWords {
    /// The lookups that pay for a table of `vocabulary`.
    pub(super) fn price(vocabulary: &Vocabulary) -> u64 {
        u64::from(vocabulary.words().min(MOST_WORDS)) * LOOKUPS_PER_WORD
    }

    pub(super) fn of(vocabulary: &Vocabulary) -> FrequentWords {
        let words = vocabulary.words().min(MOST_WORDS);
        let buckets = (words as usize * BUCKETS_PER_WORD).next_power_of_two().max(1 << 8);
        let mut table =
            FrequentWords { buckets: vec![[0; 2]; buckets].into(), shift: 64 - buckets.ilog2() };
        for id in (1..=words).rev() {
            if let Some((at, name)) = table.place(Token::new(vocabulary.word(WordId(id)))) {
                table.buckets[at] = [u128::from(id) << ID_SHIFT | name, table.buckets[at][0]];
            }
        }
        table
    }

    #[inline(always)]
    pub(super) fn id(&self, token: Token<'_>) -> Option<WordId> {
        let (at, name) = self.place(token)?;
        let mut differences = self.buckets.get(at)?.iter().map(|slot| slot ^ name);
        let id = differences.find(|difference| difference << (128 - ID_SHIFT) == 0)? >> ID_SHIFT;
        Some(WordId(id as u32))
    }

    /// The bucket of `token`, and what its slot would hold below the id.
    #[inline(always)]
    fn place(&self, token: Token<'_>) -> Option<(usize, u128)> {
        let len = Some(token.as_str().len()).filter(|&len| len <= LONGEST_WORD)?;
        let name = (len as u128) << (8 * LONGEST_WORD) | token.head();
        let hash = (name as u64 ^ (name >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        Some(((hash >> self.shift) as usize, name))
    }
}
