//! Rows: the occurrences of n-grams on their way through the passes.
//!
//! A row is a number of a few 64-bit words, the lowest first. At its bottom is the head: three flags
//! and the row's weight. Above that come fields as wide as a word id: the n-gram's key, unless it is
//! a unigram, then the words before it in the text, which later passes will add to it. The n-gram's
//! own first word travels beside the row.

/// No earlier row of this pass has the same n-gram.
pub(crate) const NEW_NODE: u64 = 1;
/// No earlier row of this pass has the same context.
pub(crate) const NEW_PARENT: u64 = 2;
/// The n-gram ends with the end marker.
pub(crate) const ENDS_UNIT: u64 = 4;
const FLAG_BITS: u32 = 3;

/// The widths that code is compiled for. The last holds 32 ids of the widest kind.
const WIDTHS: [usize; 8] = [1, 2, 3, 4, 6, 8, 11, MAX_WIDTH];
pub(crate) const MAX_WIDTH: usize = 15;

/// Calls a function that is generic over the width of a row.
macro_rules! for_width {
    ($width:expr, $function:ident($($argument:expr),*)) => {
        match $width {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            3 => $function::<3>($($argument),*),
            4 => $function::<4>($($argument),*),
            6 => $function::<6>($($argument),*),
            8 => $function::<8>($($argument),*),
            11 => $function::<11>($($argument),*),
            _ => $function::<15>($($argument),*),
        }
    };
}
pub(crate) use for_width;

/// The widths of a row's fields.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    id_bits: u32,
    head_bits: u32,
}

impl Layout {
    /// The layout for a vocabulary of `words` words.
    pub(crate) fn new(words: u64) -> Layout {
        // A merge counts steps in a field, which takes 5 bits.
        let id_bits = ((words + 2).ilog2() + 1).max(5);
        // As wide as lets three fields and the head share one word. A heavier row is split.
        let weight_bits = (64 - FLAG_BITS).saturating_sub(3 * id_bits).clamp(4, 20);
        Layout { id_bits, head_bits: FLAG_BITS + weight_bits }
    }

    /// The bytes that a row with `fields` fields fills.
    pub(crate) fn bytes(self, fields: usize) -> usize {
        self.offset(fields).div_ceil(8)
    }

    /// The 64-bit words of a row with `fields` fields.
    pub(crate) fn width(self, fields: usize) -> usize {
        WIDTHS.into_iter().find(|width| width * 8 >= self.bytes(fields)).unwrap_or(MAX_WIDTH)
    }

    /// The bits below the field at `position`.
    fn offset(self, position: usize) -> usize {
        self.head_bits as usize + position * self.id_bits as usize
    }

    #[inline(always)]
    pub(crate) fn max_weight(self) -> u64 {
        (1 << (self.head_bits - FLAG_BITS)) - 1
    }

    #[inline(always)]
    pub(crate) fn weight<const W: usize>(self, row: &[u64; W]) -> u64 {
        row[0] >> FLAG_BITS & self.max_weight()
    }

    #[inline(always)]
    pub(crate) fn head<const W: usize>(self, row: &[u64; W]) -> u64 {
        row[0] & ((1 << self.head_bits) - 1)
    }

    #[inline(always)]
    pub(crate) fn with_head<const W: usize>(self, head: u64, mut row: [u64; W]) -> [u64; W] {
        row[0] ^= self.head(&row) ^ head;
        row
    }

    #[inline(always)]
    pub(crate) fn first<const W: usize>(self, row: &[u64; W]) -> u32 {
        (row[0] >> self.head_bits) as u32 & ((1 << self.id_bits) - 1)
    }

    #[inline(always)]
    pub(crate) fn with_first<const W: usize>(self, id: u32, mut row: [u64; W]) -> [u64; W] {
        row[0] ^= u64::from(self.first(&row) ^ id) << self.head_bits;
        row
    }

    /// `row` without its first field, and with an empty head.
    #[inline(always)]
    pub(crate) fn rest<const W: usize>(self, row: [u64; W]) -> [u64; W] {
        let shifted = std::array::from_fn(|at| {
            row[at] >> self.id_bits | row.get(at + 1).map_or(0, |next| next << (64 - self.id_bits))
        });
        self.with_head(0, shifted)
    }

    /// `row`, whose head is empty, with `id` before its fields. Bits pushed past the end are lost.
    #[inline(always)]
    pub(crate) fn prepend<const W: usize>(self, id: u32, row: [u64; W]) -> [u64; W] {
        std::array::from_fn(|at| match at {
            0 => row[0] << self.id_bits | u64::from(id) << self.head_bits,
            _ => row[at] << self.id_bits | row[at - 1] >> (64 - self.id_bits),
        })
    }

    /// What puts an id in the field at `position`.
    pub(crate) fn placer<const W: usize>(self, position: usize) -> Placer<W> {
        let (word, shift) = (self.offset(position) / 64, self.offset(position) as u32 % 64);
        let mask = |wanted: usize| std::array::from_fn(|at| if at == wanted { !0 } else { 0 });
        Placer { shift, low: mask(word), high: mask(word + 1) }
    }

    /// The bits of the first `fields` fields.
    pub(crate) fn mask<const W: usize>(self, fields: usize) -> [u64; W] {
        (0..fields).fold([0; W], |mask, _| self.prepend((1 << self.id_bits) - 1, mask))
    }
}

/// The head of a row.
#[inline(always)]
pub(crate) fn head(flags: u64, weight: u64) -> u64 {
    flags | weight << FLAG_BITS
}

/// The bits of `row` that `mask`, which is at least as wide, has.
#[inline(always)]
pub(crate) fn masked<const W: usize>(row: [u64; W], mask: &[u64]) -> [u64; W] {
    std::array::from_fn(|at| row[at] & mask[at])
}

/// Puts ids in one field of rows.
#[derive(Clone, Copy)]
pub(crate) struct Placer<const W: usize> {
    shift: u32,
    /// The word that has the field's low bits, and the one after it.
    low: [u64; W],
    high: [u64; W],
}

impl<const W: usize> Placer<W> {
    /// `row`, whose field is empty, with `id` in it.
    #[inline(always)]
    pub(crate) fn add(&self, id: u32, row: [u64; W]) -> [u64; W] {
        let (low, high) = (u64::from(id) << self.shift, u64::from(id) >> 1 >> (63 - self.shift));
        std::array::from_fn(|at| row[at] | low & self.low[at] | high & self.high[at])
    }
}
