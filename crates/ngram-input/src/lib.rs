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
//!
//! [`Reader::by_row`] gives each line or row as a [`Record`] instead, with its file and line.
//!
//! The path of a byte: `folder` and `dispatch` lead through `compression` and `archive` to a file,
//! `decode` makes text of it, and `sniff` tells its format. `table` and `subtitles` find its
//! documents, and `pack` puts them in chunks. The threads that tokenise apply `filter`.

mod added_column;
mod archive;
mod bytes;
mod chunk;
mod compression;
mod content;
mod decode;
mod dispatch;
mod error;
mod filter;
mod folder;
mod identity;
mod limits;
mod line_block;
mod line_reader;
mod lines;
mod options;
mod pack;
mod part;
mod reader;
mod record;
mod sniff;
mod subtitles;
mod table;
mod tally;

pub use chunk::Chunk;
pub use compression::{Compressor, compressed, compressor_of_name, decompressed};
pub use content::extension;
pub use error::{Error, ErrorKind, is_panic_expected};
pub use folder::{is_model, reads, reads_stdout};
pub use limits::Limits;
pub use lines::lines;
pub use options::{Document, Format, Quotes, ReadOptions, Source};
pub use part::{Part, split};
pub use reader::Reader;
pub use record::{Origin, Record, Role};
#[cfg(feature = "parquet")]
pub use table::parquet_copy::{ParquetCopier, ParquetFile};
pub use tally::Tally;

/// The most bytes in a table row, or in a line that is read as a row: these are held whole.
pub const MAX_ROW_BYTES: usize = 16 << 20;

type Result<T, E = Error> = std::result::Result<T, E>;
