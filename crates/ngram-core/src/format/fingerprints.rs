//! A 32-bit fingerprint of each unit of the corpus, by which a sampler knows a copy at any order.
//!
//! A fingerprint depends on the spelling of the unit's tokens and on nothing else, so the set of a
//! merged model is the union of its parts' sets.
//!
//! The sorted fingerprints are stored in groups. An index row holds a group's first fingerprint and
//! where its gaps begin, and the gaps to the others are Rice coded.

use std::io::{self, Write};

use ngram_text::Token;

use super::bits::{low_bits, set_bits, width_of, word_at};
use super::hash::{hash_bytes, hash_word};
use super::region::{Region, SURE_BITS};
use super::section::Tag;
use super::writer::ModelWriter;

/// The fingerprints in a group. The last group may have fewer.
const GROUP: usize = 128;
/// An index row: the first fingerprint and the byte offset of the gaps, each a u32; then a byte for
/// the number of gaps, and one for the width of their low parts.
const ROW_BYTES: u64 = 10;

/// What a word adds to the fingerprint of its unit.
#[inline]
pub fn word_fingerprint(word: &str) -> u32 {
    hash_word(Token::new(word)) as u32
}

/// Makes the fingerprint of a unit from those of its words.
///
/// It is a polynomial hash, so that pieces of a long unit can be hashed apart and then joined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct UnitHasher {
    polynomial: u64,
    tokens: u64,
}

impl UnitHasher {
    const BASE: u64 = 0xD1B5_4A32_D192_ED03;

    /// Takes the [`word_fingerprint`] of the unit's next token. Markers are left out.
    #[inline(always)]
    pub fn push(&mut self, word_fingerprint: u32) {
        self.polynomial =
            self.polynomial.wrapping_mul(Self::BASE).wrapping_add(word_fingerprint.into());
        self.tokens += 1;
    }

    /// Takes all the tokens that `later` has taken.
    pub fn append(&mut self, later: &UnitHasher) {
        // The exponent can wrap: an odd number to the power of 2^62 is 1, modulo 2^64.
        let to_2_31 = Self::BASE.wrapping_pow(1 << 31);
        let shift = Self::BASE
            .wrapping_pow(low_bits(later.tokens, 31) as u32)
            .wrapping_mul(to_2_31.wrapping_pow((later.tokens >> 31) as u32));
        self.polynomial = self.polynomial.wrapping_mul(shift).wrapping_add(later.polynomial);
        self.tokens += later.tokens;
    }

    /// Whether it has taken no token.
    pub fn is_empty(&self) -> bool {
        self.tokens == 0
    }

    /// The fingerprint.
    #[inline]
    pub fn finish(&self) -> u32 {
        let both = u128::from(self.polynomial) | u128::from(self.tokens) << 64;
        hash_bytes(&both.to_le_bytes()) as u32
    }
}

/// The fingerprints of a model's units, each once.
pub struct UnitFingerprints {
    index: Region,
    gaps: Region,
}

impl UnitFingerprints {
    pub(crate) fn new(index: Region, gaps: Region) -> UnitFingerprints {
        UnitFingerprints { index, gaps }
    }

    /// Whether a unit has `fingerprint`. Logarithmic time.
    pub fn contains(&self, fingerprint: u32) -> bool {
        let mut group = 0;
        let mut candidates = self.groups();
        while candidates > 1 {
            let half = candidates / 2;
            if self.row(group + half).first <= fingerprint {
                group += half;
            }
            candidates -= half;
        }
        candidates == 1
            && self.group(group).find(|&stored| stored >= fingerprint) == Some(fingerprint)
    }

    /// All of them, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> + Send + '_ {
        (0..self.groups()).flat_map(|group| self.group(group))
    }

    /// About the share of new units that [`UnitFingerprints::contains`] takes for the corpus's.
    pub fn false_positive_rate(&self) -> f64 {
        (self.groups() * GROUP as u64) as f64 / 2f64.powi(32)
    }

    fn groups(&self) -> u64 {
        self.index.content_bytes() / ROW_BYTES
    }

    fn row(&self, group: u64) -> Row {
        let bytes = self.index.window(group * ROW_BYTES);
        let numbers = word_at(bytes, 0);
        Row {
            first: numbers as u32,
            offset: (numbers >> 32) as u32,
            gaps: bytes[8],
            low_width: bytes[9],
        }
    }

    fn group(&self, group: u64) -> impl Iterator<Item = u32> + '_ {
        let row = self.row(group);
        let low_width = u32::from(row.low_width) % 32;
        let mut bit = u64::from(row.offset) * 8;
        let mut fingerprint = row.first;
        let others = (0..row.gaps).map(move |_| {
            let high = self.zeros_from(bit);
            let low = self.gaps.bits(bit + high + 1, low_width);
            bit += high + 1 + u64::from(low_width);
            fingerprint =
                fingerprint.wrapping_add((high << low_width | low) as u32).wrapping_add(1);
            fingerprint
        });
        std::iter::once(row.first).chain(others)
    }

    /// The length of the run of zeros from `bit` on. In a damaged file, it stops at a bound.
    #[inline]
    fn zeros_from(&self, bit: u64) -> u64 {
        let mut zeros = 0;
        while zeros < MAX_HIGH_SUM {
            let word = self.gaps.bits(bit + zeros, SURE_BITS - 1);
            if word != 0 {
                return zeros + u64::from(word.trailing_zeros());
            }
            zeros += u64::from(SURE_BITS - 1);
        }
        zeros
    }
}

/// The high parts of a group's gaps sum to less than this, given how the low width is chosen.
const MAX_HIGH_SUM: u64 = 2 * GROUP as u64;

struct Row {
    first: u32,
    offset: u32,
    gaps: u8,
    low_width: u8,
}

/// Writes the two sections of fingerprints. It holds a byte of memory for every 12 of them.
pub struct FingerprintWriter<'a, W> {
    model: &'a mut ModelWriter<W>,
    group: Vec<u32>,
    index: Vec<u8>,
    gap_bytes: u32,
}

impl<'a, W: Write> FingerprintWriter<'a, W> {
    pub(super) fn new(model: &'a mut ModelWriter<W>) -> Self {
        FingerprintWriter { model, group: Vec::new(), index: Vec::new(), gap_bytes: 0 }
    }

    /// Adds the next fingerprint, in ascending order. A repeat is ignored.
    #[inline]
    pub fn push(&mut self, fingerprint: u32) -> io::Result<()> {
        if let Some(&last) = self.group.last() {
            assert!(last <= fingerprint, "fingerprints must come in ascending order");
            if last == fingerprint {
                return Ok(());
            }
        }
        if self.group.len() == GROUP {
            self.end_group()?;
        }
        self.group.push(fingerprint);
        Ok(())
    }

    /// Ends the sections.
    pub fn finish(mut self) -> io::Result<()> {
        if !self.group.is_empty() {
            self.end_group()?;
        }
        self.model.end_section(Tag::FINGERPRINT_GAPS, 0)?;
        self.model.write(&self.index)?;
        self.model.end_section(Tag::FINGERPRINT_INDEX, 0)
    }

    fn end_group(&mut self) -> io::Result<()> {
        let gaps = self.group.windows(2).map(|pair| u64::from(pair[1] - pair[0] - 1));
        let mean_gap = gaps.clone().sum::<u64>().checked_div(gaps.len() as u64).unwrap_or(0);
        let low_width = width_of(mean_gap).saturating_sub(1);
        // Each gap has a one and under 32 low bits, and `set_bits` needs 8 bytes to spare.
        let mut bytes = [0; GROUP * 4 + MAX_HIGH_SUM as usize / 8 + 8];
        let mut bit = 0;
        self.index.extend(self.group[0].to_le_bytes());
        self.index.extend(self.gap_bytes.to_le_bytes());
        self.index.extend([gaps.len() as u8, low_width as u8]);
        for gap in gaps {
            bit += gap >> low_width;
            set_bits(&mut bytes, bit, low_bits(gap, low_width) << 1 | 1);
            bit += 1 + u64::from(low_width);
        }
        self.group.clear();
        // All 2^32 fingerprints together take about 1 GiB.
        self.gap_bytes += bit.div_ceil(8) as u32;
        self.model.write(&bytes[..bit.div_ceil(8) as usize])
    }
}
