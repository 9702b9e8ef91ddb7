//! Percentiles in bounded memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

const PERCENTS: [u8; 15] = [1, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95, 99];
/// A bucket is a sign, an exponent and ten bits of the mantissa: a part in 1,024 wide.
const DROPPED_BITS: u32 = 42;

/// A number that sorts as `value` does.
pub(super) fn sort_key(value: f64) -> u64 {
    // Adding zero makes -0 the same as 0.
    let bits = (value + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
}

fn value_of(key: u64) -> f64 {
    f64::from_bits(if key >> 63 == 1 { key & !(1 << 63) } else { !key })
}

/// For each bucket, its count and the sort key of its greatest value.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Histogram(BTreeMap<u64, (u64, u64)>);

impl Histogram {
    pub fn add(&mut self, value: f64) {
        self.add_many(1, sort_key(value));
    }

    fn add_many(&mut self, count: u64, key: u64) {
        let (total, greatest) = self.0.entry(key >> DROPPED_BITS).or_default();
        *total += count;
        *greatest = key.max(*greatest);
    }

    pub fn absorb(&mut self, other: &Histogram) {
        other.0.values().for_each(|&(count, key)| self.add_many(count, key));
    }

    /// By nearest rank. Each is a value that was added, and at least that share are no greater.
    pub fn percentiles(&self) -> BTreeMap<u8, f64> {
        let total: u64 = self.0.values().map(|&(count, _)| count).sum();
        let at = |percent: u8| {
            let mut reached = 0;
            let (_, key) = self.0.values().find(|(count, _)| {
                reached += count;
                reached * 100 >= total * u64::from(percent)
            })?;
            Some((percent, value_of(*key)))
        };
        PERCENTS.into_iter().filter_map(at).collect()
    }
}
