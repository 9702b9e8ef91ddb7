//! The one place that maps a model and reads from the map.
//!
//! Invariant: every read is clamped to its region, so a damaged file gives wrong numbers but
//! never a wild read or a panic.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use memmap2::{Mmap, MmapMut};

use super::bits::low_bits;
use crate::raw::cpu::prefetch;

/// Every section ends in at least this many zero bytes, so that a read near its end needs no
/// special case. It is more than the keys of a block take.
pub(crate) const PADDING: usize = 520;

/// The bytes that one clamp makes safe to read.
pub(crate) type Window = [u8; PADDING];

/// A whole model in memory.
#[derive(Clone)]
pub(crate) struct Mapping(Arc<Mmap>);

impl Mapping {
    pub(crate) fn of_file(file: &File) -> io::Result<Mapping> {
        // SAFETY: models are replaced by rename and never rewritten, so the bytes do not change.
        Ok(Mapping(Arc::new(unsafe { Mmap::map(file) }?)))
    }

    pub(crate) fn of_bytes(bytes: &[u8]) -> io::Result<Mapping> {
        let mut map = MmapMut::map_anon(bytes.len())?;
        map.copy_from_slice(bytes);
        Ok(Mapping(Arc::new(map.make_read_only()?)))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// `None` if `range` is outside the file or too short to hold its padding.
    pub(crate) fn region(&self, range: Range<usize>) -> Option<Region> {
        let bytes = self.0.get(range)?;
        let last = bytes.len().checked_sub(PADDING)?;
        Some(Region { start: bytes.as_ptr(), last, _owner: self.clone() })
    }

    /// Takes the pages of a file's mapping out of the process's resident memory.
    ///
    /// # Safety
    /// The mapping must come from [`Mapping::of_file`]: anonymous pages would be lost.
    pub(crate) unsafe fn release(&self) {
        #[cfg(unix)]
        // SAFETY: the next read of a shared file mapping brings the same bytes back.
        let _ = unsafe { self.0.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

/// One section of a [`Mapping`].
pub(crate) struct Region {
    start: *const u8,
    /// The highest offset at which [`PADDING`] bytes can be read.
    last: usize,
    _owner: Mapping,
}

// SAFETY: the bytes are never written, and `_owner` keeps them mapped.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    /// The bytes from `offset` on, or the last ones if that is past the end.
    #[inline(always)]
    pub(crate) fn window(&self, offset: u64) -> &Window {
        // SAFETY: `last + PADDING` is the region's length, and `_owner` keeps it mapped.
        unsafe { &*self.start.add(offset.min(self.last as u64) as usize).cast() }
    }

    /// The number in the `width` bits, at most 56, from bit `offset` on.
    #[inline(always)]
    pub(crate) fn bits(&self, offset: u64, width: u32) -> u64 {
        low_bits(word_at(self.window(offset >> 3), 0) >> (offset & 7), width)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: as in `window`.
        unsafe { std::slice::from_raw_parts(self.start, self.last + PADDING) }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, offset: u64) {
        prefetch(self.start.wrapping_add(offset as usize));
    }
}

/// The little-endian word at byte `offset`.
#[inline(always)]
pub(crate) fn word_at(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(bytemuck::pod_read_unaligned(&bytes[offset..offset + 8]))
}

/// What is left of a word after the shift to any bit of its first byte.
pub(crate) const SURE_BITS: u32 = 57;

/// At least [`SURE_BITS`] bits from bit `offset` of `window` on. An offset past its end wraps.
#[inline(always)]
pub(crate) fn bits_from(window: &Window, offset: u32) -> u64 {
    word_at(window, offset as usize / 8 % 512) >> (offset % 8)
}
