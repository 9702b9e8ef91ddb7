//! Long work without the GIL, which Ctrl-C stops.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// How often signal handlers get to run. Each time may wait some milliseconds for the GIL.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Tells the libraries to stop once the calling thread has met an exception.
pub struct Interrupt {
    caller: ThreadId,
    started: Instant,
    /// The intervals that had passed at the last look for signals.
    looked: AtomicU32,
    raised: OnceLock<PyErr>,
}

impl Interrupt {
    /// For a call from this thread.
    pub fn new() -> Interrupt {
        let (caller, started) = (thread::current().id(), Instant::now());
        Interrupt { caller, started, looked: AtomicU32::new(0), raised: OnceLock::new() }
    }

    /// Stops the work. False if it was told to stop before.
    pub fn raise(&self, error: PyErr) -> bool {
        self.raised.set(error).is_ok()
    }

    /// Whether to stop. On the calling thread, it runs Python's signal handlers now and then.
    pub fn is_raised(&self) -> bool {
        if self.raised.get().is_none() && thread::current().id() == self.caller {
            let intervals = self.started.elapsed().div_duration_f32(SIGNAL_INTERVAL) as u32;
            if self.looked.swap(intervals, Relaxed) != intervals
                && let Some(Err(error)) = Python::try_attach(|py| py.check_signals())
            {
                self.raise(error);
            }
        }
        self.raised.get().is_some()
    }

    /// The exception that stopped the work, if any.
    pub fn check(&self, py: Python<'_>) -> PyResult<()> {
        self.raised.get().map_or(Ok(()), |error| Err(error.clone_ref(py)))
    }

    pub fn run(&self, threads: Option<usize>) -> ngram_query::Run<'_> {
        ngram_query::Run { threads, observer: self }
    }
}

impl ngram_build::Observer for Interrupt {
    fn is_cancelled(&self) -> bool {
        self.is_raised()
    }
}

/// Runs `work` on this thread, which must keep asking the [`Interrupt`].
pub fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Interrupt) -> PyResult<T> + Send,
) -> PyResult<T> {
    let interrupt = Interrupt::new();
    let result = py.detach(|| work(&interrupt));
    interrupt.check(py).and(result)
}
