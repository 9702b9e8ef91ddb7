//! The header: all that opening a file reads, besides its preamble.
//!
//! Each version of the format has a module with its own records, which never change. They are
//! converted to the one [`Header`] that the rest of the crate reads.

mod v1;
pub(super) mod v2;

use std::path::Path;

use bincode::config::{Config, standard};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checksums::Checksums;
use super::directory::ColumnWidths;
use super::hash::hash_bytes;
use super::preamble::{self, MAX_HEADER_BYTES, PREAMBLE_BYTES};
use super::region::PADDING;
use super::section::{Section, Tag};
use super::{Continuations, LevelShape, MAX_TOKENS, MAX_WORDS};
use crate::{CountOfCounts, Error, ModelKind, Settings};

/// What a builder knows of the corpus as a whole.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// The tokens, without markers.
    pub tokens: u64,
    /// The units.
    pub units: u64,
    /// The continuations of the empty context: every unigram but the start marker.
    pub root: Continuations,
}

/// What a builder knows of one level as a whole.
#[derive(Clone, Copy, Debug, Default)]
pub struct LevelCounts {
    /// The n-grams kept.
    pub nodes: u64,
    /// Of raw counts, before pruning.
    pub raw: CountOfCounts,
    /// Of adjusted counts, before pruning.
    pub adjusted: CountOfCounts,
}

/// All that it takes to read one level's sections.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LevelHeader {
    pub(crate) counts: LevelCounts,
    pub(crate) columns: ColumnWidths,
    pub(crate) shape: LevelShape,
}

/// The numbers from which the sizes of the vocabulary's sections follow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VocabularySize {
    /// The words of the corpus that were kept.
    pub(crate) words: u32,
    /// The words of a fixed vocabulary that the corpus lacks.
    pub(crate) unseen_words: u32,
    /// The length of all of them together.
    pub(crate) text_bytes: u64,
}

/// What a file says about itself, whatever its version.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub(crate) kind: ModelKind,
    pub(crate) settings: Settings,
    pub(crate) totals: Totals,
    pub(crate) vocabulary: VocabularySize,
    pub(crate) levels: Vec<LevelHeader>,
    /// In the order in which they lie.
    pub(crate) sections: Vec<Section>,
}

/// A header as it was read, with what only a finished file has.
pub(crate) struct DecodedHeader {
    pub(crate) header: Header,
    pub(crate) version: u32,
    pub(crate) checksums: Checksums,
    /// A hash of the header, which itself holds hashes of everything else.
    pub(crate) identity: u64,
}

/// Why a version's module refuses a header.
enum Refusal {
    Damaged,
    /// It holds this, which a later release added.
    Unknown(String),
}

/// Reads the header of `file`, whose `path` is for errors.
pub(crate) fn decode(file: &[u8], path: &Path) -> Result<DecodedHeader, Error> {
    let encoded = preamble::find_header(file, path)?;
    let decoded = match encoded.version {
        1 => v1::decode(encoded.bytes, encoded.offset),
        2 => v2::decode(encoded.bytes, encoded.offset),
        _ => Err(Refusal::Damaged),
    };
    match decoded {
        Ok((header, checksums)) if header.is_consistent() => Ok(DecodedHeader {
            header,
            version: encoded.version,
            checksums,
            identity: hash_bytes(encoded.bytes),
        }),
        Err(Refusal::Unknown(feature)) => Err(Error::TooNew { path: path.into(), feature }),
        _ => Err(Error::Damaged { path: path.into(), part: "header".into() }),
    }
}

impl Header {
    pub(crate) fn section(&self, tag: Tag, level: usize) -> Option<&Section> {
        self.sections.iter().find(|section| section.tag == tag && section.level == level)
    }

    /// Where the last section ends.
    pub(crate) fn sections_end(&self) -> u64 {
        self.sections.last().map_or(PREAMBLE_BYTES as u64, |section| section.range.end)
    }

    /// Whether the numbers that bound the readers' loops and allocations fit each other.
    fn is_consistent(&self) -> bool {
        let order = self.settings.order.get();
        let VocabularySize { words, unseen_words, .. } = self.vocabulary;
        let root_children = u64::from(self.totals.root.children);
        // The end marker has a unigram, and so may the unknown word.
        let root_markers = root_children.wrapping_sub(words.into());
        let is_padded = |section: &Section| {
            let bytes = section.range.end.saturating_sub(section.range.start);
            section.content_bytes.saturating_add(PADDING as u64) <= bytes
        };
        self.levels.len() == order
            && [0, order].contains(&self.settings.prune.len())
            && self.sections.iter().all(is_padded)
            && words > 0
            && words.saturating_add(unseen_words) <= MAX_WORDS
            && (1..=2).contains(&root_markers)
            && self.levels[0].counts.nodes == root_children + 1
            && self.levels.is_sorted_by_key(|level| level.counts.nodes == 0)
            && (self.kind != ModelKind::Counts
                || (1..=self.totals.tokens).contains(&self.totals.units))
            && self.totals.tokens <= MAX_TOKENS
    }
}

/// Little-endian numbers of fixed width, and a u64 length before each list or string.
fn encoding() -> impl Config {
    standard().with_fixed_int_encoding().with_limit::<MAX_HEADER_BYTES>()
}

fn read_record<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Refusal> {
    let decoded = bincode::serde::decode_from_slice(bytes, encoding());
    decoded.map(|(record, _)| record).map_err(|_| Refusal::Damaged)
}

fn write_record(record: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(record, encoding())
        .expect("a header holds only numbers, strings and lists of known length")
}
