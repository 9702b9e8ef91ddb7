//! `copied`: the text with its copies marked, or a row for each part of it.

use std::io::{self, Write};

use anyhow::Result;
use ngram_cli::{Progress, grouped, visible};
use ngram_query::{CopiedRow, CopyTotals, Per, Piece};

use crate::args::CopiedArgs;
use crate::output::Output;

pub fn copied(args: &CopiedArgs, out: &mut Output) -> Result<()> {
    let model = &args.model.open_counts("copied", out)?;
    let per = args.per.or(args.each.then_some(Per::Row));
    let progress = Progress::new("checking", out.json && per.is_none() || !out.is_terminal);
    let input = args.text.input()?;
    let run = args.text.threads.run(&progress);
    if let Some(per) = per {
        if out.is_terminal && !out.json {
            writeln!(out, "share\tcopied\ttokens\tline\tfile")?;
        }
        return Ok(ngram_query::copied_rows(model, input, args.run, per, run, |rows| {
            rows.iter().try_for_each(|row| print_row(row, out))?;
            // A program at the other end of a pipe may be waiting for the answer to its line.
            if per == Per::Row { out.flush() } else { Ok(()) }
        })?);
    }
    if out.json {
        let copied = ngram_query::copied(model, input, args.run, run)?;
        drop(progress);
        return Ok(out.json_line(&copied)?);
    }
    let (on, off) = if out.colour { ("\x1b[1;31m", "\x1b[0m") } else { ("[[", "]]") };
    let mut is_open = false;
    let totals = ngram_query::mark_copies(model, input, args.run, run, |piece| {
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
    drop(progress);
    Ok(print_totals(totals?, out)?)
}

fn print_row(row: &CopiedRow<'_>, out: &mut Output) -> io::Result<()> {
    if out.json {
        return out.json_line(row);
    }
    if let Some(share) = row.share {
        write!(out, "{share:.4}")?;
    }
    let file = visible(row.file.unwrap_or_default());
    writeln!(out, "\t{}\t{}\t{}\t{file}", row.copied_tokens, row.tokens, row.line)
}

fn print_totals(totals: CopyTotals, out: &mut Output) -> io::Result<()> {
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
