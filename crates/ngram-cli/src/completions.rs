//! `--completions SHELL`, which every command takes in place of its other arguments.

use std::any::TypeId;
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, process};

use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, Parser, ValueHint, value_parser};
use clap_complete::Shell;
use ngram_core::Smoothing;
use ngram_input::{Format, Quotes};
use ngram_text::{LineEnds, Normalization, Tokens, Unit};

const OPTION: &str = "completions";

/// The values that a shell offers for each option of one type. Clap cannot list them, since the
/// types parse themselves.
#[derive(Clone)]
pub struct Choices {
    option_type: TypeId,
    names: Vec<&'static str>,
}

impl Choices {
    /// Those for options of the type `T`.
    pub fn of<T: 'static>(names: &[&'static str]) -> Choices {
        Choices { option_type: TypeId::of::<T>(), names: names.to_vec() }
    }

    fn shared() -> [Choices; 7] {
        [
            Choices::of::<Format>(&Format::names()),
            Choices::of::<LineEnds>(LineEnds::NAMES),
            Choices::of::<Normalization>(Normalization::NAMES),
            Choices::of::<Quotes>(Quotes::NAMES),
            Choices::of::<Smoothing>(&Vec::from_iter(Smoothing::all().map(Smoothing::name))),
            Choices::of::<Tokens>(Tokens::NAMES),
            Choices::of::<Unit>(Unit::NAMES),
        ]
    }
}

/// Reads the command line as `T::parse` does, or prints a completion script and exits.
/// `own_choices` are for the types that only this command has.
pub fn parse<T: Parser>(own_choices: &[Choices]) -> T {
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
        // This gives the deferred subcommands their options.
        command.build();
        let command = with_choices(command, &[&Choices::shared(), own_choices].concat());
        print_script(*matches.get_one(OPTION).expect("it is the first argument"), command);
    }
    let mut matches = command.get_matches_mut();
    T::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.format(&mut command).exit())
}

fn with_choices(command: Command, all: &[Choices]) -> Command {
    let offer = |option: Arg| {
        let option_type = option.get_value_parser().type_id();
        match all.iter().find(|choices| option_type == choices.option_type) {
            Some(choices) => option.value_parser(PossibleValuesParser::new(&choices.names)),
            // Without this hint, bash splits a name at its spaces and cannot go on into a folder.
            None if option_type == TypeId::of::<PathBuf>() => {
                option.value_hint(ValueHint::FilePath)
            }
            None => option,
        }
    };
    command.mut_args(offer).mut_subcommands(|subcommand| with_choices(subcommand, all))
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
    // For zsh, it marks a list of files with `*::`, which hides the options that follow them.
    let script = script.replace("\n'*::", "\n'*:");
    let status = crate::run(|| Ok(io::stdout().write_all(script.as_bytes())?));
    process::exit(i32::from(status != process::ExitCode::SUCCESS))
}
