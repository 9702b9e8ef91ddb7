//! The counts and children of a block's nodes: their writer and their reader.
//!
//! Most nodes are *regular*: seen once, with the one child that follows. They take a bit. Most of
//! the others are a *leaf*, seen once at the end of a unit, or a *pair*, seen twice, and take a
//! bit in each of three planes. Only the rest have a record.

use std::hint::select_unpredictable;

use super::NodeData;
use super::bits::{BitWriter, low_bits, width_of, word_at};
use super::block::*;
use super::region::{Region, Window, bits_from};
use crate::raw::cpu::prefetch;

/// Where the planes put an irregular node.
///
/// | repeats | merges | last | |
/// |---|---|---|---|
/// | 0 | 0 | 0 | a leaf |
/// | 0 | 0 | 1 | it has a record |
/// | 1 | 0 | adjusted count less 1 | a pair with one child, of adjusted count 2 |
/// | 0 | 1 | likewise | a pair with one child, of adjusted count 1 |
/// | 1 | 1 | likewise | a pair with twice a regular node's children |
///
/// The top level stores the last plane alone; the first two are its complement.
#[derive(Clone, Copy, Default)]
struct Planes {
    repeats: u64,
    merges: u64,
    last: u64,
}

impl Planes {
    #[inline(always)]
    fn pairs(self) -> u64 {
        self.repeats | self.merges
    }

    /// The pairs whose count, raw or `adjusted`, is 2.
    #[inline(always)]
    fn twos(self, adjusted: bool) -> u64 {
        if adjusted { self.pairs() & self.last } else { self.pairs() }
    }

    #[inline(always)]
    fn records(self) -> u64 {
        self.last & !self.pairs()
    }

    /// The children of the pairs among `bits`, and of `regular_nodes` that have `each`.
    #[inline(always)]
    fn children(self, bits: u64, regular_nodes: u32, each: u32) -> u32 {
        let doubled = (self.repeats & self.merges & bits).count_ones();
        ((self.repeats ^ self.merges) & bits).count_ones() + (regular_nodes + 2 * doubled) * each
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
    let mut ranked = 0;
    let mut with_record = [0u8; BLOCK_NODES + 1];
    let mut records = 0;
    for (half, mut rest) in irregular.into_iter().enumerate() {
        while rest != 0 {
            let index = half * 64 + rest.trailing_zeros() as usize;
            rest &= rest - 1;
            let node = &nodes[index];
            let next = &nodes[index].continuations;
            let doubled = next.children == 2 * shape.regular_children;
            // Without counts, the pairs serve for nodes with one or two children.
            let is_leaf = if shape.has_counts { node.count == 1 } else { next.children == 0 };
            let may_be_pair = if shape.has_counts { node.count == 2 } else { !is_leaf };
            let is_pair = may_be_pair & (doubled | (next.children == 1));
            let has_record = (ranked >= PLANE_NODES) | (!is_leaf & !is_pair);
            let bit = |set: bool| u64::from(set & (ranked < PLANE_NODES)).wrapping_shl(ranked);
            planes.repeats |= bit(is_pair & (doubled | (next.adjusted_total == 2)));
            planes.merges |= bit(is_pair & (doubled | (next.adjusted_total != 2)));
            planes.last |= bit(has_record | (!shape.is_top & (node.adjusted == 2)));
            with_record[records] = index as u8;
            records += usize::from(has_record);
            ranked += 1;
            sums[0] += node.count - 1;
            sums[1] += if shape.is_top { 0 } else { node.adjusted - 1 };
            sums[2] += u64::from(next.children);
        }
    }
    sums[2] += (nodes.len() as u64 - u64::from(ranked)) * u64::from(shape.regular_children);

    let with_record = with_record[..records].iter().map(|&index| &nodes[usize::from(index)]);
    let (mut len, widths) = encode_records(shape, with_record, out);
    let mut append = |word: u64, bytes: usize| {
        out[len..len + 8].copy_from_slice(&word.to_le_bytes());
        len += bytes;
    };
    let plane_bytes = ranked.min(PLANE_NODES).div_ceil(8) as usize;
    if !shape.is_top {
        append(planes.repeats, plane_bytes);
        append(planes.merges, plane_bytes);
    }
    append(planes.last, plane_bytes);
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
    let used = if shape.is_top { 1 } else { FIELDS };
    let fields = |node: &NodeData| {
        let next = &node.continuations;
        let deficit = if next.children > 0 { node.count - next.adjusted_total } else { 0 };
        let raw = if next.children > COUNTED_CHILDREN { next.raw } else { [0; 2] };
        let [twos, more] = next.adjusted.map(u64::from);
        let [raw_twos, raw_more] = raw.map(u64::from);
        [
            node.count - 1,
            next.children.into(),
            node.adjusted - 1,
            twos,
            more,
            deficit,
            raw_twos,
            raw_more,
        ]
    };
    const SUMMED: usize = Field::Twos as usize;
    let mut most = [0; FIELDS];
    for record in nodes.clone().map(fields) {
        (0..SUMMED).for_each(|field| most[field] += record[field]);
        (SUMMED..FIELDS).for_each(|field| most[field] |= record[field]);
    }
    let raw = most[Field::RawTwos as usize] | most[Field::RawMore as usize];
    most[Field::RawTwos as usize..].fill(raw);
    most[used..].fill(0);
    let widths = most.map(width_of);
    let mut writer = BitWriter::new(out);
    writer.push(0, (nodes.len() as u32 * widths.iter().sum::<u32>()).wrapping_neg() % 8);
    for mut record in nodes.rev().map(fields) {
        for field in 0..SUMMED.min(used) {
            (record[field], most[field]) = (most[field], most[field] - record[field]);
        }
        (0..used).for_each(|field| writer.push(record[field], widths[field]));
    }
    (writer.len(), Widths::new(widths))
}

/// The counts of one block.
#[derive(Clone, Copy)]
pub(super) struct BlockCounts<'a> {
    blocks: &'a Region,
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
        let ranked = irregular[0].count_ones() + irregular[1].count_ones();
        let plane_bytes = ranked.min(PLANE_NODES).div_ceil(8) as usize;
        let (planes, widths, records_end) = if shape.is_top {
            let at = BITMAP - 1 - plane_bytes;
            let last = word_at(lead, at);
            (Planes { repeats: !last, merges: !last, last }, Widths::of_top(lead[BITMAP - 1]), at)
        } else {
            let end = BITMAP - shape.widths_bytes();
            let plane = |back: usize| word_at(lead, end - back * plane_bytes);
            let planes = Planes { repeats: plane(3), merges: plane(2), last: plane(1) };
            (planes, Widths(word_at(lead, end)), end - 3 * plane_bytes)
        };
        let records_end = (start + records_end as u64) * 8;
        BlockCounts { blocks, irregular, planes, widths, records_end }
    }

    /// Node `index`, below [`BLOCK_NODES`].
    #[inline(always)]
    pub(super) fn node(self, index: u32) -> NodeCounts<'a> {
        let [low, high] = self.irregular;
        let (word, earlier) = select_unpredictable(index < 64, (low, 0), (high, low.count_ones()));
        let rank = earlier + low_bits(word, index % 64).count_ones();
        let is_irregular = word >> (index % 64) & 1;
        let past_planes = rank >= PLANE_NODES;
        let bit = select_unpredictable(past_planes, 0, 1u64.wrapping_shl(rank));
        let before = bit.wrapping_sub(1);
        let own = bit & is_irregular.wrapping_neg();
        let records = self.planes.records();
        let records_before = (records & before).count_ones() + rank.saturating_sub(PLANE_NODES);
        let record =
            self.records_end.wrapping_sub(((records_before + 1) * self.widths.stride()).into());
        NodeCounts {
            planes: self.planes,
            widths: self.widths,
            before,
            own,
            records: self.blocks.window(record / 8),
            record: record as u8 % 8,
            regular_before: (index - rank) as u8,
            is_regular: is_irregular == 0,
            has_previous: records_before > 0,
            has_record: (records & own != 0) | (past_planes & (is_irregular == 1)),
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
            // What comes in from above marks the nodes past the planes as having records.
            planes = Planes {
                repeats: planes.repeats >> 1,
                merges: planes.merges >> 1,
                last: planes.last >> 1 | 1 << 63,
            };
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
        let mut rest = u128::from(self.irregular[0]) | u128::from(self.irregular[1]) << 64;
        let from = |index: u32| u128::MAX.checked_shl(index).unwrap_or(0);
        rest &= from(nodes.start) & !from(nodes.end);
        std::iter::from_fn(move || {
            let index = (rest != 0).then(|| rest.trailing_zeros())?;
            rest &= rest - 1;
            Some(index)
        })
    }
}

/// The counts of one node. Sums are over the earlier nodes of its block.
#[derive(Clone, Copy)]
pub(super) struct NodeCounts<'a> {
    planes: Planes,
    widths: Widths,
    /// In the planes: the bits of earlier nodes, and its own if it has one.
    before: u64,
    own: u64,
    /// Its record, or where that would be, from bit `record` on; then the previous one.
    records: &'a Window,
    record: u8,
    regular_before: u8,
    is_regular: bool,
    has_previous: bool,
    has_record: bool,
}

impl<'a> NodeCounts<'a> {
    /// The count less 1, or the adjusted count less 1.
    #[inline(always)]
    pub(super) fn excess(&self, adjusted: bool) -> RunningSum<'a> {
        let place = self.widths.count_place(adjusted);
        let plane = self.planes.twos(adjusted);
        self.running_sum(place, (plane & self.before).count_ones(), (plane & self.own != 0).into())
    }

    /// `regular` is the level's [`LevelShape::regular_children`].
    #[inline(always)]
    pub(super) fn children(&self, regular: u32) -> RunningSum<'a> {
        let before = self.planes.children(self.before, self.regular_before.into(), regular);
        let own = self.planes.children(self.own, self.is_regular.into(), regular);
        self.running_sum(self.widths.place(Field::Children), before, own)
    }

    #[inline(always)]
    fn running_sum(
        &self,
        (at, width): (u32, u32),
        plain_before: u32,
        plain_own: u32,
    ) -> RunningSum<'a> {
        let at = u32::from(self.record) + at;
        RunningSum {
            records: self.records,
            at,
            previous_at: at + self.widths.stride(),
            width,
            previous_width: select_unpredictable(self.has_previous, width, 0),
            plain_before,
            plain_own: select_unpredictable(self.has_record, RECORDED, plain_own),
        }
    }

    /// One of the fields that describe the children.
    #[inline(always)]
    pub(super) fn statistic(&self, field: Field) -> u64 {
        let Planes { repeats, merges, .. } = self.planes;
        let plane = match field {
            Field::Twos => repeats & !merges,
            Field::Deficit => merges & !repeats,
            _ => 0,
        };
        let (at, width) = self.widths.place(field);
        let stored = low_bits(bits_from(self.records, u32::from(self.record) + at), width);
        select_unpredictable(self.has_record, stored, u64::from(plane & self.own != 0))
    }

    /// Starts loading this node's record, and the one before it.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        prefetch(&self.records[0]);
        prefetch(&self.records[self.widths.stride() as usize / 4 + 7]);
    }
}

/// In place of a node's own number: it is in its record.
const RECORDED: u32 = u32::MAX;

/// A number that each node has, and its sum over the earlier nodes of the block.
#[derive(Clone, Copy)]
pub(super) struct RunningSum<'a> {
    records: &'a Window,
    /// Where the sum over the records is, with this node's and without.
    at: u32,
    previous_at: u32,
    width: u32,
    previous_width: u32,
    /// For nodes without a record.
    plain_before: u32,
    plain_own: u32,
}

impl RunningSum<'_> {
    #[inline(always)]
    pub(super) fn before(&self) -> u64 {
        u64::from(self.plain_before) + self.previous()
    }

    #[inline(always)]
    pub(super) fn own(&self) -> u64 {
        let current = low_bits(bits_from(self.records, self.at), self.width);
        let recorded = low_bits(current.wrapping_sub(self.previous()), COUNT_BITS);
        select_unpredictable(self.plain_own == RECORDED, recorded, self.plain_own.into())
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
