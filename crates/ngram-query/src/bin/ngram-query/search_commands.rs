//! The commands about phrases: `count`, `find`, `next`, `top` and `table`.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ngram_cli::{grouped, visible};
use ngram_core::{Model, Order, Smoothing};
use ngram_input::{ErrorKind, Source};
use ngram_query::{Count, Run, TopOptions, TopRow};
use serde::Serialize;
use serde_json::json;

use crate::args::{CountArgs, FindArgs, NextArgs, TableArgs, TopArgs};
use crate::output::{Output, probability, tsv_field};

pub fn count(args: &CountArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open_counts("count", out)?;
    let mut answers = Answers { model: &model, out, has_named_find: false };
    let reads_stdin = match &args.phrases[..] {
        [phrase] => ngram_cli::names_stdin(phrase),
        phrases => phrases.is_empty(),
    };
    if !reads_stdin {
        for phrase in &args.phrases {
            let count = ngram_query::count(&model, phrase, args.markers.get());
            answers.print(phrase, count.with_context(|| format!("{phrase:?}"))?)?;
        }
        return Ok(());
    }
    // A program at the other end of a pipe may wait for each answer; a file does not.
    let is_file = Path::new("/dev/stdin").metadata().is_ok_and(|found| found.is_file());
    let mut refused = 0u64;
    for (line, number) in ngram_input::lines(Source::Stdin, args.encoding.as_deref())?.zip(1u64..) {
        let phrase = match line {
            Err(error) if error.kind() == ErrorKind::BadRow => {
                answers.refuse(None, &error)?;
                ngram_cli::report(error);
                refused += 1;
                continue;
            }
            line => line?,
        };
        match ngram_query::count(&model, &phrase, args.markers.get()) {
            Ok(count) => answers.print(&phrase, count)?,
            Err(error) if error.is_usage() => {
                answers.refuse(Some(&phrase), &error)?;
                ngram_cli::report(format_args!("standard input, line {number}: {error}"));
                refused += 1;
            }
            Err(error) => return Err(error.into()),
        }
        if !is_file {
            answers.out.flush()?;
        }
    }
    ensure!(refused == 0, "{refused} of the phrases could not be counted");
    Ok(())
}

/// The output of `count`: a line for each phrase.
struct Answers<'a> {
    model: &'a Model,
    out: &'a mut Output,
    has_named_find: bool,
}

impl Answers<'_> {
    fn print(&mut self, phrase: &str, count: Count) -> io::Result<()> {
        #[derive(Serialize)]
        struct Row<'a> {
            phrase: &'a str,
            #[serde(flatten)]
            count: Count,
        }
        match self.out.json {
            true => self.out.json_line(&Row { phrase, count })?,
            false => writeln!(self.out, "{count}")?,
        }
        if !self.has_named_find && ngram_query::is_pattern(self.model, phrase) {
            self.has_named_find = true;
            self.out.note("note: to count, * is a token like any other: for a wildcard, use `ngram-query find`")?;
        }
        Ok(())
    }

    /// A phrase that cannot be counted keeps its line, so that the answers stay in step.
    fn refuse(&mut self, phrase: Option<&str>, error: impl Display) -> io::Result<()> {
        if self.out.json {
            let error = error.to_string();
            self.out.json_line(&json!({ "phrase": phrase, "count": null, "error": error }))?;
        } else {
            writeln!(self.out)?;
        }
        self.out.flush()
    }
}

pub fn find(args: &FindArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open_counts("find", out)?;
    if ngram_query::has_attached_asterisk(&model, &args.pattern) {
        out.note("note: only a * between spaces is a wildcard, and it stands for a whole token")?;
    }
    let markers = args.markers.get();
    let found =
        ngram_query::find(&model, &args.pattern, markers, args.limit.get(), Run::default())?;
    if out.json {
        return Ok(out.json_line(&found)?);
    }
    print_rows(&found.found, out)?;
    Ok(note_dropped(found.dropped_up_to, out)?)
}

pub fn top(args: &TopArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open_counts("top", out)?;
    let mut options = TopOptions::default();
    options.order = args.order;
    options.limit = args.limit.get();
    options.by = args.by;
    options.min_count = args.min_count;
    options.no_punctuation = args.no_punctuation;
    let top = ngram_query::top_with(&model, &options, args.threads.run(&()))?;
    if out.json {
        return Ok(out.json_line(&top)?);
    }
    print_rows(&top.top, out)?;
    Ok(note_dropped(top.dropped_up_to, out)?)
}

fn print_rows(rows: &[TopRow<'_>], out: &mut Output) -> io::Result<()> {
    let rank_of = |row: &TopRow<'_>| row.score.unwrap_or(row.count as f64);
    let width = grouped(rows.iter().map(|row| row.count).max().unwrap_or(0)).len();
    for row in rows {
        if out.is_terminal {
            let score = row.score.map(|score| format!("{score:12.3}")).unwrap_or_default();
            let bar = out.bar(rank_of(row) / rank_of(&rows[0]));
            write!(out, "{:>width$}{score}  {bar} ", grouped(row.count))?;
        } else {
            write!(out, "{}\t", row.count)?;
            row.score.map_or(Ok(()), |score| write!(out, "{score:.6}\t"))?;
        }
        writeln!(out, "{}", visible(&row.phrase))?;
    }
    Ok(())
}

fn note_dropped(dropped_up_to: Option<u64>, out: &mut Output) -> io::Result<()> {
    let Some(most) = dropped_up_to else { return Ok(()) };
    out.note(format_args!(
        "note: n-grams with a count of {most} or less may be missing: the model was built with \
         --prune, --max-vocab or --vocab"
    ))
}

pub fn next(args: &NextArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open_with(&args.rules.options(None), &args.blend.others, out)?;
    model.require_words("next")?;
    let model = model.language_model(&args.smoothing.options(Smoothing::Fallback))?;
    let mut context = args.context.clone().unwrap_or_default();
    if ngram_cli::names_stdin(&context) {
        let lines = ngram_input::lines(Source::Stdin, args.encoding.as_deref())?;
        context = lines.collect::<Result<Vec<_>, _>>()?.join("\n");
    }
    let prefix = args.prefix.as_deref().unwrap_or_default();
    let next =
        ngram_query::next_with_prefix(&model, &context, args.start, prefix, args.limit.get())?;
    if out.json {
        return Ok(out.json_line(&next)?);
    }
    let width = next.context_count.map_or(0, |total| total.to_string().len().max(3));
    for row in &next.next {
        let chance = probability(row.probability);
        let count = row.count.map(|count| count.to_string()).unwrap_or_default();
        let token = row.token.to_string();
        if out.is_terminal {
            let bar = out.bar(row.probability / next.next[0].probability);
            writeln!(out, "{chance:>10}  {count:>width$}  {bar} {}", visible(&token))?;
        } else {
            writeln!(out, "{chance}\t{count}\t{}", visible(&token))?;
        }
    }
    if let Some(total) = next.context_count.map(grouped) {
        out.note(format_args!("order {}; the context's continuations count {total}", next.order))?;
    }
    let is_unsmoothed = next.context_count.is_some() && args.smoothing.smoothing.is_none();
    if next.next.is_empty() && !prefix.is_empty() && is_unsmoothed {
        out.note("note: --smoothing kneser-ney also lists words that never followed the context")?;
    }
    Ok(note_dropped(next.dropped_up_to, out)?)
}

pub fn table(args: &TableArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open_with(&args.rules.options(None), &[], out)?;
    let wants_counts = !args.probabilities && args.smoothing.smoothing.is_none();
    if wants_counts {
        model.counts("a table without --probabilities")?;
    }
    // To a model without counts, the default method stands for its own probabilities.
    let default = model.as_counts().map_or(Smoothing::default(), |_| Smoothing::None);
    let mut options = args.smoothing.options(default);
    options.order = options.order.or(Order::new(model.order().get().min(2)));
    let table = ngram_query::bigram_table(&model.language_model(&options)?, &args.words)?;
    if out.json {
        return Ok(out.json_line(&table)?);
    }
    let cells: Vec<Vec<String>> = match table.counts.as_ref().filter(|_| wants_counts) {
        Some(counts) => {
            let bound = Count::AtMost(table.dropped_up_to.unwrap_or(0));
            let cell = |count: &Option<u64>| count.map_or(bound, Count::Exact).to_string();
            counts.iter().map(|row| row.iter().map(cell).collect()).collect()
        }
        None => {
            let cell = |&value: &f64| if value == 0.0 { "0".into() } else { probability(value) };
            table.probabilities.iter().map(|row| row.iter().map(cell).collect()).collect()
        }
    };
    let shown = if out.is_terminal { visible } else { tsv_field };
    let words: Vec<String> = table.words.iter().map(|word| shown(word).into_owned()).collect();
    let mut rows = vec![[&[String::new()], &words[..]].concat()];
    rows.extend(words.into_iter().zip(cells).map(|(word, cells)| [vec![word], cells].concat()));
    Ok(print_grid(&rows, out)?)
}

fn print_grid(rows: &[Vec<String>], out: &mut Output) -> io::Result<()> {
    if !out.is_terminal {
        return rows.iter().try_for_each(|row| writeln!(out, "{}", row.join("\t")));
    }
    let width_of = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..rows[0].len()).filter_map(width_of).collect();
    for row in rows {
        write!(out, "{:1$}", row[0], widths[0])?;
        for (cell, &width) in row.iter().zip(&widths).skip(1) {
            write!(out, "  {cell:>width$}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}
