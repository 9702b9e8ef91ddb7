//! The tables that an estimator earns by scoring, and the price of unpacking a model.

use super::bigrams::{Bigrams, NODE_BITS};
use super::index::NUMBER_BITS;
use super::raw_counts::RawCounts;
use super::table::Table;
use super::unigrams::Unigrams;
use super::unpack::unpack;
use crate::Estimator;
use crate::raw::Earned;

/// Unpacking an n-gram costs what scoring one token at one order does, and few tokens match at more
/// orders than this.
const USUAL_MATCH: usize = 4;
/// Scoring one token with [`Bigrams`] saves what this many cost to put in.
const BIGRAMS_PER_TOKEN: usize = 4;
/// A table of more is out of the CPU's cache, and a token then saves what one costs.
const CACHED_BIGRAMS: u64 = 1 << 21;

/// An estimator's clones and threads share them.
#[derive(Default)]
pub(crate) struct Earnings {
    pub(super) unigrams: Earned<Unigrams>,
    pub(crate) unpacked: Earned<Unpacked>,
    pub(super) raw_counts: Earned<RawCounts>,
}

/// A small model, in a form that is faster to score from than its file.
pub(crate) enum Unpacked {
    Bigrams(Bigrams),
    Table(Box<Table>),
}

impl Unpacked {
    /// The tokens that pay for unpacking the model of `estimator`; `None` if it is never unpacked.
    pub(crate) fn price(estimator: &Estimator<'_>) -> Option<u64> {
        let order = estimator.order().get();
        let levels = estimator.model().levels()[..order].iter();
        // The root takes a number too.
        let numbers = levels.fold(1, |sum: u64, level| sum.saturating_add(level.len()));
        let (bits, paid_for) = match order {
            2 if numbers <= CACHED_BIGRAMS => (NODE_BITS, BIGRAMS_PER_TOKEN),
            2 => (NODE_BITS, 1),
            _ => (NUMBER_BITS, order.min(USUAL_MATCH)),
        };
        (estimator.unpacks && numbers < 1 << bits).then(|| numbers.div_ceil(paid_for as u64))
    }

    /// The model of `estimator` unpacked, if `tokens` more pay for that.
    pub(crate) fn earn<'a>(estimator: &'a Estimator<'_>, tokens: usize) -> Option<&'a Unpacked> {
        let make = || match estimator.order().get() {
            2 => Bigrams::new(estimator.model()).map(Unpacked::Bigrams),
            _ => unpack(estimator).map(|table| Unpacked::Table(table.into())),
        };
        estimator.earnings.unpacked.earn(tokens as u64, Unpacked::price(estimator)?, make)
    }
}
