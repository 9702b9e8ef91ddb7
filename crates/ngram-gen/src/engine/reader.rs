//! One way to read a level, whether it is packed in the file or unpacked.

use ngram_core::raw::{Children, Counts, Find, Level, Node, Pick};

use super::unpacked::{PlainLevel, Unpacked};
use crate::plan::Plan;

/// The continuations of the contexts of one length, with the counts that the plan draws by. A
/// method with no comment does what that of [`Level`] does.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    packed: &'a Level,
    plain: Option<&'a PlainLevel>,
    counts: Counts,
    most_children: u32,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub(super) fn new(plan: &Plan<'a>, unpacked: &'a Unpacked, length: usize) -> Reader<'a> {
        Reader {
            packed: &plan.model.levels()[length],
            plain: unpacked.level(length),
            counts: plan.estimator.counts(length),
            most_children: plan.model.root().children.len,
        }
    }

    /// The file's level, if that is what is read. Its nodes take several steps to prefetch.
    #[inline(always)]
    pub(super) fn packed(self) -> Option<&'a Level> {
        self.plain.is_none().then_some(self.packed)
    }

    /// A reader of the file's level if `is_wanted`, and otherwise this one.
    #[inline(always)]
    pub(super) fn packed_if(self, is_wanted: bool) -> Reader<'a> {
        Reader { plain: self.plain.filter(|_| !is_wanted), ..self }
    }

    /// The first step for a node's key and children.
    #[inline(always)]
    pub(super) fn prefetch(self, node: Node) {
        match self.plain {
            Some(plain) => plain.prefetch_row(node),
            None => self.packed.prefetch_row(node),
        }
    }

    /// The first step for a draw among `nodes`.
    #[inline(always)]
    pub(super) fn prefetch_draw(self, nodes: Children) {
        match self.plain {
            Some(plain) => {
                plain.prefetch_sum(nodes.first);
                plain.prefetch_sum(nodes.end());
            }
            None => self.packed.prefetch_row(nodes.first),
        }
    }

    /// The first step for the draw after that of `node`, if the level knows where that will be.
    #[inline(always)]
    pub(super) fn prefetch_sequel(self, node: Node) {
        if let Some(plain) = self.plain {
            plain.prefetch_sequel(node);
        }
    }

    #[inline(always)]
    pub(super) fn key(self, siblings: Children, node: Node) -> u32 {
        match self.plain {
            Some(plain) => plain.key(node),
            None => self.packed.key(siblings, node),
        }
    }

    #[inline(always)]
    pub(super) fn children(self, node: Node) -> Children {
        match self.plain {
            Some(plain) => plain.children(node, self.most_children),
            None => self.packed.entry(node).children(),
        }
    }

    #[inline(always)]
    pub(super) fn count(self, node: Node) -> u64 {
        match self.plain {
            Some(plain) => plain.sum(Children { first: node, len: 1 }),
            None => self.packed.entry(node).count(self.counts),
        }
    }

    #[inline(always)]
    pub(super) fn sum_before(self, node: Node) -> u64 {
        match self.plain {
            Some(plain) => plain.sum_before(node).into(),
            None => self.packed.entry(node).sum_before(self.counts),
        }
    }

    #[inline(always)]
    pub(super) fn sum(self, nodes: Children) -> u64 {
        self.sum_before(nodes.end()).wrapping_sub(self.sum_before(nodes.first))
    }

    #[inline(always)]
    pub(super) fn pick_all(self, picks: &mut [Pick]) {
        match (self.plain, picks) {
            (Some(plain), picks) => plain.pick_all(picks),
            (None, [only]) => {
                only.among.first = self.packed.pick(only.among, self.counts, only.target)
            }
            (None, picks) => self.packed.pick_all(picks, self.counts),
        }
    }

    #[inline(always)]
    pub(super) fn find_all(self, finds: &mut [Find]) {
        match self.plain {
            Some(plain) => plain.find_all(finds),
            None => self.packed.find_all(finds),
        }
    }
}
