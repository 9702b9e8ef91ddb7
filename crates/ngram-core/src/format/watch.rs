//! Noticing that a mapped file has been written to or truncated.
//!
//! A mapping shows another program's writes at once, even in pages that have passed their checksums.
//! The file's size and time of modification tell that there were any.

use std::fs::{File, Metadata};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

/// For this long after a look at the file, another is skipped. A look is a system call, which would
/// add a fifth to a loop of short queries. Opening a large file and overwriting it takes far longer.
const LOOK_INTERVAL: Duration = Duration::from_micros(20);

/// A file whose time is more recent than this may still be written to under that same time.
const SETTLING_TIME: Duration = Duration::from_millis(50);

/// How to find the file again.
pub(crate) enum Handle {
    Descriptor(File),
    /// For a job with more models than the process may have descriptors.
    #[cfg(unix)]
    Path(std::path::PathBuf),
}

/// What a look at the file found.
pub(crate) enum Finding {
    Unchanged,
    /// It has the same size and a new time, given if it is older than [`SETTLING_TIME`]. Only its
    /// bytes can tell whether they have changed.
    Touched(Option<ModifiedTime>),
    Resized,
}

/// In nanoseconds from 1970, in either direction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ModifiedTime(u64);

impl ModifiedTime {
    fn of(metadata: &Metadata) -> ModifiedTime {
        let time = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        let span = time.duration_since(SystemTime::UNIX_EPOCH);
        ModifiedTime(span.unwrap_or_else(|earlier| earlier.duration()).as_nanos() as u64)
    }
}

/// It holds no lock, so that it still works in a forked child.
pub(crate) struct FileWatch {
    handle: Handle,
    when_opened: Metadata,
    /// The last [`ModifiedTime`] at which the bytes were known to be the model's.
    accepted_time: AtomicU64,
    opened_at: Instant,
    /// In nanoseconds from `opened_at`.
    next_look: AtomicU64,
}

impl FileWatch {
    pub(crate) fn new(handle: Handle, when_opened: Metadata) -> FileWatch {
        FileWatch {
            accepted_time: AtomicU64::new(ModifiedTime::of(&when_opened).0),
            opened_at: Instant::now(),
            next_look: AtomicU64::new(0),
            handle,
            when_opened,
        }
    }

    /// Whether [`FileWatch::look`] finds the file unchanged, or has just done so.
    #[inline]
    pub(crate) fn is_unchanged(&self) -> bool {
        let now = self.opened_at.elapsed();
        if (now.as_nanos() as u64) < self.next_look.load(Relaxed) {
            return true;
        }
        let is_unchanged = matches!(self.look(), Finding::Unchanged);
        if is_unchanged {
            self.next_look.store((now + LOOK_INTERVAL).as_nanos() as u64, Relaxed);
        }
        is_unchanged
    }

    pub(crate) fn look(&self) -> Finding {
        let metadata = match &self.handle {
            Handle::Descriptor(file) => file.metadata().ok(),
            #[cfg(unix)]
            Handle::Path(path) => {
                path.metadata().ok().filter(|found| is_same_file(found, &self.when_opened))
            }
        };
        // A file that was removed, or replaced by renaming, lives on unchanged under its mapping.
        let Some(metadata) = metadata else { return Finding::Unchanged };
        let time = ModifiedTime::of(&metadata);
        let age = || metadata.modified().ok()?.elapsed().ok();
        if metadata.len() != self.when_opened.len() {
            Finding::Resized
        } else if time.0 != self.accepted_time.load(Relaxed) {
            Finding::Touched(age().is_none_or(|age| age > SETTLING_TIME).then_some(time))
        } else {
            Finding::Unchanged
        }
    }

    /// Notes that the file, as it was at `time`, still holds the model.
    pub(crate) fn accept(&self, time: ModifiedTime) {
        self.accepted_time.store(time.0, Relaxed);
    }
}

#[cfg(unix)]
fn is_same_file(one: &Metadata, other: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    one.dev() == other.dev() && one.ino() == other.ino()
}
