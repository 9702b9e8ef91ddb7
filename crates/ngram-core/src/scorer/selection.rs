//! A list of some tokens of a batch.

use crate::raw::LANES;

/// Indexes into a batch. Whether a token belongs cannot be predicted, so the list is made without a
/// branch: each index is written, and the length grows only if it is to stay.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    indexes: [u8; LANES],
    len: usize,
}

impl Selection {
    pub(super) const EMPTY: Selection = Selection { indexes: [0; _], len: 0 };

    /// At most [`LANES`] calls may be made.
    #[inline(always)]
    pub(super) fn push_if(&mut self, index: usize, belongs: bool) {
        self.indexes[self.len % LANES] = index as u8;
        self.len += usize::from(belongs);
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.indexes[..self.len].iter().map(|&index| index.into())
    }
}
