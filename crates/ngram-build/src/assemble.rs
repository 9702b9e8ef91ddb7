//! Encoding a level. In: each job's k-grams and their continuations, both sorted. Out: blocks.
//!
//! Blocks start at fixed positions in the level, so that the file does not depend on the jobs.
//! A job encodes the blocks that lie wholly within it; those between jobs are joined on writing.

use std::hint::select_unpredictable;
use std::io::{Seek, Write};

use ngram_core::Settings;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::format::{
    BLOCK_NODES, BlockEncoder, Continuations, Extent, LevelCounts, ModelWriter, NodeData,
};

use crate::error::Result;
use crate::nodes::Waiting;
use crate::store::{Reader, Store, Writer};

pub(crate) struct Assembler<'a> {
    waiting: Waiting<'a>,
    threshold: u64,
    encoder: BlockEncoder,
    block: Box<[NodeData; BLOCK_NODES]>,
    /// The nodes of `block` are `first..len`; `first` is 0 but in a block begun by an earlier job.
    first: usize,
    len: usize,
    leading: Vec<NodeData>,
    total: Extent,
    extents: Writer<'a, Extent>,
    bytes: Writer<'a, u8>,
}

/// One job's part of a level.
pub(crate) struct Piece<'a> {
    leading: Vec<NodeData>,
    total: Extent,
    extents: Reader<'a, Extent>,
    bytes: Reader<'a, u8>,
    trailing: Vec<NodeData>,
}

impl<'a> Assembler<'a> {
    /// `before` is the number of nodes that earlier jobs keep in the level of `length` tokens.
    pub(crate) fn new(
        store: &'a Store<'a>,
        (settings, length): (&Settings, usize),
        waiting: Waiting<'a>,
        before: u64,
    ) -> Assembler<'a> {
        let first = (before % BLOCK_NODES as u64) as usize;
        Assembler {
            waiting,
            threshold: settings.threshold(length),
            encoder: BlockEncoder::new(settings, length),
            block: Box::new([NodeData::default(); BLOCK_NODES]),
            first,
            len: first,
            leading: Vec::new(),
            total: Extent::default(),
            extents: Writer::new(store),
            bytes: Writer::new(store),
        }
    }

    /// Gives the next nodes that do not end a unit their `continuations`.
    pub(crate) fn take(&mut self, continuations: &[Continuations]) -> Result<()> {
        let (none, mut used) = (Continuations::default(), 0);
        while let Some(next) = continuations.get(used) {
            let Some((node, ends_unit)) = self.waiting.next()? else { break };
            used += usize::from(!ends_unit);
            self.push(node, select_unpredictable(ends_unit, &none, next))?;
        }
        Ok(())
    }

    /// Encodes the nodes that are left, which have no continuations.
    pub(crate) fn finish(mut self) -> Result<Piece<'a>> {
        while let Some((node, _)) = self.waiting.next()? {
            self.push(node, &Continuations::default())?;
        }
        Ok(Piece {
            leading: self.leading,
            total: self.total,
            extents: self.extents.finish()?,
            bytes: self.bytes.finish()?,
            trailing: self.block[self.first..self.len].to_vec(),
        })
    }

    #[inline(always)]
    fn push(&mut self, node: NodeData, continuations: &Continuations) -> Result<()> {
        self.block[self.len] = NodeData { continuations: *continuations, ..node };
        self.len += usize::from(node.count > self.threshold);
        if self.len == BLOCK_NODES { self.end_block() } else { Ok(()) }
    }

    fn end_block(&mut self) -> Result<()> {
        self.len = 0;
        if self.first > 0 {
            self.leading = self.block[std::mem::take(&mut self.first)..].to_vec();
            return Ok(());
        }
        let (extent, bytes) = accelerated(
            #[inline(always)]
            || self.encoder.encode(&*self.block),
        );
        self.total.absorb(&extent);
        self.extents.push(extent)?;
        self.bytes.extend(bytes)
    }
}

/// Writes the level of `length` tokens from all jobs' pieces. `failed` wraps an output error.
pub(crate) fn write_level<W: Write + Seek>(
    (writer, counts): (&mut ModelWriter<W>, LevelCounts),
    (settings, length): (&Settings, usize),
    pieces: Vec<Piece<'_>>,
    failed: impl Fn(std::io::Error) -> crate::Error + Copy,
) -> Result<()> {
    let mut encoder = BlockEncoder::new(settings, length);
    let mut total = Extent::default();
    let mut join = |shared: &mut Vec<NodeData>| {
        let (extent, bytes) = encoder.encode(&std::mem::take(shared));
        total.absorb(&extent);
        (extent, bytes.to_vec())
    };
    // The block that each piece completes, if any.
    let mut shared = Vec::new();
    let complete = |piece: &Piece<'_>| {
        shared.extend(&piece.leading);
        let joined = (shared.len() == BLOCK_NODES).then(|| join(&mut shared));
        shared.extend(&piece.trailing);
        joined
    };
    let joined: Vec<_> = pieces.iter().map(complete).collect();
    let last = join(&mut shared);
    pieces.iter().for_each(|piece| total.absorb(&piece.total));

    let mut level = writer.level(counts, total);
    let (extents, bytes): (Vec<_>, Vec<_>) =
        pieces.into_iter().map(|piece| (piece.extents, piece.bytes)).unzip();
    for (joined, own) in joined.iter().zip(extents) {
        joined.iter().try_for_each(|block| level.row(&block.0)).map_err(failed)?;
        own.for_each(|extents| {
            extents.iter().try_for_each(|extent| level.row(extent)).map_err(failed)
        })?;
    }
    level.row(&last.0).and_then(|()| level.end_rows()).map_err(failed)?;
    for (joined, own) in joined.iter().zip(bytes) {
        joined.iter().try_for_each(|block| level.blocks(&block.1)).map_err(failed)?;
        own.for_each(|bytes| level.blocks(bytes).map_err(failed))?;
    }
    level.blocks(&last.1).and_then(|()| level.finish()).map_err(failed)
}
