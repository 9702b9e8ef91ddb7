//! `ngramkit.build`.

use std::ffi::CString;

use ngram_build::{BuildOptions, parse_size};
use ngram_core::text::MAX_TOKEN_BYTES;
use pyo3::exceptions::{PyTypeError, PyUserWarning, PyValueError};
use pyo3::prelude::*;

use crate::arguments::path;
use crate::errors::Raise;
use crate::keywords::{Given, Keywords};
use crate::model::Model;
use crate::reading::Reading;

/// Build a model file at `output`, and return it as a Model.
///
/// `inputs` is a path or several: files, folders, archives, or models to merge.
/// `texts=` is an iterable of strings, a document each, which is streamed.
///
/// The other keywords are the options of ngram-build: order, tokens, lowercase,
/// unit, prune, max_vocab, memory, temp_dir, threads, encoding, format, field,
/// where, containing and remove. If the build fails or is interrupted, what was
/// at `output` is untouched.
#[pyfunction]
#[pyo3(signature = (inputs=None, output=None, **options))]
pub fn build<'py>(
    py: Python<'py>,
    inputs: Option<&Bound<'py, PyAny>>,
    output: Option<&Bound<'py, PyAny>>,
    options: Option<&Given<'py>>,
) -> PyResult<Model> {
    let output = output.ok_or_else(|| PyTypeError::new_err("pass the model's path as output="))?;
    let output = std::path::absolute(path(output)?)?;
    let (reading, options) = Keywords::read(options, |keywords| {
        let reading = Reading::new(inputs, keywords)?;
        let options = BuildOptions {
            order: keywords.order("order")?,
            tokens: keywords.choice("tokens")?,
            lowercase: keywords.flag("lowercase")?,
            unit: keywords.choice("unit")?,
            memory: keywords.convert("memory", size)?,
            temp_dir: keywords.convert("temp_dir", path)?,
            threads: reading.threads,
            prune: keywords.get("prune")?.unwrap_or_default(),
            max_vocab: keywords.get("max_vocab")?,
            ..BuildOptions::default()
        };
        Ok((reading, options))
    })?;
    let (report, model) = reading.run(py, move |input, interrupt| {
        let options = BuildOptions { read: input.options, ..options };
        let report = ngram_build::build(input.sources, &output, &options, interrupt).or_raise()?;
        Ok((report, Model::open(&output)?))
    })?;
    let long = format!("tokens longer than {MAX_TOKEN_BYTES} bytes, cut to that length");
    let skipped = "files skipped in folders and archives";
    for (count, what) in [(report.tally.skipped_files, skipped), (report.long_tokens, &long)] {
        if count > 0 {
            let message = CString::new(format!("{what}: {count}"))?;
            PyErr::warn(py, &py.get_type::<PyUserWarning>(), &message, 1)?;
        }
    }
    Ok(model)
}

/// A number of bytes, or a size such as `512M`.
fn size(value: &Bound<'_, PyAny>) -> PyResult<u64> {
    parse_size(value.str()?.to_str()?).map_err(|error| PyValueError::new_err(error.to_string()))
}
