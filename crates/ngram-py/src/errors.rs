//! The libraries' errors as Python's ordinary exceptions, and their notes as warnings.

use std::ffi::CString;
use std::io;

use ngramkit::{Error, ErrorKind};
use pyo3::exceptions::{
    PyKeyboardInterrupt, PyMemoryError, PyOSError, PyRuntimeError, PyUserWarning, PyValueError,
};
use pyo3::prelude::*;

pyo3::import_exception!(ngramkit, ModelError);

pub trait Raise<T> {
    /// The error as an exception. Making one does not need the GIL.
    fn or_raise(self) -> PyResult<T>;
}

impl<T, E: Into<Error>> Raise<T> for Result<T, E> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| exception(&error.into()))
    }
}

#[cold]
fn exception(error: &Error) -> PyErr {
    let causes =
        std::iter::successors(Some(error as &dyn std::error::Error), |&error| error.source());
    let mut message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    if let Some(cause) = error.io_error() {
        let is_no_path =
            matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename);
        if is_no_path && let Error::Input(error) = error {
            // What was taken for a path may be a whole book.
            if let Some(path) = error.file().filter(|path| path.contains('\n') || path.len() > 255)
            {
                let opening: String = path.chars().take(60).collect();
                message = format!("{opening:?}...: {cause}");
            }
            message += "; check the path, or pass text itself as texts=";
        }
        return system(cause, message);
    }
    match error.kind() {
        ErrorKind::BadModel => ModelError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        ErrorKind::Cancelled => PyKeyboardInterrupt::new_err(message),
        ErrorKind::Internal => PyRuntimeError::new_err(message),
        _ => PyValueError::new_err(message),
    }
}

/// The subclass of `OSError` that suits `cause`.
fn system(cause: &io::Error, message: String) -> PyErr {
    match cause.raw_os_error() {
        // Python chooses the subclass by the number, which is an errno only on Unix.
        Some(errno) if cfg!(unix) => PyOSError::new_err((errno, message)),
        _ => io::Error::new(cause.kind(), message).into(),
    }
}

/// Gives a `UserWarning` for each note, at the line that called the package's Python wrapper.
pub fn warn(py: Python<'_>, notes: impl IntoIterator<Item = impl AsRef<str>>) -> PyResult<()> {
    notes.into_iter().try_for_each(|note| {
        let message = CString::new(note.as_ref().replace('\0', "\\0"))?;
        PyErr::warn(py, &py.get_type::<PyUserWarning>(), &message, 2)
    })
}
