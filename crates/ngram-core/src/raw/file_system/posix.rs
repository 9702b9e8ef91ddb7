//! Systems where locks are advisory, and an open file can lose its name.

use std::fs::{self, File, Metadata, TryLockError};
use std::io;
use std::path::Path;

/// Takes the file's lock, which keeps out only those who ask for it. Closing the file releases it.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// As [`try_lock`], but waits.
pub(crate) fn lock(file: &File) -> io::Result<()> {
    file.lock()
}

/// Renames `from` to `to`. Whoever has the file at `to` open or mapped keeps it.
pub(crate) fn rename_over(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Removes a file that may be open or mapped. Whoever has it keeps it.
pub fn remove_open(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
}

/// Who may use a file: its owner, group and permissions.
pub(crate) struct Access(Metadata);

impl Access {
    pub(crate) fn of(path: &Path) -> io::Result<Access> {
        path.metadata().map(Access)
    }

    /// Gives it to `file`, as far as this user and file system can.
    #[cfg(unix)]
    pub(crate) fn give_to(&self, file: &File, _path: &Path) {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        const GROUP_BITS: u32 = 0o070;
        const OTHERS_BITS: u32 = 0o007;
        let old = &self.0;
        // Only root can give a file away, but any member of a group can give it that group.
        let has_old_group = fchown(file, Some(old.uid()), Some(old.gid())).is_ok()
            || fchown(file, None, Some(old.gid())).is_ok()
            || file.metadata().is_ok_and(|new| new.gid() == old.gid());
        let mut mode = old.mode();
        if !has_old_group {
            // The members of the new group were others to the old file.
            mode = mode & !GROUP_BITS | (mode & OTHERS_BITS) << 3;
        }
        let _ = file.set_permissions(fs::Permissions::from_mode(mode));
    }

    #[cfg(not(unix))]
    pub(crate) fn give_to(&self, file: &File, _path: &Path) {
        let _ = file.set_permissions(self.0.permissions());
    }
}
