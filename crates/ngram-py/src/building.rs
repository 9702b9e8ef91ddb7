//! The native part of `ngramkit.build`.

use std::fs;

use ngramkit::building::parse_size;
use ngramkit::input::Tally;
use ngramkit::text::{MAX_TOKEN_BYTES, TextRules, TextSettings};
use ngramkit::{BuildError, BuildOptions, BuildReport};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arguments::{Any, list, path, text};
use crate::cluster::{self, Cluster};
use crate::errors::{Raise, warn};
use crate::keywords::{Given, Keywords, parse};
use crate::reading::Reading;

/// Builds a model file at `output`.
#[pyfunction]
pub fn build<'py>(inputs: &Any<'py>, output: &Any<'py>, options: &Given<'py>) -> PyResult<()> {
    let py = inputs.py();
    let output = std::path::absolute(path(output)?)?;
    let (reading, options, cluster) = Keywords::read(Some(options), |keywords| {
        Ok((
            Reading::new(inputs, keywords)?,
            build_options(keywords)?,
            Cluster::from_keywords(keywords)?,
        ))
    })?;
    let rules = rules_for_ids(&options, &reading)?;
    let threads = reading.threads;
    let report = reading.run(py, &rules, move |input, interrupt| {
        let options = options.with_read(input.options).with_threads(threads);
        cluster::build(cluster, input.sources, &output, options, interrupt)
    })?;
    warn(py, losses(&report))
}

/// What a build left out or changed, beyond what its filters asked for.
fn losses(report: &BuildReport) -> Vec<String> {
    let mut lost = Tally::default();
    lost.skipped_files = report.tally.skipped_files;
    lost.bad_rows = report.tally.bad_rows;
    lost.repeated_members = report.tally.repeated_members;
    let mut notes = lost.remarks();
    if report.long_tokens > 0 {
        let count = report.long_tokens;
        notes.push(format!(
            "tokens longer than {MAX_TOKEN_BYTES} bytes, cut to that length: {count}"
        ));
    }
    notes.extend(report.notes.iter().cloned());
    notes
}

/// All but the reading options and `threads`.
fn build_options(keywords: &mut Keywords<'_>) -> PyResult<BuildOptions> {
    let mut options = BuildOptions::default();
    options.order = keywords.order("order")?;
    options.tokens = keywords.choice("tokens")?;
    options.tokenizer = keywords.convert("tokenizer", path)?;
    options.normalize = keywords.choice("normalize")?;
    options.lowercase = keywords.flag("lowercase")?;
    options.unit = keywords.choice("unit")?;
    options.line_ends = keywords.choice("line_ends")?;
    options.prune = keywords.get("prune")?.unwrap_or_default();
    options.max_vocab = keywords.get("max_vocab")?;
    options.vocab = keywords.convert("vocab", path)?;
    options.quantize = keywords.get("quantize")?;
    options.mix = keywords.convert("mix", |weights| parse(&comma_separated(weights)?))?;
    options.held_out = keywords.convert("held_out", path)?;
    options.max_ngrams = keywords.get("max_ngrams")?;
    options.max_size = keywords.convert("max_size", size)?;
    options.memory = keywords.convert("memory", size)?;
    options.temp_dir = keywords.convert("temp_dir", path)?;
    Ok(options)
}

/// The rules that spell a text which is a list of ids.
fn rules_for_ids(options: &BuildOptions, reading: &Reading<'_>) -> PyResult<TextRules> {
    let settings = TextSettings::default();
    let Some(path) = options.tokenizer.clone().filter(|_| reading.has_texts()) else {
        return Ok(settings.into());
    };
    match fs::read(&path) {
        Ok(file) => TextRules::with_tokenizer_file(settings, &file)
            .map_err(|cause| BuildError::Tokenizer { path, cause }),
        Err(cause) => Err(BuildError::TokenizerFile { path, cause }),
    }
    .or_raise()
}

/// Numbers as the command takes them. A string stands as it is.
fn comma_separated(value: &Any<'_>) -> PyResult<String> {
    if value.is_instance_of::<PyString>() {
        return Ok(text(value)?.to_owned());
    }
    Ok(list(value, |number| Ok(number.extract::<f64>()?.to_string()))?.join(","))
}

/// A number of bytes, or a size such as `512M`.
fn size(value: &Any<'_>) -> PyResult<u64> {
    parse_size(value.str()?.to_str()?).map_err(|error| PyValueError::new_err(error.to_string()))
}
