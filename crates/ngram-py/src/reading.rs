//! Calls that read files or an iterable of strings.
//!
//! The work runs on a thread of its own. The calling thread stays free to run signal handlers, and
//! it alone advances the iterable, which may be tied to it as a database cursor is.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::{panic, thread, vec};

use ngram_input::{ReadOptions, Source};
use ngram_query::Input;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyInt, PyIterator, PyMapping, PyString};

use crate::arguments::{items, list, path, text, wrong_type};
use crate::interrupt::{Interrupt, SIGNAL_INTERVAL};
use crate::keywords::Keywords;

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
    pub fn new(inputs: Option<&Bound<'py, PyAny>>, keywords: &mut Keywords<'py>) -> PyResult<Self> {
        let texts = keywords.convert("texts", |texts| Ok(texts.clone()))?;
        if inputs.is_none() && texts.is_none() {
            return Err(PyTypeError::new_err("pass paths as inputs, or strings as texts="));
        }
        Ok(Reading {
            paths: inputs.map_or(Ok(Vec::new()), |inputs| list(inputs, |item| path(&item)))?,
            texts: texts.as_ref().map(items).transpose()?,
            options: ReadOptions {
                encoding: keywords.get("encoding")?,
                format: keywords.choice("format")?,
                field: keywords.get("field")?,
                filters: keywords.convert("where", conditions)?.unwrap_or_default(),
                containing: keywords.strings("containing")?,
                remove: keywords.strings("remove")?,
                rows: keywords.get("rows")?,
                no_header: keywords.get("no_header")?.unwrap_or_default(),
                quotes: keywords.choice("quotes")?,
                extract: keywords.get("extract")?,
                skip_bad: keywords.get("skip_bad")?.unwrap_or_default(),
            },
            threads: keywords.threads()?,
        })
    }

    /// Runs `work` without the GIL. An exception from the iterable or from a signal handler stops
    /// it, and comes out once it has cleaned up. A second Ctrl-C does not wait for that, since the
    /// work may be stuck on a pipe.
    pub fn run<T: Send + 'static>(
        self,
        py: Python<'py>,
        work: impl FnOnce(Input, &Interrupt) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        let ((ask, mut asked), (give, given)) = (channel(), channel());
        let mut sources: Vec<_> = self.paths.into_iter().map(Source::Path).collect();
        if self.texts.is_some() {
            sources.push(Source::Texts(Box::new(Feed { ask: ask.clone(), given, batch: None })));
        }
        let (input, interrupt) =
            (Input { sources, options: self.options }, Arc::new(Interrupt::new()));
        let watched = Arc::clone(&interrupt);
        let worker = thread::Builder::new().spawn(move || {
            // The channel closes when the work ends.
            let _open = ask;
            work(input, &watched)
        })?;

        let mut supply = self.texts.map(|texts| (texts.fuse(), give));
        loop {
            let asked = &mut asked;
            let served = match (py.detach(move || asked.recv_timeout(SIGNAL_INTERVAL)), &mut supply)
            {
                (Err(RecvTimeoutError::Disconnected), _) => break,
                (Ok(()), Some((texts, give))) => batch(texts).map(|batch| drop(give.send(batch))),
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
        interrupt.check(py).and(result)
    }
}

/// The next strings; none at the end.
fn batch<'py>(texts: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>) -> PyResult<Vec<String>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for item in texts {
        let string = text(&item?)?.to_owned();
        bytes += string.len() + size_of::<String>();
        batch.push(string);
        if bytes >= BATCH_BYTES {
            break;
        }
    }
    Ok(batch)
}

/// The working thread's end of the iterable. It asks for one batch ahead.
struct Feed {
    ask: Sender<()>,
    given: Receiver<Vec<String>>,
    batch: Option<vec::IntoIter<String>>,
}

impl Iterator for Feed {
    type Item = Result<String, Box<dyn std::error::Error + Send + Sync>>;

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
        let (name, value): (String, Bound<'_, PyAny>) = pair.extract()?;
        // Files spell other values in more ways than one: True, true, 1.0, 1.
        let is_number = value.is_instance_of::<PyInt>() && !value.is_instance_of::<PyBool>();
        if !is_number && !value.is_instance_of::<PyString>() {
            return Err(wrong_type("an int, or a str as the file spells it", &value));
        }
        Ok((name, value.str()?.to_str()?.into()))
    })
}
