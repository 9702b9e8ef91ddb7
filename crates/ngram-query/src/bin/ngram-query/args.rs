//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use ngram_core::{Order, Smoothing};
use ngram_query::{Per, Ranking, Table};

use crate::filter_command::FilterArgs;
use crate::shared_args::{
    BlendArgs, LimitArgs, MarkerArgs, ModelArg, RulesArgs, SmoothingArgs, TextArgs, ThreadsArg,
    smoothing_help,
};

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
    /// Show the model's size, settings and discounts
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

    /// List the n-grams that fit a pattern, in which * is any word
    #[command(after_help = "\
Examples:
  ngram-query find news.ngm \"a * of\"
  ngram-query find news.ngm \"* * oil prices\" -n 100")]
    Find(FindArgs),

    /// List what can follow a context, most likely first
    #[command(after_help = "\
Examples:
  ngram-query next news.ngm \"the price of\"
  ngram-query next news.ngm --start -n 5
  ngram-query next news.ngm \"the price of\" --prefix co --smoothing kneser-ney
  ngram-query next news.ngm \"of the\" --smoothing kneser-ney --all --json")]
    Next(NextArgs),

    /// List the most frequent n-grams, or collocations
    #[command(after_help = "\
Examples:
  ngram-query top news.ngm
  ngram-query top news.ngm --order 3 -n 100
  ngram-query top news.ngm --by pmi --min-count 10 --no-punctuation")]
    Top(TopArgs),

    /// Show how often each of some words follows each other
    #[command(after_help = "\
Examples:
  ngram-query table news.ngm the price of oil
  ngram-query table news.ngm the price of oil --probabilities --smoothing add-k")]
    Table(TableArgs),

    /// Measure the perplexity of a text
    #[command(after_help = "\
Examples:
  ngram-query score news.ngm held-out.txt
  ngram-query score news.ngm crawl.txt.gz --each | awk '$1 < 300' | cut -f5
  ngram-query score news.ngm held-out.txt --with general.arpa.gz=0.3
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

    /// Keep the rows of files by their perplexity, domain or overlap with the corpus
    #[command(after_help = "\
Examples:
  ngram-query filter wiki.ngm crawl.jsonl.gz --max 500 -o clean.jsonl.gz
  ngram-query filter wiki.ngm crawl/ --add perplexity -o scored/
  ngram-query filter medical.ngm crawl.txt --against general.ngm --keep 10% -o medical.txt
  ngram-query filter benchmark.ngm train.parquet --copied 13 --max 0 -o clean.parquet")]
    Filter(Box<FilterArgs>),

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
pub struct CountArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// Phrases; none, or a lone -, means the lines of standard input
    #[arg(value_name = "PHRASE")]
    pub phrases: Vec<String>,

    #[command(flatten)]
    pub markers: MarkerArgs,

    /// Encoding of standard input [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
}

#[derive(Args)]
pub struct FindArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// Words and *, in quotes; \* is the token *
    pub pattern: String,

    #[command(flatten)]
    pub markers: MarkerArgs,

    #[command(flatten)]
    pub limit: LimitArgs,
}

#[derive(Args)]
#[command(mut_arg("smoothing", smoothing_help(Smoothing::Fallback)))]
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

    /// List only the words that begin with TEXT
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub prefix: Option<String>,

    #[command(flatten)]
    pub limit: LimitArgs,

    #[command(flatten)]
    pub smoothing: SmoothingArgs,

    #[command(flatten)]
    pub blend: BlendArgs,

    #[command(flatten)]
    pub rules: RulesArgs,
}

#[derive(Args)]
pub struct TopArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// The length of the n-grams [default: 1, or 2 for collocations]
    #[arg(long, value_name = "K")]
    pub order: Option<Order>,

    /// What to rank by: count, pmi or log-likelihood
    #[arg(long, value_name = "MEASURE", default_value_t)]
    pub by: Ranking,

    /// Leave out n-grams seen less often
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub min_count: u64,

    /// Leave out n-grams with a token that has no letter or digit
    #[arg(long)]
    pub no_punctuation: bool,

    #[command(flatten)]
    pub limit: LimitArgs,

    #[command(flatten)]
    pub threads: ThreadsArg,
}

#[derive(Args)]
#[command(mut_arg("smoothing", smoothing_help(Smoothing::None)))]
#[command(mut_arg("order", |order| order.hide(true)))]
pub struct TableArgs {
    #[command(flatten)]
    pub model: ModelArg,

    /// The words of the rows, and of the columns; <s> and </s> are the markers
    #[arg(value_name = "WORD", required = true)]
    pub words: Vec<String>,

    /// Show the probability of the column's word after the row's; --smoothing implies it
    #[arg(long)]
    pub probabilities: bool,

    #[command(flatten)]
    pub smoothing: SmoothingArgs,

    #[command(flatten)]
    pub rules: RulesArgs,
}

#[derive(Args)]
#[command(mut_arg("smoothing", smoothing_help(Smoothing::KneserNey)))]
pub struct ScoreArgs {
    #[command(flatten)]
    pub model: ModelArg,

    #[command(flatten)]
    pub smoothing: SmoothingArgs,

    #[command(flatten)]
    pub blend: BlendArgs,

    #[command(flatten)]
    pub rules: RulesArgs,

    /// A row for each line or table row: perplexity, log10 probability, tokens, unknown words, text
    #[arg(long)]
    pub each: bool,

    /// Such a row for each row (as --each), sentence or file
    #[arg(long, value_name = "WHAT")]
    pub per: Option<Per>,

    /// A row for each token: its probability and surprisal, and the counts and arithmetic behind them
    #[arg(long, conflicts_with_all = ["each", "per"])]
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

    /// A row for each line or table row: share copied, copied tokens, tokens, line, file
    #[arg(long)]
    pub each: bool,

    /// Such a row for each row (as --each), sentence or file
    #[arg(long, value_name = "WHAT")]
    pub per: Option<Per>,

    #[command(flatten)]
    pub text: TextArgs,
}

#[derive(Args)]
pub struct ExportArgs {
    #[command(flatten)]
    pub model: ModelArg,

    #[command(flatten)]
    pub format: FormatArgs,

    /// With --arpa: spell the subword with the id i as the character i + 100, for NeMo
    #[arg(long)]
    pub nemo: bool,

    #[command(flatten)]
    pub rules: RulesArgs,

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
pub struct FormatArgs {
    /// The ARPA format: the Kneser-Ney model of counts, or stored probabilities
    #[arg(long)]
    arpa: bool,

    /// Each n-gram and its count
    #[arg(long)]
    counts: bool,

    /// Each word and its count
    #[arg(long)]
    vocabulary: bool,
}

impl FormatArgs {
    pub fn table(&self) -> Table {
        match (self.arpa, self.counts) {
            (true, _) => Table::Arpa,
            (_, true) => Table::Counts,
            _ => Table::Vocabulary,
        }
    }
}
