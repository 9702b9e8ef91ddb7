//! What becomes of the n-grams that a pass counts. In: one job's k-grams, sorted. Out: the same in
//! a stream, to wait for their children, and what their contexts record of them.

use ngram_core::CountOfCounts;
use ngram_core::cpu::accelerated;
use ngram_core::format::{Continuations, NodeData};

use crate::assemble::Assembler;
use crate::error::Result;
use crate::store::{Reader, Store, Writer};

/// In the stream, a node is one word: the key, two flags, and two counts of this many
/// bits. The highest count means that both follow in words of their own.
const SHORT_BITS: u32 = 17;
const ESCAPE: u64 = (1 << SHORT_BITS) - 1;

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
    stream: Reader<'a, u64>,
    pub(crate) kept: u64,
}

impl Waiting<'_> {
    /// The next node, without its continuations, and whether it ends a unit and so has none.
    #[inline(always)]
    pub(crate) fn next(&mut self) -> Result<Option<(NodeData, bool)>> {
        let &[word] = self.stream.read(1)? else { return Ok(None) };
        let (mut count, mut adjusted) = (word & ESCAPE, word >> SHORT_BITS & ESCAPE);
        if count == ESCAPE {
            let &[long_count, long_adjusted] = self.stream.read(2)? else { return Ok(None) };
            (count, adjusted) = (long_count, long_adjusted);
        }
        let key = (word >> (2 * SHORT_BITS + 2)) as u32;
        let is_first_child = word >> (2 * SHORT_BITS + 1) & 1 == 1;
        let node = NodeData {
            key,
            is_first_child,
            count,
            adjusted,
            continuations: Continuations::default(),
        };
        Ok(Some((node, word >> (2 * SHORT_BITS) & 1 == 1)))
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
    stream: Writer<'a, u64>,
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
            open = std::hint::select_unpredictable(closes, Continuations::default(), open);
            let is_kept = node.count > self.threshold;
            let flags = u64::from(open.children == 0) << 1 | u64::from(node.ends_unit);
            open.add(node.count, node.adjusted, is_kept);
            self.kept += u64::from(is_kept);
            self.histograms[0][node.count.min(5) as usize] += 1;
            self.histograms[1][node.adjusted.min(5) as usize] += 1;
            let rest = (u64::from(node.key) << 2 | flags) << (2 * SHORT_BITS);
            if node.count < ESCAPE {
                self.stream.push(rest | node.adjusted << SHORT_BITS | node.count)?;
            } else {
                *self.stream.append(3)? = [rest | ESCAPE, node.count, node.adjusted];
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
        let waiting = Waiting { stream: self.stream.finish()?, kept: self.kept };
        Ok((waiting, Statistics { raw, adjusted, last_context: self.open }, self.parents))
    }
}
