//! Following keys down from the words of one range.

use std::ops::Range;

use ngram_core::{Buffer, Children, Level, Node, Stored};

use super::Mapped;
use super::walk::{Visitor, spans, walk};
use crate::error::Result;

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
pub(super) struct Table {
    /// The levels, one after the other. A node is its key, and the index of its first child.
    nodes: Buffer<[u32; 2]>,
    first_word: u32,
}

impl Table {
    pub(super) fn new(bytes: u64) -> Result<Table> {
        Ok(Table {
            nodes: Buffer::zeroed((bytes / 8).clamp(1, u32::MAX.into()) as usize)?,
            first_word: 0,
        })
    }

    /// Decodes the first `depth` levels under `words`; false if they do not fit.
    pub(super) fn fill(
        &mut self,
        mapped: &Mapped<'_>,
        depth: usize,
        words: Range<u32>,
    ) -> Result<bool> {
        let mut starts = vec![0];
        for span in spans(mapped.model, depth, &words)? {
            starts.push(starts[starts.len() - 1] + (span.end - span.start) as usize);
        }
        if starts[depth] > self.nodes.len() {
            return Ok(false);
        }
        self.first_word = words.start;
        let next = starts.windows(2).map(|pair| (pair[0], pair[1] as u32)).collect();
        walk(mapped.model, depth, words, (), &mut Filler { mapped, nodes: &mut self.nodes, next })?;
        Ok(true)
    }
}

struct Filler<'f> {
    mapped: &'f Mapped<'f>,
    nodes: &'f mut [[u32; 2]],
    /// For each level, where its next node goes, and that node's first child.
    next: Vec<(usize, u32)>,
}

impl Visitor for Filler<'_> {
    type Heirloom = ();

    fn visit(&mut self, depth: usize, nodes: &mut [(Stored, ())]) -> Result<()> {
        let (at, mut child) = self.next[depth];
        for (slot, (node, ())) in self.nodes.iter_mut().skip(at).zip(&*nodes) {
            *slot = [node.key, child];
            child = child.wrapping_add(node.children);
        }
        self.next[depth] = (at + nodes.len(), child);
        self.mapped.pause(nodes.len())
    }
}

impl Subtree for &Table {
    type Place = u32;

    #[inline(always)]
    fn root(&self, word: u32) -> u32 {
        self.nodes[(word - self.first_word) as usize][1]
    }

    #[inline(always)]
    fn descend(&self, _: usize, places: &mut [u32], keys: &mut [u32]) {
        let nodes = &*self.nodes;
        for (place, key) in places.iter_mut().zip(keys) {
            [*key, *place] =
                nodes.get(place.wrapping_add(*key) as usize).copied().unwrap_or_default();
        }
    }
}
