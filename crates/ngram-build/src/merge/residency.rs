//! Reading a mapped model without letting much of it stay resident.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ngram_core::{Model, Observer};

use crate::error::{Error, Result};
use crate::memory::MemoryBudget;
use crate::memory::system::mapped_bytes;

/// The nodes that a thread reads between two checks of how much is resident.
const NODES_PER_CHECK: usize = 1 << 16;

/// How many bytes of mapped files the process may have resident before a model's are released.
pub(crate) fn max_mapped_bytes(budget: MemoryBudget) -> u64 {
    // The other half of the allowance is for what is touched between two checks.
    mapped_bytes().unwrap_or(0) + budget.mapped_model_bytes() / 2
}

/// One thread's use of a model whose resident pages are kept within a bound.
pub(crate) struct BoundedModel<'m> {
    pub(crate) model: &'m Model,
    max_mapped_bytes: u64,
    observer: &'m dyn Observer,
    /// Only one thread counts. It is atomic so that several can use the model as an observer.
    nodes_since_check: AtomicUsize,
}

impl<'m> BoundedModel<'m> {
    pub(crate) fn new(model: &'m Model, max_mapped_bytes: u64, observer: &'m dyn Observer) -> Self {
        BoundedModel { model, max_mapped_bytes, observer, nodes_since_check: AtomicUsize::new(0) }
    }

    /// Compares the whole model with its checksums.
    pub(crate) fn verify(&self) -> Result<()> {
        Ok(self.model.verify_with(self)?)
    }

    /// To be called after reading `nodes` nodes. Now and then it releases pages, and lets the
    /// observer cancel.
    #[inline]
    pub(crate) fn note_nodes_read(&self, nodes: usize) -> Result<()> {
        let nodes = self.nodes_since_check.load(Relaxed) + nodes;
        self.nodes_since_check.store(nodes, Relaxed);
        if nodes >= NODES_PER_CHECK {
            self.nodes_since_check.store(0, Relaxed);
            self.release_if_over_bound();
            self.observer.check()?;
        }
        Ok(())
    }

    fn release_if_over_bound(&self) {
        if self.model.bytes() > self.max_mapped_bytes / 2
            && mapped_bytes().is_none_or(|bytes| bytes > self.max_mapped_bytes)
        {
            self.model.release_pages();
        }
    }

    /// The error for n-grams that contradict each other.
    #[cold]
    pub(crate) fn damaged(&self) -> Error {
        self.model.damaged("n-grams").into()
    }
}

/// For the calls of ngram-core that read much of the model.
impl Observer for BoundedModel<'_> {
    fn advance(&self, _amount: u64) {
        self.release_if_over_bound();
    }

    fn is_cancelled(&self) -> bool {
        self.observer.is_cancelled()
    }
}
