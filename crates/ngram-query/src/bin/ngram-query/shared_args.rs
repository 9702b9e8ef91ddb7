//! The options that several commands take.

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use ngram_backoff::{AnyModel, Blend, OpenOptions};
use ngram_cli::{Progress, ReadArgs, weight};
use ngram_core::text::Normalization;
use ngram_core::{Model, Observer, Order, Smoothing, SmoothingOptions};
use ngram_input::Source;
use ngram_query::{Input, Markers, Run};

use crate::output::Output;

#[derive(Args)]
pub struct ModelArg {
    /// The model file
    model: PathBuf,
}

impl From<PathBuf> for ModelArg {
    fn from(model: PathBuf) -> ModelArg {
        ModelArg { model }
    }
}

impl ModelArg {
    /// Opens a model of any kind. From now on, `out` writes nothing unless the model is sound.
    pub fn open(&self, out: &Output) -> Result<AnyModel, ngram_backoff::Error> {
        self.open_with(&OpenOptions::default(), &[], out)
    }

    /// As [`ModelArg::open`], for a `job` that needs counts.
    pub fn open_counts(&self, job: &str, out: &Output) -> Result<Model, ngram_backoff::Error> {
        self.open(out)?.counts(job).cloned()
    }

    /// As [`ModelArg::open`], with `others` blended in.
    pub fn open_with(
        &self,
        options: &OpenOptions,
        others: &[Blend],
        out: &Output,
    ) -> Result<AnyModel, ngram_backoff::Error> {
        let progress = Progress::new("reading", true);
        let model = AnyModel::open_with(&self.model, options, &progress)?;
        let model = model.blend(others, options, &progress)?;
        model.notes().iter().for_each(|note| progress.note(note));
        out.watch(&model);
        Ok(model)
    }
}

#[derive(Args)]
pub struct RulesArgs {
    /// For an ARPA or KenLM file of subwords: its tokenizer.json or SentencePiece .model
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,

    /// For such a file: normalise text as cc_net or datatrove does
    #[arg(long, value_name = "TOOL")]
    normalize: Option<Normalization>,
}

impl RulesArgs {
    /// `threads` read an ARPA file.
    pub fn options(&self, threads: Option<&ThreadsArg>) -> OpenOptions {
        let mut options = OpenOptions::default();
        options.tokenizer = self.tokenizer.clone();
        options.normalize = self.normalize;
        options.threads = threads.and_then(|given| given.threads).map(usize::from);
        options
    }
}

#[derive(Args)]
pub struct BlendArgs {
    /// Mix in another model; the main one has the rest of the weight. Repeatable
    #[arg(long = "with", value_name = "MODEL=WEIGHT")]
    pub others: Vec<Blend>,
}

#[derive(Args)]
pub struct MarkerArgs {
    /// Only at the start of a unit
    #[arg(long)]
    start: bool,

    /// Only at the end of a unit
    #[arg(long)]
    end: bool,
}

impl MarkerArgs {
    pub fn get(&self) -> Markers {
        Markers { start: self.start, end: self.end }
    }
}

#[derive(Args)]
pub struct LimitArgs {
    /// How many rows to list
    #[arg(short = 'n', value_name = "N", default_value_t = 20)]
    limit: usize,

    /// List every row
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

impl LimitArgs {
    pub fn get(&self) -> Option<usize> {
        (!self.all).then_some(self.limit)
    }
}

#[derive(Args)]
pub struct SmoothingArgs {
    #[arg(long, value_name = "METHOD")]
    pub smoothing: Option<Smoothing>,

    /// For mix: the floor's weight, then each order's [default: equal]
    #[arg(long, value_name = "W0,W1,...", value_delimiter = ',', value_parser = weight)]
    weights: Option<Vec<f64>>,

    /// For add-k: what is added to each count [default: 1]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    k: Option<f64>,

    /// For stupid-backoff: the factor for each token of context dropped [default: 0.4]
    #[arg(long, value_name = "A", allow_negative_numbers = true)]
    alpha: Option<f64>,

    /// How many tokens share the uniform floor [default: the model's words, plus 2]
    #[arg(long, value_name = "N")]
    vocab_size: Option<u64>,

    /// Use no n-gram longer than K [default: the model's order]
    #[arg(long, value_name = "K")]
    order: Option<Order>,
}

impl SmoothingArgs {
    pub fn options(&self, default: Smoothing) -> SmoothingOptions {
        let mut options = SmoothingOptions::from(self.smoothing.unwrap_or(default));
        options.order = self.order;
        options.weights = self.weights.clone();
        options.k = self.k;
        options.alpha = self.alpha;
        options.vocab_size = self.vocab_size;
        options
    }
}

/// Gives `--smoothing` its help, which names the command's `default`.
pub fn smoothing_help(default: Smoothing) -> impl FnOnce(clap::Arg) -> clap::Arg {
    let names: Vec<&str> = Smoothing::all().map(Smoothing::name).collect();
    move |option| option.help(format!("One of {} [default: {default}]", names.join(", ")))
}

#[derive(Args)]
pub struct ThreadsArg {
    /// Threads to use; the result is the same [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl ThreadsArg {
    pub fn run<'a>(&self, observer: &'a dyn Observer) -> Run<'a> {
        Run { threads: self.threads.map(usize::from), observer }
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
        let files = ngram_cli::expand_wildcards(&self.files);
        // `count` and `next` take the text itself, so people try that here too.
        let is_sentence = |file: &&PathBuf| {
            let name = file.to_string_lossy();
            name.contains(' ') && !name.contains(std::path::is_separator) && !file.exists()
        };
        if let Some(file) = files.iter().find(is_sentence) {
            anyhow::bail!("there is no file {file:?}: to use those words, pipe them in with echo");
        }
        if files.is_empty() && std::io::stdin().is_terminal() {
            let keys = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
            eprintln!("no file is named: type the text, then press {keys}");
        }
        let mut sources: Vec<Source> = files.into_iter().map(Source::from).collect();
        sources.extend(sources.is_empty().then_some(Source::Stdin));
        Ok(Input { sources, options: self.read.options() })
    }
}
