//! Telling whether two names, or a name and a standard stream, lead to one file.

use std::io;
use std::path::Path;

/// Equal for one file or folder, whatever its names.
#[cfg(unix)]
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    device: u64,
    inode: u64,
}

#[cfg(unix)]
impl Identity {
    /// It opens nothing, since opening a pipe would wait for a writer.
    pub(crate) fn of(path: &Path) -> io::Result<Identity> {
        path.metadata().map(Identity::of_metadata)
    }

    /// The file behind a standard stream. `None` for a terminal or a pipe.
    pub(crate) fn of_redirection(stream: impl std::os::fd::AsFd) -> Option<Identity> {
        let file = std::fs::File::from(stream.as_fd().try_clone_to_owned().ok()?);
        file.metadata().ok().filter(|found| found.is_file()).map(Identity::of_metadata)
    }

    fn of_metadata(metadata: std::fs::Metadata) -> Identity {
        use std::os::unix::fs::MetadataExt;
        Identity { device: metadata.dev(), inode: metadata.ino() }
    }
}

/// Equal for one file or folder, whatever its names.
#[cfg(not(unix))]
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Identity(same_file::Handle);

#[cfg(not(unix))]
impl Identity {
    pub(crate) fn of(path: &Path) -> io::Result<Identity> {
        same_file::Handle::from_path(path).map(Identity)
    }

    /// The file behind a standard stream. `None` for a terminal or a pipe.
    #[cfg(windows)]
    pub(crate) fn of_redirection(stream: impl std::os::windows::io::AsHandle) -> Option<Identity> {
        let file = std::fs::File::from(stream.as_handle().try_clone_to_owned().ok()?);
        winapi_util::file::typ(&file).ok().filter(|kind| kind.is_disk())?;
        same_file::Handle::from_file(file).ok().map(Identity)
    }

    #[cfg(not(windows))]
    pub(crate) fn of_redirection<Stream>(_stream: Stream) -> Option<Identity> {
        None
    }
}
