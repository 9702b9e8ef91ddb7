//! A table that speeds work up, made once the work done without it would have paid for it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The table, once there is one, and the work done so far. Threads can share it.
pub struct Earned<T> {
    work: AtomicU64,
    value: OnceLock<T>,
}

impl<T> Default for Earned<T> {
    fn default() -> Self {
        Earned { work: AtomicU64::new(0), value: OnceLock::new() }
    }
}

impl<T> Earned<T> {
    /// The table, if it is made.
    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// Counts `work` towards `price`. The one call that reaches it runs `make`. No other call waits
    /// for that, so a forked child cannot hang.
    pub fn earn(&self, work: u64, price: u64, make: impl FnOnce() -> Option<T>) -> Option<&T> {
        let before = self.work.fetch_add(work, Relaxed);
        if before < price && before + work >= price {
            let _ = self.value.set(make()?);
        }
        self.get()
    }
}
