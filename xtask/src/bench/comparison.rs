//! A case: several ways to do one job, run in turns so that all meet the same conditions.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::lab::{Gap, Lab, Result};
use super::process::Usage;

/// A case gets the most turns whose limit it has not passed: at least 3, and always an odd number.
const TURNS: [(usize, Duration); 4] = [
    (3, Duration::MAX),
    (5, Duration::from_secs(45)),
    (11, Duration::from_secs(12)),
    (31, Duration::from_secs(3)),
];

/// The first entry is the one that the others are compared with.
pub struct Case {
    pub title: &'static str,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub label: String,
    pub measure: Measure,
    pub target: Option<Target>,
}

/// A way to get a cost, of which less is better.
pub enum Measure {
    /// The time of a command line, from process start to exit.
    Time(String),
    /// The same, with the perplexity that it prints.
    Scoring(String),
    /// The time of command lines, one after another.
    Steps(Vec<String>),
    /// The time of a command line for each word that it prints.
    PerWord(String),
    /// The time of a command line for each line that it prints.
    PerSample(String),
    /// The time of a build for each token of the `out.ngm` that it writes.
    PerToken(String),
    /// What a script in `xtask/peers` reports.
    Reported(String),
    /// The size of a file for each n-gram of our model.
    PerNgram { file: String, model: String },
}

#[derive(Clone, Copy)]
pub enum Target {
    /// The first entry costs at least this many times as much.
    Better(f64),
    /// It costs at most this many times as much as the first entry.
    Within(f64),
    /// Its cost is at most this.
    AtMost(f64),
    /// Its peak memory is at most this many MiB.
    Memory(u64),
}

#[derive(Clone, PartialEq)]
pub enum Unit {
    Seconds,
    SecondsPer(String),
    BytesPerNgram,
}

/// What one turn gave.
pub struct Run {
    pub cost: f64,
    pub unit: Unit,
    pub usage: Usage,
    pub remark: String,
}

/// An entry's runs, the cheapest first.
pub struct Figure(pub Vec<Run>);

impl Figure {
    pub fn median(&self) -> &Run {
        &self.0[self.0.len() / 2]
    }

    pub fn peak(&self, of: impl Fn(Usage) -> u64) -> u64 {
        self.0.iter().map(|run| of(run.usage)).max().unwrap_or(0)
    }
}

impl Case {
    /// A figure for each entry.
    pub fn measure(&self, lab: &mut Lab) -> Vec<Result<Figure>> {
        let prepared = |entry: &Entry| entry.measure.prepare(lab).map(|()| Figure(Vec::new()));
        let mut figures: Vec<_> = self.entries.iter().map(prepared).collect();
        let start = Instant::now();
        let mut done = 0;
        for (turns, limit) in TURNS {
            if start.elapsed() > limit {
                break;
            }
            for _ in done..turns {
                self.take_turn(lab, &mut figures);
            }
            done = turns;
        }
        for Figure(runs) in figures.iter_mut().flatten() {
            runs.sort_by(|one, other| one.cost.total_cmp(&other.cost));
        }
        figures
    }

    fn take_turn(&self, lab: &mut Lab, figures: &mut [Result<Figure>]) {
        for (entry, figure) in self.entries.iter().zip(figures) {
            let Ok(Figure(runs)) = figure else { continue };
            match entry.measure.run(lab) {
                Ok(run) => runs.push(run),
                Err(gap) => *figure = Err(gap),
            }
        }
    }
}

impl Measure {
    /// Finds the programs and makes the inputs.
    fn prepare(&self, lab: &mut Lab) -> Result<()> {
        match self {
            Self::Time(line)
            | Self::Scoring(line)
            | Self::PerWord(line)
            | Self::PerSample(line)
            | Self::PerToken(line)
            | Self::Reported(line) => lab.prepare(line),
            Self::Steps(lines) => lines.iter().try_for_each(|line| lab.prepare(line)),
            Self::PerNgram { file, model } => lab.file(model).and(lab.file(file)).map(drop),
        }
    }

    fn run(&self, lab: &mut Lab) -> Result<Run> {
        lab.clear_outputs()?;
        Ok(match self {
            Self::Time(line) => Run::timed(lab.run(line)?),
            Self::Scoring(line) => {
                let (usage, summary) = lab.output(line)?;
                let first_number = summary.split_whitespace().find_map(|word| word.parse().ok());
                let perplexity: f64 = first_number
                    .ok_or_else(|| Gap::Failed(format!("`{line}` gave no perplexity")))?;
                Run { remark: format!("; perplexity {perplexity:.2}"), ..Run::timed(usage) }
            }
            Self::Steps(lines) => {
                let mut total = Usage::default();
                for line in lines {
                    total = total.then(lab.run(line)?);
                }
                Run::timed(total)
            }
            Self::PerWord(line) => Run::timed(lab.run(line)?).per(lab.printed(line)?.words, "word"),
            Self::PerSample(line) => {
                Run::timed(lab.run(line)?).per(lab.printed(line)?.lines, "sample")
            }
            Self::PerToken(line) => {
                Run::timed(lab.run(line)?).per(total(lab, "out.ngm", "tokens")?, "token")
            }
            Self::Reported(line) => {
                let (usage, report) = lab.output(line)?;
                let (seconds, count, item, remark): (f64, u64, String, String) =
                    serde_json::from_str(&report)?;
                Run { remark, ..Run::timed(Usage { seconds, ..usage }).per(count, &item) }
            }
            Self::PerNgram { file, model } => {
                let bytes = fs::metadata(lab.file(file)?)?.len();
                let cost = bytes as f64 / total(lab, model, "ngrams")? as f64;
                Run { cost, unit: Unit::BytesPerNgram, ..Run::timed(Usage::default()) }
            }
        })
    }
}

impl Run {
    fn timed(usage: Usage) -> Self {
        Self { cost: usage.seconds, unit: Unit::Seconds, usage, remark: String::new() }
    }

    fn per(self, count: u64, item: &str) -> Self {
        Self { cost: self.cost / count as f64, unit: Unit::SecondsPer(item.to_owned()), ..self }
    }
}

/// A field of `ngram-query info`, summed if it is a list.
fn total(lab: &mut Lab, model: &str, field: &str) -> Result<u64> {
    let (_, info) = lab.output(&format!("ngram-query info {model} --json"))?;
    let total = match &serde_json::from_str::<Value>(&info)?[field] {
        Value::Array(items) => items.iter().map(Value::as_u64).sum(),
        number => number.as_u64(),
    };
    total.ok_or_else(|| Gap::Failed(format!("`ngram-query info` gave no {field}")))
}
