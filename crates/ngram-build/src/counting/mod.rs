//! The second half of a build: from word ids to the levels of the model.
//!
//! Each token becomes a *row* that holds it and the words before it ([`rows`]). The vocabulary is
//! cut into *ranges* of ids, and neighbouring ranges are grouped into *jobs* ([`partition`]). A row
//! is sent to the range of its n-gram's first word ([`shuffle`]). Then there is a *pass* for each
//! order, in which the n-gram of each row grows by one word to the left.
//!
//! | module | in | out |
//! |---|---|---|
//! | [`windows`] | the text as ids | the rows of the unigrams |
//! | [`scan`] | the rows of the k-grams | the k-grams in order, and the rows of the (k + 1)-grams |
//! | [`nodes`] | the k-grams | the same in a stream, and what each context records of them |
//! | [`blocks`] | the (k - 1)-grams, and those records | the blocks of level k - 1 |
//!
//! [`job`] joins the last three for one job of one pass, and [`passes`] runs them all on threads.

pub(crate) mod blocks;
pub(crate) mod job;
pub(crate) mod nodes;
pub(crate) mod packing;
pub(crate) mod partition;
pub(crate) mod passes;
pub(crate) mod rows;
pub(crate) mod scan;
pub(crate) mod shuffle;
pub(crate) mod windows;

use ngram_core::{Observer, Settings};

use self::packing::Packing;
use self::partition::Partition;
use self::rows::RowLayout;
use self::shuffle::Outbox;
use crate::memory::CountingMemory;
use crate::store::PageStore;

/// What all steps of counting share.
pub(crate) struct Counting<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) store: &'a PageStore<'a>,
    pub(crate) observer: &'a dyn Observer,
    pub(crate) layout: RowLayout,
    pub(crate) partition: Partition,
    pub(crate) memory: CountingMemory,
}

impl<'a> Counting<'a> {
    /// The order of the model.
    pub(crate) fn order(&self) -> usize {
        self.settings.order.get()
    }

    /// How many fields a row has when its n-gram is of `ngram_order` tokens: a key, unless it is a
    /// unigram, and the words that later passes will add.
    pub(crate) fn row_fields(&self, ngram_order: usize) -> usize {
        (self.order() + usize::from(ngram_order > 1)).saturating_sub(ngram_order)
    }

    /// An outbox in `store` for the rows of the n-grams of `ngram_order` tokens.
    pub(crate) fn outbox(&self, store: &'a PageStore<'a>, ngram_order: usize) -> Outbox<'a> {
        let ranges = 0..self.partition.ranges.len();
        Outbox::new(store, ranges.map(|range| self.packing(ngram_order, range)))
    }

    /// One of those for each thread.
    pub(crate) fn outboxes(&self, ngram_order: usize) -> Vec<Outbox<'a>> {
        (0..self.memory.threads).map(|_| self.outbox(self.store, ngram_order)).collect()
    }

    /// How the rows of the n-grams of `ngram_order` tokens are packed for `range`.
    pub(crate) fn packing(&self, ngram_order: usize, range: usize) -> Packing {
        let words = &self.partition.ranges[range];
        let mut fields = self.row_fields(ngram_order);
        if words.start == self.partition.start_marker() {
            // No words come before a start marker, so its rows have a key at most.
            fields = fields.min(usize::from(ngram_order > 1));
        }
        Packing::new(self.layout.bytes(fields), words)
    }
}
