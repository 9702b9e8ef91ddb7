//! The calls that look n-grams up.

use ngramkit::query::{self, Markers, TopOptions};
use ngramkit::{Count, Lexicon, Order, Smoothing};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::{Model, sized};
use crate::arguments::Any;
use crate::errors::Raise;
use crate::interrupt::interruptible;
use crate::keywords::{Given, Keywords};
use crate::phrase::with_phrases;

/// The rows that a list has by default.
const ROWS: usize = 20;

#[pymethods]
impl Model {
    fn _count<'py>(&self, phrase: &Any<'py>, start: bool, end: bool) -> PyResult<Any<'py>> {
        let py = phrase.py();
        let counts = self.0.counts("count").or_raise()?;
        match query::count(counts, &self.phrase(phrase)?, Markers { start, end }).or_raise()? {
            Count::Exact(count) => Ok(count.into_pyobject(py)?.into_any()),
            Count::AtMost(most) => py.import("ngramkit")?.call_method1("AtMost", (most,)),
        }
    }

    fn _find<'py>(
        &self,
        pattern: &Any<'py>,
        start: bool,
        end: bool,
        options: &Given<'_>,
    ) -> PyResult<Any<'py>> {
        let py = pattern.py();
        let limit = Keywords::read(Some(options), limit)?;
        let counts = self.0.counts("find").or_raise()?;
        let pattern = self.phrase(pattern)?;
        let found = interruptible(py, |interrupt| {
            let markers = Markers { start, end };
            query::find(counts, &pattern, markers, limit, interrupt.run(None)).or_raise()
        })?;
        self.converted(py, &found)
    }

    fn _next<'py>(&self, context: &Any<'py>, options: &Given<'_>) -> PyResult<Any<'py>> {
        let py = context.py();
        let context = self.optional_phrase(context)?;
        self.handle().require_words("next").or_raise()?;
        Keywords::read(Some(options), |keywords| {
            let model = self.smoothed(keywords.smoothing(Smoothing::default())?)?;
            let start = keywords.flag("start")?;
            let prefix: String = keywords.get("prefix")?.unwrap_or_default();
            let limit = limit(keywords)?;
            keywords.refuse_the_rest()?;
            let size = self.handle().words() as usize + context.size();
            let next = sized(py, size, || {
                query::next_with_prefix(model.language_model(), &context, start, &prefix, limit)
            });
            self.converted(py, &next.or_raise()?)
        })
    }

    fn _top<'py>(&self, options: &Given<'py>) -> PyResult<Any<'py>> {
        let mut ranking = TopOptions::default();
        let threads = Keywords::read(Some(options), |keywords| {
            ranking.order = keywords.order("order")?;
            ranking.limit = limit(keywords)?;
            ranking.by = keywords.choice("by")?.unwrap_or(ranking.by);
            ranking.min_count = keywords.get("min_count")?.unwrap_or(ranking.min_count);
            ranking.no_punctuation = keywords.flag("no_punctuation")?;
            keywords.threads()
        })?;
        let counts = self.0.counts("top").or_raise()?;
        let top = interruptible(options.py(), |interrupt| {
            query::top_with(counts, &ranking, interrupt.run(threads)).or_raise()
        })?;
        self.converted(options.py(), &top)
    }

    fn _table<'py>(&self, words: &Any<'py>, options: &Given<'_>) -> PyResult<Any<'py>> {
        let model = Keywords::read(Some(options), |keywords| {
            // To a model without counts, the default method stands for its own probabilities.
            let method =
                self.handle().as_counts().map_or(Smoothing::default(), |_| Smoothing::None);
            let mut options = keywords.smoothing(method)?;
            options.order = options.order.or(Order::new(self.0.order().get().min(2)));
            self.smoothed(options)
        })?;
        let table = with_phrases(words, self.handle().text_rules(), |phrases| {
            words.py().detach(|| query::bigram_table(model.language_model(), phrases)).or_raise()
        })?;
        self.converted(words.py(), &table)
    }
}

/// `n`, or `None` with `all`.
fn limit(keywords: &mut Keywords<'_>) -> PyResult<Option<usize>> {
    match (keywords.get("n")?, keywords.flag("all")?) {
        (Some(_), true) => Err(PyValueError::new_err("pass n or all, not both")),
        (None, true) => Ok(None),
        (rows, false) => Ok(rows.or(Some(ROWS))),
    }
}
