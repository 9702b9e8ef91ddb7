//! The ids of the most frequent words, each found by one comparison.

use ngram_text::Token;

use super::vocabulary::Vocabulary;
use crate::WordId;

/// These make up about four fifths of a text, and their slots stay in the cache.
const MOST_WORDS: u32 = 1 << 11;
const SLOTS_PER_WORD: usize = 4;
/// Looking up this many tokens for each word of the table would have paid for it.
const LOOKUPS_PER_WORD: u64 = 8;
const LONGEST_WORD: usize = 13;

/// A slot holds a word's bytes, its length and its id, from the low end. A word whose slot a more
/// frequent one has taken is left out.
pub(super) struct FrequentWords {
    slots: Box<[u128]>,
    shift: u32,
}

impl FrequentWords {
    /// The lookups that pay for a table of `vocabulary`.
    pub(super) fn price(vocabulary: &Vocabulary) -> u64 {
        u64::from(vocabulary.words().min(MOST_WORDS)) * LOOKUPS_PER_WORD
    }

    pub(super) fn of(vocabulary: &Vocabulary) -> FrequentWords {
        let words = vocabulary.words().min(MOST_WORDS);
        let slots = (words as usize * SLOTS_PER_WORD).next_power_of_two().max(1 << 10);
        let mut table = FrequentWords { slots: vec![0; slots].into(), shift: 64 - slots.ilog2() };
        for id in (1..=words).rev() {
            let word = vocabulary.word(WordId(id));
            if let Some((slot, name)) = table.place(Token::new(word)) {
                table.slots[slot] = u128::from(id) << 112 | name;
            }
        }
        table
    }

    #[inline(always)]
    pub(super) fn id(&self, token: Token<'_>) -> Option<WordId> {
        let (slot, name) = self.place(token)?;
        let stored = *self.slots.get(slot)?;
        ((stored ^ name) << 16 == 0).then_some(WordId((stored >> 112) as u32))
    }

    /// The slot of `token`, and what that would hold below the id.
    #[inline(always)]
    fn place(&self, token: Token<'_>) -> Option<(usize, u128)> {
        let len = Some(token.as_str().len()).filter(|&len| len <= LONGEST_WORD)?;
        let name = (len as u128) << (8 * LONGEST_WORD) | token.head();
        let hash = (name as u64 ^ (name >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        Some(((hash >> self.shift) as usize, name))
    }
}
