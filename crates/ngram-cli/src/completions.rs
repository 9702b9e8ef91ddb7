//! `--completions SHELL`, which every command takes in place of its other arguments.

use std::io::{self, Write};
use std::{env, process};

use clap::{Arg, Command, Parser, value_parser};
use clap_complete::Shell;

const OPTION: &str = "completions";

/// Reads the command line as `T::parse` does, or prints a completion script and exits.
pub fn parse<T: Parser>() -> T {
    let option = Arg::new(OPTION)
        .long(OPTION)
        .value_name("SHELL")
        .value_parser(value_parser!(Shell))
        .exclusive(true)
        .help_heading(None::<&str>)
        .help("Print a script that completes this command in a shell");
    let mut command = T::command().arg(&option);
    // It is read apart, since the command would insist on its model or its subcommand.
    let first = env::args_os().nth(1).unwrap_or_default();
    if first.to_string_lossy().split('=').next() == Some(&format!("--{OPTION}")) {
        let matches = Command::new("").arg(option).get_matches();
        print_script(*matches.get_one(OPTION).expect("it is the first argument"), command);
    }
    let mut matches = command.get_matches_mut();
    T::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.format(&mut command).exit())
}

fn print_script(shell: Shell, mut command: Command) -> ! {
    let name = command.get_name().to_owned();
    // `generate` panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, &name, &mut script);
    // For bash, clap_complete 4.6 spells a name with a hyphen in two ways, and so would never reach
    // a subcommand's options.
    let script = String::from_utf8_lossy(&script)
        .replace(&name.replace('-', "__subcmd__"), &name.replace('-', "__"));
    let status = crate::run(|| Ok(io::stdout().write_all(script.as_bytes())?));
    process::exit(i32::from(status != process::ExitCode::SUCCESS))
}
