//! What can go wrong in opening a model or choosing how to read it.

use std::io;
use std::path::PathBuf;

/// An error whose message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file could not be opened or mapped.
    #[error("cannot open {}: {cause}", path.display())]
    Io {
        /// The model's path.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is no model, a damaged one, or one of a newer format.
    #[error("{} {problem}", path.display())]
    Format {
        /// The model's path.
        path: PathBuf,
        /// What the file is, and what to do about it.
        problem: String,
    },
    /// An option does not suit this model.
    #[error("{0}")]
    Usage(String),
    /// The smoothing options were refused.
    #[error(transparent)]
    Smoothing(#[from] crate::SmoothingError),
}
