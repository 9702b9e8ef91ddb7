//! A whole level in a plain array, for long jobs that read it at random.
//!
//! Reading a node from the file takes several times the instructions of reading it here.

use std::hint::select_unpredictable;

use crate::Model;
use crate::raw::cpu::prefetch;
use crate::raw::{
    Buffer, Children, CountKind, CountSearch, KeySearch, LANES, LevelView, Node, in_rounds,
};

// The fields of a node's row. The top level has no children, and so its rows lack the last.
const SUM_BEFORE: usize = 0;
const KEY: usize = 1;
const FIRST_CHILD: usize = 2;

/// The keys, children and counts of one level, read through its [`rows`](DecodedLevel::rows).
///
/// It has a row for each node, and one more that closes the last node's ranges. A draw reads a node's
/// count and then its key, so they share a cache line. The rows are in huge pages, since a lone reader
/// waits for each address to be translated.
pub struct DecodedLevel {
    fields: Buffer<u32>,
    row_len: usize,
    nodes: u64,
    max_children: u32,
}

/// Reads a [`DecodedLevel`]. A method with no comment of its own gives what that of
/// [`Level`](crate::raw::Level) gives.
#[derive(Clone, Copy)]
pub struct DecodedRows<'a> {
    fields: &'a [u32],
    row_len: usize,
    nodes: u64,
    /// Bounds loops over a damaged file, as in a `Level`.
    max_children: u32,
}

impl DecodedLevel {
    /// Decodes the n-grams of `ngram_length` tokens, with counts of `kind`. `None` if the model's
    /// counts do not fit in 32 bits, or the system refuses the memory.
    pub fn new(model: &Model, ngram_length: usize, kind: CountKind) -> Option<DecodedLevel> {
        let occurrences = u32::try_from(model.tokens() + 2 * model.units()).ok()?;
        let level = &model.levels()[ngram_length - 1];
        let nodes = level.len().min(occurrences.into());
        let is_top = ngram_length == model.order().get();
        let row_len = if is_top { FIRST_CHILD } else { FIRST_CHILD + 1 };
        // One field to spare, since at the top level `FIRST_CHILD` is written and read in the next row.
        let len = (nodes as usize).checked_mul(row_len)?.checked_add(FIRST_CHILD + 1)?;
        let mut fields = Buffer::<u32>::resident(len).ok()?;
        let mut put = |node: u64, row: [u32; 3]| {
            fields[node as usize * row_len..][..row.len()].copy_from_slice(&row);
        };
        let mut decoder = model.decode(ngram_length, Node(0)..Node(nodes), kind);
        let mut sum = 0u32;
        while let Some(decoded) = decoder.next_nodes() {
            let mut first_child = decoded.first_child.0 as u32;
            let columns = decoded.keys.iter().zip(decoded.counts).zip(decoded.child_counts);
            for (node, ((&key, &count), &children)) in (decoded.first.0..).zip(columns) {
                put(node, [sum, key, first_child]);
                sum = sum.wrapping_add(count as u32);
                first_child = first_child.wrapping_add(children);
            }
        }
        put(nodes, [sum, 0, level.children(Node(nodes)).first.0 as u32]);
        let max_children = if is_top { 0 } else { model.root().children.len };
        Some(DecodedLevel { fields, row_len, nodes, max_children })
    }

    /// Its reader. Held in a local, that stays in registers through a loop.
    #[inline(always)]
    pub fn rows(&self) -> DecodedRows<'_> {
        let DecodedLevel { ref fields, row_len, nodes, max_children } = *self;
        DecodedRows { fields, row_len, nodes, max_children }
    }
}

impl DecodedRows<'_> {
    /// Only a damaged file leads past the end. Clamping keeps the searches free of branches.
    #[inline(always)]
    fn get(self, node: Node, field: usize) -> u32 {
        self.fields[node.0.min(self.nodes) as usize * self.row_len + field]
    }

    #[inline(always)]
    fn prefetch_field(self, node: Node, field: usize) {
        let row = self.fields.as_ptr().wrapping_add((node.0 as usize).wrapping_mul(self.row_len));
        prefetch(row.wrapping_add(field));
    }

    /// The count of `node`.
    #[inline(always)]
    pub fn count(self, node: Node) -> u64 {
        self.sum(Children { first: node, len: 1 })
    }

    /// The sum of the counts of all earlier nodes.
    #[inline(always)]
    pub fn sum_before(self, node: Node) -> u64 {
        self.get(node, SUM_BEFORE).into()
    }

    /// The sum of the counts of `nodes`.
    #[inline(always)]
    pub fn sum(self, nodes: Children) -> u64 {
        self.get(nodes.end(), SUM_BEFORE).wrapping_sub(self.get(nodes.first, SUM_BEFORE)).into()
    }

    /// Starts loading what [`DecodedRows::sum`] reads. For one node, that is all there is to read.
    #[inline(always)]
    pub fn prefetch_ends(self, nodes: Children) {
        self.prefetch_field(nodes.first, SUM_BEFORE);
        self.prefetch_field(nodes.end(), self.row_len - 1);
    }

    /// Runs a batch of searches by cumulative count.
    #[inline(always)]
    pub fn pick_all(self, searches: &mut [CountSearch]) {
        if let [CountSearch { among, target }] = searches {
            // With no other search to take turns with, a branch lets the processor guess ahead.
            while among.len > 1 {
                let half = among.len / 2;
                if self.sum_before(among.at(half)) <= *target {
                    *among = Children { first: among.at(half), len: among.len - half };
                } else {
                    among.len = half;
                }
            }
            return;
        }
        binary_search_all(
            searches,
            |search| &mut search.among,
            |search, node| self.sum_before(node) <= search.target,
            |node| self.prefetch_field(node, SUM_BEFORE),
        );
    }

    /// Runs a batch of searches by key.
    #[inline(always)]
    pub fn find_all(self, searches: &mut [KeySearch]) {
        searches.iter_mut().for_each(KeySearch::bound);
        binary_search_all(
            searches,
            |search| &mut search.among,
            |search, node| self.get(node, KEY) <= search.key,
            |node| self.prefetch_field(node, KEY),
        );
        for search in searches {
            search.among.len = (self.get(search.among.first, KEY) == search.key).into();
        }
    }
}

impl LevelView for DecodedRows<'_> {
    #[inline(always)]
    fn key(&self, _siblings: Children, node: Node) -> u32 {
        self.get(node, KEY)
    }

    #[inline(always)]
    fn children(&self, node: Node) -> Children {
        let first = self.get(node, FIRST_CHILD);
        let end = self.get(Node(node.0.wrapping_add(1)), FIRST_CHILD);
        Children {
            first: Node(select_unpredictable(self.row_len > FIRST_CHILD, first.into(), 0)),
            len: end.saturating_sub(first).min(self.max_children),
        }
    }

    #[inline(always)]
    fn prefetch(&self, node: Node) {
        self.prefetch_ends(Children { first: node, len: 1 });
    }
}

/// Narrows each search to the last node that is at or before its target, a halving of all at a time.
#[inline(always)]
fn binary_search_all<S>(
    searches: &mut [S],
    among: impl Fn(&mut S) -> &mut Children,
    is_at_or_before_target: impl Fn(&S, Node) -> bool,
    prefetch: impl Fn(Node),
) {
    for searches in searches.chunks_mut(LANES) {
        in_rounds(
            searches,
            #[inline(always)]
            |search| {
                let range = *among(search);
                prefetch(range.at(range.len / 2));
                range.len > 1
            },
            #[inline(always)]
            |_, search| {
                let range = *among(search);
                let middle = range.at(range.len / 2);
                let is_later = is_at_or_before_target(search, middle);
                let first = select_unpredictable(is_later, middle, range.first);
                *among(search) = Children { first, len: range.len - range.len / 2 };
            },
        );
    }
}
