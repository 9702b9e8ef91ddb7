//! What can go wrong in opening, mixing or writing a model.

use std::io;
use std::path::PathBuf;

use ngram_core::Cancelled;
use ngram_core::raw::NoMemory;
use ngram_core::text::option_name::{option, option_with};

use crate::Kind;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// An error whose message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be opened or is damaged, a smoothing option is wrong, or the call was
    /// cancelled.
    #[error(transparent)]
    Core(#[from] ngram_core::Error),
    /// An ARPA file breaks the format, or is cut off.
    #[error("{}, line {line}: {problem}", path.display())]
    Arpa {
        /// The file.
        path: PathBuf,
        /// Counted from 1, after decompression.
        line: u64,
        /// The cause and the remedy.
        problem: String,
    },
    /// A KenLM binary is cut off, damaged or of another version.
    #[error("{}, at byte {offset}: {problem}; copy it again, or rebuild it from its ARPA file", path.display())]
    KenLm {
        /// The file.
        path: PathBuf,
        /// Where the fault shows.
        offset: u64,
        /// The cause.
        problem: String,
    },
    /// The file is a model in a format that only its own tool reads.
    #[error("{} is {format}: write it as ARPA with `{command}`", path.display())]
    OtherFormat {
        /// The file.
        path: PathBuf,
        /// What it is.
        format: &'static str,
        /// The tool's command that converts it.
        command: &'static str,
    },
    /// The job needs counts, and the model has only probabilities.
    #[error(
        "{job} needs counts, and {} is {kind}, which has none: build a model from \
         the corpus",
        path.display()
    )]
    NeedsCounts {
        /// The model.
        path: PathBuf,
        /// What it is.
        kind: Kind,
        /// The command or option.
        job: String,
    },
    /// The job needs to list the n-grams, and the file has only their hashes.
    #[error(
        "{job} needs the n-grams, and {} is a KenLM probing file, which has only their hashes: \
         use the ARPA file that it was built from, or a trie",
        path.display()
    )]
    NeedsNgrams {
        /// The model.
        path: PathBuf,
        /// The command or option.
        job: String,
    },
    /// The job needs the text of the words, and the file has only their hashes.
    #[error(
        "{job} needs the text of the words, and {} was built without it: use the ARPA file that \
         it was built from",
        path.display()
    )]
    NeedsWords {
        /// The model.
        path: PathBuf,
        /// The command or option.
        job: String,
    },
    /// The file has no checksums to verify.
    #[error("{} is {kind}, which has no checksums: compare it with its source", path.display())]
    NoChecksums {
        /// The model.
        path: PathBuf,
        /// What it is.
        kind: Kind,
    },
    /// Two models cut text into tokens of different kinds, so their probabilities do not add up.
    #[error(
        "{} and {} cannot be mixed, since their tokens are of different kinds: build both with \
         one tokenizer",
        first.display(),
        second.display()
    )]
    DifferentTokens {
        /// One model.
        first: PathBuf,
        /// The other.
        second: PathBuf,
    },
    /// An option's value is impossible, or does not suit the model.
    #[error("{} {problem}", option(name))]
    InvalidOption {
        /// The option's field or keyword.
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A size is past a limit of the format or of the algorithm.
    #[error("{0}")]
    TooLarge(String),
    /// The bound on memory is too low.
    #[error(
        "{what} needs more memory than {} MiB: pass {}",
        bound >> 20,
        option_with("memory", format!("{}M", enough.div_ceil(1 << 20)))
    )]
    Memory {
        /// What does not fit.
        what: String,
        /// The bound, in bytes.
        bound: u64,
        /// A bound in which it fits.
        enough: u64,
    },
    /// The system refused memory.
    #[error(transparent)]
    Reserve(#[from] NoMemory),
    /// A temporary file could not be made, written or read.
    #[error("cannot use temporary files in {}: {cause}; make room, or choose another folder", folder.display())]
    Temporary {
        /// Where they go.
        folder: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The model could not be written.
    #[error("cannot write the model: {0}")]
    Output(io::Error),
}

impl Error {
    /// Whether the fault is in the caller's options, and not in a file or the system.
    pub fn is_usage(&self) -> bool {
        match self {
            Error::Core(error) => error.is_usage(),
            Error::NeedsCounts { .. }
            | Error::NeedsNgrams { .. }
            | Error::NeedsWords { .. }
            | Error::NoChecksums { .. }
            | Error::DifferentTokens { .. }
            | Error::InvalidOption { .. } => true,
            _ => false,
        }
    }

    pub(crate) fn invalid_option(name: &'static str, problem: impl Into<String>) -> Error {
        Error::InvalidOption { name, problem: problem.into() }
    }
}

impl From<Cancelled> for Error {
    fn from(cancelled: Cancelled) -> Error {
        Error::Core(cancelled.into())
    }
}
