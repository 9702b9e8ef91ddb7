//! A whole back-off model in plain arrays, which mixing and pruning work on.
//!
//! Each node knows its suffix, so a lower order's probability is one read away, and no step needs
//! a search.

mod entropy;
mod frequencies;
mod load;
mod mix;
mod prune;

use std::ops::Range;

use ngram_core::text::TextRules;
use ngram_core::{Order, Settings};

pub(crate) use self::entropy::cross_entropies;
pub(crate) use self::mix::mix;
pub(crate) use self::prune::Pruner;
use crate::Output;
use crate::error::{Error, Result};
use crate::import::unigrams::Unigrams;
use crate::resources::Resources;
use crate::spool::PageStore;
use crate::stored::{NodeColumns, StoredWriter};
use crate::values::{LOG10_MISSING_UNKNOWN, LOG10_NEVER, Values, from_log10, to_log10};

/// Less probability than this is lost in the rounding of an ARPA file's numbers.
const ROUNDING: f64 = 1e-7;

pub(crate) struct PlainModel {
    /// Those with the ids from 1 on.
    words: Vec<Box<str>>,
    /// The first has a node for each id.
    levels: Vec<PlainLevel>,
}

#[derive(Default)]
struct PlainLevel {
    values: Vec<Values>,
    /// Each node's suffix, in the level below. Empty in the first level.
    suffixes: Vec<u32>,
    /// For each node of the level below, where its children end in this one.
    family_ends: Vec<u32>,
}

impl PlainLevel {
    /// The children of `parent`, a node of the level below.
    #[inline]
    fn family(&self, parent: usize) -> Range<usize> {
        let start = parent.checked_sub(1).map_or(0, |before| self.family_ends[before]);
        start as usize..self.family_ends[parent] as usize
    }

    /// Each node of the level below, with its children.
    fn families(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        (0..self.family_ends.len()).map(|parent| (parent, self.family(parent)))
    }

    fn end_family(&mut self) -> Result<()> {
        let end = u32::try_from(self.values.len()).ok().filter(|&end| end < u32::MAX);
        self.family_ends.push(end.ok_or_else(too_many_ngrams)?);
        Ok(())
    }
}

fn too_many_ngrams() -> Error {
    Error::TooLarge("mixing and pruning take at most 4 billion n-grams of each order".into())
}

impl PlainModel {
    /// The memory of a node.
    pub(crate) const BYTES_PER_NGRAM: u64 = 16;

    pub(crate) fn len(&self) -> u64 {
        self.levels.iter().map(|level| level.values.len() as u64).sum()
    }

    pub(crate) fn unigram_count(&self) -> u64 {
        self.levels[0].values.len() as u64
    }

    fn unknown(&self) -> usize {
        self.words.len() + 1
    }

    fn start(&self) -> usize {
        self.words.len() + 2
    }

    /// Gives each blank the probability that scoring would, which makes it an n-gram like the others.
    fn fill_blanks(&mut self) {
        let unknown = self.unknown();
        let start = self.start();
        let unigrams = &mut self.levels[0].values;
        for (id, missing) in [(unknown, LOG10_MISSING_UNKNOWN), (start, LOG10_NEVER)] {
            if unigrams[id].is_blank() {
                unigrams[id].log10_probability = missing;
            }
        }
        if unigrams[0].is_blank() {
            unigrams[0].log10_probability = unigrams[unknown].log10_probability;
        }
        for index in 1..self.levels.len() {
            let (below, level) = self.below_and_level(index);
            for parent in 0..level.family_ends.len() {
                for child in level.family(parent) {
                    if level.values[child].is_blank() {
                        let lower = below.values[level.suffixes[child] as usize].log10_probability;
                        level.values[child].log10_probability =
                            (lower + below.values[parent].log10_backoff).min(0.0);
                    }
                }
            }
        }
    }

    fn below_and_level(&mut self, index: usize) -> (&mut PlainLevel, &mut PlainLevel) {
        let (lower, higher) = self.levels.split_at_mut(index);
        (&mut lower[index - 1], &mut higher[0])
    }

    /// For each level, which of its nodes end with the token `id`.
    fn ends_with(&self, id: usize) -> Vec<Vec<bool>> {
        let mut flags: Vec<Vec<bool>> = vec![(0..=self.start()).map(|own| own == id).collect()];
        for (index, level) in self.levels[1..].iter().enumerate() {
            flags
                .push(level.suffixes.iter().map(|&suffix| flags[index][suffix as usize]).collect());
        }
        flags
    }

    /// Calls `adjust` for each context, from the shortest up, with its own values, those of its
    /// children, the children's total probability, and their total after the context's suffix.
    /// The start marker is never predicted, and is left out of both.
    fn for_each_context(&mut self, mut adjust: impl FnMut(&mut Values, &mut [Values], f64, f64)) {
        let is_start = self.ends_with(self.start());
        for (index, is_start) in is_start.iter().enumerate().skip(1) {
            let (below, level) = self.below_and_level(index);
            let lower: Vec<f64> =
                below.values.iter().map(|values| from_log10(values.log10_probability)).collect();
            for parent in 0..level.family_ends.len() {
                let family = level.family(parent);
                let mut own_total = 0.0;
                let mut lower_total = 0.0;
                for child in family.clone().filter(|&child| !is_start[child]) {
                    own_total += from_log10(level.values[child].log10_probability);
                    lower_total += lower[level.suffixes[child] as usize];
                }
                adjust(
                    &mut below.values[parent],
                    &mut level.values[family],
                    own_total,
                    lower_total,
                );
            }
        }
    }

    /// Gives each context the back-off weight with which its probabilities sum to 1. Where rounding
    /// hides what is left for it, the weight stays as it is.
    fn recompute_backoffs(&mut self) {
        self.for_each_context(|context, _, own_total, lower_total| {
            if own_total.max(lower_total) < 1.0 - ROUNDING {
                context.log10_backoff = to_log10((1.0 - own_total) / (1.0 - lower_total));
            }
        });
    }

    pub(crate) fn write(
        &self,
        rules: &TextRules,
        quantize: Option<u8>,
        out: &mut dyn Output,
        resources: &Resources<'_>,
    ) -> Result<()> {
        /// The parents whose children are handed to the writer at a time.
        const PARENTS: usize = 1 << 12;
        let plan = resources.plan(self.len() * PlainModel::BYTES_PER_NGRAM);
        let store = PageStore::new(&plan, resources);
        let order = Order::new(self.levels.len()).expect("it came from a model");
        let unigrams =
            Unigrams { words: self.words.clone(), values: self.levels[0].values.clone() };
        let settings = Settings::complete(order, rules);
        let mut writer =
            StoredWriter::new(out, settings, &unigrams, quantize, &store, plan.threads)?;
        for (below, level) in self.levels.iter().zip(&self.levels[1..]) {
            for first in (0..below.values.len()).step_by(PARENTS) {
                let mut columns = NodeColumns::default();
                for parent in first..below.values.len().min(first + PARENTS) {
                    let family = level.family(parent);
                    columns.parents_children.push(family.len() as u32);
                    let first_sibling = below.first_sibling_of_suffixes(parent);
                    for child in family.clone() {
                        columns.push(
                            level.suffixes[child] - first_sibling,
                            child == family.start,
                            level.values[child],
                        );
                    }
                }
                writer.append(&columns)?;
            }
            writer.end_level(resources.observer)?;
        }
        writer.finish(resources.observer)
    }
}

impl PlainLevel {
    /// The suffixes of the children of `node` are siblings in this level. This is where their family
    /// begins, from which keys are counted.
    #[inline]
    fn first_sibling_of_suffixes(&self, node: usize) -> u32 {
        self.suffixes.get(node).map_or(0, |&suffix| self.family(suffix as usize).start as u32)
    }
}
