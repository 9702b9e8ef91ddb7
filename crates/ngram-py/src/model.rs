//! `ngramkit.Model`.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use ngram_core::{Estimator, Order, Smoothing};
use ngram_gen::Detail;
use ngram_query::{Count, Evaluation, Export, Input, Markers, Run, SentenceScorer, Table};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyType};
use pythonize::pythonize;
use serde::Serialize;

use crate::arguments::{self, text, truth, with_texts};
use crate::errors::Raise;
use crate::generation;
use crate::interrupt::interruptible;
use crate::keywords::{Given, Keywords, Method};
use crate::reading::Reading;
use crate::scratch::{self, Scratch};

/// Work on fewer bytes of text, or words, keeps the GIL: getting it back can take longer.
const QUICK_SIZE: usize = 1 << 14;
/// The rows that `next` and `top` give by default.
const ROWS: usize = 20;

type Any<'py> = Bound<'py, PyAny>;

thread_local!(static SCORER: Scratch<SentenceScorer> = const { Scratch::new(None) });

self_cell::self_cell!(
    /// A model, with the estimator that scoring uses by default.
    struct Opened {
        owner: ngram_core::Model,
        #[covariant]
        dependent: Estimator,
    }
);

impl Opened {
    /// The kept estimator where it will do, since it may have unpacked the model.
    fn estimator(&self, method: &Method) -> PyResult<Cow<'_, Estimator<'_>>> {
        match method {
            Method { smoothing: Smoothing::KneserNey, weights: None, order: None } => {
                Ok(Cow::Borrowed(self.borrow_dependent()))
            }
            _ => method.on(self.borrow_owner()).map(Cow::Owned),
        }
    }
}

/// A model file, memory-mapped. Opening takes the same time for any size.
///
/// Threads can share a Model, it works after a fork, and it pickles as its
/// absolute path. Keywords are named as the options of the commands are.
#[pyclass(frozen, subclass, weakref, module = "ngramkit")]
pub struct Model(Arc<Opened>);

#[pymethods]
impl Model {
    #[new]
    fn new(path: &Any<'_>) -> PyResult<Model> {
        Model::open(&arguments::path(path)?)
    }

    /// The longest n-gram stored.
    #[getter]
    fn order(&self) -> usize {
        self.core().order().get()
    }

    /// The file's absolute path, as bytes like kenlm's. Path(model) gives a Path.
    #[getter]
    fn path<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        py.import("os")?.call_method1("fsencode", (self.__fspath__(),))
    }

    fn __fspath__(&self) -> &OsStr {
        self.core().path().as_os_str()
    }

    fn __reduce__<'a, 'py>(this: &'a Bound<'py, Self>) -> (Bound<'py, PyType>, (&'a OsStr,)) {
        (this.get_type(), (this.get().__fspath__(),))
    }

    fn __repr__(&self) -> String {
        format!("<ngramkit.Model of order {} from {:?}>", self.order(), self.core().path())
    }

    fn __contains__(&self, word: &Any<'_>) -> PyResult<bool> {
        Ok(ngram_query::has_word(self.core(), text(word)?))
    }

    /// Return one sample as a string that starts with the prompt.
    ///
    /// Keywords: seed, length, min_length, max_length, max_chars, balanced, order, smoothing,
    /// weights, temperature, top_k, top_p, max_copy and include.
    #[pyo3(signature = (prompt=None, **options))]
    fn generate(
        &self,
        py: Python<'_>,
        prompt: Option<&Any<'_>>,
        options: Option<&Given<'_>>,
    ) -> PyResult<String> {
        Ok(generation::one(py, self.core(), prompt, options, Detail::Text)?.text)
    }

    /// Return `samples=1` strings for each prompt in turn, made on all cores.
    ///
    /// It takes `threads` and the keywords of generate(). "" is no prompt.
    #[pyo3(signature = (prompts, **options))]
    fn generate_batch(
        &self,
        prompts: &Any<'_>,
        options: Option<&Given<'_>>,
    ) -> PyResult<Vec<String>> {
        let samples = generation::many(self.core(), prompts, options, Detail::Text)?;
        Ok(samples.into_iter().map(|sample| sample.text).collect())
    }

    /// As generate(), but return a dict: text, tokens, log10_probability, seed, and
    /// steps, which `explain=True` fills.
    #[pyo3(signature = (prompt=None, **options))]
    fn sample<'py>(
        &self,
        py: Python<'py>,
        prompt: Option<&Any<'_>>,
        options: Option<&Given<'_>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let sample = generation::one(py, self.core(), prompt, options, Detail::Probability)?;
        generation::dict(py, self.core(), sample)
    }

    /// As generate_batch(), but return the dicts of sample().
    #[pyo3(signature = (prompts, **options))]
    fn sample_batch<'py>(
        &self,
        prompts: &Any<'py>,
        options: Option<&Given<'_>>,
    ) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let samples = generation::many(self.core(), prompts, options, Detail::Probability)?;
        let dict = |sample| generation::dict(prompts.py(), self.core(), sample);
        samples.into_iter().map(dict).collect()
    }

    /// Return the log10 probability of a string, read as one unit.
    ///
    /// `bos` puts a start marker before it, and `eos` scores an end marker after it.
    /// Keywords: smoothing (by default "kneser-ney"), weights and order.
    #[pyo3(signature = (sentence, bos=true, eos=true, **options))]
    fn score(
        &self,
        sentence: &Any<'_>,
        #[pyo3(from_py_with = truth)] bos: bool,
        #[pyo3(from_py_with = truth)] eos: bool,
        options: Option<&Given<'_>>,
    ) -> PyResult<f64> {
        self.with_scorer(sentence, options, |scorer, estimator, sentence| {
            scorer.score(estimator, sentence, Markers { start: bos, end: eos })
        })
    }

    /// Return score() of each string, worked out on all cores, or on `threads`.
    #[pyo3(signature = (sentences, bos=true, eos=true, **options))]
    fn score_batch(
        &self,
        sentences: &Any<'_>,
        #[pyo3(from_py_with = truth)] bos: bool,
        #[pyo3(from_py_with = truth)] eos: bool,
        options: Option<&Given<'_>>,
    ) -> PyResult<Vec<f64>> {
        let (method, threads) =
            Keywords::read(options, |keywords| Ok((scoring(keywords)?, keywords.threads()?)))?;
        let (estimator, markers) = (self.0.estimator(&method)?, Markers { start: bos, end: eos });
        with_texts(sentences, |texts| {
            interruptible(sentences.py(), |interrupt| {
                let run = interrupt.run(threads);
                ngram_query::score_sentences(&*estimator, texts, markers, run).or_raise()
            })
        })
    }

    /// Iterate over (log10 probability, n-gram length, is unknown) for each token
    /// of a string, and for the end marker if `eos`. The arguments are score()'s.
    #[pyo3(signature = (sentence, bos=true, eos=true, **options))]
    fn full_scores<'py>(
        &self,
        sentence: &Any<'py>,
        #[pyo3(from_py_with = truth)] bos: bool,
        #[pyo3(from_py_with = truth)] eos: bool,
        options: Option<&Given<'_>>,
    ) -> PyResult<Bound<'py, PyIterator>> {
        let rows: Vec<_> = self.with_scorer(sentence, options, |scorer, estimator, sentence| {
            let scores = scorer.full_scores(estimator, sentence, Markers { start: bos, end: eos });
            scores.map(|row| (row.log10_probability, row.ngram_length, row.is_unknown)).collect()
        })?;
        PyList::new(sentence.py(), rows)?.try_iter()
    }

    /// Return the perplexity of a string as one whole unit, its end marker included.
    /// The keywords are score()'s.
    #[pyo3(signature = (sentence, **options))]
    fn perplexity(&self, sentence: &Any<'_>, options: Option<&Given<'_>>) -> PyResult<f64> {
        self.with_scorer(sentence, options, |scorer, model, text| scorer.perplexity(model, text))
    }

    /// Return how often the corpus has a phrase, or AtMost if pruning may have
    /// dropped it. `start` and `end` tie it to the start and the end of a unit.
    #[pyo3(signature = (phrase, *, start=false, end=false))]
    fn count<'py>(&self, phrase: &Any<'py>, start: bool, end: bool) -> PyResult<Any<'py>> {
        let py = phrase.py();
        match ngram_query::count(self.core(), text(phrase)?, Markers { start, end }).or_raise()? {
            Count::Exact(count) => Ok(count.into_pyobject(py)?.into_any()),
            Count::AtMost(most) => py.import("ngramkit")?.call_method1("AtMost", (most,)),
        }
    }

    /// Return the likeliest tokens after a context: {"order", "context_count", "next"}.
    ///
    /// Keywords: n (20), all, start, smoothing (by default "fallback"), weights and
    /// order. The token None is the end marker.
    #[pyo3(signature = (context=None, **options))]
    fn next<'py>(
        &self,
        py: Python<'py>,
        context: Option<&Any<'_>>,
        options: Option<&Given<'_>>,
    ) -> PyResult<Any<'py>> {
        let context = context.map_or(Ok(""), text)?;
        let (method, start, rows, all) = Keywords::read(options, |keywords| {
            let method = keywords.method(Smoothing::default())?;
            Ok((method, keywords.flag("start")?, keywords.get("n")?, keywords.flag("all")?))
        })?;
        if all && rows.is_some() {
            return Err(PyValueError::new_err("pass n or all, not both"));
        }
        let (estimator, limit) = (method.on(self.core())?, (!all).then(|| rows.unwrap_or(ROWS)));
        let size = self.core().vocabulary().words() as usize + context.len();
        let next = sized(py, size, || ngram_query::next(&estimator, context, start, limit));
        Ok(pythonize(py, &next.or_raise()?)?)
    }

    /// Return the `n=20` most frequent phrases of `order=1` tokens: {"order", "top"}.
    #[pyo3(signature = (**options))]
    fn top<'py>(&self, py: Python<'py>, options: Option<&Given<'_>>) -> PyResult<Any<'py>> {
        let (order, rows) =
            Keywords::read(options, |keywords| Ok((keywords.order("order")?, keywords.get("n")?)))?;
        let (order, rows) =
            (order.unwrap_or(const { Order::new(1).unwrap() }), rows.unwrap_or(ROWS));
        let top = interruptible(py, |interrupt| {
            ngram_query::top(self.core(), order, rows, interrupt.run(None)).or_raise()
        })?;
        Ok(pythonize(py, &top)?)
    }

    /// Score the files `inputs`, or the strings `texts=`, on all cores. Return a dict:
    /// perplexity, perplexity_known, tokens, unknown and log10_probability.
    ///
    /// It takes the keywords of score(), threads, and build()'s keywords for reading.
    #[pyo3(signature = (inputs=None, **options))]
    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        inputs: Option<&Any<'py>>,
        options: Option<&Given<'py>>,
    ) -> PyResult<Any<'py>> {
        self.read(py, (inputs, options), scoring, |model, method, input, run| {
            ngram_query::evaluate(&*model.estimator(&method)?, input, run).or_raise()
        })
    }

    /// As evaluate(), but return a dict for each unit, with its text.
    #[pyo3(signature = (inputs=None, **options))]
    fn evaluate_each<'py>(
        &self,
        py: Python<'py>,
        inputs: Option<&Any<'py>>,
        options: Option<&Given<'py>>,
    ) -> PyResult<Any<'py>> {
        #[derive(Serialize)]
        struct Row {
            #[serde(flatten)]
            evaluation: Evaluation,
            text: String,
        }
        self.read(py, (inputs, options), scoring, |model, method, input, run| {
            let mut rows = Vec::new();
            let scored = ngram_query::score_rows(
                &*model.estimator(&method)?,
                input,
                ngram_query::Per::Sentence,
                run,
                |ready| {
                    rows.extend(ready.iter().map(|row| Row {
                        evaluation: row.evaluation,
                        text: row.text.unwrap_or_default().into(),
                    }));
                    Ok(())
                },
            );
            scored.map(|()| rows).or_raise()
        })
    }

    /// As evaluate(), but return a dict for each token: token, order, count,
    /// context_count and probability.
    #[pyo3(signature = (inputs=None, **options))]
    fn explain<'py>(
        &self,
        py: Python<'py>,
        inputs: Option<&Any<'py>>,
        options: Option<&Given<'py>>,
    ) -> PyResult<Any<'py>> {
        self.read(py, (inputs, options), scoring, |model, method, input, run| {
            let mut rows = Vec::new();
            let explained = ngram_query::explain(&*model.estimator(&method)?, input, run, |step| {
                let mut row = serde_json::to_value(step)?;
                // JSON has null for 0.
                row["probability"] = step.probability.into();
                rows.push(row);
                Ok(())
            });
            explained.map(|()| rows).or_raise()
        })
    }

    /// Return the best weights for smoothing="mix" at `order`, on held-out text:
    /// {"weights", "perplexity"}. The text is given as to evaluate().
    #[pyo3(signature = (inputs=None, **options))]
    fn tune<'py>(
        &self,
        py: Python<'py>,
        inputs: Option<&Any<'py>>,
        options: Option<&Given<'py>>,
    ) -> PyResult<Any<'py>> {
        let order = |keywords: &mut Keywords<'_>| keywords.order("order");
        self.read(py, (inputs, options), order, |model, order, input, run| {
            ngram_query::tune(model.borrow_owner(), input, order, run).or_raise()
        })
    }

    /// Find the stretches of a text that the corpus's n-grams of `run` tokens cover.
    ///
    /// Return a dict: run, tokens, copied_tokens, seen_share and spans. The text is
    /// given as to evaluate(), and `run` is the model's order by default.
    #[pyo3(signature = (inputs=None, **options))]
    fn copied<'py>(
        &self,
        py: Python<'py>,
        inputs: Option<&Any<'py>>,
        options: Option<&Given<'py>>,
    ) -> PyResult<Any<'py>> {
        let length = |keywords: &mut Keywords<'_>| keywords.order("run");
        self.read(py, (inputs, options), length, |model, length, input, run| {
            ngram_query::copied(model.borrow_owner(), input, length, run).or_raise()
        })
    }

    /// Write the model as text: `format` is "arpa", "counts" or "vocabulary".
    ///
    /// Keywords: order, json and threads. The file appears only once it is whole.
    #[pyo3(signature = (output, format="arpa", **options))]
    fn export(&self, output: &Any<'_>, format: &str, options: Option<&Given<'_>>) -> PyResult<()> {
        let table = match format {
            "arpa" => Table::Arpa,
            "counts" => Table::Counts,
            "vocabulary" => Table::Vocabulary,
            _ => {
                return Err(PyValueError::new_err("the format must be arpa, counts or vocabulary"));
            }
        };
        let (what, threads) = Keywords::read(options, |keywords| {
            let (order, json) = (keywords.order("order")?, keywords.flag("json")?);
            Ok((Export { order, json, ..table.into() }, keywords.threads()?))
        })?;
        let path = arguments::path(output)?;
        interruptible(output.py(), |interrupt| {
            ngram_query::export_to_file(self.core(), what, &path, interrupt.run(threads))
                .map(drop)
                .or_raise()
        })
    }

    /// Return the model's sizes and settings, as `ngram-query info --json` does.
    fn info<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        Ok(pythonize(py, &ngram_query::info(self.core()))?)
    }

    /// Check every byte against the checksums, and raise ModelError on damage.
    fn verify(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.core().verify()).or_raise()
    }
}

impl Model {
    pub fn open(path: &Path) -> PyResult<Model> {
        let model = ngram_core::Model::open(std::path::absolute(path)?).or_raise()?;
        let opened = Opened::try_new(model, |model| Keywords::read(None, scoring)?.on(model))?;
        Ok(Model(Arc::new(opened)))
    }

    fn core(&self) -> &ngram_core::Model {
        self.0.borrow_owner()
    }

    fn with_scorer<T: Send>(
        &self,
        sentence: &Any<'_>,
        options: Option<&Given<'_>>,
        work: impl FnOnce(&mut SentenceScorer, &Estimator<'_>, &str) -> T + Send,
    ) -> PyResult<T> {
        let asked;
        let estimator = if options.is_some() {
            asked = self.0.estimator(&Keywords::read(options, scoring)?)?;
            &*asked
        } else {
            self.0.borrow_dependent()
        };
        let (py, sentence) = (sentence.py(), text(sentence)?);
        let work = || scratch::with(&SCORER, |scorer| work(scorer, estimator, sentence));
        Ok(sized(py, sentence.len(), work))
    }

    /// Runs `work` on the text that the arguments name, with the keywords that `take` reads.
    fn read<'py, K: Send + 'static, T: Serialize + Send + 'static>(
        &self,
        py: Python<'py>,
        (inputs, options): (Option<&Any<'py>>, Option<&Given<'py>>),
        take: fn(&mut Keywords<'_>) -> PyResult<K>,
        work: fn(&Opened, K, Input, Run<'_>) -> PyResult<T>,
    ) -> PyResult<Any<'py>> {
        let (reading, taken) = Keywords::read(options, |keywords| {
            Ok((Reading::new(inputs, keywords)?, take(keywords)?))
        })?;
        let (opened, threads) = (Arc::clone(&self.0), reading.threads);
        let result = reading
            .run(py, move |input, interrupt| work(&opened, taken, input, interrupt.run(threads)))?;
        Ok(pythonize(py, &result)?)
    }
}

fn scoring(keywords: &mut Keywords<'_>) -> PyResult<Method> {
    keywords.method(Smoothing::KneserNey)
}

/// Runs `work`, without the GIL if its `size` is worth that.
fn sized<T: Send>(py: Python<'_>, size: usize, work: impl FnOnce() -> T + Send) -> T {
    if size < QUICK_SIZE { work() } else { py.detach(work) }
}
