//! Whether a model's answers can be trusted: damage, and a file that changes while it is open.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::Model;
use crate::format::checked_file::CheckedFile;
use crate::format::header;
use crate::format::storage::Storage;
use crate::format::watch::{FileWatch, Finding};
use crate::{Error, Observer, Stage};

pub(super) struct Integrity {
    file: Arc<CheckedFile>,
    /// `None` if the bytes are in memory that no other program can reach.
    watch: Option<FileWatch>,
    /// It stays set even if the old file is put back, since caches may hold what was read meanwhile.
    is_overwritten: AtomicBool,
}

impl Integrity {
    pub(super) fn new(file: Arc<CheckedFile>, watch: Option<FileWatch>) -> Integrity {
        Integrity { file, watch, is_overwritten: AtomicBool::new(false) }
    }

    pub(super) fn storage(&self) -> &Storage {
        self.file.storage()
    }
}

impl Model {
    /// Whether all that has been read from the model so far, on any thread, is what was written.
    /// It takes some tens of nanoseconds. Once it fails, it always does.
    ///
    /// Call it before a job, so as not to read a file that has been truncated, which would kill the
    /// process; and again before any result is used. [`Model::checked`] does both.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        let integrity = &self.0.integrity;
        let finding = integrity.watch.as_ref().and_then(FileWatch::look_if_due);
        if matches!(finding, None | Some(Finding::Unchanged))
            && !integrity.is_overwritten.load(Relaxed)
            && integrity.file.damage().is_none()
        {
            return Ok(());
        }
        self.diagnose()
    }

    /// Runs `job`, which reads the model, between two calls of [`Model::check`].
    #[inline]
    pub fn checked<T>(&self, job: impl FnOnce() -> T) -> Result<T, Error> {
        self.check()?;
        let result = job();
        self.check()?;
        Ok(result)
    }

    /// Compares every byte with the checksums. It reads the whole file.
    pub fn verify(&self) -> Result<(), Error> {
        self.verify_with(&())
    }

    /// As [`Model::verify`], with progress in bytes. `observer` can stop it after each MiB.
    pub fn verify_with(&self, observer: &dyn Observer) -> Result<(), Error> {
        self.check()?;
        observer.stage(Stage::Verifying, Some(self.bytes()));
        self.0.integrity.file.check_all(|bytes| {
            observer.advance(bytes);
            observer.check()?;
            self.check()
        })
    }

    /// As [`Model::verify`], with a call to `between` after each MiB.
    pub fn verify_in_steps(&self, mut between: impl FnMut()) -> Result<(), Error> {
        self.check()?;
        self.0.integrity.file.check_all(|_| {
            between();
            self.check()
        })
    }

    /// The error for a reader that finds that numbers in `part` contradict each other.
    pub fn damaged(&self, part: &str) -> Error {
        let contradiction = || Error::Damaged { path: self.path().into(), part: part.into() };
        self.diagnose().err().unwrap_or_else(contradiction)
    }

    /// Says what is wrong, if anything is.
    #[cold]
    fn diagnose(&self) -> Result<(), Error> {
        let integrity = &self.0.integrity;
        if !integrity.is_overwritten.load(Relaxed) && self.file_has_changed() {
            integrity.is_overwritten.store(true, Relaxed);
        }
        if integrity.is_overwritten.load(Relaxed) {
            return Err(Error::Overwritten { path: self.path().into() });
        }
        let Some(damage) = integrity.file.damage() else { return Ok(()) };
        let sections = self.0.header.sections.iter();
        let mut parts: Vec<String> = sections
            .filter(|section| section.range.start < damage.end && damage.start < section.range.end)
            .map(|section| section.name())
            .collect();
        parts.dedup();
        Err(Error::Damaged { path: self.path().into(), part: parts.join(" or ") })
    }

    fn file_has_changed(&self) -> bool {
        let Integrity { file, watch: Some(watch), .. } = &self.0.integrity else { return false };
        match watch.look() {
            Finding::Unchanged => false,
            Finding::Resized => true,
            // Backup tools and `touch` change the time alone, which must not stop a server.
            Finding::Touched(time) => {
                let header = header::decode(file.storage().bytes(), self.path());
                let is_same = header.is_ok_and(|header| header.identity == self.identity())
                    && file.check_all(|_| file.damage().map_or(Ok(()), Err)).is_ok();
                if is_same {
                    watch.accept(time);
                }
                !is_same
            }
        }
    }
}
