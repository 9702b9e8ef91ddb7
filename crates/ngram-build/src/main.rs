//! `ngram-build`: a corpus in, a model file out.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use ngram_build::{BuildOptions, Mix, Report, Source, parse_size};
use ngram_cli::{Progress, ReadArgs, counted, grouped, interrupt, size, visible};
use ngram_core::Order;
use ngram_core::text::{LineEnds, Normalization, Tokens, Unit};

const EXAMPLES: &str = "\
Examples:
  ngram-build book.txt -o book.ngm --order 3
  ngram-build reviews.csv.gz --where label=1 --remove '<br />' -o positive.ngm
  ngram-build names.txt --tokens chars --order 4 -o names.ngm
  zcat crawl/*.gz | ngram-build - --tokens space --memory 4G --prune 0,0,1 -o crawl.ngm
  ngram-build a.ngm b.ngm more.txt -o all.ngm
  ngram-build big.ngm --order 3 --prune 0,1 -o small.ngm
  ngram-build lm.arpa.gz --quantize 8 -o lm.ngm
  ngram-build lm.ngm domain.txt --mix auto --held-out dev.txt --max-size 50M -o adapted.ngm";

/// Builds an n-gram model from text, tables, archives and other models.
#[derive(Parser)]
#[command(name = "ngram-build", version, after_help = EXAMPLES)]
struct Arguments {
    /// Files, folders, archives, models to merge, ARPA files, KenLM tries, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model to write
    #[arg(short, long, value_name = "MODEL.ngm")]
    output: PathBuf,
    /// The longest n-gram to store, 1 to 32 [default: 5]
    #[arg(long, value_name = "N")]
    order: Option<Order>,
    /// The tokenizer: prose, words, wordpunct, space or chars [default: prose]
    #[arg(long, value_name = "KIND")]
    tokens: Option<Tokens>,
    /// A subword tokenizer instead: a tokenizer.json, or a SentencePiece .model
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// Normalise the text as cc_net or datatrove does
    #[arg(long, value_name = "TOOL")]
    normalize: Option<Normalization>,
    /// Fold case
    #[arg(long)]
    lowercase: bool,
    /// What no n-gram crosses: sentence, line or document [default: line for space, chars and
    /// subwords, else sentence]
    #[arg(long)]
    unit: Option<Unit>,
    /// What a single line end does in a sentence or document: auto, space, break or drop [default:
    /// auto, which ends a sentence at each line of a file that has an item a line]
    #[arg(long, value_name = "RULE")]
    line_ends: Option<LineEnds>,
    /// Drop k-grams seen Tk times or less; T1 is 0 and the last value repeats
    #[arg(long, value_name = "T1,T2,...", value_delimiter = ',')]
    prune: Vec<u64>,
    /// Keep the N most frequent words, and count the rest as the unknown word
    #[arg(long, value_name = "N")]
    max_vocab: Option<u32>,
    /// Keep exactly the words in this file, one a line, and count the rest as the unknown word
    #[arg(long, value_name = "FILE")]
    vocab: Option<PathBuf>,
    /// Mix the inputs into one model, with a weight for each, or with auto for the best ones
    #[arg(long, value_name = "W1,W2,...|auto")]
    mix: Option<Mix>,
    /// The text that --mix auto tunes the weights on
    #[arg(long, value_name = "FILE")]
    held_out: Option<PathBuf>,
    /// Store probabilities, in 2 to 16 bits each
    #[arg(long, value_name = "BITS")]
    quantize: Option<u8>,
    /// Prune to the best model of N n-grams
    #[arg(long, value_name = "N")]
    max_ngrams: Option<u64>,
    /// Prune to the best model of this size, such as 50M
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// The bound on resident memory, such as 512M [default: half of what is available]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// Where to spill what does not fit in memory [default: beside the output]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
    /// The most threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    #[command(flatten)]
    read: ReadArgs,
}

impl Arguments {
    fn options(&self) -> BuildOptions {
        BuildOptions::default()
            .with_order(self.order)
            .with_tokens(self.tokens)
            .with_tokenizer(self.tokenizer.clone())
            .with_normalize(self.normalize)
            .with_lowercase(self.lowercase)
            .with_unit(self.unit)
            .with_line_ends(self.line_ends)
            .with_read(self.read.options())
            .with_memory(self.memory)
            .with_temp_dir(self.temp_dir.clone())
            .with_threads(self.threads)
            .with_prune(self.prune.clone())
            .with_max_vocab(self.max_vocab)
            .with_vocab(self.vocab.clone())
            .with_mix(self.mix.clone())
            .with_held_out(self.held_out.clone())
            .with_quantize(self.quantize)
            .with_max_ngrams(self.max_ngrams)
            .with_max_size(self.max_size)
    }
}

fn main() -> ExitCode {
    let arguments: Arguments = ngram_cli::parse(&[]);
    ngram_cli::run(|| {
        check_thresholds(&arguments)?;
        let started = Instant::now();
        let options = arguments.options();
        let inputs = ngram_cli::expand_wildcards(&arguments.inputs);
        let sources = inputs.into_iter().map(Source::from).collect();
        let progress = Progress::new("reading", true);
        let outcome = ngram_build::build(sources, &arguments.output, &options, &progress);
        progress.finish();
        interrupt::resume();
        let report = outcome.map_err(|error| {
            if error.is_usage() { ngram_cli::usage(error) } else { error.into() }
        })?;
        let path = arguments.output.display().to_string();
        let summary = summary(&report, &visible(&path), started.elapsed().as_secs_f64());
        // The model is in place, so a closed standard error is no failure.
        let _ = std::io::Write::write_all(&mut std::io::stderr(), summary.as_bytes());
        Ok(())
    })
}

/// KenLM's `--prune 0 0 1` would be read here as one threshold and two inputs.
fn check_thresholds(arguments: &Arguments) -> anyhow::Result<()> {
    let is_stray =
        |input: &PathBuf| input.to_string_lossy().parse::<u64>().is_ok() && !input.exists();
    if arguments.prune.len() == 1 && arguments.inputs.iter().any(is_stray) {
        return Err(ngram_cli::usage("--prune takes commas between its values, as in 0,0,1"));
    }
    Ok(())
}

fn summary(report: &Report, path: &str, seconds: f64) -> String {
    let ngrams: u64 = report.ngrams.iter().sum();
    let corpus = match report.tokens {
        0 => String::new(),
        tokens => format!("{} in {}, ", counted(tokens, "token"), counted(report.units, "unit")),
    };
    let mut lines = vec![
        format!("built {path} in {seconds:.2} s"),
        format!("  {corpus}{}", counted(report.words.into(), "distinct word")),
        format!(
            "  {} n-grams up to order {} in {}, {:.2} bytes each",
            grouped(ngrams),
            report.ngrams.len(),
            size(report.bytes),
            report.bytes as f64 / ngrams as f64
        ),
    ];
    lines.extend(report.remarks().iter().map(|remark| format!("  {remark}")));
    lines.extend(
        (report.spilled_bytes > 0)
            .then(|| format!("  temporary files at their peak: {}", size(report.spilled_bytes))),
    );
    lines.join("\n") + "\n"
}
