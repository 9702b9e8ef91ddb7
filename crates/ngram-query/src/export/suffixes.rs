//! Following the members of one generation down their suffixes, to their last words.
//!
//! All that ends with a context seen once was seen once too, and has one child. So a member starts at
//! the child of its parent's shortest such suffix, and its reads do not grow with its length.
//! Without that, the export of a model of order 20 takes 1.5 times as long.

use ngram_core::raw::{Children, Entry, LANES, Lanes, Node, SuffixStep};
use ngram_core::{ModelFile, Order};

use super::generation::Generation;

/// The suffixes of the members of one generation, as contexts.
#[derive(Default)]
pub(super) struct Contexts {
    /// `children[n][i]` follow the last `n + 1` words of member `i`, if those are at most
    /// `longest_read[i]`.
    pub(super) children: [Vec<Children>; Order::MAX],
    /// For each member, the length of its shortest suffix that was seen once, or its own.
    pub(super) longest_read: Vec<u8>,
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
    member: u32,
    parent: u32,
}

impl Contexts {
    /// The continuations of the last `context_length` words of the member at `position`.
    #[inline(always)]
    fn children(&self, model: &ModelFile, context_length: usize, position: u32) -> Children {
        match context_length.checked_sub(1) {
            Some(row) => self.children[row][position as usize],
            None => model.root().children,
        }
    }
}

impl Descent {
    /// Starts each member of `generation`, which is of the level at `depth`, below that level. The
    /// `parents` are the generation before.
    #[inline(always)]
    pub(super) fn begin(
        &mut self,
        model: &ModelFile,
        generation: &Generation,
        depth: usize,
        parents: &Contexts,
    ) {
        self.suffixes.clear();
        for (own, member) in generation.members.iter().zip(0..) {
            if depth == 0 {
                self.suffixes.push(Suffix { node: own.context.node, member, parent: 0 });
                continue;
            }
            let parent = generation.parents[member as usize];
            let seen_once = usize::from(parents.longest_read[parent as usize]);
            if seen_once < depth {
                let node = parents.children(model, seen_once, parent).first;
                self.waiting[seen_once].push(Suffix { node, member, parent });
            } else {
                let node = parents.children(model, depth - 1, parent).at(own.key);
                self.suffixes.push(Suffix { node, member, parent });
            }
        }
    }

    /// Passes `visit` each member that has a suffix to read in the level at `depth`, with that
    /// suffix, and takes them all down a level.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        model: &ModelFile,
        depth: usize,
        parents: &Contexts,
        mut visit: impl FnMut(usize, Node, &Entry<'_>),
    ) {
        let level = &model.levels()[depth];
        self.suffixes.append(&mut self.waiting[depth]);
        for suffixes in self.suffixes.chunks_mut(LANES) {
            let mut steps = Lanes::new();
            for &Suffix { node, parent, .. } in &*suffixes {
                level.prefetch_row(node);
                steps.push(SuffixStep {
                    node,
                    siblings: parents.children(model, depth, parent),
                    suffix_siblings: parents.children(model, depth - 1, parent),
                });
            }
            let mut entries = Lanes::new();
            level.step_to_suffixes(
                &mut steps,
                Some(&mut entries),
                #[inline(always)]
                |entry| {
                    entry.pending_children();
                    entry
                },
            );
            for ((suffix, entry), step) in suffixes.iter_mut().zip(&entries).zip(&steps) {
                visit(suffix.member as usize, suffix.node, entry);
                suffix.node = step.node;
            }
        }
    }

    /// Each member with its node in the first level, once all steps are taken.
    #[inline(always)]
    pub(super) fn unigrams(&self) -> impl Iterator<Item = (usize, Node)> {
        self.suffixes.iter().map(|suffix| (suffix.member as usize, suffix.node))
    }
}
