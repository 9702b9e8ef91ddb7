//! Whether a sample must open and end as a whole sentence does.
//!
//! A corpus of sentences also holds headings, rows of tables and wrongly divided sentences, and text
//! that passes through one of those is a fragment. So where most sentences end with a mark, or open
//! with a capital, new text must too.

use std::sync::OnceLock;

use ngram_core::raw::Suffixes;
use ngram_core::text::Unit;
use ngram_core::{Model, WordId};

use crate::plan::Plan;

/// A corpus's habits are judged by this many of its commonest tokens.
const COMMON_TOKENS: u32 = 128;

/// The habits that all corpora share, each worked out when it is first needed.
#[derive(Default)]
pub(crate) struct SentenceForm {
    opens_with_capital: OnceLock<bool>,
    ends_with_mark: OnceLock<bool>,
}

/// Whether a unit that opens with the token `first` lacks the capital that is usual.
#[inline(never)]
pub(crate) fn lacks_capital(plan: &Plan, first: WordId) -> bool {
    let known = &plan.caches.sentence_form.opens_with_capital;
    plan.word(first).starts_with(char::is_lowercase)
        && !plan.has_phrase()
        && is_usual(plan, known, mostly_opens_with_capitals)
}

/// Whether a unit that ends with the token `last` lacks the punctuation that is usual.
pub(crate) fn lacks_mark(plan: &Plan, last: WordId) -> bool {
    let known = &plan.caches.sentence_form.ends_with_mark;
    !is_mark(plan.word(last))
        && plan.ending.is_empty()
        && is_usual(plan, known, mostly_ends_with_marks)
}

fn is_usual(plan: &Plan, known: &OnceLock<bool>, has_habit: fn(&Model) -> bool) -> bool {
    // Not `get_or_init`, which in a forked child could wait for a thread that is gone.
    known.get().copied().unwrap_or_else(|| {
        let is_of_sentences = plan.text_rules.unit == Unit::Sentence && plan.is_of_words();
        let is_usual = is_of_sentences && plan.corpora.iter().all(has_habit);
        known.set(is_usual).ok();
        is_usual
    })
}

/// Whether `token` ends with a mark, as `U.S.` does too.
fn is_mark(token: &str) -> bool {
    !token.ends_with(char::is_alphanumeric)
}

fn mostly_opens_with_capitals(corpus: &Model) -> bool {
    let start = corpus.vocabulary().start();
    let openings = |is_in_case: fn(char) -> bool| {
        let words = common_tokens(corpus, move |word| word.starts_with(is_in_case));
        words.map(|word| pair_count(corpus, start, word)).fold(0, u64::saturating_add)
    };
    openings(char::is_uppercase) > openings(char::is_lowercase)
}

fn mostly_ends_with_marks(corpus: &Model) -> bool {
    let endings = common_tokens(corpus, is_mark).map(|mark| pair_count(corpus, mark, WordId::END));
    endings.fold(0, u64::saturating_add) > corpus.units() / 2
}

fn common_tokens(corpus: &Model, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = WordId> {
    let vocabulary = corpus.vocabulary();
    let ids = (1..=COMMON_TOKENS.min(vocabulary.words())).map(WordId);
    ids.filter(move |&id| is_wanted(vocabulary.word(id)))
}

fn pair_count(corpus: &Model, first: WordId, second: WordId) -> u64 {
    let mut suffixes = Suffixes::empty(corpus, corpus.order());
    suffixes.advance(corpus, first);
    suffixes.ngrams(corpus, second).nth(1).map_or(0, |pair| corpus.raw_count(2, pair))
}
