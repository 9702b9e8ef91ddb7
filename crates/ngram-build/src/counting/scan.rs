//! The heart of pass k. In: the rows of the k-grams, grouped by range and sorted by their last
//! k - 1 words. Out: the k-grams in order, and the rows of the (k + 1)-grams.
//!
//! A stable sort by first word leaves the rows sorted by all k words, and their flags tell where
//! each k-gram and each context begins. In plain form, the scan is then:
//!
//! ```text
//! for each row:
//!     if it has NEW_NGRAM:
//!         start the next k-gram, with the row's key, and give it the next serial number
//!         its position is 0 if the row has NEW_CONTEXT, and else follows its last kept sibling's
//!     add the row's weight to the k-gram's count
//!     let w be the word before the k-gram, and send w a row with that position as its key
//!         with NEW_NGRAM if w has not preceded this k-gram yet, which adds 1 to its adjusted count
//!         with NEW_CONTEXT if w has not preceded it or any of its siblings yet
//! ```

use std::hint::select_unpredictable;

use ngram_core::raw::Buffer;
use ngram_core::raw::cpu::{accelerated, prefetch};

use super::Counting;
use super::nodes::{NgramSink, NgramStart};
use super::packing::PackedRows;
use super::rows::{ENDS_UNIT, NEW_CONTEXT, NEW_NGRAM, RowLayout, head};
use super::shuffle::{Address, BATCH_ROWS, Mail, Outbox};
use crate::error::Result;

/// The entries of this many words stay in a core's cache, though the rows stream through it.
const CPU_CACHED_WORDS: usize = 1 << 12;
/// Serial numbers rise in steps of this, which leaves their low bits for a range.
const SERIAL_STEP: u64 = 1 << u16::BITS;
/// Room for the n-grams or rows of one batch, after fewer than that from earlier ones.
const BUFFERED: usize = 2 * BATCH_ROWS;

/// What one thread keeps from job to job, and from pass to pass.
pub(crate) struct ScanBuffers {
    /// For each word: its range, plus the serial number of the last n-gram that it preceded.
    /// Each row needs both, and this way they cost one cache miss.
    word_entries: Buffer<u64>,
    /// The rows of a range of several words.
    sorted_rows: Buffer<u64>,
    /// For each word of that range, where its next row goes.
    sort_cursors: Vec<u32>,
    /// Serial numbers only rise, so `word_entries` never has to be cleared.
    last_serial: u64,
}

impl ScanBuffers {
    pub(crate) fn new(counting: &Counting<'_>) -> Result<ScanBuffers> {
        let partition = &counting.partition;
        let limbs = counting.layout.limbs(counting.row_fields(1));
        let ranges = partition.range_of_word.iter().map(|&range| range.into());
        Ok(ScanBuffers {
            word_entries: Buffer::collect(ranges)?,
            sorted_rows: Buffer::zeroed(partition.max_sorted_rows * limbs + 1)?,
            sort_cursors: Vec::new(),
            last_serial: 0,
        })
    }
}

/// Counts the n-grams of `ngram_order` tokens whose first words belong to `job`.
pub(super) fn scan_job<'a, const W: usize>(
    counting: &Counting<'a>,
    ngram_order: usize,
    job: usize,
    mail: &Mail<'a>,
    buffers: &mut ScanBuffers,
    outbox: &mut Outbox<'a>,
    sink: &mut NgramSink<'a>,
) -> Result<()> {
    let partition = &counting.partition;
    let ScanBuffers { word_entries, sorted_rows, sort_cursors, last_serial } = buffers;
    let prune_threshold = counting.settings.threshold(ngram_order);
    // Nothing comes before a start marker.
    let sends_rows = ngram_order < counting.order() && job != partition.start_marker_job();
    let mut scanner = Scanner::<W> {
        layout: counting.layout,
        scan_batch: match (sends_rows, ngram_order, prune_threshold) {
            (false, ..) => Scanner::count,
            (true, 1, _) => Scanner::count_and_forward::<UNIGRAMS>,
            (true, _, 0) => Scanner::count_and_forward::<ALL_KEPT>,
            (true, ..) => Scanner::count_and_forward::<PRUNED>,
        },
        counts_unigrams: ngram_order == 1,
        prune_threshold,
        word_entries,
        current: CurrentNgram { serial: *last_serial, ..CurrentNgram::default() },
        starts: Box::new([NgramStart::default(); BUFFERED]),
        started: 0,
        outgoing: vec![(Address::default(), [0; W]); BUFFERED],
        unsent: 0,
        outbox,
        sink,
    };
    for range in partition.jobs[job].clone() {
        let words = partition.ranges[range].clone();
        if words.len() == 1 {
            // The rows of one word are sorted as they come, however many they are.
            scanner.begin_first_word(words.start);
            mail.receive(range, |packed| {
                counting.observer.check()?;
                scanner.scan(packed)
            })?;
            continue;
        }
        counting.observer.check()?;
        // A counting sort. A word has at most as many rows as its count.
        let counts = &partition.word_counts[words.start as usize..words.end as usize];
        let starts =
            counts.iter().scan(0, |end, &count| Some(std::mem::replace(end, *end + count as u32)));
        sort_cursors.clear();
        sort_cursors.extend(starts.clone());
        let sorted_rows = sorted_rows.as_chunks_mut::<W>().0;
        mail.receive(range, |packed| {
            for (word, row) in packed.unpack::<W>() {
                let cursor = &mut sort_cursors[word as usize - words.start as usize];
                sorted_rows[*cursor as usize] = row.map(u64::to_le);
                *cursor += 1;
            }
            Ok(())
        })?;
        for ((word, start), &end) in words.zip(starts).zip(&*sort_cursors) {
            scanner.begin_first_word(word);
            for rows in sorted_rows[start as usize..end as usize].chunks(BATCH_ROWS) {
                scanner.scan(PackedRows::of_whole_limbs(rows))?;
            }
        }
    }
    *last_serial = scanner.current.serial;
    scanner.finish(job)
}

// The kinds of pass that send rows on. Each has its own copy of the loop, with only what it needs.
const UNIGRAMS: u8 = 0;
const ALL_KEPT: u8 = 1;
const PRUNED: u8 = 2;

/// The n-gram whose rows are being read.
#[derive(Clone, Copy, Default)]
struct CurrentNgram {
    serial: u64,
    first_sibling_serial: u64,
    /// Its position among the siblings that pruning keeps.
    position: u32,
    /// Its count so far, if the pass prunes.
    count: u64,
    /// The sums of the counts and of the adjusted counts, over all of the job's rows so far.
    count_sum: u64,
    adjusted_sum: u64,
    /// Flags that the next row gets on top of its own, because it has a new first word.
    forced_flags: u64,
}

struct Scanner<'s, 'a, const W: usize> {
    layout: RowLayout,
    scan_batch: fn(&mut Self, PackedRows<'_>),
    counts_unigrams: bool,
    prune_threshold: u64,
    word_entries: &'s mut [u64],
    current: CurrentNgram,
    /// The first `started` are the n-grams that the sink has not had yet. The last may still grow.
    starts: Box<[NgramStart; BUFFERED]>,
    started: usize,
    /// The first `unsent` are rows for the next pass.
    outgoing: Vec<(Address, [u64; W])>,
    unsent: usize,
    outbox: &'s mut Outbox<'a>,
    sink: &'s mut NgramSink<'a>,
}

impl<const W: usize> Scanner<'_, '_, W> {
    fn begin_first_word(&mut self, word: u32) {
        if self.counts_unigrams {
            // All unigrams are siblings, each at the position of its id.
            self.current.position = word;
            self.current.forced_flags = NEW_NGRAM;
        } else {
            self.current.forced_flags = NEW_NGRAM | NEW_CONTEXT;
        }
    }

    /// Takes up to [`BATCH_ROWS`] sorted rows of one first word.
    fn scan(&mut self, rows: PackedRows<'_>) -> Result<()> {
        (self.scan_batch)(self, rows);
        if self.unsent >= BATCH_ROWS {
            self.send()?;
        }
        if self.started >= BATCH_ROWS {
            self.sink.extend(&self.starts[..self.started])?;
            self.starts[0] = self.starts[self.started - 1];
            self.started = 1;
        }
        Ok(())
    }

    fn finish(mut self, job: usize) -> Result<()> {
        self.send()?;
        self.outbox.end_job(job);
        let CurrentNgram { count_sum, adjusted_sum, .. } = self.current;
        self.starts[self.started] = NgramStart { low_limb: 0, count_sum, adjusted_sum };
        self.sink.extend(&self.starts[..=self.started])
    }

    /// This has a loop of its own, because one loop for everything runs out of registers.
    #[inline(never)]
    fn send(&mut self) -> Result<()> {
        self.outbox.send_all(&self.outgoing[..std::mem::take(&mut self.unsent)])
    }

    /// The scan where no earlier word is counted: at the top order, and for n-grams that open with
    /// the start marker. Kneser-Ney then uses the raw count.
    fn count(&mut self, rows: PackedRows<'_>) {
        let layout = self.layout;
        let starts = &mut *self.starts;
        let mut started = self.started;
        let mut current = self.current;
        for row in rows.without_words::<W>() {
            let low_limb = row[0] | std::mem::take(&mut current.forced_flags);
            let count_sum = current.count_sum;
            starts[started % BUFFERED] =
                NgramStart { low_limb, count_sum, adjusted_sum: count_sum };
            started += usize::from(low_limb & NEW_NGRAM != 0);
            current.count_sum += layout.weight(&row);
        }
        self.current = CurrentNgram { adjusted_sum: current.count_sum, ..current };
        self.started = started;
    }

    fn count_and_forward<const KIND: u8>(&mut self, rows: PackedRows<'_>) {
        accelerated(
            #[inline(always)]
            || self.scan_without_branches::<KIND>(rows),
        );
    }

    /// The loop in this module's description. Whether a row begins an n-gram cannot be predicted, so
    /// nothing here branches on it: each row is written as a start, and the index advances only if it is one.
    #[inline(always)]
    fn scan_without_branches<const KIND: u8>(&mut self, packed: PackedRows<'_>) {
        // Copied out of `self`, so that they stay in registers.
        let Scanner { layout, prune_threshold, mut current, mut started, mut unsent, .. } = *self;
        let word_entries = &mut *self.word_entries;
        let starts = &mut *self.starts;
        let outgoing = &mut self.outgoing[..BUFFERED];
        let rows = packed.without_words::<W>();
        // A unigram's row has no key.
        let word_before = |row: &[u64; W]| match KIND {
            UNIGRAMS => layout.first_field(row),
            _ => layout.second_field(row),
        };
        if word_entries.len() > CPU_CACHED_WORDS {
            // In a loop of their own, the cache misses of rare words overlap.
            for row in rows.clone() {
                prefetch(word_entries.as_ptr().wrapping_add(word_before(&row) as usize));
            }
        }
        for row in rows {
            let low_limb = row[0] | std::mem::take(&mut current.forced_flags);
            let is_new_ngram = low_limb & NEW_NGRAM != 0;
            let is_new_context = low_limb & NEW_CONTEXT != 0;
            let weight = layout.weight(&row);
            let CurrentNgram { count_sum, adjusted_sum, .. } = current;
            starts[started % BUFFERED] = NgramStart { low_limb, count_sum, adjusted_sum };
            started += usize::from(is_new_ngram);
            current.serial += u64::from(is_new_ngram) * SERIAL_STEP;
            current.count_sum += weight;
            if KIND != UNIGRAMS {
                let first_sibling = &mut current.first_sibling_serial;
                *first_sibling =
                    select_unpredictable(is_new_context, current.serial, *first_sibling);
                let is_last_kept = KIND == ALL_KEPT || current.count > prune_threshold;
                let next_position = current.position + u32::from(is_new_ngram & is_last_kept);
                current.position = select_unpredictable(is_new_context, 0, next_position);
            }
            if KIND == PRUNED {
                current.count = select_unpredictable(is_new_ngram, 0, current.count) + weight;
            }

            let word = word_before(&row);
            let entry = word_entries[word as usize];
            let range = entry as u16;
            word_entries[word as usize] = current.serial | u64::from(range);
            let is_new_to_ngram = u64::from(entry < current.serial);
            let is_new_to_siblings =
                u64::from(KIND != UNIGRAMS && entry < current.first_sibling_serial);
            current.adjusted_sum += is_new_to_ngram;

            let flags = is_new_to_ngram * NEW_NGRAM + is_new_to_siblings * NEW_CONTEXT;
            let head = flags | row[0] & head(ENDS_UNIT, layout.max_weight());
            let words = if KIND == UNIGRAMS { row } else { layout.without_first_field(row) };
            let next_row = layout.filled(head, current.position, layout.emptied(words));
            outgoing[unsent % BUFFERED] = (Address { range, word }, next_row);
            unsent += 1;
        }
        self.current = current;
        self.started = started;
        self.unsent = unsent;
    }
}
