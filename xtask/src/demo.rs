//! `cargo xtask demo`: from a fresh clone to generated text.

use std::io::{self, Write};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xtask::workspace;

const STEPS: [&str; 4] = [
    "ngram-build corpora/sample.txt -o models/sample.ngm",
    "ngram-gen models/sample.ngm -n 5 --max-chars 110 --unique",
    "ngram-gen models/sample.ngm 'The boy' -n 3 --max-chars 110 --unique",
    "ngram-query next models/sample.ngm 'of the' -n 5",
];

pub fn run() -> Result<()> {
    let commands = workspace::build_commands("release")?;
    for step in STEPS {
        writeln!(io::stdout(), "\n$ {step}")?;
        let words = shlex::split(step).expect("the steps are well quoted");
        let status = Command::new(commands.join(&words[0]))
            .args(&words[1..])
            .current_dir(workspace::root())
            .status()
            .with_context(|| format!("cannot run {}", words[0]))?;
        ensure!(status.success(), "{} failed ({status})", words[0]);
    }
    eprintln!("\nThe commands are in {}; each has --help.", commands.display());
    Ok(())
}
