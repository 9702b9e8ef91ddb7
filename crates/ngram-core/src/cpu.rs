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
