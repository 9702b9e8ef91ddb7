//! The vocabulary of a KenLM binary: a table from a word's hash to its *index*, and perhaps the
//! words' text at the end of the file. Index 0 is the unknown word, and the markers are anywhere.

use std::sync::OnceLock;

use ngram_core::WordId;

use super::header::{Fault, Header, Layout, Structure, u32_at, u64_at};
use super::probing::HashTable;
use super::trie::partition_point;
use crate::import::unigrams::{END_MARKER, START_MARKER};

const FIRST_WORD: &[u8] = b"<unk>\0";

pub(super) struct Words {
    hashes: Hashes,
    /// The number of indexes.
    pub(super) len: u32,
    /// The markers' indexes; that of the unknown word for a missing one.
    pub(super) end: u32,
    pub(super) start: u32,
    /// The indexes of the markers that are there, in order; then `u32::MAX`.
    markers: [u32; 2],
    /// The number of words, without markers.
    pub(super) words: u32,
    text_start: Option<usize>,
    /// Where each index's text begins, and where the last one ends. Scoring never needs them.
    text_offsets: OnceLock<Vec<usize>>,
}

enum Hashes {
    /// A slot's value is the index.
    Probing(HashTable),
    /// Where the sorted hashes of the indexes from 1 on begin.
    Sorted(usize),
}

impl Words {
    pub(super) fn place(layout: &mut Layout<'_>, header: &Header) -> Result<Words, Fault> {
        let bytes = layout.bytes;
        let at = layout.take(8, 1)?;
        let (hashes, len) = match header.structure {
            Structure::Probing { .. } => {
                let table = HashTable::place(layout, header, header.counts[0], 12)?;
                let is_known_version = u32_at(bytes, at) == 0;
                (
                    Hashes::Probing(table),
                    if is_known_version { u32_at(bytes, at + 4).into() } else { 0 },
                )
            }
            Structure::Trie { .. } => (
                Hashes::Sorted(layout.take(header.counts[0], 8)?),
                u64_at(bytes, at).saturating_add(1),
            ),
        };
        if !(1..=header.counts[0] + 1).contains(&len) {
            return Err(Fault::at(at, "its vocabulary does not fit its header"));
        }
        let mut words = Words {
            hashes,
            len: len as u32,
            end: 0,
            start: 0,
            markers: [u32::MAX; 2],
            words: 0,
            text_start: None,
            text_offsets: OnceLock::new(),
        };
        words.end = words.index_of(bytes, END_MARKER);
        words.start = words.index_of(bytes, START_MARKER);
        if words.end == words.start && words.end != 0 {
            return Err(Fault::at(at, "its vocabulary is damaged"));
        }
        words.markers =
            [words.end, words.start].map(|index| if index == 0 { u32::MAX } else { index });
        words.markers.sort_unstable();
        words.words = words.len - 1 - u32::from(words.end != 0) - u32::from(words.start != 0);
        Ok(words)
    }

    /// Checks the end of the file, which is all that follows `layout`.
    pub(super) fn place_text(&mut self, layout: &Layout<'_>, header: &Header) -> Result<(), Fault> {
        let text = &layout.bytes[layout.end..];
        if !header.has_words {
            let is_whole = text.is_empty();
            return is_whole
                .then_some(())
                .ok_or_else(|| Fault::at(layout.end, "it is longer than its header says"));
        }
        if !FIRST_WORD.starts_with(&text[..text.len().min(FIRST_WORD.len())]) {
            return Err(Fault::at(layout.end, "its words are not where its header puts them"));
        }
        if !text.ends_with(&[0]) || memchr::memchr_iter(0, text).count() != self.len as usize {
            return Err(Fault::at(layout.bytes.len(), "its list of words is cut off or damaged"));
        }
        self.text_start = Some(layout.end);
        Ok(())
    }

    pub(super) fn has_text(&self) -> bool {
        self.text_start.is_some()
    }

    /// The first half of a lookup: the word's hash, and where its search starts.
    #[inline(always)]
    pub(super) fn begin_lookup(&self, bytes: &[u8], word: &[u8]) -> (u64, usize) {
        let hash = murmur_hash_64a(word);
        match self.hashes {
            Hashes::Probing(table) => (hash, table.first_slot(bytes, hash)),
            Hashes::Sorted(start) => (hash, start),
        }
    }

    #[inline(always)]
    pub(super) fn finish_lookup(&self, bytes: &[u8], (hash, offset): (u64, usize)) -> u32 {
        let index = match self.hashes {
            Hashes::Probing(table) => {
                table.find(bytes, hash, offset).map(|value| u32_at(bytes, value))
            }
            Hashes::Sorted(_) => {
                let hash_at = |position: u64| u64_at(bytes, offset + 8 * position as usize);
                let position = partition_point(0..u64::from(self.len) - 1, |at| hash_at(at) < hash);
                (hash_at(position) == hash).then_some(position as u32 + 1)
            }
        };
        index.filter(|&index| index < self.len).unwrap_or(0)
    }

    pub(super) fn index_of(&self, bytes: &[u8], word: &str) -> u32 {
        self.finish_lookup(bytes, self.begin_lookup(bytes, word.as_bytes()))
    }

    /// The id of a word's `index`. A marker that is looked up as a word is unknown.
    #[inline(always)]
    pub(super) fn id(&self, index: u32) -> WordId {
        let [first, second] = self.markers;
        let is_word = (index != 0) & (index != first) & (index != second);
        let id = index - u32::from(index > first) - u32::from(index > second);
        WordId(if is_word { id } else { self.words + 1 })
    }

    #[inline(always)]
    pub(super) fn index(&self, id: WordId) -> u32 {
        use std::hint::select_unpredictable as select;
        let [first, second] = self.markers;
        let past_first = id.0.saturating_add(u32::from(id.0 >= first));
        let word = past_first.saturating_add(u32::from(past_first >= second));
        let marker =
            select(id == WordId::END, self.end, select(id.0 == self.words + 2, self.start, 0));
        select(id.0.wrapping_sub(1) < self.words, word, marker)
    }

    /// Empty if the file has no text.
    pub(super) fn text<'a>(&self, bytes: &'a [u8], index: u32) -> &'a [u8] {
        let Some(start) = self.text_start else { return &[] };
        let offsets = self.text_offsets.get_or_init(|| {
            let ends = memchr::memchr_iter(0, &bytes[start..]).map(|end| start + end + 1);
            [start].into_iter().chain(ends).take(self.len as usize + 1).collect()
        });
        match offsets.get(index as usize..) {
            Some(&[start, next, ..]) => &bytes[start..next - 1],
            _ => &[],
        }
    }
}

/// Austin Appleby's MurmurHash64A, with the seed 0.
#[inline(always)]
pub(super) fn murmur_hash_64a(bytes: &[u8]) -> u64 {
    const FACTOR: u64 = 0xC6A4_A793_5BD1_E995;
    let fold = |value: u64| value ^ value >> 47;
    let (words, tail) = bytes.as_chunks::<8>();
    let mut hash = (bytes.len() as u64).wrapping_mul(FACTOR);
    for &word in words {
        let mixed = fold(u64::from_le_bytes(word).wrapping_mul(FACTOR)).wrapping_mul(FACTOR);
        hash = (hash ^ mixed).wrapping_mul(FACTOR);
    }
    if !tail.is_empty() {
        hash = (hash ^ short_number(tail)).wrapping_mul(FACTOR);
    }
    fold(fold(hash).wrapping_mul(FACTOR))
}

/// One to seven `bytes`, little-endian. Reads that overlap spare a loop of unpredictable length.
#[inline(always)]
fn short_number(bytes: &[u8]) -> u64 {
    let len = bytes.len();
    if len >= 4 {
        u64::from(u32_at(bytes, 0)) | u64::from(u32_at(bytes, len - 4)) << (8 * (len - 4))
    } else {
        [0, len / 2, len - 1]
            .iter()
            .fold(0, |number, &at| number | u64::from(bytes[at]) << (8 * at))
    }
}
