//! The preamble and the header: the only parts of a file that opening reads.

use std::ops::Range;

use bincode::config::{Config, standard};
use serde::{Deserialize, Serialize};

use super::directory::ColumnWidths;
use super::mapping::word_at;
use super::{Continuations, MAX_TOKENS, MAX_WORDS, VERSION};
use crate::{CountOfCounts, Settings};

const MAGIC: &[u8; 8] = b"\x89NGM\r\n\x1a\n";
pub(crate) const PREAMBLE_BYTES: usize = 64;
/// The vocabulary's sections come first; then each level has two.
pub(crate) const VOCABULARY_SECTIONS: usize = 3;
/// Far above the header of an order-32 model.
const HEADER_LIMIT: usize = 1 << 16;

pub(crate) const REMEDY: &str = "copy it again or rebuild it";

/// What a builder knows of the corpus as a whole.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    /// The tokens, without markers.
    pub tokens: u64,
    /// The units.
    pub units: u64,
    /// The continuations of the empty context: every unigram but the start marker.
    pub root: Continuations,
}

/// What a builder knows of one level as a whole.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LevelCounts {
    /// The n-grams kept.
    pub nodes: u64,
    /// Of raw counts, before pruning.
    pub raw: CountOfCounts,
    /// Of adjusted counts, before pruning.
    pub adjusted: CountOfCounts,
}

/// A stretch of the file. Each begins where the one before it ends.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Section {
    pub(crate) bytes: u64,
    pub(crate) checksum: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) settings: Settings,
    pub(crate) totals: Totals,
    pub(crate) words: u32,
    pub(crate) text_bytes: u64,
    pub(crate) levels: Vec<LevelCounts>,
    pub(crate) columns: Vec<ColumnWidths>,
    pub(crate) sections: Vec<Section>,
}

fn encoding() -> impl Config {
    standard().with_fixed_int_encoding().with_limit::<HEADER_LIMIT>()
}

/// Covers the preamble after the checksum itself, and the header.
fn checksum(preamble: &[u8], header: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&preamble[16..]);
    hasher.update(header);
    hasher.finalize()
}

impl Header {
    /// The preamble that opens the file, and the header that closes it.
    pub(crate) fn encode(&self) -> ([u8; PREAMBLE_BYTES], Vec<u8>) {
        let header = bincode::serde::encode_to_vec(self, encoding())
            .expect("the header holds only numbers and lists of known length");
        let offset = self.section_ranges().last().map_or(PREAMBLE_BYTES, |range| range.end) as u64;
        let mut preamble = [0; PREAMBLE_BYTES];
        preamble[..8].copy_from_slice(MAGIC);
        preamble[8..12].copy_from_slice(&VERSION.to_le_bytes());
        preamble[16..24].copy_from_slice(&offset.to_le_bytes());
        preamble[24..32].copy_from_slice(&(offset + header.len() as u64).to_le_bytes());
        let checksum = checksum(&preamble, &header);
        preamble[12..16].copy_from_slice(&checksum.to_le_bytes());
        (preamble, header)
    }

    /// The header of `file`, or the end of a sentence that says what is wrong with it.
    pub(crate) fn decode(file: &[u8]) -> Result<Header, String> {
        if file.is_empty() || !MAGIC.starts_with(&file[..file.len().min(MAGIC.len())]) {
            return Err(describe_foreign(file).into());
        }
        let Some(preamble) = file.get(..PREAMBLE_BYTES) else {
            return Err(format!("is cut off after {} bytes: {REMEDY}", file.len()));
        };
        let (version, stored) = (word_at(preamble, 8) as u32, (word_at(preamble, 8) >> 32) as u32);
        if version > VERSION {
            return Err(format!(
                "has the newer format version {version}, and this release reads up to {VERSION}: \
                 upgrade ngramkit"
            ));
        }
        let (offset, length) = (word_at(preamble, 16), word_at(preamble, 24));
        if length > file.len() as u64 {
            return Err(format!("is cut off: it has {} of {length} bytes; {REMEDY}", file.len()));
        }
        let header = file
            .get(offset as usize..)
            .filter(|bytes| version == VERSION && bytes.len() <= HEADER_LIMIT)
            .filter(|bytes| length == file.len() as u64 && checksum(preamble, bytes) == stored)
            .and_then(|bytes| bincode::serde::decode_from_slice(bytes, encoding()).ok())
            .map(|(header, _)| header)
            .filter(|header: &Header| header.is_consistent(offset))
            .ok_or_else(|| format!("is damaged in its header: {REMEDY}"))?;
        if header.settings.tokenizer_version > ngram_text::TOKENIZER_VERSION {
            return Err("was built with a newer tokenizer: upgrade ngramkit".into());
        }
        Ok(header)
    }

    pub(crate) fn section_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.sections.iter().scan(PREAMBLE_BYTES, |end, section| {
            let start = *end;
            *end = start.saturating_add(section.bytes as usize);
            Some(start..*end)
        })
    }

    fn is_consistent(&self, offset: u64) -> bool {
        let (order, totals) = (self.settings.order.get(), &self.totals);
        let predicted = u64::from(totals.root.children);
        self.levels.len() == order
            && self.columns.len() == order
            && [0, order].contains(&self.settings.prune.len())
            && self.sections.len() == VOCABULARY_SECTIONS + 2 * order
            && self.section_ranges().last().is_some_and(|range| range.end as u64 == offset)
            && (1..=MAX_WORDS).contains(&self.words)
            && (1..=2).contains(&predicted.wrapping_sub(self.words.into()))
            && self.levels[0].nodes == predicted + 1
            && self.levels.is_sorted_by_key(|level| level.nodes == 0)
            && (1..=totals.tokens).contains(&totals.units)
            && totals.tokens <= MAX_TOKENS
    }
}

/// Says what a file without the magic bytes is.
fn describe_foreign(file: &[u8]) -> &'static str {
    let start = &file[..file.len().min(1024)];
    let compressed: [&[u8]; 4] = [b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"];
    if file.is_empty() {
        "is empty, not a model: build one with ngram-build"
    } else if start.split(|&byte| byte == b'\n').any(|line| line.trim_ascii() == b"\\data\\") {
        "is an ARPA file, not an ngramkit model: build one from the corpus with ngram-build"
    } else if start.starts_with(b"mmap lm ") {
        "is a KenLM binary, not an ngramkit model: build one from the corpus with ngram-build"
    } else if compressed.iter().any(|magic| start.starts_with(magic)) {
        "is a compressed file, not a model: unpack it if it holds one, or give it to ngram-build"
    } else if start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace()) {
        "is a text file, not a model: build one from it with ngram-build"
    } else {
        "is not an ngramkit model, or its first bytes are damaged: build one with ngram-build"
    }
}
