//! A score for each line or row, each sentence, or each file of a text.

pub(crate) mod records;
mod units;

use std::io;
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use ngram_core::LanguageModel;
use ngram_input::Origin;
use serde::{Serialize, Serializer};

use crate::{Error, Evaluation, Input, Run};

/// What [`score_rows`] gives a row for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Per {
    /// Each line of plain text, each row of a table and each string, scored alone. A blank one is
    /// an empty unit, as in KenLM.
    #[default]
    Row,
    /// Each unit that has a token: a sentence, line or document, as the model was built.
    Sentence,
    /// Each file. One with no token is an empty unit.
    File,
}

impl Per {
    /// The names by which users choose one.
    pub const NAMES: &[&str] = &["row", "sentence", "file"];
}

impl FromStr for Per {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Per, Self::Err> {
        match &*text.trim().to_lowercase() {
            "row" | "line" => Ok(Per::Row),
            "sentence" | "unit" => Ok(Per::Sentence),
            "file" => Ok(Per::File),
            _ => Err("the rows must be per row, sentence or file"),
        }
    }
}

/// One part of a text, scored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ScoredRow<'a> {
    /// Its figures. A broken row that `skip_bad` skips has none, and its text is empty.
    #[serde(flatten, serialize_with = "figures_or_nulls")]
    pub evaluation: Option<Evaluation>,
    /// A row's text as typed, or a sentence's tokens, joined. A file has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<&'a str>,
    /// The name of its file; `None` for strings.
    pub file: Option<&'a str>,
    /// The line that it starts on, from 1. For Parquet and for strings, its number.
    pub line: u64,
}

/// Gives every row the same fields.
fn figures_or_nulls<S: Serializer>(
    evaluation: &Option<Evaluation>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    const FIELDS: [&str; 5] =
        ["perplexity", "perplexity_known", "tokens", "unknown", "log10_probability"];
    match evaluation {
        Some(evaluation) => evaluation.serialize(serializer),
        None => serializer.collect_map(FIELDS.map(|field| (field, None::<f64>))),
    }
}

/// Scores a text, streamed, on all threads, and passes its rows to `each` in order. Each call has
/// all the rows that are ready, so on a pipe a line is answered as it arrives.
pub fn score_rows(
    model: &impl LanguageModel,
    input: Input,
    per: Per,
    run: Run<'_>,
    mut each: impl FnMut(&[ScoredRow<'_>]) -> io::Result<()> + Send,
) -> Result<(), Error> {
    let mut deliver = |batch: &Batch| {
        model.check()?;
        if batch.rows.is_empty() {
            return Ok(());
        }
        let rows: Vec<_> = batch.rows.iter().map(|row| batch.scored(row, per)).collect();
        each(&rows).map_err(Error::Output)
    };
    match per {
        Per::Row => records::score_records(model, input, run, &mut deliver),
        Per::Sentence | Per::File => units::score_units(model, input, per, run, &mut deliver),
    }
}

type Deliver<'a> = dyn FnMut(&Batch) -> Result<(), Error> + Send + 'a;

/// Rows that are ready.
#[derive(Default)]
struct Batch {
    rows: Vec<Row>,
    text: String,
    origins: Vec<Arc<Origin>>,
}

struct Row {
    evaluation: Option<Evaluation>,
    place: RowPlace,
}

/// All of a row but its figures.
struct RowPlace {
    /// In [`Batch::text`].
    text: Range<usize>,
    /// In [`Batch::origins`].
    origin: usize,
    line: u64,
}

impl Batch {
    /// Stores a row's text and origin.
    fn place(&mut self, text: &str, origin: &Arc<Origin>, line: u64) -> RowPlace {
        if !self.origins.last().is_some_and(|last| Arc::ptr_eq(last, origin)) {
            self.origins.push(Arc::clone(origin));
        }
        let start = self.text.len();
        self.text.push_str(text);
        RowPlace { text: start..self.text.len(), origin: self.origins.len() - 1, line }
    }

    fn scored(&self, row: &Row, per: Per) -> ScoredRow<'_> {
        ScoredRow {
            evaluation: row.evaluation,
            text: (per != Per::File).then(|| &self.text[row.place.text.clone()]),
            file: Some(self.origins[row.place.origin].name()).filter(|name| !name.is_empty()),
            line: row.place.line,
        }
    }
}
