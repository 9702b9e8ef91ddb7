//! Any kind of n-gram model: ngramkit's own, ARPA files, KenLM's binaries, and mixtures of them.
//!
//! [`AnyModel::open`] knows a file by its content, and [`AnyModel::language_model`] gives its
//! probabilities.
//!
//! ```
//! use ngram_backoff::AnyModel;
//! use ngram_core::{LanguageModel, Lexicon, Smoothing};
//!
//! let arpa = "\\data\\\nngram 1=3\n\\1-grams:\n-99 <s>\n-0.5 </s>\n-0.25 hello\n\\end\\\n";
//! let model = AnyModel::from_bytes(arpa)?.language_model(&Smoothing::KneserNey.into())?;
//! let (score, _) = model.step(&model.begin(), model.id("hello"));
//! assert_eq!(score.log10(), -0.25);
//! # Ok::<(), ngram_backoff::Error>(())
//! ```
//!
//! [`convert`] and [`store`] write a model of stored probabilities, which they can quantise and
//! prune.
//!
//! | module | job |
//! |---|---|
//! | `stored` | the `.ngm` file of probabilities: reading, scoring and writing |
//! | `arpa`, `kenlm` | other tools' files |
//! | `import` | n-grams in any order to a stored model, within a bound on memory |
//! | `mixture` | several models as one, at query time |
//! | `plain` | a whole model in arrays, to mix and prune it |

mod any_language_model;
mod any_model;
mod arpa;
mod batches;
mod convert;
mod error;
mod import;
mod kenlm;
mod mixture;
mod open;
mod plain;
mod resources;
mod spool;
mod stored;
mod values;

pub use any_language_model::{AnyLanguageModel, AnyScratch, AnyState};
pub use any_model::{AnyModel, Kind};
pub use convert::{Output, StoreOptions, convert, cross_entropies, store};
pub use error::Error;
pub use kenlm::{KenLmModel, KenLmScratch, KenLmState};
pub use mixture::{Blend, Mixture};
pub use open::{OpenOptions, arpa_text_rules, is_backoff_model};
pub use stored::{StoredModel, StoredScratch, StoredState};
