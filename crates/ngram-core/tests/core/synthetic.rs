//! Models whose levels hold random nodes, of shapes and sizes that no small corpus gives.

use std::io::{Cursor, Seek, Write};

use ngram_core::raw::format::{
    BLOCK_NODES, BlockEncoder, Continuations, Extent, LevelCounts, LevelShape, LevelWriter,
    ModelWriter, NodeData, Totals,
};
use ngram_core::text::TextSettings;
use ngram_core::{Order, Settings};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// The zeros of a hole are written in pieces of this size.
pub const HOLE_PIECE: usize = 1 << 18;

/// How to draw the nodes of a level.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub nodes: usize,
    /// The share of nodes that are not regular, and of those the share with a count above 2.
    pub irregular: f64,
    pub heavy: f64,
    pub most_count: u64,
    pub most_children: u32,
    pub most_siblings: u32,
    /// The most keys skipped before a node.
    pub most_gap: u32,
    /// Whether the next level is pruned.
    pub pruned: bool,
}

impl Recipe {
    pub const USUAL: Recipe = Recipe {
        nodes: 700,
        irregular: 0.3,
        heavy: 0.3,
        most_count: 500,
        most_children: 200,
        most_siblings: 20,
        most_gap: 30,
        pruned: false,
    };

    pub fn draw(&self, seed: u64) -> Vec<NodeData> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut siblings_left = 0;
        let mut key = 0;
        let node = |_| {
            let gap = random.random_range(0..=self.most_gap);
            let is_first_child = siblings_left == 0 || key + 1 + gap >= 1 << 27;
            if is_first_child {
                siblings_left = random.random_range(1..=self.most_siblings);
            }
            (siblings_left, key) =
                (siblings_left - 1, if is_first_child { gap } else { key + 1 + gap });
            let (count, continuations) = self.counts(&mut random);
            NodeData {
                key,
                is_first_child,
                count,
                adjusted: random.random_range(1..=count),
                continuations,
            }
        };
        (0..self.nodes).map(node).collect()
    }

    fn counts(&self, random: &mut Xoshiro256PlusPlus) -> (u64, Continuations) {
        // The count, and the count and adjusted count of each child kept.
        let small: &[(u64, &[(u64, u64)])] = if self.pruned {
            &[(1, &[]), (2, &[]), (2, &[(2, 1)]), (2, &[(2, 2)])]
        } else {
            &[(1, &[(1, 1)]), (1, &[]), (2, &[]), (2, &[(2, 1)]), (2, &[(2, 2)]), (2, &[(1, 1); 2])]
        };
        let is_irregular = random.random_bool(self.irregular);
        if !(is_irregular && random.random_bool(self.heavy)) {
            let (count, children) =
                small[if is_irregular { random.random_range(1..small.len()) } else { 0 }];
            let mut next = Continuations::default();
            children.iter().for_each(|&(count, adjusted)| next.add(count, adjusted, true));
            return (count, next);
        }
        let count = random.random_range(3..=self.most_count);
        let children = random.random_range(0..=count.min(self.most_children.into())) as u32;
        let [raw, adjusted] =
            [(); 2].map(|()| [(); 2].map(|()| random.random_range(0..=children / 2)));
        let adjusted_total = random.random_range(children.into()..=count);
        (count, Continuations { children, raw, adjusted, adjusted_total })
    }

    /// Writes a model of order 4 with `nodes` at level 2, [`middle`] at level 3, and their keys and counts
    /// at the top. With `hole`, over 4 GiB of zeros follow the first block of level 2.
    pub fn write<W: Write + Seek>(&self, nodes: &[NodeData], hole: bool, out: W) -> W {
        let settings = Settings {
            order: Order::new(4).unwrap(),
            text: Default::default(),
            prune: if self.pruned { vec![0, 0, 1, 1] } else { Vec::new() },
            max_vocab: None,
            has_fixed_vocabulary: false,
        };
        // No context has more children than the model has words.
        let words: Vec<_> = (0..self.most_children).map(|word| word.to_string()).collect();
        let mut writer =
            ModelWriter::new(out, settings.clone(), words.iter().map(|word| &**word)).unwrap();
        let leaf = NodeData { count: 1, adjusted: 1, ..NodeData::default() };
        let unigrams = vec![leaf; words.len() + 2];
        for (length, nodes) in (1..).zip([&unigrams[..], nodes, middle(nodes), &at_top(nodes)]) {
            let mut encoder = BlockEncoder::new(&settings, length);
            let mut blocks = encode_blocks(&mut encoder, nodes);
            if hole && length == 2 {
                // Empty blocks have a size, and add nothing to the sums.
                let (mut empty, bytes) = encoder.encode(&[]);
                blocks[0].hole_pieces = (bytes.len() << 27) / HOLE_PIECE;
                (0..27).for_each(|_| empty.absorb(&{ empty }));
                blocks[0].extent.absorb(&empty);
            }
            let counts = LevelCounts { nodes: nodes.len() as u64, ..LevelCounts::default() };
            write_blocks(writer.level(counts, total_extent(&blocks)), &blocks);
        }
        let root = Continuations { children: self.most_children + 1, ..Continuations::default() };
        writer.finish(Totals { tokens: 1, units: 1, root }).unwrap()
    }
}

/// Level 3, which may be empty only if the top level is.
pub fn middle(nodes: &[NodeData]) -> &[NodeData] {
    &nodes[..nodes.len().min(1)]
}

/// `nodes` as the top level holds them.
pub fn at_top(nodes: &[NodeData]) -> Vec<NodeData> {
    let continuations = Continuations::default();
    nodes.iter().map(|&node| NodeData { adjusted: node.count, continuations, ..node }).collect()
}

struct Block {
    extent: Extent,
    bytes: Vec<u8>,
    /// How many times [`HOLE_PIECE`] zeros follow it.
    hole_pieces: usize,
}

fn encode_blocks(encoder: &mut BlockEncoder, nodes: &[NodeData]) -> Vec<Block> {
    let (whole, rest) = nodes.as_chunks::<BLOCK_NODES>();
    let encode = |nodes| {
        let (extent, bytes) = encoder.encode(nodes);
        Block { extent, bytes: bytes.to_vec(), hole_pieces: 0 }
    };
    whole.iter().map(|block| &block[..]).chain([rest]).map(encode).collect()
}

fn total_extent(blocks: &[Block]) -> Extent {
    let mut total = Extent::default();
    blocks.iter().for_each(|block| total.absorb(&block.extent));
    total
}

fn write_blocks<W: Write + Seek>(mut level: LevelWriter<'_, W>, blocks: &[Block]) {
    blocks.iter().for_each(|block| level.row(&block.extent).unwrap());
    level.end_rows().unwrap();
    for block in blocks {
        level.blocks(&block.bytes).unwrap();
        (0..block.hole_pieces).for_each(|_| level.blocks(&[0; HOLE_PIECE]).unwrap());
    }
    level.finish().unwrap();
}

pub fn write_level<W: Write + Seek>(
    writer: &mut ModelWriter<W>,
    settings: &Settings,
    ngram_length: usize,
    nodes: &[NodeData],
) {
    let blocks = encode_blocks(&mut BlockEncoder::new(settings, ngram_length), nodes);
    let counts = LevelCounts { nodes: nodes.len() as u64, ..LevelCounts::default() };
    write_blocks(writer.level(counts, total_extent(&blocks)), &blocks);
}

pub fn write_level_without_counts<W: Write + Seek>(
    writer: &mut ModelWriter<W>,
    shape: LevelShape,
    nodes: &[NodeData],
) {
    let blocks = encode_blocks(&mut BlockEncoder::with_shape(shape), nodes);
    let level = writer.level_without_counts(shape, nodes.len() as u64, total_extent(&blocks));
    write_blocks(level, &blocks);
}

/// The file of a model of order 1 that saw each of `words` once, with what `add_sections` adds.
pub fn unigram_model(
    words: &[&str],
    unseen_words: &[&str],
    add_sections: impl FnOnce(&mut ModelWriter<Cursor<Vec<u8>>>),
) -> Vec<u8> {
    let mut settings = Settings::complete(Order::new(1).unwrap(), TextSettings::default());
    settings.has_fixed_vocabulary = !unseen_words.is_empty();
    let mut writer = ModelWriter::with_unseen_words(
        Cursor::default(),
        settings.clone(),
        words.iter().copied(),
        unseen_words.iter().copied(),
    )
    .unwrap();
    add_sections(&mut writer);
    let leaf = NodeData { count: 1, adjusted: 1, ..NodeData::default() };
    write_level(&mut writer, &settings, 1, &vec![leaf; words.len() + 2]);
    let root = Continuations { children: words.len() as u32 + 1, ..Continuations::default() };
    writer.finish(Totals { tokens: words.len() as u64, units: 1, root }).unwrap().into_inner()
}
