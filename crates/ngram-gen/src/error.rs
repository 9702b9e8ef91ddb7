//! Why there is no sample.

use std::io;

/// An error whose message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The options are out of range, contradict each other, or do not suit the model.
    #[error("{0}")]
    Usage(String),
    /// The phrase to include has a word that the model lacks.
    #[error(
        "--include needs the word \"{0}\", which the model lacks: check its spelling and letter \
         case, or choose another"
    )]
    UnknownWord(String),
    /// No sample that meets the limits was found.
    #[error("{0}")]
    Unmet(String),
    /// The check given to [`Generator::cancel_when`](crate::Generator::cancel_when) said to stop.
    #[error("generation was cancelled")]
    Cancelled,
    /// The model cannot be read.
    #[error(transparent)]
    Model(ngram_core::Error),
    /// The output cannot be written.
    #[error("cannot write the samples")]
    Write(#[from] io::Error),
}

impl From<ngram_core::Error> for Error {
    fn from(error: ngram_core::Error) -> Error {
        match error {
            usage if usage.is_usage() => Error::Usage(usage.to_string()),
            other => Error::Model(other),
        }
    }
}
