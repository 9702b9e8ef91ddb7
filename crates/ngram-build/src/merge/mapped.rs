//! Reading a model without letting much of it stay resident.

use std::cell::Cell;

use ngram_core::Model;

use crate::Observer;
use crate::error::{Error, Result};
use crate::system::mapped_bytes;

/// The nodes that a thread reads between two looks at how much of the model is resident.
const NODES_PER_LOOK: usize = 1 << 16;

/// One thread's use of a model whose resident pages are kept within an allowance.
pub(super) struct Mapped<'m> {
    pub(super) model: &'m Model,
    /// The mapped bytes of the process above which the model's are released.
    ceiling: u64,
    observer: &'m dyn Observer,
    unlooked: Cell<usize>,
}

impl<'m> Mapped<'m> {
    pub(super) fn new(model: &'m Model, ceiling: u64, observer: &'m dyn Observer) -> Mapped<'m> {
        Mapped { model, ceiling, observer, unlooked: Cell::new(0) }
    }

    /// To be called after reading `nodes` nodes.
    pub(super) fn pause(&self, nodes: usize) -> Result<()> {
        self.unlooked.update(|unlooked| unlooked + nodes);
        if self.unlooked.get() >= NODES_PER_LOOK {
            self.unlooked.set(0);
            self.trim();
        }
        Ok(self.observer.check()?)
    }

    /// The error for n-grams that contradict each other.
    #[cold]
    pub(super) fn damaged(&self) -> Error {
        self.model.damaged("n-grams").into()
    }

    pub(super) fn trim(&self) {
        if self.model.bytes() > self.ceiling / 2
            && mapped_bytes().is_none_or(|bytes| bytes > self.ceiling)
        {
            self.model.release_pages();
        }
    }
}
