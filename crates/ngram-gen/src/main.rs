//! The `ngram-gen` command.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;

use clap::Parser;
use ngram_cli::weight;
use ngram_core::{Model, Order, Smoothing};
use ngram_gen::{Batch, Detail, Error, Format, Generator, Options, Printer, random_seed};

/// The most prompts that are read ahead and answered together.
const WAITING_PROMPTS: usize = 1 << 14;

const EXAMPLES: &str = "\
Examples:
  ngram-gen model.ngm -n 5                          five sentences
  ngram-gen model.ngm \"I believe\" --length 40       the prompt and 40 more tokens
  ngram-gen model.ngm --max-copy 3 --min-length 8   no four tokens in a row from the corpus
  ngram-gen model.ngm --include river               a sentence with that word
  ngram-gen model.ngm --seed 45 --explain           the counts behind each token
  ngram-gen model.ngm --smoothing kneser-ney --temperature 0.7 --top-k 40
  ngram-gen model.ngm --prompts - --json            answer each line of standard input";

/// Samples text from an n-gram model, one sample a line.
#[derive(Parser)]
#[command(name = "ngram-gen", version, after_help = EXAMPLES, allow_negative_numbers = true)]
struct Args {
    /// A model made by ngram-build
    model: PathBuf,
    /// Text that each sample starts with; put it after -- if it starts with a hyphen, since - is
    /// short for --prompts -
    prompt: Option<String>,
    /// Samples to make, for each prompt
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1)]
    samples: u64,
    /// The same seed gives the same text [default: random]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// Read a prompt from each line of FILE (- is standard input), answering each as it arrives
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompts: Option<PathBuf>,
    /// The encoding of the prompts file [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Threads to use; the output does not depend on them [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,

    /// Exactly N tokens after the prompt, going on across sentences [default: one sentence, line or
    /// document]
    #[arg(long, value_name = "N", help_heading = "Length")]
    length: Option<u64>,
    /// At least N tokens after the prompt
    #[arg(long, value_name = "N", help_heading = "Length")]
    min_length: Option<u64>,
    /// Cut after N tokens [default: 1000, or 100 for a model of documents]
    #[arg(long, value_name = "N", help_heading = "Length")]
    max_length: Option<u64>,
    /// A whole sentence, line or document of at most N characters, prompt included
    #[arg(long, value_name = "N", help_heading = "Length")]
    max_chars: Option<u64>,

    /// Use no n-gram longer than K; 1 is a bag of words [default: the model's order]
    #[arg(long, value_name = "K", help_heading = "Steering")]
    order: Option<Order>,
    /// How counts become probabilities: fallback, none, mix or kneser-ney
    #[arg(long, value_name = "METHOD", default_value_t, help_heading = "Steering")]
    smoothing: Smoothing,
    /// For mix: the weight of a uniform floor, then one for each order [default: equal]
    #[arg(long, value_name = "W0,W1,...", value_delimiter = ',', value_parser = weight, help_heading = "Steering")]
    weights: Option<Vec<f64>>,
    /// Below 1 favours likely tokens, above 1 rare ones; 0 always takes the likeliest [default: 1]
    #[arg(long, value_name = "T", help_heading = "Steering")]
    temperature: Option<f64>,
    /// Draw only from the K likeliest tokens
    #[arg(long, value_name = "K", help_heading = "Steering")]
    top_k: Option<u64>,
    /// Draw only from the fewest likeliest tokens that hold P of the probability
    #[arg(long, value_name = "P", help_heading = "Steering")]
    top_p: Option<f64>,
    /// Never more than K tokens in a row as in the corpus; K is below the model's order
    #[arg(long, value_name = "K", help_heading = "Steering")]
    max_copy: Option<usize>,
    /// Every sample holds PHRASE
    #[arg(long, value_name = "PHRASE", help_heading = "Steering")]
    include: Option<String>,
    /// Only samples whose quotes and brackets pair up
    #[arg(long, help_heading = "Steering")]
    balanced: bool,

    /// Show each step: the order used, the context, the counts and the probability
    #[arg(long, help_heading = "Output")]
    explain: bool,
    /// A line of JSON for each sample, with its tokens, probability and seed
    #[arg(long, help_heading = "Output")]
    json: bool,
}

impl Args {
    fn options(&self) -> Options {
        Options {
            length: self.length,
            min_length: self.min_length,
            max_length: self.max_length,
            max_chars: self.max_chars,
            order: self.order,
            smoothing: self.smoothing,
            weights: self.weights.clone(),
            temperature: self.temperature,
            top_k: self.top_k,
            top_p: self.top_p,
            max_copy: self.max_copy,
            include: self.include.clone(),
            balanced: self.balanced,
            detail: match (self.explain, self.json) {
                (true, _) => Detail::Steps,
                (false, true) => Detail::Probability,
                (false, false) => Detail::Text,
            },
        }
    }
}

fn main() -> ExitCode {
    ngram_cli::run(|| {
        generate(Args::parse()).map_err(|error| match error.downcast_ref() {
            Some(Error::Usage(message)) => ngram_cli::usage(message),
            _ => error,
        })
    })
}

fn generate(mut args: Args) -> anyhow::Result<()> {
    if let Some(hyphen) = args.prompt.take_if(|prompt| ngram_cli::names_stdin(prompt)) {
        args.prompts = Some(hyphen.into());
    }
    let (model, options) = (Model::open(&args.model)?, args.options());
    let generator = Generator::new(&model, &options)?;
    let (seed, threads) = (args.seed.unwrap_or_else(random_seed), args.threads.map(usize::from));
    let mut out = io::stdout();
    let plain = if out.is_terminal() { Format::Terminal } else { Format::Text };
    let format = if args.json { Format::Json } else { plain };
    let mut printer =
        Printer::new(&generator, Batch { samples: args.samples, seed, threads }, format);
    let Some(path) = args.prompts else {
        return Ok(printer.print(&[args.prompt.unwrap_or_default()], &mut out)?);
    };
    // A thread reads ahead, so that all the lines that have arrived are answered together.
    let mut lines = ngram_input::lines(path.into(), args.encoding.as_deref())?;
    let (sender, receiver) = mpsc::sync_channel(WAITING_PROMPTS);
    thread::Builder::new().spawn(move || lines.try_for_each(|line| sender.send(line).ok()))?;
    let (mut answered, mut unmet) = (0, 0u64);
    while let Ok(first) = receiver.recv() {
        let mut prompts = Vec::new();
        let mut arrived = [first].into_iter().chain(receiver.try_iter()).take(WAITING_PROMPTS);
        let read = arrived.try_for_each(|line| line.map(|line| prompts.push(line)));
        printer.answer(&prompts, &mut out, |index, error| {
            ngram_cli::report(format_args!("prompt {}: {error}", answered + index + 1));
            unmet += 1;
        })?;
        answered += prompts.len();
        read?;
    }
    anyhow::ensure!(unmet == 0, "the limits were not met for {unmet} of {answered} prompts");
    Ok(())
}
