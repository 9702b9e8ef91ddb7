//! Numbers packed into a string of bits, lowest bit first.

/// The low `width` bits of `value`, for a width below 64.
#[inline(always)]
pub(crate) fn low_bits(value: u64, width: u32) -> u64 {
    value & !u64::MAX.wrapping_shl(width)
}

/// The number of bits that `value` needs.
#[inline(always)]
pub fn width_of(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// The little-endian word at byte `offset`.
#[inline(always)]
pub(crate) fn word_at(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(bytemuck::pod_read_unaligned(&bytes[offset..offset + 8]))
}

/// Appends numbers to a buffer that has 8 bytes to spare.
pub struct BitWriter<'a> {
    bytes: &'a mut [u8],
    /// The byte that is being filled.
    at: usize,
    /// The bits that it has so far.
    pending: u64,
    pending_bits: u32,
}

impl<'a> BitWriter<'a> {
    /// Starts at the first bit of `bytes`.
    #[inline(always)]
    pub fn new(bytes: &'a mut [u8]) -> Self {
        BitWriter { bytes, at: 0, pending: 0, pending_bits: 0 }
    }

    /// Appends `value`, which fits in `width` bits, at most 56.
    #[inline(always)]
    pub fn push(&mut self, value: u64, width: u32) {
        debug_assert!(width <= 56 && width_of(value) <= width);
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        self.bytes[self.at..self.at + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.at += (self.pending_bits / 8) as usize;
        self.pending >>= self.pending_bits & !7;
        self.pending_bits &= 7;
    }

    /// The bytes written so far, the last one perhaps in part.
    #[inline(always)]
    #[expect(clippy::len_without_is_empty, reason = "no caller asks")]
    pub fn len(&self) -> usize {
        self.at + usize::from(self.pending_bits > 0)
    }
}

/// Sets the bits of `value`, at most 56, from bit `offset` on. They must be clear.
pub(crate) fn set_bits(bytes: &mut [u8], offset: u64, value: u64) {
    let at = (offset / 8) as usize;
    let word = word_at(bytes, at) | value << (offset % 8);
    bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
}
