//! Rows: the occurrences of n-grams on their way through the passes.
//!
//! A row is a few 64-bit words. From the top of the first come word ids: the first word of the
//! row's n-gram, then the words before it in the text, which later passes will add to it. At the
//! bottom of the last is the tail: three flags, the n-gram's key, and the row's weight.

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
    weight_bits: u32,
}

impl Layout {
    /// The layout for a vocabulary of `words` words.
    pub(crate) fn new(words: u64) -> Layout {
        // A merge counts steps in the key field, which takes 5 bits.
        let id_bits = ((words + 2).ilog2() + 1).max(5);
        // As wide as lets two ids and the tail share one word. A heavier row is split.
        let weight_bits = (64 - FLAG_BITS).saturating_sub(3 * id_bits).clamp(4, 20);
        Layout { id_bits, weight_bits }
    }

    /// The 64-bit words of a row with `ids` ids.
    pub(crate) fn width(self, ids: usize) -> usize {
        let bits = ids * self.id_bits as usize + self.tail_bits() as usize;
        WIDTHS.into_iter().find(|width| width * 64 >= bits).unwrap_or(MAX_WIDTH)
    }

    #[inline(always)]
    fn tail_bits(self) -> u32 {
        FLAG_BITS + self.id_bits + self.weight_bits
    }

    #[inline(always)]
    pub(crate) fn max_weight(self) -> u64 {
        (1 << self.weight_bits) - 1
    }

    #[inline(always)]
    pub(crate) fn tail(self, flags: u64, key: u32, weight: u64) -> u64 {
        flags | (u64::from(key) | weight << self.id_bits) << FLAG_BITS
    }

    #[inline(always)]
    pub(crate) fn key(self, tail: u64) -> u32 {
        (tail >> FLAG_BITS) as u32 & ((1 << self.id_bits) - 1)
    }

    #[inline(always)]
    pub(crate) fn weight(self, tail: u64) -> u64 {
        tail >> (FLAG_BITS + self.id_bits) & self.max_weight()
    }

    #[inline(always)]
    pub(crate) fn first<const W: usize>(self, row: &[u64; W]) -> u32 {
        (row[0] >> (64 - self.id_bits)) as u32
    }

    /// `row` without its first id and its tail.
    #[inline(always)]
    pub(crate) fn rest<const W: usize>(self, mut row: [u64; W]) -> [u64; W] {
        row[W - 1] &= !0 << self.tail_bits();
        std::array::from_fn(|at| {
            row[at] << self.id_bits | row.get(at + 1).map_or(0, |next| next >> (64 - self.id_bits))
        })
    }

    /// `row` with `id` before its other ids. Bits pushed past the end are lost.
    #[inline(always)]
    pub(crate) fn prepend<const W: usize>(self, id: u32, row: [u64; W]) -> [u64; W] {
        std::array::from_fn(|at| {
            let before = if at == 0 { u64::from(id) } else { row[at - 1] };
            before << (64 - self.id_bits) | row[at] >> self.id_bits
        })
    }

    /// What puts an id in the field at `position`.
    pub(crate) fn placer<const W: usize>(self, position: usize) -> Placer<W> {
        // The bits of the row up to the field's lowest.
        let end = (position + 1) * self.id_bits as usize;
        let (word, shift) = ((end - 1) / 64, (end.wrapping_neg() % 64) as u32);
        let mask = |wanted: usize| std::array::from_fn(|at| if at == wanted { !0 } else { 0 });
        Placer { shift, low: mask(word), high: mask(word.wrapping_sub(1)) }
    }

    /// The bits of the first `ids` ids.
    pub(crate) fn mask<const W: usize>(self, ids: usize) -> [u64; W] {
        (0..ids).fold([0; W], |mask, _| self.prepend((1 << self.id_bits) - 1, mask))
    }
}

/// Puts ids in one field of rows.
#[derive(Clone, Copy)]
pub(crate) struct Placer<const W: usize> {
    shift: u32,
    /// The word that has the field's low bits, and the one before it.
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
