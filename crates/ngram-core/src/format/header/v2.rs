//! The header of format version 2.
//!
//! It can grow without a new version: the kind, the settings and the sections all have names, and
//! a reader refuses one that it does not know, unless it is an optional section.

use std::collections::BTreeMap;
use std::str::FromStr;

use ngram_text::{TextSettings, TokenizerVersion};
use serde::{Deserialize, Serialize};

use super::v1::{LevelCountsRecord, TotalsRecord};
use super::{Header, LevelHeader, Refusal, VocabularySize, read_record, write_record};
use crate::format::LevelShape;
use crate::format::checksums::{Checksums, table_bytes};
use crate::format::hash::hash_bytes;
use crate::format::preamble::PREAMBLE_BYTES;
use crate::format::section::{Section, Tag};
use crate::format::writer::padded;
use crate::{ModelKind, Order, Settings};

const COUNTS: &str = "counts";
const PROBABILITIES: &str = "probabilities";

#[derive(Serialize, Deserialize)]
struct HeaderRecord {
    kind: String,
    /// Sorted by name.
    settings: BTreeMap<String, String>,
    totals: TotalsRecord,
    words: u32,
    unseen_words: u32,
    text_bytes: u64,
    levels: Vec<LevelRecord>,
    sections: Vec<SectionRecord>,
    /// The hash of the table of checksums, so that two models never have the same header.
    digest: u64,
}

#[derive(Serialize, Deserialize)]
struct LevelRecord {
    counts: LevelCountsRecord,
    columns: [u8; 6],
    regular_nodes_have_a_child: bool,
}

/// Each section begins where the padding of the one before it ends.
#[derive(Serialize, Deserialize)]
struct SectionRecord {
    tag: [u8; 4],
    level: u8,
    content_bytes: u64,
}

/// The header of a file whose sections are followed by `checksum_table`.
pub(crate) fn encode(header: &Header, checksum_table: &[u8]) -> Vec<u8> {
    let section_record = |section: &Section| SectionRecord {
        tag: section.tag.0,
        level: section.level as u8,
        content_bytes: section.content_bytes,
    };
    let level_record = |level: &LevelHeader| LevelRecord {
        counts: level.counts.into(),
        columns: level.columns,
        regular_nodes_have_a_child: level.shape.regular_children == 1,
    };
    write_record(&HeaderRecord {
        kind: match header.kind {
            ModelKind::Counts => COUNTS.into(),
            ModelKind::Probabilities => PROBABILITIES.into(),
        },
        settings: encode_settings(&header.settings),
        totals: header.totals.into(),
        words: header.vocabulary.words,
        unseen_words: header.vocabulary.unseen_words,
        text_bytes: header.vocabulary.text_bytes,
        levels: header.levels.iter().map(level_record).collect(),
        sections: header.sections.iter().map(section_record).collect(),
        digest: hash_bytes(checksum_table),
    })
}

/// What [`encode`] gave for a draft, now that its `checksum_table` is known.
pub(crate) fn with_checksum_table(header: &[u8], checksum_table: &[u8]) -> Option<Vec<u8>> {
    let draft: HeaderRecord = read_record(header).ok()?;
    Some(write_record(&HeaderRecord { digest: hash_bytes(checksum_table), ..draft }))
}

/// Reads a header that lies at `offset` in its file.
pub(super) fn decode(bytes: &[u8], offset: u64) -> Result<(Header, Checksums), Refusal> {
    // Another kind may have other fields, so the kind is read alone first.
    let kind = match &*read_record::<String>(bytes)? {
        COUNTS => ModelKind::Counts,
        PROBABILITIES => ModelKind::Probabilities,
        other => return Err(Refusal::Unknown(format!("a model of the kind {other:?}"))),
    };
    let record: HeaderRecord = read_record(bytes)?;
    let order = Order::new(record.levels.len()).ok_or(Refusal::Damaged)?;
    let level_header = |(level, ngram_length): (LevelRecord, usize)| LevelHeader {
        counts: level.counts.into(),
        columns: level.columns,
        shape: LevelShape {
            is_top: ngram_length == order.get(),
            has_counts: kind == ModelKind::Counts,
            regular_children: level.regular_nodes_have_a_child.into(),
        },
    };
    let header = Header {
        kind,
        settings: decode_settings(NamedSettings(record.settings), order)?,
        totals: record.totals.into(),
        vocabulary: VocabularySize {
            words: record.words,
            unseen_words: record.unseen_words,
            text_bytes: record.text_bytes,
        },
        levels: record.levels.into_iter().zip(1..).map(level_header).collect(),
        sections: place_sections(&record.sections, offset)?,
    };
    let table_offset = header.sections_end();
    if table_offset + table_bytes(table_offset) != offset {
        return Err(Refusal::Damaged);
    }
    Ok((header, Checksums::ByPage { table_offset }))
}

/// Works out where each section lies. All must end before `limit`.
fn place_sections(records: &[SectionRecord], limit: u64) -> Result<Vec<Section>, Refusal> {
    let mut sections = Vec::new();
    let mut start = PREAMBLE_BYTES as u64;
    for &SectionRecord { tag, level, content_bytes } in records {
        if content_bytes > limit.saturating_sub(start) {
            return Err(Refusal::Damaged);
        }
        let range = start..start + padded(content_bytes);
        start = range.end;
        sections.push(Section { tag: Tag(tag), level: level.into(), range, content_bytes });
    }
    Ok(sections)
}

fn encode_settings(settings: &Settings) -> BTreeMap<String, String> {
    // Spelled out, so that a new field cannot be left out of the file unnoticed.
    let Settings { order: _, text, prune, max_vocab, has_fixed_vocabulary } = settings;
    let TextSettings { tokens, lowercase, unit, line_ends, normalize, version } = **text;
    let thresholds: Vec<String> = prune.iter().map(u64::to_string).collect();
    let named = [
        ("tokens", Some(tokens.to_string())),
        ("lowercase", Some(lowercase.to_string())),
        ("unit", Some(unit.to_string())),
        ("line_ends", Some(line_ends.to_string())),
        ("tokenizer_version", Some(version.number().to_string())),
        ("normalize", normalize.map(|normalize| normalize.to_string())),
        ("prune", settings.is_pruned().then(|| thresholds.join(","))),
        ("max_vocab", max_vocab.map(|words| words.to_string())),
        ("fixed_vocabulary", has_fixed_vocabulary.then(|| true.to_string())),
    ];
    named.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}

fn decode_settings(mut named: NamedSettings, order: Order) -> Result<Settings, Refusal> {
    let version: u32 = named.require("tokenizer_version")?;
    let text = TextSettings {
        tokens: named.require("tokens")?,
        lowercase: named.require("lowercase")?,
        unit: named.require("unit")?,
        line_ends: named.require("line_ends")?,
        normalize: named.take("normalize")?,
        version: TokenizerVersion::from_number(version)
            .ok_or_else(|| Refusal::Unknown(format!("the newer tokenizer version {version}")))?,
    };
    let prune = match named.take::<String>("prune")? {
        Some(list) => list.split(',').map(str::parse).collect(),
        None => Ok(Vec::new()),
    };
    let settings = Settings {
        order,
        text: text.into(),
        prune: prune.map_err(|_| Refusal::Damaged)?,
        max_vocab: named.take("max_vocab")?,
        has_fixed_vocabulary: named.take("fixed_vocabulary")?.unwrap_or(false),
    };
    match named.0.into_keys().next() {
        Some(name) => Err(Refusal::Unknown(format!("the setting {name:?}"))),
        None => Ok(settings),
    }
}

/// The settings that have not been read yet.
struct NamedSettings(BTreeMap<String, String>);

impl NamedSettings {
    fn take<T: FromStr>(&mut self, name: &str) -> Result<Option<T>, Refusal> {
        let Some(value) = self.0.remove(name) else { return Ok(None) };
        let unknown = |_| Refusal::Unknown(format!("the value {value:?} for its {name}"));
        value.parse().map(Some).map_err(unknown)
    }

    fn require<T: FromStr>(&mut self, name: &str) -> Result<T, Refusal> {
        self.take(name)?.ok_or(Refusal::Damaged)
    }
}
