//! Builds an n-gram model file from a corpus of any size, within a bound on memory.
//!
//! ```
//! use ngram_build::{BuildOptions, Source, build};
//!
//! let folder = tempfile::tempdir()?;
//! let corpus = folder.path().join("pets.txt");
//! std::fs::write(&corpus, "This is my cat. This is my dog.")?;
//! let model = folder.path().join("pets.ngm");
//! let report = build(vec![Source::Path(corpus)], &model, &BuildOptions::default(), &())?;
//! assert_eq!((report.units, report.tokens), (2, 10));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`build`] runs two steps, each with a module: `vocabulary` turns text into word ids, and
//! `counting` turns those into the levels of the model. `merge` lets a model stand in for its text.
//! All keep what waits in a `store`, within the budget of `memory`. [`cluster`] runs the same steps
//! as tasks on many machines. `docs/architecture.md` follows a small corpus through them.

mod backoff;
pub mod cluster;
mod corpus;
mod counting;
mod cutoffs;
mod error;
mod fingerprints;
mod inputs;
mod lock;
mod memory;
mod merge;
mod options;
mod output;
mod pipeline;
mod reduce;
mod report;
mod settings;
mod store;
mod vocabulary;

pub use backoff::Mix;
pub use error::Error;
pub use memory::{ParseSizeError, parse_size};
pub use ngram_core::{Observer, Stage};
pub use ngram_input::{ReadOptions, Source, Tally};
pub use options::BuildOptions;
pub use pipeline::build;
pub use report::{Diagnostics, Report};
