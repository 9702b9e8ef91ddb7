//! Writing a file so that its path always holds a whole one.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const PREFIX: &str = ".ngramkit-";
const SUFFIX: &str = ".partial";

/// A file that is written under a hidden name, and takes its path in [`Replacement::commit`].
///
/// Dropping it removes the hidden file. That file is locked, which tells the next writer in the
/// folder whether it was left by a process that died.
pub struct Replacement {
    partial: NamedTempFile,
    /// With links followed, so that a link keeps pointing at the file.
    path: PathBuf,
}

impl Replacement {
    /// Starts a file for `path`, with the owner, group and permissions of the one that is there, if any.
    pub fn begin(path: &Path) -> io::Result<Replacement> {
        remove_abandoned(folder_of(&follow_links(path)));
        Replacement::begin_another(path)
    }

    /// As [`begin`](Self::begin), for a folder that it has been called in. This does not list the
    /// folder again, which for each of many files would take quadratic time.
    pub fn begin_another(path: &Path) -> io::Result<Replacement> {
        // Such as a loop of links, or a name that is too long.
        if let Err(error) = path.metadata()
            && error.kind() != io::ErrorKind::NotFound
        {
            return Err(error);
        }
        let path = follow_links(path);
        let old = path.metadata().ok();
        let mut options = File::options();
        options.read(true).write(true).create_new(true);
        // A model holds its corpus's text, so one that was private is never open to others.
        #[cfg(unix)]
        if old.is_some() {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        loop {
            let partial = tempfile::Builder::new()
                .prefix(PREFIX)
                .suffix(SUFFIX)
                .make_in(folder_of(&path), |path| options.open(path))?;
            // Where the file system has no locks, nobody can take this file for abandoned.
            let _ = partial.as_file().lock();
            // Another writer may have removed it in the moment before the lock.
            if partial.path().exists() {
                if let Some(old) = &old {
                    copy_access(old, partial.as_file());
                }
                return Ok(Replacement { partial, path });
            }
        }
    }

    /// The hidden name, in the folder where the file will be.
    pub fn partial_path(&self) -> &Path {
        self.partial.path()
    }

    /// The file to write.
    pub fn file(&self) -> &File {
        self.partial.as_file()
    }

    /// Takes the content of the file at `finished`: by moving it here, or from another file system
    /// by copying it.
    pub fn take_content(&mut self, finished: &Path) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).open(finished)?;
        let access = self.file().metadata()?;
        let _ = file.lock();
        if fs::rename(finished, self.partial.path()).is_ok() {
            copy_access(&access, &file);
            *self.partial.as_file_mut() = file;
            return Ok(());
        }
        io::copy(&mut file, self.partial.as_file_mut()).map(drop)
    }

    /// Lets the disk start on what is written so far, so that the last sync has little left.
    pub fn start_syncing(&self) {
        #[cfg(target_os = "linux")]
        // SAFETY: the descriptor is open, and the call touches no memory of ours.
        unsafe {
            use std::os::fd::AsRawFd;
            libc::sync_file_range(self.file().as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
        }
    }

    /// Syncs the file and gives it its name.
    pub fn commit(self) -> io::Result<()> {
        self.file().sync_all()?;
        self.partial.persist(&self.path)?;
        // The rename is durable once the folder is synced; not every system can do that.
        let _ = File::open(folder_of(&self.path)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// Gives `file` the owner, group and permissions of `old`, as far as this user and file system can.
#[cfg(unix)]
fn copy_access(old: &Metadata, file: &File) {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    const GROUP_BITS: u32 = 0o070;
    const OTHERS_BITS: u32 = 0o007;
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
fn copy_access(old: &Metadata, file: &File) {
    let _ = file.set_permissions(old.permissions());
}

/// Where `path` leads, even if nothing is there yet.
fn follow_links(path: &Path) -> PathBuf {
    let step = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.into()), step).take(64).last().unwrap_or_default()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
