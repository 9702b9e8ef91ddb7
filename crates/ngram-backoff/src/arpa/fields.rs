//! Cutting the lines of an ARPA file into fields, and reading their numbers.

/// Text must be followed by this many line feeds, so that any field can be read as one `u128`.
pub(super) const PADDING: usize = 16;

/// A byte of 1 in each place.
const EACH_BYTE: u128 = u128::MAX / 255;

#[inline(always)]
pub(super) fn is_blank(byte: u8) -> bool {
    (byte == b' ') | (byte == b'\t')
}

#[inline(always)]
pub(super) fn is_line_end(byte: u8) -> bool {
    (byte == b'\n') | (byte == b'\r')
}

/// A word or a number.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub(super) text: &'a [u8],
    /// Its bytes, little-endian and padded with zeros; or 0 if it has over 15, or a control character.
    pub(super) head: u128,
}

pub(super) struct Fields<'a> {
    padded: &'a [u8],
    at: usize,
}

impl<'a> Fields<'a> {
    /// `padded` ends with [`PADDING`] line feeds.
    pub(super) fn new(padded: &'a [u8]) -> Self {
        Fields { padded, at: 0 }
    }

    /// Goes on to the next line that has a field, and returns where that is.
    #[inline(always)]
    pub(super) fn next_line(&mut self) -> Option<usize> {
        while self.at + PADDING < self.padded.len() {
            let byte = self.padded[self.at];
            if !(is_line_end(byte) | is_blank(byte)) {
                return Some(self.at);
            }
            self.at += 1;
        }
        None
    }

    /// The next field of the line.
    #[inline(always)]
    pub(super) fn next_field(&mut self) -> Option<Field<'a>> {
        let mut rest = &self.padded[self.at..];
        if rest[0] <= b' ' {
            while is_blank(rest[0]) {
                self.at += 1;
                rest = &rest[1..];
            }
            if is_line_end(rest[0]) {
                return None;
            }
        }
        let window = u128::from_le_bytes(*rest.first_chunk()?);
        // The lowest bit set is the top one of the first byte that is a space or a control character.
        let low_bytes = window.wrapping_sub(EACH_BYTE * 0x21) & !window & (EACH_BYTE * 0x80);
        let mut len = low_bytes.trailing_zeros() as usize / 8;
        let mut head = window & (((low_bytes & low_bytes.wrapping_neg()) >> 7).wrapping_sub(1));
        if len == 16 || !(is_blank(rest[len]) | is_line_end(rest[len])) {
            ngram_core::raw::cpu::cold_path();
            len = rest.iter().position(|&byte| is_blank(byte) | is_line_end(byte))?;
            head = 0;
        }
        self.at += len + usize::from(is_blank(rest[len]));
        Some(Field { text: &rest[..len], head })
    }
}

impl Field<'_> {
    /// The nearest `f32`, if the field is a number.
    #[inline(always)]
    pub(super) fn number(self) -> Option<f32> {
        if self.head == u128::from(b'0') {
            return Some(0.0);
        }
        self.plain_number().or_else(|| str::from_utf8(self.text).ok()?.parse().ok())
    }

    /// Reads `-d.ddd` with no loop. Nearly all numbers have that form, and the standard parser
    /// would take a fifth of an import.
    #[inline(always)]
    fn plain_number(self) -> Option<f32> {
        if self.head & 0xFF_00FF != u128::from_le_bytes(*b"-\0.\0\0\0\0\0\0\0\0\0\0\0\0\0") {
            return None;
        }
        let bytes =
            (self.head ^ (EACH_BYTE * u128::from(b'0'))) & !(u128::MAX << (8 * self.text.len()));
        // Sixteen digits: two zeros, the whole number in the place of the point, and the fraction.
        let digits = bytes & !0xFF_FFFF | (bytes & 0xFF00) << 8;
        if (digits | digits.wrapping_add(EACH_BYTE * 0x76)) & (EACH_BYTE * 0x80) != 0 {
            return None;
        }
        let scaled =
            eight_digits(digits as u64) * 100_000_000 + eight_digits((digits >> 64) as u64);
        // Both numbers are exact, so the quotient is the nearest f64. Rounding that again is wrong
        // only if it lies halfway between two f32.
        let value = scaled as i64 as f64 / -1e13;
        (value.to_bits() & 0x1FFF_FFFF != 0x1000_0000).then_some(value as f32)
    }
}

/// The number whose decimal digits are the bytes of `digits`, the lowest byte first.
#[inline(always)]
fn eight_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10) + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000) + (fours >> 32)) & 0xFFFF_FFFF
}
