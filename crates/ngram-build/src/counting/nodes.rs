//! What becomes of the n-grams that a pass counts. In: one job's k-grams, sorted. Out: the same in
//! a stream, and the *continuations* of their contexts: what each records of its children.
//!
//! A node of the model holds its continuations, so the k-grams wait in their stream for pass k + 1.

use std::hint::select_unpredictable;

use ngram_core::CountOfCounts;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::format::{Continuations, LevelCounts, NodeData};

use super::blocks::{LevelPart, PartEncoder};
use crate::error::Result;
use crate::store::{PageStore, StreamReader, StreamWriter};

// In the stream, an n-gram takes 1, 2 or 6 `u32`s. The first is its key, shifted above these flags,
// and is all that a count of 1 needs. The second is `adjusted_count << 16 | count`. If the count
// needs more than 16 bits, the second is 0, and both counts follow as `u64`s.
const ENDS_UNIT: u32 = 1;
const IS_FIRST_CHILD: u32 = 2;
const IS_REPEATED: u32 = 4;
const KEY_SHIFT: u32 = 3;
const COUNTS_OF_ONE: u32 = 1 << 16 | 1;

/// An n-gram with all its rows counted.
#[derive(Clone, Copy, Default)]
pub(super) struct CountedNgram {
    pub(super) count: u64,
    pub(super) adjusted_count: u64,
    /// The same for siblings, and for no others.
    pub(super) context_serial: u64,
    pub(super) key: u32,
    pub(super) ends_unit: bool,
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
    prune_threshold: u64,
    kept_ngrams: u64,
    /// How many n-grams have each count up to 4. All others are at index 5.
    raw_histogram: [u64; 8],
    adjusted_histogram: [u64; 8],
    /// The context whose children are coming in, and what is known of them so far.
    context_serial: u64,
    continuations: Continuations,
    /// Those of the contexts that one batch completes.
    completed: Vec<Continuations>,
    /// Encodes the contexts, unless the n-grams are unigrams.
    contexts: Option<ContextEncoder<'a>>,
}

impl<'a> NgramSink<'a> {
    pub(super) fn new(
        store: &'a PageStore<'a>,
        prune_threshold: u64,
        contexts: Option<ContextEncoder<'a>>,
    ) -> Self {
        NgramSink {
            stream: StreamWriter::new(store),
            prune_threshold,
            kept_ngrams: 0,
            raw_histogram: [0; 8],
            adjusted_histogram: [0; 8],
            context_serial: 0,
            continuations: Continuations::default(),
            completed: Vec::new(),
            contexts,
        }
    }

    pub(super) fn extend(&mut self, ngrams: &[CountedNgram]) -> Result<()> {
        if self.stream.len() == 0
            && let Some(first) = ngrams.first()
        {
            self.context_serial = first.context_serial;
        }
        self.completed.resize(self.completed.len().max(ngrams.len()), Continuations::default());
        let completed = accelerated(
            #[inline(always)]
            || self.store_and_sum(ngrams),
        )?;
        match &mut self.contexts {
            Some(contexts) => contexts.add_continuations(&self.completed[..completed]),
            None => Ok(()),
        }
    }

    /// Stores `ngrams`, and returns how many contexts they complete. Where a context ends cannot be
    /// predicted, so its sums are written out for every n-gram, and kept only at its end.
    #[inline(always)]
    fn store_and_sum(&mut self, ngrams: &[CountedNgram]) -> Result<usize> {
        let mut continuations = self.continuations;
        let mut context_serial = self.context_serial;
        let mut completed = 0;
        for ngram in ngrams {
            let is_new_context = ngram.context_serial != context_serial;
            self.completed[completed] = continuations;
            completed += usize::from(is_new_context);
            context_serial = ngram.context_serial;
            continuations =
                select_unpredictable(is_new_context, Continuations::default(), continuations);
            let is_kept = ngram.count > self.prune_threshold;
            let flags = (u32::from(continuations.children == 0) * IS_FIRST_CHILD)
                | (u32::from(ngram.ends_unit) * ENDS_UNIT)
                | (u32::from(ngram.count > 1) * IS_REPEATED);
            continuations.add(ngram.count, ngram.adjusted_count, is_kept);
            self.kept_ngrams += u64::from(is_kept);
            self.raw_histogram[ngram.count.min(5) as usize] += 1;
            self.adjusted_histogram[ngram.adjusted_count.min(5) as usize] += 1;
            let key_and_flags = ngram.key << KEY_SHIFT | flags;
            if ngram.count <= u16::MAX.into() {
                let counts = (ngram.adjusted_count << 16 | ngram.count) as u32;
                self.stream
                    .push_first(1 + usize::from(ngram.count > 1), [key_and_flags, counts])?;
            } else {
                let [a, b, c, d] = bytemuck::cast([ngram.count, ngram.adjusted_count]);
                self.stream.push_first(6, [key_and_flags, 0, a, b, c, d])?;
            }
        }
        self.continuations = continuations;
        self.context_serial = context_serial;
        Ok(completed)
    }

    /// The n-grams, and the encoder that was given, which has now had all continuations.
    pub(super) fn finish(mut self) -> Result<(CountedJob<'a>, Option<ContextEncoder<'a>>)> {
        let mut totals = PassTotals::default();
        match &mut self.contexts {
            None => totals.root = self.continuations,
            Some(_) if self.stream.len() == 0 => {}
            Some(contexts) => contexts.add_continuations(&[self.continuations])?,
        }
        let count_of_counts =
            |histogram: [u64; 8]| CountOfCounts([1, 2, 3, 4].map(|count| histogram[count]));
        totals.level = LevelCounts {
            nodes: self.kept_ngrams,
            raw: count_of_counts(self.raw_histogram),
            adjusted: count_of_counts(self.adjusted_histogram),
        };
        Ok((CountedJob { ngrams: self.stream.finish()?, totals }, self.contexts))
    }
}

/// Gives the n-grams of the previous pass their continuations, and encodes them.
pub(super) struct ContextEncoder<'a> {
    contexts: NgramReader<'a>,
    encoder: PartEncoder<'a>,
}

impl<'a> ContextEncoder<'a> {
    /// `stream` is that of a [`CountedJob`].
    pub(super) fn new(stream: StreamReader<'a, u32>, encoder: PartEncoder<'a>) -> Self {
        ContextEncoder { contexts: NgramReader { stream, page: Vec::new(), position: 0 }, encoder }
    }

    /// Pairs `continuations` with the next contexts. Every n-gram has children, pruned or not,
    /// unless it ends a unit.
    fn add_continuations(&mut self, continuations: &[Continuations]) -> Result<()> {
        let no_children = Continuations::default();
        let mut used = 0;
        while let Some(next) = continuations.get(used) {
            let Some(WaitingNgram { node, ends_unit }) = self.contexts.next()? else { break };
            used += usize::from(!ends_unit);
            let continuations = *select_unpredictable(ends_unit, &no_children, next);
            self.encoder.push(NodeData { continuations, ..node })?;
        }
        Ok(())
    }

    /// Encodes the n-grams that are left, which have no children.
    pub(super) fn finish(mut self) -> Result<LevelPart<'a>> {
        while let Some(ngram) = self.contexts.next()? {
            self.encoder.push(ngram.node)?;
        }
        self.encoder.finish()
    }
}

/// An n-gram from the stream. Its node lacks its continuations.
struct WaitingNgram {
    node: NodeData,
    ends_unit: bool,
}

/// Decodes what an [`NgramSink`] stored.
struct NgramReader<'a> {
    stream: StreamReader<'a, u32>,
    /// A copy of the current page with one item of padding, so that two can always be read.
    page: Vec<u32>,
    position: usize,
}

impl NgramReader<'_> {
    #[inline(always)]
    fn next(&mut self) -> Result<Option<WaitingNgram>> {
        if self.position + 1 >= self.page.len() {
            self.load_next_page()?;
        }
        let Some(&[key_and_flags, counts]) = self.page[self.position..].first_chunk() else {
            return Ok(None);
        };
        let is_repeated = key_and_flags & IS_REPEATED != 0;
        let counts = select_unpredictable(is_repeated, counts, COUNTS_OF_ONE);
        self.position += 1 + usize::from(is_repeated);
        let [count, adjusted] = if counts == 0 {
            let wide_counts = &self.page[self.position..self.position + 4];
            self.position += 4;
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(wide_counts))
        } else {
            [u64::from(counts as u16), u64::from(counts >> 16)]
        };
        let node = NodeData {
            key: key_and_flags >> KEY_SHIFT,
            is_first_child: key_and_flags & IS_FIRST_CHILD != 0,
            count,
            adjusted,
            continuations: Continuations::default(),
        };
        Ok(Some(WaitingNgram { node, ends_unit: key_and_flags & ENDS_UNIT != 0 }))
    }

    #[cold]
    fn load_next_page(&mut self) -> Result<()> {
        self.page = [self.stream.read_page()?, &[0]].concat();
        self.position = 0;
        Ok(())
    }
}
