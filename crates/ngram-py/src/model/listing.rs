//! Iterating over a model's n-grams.

use ngramkit::Lexicon;
use ngramkit::query::{self, spelling};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::Model;
use crate::errors::Raise;
use crate::keywords::parse;

#[pymethods]
impl Model {
    fn _ngrams(&self, order: i64, words_only: bool) -> PyResult<Ngrams> {
        let call = if words_only { "vocabulary" } else { "ngrams" };
        let counts = self.0.counts(call).or_raise()?;
        let ngrams = query::ngrams(counts, parse(&order.to_string())?).or_raise()?;
        Ok(Ngrams { model: self.0.clone(), ngrams, words_only })
    }
}

/// An iterator over (tuple of tokens, count).
#[pyclass(module = "ngramkit._native")]
pub struct Ngrams {
    model: ngramkit::Model,
    ngrams: query::Ngrams,
    /// Leave out the n-grams that hold a marker or the unknown word.
    words_only: bool,
}

#[pymethods]
impl Ngrams {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<(Bound<'py, PyTuple>, u64)>> {
        let model = self.model.opened();
        for ngram in self.ngrams.by_ref() {
            let (ids, count) = ngram.or_raise()?;
            if !self.words_only || ids.iter().all(|&id| model.is_word(id)) {
                let tokens = PyTuple::new(py, ids.iter().map(|&id| spelling(model, id)))?;
                model.check().or_raise()?;
                return Ok(Some((tokens, count)));
            }
        }
        Ok(None)
    }
}
