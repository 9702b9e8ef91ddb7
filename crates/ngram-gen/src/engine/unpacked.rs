//! Plain arrays for the smaller levels, made once a run is long enough to pay for them.
//!
//! Reading a packed node takes several times the instructions of reading a plain one. Invariant:
//! both give the same answers, so the text does not depend on when a level was unpacked.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ngram_core::raw::cpu::{accelerated, prefetch};
use ngram_core::raw::format::BLOCK_NODES;
use ngram_core::raw::{
    Buffer, Children, Counts, Decoded, Earned, Find, LANES, Level, Node, Pick, in_rounds,
};

use crate::plan::Plan;

/// The most nodes unpacked, over all levels. Each takes 12 bytes.
const MAX_NODES: u64 = 7 << 20;
/// A level is unpacked when a token has been drawn for this many of its nodes.
const NODES_A_TOKEN: u64 = 16;
/// The cache lines of rows, and of sums, that are loaded for a draw before its extent is known.
const SEQUEL_LINES: usize = 4;

/// By level, what the threads of one generator have unpacked.
pub(crate) type Shared = OnceLock<Vec<Earned<Arc<PlainLevel>>>>;

/// The levels that one engine has at hand, from the first.
#[derive(Default)]
pub(super) struct Unpacked {
    levels: Vec<Arc<PlainLevel>>,
    /// The instance of their model.
    model: u64,
    tokens: u64,
}

/// Each array has an item for each node, and one more. They are in huge pages, since a lone sample
/// waits for each address to be translated.
pub(crate) struct PlainLevel {
    counts: Counts,
    rows: Buffer<Row>,
    sums_before: Buffer<u32>,
    /// The model's last level has no children. Once linked, each of its rows has the first child of
    /// its suffix instead, which is where the next draw will be.
    is_linked: bool,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Row {
    key: u32,
    first_child: u32,
}

impl Unpacked {
    /// Drops the levels that do not serve `plan`.
    pub(super) fn prepare(&mut self, plan: &Plan<'_>) {
        let is_same = self.model == plan.model.instance();
        let serves = |&(length, level): &(usize, &Arc<PlainLevel>)| {
            is_same && (length >= plan.span.get() || level.counts == plan.estimator.counts(length))
        };
        let serving = self.levels.iter().enumerate().take_while(serves).count();
        if !is_same || serving < self.levels.len() {
            self.levels.truncate(serving);
            (self.model, self.tokens) = (plan.model.instance(), 0);
        }
    }

    /// Notes that `tokens` were drawn, and unpacks the next level if that is now worth it.
    ///
    /// [Linking](PlainLevel::link) the model's last level pays only in a run that `is_lone`, with one
    /// lane. A level that another run has unpacked stays as it is.
    pub(super) fn earn(&mut self, tokens: usize, plan: &Plan<'_>, shared: &Shared, is_lone: bool) {
        self.tokens += tokens as u64;
        let (model, length) = (plan.model, self.levels.len());
        if length >= plan.span.get() {
            return;
        }
        let levels = model.levels();
        let nodes =
            levels[..=length].iter().fold(0u64, |nodes, level| nodes.saturating_add(level.len()));
        let fits = nodes <= MAX_NODES && model.tokens() + 2 * model.units() < u32::MAX.into();
        if fits && self.tokens >= nodes / NODES_A_TOKEN {
            let shared = shared.get_or_init(|| levels.iter().map(|_| Earned::default()).collect());
            let parents = self.levels.last().map(|level| &**level);
            let unpack = || {
                let mut level =
                    PlainLevel::new(&levels[length], parents, plan.estimator.counts(length))?;
                if is_lone && length + 1 == levels.len() {
                    level.link(&self.levels);
                }
                Some(Arc::new(level))
            };
            // The first thread to get here unpacks it. The others go on with the packed one meanwhile.
            let level = shared[length].earn(1, 1, unpack).cloned();
            self.levels.extend(level);
        }
    }

    /// The level after contexts of `length` tokens, if it is unpacked.
    #[inline(always)]
    pub(super) fn level(&self, length: usize) -> Option<&PlainLevel> {
        self.levels.get(length).map(|level| &**level)
    }
}

impl PlainLevel {
    /// `None` if the system refuses the memory.
    fn new(level: &Level, parents: Option<&PlainLevel>, counts: Counts) -> Option<PlainLevel> {
        let len = level.len() as usize + 1;
        let mut rows = Buffer::<Row>::resident(len).ok()?;
        let mut sums_before = Buffer::resident(len).ok()?;
        let (mut block, mut sum) = (Decoded::default(), 0u32);
        accelerated(
            #[inline(always)]
            || {
                let blocks = rows.chunks_mut(BLOCK_NODES).zip(sums_before.chunks_mut(BLOCK_NODES));
                for ((rows, sums_before), first) in blocks.zip((0..).step_by(BLOCK_NODES)) {
                    level.decode(Node(first), &mut block);
                    // An adjusted count is no more than the raw one, and at least 1.
                    for (node, count) in (first..).zip(&mut block.counts) {
                        if counts == Counts::Adjusted && *count > 1 {
                            *count = level.entry(Node(node)).count(counts);
                        }
                    }
                    let mut child = block.first_child.0 as u32;
                    for (row, (&key, &children)) in
                        rows.iter_mut().zip(block.sums.iter().zip(&block.children))
                    {
                        *row = Row { key, first_child: child };
                        child = child.wrapping_add(children);
                    }
                    for (before, &count) in sums_before.iter_mut().zip(&block.counts) {
                        *before = sum;
                        sum = sum.wrapping_add(count as u32);
                    }
                }
            },
        );
        // Last first, so that the node before each family still has its sum.
        for (_, family) in parents.iter().flat_map(|parents| parents.families(len)) {
            let origin = Decoded::origin(family.start, |node| rows[node].key);
            for row in
                &mut rows[family.start..family.end.min(family.start.next_multiple_of(BLOCK_NODES))]
            {
                row.key = row.key.wrapping_sub(origin);
            }
        }
        Some(PlainLevel { counts, rows, sums_before, is_linked: false })
    }

    /// Each node, last first, with its children among `len` rows. They never overlap, even if damaged.
    fn families(&self, len: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.rows.iter().enumerate().rev().scan(len, |end, (node, row)| {
            let first = (row.first_child as usize).min(*end);
            Some((node, first..std::mem::replace(end, first)))
        })
    }

    /// Links the last level, given all the `lower` ones. `None` if there is none, or no memory.
    fn link(&mut self, lower: &[Arc<PlainLevel>]) -> Option<()> {
        // By node of one level after another, the first child of its suffix. A word's is the root's.
        let mut links = Buffer::<u32>::zeroed(lower.first()?.rows.len()).ok()?;
        for (length, parents) in lower.iter().enumerate() {
            let rows = lower.get(length + 1).map_or(&self.rows, |level| &level.rows);
            let mut next = Buffer::resident(rows.len()).ok()?;
            for (parent, family) in parents.families(rows.len()) {
                next[family].fill(links[parent]);
            }
            for (link, row) in next.iter_mut().zip(rows.iter()) {
                *link = parents.row(Node(link.wrapping_add(row.key).into())).first_child;
            }
            links = next;
        }
        self.rows.iter_mut().zip(&*links).for_each(|(row, &link)| row.first_child = link);
        self.is_linked = true;
        Some(())
    }

    #[inline(always)]
    fn row(&self, node: Node) -> Row {
        clamped(&self.rows, node)
    }

    #[inline(always)]
    pub(super) fn sum_before(&self, node: Node) -> u32 {
        clamped(&self.sums_before, node)
    }

    #[inline(always)]
    pub(super) fn sum(&self, nodes: Children) -> u64 {
        self.sum_before(nodes.end()).wrapping_sub(self.sum_before(nodes.first)).into()
    }

    #[inline(always)]
    pub(super) fn key(&self, node: Node) -> u32 {
        self.row(node).key
    }

    /// Their number is bounded by `most`, as it is for a packed node of a damaged file.
    #[inline(always)]
    pub(super) fn children(&self, node: Node, most: u32) -> Children {
        debug_assert!(!self.is_linked);
        let (first, end) =
            (self.row(node).first_child, self.row(Node(node.0.wrapping_add(1))).first_child);
        Children { first: Node(first.into()), len: end.saturating_sub(first).min(most) }
    }

    #[inline(always)]
    pub(super) fn prefetch_row(&self, node: Node) {
        prefetch(self.rows.as_ptr().wrapping_add(node.0 as usize));
    }

    #[inline(always)]
    pub(super) fn prefetch_sum(&self, node: Node) {
        prefetch(self.sums_before.as_ptr().wrapping_add(node.0 as usize));
    }

    #[inline(always)]
    pub(super) fn prefetch_sequel(&self, node: Node) {
        if self.is_linked {
            let first = self.row(node).first_child as usize;
            prefetch_lines(&self.rows, first);
            prefetch_lines(&self.sums_before, first);
        }
    }

    /// As [`Level::pick_all`].
    #[inline(always)]
    pub(super) fn pick_all(&self, picks: &mut [Pick]) {
        if let [Pick { among, target }] = picks {
            // With no other search to take turns with, a branch lets the processor guess ahead and
            // load the child's row early.
            while among.len > 1 {
                let half = among.len / 2;
                if u64::from(self.sum_before(among.at(half))) <= *target {
                    *among = Children { first: among.at(half), len: among.len - half };
                    self.prefetch_row(among.first);
                } else {
                    among.len = half;
                }
            }
            return;
        }
        let reaches = |pick: &Pick, node| u64::from(self.sum_before(node)) <= pick.target;
        narrow_all(picks, |pick| &mut pick.among, reaches, |node| self.prefetch_sum(node));
    }

    /// As [`Level::find_all`].
    #[inline(always)]
    pub(super) fn find_all(&self, finds: &mut [Find]) {
        finds.iter_mut().for_each(Find::bound);
        narrow_all(
            finds,
            |find| &mut find.among,
            |find, node| self.key(node) <= find.key,
            |node| self.prefetch_row(node),
        );
        for find in finds {
            find.among.len = (self.key(find.among.first) == find.key).into();
        }
    }
}

#[inline(always)]
fn prefetch_lines<T>(items: &[T], first: usize) {
    for line in 0..SEQUEL_LINES {
        prefetch(items.as_ptr().wrapping_add(first).wrapping_byte_add(64 * line));
    }
}

/// Only a damaged file leads past the end. Clamping keeps the searches free of branches.
#[inline(always)]
fn clamped<T: Copy>(items: &[T], node: Node) -> T {
    items[(node.0 as usize).min(items.len().wrapping_sub(1))]
}

/// Narrows each search to the last node that it reaches.
#[inline(always)]
fn narrow_all<S>(
    searches: &mut [S],
    among: impl Fn(&mut S) -> &mut Children,
    reaches: impl Fn(&S, Node) -> bool,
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
                let first = select_unpredictable(reaches(search, middle), middle, range.first);
                *among(search) = Children { first, len: range.len - range.len / 2 };
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use ngram_core::WordId;
    use ngram_core::raw::Suffixes;
    use ngram_testkit::{build_text, random_corpus, spaced};

    use super::*;
    use crate::Options;

    /// Links only guide loads, so no sample would show a wrong one.
    #[test]
    fn a_link_leads_to_the_children_of_the_next_context() {
        let text: String = (0..4).map(random_corpus).collect();
        for order in 2..6 {
            let (built, options) = (build_text(&text, &spaced(order)), Options::default());
            let (model, mut unpacked) = (&built.model, Unpacked::default());
            let (plan, shared) = (Plan::new(model, &options).unwrap(), Shared::new());
            (0..order).for_each(|_| unpacked.earn(1 << 20, &plan, &shared, true));
            let (last, mut checked) = (unpacked.level(order - 1).unwrap(), 0);
            for line in text.lines() {
                let mut state = Suffixes::start(model, model.order());
                let words = line.split_whitespace().map(|word| model.vocabulary().id(word));
                for word in words.collect::<Vec<WordId>>() {
                    let (length, node) = state.advance(model, word).unwrap();
                    if length == order {
                        let next = state.contexts()[order - 1].children.first;
                        assert_eq!(u64::from(last.row(node).first_child), next.0);
                        checked += 1;
                    }
                }
            }
            assert!(checked > 100, "only {checked} links");
        }
    }
}
