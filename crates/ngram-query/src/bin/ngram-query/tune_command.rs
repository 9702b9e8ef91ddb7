//! `tune`.

use std::io::Write;

use anyhow::Result;
use ngram_cli::Progress;

use crate::args::TuneArgs;
use crate::output::{Output, probability};

pub fn tune(args: &TuneArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open_counts("tune", out)?;
    let progress = Progress::new("reading", true);
    let run = args.text.threads.run(&progress);
    let tuned = ngram_query::tune(&model, args.text.input()?, args.order, run)?;
    drop(progress);
    if out.json {
        return Ok(out.json_line(&tuned)?);
    }
    let weights: Vec<String> = tuned.weights.into_iter().map(probability).collect();
    writeln!(out, "{}", weights.join(","))?;
    Ok(out.note(format_args!("perplexity {:.6} with these --weights", tuned.perplexity))?)
}
