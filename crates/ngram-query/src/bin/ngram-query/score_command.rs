//! `score`: the total, a row for each part of the text, or a row for each token.

use std::io::{self, Write};

use anyhow::Result;
use ngram_cli::{Progress, visible};
use ngram_core::text::digits::{push_count, push_fixed};
use ngram_core::{LanguageModel, Smoothing};
use ngram_query::{Count, Evaluation, Label, Per, ScoredRow, Step};

use crate::args::ScoreArgs;
use crate::output::{Output, probability, push_probability, tsv_field};

pub fn score(args: &ScoreArgs, out: &mut Output) -> Result<()> {
    let options = args.rules.options(Some(&args.text.threads));
    let model = args.model.open_with(&options, &args.blend.others, out)?;
    if args.explain || args.per == Some(Per::Sentence) {
        model.require_words("showing the tokens")?;
    }
    let model = model.language_model(&args.smoothing.options(Smoothing::KneserNey))?;
    let per = args.per.or(args.each.then_some(Per::Row));
    let progress = Progress::new("scoring", !(out.is_terminal && (per.is_some() || args.explain)));
    let input = args.text.input()?;
    let run = args.text.threads.run(&progress);
    let mut rows = Rows { out, has_heading: false, row: Vec::new() };
    if let Some(per) = per {
        return Ok(ngram_query::score_rows(&model, input, per, run, |ready| {
            ready.iter().try_for_each(|scored| rows.print_scored(scored))?;
            // A program at the other end of a pipe may be waiting for these.
            rows.out.flush()
        })?);
    }
    if args.explain {
        return Ok(ngram_query::explain(&model, input, run, |step| rows.print_step(&step))?);
    }
    let total = ngram_query::evaluate(&model, input, run)?;
    drop(progress);
    Ok(print_total(total, model.gives_probabilities(), out)?)
}

fn print_total(total: Evaluation, has_perplexity: bool, out: &mut Output) -> io::Result<()> {
    if out.json {
        return out.json_line(&total);
    }
    if has_perplexity {
        writeln!(out, "perplexity           {:.6}", total.perplexity)?;
        writeln!(out, "  of known tokens    {:.6}", total.perplexity_known)?;
    }
    writeln!(out, "tokens               {}", total.tokens)?;
    writeln!(out, "  unknown            {}", total.unknown)?;
    let label = if has_perplexity { "log10 probability" } else { "log10 score" };
    writeln!(out, "{label:21}{:.4}", total.log10_probability)?;
    if !has_perplexity {
        out.note("note: this method's scores do not sum to 1, so they have no perplexity")?;
    }
    if total.log10_probability.is_infinite() {
        out.note("note: a token has probability 0, which --smoothing kneser-ney never gives")?;
    }
    Ok(())
}

/// What pandas and R take for a missing value.
const MISSING: &[u8] = b"NA";

struct Rows<'a> {
    out: &'a mut Output,
    has_heading: bool,
    row: Vec<u8>,
}

impl Rows<'_> {
    fn heading(&mut self, heading: &str) -> io::Result<()> {
        match std::mem::replace(&mut self.has_heading, true) {
            true => Ok(()),
            false => writeln!(self.out, "{heading}"),
        }
    }

    /// Appends a tab-separated field to the row.
    #[inline(always)]
    fn field(&mut self, push: impl FnOnce(&mut Vec<u8>)) {
        push(&mut self.row);
        self.row.push(b'\t');
    }

    #[inline(always)]
    fn count_field(&mut self, count: Option<u64>) {
        self.field(|row| match count {
            Some(count) => push_count(count, row),
            None => row.extend(MISSING),
        });
    }

    fn last_field(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(&self.row)?;
        self.row.clear();
        self.out.write_all(text.as_bytes())?;
        self.out.write_all(b"\n")
    }

    fn print_scored(&mut self, scored: &ScoredRow<'_>) -> io::Result<()> {
        if self.out.json {
            return self.out.json_line(scored);
        }
        let text = visible(scored.text.or(scored.file).unwrap_or_default());
        if self.out.is_terminal {
            self.heading("  perplexity  log10 prob.  tokens  unknown  text")?;
        }
        let Some(Evaluation { perplexity, log10_probability, tokens, unknown, .. }) =
            scored.evaluation
        else {
            return self.print_skipped();
        };
        if self.out.is_terminal {
            return writeln!(
                self.out,
                "{perplexity:12.2}  {log10_probability:11.4}  {tokens:6}  {unknown:7}  {text}"
            );
        }
        self.field(|row| push_fixed::<4>(perplexity, row));
        self.field(|row| push_fixed::<6>(log10_probability, row));
        self.count_field(Some(tokens));
        self.count_field(Some(unknown));
        self.last_field(&text)
    }

    /// The row of a line that `--skip-bad` skips.
    fn print_skipped(&mut self) -> io::Result<()> {
        if self.out.is_terminal {
            return writeln!(self.out, "{0:>12}  {0:>11}  {0:>6}  {0:>7}", "NA");
        }
        (0..4).for_each(|_| self.count_field(None));
        self.last_field("")
    }

    fn print_step(&mut self, step: &Step<'_>) -> io::Result<()> {
        if self.out.json {
            return self.out.json_line(step);
        }
        if self.out.is_terminal {
            return self.print_aligned_step(step);
        }
        self.heading(
            "probability\torder\tcount\tcontext_count\ttoken\tunknown\tsurprisal\tunit\tposition\t\
             at_most\tarithmetic",
        )?;
        let is_unknown = matches!(step.token, Label::Unknown(_));
        self.field(|row| push_probability(step.probability, row));
        self.count_field(Some(step.order as u64));
        self.count_field(step.count.and_then(Count::exact));
        self.count_field(step.context_count);
        self.field(|row| row.extend(tsv_field(step.token.shown()).as_bytes()));
        self.field(|row| row.extend(if is_unknown { "TRUE" } else { "FALSE" }.as_bytes()));
        self.field(|row| push_fixed::<4>(step.surprisal, row));
        self.count_field(Some(step.unit));
        self.count_field(Some(step.position));
        self.count_field(step.count.filter(|count| count.exact().is_none()).map(Count::most));
        self.last_field(step.arithmetic)
    }

    fn print_aligned_step(&mut self, step: &Step<'_>) -> io::Result<()> {
        self.heading(
            "unit  pos.  token               bits  order       count      out of  probability",
        )?;
        let Step { unit, position, surprisal, order, arithmetic, .. } = step;
        let token = step.token.to_string();
        let count = step.count.map(|count| count.to_string()).unwrap_or_default();
        let total = step.context_count.map(|total| total.to_string()).unwrap_or_default();
        writeln!(
            self.out,
            "{unit:4}  {position:4}  {:16}  {surprisal:6.2}  {order:5}  {count:>10}  {total:>10}  \
             {:>11} = {arithmetic}",
            visible(&token),
            probability(step.probability),
        )
    }
}
