//! The header of format version 1, which is only read. Its records must never change.

use ngram_text::{TextSettings, Tokens, Unit};
use serde::{Deserialize, Serialize};

use super::{Header, LevelCounts, LevelHeader, Refusal, Totals, VocabularySize, read_record};
use crate::format::checksums::Checksums;
use crate::format::preamble::PREAMBLE_BYTES;
use crate::format::region::PADDING;
use crate::format::section::{Section, Tag};
use crate::format::{Continuations, LevelShape};
use crate::{CountOfCounts, ModelKind, Order, Settings};

const TOKENS: [Tokens; 5] =
    [Tokens::Prose, Tokens::Words, Tokens::WordPunct, Tokens::Space, Tokens::Chars];
const UNITS: [Unit; 3] = [Unit::Sentence, Unit::Line, Unit::Document];

#[derive(Deserialize)]
struct HeaderRecord {
    order: u8,
    /// A position in [`TOKENS`].
    tokens: u32,
    lowercase: bool,
    /// A position in [`UNITS`].
    unit: u32,
    tokenizer_version: u32,
    prune: Vec<u64>,
    max_vocab: Option<u32>,
    totals: TotalsRecord,
    words: u32,
    text_bytes: u64,
    levels: Vec<LevelCountsRecord>,
    columns: Vec<[u8; 6]>,
    sections: Vec<SectionRecord>,
}

/// Version 2 has it too.
#[derive(Serialize, Deserialize)]
pub(super) struct TotalsRecord {
    tokens: u64,
    units: u64,
    root_children: u32,
    root_raw_classes: [u32; 2],
    root_adjusted_classes: [u32; 2],
    root_adjusted_total: u64,
}

/// Version 2 has it too.
#[derive(Serialize, Deserialize)]
pub(super) struct LevelCountsRecord {
    nodes: u64,
    raw_count_of_counts: [u64; 4],
    adjusted_count_of_counts: [u64; 4],
}

/// Each section begins where the one before it ends, and is known by its position in the list.
#[derive(Deserialize)]
struct SectionRecord {
    bytes: u64,
    checksum: u32,
}

/// Reads a header that lies at `offset` in its file.
pub(super) fn decode(bytes: &[u8], offset: u64) -> Result<(Header, Checksums), Refusal> {
    let record: HeaderRecord = read_record(bytes)?;
    if record.tokenizer_version != 1 {
        return Err(Refusal::Damaged);
    }
    let order = Order::new(record.order.into()).ok_or(Refusal::Damaged)?;
    let tokens = *TOKENS.get(record.tokens as usize).ok_or(Refusal::Damaged)?;
    let unit = *UNITS.get(record.unit as usize).ok_or(Refusal::Damaged)?;
    let sections = tag_sections(&record.sections, order).ok_or(Refusal::Damaged)?;
    let section_checksums = sections.iter().zip(&record.sections);
    let checksums = Checksums::BySection(
        section_checksums
            .map(|(section, record)| (section.range.clone(), record.checksum))
            .collect(),
    );
    let settings = Settings {
        order,
        text: TextSettings::version_1(tokens, record.lowercase, unit).into(),
        prune: record.prune,
        max_vocab: record.max_vocab,
        has_fixed_vocabulary: false,
    };
    let levels = record.levels.into_iter().zip(record.columns).zip(1..);
    let levels = levels.map(|((counts, columns), ngram_length)| LevelHeader {
        counts: counts.into(),
        columns,
        shape: LevelShape::of(&settings, ngram_length),
    });
    let header = Header {
        kind: ModelKind::Counts,
        levels: levels.collect(),
        settings,
        totals: record.totals.into(),
        vocabulary: VocabularySize {
            words: record.words,
            unseen_words: 0,
            text_bytes: record.text_bytes,
        },
        sections,
    };
    if header.sections_end() == offset { Ok((header, checksums)) } else { Err(Refusal::Damaged) }
}

/// The vocabulary's three sections come first, and then two for each level.
fn tag_sections(records: &[SectionRecord], order: Order) -> Option<Vec<Section>> {
    let mut names = vec![(Tag::WORD_TEXT, 0), (Tag::WORD_ENDS, 0), (Tag::WORD_TABLE, 0)];
    for level in 1..=order.get() {
        names.extend([(Tag::DIRECTORY, level), (Tag::BLOCKS, level)]);
    }
    if names.len() != records.len() {
        return None;
    }
    let mut sections = Vec::new();
    let mut start = PREAMBLE_BYTES as u64;
    for ((tag, level), record) in names.into_iter().zip(records) {
        let end = start.checked_add(record.bytes)?;
        let content_bytes = record.bytes.checked_sub(PADDING as u64)?;
        sections.push(Section { tag, level, range: start..end, content_bytes });
        start = end;
    }
    Some(sections)
}

impl From<TotalsRecord> for Totals {
    fn from(record: TotalsRecord) -> Totals {
        let root = Continuations {
            children: record.root_children,
            raw: record.root_raw_classes,
            adjusted: record.root_adjusted_classes,
            adjusted_total: record.root_adjusted_total,
        };
        Totals { tokens: record.tokens, units: record.units, root }
    }
}

impl From<Totals> for TotalsRecord {
    fn from(totals: Totals) -> TotalsRecord {
        TotalsRecord {
            tokens: totals.tokens,
            units: totals.units,
            root_children: totals.root.children,
            root_raw_classes: totals.root.raw,
            root_adjusted_classes: totals.root.adjusted,
            root_adjusted_total: totals.root.adjusted_total,
        }
    }
}

impl From<LevelCountsRecord> for LevelCounts {
    fn from(record: LevelCountsRecord) -> LevelCounts {
        LevelCounts {
            nodes: record.nodes,
            raw: CountOfCounts(record.raw_count_of_counts),
            adjusted: CountOfCounts(record.adjusted_count_of_counts),
        }
    }
}

impl From<LevelCounts> for LevelCountsRecord {
    fn from(counts: LevelCounts) -> LevelCountsRecord {
        LevelCountsRecord {
            nodes: counts.nodes,
            raw_count_of_counts: counts.raw.0,
            adjusted_count_of_counts: counts.adjusted.0,
        }
    }
}
