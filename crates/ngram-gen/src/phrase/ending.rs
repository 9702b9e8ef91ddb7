//! The punctuation between a sample's last phrase and its end.

use ngram_core::raw::Suffixes;
use ngram_core::{Model, WordId};

use crate::copying::CorpusMatch;
use crate::random::Random;

const CLOSING_MARKS: [&str; 21] = [
    ".", "!", "?", "...", "…", "\"", "'", "”", "’", "»", ")", "]", "。", "！", "？", "」", "）",
    "।", "؟", "?!", ".\"",
];
const MAX_MARKS: usize = 3;

/// Draws closing marks and then the end marker, as they follow `phrase` in `corpus`. If they never
/// do, they are drawn as they follow less and less of it.
pub(super) fn draw_closing(corpus: &Model, phrase: &[WordId], random: &mut Random) -> Vec<WordId> {
    let vocabulary = corpus.vocabulary();
    let ids = CLOSING_MARKS.iter().map(|mark| vocabulary.id(mark));
    let marks: Vec<WordId> = ids.filter(|&id| vocabulary.is_word(id)).collect();
    let quotes = ["\"", "'"].map(|quote| vocabulary.id(quote));
    let mut closings: Vec<Closing> = Vec::new();
    for kept in (0..=phrase.len().min(corpus.order().get() - 1)).rev() {
        let mut suffixes = Suffixes::empty(corpus, corpus.order());
        for &word in &phrase[phrase.len() - kept..] {
            suffixes.advance(corpus, word);
        }
        let start = Closing { tokens: Vec::new(), probability: 1.0 };
        list_closings(corpus, &marks, &suffixes, &start, &mut closings);
        // A straight quote with no stop beside it may be written as one that opens.
        closings
            .retain(|closing| !matches!(closing.tokens[..], [mark, _] if quotes.contains(&mark)));
        if !closings.is_empty() {
            break;
        }
    }
    // With no context at all, the end marker would follow the phrase as often as a stop does.
    if closings.iter().any(|closing| closing.tokens.len() > 1) && !ends_unit(corpus, phrase) {
        closings.retain(|closing| closing.tokens.len() > 1);
    }
    let total: f64 = closings.iter().map(|closing| closing.probability).sum();
    let mut target = random.fraction() * total;
    let drawn = closings.into_iter().find(|closing| {
        target -= closing.probability;
        target < 0.0
    });
    drawn.map_or(vec![WordId::END], |closing| closing.tokens)
}

struct Closing {
    tokens: Vec<WordId>,
    probability: f64,
}

/// Appends to `out` each way in which the corpus goes on from `so_far` to the end of a unit.
fn list_closings(
    corpus: &Model,
    marks: &[WordId],
    suffixes: &Suffixes,
    so_far: &Closing,
    out: &mut Vec<Closing>,
) {
    let marks_left = if so_far.tokens.len() < MAX_MARKS { marks } else { &[] };
    for &token in [WordId::END].iter().chain(marks_left) {
        let found = CorpusMatch::after(corpus, suffixes, token);
        if found.length < suffixes.contexts().len() {
            continue;
        }
        let longer = Closing {
            tokens: [&so_far.tokens[..], &[token]].concat(),
            probability: so_far.probability * found.count as f64 / found.context_count as f64,
        };
        if token == WordId::END {
            out.push(longer);
        } else {
            let mut suffixes = suffixes.clone();
            suffixes.advance(corpus, token);
            list_closings(corpus, marks, &suffixes, &longer, out);
        }
    }
}

/// Whether a unit of the corpus ends with the last word of `phrase`.
fn ends_unit(corpus: &Model, phrase: &[WordId]) -> bool {
    let mut suffixes = Suffixes::empty(corpus, corpus.order());
    if let Some(&word) = phrase.last() {
        suffixes.advance(corpus, word);
    }
    CorpusMatch::after(corpus, &suffixes, WordId::END).length > 1
}
