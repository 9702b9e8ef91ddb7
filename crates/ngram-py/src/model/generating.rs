//! The calls that write text.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ngramkit::backoff::Kind;
use ngramkit::generation::{Detail, random_seed};
use ngramkit::input::{Source, lines};
use ngramkit::{
    Batch, Error, GenerateOptions, Generator, Lexicon, Observer, Sample, Stage, WordId,
};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::Model;
use crate::arguments::{Any, list};
use crate::errors::{Raise, warn};
use crate::interrupt::interruptible;
use crate::keywords::{Given, Keywords};

/// A sample that is not done after this many looks at whether to stop, a few thousand tokens
/// apart, is started again without the GIL.
const QUICK_POLLS: u32 = 8;

#[pymethods]
impl Model {
    fn _generate(&self, prompt: &Any<'_>, options: &Given<'_>) -> PyResult<String> {
        Ok(self.one_sample(prompt, options, Detail::Text)?.0.text)
    }

    fn _generate_batch(&self, prompts: &Any<'_>, options: &Given<'_>) -> PyResult<Vec<String>> {
        let (samples, _) = self.many_samples(prompts, options, Detail::Text)?;
        Ok(samples.into_iter().map(|sample| sample.text).collect())
    }

    fn _sample<'py>(
        &self,
        prompt: &Any<'py>,
        explain: bool,
        options: &Given<'_>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (sample, generator) = self.one_sample(prompt, options, detail(explain))?;
        dict(prompt.py(), &generator, sample)
    }

    fn _sample_batch<'py>(
        &self,
        prompts: &Any<'py>,
        explain: bool,
        options: &Given<'_>,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let (samples, generator) = self.many_samples(prompts, options, detail(explain))?;
        samples.into_iter().map(|sample| dict(prompts.py(), &generator, sample)).collect()
    }
}

impl Model {
    fn one_sample(
        &self,
        prompt: &Any<'_>,
        given: &Given<'_>,
        detail: Detail,
    ) -> PyResult<(Sample, Generator)> {
        let py = prompt.py();
        let prompt = self.prompt(prompt)?;
        let (seed, options) = Keywords::read(Some(given), |keywords| read(keywords, detail))?;
        let generator = self.generator(py, &options)?;
        let draw = |observer: &dyn Observer| self.0.sample(&generator, &prompt, seed, observer);
        // Handing the GIL to another thread takes longer than most samples.
        let sample = match generator.is_quick().then(|| draw(&WhileQuick::default())) {
            None | Some(Err(Error::Cancelled)) => {
                interruptible(py, |interrupt| draw(interrupt).or_raise())?
            }
            Some(result) => result.or_raise()?,
        };
        warn(py, sample.is_copy.then(|| generator.copy_note()))?;
        Ok((sample, generator))
    }

    fn many_samples(
        &self,
        prompts: &Any<'_>,
        given: &Given<'_>,
        detail: Detail,
    ) -> PyResult<(Vec<Sample>, Generator)> {
        let py = prompts.py();
        let (batch, options) = Keywords::read(Some(given), |keywords| {
            let samples = keywords.get("samples")?.unwrap_or(1);
            let threads = keywords.threads()?;
            let (seed, options) = read(keywords, detail)?;
            Ok((Batch { samples, seed, threads }, options))
        })?;
        let generator = self.generator(py, &options)?;
        let prompts = list(prompts, |prompt| Ok(self.prompt(&prompt)?.into_owned()))?;
        let samples = interruptible(py, |interrupt| {
            generator.samples_with(&prompts, batch, interrupt).or_raise()
        })?;
        warn(py, samples.iter().any(|sample| sample.is_copy).then(|| generator.copy_note()))?;
        Ok((samples, generator))
    }

    fn generator(&self, py: Python<'_>, options: &GenerateOptions) -> PyResult<Generator> {
        let make = || self.0.generator(options).or_raise();
        match self.handle().kind() {
            // The first generator of a trie reads all of it.
            Kind::KenLmTrie | Kind::Mixture => py.detach(make),
            _ => make(),
        }
    }

    /// A sample starts with its prompt's text, so a list of tokens is joined.
    fn prompt<'a>(&self, value: &'a Any<'_>) -> PyResult<Cow<'a, str>> {
        Ok(self.optional_phrase(value)?.joined(self.handle().text_rules()))
    }
}

/// A sample with the fields of `ngram-gen --json`.
fn dict<'py>(
    py: Python<'py>,
    generator: &Generator,
    sample: Sample,
) -> PyResult<Bound<'py, PyDict>> {
    let model = generator.model();
    let spell = |word| (word != WordId::END).then(|| model.word(word));
    let fields = PyDict::new(py);
    fields.set_item("text", sample.text)?;
    fields.set_item("tokens", sample.tokens.into_iter().map(spell).collect::<Vec<_>>())?;
    fields.set_item("log10_probability", sample.log10_probability)?;
    fields.set_item("seed", sample.seed)?;
    if sample.is_copy {
        fields.set_item("is_copy", true)?;
    }
    let steps = sample.steps.iter().map(|step| {
        let fields = PyDict::new(py);
        fields.set_item("token", spell(step.token))?;
        fields.set_item("order", step.order)?;
        fields.set_item("count", step.count)?;
        fields.set_item("context_count", step.context_count)?;
        fields.set_item("probability", step.probability).map(|()| fields)
    });
    fields.set_item("steps", steps.collect::<PyResult<Vec<_>>>()?)?;
    model.check().or_raise()?;
    Ok(fields)
}

fn detail(explain: bool) -> Detail {
    if explain { Detail::Steps } else { Detail::Probability }
}

/// The seed, and the options, which are all the keywords that remain.
fn read(keywords: &mut Keywords<'_>, detail: Detail) -> PyResult<(u64, GenerateOptions)> {
    let seed = keywords.get("seed")?.unwrap_or_else(random_seed);
    // These two take more kinds of value than a list: a bare string, and a NumPy array.
    let avoid = keywords.strings("avoid")?;
    let weights = keywords.get("weights")?;
    let mut options =
        GenerateOptions { avoid, weights, detail, ..keywords.deserialize_the_rest()? };
    options
        .read_avoid_lists(|path| lines(Source::Path(path.into()), None)?.collect())
        .or_raise()?;
    Ok((seed, options))
}

/// Cancels a sample that holds the GIL, once it proves long or needs a large table.
#[derive(Default)]
struct WhileQuick {
    polls: AtomicU32,
}

impl Observer for WhileQuick {
    fn stage(&self, _: Stage, _: Option<u64>) {
        self.polls.store(QUICK_POLLS, Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.polls.fetch_add(1, Relaxed) >= QUICK_POLLS
    }
}
