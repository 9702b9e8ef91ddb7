//! Making builds that extend one model take turns, so that none loses what another adds.

use std::fs::TryLockError;
use std::path::Path;
use std::time::Duration;

use ngram_core::Observer;
use ngram_core::raw::file_system::try_lock;
use ngram_core::raw::paths::is_same_path;
use ngram_input::Source;
use same_file::Handle;

use crate::error::Result;

/// A lock cannot be waited for and cancelled at once, so it is tried this often.
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// Windows may replace a model in two steps. For this many tries, a missing one is waited for.
const MAX_MISSES: usize = if cfg!(windows) { 50 } else { 1 };

/// An advisory lock on the file at the output path. It goes with its process, however that ends.
pub(crate) struct OutputLock {
    _file: Option<Handle>,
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
        if !output.is_file() || !sources.iter().any(is_output) {
            return Ok(OutputLock { _file: None });
        }
        let mut misses = 0;
        while misses < MAX_MISSES {
            match Handle::from_path(output) {
                Ok(file) => match try_lock(file.as_file()) {
                    // The build that had the lock may have replaced the file meanwhile.
                    Ok(()) if Handle::from_path(output).is_ok_and(|named| named == file) => {
                        return Ok(OutputLock { _file: Some(file) });
                    }
                    Ok(()) | Err(TryLockError::WouldBlock) => {}
                    // With no locks, the build that ends later fails with `Error::OutputChanged`.
                    Err(TryLockError::Error(_)) => break,
                },
                Err(_) => misses += 1,
            }
            observer.check()?;
            std::thread::sleep(RETRY_INTERVAL);
        }
        Ok(OutputLock { _file: None })
    }
}
