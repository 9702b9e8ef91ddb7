//! The memory, threads and temporary folder that a long job may use.

use std::path::{Path, PathBuf};

use ngram_core::Observer;
use ngram_core::raw::parallel::thread_count;

use crate::error::{Error, Result};

const MIB: u64 = 1 << 20;
/// The program itself and the buffers of its input and output.
const FIXED_BYTES: u64 = 24 * MIB;
/// A thread's stack, its chunk of input, and the least that it needs for sorting.
const BYTES_PER_THREAD: u64 = 16 * MIB;
/// Where the caller sets no bound, an import keeps to this if it can, and spills the rest.
const PREFERRED_BYTES: u64 = 2048 * MIB;

pub(crate) struct Resources<'a> {
    /// The bound on resident memory.
    memory: Option<u64>,
    threads: usize,
    pub(crate) temp_dir: PathBuf,
    pub(crate) observer: &'a dyn Observer,
}

/// How a job shares out the memory that is left beside what it holds throughout.
#[derive(Clone, Copy)]
pub(crate) struct MemoryPlan {
    pub(crate) threads: usize,
    pub(crate) page_bytes: usize,
    /// For written pages that wait for their reader. Further ones spill.
    pub(crate) cache_bytes: u64,
    /// How many buckets a thread can fill at once, with an open page for each.
    pub(crate) max_buckets: u64,
    /// For the bucket that a thread is sorting.
    pub(crate) sorting_bytes: u64,
}

/// With about this many buckets, both their open pages and one bucket's rows stay in the CPU's cache.
pub(crate) const PREFERRED_BUCKETS: u64 = 512;

impl<'a> Resources<'a> {
    pub(crate) fn new(
        memory: Option<u64>,
        threads: Option<usize>,
        temp_dir: Option<&Path>,
        observer: &'a dyn Observer,
    ) -> Self {
        let temp_dir = temp_dir.map_or_else(std::env::temp_dir, Path::to_owned);
        Resources { memory, threads: thread_count(threads), temp_dir, observer }
    }

    /// Refuses a job, `what`, that must hold `bytes` at once.
    pub(crate) fn require(&self, bytes: u64, what: impl FnOnce() -> String) -> Result<()> {
        let enough = bytes.saturating_add(FIXED_BYTES + BYTES_PER_THREAD);
        match self.memory {
            Some(bound) if bound < enough => Err(Error::Memory { what: what(), bound, enough }),
            _ => Ok(()),
        }
    }

    /// The plan for a job that holds `held_bytes` throughout.
    pub(crate) fn plan(&self, held_bytes: u64) -> MemoryPlan {
        let available = match self.memory {
            Some(bound) => bound.saturating_sub(FIXED_BYTES + held_bytes).max(BYTES_PER_THREAD),
            None => PREFERRED_BYTES,
        };
        let threads = (available / BYTES_PER_THREAD).min(self.threads as u64);
        let share = available / 4 / threads;
        let page_bytes = 1 << (share / PREFERRED_BUCKETS).clamp(4 << 10, 64 << 10).ilog2();
        MemoryPlan {
            threads: threads as usize,
            page_bytes: page_bytes as usize,
            // With ample memory, the other shares are far more than their stages use.
            cache_bytes: (available / 4).max(available.saturating_sub(PREFERRED_BYTES * 3 / 4)),
            max_buckets: share / page_bytes,
            sorting_bytes: share,
        }
    }

    /// Refuses to sort `bytes` in buckets if `plan` does not allow enough of them.
    pub(crate) fn require_sorting(
        &self,
        plan: &MemoryPlan,
        bytes: u64,
        what: impl FnOnce() -> String,
    ) -> Result<()> {
        let capacity = plan.max_buckets.saturating_mul(plan.sorting_bytes);
        match self.memory {
            Some(bound) if capacity < bytes => {
                // Capacity grows at least in proportion to the memory, up to rounding of the pages.
                let enough = bound.saturating_mul(2 * bytes.div_ceil(capacity));
                Err(Error::Memory { what: what(), bound, enough })
            }
            _ => Ok(()),
        }
    }
}
