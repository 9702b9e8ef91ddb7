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
//!
//! # Reading the source
//!
//! | module | job |
//! |---|---|
//! | `plan` | checks the options against the model |
//! | `opening` | reads a prompt |
//! | `plain` | draws a token from any model. Start here |
//! | `lockstep` | draws the tokens of many samples at once from counts, far faster |
//! | `blend` | shares a draw among the parts of a mixture |
//! | `sample_builder` | takes either sampler's tokens, and ends the sample or goes back |
//! | `copying`, `sentence_form`, `avoid`, `unique` | what a sample is rejected for |
//! | `schedule` | what is tried after a rejection |
//! | `phrase` | the text that leads up to a required phrase |
//! | `batch`, `output` | threads, and printing |

mod avoid;
mod backing_off;
mod batch;
mod blend;
mod cache;
mod copying;
mod error;
mod generator;
mod limits;
mod lockstep;
mod opening;
mod options;
mod output;
mod phrase;
mod plain;
mod plan;
mod random;
mod run;
mod sample;
mod sample_builder;
mod schedule;
mod sentence_form;
mod shape;
mod unique;

pub use batch::Batch;
pub use error::Error;
pub use generator::{Generator, Workspace};
pub use options::{Detail, Options};
pub use output::{Format, Printer};
pub use random::{random_seed, sample_seed};
pub use sample::{Sample, Step};
