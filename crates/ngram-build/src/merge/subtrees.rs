//! Following keys down from a word: in the model itself, or in a decoded copy of part of it.

use std::ops::Range;

use ngram_core::Model;
use ngram_core::raw::cpu::prefetch;
use ngram_core::raw::parallel::ordered;
use ngram_core::raw::{Children, Level, Node, Stored};

use super::residency::BoundedModel;
use super::traversal::{Visitor, nodes_under, traverse};
use crate::counting::partition::Partition;
use crate::error::Result;

/// The n-grams that open with some range of words.
pub(super) trait Subtrees {
    /// Where an n-gram's children are.
    type Children: Copy + Default;

    fn children_of_word(&self, word: u32) -> Self::Children;

    /// From each of `children`, which are nodes of the level at `depth`, picks the one at the
    /// position in `keys`. Replaces the two with that node's own children and key.
    fn descend(&self, depth: usize, children: &mut [Self::Children], keys: &mut [u32]);
}

/// The model itself serves where [`DecodedSubtrees`] would not fit.
impl Subtrees for &[Level] {
    type Children = Children;

    #[inline(always)]
    fn children_of_word(&self, word: u32) -> Children {
        self[0].entry(Node(word.into())).children()
    }

    #[inline(always)]
    fn descend(&self, depth: usize, children: &mut [Children], keys: &mut [u32]) {
        let level = &self[depth];
        level.prefetch_entries(children.iter().zip(&*keys).map(|(all, &key)| all.at(key)));
        for (children, key) in children.iter_mut().zip(keys) {
            let node = children.at(*key);
            *key = level.key(*children, node);
            *children = level.entry(node).children();
        }
    }
}

/// Subtrees in one plain array, in which a step down is one load.
pub(super) struct DecodedSubtrees<'m> {
    /// The levels, one after the other.
    nodes: &'m mut [DecodedNode],
    first_word: u32,
    depth: usize,
}

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct DecodedNode {
    key: u32,
    /// An index into the same array.
    first_child: u32,
}

impl<'m> DecodedSubtrees<'m> {
    /// No levels yet, and room for them in `memory`.
    pub(super) fn new(memory: &'m mut [DecodedNode]) -> Self {
        let len = memory.len().min(u32::MAX as usize);
        DecodedSubtrees { nodes: &mut memory[..len], first_word: 0, depth: 0 }
    }

    /// The first levels under all words, in room taken off `memory`: all that keys lead through, or
    /// else as many as leave half of it for the spelling passes.
    pub(super) fn of_all_words(
        memory: &mut &'m mut [DecodedNode],
        threads: &mut [BoundedModel<'_>],
        order: usize,
        partition: &Partition,
    ) -> Result<Self> {
        // Keys lead through suffixes, which are shorter than the order and lack the start marker.
        let max_depth = order - 1;
        let jobs = 0..partition.start_marker_job();
        let word_ranges: Vec<_> = jobs.map(|job| partition.words_of_job(job)).collect();
        let level_sizes = level_sizes(threads[0].model, max_depth, &(0..partition.start_marker()))?;
        let nodes_to = |depth| level_sizes[..depth].iter().sum::<usize>();
        let capacity = memory.len().min(u32::MAX as usize);
        let capacity_for = |depth| if depth == max_depth { capacity } else { capacity / 2 };
        let Some(depth) = (2..=max_depth).rfind(|&depth| nodes_to(depth) <= capacity_for(depth))
        else {
            return Ok(Self::new(&mut []));
        };
        let mut subtrees = Self::new(memory.split_off_mut(..nodes_to(depth)).expect("it fits"));
        subtrees.try_decode(threads, depth, &word_ranges)?;
        Ok(subtrees)
    }

    /// The levels that it holds.
    pub(super) fn depth(&self) -> usize {
        self.depth
    }

    /// Decodes the first `depth` levels under `word_ranges`, which are adjacent and are shared among
    /// `threads`. It is false if they do not fit.
    pub(super) fn try_decode(
        &mut self,
        threads: &mut [BoundedModel<'_>],
        depth: usize,
        word_ranges: &[Range<u32>],
    ) -> Result<bool> {
        let model = threads[0].model;
        let all_words = word_ranges[0].start..word_ranges[word_ranges.len() - 1].end;
        let mut unused = EmptySlots { nodes: &mut *self.nodes, first_index: 0 };
        let levels = level_sizes(model, depth, &all_words)?.into_iter();
        let levels: Option<Vec<_>> = levels.map(|size| unused.split_off(size)).collect();
        let Some(mut levels) = levels else { return Ok(false) };
        let shares = word_ranges.iter().map(|words| {
            let sizes = levels.iter_mut().zip(level_sizes(model, depth, words)?);
            let share: Option<Vec<_>> = sizes.map(|(level, size)| level.split_off(size)).collect();
            Ok((words.clone(), share.ok_or_else(|| model.damaged("n-grams"))?))
        });
        let decode = |bounded: &mut BoundedModel<'_>, share: Result<(_, Vec<EmptySlots<'_>>)>| {
            let (words, levels) = share?;
            let next_child = levels[1..].iter().map(|level| level.first_index).chain([0]).collect();
            traverse(model, depth, words, (), &mut Decoder { model: bounded, levels, next_child })
        };
        ordered(shares, threads, usize::MAX, decode, |()| Ok(()))?;
        self.first_word = all_words.start;
        self.depth = depth;
        Ok(true)
    }
}

impl Subtrees for &DecodedSubtrees<'_> {
    /// The index of the first.
    type Children = u32;

    #[inline(always)]
    fn children_of_word(&self, word: u32) -> u32 {
        let unigram = self.nodes.get(word.wrapping_sub(self.first_word) as usize);
        unigram.map_or(0, |node| node.first_child)
    }

    #[inline(always)]
    fn descend(&self, _depth: usize, children: &mut [u32], keys: &mut [u32]) {
        let nodes = &*self.nodes;
        for (first, key) in children.iter().zip(&*keys) {
            prefetch(nodes.as_ptr().wrapping_add(first.wrapping_add(*key) as usize));
        }
        for (first, key) in children.iter_mut().zip(keys) {
            let node = nodes.get(first.wrapping_add(*key) as usize).copied().unwrap_or_default();
            *key = node.key;
            *first = node.first_child;
        }
    }
}

/// How many n-grams open with `words` in each of the first `depth` levels.
fn level_sizes(model: &Model, depth: usize, words: &Range<u32>) -> Result<Vec<usize>> {
    let levels = nodes_under(model, depth, words)?;
    Ok(levels.iter().map(|nodes| (nodes.end - nodes.start) as usize).collect())
}

/// Part of the array that is still to be filled.
struct EmptySlots<'t> {
    nodes: &'t mut [DecodedNode],
    /// Where it begins in the whole array.
    first_index: u32,
}

impl<'t> EmptySlots<'t> {
    /// Its first `len` slots, if it has so many.
    fn split_off(&mut self, len: usize) -> Option<EmptySlots<'t>> {
        let nodes = self.nodes.split_off_mut(..len)?;
        let first_index = self.first_index;
        self.first_index += len as u32;
        Some(EmptySlots { nodes, first_index })
    }
}

/// Copies the nodes of a traversal into the array.
struct Decoder<'d> {
    model: &'d BoundedModel<'d>,
    levels: Vec<EmptySlots<'d>>,
    /// For each level, the index of its next node's first child.
    next_child: Vec<u32>,
}

impl Visitor for Decoder<'_> {
    type Inherited = ();

    fn visit(&mut self, depth: usize, nodes: &mut [(Stored, ())]) -> Result<()> {
        let slots =
            self.levels[depth].split_off(nodes.len()).ok_or_else(|| self.model.damaged())?;
        let mut first_child = self.next_child[depth];
        for (slot, (node, ())) in slots.nodes.iter_mut().zip(&*nodes) {
            *slot = DecodedNode { key: node.key, first_child };
            first_child = first_child.wrapping_add(node.children);
        }
        self.next_child[depth] = first_child;
        self.model.note_nodes_read(nodes.len())
    }
}
