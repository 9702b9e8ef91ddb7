//! The n-gram model file: its writer and reader, lookups and distributions.
//!
//! A [`Model`] is a memory-mapped trie of n-grams. A [`State`] follows a text through it, an
//! [`Estimator`] turns counts into probabilities, and a [`Scorer`] does both for many tokens at
//! once.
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

mod buffer;
pub mod cpu;
mod discounts;
mod earned;
mod error;
pub mod format;
pub mod hash;
mod ids;
mod lanes;
mod model;
pub mod parallel;
mod replacement;
mod scorer;
mod settings;
mod smoothing;
mod state;

pub use buffer::{Buffer, HUGE_PAGE, NoMemory};
pub use discounts::{CountOfCounts, Discounts};
pub use earned::Earned;
pub use error::Error;
pub use format::cursor::{Cursor, Stored};
pub use format::entry::{Entry, PendingChildren, PendingEntry, PendingKey};
pub use format::level::{Counts, Decoded, Level, Summary};
pub use format::lookup::WordLookup;
pub use format::search::{Find, Pick};
pub use format::vocabulary::Vocabulary;
pub use ids::{Children, Node, Order, WordId};
pub use lanes::{LANES, Lanes, in_rounds};
pub use model::{Context, Model, Part};
pub use ngram_text as text;
pub use replacement::Replacement;
pub use scorer::{Score, Scorer, Trace};
pub use settings::Settings;
pub use smoothing::{Blend, Estimator, Smoothing};
pub use state::State;
