//! Numbers as text, several times faster than `std::fmt` makes them.

const ZEROS: u64 = u64::from_le_bytes(*b"00000000");

/// The digits of a number below 10^8, a byte each, with the first in the lowest byte.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
    // Each step halves every lane, dividing by a multiplication and a shift.
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let twos = hundreds | ((fours - hundreds * 100) << 16);
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((twos - tens * 10) << 8)
}

/// Appends the first `length` of `bytes`, by a copy of fixed size.
#[inline(always)]
pub(super) fn push_prefix<const N: usize>(bytes: &[u8; N], length: usize, out: &mut Vec<u8>) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

#[inline(always)]
pub(super) fn push_count(count: u64, out: &mut Vec<u8>) {
    if count >= 100_000_000 {
        return out.extend_from_slice(count.to_string().as_bytes());
    }
    let digits = eight_digits(count);
    let leading_zeros = (digits.trailing_zeros() / 8).min(7);
    let text = (digits | ZEROS) >> (8 * leading_zeros);
    push_prefix(&text.to_le_bytes(), 8 - leading_zeros as usize, out);
}

/// Appends the logarithm of a probability to seven decimal places, which is all that the 32-bit
/// floats of ARPA readers keep.
#[inline(always)]
pub(super) fn push_log10(log10: f64, out: &mut Vec<u8>) {
    let scaled = (0.5 - log10 * 1e7) as i64;
    if scaled <= 0 {
        return out.push(b'0');
    }
    if scaled >= 100_000_000 {
        return out.extend_from_slice(format!("{:.7}", log10.max(-99.0)).as_bytes());
    }
    let digits = (eight_digits(scaled as u64) | ZEROS).to_le_bytes();
    let [a, b, c, d, e, f, g, h] = digits;
    out.extend_from_slice(&[b'-', a, b'.', b, c, d, e, f, g, h]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_std_writes_them() {
        let edges = (1..12).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        for value in (0..10_000).map(|low| low * 10_001).chain(edges).chain([u64::MAX >> 30]) {
            let (mut count, mut logarithm) = (Vec::new(), Vec::new());
            push_count(value, &mut count);
            assert_eq!(count, value.to_string().as_bytes());
            let log10 = -((value + 1) as f64 / 1e7).min(99.0);
            push_log10(log10, &mut logarithm);
            assert_eq!(logarithm, format!("{log10:.7}").as_bytes());
        }
    }
}
