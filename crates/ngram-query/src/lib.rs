//! Questions to an n-gram model: counts, continuations, scores, tuning, copy checks and export.
//!
//! Each command of `ngram-query` is a function here, and each result serialises to the JSON that
//! the command prints. Those that deal in probabilities take any [`ngram_core::LanguageModel`], such
//! as an [`ngram_core::Estimator`]. Those that read files need the feature `files`.
//!
//! ```no_run
//! # #[cfg(feature = "files")] {
//! use ngram_core::{Estimator, Model, Smoothing};
//! use ngram_query::{Input, Markers, Run, count, evaluate};
//!
//! let model = Model::open("models/sample.ngm")?;
//! println!("{}", count(&model, "the river", Markers::NONE)?);
//!
//! let estimator = Estimator::new(&model, Smoothing::KneserNey, None, None)?;
//! let evaluation = evaluate(&estimator, Input::file("held-out.txt"), Run::default())?;
//! println!("{}", evaluation.perplexity);
//! # }
//! # Ok::<(), ngram_query::Error>(())
//! ```

mod bigram_table;
mod count;
mod error;
mod export;
mod info;
mod info_any;
mod label;
mod likelihood;
mod next;
mod phrase;
mod run;
mod search;
mod sentence;

pub use bigram_table::{BigramTable, bigram_table};
pub use count::{Count, count};
pub use error::Error;
pub use export::{Export, Exported, Ngrams, Table, export, ngrams};
pub use info::{BuiltWith, Info, PartSize, info};
pub use info_any::{AnyInfo, BackoffInfo, info_any};
pub use label::{Label, spelling};
pub use likelihood::Evaluation;
pub use next::{Continuation, Next, next, next_with_prefix, probability};
pub use ngram_core::Observer;
pub use phrase::{AsPhrase, Markers, Phrase, has_word, tokenize};
pub use run::Run;
pub use search::{
    Found, Ranking, Top, TopOptions, TopRow, find, has_attached_asterisk, is_pattern, top, top_with,
};
pub use sentence::{FullScore, SentenceScorer, score_sentences};

#[cfg(feature = "files")]
mod copied;
#[cfg(feature = "files")]
mod evaluate;
#[cfg(feature = "files")]
mod explain;
#[cfg(feature = "files")]
mod filter;
#[cfg(feature = "files")]
mod output_file;
#[cfg(feature = "files")]
mod places;
#[cfg(feature = "files")]
mod rows;
#[cfg(feature = "files")]
mod stream;
#[cfg(feature = "files")]
mod tune;

#[cfg(feature = "files")]
pub use {
    copied::{Copied, CopiedRow, CopyTotals, Piece, Span, copied, copied_rows, mark_copies},
    evaluate::evaluate,
    explain::{Step, explain},
    export::export_to_file,
    filter::{FilterOptions, FilterSummary, Share, filter},
    rows::{Per, ScoredRow, score_rows},
    stream::Input,
    tune::{Tuned, tune},
};
