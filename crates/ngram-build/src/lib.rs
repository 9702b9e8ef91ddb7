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
//! `docs/architecture.md` follows the data through the stages.

mod assemble;
mod corpus;
mod error;
mod ingest;
mod interner;
mod levels;
mod memory;
mod merge;
mod nodes;
mod options;
mod output;
mod packing;
mod pipeline;
mod plan;
mod ranking;
mod rows;
mod scan;
mod shuffle;
mod spill;
mod store;
mod system;
mod windows;

pub use error::Error;
pub use memory::parse_size;
pub use ngram_core::{Observer, Stage};
pub use ngram_input::{ReadOptions, Source, Tally};
pub use options::BuildOptions;
pub use pipeline::{Report, build};
