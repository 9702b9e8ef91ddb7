//! The memory and the temporary files that some inputs need, beyond the reader's few MiB.

use std::cell::Cell;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use ngram_text::option_name::option;

use crate::Error;

/// What a [`Reader`](crate::Reader) may use. By default that is `TMPDIR`, and any memory.
#[derive(Clone, Default)]
pub struct Limits {
    /// The folder for temporary files.
    pub temp_dir: Option<PathBuf>,
    /// Asked whether the reader may hold this many bytes in all, for the windows of
    /// decompressors, long rows and the like. A refusal ends the reading with an error that has
    /// [`Error::wanted_bytes`].
    pub allows: Option<Arc<dyn Fn(u64) -> bool + Send + Sync>>,
}

/// Memory is asked for in steps of this size; less is not worth asking for.
const STEP: u64 = 1 << 20;

/// One reading thread's account against its [`Limits`].
#[derive(Default)]
pub(crate) struct Resources {
    limits: Limits,
    held: Cell<u64>,
    /// The most that the open claims may grow to.
    wanted: Cell<u64>,
    /// A decoder wraps an error of its input in one of its own, so the refusal itself waits here.
    refusal: Cell<Option<Error>>,
}

impl Resources {
    pub fn new(limits: Limits) -> Rc<Self> {
        Rc::new(Self { limits, ..Self::default() })
    }

    /// An empty claim on memory. `what` names its use in the error.
    pub fn claim(self: &Rc<Self>, what: &'static str) -> Claim {
        Claim { resources: Rc::clone(self), what, held: 0, wanted: 0 }
    }

    /// Whether there is a bound on memory.
    pub fn is_bounded(&self) -> bool {
        self.limits.allows.is_some()
    }

    /// The refusal that led to `error`, if one did; else `error`.
    pub fn explain(&self, error: Error) -> Error {
        self.refusal.take().unwrap_or(error)
    }

    pub fn temp_dir(&self) -> PathBuf {
        self.limits.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }

    pub fn temporary_failed(&self, cause: impl Into<Error>) -> Error {
        let setting =
            if self.limits.temp_dir.is_some() { option("temp_dir") } else { "TMPDIR".into() };
        let folder = self.temp_dir();
        cause.into().in_file(format_args!("a temporary file in {} ({setting})", folder.display()))
    }
}

/// Memory that is accounted for until this is dropped.
pub(crate) struct Claim {
    resources: Rc<Resources>,
    what: &'static str,
    held: u64,
    wanted: u64,
}

impl Claim {
    /// Grows to `bytes`. `most` is what it may come to, for the error to name.
    pub fn raise(&mut self, bytes: u64, most: u64) -> io::Result<()> {
        let resources = &*self.resources;
        let wanted = most.max(bytes).next_multiple_of(STEP).max(self.wanted);
        resources
            .wanted
            .set(resources.wanted.get() + wanted - std::mem::replace(&mut self.wanted, wanted));
        if bytes <= self.held.max(STEP) {
            return Ok(());
        }
        let held = bytes.next_multiple_of(STEP);
        let total = resources.held.get() + held - self.held;
        if resources.limits.allows.as_ref().is_some_and(|allows| !allows(total)) {
            resources.refusal.set(Some(Error::memory(self.what, resources.wanted.get())));
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        resources.held.set(total);
        self.held = held;
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.resources.held.update(|held| held - self.held);
        self.resources.wanted.update(|wanted| wanted - self.wanted);
    }
}
