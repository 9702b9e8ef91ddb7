//! Finding the ids of many tokens, with their cache misses overlapped.

use ngram_text::Token;

use super::frequent::FrequentWords;
use super::hash::hash_word;
use super::vocabulary::Vocabulary;
use crate::WordId;

/// The tokens that wait to be looked up together.
const WAITING: usize = 128;

/// Appends the ids of tokens to a list, several times as fast as [`Vocabulary::id`] on a large
/// model. The list is right only after [`WordLookup::flush`]; until then it may be appended to.
pub struct WordLookup<'a, F> {
    vocabulary: &'a Vocabulary,
    frequent: Option<&'a FrequentWords>,
    waiting: arrayvec::ArrayVec<Waiting, WAITING>,
    on_unknown: F,
}

struct Waiting {
    head: [u8; 16],
    hash: u64,
    /// Where its id goes.
    index: usize,
    len: usize,
    /// The first word whose slot fits its hash, or the end marker if there is none.
    guess: WordId,
    /// Where that word's text is.
    span: std::ops::Range<usize>,
}

impl<'a, F: FnMut(&str)> WordLookup<'a, F> {
    /// `on_unknown` gets each token that the model lacks, in order.
    #[inline]
    pub fn new(vocabulary: &'a Vocabulary, on_unknown: F) -> Self {
        WordLookup {
            vocabulary,
            frequent: vocabulary.frequent.get(),
            waiting: Default::default(),
            on_unknown,
        }
    }

    /// Appends a place for the id of `token` to `ids`.
    #[inline(always)]
    pub fn push(&mut self, token: Token<'_>, ids: &mut Vec<WordId>) {
        match self.frequent.and_then(|frequent| frequent.id(token)) {
            Some(id) => ids.push(id),
            None => self.push_waiting(token, ids),
        }
    }

    #[cold]
    #[inline(never)]
    fn push_waiting(&mut self, token: Token<'_>, ids: &mut Vec<WordId>) {
        let len = token.as_str().len();
        if len > 16 || self.waiting.is_full() {
            self.flush(ids);
        }
        if len > 16 {
            return ids.push(self.look_up(token));
        }
        let head = token.head().to_le_bytes();
        let hash = hash_word(token);
        self.vocabulary.prefetch_slot(hash);
        self.waiting.push(Waiting {
            head,
            hash,
            index: ids.len(),
            len,
            guess: WordId::END,
            span: 0..0,
        });
        ids.push(self.vocabulary.unknown());
    }

    /// Fills in the ids of all tokens pushed.
    #[inline]
    pub fn flush(&mut self, ids: &mut [WordId]) {
        if !self.waiting.is_empty() {
            self.resolve(ids);
        }
    }

    fn resolve(&mut self, ids: &mut [WordId]) {
        let vocabulary = self.vocabulary;
        if self.frequent.is_none() {
            let work = self.waiting.len() as u64;
            let price = FrequentWords::price(vocabulary);
            self.frequent =
                vocabulary.frequent.earn(work, price, || Some(FrequentWords::of(vocabulary)));
        }
        for token in &mut self.waiting {
            token.guess = vocabulary.probe(token.hash, |_| true).unwrap_or(WordId::END);
            vocabulary.prefetch_span(token.guess);
        }
        for token in &mut self.waiting {
            token.span = vocabulary.span(token.guess);
            vocabulary.prefetch_text(token.span.start);
        }
        for at in 0..self.waiting.len() {
            let Waiting { head, index, len, guess, ref span, .. } = self.waiting[at];
            if vocabulary.spells_short(span.clone(), u128::from_le_bytes(head), len) {
                ids[index] = guess;
                continue;
            }
            let word = str::from_utf8(&head[..len]).expect("it was a token");
            match guess {
                WordId::END => (self.on_unknown)(word),
                _ => ids[index] = self.look_up(Token::new(word)),
            }
        }
        self.waiting.clear();
    }

    fn look_up(&mut self, token: Token<'_>) -> WordId {
        let id = self.vocabulary.id_of_token(token);
        if id == self.vocabulary.unknown() {
            (self.on_unknown)(token.as_str());
        }
        id
    }
}
