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
    let score = |found: &Match<'_>| {
        let chance: f64 = found.ids.iter().map(|&id| words.count(id)).product();
        let ratio = found.count as f64 * trials / chance;
        if ratio.is_normal() {
            return ratio.log2();
        }
        // The products overflow for long n-grams of a large corpus.
        let surprisals = found.ids.iter().map(|&id| (tokens / words.count(id)).log2());
        surprisals.sum::<f64>() - (tokens / found.count as f64).log2()
    };
    walk(model, &vec![Slot::AnyWord; length], run, &mut Scored { best, score })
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
        let score = |found: &Match<'_>| {
            let [first, second] = [0, 1].map(|at| words.count(found.ids[at]));
            log_likelihood([model.tokens() as f64, first, second, found.count as f64])
        };
        return walk(model, &[Slot::AnyWord; 2], run, &mut Scored { best, score });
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

/// Twice the sum, over the cells of the contingency table, of `observed * ln(observed / expected)`.
///
/// `joint[places]` counts the trials that have the n-gram's words in the places whose bits are set,
/// whatever is in the others. So `joint[0]` is all trials, and the last is the n-gram's count.
#[inline(always)]
fn log_likelihood<const CELLS: usize>(joint: [f64; CELLS]) -> f64 {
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

/// Ranks by a measure that one n-gram decides alone.
struct Scored<'a, 'm, F> {
    best: &'a mut BestRows<'m>,
    score: F,
}

impl<F: Fn(&Match<'_>) -> f64> Visitor for Scored<'_, '_, F> {
    #[inline(always)]
    fn count_to_beat(&self) -> u64 {
        self.best.min_count - 1
    }

    #[inline(always)]
    fn visit(&mut self, found: Match<'_>) {
        self.best.offer(found.ids, found.count, (self.score)(&found));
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
            self.best.offer(&ids, count, log_likelihood(joint));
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
