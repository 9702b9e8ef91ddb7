//! The two numbers of an n-gram, and the arithmetic on their logarithms.

use bytemuck::{Pod, Zeroable};

/// The log probability of a *blank*: an n-gram that the source lacks, and that is stored only
/// because it is the context or the suffix of a longer one. Scoring backs off past it.
pub(crate) const BLANK: f32 = f32::from_bits(0x7FC0_0000);

/// What ARPA files write for the logarithm of 0.
pub(crate) const LOG10_NEVER: f32 = -99.0;

/// What KenLM gives the unknown word if the file does not list it.
pub(crate) const LOG10_MISSING_UNKNOWN: f32 = -100.0;

/// As on a line of an ARPA file.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Values {
    pub(crate) log10_probability: f32,
    pub(crate) log10_backoff: f32,
}

impl Values {
    pub(crate) const BLANK: Values = Values { log10_probability: BLANK, log10_backoff: 0.0 };

    #[inline(always)]
    pub(crate) fn is_blank(self) -> bool {
        self.log10_probability.is_nan()
    }
}

// These two use libm, so that a model has the same bytes on every system.

#[inline]
pub(crate) fn from_log10(log10: f32) -> f64 {
    libm::exp(f64::from(log10) * std::f64::consts::LN_10)
}

#[inline]
pub(crate) fn to_log10(value: f64) -> f32 {
    (libm::log(value) * std::f64::consts::LOG10_E) as f32
}
