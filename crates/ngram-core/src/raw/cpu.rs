//! CPU instructions chosen at run time, so that a plain `cargo install` gets full speed.

/// Runs `body` with POPCNT, BMI2 and AVX2 where the CPU has them.
///
/// Only inlined code gains: mark the closure, and all that it calls, `#[inline(always)]`.
#[inline(always)]
pub fn accelerated<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "popcnt,lzcnt,bmi1,bmi2,avx2")]
        fn modern<R>(body: impl FnOnce() -> R) -> R {
            body()
        }

        use std::is_x86_feature_detected as has;
        if has!("popcnt") && has!("lzcnt") && has!("bmi1") && has!("bmi2") && has!("avx2") {
            // SAFETY: the CPU has each feature that `modern` enables.
            return unsafe { modern(body) };
        }
    }
    body()
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint: it never faults and changes no memory.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Marks the branch that calls it as rare, as `std::hint::cold_path` does from Rust 1.95 on.
#[cold]
#[inline(always)]
pub fn cold_path() {}

/// Finds a word's n-th set bit, with PDEP where that is fast.
#[derive(Clone, Copy)]
pub(crate) struct Selector {
    has_fast_pdep: bool,
}

impl Selector {
    pub(crate) fn detect() -> Selector {
        #[cfg(target_arch = "x86_64")]
        {
            static FAST: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
                use std::arch::x86_64::__cpuid;
                // Before Zen 3, which is family 25, AMD ran it in microcode.
                let signature = __cpuid(1).eax;
                let family = (signature >> 8 & 15) + (signature >> 20 & 255);
                let is_intel = || __cpuid(0).ebx.to_le_bytes() == *b"Genu";
                std::is_x86_feature_detected!("bmi2") && (family >= 25 || is_intel())
            });
            Selector { has_fast_pdep: *FAST }
        }
        #[cfg(not(target_arch = "x86_64"))]
        Selector { has_fast_pdep: false }
    }

    /// The position of the set bit that has `rank % 64` others below it, or 64.
    #[inline(always)]
    pub(crate) fn select(self, word: u64, rank: u32) -> u32 {
        if self.has_fast_pdep {
            #[cfg(target_arch = "x86_64")]
            {
                let bit: u64;
                // SAFETY: the CPU has BMI2. Unlike the intrinsic, this inlines into any caller.
                unsafe {
                    std::arch::asm!(
                        "pdep {}, {}, {}", lateout(reg) bit, in(reg) 1u64.wrapping_shl(rank), in(reg) word,
                        options(nomem, nostack, preserves_flags)
                    );
                }
                return bit.trailing_zeros();
            }
        }
        #[cfg(target_arch = "x86_64")]
        cold_path();
        select_by_bytes(word, rank % 64)
    }
}

/// For each byte and rank, the position of the set bit that has so many others below it.
static SELECT_IN_BYTE: [[u8; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut entry = 0;
    while entry < 256 * 8 {
        let byte = entry / 8;
        let bit = entry % 8;
        if byte >> bit & 1 == 1 {
            table[byte][(byte & ((1 << bit) - 1)).count_ones() as usize] = bit as u8;
        }
        entry += 1;
    }
    table
};

/// Finds the bit's byte from running counts of all eight at once. It needs no instruction that
/// counts bits, which ARM has only in its vector unit. There it is 35 instructions, against 71
/// for a binary search by counts.
#[inline(always)]
fn select_by_bytes(word: u64, rank: u32) -> u32 {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    const TOP_BITS: u64 = 0x80 * EACH_BYTE;
    let in_pairs = word.wrapping_sub(word >> 1 & (0x55 * EACH_BYTE));
    let in_nibbles = (in_pairs & (0x33 * EACH_BYTE)) + (in_pairs >> 2 & (0x33 * EACH_BYTE));
    let in_bytes = (in_nibbles + (in_nibbles >> 4)) & (0x0F * EACH_BYTE);
    let running = in_bytes.wrapping_mul(EACH_BYTE);
    // A byte's top bit carries over if the running count there is above the rank.
    let past_rank = (running + u64::from(127 - rank) * EACH_BYTE) & TOP_BITS;
    let first_bit = past_rank.trailing_zeros() & 56;
    let rank_in_byte = rank.wrapping_sub((running << 8 >> first_bit) as u32) % 8;
    let in_byte = SELECT_IN_BYTE[usize::from((word >> first_bit) as u8)][rank_in_byte as usize];
    if past_rank == 0 { 64 } else { first_bit + u32::from(in_byte) }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]
        #[test]
        fn both_selects_agree_with_counting(a: u64, b: u64) {
            for word in [a, a & b, a | b, 0, !0] {
                for rank in 0..64 {
                    let counted = (0..64).filter(|bit| word >> bit & 1 == 1).nth(rank as usize);
                    for selector in [Selector::detect(), Selector { has_fast_pdep: false }] {
                        assert_eq!(selector.select(word, rank), counted.unwrap_or(64));
                    }
                }
            }
        }
    }
}
