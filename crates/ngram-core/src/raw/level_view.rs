//! Reading a level without knowing whether it is packed in the file or decoded into arrays.

use crate::raw::{Children, Level, Node, SuffixStep};

/// The keys and children of a [`Level`] or [`DecodedRows`](crate::raw::DecodedRows). Both give
/// the same answers.
pub trait LevelView {
    /// As [`Level::key`].
    fn key(&self, siblings: Children, node: Node) -> u32;

    /// The continuations of `node`, in the next level.
    fn children(&self, node: Node) -> Children;

    /// Starts loading the first thing that reading `node` needs.
    fn prefetch(&self, node: Node);

    /// The n-gram of `step` without its first word, a node of the level before.
    #[inline(always)]
    fn suffix(&self, step: SuffixStep) -> Node {
        step.suffix_siblings.at(self.key(step.siblings, step.node))
    }
}

impl LevelView for Level {
    #[inline(always)]
    fn key(&self, siblings: Children, node: Node) -> u32 {
        Level::key(self, siblings, node)
    }

    #[inline(always)]
    fn children(&self, node: Node) -> Children {
        self.entry(node).children()
    }

    #[inline(always)]
    fn prefetch(&self, node: Node) {
        self.prefetch_row(node);
    }
}
