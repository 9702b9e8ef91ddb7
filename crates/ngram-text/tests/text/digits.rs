//! Numbers are written as `std::fmt` writes them.

use ngram_text::digits::{push_count, push_fixed, push_scientific};

fn written<T>(push: fn(T, &mut Vec<u8>), value: T) -> String {
    let mut out = Vec::new();
    push(value, &mut out);
    String::from_utf8(out).unwrap()
}

#[test]
fn counts() {
    let edges = (1..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
    for count in (0..10_000).map(|low| low * 10_001).chain(edges).chain([u64::MAX]) {
        assert_eq!(written(push_count, count), count.to_string());
    }
}

#[test]
fn fractions_of_every_size_and_those_next_to_a_tie() {
    let spread = (0..2000).map(|step| 1.0 + f64::from(step) * 0.004_499_371);
    let ties = [1.0, 1.5, 1.000_05, 1.234_55, 5.0, 9.999_94, 9.999_95, 9.999_999_95, 3.125];
    let sized = spread.chain(ties).flat_map(|value| (-25..18).map(move |e| value * 10f64.powi(e)));
    let odd = [0.0, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];
    for value in sized.chain(odd).flat_map(|v| [v, -v, v.next_up(), v.next_down()]) {
        assert_eq!(written(push_fixed::<4>, value), format!("{value:.4}"));
        assert_eq!(written(push_fixed::<7>, value), format!("{value:.7}"));
        assert_eq!(written(push_scientific::<4>, value), format!("{value:.4e}"));
    }
}
