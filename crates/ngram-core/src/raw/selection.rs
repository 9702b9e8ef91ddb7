//! A list of some tokens of a batch.

use crate::raw::LANES;

/// Indexes into a batch. Whether a token belongs cannot be predicted, so the list is made without a
/// branch: each index is written, and the length grows only if it is to stay.
#[derive(Clone, Copy)]
pub struct Selection {
    indexes: [u8; LANES],
    len: usize,
}

impl Selection {
    /// No tokens.
    pub const EMPTY: Selection = Selection { indexes: [0; _], len: 0 };

    /// Appends `index` if it `belongs`. At most [`LANES`] calls may be made.
    #[inline(always)]
    pub fn push_if(&mut self, index: usize, belongs: bool) {
        self.indexes[self.len % LANES] = index as u8;
        self.len += usize::from(belongs);
    }

    /// Whether it has no tokens.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of tokens.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// The indexes, in the order in which they were added.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.indexes[..self.len].iter().map(|&index| index.into())
    }
}
