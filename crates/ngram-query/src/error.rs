//! What can go wrong in a query.

use std::io;
use std::path::PathBuf;

/// An error whose message, with its source, names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model is damaged, or an option does not suit it.
    #[error(transparent)]
    Model(#[from] ngram_core::Error),
    /// The text could not be read.
    #[error(transparent)]
    Input(#[from] ngram_input::Error),
    /// The question cannot be put to this model.
    #[error("{0}")]
    Usage(String),
    /// The text has nothing to work on.
    #[error("the text has no tokens: it is empty, or the filters keep nothing")]
    NoTokens,
    /// The caller's writer or callback failed.
    #[error("cannot write the output")]
    Output(#[source] io::Error),
    /// A file could not be written.
    #[error("cannot write {}", path.display())]
    File {
        /// The path that was asked for.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The [`Observer`](crate::Observer) asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Whether the call was wrong, rather than a file or the system.
    pub fn is_usage(&self) -> bool {
        match self {
            Error::Usage(_) => true,
            Error::Model(error) => error.is_usage(),
            Error::Input(error) => error.is_usage(),
            _ => false,
        }
    }
}
