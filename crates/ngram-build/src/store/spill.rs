//! The temporary files, as numbered slots of one page each.
//!
//! The files have no name, and so vanish with the process however it ends.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ngram_core::raw::parallel::lock;

use crate::error::{Error, Result};

/// A file takes one writer at a time, so slot `n` is in file `n % FILES`.
const FILES: u64 = 16;

pub(crate) struct SpillFiles {
    files: [Mutex<Option<File>>; FILES as usize],
    slots: Mutex<Slots>,
    page_bytes: u64,
    folder: PathBuf,
}

impl SpillFiles {
    pub(super) fn new(folder: &Path, page_bytes: u64) -> Result<SpillFiles> {
        let spill = SpillFiles {
            files: Default::default(),
            slots: Mutex::default(),
            page_bytes,
            folder: folder.into(),
        };
        // A folder that cannot be used is better found now than hours in.
        spill.at_slot(0, |_| Ok(()))?;
        Ok(spill)
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The most bytes that were on disk at once.
    pub(crate) fn peak_bytes(&self) -> u64 {
        lock(&self.slots).highest_end * self.page_bytes
    }

    /// Stores a page, and returns its slot.
    pub(super) fn put(&self, page: &[u8]) -> Result<u64> {
        let slot = lock(&self.slots).claim();
        self.at_slot(slot, |file| file.write_all(page)).map(|()| slot)
    }

    /// Reads a page back, and frees its slot.
    pub(super) fn take(&self, slot: u64, page: &mut [u8]) -> Result<()> {
        self.at_slot(slot, |file| file.read_exact(page))?;
        lock(&self.slots).free(slot);
        Ok(())
    }

    /// Gives the system back what lies past the last slot in use.
    pub(crate) fn shrink(&self) -> Result<()> {
        for (number, file) in (0..).zip(&self.files) {
            // With the file locked first, a slot that is claimed meanwhile is written after the cut.
            let mut file = lock(file);
            let pages = lock(&self.slots).end.saturating_sub(number).div_ceil(FILES);
            if pages == 0 {
                *file = None;
            } else if let Some(file) = &*file {
                file.set_len(pages * self.page_bytes).map_err(|cause| self.failure(cause))?;
            }
        }
        Ok(())
    }

    fn at_slot(&self, slot: u64, transfer: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        let mut file = lock(&self.files[(slot % FILES) as usize]);
        let run = || {
            let file = match &mut *file {
                Some(file) => file,
                none => none.insert(nameless_file(&self.folder)?),
            };
            file.seek(SeekFrom::Start(slot / FILES * self.page_bytes))?;
            transfer(file)
        };
        run().map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: io::Error) -> Error {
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
        let spill = SpillFiles::new(folder.path(), 8).unwrap();
        let churn = |seed| {
            let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
            let mut stored = Vec::new();
            for _ in 0..300 {
                for _ in 0..random.random_range(0..40) {
                    let page: [u8; 8] = random.random();
                    stored.push((spill.put(&page).unwrap(), page));
                }
                for _ in 0..random.random_range(0..=stored.len()) {
                    let (slot, page) = stored.swap_remove(random.random_range(0..stored.len()));
                    let mut read = [0; 8];
                    spill.take(slot, &mut read).unwrap();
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
