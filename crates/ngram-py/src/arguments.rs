//! Python values as the types that the libraries take.

use std::path::PathBuf;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

pub type Any<'py> = Bound<'py, PyAny>;

/// The text of a `str`, or of `bytes` in UTF-8.
pub fn text<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<&'a str> {
    if let Ok(string) = value.cast::<PyString>() {
        return string.to_str();
    }
    let bytes = value.cast::<PyBytes>().map_err(|_| wrong_type("str or bytes", value))?.as_bytes();
    str::from_utf8(bytes).map_err(|error| {
        pyo3::exceptions::PyUnicodeDecodeError::new_err_from_utf8(value.py(), bytes, error)
    })
}

/// A `str`, `bytes` or `os.PathLike`.
pub fn path(value: &Bound<'_, PyAny>) -> PyResult<PathBuf> {
    let path: PathBuf = value.py().import("os")?.call_method1("fsdecode", (value,))?.extract()?;
    if path.as_os_str().as_encoded_bytes().contains(&0) {
        return Err(pyo3::exceptions::PyValueError::new_err("a path cannot hold a null byte"));
    }
    Ok(path)
}

/// An iterator over `value`, in which a bare string or path is one item.
pub fn items<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, pyo3::types::PyIterator>> {
    let is_one = value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyBytes>()
        || value.get_type().hasattr("__fspath__")?;
    if is_one {
        pyo3::types::PyTuple::new(value.py(), [value])?.try_iter()
    } else {
        value.try_iter()
    }
}

/// Each of the [`items`] of `value`, converted.
pub fn list<'py, T>(
    value: &Bound<'py, PyAny>,
    convert: impl Fn(Bound<'py, PyAny>) -> PyResult<T>,
) -> PyResult<Vec<T>> {
    // Iterators written in C do not look for Ctrl-C themselves.
    items(value)?.map(|item| value.py().check_signals().and(item).and_then(&convert)).collect()
}

pub fn wrong_type(wanted: &str, value: &Bound<'_, PyAny>) -> PyErr {
    match value.get_type().name() {
        Ok(name) => PyTypeError::new_err(format!("expected {wanted}, not {name}")),
        Err(error) => error,
    }
}

/// Any value, by its truth, as kenlm reads `bos` and `eos`.
pub fn truth(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    value.is_truthy()
}
