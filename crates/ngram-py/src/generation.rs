//! Options for `ngram-gen`'s library, and its samples as Python values.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ngram_core::{Model, Smoothing, WordId};
use ngram_gen::{Batch, Detail, Error, Generator, Options, ReadAhead, Sample, random_seed};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{text, with_texts};
use crate::errors::Raise;
use crate::interrupt::interruptible;
use crate::keywords::{Given, Keywords, Method};
use crate::scratch::{self, Scratch};

/// A sample that is not done after this many looks at whether to stop, a few thousand tokens
/// apart, is started again without the GIL.
const QUICK_POLLS: u32 = 8;
const QUICK_TOKENS: u64 = 1 << 12;

thread_local!(static AHEAD: Scratch<ReadAhead> = const { Scratch::new(None) });

/// The seed and the options. With more `detail` than the text, `explain` is one of them.
fn read(keywords: &mut Keywords<'_>, detail: Detail) -> PyResult<(Option<u64>, Options)> {
    let Method { smoothing, weights, order } = keywords.method(Smoothing::default())?;
    let explains = detail > Detail::Text && keywords.flag("explain")?;
    let options = Options {
        length: keywords.get("length")?,
        min_length: keywords.get("min_length")?,
        max_length: keywords.get("max_length")?,
        max_chars: keywords.get("max_chars")?,
        order,
        smoothing,
        weights,
        temperature: keywords.get("temperature")?,
        top_k: keywords.get("top_k")?,
        top_p: keywords.get("top_p")?,
        max_copy: keywords.get("max_copy")?,
        include: keywords.get("include")?,
        balanced: keywords.flag("balanced")?,
        detail: if explains { Detail::Steps } else { detail },
    };
    Ok((keywords.get("seed")?, options))
}

/// Whether a sample is likely to take less time than handing the GIL to another thread does.
fn is_quick(options: &Options) -> bool {
    let is_shaped = options.temperature.or(options.top_p).is_some() || options.top_k.is_some();
    let is_counted = matches!(options.smoothing, Smoothing::Fallback | Smoothing::None);
    options.include.is_none()
        && (!is_shaped || is_counted && options.max_copy.is_none())
        && options.length.max(options.min_length) < Some(QUICK_TOKENS)
}

pub fn one(
    py: Python<'_>,
    model: &Model,
    prompt: Option<&Bound<'_, PyAny>>,
    given: Option<&Given<'_>>,
    detail: Detail,
) -> PyResult<Sample> {
    let prompt = prompt.map_or(Ok(""), text)?;
    let (mut seed, options) = Keywords::read(given, |keywords| read(keywords, detail))?;
    let sample = |seed, cancelled: &(dyn Fn() -> bool + Sync)| {
        let generator = Generator::new(model, &options)?.cancel_when(cancelled);
        scratch::with(&AHEAD, |ahead| ahead.sample(&generator, prompt, seed))
    };
    if is_quick(&options) {
        let polls = AtomicU32::new(0);
        match sample(seed, &|| polls.fetch_add(1, Relaxed) >= QUICK_POLLS) {
            // With a new seed, long samples would be rarer than they should be.
            Err(Error::Cancelled) => seed = Some(scratch::with(&AHEAD, |ahead| ahead.last_seed())),
            result => return result.or_raise(),
        }
    }
    interruptible(py, |interrupt| sample(seed, &|| interrupt.is_raised()).or_raise())
}

pub fn many(
    model: &Model,
    prompts: &Bound<'_, PyAny>,
    given: Option<&Given<'_>>,
    detail: Detail,
) -> PyResult<Vec<Sample>> {
    let (batch, options) = Keywords::read(given, |keywords| {
        let (seed, options) = read(keywords, detail)?;
        let (samples, threads) = (keywords.get("samples")?.unwrap_or(1), keywords.threads()?);
        Ok((Batch { samples, seed: seed.unwrap_or_else(random_seed), threads }, options))
    })?;
    let (py, generator) = (prompts.py(), Generator::new(model, &options).or_raise()?);
    with_texts(prompts, |prompts| {
        interruptible(py, |interrupt| {
            generator.cancel_when(&|| interrupt.is_raised()).samples(prompts, batch).or_raise()
        })
    })
}

/// A sample with the fields of `ngram-gen --json`.
pub fn dict<'py>(py: Python<'py>, model: &Model, sample: Sample) -> PyResult<Bound<'py, PyDict>> {
    let spell = |word| (word != WordId::END).then(|| model.vocabulary().word(word));
    let fields = PyDict::new(py);
    fields.set_item("text", sample.text)?;
    fields.set_item("tokens", sample.tokens.into_iter().map(spell).collect::<Vec<_>>())?;
    fields.set_item("log10_probability", sample.log10_probability)?;
    fields.set_item("seed", sample.seed)?;
    let steps = sample.steps.iter().map(|step| {
        let fields = PyDict::new(py);
        fields.set_item("token", spell(step.token))?;
        fields.set_item("order", step.order)?;
        fields.set_item("count", step.count)?;
        fields.set_item("context_count", step.context_count)?;
        fields.set_item("probability", step.probability).map(|()| fields)
    });
    fields.set_item("steps", steps.collect::<PyResult<Vec<_>>>()?)?;
    Ok(fields)
}
