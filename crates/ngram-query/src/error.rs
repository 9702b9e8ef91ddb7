//! What can go wrong in a query.

use std::io;
use std::path::PathBuf;

use ngram_core::text::option_name::{option, option_with};
use ngram_core::{Cancelled, Order};

use crate::Ranking;

/// An error whose message, with its source, names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The model is damaged, or an option does not suit it.
    #[error(transparent)]
    Model(#[from] ngram_core::Error),
    /// A model of another kind than counts cannot be read, or lacks what the question needs.
    #[error(transparent)]
    Backoff(#[from] ngram_backoff::Error),
    /// The text could not be read.
    #[cfg(feature = "files")]
    #[error(transparent)]
    Input(#[from] ngram_input::Error),
    /// The question cannot be put to this model.
    #[error("{0}")]
    Usage(String),
    /// The model's tokenizer keeps nothing of a phrase.
    #[error(
        "the phrase has no token for this model, which was built with {}",
        option_with("tokens", tokenizer)
    )]
    EmptyPhrase {
        /// The tokenizer's name.
        tokenizer: String,
    },
    /// A phrase is longer than the model's n-grams.
    #[error(
        "the phrase has {tokens} tokens{}, and the model's order is {order}: shorten it, or build a \
         model of a higher order",
        if *has_markers { " with its markers" } else { "" }
    )]
    PhraseTooLong {
        /// Its length.
        tokens: usize,
        /// Whether markers are among those tokens.
        has_markers: bool,
        /// The model's order.
        order: Order,
    },
    /// What should be one word is several tokens to this model, or none.
    #[error("{word:?} is {tokens} tokens to this model: give one, and put the rest in the context")]
    NotOneToken {
        /// What was given.
        word: String,
        /// How many tokens it has.
        tokens: usize,
    },
    /// A measure of collocation is not defined for n-grams of this length.
    #[error(
        "{} needs {} to be {}, not {order}",
        option_with("by", by),
        option("order"),
        if *by == Ranking::LogLikelihood { "2 or 3" } else { "2 or more" }
    )]
    RankingOrder {
        /// The measure.
        by: Ranking,
        /// The length asked for.
        order: Order,
    },
    /// The text has nothing to work on.
    #[error("the text has no tokens: it is empty, or the filters keep nothing")]
    NoTokens,
    /// An export was to be written over a model.
    #[error("the output {} is a model, which the export would destroy: name another file", path.display())]
    OutputIsModel {
        /// The output.
        path: PathBuf,
    },
    /// A filter's output would replace one of its inputs, a model, or its other output.
    #[error("the output {} is {what}: name another", path.display())]
    OutputInUse {
        /// The output.
        path: PathBuf,
        /// What else it is.
        what: &'static str,
    },
    /// An input changed between the two readings that a filter needs to keep a share.
    #[error("{} changed while it was read: run the filter again", path.display())]
    InputChanged {
        /// The input.
        path: PathBuf,
    },
    /// The name of an export says that it is compressed.
    #[error(
        "an export is plain text, and the name {} says otherwise: write to standard output, and \
         pipe it through {compressor}",
        path.display()
    )]
    CompressedName {
        /// The output.
        path: PathBuf,
        /// The program that makes files of that name.
        compressor: &'static str,
    },
    /// An export for NeMo was asked of a model of words, or in another format than ARPA.
    #[error(
        "{} is for the ARPA export of a model of subwords: build one with {}",
        option("nemo"),
        option("tokenizer")
    )]
    NotForNemo,
    /// A piece's id has no character in NeMo's spelling.
    #[error(
        "NeMo cannot spell the piece with the id {id}, since Unicode has no character {}: use a \
         tokenizer of at most 55,196 pieces",
        u64::from(*id) + 100
    )]
    NemoId {
        /// The tokenizer's id.
        id: u32,
    },
    /// The caller's writer or callback failed.
    #[error("cannot write the output")]
    Output(#[source] io::Error),
    /// A file could not be written.
    #[error("cannot write {}", path.display())]
    File {
        /// The path that was asked for.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The [`Observer`](crate::Observer) asked to stop.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Whether the call was wrong, rather than a file or the system.
    pub fn is_usage(&self) -> bool {
        match self {
            Error::Model(error) => error.is_usage(),
            Error::Backoff(error) => error.is_usage(),
            #[cfg(feature = "files")]
            Error::Input(error) => error.is_usage(),
            Error::InputChanged { .. } => false,
            Error::NoTokens | Error::Output(_) | Error::File { .. } | Error::Cancelled => false,
            _ => true,
        }
    }
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Error {
        Error::Cancelled
    }
}
