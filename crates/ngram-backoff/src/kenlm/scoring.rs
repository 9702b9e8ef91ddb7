//! The back-off rule on either of KenLM's structures. Both find an n-gram from its last word
//! leftwards, one word at a time.

use std::fmt;
use std::hash::{Hash, Hasher};

use ngram_core::raw::{LANES, Selection};
use ngram_core::{Order, Score};

/// An n-gram of the file.
#[derive(Clone, Copy, Default)]
pub(super) struct Found<C> {
    pub(super) log10_probability: f32,
    /// It means nothing at the top order.
    pub(super) log10_backoff: f32,
    /// Whether some n-gram ends with this one.
    pub(super) has_longer: bool,
    /// Where to look for those.
    pub(super) cursor: C,
}

impl<C> Found<C> {
    /// A back-off weight of -0 says that it is 0, and also that nothing follows the n-gram.
    #[inline(always)]
    fn matters_as_context(&self) -> bool {
        self.log10_backoff.to_bits() != (-0.0f32).to_bits()
    }
}

/// One of KenLM's structures. Words are indexes, and `bytes` is the file.
pub(super) trait Tables {
    type Cursor: Copy + Default;

    fn prefetch_unigram(&self, bytes: &[u8], word: u32);

    fn unigram(&self, bytes: &[u8], word: u32) -> Found<Self::Cursor>;

    /// Starts loading the n-gram of `length` words that is `word` and then `suffix`.
    fn begin_search(
        &self,
        bytes: &[u8],
        length: usize,
        suffix: Self::Cursor,
        word: u32,
    ) -> Self::Cursor;

    fn finish_search(
        &self,
        bytes: &[u8],
        length: usize,
        search: Self::Cursor,
        word: u32,
    ) -> Option<Found<Self::Cursor>>;
}

/// Where a text stands in a [`KenLmModel`](crate::KenLmModel): its last words, as many as can
/// change a score.
#[derive(Clone)]
pub struct KenLmState {
    /// The latest first.
    words: [u32; Order::MAX - 1],
    /// Of the last word, the last two, and so on.
    log10_backoffs: [f32; Order::MAX - 1],
    len: usize,
}

impl KenLmState {
    pub(super) const EMPTY: KenLmState =
        KenLmState { words: [0; _], log10_backoffs: [0.0; _], len: 0 };

    #[inline(always)]
    fn words(&self) -> &[u32] {
        &self.words[..self.len]
    }
}

impl PartialEq for KenLmState {
    fn eq(&self, other: &KenLmState) -> bool {
        self.words() == other.words()
    }
}

impl Eq for KenLmState {}

impl Hash for KenLmState {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.words().hash(hasher);
    }
}

impl fmt::Debug for KenLmState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("KenLmState").field(&self.words()).finish()
    }
}

/// The score of `word` after `state`. `each` gets each n-gram that it ends, with its length.
#[inline(always)]
pub(super) fn score<T: Tables>(
    tables: &T,
    bytes: &[u8],
    state: &KenLmState,
    word: u32,
    mut each: impl FnMut(usize, &Found<T::Cursor>),
) -> Score {
    let mut found = tables.unigram(bytes, word);
    let mut length = 1;
    each(length, &found);
    for &earlier in state.words() {
        if !found.has_longer {
            break;
        }
        let search = tables.begin_search(bytes, length + 1, found.cursor, earlier);
        let Some(longer) = tables.finish_search(bytes, length + 1, search, earlier) else { break };
        found = longer;
        length += 1;
        each(length, &found);
    }
    let backoffs = &state.log10_backoffs[length - 1..state.len];
    let log10 = backoffs.iter().fold(found.log10_probability, |sum, backoff| sum + backoff);
    Score::from_log10(log10, length as u8)
}

#[inline(always)]
pub(super) fn step<T: Tables>(
    tables: &T,
    bytes: &[u8],
    order: Order,
    state: &KenLmState,
    word: u32,
) -> (Score, KenLmState) {
    let mut next = KenLmState::EMPTY;
    next.words[0] = word;
    next.words[1..].copy_from_slice(&state.words[..Order::MAX - 2]);
    let score = score(tables, bytes, state, word, |length, found| {
        if length < order.get() {
            next.log10_backoffs[length - 1] = found.log10_backoff;
            next.len = if found.matters_as_context() { length } else { next.len };
        }
    });
    (score, next)
}

/// A token of a batch.
#[derive(Clone, Copy, Default)]
pub(super) struct Token<C> {
    word: u32,
    /// Its longest n-gram so far, and the length of that; 0 for a start marker.
    longest: Found<C>,
    matched: u8,
    log10: f32,
}

/// Appends the scores of up to [`LANES`] `words` to `scores`; `None` is a start marker, whose index
/// is `start`. It gives the same bits as [`step`]. Going one length of n-gram at a time overlaps the
/// cache misses of different tokens, which KenLM waits for one by one.
#[inline(always)]
pub(super) fn score_batch<T: Tables>(
    tables: &T,
    bytes: &[u8],
    order: Order,
    (words, start): (impl Iterator<Item = Option<u32>>, u32),
    tokens: &mut Vec<Token<T::Cursor>>,
    scores: &mut Vec<Score>,
) {
    tokens.clear();
    tokens.extend(words.map(|word| {
        let matched = u8::from(word.is_some());
        let word = word.unwrap_or(start);
        tables.prefetch_unigram(bytes, word);
        Token { word, matched, ..Token::default() }
    }));
    let len = tokens.len().min(LANES);
    let mut contexts = Selection::EMPTY;
    for (index, token) in tokens.iter_mut().enumerate() {
        token.longest = tables.unigram(bytes, token.word);
        token.log10 = token.longest.log10_probability;
        contexts.push_if(index, true);
    }
    // No context applies to this one, so the last token needs no special case.
    tokens.push(Token::default());

    for length in 2..=order.get() {
        let mut sought = Selection::EMPTY;
        for index in contexts.iter() {
            let context = tokens[index].longest;
            let next = &mut tokens[index + 1];
            // If the longer n-gram is found, its probability replaces this.
            next.log10 += context.log10_backoff;
            let has_suffix = usize::from(next.matched) + 1 == length;
            sought.push_if(
                index + 1,
                has_suffix & next.longest.has_longer & context.matters_as_context(),
            );
        }
        for index in sought.iter() {
            let first_word = tokens[index + 1 - length].word;
            let cursor = &mut tokens[index].longest.cursor;
            *cursor = tables.begin_search(bytes, length, *cursor, first_word);
        }
        contexts = Selection::EMPTY;
        for index in sought.iter() {
            let first_word = tokens[index + 1 - length].word;
            let token = &mut tokens[index];
            if let Some(found) =
                tables.finish_search(bytes, length, token.longest.cursor, first_word)
            {
                token.longest = found;
                token.log10 = found.log10_probability;
                token.matched += 1;
                contexts.push_if(index, true);
            }
        }
    }
    scores.extend(tokens[..len].iter().map(|token| match token.matched {
        0 => Score::START,
        matched => Score::from_log10(token.log10, matched),
    }));
}
