//! `ngram-query`: parses the options, calls the library and prints.

mod args;
mod copied_command;
mod filter_command;
mod model_commands;
mod output;
mod score_command;
mod search_commands;
mod shared_args;
mod tune_command;

use std::io::Write;
use std::process::ExitCode;

use args::{Cli, Command};
use ngram_cli::Choices;
use ngram_query::{Per, Ranking};
use output::Output;

fn main() -> ExitCode {
    let choices = [Choices::of::<Per>(Per::NAMES), Choices::of::<Ranking>(Ranking::NAMES)];
    let cli: Cli = ngram_cli::parse(&choices);
    ngram_cli::run(|| {
        let out = &mut Output::new(cli.json);
        let done = match &cli.command {
            Command::Info(model) => model_commands::info(model, out),
            Command::Count(args) => search_commands::count(args, out),
            Command::Find(args) => search_commands::find(args, out),
            Command::Next(args) => search_commands::next(args, out),
            Command::Top(args) => search_commands::top(args, out),
            Command::Table(args) => search_commands::table(args, out),
            Command::Export(args) => model_commands::export(args, out),
            Command::Verify(model) => model_commands::verify(model, out),
            Command::Score(args) => score_command::score(args, out),
            Command::Tune(args) => tune_command::tune(args, out),
            Command::Copied(args) => copied_command::copied(args, out),
            Command::Filter(args) => filter_command::filter(args, out),
        };
        // The results before an error are written too.
        let flushed = out.flush();
        done.map_err(with_status)?;
        Ok(flushed?)
    })
}

/// Marks the errors that come of a wrong call.
fn with_status(error: anyhow::Error) -> anyhow::Error {
    let is_usage = error.downcast_ref().is_some_and(ngram_query::Error::is_usage)
        || error.downcast_ref().is_some_and(ngram_core::Error::is_usage)
        || error.downcast_ref().is_some_and(ngram_backoff::Error::is_usage);
    if is_usage { ngram_cli::usage(format!("{error:#}")) } else { error }
}
