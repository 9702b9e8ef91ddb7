//! Rows: the occurrences of n-grams on their way through the passes.
//!
//! A row is one long number, held in `W` limbs of 64 bits, the lowest first. From its lowest bit:
//!
//! ```text
//! |------- head -------|------------- fields, each as wide as a word id -------------|
//! | 3 flags |  weight  | key | the word before the n-gram | the word before that | ...
//! ```
//!
//! The weight is how many occurrences the row stands for. A unigram's row has no key. The n-gram's
//! first word travels beside the row, as its address. Its other words are not held at all: the
//! row's place in the sort order, its flags and its key say all that a pass needs of them.

/// The id of the end marker, provisional and final.
pub(crate) const END_MARKER: u32 = 0;

/// Flag: no earlier row of this pass has the same n-gram.
pub(crate) const NEW_NGRAM: u64 = 1;
/// Flag: no earlier row of this pass has the same context, which is all but the n-gram's last word.
pub(crate) const NEW_CONTEXT: u64 = 2;
/// Flag: the n-gram ends with the end marker, and so has no children.
pub(crate) const ENDS_UNIT: u64 = 4;
const FLAG_BITS: u32 = 3;

/// The values of `W` that code is compiled for. The last holds 32 ids of the widest kind.
const LIMB_COUNTS: [usize; 8] = [1, 2, 3, 4, 6, 8, 11, MAX_LIMBS];
pub(crate) const MAX_LIMBS: usize = 15;

/// Calls a function that is generic over `W`, with a value from [`RowLayout::limbs`].
macro_rules! with_limbs {
    ($limbs:expr, $function:ident($($argument:expr),*)) => {
        match $limbs {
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
pub(crate) use with_limbs;

/// The widths of the parts of a row, and the operations that depend on them.
#[derive(Clone, Copy)]
pub(crate) struct RowLayout {
    field_bits: u32,
    head_bits: u32,
}

impl RowLayout {
    /// The layout for a vocabulary of `words` words, beside the markers.
    pub(crate) fn new(words: u64) -> RowLayout {
        // A merge keeps a number of keys, up to 31, in a field.
        let field_bits = ((words + 2).ilog2() + 1).max(5);
        // As wide as lets three fields and the head share one limb. A heavier row is split.
        let weight_bits = (64 - FLAG_BITS).saturating_sub(3 * field_bits).clamp(4, 20);
        RowLayout { field_bits, head_bits: FLAG_BITS + weight_bits }
    }

    /// The bytes that a row with `fields` fields fills.
    pub(crate) fn bytes(self, fields: usize) -> usize {
        self.bits_below_field(fields).div_ceil(8)
    }

    /// The limbs that hold a row with `fields` fields.
    pub(crate) fn limbs(self, fields: usize) -> usize {
        LIMB_COUNTS.into_iter().find(|limbs| limbs * 8 >= self.bytes(fields)).unwrap_or(MAX_LIMBS)
    }

    fn bits_below_field(self, position: usize) -> usize {
        self.head_bits as usize + position * self.field_bits as usize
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
    pub(crate) fn first_field<const W: usize>(self, row: &[u64; W]) -> u32 {
        (row[0] >> self.head_bits) as u32 & ((1 << self.field_bits) - 1)
    }

    /// The field after the first. The head leaves room for both in the lowest limb.
    #[inline(always)]
    pub(crate) fn second_field<const W: usize>(self, row: &[u64; W]) -> u32 {
        (row[0] >> (self.head_bits + self.field_bits)) as u32 & ((1 << self.field_bits) - 1)
    }

    #[inline(always)]
    pub(crate) fn with_first_field<const W: usize>(self, id: u32, mut row: [u64; W]) -> [u64; W] {
        row[0] ^= u64::from(self.first_field(&row) ^ id) << self.head_bits;
        row
    }

    /// `row`, which has an empty head and first field, with these.
    #[inline(always)]
    pub(crate) fn filled<const W: usize>(self, head: u64, id: u32, mut row: [u64; W]) -> [u64; W] {
        row[0] |= head | u64::from(id) << self.head_bits;
        row
    }

    /// `row` with an empty head and first field.
    #[inline(always)]
    pub(crate) fn emptied<const W: usize>(self, mut row: [u64; W]) -> [u64; W] {
        row[0] &= !0 << (self.head_bits + self.field_bits);
        row
    }

    /// The other fields of `row`, each one position lower, with an empty head.
    #[inline(always)]
    pub(crate) fn without_first_field<const W: usize>(self, row: [u64; W]) -> [u64; W] {
        let shifted = std::array::from_fn(|limb| {
            let from_above = row.get(limb + 1).map_or(0, |next| next << (64 - self.field_bits));
            row[limb] >> self.field_bits | from_above
        });
        self.with_head(0, shifted)
    }

    /// `row`, whose head is empty, with `id` before its fields. Bits pushed past the end are lost.
    #[inline(always)]
    pub(crate) fn prepend_field<const W: usize>(self, id: u32, row: [u64; W]) -> [u64; W] {
        std::array::from_fn(|limb| match limb {
            0 => row[0] << self.field_bits | u64::from(id) << self.head_bits,
            _ => row[limb] << self.field_bits | row[limb - 1] >> (64 - self.field_bits),
        })
    }

    /// The field at `position`, counted from 0.
    pub(crate) fn field<const W: usize>(self, position: usize) -> Field<W> {
        let first_bit = self.bits_below_field(position);
        let only = |wanted: usize| std::array::from_fn(|limb| if limb == wanted { !0 } else { 0 });
        Field {
            shift: first_bit as u32 % 64,
            low_limb: only(first_bit / 64),
            high_limb: only(first_bit / 64 + 1),
        }
    }

    /// The bits of the first `fields` fields.
    pub(crate) fn fields_mask<const W: usize>(self, fields: usize) -> [u64; W] {
        (0..fields).fold([0; W], |mask, _| self.prepend_field((1 << self.field_bits) - 1, mask))
    }
}

/// The head of a row.
#[inline(always)]
pub(crate) fn head(flags: u64, weight: u64) -> u64 {
    flags | weight << FLAG_BITS
}

/// The bits of `row` that are set in `mask`, which has at least as many limbs.
#[inline(always)]
pub(crate) fn masked<const W: usize>(row: [u64; W], mask: &[u64]) -> [u64; W] {
    std::array::from_fn(|limb| row[limb] & mask[limb])
}

/// One field's place in a row. Its limbs are masks, not indices, so that a row stays in registers.
#[derive(Clone, Copy)]
pub(crate) struct Field<const W: usize> {
    shift: u32,
    /// Selects the limb where the field begins.
    low_limb: [u64; W],
    /// Selects the next limb, into which it may run on.
    high_limb: [u64; W],
}

impl<const W: usize> Field<W> {
    /// `row`, in which this field is empty, with `id` in it.
    #[inline(always)]
    pub(crate) fn fill(&self, id: u32, row: [u64; W]) -> [u64; W] {
        let low = u64::from(id) << self.shift;
        // In two steps, because a shift by 64 would overflow.
        let high = u64::from(id) >> 1 >> (63 - self.shift);
        std::array::from_fn(|limb| {
            row[limb] | low & self.low_limb[limb] | high & self.high_limb[limb]
        })
    }
}
