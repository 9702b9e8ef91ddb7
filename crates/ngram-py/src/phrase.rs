//! A text as Python gives it: a string, a list of tokens, or a list of the ids of subwords.

use std::borrow::Cow;

use ngramkit::query::{AsPhrase, Phrase};
use ngramkit::text::{TextRules, join};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMapping, PyString};

use crate::arguments::{Any, list, text, wrong_type};

const WANTED: &str = "a str, bytes or a list of tokens";

pub enum GivenPhrase<'a> {
    Text(&'a str),
    Tokens(Vec<String>),
}

impl<'a> GivenPhrase<'a> {
    /// `rules` spell the ids.
    #[inline]
    pub fn new(value: &'a Any<'_>, rules: &TextRules) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>() {
            return text(value).map(GivenPhrase::Text);
        }
        // A row of a data set would otherwise be read as the list of its keys.
        if value.cast::<PyMapping>().is_ok() {
            return Err(wrong_type(WANTED, value));
        }
        let items = value.try_iter().map_err(|_| wrong_type(WANTED, value))?;
        items.map(|item| token(&item?, rules)).collect::<PyResult<_>>().map(GivenPhrase::Tokens)
    }

    /// As [`new`](Self::new), for one of many. A `TypeError` says which.
    #[inline]
    pub fn at(position: usize, value: &'a Any<'_>, rules: &TextRules) -> PyResult<Self> {
        Self::new(value, rules).map_err(|error| {
            let py = value.py();
            // A subclass is the caller's own, raised by an iterable of tokens.
            if !error.get_type(py).is(py.get_type::<PyTypeError>()) {
                return error;
            }
            PyTypeError::new_err(format!("the text at index {position}: {}", error.value(py)))
        })
    }

    /// About the bytes of memory that it takes.
    pub fn size(&self) -> usize {
        match self {
            GivenPhrase::Text(text) => text.len(),
            GivenPhrase::Tokens(tokens) => {
                tokens.iter().map(|token| token.len() + size_of::<String>()).sum()
            }
        }
    }

    pub fn joined(self, rules: &TextRules) -> Cow<'a, str> {
        match self {
            GivenPhrase::Text(text) => text.into(),
            GivenPhrase::Tokens(tokens) => join(rules, &tokens).into(),
        }
    }
}

impl AsPhrase for GivenPhrase<'_> {
    #[inline]
    fn as_phrase(&self) -> Phrase<'_> {
        match self {
            GivenPhrase::Text(text) => Phrase::Text(text),
            GivenPhrase::Tokens(tokens) => Phrase::Tokens(tokens),
        }
    }
}

fn token(item: &Any<'_>, rules: &TextRules) -> PyResult<String> {
    if item.is_instance_of::<PyString>() || !item.get_type().hasattr("__index__")? {
        return Ok(text(item)?.to_owned());
    }
    if !rules.has_subwords() {
        return Err(PyTypeError::new_err(
            "a token is an int, and ids need a subword tokenizer: pass tokenizer=, or strings",
        ));
    }
    let piece = item.extract().ok().and_then(|id| rules.piece(id));
    let lacking =
        || PyValueError::new_err(format!("the tokenizer has no token with the id {item}"));
    piece.map(str::to_owned).ok_or_else(lacking)
}

/// Passes `work` each text of an iterable, without copying the strings.
pub fn with_phrases<R>(
    value: &Any<'_>,
    rules: &TextRules,
    work: impl FnOnce(&[GivenPhrase<'_>]) -> PyResult<R>,
) -> PyResult<R> {
    let items = list(value, Ok)?;
    let phrases = items.iter().enumerate().map(|(at, item)| GivenPhrase::at(at, item, rules));
    work(&phrases.collect::<PyResult<Vec<_>>>()?)
}
