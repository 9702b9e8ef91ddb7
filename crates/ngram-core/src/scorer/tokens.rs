//! Some tokens of a batch, listed without a branch on which.

use crate::raw::LANES;

#[derive(Clone, Copy)]
pub(super) struct Tokens {
    indexes: [u8; LANES + 1],
    pub(super) len: usize,
}

impl Tokens {
    pub(super) const NONE: Tokens = Tokens { indexes: [0; _], len: 0 };

    #[inline(always)]
    pub(super) fn push_if(&mut self, index: usize, is_listed: bool) {
        self.indexes[self.len] = index as u8;
        self.len += usize::from(is_listed);
    }

    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        self.indexes[..self.len].iter().map(|&index| index.into())
    }
}
