//! Writing a result to a path.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use ngram_core::raw::Replacement;

use crate::Error;

/// Runs `write` on the file at `path`, which appears only once it is whole. A pipe, a device or a
/// descriptor such as `/dev/stdout` cannot be replaced, and is written to as it is.
pub(crate) fn write_file<T>(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T, Error>,
) -> Result<T, Error> {
    let attempt = || {
        if let Some(stream) = open_stream(path) {
            return write(&mut stream.map_err(Error::Output)?);
        }
        let replacement = Replacement::begin(path).map_err(Error::Output)?;
        let result = write(&mut Syncing { replacement: &replacement, unsynced_bytes: 0 })?;
        replacement.commit().map_err(Error::Output)?;
        Ok(result)
    };
    attempt().map_err(|error| match error {
        Error::Output(source) => Error::File { path: path.into(), source },
        other => other,
    })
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
    path.metadata().is_ok_and(|found| !found.is_file()).then(append)
}

/// The open descriptor of this process that `path` leads to, as `/dev/stdout` and `/dev/fd/3` do.
#[cfg(unix)]
fn descriptor_behind(path: &Path) -> Option<u32> {
    const MAX_LINKS: usize = 40;
    let descriptors = Path::new("/dev/fd").canonicalize().ok()?;
    let follow = |link: &std::path::PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let mut links = std::iter::successors(std::path::absolute(path).ok(), follow).take(MAX_LINKS);
    links.find_map(|link| {
        let is_descriptor = link.parent()?.canonicalize().ok()? == descriptors;
        link.file_name()?.to_str()?.parse().ok().filter(|_| is_descriptor)
    })
}

/// Sends what is written on to the disk as it goes, so that little is left to wait for at the end.
struct Syncing<'a> {
    replacement: &'a Replacement,
    unsynced_bytes: usize,
}

impl Write for Syncing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const SYNC_BYTES: usize = 32 << 20;
        self.unsynced_bytes += bytes.len();
        if self.unsynced_bytes > SYNC_BYTES {
            self.unsynced_bytes = 0;
            self.replacement.start_syncing();
        }
        self.replacement.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
