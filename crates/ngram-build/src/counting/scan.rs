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
use super::nodes::{CountedNgram, NgramSink};
use super::rows::{ENDS_UNIT, NEW_CONTEXT, NEW_NGRAM, RowLayout, head};
use super::shuffle::{Address, BATCH_ROWS, Mail, Outbox};
use crate::error::Result;

/// The entries of this many words stay in a core's cache.
const CPU_CACHED_WORDS: usize = 1 << 16;
const RANGE_BITS: u32 = u16::BITS;

/// What one thread keeps from job to job, and from pass to pass.
pub(crate) struct ScanBuffers {
    /// For each word: its range, and above [`RANGE_BITS`] the serial number of the last n-gram that
    /// it preceded. Each row needs both, and this way they cost one cache miss.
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
    let mut scanner = Scanner {
        layout: counting.layout,
        counts_unigrams: ngram_order == 1,
        prune_threshold: counting.settings.threshold(ngram_order),
        // Nothing comes before a start marker.
        sends_rows: ngram_order < counting.order() && job != partition.start_marker_job(),
        word_entries,
        current: CurrentNgram { serial: *last_serial, ..CurrentNgram::default() },
        ngrams: vec![CountedNgram::default(); 2 * BATCH_ROWS + 2],
        current_index: 0,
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
                scanner.scan(packed.unpack::<W>().map(|(_, row)| row))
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
                sorted_rows[*cursor as usize] = row;
                *cursor += 1;
            }
            Ok(())
        })?;
        for ((word, start), &end) in words.zip(starts).zip(&*sort_cursors) {
            scanner.begin_first_word(word);
            for rows in sorted_rows[start as usize..end as usize].chunks(BATCH_ROWS) {
                scanner.scan(rows.iter().copied())?;
            }
        }
    }
    *last_serial = scanner.current.serial;
    scanner.sink.extend(&scanner.ngrams[1..=scanner.current_index])?;
    scanner.outbox.end_job(job);
    Ok(())
}

/// The n-gram whose rows are being read.
#[derive(Clone, Copy, Default)]
struct CurrentNgram {
    serial: u64,
    first_sibling_serial: u64,
    /// Its position among the siblings that pruning keeps.
    position: u32,
    count: u64,
    adjusted_count: u64,
    /// Flags that the next row gets on top of its own, because it has a new first word.
    forced_flags: u64,
}

struct Scanner<'s, 'a> {
    layout: RowLayout,
    counts_unigrams: bool,
    prune_threshold: u64,
    /// Whether rows go on to another pass.
    sends_rows: bool,
    word_entries: &'s mut [u64],
    current: CurrentNgram,
    /// The n-grams that the sink has not had yet are at `1..=current_index`. The last may still grow.
    ngrams: Vec<CountedNgram>,
    current_index: usize,
    outbox: &'s mut Outbox<'a>,
    sink: &'s mut NgramSink<'a>,
}

impl Scanner<'_, '_> {
    fn begin_first_word(&mut self, word: u32) {
        if self.counts_unigrams {
            // All unigrams are siblings, each at the position of its id. With a count of 0, the scan
            // does not move that position on.
            self.current =
                CurrentNgram { position: word, count: 0, forced_flags: NEW_NGRAM, ..self.current };
        } else {
            self.current.forced_flags = NEW_NGRAM | NEW_CONTEXT;
        }
    }

    /// Takes up to [`BATCH_ROWS`] sorted rows.
    fn scan<const W: usize>(&mut self, rows: impl Iterator<Item = [u64; W]> + Clone) -> Result<()> {
        accelerated(
            #[inline(always)]
            || match self.sends_rows {
                true => self.scan_without_branches::<W, true>(rows),
                false => self.scan_without_branches::<W, false>(rows),
            },
        )?;
        if self.current_index > BATCH_ROWS {
            self.sink.extend(&self.ngrams[1..self.current_index])?;
            self.ngrams[1] = self.ngrams[self.current_index];
            self.current_index = 1;
        }
        Ok(())
    }

    /// The loop in this module's description. Whether a row begins an n-gram cannot be predicted, so
    /// nothing here branches on it: each row writes its n-gram, over what the last row wrote of it.
    #[inline(always)]
    fn scan_without_branches<const W: usize, const SENDS_ROWS: bool>(
        &mut self,
        rows: impl Iterator<Item = [u64; W]> + Clone,
    ) -> Result<()> {
        // Copied out of `self`, so that they stay in registers.
        let Scanner { layout, counts_unigrams, prune_threshold, mut current, .. } = *self;
        let mut current_index = self.current_index;
        let word_entries = &mut *self.word_entries;
        let ngrams = &mut self.ngrams[..];
        let outbox = &mut *self.outbox;
        let split_off_key = |row| match counts_unigrams {
            true => (0, row),
            false => (layout.first_field(&row), layout.without_first_field(row)),
        };
        if SENDS_ROWS && word_entries.len() > CPU_CACHED_WORDS {
            // In a loop of their own, the cache misses of rare words overlap.
            for row in rows.clone() {
                let (_, earlier_words) = split_off_key(row);
                let word = layout.first_field(&earlier_words);
                prefetch(word_entries.as_ptr().wrapping_add(word as usize));
            }
        }
        for row in rows {
            let flags = row[0] | std::mem::take(&mut current.forced_flags);
            let is_new_ngram = flags & NEW_NGRAM != 0;
            let is_new_context = flags & NEW_CONTEXT != 0;
            let ends_unit_flag = flags & ENDS_UNIT;
            let weight = layout.weight(&row);
            let (key, earlier_words) = split_off_key(row);
            current_index += usize::from(is_new_ngram);
            current.serial += u64::from(is_new_ngram);
            current.first_sibling_serial =
                select_unpredictable(is_new_context, current.serial, current.first_sibling_serial);
            let follows_kept_ngram = is_new_ngram & (current.count > prune_threshold);
            let next_position = current.position + u32::from(follows_kept_ngram);
            current.position = select_unpredictable(is_new_context, 0, next_position);
            current.count = select_unpredictable(is_new_ngram, 0, current.count) + weight;
            if SENDS_ROWS {
                let word = layout.first_field(&earlier_words);
                let entry = &mut word_entries[word as usize];
                let range = *entry as u16;
                let last_preceded = *entry >> RANGE_BITS;
                *entry = current.serial << RANGE_BITS | u64::from(range);
                let is_new_to_ngram = u64::from(last_preceded != current.serial);
                let is_new_to_siblings = u64::from(last_preceded < current.first_sibling_serial);
                current.adjusted_count =
                    select_unpredictable(is_new_ngram, 0, current.adjusted_count) + is_new_to_ngram;
                let flags = (is_new_to_ngram * NEW_NGRAM) | (is_new_to_siblings * NEW_CONTEXT);
                let fields = layout.with_first_field(current.position, earlier_words);
                let row = layout.with_head(head(flags | ends_unit_flag, weight), fields);
                outbox.send(Address { range, word }, row)?;
            }
            // Kneser-Ney uses the raw count where no earlier word is counted: at the top order,
            // and for an n-gram that opens with the start marker.
            ngrams[current_index] = CountedNgram {
                count: current.count,
                adjusted_count: if SENDS_ROWS { current.adjusted_count } else { current.count },
                context_serial: current.first_sibling_serial,
                key,
                ends_unit: ends_unit_flag != 0,
            };
        }
        self.current = current;
        self.current_index = current_index;
        Ok(())
    }
}
