//! The counts and children of a block's nodes: their writer and their reader.
//!
//! Nodes are stored in three ways, by how common their numbers are:
//!
//! | node | its numbers | it takes |
//! |---|---|---|
//! | *regular* | seen once, with the one child that followed | a 0 in the bitmap |
//! | a *leaf* or a *pair* | seen once with no child, or seen twice | a 1 there, and a 3-bit code |
//! | any other | | the same, and a *record* of packed fields |
//!
//! A reader needs a node's own numbers, and their sums over the earlier nodes of the block: the sum
//! of children locates its first child, and the sum of counts lets a sampler search. The codes are
//! stored as three bit planes, so that counting bits gives those sums, and records hold running
//! sums. So reading a node has no loop and no branch. `docs/format.md` has a worked example.

use std::hint::select_unpredictable;

use super::NodeData;
use super::bits::{BitWriter, low_bits, width_of, word_at};
use super::block::*;
use super::region::{Region, Window, bits_from};
use crate::raw::cpu::prefetch;

/// The codes of a block's irregular nodes. The `i`-th of them has bit `i` of each plane.
///
/// | x | y | z | |
/// |---|---|---|---|
/// | 0 | 0 | 0 | a leaf |
/// | 0 | 0 | 1 | it has a record |
/// | 1 | 0 | adjusted count less 1 | a pair with one child, of adjusted count 2 |
/// | 0 | 1 | likewise | a pair with one child, of adjusted count 1 |
/// | 1 | 1 | likewise | a pair with twice a regular node's children |
///
/// The top level has no leaves and no children. It stores `z` alone; `x` and `y` are its complement.
#[derive(Clone, Copy, Default)]
struct Planes {
    x: u64,
    y: u64,
    z: u64,
}

impl Planes {
    #[inline(always)]
    fn pairs(self) -> u64 {
        self.x | self.y
    }

    /// The pairs whose count, raw or `adjusted`, is 2.
    #[inline(always)]
    fn twos(self, adjusted: bool) -> u64 {
        if adjusted { self.pairs() & self.z } else { self.pairs() }
    }

    #[inline(always)]
    fn records(self) -> u64 {
        self.z & !self.pairs()
    }

    /// The children of the pairs in `mask`, plus those of `regular_nodes` regular nodes.
    #[inline(always)]
    fn children(self, mask: u64, regular_nodes: u32, regular_children: u32) -> u32 {
        let with_one = ((self.x ^ self.y) & mask).count_ones();
        let with_double = (self.x & self.y & mask).count_ones();
        with_one + (regular_nodes + 2 * with_double) * regular_children
    }
}

/// Writes the counts of `nodes` at the start of `out`; returns their bytes, and the block's sums
/// in the order of the directory's columns.
#[inline(always)]
pub(super) fn encode(shape: LevelShape, nodes: &[NodeData], out: &mut [u8]) -> (usize, [u64; 3]) {
    if shape.has_only_keys() {
        return (0, [0; 3]);
    }
    let mut irregular = [0u64; 2];
    let mut sums = [0; 3];
    for (bits, half) in irregular.iter_mut().zip(nodes.chunks(64)) {
        for (index, node) in half.iter().enumerate() {
            let children = node.continuations.children;
            *bits |= u64::from((node.count > 1) | (children != shape.regular_children)) << index;
        }
    }
    let mut planes = Planes::default();
    let mut irregular_nodes = 0;
    let mut with_record = [0u8; BLOCK_NODES + 1];
    let mut records = 0;
    for (half, mut remaining) in irregular.into_iter().enumerate() {
        while remaining != 0 {
            let index = half * 64 + remaining.trailing_zeros() as usize;
            remaining &= remaining - 1;
            let node = &nodes[index];
            let continuations = &node.continuations;
            let has_double_children = continuations.children == 2 * shape.regular_children;
            // Without counts, the pairs serve for nodes with one or two children.
            let is_leaf =
                if shape.has_counts { node.count == 1 } else { continuations.children == 0 };
            let may_be_pair = if shape.has_counts { node.count == 2 } else { !is_leaf };
            let is_pair = may_be_pair & (has_double_children | (continuations.children == 1));
            let has_record = (irregular_nodes >= PLANE_NODES) | (!is_leaf & !is_pair);
            let bit = |set: bool| {
                u64::from(set & (irregular_nodes < PLANE_NODES)).wrapping_shl(irregular_nodes)
            };
            planes.x |= bit(is_pair & (has_double_children | (continuations.adjusted_total == 2)));
            planes.y |= bit(is_pair & (has_double_children | (continuations.adjusted_total != 2)));
            planes.z |= bit(has_record | (!shape.is_top & (node.adjusted == 2)));
            // Always written, and kept only by moving on, which avoids an unpredictable branch.
            with_record[records] = index as u8;
            records += usize::from(has_record);
            irregular_nodes += 1;
            sums[0] += node.count - 1;
            sums[1] += if shape.is_top { 0 } else { node.adjusted - 1 };
            sums[2] += u64::from(continuations.children);
        }
    }
    sums[2] +=
        (nodes.len() as u64 - u64::from(irregular_nodes)) * u64::from(shape.regular_children);

    let with_record = with_record[..records].iter().map(|&index| &nodes[usize::from(index)]);
    let (mut len, widths) = encode_records(shape, with_record, out);
    let mut append = |word: u64, bytes: usize| {
        out[len..len + 8].copy_from_slice(&word.to_le_bytes());
        len += bytes;
    };
    let plane_bytes = irregular_nodes.min(PLANE_NODES).div_ceil(8) as usize;
    if !shape.is_top {
        append(planes.x, plane_bytes);
        append(planes.y, plane_bytes);
    }
    append(planes.z, plane_bytes);
    append(widths.0, shape.widths_bytes());
    append(irregular[0], 8);
    append(irregular[1], 8);
    (len, sums)
}

/// Writes records last first, so that they end at a byte and are numbered back from there.
#[inline(always)]
fn encode_records<'a>(
    shape: LevelShape,
    nodes: impl DoubleEndedIterator<Item = &'a NodeData> + ExactSizeIterator + Clone,
    out: &mut [u8],
) -> (usize, Widths) {
    let field_count = if shape.is_top { 1 } else { FIELDS };
    let fields = |node: &NodeData| {
        let continuations = &node.continuations;
        let deficit =
            if continuations.children > 0 { node.count - continuations.adjusted_total } else { 0 };
        let raw =
            if continuations.children > COUNTED_CHILDREN { continuations.raw } else { [0; 2] };
        let [twos, more] = continuations.adjusted.map(u64::from);
        let [raw_twos, raw_more] = raw.map(u64::from);
        [
            node.count - 1,
            continuations.children.into(),
            node.adjusted - 1,
            twos,
            more,
            deficit,
            raw_twos,
            raw_more,
        ]
    };
    const SUMMED_FIELDS: usize = Field::Twos as usize;
    // The largest value of a summed field is its total. For the others, a union has the same width.
    let mut largest = [0; FIELDS];
    for record in nodes.clone().map(fields) {
        (0..SUMMED_FIELDS).for_each(|field| largest[field] += record[field]);
        (SUMMED_FIELDS..FIELDS).for_each(|field| largest[field] |= record[field]);
    }
    let raw = largest[Field::RawTwos as usize] | largest[Field::RawMore as usize];
    largest[Field::RawTwos as usize..].fill(raw);
    largest[field_count..].fill(0);
    let widths = largest.map(width_of);
    let mut writer = BitWriter::new(out);
    let record_bits = nodes.len() as u32 * widths.iter().sum::<u32>();
    writer.push(0, record_bits.next_multiple_of(8) - record_bits);
    let mut running_sums = largest;
    for mut record in nodes.rev().map(fields) {
        for field in 0..SUMMED_FIELDS.min(field_count) {
            let own = std::mem::replace(&mut record[field], running_sums[field]);
            running_sums[field] -= own;
        }
        (0..field_count).for_each(|field| writer.push(record[field], widths[field]));
    }
    (writer.len(), Widths::new(widths))
}

/// The counts of one block.
#[derive(Clone, Copy)]
pub(super) struct BlockCounts<'a> {
    blocks: &'a Region,
    /// The bitmap.
    irregular: [u64; 2],
    planes: Planes,
    widths: Widths,
    /// The bit at which record 0 ends.
    records_end: u64,
}

impl<'a> BlockCounts<'a> {
    #[inline(always)]
    pub(super) fn new(blocks: &'a Region, pivot: u64, shape: LevelShape) -> BlockCounts<'a> {
        const BITMAP: usize = LEAD - BITMAP_BYTES;
        let start = pivot - LEAD as u64;
        let lead = blocks.window(start);
        let irregular = [word_at(lead, BITMAP), word_at(lead, BITMAP + 8)];
        let irregular_nodes = irregular[0].count_ones() + irregular[1].count_ones();
        let plane_bytes = irregular_nodes.min(PLANE_NODES).div_ceil(8) as usize;
        let (planes, widths, records_end) = if shape.is_top {
            let at = BITMAP - 1 - plane_bytes;
            let z = word_at(lead, at);
            (Planes { x: !z, y: !z, z }, Widths::of_top(lead[BITMAP - 1]), at)
        } else {
            let end = BITMAP - shape.widths_bytes();
            let plane = |back: usize| word_at(lead, end - back * plane_bytes);
            let planes = Planes { x: plane(3), y: plane(2), z: plane(1) };
            (planes, Widths(word_at(lead, end)), end - 3 * plane_bytes)
        };
        let records_end = (start + records_end as u64) * 8;
        BlockCounts { blocks, irregular, planes, widths, records_end }
    }

    /// Node `index`, below [`BLOCK_NODES`].
    #[inline(always)]
    pub(super) fn node(self, index: u32) -> NodeCounts<'a> {
        let [low, high] = self.irregular;
        let (word, in_earlier_word) =
            select_unpredictable(index < 64, (low, 0), (high, low.count_ones()));
        // The irregular nodes before this one, which is its place in the planes.
        let rank = in_earlier_word + low_bits(word, index % 64).count_ones();
        let is_irregular = word >> (index % 64) & 1;
        let past_planes = rank >= PLANE_NODES;
        let bit = select_unpredictable(past_planes, 0, 1u64.wrapping_shl(rank));
        let earlier_mask = bit.wrapping_sub(1);
        let own_mask = bit & is_irregular.wrapping_neg();
        let records = self.planes.records();
        let records_before =
            (records & earlier_mask).count_ones() + rank.saturating_sub(PLANE_NODES);
        let record =
            self.records_end.wrapping_sub(((records_before + 1) * self.widths.stride()).into());
        NodeCounts {
            planes: self.planes,
            widths: self.widths,
            earlier_mask,
            own_mask,
            records: self.blocks.window(record / 8),
            record_bit: record as u8 % 8,
            regular_before: (index - rank) as u8,
            is_regular: is_irregular == 0,
            has_previous_record: records_before > 0,
            has_record: (records & own_mask != 0) | (past_planes & (is_irregular == 1)),
        }
    }

    /// The count, raw or `adjusted`, and the number of children of every node.
    #[inline(always)]
    pub(super) fn decode(
        self,
        shape: LevelShape,
        adjusted: bool,
        counts: &mut [u64; BLOCK_NODES],
        children: &mut [u32; BLOCK_NODES],
    ) {
        counts.fill(1);
        children.fill(shape.regular_children);
        let mut planes = self.planes;
        let mut recorded = [0; BLOCK_NODES];
        let mut records = 0;
        for index in self.irregular_in(0..BLOCK as u32) {
            let index = index as usize % BLOCK_NODES;
            counts[index] = 1 + (planes.twos(adjusted) & 1);
            children[index] = planes.children(1, 0, shape.regular_children);
            recorded[records % BLOCK_NODES] = index as u8;
            records += (planes.records() & 1) as usize;
            // Shifting in the code 0 0 1 gives a record to each node past the end of the planes.
            planes = Planes { x: planes.x >> 1, y: planes.y >> 1, z: planes.z >> 1 | 1 << 63 };
        }
        let count_place = self.widths.count_place(adjusted);
        let mut record = self.records_end;
        let mut before = [0; 2];
        for &index in &recorded[..records] {
            record = record.wrapping_sub(self.widths.stride().into());
            let field =
                |(at, width): (u32, u32)| self.blocks.bits(record.wrapping_add(at.into()), width);
            let sums = [field(count_place), field(self.widths.place(Field::Children))];
            counts[usize::from(index)] = 1 + low_bits(sums[0].wrapping_sub(before[0]), COUNT_BITS);
            children[usize::from(index)] =
                low_bits(sums[1].wrapping_sub(before[1]), KEY_BITS) as u32;
            before = sums;
        }
    }

    /// The irregular nodes among `nodes`, in order.
    #[inline(always)]
    pub(super) fn irregular_in(self, nodes: std::ops::Range<u32>) -> impl Iterator<Item = u32> {
        let mut remaining = u128::from(self.irregular[0]) | u128::from(self.irregular[1]) << 64;
        let from = |index: u32| u128::MAX.checked_shl(index).unwrap_or(0);
        remaining &= from(nodes.start) & !from(nodes.end);
        std::iter::from_fn(move || {
            let index = (remaining != 0).then(|| remaining.trailing_zeros())?;
            remaining &= remaining - 1;
            Some(index)
        })
    }
}

/// The counts of one node. Sums are over the earlier nodes of its block.
#[derive(Clone, Copy)]
pub(super) struct NodeCounts<'a> {
    planes: Planes,
    widths: Widths,
    /// The bits that earlier nodes have in the planes.
    earlier_mask: u64,
    /// Its own bit there, if it has one.
    own_mask: u64,
    /// From bit `record_bit` on: its record, or where that would be, and then the previous record.
    records: &'a Window,
    record_bit: u8,
    regular_before: u8,
    is_regular: bool,
    has_previous_record: bool,
    has_record: bool,
}

impl<'a> NodeCounts<'a> {
    /// The count less 1, or the adjusted count less 1. Regular nodes add nothing to its sum.
    #[inline(always)]
    pub(super) fn excess(&self, adjusted: bool) -> RunningSum<'a> {
        let place = self.widths.count_place(adjusted);
        let plane = self.planes.twos(adjusted);
        self.running_sum(
            place,
            (plane & self.earlier_mask).count_ones(),
            (plane & self.own_mask != 0).into(),
        )
    }

    /// The number of children. `regular` is the level's [`LevelShape::regular_children`].
    #[inline(always)]
    pub(super) fn children(&self, regular: u32) -> RunningSum<'a> {
        let before = self.planes.children(self.earlier_mask, self.regular_before.into(), regular);
        let own = self.planes.children(self.own_mask, self.is_regular.into(), regular);
        self.running_sum(self.widths.place(Field::Children), before, own)
    }

    #[inline(always)]
    fn running_sum(
        &self,
        (at, width): (u32, u32),
        before_without_records: u32,
        own_without_record: u32,
    ) -> RunningSum<'a> {
        let at = u32::from(self.record_bit) + at;
        RunningSum {
            records: self.records,
            at,
            previous_at: at + self.widths.stride(),
            width,
            previous_width: select_unpredictable(self.has_previous_record, width, 0),
            before_without_records,
            own_without_record: select_unpredictable(
                self.has_record,
                IN_RECORD,
                own_without_record,
            ),
        }
    }

    /// One of the fields that describe the children.
    #[inline(always)]
    pub(super) fn statistic(&self, field: Field) -> u64 {
        let Planes { x, y, .. } = self.planes;
        let plane = match field {
            Field::Twos => x & !y,
            Field::Deficit => y & !x,
            _ => 0,
        };
        let (at, width) = self.widths.place(field);
        let stored = low_bits(bits_from(self.records, u32::from(self.record_bit) + at), width);
        select_unpredictable(self.has_record, stored, u64::from(plane & self.own_mask != 0))
    }

    /// Starts loading this node's record, and the one before it.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        prefetch(&self.records[0]);
        let bytes_of_two = self.widths.stride() as usize / 4;
        prefetch(&self.records[bytes_of_two + 7]);
    }
}

/// In place of a node's own number: it is in its record.
const IN_RECORD: u32 = u32::MAX;

/// A number that each node has, and its sum over the earlier nodes of the block.
#[derive(Clone, Copy)]
pub(super) struct RunningSum<'a> {
    records: &'a Window,
    /// Where the sum over the records is, with this node's and without.
    at: u32,
    previous_at: u32,
    width: u32,
    /// 0 if there is no previous record, so that reading it gives 0.
    previous_width: u32,
    /// The sum over the earlier nodes that have no record.
    before_without_records: u32,
    /// The node's own number, or [`IN_RECORD`].
    own_without_record: u32,
}

impl RunningSum<'_> {
    #[inline(always)]
    pub(super) fn before(&self) -> u64 {
        u64::from(self.before_without_records) + self.previous()
    }

    #[inline(always)]
    pub(super) fn own(&self) -> u64 {
        let current = low_bits(bits_from(self.records, self.at), self.width);
        let recorded = low_bits(current.wrapping_sub(self.previous()), COUNT_BITS);
        select_unpredictable(
            self.own_without_record == IN_RECORD,
            recorded,
            self.own_without_record.into(),
        )
    }

    /// Masked, so that even a damaged file's sums cannot overflow.
    #[inline(always)]
    fn previous(&self) -> u64 {
        low_bits(
            low_bits(bits_from(self.records, self.previous_at), self.previous_width),
            COUNT_BITS,
        )
    }
}
