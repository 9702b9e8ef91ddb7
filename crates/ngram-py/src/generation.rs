//! Options for `ngram-gen`'s library, and its samples as Python values.

use ngram_core::{Model, Observer, Smoothing, WordId};
use ngram_gen::{Batch, Detail, Generator, Options, Sample, Workspace, random_seed};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::{text, with_texts};
use crate::errors::Raise;
use crate::interrupt::interruptible;
use crate::keywords::{Given, Keywords, Method};
use crate::scratch::{self, Scratch};

thread_local!(static WORKSPACE: Scratch<Workspace> = const { Scratch::new(None) });

struct CancelWhen<F>(F);

impl<F: Fn() -> bool + Sync> Observer for CancelWhen<F> {
    fn is_cancelled(&self) -> bool {
        self.0()
    }
}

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
        smoothing: (smoothing != Smoothing::default()).then_some(smoothing),
        weights,
        temperature: keywords.get("temperature")?,
        top_k: keywords.get("top_k")?,
        top_p: keywords.get("top_p")?,
        max_copy: keywords.get("max_copy")?,
        include: keywords.get("include")?,
        balanced: keywords.flag("balanced")?,
        detail: if explains { Detail::Steps } else { detail },
        allow_copies: true,
        ..Options::default()
    };
    Ok((keywords.get("seed")?, options))
}

pub fn one(
    py: Python<'_>,
    model: &Model,
    prompt: Option<&Bound<'_, PyAny>>,
    given: Option<&Given<'_>>,
    detail: Detail,
) -> PyResult<Sample> {
    let prompt = prompt.map_or(Ok(""), text)?;
    let (seed, options) = Keywords::read(given, |keywords| read(keywords, detail))?;
    let generator = Generator::new(model, &options).or_raise()?;
    let seed = seed.unwrap_or_else(random_seed);
    interruptible(py, |interrupt| {
        let observer = CancelWhen(|| interrupt.is_raised());
        scratch::with(&WORKSPACE, |buffers| generator.sample_with(prompt, seed, buffers, &observer))
            .or_raise()
    })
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
            generator.samples_with(prompts, batch, &CancelWhen(|| interrupt.is_raised())).or_raise()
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
