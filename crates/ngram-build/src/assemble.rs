//! Encoding a level. In: each job's k-grams and their continuations, both sorted. Out: blocks.
//!
//! Blocks start at fixed positions in the level, so that the file does not depend on the jobs.
//! A job encodes the blocks that lie wholly within it; those between jobs are joined on writing.

use std::io::{Seek, Write};

use ngram_core::Settings;
use ngram_core::cpu::accelerated;
use ngram_core::format::{BLOCK_NODES, BlockEncoder, Continuations, LevelWriter, NodeData};

use crate::error::Result;
use crate::nodes::Waiting;
use crate::store::{Reader, Store, Writer};

type Header = [u8; 64];

pub(crate) struct Assembler<'a> {
    waiting: Waiting<'a>,
    threshold: u64,
    encoder: BlockEncoder,
    block: Box<[NodeData; BLOCK_NODES]>,
    /// The nodes of `block` are `first..len`; `first` is 0 but in a block begun by an earlier job.
    first: usize,
    len: usize,
    leading: Vec<NodeData>,
    headers: Writer<'a, Header>,
    payloads: Writer<'a, u8>,
}

/// One job's part of a level.
pub(crate) struct Piece<'a> {
    leading: Vec<NodeData>,
    headers: Reader<'a, Header>,
    payloads: Reader<'a, u8>,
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
            headers: Writer::new(store),
            payloads: Writer::new(store),
        }
    }

    /// Gives the next nodes that do not end a unit their `continuations`.
    pub(crate) fn take(&mut self, continuations: &[Continuations]) -> Result<()> {
        let mut used = 0;
        while let Some(next) = continuations.get(used) {
            let Some((mut node, ends_unit)) = self.waiting.next()? else { break };
            node.continuations =
                *std::hint::select_unpredictable(ends_unit, &node.continuations, next);
            used += usize::from(!ends_unit);
            self.push(node)?;
        }
        Ok(())
    }

    /// Encodes the nodes that are left, which have no continuations.
    pub(crate) fn finish(mut self) -> Result<Piece<'a>> {
        while let Some((node, _)) = self.waiting.next()? {
            self.push(node)?;
        }
        Ok(Piece {
            leading: self.leading,
            headers: self.headers.finish()?,
            payloads: self.payloads.finish()?,
            trailing: self.block[self.first..self.len].to_vec(),
        })
    }

    #[inline(always)]
    fn push(&mut self, node: NodeData) -> Result<()> {
        self.block[self.len] = node;
        self.len += usize::from(node.count > self.threshold);
        if self.len == BLOCK_NODES { self.end_block() } else { Ok(()) }
    }

    fn end_block(&mut self) -> Result<()> {
        self.len = 0;
        if self.first > 0 {
            self.leading = self.block[std::mem::take(&mut self.first)..].to_vec();
            return Ok(());
        }
        let (header, payload) = accelerated(
            #[inline(always)]
            || self.encoder.encode(&*self.block),
        );
        self.headers.push(header)?;
        self.payloads.extend(payload)
    }
}

/// Writes the level of `length` tokens from all jobs' pieces. `failed` wraps an output error.
pub(crate) fn write_level<W: Write + Seek>(
    mut level: LevelWriter<'_, W>,
    (settings, length): (&Settings, usize),
    pieces: Vec<Piece<'_>>,
    failed: impl Fn(std::io::Error) -> crate::Error + Copy,
) -> Result<()> {
    let mut encoder = BlockEncoder::new(settings, length);
    let mut shared: Vec<NodeData> = Vec::new();
    let mut join = |shared: &mut Vec<NodeData>, level: &mut LevelWriter<'_, W>| {
        let (header, payload) = encoder.encode(shared);
        shared.clear();
        level.header(header).map(|()| payload.to_vec()).map_err(failed)
    };
    let mut payloads = Vec::new();
    for piece in pieces {
        shared.extend(piece.leading);
        let joined =
            if shared.len() == BLOCK_NODES { join(&mut shared, &mut level)? } else { Vec::new() };
        piece.headers.for_each(|headers| {
            headers.iter().try_for_each(|&header| level.header(header)).map_err(failed)
        })?;
        payloads.push((joined, piece.payloads));
        shared.extend(piece.trailing);
    }
    let last = if shared.is_empty() { Vec::new() } else { join(&mut shared, &mut level)? };
    level.end_headers().map_err(failed)?;
    for (joined, own) in payloads {
        level.payload(&joined).map_err(failed)?;
        own.for_each(|bytes| level.payload(bytes).map_err(failed))?;
    }
    level.payload(&last).and_then(|()| level.finish()).map_err(failed)
}
