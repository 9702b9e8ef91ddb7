//! The temporary files, as numbered slots of one size.
//!
//! The files have no name, and so vanish with the process however it ends.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ngram_core::raw::parallel::lock;

use super::direct::{Route, read_pages, write_pages};
use crate::error::{Error, Result};

/// A file takes one writer at a time, so neighbouring slots are dealt among this many.
const FILES: u64 = 16;

pub(super) struct SpillFiles {
    /// The lowest slots, which are used the most, and then the others.
    tiers: [Tier; 2],
    slots: Mutex<Slots>,
    slot_bytes: u64,
    folder: PathBuf,
}

/// The files of the slots that take one route.
struct Tier {
    slots: Range<u64>,
    route: Route,
    files: [Mutex<Option<File>>; FILES as usize],
}

impl SpillFiles {
    /// The slots in the first `cached_bytes` go through the system's cache.
    pub(super) fn new(folder: &Path, slot_bytes: u64, cached_bytes: u64) -> SpillFiles {
        let tier = |slots, route| Tier { slots, route, files: Default::default() };
        let cached = cached_bytes / slot_bytes;
        SpillFiles {
            tiers: [tier(0..cached, Route::Cached), tier(cached..u64::MAX, Route::Direct)],
            slots: Mutex::default(),
            slot_bytes,
            folder: folder.into(),
        }
    }

    /// Fails if no file can be made.
    pub(super) fn check(&self) -> Result<()> {
        self.at_slot(0, |_, _, _| Ok(())).map_err(|cause| self.failure(cause))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The most bytes that were on disk at once.
    pub(super) fn peak_bytes(&self) -> u64 {
        lock(&self.slots).highest_end * self.slot_bytes
    }

    pub(super) fn claim(&self) -> u64 {
        lock(&self.slots).claim()
    }

    pub(super) fn free(&self, slot: u64) {
        lock(&self.slots).free(slot);
    }

    pub(super) fn write(&self, slot: u64, pages: &[&[u8]]) -> io::Result<()> {
        self.at_slot(slot, |file, offset, route| write_pages(file, offset, route, pages))
    }

    pub(super) fn read(&self, slot: u64, pages: &mut [&mut [u8]]) -> io::Result<()> {
        self.at_slot(slot, |file, offset, route| read_pages(file, offset, route, pages))
    }

    /// Gives the system back what lies past the last slot in use.
    pub(super) fn shrink(&self) -> Result<()> {
        for tier in &self.tiers {
            for (number, file) in (0..).zip(&tier.files) {
                // With the file locked first, a slot that is claimed meanwhile is written after the cut.
                let mut file = lock(file);
                let end = lock(&self.slots).end.min(tier.slots.end);
                let slots = end.saturating_sub(tier.slots.start + number).div_ceil(FILES);
                if slots == 0 {
                    *file = None;
                } else if let Some(file) = &*file {
                    file.set_len(slots * self.slot_bytes).map_err(|cause| self.failure(cause))?;
                }
            }
        }
        Ok(())
    }

    /// Passes `transfer` the file of `slot`, its offset and its route.
    fn at_slot(
        &self,
        slot: u64,
        transfer: impl FnOnce(&File, u64, Route) -> io::Result<()>,
    ) -> io::Result<()> {
        let tier = &self.tiers[usize::from(slot >= self.tiers[1].slots.start)];
        let index = slot - tier.slots.start;
        let mut file = lock(&tier.files[(index % FILES) as usize]);
        let file = match &mut *file {
            Some(file) => file,
            none => none.insert(nameless_file(&self.folder)?),
        };
        transfer(file, index / FILES * self.slot_bytes, tier.route)
    }

    pub(super) fn failure(&self, cause: io::Error) -> Error {
        Error::Temporary { folder: self.folder.clone(), cause }
    }
}

/// A temporary file. A missing folder is reported as such, without the random name tried in it.
fn nameless_file(folder: &Path) -> io::Result<File> {
    folder.metadata().and_then(|_| tempfile::tempfile_in(folder))
}

#[derive(Default)]
struct Slots {
    /// No slot from here on is in use.
    end: u64,
    highest_end: u64,
    /// The free slots before `end`.
    gaps: BTreeSet<u64>,
}

impl Slots {
    /// The lowest free slot. Rows shorten from pass to pass, and the files' ends then fall empty.
    fn claim(&mut self) -> u64 {
        let slot = self.gaps.pop_first().unwrap_or(self.end);
        self.end = self.end.max(slot + 1);
        self.highest_end = self.highest_end.max(self.end);
        slot
    }

    fn free(&mut self, slot: u64) {
        self.gaps.insert(slot);
        while self.gaps.last().is_some_and(|last| last + 1 == self.end) {
            self.gaps.pop_last();
            self.end -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// A build shrinks its files once a pass, so a test of whole builds would seldom catch this race.
    #[test]
    fn shrinking_loses_no_page_of_another_thread() {
        let folder = tempfile::tempdir().unwrap();
        let spill = SpillFiles::new(folder.path(), 8, 8 * 40);
        let churn = |seed| {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            let mut stored = Vec::new();
            for _ in 0..300 {
                for _ in 0..random.random_range(0..40) {
                    let page: [u8; 8] = random.random();
                    let slot = spill.claim();
                    spill.write(slot, &[&page]).unwrap();
                    stored.push((slot, page));
                }
                for _ in 0..random.random_range(0..=stored.len()) {
                    let (slot, page) = stored.swap_remove(random.random_range(0..stored.len()));
                    let mut read = [0; 8];
                    spill.read(slot, &mut [&mut read]).unwrap();
                    spill.free(slot);
                    assert_eq!(read, page);
                }
                spill.shrink().unwrap();
            }
        };
        std::thread::scope(|scope| {
            for seed in 0..3 {
                scope.spawn(move || churn(seed));
            }
        });
    }
}
