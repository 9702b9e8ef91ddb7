//! What the tests of the other crates share: corpora, throwaway models and a plain [`Reference`].
//!
//! ```
//! use ngram_testkit::{Reference, Symbol, build_text, spaced};
//!
//! let text = "a b\na c\n";
//! let (built, reference) = (build_text(text, &spaced(2)), Reference::new(text, 2, &[], None));
//! assert_eq!(reference.count(&[Symbol::End]), built.model.units());
//! ```

mod reference;
mod seal;
mod symbol;

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ngram_build::BuildOptions;
use ngram_core::text::{Tokens, Unit};
use ngram_core::{Model, Order};
use ngram_input::Source;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

pub use reference::Reference;
pub use seal::{header_offset, reseal};
pub use symbol::Symbol;

/// A model that a release wrote, by its name in the folder `golden`.
pub fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("golden/{name}.ngm"))
}

/// A real corpus in the folder that `NGRAMKIT_CORPORA` names. If that is unset, says that the test
/// is skipped and gives `None`. Panics if it is set and the corpus is missing.
pub fn corpus(name: &str) -> Option<PathBuf> {
    let Some(folder) = env::var_os("NGRAMKIT_CORPORA") else {
        skipped(&format!("set NGRAMKIT_CORPORA to a folder that holds {name}"));
        return None;
    };
    let path = Path::new(&folder).join(name);
    assert!(path.exists(), "NGRAMKIT_CORPORA is set, but {} is missing", path.display());
    Some(path)
}

/// Says that the running test is skipped, and what would make it run.
pub fn skipped(remedy: &str) {
    // Not `eprintln!`, whose output the harness hides when a test passes.
    let thread = std::thread::current();
    let _ = writeln!(io::stderr(), "skipped {}: {remedy}", thread.name().unwrap_or("a test"));
}

/// Whether KenLM's programs are installed. If not, it says that the comparison is skipped.
pub fn has_kenlm() -> bool {
    // Under qemu, a missing program seems to start, and exits with 127.
    let started = Command::new("build_binary").output();
    let is_installed = started.is_ok_and(|output| output.status.code() != Some(127));
    if !is_installed {
        skipped("put KenLM's build_binary and query on PATH, to compare with them");
    }
    is_installed
}

/// A model in a temporary folder, which goes when this does.
pub struct Built {
    /// The open model.
    pub model: Model,
    /// Its file. Tests may put other files beside it.
    pub path: PathBuf,
    _folder: TempDir,
}

/// Builds a model of `text`, read as a file would be.
pub fn build_text(text: &str, options: &BuildOptions) -> Built {
    let folder = TempDir::new().expect("a temporary folder");
    let path = folder.path().join("corpus.txt");
    fs::write(&path, text).expect("room for the corpus");
    build_file(&path, options)
}

/// Builds a model of a file or folder.
pub fn build_file(path: &Path, options: &BuildOptions) -> Built {
    let sources = vec![Source::Path(path.into())];
    let folder = TempDir::new().expect("a temporary folder");
    let path = folder.path().join("model.ngm");
    ngram_build::build(sources, &path, options, &()).expect("the model builds");
    Built { model: Model::open(&path).expect("the model opens"), path, _folder: folder }
}

/// The options `--tokens space --unit line --order ORDER`, which are those of a [`Reference`].
pub fn spaced(order: usize) -> BuildOptions {
    BuildOptions::default()
        .with_order(Order::new(order).expect("an order from 1 to 32"))
        .with_tokens(Tokens::Space)
        .with_unit(Unit::Line)
}

/// Lines of the words `w1`, `w2` and so on, by Zipf's law. The vocabulary and the length vary with
/// the seed, from a token to a few thousand. Some stretches recur, so that high orders have counts
/// above 1.
pub fn random_corpus(seed: u64) -> String {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut one_of = |choices: &[usize]| choices[random.random_range(0..choices.len())];
    let vocabulary = one_of(&[2, 4, 12, 60, 400]) as f64;
    let tokens = one_of(&[1, 8, 60, 400, 1500, 3000]);
    let longest_line = one_of(&[2, 8, 20, 80]);

    let (mut words, mut text) = (Vec::<usize>::new(), String::new());
    while words.len() < tokens {
        if words.len() > 12 && random.random_bool(0.05) {
            let from = random.random_range(0..words.len() - 12);
            words.extend_from_within(from..from + random.random_range(2..12));
        }
        words.push((vocabulary + 1.0).powf(random.random()) as usize);
    }
    let mut rest = &words[..];
    while !rest.is_empty() {
        let line;
        (line, rest) = rest.split_at(rest.len().min(random.random_range(1..=longest_line)));
        for (index, word) in line.iter().enumerate() {
            let separator = if index + 1 < line.len() { ' ' } else { '\n' };
            write!(text, "w{word}{separator}").expect("a string takes any text");
        }
    }
    text
}
