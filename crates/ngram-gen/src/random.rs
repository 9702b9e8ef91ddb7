//! Seeds and random numbers, the same on every machine.

use rand::rngs::{SysRng, Xoshiro256PlusPlus};
use rand::{Rng, SeedableRng, TryRng};

/// Seeds stay below 2^53, so that every JSON reader keeps them exact.
const SEED_SHIFT: u32 = 64 - 53;

/// A seed from the system's randomness. It differs in forked processes too.
pub fn random_seed() -> u64 {
    // The thread's own generator serves only if the system has none: a fork would repeat it.
    SysRng.try_next_u64().unwrap_or_else(|_| rand::rng().next_u64()) >> SEED_SHIFT
}

/// The seed of sample `number`, counted from 0, of a run with `seed`. The first is `seed` itself.
pub fn sample_seed(seed: u64, number: u64) -> u64 {
    if number == 0 {
        return seed;
    }
    let key = Random::new(seed).0.next_u64();
    Random::new(key ^ number).0.next_u64() >> SEED_SHIFT
}

/// The seed of a later unit, counted from 1, in one attempt at the sample with `seed`.
pub(crate) fn unit_seed(seed: u64, attempt: u64, unit: u64) -> u64 {
    sample_seed(!seed ^ attempt.rotate_right(11), unit)
}

/// The seed of a second, third or later sample, counted from 1, to replace the one with `seed`.
pub(crate) fn redraw_seed(seed: u64, redraw: u64) -> u64 {
    sample_seed(seed.rotate_left(17) ^ 0x5EED, redraw)
}

/// The random numbers of one sample. Ranges are mapped here, since `rand`'s own mappings may change
/// between its releases.
pub(crate) struct Random(Xoshiro256PlusPlus);

impl Random {
    #[inline]
    pub(crate) fn new(seed: u64) -> Random {
        Random(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    /// Uniform in `0..bound`; 0 if that is empty.
    #[inline(always)]
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.0.next_u64()) * u128::from(bound)) >> 64) as u64
    }

    /// Uniform in [0, 1).
    #[inline(always)]
    pub(crate) fn fraction(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as i64 as f64 / (1u64 << 53) as f64
    }
}
