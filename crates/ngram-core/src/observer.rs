//! Watching a long call, and stopping it.

/// What a long call is doing. It also tells what its progress is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Reading text, in bytes of input. A build has nothing on disk under any name yet.
    Reading,
    /// Counting n-grams and writing a model, in steps of about equal length. A build announces it
    /// before it makes the partial file, and again once the steps are known.
    Counting,
    /// Converting, mixing or pruning a model, in n-grams if their number is known.
    Converting,
    /// Comparing a model's file with its checksums, in bytes.
    Verifying,
    /// Drawing text, in samples.
    Generating,
    /// A pause in that, with no measure, while a level of the model is decoded into arrays.
    Decoding,
    /// Writing a result, in bytes.
    Writing,
}

/// Follows a long call, from any of its threads. `()` is an observer that does nothing.
pub trait Observer: Sync {
    /// A stage begins, with the progress that it will make if that is known.
    fn stage(&self, _stage: Stage, _total: Option<u64>) {}

    /// The stage has gone on by `amount`.
    fn advance(&self, _amount: u64) {}

    /// Something that the user should hear, such as that part of the input was left out.
    fn note(&self, _note: &str) {}

    /// Asked many times a second by each thread, the calling one included. True ends the call with
    /// an error.
    fn is_cancelled(&self) -> bool {
        false
    }
}

impl Observer for () {}

impl dyn Observer + '_ {
    /// [`Observer::is_cancelled`] as an error, for use with `?`.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }
}

/// An [`Observer`] asked a call to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;
