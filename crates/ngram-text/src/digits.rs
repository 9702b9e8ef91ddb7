//! Numbers and other short pieces as text, several times faster than `std::fmt` makes them.

use std::io::Write;

/// The powers of ten that a float holds exactly.
const POWERS: [f64; 23] = {
    let mut powers = [1.0; _];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10.0;
        exponent += 1;
    }
    powers
};

/// Appends the first `length` of `bytes`, at most `N`, by a copy of fixed size.
#[inline(always)]
pub fn push_prefix<const N: usize>(bytes: &[u8; N], length: usize, out: &mut Vec<u8>) {
    debug_assert!(length <= N);
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// Appends `count` as `{}` writes it.
#[inline(always)]
pub fn push_count(count: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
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

/// Appends `units` with a point before the last `PLACES` digits.
#[inline(always)]
fn push_decimal<const PLACES: usize>(units: u64, out: &mut Vec<u8>) {
    let one = POWERS[PLACES] as u64;
    let whole = units / one;
    if whole < 10 {
        out.push(b'0' + whole as u8);
    } else {
        push_count(whole, out);
    }
    // Adding one keeps the fraction's leading zeros. The point then takes the place of that digit.
    let point = out.len();
    let mut fraction = itoa::Buffer::new();
    out.extend_from_slice(&fraction.format(one + units % one).as_bytes()[..=PLACES]);
    out[point] = b'.';
}

#[cold]
fn push_slowly(number: std::fmt::Arguments<'_>, out: &mut Vec<u8>) {
    out.write_fmt(number).expect("a number can be written to memory");
}
