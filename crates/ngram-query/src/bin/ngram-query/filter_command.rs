//! `filter`: its options and its summary.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ngram_cli::{Progress, counted, grouped, interrupt};
use ngram_core::{Order, Smoothing};
use ngram_query::{FilterOptions, FilterSummary, Share};

use crate::output::Output;
use crate::shared_args::{ModelArg, RulesArgs, SmoothingArgs, TextArgs, smoothing_help};

#[derive(Args)]
#[command(mut_arg("smoothing", smoothing_help(Smoothing::KneserNey)))]
pub struct FilterArgs {
    #[command(flatten)]
    model: ModelArg,

    /// A file, - for standard output, or a folder that mirrors the input
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// Add the measure as a column; null for an empty document
    #[arg(long, value_name = "NAME")]
    add: Option<String>,

    /// Keep the rows whose measure is at least X
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    min: Option<f64>,

    /// Keep the rows whose measure is at most X
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    max: Option<f64>,

    /// Keep this share of the rows, such as 30%: those with the lowest measure
    #[arg(long, value_name = "SHARE")]
    keep: Option<Share>,

    /// Measure the cross-entropy less that under this model, in bits a token [default: perplexity]
    #[arg(long, value_name = "MODEL")]
    against: Option<PathBuf>,

    /// Measure the share of a row's tokens that lie in K-grams of the model
    #[arg(long, value_name = "K")]
    copied: Option<Order>,

    /// Where the other rows go
    #[arg(long, value_name = "FILE")]
    rejected: Option<PathBuf>,

    #[command(flatten)]
    rules: RulesArgs,

    #[command(flatten)]
    smoothing: SmoothingArgs,

    #[command(flatten)]
    text: TextArgs,
}

pub fn filter(args: &FilterArgs, out: &mut Output) -> Result<()> {
    let opening = args.rules.options(Some(&args.text.threads));
    let model = args.model.open_with(&opening, &[], out)?;
    let open = |path| ModelArg::from(path).open_with(&opening, &[], out);
    let mut options = FilterOptions::default();
    options.add = args.add.clone();
    options.min = args.min;
    options.max = args.max;
    options.keep = args.keep;
    options.against = args.against.clone().map(open).transpose()?;
    options.copied = args.copied;
    options.rejected = args.rejected.clone();
    options.smoothing = args.smoothing.options(Smoothing::KneserNey);

    let paths = || [Some(&args.output), args.rejected.as_ref()].into_iter().flatten();
    let is_stdout = |path: &PathBuf| path == "-" || path == "/dev/stdout";
    let uses_stdout = paths().any(is_stdout);
    let progress = Progress::new("filtering", !(uses_stdout && out.is_terminal));
    let input = args.text.input()?;
    // With only pipes to write, no file is left behind, and a signal may end a wait at once.
    if args.keep.is_some() || !paths().all(is_stdout) {
        interrupt::defer();
    }
    let run = args.text.threads.run(&progress);
    let outcome = ngram_query::filter(&model, input, &args.output, &options, run);
    drop(progress);
    interrupt::resume();
    let summary = outcome?;
    match (out.json, uses_stdout) {
        (true, false) => out.json_line(&summary)?,
        (true, true) => out.note(serde_json::to_string(&summary)?)?,
        (false, _) => out.note(describe(&summary))?,
    }
    Ok(())
}

fn describe(summary: &FilterSummary) -> String {
    let percent = 100.0 * summary.kept as f64 / summary.rows.max(1) as f64;
    let mut lines = vec![format!(
        "kept {} of {} ({percent:.1}%) from {}",
        grouped(summary.kept),
        counted(summary.rows, "row"),
        counted(summary.files, "file")
    )];
    for (count, what) in [
        (summary.resumed_files, "files that an earlier run had finished"),
        (summary.empty, "rows without a token, and so without a measure"),
    ] {
        lines.extend((count > 0).then(|| format!("  {what}: {}", grouped(count))));
    }
    if !summary.percentiles.is_empty() {
        lines.push(format!("  percentiles of the {}:", summary.measure));
    }
    let cells = summary.percentiles.iter().map(|(percent, value)| {
        let decimals = if value.abs() < 100.0 { 4 } else { 1 };
        format!("{percent:5}% {value:<9.decimals$}")
    });
    lines.extend(cells.collect::<Vec<_>>().chunks(5).map(|row| row.concat().trim_end().to_owned()));
    lines.join("\n")
}
