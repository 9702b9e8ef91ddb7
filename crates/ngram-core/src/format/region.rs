//! The one place that reads the bytes of a section.
//!
//! Invariant: every read is clamped to its section, so a damaged file gives wrong numbers but never
//! a wild read or a panic.
//!
//! Invariant: no byte is handed out before its checksum has been compared. A short job checks only
//! the pages that it reads. A long one goes on to check the whole section, and from then on the
//! comparison that clamps a read is all that it pays.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::bits::{low_bits, word_at};
use super::checked_file::CheckedFile;
use super::section::Section;
use crate::raw::cpu::prefetch;

/// Every section ends in at least this many zero bytes, so that a read near its end needs no
/// special case. It is more than the keys of a block take.
pub const PADDING: usize = 520;

/// The bytes that one clamp makes safe to read.
pub type Window = [u8; PADDING];

/// Until a section is wholly checked, each read of it looks up whether its page is. To stop paying
/// for that, a thread adds [`STEP_BYTES`] to the section's progress once in this many such reads.
const READS_PER_STEP: u32 = 256;
const STEP_BYTES: u64 = 1 << 16;

/// One section of an open file. Its pages are compared with their checksums as they are first read.
pub struct Region {
    start: *const u8,
    /// A window below this offset needs neither clamping nor checking. It is 0 until the whole
    /// section has been checked, and then `last_window + 1`.
    checked_end: AtomicU64,
    /// The highest offset at which [`PADDING`] bytes can be read.
    last_window: u64,
    content_bytes: u64,
    /// Where the section begins in the file.
    file_offset: u64,
    /// [`STEP_BYTES`] for each step taken.
    progress: AtomicU64,
    file: Arc<CheckedFile>,
}

// SAFETY: `start` stands for a shared borrow of the bytes that `file` owns.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

impl Region {
    /// `None` if `section` is outside the file or too short to hold its padding.
    pub(crate) fn new(file: &Arc<CheckedFile>, section: &Section) -> Option<Region> {
        let range = section.range.start as usize..section.range.end as usize;
        let bytes = file.storage().bytes().get(range)?;
        Some(Region {
            start: bytes.as_ptr(),
            checked_end: AtomicU64::new(0),
            last_window: bytes.len().checked_sub(PADDING)? as u64,
            content_bytes: section.content_bytes,
            file_offset: section.range.start,
            progress: AtomicU64::new(0),
            file: file.clone(),
        })
    }

    /// The size of the section without its padding.
    pub fn content_bytes(&self) -> u64 {
        self.content_bytes
    }

    /// The bytes from `offset` on, or the last ones if that is past the end.
    #[inline(always)]
    pub fn window(&self, mut offset: u64) -> &Window {
        if offset >= self.checked_end.load(Relaxed) {
            offset = self.clamp_and_check(offset);
        }
        // SAFETY: `offset` is at most `last_window`, and `file` keeps the bytes alive.
        unsafe { &*self.start.add(offset as usize).cast() }
    }

    /// The number in the `width` bits, at most 56, from bit `offset` on.
    #[inline(always)]
    pub fn bits(&self, offset: u64, width: u32) -> u64 {
        low_bits(word_at(self.window(offset >> 3), 0) >> (offset & 7), width)
    }

    /// The bytes at `range`, or `None` if they are not all in the section's content.
    #[inline]
    pub fn get(&self, range: Range<usize>) -> Option<&[u8]> {
        let content_start = self.file_offset as usize;
        let content = &self.file.storage().bytes()[content_start..][..self.content_bytes as usize];
        let bytes = content.get(range.clone())?;
        if self.checked_end.load(Relaxed) == 0 && !bytes.is_empty() {
            self.check(range.start as u64..range.end as u64);
        }
        Some(bytes)
    }

    /// Starts loading the byte at `offset` into the CPU's cache.
    #[inline(always)]
    pub fn prefetch(&self, offset: u64) {
        prefetch(self.start.wrapping_add(offset as usize));
    }

    #[cold]
    #[inline(never)]
    fn clamp_and_check(&self, offset: u64) -> u64 {
        thread_local!(static READS: Cell<u32> = const { Cell::new(0) });
        let offset = offset.min(self.last_window);
        if self.file.is_settled() {
            self.stop_checking();
            return offset;
        }
        self.check(offset..offset + PADDING as u64);
        // A counter shared by the threads would cost more than the rest of this function.
        READS.set(READS.get().wrapping_add(1));
        if READS.get().is_multiple_of(READS_PER_STEP) {
            self.step_towards_whole_check();
        }
        offset
    }

    /// Until the progress reaches the section's size, nothing happens, so that a short job reads no
    /// more than it needs. From there to twice the size, each step checks the next [`STEP_BYTES`], so
    /// that threads share the work and none stalls. Then the checks stop.
    #[inline(never)]
    fn step_towards_whole_check(&self) {
        let bytes = self.last_window + PADDING as u64;
        let Some(from) = self.progress.fetch_add(STEP_BYTES, Relaxed).checked_sub(bytes) else {
            return;
        };
        if from < bytes {
            self.check(from..bytes.min(from + STEP_BYTES));
        } else {
            // Other threads may not have finished their steps.
            self.check(0..bytes);
            self.stop_checking();
        }
    }

    #[inline(always)]
    fn check(&self, range: Range<u64>) {
        self.file.check_once(self.file_offset + range.start..self.file_offset + range.end);
    }

    fn stop_checking(&self) {
        if self.checked_end.load(Relaxed) == 0 {
            self.checked_end.store(self.last_window + 1, Release);
        }
    }
}

/// What is left of a `u64` after the shift to any bit of its first byte.
pub(crate) const SURE_BITS: u32 = 57;

/// At least [`SURE_BITS`] bits from bit `offset` of `window` on. Offsets wrap at 512 bytes,
/// which keeps the load within the window and needs no bounds check.
#[inline(always)]
pub(crate) fn bits_from(window: &Window, offset: u32) -> u64 {
    word_at(window, offset as usize / 8 % 512) >> (offset % 8)
}
