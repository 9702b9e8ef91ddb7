//! Measures of how much more often words stand together than chance would have it.
//!
//! As in `nltk.collocations`, the number of trials is the corpus's tokens, for every length.

use ngram_core::raw::hash::FastMap;
use ngram_core::raw::{CountKind, Node};
use ngram_core::text::option_name::{option, option_with};
use ngram_core::{Lexicon, Model, WordId};

use super::rows::BestRows;
use super::walk::{Match, Slot, Visitor, walk};
use crate::{Error, Ranking, Run};

/// Offers `best` each n-gram of `length` words, with `log2(P(n-gram) / product of P(word))`.
pub(super) fn rank_by_pmi(
    model: &Model,
    length: usize,
    run: Run<'_>,
    best: &mut BestRows<'_>,
) -> Result<(), Error> {
    let words = WordCounts::of(model);
    let tokens = model.tokens() as f64;
    let trials = tokens.powi(length as i32 - 1);
    let score = |ids: &[WordId], count: u64, _: f64| {
        let chance: f64 = ids.iter().map(|&id| words.count(id)).product();
        let ratio = count as f64 * trials / chance;
        if ratio.is_normal() {
            return ratio.log2();
        }
        // The products overflow for long n-grams of a large corpus.
        let surprisals = ids.iter().map(|&id| (tokens / words.count(id)).log2());
        surprisals.sum::<f64>() - (tokens / count as f64).log2()
    };
    match length {
        2 => scan_bigrams(model, &words, run, Scored { best, score }),
        _ => walk(model, &vec![Slot::AnyWord; length], run, &mut Scored { best, score }),
    }
}

/// Offers `best` each n-gram of `length` words, 2 or 3, with its [`log_likelihood`].
pub(super) fn rank_by_log_likelihood(
    model: &Model,
    length: usize,
    run: Run<'_>,
    best: &mut BestRows<'_>,
) -> Result<(), Error> {
    let words = WordCounts::of(model);
    if length == 2 {
        let tokens = model.tokens() as f64;
        let score = |ids: &[WordId], count: u64, to_beat: f64| {
            let joint = [tokens, words.count(ids[0]), words.count(ids[1]), count as f64];
            log_likelihood(joint, to_beat)
        };
        return scan_bigrams(model, &words, run, Scored { best, score });
    }
    if model.settings().threshold(3) > 0 {
        return Err(Error::Usage(format!(
            "{} needs every trigram, and this model was built with {}: use {}, or build one without",
            option_with("by", Ranking::LogLikelihood),
            option("prune"),
            option_with("by", Ranking::Pmi),
        )));
    }
    let mut trigrams = Trigrams { model, words, best, waiting: Vec::new() };
    walk(model, &[Slot::AnyWord, Slot::AnyButMarker, Slot::AnyWord], run, &mut trigrams)?;
    trigrams.offer_waiting();
    Ok(())
}

/// Scores each bigram of words that is frequent enough. A score says little of the next one's, so
/// few can be passed over. On a large model, decoding them in order takes PMI from the 2.2 s of a
/// [`walk`] to 0.65 s.
fn scan_bigrams(
    model: &Model,
    words: &WordCounts,
    run: Run<'_>,
    mut scored: Scored<'_, '_, impl Measure>,
) -> Result<(), Error> {
    let min_count = scored.best.min_count;
    // No bigram is more frequent than its first word.
    let Some(last_word) = words.0.iter().rposition(|&count| count >= min_count) else {
        return Ok(());
    };
    let end = model.context(1, Node(last_word as u64)).children.end();
    let vocabulary = model.vocabulary();
    let mut decoder = model.decode(2, Node(0)..end, CountKind::Raw);
    while let Some(nodes) = decoder.next_nodes() {
        run.check()?;
        for ((parent, &key), &count) in nodes.parents.iter().zip(nodes.keys).zip(nodes.counts) {
            let ids = [WordId(parent.0 as u32), WordId(key)];
            if count >= min_count && ids.iter().all(|&id| vocabulary.is_word(id)) {
                scored.offer(&ids, count);
            }
        }
    }
    Ok(())
}

/// Twice the sum, over the cells of the contingency table, of `observed * ln(observed / expected)`.
///
/// `joint[places]` counts the trials that have the n-gram's words in the places whose bits are set,
/// whatever is in the others. So `joint[0]` is all trials, and the last is the n-gram's count.
///
/// A result below `to_beat` may be only an upper bound.
#[inline(always)]
fn log_likelihood<const CELLS: usize>(joint: [f64; CELLS], to_beat: f64) -> f64 {
    let trials = joint[0];
    let mut observed = joint;
    let mut expected = [trials; CELLS];
    for place in (0..CELLS.ilog2()).map(|place| 1 << place) {
        let share = joint[place] / trials;
        for cell in (0..CELLS).filter(|cell| cell & place == 0) {
            observed[cell] -= observed[cell | place];
            expected[cell] *= 1.0 - share;
            expected[cell | place] *= share;
        }
    }
    let cells = observed.into_iter().zip(expected).filter(|&(seen, due)| seen > 0.0 && due > 0.0);
    // Since ln x <= x - 1, most n-grams need no logarithm. The margin covers rounding.
    const MARGIN: f64 = 1.0;
    let bound = 2.0 * cells.clone().map(|(seen, due)| seen * (seen / due - 1.0)).sum::<f64>();
    if bound + MARGIN < to_beat {
        return bound;
    }
    2.0 * cells.map(|(seen, due)| seen * (seen / due).ln()).sum::<f64>()
}

/// The count of each word, by id.
struct WordCounts(Vec<u64>);

impl WordCounts {
    fn of(model: &Model) -> WordCounts {
        let mut counts = Vec::new();
        let mut decoder = model.decode(1, Node(0)..model.root().children.end(), CountKind::Raw);
        while let Some(nodes) = decoder.next_nodes() {
            counts.extend(nodes.counts);
        }
        WordCounts(counts)
    }

    #[inline(always)]
    fn count(&self, id: WordId) -> f64 {
        self.0.get(id.0 as usize).map_or(1.0, |&count| count as f64)
    }
}

/// The score of an n-gram, from its ids and count. If that is below the third argument, the score to
/// beat, any number that is so too will do.
trait Measure: Fn(&[WordId], u64, f64) -> f64 {}

impl<F: Fn(&[WordId], u64, f64) -> f64> Measure for F {}

/// Ranks by a measure that one n-gram decides alone.
struct Scored<'a, 'm, F> {
    best: &'a mut BestRows<'m>,
    score: F,
}

impl<F: Measure> Scored<'_, '_, F> {
    #[inline(always)]
    fn offer(&mut self, ids: &[WordId], count: u64) {
        self.best.offer(ids, count, (self.score)(ids, count, self.best.score_to_beat));
    }
}

impl<F: Measure> Visitor for Scored<'_, '_, F> {
    #[inline(always)]
    fn count_to_beat(&self) -> u64 {
        self.best.min_count - 1
    }

    #[inline(always)]
    fn visit(&mut self, found: Match<'_>) {
        self.offer(found.ids, found.count);
    }
}

/// Ranks trigrams by log-likelihood. That takes the count of `a * c`, which the model does not
/// store, so the trigrams of one first word wait until all of them have been seen.
struct Trigrams<'a, 'm> {
    model: &'a Model,
    words: WordCounts,
    best: &'a mut BestRows<'m>,
    waiting: Vec<Trigram>,
}

struct Trigram {
    ids: [WordId; 3],
    count: u64,
    prefix_count: u64,
    suffix: Node,
}

impl Trigrams<'_, '_> {
    fn offer_waiting(&mut self) {
        let mut by_last_word = FastMap::<WordId, u64>::default();
        for trigram in &self.waiting {
            *by_last_word.entry(trigram.ids[2]).or_default() += trigram.count;
        }
        for Trigram { ids, count, prefix_count, suffix } in self.waiting.drain(..) {
            if count < self.best.min_count || !self.model.is_word(ids[1]) {
                continue;
            }
            let [a, b, c] = ids.map(|id| self.words.count(id));
            let ab = prefix_count as f64;
            let ac = by_last_word[&ids[2]] as f64;
            let bc = self.model.raw_count(2, suffix) as f64;
            let joint = [self.model.tokens() as f64, a, b, ab, c, ac, bc, count as f64];
            self.best.offer(&ids, count, log_likelihood(joint, self.best.score_to_beat));
        }
    }
}

impl Visitor for Trigrams<'_, '_> {
    fn count_to_beat(&self) -> u64 {
        0
    }

    fn visit(&mut self, found: Match<'_>) {
        let Match { ids, count, prefix_count, suffix } = found;
        if self.waiting.last().is_some_and(|last| last.ids[0] != ids[0]) {
            self.offer_waiting();
        }
        self.waiting.push(Trigram { ids: [ids[0], ids[1], ids[2]], count, prefix_count, suffix });
    }
}
