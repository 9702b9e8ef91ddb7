//! Whether a model's answers can be trusted: damage, and a file that changes while it is open.

use super::ModelFile;
use crate::format::header;
use crate::format::mapped_file::MappedFile;
use crate::{Error, Observer, Stage};

impl ModelFile {
    /// Whether all that has been read from the model so far, on any thread, is what was written.
    /// It takes some tens of nanoseconds. Once it fails, it always does.
    ///
    /// Call it after reading the model, and before using or showing the result.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        let file = &self.0.file;
        let may_have_changed = file.storage().mapping().is_some_and(MappedFile::may_have_changed);
        if may_have_changed || file.damage().is_some() { self.diagnose() } else { Ok(()) }
    }

    /// Runs `job`, which reads the model, and returns its result if [`ModelFile::check`] then passes.
    #[inline]
    pub fn checked<T>(&self, job: impl FnOnce() -> T) -> Result<T, Error> {
        let result = job();
        self.check()?;
        Ok(result)
    }

    /// Says that `tokens` are about to be scored. If that would read most pages of the file, all are
    /// read and checked now, in order, which is faster. Damage is left for [`ModelFile::check`].
    #[inline]
    pub fn expect_tokens(&self, tokens: usize) {
        /// A few levels, and in a stored model its two columns of numbers.
        const READS_PER_TOKEN: usize = 4;
        self.0.file.expect_reads(tokens.saturating_mul(READS_PER_TOKEN));
    }

    /// Compares every byte with the checksums. It reads the whole file.
    pub fn verify(&self) -> Result<(), Error> {
        self.verify_with(&())
    }

    /// As [`ModelFile::verify`], with progress in bytes. `observer` can stop it after each MiB.
    pub fn verify_with(&self, observer: &dyn Observer) -> Result<(), Error> {
        observer.stage(Stage::Verifying, Some(self.bytes()));
        self.0.file.check_all(|bytes| {
            observer.advance(bytes);
            observer.check()?;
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
        let file = &self.0.file;
        if let Some(mapping) = file.storage().mapping() {
            // Backup tools and `touch` change the time alone, which must not stop a server.
            mapping.diagnose(|| self.has_same_content())?;
        }
        let Some(damage) = file.damage() else { return Ok(()) };
        let sections = self.0.header.sections.iter();
        let mut parts: Vec<String> = sections
            .filter(|section| section.range.start < damage.end && damage.start < section.range.end)
            .map(|section| section.part())
            .collect();
        parts.dedup();
        Err(Error::Damaged { path: self.path().into(), part: parts.join(" or ") })
    }

    fn has_same_content(&self) -> bool {
        let file = &self.0.file;
        let header = header::decode(file.storage().bytes(), self.path());
        header.is_ok_and(|header| header.identity == self.identity())
            && file.check_all(|_| file.damage().map_or(Ok(()), Err)).is_ok()
    }
}
