//! Why there is no sample.

use std::collections::TryReserveError;
use std::io;

use ngram_core::text::option_name::{option, option_with};

/// An error whose message names the cause and the remedy. A `name` is that of a field of
/// [`Options`](crate::Options).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option's value is impossible.
    #[error("{} must be {requirement}", option(name))]
    OutOfRange {
        /// The option.
        name: &'static str,
        /// What it must be.
        requirement: String,
    },
    /// Two options contradict each other.
    #[error("{} does not go with {}: {reason}", option(name), option(other))]
    Conflict {
        /// One option.
        name: &'static str,
        /// The other.
        other: &'static str,
        /// Why not, and what to do.
        reason: String,
    },
    /// An option needs something that this model does not hold.
    #[error("{} {reason}", option(name))]
    Unsupported {
        /// The option.
        name: &'static str,
        /// What it needs, and what to do.
        reason: String,
    },
    /// A phrase that samples must hold has a word that the model lacks.
    #[error(
        "{} needs the word \"{word}\", which the model lacks: check its spelling and letter case, \
         or choose another",
        option(name)
    )]
    UnknownWord {
        /// The option that gave the phrase.
        name: &'static str,
        /// The word.
        word: String,
    },
    /// No sample that meets the limits was found, at any order.
    #[error("found no sample{}{}: {remedy}", that_meets(limits), after(prompt))]
    Unmet {
        /// Each option that restricts a sample, with its value if it has just one.
        limits: Vec<(&'static str, Option<String>)>,
        /// The sample's prompt.
        prompt: String,
        /// What to try.
        remedy: &'static str,
    },
    /// The [`Observer`](ngram_core::Observer) said to stop.
    #[error("generation was cancelled")]
    Cancelled,
    /// The system refused memory.
    #[error("not enough memory for the samples: ask for fewer or shorter ones at a time")]
    OutOfMemory,
    /// The model is damaged, or does not suit the order or smoothing asked for.
    #[error(transparent)]
    Model(#[from] ngram_backoff::Error),
    /// The output cannot be written.
    #[error("cannot write the samples")]
    Write(#[from] io::Error),
}

impl Error {
    /// Whether the options are wrong as such, or for this model.
    pub fn is_usage(&self) -> bool {
        match self {
            Error::OutOfRange { .. } | Error::Conflict { .. } | Error::Unsupported { .. } => true,
            Error::Model(error) => error.is_usage(),
            _ => false,
        }
    }

    pub(crate) fn out_of_range(name: &'static str, requirement: impl Into<String>) -> Error {
        Error::OutOfRange { name, requirement: requirement.into() }
    }
}

impl From<ngram_core::Error> for Error {
    fn from(error: ngram_core::Error) -> Error {
        Error::Model(error.into())
    }
}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Error {
        Error::OutOfMemory
    }
}

impl From<ngram_core::Cancelled> for Error {
    fn from(_: ngram_core::Cancelled) -> Error {
        Error::Cancelled
    }
}

/// Fails unless `bytes` more could be allocated. An ordinary allocation aborts the process when it
/// is refused, so this is asked before a stretch of work that makes many.
pub(crate) fn check_spare_memory(bytes: usize) -> Result<(), Error> {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(bytes)?;
    // The compiler would otherwise remove an allocation that is never used.
    std::hint::black_box(&probe);
    Ok(())
}

fn that_meets(limits: &[(&str, Option<String>)]) -> String {
    let mut text = String::from(if limits.is_empty() { "" } else { " that meets" });
    for (name, value) in limits {
        text.push(' ');
        text += &value.as_ref().map_or_else(|| option(name), |value| option_with(name, value));
    }
    text
}

fn after(prompt: &str) -> String {
    let shown: String = prompt.chars().take(60).collect();
    let cut = if shown.len() < prompt.len() { "..." } else { "" };
    if prompt.is_empty() { shown } else { format!(" after the prompt \"{shown}{cut}\"") }
}
