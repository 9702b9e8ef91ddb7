//! Telling, from counts alone, whether a text copies the corpus.
//!
//! A model of order N knows exactly which runs of up to N tokens the corpus has. A longer run is
//! certainly absent if one of its N-grams is. Otherwise its *expected count* is the count of its
//! first N-gram, times the share that each later token has after the N - 1 tokens before it. Along
//! a sentence that was seen once, those shares are 1 and the expected count stays 1. It falls where
//! the text passes a common context, at which it has probably left that sentence for another.
//!
//! An expected count below 1 is about the chance that the corpus has the run. So a run is taken as
//! copied while that is at least [`COPIED_COUNT`]. A [`CopyTracker`] keeps, for each token of a unit,
//! the longest such run that ends there.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use ngram_core::raw::{CountKind, Suffixes};
use ngram_core::text::Tokens;
use ngram_core::{Model, WordId};

use crate::avoid::is_unspaced;

/// A run that is expected less often than this is seldom in the corpus.
const COPIED_COUNT: f32 = 0.025;
/// The expected count from which a unit is taken as copied, in a model that has no fingerprints of its units.
const COPIED_UNIT_COUNT: f64 = 0.01;
/// New text has no copied run of more words than this, nor of more than this share of its own. The
/// promise is 15 words and 70%; the margin is for the runs that the estimate misses.
const MAX_RUN_WORDS: u32 = 14;
const MAX_RUN_SHARE: f32 = 0.68;
/// A prompt counts for at most this many words of a run, or a long quotation could not go on.
const PROMPT_RUN_WORDS: u32 = 8;
/// A cut sample of fewer words is too short to be judged by its share.
const MIN_CUT_WORDS: u32 = 8;
/// So is a unit of fewer words in a model of characters, such as a name. It need only be no unit.
const MIN_CHAR_MODEL_WORDS: u32 = 4;
/// In a model of characters, this many letters with no space count as a word.
const LETTERS_PER_WORD: u8 = 12;
/// No run is followed further back than this many tokens.
const MAX_RUN_TOKENS: usize = 255;

/// What a corpus has of one token and those before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct CorpusMatch {
    /// The length of the longest n-gram that ends with the token.
    pub(crate) length: usize,
    /// If that is the model's order: its count, and the sum of its own and its siblings'.
    pub(crate) count: u64,
    pub(crate) context_count: u64,
}

impl CorpusMatch {
    /// The match of `word` after `before`, with n-grams of any length.
    pub(crate) fn after(corpus: &Model, before: &Suffixes, word: WordId) -> CorpusMatch {
        let Some((context_length, node)) = before.ngrams(corpus, word).enumerate().last() else {
            return CorpusMatch::default();
        };
        let siblings = before.contexts()[context_length].children;
        CorpusMatch {
            length: context_length + 1,
            count: corpus.raw_count(context_length + 1, node),
            context_count: corpus.levels()[context_length].sum(siblings, CountKind::Raw),
        }
    }
}

/// What one corpus has of the unit being drawn.
#[derive(Clone, Default)]
pub(crate) struct CopyTracker {
    /// One for each of the unit's last tokens, its start marker and its prompt included.
    tokens: Vec<TrackedToken>,
    order: usize,
    is_of_chars: bool,
    /// The words of the unit that came from the prompt.
    prompt_words: u32,
}

#[derive(Clone, Copy, Default)]
struct TrackedToken {
    /// As in [`CorpusMatch`].
    count: f32,
    context_count: f32,
    /// The expected count of the copied run that ends here, if it has N tokens or more.
    run_count: f32,
    /// The words of the unit before this token, and with it.
    words_before: u32,
    words: u32,
    /// The most words of any copied run up to here.
    longest_run: u16,
    /// The length of the copied run that ends here.
    run_tokens: u8,
    /// In a model of characters, the letters of the current word.
    letters: u8,
}

impl CopyTracker {
    /// A tracker that has followed `prompt`, the tokens of an open unit.
    pub(crate) fn new(corpus: &Model, has_start: bool, prompt: &[String]) -> CopyTracker {
        let text_rules = &corpus.settings().text;
        let mut tracker = CopyTracker {
            order: corpus.order().get(),
            is_of_chars: text_rules.tokens == Tokens::Chars && !text_rules.has_subwords(),
            ..CopyTracker::default()
        };
        let mut suffixes = Suffixes::empty(corpus, corpus.order());
        let skipped = prompt.len().saturating_sub(MAX_RUN_TOKENS);
        if has_start && skipped == 0 {
            suffixes.advance(corpus, corpus.vocabulary().start());
            tracker.tokens.push(TrackedToken::default());
        }
        for spelling in &prompt[skipped..] {
            let id = corpus.vocabulary().id(spelling);
            tracker.push(CorpusMatch::after(corpus, &suffixes, id), TokenWords::of(spelling));
            suffixes.advance(corpus, id);
        }
        if let Some(last) = tracker.tokens.last_mut() {
            last.longest_run = 0;
            tracker.prompt_words = last.words;
        }
        tracker
    }

    /// Becomes a copy of `other`, in the memory that it has.
    pub(crate) fn reset_to(&mut self, other: &CopyTracker) {
        let mut tokens = std::mem::take(&mut self.tokens);
        tokens.clone_from(&other.tokens);
        *self = CopyTracker { tokens, ..*other };
    }

    /// Forgets the last `count` tokens.
    pub(crate) fn pop(&mut self, count: usize) {
        self.tokens.truncate(self.tokens.len().saturating_sub(count));
    }

    /// Forgets all but the last `kept` tokens, so that a long unit takes bounded memory.
    pub(crate) fn keep_last(&mut self, kept: usize) {
        self.tokens.drain(..self.tokens.len().saturating_sub(kept));
    }

    /// Follows one more token. If that ends a copied run that is too long for any text, returns the
    /// run's length in tokens.
    #[inline(always)]
    pub(crate) fn push(&mut self, found: CorpusMatch, token: TokenWords) -> Option<u32> {
        let previous = self.tokens.last().copied().unwrap_or_default();
        let position = self.tokens.len();
        let (new_words, letters) = match self.is_of_chars {
            true => count_letter(previous.letters, token),
            false => (token.words(), 0),
        };
        let count = found.count as i64 as f32;
        let context_count = found.context_count as i64 as f32;
        let words = previous.words.wrapping_add(new_words);

        let mut run_tokens = found.length;
        let mut run_count = count;
        if found.length == self.order && usize::from(previous.run_tokens) >= self.order {
            run_tokens = usize::from(previous.run_tokens).min(position) + 1;
            run_count = previous.run_count * (count / context_count);
        }
        while run_tokens > self.order && (run_count < COPIED_COUNT || run_tokens > MAX_RUN_TOKENS) {
            // Without its first token, the run begins with the context of its second N-gram.
            let first_ngram = position - (run_tokens - self.order);
            let second_ngram = self.tokens.get(first_ngram + 1);
            run_count *= second_ngram.map_or(context_count, |second| second.context_count);
            run_count /= self.tokens[first_ngram].count;
            run_tokens -= 1;
        }
        let words_before_run = match run_tokens {
            0 => words,
            _ => self
                .tokens
                .get((position + 1).saturating_sub(run_tokens))
                .map_or(previous.words, |first| first.words_before),
        };
        let uncounted = self.prompt_words.saturating_sub(PROMPT_RUN_WORDS);
        let run_words = words.wrapping_sub(words_before_run.max(uncounted));
        self.tokens.push(TrackedToken {
            count,
            context_count,
            run_count,
            words_before: previous.words,
            words,
            longest_run: previous.longest_run.max(run_words as u16),
            run_tokens: run_tokens as u8,
            letters,
        });
        (run_words > MAX_RUN_WORDS).then_some(run_tokens as u32)
    }

    /// The tokens of the copied run that the unit ends with, and the tokens before it.
    pub(crate) fn last_run(&self) -> (usize, usize) {
        let run = self.tokens.last().map_or(0, |last| last.run_tokens.into());
        (run, self.tokens.len().saturating_sub(run))
    }

    /// Whether a copied run is too large a share of the unit, or the unit has no word of its own. It
    /// `is_cut` if it did not end.
    pub(crate) fn has_too_little_new(&self, is_cut: bool) -> bool {
        let last = self.tokens.last().copied().unwrap_or_default();
        let is_too_short = (is_cut && last.words < MIN_CUT_WORDS)
            || (self.is_of_chars && last.words < MIN_CHAR_MODEL_WORDS);
        let allowed = MAX_RUN_WORDS.min((last.words as f32 * MAX_RUN_SHARE) as u32);
        let adds_no_word = last.words == self.prompt_words && !self.is_of_chars;
        !is_too_short && (u32::from(last.longest_run) > allowed || adds_no_word)
    }
}

/// Whether `tokens` are, or are likely to be, a whole unit of `corpus`.
pub(crate) fn is_unit_of(corpus: &Model, tokens: &[WordId]) -> bool {
    corpus
        .may_hold_unit(tokens)
        .unwrap_or_else(|| expected_units(corpus, tokens) >= COPIED_UNIT_COUNT)
}

/// The expected count of `tokens` between a start and an end marker.
fn expected_units(corpus: &Model, tokens: &[WordId]) -> f64 {
    let mut suffixes = Suffixes::start(corpus, corpus.order());
    let mut expected = corpus.units() as f64;
    for &token in tokens.iter().chain([&WordId::END]) {
        let found = CorpusMatch::after(corpus, &suffixes, token);
        // Only in a pruned model can the corpus have an n-gram that the model lacks.
        let is_missing = found.length <= suffixes.history();
        if found.length == 0 || (is_missing && !corpus.settings().is_pruned()) {
            return 0.0;
        }
        expected *= found.count as f64 / found.context_count as f64;
        suffixes.advance(corpus, token);
    }
    expected
}

/// The words in a token: its runs of letters and digits, so two in `don't`. An emoji is a word, and
/// punctuation is none. The lowest bit says that its script has no spaces.
#[derive(Clone, Copy)]
pub(crate) struct TokenWords(u8);

impl TokenWords {
    const MOST: u32 = 126;

    fn of(token: &str) -> TokenWords {
        let mut words = 0;
        let mut is_in_word = false;
        for c in token.chars() {
            let is_letter = if c.is_ascii() { c.is_ascii_alphanumeric() } else { !is_wide_mark(c) };
            words += u32::from(is_letter && !is_in_word);
            is_in_word = is_letter;
        }
        TokenWords((words.min(Self::MOST) as u8) << 1 | u8::from(token.starts_with(is_unspaced)))
    }

    #[inline(always)]
    fn words(self) -> u32 {
        (self.0 >> 1).into()
    }

    fn is_unspaced(self) -> bool {
        self.0 & 1 == 1
    }
}

/// The [`TokenWords`] of the most frequent tokens, by id, each worked out when it is first drawn.
/// That spares spelling the tokens of rejected attempts.
pub(crate) struct TokenWordsCache(Vec<AtomicU8>);

impl TokenWordsCache {
    const MOST_TOKENS: u32 = 1 << 15;
    const NOT_YET: u8 = u8::MAX;

    pub(crate) fn new(words: u32) -> TokenWordsCache {
        let tokens = 0..=words.min(Self::MOST_TOKENS);
        TokenWordsCache(tokens.map(|_| AtomicU8::new(Self::NOT_YET)).collect())
    }

    #[inline(always)]
    pub(crate) fn of<'a>(&self, id: WordId, spell: impl FnOnce() -> &'a str) -> TokenWords {
        let slot = self.0.get(id.0 as usize);
        match slot.map_or(Self::NOT_YET, |slot| slot.load(Relaxed)) {
            Self::NOT_YET => {
                let words = TokenWords::of(spell());
                slot.inspect(|slot| slot.store(words.0, Relaxed));
                words
            }
            known => TokenWords(known),
        }
    }
}

/// For a character that follows `letters` letters of a word: the words that it begins, and the
/// letters of the word after it.
fn count_letter(letters: u8, character: TokenWords) -> (u32, u8) {
    if character.words() == 0 {
        (0, 0)
    } else if character.is_unspaced() {
        (1, 0)
    } else {
        (u32::from(letters == 0), (letters + 1) % LETTERS_PER_WORD)
    }
}

/// Whether `c` is punctuation from outside ASCII: of Latin-1, general, CJK or full-width.
fn is_wide_mark(c: char) -> bool {
    matches!(c as u32, 0xA0..=0xBF | 0x2000..=0x206F | 0x3000..=0x303F | 0xFF01..=0xFF0F | 0xFF1A..=0xFF20)
}
