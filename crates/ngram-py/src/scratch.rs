//! Working memory that each thread keeps between calls.

use std::cell::Cell;
use std::thread::LocalKey;

pub type Scratch<T> = Cell<Option<Box<T>>>;

/// Lends this thread's value to `work`. It is taken out meanwhile, since a signal handler may call
/// the package again on the same thread.
pub fn with<T: Default, R>(
    key: &'static LocalKey<Scratch<T>>,
    work: impl FnOnce(&mut T) -> R,
) -> R {
    let mut value = key.take().unwrap_or_default();
    let result = work(&mut value);
    key.set(Some(value));
    result
}
