//! Reading a range of nodes, and its ancestors, a block at a time.

use std::ops::Range;

use ngram_core::WordId;
use ngram_core::raw::format::BLOCK_NODES;
use ngram_core::raw::{Children, Context, Decoded, Level, Node};

/// The nodes of one length that a range is made of or descends from, in order.
#[derive(Default)]
pub(super) struct Generation {
    pub(super) members: Vec<Member>,
    /// Positions in the generation before.
    pub(super) parents: Vec<u32>,
    /// The last word of each, once it is known.
    pub(super) words: Vec<WordId>,
    /// [`Decoded::sums`] of each block that has a member.
    sums: Vec<u32>,
    block: Decoded,
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) context: Context,
    pub(super) count: u64,
    /// Where its sum is in [`Generation::sums`].
    slot: usize,
}

impl Generation {
    /// Takes the nodes of `range`.
    #[inline(always)]
    pub(super) fn read_range(&mut self, level: &Level, range: Range<u64>) {
        self.read(level, Node(range.start), |context| (context.node.0 < range.end).then_some(true));
    }

    /// Takes the parents of the members of `younger`, and tells it where they are.
    #[inline(always)]
    pub(super) fn read_parents(&mut self, level: &Level, younger: &mut Generation) {
        let Generation { members: children, parents, .. } = younger;
        let first = level.parent_of(children.first().map_or(Node(0), |child| child.context.node));
        let mut position = 0;
        parents.clear();
        self.read(
            level,
            first,
            #[inline(always)]
            |context| {
                let before = parents.len();
                // The last node takes any children that are left, which a sound model never has.
                let is_last = context.node.0 + 1 == level.len();
                while let Some(child) = children.get(parents.len())
                    && (child.context.node < context.children.end() || is_last)
                {
                    parents.push(position);
                }
                position += u32::from(parents.len() > before);
                (before < children.len()).then_some(parents.len() > before)
            },
        );
    }

    /// Reads on from `first`. `takes` says whether a node is a member, or `None` to stop.
    #[inline(always)]
    fn read(&mut self, level: &Level, first: Node, mut takes: impl FnMut(Context) -> Option<bool>) {
        self.members.clear();
        self.sums.clear();
        let block_start = first.0 - first.0 % BLOCK_NODES as u64;
        for start in (block_start..level.len()).step_by(BLOCK_NODES) {
            level.decode(Node(start), &mut self.block);
            let (members_before, slots) = (self.members.len(), self.sums.len());
            self.sums.extend(self.block.sums);
            let mut children = Children { first: self.block.first_child, len: 0 };
            for index in 0..(level.len() - start).min(BLOCK_NODES as u64) as usize {
                children = Children { first: children.end(), len: self.block.children[index] };
                let context = Context { node: Node(start + index as u64), children };
                if context.node >= first {
                    let Some(is_member) = takes(context) else { return };
                    if is_member {
                        let (count, slot) = (self.block.counts[index], slots + index);
                        self.members.push(Member { context, count, slot });
                    }
                }
            }
            if self.members.len() == members_before {
                self.sums.truncate(slots);
            }
        }
    }

    /// The key of `member`, one of `siblings`.
    #[inline(always)]
    pub(super) fn key(&self, member: &Member, siblings: Children) -> u32 {
        let elder = siblings.position(member.context.node) as usize;
        let first = member.slot - elder.min(member.slot % BLOCK_NODES);
        self.sums[member.slot].wrapping_sub(Decoded::origin(first, |slot| self.sums[slot]))
    }
}
