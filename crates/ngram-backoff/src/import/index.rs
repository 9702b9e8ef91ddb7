//! The finished level below, in which the next level's rows look up their suffixes and contexts.

use bytemuck::{Pod, Zeroable};

use super::buckets::HeadRange;
use super::packed::Packed;
use crate::error::Result;
use crate::spool::{PageStore, Spool};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct IndexedNode<const LIMBS: usize> {
    pub(super) words: Packed<LIMBS>,
    /// Among its siblings. It is the key of each n-gram whose suffix this is.
    pub(super) position: u32,
}

/// The nodes of one level, sorted by their words.
pub(super) struct LevelIndex<'s, const LIMBS: usize> {
    nodes: Spool<'s, IndexedNode<LIMBS>>,
    /// The head of each page's first node.
    page_heads: Vec<u64>,
    /// The width of a node's words.
    bits: u32,
}

impl<'s, const LIMBS: usize> LevelIndex<'s, LIMBS> {
    pub(super) fn new(store: &'s PageStore, bits: u32) -> Self {
        LevelIndex { nodes: Spool::new(store), page_heads: Vec::new(), bits }
    }

    pub(super) fn len(&self) -> u64 {
        self.nodes.len()
    }

    #[inline(always)]
    pub(super) fn head(&self, words: Packed<LIMBS>) -> u64 {
        words.head(self.bits)
    }

    pub(super) fn extend(&mut self, nodes: &[IndexedNode<LIMBS>]) -> Result<()> {
        let capacity = self.nodes.page_capacity();
        let until_next_page = self.len().next_multiple_of(capacity as u64) - self.len();
        let page_starts = nodes.iter().skip(until_next_page as usize).step_by(capacity);
        self.page_heads.extend(page_starts.map(|node| { node.words }.head(self.bits)));
        self.nodes.extend(nodes)
    }

    /// A head for each page, with the number of nodes that it stands for.
    pub(super) fn samples(&self) -> impl Iterator<Item = (u64, u64)> {
        self.page_heads.iter().map(|&head| (head, self.nodes.page_capacity() as u64))
    }
}

/// The nodes of one bucket's range, with a hash table over them.
#[derive(Default)]
pub(super) struct IndexSlice<const LIMBS: usize> {
    pub(super) nodes: Vec<IndexedNode<LIMBS>>,
    /// A node's index plus 1, or 0. At most a quarter are taken, since a collision costs a
    /// mispredicted branch.
    slots: Vec<u32>,
    hash_shift: u32,
}

impl<const LIMBS: usize> IndexSlice<LIMBS> {
    #[inline(always)]
    pub(super) fn load(&mut self, index: &LevelIndex<'_, LIMBS>, range: HeadRange) -> Result<()> {
        let pages_before = |head: u64| index.page_heads.partition_point(|&first| first < head);
        let first_page = pages_before(range.start).saturating_sub(1);
        let end_page = range.end.map_or(index.page_heads.len(), pages_before);
        self.nodes.clear();
        for page in first_page..end_page {
            index.nodes.read(page, &mut self.nodes)?;
        }
        let nodes_before = |head| self.nodes.partition_point(|node| index.head(node.words) < head);
        let start = nodes_before(range.start);
        let end = range.end.map_or(self.nodes.len(), nodes_before);
        self.nodes.truncate(end);
        self.nodes.drain(..start);

        let slot_count = (4 * self.nodes.len()).next_power_of_two().max(2);
        self.hash_shift = 64 - slot_count.ilog2();
        self.slots.clear();
        self.slots.resize(slot_count, 0);
        for (node, entry) in self.nodes.iter().zip(1..) {
            let mut slot = ({ node.words }.hash() >> self.hash_shift) as usize;
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (slot_count - 1);
            }
            self.slots[slot] = entry;
        }
        Ok(())
    }

    /// The index in [`IndexSlice::nodes`] of the n-gram of `words`.
    #[inline(always)]
    pub(super) fn find(&self, words: Packed<LIMBS>) -> Option<usize> {
        let mut slot = (words.hash() >> self.hash_shift) as usize;
        loop {
            let index = (self.slots[slot] as usize).checked_sub(1)?;
            if { self.nodes[index].words } == words {
                return Some(index);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }
}
