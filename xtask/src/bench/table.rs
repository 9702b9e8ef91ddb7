//! A case's figures as a Markdown table.

use std::io::{self, Write};

use super::comparison::{Case, Figure, Target, Unit};
use super::lab::{Gap, Result};

const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Met,
    Missed,
    NoTarget,
    Incomplete,
    Failed,
}

/// Writes the table, and returns a verdict for each row.
pub fn write(
    out: &mut impl Write,
    case: &Case,
    figures: &[Result<Figure>],
) -> io::Result<Vec<Verdict>> {
    let turns = figures.iter().flatten().map(|figure| figure.0.len()).max().unwrap_or(0);
    writeln!(out, "\n## {}\n", case.title)?;
    writeln!(out, "| | median of {turns} | range | peak memory | beside the first | target |")?;
    writeln!(out, "|---|--:|--:|--:|--:|---|")?;
    let first = figures[0].as_ref().ok().map(|figure| figure.median().cost);
    let mut verdicts = Vec::new();
    for (entry, figure) in case.entries.iter().zip(figures) {
        let (cells, verdict) = match figure {
            Ok(figure) => cells(figure, first, entry.target),
            Err(gap) => {
                let failed = matches!(gap, Gap::Failed(_));
                let cells = format!("{} | | | |", gap.to_string().replace('|', "\\|"));
                (cells, if failed { Verdict::Failed } else { Verdict::Incomplete })
            }
        };
        writeln!(out, "| {} | {cells} |", entry.label)?;
        verdicts.push(verdict);
    }
    Ok(verdicts)
}

/// `first` is the cost of the case's first entry, if that ran.
fn cells(figure: &Figure, first: Option<f64>, target: Option<Target>) -> (String, Verdict) {
    let median = figure.median();
    let show = |cost| shown(&median.unit, cost);
    let range = match &figure.0[..] {
        [least, .., most] if least.cost < most.cost => {
            format!("{} to {}", show(least.cost), show(most.cost))
        }
        _ => String::new(),
    };
    let share = first.map(|first| median.cost / first);
    let ratio = match share {
        Some(share) if share < 1.0 => format!("{:.2}x better", 1.0 / share),
        Some(share) if share > 1.0 => format!("{share:.2}x the cost"),
        _ => String::new(),
    };
    let (goal, met) = match target {
        Some(Target::Better(times)) => {
            (format!("{times}x better"), share.map(|share| share * times <= 1.0))
        }
        Some(Target::Within(times)) => {
            (format!("{times:.2}x the cost"), share.map(|share| share <= times))
        }
        Some(Target::AtMost(most)) => (show(most), Some(median.cost <= most)),
        Some(Target::Memory(most)) => {
            (format!("{most} MiB"), Some(figure.peak(|usage| usage.peak_memory) <= most * MIB))
        }
        None => (String::new(), None),
    };
    let (verdict, mark) = match met {
        Some(true) => (Verdict::Met, ": met"),
        Some(false) => (Verdict::Missed, ": **missed**"),
        None => (Verdict::NoTarget, ""),
    };
    let cost = show(median.cost) + &median.remark;
    (format!("{cost} | {range} | {} | {ratio} | {goal}{mark}", memory(figure)), verdict)
}

fn memory(figure: &Figure) -> String {
    let memory = figure.peak(|usage| usage.peak_memory).div_ceil(MIB);
    match figure.peak(|usage| usage.peak_temporary).div_ceil(MIB) {
        0 if memory == 0 => String::new(),
        0 => format!("{memory} MiB"),
        temporary => format!("{memory} MiB, and {temporary} on disk"),
    }
}

fn shown(unit: &Unit, cost: f64) -> String {
    match unit {
        Unit::Seconds if cost < 0.1 => format!("{:.2} ms", cost * 1e3),
        Unit::Seconds => format!("{cost:.2} s"),
        Unit::SecondsPer(item) if cost > 1e-6 => format!("{:.0} {item}s/s", 1.0 / cost),
        Unit::SecondsPer(item) => format!("{:.2}M {item}s/s", 1e-6 / cost),
        Unit::BytesPerNgram => format!("{cost:.3} bytes"),
    }
}
