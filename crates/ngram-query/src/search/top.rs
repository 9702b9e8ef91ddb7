//! The most frequent n-grams of one order, and its collocations.

use std::fmt;
use std::str::FromStr;

use ngram_core::{Model, Order};
use serde::Serialize;

use super::collocation::{rank_by_log_likelihood, rank_by_pmi};
use super::rows::{BestRows, TopRow};
use super::walk::{Slot, walk};
use crate::{Error, Run};

/// What n-grams are ranked by. The measures of collocation are those of `nltk.collocations`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ranking {
    /// How often they were seen.
    #[default]
    Count,
    /// Pointwise mutual information, in bits.
    Pmi,
    /// Dunning's log-likelihood ratio, for bigrams and trigrams.
    LogLikelihood,
}

impl Ranking {
    const ALL: [Ranking; 3] = [Ranking::Count, Ranking::Pmi, Ranking::LogLikelihood];
    /// The names by which users choose one, in the order of the variants.
    pub const NAMES: &[&str] = &["count", "pmi", "log-likelihood"];
}

impl fmt::Display for Ranking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(Ranking::NAMES[*self as usize])
    }
}

impl FromStr for Ranking {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Ranking, Self::Err> {
        let name = text.trim().replace('_', "-").to_lowercase();
        let found = Ranking::ALL.into_iter().find(|ranking| ranking.to_string() == name);
        found.ok_or("the ranking must be count, pmi or log-likelihood")
    }
}

/// Which n-grams [`top_with`] lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TopOptions {
    /// Their length; by default 1, or 2 for a measure of collocation.
    pub order: Option<Order>,
    /// The most rows, or `None` for all; 20 by default.
    pub limit: Option<usize>,
    /// What they are ranked by.
    pub by: Ranking,
    /// Leave out those seen less often.
    pub min_count: u64,
    /// Leave out those with a token that has no letter or digit.
    pub no_punctuation: bool,
}

impl Default for TopOptions {
    fn default() -> TopOptions {
        TopOptions {
            order: None,
            limit: Some(20),
            by: Ranking::Count,
            min_count: 1,
            no_punctuation: false,
        }
    }
}

/// The best n-grams of one length.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Top<'m> {
    /// Their length.
    pub order: usize,
    /// The best first; ties go by word id.
    pub top: Vec<TopRow<'m>>,
    /// Set if n-grams seen this often or less might be among the rows, had they not been dropped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_up_to: Option<u64>,
}

/// The `limit` most frequent n-grams of `order` tokens that hold no marker or unknown word.
pub fn top<'m>(
    model: &'m Model,
    order: Order,
    limit: usize,
    run: Run<'_>,
) -> Result<Top<'m>, Error> {
    let options = TopOptions { order: Some(order), limit: Some(limit), ..TopOptions::default() };
    top_with(model, &options, run)
}

/// As [`top`], with a choice of ranking, and filters.
pub fn top_with<'m>(
    model: &'m Model,
    options: &TopOptions,
    run: Run<'_>,
) -> Result<Top<'m>, Error> {
    let is_by_count = options.by == Ranking::Count;
    let order =
        model.order_or_own(options.order.or(Order::new(if is_by_count { 1 } else { 2 })))?;
    let length = order.get();
    let mut best = BestRows::new(model, options.limit.unwrap_or(usize::MAX));
    best.min_count = options.min_count.max(1);
    best.skips_punctuation = options.no_punctuation;
    match (options.by, length) {
        (Ranking::Count, _) => walk(model, &vec![Slot::AnyWord; length], run, &mut best)?,
        (Ranking::Pmi, 2..) => rank_by_pmi(model, length, run, &mut best)?,
        (Ranking::LogLikelihood, 2 | 3) => rank_by_log_likelihood(model, length, run, &mut best)?,
        (by, _) => return Err(Error::RankingOrder { by, order }),
    }
    let dropped_up_to = best.dropped_up_to(length, is_by_count);
    let top = Top { order: length, top: best.into_rows(is_by_count), dropped_up_to };
    model.check()?;
    Ok(top)
}
