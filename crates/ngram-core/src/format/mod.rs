//! The bytes of a model file, as `docs/format.md` describes them. A writer is beside its reader.
//!
//! | part of the file | modules |
//! |---|---|
//! | the container | `preamble`, `header`, `section`, `checksums`, `writer`, `draft` |
//! | reading it safely | `storage` owns the bytes, `checked_file` knows which are checked, `region` reads them |
//! | another program's writes | `mapped_file`, `watch`, `truncation` |
//! | the vocabulary | `word_table`, `vocabulary`, `lookup`, `hash` |
//! | a level's encoding | `directory`, `block`, `keys`, `counts`, `encoder` |
//! | reading a level | `level`, `entry`, `search`, `cursor` |
//! | the units | `fingerprints` |
//!
//! What is public here serves builders: [`BlockEncoder`] turns nodes into blocks, on any thread,
//! and [`ModelWriter`] lays them out in a file.

mod bits;
mod block;
pub(crate) mod checked_file;
mod checksums;
mod counts;
pub(crate) mod cursor;
pub(crate) mod directory;
mod draft;
mod encoder;
pub(crate) mod entry;
pub(crate) mod fingerprints;
mod hash;
pub(crate) mod header;
mod keys;
pub(crate) mod level;
pub(crate) mod lookup;
pub(crate) mod mapped_file;
mod preamble;
pub(crate) mod region;
pub(crate) mod search;
pub(crate) mod section;
pub(crate) mod storage;
#[cfg(unix)]
mod truncation;
pub(crate) mod vocabulary;
mod watch;
mod word_table;
mod writer;

pub use bits::{BitWriter, width_of};
pub use block::{BLOCK_NODES, LevelShape};
pub use checksums::{CHECKSUM_PAGE, TableWriter};
pub use directory::{Extent, RowEncoder};
pub use draft::{DraftHeader, seal};
pub use encoder::{BlockEncoder, Continuations, NodeData};
pub use fingerprints::FingerprintWriter;
pub use hash::hash_word;
pub use header::{LevelCounts, Totals};
pub use preamble::PREAMBLE_BYTES;
pub use region::{PADDING, Window};
pub use section::Tag;
pub use writer::{LevelWriter, ModelWriter};

/// The version of the format that this release writes.
pub const VERSION: u32 = 2;

/// The most words that a model can have, besides the three markers.
pub const MAX_WORDS: u32 = (1 << block::KEY_BITS) - 3;

/// The most tokens that a model can count, markers included.
pub const MAX_TOKENS: u64 = (1 << block::COUNT_BITS) - 1;
