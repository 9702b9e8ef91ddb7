//! What tasks tell each other beside rows and blocks, in the forms in which it is saved.

use bytemuck::{Pod, Zeroable};
use ngram_core::CountOfCounts;
use ngram_core::raw::format::{Continuations, LevelCounts, NodeData};
use serde::{Deserialize, Serialize};

use crate::counting::nodes::PassTotals;
use crate::error::Result;
use crate::store::StreamWriter;
use crate::vocabulary::ReadingTotals;

/// The first stream of a task's result, if it has a summary. Summaries are JSON.
pub(super) const SUMMARY: usize = 0;

/// What a task found in its part of the inputs.
#[derive(Serialize, Deserialize)]
pub(super) struct PartSummary {
    pub(super) units: u64,
    pub(super) reading: ReadingTotals,
    pub(super) has_all_fingerprints: bool,
}

/// What is known once the words are ranked.
#[derive(Serialize, Deserialize)]
pub(super) struct CorpusSummary {
    pub(super) tokens: u64,
    pub(super) units: u64,
    pub(super) reading: ReadingTotals,
    pub(super) has_fingerprints: bool,
    /// Before the vocabulary is limited.
    pub(super) distinct_words: u64,
    pub(super) kept_words: usize,
    pub(super) unseen_words: usize,
    pub(super) max_range_rows: u64,
    pub(super) cache_bytes: u64,
    /// The tasks of each pass.
    pub(super) jobs: usize,
}

/// What is known once the model is laid out.
#[derive(Serialize, Deserialize)]
pub(super) struct LayoutSummary {
    pub(super) sections_end: u64,
    pub(super) draft_header: Vec<u8>,
    /// How much of the model each task writes.
    pub(super) stretch_bytes: u64,
}

impl LayoutSummary {
    pub(super) fn stretches(&self) -> usize {
        self.sections_end.div_ceil(self.stretch_bytes) as usize
    }
}

/// Appends a word to a list: its count, its length and its text. It may lie across pages.
pub(super) fn push_word(list: &mut StreamWriter<'_, u8>, word: &[u8], count: u64) -> Result<()> {
    list.extend(&count.to_le_bytes())?;
    list.extend(&(word.len() as u32).to_le_bytes())?;
    list.extend(word)
}

/// Takes the first word of such a list, with its count, if `list` has all of it.
pub(super) fn take_word<'l>(list: &mut &'l [u8]) -> Option<(&'l str, u64)> {
    let (&count, rest) = list.split_first_chunk()?;
    let (&length, rest) = rest.split_first_chunk()?;
    let (word, rest) = rest.split_at_checked(u32::from_le_bytes(length) as usize)?;
    *list = rest;
    Some((str::from_utf8(word).ok()?, u64::from_le_bytes(count)))
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ContinuationsRecord {
    adjusted_total: u64,
    children: u64,
    raw: [u32; 2],
    adjusted: [u32; 2],
}

impl From<Continuations> for ContinuationsRecord {
    fn from(Continuations { children, raw, adjusted, adjusted_total }: Continuations) -> Self {
        ContinuationsRecord { adjusted_total, children: children.into(), raw, adjusted }
    }
}

impl From<ContinuationsRecord> for Continuations {
    fn from(record: ContinuationsRecord) -> Self {
        let ContinuationsRecord { adjusted_total, children, raw, adjusted } = record;
        Continuations { children: children as u32, raw, adjusted, adjusted_total }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct NodeRecord {
    key: u32,
    is_first_child: u32,
    count: u64,
    adjusted: u64,
    continuations: ContinuationsRecord,
}

impl From<NodeData> for NodeRecord {
    fn from(NodeData { key, is_first_child, count, adjusted, continuations }: NodeData) -> Self {
        let is_first_child = is_first_child.into();
        NodeRecord { key, is_first_child, count, adjusted, continuations: continuations.into() }
    }
}

impl From<NodeRecord> for NodeData {
    fn from(
        NodeRecord { key, is_first_child, count, adjusted, continuations }: NodeRecord,
    ) -> Self {
        let is_first_child = is_first_child != 0;
        NodeData { key, is_first_child, count, adjusted, continuations: continuations.into() }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TotalsRecord {
    nodes: u64,
    raw: [u64; 4],
    adjusted: [u64; 4],
    root: ContinuationsRecord,
}

impl From<PassTotals> for TotalsRecord {
    fn from(PassTotals { level, root }: PassTotals) -> Self {
        let LevelCounts { nodes, raw, adjusted } = level;
        TotalsRecord { nodes, raw: raw.0, adjusted: adjusted.0, root: root.into() }
    }
}

impl From<TotalsRecord> for PassTotals {
    fn from(TotalsRecord { nodes, raw, adjusted, root }: TotalsRecord) -> Self {
        let level =
            LevelCounts { nodes, raw: CountOfCounts(raw), adjusted: CountOfCounts(adjusted) };
        PassTotals { level, root: root.into() }
    }
}
