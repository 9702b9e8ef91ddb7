//! The internals that the other ngramkit crates build on. They may change in any release.

mod buffer;
pub mod cpu;
mod earned;
pub mod hash;
mod lanes;
pub mod parallel;
mod replacement;

/// Writing a model file, and the limits of its format.
pub mod format {
    pub use crate::format::*;
}

pub use self::buffer::{Buffer, HUGE_PAGE, NoMemory};
pub use self::earned::Earned;
pub use self::lanes::{LANES, Lanes, in_rounds};
pub use self::replacement::Replacement;
pub use crate::estimator::Blend;
pub use crate::format::cursor::{Cursor, Stored};
pub use crate::format::entry::{Entry, PendingChildren, PendingEntry, PendingKey};
pub use crate::format::level::{Counts, Decoded, Level, Summary};
pub use crate::format::lookup::WordLookup;
pub use crate::format::search::{Find, Pick};
pub use crate::ids::{Children, Node};
pub use crate::model::Context;
pub use crate::smoothing::Sampling;
pub use crate::state::Suffixes;
