//! What becomes of the n-grams that a pass counts. In: one job's k-grams, sorted. Out: the same in
//! a stream, and the *continuations* of their contexts: what each records of its children.
//!
//! A node of the model holds its continuations, so the k-grams wait in their stream for pass k + 1.

use std::hint::select_unpredictable;

use ngram_core::CountOfCounts;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::format::{Continuations, LevelCounts, NodeData};

use super::blocks::{LevelPart, PartEncoder};
use super::rows::{ENDS_UNIT, NEW_CONTEXT, RowLayout};
use crate::error::Result;
use crate::store::{PageStore, StreamReader, StreamWriter};

// In the stream, an n-gram takes 1, 2 or 6 `u32`s. The first is its key, shifted above three flags,
// and is all that a count of 1 needs. The second is `adjusted_count << 16 | count`. If the count
// needs more than 16 bits, the second is 0, and both counts follow as `u64`s.
const MAX_ITEMS: usize = 6;
/// The other two flags are those of its first row.
const IS_REPEATED: u32 = 1;
const ROW_FLAGS: u64 = NEW_CONTEXT | ENDS_UNIT;
const KEY_SHIFT: u32 = 3;
const COUNTS_OF_ONE: u32 = 1 << 16 | 1;

// Statistics tell counts apart only up to 4. These tables are by the lesser of a count and 5, and
// hold several counters in one number, so that one addition steps the right one.
const MAX_CLASS: u64 = 5;
/// Four counters of 16 bits, for the counts 1 to 4.
const COUNT_OF_COUNTS_STEP: [u64; 6] = [0, 1, 1 << 16, 1 << 32, 1 << 48, 0];
/// Two counters of 32 bits, for a count of 2 and for one of 3 or more.
const CONTINUATIONS_STEP: [u64; 6] = [0, 0, 1, 1 << 32, 1 << 32, 1 << 32];

/// Where an n-gram begins among a job's rows. Its counts are what the sums grow by until the next.
#[derive(Clone, Copy, Default)]
pub(super) struct NgramStart {
    /// Of its first row, for its flags and key.
    pub(super) low_limb: u64,
    pub(super) count_sum: u64,
    pub(super) adjusted_sum: u64,
}

/// The fields of [`Continuations`], summed over a job's n-grams up to some point. A sum may wrap, or
/// carry from one counter to the next, since only the difference over one context is used.
#[derive(Clone, Copy, Default)]
struct ChildSums {
    kept: u64,
    /// These two have the counters of [`CONTINUATIONS_STEP`].
    raw: u64,
    adjusted: u64,
    adjusted_total: u64,
}

impl ChildSums {
    #[inline(always)]
    fn since(&self, earlier: &ChildSums) -> Continuations {
        let halves = |both: u64| [both as u32, (both >> 32) as u32];
        Continuations {
            children: (self.kept - earlier.kept) as u32,
            raw: halves(self.raw.wrapping_sub(earlier.raw)),
            adjusted: halves(self.adjusted.wrapping_sub(earlier.adjusted)),
            adjusted_total: self.adjusted_total - earlier.adjusted_total,
        }
    }
}

/// What some jobs of one pass found, beside their n-grams.
#[derive(Clone, Copy, Default)]
pub(crate) struct PassTotals {
    pub(crate) level: LevelCounts,
    /// The continuations of the empty context, if the n-grams are unigrams.
    pub(crate) root: Continuations,
}

impl PassTotals {
    pub(crate) fn absorb(&mut self, other: &PassTotals) {
        self.level.nodes += other.level.nodes;
        for index in 0..4 {
            self.level.raw.0[index] += other.level.raw.0[index];
            self.level.adjusted.0[index] += other.level.adjusted.0[index];
        }
        self.root.absorb(&other.root);
    }
}

/// One job's n-grams of one order.
pub(crate) struct CountedJob<'a> {
    /// Pruned ones too.
    pub(crate) ngrams: StreamReader<'a, u32>,
    pub(crate) totals: PassTotals,
}

/// Takes the n-grams of one job from the scan.
pub(super) struct NgramSink<'a> {
    stream: StreamWriter<'a, u32>,
    /// One batch of n-grams, as the stream holds them.
    items: Vec<u32>,
    layout: RowLayout,
    prune_threshold: u64,
    raw_counts: CountOfCounts,
    adjusted_counts: CountOfCounts,
    sums: ChildSums,
    /// The first `started` are the sums before the first child of each context that is not encoded yet.
    context_starts: Vec<ChildSums>,
    started: usize,
    /// Encodes the contexts, unless the n-grams are unigrams.
    contexts: Option<ContextEncoder<'a>>,
}

impl<'a> NgramSink<'a> {
    pub(super) fn new(
        store: &'a PageStore<'a>,
        layout: RowLayout,
        prune_threshold: u64,
        contexts: Option<ContextEncoder<'a>>,
    ) -> Self {
        NgramSink {
            stream: StreamWriter::new(store),
            items: Vec::new(),
            layout,
            prune_threshold,
            raw_counts: CountOfCounts::default(),
            adjusted_counts: CountOfCounts::default(),
            sums: ChildSums::default(),
            context_starts: Vec::new(),
            started: 0,
            contexts,
        }
    }

    /// Takes the n-grams that lie between `starts`, which are fewer than 2^16.
    pub(super) fn extend(&mut self, starts: &[NgramStart]) -> Result<()> {
        if self.context_starts.len() < starts.len() {
            self.context_starts.resize(starts.len(), ChildSums::default());
            self.items.resize(starts.len() * MAX_ITEMS, 0);
        }
        let items = accelerated(
            #[inline(always)]
            || {
                self.sum(starts);
                self.pack(starts)
            },
        );
        self.stream.extend(&self.items[..items])?;
        if let Some(contexts) = &mut self.contexts
            && self.started > 1
        {
            contexts.add_continuations(&self.context_starts[..self.started])?;
            self.context_starts[0] = self.context_starts[self.started - 1];
            self.started = 1;
        }
        Ok(())
    }

    /// Adds the n-grams to the statistics. Where a context begins cannot be predicted, so the sums
    /// are written out for every n-gram, and the index advances only where a context does begin.
    #[inline(always)]
    fn sum(&mut self, starts: &[NgramStart]) {
        let NgramSink { prune_threshold, mut sums, mut started, .. } = *self;
        let context_starts = &mut self.context_starts[..];
        let mut raw_counts = 0;
        let mut adjusted_counts = 0;
        for (low_limb, count, adjusted) in ngrams_between(starts) {
            context_starts[started] = sums;
            started += usize::from(low_limb & NEW_CONTEXT != 0);
            let raw_class = count.min(MAX_CLASS) as usize;
            let adjusted_class = adjusted.min(MAX_CLASS) as usize;
            raw_counts += COUNT_OF_COUNTS_STEP[raw_class];
            adjusted_counts += COUNT_OF_COUNTS_STEP[adjusted_class];
            let is_kept = count > prune_threshold;
            let step = |class: usize| select_unpredictable(is_kept, CONTINUATIONS_STEP[class], 0);
            sums.kept += u64::from(is_kept);
            sums.raw = sums.raw.wrapping_add(step(raw_class));
            sums.adjusted = sums.adjusted.wrapping_add(step(adjusted_class));
            sums.adjusted_total += adjusted;
        }
        self.sums = sums;
        self.started = started;
        for index in 0..4 {
            self.raw_counts.0[index] += raw_counts >> (16 * index) & 0xFFFF;
            self.adjusted_counts.0[index] += adjusted_counts >> (16 * index) & 0xFFFF;
        }
    }

    /// Puts the n-grams in `items`, and returns how many they fill.
    #[inline(always)]
    fn pack(&mut self, starts: &[NgramStart]) -> usize {
        let layout = self.layout;
        // A unigram has no key.
        let key_mask = if self.contexts.is_some() { !0 } else { 0 };
        let all_items = &mut self.items[..];
        let mut filled = 0u32;
        for (low_limb, count, adjusted) in ngrams_between(starts) {
            let items = &mut all_items[filled as usize..filled as usize + MAX_ITEMS];
            let key = layout.first_field(&[low_limb]) & key_mask;
            let is_repeated = u32::from(count > 1);
            items[0] =
                key << KEY_SHIFT | (low_limb & ROW_FLAGS) as u32 | (is_repeated * IS_REPEATED);
            items[1] = (adjusted << 16 | count) as u32;
            filled += 1 + is_repeated;
            if count > u16::MAX.into() {
                items[1] = 0;
                items[2..].copy_from_slice(bytemuck::cast_slice(&[count, adjusted]));
                filled += 4;
            }
        }
        filled as usize
    }

    /// The n-grams, and the encoder that was given, which has now had all continuations.
    pub(super) fn finish(mut self) -> Result<(CountedJob<'a>, Option<ContextEncoder<'a>>)> {
        let mut totals = PassTotals::default();
        match &mut self.contexts {
            None => totals.root = self.sums.since(&ChildSums::default()),
            Some(_) if self.started == 0 => {}
            Some(contexts) => contexts.add_continuations(&[self.context_starts[0], self.sums])?,
        }
        totals.level = LevelCounts {
            nodes: self.sums.kept,
            raw: self.raw_counts,
            adjusted: self.adjusted_counts,
        };
        Ok((CountedJob { ngrams: self.stream.finish()?, totals }, self.contexts))
    }
}

/// For each n-gram: the low limb of its first row, its count, and its adjusted count.
#[inline(always)]
fn ngrams_between(starts: &[NgramStart]) -> impl Iterator<Item = (u64, u64, u64)> {
    starts.iter().zip(&starts[1..]).map(|(start, next)| {
        (start.low_limb, next.count_sum - start.count_sum, next.adjusted_sum - start.adjusted_sum)
    })
}

/// Gives the n-grams of the previous pass their continuations, and encodes them.
pub(super) struct ContextEncoder<'a> {
    stream: StreamReader<'a, u32>,
    /// What has been taken from the stream. Those before `position` are encoded.
    items: Vec<u32>,
    position: usize,
    /// Whether `items` has the stream's end, and then padding.
    has_ended: bool,
    encoder: PartEncoder<'a>,
}

impl<'a> ContextEncoder<'a> {
    /// `stream` is that of a [`CountedJob`].
    pub(super) fn new(stream: StreamReader<'a, u32>, encoder: PartEncoder<'a>) -> Self {
        ContextEncoder { stream, items: Vec::new(), position: 0, has_ended: false, encoder }
    }

    /// Gives the next contexts the children that lie between `starts`. Every n-gram has children,
    /// pruned or not, unless it ends a unit.
    fn add_continuations(&mut self, mut starts: &[ChildSums]) -> Result<()> {
        while starts.len() > 1 && self.has_more()? {
            let mut unread = &self.items[self.position..];
            self.encoder.extend(std::iter::from_fn(
                #[inline(always)]
                || {
                    let neighbours = starts.first_chunk::<2>()?;
                    let (node, ends_unit) = take_ngram(&mut unread)?;
                    let end = usize::from(!ends_unit);
                    let continuations = neighbours[end].since(&neighbours[0]);
                    starts = &starts[end..];
                    Some(NodeData { continuations, ..node })
                },
            ))?;
            self.position = self.items.len() - unread.len();
        }
        Ok(())
    }

    /// Encodes the n-grams that are left, which have no children.
    pub(super) fn finish(mut self) -> Result<LevelPart<'a>> {
        while self.has_more()? {
            let mut unread = &self.items[self.position..];
            self.encoder.extend(std::iter::from_fn(
                #[inline(always)]
                || take_ngram(&mut unread).map(|(node, _)| node),
            ))?;
            self.position = self.items.len() - unread.len();
        }
        self.encoder.finish()
    }

    /// Whether an n-gram is left. If so, [`take_ngram`] finds it in `items`.
    fn has_more(&mut self) -> Result<bool> {
        while self.items.len() - self.position < MAX_ITEMS {
            if self.has_ended {
                return Ok(false);
            }
            self.items.drain(..std::mem::take(&mut self.position));
            let page = self.stream.read_page()?;
            self.has_ended = page.is_empty();
            self.items.extend(if self.has_ended { &[0; MAX_ITEMS - 1] } else { page });
        }
        Ok(true)
    }
}

/// Takes an n-gram from `unread`, if that has room for the longest. Gives its node, which lacks its
/// continuations, and whether it ends a unit.
#[inline(always)]
fn take_ngram(unread: &mut &[u32]) -> Option<(NodeData, bool)> {
    let items = unread.first_chunk::<MAX_ITEMS>()?;
    let key_and_flags = items[0];
    let is_repeated = key_and_flags & IS_REPEATED != 0;
    let counts = select_unpredictable(is_repeated, items[1], COUNTS_OF_ONE);
    let [count, adjusted] = if counts == 0 {
        *unread = &unread[MAX_ITEMS..];
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&items[2..]))
    } else {
        *unread = &unread[1 + usize::from(is_repeated)..];
        [u64::from(counts as u16), u64::from(counts >> 16)]
    };
    let node = NodeData {
        key: key_and_flags >> KEY_SHIFT,
        is_first_child: u64::from(key_and_flags) & NEW_CONTEXT != 0,
        count,
        adjusted,
        continuations: Continuations::default(),
    };
    Some((node, u64::from(key_and_flags) & ENDS_UNIT != 0))
}
