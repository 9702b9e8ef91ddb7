//! Keyword arguments that are named as the commands' options are.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::str::FromStr;

use ngramkit::{Order, Smoothing, SmoothingOptions};
use pyo3::exceptions::{PyException, PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;
use pythonize::depythonize;
use serde::de::DeserializeOwned;

use crate::arguments::{list, text};

/// A function's `**options`.
pub type Given<'py> = Bound<'py, PyDict>;

/// The keywords that have not been taken yet. One whose value is `None` has its default.
pub struct Keywords<'py>(Vec<(PyBackedStr, Bound<'py, PyAny>)>);

impl<'py> Keywords<'py> {
    /// Runs `take` on the keywords, and refuses any that it leaves.
    pub fn read<T>(
        given: Option<&Given<'py>>,
        take: impl FnOnce(&mut Self) -> PyResult<T>,
    ) -> PyResult<T> {
        let pairs = given.into_iter().flatten().map(|(name, value)| Ok((name.extract()?, value)));
        let mut keywords = Keywords(pairs.collect::<PyResult<_>>()?);
        let taken = take(&mut keywords)?;
        keywords.refuse_the_rest()?;
        Ok(taken)
    }

    pub fn refuse_the_rest(&self) -> PyResult<()> {
        self.0.first().map_or(Ok(()), |(name, _)| Err(unexpected(name)))
    }

    /// Takes all that remain, as the fields of a library's list of options.
    pub fn deserialize_the_rest<T: DeserializeOwned + Default>(&mut self) -> PyResult<T> {
        let rest = std::mem::take(&mut self.0);
        let Some((_, first)) = rest.first() else { return Ok(T::default()) };
        let deserialize = |pairs: &[(PyBackedStr, Bound<'py, PyAny>)]| -> PyResult<T> {
            let fields = PyDict::new(first.py());
            for (name, value) in pairs.iter().filter(|(_, value)| !value.is_none()) {
                fields.set_item(name, value)?;
            }
            Ok(depythonize(&fields)?)
        };
        deserialize(&rest).map_err(|error| {
            // The error does not say which field it is about, so try each alone.
            let culprit = rest.chunks(1).find_map(|one| Some((&one[0], deserialize(one).err()?)));
            match culprit {
                Some(((name, _), error)) if error.to_string().contains("unknown field") => {
                    unexpected(name)
                }
                Some(((name, value), error)) => named(name, value, error),
                None => error,
            }
        })
    }

    pub fn convert<T>(
        &mut self,
        name: &str,
        convert: impl FnOnce(&Bound<'py, PyAny>) -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        let found = self.0.iter().position(|pair| *pair.0 == *name);
        let value = found.map(|index| self.0.remove(index).1).filter(|value| !value.is_none());
        value.map(|value| convert(&value).map_err(|error| named(name, &value, error))).transpose()
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.convert(name, |value| value.extract().map_err(Into::into))
    }

    pub fn flag(&mut self, name: &str) -> PyResult<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    /// One of the names that the command's option takes.
    pub fn choice<T: FromStr<Err: Display>>(&mut self, name: &str) -> PyResult<Option<T>> {
        self.convert(name, |value| parse(text(value)?))
    }

    /// A string or several, for an option that the command lets one repeat.
    pub fn strings(&mut self, name: &str) -> PyResult<Vec<String>> {
        let strings = self.convert(name, |value| list(value, |item| Ok(text(&item)?.into())))?;
        Ok(strings.unwrap_or_default())
    }

    pub fn order(&mut self, name: &str) -> PyResult<Option<Order>> {
        self.convert(name, |value| parse(&value.extract::<i64>()?.to_string()))
    }

    pub fn threads(&mut self) -> PyResult<Option<usize>> {
        Ok(self.get::<NonZeroUsize>("threads")?.map(usize::from))
    }

    /// The method, which is `usual` by default, and its parameters.
    pub fn smoothing(&mut self, usual: Smoothing) -> PyResult<SmoothingOptions> {
        let mut options = SmoothingOptions::from(self.choice("smoothing")?.unwrap_or(usual));
        options.order = self.order("order")?;
        options.weights = self.get("weights")?;
        options.k = self.get("k")?;
        options.alpha = self.get("alpha")?;
        options.vocab_size = self.get("vocab_size")?;
        Ok(options)
    }
}

fn unexpected(name: &str) -> PyErr {
    PyTypeError::new_err(format!("unexpected keyword argument '{name}'"))
}

pub fn parse<T: FromStr<Err: Display>>(text: &str) -> PyResult<T> {
    text.parse().map_err(|error: T::Err| PyValueError::new_err(error.to_string()))
}

/// Says which keyword a failed conversion was of.
fn named(name: &str, value: &Bound<'_, PyAny>, error: PyErr) -> PyErr {
    let py = value.py();
    let kind = error.get_type(py);
    if kind.is(py.get_type::<PyOverflowError>()) {
        PyValueError::new_err(format!("{name}: {value} is negative or too large"))
    } else if kind.is(py.get_type::<PyTypeError>()) || kind.is(py.get_type::<PyValueError>()) {
        PyErr::from_type(kind, format!("{name}: {}", error.value(py)))
    } else if kind.is(py.get_type::<PyException>()) {
        // What serde refuses comes as a bare Exception.
        PyValueError::new_err(format!("{name}: {}", error.value(py)))
    } else {
        error
    }
}
