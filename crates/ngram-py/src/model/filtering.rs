//! The calls that filter rows, and that tell how much of each is copied.

use ngramkit::Smoothing;
use ngramkit::query::{self, FilterOptions, Per, Share};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::Model;
use crate::arguments::{Any, path, text, wrong_type};
use crate::errors::Raise;
use crate::keywords::{Given, Keywords, parse};

#[pymethods]
impl Model {
    fn _filter<'py>(
        &self,
        inputs: &Any<'py>,
        output: &Any<'py>,
        options: &Given<'py>,
    ) -> PyResult<Any<'py>> {
        let take = |this: &Self, keywords: &mut Keywords<'_>| {
            let mut options = FilterOptions::default();
            options.add = keywords.get("add")?;
            options.min = keywords.get("min")?;
            options.max = keywords.get("max")?;
            options.keep = keywords.convert("keep", share)?;
            options.against = keywords.convert("against", |other| {
                let other = other.cast::<Model>().map_err(|_| wrong_type("a Model", other))?;
                Ok(other.get().handle().clone())
            })?;
            options.copied = keywords.order("copied")?;
            options.rejected = keywords.convert("rejected", path)?;
            options.smoothing = keywords.smoothing(Smoothing::KneserNey)?;
            options.shard = keywords.get("shard")?;
            Ok((this.handle().clone(), path(output)?, options))
        };
        self.read(inputs, options, take, |(model, output, options), input, run| {
            query::filter(&model, input, &output, &options, run).or_raise()
        })
    }

    fn _copied_each<'py>(&self, inputs: &Any<'py>, options: &Given<'py>) -> PyResult<Any<'py>> {
        let take = |this: &Self, keywords: &mut Keywords<'_>| {
            let counts = this.0.counts("copied").or_raise()?.clone();
            Ok((counts, keywords.order("run")?, keywords.choice("per")?.unwrap_or(Per::Row)))
        };
        self.read(inputs, options, take, |(counts, length, per), input, run| {
            let mut all = Vec::new();
            query::copied_rows(&counts, input, length, per, run, |rows| {
                for row in rows {
                    all.push(serde_json::to_value(row)?);
                }
                Ok(())
            })
            .or_raise()?;
            Ok(all)
        })
    }
}

/// `"30%"` or `0.3`.
fn share(value: &Any<'_>) -> PyResult<Share> {
    if value.is_instance_of::<PyString>() {
        return parse(text(value)?);
    }
    Share::try_from(value.extract::<f64>()?).map_err(PyValueError::new_err)
}
