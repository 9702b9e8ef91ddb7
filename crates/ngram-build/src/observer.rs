//! Watching a build, and stopping it.

use crate::error::{Error, Result};

/// A stage of a build. They come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Reading text. Progress is in bytes of input. Nothing is on disk under any name yet.
    Reading,
    /// Counting n-grams and writing the file. Progress is in steps of about equal length. It is
    /// announced before the partial file is made, and again once the steps are known.
    Counting,
}

/// Follows a build, from any of its threads. `()` does nothing.
pub trait Observer: Sync {
    /// A stage begins, with the progress that it will make if that is known.
    fn stage(&self, _stage: Stage, _total: Option<u64>) {}

    /// The stage has gone on by `amount`.
    fn advance(&self, _amount: u64) {}

    /// Asked many times a second; true ends the build with [`Error::Cancelled`].
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Observer for () {}

pub(crate) fn check(observer: &dyn Observer) -> Result<()> {
    if observer.is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
}
