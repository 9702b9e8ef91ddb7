//! Builds n-gram language models, and generates and scores text with them.
//!
//! ```
//! use ngramkit::{BuildOptions, Model};
//!
//! # let folder = tempfile::tempdir()?;
//! # let corpus = folder.path().join("pets.txt");
//! # let file = folder.path().join("pets.ngm");
//! std::fs::write(&corpus, "This is my cat. This is my dog. My dog is here.")?;
//! ngramkit::build([&corpus], &file, &BuildOptions::default())?;
//!
//! let model = Model::open(&file)?;
//! assert!(model.generate("This is")?.starts_with("This is"));
//! assert!(model.score("This is my cat.")? > model.score("Cat my is this.")?);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | to | use |
//! |---|---|
//! | make a model from files, strings or other models | [`build`], [`build_with`] |
//! | open one, be it an `.ngm`, ARPA or KenLM file | [`Model::open`] |
//! | write text | [`Model::generate`], or [`Model::generator`] for options, seeds and batches |
//! | score text | [`Model::score`], [`Model::evaluate`] |
//! | score a word at a time, as a decoder does | [`Model::language_model`] and [`LanguageModel`] |
//! | search, explain, export or filter | [`query`], with [`Model::counts`] or [`Model::language_model`] |
//! | tell errors apart | [`Error::kind`], or the variants of [`Error`] |

mod error;
mod model;
mod pool;

use std::path::Path;

pub use error::{Error, ErrorKind, Result};
pub use model::Model;
pub use ngram_backoff as backoff;
pub use ngram_build::{self as building, BuildOptions, Error as BuildError, Report as BuildReport};
pub use ngram_core::{
    Error as ModelError, LanguageModel, Lexicon, Lookup, Observer, Order, Score, ScoreProduct,
    Smoothing, SmoothingOptions, Stage, WordId,
};
pub use ngram_decode as decoding;
pub use ngram_gen::{self as generation, Batch, Generator, Options as GenerateOptions, Sample};
pub use ngram_input::{self as input, ReadOptions, Source};
pub use ngram_query::{self as query, AsPhrase, Count, Evaluation};
pub use ngram_text as text;

/// Builds a model file at `output` from files, folders, archives or other models, and opens it.
pub fn build(
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    output: impl AsRef<Path>,
    options: &BuildOptions,
) -> Result<Model> {
    build_with(sources(inputs), &output, options, &())?;
    Model::open(output)
}

/// As [`build`], but from any [`Source`], such as an iterator of strings, and with an [`Observer`]
/// that can show progress and cancel. It returns what was counted.
pub fn build_with(
    sources: Vec<Source>,
    output: impl AsRef<Path>,
    options: &BuildOptions,
    observer: &dyn Observer,
) -> Result<BuildReport> {
    Ok(ngram_build::build(sources, output.as_ref(), options, observer)?)
}

fn sources(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Source> {
    paths.into_iter().map(|path| Source::Path(path.as_ref().into())).collect()
}
