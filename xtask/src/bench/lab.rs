//! Runs command lines in a scratch folder, and remembers what each cost.
//!
//! A command line is a program and its arguments, with at most a `< FILE` at the end; no shell is
//! timed. `py MODULE ARG...` stands for the script `peers/with_MODULE.py`.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fmt};

use tempfile::TempDir;
use xtask::workspace;

use super::files::{self, Rule};
use super::process::{self, Usage};

/// A case is repeated until it has taken this long, or run [`MOST_RUNS`] times; the best counts.
const REPEAT_FOR_SECONDS: f64 = 1.5;
const MOST_RUNS: usize = 200;
/// A case of less than this gets [`FEWEST_RUNS`], since one may be slow only for want of warm pages.
const SHORT_SECONDS: f64 = 6.0;
const FEWEST_RUNS: usize = 3;
/// Cases that are run in turns get this many each, unless they are long.
const FEWEST_TURNS: usize = 7;

/// Why a case has no figure.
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

pub struct Lab {
    commands: PathBuf,
    scratch: TempDir,
    /// Each command line's cost, and its output where that was kept.
    runs: HashMap<(String, bool), Result<(Usage, String)>>,
    word_counts: HashMap<String, u64>,
    files: HashMap<String, Result<()>>,
    python_modules: HashMap<String, bool>,
    reloaded: HashSet<OsString>,
}

impl Lab {
    pub fn new(commands: PathBuf, corpora: &Path) -> io::Result<Self> {
        // Beside the binaries, since /tmp is often small or held in memory.
        let scratch = TempDir::with_prefix_in("bench-", commands.canonicalize()?)?;
        fs::create_dir(scratch.path().join(files::SPILL))?;
        symlink(workspace::root().join("corpora/sample.txt"), scratch.path().join("sample.txt"))?;
        for name in files::CORPORA {
            symlink(corpora.join(name), scratch.path().join(name))?;
        }
        let (runs, word_counts, files, python_modules, reloaded) = Default::default();
        Ok(Self { commands, scratch, runs, word_counts, files, python_modules, reloaded })
    }

    /// The best of a few runs, with the output sent to /dev/null.
    pub fn time(&mut self, line: &str) -> Result<Usage> {
        Ok(self.remembered(line, false)?.0)
    }

    /// Replaces the times of two command lines by the best of runs in turns, in which both meet the same
    /// conditions.
    pub fn retime_in_turns(&mut self, lines: [&str; 2]) -> Result<()> {
        self.shell("sync -f .")?;
        let (mut runs, mut total) = ([Vec::new(), Vec::new()], 0.0);
        for turns in 1..=MOST_RUNS {
            for (line, runs) in lines.iter().zip(&mut runs) {
                let (usage, _) = self.run_once(line, false)?;
                total += usage.seconds;
                runs.push(usage);
            }
            let is_short = total / (turns as f64) < SHORT_SECONDS;
            if total > 2.0 * REPEAT_FOR_SECONDS
                && turns >= if is_short { FEWEST_TURNS } else { FEWEST_RUNS }
            {
                break;
            }
        }
        for (line, runs) in lines.into_iter().zip(runs) {
            self.runs.insert((line.to_owned(), false), Ok((best(runs), String::new())));
        }
        Ok(())
    }

    /// One run, and what it printed.
    pub fn output(&mut self, line: &str) -> Result<(Usage, String)> {
        self.remembered(line, true)
    }

    /// How many words `line` prints, from a run that is not timed.
    pub fn words(&mut self, line: &str) -> Result<u64> {
        if let Some(&count) = self.word_counts.get(line) {
            return Ok(count);
        }
        let mut child = self.command(line)?.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut count = 0;
        for text in BufReader::new(child.stdout.take().expect("it is piped")).split(b'\n') {
            count += text?.split(u8::is_ascii_whitespace).filter(|w| !w.is_empty()).count() as u64;
        }
        if !child.wait()?.success() || count == 0 {
            return Err(Gap::Failed(format!("`{line}` gave no text")));
        }
        self.word_counts.insert(line.to_owned(), count);
        Ok(count)
    }

    /// The path of a file, which is made first if it has a rule.
    pub fn file(&mut self, name: &str) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        if !self.files.contains_key(name) {
            let made = self.make(name, &path);
            self.files.insert(name.to_owned(), made);
        }
        self.files[name].clone().map(|()| path)
    }

    fn make(&mut self, name: &str, path: &Path) -> Result<()> {
        match files::rule(name) {
            None => {}
            Some(Rule::Corpus) if !path.exists() => return Err(Gap::Missing(name.to_owned())),
            // Read once, so that whichever case comes first does not pay for the disk.
            Some(Rule::Corpus) => {
                self.shell(&format!("find -L {name} -type f -exec cat {{}} +"))?
            }
            Some(Rule::Timed(line)) => self.time(&line).map(drop)?,
            Some(Rule::Shell(script)) => {
                self.make_inputs(&split(&script), Some(name))?;
                self.shell(&format!("({script}) > {name}"))?;
            }
            Some(Rule::Convert(source, convert)) => convert(&self.file(&source)?, path)?,
        }
        Ok(())
    }

    fn make_inputs(&mut self, words: &[String], output: Option<&str>) -> Result<()> {
        let mut inputs = words.iter().filter(|word| Some(word.as_str()) != output);
        inputs.try_for_each(|word| self.file(word).map(drop))
    }

    fn shell(&self, script: &str) -> Result<()> {
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.scratch).stdout(Stdio::null());
        let failure = || Gap::Failed(format!("`{script}`"));
        command.status()?.success().then_some(()).ok_or_else(failure)
    }

    fn remembered(&mut self, line: &str, keep_output: bool) -> Result<(Usage, String)> {
        let key = (line.to_owned(), keep_output);
        if !self.runs.contains_key(&key) {
            let run = self.best_run(line, keep_output);
            self.runs.insert(key.clone(), run);
        }
        self.runs[&key].clone()
    }

    fn best_run(&mut self, line: &str, keep_output: bool) -> Result<(Usage, String)> {
        self.command(line)?;
        // Earlier cases' files are flushed now, not during this one.
        self.shell("sync -f .")?;
        let (first, output) = self.run_once(line, keep_output)?;
        let (mut runs, mut total) = (vec![first], first.seconds);
        let is_short = first.seconds < SHORT_SECONDS;
        while !keep_output
            && runs.len() < MOST_RUNS
            && (total < REPEAT_FOR_SECONDS || (is_short && runs.len() < FEWEST_RUNS))
        {
            let (usage, _) = self.run_once(line, false)?;
            total += usage.seconds;
            runs.push(usage);
        }
        Ok((best(runs), output))
    }

    fn run_once(&mut self, line: &str, keep_output: bool) -> Result<(Usage, String)> {
        let mut command = self.command(line)?;
        let [stdout, stderr, spill] =
            ["stdout", "stderr", files::SPILL].map(|name| self.scratch.path().join(name));
        // Replacing a large file costs time that a first run does not pay.
        if let Some(output) = output_of(&split(line)).map(|name| self.scratch.path().join(name))
            && output.exists()
        {
            fs::remove_file(output)?;
        }
        command.stdout(if keep_output { File::create(&stdout)?.into() } else { Stdio::null() });
        command.stderr(File::create(&stderr)?);
        let spills = line.contains(files::SPILL).then_some(spill.as_path());
        let (status, usage) = process::measure(&mut command, spills)?;
        if !status.success() {
            eprintln!("{line}\n{}", String::from_utf8_lossy(&fs::read(stderr)?));
            return Err(Gap::Failed(format!("`{line}`, {status}")));
        }
        Ok((usage, if keep_output { fs::read_to_string(stdout)? } else { String::new() }))
    }

    /// Finds the program of `line`, and then makes its inputs.
    fn command(&mut self, line: &str) -> Result<Command> {
        let words = split(line);
        let (mut command, mut args) = match words[0].as_str() {
            "py" => (self.python(&words[1])?, &words[2..]),
            ours if workspace::COMMANDS.contains(&ours) => {
                (Command::new(self.commands.join(ours)), &words[1..])
            }
            peer => (Command::new(on_path(peer)?), &words[1..]),
        };
        self.reload(command.get_program())?;
        self.make_inputs(args, output_of(&words))?;
        command.stdin(Stdio::null());
        if let [rest @ .., sign, input] = args
            && sign == "<"
        {
            command.stdin(File::open(self.file(input)?)?);
            args = rest;
        }
        command.args(args).current_dir(&self.scratch);
        Ok(command)
    }

    /// Reads a program afresh, once. Pages that a linker has just written are slower to map.
    fn reload(&mut self, program: &OsStr) -> Result<()> {
        if self.reloaded.insert(program.to_owned()) {
            let file = shlex::try_quote(program.to_str().unwrap_or_default())?;
            self.shell(&format!(
                "sync {file}; dd if={file} iflag=nocache count=0 status=none; cat {file}"
            ))?;
        }
        Ok(())
    }

    fn python(&mut self, module: &str) -> Result<Command> {
        let python = on_path("python3")?;
        let importable = self.python_modules.entry(module.to_owned()).or_insert_with(|| {
            let probe = Command::new(&python).args(["-c", &format!("import {module}")]).output();
            probe.is_ok_and(|probe| probe.status.success())
        });
        if !*importable {
            return Err(Gap::Missing(format!("Python's {module}")));
        }
        let mut command = Command::new(python);
        command.arg(workspace::root().join(format!("xtask/peers/with_{module}.py")));
        Ok(command)
    }
}

/// The least time of `runs`, and the highest peaks.
fn best(runs: Vec<Usage>) -> Usage {
    let fold = |best: Usage, run: Usage| Usage {
        seconds: best.seconds.min(run.seconds),
        peak_memory: best.peak_memory.max(run.peak_memory),
        peak_temporary: best.peak_temporary.max(run.peak_temporary),
    };
    runs.into_iter().reduce(fold).expect("it ran")
}

fn split(line: &str) -> Vec<String> {
    shlex::split(line).expect("the cases are well quoted")
}

/// The file that a command line writes.
fn output_of(words: &[String]) -> Option<&str> {
    if words[0] == "build_binary" {
        return words.last().map(String::as_str);
    }
    let option = if words[0] == "lmplz" { "--arpa" } else { "-o" };
    words.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1].as_str())
}

fn on_path(program: &str) -> Result<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|folder| folder.join(program)).find(|p| p.is_file());
    Ok(std::path::absolute(found.ok_or_else(|| Gap::Missing(format!("{program} on PATH")))?)?)
}
