//! The command line.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ngram_cli::{ReadArgs, weight};
use ngram_core::{Estimator, Model, Order, Smoothing};
use ngram_input::Source;
use ngram_query::{Input, Table};

/// Counts, scores and explains with an n-gram model file.
#[derive(Parser)]
#[command(
    name = "ngram-query",
    version,
    after_help = "\
Examples:
  ngram-query info news.ngm
  ngram-query count news.ngm \"the price of\"
  ngram-query next news.ngm \"the price of\"
  ngram-query score news.ngm held-out.txt
  ngram-query export news.ngm --arpa -o news.arpa"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Print JSON: one object, or one a line
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the model's size and settings
    #[command(after_help = "\
Examples:
  ngram-query info news.ngm
  ngram-query info news.ngm --json")]
    Info(ModelArg),

    /// Count phrases; <=T means that pruning may have dropped one
    #[command(after_help = "\
Examples:
  ngram-query count news.ngm \"the price\" \"the cost\"
  ngram-query count news.ngm --start The
  ngram-query count news.ngm < phrases.txt")]
    Count(CountArgs),

    /// List what can follow a context, most likely first
    #[command(after_help = "\
Examples:
  ngram-query next news.ngm \"the price of\"
  ngram-query next news.ngm --start -n 5
  ngram-query next news.ngm \"of the\" --smoothing kneser-ney --all --json")]
    Next(NextArgs),

    /// List the most frequent n-grams
    #[command(after_help = "\
Examples:
  ngram-query top news.ngm
  ngram-query top news.ngm --order 3 -n 100")]
    Top(TopArgs),

    /// Measure the perplexity of a text
    #[command(after_help = "\
Examples:
  ngram-query score news.ngm held-out.txt
  ngram-query score news.ngm crawl.txt.gz --each | awk '$1 < 300' | cut -f5
  echo \"Prices rose.\" | ngram-query score news.ngm --explain")]
    Score(ScoreArgs),

    /// Find the best weights for --smoothing mix on held-out text
    #[command(after_help = "\
Examples:
  ngram-query tune news.ngm held-out.txt
  ngram-query score news.ngm test.txt --smoothing mix \\
      --weights $(ngram-query tune news.ngm held-out.txt)")]
    Tune(TuneArgs),

    /// Show which stretches of a text stand in the corpus
    #[command(after_help = "\
Examples:
  ngram-query copied news.ngm essay.txt
  ngram-gen news.ngm -n 100 | ngram-query copied news.ngm --run 4 --json")]
    Copied(CopiedArgs),

    /// Write the model as text, for other tools
    #[command(after_help = "\
Examples:
  ngram-query export news.ngm --arpa -o news.arpa
  ngram-query export news.ngm --counts --order 2 | gzip > counts.tsv.gz
  ngram-query export news.ngm --vocabulary | head")]
    Export(ExportArgs),

    /// Check every byte against the checksums
    #[command(after_help = "\
Examples:
  ngram-query verify news.ngm")]
    Verify(ModelArg),
}

#[derive(Args)]
pub struct ModelArg {
    /// The model file
    model: PathBuf,
}

impl ModelArg {
    pub fn open(&self) -> Result<Model, ngram_core::Error> {
        Model::open(&self.model)
    }
}

#[derive(Args)]
pub struct CountArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// Phrases; none, or a lone -, means the lines of standard input
    #[arg(value_name = "PHRASE")]
    pub phrases: Vec<String>,

    /// Count only at the start of a unit
    #[arg(long)]
    pub start: bool,

    /// Count only at the end of a unit
    #[arg(long)]
    pub end: bool,

    /// Encoding of standard input [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
}

#[derive(Args)]
pub struct NextArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// The text so far; - is standard input [default: none]
    pub context: Option<String>,

    /// Encoding of standard input [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,

    /// The context opens a unit
    #[arg(long)]
    pub start: bool,

    /// How many tokens to list
    #[arg(short = 'n', value_name = "N", default_value_t = 20)]
    pub limit: usize,

    /// List every token that has a probability
    #[arg(long, conflicts_with = "limit")]
    pub all: bool,

    /// fallback, none, mix or kneser-ney
    #[arg(long, value_name = "METHOD", default_value_t = Smoothing::Fallback)]
    pub smoothing: Smoothing,

    #[command(flatten)]
    pub estimate: EstimateArgs,
}

#[derive(Args)]
pub struct TopArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// The length of the n-grams
    #[arg(long, value_name = "K", default_value = "1")]
    pub order: Order,

    /// How many rows to list
    #[arg(short = 'n', value_name = "N", default_value_t = 20)]
    pub limit: usize,
}

#[derive(Args)]
pub struct ScoreArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// fallback, none, mix or kneser-ney
    #[arg(long, value_name = "METHOD", default_value_t = Smoothing::KneserNey)]
    pub smoothing: Smoothing,

    #[command(flatten)]
    pub estimate: EstimateArgs,

    /// A row for each unit: perplexity, log10 probability, tokens, unknown words, text
    #[arg(long)]
    pub each: bool,

    /// A row for each token: the order, counts and probability behind it
    #[arg(long, conflicts_with = "each")]
    pub explain: bool,

    #[command(flatten)]
    pub text: TextArgs,
}

#[derive(Args)]
#[command(mut_arg("files", |files| files.required(true).help("Held-out text; - is standard input")))]
pub struct TuneArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// Use no n-gram longer than K [default: the model's order]
    #[arg(long, value_name = "K")]
    pub order: Option<Order>,

    #[command(flatten)]
    pub text: TextArgs,
}

#[derive(Args)]
pub struct CopiedArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// How many tokens in a row make a copy [default: the model's order]
    #[arg(long, value_name = "K")]
    pub run: Option<Order>,

    #[command(flatten)]
    pub text: TextArgs,
}

#[derive(Args)]
pub struct ExportArgs {
    #[command(flatten)]
    pub model: ModelArg,

    #[command(flatten)]
    pub table: TableArgs,

    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Write no n-gram longer than K [default: the model's order]
    #[arg(long, value_name = "K")]
    pub order: Option<Order>,

    #[command(flatten)]
    pub threads: ThreadsArg,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct TableArgs {
    /// The Kneser-Ney model in the ARPA format
    #[arg(long)]
    arpa: bool,

    /// Each n-gram and its count
    #[arg(long)]
    counts: bool,

    /// Each word and its count
    #[arg(long)]
    vocabulary: bool,
}

impl TableArgs {
    pub fn table(&self) -> Table {
        match (self.arpa, self.counts) {
            (true, _) => Table::Arpa,
            (_, true) => Table::Counts,
            _ => Table::Vocabulary,
        }
    }
}

#[derive(Args)]
pub struct EstimateArgs {
    /// For mix: the floor's weight, then each order's [default: equal]
    #[arg(long, value_name = "W0,W1,...", value_delimiter = ',', value_parser = weight)]
    weights: Option<Vec<f64>>,

    /// Use no n-gram longer than K [default: the model's order]
    #[arg(long, value_name = "K")]
    order: Option<Order>,
}

impl EstimateArgs {
    pub fn estimator<'m>(
        &self,
        model: &'m Model,
        smoothing: Smoothing,
    ) -> Result<Estimator<'m>, ngram_core::Error> {
        Estimator::new(model, smoothing, self.order, self.weights.as_deref())
    }
}

#[derive(Args)]
pub struct ThreadsArg {
    /// Threads to use; the result is the same [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl ThreadsArg {
    pub fn get(&self) -> Option<usize> {
        self.threads.map(usize::from)
    }
}

#[derive(Args)]
pub struct TextArgs {
    /// Files, folders or archives [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    #[command(flatten)]
    pub threads: ThreadsArg,

    #[command(flatten)]
    read: ReadArgs,
}

impl TextArgs {
    pub fn input(&self) -> anyhow::Result<Input> {
        // `count` and `next` take the text itself, so people try that here too.
        let is_sentence = |file: &&PathBuf| {
            let name = file.to_string_lossy();
            name.contains(' ') && !name.contains('/') && !file.exists()
        };
        if let Some(file) = self.files.iter().find(is_sentence) {
            anyhow::bail!("there is no file {file:?}: to use those words, pipe them in with echo");
        }
        if self.files.is_empty() && std::io::stdin().is_terminal() {
            eprintln!("no file is named: type the text, then press Ctrl-D");
        }
        let mut sources: Vec<Source> = self.files.iter().cloned().map(Source::from).collect();
        sources.extend(sources.is_empty().then_some(Source::Stdin));
        Ok(Input { sources, options: self.read.options() })
    }
}
