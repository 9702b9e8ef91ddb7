//! `tune` and `copied`.

use std::io::Write;

use anyhow::Result;
use ngram_cli::{Progress, grouped, visible};
use ngram_query::Piece;

use crate::args::{CopiedArgs, TuneArgs};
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

pub fn copied(args: &CopiedArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open_counts("copied", out)?;
    let progress = Progress::new("checking", out.json || !out.is_terminal);
    let (input, run) = (args.text.input()?, args.text.threads.run(&progress));
    if out.json {
        let copied = ngram_query::copied(&model, input, args.run, run)?;
        drop(progress);
        return Ok(out.json_line(&copied)?);
    }
    let (on, off) = if out.colour { ("\x1b[1;31m", "\x1b[0m") } else { ("[[", "]]") };
    let mut is_open = false;
    let totals = ngram_query::mark_copies(&model, input, args.run, run, |piece| {
        let (gap, text, is_copied) = match piece {
            Piece::Token { gap, text, is_copied } => (gap, visible(text), is_copied),
            Piece::EndOfUnit => ("\n", "".into(), false),
        };
        let close = if is_open && !is_copied { off } else { "" };
        let open = if is_copied && !is_open { on } else { "" };
        is_open = is_copied;
        let mut parts = [close, gap, open, &text].into_iter().filter(|part| !part.is_empty());
        parts.try_for_each(|part| out.write_all(part.as_bytes()))
    });
    if is_open {
        write!(out, "{off}")?;
    }
    let totals = totals?;
    drop(progress);
    writeln!(
        out,
        "\n{} of {} tokens ({:.1}%) lie in runs of {} that the corpus has",
        grouped(totals.copied_tokens),
        grouped(totals.tokens),
        100.0 * totals.copied_tokens as f64 / totals.tokens as f64,
        totals.run,
    )?;
    for (share, length) in totals.seen_share.into_iter().zip(1..) {
        let bar = if out.is_terminal { format!("  {}", out.bar(share)) } else { String::new() };
        writeln!(out, "{length:2}-grams seen {:5.1}%{bar}", 100.0 * share)?;
    }
    Ok(())
}
