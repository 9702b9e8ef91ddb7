//! What can go wrong in opening a model, or in reading it later.

use std::path::PathBuf;
use std::{fmt, io};

use ngram_text::TokenizerError;
use ngram_text::option_name::option_with;

use crate::{Cancelled, Order};

const REMEDY: &str = "copy it again or rebuild it";

/// An error whose message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be opened, read or mapped.
    #[error("cannot open {}: {cause}", path.display())]
    Io {
        /// The model's path.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file does not begin as a model does.
    #[error("{} is {found}", path.display())]
    NotAModel {
        /// The path that was opened.
        path: PathBuf,
        /// What it is instead.
        found: ForeignFile,
    },
    /// The file is a model of probabilities, and the call needs counts.
    #[error(
        "{} holds probabilities, and this needs counts: build a model from the corpus with \
         ngram-build",
        path.display()
    )]
    NoCounts {
        /// The model's path.
        path: PathBuf,
    },
    /// The file is shorter than it was when it was written.
    #[error("{} is cut off: it has {bytes} of {} bytes; {REMEDY}", path.display(),
        expected_bytes.map_or("its".into(), |expected| expected.to_string()))]
    CutOff {
        /// The model's path.
        path: PathBuf,
        /// Its size.
        bytes: u64,
        /// The size that it should have, if enough is left to tell.
        expected_bytes: Option<u64>,
    },
    /// Some of the file's bytes are not those that were written.
    #[error("{} is damaged in its {part}: {REMEDY}", path.display())]
    Damaged {
        /// The model's path.
        path: PathBuf,
        /// Where, such as `header`, `vocabulary` or `3-grams`.
        part: String,
    },
    /// The file was written to or truncated while it was open.
    #[error(
        "{} was overwritten or truncated while it was open: open it again. To replace a model that \
         is in use, move the new file over it instead of copying",
        path.display()
    )]
    Overwritten {
        /// The model's path.
        path: PathBuf,
    },
    /// The file comes from a later release.
    #[error("{} has {feature}, which this release cannot read: upgrade ngramkit", path.display())]
    TooNew {
        /// The model's path.
        path: PathBuf,
        /// What this release does not know, such as the format version.
        feature: String,
    },
    /// The subword tokenizer that the file stores cannot be used.
    #[error("cannot use the tokenizer in {}: {cause}", path.display())]
    Tokenizer {
        /// The model's path.
        path: PathBuf,
        /// Why not.
        cause: TokenizerError,
    },
    /// A call asked for longer n-grams than the model has.
    #[error(
        "{} is above the model's order, {order}: lower it, or build a model of that order",
        option_with("order", asked)
    )]
    OrderTooHigh {
        /// The order asked for.
        asked: Order,
        /// The model's.
        order: Order,
    },
    /// An option does not suit this model.
    #[error("{0}")]
    Usage(String),
    /// The smoothing options were refused.
    #[error(transparent)]
    Smoothing(#[from] crate::SmoothingError),
    /// An [`Observer`](crate::Observer) asked the call to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Whether the fault is in the caller's options, and not in the file.
    pub fn is_usage(&self) -> bool {
        matches!(self, Error::OrderTooHigh { .. } | Error::Usage(_) | Error::Smoothing(_))
    }
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Error {
        Error::Cancelled
    }
}

/// What a file is, if it is not an ngramkit model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ForeignFile {
    /// It has no bytes.
    Empty,
    /// A back-off model in the ARPA text format.
    Arpa,
    /// What KenLM's `build_binary` writes.
    KenLmBinary,
    /// Compressed with gzip, bzip2, xz or zstd.
    Compressed,
    /// Plain text.
    Text,
    /// Anything else.
    Unknown,
}

impl ForeignFile {
    /// Judges a file by its first bytes.
    pub(crate) fn of(file: &[u8]) -> ForeignFile {
        const COMPRESSED: [&[u8]; 4] = [b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"];
        let start = &file[..file.len().min(1024)];
        let mut lines = start.split(|&byte| byte == b'\n');
        if file.is_empty() {
            ForeignFile::Empty
        } else if lines.any(|line| line.trim_ascii() == b"\\data\\") {
            ForeignFile::Arpa
        } else if start.starts_with(b"mmap lm ") {
            ForeignFile::KenLmBinary
        } else if COMPRESSED.iter().any(|magic| start.starts_with(magic)) {
            ForeignFile::Compressed
        } else if start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace()) {
            ForeignFile::Text
        } else {
            ForeignFile::Unknown
        }
    }
}

impl fmt::Display for ForeignFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Empty => "empty, not a model: build one with ngram-build",
            Self::Arpa => {
                "an ARPA file, which has no counts: build a model from the corpus with ngram-build"
            }
            Self::KenLmBinary => {
                "a KenLM binary, which has no counts: build a model from the corpus with ngram-build"
            }
            Self::Compressed => {
                "a compressed file, not a model: unpack it if it holds one, or give it to ngram-build"
            }
            Self::Text => "a text file, not a model: build one from it with ngram-build",
            Self::Unknown => {
                "not an ngramkit model, or its first bytes are damaged: build one with ngram-build"
            }
        })
    }
}
