//! `cargo xtask bench`: our commands beside their peers, as Markdown tables.
//!
//! [`cases`] lists what is compared. [`comparison`] runs the entries of a case in turns, in the
//! scratch folder of [`lab`], which first makes the files that they name by the rules in [`files`].

mod cases;
mod comparison;
mod files;
mod lab;
mod process;
mod table;

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use xtask::workspace;

use lab::Lab;
use table::Verdict;

#[derive(clap::Args)]
#[command(after_help = "\
Peers are taken from PATH: KenLM's lmplz, build_binary and query, and a python3 that has ngramkit,
kenlm, markovify, nltk, pyctcdecode and ctc-beam-decoder. A row whose peer or corpus is missing says so.

Examples:
  cargo xtask bench --corpora /data/corpora
  cargo xtask bench generate score
  cargo xtask bench build --only '8 million'")]
pub struct Options {
    /// The groups of cases to run [default: all]
    #[arg(value_name = "GROUP", value_parser = group_names())]
    groups: Vec<String>,
    /// The folder of corpora [default: $NGRAMKIT_CORPORA]
    #[arg(long, value_name = "DIR", long_help = corpora_help())]
    corpora: Option<PathBuf>,
    /// Run only the cases whose title holds this text; may be given again
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// Time the commands in this folder, such as a wheel's, in place of building them
    #[arg(long, value_name = "DIR")]
    commands: Option<PathBuf>,
}

fn corpora_help() -> String {
    format!(
        "The folder that holds {}. A model or text that the benchmark would make from those is \
         taken from there too, if it has its name [default: $NGRAMKIT_CORPORA]",
        files::CORPORA.join(", ")
    )
}

fn group_names() -> PossibleValuesParser {
    cases::GROUPS.iter().map(|group| group.name).into()
}

pub fn run(options: &Options) -> Result<()> {
    let corpora = (options.corpora.clone())
        .or_else(|| env::var_os("NGRAMKIT_CORPORA").map(PathBuf::from))
        .context("name the folder of corpora with --corpora or NGRAMKIT_CORPORA")?;
    ensure!(corpora.is_dir(), "{} is not a folder", corpora.display());
    let cases: Vec<_> = (cases::GROUPS.iter())
        .filter(|group| options.groups.is_empty() || options.groups.iter().any(|n| n == group.name))
        .flat_map(|group| (group.cases)())
        .filter(|case| {
            options.only.is_empty() || options.only.iter().any(|text| case.title.contains(text))
        })
        .collect();
    ensure!(!cases.is_empty(), "no case of those groups has that text in its title");
    let commands = match &options.commands {
        Some(folder) => folder.clone(),
        None => workspace::build_commands("release")?,
    };
    ensure!(commands.join("ngram-build").is_file(), "{} has no ngram-build", commands.display());

    let mut lab = Lab::new(&commands, &corpora)?;
    let mut out = io::stdout();
    writeln!(out, "{}", machine())?;
    let start = Instant::now();
    let mut verdicts = Vec::new();
    for case in cases {
        let figures = case.measure(&mut lab);
        verdicts.extend(table::write(&mut out, &case, &figures)?);
    }
    let count = |verdict| verdicts.iter().filter(|&&other| other == verdict).count();
    writeln!(
        out,
        "\nTargets: {} met, {} missed. Rows that lacked a peer or corpus: {}. Run time: {:.1} min.",
        count(Verdict::Met),
        count(Verdict::Missed),
        count(Verdict::Incomplete),
        start.elapsed().as_secs_f64() / 60.0
    )?;
    ensure!(count(Verdict::Failed) == 0, "a command failed in {} rows", count(Verdict::Failed));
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
