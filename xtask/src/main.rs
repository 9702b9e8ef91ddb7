//! The project's own tasks, run as `cargo xtask TASK`.

#[cfg(target_os = "linux")]
mod bench;
mod demo;
mod fetch_corpora;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// The project's own tasks
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the commands, make a model of corpora/sample.txt and print samples from it
    Demo,
    /// Download classic corpora into corpora/, ready for ngram-build
    FetchCorpora(fetch_corpora::Options),
    /// Time the commands beside KenLM, markovify and NLTK, and print Markdown tables
    #[cfg(target_os = "linux")]
    Bench(bench::Options),
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Demo => demo::run(),
        Task::FetchCorpora(options) => fetch_corpora::run(&options),
        #[cfg(target_os = "linux")]
        Task::Bench(options) => bench::run(&options),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
