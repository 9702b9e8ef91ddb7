//! Runs command lines in a scratch folder.
//!
//! A command line is a program and its arguments, with at most a `< FILE` at the end; no shell is
//! timed. `py JOB MODULE ARG...` stands for the script `peers/JOB.py`, which times that module.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fmt, iter};

use tempfile::TempDir;
use xtask::workspace;

use super::files;
use super::process::{self, Usage};

/// Why an entry has no figure.
#[derive(Clone)]
pub enum Gap {
    Missing(String),
    Failed(String),
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Missing(what) => write!(out, "missing: {what}"),
            Self::Failed(why) => write!(out, "**failed**: {why}"),
        }
    }
}

impl<E: std::error::Error> From<E> for Gap {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Gap>;

/// How much a command line prints.
#[derive(Clone, Copy, Default)]
pub struct Printed {
    pub lines: u64,
    pub words: u64,
}

pub struct Lab {
    /// Where programs are found: our commands, and then `PATH`.
    search_path: OsString,
    corpora: PathBuf,
    scratch: TempDir,
    files: HashMap<String, Result<()>>,
    printed: HashMap<String, Printed>,
}

impl Lab {
    pub fn new(commands: &Path, corpora: &Path) -> anyhow::Result<Self> {
        // In the checkout, since /tmp is often small or held in memory.
        let models = workspace::root().join("models");
        let scratch = TempDir::with_prefix_in("bench-", models)?;
        fs::create_dir(scratch.path().join(files::SPILL))?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = iter::once(commands.to_owned()).chain(env::split_paths(&inherited));
        Ok(Self {
            search_path: env::join_paths(folders.flat_map(path::absolute))?,
            corpora: path::absolute(corpora)?,
            scratch,
            files: HashMap::new(),
            printed: HashMap::new(),
        })
    }

    /// Finds the program of `line`, and makes the files that it names.
    pub fn prepare(&mut self, line: &str) -> Result<()> {
        let words = split(line);
        if words[0] == "py" {
            let import = format!("import {}", words[2]);
            if !self.program("python3")?.args(["-c", &import]).output()?.status.success() {
                return Err(Gap::Missing(format!("Python's {}", words[2])));
            }
        } else {
            self.program(&words[0])?;
        }
        words[1..].iter().try_for_each(|word| self.file(word).map(drop))
    }

    /// The path of a file, which is first linked or made if it is a corpus or has a recipe.
    pub fn file(&mut self, name: &str) -> Result<PathBuf> {
        if !self.files.contains_key(name) {
            // Its own recipe names it too.
            self.files.insert(name.to_owned(), Ok(()));
            let made = self.make(name);
            self.files.insert(name.to_owned(), made);
        }
        self.files[name].clone().map(|()| self.path(name))
    }

    fn make(&mut self, name: &str) -> Result<()> {
        let recipe = files::recipe(name);
        if recipe.is_none() && !files::CORPORA.contains(&name) {
            return Ok(());
        }
        let given = self.corpora.join(name);
        if given.exists() {
            return Ok(symlink(given, self.path(name))?);
        }
        let script = recipe.ok_or_else(|| Gap::Missing(name.to_owned()))?;
        self.prepare(&script)?;
        let mut shell = self.program("sh")?;
        shell.args(["-c", &script]).stdout(Stdio::null());
        self.measure(&mut shell, &script).map(drop)
    }

    /// Deletes what earlier runs wrote, and flushes the disk, so that the next run pays for neither.
    pub fn clear_outputs(&self) -> Result<()> {
        for entry in fs::read_dir(&self.scratch)? {
            let path = entry?.path();
            if path.file_stem().is_some_and(|stem| stem == "out") {
                fs::remove_file(path)?;
            }
        }
        self.run("sync -f .").map(drop)
    }

    /// One run, with the output sent to /dev/null.
    pub fn run(&self, line: &str) -> Result<Usage> {
        self.measure(self.command(line)?.stdout(Stdio::null()), line)
    }

    /// One run, and what it printed.
    pub fn output(&self, line: &str) -> Result<(Usage, String)> {
        let stdout = self.path("stdout");
        let usage = self.measure(self.command(line)?.stdout(File::create(&stdout)?), line)?;
        Ok((usage, fs::read_to_string(stdout)?))
    }

    /// How much `line` prints, from one run that is not timed.
    pub fn printed(&mut self, line: &str) -> Result<Printed> {
        if let Some(&printed) = self.printed.get(line) {
            return Ok(printed);
        }
        let mut child = self.command(line)?.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut printed = Printed::default();
        for text in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
            printed.lines += 1;
            printed.words += text?.split_whitespace().count() as u64;
        }
        if !child.wait()?.success() || printed.words == 0 {
            return Err(Gap::Failed(format!("`{line}` gave no text")));
        }
        self.printed.insert(line.to_owned(), printed);
        Ok(printed)
    }

    fn measure(&self, command: &mut Command, line: &str) -> Result<Usage> {
        let stderr = self.path("stderr");
        command.stderr(File::create(&stderr)?);
        let spill = line.contains(files::SPILL).then(|| self.path(files::SPILL));
        let (status, usage) = process::measure(command, spill.as_deref())?;
        if !status.success() {
            eprintln!("{line}\n{}", String::from_utf8_lossy(&fs::read(stderr)?));
            return Err(Gap::Failed(format!("`{line}`, {status}")));
        }
        Ok(usage)
    }

    fn command(&self, line: &str) -> Result<Command> {
        let words = split(line);
        let (mut command, mut args) = if words[0] == "py" {
            let mut python = self.program("python3")?;
            python.arg(workspace::root().join(format!("xtask/peers/{}.py", words[1])));
            (python, &words[2..])
        } else {
            (self.program(&words[0])?, &words[1..])
        };
        if let [rest @ .., sign, input] = args
            && sign == "<"
        {
            command.stdin(File::open(self.path(input))?);
            args = rest;
        }
        command.args(args);
        Ok(command)
    }

    fn program(&self, name: &str) -> Result<Command> {
        let mut candidates = env::split_paths(&self.search_path).map(|folder| folder.join(name));
        let found = candidates.find(|candidate| candidate.is_file());
        let mut command = Command::new(found.ok_or_else(|| Gap::Missing(name.to_owned()))?);
        command.env("PATH", &self.search_path).current_dir(&self.scratch).stdin(Stdio::null());
        Ok(command)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }
}

fn split(line: &str) -> Vec<String> {
    shlex::split(line).expect("the cases are well quoted")
}
