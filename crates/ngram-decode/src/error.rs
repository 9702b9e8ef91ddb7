//! What can go wrong in decoding, and what is likely to be a mistake.

use std::fmt;

use ngram_core::Cancelled;
use ngram_core::text::option_name::{option, option_with};

/// An error whose message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two labels are the same, or both mean the blank.
    #[error(
        "labels {first} and {second} are both {}: give each column of the logits its own label",
        if label.is_empty() { "the blank".into() } else { format!("{label:?}") }
    )]
    DuplicateLabel {
        /// The label.
        label: String,
        /// Its first position.
        first: usize,
        /// Its second position.
        second: usize,
    },
    /// The alphabet has nothing to write with.
    #[error("there are no labels but the blank: give one for each column of the logits")]
    NoLabels,
    /// The model's tokens are characters or subwords.
    #[error("the model's tokens are not words, and decoding scores words: build a model of words")]
    NotAWordModel,
    /// A lexicon was asked for, and it would allow nothing.
    #[error(
        "{} allows only known words, and there are none that the labels can spell: give a model or \
         {} in the labels' script",
        option("lexicon"),
        option("unigrams")
    )]
    EmptyLexicon,
    /// A list of words, or a clip, is past what 32 bits can number.
    #[error("there are more than 4 billion {0}: use fewer")]
    TooMany(&'static str),
    /// The values do not fill a whole number of frames.
    #[error("{values} logits do not make whole frames of {columns}")]
    PartialFrame {
        /// The number of values.
        values: usize,
        /// The number in a frame.
        columns: usize,
    },
    /// The logits do not have a column for each label.
    #[error(
        "the logits have shape ({frames}, {columns}), and must have shape (frames, {labels}): {}",
        shape_remedy(*frames, *columns, *labels, *blank_was_added)
    )]
    Shape {
        /// The number of rows.
        frames: usize,
        /// The number of columns.
        columns: usize,
        /// The size of the alphabet.
        labels: usize,
        /// Whether that includes a blank that the labels lacked.
        blank_was_added: bool,
    },
    /// A logit is NaN or positive infinity, or all of a frame's are negative infinity.
    #[error(
        "frame {frame} of the logits has {value} in column {column}: check the network's input, and \
         whether its arithmetic overflows"
    )]
    NotFinite {
        /// The row, from 0.
        frame: usize,
        /// The column, from 0.
        column: usize,
        /// The logit.
        value: f32,
    },
    /// One clip of a batch was refused.
    #[error("clip {index}: {error}")]
    Clip {
        /// Its position, from 0.
        index: usize,
        /// Why.
        error: Box<Error>,
    },
    /// An option is out of range.
    #[error("{} must be {range}, not {value}", option(name))]
    OutOfRange {
        /// The option's field.
        name: &'static str,
        /// What it may be.
        range: &'static str,
        /// What it is.
        value: f64,
    },
    /// Tuning was given more clips than transcripts, or fewer.
    #[error("there are {clips} clips and {transcripts} transcripts: give one for each clip")]
    UnpairedTranscripts {
        /// The number of clips.
        clips: usize,
        /// The number of transcripts.
        transcripts: usize,
    },
    /// Tuning has nothing to go by.
    #[error("tuning needs a language model, and transcripts with words in them")]
    NothingToTune,
    /// The model's file is damaged, or was overwritten.
    #[error(transparent)]
    Model(#[from] ngram_core::Error),
    /// An [`Observer`](ngram_core::Observer) asked the call to stop.
    #[error("cancelled")]
    Cancelled,
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Error {
        Error::Cancelled
    }
}

fn shape_remedy(frames: usize, columns: usize, labels: usize, has_added: bool) -> &'static str {
    if has_added && columns + 1 == labels {
        "no label is the blank, so one was added at the end. Spell the blank's label \"\""
    } else if frames == labels {
        "transpose them"
    } else {
        "give one label for each column, in the same order"
    }
}

/// Something that will work, and probably not as it was meant to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Warning {
    /// No label ends a word.
    NoSeparator,
    /// The labels write apostrophes, at which the model's tokenizer cuts words.
    CutsAtApostrophes,
    /// The labels cannot spell much of the text that the model was built from.
    UnspellableWords {
        /// The share of the words' probability that such words have.
        share: f64,
        /// The likeliest of them.
        example: String,
    },
    /// Listed unigrams count as unknown, because the model lacks them or the labels cannot spell them.
    UnusableUnigrams {
        /// How many do.
        unusable: usize,
        /// How many were listed.
        listed: usize,
        /// One of them.
        example: String,
    },
    /// The labels cannot spell this hotword.
    UnspellableHotword(String),
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSeparator => formatter.write_str(
                "no label separates words, so each clip is one word: spell the separator \" \" or \
                 \"|\", or begin the pieces that start a word with \"▁\"",
            ),
            Self::CutsAtApostrophes => write!(
                formatter,
                "the model cuts words at apostrophes, so a word such as \"don't\" counts as \
                 unknown: build it with {}, from text without punctuation",
                option_with("tokens", "space")
            ),
            Self::UnspellableWords { share, example } => write!(
                formatter,
                "the labels cannot spell {:.0}% of the model's words, by probability, such as \
                 {example:?}: build the model from text that is written as the transcripts are",
                share * 100.0
            ),
            Self::UnusableUnigrams { unusable, listed, example } => write!(
                formatter,
                "{unusable} of the {listed} unigrams, such as {example:?}, count as unknown words, \
                 because the model lacks them or the labels cannot spell them"
            ),
            Self::UnspellableHotword(word) => {
                write!(formatter, "the labels cannot spell the hotword {word:?}, so it is ignored")
            }
        }
    }
}
