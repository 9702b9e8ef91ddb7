//! KenLM's trie structure. It is reversed: an n-gram's children are the n-grams that end with it,
//! sorted by their first word.
//!
//! After the unigrams, each order is an array of packed records: the word, the numbers, and below
//! the top order a pointer to the first child. One more record closes the last one's children.

use std::ops::Range;

use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::format::width_of;

use super::header::{Fault, Header, Layout, f32_at, u64_at};
use super::scoring::{Found, Tables};

/// Two f32 and a u64 pointer.
const UNIGRAM_BYTES: usize = 16;
/// A probability that is not quantised is stored without its sign.
const PROBABILITY_BITS: u32 = 31;
const QUANTIZER_VERSION: u8 = 2;
const MAX_QUANTIZED_BITS: u8 = 25;

pub(super) struct Trie {
    unigrams: usize,
    /// From the bigrams up.
    levels: Vec<TrieLevel>,
}

struct TrieLevel {
    start: usize,
    len: u64,
    word_bits: u32,
    record_bits: u32,
    probability: Number,
    /// `None` at the top order.
    links: Option<(Number, Pointers)>,
}

/// One of a record's two numbers.
#[derive(Clone, Copy)]
struct Number {
    /// Counted from the end of the record's word.
    offset: u32,
    bits: u32,
    /// Where the table is that a quantised number is an index into.
    table: Option<usize>,
}

/// A record has the low bits of its pointer. If there are high bits, a table has for each value of
/// them the first record that has at least that.
#[derive(Clone, Copy, Default)]
struct Pointers {
    low_bits: u32,
    table: usize,
    table_len: u64,
}

/// The children of an n-gram.
#[derive(Clone, Copy, Default)]
pub(super) struct TrieCursor {
    start: u64,
    end: u64,
}

impl Trie {
    pub(super) fn place(
        layout: &mut Layout<'_>,
        header: &Header,
        is_quantized: bool,
        has_compressed_pointers: bool,
    ) -> Result<Trie, Fault> {
        let numbers = place_numbers(layout, header.order.get(), is_quantized)?;
        let unigrams = layout.take(header.counts[0] + 2, UNIGRAM_BYTES as u64)?;
        let word_bits = width_of(header.counts[0]);
        let mut levels = Vec::new();
        for ((probability, backoff), index) in numbers.into_iter().zip(1..) {
            let len = header.counts[index];
            let mut record_bits = word_bits + probability.bits;
            let mut links = None;
            if let Some(backoff) = backoff {
                let children = header.counts[index + 1];
                let pointers = match has_compressed_pointers {
                    true => place_pointer_table(layout, len + 1, children)?,
                    false => Pointers { low_bits: width_of(children), ..Pointers::default() },
                };
                record_bits += backoff.bits + pointers.low_bits;
                links = Some((backoff, pointers));
            }
            let start = layout.take(((len + 1) * u64::from(record_bits)).div_ceil(8) + 8, 1)?;
            levels.push(TrieLevel { start, len, word_bits, record_bits, probability, links });
        }
        Ok(Trie { unigrams, levels })
    }

    /// The first word and the numbers of n-gram number `index` among those of `length` words.
    #[inline(always)]
    pub(super) fn record(
        &self,
        bytes: &[u8],
        length: usize,
        index: u64,
    ) -> (u32, Found<TrieCursor>) {
        match length.checked_sub(2) {
            Some(level) => {
                (self.levels[level].word(bytes, index), self.levels[level].read(bytes, index))
            }
            None => (index as u32, self.unigram(bytes, index as u32)),
        }
    }

    /// Where that record is in the file.
    pub(super) fn offset(&self, length: usize, index: u64) -> usize {
        match length.checked_sub(2).map(|level| &self.levels[level]) {
            Some(level) => level.start + (index * u64::from(level.record_bits) / 8) as usize,
            None => self.unigrams + index as usize * UNIGRAM_BYTES,
        }
    }
}

impl TrieCursor {
    pub(super) fn range(self) -> Range<u64> {
        self.start..self.end
    }
}

/// For each order from 2, its probability and its back-off weight.
fn place_numbers(
    layout: &mut Layout<'_>,
    order: usize,
    is_quantized: bool,
) -> Result<Vec<(Number, Option<Number>)>, Fault> {
    if !is_quantized {
        let probability = Number { offset: 0, bits: PROBABILITY_BITS, table: None };
        let backoff = Number { offset: PROBABILITY_BITS, bits: 32, table: None };
        return Ok((2..=order)
            .map(|length| (probability, (length < order).then_some(backoff)))
            .collect());
    }
    let at = layout.take(8, 1)?;
    let [version, probability_bits, backoff_bits, ..] = u64_at(layout.bytes, at).to_le_bytes();
    if version != QUANTIZER_VERSION || probability_bits.max(backoff_bits) > MAX_QUANTIZED_BITS {
        return Err(Fault::at(at, "its quantisation is of an unknown kind"));
    }
    let mut place = |offset: u8, bits: u8| {
        let table = Some(layout.take(1 << bits, 4)?);
        Ok(Number { offset: offset.into(), bits: bits.into(), table })
    };
    let mut numbers = Vec::new();
    for _ in 2..order {
        numbers.push((place(backoff_bits, probability_bits)?, Some(place(0, backoff_bits)?)));
    }
    numbers.push((place(0, probability_bits)?, None));
    Ok(numbers)
}

/// The file records only a limit on the high bits. Their number is the lowest that saves the most.
fn place_pointer_table(
    layout: &mut Layout<'_>,
    records: u64,
    children: u64,
) -> Result<Pointers, Fault> {
    let start = layout.end;
    let [version, limit, ..] = u64_at(layout.bytes, start).to_le_bytes();
    if version != 0 {
        return Err(Fault::at(start, "its pointers are of an unknown kind"));
    }
    let bits = width_of(children);
    let added_bits = |&high_bits: &u32| {
        64 * i128::from(children >> (bits - high_bits))
            - i128::from(records) * i128::from(high_bits)
    };
    let low_bits = bits - (0..=bits.min(limit.into())).min_by_key(added_bits).unwrap_or(0);
    let table_len = (children >> low_bits) + 1;
    // Eight bytes of header, and seven that let the table be aligned.
    layout.take(8 * table_len + 15, 1)?;
    Ok(Pointers { low_bits, table: start.next_multiple_of(8) + 8, table_len })
}

/// The first of `range` for which `is_before` is false.
#[inline(always)]
pub(super) fn partition_point(range: Range<u64>, is_before: impl Fn(u64) -> bool) -> u64 {
    let mut first = range.start;
    let mut len = range.end.saturating_sub(range.start);
    while len > 1 {
        let half = len / 2;
        first = std::hint::select_unpredictable(is_before(first + half - 1), first + half, first);
        len -= half;
    }
    first + u64::from(len == 1 && is_before(first))
}

impl TrieLevel {
    #[inline(always)]
    fn bits(&self, bytes: &[u8], index: u64, offset: u32, width: u32) -> u64 {
        let bit = index * u64::from(self.record_bits) + u64::from(offset);
        u64_at(bytes, self.start + (bit / 8) as usize) >> (bit % 8) & ((1 << width) - 1)
    }

    #[inline(always)]
    fn word(&self, bytes: &[u8], index: u64) -> u32 {
        self.bits(bytes, index, 0, self.word_bits) as u32
    }

    #[inline(always)]
    fn number(&self, bytes: &[u8], index: u64, number: Number) -> f32 {
        let stored = self.bits(bytes, index, self.word_bits + number.offset, number.bits) as u32;
        match number.table {
            Some(table) => f32_at(bytes, table + 4 * stored as usize),
            None if number.bits == PROBABILITY_BITS => -f32::from_bits(stored),
            None => f32::from_bits(stored),
        }
    }

    #[inline(always)]
    fn first_child(&self, bytes: &[u8], index: u64, pointers: Pointers) -> u64 {
        let is_reached = |high: u64| u64_at(bytes, pointers.table + 8 * high as usize) <= index;
        let high = partition_point(0..pointers.table_len, is_reached).saturating_sub(1);
        let low = self.bits(bytes, index, self.record_bits - pointers.low_bits, pointers.low_bits);
        high << pointers.low_bits | low
    }

    #[inline(always)]
    fn read(&self, bytes: &[u8], index: u64) -> Found<TrieCursor> {
        let mut found = Found::<TrieCursor> {
            log10_probability: self.number(bytes, index, self.probability),
            ..Found::default()
        };
        if let Some((backoff, pointers)) = self.links {
            found.log10_backoff = self.number(bytes, index, backoff);
            found.cursor.start = self.first_child(bytes, index, pointers);
            found.cursor.end = self.first_child(bytes, index + 1, pointers);
            found.has_longer = found.cursor.start < found.cursor.end;
        }
        found
    }
}

impl Tables for Trie {
    type Cursor = TrieCursor;

    #[inline(always)]
    fn prefetch_unigram(&self, bytes: &[u8], word: u32) {
        prefetch(bytes.as_ptr().wrapping_add(self.offset(1, word.into()) + 8));
    }

    #[inline(always)]
    fn unigram(&self, bytes: &[u8], word: u32) -> Found<TrieCursor> {
        let at = self.offset(1, word.into());
        let cursor =
            TrieCursor { start: u64_at(bytes, at + 8), end: u64_at(bytes, at + UNIGRAM_BYTES + 8) };
        Found {
            log10_probability: f32_at(bytes, at),
            log10_backoff: f32_at(bytes, at + 4),
            has_longer: cursor.start < cursor.end,
            cursor,
        }
    }

    #[inline(always)]
    fn begin_search(
        &self,
        bytes: &[u8],
        length: usize,
        suffix: TrieCursor,
        _word: u32,
    ) -> TrieCursor {
        let end = suffix.end.min(self.levels[length - 2].len);
        let start = suffix.start.min(end);
        prefetch(bytes.as_ptr().wrapping_add(self.offset(length, start.midpoint(end))));
        TrieCursor { start, end }
    }

    #[inline(always)]
    fn finish_search(
        &self,
        bytes: &[u8],
        length: usize,
        search: TrieCursor,
        word: u32,
    ) -> Option<Found<TrieCursor>> {
        let level = &self.levels[length - 2];
        let index = partition_point(search.range(), |index| level.word(bytes, index) < word);
        (index < search.end && level.word(bytes, index) == word).then(|| level.read(bytes, index))
    }
}
