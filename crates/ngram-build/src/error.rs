//! Why a build can fail.

use std::io;
use std::path::PathBuf;

/// An error whose message names the cause and the remedy. After any of them, the file that was at
/// the output path is untouched.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An option has a wrong value, or options contradict each other.
    #[error("{0}")]
    Usage(String),
    /// A text input could not be read.
    #[error(transparent)]
    Input(#[from] ngram_input::Error),
    /// A model among the inputs could not be read.
    #[error(transparent)]
    Model(#[from] ngram_core::Error),
    /// The inputs cannot make a model: they are empty, past a limit, or do not merge exactly.
    #[error("{0}")]
    Corpus(String),
    /// The bound on memory is too small for this corpus.
    #[error(
        "{} MiB of memory is too little for {what}: pass --memory {}M or more",
        bound >> 20, enough >> 20
    )]
    Memory {
        /// The bound, in bytes.
        bound: u64,
        /// A bound that would do.
        enough: u64,
        /// What does not fit.
        what: String,
    },
    /// The system refused to reserve memory.
    #[error("cannot reserve memory: {0}; pass a smaller --memory")]
    Reserve(io::Error),
    /// The model could not be written.
    #[error("cannot write {}: {cause}; choose a folder that exists, is writable and has room", path.display())]
    Output {
        /// The output path.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A temporary file could not be written or read.
    #[error(
        "cannot use temporary files in {}: {cause}; pass a writable --temp-dir with enough room, or \
         a larger --memory",
        folder.display()
    )]
    Temporary {
        /// Their folder.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The [`Observer`](crate::Observer) asked to stop.
    #[error("the build was interrupted")]
    Cancelled,
}

impl Error {
    /// Whether the call was wrong, rather than the inputs or the machine.
    pub fn is_usage(&self) -> bool {
        match self {
            Error::Input(error) => error.is_usage(),
            _ => matches!(self, Error::Usage(_)),
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl From<ngram_core::raw::NoMemory> for Error {
    fn from(error: ngram_core::raw::NoMemory) -> Error {
        Error::Reserve(error.0)
    }
}

impl From<ngram_core::Cancelled> for Error {
    fn from(_: ngram_core::Cancelled) -> Error {
        Error::Cancelled
    }
}
