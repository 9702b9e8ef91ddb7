//! Measures of how much more often words stand together than chance would have it.
//!
//! As in `nltk.collocations`, the number of trials is the corpus's tokens, for every length.

use std::ops::Range;

use ngram_core::raw::Node;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::parallel::{ordered, thread_count};
use ngram_core::text::option_name::{option, option_with};
use ngram_core::{Model, WordId};

use super::rows::BestRows;
use super::scan::{Ngram, Scan, Unigrams};
use super::walk::{Slot, Visitor, walk};
use crate::{Error, Ranking, Run};

/// Each thread has a [`GappedCount`] for every word. No more threads are used than fit in this.
const MAX_GAPPED_BYTES: usize = 1 << 30;

/// For a word `c`: the last `a` that came two places before it, and the count of `a * c`.
type GappedCount = (WordId, u64);

/// Offers `best` each n-gram of `length` words, with its [`pmi`].
pub(super) fn rank_by_pmi(
    model: &Model,
    length: usize,
    run: Run<'_>,
    best: &mut BestRows<'_>,
) -> Result<(), Error> {
    let unigrams = &Unigrams::of(model);
    let tokens = model.tokens() as f64;
    match length {
        2 => rank_each::<2>(model, unigrams, run, best, |ids, count, _| {
            pmi(ids, count, unigrams, tokens)
        }),
        3 => rank_each::<3>(model, unigrams, run, best, |ids, count, _| {
            pmi(ids, count, unigrams, tokens)
        }),
        _ => walk(model, &vec![Slot::AnyWord; length], run, &mut ByPmi { best, unigrams, tokens }),
    }
}

/// Offers `best` each n-gram of `length` words, 2 or 3, with its [`log_likelihood`].
pub(super) fn rank_by_log_likelihood(
    model: &Model,
    length: usize,
    run: Run<'_>,
    best: &mut BestRows<'_>,
) -> Result<(), Error> {
    let unigrams = &Unigrams::of(model);
    if length == 2 {
        let tokens = model.tokens() as f64;
        return rank_each(model, unigrams, run, best, |&[a, b], count, to_beat| {
            log_likelihood([tokens, unigrams.count(a), unigrams.count(b), count as f64], to_beat)
        });
    }
    if model.settings().threshold(3) > 0 {
        return Err(Error::Usage(format!(
            "{} needs every trigram, and this model was built with {}: use {}, or build one without",
            option_with("by", Ranking::LogLikelihood),
            option("prune"),
            option_with("by", Ranking::Pmi),
        )));
    }
    let scan = &Scan::new(model, unigrams, best.min_count, run)?;
    let fitting = MAX_GAPPED_BYTES / size_of::<GappedCount>() / unigrams.len().max(1);
    rank_jobs(
        &scan.jobs,
        Run { threads: Some(thread_count(run.threads).min(fitting).max(1)), ..run },
        best,
        #[inline(always)]
        |best, trigrams: &mut WaitingTrigrams, job| trigrams.rank(model, unigrams, scan, job, best),
    )
}

/// Ranks the n-grams of `N` words by a `score` of their ids and count. Where that is below its third
/// argument, the score to beat, any number that is so too will do.
fn rank_each<const N: usize>(
    model: &Model,
    unigrams: &Unigrams,
    run: Run<'_>,
    best: &mut BestRows<'_>,
    score: impl Fn(&[WordId; N], u64, f64) -> f64 + Sync,
) -> Result<(), Error> {
    let scan = &Scan::new(model, unigrams, best.min_count, run)?;
    let vocabulary = model.vocabulary();
    rank_jobs(
        &scan.jobs,
        run,
        best,
        #[inline(always)]
        |best, (): &mut (), job| {
            scan.read(job, best.min_count, |Ngram { ids, count, .. }| {
                if ids.iter().all(|&id| vocabulary.is_word(id)) {
                    best.offer(&ids, count, score(&ids, count, best.score_to_beat));
                }
            });
        },
    )
}

/// Shares `jobs` among threads, each with rows and working memory of its own, and gives `best` the
/// rows of all. A thread takes its jobs in order, as [`BestRows`] needs for ties.
fn rank_jobs<'m, W: Default + Send>(
    jobs: &[Range<Node>],
    run: Run<'_>,
    best: &mut BestRows<'m>,
    rank: impl Fn(&mut BestRows<'m>, &mut W, Range<Node>) + Sync,
) -> Result<(), Error> {
    let threads = thread_count(run.threads).min(jobs.len());
    let mut workers: Vec<_> = (0..threads).map(|_| (best.clone(), W::default())).collect();
    let work = |(rows, memory): &mut (BestRows<'m>, W), job| {
        accelerated(
            #[inline(always)]
            || rank(rows, memory, job),
        );
        run.check()
    };
    ordered(jobs.iter().cloned(), &mut workers, usize::MAX, work, |()| Ok(()))?;
    workers.into_iter().for_each(|(rows, _)| best.absorb(rows));
    Ok(())
}

/// `log2(P(n-gram) / product of P(word))`, in a corpus of this many `tokens`.
#[inline(always)]
fn pmi(ids: &[WordId], count: u64, unigrams: &Unigrams, tokens: f64) -> f64 {
    let trials: f64 = ids[1..].iter().map(|_| tokens).product();
    let chance: f64 = ids.iter().map(|&id| unigrams.count(id)).product();
    let ratio = count as f64 * trials / chance;
    if ratio.is_normal() {
        return ratio.log2();
    }
    // The products overflow for long n-grams of a large corpus.
    let surprisals = ids.iter().map(|&id| (tokens / unigrams.count(id)).log2());
    surprisals.sum::<f64>() - (tokens / count as f64).log2()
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

/// Ranks n-grams that are too long for a [`Scan`].
struct ByPmi<'a, 'm> {
    best: &'a mut BestRows<'m>,
    unigrams: &'a Unigrams,
    tokens: f64,
}

impl Visitor for ByPmi<'_, '_> {
    #[inline(always)]
    fn count_to_beat(&self) -> u64 {
        self.best.min_count - 1
    }

    #[inline(always)]
    fn visit(&mut self, ids: &[WordId], count: u64) {
        self.best.offer(ids, count, pmi(ids, count, self.unigrams, self.tokens));
    }
}

/// The log-likelihood of `a b c` takes the count of `a * c`, which the model does not store. So the
/// trigrams of one first word wait until all of them have been seen.
#[derive(Default)]
struct WaitingTrigrams {
    trigrams: Vec<Ngram<3>>,
    /// By id.
    gapped_counts: Vec<GappedCount>,
}

impl WaitingTrigrams {
    #[inline(always)]
    fn rank(
        &mut self,
        model: &Model,
        unigrams: &Unigrams,
        scan: &Scan<'_, 3>,
        job: Range<Node>,
        best: &mut BestRows<'_>,
    ) {
        let vocabulary = model.vocabulary();
        let tokens = model.tokens() as f64;
        let min_count = best.min_count;
        let mut offer = |waiting: &mut WaitingTrigrams| {
            for Ngram { ids, count, prefix, suffix } in waiting.trigrams.drain(..) {
                let [a, b, c] = ids.map(|id| unigrams.count(id));
                let ab = scan.bigram_count(prefix);
                let ac = waiting.gapped_counts[ids[2].0 as usize].1 as f64;
                let bc = scan.bigram_count(suffix);
                let joint = [tokens, a, b, ab, c, ac, bc, count as f64];
                best.offer(&ids, count, log_likelihood(joint, best.score_to_beat));
            }
        };
        self.gapped_counts.resize(unigrams.len(), (WordId::END, 0));
        scan.read(job, 1, |trigram| {
            let [a, b, c] = trigram.ids;
            if self.trigrams.last().is_some_and(|last| last.ids[0] != a) {
                offer(self);
            }
            let Some((first_word, count)) = self.gapped_counts.get_mut(c.0 as usize) else {
                return;
            };
            *count = trigram.count.wrapping_add(*count * u64::from(*first_word == a));
            *first_word = a;
            if trigram.count >= min_count && vocabulary.is_word(b) && vocabulary.is_word(c) {
                self.trigrams.push(trigram);
            }
        });
        offer(self);
    }
}
