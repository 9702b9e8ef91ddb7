//! `cargo xtask fetch-corpora`: options, progress and what to run next.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use indicatif::{ProgressBar, ProgressStyle};
use xtask::corpora::{CORPORA, Corpus, Event, Fetcher};
use xtask::workspace;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo xtask fetch-corpora
  cargo xtask fetch-corpora billion-word --dir /data/corpora")]
pub struct Options {
    /// The corpora to fetch [default: all but billion-word]
    #[arg(value_name = "NAME", value_parser = PossibleValuesParser::new(CORPORA.map(|c| c.name)))]
    names: Vec<String>,
    /// List the corpora and their sources; fetch nothing
    #[arg(long)]
    list: bool,
    /// Download from a mirror: a folder that has each file under its original name
    #[arg(long, value_name = "URL", value_parser = web_address)]
    base_url: Option<String>,
    /// Where to put the corpora [default: corpora/ in the checkout]
    #[arg(long)]
    dir: Option<PathBuf>,
}

fn web_address(text: &str) -> Result<String> {
    let address: ureq::http::Uri = text.parse()?;
    ensure!(
        matches!(address.scheme_str(), Some("http" | "https")),
        "it must start with http:// or https://"
    );
    Ok(text.to_owned())
}

pub fn run(options: &Options) -> Result<()> {
    let mut out = io::stdout();
    if options.list {
        for Corpus { name, summary, url, by_default, .. } in CORPORA {
            let when = if by_default { "" } else { " (only when named)" };
            writeln!(out, "{name:14}{summary}{when}\n{:14}{url}", "")?;
        }
        return Ok(());
    }
    let folder = options.dir.clone().unwrap_or_else(|| workspace::root().join("corpora"));
    let fetcher = Fetcher { mirror: options.base_url.clone(), ..Fetcher::new(folder)? };
    let wanted = |corpus: &&Corpus| match options.names.as_slice() {
        [] => corpus.by_default,
        names => names.iter().any(|name| name == corpus.name),
    };
    let mut failed = Vec::new();
    for corpus in CORPORA.iter().filter(wanted) {
        match fetch_with_progress(&fetcher, corpus) {
            Ok(path) => writeln!(out, "{}", build_command(corpus, &path)?)?,
            Err(error) => {
                eprintln!("{}: {error:#}", corpus.name);
                failed.push(corpus.name);
            }
        }
    }
    ensure!(failed.is_empty(), "could not fetch {}", failed.join(", "));
    Ok(())
}

fn fetch_with_progress(fetcher: &Fetcher, corpus: &Corpus) -> Result<PathBuf> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let note = |text: &str| bar.suspend(|| eprintln!("{}: {text}", corpus.name));
    let result = fetcher.fetch(corpus, &mut |event| match event {
        Event::AlreadyThere => note("already there"),
        Event::Downloading { url } => note(&format!("downloading {url}")),
        Event::Received { bytes, total } => {
            total.inspect(|&total| bar.set_length(total));
            bar.set_position(bytes);
        }
        Event::Retrying { cause } => note(&format!("{cause:#}; trying again")),
        Event::Unpacking => note("unpacking"),
    });
    bar.finish_and_clear();
    result
}

/// The command that makes a model of `corpus`, to paste into a shell in the current folder.
fn build_command(corpus: &Corpus, path: &Path) -> Result<String> {
    let here = env::current_dir()?;
    let word = |path: PathBuf| -> Result<String> {
        let path = path.strip_prefix(&here).unwrap_or(&path).to_string_lossy();
        Ok(shlex::try_quote(&path).context("cannot quote the path")?.into_owned())
    };
    let input = word(corpus.training_part.map_or(path.to_owned(), |part| path.join(part)))?;
    let model = word(workspace::root().join("models").join(corpus.name).with_extension("ngm"))?;
    Ok(format!("ngram-build {input} {} -o {model}", corpus.build_options))
}
