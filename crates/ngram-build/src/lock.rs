//! Making builds that extend one model take turns, so that none loses what another adds.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use ngram_core::Observer;
use ngram_input::Source;

use crate::error::Result;

/// A lock cannot be waited for and cancelled at once, so it is tried this often.
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// An advisory lock on the file at the output path. It goes with its process, however that ends.
pub(crate) struct OutputLock {
    _file: Option<File>,
}

impl OutputLock {
    /// If `output` is among `sources`, waits until no other build is extending it.
    pub(crate) fn acquire(
        sources: &[Source],
        output: &Path,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let is_output =
            |source: &Source| matches!(source, Source::Path(path) if is_same_path(path, output));
        // On Windows a lock would also keep readers out. There, and where the file system has no
        // locks, the build that ends later fails with `Error::OutputChanged`.
        if cfg!(unix) && output.is_file() && sources.iter().any(is_output) {
            while let Ok(file) = File::open(output) {
                match file.try_lock() {
                    Ok(()) if is_still_at(&file, output) => {
                        return Ok(OutputLock { _file: Some(file) });
                    }
                    Ok(()) => {}
                    Err(TryLockError::WouldBlock) => std::thread::sleep(RETRY_INTERVAL),
                    Err(TryLockError::Error(_)) => break,
                }
                observer.check()?;
            }
        }
        Ok(OutputLock { _file: None })
    }
}

/// Whether two paths lead to one name. Hard links do not count: replacing one leaves the other.
pub(crate) fn is_same_path(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// False if the build that had the lock has replaced `file` meanwhile.
#[cfg(unix)]
fn is_still_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    match (file.metadata(), path.metadata()) {
        (Ok(open), Ok(named)) => open.dev() == named.dev() && open.ino() == named.ino(),
        _ => false,
    }
}

#[cfg(not(unix))]
fn is_still_at(_file: &File, _path: &Path) -> bool {
    true
}
