//! The `ngram-gen` command.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Once, mpsc};
use std::thread;

use clap::Parser;
use ngram_backoff::{AnyModel, Blend, OpenOptions};
use ngram_cli::Progress;
use ngram_core::Model;
use ngram_core::text::Normalization;
use ngram_gen::{Batch, Detail, Error, Format, Generator, Options, Printer, random_seed};
use ngram_input::ErrorKind;

/// The most prompts that are read ahead and answered together.
const WAITING_PROMPTS: usize = 1 << 14;

const EXAMPLES: &str = "\
Examples:
  ngram-gen model.ngm -n 5                          five new sentences
  ngram-gen model.ngm \"I believe\" --length 40       the prompt and 40 more tokens
  ngram-gen model.ngm --include river               a sentence with that word
  ngram-gen model.ngm --max-chars 140 --avoid @words.txt --unique -n 100
  ngram-gen austen.ngm --with doyle.ngm=0.3         a blend of two authors
  ngram-gen model.ngm --allow-copies --explain      the plain draw, and the counts behind it
  ngram-gen model.ngm --smoothing kneser-ney --temperature 0.7 --top-k 40
  ngram-gen model.ngm --prompts - --json            answer each line of standard input";

/// Samples new text from an n-gram model, one sample a line.
#[derive(Parser)]
#[command(name = "ngram-gen", version, after_help = EXAMPLES, allow_negative_numbers = true)]
struct Args {
    /// A model made by ngram-build, an ARPA file or a KenLM binary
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
    /// The encoding of the prompts and of lists to avoid [default: UTF-8, or what a byte order mark
    /// says]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Threads to use; the output does not depend on them [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,

    #[command(flatten)]
    options: Options,

    /// Blend another model in; the main one has the rest of the weight. Repeatable
    #[arg(long, value_name = "MODEL=WEIGHT", help_heading = "Models")]
    with: Vec<Blend>,
    /// For an ARPA or KenLM file of subwords: its tokenizer.json or SentencePiece .model
    #[arg(long, value_name = "FILE", help_heading = "Models")]
    tokenizer: Option<PathBuf>,
    /// For an ARPA or KenLM file: how its text was normalised, cc_net or datatrove
    #[arg(long, value_name = "NAME", help_heading = "Models")]
    normalize: Option<Normalization>,

    /// Show each step: the order used, the context, the counts and the probability
    #[arg(long, help_heading = "Output")]
    explain: bool,
    /// A line of JSON for each sample, with its tokens, probability and seed
    #[arg(long, help_heading = "Output")]
    json: bool,
}

fn main() -> ExitCode {
    ngram_cli::run(|| {
        generate(ngram_cli::parse(&[])).map_err(|error| match error.downcast_ref::<Error>() {
            Some(cause) if cause.is_usage() => ngram_cli::usage(cause),
            _ => error,
        })
    })
}

fn generate(mut args: Args) -> anyhow::Result<()> {
    if let Some(hyphen) = args.prompt.take_if(|prompt| ngram_cli::names_stdin(prompt)) {
        args.prompts = Some(hyphen.into());
    }
    if let Some(path) = args.prompt.as_deref().filter(|prompt| names_model(prompt)) {
        let remedy = format!("to blend it in, pass --with {path}=0.5");
        return Err(ngram_cli::usage(format!("{path} is a model, not a prompt: {remedy}")));
    }
    let encoding = args.encoding.as_deref();
    args.options.read_avoid_lists(|path| {
        ngram_input::lines(PathBuf::from(path).into(), encoding)?.collect()
    })?;
    args.options.detail = match (args.explain, args.json) {
        (true, _) => Detail::Steps,
        (false, true) => Detail::Probability,
        (false, false) => Detail::Text,
    };
    let generator = Generator::new(open(&args)?, &args.options)?;

    let seed = args.seed.unwrap_or_else(random_seed);
    let batch = Batch { samples: args.samples, seed, threads: args.threads.map(usize::from) };
    let format = match (args.json, io::stdout().is_terminal()) {
        (true, _) => Format::Json,
        (false, true) => Format::Terminal,
        (false, false) => Format::Text,
    };
    let mut printer = Printer::new(&generator, batch, format);
    let outcome = match args.prompts {
        Some(path) => answer_prompts(&mut printer, path, encoding),
        None => {
            printer.print(&[args.prompt.unwrap_or_default()], &mut io::stdout()).map_err(Into::into)
        }
    };
    note_copies(&printer);
    outcome
}

/// Whether a prompt is really a second model, as in `ngram-gen a.ngm b.ngm`.
fn names_model(prompt: &str) -> bool {
    let path = Path::new(prompt);
    path.is_file() && (Model::open(path).is_ok() || ngram_backoff::is_backoff_model(path))
}

/// The model, with any others blended in.
fn open(args: &Args) -> Result<AnyModel, Error> {
    let mut options = OpenOptions::default();
    options.tokenizer.clone_from(&args.tokenizer);
    options.normalize = args.normalize;
    options.threads = args.threads.map(usize::from);
    let progress = Progress::new("reading", true);
    let model = AnyModel::open_with(&args.model, &options, &progress)?;
    let model = model.blend(&args.with, &options, &progress)?;
    progress.finish();
    model.notes().iter().for_each(|text| note(text));
    Ok(model)
}

/// Answers each line of `path`, whether or not it can be read and has a sample.
fn answer_prompts(
    printer: &mut Printer<'_>,
    path: PathBuf,
    encoding: Option<&str>,
) -> anyhow::Result<()> {
    // A thread reads ahead, so that all the lines that have arrived are answered together.
    let mut lines = ngram_input::lines(path.into(), encoding)?;
    let (sender, receiver) = mpsc::sync_channel(WAITING_PROMPTS);
    thread::Builder::new().spawn(move || lines.try_for_each(|line| sender.send(line).ok()))?;
    let mut out = io::stdout();
    let mut answered = 0;
    let mut failed = 0u64;
    while let Ok(first) = receiver.recv() {
        let mut prompts = Vec::new();
        let mut arrived = [first].into_iter().chain(receiver.try_iter()).take(WAITING_PROMPTS);
        let read = arrived.try_for_each(|line| line.map(|line| prompts.push(line)));
        printer.answer(&prompts, &mut out, |index, error| {
            ngram_cli::report(format_args!("prompt {}: {error}", answered + index + 1));
            failed += 1;
        })?;
        answered += prompts.len();
        note_copies(printer);
        match read {
            Err(error) if error.kind() == ErrorKind::BadRow => {
                printer.answer_unread(&error, &mut out)?;
                ngram_cli::report(&error);
                answered += 1;
                failed += 1;
            }
            read => read?,
        }
    }
    anyhow::ensure!(failed == 0, "there is no sample for {failed} of {answered} prompts");
    Ok(())
}

fn note_copies(printer: &Printer<'_>) {
    static NOTED: Once = Once::new();
    if let Some(text) = printer.copy_note() {
        NOTED.call_once(|| note(&text));
    }
}

fn note(text: &str) {
    // A closed standard error is no reason to stop.
    let _ = writeln!(io::stderr(), "note: {}", ngram_cli::visible(text));
}
