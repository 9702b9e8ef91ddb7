//! How each file that a case names is made.
//!
//! A model is named `CORPUS.TOKENS.ORDER.FORMAT`: `mixed.space.5.ngm` is ours, and
//! `mixed.space.5.probing` is KenLM's of the same text. The format `ngm-2G` is ours, built
//! with `--memory 2G`. Files named `out.*` are thrown away.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;

/// What the benchmark takes from the folder of corpora.
pub const CORPORA: [&str; 8] = [
    "shakespeare.txt",
    "reuters-sentences.txt",
    "reuters-raw",
    "reviews.csv",
    "mixed.txt",
    "mixed.train.txt",
    "mixed.test.txt",
    "mixed10.txt",
];

/// The folder for temporary files. It is watched while a command that names it runs.
pub const SPILL: &str = "spill";

pub enum Rule {
    /// The file is given.
    Corpus,
    /// A command line writes it, and cases may use that run's figures.
    Timed(String),
    /// A shell script prints it.
    Shell(String),
    /// A function makes it from another file.
    Convert(String, fn(&Path, &Path) -> io::Result<()>),
}

pub fn rule(name: &str) -> Option<Rule> {
    let parts: Vec<_> = name.split('.').collect();
    let source = || name.rsplit_once('.').map_or(name, |(source, _)| source).to_owned();
    Some(match parts[..] {
        _ if CORPORA.contains(&name) => Rule::Corpus,
        [_, "space" | "chars" | "prose", _, _] => Rule::Timed(model_command(name)),
        [.., "jsonl"] => Rule::Convert(source(), json_lines),
        [.., "csv"] => Rule::Convert(source(), table),
        [.., "spaced"] => Rule::Convert(source(), spaced_characters),
        ["reviews", "txt"] => Rule::Convert("reviews.csv".into(), first_column),
        [.., "gz"] => Rule::Shell(format!("gzip < {}", source())),
        [.., "prompts"] => Rule::Shell(format!("head -n 30000 {} | cut -d ' ' -f 1,2", source())),
        [shard, "txt"] if shard.starts_with("shard") => {
            Rule::Shell(format!("split -n l/{}/4 mixed.train.txt", &shard["shard".len()..]))
        }
        _ => Rule::Shell(script(name)?.to_owned()),
    })
}

fn script(name: &str) -> Option<&'static str> {
    Some(match name {
        "reviews.train.txt" => "awk 'NR % 10' reviews.txt",
        "reviews.test.txt" => "awk 'NR % 10 == 0' reviews.txt",
        "news.train.txt" => "awk 'NR % 10' reuters-sentences.txt",
        "news.test.txt" => "awk 'NR % 10 == 0' reuters-sentences.txt",
        "tenth.txt" => "awk 'NR % 10 == 0' mixed.train.txt",
        "reuters-joined.txt" => "find -L reuters-raw -type f -exec cat {} +",
        "one-word.txt" => "yes the | head -n 50000000 | tr '\\n' ' '",
        "same-line.txt" => "yes 'it was the best of days on the river bank' | head -n 1000000",
        "distinct-words.txt" => "seq 5000000 | paste -d ' ' - - - - - - - - - -",
        "one-line.txt" => "tr '\\n' ' ' < mixed.train.txt",
        _ => return None,
    })
}

/// The text that a corpus's models are built from.
pub fn training_text(corpus: &str) -> String {
    match corpus {
        "mixed" | "reviews" | "news" => format!("{corpus}.train.txt"),
        "reuters" => "reuters-sentences.txt".into(),
        _ => format!("{corpus}.txt"),
    }
}

/// `text` as KenLM needs it to see the same tokens.
pub fn for_kenlm(text: &str, tokens: &str) -> String {
    if tokens == "chars" { format!("{text}.spaced") } else { text.into() }
}

/// The command line that makes the model `name`.
pub fn model_command(name: &str) -> String {
    let [corpus, tokens, order, format] = name.split('.').collect::<Vec<_>>()[..] else {
        panic!("{name} is not a model's name")
    };
    let text = training_text(corpus);
    let (format, bound) = match format.split_once('-') {
        Some((format, memory)) => (format, format!(" --memory {memory} --temp-dir {SPILL}")),
        None => (format, String::new()),
    };
    match format {
        "ngm" => {
            let unit = if tokens == "prose" { "--unit sentence" } else { "--unit line" };
            format!("ngram-build {text} --tokens {tokens} {unit} --order {order}{bound} -o {name}")
        }
        "arpa" => {
            // Reserving much more than a corpus needs would slow lmplz down.
            let memory = match corpus {
                "mixed" => "8G",
                "sample" => "100M --vocab_estimate 10000",
                _ => "2G",
            };
            lmplz(&for_kenlm(&text, tokens), order, memory, name)
        }
        _ => format!("build_binary probing {corpus}.{tokens}.{order}.arpa {name}"),
    }
}

pub fn lmplz(text: &str, order: &str, memory: &str, arpa: &str) -> String {
    format!(
        "lmplz -o {order} -S {memory} -T {SPILL}/ --discount_fallback --skip_symbols \
         --text {text} --arpa {arpa}"
    )
}

/// Hands over the lines of `source` twenty at a time, as documents of a usual size.
fn documents(source: &Path, mut take: impl FnMut(&str) -> io::Result<()>) -> io::Result<()> {
    let mut lines = BufReader::new(File::open(source)?).lines().peekable();
    while lines.peek().is_some() {
        take(&lines.by_ref().take(20).collect::<io::Result<Vec<_>>>()?.join("\n"))?;
    }
    Ok(())
}

fn json_lines(source: &Path, target: &Path) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(target)?);
    documents(source, |text| writeln!(out, "{}", serde_json::json!({ "text": text })))?;
    out.flush()
}

fn table(source: &Path, target: &Path) -> io::Result<()> {
    let mut out = csv::Writer::from_path(target)?;
    out.write_record(["text"])?;
    documents(source, |text| Ok(out.write_record([text])?))?;
    out.flush()
}

fn first_column(source: &Path, target: &Path) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(target)?);
    for record in csv::Reader::from_path(source)?.records() {
        writeln!(out, "{}", record?[0].replace("<br />", " "))?;
    }
    out.flush()
}

fn spaced_characters(source: &Path, target: &Path) -> io::Result<()> {
    let mut out = BufWriter::new(File::create(target)?);
    for line in BufReader::new(File::open(source)?).lines() {
        let spaced: String = line?.replace(' ', "▁").chars().flat_map(|c| [c, ' ']).collect();
        writeln!(out, "{spaced}")?;
    }
    out.flush()
}
