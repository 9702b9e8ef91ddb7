//! The commands that read only the model.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ngram_cli::{grouped, interrupt, size, visible};
use ngram_input::Source;
use ngram_query::{Count, Export, Markers, Run, Table};
use serde::Serialize;
use serde_json::json;

use crate::args::{CountArgs, ExportArgs, ModelArg, NextArgs, TopArgs};
use crate::output::{Output, Progress, probability};

pub fn info(model: &ModelArg, out: &mut Output) -> Result<()> {
    let info = ngram_query::info(&model.open()?);
    if out.json {
        return Ok(out.json_line(&info)?);
    }
    let (text, total) = (info.settings.text, info.ngrams.iter().sum::<u64>());
    let case = if text.lowercase { " --lowercase" } else { "" };
    writeln!(out, "order       {}", info.order)?;
    writeln!(out, "text        --tokens {}{case} --unit {}", text.tokens, text.unit)?;
    if !info.settings.prune.is_empty() {
        let thresholds: Vec<String> = info.settings.prune.iter().map(u64::to_string).collect();
        writeln!(out, "pruned      --prune {}", thresholds.join(","))?;
    }
    if let Some(most) = info.settings.max_vocab {
        writeln!(out, "limited     --max-vocab {most}")?;
    }
    writeln!(out, "tokens      {}", grouped(info.tokens))?;
    writeln!(out, "units       {}", grouped(info.units))?;
    writeln!(out, "words       {}", grouped(info.words.into()))?;
    writeln!(out, "n-grams     {}", grouped(total))?;
    let each = info.bytes as f64 / total as f64;
    writeln!(out, "size        {}, {each:.2} bytes an n-gram", size(info.bytes))?;
    writeln!(out, "format      {}\n", info.format_version)?;
    writeln!(out, "{:12}{:>15}{:>12}", "part", "n-grams", "size")?;
    let unnumbered = info.parts.len() - info.order;
    for (index, part) in info.parts.iter().enumerate() {
        let ngrams = index.checked_sub(unnumbered).map(|level| grouped(info.ngrams[level]));
        write!(out, "{:12}{:>15}{:>12}", part.name, ngrams.unwrap_or_default(), size(part.bytes))?;
        if out.is_terminal {
            let bar = out.bar(part.bytes as f64 / info.bytes as f64);
            write!(out, "  {bar}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn count(args: &CountArgs, out: &mut Output) -> Result<()> {
    #[derive(Serialize)]
    struct Row<'a> {
        phrase: &'a str,
        #[serde(flatten)]
        count: Count,
    }

    let model = args.model.open()?;
    let markers = Markers { start: args.start, end: args.end };
    let print = |phrase: &str, count: Count, out: &mut Output| {
        if out.json { out.json_line(&Row { phrase, count }) } else { writeln!(out, "{count}") }
    };
    let reads_stdin = match &args.phrases[..] {
        [phrase] => ngram_cli::names_stdin(phrase),
        phrases => phrases.is_empty(),
    };
    for phrase in args.phrases.iter().filter(|_| !reads_stdin) {
        let count = ngram_query::count(&model, phrase, markers);
        print(phrase, count.with_context(|| format!("{phrase:?}"))?, out)?;
    }
    if reads_stdin {
        // A program at the other end of a pipe may wait for each answer; a file does not.
        let is_file = Path::new("/dev/stdin").metadata().is_ok_and(|found| found.is_file());
        let lines = ngram_input::lines(Source::Stdin, args.encoding.as_deref())?;
        let mut refused = 0u64;
        for (line, number) in lines.zip(1u64..) {
            let phrase = line?;
            match ngram_query::count(&model, &phrase, markers) {
                Ok(count) => print(&phrase, count, out)?,
                Err(error) => {
                    // The phrase keeps its line, so that the answers stay in step.
                    if out.json {
                        let error = error.to_string();
                        out.json_line(&json!({ "phrase": phrase, "count": null, "error": error }))?;
                    } else {
                        writeln!(out)?;
                    }
                    out.flush()?;
                    ngram_cli::report(format_args!("standard input, line {number}: {error}"));
                    refused += 1;
                }
            }
            if !is_file {
                out.flush()?;
            }
        }
        ensure!(refused == 0, "{refused} of the phrases could not be counted");
    }
    Ok(())
}

pub fn next(args: &NextArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open()?;
    let estimator = args.estimate.estimator(&model, args.smoothing)?;
    let mut context = args.context.clone().unwrap_or_default();
    if ngram_cli::names_stdin(&context) {
        let lines = ngram_input::lines(Source::Stdin, args.encoding.as_deref())?;
        context = lines.collect::<Result<Vec<_>, _>>()?.join("\n");
    }
    let next =
        ngram_query::next(&estimator, &context, args.start, (!args.all).then_some(args.limit));
    if out.json {
        return Ok(out.json_line(&next)?);
    }
    let width = next.context_count.to_string().len().max(3);
    for row in &next.next {
        let (chance, token) = (probability(row.probability), row.token.to_string());
        if out.is_terminal {
            let bar = out.bar(row.probability / next.next[0].probability);
            writeln!(out, "{chance:>10}  {:>width$}  {bar} {}", row.count, visible(&token))?;
        } else {
            writeln!(out, "{chance}\t{}\t{}", row.count, visible(&token))?;
        }
    }
    let total = grouped(next.context_count);
    out.note(format_args!("order {}; the context's continuations count {total}", next.order))?;
    Ok(note_dropped(next.dropped_up_to, out)?)
}

pub fn top(args: &TopArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open()?;
    let top = ngram_query::top(&model, args.order, args.limit, Run::default())?;
    if out.json {
        return Ok(out.json_line(&top)?);
    }
    let most = top.top.first().map_or(0, |row| row.count);
    let width = grouped(most).len();
    for row in &top.top {
        if out.is_terminal {
            let bar = out.bar(row.count as f64 / most as f64);
            writeln!(out, "{:>width$}  {bar} {}", grouped(row.count), visible(&row.phrase))?;
        } else {
            writeln!(out, "{}\t{}", row.count, visible(&row.phrase))?;
        }
    }
    Ok(note_dropped(top.dropped_up_to, out)?)
}

fn note_dropped(dropped_up_to: Option<u64>, out: &mut Output) -> io::Result<()> {
    let Some(most) = dropped_up_to else { return Ok(()) };
    out.note(format_args!(
        "note: n-grams with a count of {most} or less may be missing: the model was built with \
         --prune or --max-vocab"
    ))
}

pub fn export(args: &ExportArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open()?;
    let what = Export { table: args.table.table(), order: args.order, json: out.json };
    let path = args.output.as_deref().filter(|&path| path != Path::new("-"));
    let progress = Progress::new("writing", path.is_some() || !out.is_terminal);
    let run = progress.run(&args.threads);
    // A pipe or a device leaves no partial file, and may block until a signal ends the wait.
    if path.is_some_and(|path| path.is_file() || !path.exists()) {
        interrupt::defer();
    }
    let outcome = match path {
        Some(path) => ngram_query::export_to_file(&model, what, path, run),
        None => ngram_query::export(&model, what, std::io::stdout(), run),
    };
    drop(progress);
    interrupt::resume();
    outcome?;
    if what.table != Table::Arpa && !model.settings().is_complete() {
        out.note("note: what --prune or --max-vocab dropped from this model is not listed")?;
    }
    Ok(())
}

pub fn verify(model: &ModelArg, out: &mut Output) -> Result<()> {
    let model = model.open()?;
    model.verify()?;
    if out.json {
        return Ok(out.json_line(&json!({ "ok": true, "bytes": model.bytes() }))?);
    }
    let path = model.path().to_string_lossy();
    Ok(writeln!(out, "{}: ok, {} checked", visible(&path), size(model.bytes()))?)
}
