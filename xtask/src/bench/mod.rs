//! `cargo xtask bench`: our commands beside their peers, as Markdown tables.
//!
//! [`targets`] and [`wide`] list the cases as [`row::Row`]s of command lines. [`lab`] runs each
//! command line once a run, after making the files that it names by the rules in [`files`].

mod files;
mod lab;
mod process;
mod row;
mod targets;
mod wide;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use xtask::workspace;

use lab::Lab;
use row::{Row, Verdict};

/// A table of cases: its name on the command line, its heading and its rows.
type Group = (&'static str, &'static str, fn() -> Vec<Row>);

#[derive(clap::Args)]
#[command(after_help = "\
Peers are taken from PATH: KenLM's lmplz, build_binary and query, and a python3 that has
markovify, nltk, kenlm and ngramkit. A case whose peer or corpus is missing says so.

Examples:
  cargo xtask bench --corpora /data/corpora
  cargo xtask bench generate controls
  cargo xtask bench wide
  cargo xtask bench wide-large --only score")]
pub struct Options {
    /// The groups of cases to run [default: all but the wide ones]
    #[arg(value_name = "GROUP", value_parser = group_names())]
    groups: Vec<String>,
    /// The folder of corpora [default: $NGRAMKIT_CORPORA]
    #[arg(long, value_name = "DIR", long_help = corpora_help())]
    corpora: Option<PathBuf>,
    /// Run only the cases whose name holds this text; may be given again
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Leave out the cases that have no target
    #[arg(long)]
    targeted: bool,
}

fn corpora_help() -> String {
    format!("The folder that holds {} [default: $NGRAMKIT_CORPORA]", files::CORPORA.join(", "))
}

fn group_names() -> PossibleValuesParser {
    let groups = targets::GROUPS.iter().chain(wide::GROUPS);
    let names = groups.map(|&(name, heading, _)| PossibleValue::new(name).help(heading));
    names
        .chain([
            PossibleValue::new("wide").help("Every wide group; far slower than the default run")
        ])
        .into()
}

pub fn run(options: &Options) -> Result<()> {
    let corpora = (options.corpora.clone())
        .or_else(|| env::var_os("NGRAMKIT_CORPORA").map(PathBuf::from))
        .context("name the folder of corpora with --corpora or NGRAMKIT_CORPORA")?;
    ensure!(corpora.is_dir(), "{} is not a folder", corpora.display());
    let named = |name: &str| options.groups.iter().any(|group| group == name);
    let groups = (targets::GROUPS.iter())
        .filter(|(name, ..)| options.groups.is_empty() || named(name))
        .chain(wide::GROUPS.iter().filter(|(name, ..)| named("wide") || named(name)));
    let is_asked = |row: &Row| {
        let is_named = options.only.iter().any(|text| row.case().contains(text));
        (is_named || options.only.is_empty()) && (row.has_target() || !options.targeted)
    };

    let mut lab = Lab::new(workspace::build_commands("release")?, &corpora.canonicalize()?)?;
    let mut out = io::stdout();
    writeln!(out, "{}", machine())?;
    let start = Instant::now();
    let mut verdicts = Vec::new();
    for (_, heading, rows) in groups {
        writeln!(out, "\n## {heading}\n\n{}", row::TABLE_HEAD)?;
        for row in rows().into_iter().filter(is_asked) {
            let (line, verdict) = row.evaluate(&mut lab);
            writeln!(out, "{line}")?;
            verdicts.push(verdict);
        }
    }
    let count = |verdict| verdicts.iter().filter(|&&other| other == verdict).count();
    writeln!(
        out,
        "\nTargets: {} met, {} missed. Cases that lacked a peer or corpus: {}. Run time: {:.1} min.",
        count(Verdict::Met),
        count(Verdict::Missed),
        count(Verdict::Incomplete),
        start.elapsed().as_secs_f64() / 60.0
    )?;
    ensure!(count(Verdict::Failed) == 0, "a command failed in {} cases", count(Verdict::Failed));
    Ok(())
}

fn machine() -> String {
    let field = |file: &str, name: &str| {
        let text = fs::read_to_string(file).ok()?;
        Some(text.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim().to_owned())
    };
    format!(
        "Machine: {}, {} cores, {} of memory.",
        field("/proc/cpuinfo", "model name").as_deref().unwrap_or(env::consts::ARCH),
        thread::available_parallelism().map_or(1, usize::from),
        field("/proc/meminfo", "MemTotal").as_deref().unwrap_or("an unknown amount"),
    )
}
