//! Reading the nodes of one level.

use std::hint::select_unpredictable;

use super::bits::low_bits;
use super::block::*;
use super::mapping::{PADDING, Region, word_at};
use crate::{Children, Node};

/// Which of an n-gram's two counts is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counts {
    /// How often it was seen.
    Raw,
    /// Kneser-Ney's: the number of distinct words seen before it. It is the raw count at the top
    /// level, and for an n-gram that opens with the start marker.
    Adjusted,
}

/// The counts of one context's children.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Their sum before pruning.
    pub total: u64,
    /// How many of those kept are 2, and 3 or more.
    pub repeated: [u32; 2],
}

/// The distinct n-grams of one length, sorted by their word ids.
///
/// Any [`Node`] may be asked for: one that is not in the level gives a meaningless answer.
pub struct Level {
    pub(super) headers: Region,
    pub(super) payload: Region,
    pub(crate) shape: Shape,
    nodes: u64,
    /// No context has more children, which bounds loops over a damaged file.
    max_children: u32,
}

impl Level {
    /// `None` if the sections do not fit the number of nodes.
    pub(crate) fn new(
        [headers, payload]: [Region; 2],
        shape: Shape,
        nodes: u64,
        max_children: u32,
    ) -> Option<Level> {
        let room = (headers.bytes().len() - PADDING) / shape.header_bytes();
        (nodes / (BLOCK_NODES as u64) < room as u64).then_some(Level {
            headers,
            payload,
            shape,
            nodes,
            max_children,
        })
    }

    /// The number of n-grams.
    #[inline]
    pub fn len(&self) -> u64 {
        self.nodes
    }

    /// Whether the level has no n-gram.
    pub fn is_empty(&self) -> bool {
        self.nodes == 0
    }

    /// The fields of `node`. Each is read in constant time.
    #[inline(always)]
    pub fn entry(&self, node: Node) -> Entry<'_> {
        self.block(node.0 / BLOCK_NODES as u64).entry(node.0 as u32 % BLOCK_NODES as u32)
    }

    /// The sum of the counts of `children`, which are nodes of this level.
    #[inline(always)]
    pub fn sum(&self, children: Children, counts: Counts) -> u64 {
        let before = self.entry(children.first).sum_before(counts);
        self.entry(children.end()).sum_before(counts).wrapping_sub(before)
    }

    /// The node whose children include `child`, a node of the next level. Logarithmic time.
    pub fn parent_of(&self, child: Node) -> Node {
        let (mut low, mut len) = (0, self.nodes);
        while len > 1 {
            let half = len / 2;
            if self.entry(Node(low + half)).children().first <= child {
                low += half;
            }
            len -= half;
        }
        Node(low)
    }

    /// The first of two steps that bring `node` into the cache. Take each step for a batch of
    /// nodes before the next, so that the waits overlap.
    #[inline(always)]
    pub fn prefetch_header(&self, node: Node) {
        let at = self.header_offset(node.0 / BLOCK_NODES as u64);
        self.headers.prefetch(at);
        self.headers.prefetch(at.wrapping_add(47));
    }

    /// The second step: it reads what [`Level::prefetch_header`] brought.
    #[inline(always)]
    pub fn prefetch_payload(&self, node: Node) {
        self.block(node.0 / BLOCK_NODES as u64).prefetch();
    }

    #[inline(always)]
    fn header_offset(&self, block: u64) -> u64 {
        block.wrapping_mul(self.shape.header_bytes() as u64)
    }

    #[inline(always)]
    pub(super) fn block(&self, block: u64) -> Block<'_> {
        Block { level: self, header: self.headers.window(self.header_offset(block)) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    level: &'a Level,
    header: &'a [u8; PADDING],
}

impl<'a> Block<'a> {
    #[inline(always)]
    pub(super) fn first_key(self) -> u32 {
        FIRST_KEY.width(self.header)
    }

    #[inline(always)]
    pub(super) fn sum_before(self, counts: Counts) -> u64 {
        if counts == Counts::Adjusted && !self.level.shape.is_top {
            ADJUSTED_BASE.get(self.header)
        } else {
            COUNT_BASE.get(self.header)
        }
    }

    #[inline(always)]
    pub(super) fn prefetch(self) {
        for line in 0..4 {
            self.level.payload.prefetch(OFFSET.get(self.header) + line * 64);
        }
    }

    #[inline(always)]
    fn stride(self) -> u64 {
        if self.level.shape.is_top { COUNT_WIDTH.get(self.header) } else { STRIDE.get(self.header) }
    }

    #[inline(always)]
    pub(super) fn entry(self, index: u32) -> Entry<'a> {
        let word = |number: usize| word_at(self.header, number * 8);
        let upper = index >= 64;
        let partial = low_bits(!0, index % 64);
        let masks =
            [select_unpredictable(upper, !0, partial), select_unpredictable(upper, partial, 0)];
        let rank =
            |low: u64, high: u64| (low & masks[0]).count_ones() + (high & masks[1]).count_ones();
        let half = usize::from(upper);
        Entry {
            block: self,
            index,
            irregular_before: rank(word(0), word(1)),
            flagged_before: rank(word(2), word(3)),
            heavy_before: rank(word(0) & word(2), word(1) & word(3)),
            irregular: word(half) >> (index % 64) & 1 == 1,
            flagged: word(2 + half) >> (index % 64) & 1 == 1,
        }
    }
}

/// One n-gram of a [`Level`].
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    block: Block<'a>,
    index: u32,
    irregular_before: u32,
    flagged_before: u32,
    heavy_before: u32,
    irregular: bool,
    flagged: bool,
}

impl Entry<'_> {
    /// The position of the n-gram's suffix (all but its first word) among that suffix's
    /// siblings. At level 2 that is the id of the last word; at level 1 it means nothing.
    #[inline(always)]
    pub fn key(&self) -> u32 {
        let header = self.block.header;
        let word = |number: usize| word_at(header, number * 8);
        let (narrow, wide, heavy) = (NARROW.width(header), WIDE.width(header), HEAVY.width(header));
        let wide_before = self.flagged_before - self.heavy_before;
        let narrow_before = self.index - self.irregular_before - wide_before;
        let records = (word(0) & word(2)).count_ones() + (word(1) & word(3)).count_ones();
        let offset = OFFSET.get(header) * 8
            + u64::from(records) * self.block.stride()
            + u64::from(narrow_before * narrow + wide_before * wide + self.heavy_before * heavy);
        let width = select_unpredictable(
            self.irregular,
            select_unpredictable(self.flagged, heavy, 0),
            select_unpredictable(self.flagged, wide, narrow),
        );
        let base = self.block.first_key() * BASED.width(header);
        base + self.block.level.payload.bits(offset, width) as u32
    }

    /// The n-gram's count.
    #[inline(always)]
    pub fn count(&self, counts: Counts) -> u64 {
        let (shift, width) = self.count_field(counts);
        let own = self.own(shift, width).wrapping_sub(self.previous(shift, width));
        select_unpredictable(self.is_heavy(), low_bits(own, COUNT_BITS) + 1, 1)
    }

    /// The sum of the counts of all earlier nodes of the level. The node one past the last has it
    /// too.
    #[inline(always)]
    pub fn sum_before(&self, counts: Counts) -> u64 {
        let (shift, width) = self.count_field(counts);
        self.block.sum_before(counts) + u64::from(self.index) + self.previous(shift, width)
    }

    /// The n-gram's continuations, in the next level. Not for the top level.
    #[inline(always)]
    pub fn children(&self) -> Children {
        let (header, level) = (self.block.header, self.block.level);
        let (shift, width) = (COUNT_WIDTH.width(header), CHILD_WIDTH.width(header));
        let previous = self.previous(shift, width);
        let each = level.shape.light_children;
        let first = CHILD_BASE.get(header) + u64::from(self.index - self.irregular_before) * each;
        let len = select_unpredictable(
            self.is_heavy(),
            self.own(shift, width).wrapping_sub(previous),
            select_unpredictable(self.irregular, 0, each),
        );
        Children { first: Node(first + previous), len: (len as u32).min(level.max_children) }
    }

    /// The counts of the children, which are in the level `next`. Not for the top level.
    #[inline(always)]
    pub(crate) fn summary(&self, next: &Level, counts: Counts) -> Summary {
        let header = self.block.header;
        let mut shift =
            COUNT_WIDTH.width(header) + CHILD_WIDTH.width(header) + ADJUSTED_WIDTH.width(header);
        let [twos, more, deficit, raw_twos, raw_more] =
            [TWOS_WIDTH, MORE_WIDTH, DEFICIT_WIDTH, RAW_WIDTH, RAW_WIDTH].map(
                #[inline(always)]
                |field| {
                    let value = self.own(shift, field.width(header));
                    shift += field.width(header);
                    select_unpredictable(self.is_heavy(), value, 0)
                },
            );
        let total = self.count(Counts::Raw);
        if counts == Counts::Adjusted || next.shape.is_top {
            let total = total.saturating_sub(deficit);
            return Summary { total, repeated: [twos as u32, more as u32] };
        }
        let children = self.children();
        if children.len > COUNTED_CHILDREN {
            return Summary { total, repeated: [raw_twos as u32, raw_more as u32] };
        }
        let mut repeated = [0; 2];
        for child in children.iter() {
            let count = next.entry(child).count(Counts::Raw);
            repeated[0] += u32::from(count == 2);
            repeated[1] += u32::from(count > 2);
        }
        Summary { total, repeated }
    }

    #[inline(always)]
    fn is_heavy(&self) -> bool {
        self.irregular & self.flagged
    }

    #[inline(always)]
    fn count_field(&self, counts: Counts) -> (u32, u32) {
        let header = self.block.header;
        if counts == Counts::Adjusted && !self.block.level.shape.is_top {
            (COUNT_WIDTH.width(header) + CHILD_WIDTH.width(header), ADJUSTED_WIDTH.width(header))
        } else {
            (0, COUNT_WIDTH.width(header))
        }
    }

    #[inline(always)]
    fn record(&self, shift: u32) -> u64 {
        OFFSET.get(self.block.header) * 8
            + u64::from(self.heavy_before) * self.block.stride()
            + u64::from(shift)
    }

    #[inline(always)]
    fn own(&self, shift: u32, width: u32) -> u64 {
        self.block.level.payload.bits(self.record(shift), width)
    }

    #[inline(always)]
    fn previous(&self, shift: u32, width: u32) -> u64 {
        let offset = self.record(shift).wrapping_sub(self.block.stride());
        let width = select_unpredictable(self.heavy_before == 0, 0, width);
        self.block.level.payload.bits(offset, width)
    }
}
