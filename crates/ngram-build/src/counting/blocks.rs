//! Encoding a level. In: each job's nodes, sorted. Out: blocks.
//!
//! Blocks start at fixed positions in the level, so that the file does not depend on the jobs.
//! A job encodes the blocks that lie wholly within it. Those that span jobs are joined afterwards.

use ngram_core::Settings;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::format::{BLOCK_NODES, BlockEncoder, Extent, LevelCounts, NodeData};

use crate::error::Result;
use crate::output::Output;
use crate::store::{PageStore, StreamReader, StreamWriter};

/// Encodes one job's part of a level.
pub(crate) struct PartEncoder<'a> {
    prune_threshold: u64,
    encoder: BlockEncoder,
    block: Box<[NodeData; BLOCK_NODES]>,
    /// This job's nodes in `block`. The start is 0, except in a block that an earlier job began.
    block_start: usize,
    block_end: usize,
    /// Whether pruning has dropped a first child, and all its siblings so far.
    lacks_first_child: bool,
    outline: PartOutline,
    extents: StreamWriter<'a, Extent>,
    bytes: StreamWriter<'a, u8>,
}

/// One job's part of a level.
pub(crate) struct LevelPart<'a> {
    pub(crate) outline: PartOutline,
    /// What the level's directory needs of each whole block.
    pub(crate) extents: StreamReader<'a, Extent>,
    /// The whole blocks.
    pub(crate) bytes: StreamReader<'a, u8>,
}

/// What it takes to fit a part between its neighbours.
#[derive(Default)]
pub(crate) struct PartOutline {
    /// The nodes that complete a block which an earlier job began.
    pub(crate) leading_nodes: Vec<NodeData>,
    /// The sum of the whole blocks.
    pub(crate) extent: Extent,
    /// The nodes after the last block that is complete.
    pub(crate) trailing_nodes: Vec<NodeData>,
}

impl<'a> PartEncoder<'a> {
    /// An encoder for n-grams of `ngram_order` tokens, after the `nodes_before` of earlier jobs.
    pub(crate) fn new(
        store: &'a PageStore<'a>,
        settings: &Settings,
        ngram_order: usize,
        nodes_before: u64,
    ) -> Self {
        let block_start = (nodes_before % BLOCK_NODES as u64) as usize;
        PartEncoder {
            prune_threshold: settings.threshold(ngram_order),
            encoder: BlockEncoder::new(settings, ngram_order),
            block: Box::new([NodeData::default(); BLOCK_NODES]),
            block_start,
            block_end: block_start,
            lacks_first_child: false,
            outline: PartOutline::default(),
            extents: StreamWriter::new(store),
            bytes: StreamWriter::new(store),
        }
    }

    /// For a caller that has already chosen the nodes to keep.
    pub(crate) fn without_pruning(self) -> Self {
        PartEncoder { prune_threshold: 0, ..self }
    }

    /// Adds those of `nodes` that are not pruned. To spare a branch, a pruned node is written too,
    /// and then overwritten by the next.
    #[inline(always)]
    pub(crate) fn extend(&mut self, nodes: impl IntoIterator<Item = NodeData>) -> Result<()> {
        let PartEncoder { prune_threshold, mut block_end, mut lacks_first_child, .. } = *self;
        for node in nodes {
            let is_kept = node.count > prune_threshold;
            let is_first_child = node.is_first_child | lacks_first_child;
            lacks_first_child = is_first_child & !is_kept;
            self.block[block_end % BLOCK_NODES] = NodeData { is_first_child, ..node };
            block_end += usize::from(is_kept);
            if block_end == BLOCK_NODES {
                block_end = 0;
                self.end_block()?;
            }
        }
        self.block_end = block_end;
        self.lacks_first_child = lacks_first_child;
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<LevelPart<'a>> {
        self.outline.trailing_nodes = self.block[self.block_start..self.block_end].to_vec();
        Ok(LevelPart {
            outline: self.outline,
            extents: self.extents.finish()?,
            bytes: self.bytes.finish()?,
        })
    }

    #[cold]
    fn end_block(&mut self) -> Result<()> {
        if self.block_start > 0 {
            self.outline.leading_nodes = self.block[self.block_start..].to_vec();
            self.block_start = 0;
            return Ok(());
        }
        let (extent, bytes) = accelerated(
            #[inline(always)]
            || self.encoder.encode(&*self.block),
        );
        self.outline.extent.absorb(&extent);
        self.extents.push(extent)?;
        self.bytes.extend(bytes)
    }
}

/// A block that no job encoded, because it spans several or is the short last one.
pub(crate) struct JoinedBlock {
    pub(crate) extent: Extent,
    pub(crate) bytes: Vec<u8>,
}

/// What a level has beside the whole blocks of its parts.
pub(crate) struct LevelJoints {
    /// For each part, the block that its leading nodes complete, if it has any.
    pub(crate) before_part: Vec<Option<JoinedBlock>>,
    pub(crate) last_block: JoinedBlock,
    /// The sum of all blocks of the level.
    pub(crate) extent: Extent,
}

impl LevelJoints {
    pub(crate) fn new<'p>(
        settings: &Settings,
        ngram_order: usize,
        parts: impl Iterator<Item = &'p PartOutline>,
    ) -> LevelJoints {
        let mut encoder = BlockEncoder::new(settings, ngram_order);
        let mut encode = |nodes: Vec<NodeData>| {
            let (extent, bytes) = encoder.encode(&nodes);
            JoinedBlock { extent, bytes: bytes.to_vec() }
        };
        let mut loose_nodes = Vec::new();
        let mut before_part = Vec::new();
        let mut extent = Extent::default();
        for part in parts {
            loose_nodes.extend(&part.leading_nodes);
            let is_complete = loose_nodes.len() == BLOCK_NODES;
            before_part.push(is_complete.then(|| encode(std::mem::take(&mut loose_nodes))));
            loose_nodes.extend(&part.trailing_nodes);
            extent.absorb(&part.extent);
        }
        let last_block = encode(loose_nodes);
        for block in before_part.iter().flatten().chain([&last_block]) {
            extent.absorb(&block.extent);
        }
        LevelJoints { before_part, last_block, extent }
    }
}

/// A level that is ready to be written.
pub(crate) struct EncodedLevel<'a> {
    pub(crate) ngram_order: usize,
    pub(crate) counts: LevelCounts,
    pub(crate) parts: Vec<LevelPart<'a>>,
}

impl EncodedLevel<'_> {
    /// Writes the level's directory, and then its blocks.
    pub(crate) fn write(self, settings: &Settings, output: &mut Output) -> Result<()> {
        let outlines = self.parts.iter().map(|part| &part.outline);
        let joints = LevelJoints::new(settings, self.ngram_order, outlines);
        let (part_extents, part_bytes): (Vec<_>, Vec<_>) =
            self.parts.into_iter().map(|part| (part.extents, part.bytes)).unzip();
        let (writer, failed) = output.writer();
        let mut level = writer.level(self.counts, joints.extent);

        for (joined, extents) in joints.before_part.iter().zip(part_extents) {
            joined.iter().try_for_each(|block| level.row(&block.extent)).map_err(failed)?;
            extents.for_each_page(|extents| {
                extents.iter().try_for_each(|extent| level.row(extent)).map_err(failed)
            })?;
        }
        level.row(&joints.last_block.extent).and_then(|()| level.end_rows()).map_err(failed)?;

        for (joined, bytes) in joints.before_part.iter().zip(part_bytes) {
            joined.iter().try_for_each(|block| level.blocks(&block.bytes)).map_err(failed)?;
            bytes.for_each_page(|bytes| level.blocks(bytes).map_err(failed))?;
        }
        level.blocks(&joints.last_block.bytes).and_then(|()| level.finish()).map_err(failed)?;
        output.start_syncing();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ngram_core::Order;
    use ngram_core::raw::format::{Continuations, ModelWriter};
    use ngram_core::text::TextSettings;

    use super::*;
    use crate::memory::{MemoryBudget, TokenizerMemory};
    use crate::store::PageMemory;

    /// Encoding so many nodes takes too long, so the first job's blocks are copies of one.
    #[test]
    fn jobs_are_joined_and_laid_out_past_2_to_the_32_nodes() {
        let folder = tempfile::tempdir().unwrap();
        let budget = MemoryBudget::new(Some(32 << 20), 1, false, TokenizerMemory::default());
        let mut memory = PageMemory::new(budget.unwrap());
        let store = &PageStore::new(&mut memory, folder.path()).unwrap();
        let settings = Settings::complete(Order::new(2).unwrap(), TextSettings::default());
        let continuations = Continuations { children: 1, adjusted_total: 1, ..Default::default() };
        let node =
            NodeData { key: 999, is_first_child: true, count: 1, adjusted: 1, continuations };
        let encode = |nodes_before: u64, nodes: usize| {
            let mut encoder = PartEncoder::new(store, &settings, 1, nodes_before);
            encoder.extend(vec![node; nodes]).unwrap();
            encoder.finish().unwrap()
        };
        let mut first = encode(0, BLOCK_NODES + 100);
        let block_bytes = first.bytes.len();
        let blocks = (1 << 32) / BLOCK_NODES as u64;
        for _ in 0..blocks.ilog2() {
            let half = first.outline.extent;
            first.outline.extent.absorb(&half);
        }
        let second = encode((1 << 32) + 100, 28 + 5);
        let joints = LevelJoints::new(&settings, 1, [&first.outline, &second.outline].into_iter());
        let joined = joints.before_part[1].as_ref().unwrap();
        assert_eq!(joined.bytes.len() as u64, block_bytes);

        let mut writer = ModelWriter::new(std::io::sink(), settings, ["a"].into_iter()).unwrap();
        let counts = LevelCounts { nodes: (1 << 32) + 133, ..LevelCounts::default() };
        let mut level = writer.level(counts, joints.extent);
        let (rows_gap, _) = level.skip_rows(blocks, &first.outline.extent);
        level.row(&joined.extent).unwrap();
        let (last_row_gap, mut rows) = level.skip_rows(1, &joints.last_block.extent);
        let last_row = rows.encode(&joints.last_block.extent, &mut [0; _]).to_vec();
        assert_eq!(last_row_gap.start - rows_gap.start, (blocks + 1) * last_row.len() as u64);
        // A row ends with the children of all earlier nodes, which here take 33 bits.
        let bits = last_row.iter().rev().fold(0u128, |bits, &byte| bits << 8 | u128::from(byte));
        assert_eq!(bits >> (bits.ilog2() - 32), (1 << 32) + BLOCK_NODES as u128);
        level.end_rows().unwrap();
        let blocks_gap = level.skip_blocks(&first.outline.extent);
        assert_eq!(blocks_gap.end - blocks_gap.start, blocks * block_bytes);
        assert!(blocks_gap.end > 1 << 32);
    }
}
