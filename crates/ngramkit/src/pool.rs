//! Working memory that calls borrow in turn.

use std::sync::Mutex;

/// Holds as many values as have been in use at once.
///
/// It never waits for its lock, but makes a new value instead. So a fork that strands the lock, or a
/// signal handler that calls in again, cannot hang a call.
#[derive(Default)]
pub(crate) struct Pool<T> {
    /// Boxed, since a value is large and moves twice in each call.
    idle: Mutex<Vec<Box<T>>>,
}

impl<T: Default> Pool<T> {
    #[inline]
    pub(crate) fn lend<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let kept = self.idle.try_lock().ok().and_then(|mut idle| idle.pop());
        let mut value = kept.unwrap_or_default();
        let result = work(&mut value);
        if let Ok(mut idle) = self.idle.try_lock() {
            idle.push(value);
        }
        result
    }
}
