//! Checking that a model's rows could have come from a text, which checksums do not show.
//!
//! The passes rely on two things. The rows that end with a word weigh as much as its count. And
//! the tokens before a row's last one are those that ended another row, with the same weight in
//! all. Each is an equality of two weighted sets, so their sums of hashes must cancel.

use std::hash::{BuildHasher, RandomState};
use std::hint::select_unpredictable;

use ngram_core::WordId;

use crate::pipeline::Counting;
use crate::rows::{Layout, MAX_WIDTH, masked};

/// One thread's sums over the rows of one model.
#[derive(Clone)]
pub(super) struct Ledger {
    /// Odd, and drawn anew for each model, so that no file can be made to cancel.
    key: u64,
    /// The bits of a row that the next row has too.
    handed_on: [u64; MAX_WIDTH],
    start: u32,
    words: u64,
    contexts: u64,
}

impl Ledger {
    pub(super) fn new(counting: &Counting<'_>) -> Ledger {
        Ledger {
            key: RandomState::new().hash_one(()) | 1,
            handed_on: counting.layout.mask(counting.settings.order.get() - 1),
            start: counting.plan.start(),
            words: 0,
            contexts: 0,
        }
    }

    /// Enters a row that holds only ids.
    #[inline(always)]
    pub(super) fn enter<const W: usize>(&mut self, layout: Layout, row: [u64; W], weight: u64) {
        let last = layout.first(&row);
        let given = self.hash(masked(row, &self.handed_on));
        let taken = self.hash(layout.rest(row));
        let net = select_unpredictable(last == WordId::END.0, 0, given)
            .wrapping_sub(select_unpredictable(last == self.start, 0, taken));
        self.contexts = self.contexts.wrapping_add(net.wrapping_mul(weight));
        self.words = self.words.wrapping_add(self.hash([last.into()]).wrapping_mul(weight));
    }

    /// Whether the rows of `ledgers`, clones of one, fit each other and the `counts` of final ids.
    pub(super) fn balances(ledgers: &[Ledger], counts: impl Iterator<Item = (u32, u64)>) -> bool {
        let owed = counts.map(|(id, count)| ledgers[0].hash([id.into()]).wrapping_mul(count));
        let sum = |part: fn(&Ledger) -> u64| ledgers.iter().map(part).fold(0, u64::wrapping_add);
        sum(|own| own.words) == owed.fold(0, u64::wrapping_add) && sum(|own| own.contexts) == 0
    }

    #[inline(always)]
    fn hash<const W: usize>(&self, words: [u64; W]) -> u64 {
        let mix = |value: u64| {
            let product = u128::from(value) * u128::from(self.key);
            product as u64 ^ (product >> 64) as u64
        };
        mix(words.into_iter().fold(self.key, |hash, word| mix(hash ^ word)))
    }
}
