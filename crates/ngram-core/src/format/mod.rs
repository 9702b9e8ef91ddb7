//! The bytes of a model file, as `docs/format.md` describes them.
//!
//! What is public here serves builders: [`BlockEncoder`] turns nodes into blocks, on any thread,
//! and [`ModelWriter`] lays them out in a file.

mod bits;
mod block;
mod counts;
pub(crate) mod cursor;
pub(crate) mod directory;
mod encoder;
pub(crate) mod entry;
mod frequent;
pub(crate) mod header;
mod keys;
pub(crate) mod level;
pub(crate) mod lookup;
pub(crate) mod mapping;
pub(crate) mod search;
pub(crate) mod vocabulary;
mod writer;

pub use block::BLOCK_NODES;
pub(crate) use block::Shape;
pub use directory::Extent;
pub use encoder::{BlockEncoder, Continuations, NodeData};
pub use header::{LevelCounts, Totals};
pub use vocabulary::hash_word;
pub use writer::{LevelWriter, ModelWriter};

/// The version of the format that this release writes.
pub const VERSION: u32 = 1;

/// The most words that a model can have, besides the three markers.
pub const MAX_WORDS: u32 = (1 << block::KEY_BITS) - 3;

/// The most tokens that a model can count, markers included.
pub const MAX_TOKENS: u64 = (1 << block::COUNT_BITS) - 1;
