//! Nodes to blocks.

use super::bits::{BitWriter, width_of};
use super::block::*;
use crate::Settings;

/// One n-gram, as a builder hands it over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeData {
    /// The position of its suffix among that suffix's siblings; 0 at level 1.
    pub key: u32,
    /// How often it was seen.
    pub count: u64,
    /// Its Kneser-Ney adjusted count; at the top level, its count.
    pub adjusted: u64,
    /// Its children.
    pub continuations: Continuations,
}

/// What a context records of its children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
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
    /// Takes in one child.
    #[inline(always)]
    pub fn add(&mut self, count: u64, adjusted: u64, kept: bool) {
        self.children += u32::from(kept);
        self.raw[0] += u32::from(kept & (count == 2));
        self.raw[1] += u32::from(kept & (count > 2));
        self.adjusted[0] += u32::from(kept & (adjusted == 2));
        self.adjusted[1] += u32::from(kept & (adjusted > 2));
        self.adjusted_total += adjusted;
    }

    /// Takes in the children of `other`.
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
    shape: Shape,
    scratch: Vec<u8>,
}

impl BlockEncoder {
    /// An encoder for the n-grams of `length` tokens.
    pub fn new(settings: &Settings, length: usize) -> BlockEncoder {
        BlockEncoder { shape: Shape::of(settings, length), scratch: vec![0; 8192] }
    }

    /// The header and the payload of `nodes`: [`BLOCK_NODES`] of them, or the last of the level.
    #[inline(always)]
    pub fn encode(&mut self, nodes: &[NodeData]) -> ([u8; 64], &[u8]) {
        let shape = self.shape;
        let mut header = [0; 64];
        let first_key = nodes[0].key;
        let based = nodes.iter().all(|node| node.key >= first_key);
        let base = if based { first_key } else { 0 };
        let (mut irregular, mut heavy) = (0u128, 0u128);
        let mut widths = [0u32; 33];
        let mut heavy_keys = 0;
        for (index, node) in nodes.iter().enumerate() {
            let is_heavy = node.count > 1;
            let is_irregular = is_heavy | (node.key == base) & (node.continuations.children == 0);
            irregular |= u128::from(is_irregular) << index;
            heavy |= u128::from(is_heavy) << index;
            heavy_keys |= if is_heavy { node.key - base } else { 0 };
            widths[width_of((node.key - base).into()) as usize] += u32::from(!is_irregular);
        }
        let wide = widths.iter().rposition(|&nodes| nodes > 0).unwrap_or(0) as u32;
        let (mut narrow, mut best, mut fitting) = (0, 0, 0);
        for width in 0..wide {
            fitting += widths[width as usize];
            if fitting * (wide - width) > best {
                (narrow, best) = (width, fitting * (wide - width));
            }
        }
        let heavy_width = width_of(heavy_keys.into());

        let mut records = [[0u64; 8]; BLOCK_NODES];
        let (mut sums, mut ors, mut len) = ([0; 3], [0; 8], 0);
        let mut rest = heavy;
        while rest != 0 {
            let node = &nodes[rest.trailing_zeros() as usize];
            rest &= rest - 1;
            let next = &node.continuations;
            sums[0] += node.count - 1;
            let record = &mut records[len];
            if !shape.is_top {
                sums[1] += u64::from(next.children);
                sums[2] += node.adjusted - 1;
                let stored = next.children > COUNTED_CHILDREN && !shape.parents_top;
                let raw = if stored { next.raw } else { [0; 2] };
                let deficit = if next.children > 0 { node.count - next.adjusted_total } else { 0 };
                record[3..].copy_from_slice(&[
                    next.adjusted[0].into(),
                    next.adjusted[1].into(),
                    deficit,
                    raw[0].into(),
                    raw[1].into(),
                ]);
            }
            record[..3].copy_from_slice(&sums);
            (0..8).for_each(|field| ors[field] |= record[field]);
            len += 1;
        }
        ors[6] |= ors[7];
        ors[7] = ors[6];
        let fields = ors.map(width_of);
        let used = if shape.is_top { 1 } else { 8 };

        let mut out = BitWriter::new(&mut self.scratch);
        for record in &records[..len] {
            (0..used).for_each(|field| out.push(record[field], fields[field]));
        }
        let mut flagged = heavy;
        for (index, node) in nodes.iter().enumerate() {
            let key = u64::from(node.key - base);
            let is_irregular = irregular >> index & 1 == 1;
            let is_wide = !is_irregular & (key >> narrow != 0);
            flagged |= u128::from(is_wide) << index;
            let class = usize::from(is_irregular) * 2 + usize::from(is_wide | (node.count > 1));
            out.push(key, [narrow, wide, 0, heavy_width][class]);
        }
        let bytes = out.len();

        header[..16].copy_from_slice(&irregular.to_le_bytes());
        header[16..32].copy_from_slice(&flagged.to_le_bytes());
        let regular = nodes.len() as u64 - u64::from(irregular.count_ones());
        for (field, value) in [
            (COUNT_BASE, sums[0] + nodes.len() as u64),
            (CHILD_BASE, sums[1] + regular * shape.light_children),
            (ADJUSTED_BASE, sums[2] + nodes.len() as u64),
            (OFFSET, bytes as u64),
            (FIRST_KEY, first_key.into()),
            (BASED, based.into()),
            (NARROW, narrow.into()),
            (WIDE, wide.into()),
            (HEAVY, heavy_width.into()),
            (COUNT_WIDTH, fields[0].into()),
            (CHILD_WIDTH, fields[1].into()),
            (ADJUSTED_WIDTH, fields[2].into()),
            (TWOS_WIDTH, fields[3].into()),
            (MORE_WIDTH, fields[4].into()),
            (DEFICIT_WIDTH, fields[5].into()),
            (RAW_WIDTH, fields[6].into()),
            (STRIDE, fields.iter().sum::<u32>().into()),
        ] {
            field.set(&mut header, value);
        }
        (header, &self.scratch[..bytes])
    }
}
