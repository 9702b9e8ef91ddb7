//! The libraries' errors as Python's ordinary exceptions.

use std::error::Error;
use std::io::{self, ErrorKind};

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

pyo3::import_exception!(ngramkit, ModelError);

/// An error that has a Python exception. Making one does not need the GIL.
pub trait Exception {
    fn exception(self) -> PyErr;
}

pub trait Raise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Exception> Raise<T> for Result<T, E> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(E::exception)
    }
}

impl Exception for ngram_core::Error {
    fn exception(self) -> PyErr {
        match &self {
            Self::Io { cause, .. } => system(cause, message(&self)),
            Self::Cancelled => PyKeyboardInterrupt::new_err(message(&self)),
            _ if self.is_usage() => PyValueError::new_err(message(&self)),
            _ => ModelError::new_err(message(&self)),
        }
    }
}

impl Exception for ngram_input::Error {
    fn exception(self) -> PyErr {
        let message = message(&self);
        match self.io_error() {
            Some(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::InvalidFilename) =>
            {
                system(cause, message + "; check the path, or pass text itself as texts=")
            }
            Some(cause) => system(cause, message),
            None if self.wanted_bytes().is_some() => PyMemoryError::new_err(message),
            None => PyValueError::new_err(message),
        }
    }
}

impl Exception for ngram_build::Error {
    fn exception(self) -> PyErr {
        let message = message(&self);
        match self {
            Self::Input(error) => error.exception(),
            Self::Model(error) => error.exception(),
            Self::Memory { .. } | Self::Reserve(_) => PyMemoryError::new_err(message),
            Self::Output { cause, .. } | Self::Temporary { cause, .. } => system(&cause, message),
            Self::Cancelled => PyKeyboardInterrupt::new_err(message),
            _ => PyValueError::new_err(message),
        }
    }
}

impl Exception for ngram_gen::Error {
    fn exception(self) -> PyErr {
        let message = message(&self);
        match self {
            Self::Model(error) if !error.is_usage() => ModelError::new_err(message),
            Self::Write(cause) => system(&cause, message),
            Self::Cancelled => PyKeyboardInterrupt::new_err(message),
            Self::OutOfMemory => PyMemoryError::new_err(message),
            _ => PyValueError::new_err(message),
        }
    }
}

impl Exception for ngram_query::Error {
    fn exception(self) -> PyErr {
        let message = message(&self);
        match self {
            Self::Input(error) => error.exception(),
            Self::Model(error) => error.exception(),
            Self::Output(source) | Self::File { source, .. } => system(&source, message),
            Self::Cancelled => PyKeyboardInterrupt::new_err(message),
            _ => PyValueError::new_err(message),
        }
    }
}

/// The error and its causes.
fn message(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The subclass of `OSError` that suits `cause`.
fn system(cause: &io::Error, message: String) -> PyErr {
    match cause.raw_os_error() {
        // Python chooses the subclass by the number, which is an errno only on Unix.
        Some(errno) if cfg!(unix) => PyOSError::new_err((errno, message)),
        _ => io::Error::new(cause.kind(), message).into(),
    }
}
