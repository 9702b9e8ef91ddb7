//! The largest model of counts that cut-offs bring within a size.
//!
//! An n-gram takes less than half the room as a count that it does as probabilities. So a model that
//! has to shrink only a little often loses less by cut-offs than by pruning on relative entropy.

use std::path::Path;

use ngram_core::raw::parallel::thread_count;
use ngram_core::{Model, Observer, Settings};

use crate::backoff::temporary_model;
use crate::error::Result;
use crate::memory::{MemoryBudget, TokenizerMemory};
use crate::output::Destination;
use crate::reduce::{Spared, reduce};
use crate::store::{PageMemory, PageStore};

/// Higher cut-offs lose to pruning on relative entropy, and are not tried.
const HIGHEST_CUT_OFF: u64 = 3;
/// The search for a size ends this near to it.
const TOLERANCE: f64 = 0.02;
/// A model that leaves more than this share of the size unused does not meet it.
const MAX_SHORTFALL: f64 = 0.05;

pub(crate) struct CutOffSearch<'a> {
    pub(crate) max_size: u64,
    pub(crate) temp_dir: &'a Path,
    pub(crate) memory: Option<u64>,
    pub(crate) threads: Option<usize>,
    pub(crate) observer: &'a dyn Observer,
}

impl CutOffSearch<'_> {
    /// Raises the cut-offs of `whole`, which is too large, a step at a time. `None` if no step
    /// gives a model near the size.
    pub(crate) fn run(&self, whole: &Model) -> Result<Option<Model>> {
        let order = whole.order().get();
        let mut too_large = whole.clone();
        for (ngram_length, cut_off) in steps(order) {
            let mut settings = too_large.settings().clone();
            if settings.threshold(ngram_length) >= cut_off {
                continue;
            }
            settings.prune.resize(order, 0);
            settings.prune[ngram_length - 1] = cut_off;
            let smaller = self.reduced(&too_large, &settings, Spared::NONE)?;
            if smaller.bytes() <= self.max_size {
                let filled = self.fill(&too_large, smaller, ngram_length)?;
                let least_bytes = self.max_size as f64 * (1.0 - MAX_SHORTFALL);
                return Ok((filled.bytes() as f64 >= least_bytes).then_some(filled));
            }
            too_large = smaller;
        }
        Ok(None)
    }

    /// Spares as many contexts the last step as there is room for. That step dropped n-grams of
    /// `ngram_length` tokens from `too_large`, and gave `fitting`.
    fn fill(&self, too_large: &Model, mut fitting: Model, ngram_length: usize) -> Result<Model> {
        let mut fitting_contexts = 0;
        let mut too_many = too_large.levels()[ngram_length - 2].len() + 1;
        let mut contexts = too_many - 1;
        while (fitting.bytes() as f64) < self.max_size as f64 * (1.0 - TOLERANCE)
            && contexts > fitting_contexts
        {
            let spared = Spared { ngram_length, contexts };
            let larger = self.reduced(too_large, fitting.settings(), spared)?;
            if larger.bytes() <= self.max_size {
                fitting_contexts = contexts;
                fitting = larger;
            } else {
                too_many = contexts;
            }
            contexts = fitting_contexts.midpoint(too_many);
        }
        Ok(fitting)
    }

    fn reduced(&self, model: &Model, settings: &Settings, spared: Spared) -> Result<Model> {
        let threads = thread_count(self.threads);
        let tokenizer = TokenizerMemory::of(&settings.text);
        let budget = MemoryBudget::new(self.memory, threads, true, tokenizer)?;
        let mut pages = PageMemory::new(budget);
        let store = &PageStore::new(&mut pages, self.temp_dir)?;
        let write = |path: &Path| {
            let destination = Destination::prepare(path, &[])?;
            reduce(model, settings, spared, budget, store, destination, self.observer).map(drop)
        };
        Ok(temporary_model(self.temp_dir, write)?.0)
    }
}

/// Each length of n-gram with its next cut-off, from the longest down. Bigrams are worth the most, and
/// stay one behind: at order 3, the steps give `0,0,1`, `0,0,2`, `0,1,2`, `0,1,3` and `0,2,3`.
fn steps(order: usize) -> impl Iterator<Item = (usize, u64)> {
    (1..=HIGHEST_CUT_OFF).flat_map(move |cut_off| {
        (2..=order).rev().map(move |length| (length, cut_off - u64::from(length == 2)))
    })
}
