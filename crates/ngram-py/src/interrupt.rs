//! Long work without the GIL, which Ctrl-C stops.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use ngramkit::Observer;
use ngramkit::query::Run;
use pyo3::prelude::*;

use crate::errors::warn;

/// How often signal handlers get to run. Each time may wait some milliseconds for the GIL.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Tells the libraries to stop once the calling thread has met an exception.
pub struct Interrupt {
    caller: ThreadId,
    started: Instant,
    /// The intervals that had passed at the last look for signals.
    looked: AtomicU32,
    raised: OnceLock<PyErr>,
    notes: Mutex<Vec<String>>,
}

impl Interrupt {
    /// For a call from this thread.
    pub fn new() -> Interrupt {
        Interrupt {
            caller: thread::current().id(),
            started: Instant::now(),
            looked: AtomicU32::new(0),
            raised: OnceLock::new(),
            notes: Mutex::default(),
        }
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

    /// Raises the exception that stopped the work, if any, or else gives its notes as warnings.
    pub fn finish(&self, py: Python<'_>) -> PyResult<()> {
        if let Some(error) = self.raised.get() {
            return Err(error.clone_ref(py));
        }
        warn(py, std::mem::take(&mut *self.notes.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn run(&self, threads: Option<usize>) -> Run<'_> {
        Run { threads, observer: self }
    }
}

impl Observer for Interrupt {
    fn is_cancelled(&self) -> bool {
        self.is_raised()
    }

    fn note(&self, note: &str) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(note.to_owned());
    }
}

/// Runs `work` on this thread, which must keep asking the [`Interrupt`].
pub fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(&Interrupt) -> PyResult<T> + Send,
) -> PyResult<T> {
    let interrupt = Interrupt::new();
    let result = py.detach(|| work(&interrupt));
    interrupt.finish(py).and(result)
}
