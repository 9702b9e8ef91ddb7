//! The keys and children of consecutive nodes in a plain array, in which a step down is one load.

use std::ops::Deref;

use crate::raw::cpu::prefetch;
use crate::raw::parallel::ordered;
use crate::raw::{Children, CountKind, DecodedNodes, LevelView, Node};
use crate::{Cancelled, Model, Observer};

/// The nodes that a thread decodes at a time.
const CHUNK_NODES: usize = 1 << 16;

/// One node in [`DecodedKeys`].
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct KeyRow {
    key: u32,
    /// Counted from the first child of the first row.
    first_child: u32,
}

/// Part of a level, without its counts. It and its children must each be fewer than 2^32 nodes.
///
/// `Rows` owns or borrows a row for each node, and one more that closes the last node's children.
pub struct DecodedKeys<Rows> {
    rows: Rows,
    first_node: Node,
    first_child: Node,
    /// Bounds loops over a damaged file, as in a `Level`.
    max_children: u32,
}

impl<'r> DecodedKeys<&'r mut [KeyRow]> {
    /// Fills `rows`, which must not be empty, with the n-grams of `ngram_length` tokens from
    /// `first_node` on. `observer` advances by nodes.
    pub fn decode(
        model: &Model,
        ngram_length: usize,
        first_node: Node,
        rows: &'r mut [KeyRow],
        threads: usize,
        observer: &dyn Observer,
    ) -> Result<Self, Cancelled> {
        let level = &model.levels()[ngram_length - 1];
        let first_child = level.children(first_node).first;
        let nodes = rows.len() - 1;
        let end = level.children(Node(first_node.0 + nodes as u64)).first;
        rows[nodes] = KeyRow { key: 0, first_child: end.0.wrapping_sub(first_child.0) as u32 };
        let starts = (first_node.0..).step_by(CHUNK_NODES);
        let chunks = starts.zip(rows[..nodes].chunks_mut(CHUNK_NODES));
        let decode_chunk = |(): &mut (), (start, rows): (u64, &mut [KeyRow])| {
            let nodes = Node(start)..Node(start + rows.len() as u64);
            let mut decoder = model.decode(ngram_length, nodes, CountKind::Raw);
            while let Some(nodes) = decoder.next_nodes() {
                fill(&mut rows[(nodes.first.0 - start) as usize..], &nodes, first_child);
            }
            observer.advance(rows.len() as u64);
            observer.check()
        };
        ordered(chunks, &mut vec![(); threads], usize::MAX, decode_chunk, |()| Ok(()))?;
        Ok(DecodedKeys { rows, first_node, first_child, max_children: model.root().children.len })
    }
}

fn fill(rows: &mut [KeyRow], nodes: &DecodedNodes<'_>, child_origin: Node) {
    let mut first_child = nodes.first_child.0.wrapping_sub(child_origin.0) as u32;
    for (row, (&key, &children)) in rows.iter_mut().zip(nodes.keys.iter().zip(nodes.child_counts)) {
        *row = KeyRow { key, first_child };
        first_child = first_child.wrapping_add(children);
    }
}

impl<Rows: Deref<Target = [KeyRow]>> DecodedKeys<Rows> {
    #[inline(always)]
    fn index_of(&self, node: Node) -> usize {
        node.0.wrapping_sub(self.first_node.0) as usize
    }

    /// Only a damaged file leads outside the rows. Clamping keeps searches free of branches.
    #[inline(always)]
    fn row(&self, node: Node) -> KeyRow {
        self.rows[self.index_of(node).min(self.rows.len().wrapping_sub(1))]
    }
}

impl<Rows: Deref<Target = [KeyRow]>> LevelView for DecodedKeys<Rows> {
    #[inline(always)]
    fn key(&self, _siblings: Children, node: Node) -> u32 {
        self.row(node).key
    }

    #[inline(always)]
    fn children(&self, node: Node) -> Children {
        let first = self.row(node).first_child;
        let end = self.row(Node(node.0.wrapping_add(1))).first_child;
        Children {
            first: Node(self.first_child.0.wrapping_add(first.into())),
            len: end.saturating_sub(first).min(self.max_children),
        }
    }

    #[inline(always)]
    fn prefetch(&self, node: Node) {
        prefetch(self.rows.as_ptr().wrapping_add(self.index_of(node)));
    }
}
