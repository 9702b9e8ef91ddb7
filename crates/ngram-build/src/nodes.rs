//! What becomes of the n-grams that a pass counts. In: one job's k-grams, sorted. Out: the same in
//! a stream, to wait for their children, and what their contexts record of them.

use std::hint::select_unpredictable;

use ngram_core::CountOfCounts;
use ngram_core::raw::cpu::accelerated;
use ngram_core::raw::format::{Continuations, NodeData};

use crate::assemble::Assembler;
use crate::error::Result;
use crate::store::{Reader, Store, Writer};

// In the stream, a node is a word with its key and these flags. One seen more than once has a
// second word with its two counts, or with 0 if they follow in two words each.
const ENDS_UNIT: u32 = 1;
const FIRST_CHILD: u32 = 2;
const REPEATED: u32 = 4;
const KEY_SHIFT: u32 = 3;

/// An n-gram with all its rows counted.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counted {
    pub(crate) count: u64,
    pub(crate) adjusted: u64,
    /// The same for siblings, and for no others.
    pub(crate) parent: u64,
    pub(crate) key: u32,
    pub(crate) ends_unit: bool,
}

/// One job's n-grams, pruned ones too, waiting for the next pass.
pub(crate) struct Waiting<'a> {
    stream: Reader<'a, u32>,
    /// What is left of the current page is `page[at..]`, less a last word that is padding.
    page: Vec<u32>,
    at: usize,
    pub(crate) kept: u64,
}

impl Waiting<'_> {
    /// The next node, without its continuations, and whether it ends a unit and so has none.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Result<Option<(NodeData, bool)>> {
        if self.at + 1 >= self.page.len() {
            self.turn_page()?;
        }
        let Some(&[word, counts]) = self.page[self.at..].first_chunk() else { return Ok(None) };
        let counts = select_unpredictable(word & REPEATED != 0, counts, 1 << 16 | 1);
        self.at += 1 + usize::from(word & REPEATED != 0);
        let [count, adjusted] = if counts == 0 {
            self.at += 4;
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&self.page[self.at - 4..self.at]))
        } else {
            [u64::from(counts as u16), u64::from(counts >> 16)]
        };
        let (key, is_first_child) = (word >> KEY_SHIFT, word & FIRST_CHILD != 0);
        let node = NodeData {
            key,
            is_first_child,
            count,
            adjusted,
            continuations: Continuations::default(),
        };
        Ok(Some((node, word & ENDS_UNIT != 0)))
    }

    #[cold]
    fn turn_page(&mut self) -> Result<()> {
        (self.page, self.at) = ([self.stream.read(usize::MAX)?, &[0]].concat(), 0);
        Ok(())
    }
}

/// What a job found, beside its n-grams.
#[derive(Default)]
pub(crate) struct Statistics {
    pub(crate) raw: CountOfCounts,
    pub(crate) adjusted: CountOfCounts,
    /// Of the last context; at the first level that is all of the job's words.
    pub(crate) last_context: Continuations,
}

pub(crate) struct NodeSink<'a> {
    stream: Writer<'a, u32>,
    threshold: u64,
    kept: u64,
    /// The n-grams with each count up to 4, then all others; raw and adjusted.
    histograms: [[u64; 8]; 2],
    parent: u64,
    open: Continuations,
    closed: Vec<Continuations>,
    /// Takes the continuations of the level below, if there is one.
    parents: Option<Assembler<'a>>,
}

impl<'a> NodeSink<'a> {
    pub(crate) fn new(
        store: &'a Store<'a>,
        threshold: u64,
        parents: Option<Assembler<'a>>,
    ) -> Self {
        NodeSink {
            stream: Writer::new(store),
            threshold,
            kept: 0,
            histograms: Default::default(),
            parent: 0,
            open: Continuations::default(),
            closed: Vec::new(),
            parents,
        }
    }

    pub(crate) fn take(&mut self, nodes: &[Counted]) -> Result<()> {
        if let (0, Some(first)) = (self.stream.len(), nodes.first()) {
            self.parent = first.parent;
        }
        self.closed.resize(self.closed.len().max(nodes.len()), Continuations::default());
        let closed = accelerated(
            #[inline(always)]
            || self.count(nodes),
        )?;
        self.parents.as_mut().map_or(Ok(()), |parents| parents.take(&self.closed[..closed]))
    }

    /// Stores `nodes`, and returns how many contexts they close.
    #[inline(always)]
    fn count(&mut self, nodes: &[Counted]) -> Result<usize> {
        let (mut open, mut parent, mut closed) = (self.open, self.parent, 0);
        for node in nodes {
            let closes = node.parent != parent;
            self.closed[closed] = open;
            closed += usize::from(closes);
            parent = node.parent;
            open = select_unpredictable(closes, Continuations::default(), open);
            let is_kept = node.count > self.threshold;
            let flags = (u32::from(open.children == 0) * FIRST_CHILD)
                | (u32::from(node.ends_unit) * ENDS_UNIT);
            open.add(node.count, node.adjusted, is_kept);
            self.kept += u64::from(is_kept);
            self.histograms[0][node.count.min(5) as usize] += 1;
            self.histograms[1][node.adjusted.min(5) as usize] += 1;
            let word = node.key << KEY_SHIFT | flags | (u32::from(node.count > 1) * REPEATED);
            if node.count <= u16::MAX.into() {
                let counts = (node.adjusted << 16 | node.count) as u32;
                self.stream.append(1 + usize::from(node.count > 1), [word, counts])?;
            } else {
                let [a, b, c, d] = bytemuck::cast([node.count, node.adjusted]);
                self.stream.append(6, [word, 0, a, b, c, d])?;
            }
        }
        (self.open, self.parent) = (open, parent);
        Ok(closed)
    }

    pub(crate) fn finish(mut self) -> Result<(Waiting<'a>, Statistics, Option<Assembler<'a>>)> {
        if let Some(parents) = self.parents.as_mut().filter(|_| self.stream.len() > 0) {
            parents.take(&[self.open])?;
        }
        let [raw, adjusted] =
            self.histograms.map(|counts| CountOfCounts([1, 2, 3, 4].map(|count| counts[count])));
        let waiting =
            Waiting { stream: self.stream.finish()?, page: Vec::new(), at: 0, kept: self.kept };
        Ok((waiting, Statistics { raw, adjusted, last_context: self.open }, self.parents))
    }
}
