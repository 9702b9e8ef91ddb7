//! The n-grams that a source lacks and that our keys need: contexts and suffixes of longer ones.

use std::sync::Mutex;

use ngram_core::raw::parallel::lock;

use super::packed::Packed;
use crate::error::Result;
use crate::spool::{PageStore, Spool};

/// Candidates for blanks, by length. They may repeat, and the source may have some of them.
pub(super) struct Blanks<'s, const LIMBS: usize> {
    by_length: Mutex<Vec<Spool<'s, Packed<LIMBS>>>>,
    word_bits: u32,
}

impl<'s, const LIMBS: usize> Blanks<'s, LIMBS> {
    pub(super) fn new(store: &'s PageStore, order: usize, word_bits: u32) -> Self {
        let by_length = (0..=order).map(|_| Spool::new(store)).collect();
        Blanks { by_length: Mutex::new(by_length), word_bits }
    }

    pub(super) fn is_empty(&self) -> bool {
        lock(&self.by_length).iter().all(|spool| spool.len() == 0)
    }

    /// Adds `missing` n-grams of `length` words. Their own contexts and suffixes may be missing
    /// too, so all of those are added, down to the bigrams.
    pub(super) fn add(&self, length: usize, mut missing: Vec<Packed<LIMBS>>) -> Result<()> {
        for length in (2..=length).rev() {
            missing.sort_unstable_by_key(|words| words.limbs());
            missing.dedup();
            lock(&self.by_length)[length].extend(&missing)?;
            let suffix_mask = Packed::mask((length as u32 - 1) * self.word_bits);
            let shorter = |words: &Packed<LIMBS>| {
                [words.without_last(self.word_bits), words.masked(suffix_mask)]
            };
            missing = missing.iter().flat_map(shorter).collect();
        }
        Ok(())
    }

    pub(super) fn for_each(
        &self,
        length: usize,
        mut each: impl FnMut(Packed<LIMBS>) -> Result<()>,
    ) -> Result<()> {
        let spool = &lock(&self.by_length)[length];
        (0..spool.page_count())
            .try_for_each(|page| spool.page(page)?.into_iter().try_for_each(&mut each))
    }
}
