//! One error for every call.

use std::io;

use ngram_backoff::Error as BackoffError;
use ngram_build::Error as BuildError;
use ngram_build::cluster::ClusterError;
use ngram_core::Error as ModelError;
use ngram_decode::Error as DecodeError;
use ngram_gen::Error as GenerateError;
use ngram_input::Error as InputError;
use ngram_query::Error as QueryError;

/// The result of a call of this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// An error whose message, with its source, names the cause and the remedy.
///
/// A cause has one variant, whichever call met it: a damaged file is
/// `Error::Model(ModelError::Damaged { .. })` in a merge, a sample and a score alike.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A model could not be opened, is damaged, or does not suit an option.
    #[error(transparent)]
    Model(ModelError),
    /// An ARPA or KenLM file is faulty, a job needs what this kind of model lacks, or importing or
    /// mixing failed.
    #[error(transparent)]
    Backoff(BackoffError),
    /// Text could not be read.
    #[error(transparent)]
    Input(#[from] InputError),
    /// A build failed.
    #[error(transparent)]
    Build(BuildError),
    /// There is no sample.
    #[error(transparent)]
    Generate(GenerateError),
    /// A query failed.
    #[error(transparent)]
    Query(QueryError),
    /// A decoder was given wrong labels, logits or options.
    #[error(transparent)]
    Decode(DecodeError),
    /// An [`Observer`](crate::Observer) asked the call to stop.
    #[error("cancelled")]
    Cancelled,
}

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call is wrong: an option's value, or a job that this model cannot do.
    Usage,
    /// The system refused to read or write a file. [`Error::io_error`] says why.
    Io,
    /// The file is no model, is damaged, was overwritten, or comes from a later release.
    BadModel,
    /// The text is malformed or empty, or the inputs do not go together.
    BadInput,
    /// No sample meets the limits.
    NoSample,
    /// The bound on memory is too small, or the system refused memory.
    OutOfMemory,
    /// An [`Observer`](crate::Observer) asked the call to stop.
    Cancelled,
    /// A fault in ngramkit itself.
    Internal,
}

impl Error {
    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Error::Cancelled => ErrorKind::Cancelled,
            Error::Input(error) if error.kind() == ngram_input::ErrorKind::Internal => {
                ErrorKind::Internal
            }
            _ if self.io_error().is_some() => ErrorKind::Io,
            _ if self.is_out_of_memory() => ErrorKind::OutOfMemory,
            _ if self.is_usage() => ErrorKind::Usage,
            Error::Model(_) => ErrorKind::BadModel,
            Error::Backoff(
                BackoffError::Arpa { .. }
                | BackoffError::KenLm { .. }
                | BackoffError::OtherFormat { .. },
            ) => ErrorKind::BadModel,
            Error::Generate(_) => ErrorKind::NoSample,
            _ => ErrorKind::BadInput,
        }
    }

    /// What the system said, if it refused to read or write.
    pub fn io_error(&self) -> Option<&io::Error> {
        match self {
            Error::Input(error) => error.io_error(),
            Error::Model(ModelError::Io { cause, .. })
            | Error::Backoff(BackoffError::Temporary { cause, .. } | BackoffError::Output(cause))
            | Error::Build(
                BuildError::Output { cause, .. }
                | BuildError::Temporary { cause, .. }
                | BuildError::TokenizerFile { cause, .. }
                | BuildError::Cluster(ClusterError::WorkFile { cause, .. }),
            )
            | Error::Generate(GenerateError::Write(cause))
            | Error::Query(QueryError::Output(cause) | QueryError::File { source: cause, .. }) => {
                Some(cause)
            }
            _ => None,
        }
    }

    fn is_out_of_memory(&self) -> bool {
        match self {
            Error::Input(error) => error.wanted_bytes().is_some(),
            Error::Backoff(BackoffError::Memory { .. } | BackoffError::Reserve(_))
            | Error::Build(BuildError::Memory { .. } | BuildError::Reserve(_))
            | Error::Generate(GenerateError::OutOfMemory) => true,
            _ => false,
        }
    }

    fn is_usage(&self) -> bool {
        match self {
            Error::Model(error) => error.is_usage(),
            Error::Backoff(error) => error.is_usage(),
            Error::Input(error) => error.is_usage(),
            Error::Build(error) => error.is_usage(),
            Error::Generate(error) => error.is_usage(),
            Error::Query(error) => error.is_usage(),
            Error::Decode(_) => true,
            Error::Cancelled => false,
        }
    }
}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Error {
        match error {
            ModelError::Cancelled => Error::Cancelled,
            error => Error::Model(error),
        }
    }
}

impl From<BackoffError> for Error {
    fn from(error: BackoffError) -> Error {
        match error {
            BackoffError::Core(error) => error.into(),
            error => Error::Backoff(error),
        }
    }
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Error {
        match error {
            BuildError::Model(error) => error.into(),
            BuildError::Backoff(error) => error.into(),
            BuildError::Input(error) => error.into(),
            BuildError::Cancelled => Error::Cancelled,
            error => Error::Build(error),
        }
    }
}

impl From<GenerateError> for Error {
    fn from(error: GenerateError) -> Error {
        match error {
            GenerateError::Model(error) => error.into(),
            GenerateError::Cancelled => Error::Cancelled,
            error => Error::Generate(error),
        }
    }
}

impl From<QueryError> for Error {
    fn from(error: QueryError) -> Error {
        match error {
            QueryError::Model(error) => error.into(),
            QueryError::Backoff(error) => error.into(),
            QueryError::Input(error) => error.into(),
            QueryError::Cancelled => Error::Cancelled,
            error => Error::Query(error),
        }
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Error {
        match error {
            DecodeError::Model(error) => error.into(),
            DecodeError::Cancelled => Error::Cancelled,
            error => Error::Decode(error),
        }
    }
}
