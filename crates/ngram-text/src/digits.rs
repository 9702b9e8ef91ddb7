//! Numbers and other short pieces as text, several times faster than `std::fmt` makes them.

use std::io::Write;

const ZEROS: u64 = u64::from_le_bytes(*b"00000000");
const EIGHT_DIGITS: u64 = 100_000_000;
/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = {
    let (mut powers, mut exponent) = ([1.0; _], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10.0;
        exponent += 1;
    }
    powers
};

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

/// Appends the first `length` of `bytes`, at most `N`, by a copy of fixed size.
#[inline(always)]
pub fn push_prefix<const N: usize>(bytes: &[u8; N], length: usize, out: &mut Vec<u8>) {
    debug_assert!(length <= N);
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// Appends the last `length` of [`eight_digits`].
#[inline(always)]
fn push_last(digits: u64, length: usize, out: &mut Vec<u8>) {
    push_prefix(&((digits | ZEROS) >> (8 * (8 - length))).to_le_bytes(), length, out);
}

/// Appends `count` as `{}` writes it.
#[inline(always)]
pub fn push_count(count: u64, out: &mut Vec<u8>) {
    if count >= EIGHT_DIGITS {
        return push_slowly(format_args!("{count}"), out);
    }
    let digits = eight_digits(count);
    push_last(digits, 8 - (digits.trailing_zeros() as usize / 8).min(7), out);
}

/// Appends `value` as `{:.PLACES}` writes it. `PLACES` is 1 to 7.
#[inline(always)]
pub fn push_fixed<const PLACES: usize>(value: f64, out: &mut Vec<u8>) {
    let Some(units) = rounded(value.abs() * POWERS[PLACES]) else {
        return push_slowly(format_args!("{value:.PLACES$}"), out);
    };
    push_prefix(b"-", value.is_sign_negative().into(), out);
    push_decimal::<PLACES>(units, out);
}

/// Appends `value` as `{:.PLACES$e}` writes it. `PLACES` is 1 to 7.
#[inline]
pub fn push_scientific<const PLACES: usize>(value: f64, out: &mut Vec<u8>) {
    let mut shifts = POWERS.iter().zip(0..).skip(PLACES + 1);
    let scaled = shifts.find(|&(power, _)| value * power >= POWERS[PLACES]);
    match scaled.and_then(|(power, shift)| Some((rounded(value * power)?, shift))) {
        Some((units, shift)) if units < POWERS[PLACES + 1] as u64 => {
            push_decimal::<PLACES>(units, out);
            out.extend(b"e-");
            push_count(shift - PLACES as u64, out);
        }
        _ => push_slowly(format_args!("{value:.PLACES$e}"), out),
    }
}

/// The whole number nearest to `product`, unless the rounding of that product may have decided it.
#[inline(always)]
fn rounded(product: f64) -> Option<u64> {
    let nearest = (product + 0.5) as i64;
    (product < 1e12 && (product - nearest as f64).abs() < 0.499).then_some(nearest as u64)
}

#[inline(always)]
fn push_decimal<const PLACES: usize>(units: u64, out: &mut Vec<u8>) {
    let one = POWERS[PLACES] as u64;
    if units < 10 * one {
        let text = u128::from((eight_digits(units) | ZEROS) >> (8 * (7 - PLACES)));
        let with_point = text >> 8 << 16 | u128::from(b'.') << 8 | text & 0xFF;
        return push_prefix(&with_point.to_le_bytes(), PLACES + 2, out);
    }
    push_count(units / one, out);
    out.push(b'.');
    push_last(eight_digits(units % one), PLACES, out);
}

#[cold]
fn push_slowly(number: std::fmt::Arguments<'_>, out: &mut Vec<u8>) {
    out.write_fmt(number).expect("a number can be written to memory");
}
