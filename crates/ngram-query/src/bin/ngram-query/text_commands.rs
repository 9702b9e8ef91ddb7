//! The commands that read a text.

use std::io::{self, Write};

use anyhow::Result;
use ngram_cli::{grouped, visible};
use ngram_core::text::digits::{push_count, push_fixed};
use ngram_query::{Count, Evaluation, Piece, Step, UnitScore};

use crate::args::{CopiedArgs, ScoreArgs, TuneArgs};
use crate::output::{Output, Progress, probability, push_probability};

pub fn score(args: &ScoreArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open()?;
    let estimator = args.estimate.estimator(&model, args.smoothing)?;
    let progress = Progress::new("scoring", !(out.is_terminal && (args.each || args.explain)));
    let (input, run) = (args.text.input()?, progress.run(&args.text.threads));
    let mut is_first = true;
    if args.each {
        return Ok(ngram_query::score_units(&estimator, input, run, |unit| {
            unit_row(unit, std::mem::take(&mut is_first), out)
        })?);
    }
    if args.explain {
        return Ok(ngram_query::explain(&estimator, input, run, |step| {
            step_row(step, std::mem::take(&mut is_first), out)
        })?);
    }
    let total = ngram_query::evaluate(&estimator, input, run)?;
    drop(progress);
    if out.json {
        return Ok(out.json_line(&total)?);
    }
    writeln!(out, "perplexity           {:.6}", total.perplexity)?;
    writeln!(out, "  of known tokens    {:.6}", total.perplexity_known)?;
    writeln!(out, "tokens               {}", total.tokens)?;
    writeln!(out, "  unknown            {}", total.unknown)?;
    writeln!(out, "log10 probability    {:.4}", total.log10_probability)?;
    if total.perplexity.is_infinite() {
        out.note("note: a token has probability 0, which --smoothing kneser-ney never gives")?;
    }
    Ok(())
}

fn unit_row(unit: UnitScore<'_>, is_first: bool, out: &mut Output) -> io::Result<()> {
    if out.json {
        return out.json_line(&unit);
    }
    let Evaluation { perplexity, log10_probability, tokens, unknown, .. } = unit.evaluation;
    let text = visible(unit.text);
    if !out.is_terminal {
        out.push(|row| {
            push_fixed::<4>(perplexity, row);
            row.push(b'\t');
            push_fixed::<6>(log10_probability, row);
            for count in [tokens, unknown] {
                row.push(b'\t');
                push_count(count, row);
            }
            row.push(b'\t');
        });
        return out.line(&text);
    }
    if is_first {
        writeln!(out, "  perplexity  log10 prob.  tokens  unknown  text")?;
    }
    writeln!(out, "{perplexity:12.2}  {log10_probability:11.4}  {tokens:6}  {unknown:7}  {text}")
}

#[inline]
fn step_row(step: Step<'_>, is_first: bool, out: &mut Output) -> io::Result<()> {
    if out.json {
        return out.json_line(&step);
    }
    let Step { order, count, context_count, .. } = step;
    if !out.is_terminal {
        out.push(|row| {
            push_probability(step.probability, row);
            row.push(b'\t');
            match order {
                ..10 => row.push(b'0' + order as u8),
                _ => push_count(order as u64, row),
            }
            row.push(b'\t');
            if let Count::AtMost(_) = count {
                row.extend(b"<=");
            }
            push_count(count.most(), row);
            row.push(b'\t');
            push_count(context_count, row);
            row.push(b'\t');
            let (text, remark) = step.token.shown();
            for part in [&*visible(text), remark] {
                match part.as_bytes() {
                    [] => {}
                    &[byte] => row.push(byte),
                    bytes => row.extend(bytes),
                }
            }
        });
        return out.line("");
    }
    let (chance, token) = (probability(step.probability), step.token.to_string());
    if is_first {
        writeln!(out, "probability  order       count      out of  token")?;
    }
    writeln!(out, "{chance:>11}  {order:5}  {count:>10}  {context_count:10}  {}", visible(&token))
}

pub fn tune(args: &TuneArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open()?;
    let progress = Progress::new("reading", true);
    let run = progress.run(&args.text.threads);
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
    let model = args.model.open()?;
    let progress = Progress::new("checking", out.json || !out.is_terminal);
    let (input, run) = (args.text.input()?, progress.run(&args.text.threads));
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
