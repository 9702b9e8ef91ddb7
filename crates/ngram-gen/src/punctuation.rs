//! Whether a sample must end with punctuation.
//!
//! A corpus of sentences also holds headings and rows of tables, and text that passes from a sentence
//! into one of those breaks off. So where most sentences end with a mark, new text must too.

use std::sync::OnceLock;

use ngram_core::raw::Suffixes;
use ngram_core::text::Unit;
use ngram_core::{Model, WordId};

use crate::copying::CorpusMatch;
use crate::plan::Plan;

/// A mark that ends many sentences is among this many of the commonest tokens.
const COMMON_TOKENS: u32 = 128;

/// Whether the sentences of every corpus mostly end with a mark, worked out when first needed.
#[derive(Default)]
pub(crate) struct UsualEnding(OnceLock<bool>);

/// Whether a unit that ends with the token `last` lacks the punctuation that is usual.
pub(crate) fn is_missing(plan: &Plan, last: WordId) -> bool {
    let applies = plan.text_rules.unit == Unit::Sentence && plan.is_of_words();
    if !applies || !plan.ending.is_empty() || is_mark(plan.word(last)) {
        return false;
    }
    // Not `get_or_init`, which in a forked child could wait for a thread that is gone.
    let known = &plan.caches.usual_ending.0;
    known.get().copied().unwrap_or_else(|| {
        let is_usual = plan.corpora.iter().all(mostly_ends_with_marks);
        known.set(is_usual).ok();
        is_usual
    })
}

/// Whether `token` ends with a mark, as `U.S.` does too.
fn is_mark(token: &str) -> bool {
    !token.ends_with(char::is_alphanumeric)
}

fn mostly_ends_with_marks(corpus: &Model) -> bool {
    let common = (1..=COMMON_TOKENS.min(corpus.vocabulary().words())).map(WordId);
    let marks = common.filter(|&id| is_mark(corpus.vocabulary().word(id)));
    let endings = marks.map(|mark| {
        let mut suffixes = Suffixes::empty(corpus, corpus.order());
        suffixes.advance(corpus, mark);
        let found = CorpusMatch::after(corpus, &suffixes, WordId::END);
        if found.length == 2 { found.count } else { 0 }
    });
    endings.fold(0, u64::saturating_add) > corpus.units() / 2
}
