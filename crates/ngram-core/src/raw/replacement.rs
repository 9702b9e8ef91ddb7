//! Writing a file so that its path always holds a whole one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::file_system::{self, Access};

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
    /// Starts a file for `path`, for the same users as the one that is there, if any.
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
        // On Windows the file's read-only attribute decides whether it may be replaced.
        if cfg!(windows) && path.metadata().is_ok_and(|old| old.permissions().readonly()) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        let old = Access::of(&path).ok();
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
            let _ = file_system::lock(partial.as_file());
            // Another writer may have removed it in the moment before the lock.
            if partial.path().exists() {
                if let Some(old) = &old {
                    old.give_to(partial.as_file(), partial.path());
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
        let access = Access::of(self.partial.path());
        let _ = file_system::lock(&file);
        if file_system::rename_over(finished, self.partial.path()).is_ok() {
            if let Ok(access) = access {
                access.give_to(&file, self.partial.path());
            }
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

    /// Syncs the file and gives it its name. Whoever has the old one open or mapped keeps it.
    pub fn commit(mut self) -> io::Result<()> {
        file_system::sync(self.file())?;
        file_system::rename_over(self.partial.path(), &self.path).inspect_err(|_| {
            // The caller may have mapped it.
            let _ = file_system::remove_open(self.partial.path());
        })?;
        self.partial.disable_cleanup(true);
        // The rename is durable once the folder is synced; not every system can do that.
        let _ = File::open(folder_of(&self.path)).and_then(|folder| file_system::sync(&folder));
        Ok(())
    }
}

/// Where `path` leads, even if nothing is there yet.
fn follow_links(path: &Path) -> PathBuf {
    super::paths::chain_of_links(path.into()).last().unwrap_or_default()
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
            && file_system::try_lock(&file).is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
