//! Calls that read files or an iterable of texts.
//!
//! The work runs on a thread of its own. The calling thread stays free to run signal handlers, and
//! it alone advances the iterable, which may be tied to it as a database cursor is.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::{panic, thread, vec};

use ngramkit::input::Document;
use ngramkit::query::Input;
use ngramkit::text::TextRules;
use ngramkit::{ReadOptions, Source};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyIterator, PyList, PyMapping, PyString, PyTuple};

use crate::arguments::{Any, items, list, path, wrong_type};
use crate::interrupt::{Interrupt, SIGNAL_INTERVAL};
use crate::keywords::Keywords;
use crate::phrase::GivenPhrase;

/// Strings are handed over in batches of about this much memory.
const BATCH_BYTES: usize = 256 << 10;

/// What a call is to read, and how.
pub struct Reading<'py> {
    paths: Vec<PathBuf>,
    texts: Option<Bound<'py, PyIterator>>,
    options: ReadOptions,
    pub threads: Option<usize>,
}

impl<'py> Reading<'py> {
    /// Takes `texts`, `threads` and the reading options.
    pub fn new(inputs: &Any<'py>, keywords: &mut Keywords<'py>) -> PyResult<Self> {
        let texts = keywords.convert("texts", |texts| Ok(texts.clone()))?;
        if inputs.is_none() && texts.is_none() {
            return Err(PyTypeError::new_err("pass paths as inputs, or strings as texts="));
        }
        Ok(Reading {
            paths: if inputs.is_none() {
                Vec::new()
            } else {
                list(inputs, |item| input_path(&item))?
            },
            texts: texts.as_ref().map(items).transpose()?,
            options: read_options(keywords)?,
            threads: keywords.threads()?,
        })
    }

    pub fn has_texts(&self) -> bool {
        self.texts.is_some()
    }

    /// Runs `work` without the GIL. An exception from the iterable or from a signal handler stops
    /// it, and comes out once it has cleaned up. A second Ctrl-C does not wait for that, since the
    /// work may be stuck on a pipe. `rules` spell the texts that are lists of ids.
    pub fn run<T: Send + 'static>(
        self,
        py: Python<'py>,
        rules: &TextRules,
        work: impl FnOnce(Input, &Interrupt) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        let (ask, mut asked) = channel();
        let (give, given) = channel();
        let mut sources: Vec<_> = self.paths.into_iter().map(Source::Path).collect();
        if self.texts.is_some() {
            sources.push(Source::Documents(Box::new(Feed {
                ask: ask.clone(),
                given,
                batch: None,
            })));
        }
        let input = Input { sources, options: self.options };
        let interrupt = Arc::new(Interrupt::new());
        let watched = Arc::clone(&interrupt);
        let worker = thread::Builder::new().spawn(move || {
            // The channel closes when the work ends.
            let _open = ask;
            work(input, &watched)
        })?;

        let mut supply = self.texts.map(|texts| (texts.fuse().enumerate(), give));
        loop {
            let asked = &mut asked;
            let served = match (py.detach(move || asked.recv_timeout(SIGNAL_INTERVAL)), &mut supply)
            {
                (Err(RecvTimeoutError::Disconnected), _) => break,
                (Ok(()), Some((texts, give))) => {
                    batch(texts, rules).map(|batch| drop(give.send(batch)))
                }
                _ => Ok(()),
            };
            if let Err(error) = served.and_then(|()| py.check_signals()) {
                supply = None;
                if !interrupt.raise(error.clone_ref(py)) {
                    return Err(error);
                }
            }
        }
        let result = worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        interrupt.finish(py).and(result)
    }
}

fn input_path(input: &Any<'_>) -> PyResult<PathBuf> {
    if input.is_instance_of::<PyList>() || input.is_instance_of::<PyTuple>() {
        return Err(PyTypeError::new_err("inputs are paths: pass lists of tokens as texts="));
    }
    path(input)
}

pub fn read_options(keywords: &mut Keywords<'_>) -> PyResult<ReadOptions> {
    Ok(ReadOptions {
        encoding: keywords.get("encoding")?,
        format: keywords.choice("format")?,
        field: keywords.convert("field", spelled)?,
        rows: keywords.get("rows")?,
        no_header: keywords.flag("no_header")?,
        quotes: keywords.choice("quotes")?,
        filters: keywords.convert("where", conditions)?.unwrap_or_default(),
        extract: keywords.get("extract")?,
        containing: keywords.strings("containing")?,
        remove: keywords.strings("remove")?,
        skip_bad: keywords.flag("skip_bad")?,
    })
}

/// The next texts; none at the end.
fn batch<'py>(
    texts: impl Iterator<Item = (usize, PyResult<Any<'py>>)>,
    rules: &TextRules,
) -> PyResult<Vec<Document>> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    for (position, item) in texts {
        let item = item?;
        let phrase = GivenPhrase::at(position, &item, rules)?;
        bytes += phrase.size() + size_of::<Document>();
        batch.push(match phrase {
            GivenPhrase::Text(text) => Document::Text(text.to_owned()),
            GivenPhrase::Tokens(tokens) => Document::Tokens(tokens),
        });
        if bytes >= BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}

/// The working thread's end of the iterable. It asks for one batch ahead.
struct Feed {
    ask: Sender<()>,
    given: Receiver<Vec<Document>>,
    batch: Option<vec::IntoIter<Document>>,
}

impl Iterator for Feed {
    type Item = Result<Document, Box<dyn std::error::Error + Send + Sync>>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.batch.as_mut().map(Iterator::next) {
            Some(Some(text)) => return Some(Ok(text)),
            Some(None) => {}
            None => drop(self.ask.send(())),
        }
        match self.given.recv() {
            Ok(batch) => {
                let _ = self.ask.send(());
                self.batch.insert(batch.into_iter()).next().map(Ok)
            }
            // The caller gave up, which must not pass for the end of the texts.
            Err(error) => Some(Err(error.into())),
        }
    }
}

fn conditions(mapping: &Bound<'_, PyAny>) -> PyResult<Vec<(String, String)>> {
    let wanted = "a mapping such as {'label': 1}";
    let pairs = mapping.cast::<PyMapping>().map_err(|_| wrong_type(wanted, mapping))?.items()?;
    list(&pairs, |pair| {
        let (name, value): (Any<'_>, Any<'_>) = pair.extract()?;
        Ok((spelled(&name)?, spelled(&value)?))
    })
}

/// A column's name or a cell's value. A number or a truth value is spelled as JSON spells it.
fn spelled(value: &Any<'_>) -> PyResult<String> {
    if let Ok(truth) = value.cast::<PyBool>() {
        return Ok(truth.is_true().to_string());
    }
    if value.is_instance_of::<PyFloat>() || value.get_type().hasattr("__index__")? {
        return Ok(value.str()?.to_str()?.to_owned());
    }
    let string = value.cast::<PyString>().map_err(|_| wrong_type("a str or a number", value))?;
    Ok(string.to_str()?.to_owned())
}
