//! The start of a KenLM binary, version 5. Numbers are little-endian.
//!
//! | offset | content |
//! |---|---|
//! | 0 | the magic line, padded with zeros |
//! | 56 | test values: three f32, three u32 and a u64 |
//! | 88 | the order, a u8 |
//! | 92 | the hash tables' slots for each entry, an f32 |
//! | 96 | the type, a u32 |
//! | 100 | whether the words' text is at the end of the file, a u8 |
//! | 104 | the version of that type, a u32 |
//! | 108 | a u64 for each order: its n-grams |

use ngram_core::Order;

const MAGIC_BEFORE_VERSION: &[u8] = b"mmap lm http://kheafield.com/code format version";
const MAGIC_VERSION: &[u8] = b" 5\n";
const TEST_VALUES_AT: usize = 56;
const ORDER_AT: usize = 88;
const MULTIPLIER_AT: usize = 92;
const TYPE_AT: usize = 96;
const HAS_WORDS_AT: usize = 100;
const TYPE_VERSION_AT: usize = 104;
pub(super) const COUNTS_AT: usize = 108;

/// What is wrong with a file, and where.
pub(super) struct Fault {
    pub(super) offset: u64,
    pub(super) problem: String,
}

impl Fault {
    pub(super) fn at(offset: usize, problem: impl Into<String>) -> Fault {
        Fault { offset: offset as u64, problem: problem.into() }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Structure {
    /// `has_rest_costs` means a third number for each n-gram, which only decoders of translations use.
    Probing {
        has_rest_costs: bool,
    },
    Trie {
        is_quantized: bool,
        has_compressed_pointers: bool,
    },
}

pub(super) struct Header {
    pub(super) order: Order,
    pub(super) structure: Structure,
    pub(super) multiplier: f32,
    pub(super) has_words: bool,
    pub(super) counts: Vec<u64>,
}

impl Header {
    /// Reads the header, and returns the place after it.
    pub(super) fn read(bytes: &[u8]) -> Result<(Header, Layout<'_>), Fault> {
        let mut layout = Layout { bytes, end: 0 };
        layout.take(COUNTS_AT as u64, 1)?;
        match bytes.strip_prefix(MAGIC_BEFORE_VERSION) {
            Some(rest) if rest.starts_with(MAGIC_VERSION) => {}
            Some(_) => return Err(Fault::at(MAGIC_BEFORE_VERSION.len(), "its version is not 5")),
            None => return Err(Fault::at(0, "build_binary did not finish writing it")),
        }
        let floats = [0.0, 1.0, -0.5].map(f32::to_bits);
        let test_values = floats.into_iter().chain([1, u32::MAX, 0, 1, 0]);
        if !test_values
            .flat_map(u32::to_le_bytes)
            .eq(bytes[TEST_VALUES_AT..ORDER_AT].iter().copied())
        {
            let problem = "it is damaged, or from a big-endian or old 32-bit machine";
            return Err(Fault::at(TEST_VALUES_AT, problem));
        }
        let order = Order::new(bytes[ORDER_AT].into()).filter(|order| order.get() > 1);
        let order = order.ok_or_else(|| Fault::at(ORDER_AT, "its order is not 2 to 32"))?;
        let structure = match (u32_at(bytes, TYPE_AT), u32_at(bytes, TYPE_VERSION_AT)) {
            (number @ 0..=1, 0) => Structure::Probing { has_rest_costs: number == 1 },
            (number @ 2..=5, 1) => Structure::Trie {
                is_quantized: number % 2 == 1,
                has_compressed_pointers: number >= 4,
            },
            _ => return Err(Fault::at(TYPE_AT, "its type is unknown")),
        };
        layout.take(order.get() as u64, 8)?;
        layout.take((layout.end.next_multiple_of(8) - layout.end) as u64, 1)?;
        let counts: Vec<u64> =
            (0..order.get()).map(|index| u64_at(bytes, COUNTS_AT + 8 * index)).collect();
        // An n-gram takes at least a bit. This keeps all later arithmetic from overflowing.
        if counts.iter().any(|&count| count / 8 > bytes.len() as u64) {
            return Err(layout.cut_off());
        }
        if !(1..u64::from(u32::MAX) - 3).contains(&counts[0]) {
            return Err(Fault::at(COUNTS_AT, "its number of words is impossible"));
        }
        let multiplier = f32::from_bits(u32_at(bytes, MULTIPLIER_AT));
        let has_words = bytes[HAS_WORDS_AT] != 0;
        Ok((Header { order, structure, multiplier, has_words, counts }, layout))
    }
}

/// Works out where the parts of a file lie, one after another.
pub(super) struct Layout<'a> {
    pub(super) bytes: &'a [u8],
    /// Of the parts so far.
    pub(super) end: usize,
}

impl Layout<'_> {
    /// Where the next part begins, which has `items` of `item_bytes` each.
    pub(super) fn take(&mut self, items: u64, item_bytes: u64) -> Result<usize, Fault> {
        let end = items.saturating_mul(item_bytes).saturating_add(self.end as u64);
        if end > self.bytes.len() as u64 {
            return Err(self.cut_off());
        }
        Ok(std::mem::replace(&mut self.end, end as usize))
    }

    pub(super) fn cut_off(&self) -> Fault {
        Fault::at(
            self.bytes.len(),
            "the file ends too soon, so it is cut off or its header is damaged",
        )
    }
}

// Past the file's end, each of these reads 0.

#[inline(always)]
pub(super) fn u64_at(bytes: &[u8], offset: usize) -> u64 {
    bytes
        .get(offset..)
        .and_then(|rest| rest.first_chunk())
        .map_or(0, |&chunk| u64::from_le_bytes(chunk))
}

#[inline(always)]
pub(super) fn u32_at(bytes: &[u8], offset: usize) -> u32 {
    bytes
        .get(offset..)
        .and_then(|rest| rest.first_chunk())
        .map_or(0, |&chunk| u32::from_le_bytes(chunk))
}

#[inline(always)]
pub(super) fn f32_at(bytes: &[u8], offset: usize) -> f32 {
    f32::from_bits(u32_at(bytes, offset))
}
