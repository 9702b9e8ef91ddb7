//! Files, folders, archives and tables as a stream of text.
//!
//! A [`Reader`] turns [`Source`]s into [`Chunk`]s, which any number of threads tokenise
//! independently. Memory does not grow with the input, and the tokens do not depend on where
//! chunks are cut.
//!
//! ```
//! use ngram_input::{ReadOptions, Reader, Source};
//! use ngram_text::{TextSettings, Token, TokenSink, Tokenizer};
//!
//! struct Count(u64);
//! impl TokenSink for Count {
//!     fn token(&mut self, _: Token<'_>) {
//!         self.0 += 1;
//!     }
//!     fn end_unit(&mut self) {}
//! }
//!
//! let texts = ["One<br>two", "Three"].map(|text| Ok(text.to_owned()));
//! let source = Source::Texts(Box::new(texts.into_iter()));
//! let options = ReadOptions { remove: vec!["<br>".into()], ..ReadOptions::default() };
//! let settings = TextSettings::default();
//! let (mut tokenizer, mut count) = (Tokenizer::new(settings), Count(0));
//! for chunk in Reader::new(vec![source], &options, settings)? {
//!     chunk?.tokenize(&mut tokenizer, &mut count)?;
//! }
//! assert_eq!(count.0, 3);
//! # Ok::<(), ngram_input::Error>(())
//! ```

mod bytes;
mod chunk;
mod content;
mod decode;
mod decompress;
mod error;
mod files;
mod filter;
mod lines;
mod options;
mod pack;
mod reader;
mod room;
mod table;
mod unpack;

pub use chunk::{Chunk, Tally};
pub use error::Error;
pub use files::{is_model, reads};
pub use lines::lines;
pub use options::{Format, ReadOptions, Source};
pub use reader::{Reader, THREAD_NAME};
pub use room::Limits;

/// The most bytes in a table row, or in a line from [`lines()`]: these are held whole.
pub const MAX_ROW_BYTES: usize = 16 << 20;

type Result<T, E = Error> = std::result::Result<T, E>;
