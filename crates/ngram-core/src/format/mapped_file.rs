//! A file mapped for reading, which another program may write to or truncate meanwhile.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use memmap2::Mmap;

#[cfg(unix)]
use super::truncation::TruncationGuard;
use super::watch::{FileWatch, Finding, Handle};
use crate::Error;

/// A read-only mapping that survives the file's truncation, and notices a write to it.
pub struct MappedFile {
    /// Before `map`, so that it is dropped first. Windows refuses to truncate a mapped file.
    #[cfg(unix)]
    truncation: TruncationGuard,
    map: Mmap,
    path: PathBuf,
    watch: FileWatch,
    /// It stays set even if the old bytes are put back, since caches may hold what was read meanwhile.
    is_overwritten: AtomicBool,
}

impl MappedFile {
    /// Maps the regular file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<MappedFile, Error> {
        let path = path.as_ref();
        open_regular_file(path)
            .and_then(|file| MappedFile::watched_by_descriptor(path, file))
            .map_err(|cause| Error::Io { path: path.into(), cause })
    }

    pub(crate) fn watched_by_descriptor(path: &Path, file: File) -> io::Result<MappedFile> {
        MappedFile::new(path, file, Handle::Descriptor)
    }

    /// Closes `file` on Unix. Windows has no limit on handles, and a mapping there keeps one anyway.
    pub(crate) fn watched_by_path(path: &Path, file: File) -> io::Result<MappedFile> {
        #[cfg(unix)]
        {
            let absolute = std::path::absolute(path)?;
            MappedFile::new(path, file, |_| Handle::Path(absolute))
        }
        #[cfg(not(unix))]
        MappedFile::watched_by_descriptor(path, file)
    }

    fn new(path: &Path, file: File, handle: impl FnOnce(File) -> Handle) -> io::Result<MappedFile> {
        let when_opened = file.metadata()?;
        // SAFETY: ngramkit replaces a model by renaming, and never writes to one. Other programs may,
        // so readers trust none of these bytes to keep them in bounds, and results wait for `check`.
        let map = unsafe { Mmap::map(&file) }?;
        Ok(MappedFile {
            #[cfg(unix)]
            // SAFETY: `map` is a whole read-only mapping, and is dropped after the guard.
            truncation: unsafe { TruncationGuard::new(&map) },
            map,
            path: path.into(),
            watch: FileWatch::new(handle(file), when_opened),
            is_overwritten: AtomicBool::new(false),
        })
    }

    /// The file's bytes. They are zeros once a read has met the end of a truncated file.
    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// An error if the file's size or time has changed since it was opened. Call it after reading,
    /// and before using what was read. It takes some tens of nanoseconds.
    #[inline]
    pub fn check(&self) -> Result<(), Error> {
        if self.may_have_changed() { self.diagnose(|| false) } else { Ok(()) }
    }

    /// The quick half of [`MappedFile::check`].
    #[inline]
    pub(crate) fn may_have_changed(&self) -> bool {
        self.is_known_to_have_changed() || !self.watch.is_unchanged()
    }

    /// The slow half. If only the file's time has changed, `has_same_content` decides.
    #[cold]
    pub(crate) fn diagnose(&self, has_same_content: impl FnOnce() -> bool) -> Result<(), Error> {
        let is_intact = !self.is_known_to_have_changed()
            && match self.watch.look() {
                Finding::Unchanged => true,
                Finding::Resized => false,
                Finding::Touched(settled_time) => {
                    let is_same = has_same_content();
                    if is_same && let Some(time) = settled_time {
                        self.watch.accept(time);
                    }
                    is_same
                }
            };
        if is_intact {
            return Ok(());
        }
        self.is_overwritten.store(true, Relaxed);
        Err(Error::Overwritten { path: self.path.clone() })
    }

    #[inline]
    fn is_known_to_have_changed(&self) -> bool {
        #[cfg(unix)]
        if self.truncation.has_faulted() {
            return true;
        }
        self.is_overwritten.load(Relaxed)
    }

    /// Says whether the system, when it reads a page from disk, should also read those around it.
    pub(crate) fn set_read_ahead(&self, _is_wanted: bool) {
        #[cfg(unix)]
        {
            use memmap2::Advice::{Normal, Random};
            let _ = self.map.advise(if _is_wanted { Normal } else { Random });
        }
    }

    /// Asks the system to read what is still on disk into huge pages.
    pub(crate) fn ask_for_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        let _ = self.map.advise(memmap2::Advice::HugePage);
    }

    /// Takes the pages out of this process's resident memory, until they are read again.
    pub fn release_pages(&self) {
        #[cfg(unix)]
        // SAFETY: the next read of a shared mapping of a file brings the same bytes back.
        let _ = unsafe { self.map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
        #[cfg(windows)]
        // SAFETY: on pages that are not locked, all that this does is take them out of the working set.
        unsafe {
            use windows_sys::Win32::System::Memory::VirtualUnlock;
            VirtualUnlock(self.map.as_ptr().cast(), self.map.len());
        }
    }
}

impl AsRef<[u8]> for MappedFile {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

pub(crate) fn open_regular_file(path: &Path) -> io::Result<File> {
    // Opening a pipe would wait for a writer, and a folder cannot be mapped.
    if path == Path::new("-") || !path.metadata()?.is_file() {
        let rule = "a model is a regular file, not a folder or a pipe, and not standard input";
        return Err(io::Error::other(rule));
    }
    File::open(path)
}
