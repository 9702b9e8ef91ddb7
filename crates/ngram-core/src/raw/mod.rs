//! The internals that the other ngramkit crates build on. They may change in any release.

mod buffer;
mod checked_writer;
pub mod cpu;
mod decoded_keys;
mod decoded_level;
pub mod file_system;
pub mod hash;
mod lanes;
mod level_decoder;
mod level_view;
pub mod parallel;
pub mod paths;
mod replacement;
mod selection;
mod suffixes;

/// Writing a model file, and the limits of its format.
pub mod format {
    pub use crate::format::*;
}

pub use self::buffer::{Buffer, HUGE_PAGE, NoMemory};
pub use self::checked_writer::CheckedWriter;
pub use self::decoded_keys::{DecodedKeys, KeyRow};
pub use self::decoded_level::{DecodedLevel, DecodedRows};
pub use self::lanes::{LANES, Lanes, in_rounds};
pub use self::level_decoder::{DecodedNodes, LevelDecoder};
pub use self::level_view::LevelView;
pub use self::replacement::Replacement;
pub use self::selection::Selection;
pub use self::suffixes::SuffixStep;
pub use crate::estimator::Blend;
pub use crate::format::cursor::{Cursor, StoredNode};
pub use crate::format::entry::{Entry, PendingChildren, PendingEntry, PendingKey};
pub use crate::format::fingerprints::{UnitFingerprints, UnitHasher, word_fingerprint};
pub use crate::format::level::{ChildCounts, CountKind, DecodedBlock, Level};
pub use crate::format::lookup::{WordLookup, listed_spelling};
pub use crate::format::mapped_file::MappedFile;
pub use crate::format::region::Region;
pub use crate::format::search::{CountSearch, KeySearch};
pub use crate::format::section::Tag;
pub use crate::ids::{Children, Node};
pub use crate::model::Context;
pub use crate::smoothing::Sampling;
pub use crate::state::Suffixes;
