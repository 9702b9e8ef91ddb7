//! Writing a result to a path.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Component, Path, Prefix};

use ngram_core::raw::Replacement;

use crate::Error;

/// Runs `write` on the file at `path`, which appears only once it is whole. A pipe, a device or a
/// descriptor such as `/dev/stdout` cannot be replaced, and is written to as it is.
pub(crate) fn write_file<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T, Error>,
) -> Result<T, Error> {
    let attempt = || {
        let mut file = OutputFile::create(path, Replacement::begin).map_err(Error::Output)?;
        let result = write(&mut file)?;
        file.commit().map_err(Error::Output)?;
        Ok(result)
    };
    attempt().map_err(|error| match error {
        Error::Output(source) => Error::File { path: path.into(), source },
        other => other,
    })
}

/// What [`write_file`] writes to. Dropping it leaves no partial file.
pub(crate) enum OutputFile {
    Stream(Box<dyn Write + Send>),
    Replacing { replacement: Replacement, unsynced_bytes: usize },
}

impl OutputFile {
    pub(crate) fn create(
        path: &Path,
        begin: fn(&Path) -> io::Result<Replacement>,
    ) -> io::Result<OutputFile> {
        Ok(match open_stream(path) {
            Some(stream) => OutputFile::Stream(Box::new(stream?)),
            None => OutputFile::Replacing { replacement: begin(path)?, unsynced_bytes: 0 },
        })
    }

    /// Gives the file its name.
    pub(crate) fn commit(self) -> io::Result<()> {
        match self {
            OutputFile::Stream(mut stream) => stream.flush(),
            OutputFile::Replacing { replacement, .. } => replacement.commit(),
        }
    }
}

/// Opens `path` unless it is a plain file, or nothing yet. A folder gets the system's own refusal.
fn open_stream(path: &Path) -> Option<io::Result<File>> {
    let append = || File::options().append(true).open(path);
    #[cfg(unix)]
    if let Some(descriptor) = descriptor_behind(path) {
        use std::os::fd::AsFd;
        // A copy of the descriptor shares its position with whatever the shell runs next.
        return Some(match descriptor {
            1 => io::stdout().as_fd().try_clone_to_owned().map(File::from),
            2 => io::stderr().as_fd().try_clone_to_owned().map(File::from),
            _ => append(),
        });
    }
    if is_device_name(path) {
        return Some(File::options().write(true).open(path));
    }
    path.metadata().is_ok_and(|found| !found.is_file()).then(append)
}

/// Whether Windows takes `path` for a device, such as `NUL`.
fn is_device_name(path: &Path) -> bool {
    std::path::absolute(path).is_ok_and(|path| match path.components().next() {
        Some(Component::Prefix(prefix)) => matches!(prefix.kind(), Prefix::DeviceNS(_)),
        _ => false,
    })
}

/// The open descriptor of this process that `path` leads to, as `/dev/stdout` and `/dev/fd/3` do.
#[cfg(unix)]
fn descriptor_behind(path: &Path) -> Option<u32> {
    let descriptors = Path::new("/dev/fd").canonicalize().ok()?;
    ngram_core::raw::paths::chain_of_links(std::path::absolute(path).ok()?).find_map(|link| {
        let is_descriptor = link.parent()?.canonicalize().ok()? == descriptors;
        link.file_name()?.to_str()?.parse().ok().filter(|_| is_descriptor)
    })
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // What is written goes on to the disk at once, so that little is left to wait for at the end.
        const SYNC_BYTES: usize = 32 << 20;
        match self {
            OutputFile::Stream(stream) => stream.write(bytes),
            OutputFile::Replacing { replacement, unsynced_bytes } => {
                *unsynced_bytes += bytes.len();
                if *unsynced_bytes > SYNC_BYTES {
                    *unsynced_bytes = 0;
                    replacement.start_syncing();
                }
                replacement.file().write(bytes)
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            OutputFile::Stream(stream) => stream.flush(),
            OutputFile::Replacing { .. } => Ok(()),
        }
    }
}
