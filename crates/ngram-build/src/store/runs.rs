//! Spilling a *run* of a stream's pages at a time, while its writer goes on, and loading it again
//! before its reader needs it.
//!
//! A disk takes a run for little more than the price of one page, so runs can use direct I/O,
//! which bypasses the page cache. That makes a billion words in 2 GB build in a fifth less time.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::path::Path;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use ngram_core::raw::parallel::lock;

use super::pool::PagePool;
use super::spill::SpillFiles;
use crate::error::Result;

/// The most runs that are on their way to the disk. A further one makes its writer wait.
pub(super) const MAX_WRITES: usize = 8;
/// They mostly wait for the disk, which is fastest with several transfers in hand.
const THREADS: usize = 3;

/// The pages of one run.
pub(super) type Run<'a> = Vec<&'a mut [u8]>;

/// The runs on disk, and those on their way.
pub(super) struct Runs<'a> {
    pub(super) files: SpillFiles,
    pub(super) pages_per_run: usize,
    state: Mutex<State<'a>>,
    has_queued: Condvar,
    has_moved: Condvar,
}

#[derive(Default)]
struct State<'a> {
    queue: VecDeque<Transfer<'a>>,
    /// The slots whose runs are not written yet.
    unwritten: Vec<u64>,
    /// The runs that have been read, by slot.
    arrived: HashMap<u64, Run<'a>>,
    /// Once a transfer has failed, so does every wait.
    failure: Option<io::Error>,
    is_stopped: bool,
}

struct Transfer<'a> {
    is_write: bool,
    slot: u64,
    run: Run<'a>,
}

impl<'a> Runs<'a> {
    /// The first `cached_bytes` of the files go through the system's cache.
    pub(super) fn new(
        folder: &Path,
        page_bytes: usize,
        pages_per_run: usize,
        cached_bytes: u64,
    ) -> Runs<'a> {
        Runs {
            files: SpillFiles::new(folder, (page_bytes * pages_per_run) as u64, cached_bytes),
            pages_per_run,
            state: Mutex::default(),
            has_queued: Condvar::new(),
            has_moved: Condvar::new(),
        }
    }

    /// Runs `body` beside threads that do the transfers. Without them, whoever waits for one does it.
    pub(super) fn with_threads<R>(
        &self,
        pool: &Mutex<PagePool<'a>>,
        body: impl FnOnce() -> R,
    ) -> R {
        lock(&self.state).is_stopped = false;
        thread::scope(|scope| {
            let _stop = StopOnDrop(self);
            for _ in 0..THREADS {
                let serve =
                    || drop(self.work_until(pool, &self.has_queued, |state| state.is_stopped));
                // Where the system refuses a thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, serve);
            }
            body()
        })
    }

    /// Starts writing `run`, whose pages then leave the cache. Returns its slot.
    pub(super) fn start_writing(&self, run: Run<'a>, pool: &Mutex<PagePool<'a>>) -> Result<u64> {
        let mut state = self.wait_until(pool, |state| state.unwritten.len() < MAX_WRITES)?;
        let slot = self.files.claim();
        state.unwritten.push(slot);
        state.queue.push_back(Transfer { is_write: true, slot, run });
        drop(state);
        self.has_queued.notify_one();
        Ok(slot)
    }

    /// Starts reading the run in `slot` into the cache.
    pub(super) fn start_reading(&self, slot: u64, pool: &Mutex<PagePool<'a>>) -> Result<()> {
        let run = lock(pool).allocate_cached(self.pages_per_run)?;
        let mut state = self.wait_until(pool, |state| !state.unwritten.contains(&slot))?;
        // A read is waited for sooner than a write.
        let first_write = state.queue.partition_point(|transfer| !transfer.is_write);
        state.queue.insert(first_write, Transfer { is_write: false, slot, run });
        drop(state);
        self.has_queued.notify_one();
        Ok(())
    }

    /// Waits for a run that is being read, and frees its slot.
    pub(super) fn finish_reading(&self, slot: u64, pool: &Mutex<PagePool<'a>>) -> Result<Run<'a>> {
        let mut state = self.wait_until(pool, |state| state.arrived.contains_key(&slot))?;
        let run = state.arrived.remove(&slot).expect("it has arrived");
        self.files.free(slot);
        Ok(run)
    }

    fn wait_until(
        &self,
        pool: &Mutex<PagePool<'a>>,
        is_ready: impl Fn(&State<'a>) -> bool,
    ) -> Result<MutexGuard<'_, State<'a>>> {
        let is_over = |state: &State<'a>| state.failure.is_some() || is_ready(state);
        let state = self.work_until(pool, &self.has_moved, is_over);
        match &state.failure {
            None => Ok(state),
            Some(cause) => Err(self.files.failure(copy_of(cause))),
        }
    }

    /// Does queued transfers, and waits for `signal` while there are none, until it `is_over`.
    fn work_until(
        &self,
        pool: &Mutex<PagePool<'a>>,
        signal: &Condvar,
        is_over: impl Fn(&State<'a>) -> bool,
    ) -> MutexGuard<'_, State<'a>> {
        let mut state = lock(&self.state);
        while !is_over(&state) {
            state = match state.queue.pop_front() {
                None => signal.wait(state).unwrap_or_else(PoisonError::into_inner),
                Some(transfer) => {
                    drop(state);
                    self.perform(transfer, pool);
                    self.has_moved.notify_all();
                    lock(&self.state)
                }
            };
        }
        state
    }

    fn perform(&self, transfer: Transfer<'a>, pool: &Mutex<PagePool<'a>>) {
        let Transfer { is_write, slot, mut run } = transfer;
        let outcome = match is_write {
            true => self.files.write(slot, &run.iter().map(|page| &**page).collect::<Vec<_>>()),
            false => self.files.read(slot, &mut run),
        };
        if is_write {
            lock(pool).free_cached(run.drain(..));
        }
        let mut state = lock(&self.state);
        match outcome {
            Err(cause) => state.failure = Some(cause),
            Ok(()) if is_write => state.unwritten.retain(|&other| other != slot),
            Ok(()) => drop(state.arrived.insert(slot, run)),
        }
    }
}

fn copy_of(error: &io::Error) -> io::Error {
    error.raw_os_error().map_or_else(|| error.kind().into(), io::Error::from_raw_os_error)
}

/// Ends the threads, even after a panic.
struct StopOnDrop<'r, 'a>(&'r Runs<'a>);

impl Drop for StopOnDrop<'_, '_> {
    fn drop(&mut self) {
        lock(&self.0.state).is_stopped = true;
        self.0.has_queued.notify_all();
    }
}
