//! The first level of a model, in the order of its ids.

use ngram_core::raw::format::MAX_WORDS;
use ngram_core::text::UNKNOWN_WORD;

use crate::error::{Error, Result};
use crate::values::Values;

pub(crate) const END_MARKER: &str = "</s>";
pub(crate) const START_MARKER: &str = "<s>";
/// KenLM takes this for the unknown word too.
pub(crate) const UPPER_UNKNOWN_WORD: &str = "<UNK>";

/// What an import holds for each word, beside two copies of its text: its entries in the lists
/// that rank it, its two slots in the parser's table, and the allocator's overhead.
pub(crate) const BYTES_PER_WORD: u64 = 128;

/// What a source lists as a unigram.
pub(crate) enum Token {
    End,
    Word(Box<str>),
    Unknown,
    Start,
}

impl Token {
    /// The token that ARPA files spell as `text`.
    pub(crate) fn spelled(text: &str) -> Token {
        match text {
            END_MARKER => Token::End,
            START_MARKER => Token::Start,
            UNKNOWN_WORD | UPPER_UNKNOWN_WORD => Token::Unknown,
            _ => Token::Word(text.into()),
        }
    }
}

pub(crate) struct Unigrams {
    /// Those with the ids from 1 on.
    pub(crate) words: Vec<Box<str>>,
    /// By id. A marker that the source lacks is a blank.
    pub(crate) values: Vec<Values>,
}

impl Unigrams {
    /// Numbers `listed` by falling probability, which keeps the keys of longer n-grams small. Also
    /// returns the id of each. Of a marker that is listed twice, the later values count.
    pub(crate) fn rank(listed: Vec<(Token, Values)>) -> Result<(Unigrams, Vec<u32>)> {
        let word_count = listed.iter().filter(|(token, _)| matches!(token, Token::Word(_))).count();
        if word_count > MAX_WORDS as usize {
            return Err(Error::TooLarge(format!("a model can have at most {MAX_WORDS} words")));
        }
        let mut ids = vec![0; listed.len()];
        let mut values = vec![Values::BLANK; word_count + 3];
        let mut ranked = Vec::with_capacity(word_count);
        for (index, (token, own)) in listed.into_iter().enumerate() {
            let id = match token {
                Token::End => 0,
                Token::Unknown => word_count + 1,
                Token::Start => word_count + 2,
                Token::Word(word) => {
                    ranked.push((own, word, index));
                    continue;
                }
            };
            ids[index] = id as u32;
            values[id] = own;
        }
        ranked.sort_unstable_by(|one, other| {
            let by_probability = other.0.log10_probability.total_cmp(&one.0.log10_probability);
            by_probability.then_with(|| one.1.cmp(&other.1))
        });
        let mut words = Vec::with_capacity(word_count);
        for (own, word, index) in ranked {
            words.push(word);
            ids[index] = words.len() as u32;
            values[words.len()] = own;
        }
        Ok((Unigrams { words, values }, ids))
    }

    pub(crate) fn unknown(&self) -> u32 {
        self.words.len() as u32 + 1
    }

    pub(crate) fn start(&self) -> u32 {
        self.words.len() as u32 + 2
    }

    /// The text of `id` in an ARPA file.
    pub(crate) fn spelling(&self, id: u32) -> &str {
        match id {
            0 => END_MARKER,
            _ if id == self.unknown() => UNKNOWN_WORD,
            _ if id == self.start() => START_MARKER,
            _ => &self.words[id as usize - 1],
        }
    }

    pub(crate) fn memory_bytes(&self) -> u64 {
        self.words.iter().map(|word| BYTES_PER_WORD + 2 * word.len() as u64).sum()
    }
}
