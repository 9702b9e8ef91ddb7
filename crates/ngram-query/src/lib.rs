//! Questions to an n-gram model: counts, continuations, scores, tuning, copy checks and export.
//!
//! Each command of `ngram-query` is a function here, and each result serialises to the JSON that
//! the command prints. Those that deal in probabilities take an [`ngram_core::Estimator`].
//!
//! ```no_run
//! use ngram_core::{Estimator, Model, Smoothing};
//! use ngram_query::{Input, Markers, Run, count, evaluate};
//!
//! let model = Model::open("models/sample.ngm")?;
//! println!("{}", count(&model, "the river", Markers::NONE)?);
//!
//! let estimator = Estimator::new(&model, Smoothing::KneserNey, None, None)?;
//! let evaluation = evaluate(&estimator, Input::file("held-out.txt"), Run::default())?;
//! println!("{}", evaluation.perplexity);
//! # Ok::<(), ngram_query::Error>(())
//! ```

mod copied;
mod count;
mod error;
mod evaluate;
mod explain;
mod export;
mod info;
mod likelihood;
mod next;
mod phrase;
mod run;
mod sentence;
mod stream;
mod top;
mod tune;

pub use copied::{Copied, CopyTotals, Piece, Span, copied, mark_copies};
pub use count::{Count, count};
pub use error::Error;
pub use evaluate::{UnitScore, evaluate, score_units};
pub use explain::{Step, explain};
pub use export::{Export, Table, export, export_to_file};
pub use info::{BuiltWith, Info, PartSize, info};
pub use likelihood::Evaluation;
pub use next::{Continuation, Next, next};
pub use phrase::{Label, Markers};
pub use run::{Observer, Run};
pub use sentence::{FullScore, SentenceScorer, has_word, score_sentences};
pub use stream::Input;
pub use top::{Top, TopRow, top};
pub use tune::{Tuned, tune};
