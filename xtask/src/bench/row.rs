//! A case: what is measured, what it is set beside, and the line of the table that results.

use std::fs;
use std::process::Command;

use super::lab::{Gap, Lab, Result};
use super::process::Usage;

pub const TABLE_HEAD: &str = "| case | ngramkit | peak memory | beside | its figure | its peak \
                              memory | ratio | target |\n|---|--:|--:|---|--:|--:|--:|---|";

pub const MIB: f64 = (1 << 20) as f64;

/// A ratio within this factor of its target is near it.
const NEAR: f64 = 1.4;

/// A way to get a figure. Every figure is a cost: less is better.
#[derive(Clone)]
pub enum Measure {
    /// The time of a command line, from process start to exit.
    Time(String),
    /// The time of one command line after another.
    Times(String, String),
    /// The time of a command line for each word that it prints.
    PerWord(String),
    /// The time of a build for each token of its model, which the line's last word names.
    PerToken(String),
    /// The time that a Python script reports, for each word if it reports a count too.
    Reported(String),
    PeakMemory(String),
    PeakTemporary(String),
    FileSize(String),
    /// The size of a model file for each n-gram of our model, which comes second.
    PerNgram(String, String),
    /// 0 if two files hold the same bytes, else 1.
    Differ(String, String),
}

#[derive(Clone, Copy)]
pub enum Target {
    /// The other figure is at least this many times ours.
    Better(f64),
    /// Our figure is at most this many times the other.
    Within(f64),
    /// Our figure is at most this.
    AtMost(f64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Met,
    Missed,
    NoTarget,
    Incomplete,
    Failed,
}

pub struct Row {
    case: String,
    ours: Measure,
    other: Option<(String, Measure)>,
    target: Option<Target>,
}

pub fn row(case: impl Into<String>, ours: Measure) -> Row {
    Row { case: case.into(), ours, other: None, target: None }
}

impl Row {
    pub fn case(&self) -> &str {
        &self.case
    }

    pub fn has_target(&self) -> bool {
        self.target.is_some()
    }

    pub fn beside(self, name: &str, other: Measure) -> Self {
        Self { other: Some((name.to_owned(), other)), ..self }
    }

    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Ours and the other. Two times whose ratio is near its target, on either side, are taken again in
    /// turns, since the machine's speed drifts.
    fn figures(&self, lab: &mut Lab) -> (Result<Figure>, Option<Result<Figure>>) {
        let take = |lab: &mut Lab| {
            (self.ours.take(lab), self.other.as_ref().map(|other| other.1.take(lab)))
        };
        let (ours, other) = take(lab);
        let most = match self.target {
            Some(Target::Better(times)) => 1.0 / times,
            Some(Target::Within(times)) => times,
            _ => return (ours, other),
        };
        if let Some((first, second)) =
            self.ours.timed_line().zip(self.other.as_ref().and_then(|other| other.1.timed_line()))
            && let (Ok(ours), Some(Ok(other))) = (&ours, &other)
            && (1.0 / NEAR..NEAR).contains(&(ours.cost / other.cost / most))
        {
            return match lab.retime_in_turns([first, second]) {
                Ok(()) => take(lab),
                Err(gap) => (Err(gap.clone()), Some(Err(gap))),
            };
        }
        (ours, other)
    }

    /// Measures the case, and returns its line of the table.
    pub fn evaluate(&self, lab: &mut Lab) -> (String, Verdict) {
        let (ours, other) = self.figures(lab);
        let share = match (&ours, &other) {
            (Ok(ours), Some(Ok(other))) => Some(ours.cost / other.cost),
            _ => None,
        };
        let (goal, met) = match (self.target, &ours) {
            (Some(Target::Better(times)), _) => {
                (format!("≥ {times}x better"), share.map(|share| share * times <= 1.0))
            }
            (Some(Target::Within(times)), _) => {
                (format!("≤ {times}x the cost"), share.map(|share| share <= times))
            }
            (Some(Target::AtMost(limit)), Ok(ours)) => {
                let sign = if ours.unit == Unit::Difference { "" } else { "≤ " };
                (format!("{sign}{}", ours.unit.show(limit)), Some(ours.cost <= limit))
            }
            _ => (String::new(), None),
        };
        let ratio = share.map_or(String::new(), |share| match self.target {
            Some(Target::Better(_)) => format!("{:.2}x better", 1.0 / share),
            Some(Target::AtMost(_)) | None if share < 1.0 => format!("{:.2}x better", 1.0 / share),
            _ => format!("{share:.2}x the cost"),
        });
        let gaps = [Some(&ours), other.as_ref()].map(|figure| figure?.as_ref().err());
        let (verdict, mark) = match (gaps, met) {
            ([Some(Gap::Failed(_)), _] | [_, Some(Gap::Failed(_))], _) => (Verdict::Failed, ""),
            (_, Some(true)) => (Verdict::Met, ": met"),
            (_, Some(false)) => (Verdict::Missed, ": **missed**"),
            ([None, None], None) => (Verdict::NoTarget, ""),
            _ => (Verdict::Incomplete, ""),
        };
        let name = self.other.as_ref().map_or("", |(name, _)| name);
        let other = other.as_ref().map_or(" | ".into(), cells);
        let (case, ours) = (&self.case, cells(&ours));
        (format!("| {case} | {ours} | {name} | {other} | {ratio} | {goal}{mark} |"), verdict)
    }
}

struct Figure {
    cost: f64,
    unit: Unit,
    peak_memory: Option<u64>,
}

impl Figure {
    fn time(usage: Usage) -> Figure {
        Figure { cost: usage.seconds, unit: Unit::Seconds, peak_memory: Some(usage.peak_memory) }
    }
}

fn cells(figure: &Result<Figure>) -> String {
    match figure {
        Ok(Figure { cost, unit, peak_memory }) => {
            let memory = peak_memory.map(|bytes| Unit::Bytes.show(bytes as f64));
            format!("{} | {}", unit.show(*cost), memory.unwrap_or_default())
        }
        Err(gap) => format!("{} | ", gap.to_string().replace('|', "\\|")),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Seconds,
    SecondsPer(&'static str),
    Bytes,
    BytesPerNgram,
    Difference,
}

impl Unit {
    fn show(self, cost: f64) -> String {
        match self {
            Self::Seconds if cost < 0.1 => format!("{:.2} ms", cost * 1e3),
            Self::Seconds => format!("{cost:.2} s"),
            Self::SecondsPer(item) if cost > 1e-5 => format!("{:.0} {item}s/s", 1.0 / cost),
            Self::SecondsPer(item) => format!("{:.2}M {item}s/s", 1e-6 / cost),
            Self::Bytes => format!("{:.1} MiB", cost / MIB),
            Self::BytesPerNgram => format!("{cost:.3} B/n-gram"),
            Self::Difference => if cost == 0.0 { "same bytes" } else { "other bytes" }.into(),
        }
    }
}

impl Measure {
    /// The command line whose [`Lab::time`] this is a multiple of.
    fn timed_line(&self) -> Option<&str> {
        match self {
            Self::Time(line) | Self::PerWord(line) | Self::PerToken(line) => Some(line),
            _ => None,
        }
    }

    fn take(&self, lab: &mut Lab) -> Result<Figure> {
        let (cost, unit, peak_memory) = match self {
            Self::Time(line) => return lab.time(line).map(Figure::time),
            Self::Times(first, second) => {
                let (first, second) = (lab.time(first)?, lab.time(second)?);
                let peak = first.peak_memory.max(second.peak_memory);
                (first.seconds + second.seconds, Unit::Seconds, Some(peak))
            }
            Self::PerWord(line) => {
                let (usage, words) = (lab.time(line)?, lab.words(line)? as f64);
                (usage.seconds / words, Unit::SecondsPer("word"), Some(usage.peak_memory))
            }
            Self::PerToken(line) => {
                let model = line.rsplit(' ').next().unwrap_or_default();
                let (usage, tokens) = (lab.time(line)?, total(lab, model, "tokens")?);
                (usage.seconds / tokens, Unit::SecondsPer("token"), Some(usage.peak_memory))
            }
            Self::Reported(line) => {
                let (usage, report) = lab.output(line)?;
                let peak = Some(usage.peak_memory);
                match serde_json::from_str::<(f64, Option<f64>)>(&report)? {
                    (seconds, None) => (seconds, Unit::Seconds, peak),
                    (seconds, Some(words)) => (seconds / words, Unit::SecondsPer("word"), peak),
                }
            }
            Self::PeakMemory(line) => (lab.time(line)?.peak_memory as f64, Unit::Bytes, None),
            Self::PeakTemporary(line) => (lab.time(line)?.peak_temporary as f64, Unit::Bytes, None),
            Self::FileSize(file) => (size(lab, file)?, Unit::Bytes, None),
            Self::PerNgram(file, model) => {
                (size(lab, file)? / total(lab, model, "ngrams")?, Unit::BytesPerNgram, None)
            }
            Self::Differ(first, second) => {
                let files = [lab.file(first)?, lab.file(second)?];
                if !files.iter().all(|file| file.exists()) {
                    return Err(Gap::Missing(format!("{first} or {second}")));
                }
                let same = Command::new("cmp").arg("-s").args(files).status()?.success();
                (f64::from(!same), Unit::Difference, None)
            }
        };
        Ok(Figure { cost, unit, peak_memory })
    }
}

fn size(lab: &mut Lab, file: &str) -> Result<f64> {
    Ok(fs::metadata(lab.file(file)?)?.len() as f64)
}

/// A field of `ngram-query info`, summed if it is a list.
fn total(lab: &mut Lab, model: &str, field: &str) -> Result<f64> {
    let (_, info) = lab.output(&format!("ngram-query info {model} --json"))?;
    let total = match &serde_json::from_str::<serde_json::Value>(&info)?[field] {
        serde_json::Value::Array(items) => items.iter().map(|item| item.as_f64()).sum(),
        number => number.as_f64(),
    };
    total.ok_or_else(|| Gap::Failed(format!("`ngram-query info` gave no {field}")))
}
