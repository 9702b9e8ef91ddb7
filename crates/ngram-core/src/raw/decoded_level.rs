//! A whole level in plain arrays, for long jobs that read it at random.
//!
//! Reading a node from the file takes several times the instructions of reading it here.

use std::hint::select_unpredictable;

use crate::Model;
use crate::raw::cpu::prefetch;
use crate::raw::{
    Buffer, Children, CountKind, CountSearch, DecodedKeys, KeyRow, KeySearch, LANES, LevelView,
    Node, in_rounds,
};

/// The keys, children and counts of one level. A method with no comment of its own gives what that of
/// [`Level`](crate::raw::Level) gives.
///
/// The arrays have an item for each node, and one more that closes the last node's ranges. They are
/// in huge pages, since a lone reader waits for each address to be translated.
pub struct DecodedLevel {
    kind: CountKind,
    keys: DecodedKeys<Buffer<KeyRow>>,
    sums_before: Buffer<u32>,
}

impl DecodedLevel {
    /// The memory that each node takes.
    pub const BYTES_PER_NODE: u64 = 12;

    /// Decodes the n-grams of `ngram_length` tokens, with counts of `kind`. `None` if the model's
    /// counts do not fit in 32 bits, or the system refuses the memory.
    pub fn new(model: &Model, ngram_length: usize, kind: CountKind) -> Option<DecodedLevel> {
        let occurrences = u32::try_from(model.tokens() + 2 * model.units()).ok()?;
        let nodes = model.levels()[ngram_length - 1].len().min(occurrences.into());
        let rows = Buffer::resident(nodes as usize + 1).ok()?;
        let mut keys = DecodedKeys::unfilled(model, ngram_length, Node(0), rows);
        let mut sums_before = Buffer::<u32>::resident(nodes as usize + 1).ok()?;
        let mut decoder = model.decode(ngram_length, Node(0)..Node(nodes), kind);
        let mut sum = 0u32;
        while let Some(decoded) = decoder.next_nodes() {
            let first = decoded.first.0 as usize;
            keys.put(&decoded);
            for (sum_before, &count) in sums_before[first..].iter_mut().zip(decoded.counts) {
                *sum_before = sum;
                sum = sum.wrapping_add(count as u32);
            }
        }
        sums_before[nodes as usize] = sum;
        Some(DecodedLevel { kind, keys, sums_before })
    }

    /// Which counts it holds.
    #[inline(always)]
    pub fn count_kind(&self) -> CountKind {
        self.kind
    }

    /// The count of `node`.
    #[inline(always)]
    pub fn count(&self, node: Node) -> u64 {
        self.sum(Children { first: node, len: 1 })
    }

    /// The sum of the counts of all earlier nodes.
    #[inline(always)]
    pub fn sum_before(&self, node: Node) -> u64 {
        clamped(&self.sums_before, node).into()
    }

    /// The sum of the counts of `nodes`.
    #[inline(always)]
    pub fn sum(&self, nodes: Children) -> u64 {
        let before = clamped(&self.sums_before, nodes.first);
        clamped(&self.sums_before, nodes.end()).wrapping_sub(before).into()
    }

    /// Starts loading what [`DecodedLevel::sum_before`] reads.
    #[inline(always)]
    pub fn prefetch_sum(&self, node: Node) {
        prefetch(self.sums_before.as_ptr().wrapping_add(node.0 as usize));
    }

    /// Runs a batch of searches by cumulative count.
    #[inline(always)]
    pub fn pick_all(&self, searches: &mut [CountSearch]) {
        if let [CountSearch { among, target }] = searches {
            // With no other search to take turns with, a branch lets the processor guess ahead and
            // load the child's row early.
            while among.len > 1 {
                let half = among.len / 2;
                if self.sum_before(among.at(half)) <= *target {
                    *among = Children { first: among.at(half), len: among.len - half };
                    self.prefetch(among.first);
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
            |node| self.prefetch_sum(node),
        );
    }

    /// Runs a batch of searches by key.
    #[inline(always)]
    pub fn find_all(&self, searches: &mut [KeySearch]) {
        searches.iter_mut().for_each(KeySearch::bound);
        binary_search_all(
            searches,
            |search| &mut search.among,
            |search, node| self.key(search.among, node) <= search.key,
            |node| self.prefetch(node),
        );
        for search in searches {
            search.among.len = (self.key(search.among, search.among.first) == search.key).into();
        }
    }
}

impl LevelView for DecodedLevel {
    #[inline(always)]
    fn key(&self, siblings: Children, node: Node) -> u32 {
        self.keys.key(siblings, node)
    }

    #[inline(always)]
    fn children(&self, node: Node) -> Children {
        self.keys.children(node)
    }

    #[inline(always)]
    fn prefetch(&self, node: Node) {
        self.keys.prefetch(node);
    }
}

/// Only a damaged file leads past the end. Clamping keeps the searches free of branches.
#[inline(always)]
fn clamped<T: Copy>(items: &[T], node: Node) -> T {
    items[(node.0 as usize).min(items.len().wrapping_sub(1))]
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
