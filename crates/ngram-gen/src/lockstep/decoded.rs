//! Decoding the smaller levels into plain arrays, once enough has been drawn to pay for that.
//!
//! Invariant: a decoded level gives the answers of the file's, so the text does not depend on when
//! it was decoded.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ngram_core::raw::{CountKind, DecodedLevel, DecodedRows};
use ngram_core::{Cancelled, Observer, Order, Stage};

use super::reader::Source;

/// The most nodes decoded, over all levels, for each kind of count.
const MAX_NODES: u64 = 7 << 20;
/// A level is decoded when a token has been drawn for this many nodes of it and those before it.
const NODES_PER_TOKEN: u64 = 16;

/// What the threads of one generator have decoded.
pub(crate) struct DecodedLevels {
    /// By context length, then by kind of count.
    slots: Vec<[Slot; 2]>,
    /// The tokens drawn so far, by the kind of count that their method uses.
    tokens: [AtomicU64; 2],
}

/// The first thread to claim a slot fills it. No other waits for that, so a forked child cannot hang.
#[derive(Default)]
struct Slot {
    is_claimed: AtomicBool,
    level: OnceLock<DecodedLevel>,
}

impl DecodedLevels {
    pub(crate) fn new(order: Order) -> DecodedLevels {
        let slots = (0..order.get()).map(|_| Default::default()).collect();
        DecodedLevels { slots, tokens: Default::default() }
    }

    /// The level after contexts of `length` tokens, if it has been decoded with counts of `kind`.
    #[inline]
    pub(super) fn get(&self, length: usize, kind: CountKind) -> Option<DecodedRows<'_>> {
        self.slots[length][kind as usize].level.get().map(DecodedLevel::rows)
    }

    /// Notes that `tokens` were drawn from `source`, and decodes its next level if that is now due.
    pub(super) fn decode_if_due(
        &self,
        source: &Source<'_>,
        tokens: u64,
        observer: &dyn Observer,
    ) -> Result<(), Cancelled> {
        let drawn = self.tokens[source.count_kind(0) as usize].fetch_add(tokens, Relaxed) + tokens;
        let slot = |length: usize| &self.slots[length][source.count_kind(length) as usize];
        let mut lengths = 0..source.plan.followed_order.get();
        let Some(length) = lengths.find(|&length| !slot(length).is_claimed.load(Relaxed)) else {
            return Ok(());
        };
        let levels = &source.model.levels()[..=length];
        let nodes = levels.iter().fold(0u64, |nodes, level| nodes.saturating_add(level.len()));
        if nodes > MAX_NODES || drawn < nodes / NODES_PER_TOKEN {
            return Ok(());
        }
        observer.stage(Stage::Decoding, None);
        observer.check()?;
        if !slot(length).is_claimed.swap(true, Relaxed)
            && let Some(level) =
                DecodedLevel::new(source.model, length + 1, source.count_kind(length))
        {
            slot(length).level.get_or_init(|| level);
        }
        Ok(())
    }
}
