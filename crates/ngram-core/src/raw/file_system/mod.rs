//! What each system does in its own way to a file that is open: locking, renaming and removing it.

#[cfg(not(windows))]
mod posix;
#[cfg(windows)]
mod windows;

use std::fs::File;
use std::io;

#[cfg(not(windows))]
use self::posix as system;
pub(crate) use self::system::{Access, lock, rename_over};
pub use self::system::{remove_open, try_lock};
#[cfg(windows)]
use self::windows as system;

/// Waits until the disk has `file`.
pub fn sync(file: &File) -> io::Result<()> {
    let synced = file.sync_all();
    // That was F_FULLFSYNC, which network shares refuse, each with an error of its own.
    #[cfg(target_vendor = "apple")]
    if let Err(error) = &synced
        && matches!(error.raw_os_error(), Some(libc::ENOTSUP | libc::EINVAL | libc::ENOTTY))
    {
        // SAFETY: the descriptor is open, and the call touches no memory of ours.
        let status = unsafe { libc::fsync(std::os::fd::AsRawFd::as_raw_fd(file)) };
        return if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) };
    }
    synced
}
