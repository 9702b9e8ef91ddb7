//! A column: one `f32` for each node of a level, as a code of fixed width. Its writer and reader.
//!
//! A code's high part is an index into a table of `f32`. Its low part, which may be empty, fills in
//! the low bits of that entry. So one reader serves a table of every distinct value, a table of
//! signs and exponents, and the centres of a quantiser.
//!
//! ```text
//! index bits: u8 | low bits: u8 | 0: u16 | entries: u32 | table | codes
//! ```

use ngram_core::raw::format::{BitWriter, width_of};
use ngram_core::raw::hash::FastMap;
use ngram_core::raw::{Lanes, Node, Region};

use super::census::{Census, MANTISSA_BITS, cell_of};
use super::quantizer::Quantizer;

const HEADER_BYTES: u64 = 8;

/// How the values of one column become codes.
pub(super) struct Coding {
    table: Vec<f32>,
    indexes: IndexBy,
}

/// What decides the index of a value.
enum IndexBy {
    Value(FastMap<u32, u32>),
    /// The mantissa is the code's low part.
    SignAndExponent(Vec<u32>),
    Cell(Vec<u16>),
}

impl Coding {
    /// The smallest exact coding of the `len` values in `census`, unless that takes more than
    /// `quantize` bits a value.
    pub(super) fn choose(census: &Census, len: u64, quantize: Option<u8>) -> Coding {
        let by_value = census.distinct().map(|distinct| Coding {
            table: distinct.iter().copied().map(f32::from_bits).collect(),
            indexes: IndexBy::Value(distinct.into_iter().zip(0..).collect()),
        });
        let codings = by_value.into_iter().chain([Coding::by_sign_and_exponent(census)]);
        let fitting =
            codings.filter(|coding| quantize.is_none_or(|bits| coding.code_bits() <= bits.into()));
        let size =
            |coding: &Coding| 32 * coding.table.len() as u64 + len * u64::from(coding.code_bits());
        fitting.min_by_key(size).unwrap_or_else(|| {
            let Quantizer { centres, code_of_cell } =
                Quantizer::new(census, quantize.unwrap_or(16));
            Coding { table: centres, indexes: IndexBy::Cell(code_of_cell) }
        })
    }

    fn by_sign_and_exponent(census: &Census) -> Coding {
        let mut table = Vec::new();
        let mut indexes = Vec::new();
        for (high_bits, &is_used) in (0..).zip(census.signs_and_exponents()) {
            indexes.push(table.len() as u32);
            if is_used {
                table.push(f32::from_bits(high_bits << MANTISSA_BITS));
            }
        }
        Coding { table, indexes: IndexBy::SignAndExponent(indexes) }
    }

    fn index_bits(&self) -> u32 {
        width_of(self.table.len().saturating_sub(1) as u64)
    }

    fn low_bits(&self) -> u32 {
        if matches!(self.indexes, IndexBy::SignAndExponent(_)) { MANTISSA_BITS } else { 0 }
    }

    fn code_bits(&self) -> u32 {
        self.index_bits() + self.low_bits()
    }

    /// All that comes before the codes.
    pub(super) fn header(&self) -> Vec<u8> {
        let mut bytes = vec![self.index_bits() as u8, self.low_bits() as u8, 0, 0];
        bytes.extend((self.table.len() as u32).to_le_bytes());
        bytes.extend(self.table.iter().flat_map(|entry| entry.to_le_bytes()));
        bytes
    }

    /// The packed codes of `values`. Those of a multiple of 8 values fill whole bytes.
    pub(super) fn encode(&self, values: &[f32]) -> Vec<u8> {
        match &self.indexes {
            IndexBy::Value(indexes) => self.pack(values, |value| indexes[&value.to_bits()]),
            IndexBy::SignAndExponent(indexes) => self.pack(values, |value| {
                let mantissa = value.to_bits() % (1 << MANTISSA_BITS);
                indexes[(value.to_bits() >> MANTISSA_BITS) as usize] << MANTISSA_BITS | mantissa
            }),
            IndexBy::Cell(codes) => self.pack(values, |value| codes[cell_of(value)].into()),
        }
    }

    fn pack(&self, values: &[f32], code_of: impl Fn(f32) -> u32) -> Vec<u8> {
        let code_bits = self.code_bits();
        let mut bytes = vec![0; values.len() * code_bits as usize / 8 + 9];
        let mut codes = BitWriter::new(&mut bytes);
        for &value in values {
            codes.push(code_of(value).into(), code_bits);
        }
        let len = codes.len();
        bytes.truncate(len);
        bytes
    }
}

/// A column of an open file.
pub(super) struct Column {
    region: Region,
    code_bits: u32,
    low_bits: u32,
    /// The bit at which the codes begin.
    codes_start: u64,
}

impl Column {
    /// `None` if `region` does not hold the codes of `nodes`.
    pub(super) fn new(region: Region, nodes: u64) -> Option<Column> {
        let low_bits = region.bits(8, 8) as u32;
        let code_bits = region.bits(0, 8) as u32 + low_bits;
        let codes_start = 8 * HEADER_BYTES + 32 * region.bits(32, 32);
        let end = nodes.checked_mul(code_bits.into())?.checked_add(codes_start)?;
        let fits = code_bits <= 32 && end.div_ceil(8) == region.content_bytes();
        fits.then_some(Column { region, code_bits, low_bits, codes_start })
    }

    #[inline(always)]
    pub(super) fn get(&self, node: Node) -> f32 {
        self.value(self.code(node))
    }

    /// The values of up to [`LANES`](ngram_core::raw::LANES) nodes, which have been prefetched. A
    /// table can be too large for the CPU's cache, so all entries are prefetched before one is read.
    #[inline(always)]
    pub(super) fn get_all(&self, nodes: impl Iterator<Item = Node>) -> impl Iterator<Item = f32> {
        let mut codes = Lanes::new();
        for node in nodes {
            let code = self.code(node);
            self.region.prefetch(HEADER_BYTES + 4 * (code >> self.low_bits));
            codes.push(code as u32);
        }
        codes.into_iter().map(
            #[inline(always)]
            |code| self.value(code.into()),
        )
    }

    #[inline(always)]
    fn code(&self, node: Node) -> u64 {
        self.region.bits(self.offset(node), self.code_bits)
    }

    #[inline(always)]
    fn value(&self, code: u64) -> f32 {
        let index = code >> self.low_bits;
        let entry = self.region.bits(8 * HEADER_BYTES + 32 * index, 32);
        f32::from_bits((entry | (code ^ index << self.low_bits)) as u32)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, node: Node) {
        self.region.prefetch(self.offset(node) / 8);
        self.region.prefetch(self.offset(node) / 8 + 7);
    }

    #[inline(always)]
    fn offset(&self, node: Node) -> u64 {
        node.0.wrapping_mul(self.code_bits.into()).wrapping_add(self.codes_start)
    }
}
