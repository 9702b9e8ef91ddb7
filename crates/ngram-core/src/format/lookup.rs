//! Finding the ids of many tokens, with their cache misses overlapped.
//!
//! A lookup is three dependent loads: the word's slot in the table, where its text lies, and the
//! text. Tokens wait in a batch, and each load is prefetched for all before the next begins.

use std::ops::Range;

use arrayvec::ArrayVec;
use ngram_text::Token;

use super::hash::hash_word;
use super::vocabulary::{HEAD_BYTES, Vocabulary};
use crate::WordId;

const BATCH_TOKENS: usize = 128;

/// The text by which to look `token` up. Our models hold a long word shortened, as the tokenizer gives
/// it, but other tools' models hold it whole.
#[inline(always)]
pub fn listed_spelling<'a>(token: Token<'a>, has_word: impl FnOnce(&str) -> bool) -> &'a str {
    token.unshortened().filter(|whole| has_word(whole)).unwrap_or(token.as_str())
}

/// Appends the ids of tokens to a list, several times as fast as [`Vocabulary::id`] on a large
/// model. The list is right only after [`WordLookup::flush`]; until then it may be appended to.
pub struct WordLookup<'a, F> {
    vocabulary: &'a Vocabulary,
    pending: ArrayVec<PendingToken, BATCH_TOKENS>,
    on_unknown: F,
}

/// A token of up to [`HEAD_BYTES`]. Longer ones are rare, and are looked up at once.
struct PendingToken {
    bytes: [u8; HEAD_BYTES],
    len: usize,
    hash: u64,
    /// Where in the list its id goes.
    index: usize,
    /// The first word whose slot fits its hash, or the end marker if there is none.
    candidate: WordId,
    /// Where that word's text is.
    candidate_span: Range<usize>,
}

impl<'a, F: FnMut(&str)> WordLookup<'a, F> {
    /// `on_unknown` gets each token that the model lacks, in order.
    #[inline]
    pub fn new(vocabulary: &'a Vocabulary, on_unknown: F) -> Self {
        WordLookup { vocabulary, pending: ArrayVec::new(), on_unknown }
    }

    /// Appends a place for the id of `token` to `ids`.
    #[inline(always)]
    pub fn push(&mut self, token: Token<'_>, ids: &mut Vec<WordId>) {
        let len = token.as_str().len();
        if len > HEAD_BYTES {
            return self.push_long(token, ids);
        }
        if self.pending.is_full() {
            self.resolve(ids);
        }
        let hash = hash_word(token);
        self.vocabulary.prefetch_slot(hash);
        self.pending.push(PendingToken {
            bytes: token.head().to_le_bytes(),
            len,
            hash,
            index: ids.len(),
            candidate: WordId::END,
            candidate_span: 0..0,
        });
        ids.push(self.vocabulary.unknown());
    }

    #[cold]
    fn push_long(&mut self, token: Token<'_>, ids: &mut Vec<WordId>) {
        // Unknown words are reported in order.
        self.flush(ids);
        let has_word = |word: &str| self.vocabulary.id(word) != self.vocabulary.unknown();
        let word = listed_spelling(token, has_word);
        ids.push(self.look_up(Token::new(word)));
    }

    /// Fills in the ids of all tokens pushed.
    #[inline]
    pub fn flush(&mut self, ids: &mut [WordId]) {
        if !self.pending.is_empty() {
            self.resolve(ids);
        }
    }

    #[inline(never)]
    fn resolve(&mut self, ids: &mut [WordId]) {
        let vocabulary = self.vocabulary;
        for token in &mut self.pending {
            token.candidate = vocabulary.probe(token.hash, |_| true).unwrap_or(WordId::END);
            vocabulary.prefetch_span(token.candidate);
        }
        for token in &mut self.pending {
            token.candidate_span = vocabulary.span(token.candidate);
            vocabulary.prefetch_text(token.candidate_span.start);
        }
        for at in 0..self.pending.len() {
            let PendingToken { bytes, len, index, candidate, .. } = self.pending[at];
            let span = self.pending[at].candidate_span.clone();
            if vocabulary.spells_short(span, u128::from_le_bytes(bytes), len) {
                ids[index] = candidate;
                continue;
            }
            let word = str::from_utf8(&bytes[..len]).expect("the bytes are those of a token");
            match candidate {
                WordId::END => (self.on_unknown)(word),
                // Another word has the same bits of the hash in an earlier slot.
                _ => ids[index] = self.look_up(Token::new(word)),
            }
        }
        self.pending.clear();
    }

    fn look_up(&mut self, token: Token<'_>) -> WordId {
        let id = self.vocabulary.id_of_token(token);
        if id == self.vocabulary.unknown() {
            (self.on_unknown)(token.as_str());
        }
        id
    }
}
