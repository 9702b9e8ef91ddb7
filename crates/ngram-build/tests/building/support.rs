//! Corpora of any size, a folder to build in, and ways to look at the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use ngram_build::{BuildOptions, Error, Report, Source, build};
use ngram_core::raw::CountKind;
use ngram_core::{Model, State};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

pub const MIB: u64 = 1 << 20;

pub fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

/// Lines of up to `longest` words, drawn by Zipf's law from `vocabulary`. Some lines recur.
pub fn zipf_corpus(seed: u64, tokens: usize, vocabulary: u32, longest: usize) -> String {
    let mut random = random(seed);
    let mut lines = Vec::<Vec<u32>>::new();
    let mut total = 0;
    while total < tokens {
        let line = if lines.len() > 3 && random.random_bool(0.1) {
            lines[random.random_range(0..lines.len())].clone()
        } else {
            let length = random.random_range(1..=longest);
            (0..length).map(|_| f64::from(vocabulary + 1).powf(random.random()) as u32).collect()
        };
        total += line.len();
        lines.push(line);
    }
    lines.into_iter().map(line_of).collect()
}

/// Each of `words` words once, eight to a line.
pub fn distinct_words(words: u32) -> String {
    (0..words).step_by(8).map(|first| line_of(first..words.min(first + 8))).collect()
}

fn line_of(numbers: impl IntoIterator<Item = u32>) -> String {
    numbers.into_iter().map(|number| format!("w{number}")).collect::<Vec<_>>().join(" ") + "\n"
}

/// One of the small subword tokenizers that ngram-subword is tested with.
pub fn tokenizer(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../ngram-subword/tests/subwords/data").join(name)
}

/// Thresholds and a limit on words; each is often absent.
pub fn random_limits(seed: u64, options: BuildOptions) -> BuildOptions {
    let mut random = random(!seed);
    let order = options.order.expect("an order").get();
    let mut prune = vec![0];
    for _ in 1..random.random_range(1..=order.min(4)) {
        prune.push(prune[prune.len() - 1] + random.random_range(0..3));
    }
    let max_vocab = [None, None, None, Some(1), Some(3), Some(50)][random.random_range(0..6)];
    options.with_prune(prune).with_max_vocab(max_vocab)
}

/// How often `phrase` was seen, after a start marker if `opens_unit`.
pub fn count(model: &Model, opens_unit: bool, phrase: &str) -> u64 {
    let begin = if opens_unit { State::start } else { State::empty };
    let mut state = begin(model, model.order());
    let words = model.tokenizer().split(phrase);
    let ends = words.iter().map(|word| state.advance(model, model.vocabulary().id(word)));
    match ends.collect::<Vec<_>>()[words.len() - 1] {
        Some((length, node)) if length == words.len() + usize::from(opens_unit) => {
            model.levels()[length - 1].entry(node).count(CountKind::Raw)
        }
        _ => 0,
    }
}

/// A temporary folder, in which names are relative.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Its entries, hidden ones too, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn model(&self, name: &str) -> Model {
        let model = Model::open(self.path(name)).unwrap();
        model.verify().unwrap();
        model
    }

    /// Builds through the library.
    pub fn build(
        &self,
        inputs: &[impl AsRef<Path>],
        output: &str,
        options: &BuildOptions,
    ) -> Result<Report, Error> {
        let sources = inputs.iter().map(|name| Source::Path(self.path(name))).collect();
        build(sources, &self.path(output), options, &())
    }

    #[track_caller]
    pub fn assert_same(&self, a: &str, b: &str, case: impl std::fmt::Debug) {
        assert!(self.read(a) == self.read(b), "{a} and {b} differ: {case:?}");
    }

    /// The command, with `arguments` cut at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ngram-build"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs the command, and returns its summary.
    #[track_caller]
    pub fn succeeds(&self, arguments: &str) -> String {
        expect(self.command(arguments).output().unwrap(), 0, &["built"])
    }

    /// Runs the command, which must leave no new file, and returns its message.
    #[track_caller]
    pub fn fails(&self, arguments: &str, status: i32, parts: &[&str]) -> String {
        let before = self.names();
        let message = expect(self.command(arguments).output().unwrap(), status, parts);
        assert_eq!(self.names(), before);
        message
    }
}

/// Checks the status, and that standard error alone was written to and holds all `parts`.
#[track_caller]
pub fn expect(output: Output, status: i32, parts: &[&str]) -> String {
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(status), "{}: {message}", output.status);
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} not in: {message}");
    assert_eq!(output.stdout, b"");
    message
}
