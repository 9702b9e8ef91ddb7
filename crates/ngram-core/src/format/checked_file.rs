//! A model's bytes, and which of them have been compared with their checksums.
//!
//! Damage is recorded here, not returned: reads go on and give meaningless numbers, and
//! [`ModelFile::check`](crate::ModelFile::check) then withholds whatever was made from them.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};

use super::checksums::Checksums;
use super::storage::Storage;

/// A whole check reports its progress after this many bytes.
const STEP_BYTES: usize = 1 << 20;
/// Once a job has read one page in this many, the system reads ahead again. On an SSD, fetching
/// that share a page at a time takes about as long as fetching the whole file in large pieces.
const LONG_JOB_SHARE: usize = 16;
/// A thread that shares in checking the whole file takes this many pages at a time: a huge page.
const PAGES_PER_CLAIM: usize = 512;
const NO_DAMAGE: usize = usize::MAX;

pub(crate) struct CheckedFile {
    storage: Storage,
    checksums: Checksums,
    /// A bit for each stretch, set once it has been checked, whatever the outcome.
    checked: Box<[AtomicU64]>,
    /// How many of those bits [`CheckedFile::check_once`] has set.
    stretches_read: AtomicUsize,
    /// The first page that no thread has claimed in [`CheckedFile::expect_reads`].
    first_unclaimed: AtomicUsize,
    is_wholly_checked: AtomicBool,
    /// A stretch that failed its check, or [`NO_DAMAGE`].
    damaged_stretch: AtomicUsize,
}

impl CheckedFile {
    /// `checksums` must come from the header in `storage`, so that they lie within it.
    pub(crate) fn new(storage: Storage, checksums: Checksums) -> CheckedFile {
        CheckedFile {
            checked: (0..checksums.len().div_ceil(64)).map(|_| AtomicU64::new(0)).collect(),
            stretches_read: AtomicUsize::new(0),
            first_unclaimed: AtomicUsize::new(0),
            is_wholly_checked: AtomicBool::new(false),
            damaged_stretch: AtomicUsize::new(NO_DAMAGE),
            storage,
            checksums,
        }
    }

    #[inline(always)]
    pub(crate) fn storage(&self) -> &Storage {
        &self.storage
    }

    /// Has the system read from disk only the pages that are touched, until the job proves long. By
    /// default it reads 128 KiB or more around each, so a few lookups would read most of the file.
    pub(crate) fn expect_few_reads(&self) {
        // In version 1, touching a section checks all of it.
        if matches!(self.checksums, Checksums::ByPage { .. }) {
            self.set_read_ahead(false);
        }
    }

    /// Checks the whole file now, if `reads` at scattered places would touch most of it anyway.
    /// Threads that call this together share the work.
    ///
    /// Read in order, a file comes from disk in huge pages, which spare most page faults and TLB
    /// misses for as long as it stays cached. In small pages, scoring with a 400 MB model takes 1.35
    /// times as long.
    pub(crate) fn expect_reads(&self, reads: usize) {
        let pages = self.checksums.len();
        let has_pages = matches!(self.checksums, Checksums::ByPage { .. });
        if reads < pages || !has_pages || self.is_settled() {
            return;
        }
        if let Some(mapping) = self.storage.mapping() {
            mapping.ask_for_huge_pages();
            mapping.set_read_ahead(true);
        }
        let claims =
            std::iter::repeat_with(|| self.first_unclaimed.fetch_add(PAGES_PER_CLAIM, Relaxed));
        for first in claims.take_while(|&first| first < pages) {
            self.check_unchecked(first..pages.min(first + PAGES_PER_CLAIM));
        }
        // Other threads may not have finished their claims.
        self.check_unchecked(0..pages);
        self.is_wholly_checked.store(true, Release);
    }

    fn check_unchecked(&self, stretches: Range<usize>) {
        for stretch in stretches.filter(|&stretch| !self.is_checked(stretch)) {
            self.record(stretch, crc32fast::hash(self.bytes_of(stretch)));
        }
    }

    #[inline(always)]
    fn is_checked(&self, stretch: usize) -> bool {
        self.checked[stretch / 64].load(Acquire) >> (stretch % 64) & 1 == 1
    }

    fn set_read_ahead(&self, is_wanted: bool) {
        if let Some(mapping) = self.storage.mapping() {
            mapping.set_read_ahead(is_wanted);
        }
    }

    /// Checks those stretches of `bytes` that have not been checked. They lie in one section.
    #[inline(always)]
    pub(super) fn check_once(&self, bytes: Range<u64>) {
        for stretch in self.checksums.covering(bytes) {
            if !self.is_checked(stretch) {
                self.check_stretch(stretch);
            }
        }
    }

    #[inline(never)]
    fn check_stretch(&self, stretch: usize) {
        let read_before = self.stretches_read.fetch_add(1, Relaxed);
        if read_before == self.checksums.len() / LONG_JOB_SHARE {
            self.set_read_ahead(true);
        }
        self.record(stretch, crc32fast::hash(self.bytes_of(stretch)));
    }

    /// Checks every stretch, again if need be, up to the first that is damaged. `after_step` gets
    /// the bytes checked since it was last called, and can stop the check.
    pub(crate) fn check_all<E>(
        &self,
        mut after_step: impl FnMut(u64) -> Result<(), E>,
    ) -> Result<(), E> {
        self.set_read_ahead(true);
        let mut unreported = 0;
        for stretch in 0..self.checksums.len() {
            let mut hasher = crc32fast::Hasher::new();
            for step in self.bytes_of(stretch).chunks(STEP_BYTES) {
                hasher.update(step);
                unreported += step.len();
                if unreported >= STEP_BYTES {
                    after_step(std::mem::take(&mut unreported) as u64)?;
                }
            }
            self.record(stretch, hasher.finalize());
            if self.damage().is_some() {
                break;
            }
        }
        self.is_wholly_checked.store(true, Release);
        after_step(unreported as u64)
    }

    /// Whether there is nothing more to learn from checking.
    #[inline(always)]
    pub(super) fn is_settled(&self) -> bool {
        self.is_wholly_checked.load(Acquire) || self.damaged_stretch.load(Acquire) != NO_DAMAGE
    }

    /// Where in the file a check has failed, if one has.
    #[inline]
    pub(crate) fn damage(&self) -> Option<Range<u64>> {
        // A reader learns by a relaxed load that another thread has checked a section. This fence
        // makes what that thread found visible here.
        fence(Acquire);
        let stretch = self.damaged_stretch.load(Relaxed);
        (stretch != NO_DAMAGE).then(|| self.checksums.range(stretch))
    }

    fn bytes_of(&self, stretch: usize) -> &[u8] {
        let range = self.checksums.range(stretch);
        &self.storage.bytes()[range.start as usize..range.end as usize]
    }

    fn record(&self, stretch: usize, checksum: u32) {
        if checksum != self.checksums.stored(stretch, self.storage.bytes()) {
            self.damaged_stretch.fetch_min(stretch, Release);
        }
        self.checked[stretch / 64].fetch_or(1 << (stretch % 64), Release);
    }
}
