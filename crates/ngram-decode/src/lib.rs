//! CTC prefix beam search with an n-gram language model, for speech and handwriting.
//!
//! A network trained with CTC gives, for each frame, a score for each label of an [`Alphabet`]. A
//! [`Decoder`] finds the texts that suit both those [`Logits`] and a
//! [`LanguageModel`](ngram_core::LanguageModel). A text's score is
//!
//! ```text
//! ln P(text | logits) + alpha * ln P(text) + beta * words + hotword_weight * hotwords
//! ```
//!
//! ```
//! use ngram_core::{Estimator, Smoothing};
//! use ngram_decode::{Alphabet, Decoder, Matrix, SearchOptions, WordOptions};
//!
//! # let model = ngram_testkit::build_text("a cat\n", &ngram_testkit::spaced(2)).model;
//! let estimator = Estimator::new(&model, Smoothing::KneserNey, None, None)?;
//! let alphabet = Alphabet::new(&["<pad>", "|", "a", "c", "k", "t"])?;
//! let decoder = Decoder::new(alphabet, Some(estimator), &WordOptions::default())?;
//!
//! // The network prefers "kat", and the model knows better.
//! let frames = [
//!     [0.0, 0.0, 0.0, 0.4, 0.6, 0.0],
//!     [0.0, 0.0, 1.0, 0.0, 0.0, 0.0],
//!     [0.1, 0.0, 0.0, 0.0, 0.0, 0.9],
//! ];
//! let logits = Matrix::new(frames.as_flattened(), 6)?;
//! assert_eq!(decoder.decode(&logits, &SearchOptions::default())?, "cat");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod alphabet;
mod decoder;
mod error;
mod fusion;
mod logits;
mod options;
mod search;
mod trail;
mod trie;
mod tune;
mod vocabulary;

pub use alphabet::Alphabet;
pub use decoder::{Decoder, Transcript, Word};
pub use error::{Error, Warning};
pub use logits::{Logits, Matrix};
pub use options::{SearchOptions, WordOptions};
pub use tune::{Tuned, word_errors};
