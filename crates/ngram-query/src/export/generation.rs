//! Reading a range of nodes, and its ancestors.

use std::ops::Range;

use ngram_core::raw::{Context, CountKind, Node};
use ngram_core::{ModelFile, WordId};

/// The nodes of one length that a range is made of or descends from, in order.
#[derive(Default)]
pub(super) struct Generation {
    pub(super) members: Vec<Member>,
    /// For each member, the position of its parent in the generation before.
    pub(super) parents: Vec<u32>,
    /// The last word of each member, once it is known.
    pub(super) words: Vec<WordId>,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) context: Context,
    pub(super) count: u64,
    pub(super) key: u32,
    parent: Node,
}

impl Generation {
    /// Takes `nodes`, which are n-grams of `length` tokens.
    #[inline(always)]
    pub(super) fn read_range(&mut self, model: &ModelFile, length: usize, nodes: Range<Node>) {
        self.read(model, length, nodes, |_| true);
    }

    /// Takes the parents of the members of `children`, and tells it where they are. False if one is
    /// missing, which it never is in a sound model.
    #[inline(always)]
    pub(super) fn read_parents(
        &mut self,
        model: &ModelFile,
        length: usize,
        children: &mut Generation,
    ) -> bool {
        let Generation { members: children, parents, .. } = children;
        let (Some(first), Some(last)) = (children.first(), children.last()) else { return false };
        let mut position = 0;
        parents.clear();
        self.read(
            model,
            length,
            first.parent..Node(last.parent.0 + 1),
            #[inline(always)]
            |node| {
                let before = parents.len();
                while children.get(parents.len()).is_some_and(|child| child.parent == node) {
                    parents.push(position);
                }
                let is_parent = parents.len() > before;
                position += u32::from(is_parent);
                is_parent
            },
        );
        parents.len() == children.len()
    }

    #[inline(always)]
    fn read(
        &mut self,
        model: &ModelFile,
        length: usize,
        nodes: Range<Node>,
        mut is_member: impl FnMut(Node) -> bool,
    ) {
        self.members.clear();
        let mut decoder = model.decode(length, nodes, CountKind::Raw);
        while let Some(decoded) = decoder.next_nodes() {
            for (index, children) in decoded.children().enumerate() {
                let node = Node(decoded.first.0 + index as u64);
                if is_member(node) {
                    self.members.push(Member {
                        context: Context { node, children },
                        count: decoded.counts[index],
                        key: decoded.keys[index],
                        parent: decoded.parents[index],
                    });
                }
            }
        }
    }
}
