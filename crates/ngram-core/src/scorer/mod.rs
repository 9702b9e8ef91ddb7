//! Scoring many tokens at once.
//!
//! A [`batch`] reads the model file, helped by a [`memo`]. A small model is [unpacked](unpack) into
//! a [`table`] once that would have paid. Both ways give the same bits.

mod batch;
mod guess;
mod index;
mod memo;
mod table;
mod unpack;

use self::batch::Batch;
use self::guess::Guesser;
use self::memo::Memo;
pub(crate) use self::table::Table;
use crate::{Estimator, LANES, Node, WordId};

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
        if let Some(table) = estimator.unpacked().or_else(|| unpack::earn(estimator, ids.len())) {
            let guesser = self.guesser.get_or_insert_with(bytemuck::zeroed_box);
            return table.for_each(estimator.model(), guesser, ids, each);
        }
        let (batch, mut memo) = self.prepare(ids.len());
        let mut from = 0;
        while from < ids.len() {
            let overlap = from.min(estimator.order().get() - 1);
            let ids = &ids[from - overlap..ids.len().min(from - overlap + LANES)];
            let scored = ids.iter().zip(batch.score(estimator, ids, memo.as_deref_mut()));
            scored.skip(overlap).for_each(|(&id, (score, trace))| each(id, score, trace));
            from += ids.len() - overlap;
        }
    }

    fn prepare(&mut self, tokens: usize) -> (&mut Batch, Option<&mut Memo>) {
        self.scored = self.scored.saturating_add(tokens);
        if self.scored > MEMO_AFTER && self.memo.is_none() {
            self.memo = Memo::new();
        }
        (self.batch.get_or_insert_with(Batch::boxed), self.memo.as_mut())
    }
}
