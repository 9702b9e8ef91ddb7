//! From a command's result to its message and exit status.

use std::error::Error;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::panic;
use std::process::ExitCode;

use crate::visible;

#[derive(Debug)]
struct Usage(String);

impl Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Usage {}

/// An error in how the command was called, for which [`run`] gives status 2.
pub fn usage(message: impl Display) -> anyhow::Error {
    Usage(message.to_string()).into()
}

/// Runs a command and prints its error, if any.
///
/// The status is 0 for success or a closed pipe, 2 for a [`usage`] error or a wrong reading option,
/// and otherwise 1. The error's chain of sources is searched for these.
pub fn run(main: impl FnOnce() -> anyhow::Result<()>) -> ExitCode {
    ngram_text::option_name::spell_as_flags();
    #[cfg(unix)]
    crate::interrupt::report_file_size_limit();
    let print_panic = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !ngram_input::is_panic_expected() {
            print_panic(info);
        }
    }));
    let Err(error) = main() else { return ExitCode::SUCCESS };
    if error.chain().any(is_closed_pipe) {
        return ExitCode::SUCCESS;
    }
    report(format_args!("{error:#}"));
    ExitCode::from(if error.chain().any(is_usage) { 2 } else { 1 })
}

/// Prints an error on standard error, as [`run`] does.
pub fn report(error: impl Display) {
    // If standard error is closed too, the status is all that is left to say it with.
    let _ = writeln!(io::stderr(), "error: {}", visible(&error.to_string()));
}

fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn is_usage(error: &(dyn Error + 'static)) -> bool {
    error.is::<Usage>() || error.downcast_ref().is_some_and(ngram_input::Error::is_usage)
}
