//! Following the members of one generation down their suffixes, to their last words.
//!
//! All that ends with a context seen once was seen once too, and has one child. So a member starts at
//! the child of its parent's shortest such suffix, and its reads do not grow with its length.

use ngram_core::Order;
use ngram_core::raw::{Children, Entry, LANES, Lanes, Level, Node};

use super::generation::Generation;

/// The suffixes of the members of one generation, as contexts.
#[derive(Default)]
pub(super) struct Contexts {
    /// `children[n][i]` follow the last `n + 1` words of member `i`, if that is within its reach.
    pub(super) children: [Vec<Children>; Order::MAX],
    /// For each member, the length of a suffix that was seen once, or its own.
    pub(super) reaches: Vec<u8>,
}

/// The suffix of each member that is being read.
#[derive(Default)]
pub(super) struct Descent {
    suffixes: Vec<Suffix>,
    /// By level, the members that start there.
    waiting: [Vec<Suffix>; Order::MAX],
}

#[derive(Clone, Copy)]
struct Suffix {
    node: Node,
    siblings: Children,
    member: u32,
    parent: u32,
}

impl Descent {
    /// Starts each member of `generation`, which is of the level at `depth`, below that level. The
    /// `parents` are the generation before.
    #[inline(always)]
    pub(super) fn begin(&mut self, generation: &Generation, depth: usize, parents: &Contexts) {
        self.suffixes.clear();
        for (own, member) in generation.members.iter().zip(0..) {
            let mut suffix =
                Suffix { node: own.context.node, siblings: Children::default(), member, parent: 0 };
            if depth == 0 {
                self.suffixes.push(suffix);
                continue;
            }
            suffix.parent = generation.parents[member as usize];
            let reach = usize::from(parents.reaches[suffix.parent as usize]);
            suffix.siblings = parents.children[reach - 1][suffix.parent as usize];
            if reach < depth {
                self.waiting[reach].push(Suffix { node: suffix.siblings.first, ..suffix });
            } else {
                suffix.shorten(generation.key(own, suffix.siblings), depth, parents);
                self.suffixes.push(suffix);
            }
        }
    }

    /// Passes `visit` each member that has a suffix to read in `level`, which is at `depth`, with that
    /// suffix. Each read has a loop of its own, so that the cache misses overlap.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        (level, depth): (&Level, usize),
        parents: &Contexts,
        mut visit: impl FnMut(usize, Node, &Entry<'_>),
    ) {
        self.suffixes.append(&mut self.waiting[depth]);
        for suffixes in self.suffixes.chunks_mut(LANES) {
            let (mut keys, mut entries) = (Lanes::new(), Lanes::new());
            suffixes.iter().for_each(|suffix| level.prefetch_row(suffix.node));
            for suffix in &*suffixes {
                level.prefetch_counts(suffix.node);
                keys.push(level.prefetch_key(suffix.siblings, suffix.node));
            }
            level.entries(suffixes.iter().map(|suffix| suffix.node), &mut entries);
            for (suffix, entry) in suffixes.iter().zip(&entries) {
                visit(suffix.member as usize, suffix.node, entry);
            }
            for (suffix, key) in suffixes.iter_mut().zip(&keys) {
                suffix.shorten(key.read(), depth, parents);
            }
        }
    }

    /// Each member with its node in the first level, once all steps are taken.
    #[inline(always)]
    pub(super) fn unigrams(&self) -> impl Iterator<Item = (usize, Node)> {
        self.suffixes.iter().map(|suffix| (suffix.member as usize, suffix.node))
    }
}

impl Suffix {
    /// Drops its first word. It is a node of the level at `depth`, and has `key`.
    #[inline(always)]
    fn shorten(&mut self, key: u32, depth: usize, parents: &Contexts) {
        let row = depth.checked_sub(2).map(|row| &parents.children[row]);
        // The words begin at node 0.
        self.siblings = row.map_or(Children::default(), |row| row[self.parent as usize]);
        self.node = self.siblings.at(key);
    }
}
