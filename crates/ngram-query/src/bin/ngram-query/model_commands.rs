//! The commands about a model as a whole: `info`, `export` and `verify`.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use ngram_backoff::AnyModel;
use ngram_cli::{Progress, grouped, interrupt, size, visible};
use ngram_core::text::{LineEnds, TextRules};
use ngram_core::{Lexicon, Model};
use ngram_query::{AnyInfo, BackoffInfo, Export, Info, PartSize, Table};
use serde_json::json;

use crate::args::ExportArgs;
use crate::output::Output;
use crate::shared_args::ModelArg;

pub fn info(model: &ModelArg, out: &mut Output) -> Result<()> {
    let model = model.open(out)?;
    let info = ngram_query::info_any(&model);
    if out.json {
        return Ok(out.json_line(&info)?);
    }
    match info {
        AnyInfo::Counts(info) => {
            print_totals(model.counts("info")?, &info, out)?;
            print_parts(&info.parts, &info.ngrams, info.bytes, out)?;
            Ok(print_discounts(&info, out)?)
        }
        AnyInfo::Backoff(info) => Ok(print_backoff_model(&model, &info, out)?),
    }
}

fn print_backoff_model(model: &AnyModel, info: &BackoffInfo, out: &mut Output) -> io::Result<()> {
    writeln!(out, "kind        {}", model.kind())?;
    writeln!(out, "order       {}", info.order)?;
    print_text_rules(model.text_rules(), out)?;
    print_size(info.words, &info.ngrams, info.bytes, out)?;
    if let Some(version) = info.format_version {
        writeln!(out, "format      {version}")?;
        return print_parts(&info.parts, &info.ngrams, info.bytes, out);
    }
    writeln!(out, "\n{:12}{:>15}", "part", "n-grams")?;
    for (&count, length) in info.ngrams.iter().zip(1..) {
        writeln!(out, "{:12}{:>15}", format!("{length}-grams"), grouped(count))?;
    }
    Ok(())
}

fn print_text_rules(text: &TextRules, out: &mut Output) -> io::Result<()> {
    match text.tokenizer_file() {
        Some(_) => write!(out, "text        --tokenizer (stored in the model)")?,
        None => write!(out, "text        --tokens {}", text.tokens)?,
    }
    write!(out, "{} --unit {}", if text.lowercase { " --lowercase" } else { "" }, text.unit)?;
    if text.line_ends != LineEnds::Auto && text.version.number() > 1 {
        write!(out, " --line-ends {}", text.line_ends)?;
    }
    if let Some(normalization) = text.normalize {
        write!(out, " --normalize {normalization}")?;
    }
    writeln!(out)
}

fn print_size(words: u32, ngrams: &[u64], bytes: u64, out: &mut Output) -> io::Result<()> {
    let ngrams: u64 = ngrams.iter().sum();
    writeln!(out, "words       {}", grouped(words.into()))?;
    writeln!(out, "n-grams     {}", grouped(ngrams))?;
    let each = bytes as f64 / ngrams as f64;
    writeln!(out, "size        {}, {each:.2} bytes an n-gram", size(bytes))
}

fn print_totals(model: &Model, info: &Info, out: &mut Output) -> io::Result<()> {
    let settings = model.settings();
    writeln!(out, "order       {}", info.order)?;
    print_text_rules(&settings.text, out)?;
    if settings.is_pruned() {
        let thresholds: Vec<String> = settings.prune.iter().map(u64::to_string).collect();
        writeln!(out, "pruned      --prune {}", thresholds.join(","))?;
    }
    if let Some(most) = settings.max_vocab {
        writeln!(out, "limited     --max-vocab {most}")?;
    }
    if settings.has_fixed_vocabulary {
        let unseen = grouped(model.vocabulary().unseen_words().into());
        writeln!(out, "limited     --vocab, of whose words the corpus lacks {unseen}")?;
    }
    writeln!(out, "tokens      {}", grouped(info.tokens))?;
    writeln!(out, "units       {}", grouped(info.units))?;
    print_size(info.words, &info.ngrams, info.bytes, out)?;
    writeln!(out, "format      {}", info.format_version)
}

fn print_parts(parts: &[PartSize], ngrams: &[u64], bytes: u64, out: &mut Output) -> io::Result<()> {
    writeln!(out, "\n{:12}{:>15}{:>12}", "part", "n-grams", "size")?;
    for part in parts {
        let length = part.name.strip_suffix("-grams").and_then(|length| length.parse().ok());
        let ngrams = length.and_then(|length: usize| ngrams.get(length.wrapping_sub(1)));
        let ngrams = ngrams.map(|&count| grouped(count)).unwrap_or_default();
        write!(out, "{:12}{ngrams:>15}{:>12}", part.name, size(part.bytes))?;
        if out.is_terminal {
            let bar = out.bar(part.bytes as f64 / bytes as f64);
            write!(out, "  {bar}")?;
        }
        writeln!(out)?;
    }
    Ok(())
}

fn print_discounts(info: &Info, out: &mut Output) -> io::Result<()> {
    let counts = |counts: [u64; 4]| counts.map(|count| format!("{:>14}", grouped(count))).concat();
    let headings = ["1", "2", "3", "4"].map(|count| format!("{count:>14}")).concat();
    writeln!(out, "\n{:12}{headings}", "times seen")?;
    for (&row, length) in info.counts_of_counts.iter().zip(1..) {
        writeln!(out, "{:12}{}", format!("{length}-grams"), counts(row))?;
    }
    writeln!(out, "\n{:12}{headings}{:>8}{:>8}{:>8}", "Kneser-Ney", "D1", "D2", "D3+")?;
    let rows = info.adjusted_counts_of_counts.iter().zip(&info.discounts);
    for ((&row, [d1, d2, d3]), length) in rows.zip(1..) {
        writeln!(out, "{:12}{}{d1:8.4}{d2:8.4}{d3:8.4}", format!("{length}-grams"), counts(row))?;
    }
    Ok(())
}

pub fn export(args: &ExportArgs, out: &mut Output) -> Result<()> {
    let model = args.model.open_with(&args.rules.options(Some(&args.threads)), &[], out)?;
    let path = args.output.as_deref().filter(|&path| path != Path::new("-"));
    let what = Export {
        table: args.format.table(),
        order: args.order,
        json: out.json,
        for_terminal: path.map_or(out.is_terminal, is_terminal),
        nemo: args.nemo,
    };
    let progress = Progress::new("writing", !what.for_terminal);
    let run = args.threads.run(&progress);
    // A pipe or a device leaves no partial file, and may block until a signal ends the wait.
    if path.is_some_and(|path| path.is_file() || !path.exists()) {
        interrupt::defer();
    }
    let outcome = match path {
        Some(path) => ngram_query::export_to_file(&model, what, path, run),
        None => ngram_query::export(&model, what, io::stdout(), run),
    };
    drop(progress);
    interrupt::resume();
    if let Some(note) = outcome?.note() {
        out.note(format_args!("note: {}", visible(&note)))?;
    }
    if what.table != Table::Arpa
        && model.as_counts().is_some_and(|counts| !counts.settings().is_complete())
    {
        out.note("note: what --prune, --max-vocab or --vocab dropped is not listed")?;
    }
    Ok(())
}

/// On Unix only a character device is opened to ask, since a named pipe would take that for its writer.
fn is_terminal(path: &Path) -> bool {
    #[cfg(unix)]
    let is_device = {
        use std::os::unix::fs::FileTypeExt;
        path.metadata().is_ok_and(|found| found.file_type().is_char_device())
    };
    #[cfg(not(unix))]
    let is_device = !path.is_file();
    let open = || std::fs::File::options().append(true).open(path);
    is_device && open().is_ok_and(|device| io::IsTerminal::is_terminal(&device))
}

pub fn verify(model: &ModelArg, out: &mut Output) -> Result<()> {
    let model = model.open(out)?;
    model.verify_with(&())?;
    if out.json {
        return Ok(out.json_line(&json!({ "ok": true, "bytes": model.bytes() }))?);
    }
    let path = model.path().to_string_lossy();
    Ok(writeln!(out, "{}: ok, {} checked", visible(&path), size(model.bytes()))?)
}
