//! Work on several threads whose results are used in order.
//!
//! Threads live for one call, so that the library still works in a forked child.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// More threads than this only take memory.
const MAX_THREADS: usize = 1024;

/// The number of threads to use: `asked`, or all cores, up to 1024.
///
/// ```
/// assert_eq!(ngram_core::raw::parallel::thread_count(Some(usize::MAX)), 1024);
/// ```
pub fn thread_count(asked: Option<usize>) -> usize {
    asked
        .unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from))
        .clamp(1, MAX_THREADS)
}

/// Locks `mutex`, poisoned or not: the panic that poisoned it is already on its way to the caller.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on each item, on a thread for each of `workers`, and passes the results to
/// `consume` in the order of the items. The calling thread serves the first worker.
///
/// At most `ahead` items are taken and not yet consumed, which bounds memory. A result is consumed
/// as soon as those before it are, even while `items` blocks. The error returned is that of the
/// earliest item.
pub fn ordered<T, W: Send, R: Send, E: Send>(
    items: impl Iterator<Item = T> + Send,
    workers: &mut [W],
    ahead: usize,
    work: impl Fn(&mut W, T) -> Result<R, E> + Sync,
    consume: impl FnMut(R) -> Result<(), E> + Send,
) -> Result<(), E> {
    let items = Mutex::new((0, items.fuse()));
    let consume = Mutex::new(consume);
    let queue = Queue {
        state: Mutex::new(QueueState {
            next: 0,
            done: BTreeMap::new(),
            stopped: false,
            error: None,
        }),
        moved: Condvar::new(),
    };
    let serve = |worker: &mut W| {
        let _guard = StopOnPanic(&queue);
        loop {
            let mut source = lock(&items);
            let number = source.0;
            if !queue.wait_for_room(number, ahead.max(1)) {
                return;
            }
            let Some(item) = source.1.next() else { return };
            source.0 += 1;
            drop(source);
            queue.deliver(number, work(worker, item), |result| lock(&consume)(result));
        }
    };
    if let Some((first, rest)) = workers.split_first_mut() {
        thread::scope(|scope| {
            for worker in rest {
                // Where the system refuses a thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, || serve(worker));
            }
            serve(first);
        });
    }
    lock(&queue.state).error.take().map_or(Ok(()), Err)
}

struct Queue<R, E> {
    state: Mutex<QueueState<R, E>>,
    moved: Condvar,
}

struct QueueState<R, E> {
    /// The number of the item that is being consumed, or is to be.
    next: usize,
    done: BTreeMap<usize, Result<R, E>>,
    stopped: bool,
    error: Option<E>,
}

impl<R, E> Queue<R, E> {
    /// Waits until item `number` may start; false if none will.
    fn wait_for_room(&self, number: usize, ahead: usize) -> bool {
        let full = |state: &mut QueueState<R, E>| !state.stopped && number - state.next >= ahead;
        let state = self.moved.wait_while(lock(&self.state), full);
        !state.unwrap_or_else(PoisonError::into_inner).stopped
    }

    /// Files a result, then consumes all that are due, unless another thread is doing so.
    fn deliver(&self, number: usize, result: Result<R, E>, consume: impl Fn(R) -> Result<(), E>) {
        let mut state = lock(&self.state);
        state.stopped |= result.is_err();
        state.done.insert(number, result);
        loop {
            let next = state.next;
            let Some(result) = state.done.remove(&next) else { return };
            drop(state);
            let outcome = result.and_then(&consume);
            state = lock(&self.state);
            match outcome {
                Ok(()) => state.next += 1,
                Err(error) => (state.stopped, state.error) = (true, Some(error)),
            }
            self.moved.notify_all();
        }
    }
}

/// Keeps the other threads from waiting for a result that will never come.
struct StopOnPanic<'a, R, E>(&'a Queue<R, E>);

impl<R, E> Drop for StopOnPanic<'_, R, E> {
    fn drop(&mut self) {
        if thread::panicking() {
            lock(&self.0.state).stopped = true;
            self.0.moved.notify_all();
        }
    }
}
