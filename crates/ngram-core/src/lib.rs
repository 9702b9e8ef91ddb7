//! The n-gram model file: its writer and reader, lookups and distributions.
//!
//! A [`Model`] is a memory-mapped trie of n-grams and their counts. A [`State`] follows a text
//! through it, and an [`Estimator`] turns counts into probabilities. An estimator is one kind of
//! [`LanguageModel`], the trait that scoring, listing and sampling are written against.
//!
//! ```no_run
//! use ngram_core::{Estimator, Model, Smoothing, State};
//!
//! let model = Model::open("models/sample.ngm")?;
//! let estimator = Estimator::new(&model, Smoothing::KneserNey, None, None)?;
//! let mut state = State::start(&model, model.order());
//! state.advance(&model, model.vocabulary().id("The"));
//! println!("{}", estimator.probability(&state, model.vocabulary().id("river")));
//! # Ok::<(), ngram_core::Error>(())
//! ```

mod discounts;
mod error;
mod estimator;
mod format;
mod ids;
mod language_model;
mod lexicon;
mod model;
mod observer;
pub mod raw;
mod scorer;
mod settings;
mod smoothing;
mod state;

pub use discounts::{CountOfCounts, Discounts};
pub use error::{Error, ForeignFile};
pub use estimator::Estimator;
pub use format::vocabulary::Vocabulary;
pub use ids::{Order, WordId};
pub use language_model::{LanguageModel, Score, ScoreProduct};
pub use lexicon::{Lexicon, Lookup};
pub use model::{Model, ModelFile, ModelKind, Part};
pub use ngram_text as text;
pub use observer::{Cancelled, Observer, Stage};
pub use scorer::Scorer;
pub use settings::Settings;
pub use smoothing::{Smoothing, SmoothingError, SmoothingOptions};
pub use state::State;
