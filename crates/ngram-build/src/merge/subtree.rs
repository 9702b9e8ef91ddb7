//! Following keys down from the words of one range.

use std::ops::Range;

use ngram_core::Model;
use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::parallel::ordered;
use ngram_core::raw::{Children, Level, Node, Stored};

use super::mapped::Mapped;
use super::walk::{Visitor, spans, walk};
use crate::error::Result;
use crate::plan::Plan;

/// The n-grams under a range of words, as a pass of a merge needs them.
pub(super) trait Subtree {
    /// Where an n-gram's children are.
    type Place: Copy + Default;

    fn root(&self, word: u32) -> Self::Place;

    /// Moves each of `places` to its child at the position in `keys`, a node of the level at
    /// `depth`, and puts that child's key there.
    fn descend(&self, depth: usize, places: &mut [Self::Place], keys: &mut [u32]);
}

/// The model itself serves where a [`Table`] would not fit.
impl Subtree for &[Level] {
    type Place = Children;

    #[inline(always)]
    fn root(&self, word: u32) -> Children {
        self[0].entry(Node(word.into())).children()
    }

    #[inline(always)]
    fn descend(&self, depth: usize, places: &mut [Children], keys: &mut [u32]) {
        let level = &self[depth];
        level.prefetch_entries(places.iter().zip(&*keys).map(|(place, &key)| place.at(key)));
        for (place, key) in places.iter_mut().zip(keys) {
            let node = place.at(*key);
            (*key, *place) = (level.key(*place, node), level.entry(node).children());
        }
    }
}

/// A subtree decoded into plain arrays, in which a step is one load.
pub(super) struct Table<'m> {
    /// The levels, one after the other.
    nodes: &'m mut [TableNode],
    first_word: u32,
    depth: usize,
}

/// A node's key, and the index of its first child.
pub(crate) type TableNode = [u32; 2];

impl<'m> Table<'m> {
    pub(super) fn new(memory: &'m mut [TableNode]) -> Self {
        let len = memory.len().min(u32::MAX as usize);
        Table { nodes: &mut memory[..len], first_word: 0, depth: 0 }
    }

    /// The first levels under all words, in room taken from `memory`: all that keys lead through, or
    /// else as many as leave half of it for the passes.
    pub(super) fn of_first_levels(
        memory: &mut &'m mut [TableNode],
        readers: &mut [Mapped<'_>],
        plan: &Plan,
    ) -> Result<Self> {
        let words = |job: &Range<usize>| plan.ranges[job.start].start..plan.ranges[job.end - 1].end;
        // No key leads through the start marker, which is the last job.
        let parts: Vec<_> = plan.jobs[..plan.jobs.len() - 1].iter().map(words).collect();
        let (model, most) = (readers[0].model, readers[0].model.order().get() - 1);
        let lengths = lengths(model, most, &(0..plan.start()))?;
        let nodes = |depth| lengths[..depth].iter().sum::<usize>();
        let room = memory.len().min(u32::MAX as usize);
        let fits = |&depth: &usize| nodes(depth) <= if depth == most { room } else { room / 2 };
        let Some(depth) = (2..=most).rfind(fits) else { return Ok(Table::new(&mut [])) };
        let mut table = Table::new(memory.split_off_mut(..nodes(depth)).expect("it fits"));
        table.fill(readers, depth, &parts).map(|_fits| table)
    }

    /// The levels that it holds.
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    /// Decodes the first `depth` levels under `parts`, which are adjacent ranges of words, on a thread
    /// for each of `readers`. It is false if they do not fit.
    pub(super) fn fill(
        &mut self,
        readers: &mut [Mapped<'_>],
        depth: usize,
        parts: &[Range<u32>],
    ) -> Result<bool> {
        let (model, words) = (readers[0].model, parts[0].start..parts[parts.len() - 1].end);
        let lengths = |words| lengths(model, depth, words);
        let (mut free, mut levels, mut end) = (&mut *self.nodes, Vec::new(), 0);
        for length in lengths(&words)? {
            let Some(nodes) = free.split_off_mut(..length) else { return Ok(false) };
            levels.push(Stretch { nodes, first: end });
            end += length as u32;
        }
        let parts = parts.iter().map(|words| {
            let own = levels.iter_mut().zip(lengths(words)?).map(|(level, len)| level.take(len));
            let own: Option<Vec<_>> = own.collect();
            Ok((words.clone(), own.ok_or_else(|| model.damaged("n-grams"))?))
        });
        let decode = |mapped: &mut Mapped<'_>, part: Result<(_, Vec<Stretch<'_>>)>| {
            let (words, levels) = part?;
            let children = levels[1..].iter().map(|level| level.first).chain([0]).collect();
            walk(model, depth, words, (), &mut Filler { mapped, levels, children })
        };
        ordered(parts, readers, usize::MAX, decode, |()| Ok(()))?;
        (self.first_word, self.depth) = (words.start, depth);
        Ok(true)
    }
}

/// How many nodes are under `words` in each of the first `depth` levels.
fn lengths(model: &Model, depth: usize, words: &Range<u32>) -> Result<Vec<usize>> {
    Ok(spans(model, depth, words)?.iter().map(|span| (span.end - span.start) as usize).collect())
}

/// Nodes of one level of a table that are still to be filled.
struct Stretch<'t> {
    nodes: &'t mut [TableNode],
    /// The index of the first in the table.
    first: u32,
}

impl<'t> Stretch<'t> {
    fn take(&mut self, len: usize) -> Option<Stretch<'t>> {
        let taken = Stretch { nodes: self.nodes.split_off_mut(..len)?, first: self.first };
        self.first += len as u32;
        Some(taken)
    }
}

struct Filler<'f> {
    mapped: &'f Mapped<'f>,
    levels: Vec<Stretch<'f>>,
    /// For each level, the first child of its next node.
    children: Vec<u32>,
}

impl Visitor for Filler<'_> {
    type Heirloom = ();

    fn visit(&mut self, depth: usize, nodes: &mut [(Stored, ())]) -> Result<()> {
        let slots = self.levels[depth].take(nodes.len()).ok_or_else(|| self.mapped.damaged())?;
        let mut child = self.children[depth];
        for (slot, (node, ())) in slots.nodes.iter_mut().zip(&*nodes) {
            *slot = [node.key, child];
            child = child.wrapping_add(node.children);
        }
        self.children[depth] = child;
        self.mapped.pause(nodes.len())
    }
}

impl Subtree for &Table<'_> {
    type Place = u32;

    #[inline(always)]
    fn root(&self, word: u32) -> u32 {
        self.nodes.get(word.wrapping_sub(self.first_word) as usize).map_or(0, |node| node[1])
    }

    #[inline(always)]
    fn descend(&self, _: usize, places: &mut [u32], keys: &mut [u32]) {
        let nodes = &*self.nodes;
        for (place, key) in places.iter().zip(&*keys) {
            prefetch(nodes.as_ptr().wrapping_add(place.wrapping_add(*key) as usize));
        }
        for (place, key) in places.iter_mut().zip(keys) {
            [*key, *place] =
                nodes.get(place.wrapping_add(*key) as usize).copied().unwrap_or_default();
        }
    }
}
