//! Encoding a builder's nodes as blocks.

use super::block::{BLOCK_NODES, LevelShape};
use super::{Extent, counts, keys};
use crate::Settings;

/// One n-gram, as a builder hands it over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeData {
    /// The position of its suffix among that suffix's siblings; 0 at level 1.
    pub key: u32,
    /// Whether it is the first of its siblings that is kept.
    pub is_first_child: bool,
    /// How often it was seen.
    pub count: u64,
    /// Its Kneser-Ney adjusted count; at the top level, its count.
    pub adjusted: u64,
    /// Its children.
    pub continuations: Continuations,
}

impl NodeData {
    /// A node of a level that has no counts.
    #[inline(always)]
    pub fn without_counts(key: u32, is_first_child: bool, children: u32) -> NodeData {
        // With these values, every field of a record but the children has a width of 0.
        let continuations = Continuations { children, adjusted_total: 1, ..Default::default() };
        NodeData { key, is_first_child, count: 1, adjusted: 1, continuations }
    }
}

/// What a context records of its children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Continuations {
    /// The children kept.
    pub children: u32,
    /// How many of them have a count of 2, and of 3 or more.
    pub raw: [u32; 2],
    /// How many of them have an adjusted count of 2, and of 3 or more.
    pub adjusted: [u32; 2],
    /// The sum of the adjusted counts of all children, pruned ones too.
    pub adjusted_total: u64,
}

impl Continuations {
    /// Adds one child, which `kept` says survives pruning.
    #[inline(always)]
    pub fn add(&mut self, count: u64, adjusted: u64, kept: bool) {
        self.children += u32::from(kept);
        self.raw[0] += u32::from(kept & (count == 2));
        self.raw[1] += u32::from(kept & (count > 2));
        self.adjusted[0] += u32::from(kept & (adjusted == 2));
        self.adjusted[1] += u32::from(kept & (adjusted > 2));
        self.adjusted_total += adjusted;
    }

    /// Adds the children of `other`.
    pub fn absorb(&mut self, other: &Continuations) {
        self.children += other.children;
        for class in 0..2 {
            self.raw[class] += other.raw[class];
            self.adjusted[class] += other.adjusted[class];
        }
        self.adjusted_total += other.adjusted_total;
    }
}

/// Encodes the blocks of one level. A block does not depend on the others, so threads can share
/// a level; [`LevelWriter`](super::LevelWriter) joins them.
pub struct BlockEncoder {
    shape: LevelShape,
    bytes: Vec<u8>,
}

impl BlockEncoder {
    /// An encoder for the n-grams of `ngram_length` tokens, in a model of counts.
    pub fn new(settings: &Settings, ngram_length: usize) -> BlockEncoder {
        BlockEncoder::with_shape(LevelShape::of(settings, ngram_length))
    }

    /// An encoder for a level of `shape`.
    pub fn with_shape(shape: LevelShape) -> BlockEncoder {
        // A record has under 40 bytes, and a key under 4.
        BlockEncoder { shape, bytes: vec![0; BLOCK_NODES * 48] }
    }

    /// The block of `nodes`: [`BLOCK_NODES`] of them, or the last of the level, which may be none.
    #[inline(always)]
    pub fn encode(&mut self, nodes: &[NodeData]) -> (Extent, &[u8]) {
        let (pivot, sums) = counts::encode(self.shape, nodes, &mut self.bytes);
        let (key_bytes, key_shape) = keys::encode(nodes, &mut self.bytes[pivot..]);
        let extent = Extent {
            bytes: (pivot + key_bytes) as u64,
            sums,
            pivot: pivot as u64,
            first_key: nodes.first().map_or(0, |node| node.key.into()),
            key_shape,
            unused: 0,
        };
        (extent, &self.bytes[..pivot + key_bytes])
    }
}
