//! Scoring many tokens at once.
//!
//! A [`batch`] reads the model file, helped by [`unigrams`] and a [`memo`]. Once that would have
//! [paid](earnings), a small model is unpacked into a [`table`], or at order 2 into [`bigrams`]. All ways
//! give the same bits.

mod batch;
mod bigrams;
mod earnings;
mod guess;
mod index;
mod memo;
mod raw_counts;
mod table;
mod tokens;
mod unigrams;
mod unpack;

use self::batch::Batch;
pub(crate) use self::earnings::{Earnings, Unpacked};
use self::guess::Guesser;
use self::memo::Memo;
pub(crate) use self::raw_counts::RawCounts;
use self::unigrams::{Unigram, Unigrams};
use crate::raw::{LANES, Lanes, Node};
use crate::{Estimator, WordId};

/// A scorer gets its [`Memo`] after this many tokens, so that a short text does not pay for it.
const MEMO_AFTER: usize = 1 << 14;

/// What the model makes of one token.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Score {
    /// Its probability after the tokens before it.
    pub probability: f64,
    /// The length of the longest n-gram of the model that ends with it; 0 for an unknown word.
    pub matched: u8,
    /// The length of the longest context before it that has a continuation.
    pub context: u8,
}

/// The n-grams behind a [`Score`]. One of no tokens is node 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// The n-gram of [`Score::matched`] tokens.
    pub matched: Node,
    /// That n-gram without its last token.
    pub prefix: Node,
    /// The context of [`Score::context`] tokens.
    pub context: Node,
}

/// Working memory for scoring, up to a few MiB. Keep one for each thread; it serves any model.
#[derive(Default)]
pub struct Scorer {
    batch: Option<Box<Batch>>,
    memo: Option<Memo>,
    spare: Option<Box<[Unigram; LANES]>>,
    guesser: Option<Box<Guesser>>,
    scored: usize,
}

impl Scorer {
    /// Appends a score to `out` for each of `ids`.
    ///
    /// The first id has no history. A start marker opens a unit; it is not predicted, and its
    /// score is a placeholder with probability 1.
    pub fn score(&mut self, estimator: &Estimator<'_>, ids: &[WordId], out: &mut Vec<Score>) {
        out.reserve(ids.len());
        self.for_each(estimator, ids, |_, score, _| out.push(score));
    }

    /// As [`Scorer::score`], but passes each id to `each`, with its score and where that came from.
    #[inline]
    pub fn for_each(
        &mut self,
        estimator: &Estimator<'_>,
        ids: &[WordId],
        mut each: impl FnMut(WordId, Score, Trace),
    ) {
        let bigrams = match estimator.unpacked().or_else(|| Unpacked::earn(estimator, ids.len())) {
            Some(Unpacked::Table(table)) => {
                let guesser = self.guesser.get_or_insert_with(bytemuck::zeroed_box);
                return table.for_each(estimator.model(), guesser, ids, each);
            }
            Some(Unpacked::Bigrams(bigrams)) => Some(bigrams),
            None => {
                self.earn_memo(ids.len());
                None
            }
        };
        let (spare, mut from) = (self.spare.get_or_insert_with(bytemuck::zeroed_box), 0);
        while from < ids.len() {
            let overlap = from.min(estimator.order().get() - 1);
            let ids = &ids[from - overlap..ids.len().min(from - overlap + LANES)];
            let mut unigrams = Lanes::new();
            Unigrams::gather(estimator, ids, spare, &mut unigrams);
            if let Some(bigrams) = bigrams {
                bigrams.for_each(estimator, (ids, &unigrams), overlap, &mut each);
            } else {
                let batch = self.batch.get_or_insert_with(Batch::boxed);
                let scores = batch.score(estimator, (ids, &unigrams), self.memo.as_mut());
                let scored = ids.iter().zip(scores).skip(overlap);
                scored.for_each(|(&id, (score, trace))| each(id, score, trace));
            }
            from += ids.len() - overlap;
        }
    }

    fn earn_memo(&mut self, tokens: usize) {
        self.scored = self.scored.saturating_add(tokens);
        if self.scored > MEMO_AFTER && self.memo.is_none() {
            self.memo = Memo::new();
        }
    }
}
