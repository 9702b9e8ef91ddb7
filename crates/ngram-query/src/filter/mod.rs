//! Keeping the rows of files by a measure of their text, and otherwise leaving them untouched.
//!
//! Threads parse and measure chunks of rows (`measure`, `pass`). The results come in order to one
//! writer (`output`). Keeping a share takes two passes: the first stores each row's measure, and the
//! second writes the rows up to the cutoff (`share`).

mod files;
mod measure;
mod output;
mod pass;
mod percentiles;
mod resume;
mod share;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ngram_backoff::AnyModel;
use ngram_core::text::option_name::option;
use ngram_core::{Order, Smoothing, SmoothingOptions};
use ngram_input::ReadOptions;
use serde::{Deserialize, Serialize};

use crate::{Error, Input, Run};
use files::Files;
use measure::Measure;
use percentiles::Histogram;
use resume::Journal;
pub use share::Share;

/// What [`filter`] measures, and which rows it keeps. The measure is a row's perplexity, unless
/// `against` or `copied` is given. A row without a token has none, and is within no bounds.
#[derive(Clone)]
#[non_exhaustive]
pub struct FilterOptions {
    /// The name of a column to add, with the measure.
    pub add: Option<String>,
    /// The least measure to keep.
    pub min: Option<f64>,
    /// The greatest measure to keep.
    pub max: Option<f64>,
    /// The share to keep of the rows within those bounds: those with the lowest measure, and of
    /// equal ones the first.
    pub keep: Option<Share>,
    /// Makes the measure the cross-entropy under the model less that under this one, in bits a token.
    pub against: Option<AnyModel>,
    /// Makes the measure the share of a row's tokens that lie in the model's n-grams of this length.
    pub copied: Option<Order>,
    /// Where the other rows go: a file, or a folder if the output is one.
    pub rejected: Option<PathBuf>,
    /// How models of counts give probabilities; Kneser-Ney by default.
    pub smoothing: SmoothingOptions,
    /// `(index, count)` does only every `count`th file of a job whose output is a folder, so that
    /// processes can share it. With `keep`, a call writes only once all files have been measured, so
    /// each must be made twice. A last call without `shard` gives the whole summary.
    pub shard: Option<(usize, usize)>,
}

impl Default for FilterOptions {
    fn default() -> FilterOptions {
        FilterOptions {
            add: None,
            min: None,
            max: None,
            keep: None,
            against: None,
            copied: None,
            rejected: None,
            smoothing: Smoothing::KneserNey.into(),
            shard: None,
        }
    }
}

impl FilterOptions {
    fn is_selecting(&self) -> bool {
        self.min.is_some() || self.max.is_some() || self.keep.is_some()
    }

    fn is_within_bounds(&self, measure: f64) -> bool {
        self.min.is_none_or(|min| measure >= min) && self.max.is_none_or(|max| measure <= max)
    }

    fn check(&self, read: &ReadOptions) -> Result<(), Error> {
        let [add, min, max, keep] = ["add", "min", "max", "keep"].map(option);
        let bounds = (self.min.unwrap_or(f64::NEG_INFINITY), self.max.unwrap_or(f64::INFINITY));
        let problem = if self.add.is_none() && !self.is_selecting() {
            format!("there is nothing to do: pass {add}, {min}, {max} or {keep}")
        } else if self.add.as_ref().is_some_and(|name| name.trim().is_empty()) {
            format!("{add} needs a name for the column")
        } else if bounds.0.is_nan() || bounds.1.is_nan() || bounds.0 > bounds.1 {
            format!("{min} and {max} must be numbers, and {min} not the greater")
        } else if self.against.is_some() && self.copied.is_some() {
            format!("{} and {} are two measures: pass one", option("against"), option("copied"))
        } else if self.copied.is_some() && self.min.into_iter().chain(self.max).any(|x| x > 1.0) {
            format!("with {}, {min} and {max} are shares from 0 to 1", option("copied"))
        } else if read.extract.is_some() {
            format!(
                "a filter keeps whole rows, so it cannot {}: use {}",
                option("extract"),
                option("remove")
            )
        } else if self.shard.is_some_and(|(index, count)| index >= count) {
            format!("the index of a {} must be below the count", option("shard"))
        } else {
            return Ok(());
        };
        Err(Error::Usage(problem))
    }
}

/// What a [`filter`] did.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FilterSummary {
    /// The files that were filtered.
    pub files: u64,
    /// How many of them an earlier run had finished. Their rows count here too.
    pub resumed_files: u64,
    /// The rows read.
    pub rows: u64,
    /// Those that were kept.
    pub kept: u64,
    /// The others, with those that the reading options drop or skip.
    pub rejected: u64,
    /// The rows without a token, and so without a measure.
    pub empty: u64,
    /// What was measured: `perplexity`, `cross-entropy difference` or `copied share`.
    pub measure: &'static str,
    /// The measure at some percentiles of all the rows that have one, to a part in a thousand.
    pub percentiles: BTreeMap<u8, f64>,
}

/// The figures of some files.
#[derive(Default, Serialize, Deserialize)]
struct Totals {
    files: u64,
    rows: u64,
    kept: u64,
    empty: u64,
    histogram: Histogram,
}

impl Totals {
    fn absorb(&mut self, other: &Totals) {
        self.files += other.files;
        self.rows += other.rows;
        self.kept += other.kept;
        self.empty += other.empty;
        self.histogram.absorb(&other.histogram);
    }
}

/// All that the passes share.
struct Job<'a> {
    options: &'a FilterOptions,
    read: &'a ReadOptions,
    measure: Measure,
    files: Files,
    journal: Journal,
    run: Run<'a>,
}

/// Writes the rows of `input` that `options` keep to `output`, in their format and order.
///
/// `output` is a file, `-` for standard output, or a folder that mirrors the input. A file appears
/// only once it is whole. In a folder, a file that an earlier call finished is left alone if its
/// input, the models and the options are the same.
///
/// ```no_run
/// use ngram_backoff::AnyModel;
/// use ngram_query::{FilterOptions, Input, Run, filter};
///
/// let mut options = FilterOptions::default();
/// options.keep = Some("30%".parse()?);
/// let model = AnyModel::open("wikipedia.ngm")?;
/// let input = Input::file("crawl.jsonl.gz");
/// let summary = filter(&model, input, "best.jsonl.gz".as_ref(), &options, Run::default())?;
/// println!("kept {} of {} rows", summary.kept, summary.rows);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn filter(
    model: &AnyModel,
    input: Input,
    output: &Path,
    options: &FilterOptions,
    run: Run<'_>,
) -> Result<FilterSummary, Error> {
    options.check(&input.options)?;
    let measure = Measure::new(model, options)?;
    let files = Files::list(&input, output, model, options, run)?;
    let journal = Journal::new(model, &files, options, &input.options);
    let job = Job { options, read: &input.options, measure, files, journal, run };

    let (index, count) = options.shard.unwrap_or((0, 1));
    let mut pending: Vec<usize> = (index..job.files.inputs.len()).step_by(count).collect();
    let mut cutoff = None;
    if let Some(share) = options.keep {
        pass::store_measures(&job, &pending)?;
        cutoff = share::find_cutoff(&job, share)?;
        if cutoff.is_none() {
            // Other shards have files left to measure.
            pending.clear();
        }
    }
    let mut totals = Totals::default();
    pending.retain(|&file| {
        let finished = job.journal.finished(&job.files, file, cutoff);
        finished.inspect(|finished| totals.absorb(finished)).is_none()
    });
    let resumed_files = totals.files;
    totals.absorb(&pass::write_rows(&job, &pending, cutoff)?);
    Ok(FilterSummary {
        files: totals.files,
        resumed_files,
        rows: totals.rows,
        kept: totals.kept,
        rejected: totals.rows - totals.kept,
        empty: totals.empty,
        measure: job.measure.name(),
        percentiles: totals.histogram.percentiles(),
    })
}

/// For `map_err`: an error of the system about a file that a filter writes.
fn in_file(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |source| Error::File { path: path.into(), source }
}
