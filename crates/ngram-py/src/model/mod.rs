//! The native base of `ngramkit.Model`: opening, and the calls about the file itself.
//!
//! A method whose name starts with `_` is wrapped in `_model.py`, which has its signature and
//! docstring, and passes it the keywords as a dict.

mod filtering;
mod generating;
mod listing;
mod scoring;
mod searching;

use std::borrow::Cow;
use std::ffi::OsStr;

use ngramkit::backoff::{AnyModel, OpenOptions};
use ngramkit::query::{self, Export, Table};
use ngramkit::{Lexicon, Smoothing, SmoothingOptions};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pythonize::pythonize;
use serde::Serialize;

use crate::arguments::{self, Any, list, text};
use crate::errors::{Raise, warn};
use crate::interrupt::interruptible;
use crate::keywords::{Given, Keywords};
use crate::phrase::GivenPhrase;

/// Work on fewer bytes of text, or words, keeps the GIL: getting it back can take longer.
const QUICK_SIZE: usize = 1 << 14;

/// The native part of ngramkit.Model.
#[pyclass(frozen, subclass, weakref, module = "ngramkit._native")]
pub struct Model(ngramkit::Model);

#[pymethods]
impl Model {
    /// `source` is a path, or with `weights` the models of a mixture.
    #[new]
    #[pyo3(signature = (source, **options))]
    fn new(source: &Any<'_>, options: Option<&Given<'_>>) -> PyResult<Model> {
        let mut opening = OpenOptions::default();
        let weights: Option<Vec<f64>> = Keywords::read(options, |keywords| {
            opening.tokenizer = keywords.convert("tokenizer", arguments::path)?;
            opening.normalize = keywords.choice("normalize")?;
            keywords.get("weights")
        })?;
        if let Some(weights) = weights {
            let parts = list(source, |part| Ok(part.cast::<Model>()?.get().0.clone()))?;
            let model = ngramkit::Model::mixture(&parts, &weights).map(Model).or_raise()?;
            if let AnyModel::Mixture(mixture) = model.handle() {
                warn(source.py(), mixture.note_on_case(|_| None))?;
                warn(source.py(), mixture.note_on_tokens())?;
            }
            return Ok(model);
        }
        let path = std::path::absolute(arguments::path(source)?)?;
        let opened = interruptible(source.py(), |interrupt| {
            AnyModel::open_with(&path, &opening, interrupt).or_raise()
        })?;
        warn(source.py(), opened.notes())?;
        ngramkit::Model::new(opened).map(Model).or_raise()
    }

    /// The longest n-gram stored.
    #[getter]
    fn order(&self) -> usize {
        self.0.order().get()
    }

    /// The file's absolute path, as bytes like kenlm's. Path(model) gives a Path.
    #[getter]
    fn path<'py>(this: &Bound<'py, Self>) -> PyResult<Any<'py>> {
        this.py().import("os")?.call_method1("fsencode", (this,))
    }

    /// A number that is equal for two models with the same content.
    #[getter]
    fn _identity(&self) -> u64 {
        self.handle().identity()
    }

    fn __fspath__(&self) -> &OsStr {
        self.handle().path().as_os_str()
    }

    fn __contains__(&self, word: &Any<'_>) -> PyResult<bool> {
        let is_known = query::has_word(self.handle(), text(word)?);
        self.handle().check().or_raise()?;
        Ok(is_known)
    }

    fn _tokenize(&self, text: &Any<'_>) -> PyResult<Vec<String>> {
        Ok(match self.phrase(text)? {
            GivenPhrase::Text(string) => sized(text.py(), string.len(), || self.0.tokenize(string)),
            GivenPhrase::Tokens(tokens) => self.0.tokenize(&tokens),
        })
    }

    fn _export(&self, output: &Any<'_>, format: &str, options: &Given<'_>) -> PyResult<()> {
        let mut export = Export::from(match format {
            "arpa" => Table::Arpa,
            "counts" => Table::Counts,
            "vocabulary" => Table::Vocabulary,
            _ => {
                return Err(PyValueError::new_err("the format must be arpa, counts or vocabulary"));
            }
        });
        let threads = Keywords::read(Some(options), |keywords| {
            export.order = keywords.order("order")?;
            export.json = keywords.flag("json")?;
            export.nemo = keywords.flag("nemo")?;
            keywords.threads()
        })?;
        let path = arguments::path(output)?;
        let exported = interruptible(output.py(), |interrupt| {
            query::export_to_file(self.handle(), export, &path, interrupt.run(threads)).or_raise()
        })?;
        warn(output.py(), exported.note())
    }

    fn _info<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        // By way of JSON, so that arrays become lists and not tuples.
        let info = serde_json::to_value(query::info_any(self.handle()));
        self.converted(py, &info.expect("the fields have names"))
    }

    fn _verify(&self, py: Python<'_>) -> PyResult<()> {
        interruptible(py, |interrupt| self.handle().verify_with(interrupt).or_raise())
    }
}

impl Model {
    /// What was opened.
    pub fn handle(&self) -> &AnyModel {
        self.0.opened()
    }

    /// A result as dicts and lists. It may borrow words from the file, so the check comes last.
    fn converted<'py>(&self, py: Python<'py>, result: &impl Serialize) -> PyResult<Any<'py>> {
        let converted = pythonize(py, result);
        self.handle().check().or_raise()?;
        Ok(converted?)
    }

    /// The model under other smoothing options, if they differ from its own.
    fn smoothed(&self, options: SmoothingOptions) -> PyResult<Cow<'_, ngramkit::Model>> {
        if options == Smoothing::KneserNey.into() {
            return Ok(Cow::Borrowed(&self.0));
        }
        self.0.with_smoothing(options).map(Cow::Owned).or_raise()
    }

    /// A string, or a list of tokens or of their ids.
    #[inline]
    fn phrase<'a>(&self, value: &'a Any<'_>) -> PyResult<GivenPhrase<'a>> {
        GivenPhrase::new(value, self.handle().text_rules())
    }

    /// As [`Model::phrase`], with `None` for the empty phrase.
    fn optional_phrase<'a>(&self, value: &'a Any<'_>) -> PyResult<GivenPhrase<'a>> {
        if value.is_none() { Ok(GivenPhrase::Text("")) } else { self.phrase(value) }
    }
}

/// Runs `work`, without the GIL if its `size` is worth that.
#[inline]
fn sized<T: Send>(py: Python<'_>, size: usize, work: impl FnOnce() -> T + Send) -> T {
    if size < QUICK_SIZE { work() } else { py.detach(work) }
}
