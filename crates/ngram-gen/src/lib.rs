//! Samples text from an n-gram model.
//!
//! A [`Generator`] is a model with [`Options`]. It gives one [`Sample`] at a time, or many on all
//! cores, and a [`Printer`] streams them as text or JSON. A sample depends only on the model, the
//! options, its prompt and its seed.
//!
//! ```no_run
//! use ngram_core::Model;
//! use ngram_gen::{Generator, Options, Workspace};
//!
//! let model = Model::open("models/sample.ngm")?;
//! let options = Options { temperature: Some(0.8), min_length: Some(5), ..Options::default() };
//! let generator = Generator::new(&model, &options)?;
//! let mut workspace = Workspace::default();
//! for seed in 0..3 {
//!     println!("{}", generator.sample("The river", seed, &mut workspace)?.text);
//! }
//! # Ok::<(), ngram_gen::Error>(())
//! ```

mod balance;
mod batch;
mod engine;
mod error;
mod exact;
mod generator;
mod include;
mod lane;
mod long;
mod opening;
mod options;
mod output;
mod plan;
mod position;
mod random;
mod read_ahead;
mod sample;

pub use batch::Batch;
pub use error::Error;
pub use generator::{Generator, Workspace};
pub use options::{Detail, Options};
pub use output::{Format, Printer};
pub use random::{random_seed, sample_seed};
pub use read_ahead::ReadAhead;
pub use sample::{Sample, Step};
