//! The model file on its way to its name.
//!
//! It is written under a hidden name, synced, then renamed, so the path always holds a whole model
//! and a reader that has the old one mapped keeps it. A build locks its partial file, which tells
//! the next build whether one was left by a process that died.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use ngram_core::Settings;
use ngram_core::format::{ModelWriter, Totals};
use tempfile::{NamedTempFile, TempPath};

use crate::error::{Error, Result};
use crate::observer::{Observer, check};
use crate::store::nameless_file;

const PARTIAL_PREFIX: &str = ".ngram-build-";
const PARTIAL_SUFFIX: &str = ".partial";

/// A path that a model can be written to.
pub(crate) struct Destination {
    /// As the caller named it.
    named: PathBuf,
    /// With links followed, so that a link keeps pointing at the model.
    path: PathBuf,
}

impl Destination {
    /// Checks the path before any work, and removes what killed builds left beside it.
    pub(crate) fn prepare(named: &Path) -> Result<Destination> {
        let path = follow_links(named);
        let destination = Destination { named: named.into(), path };
        let is_folder_name =
            named.as_os_str().as_encoded_bytes().last().is_none_or(|&last| last == b'/');
        if named == Path::new("-")
            || is_folder_name
            || named.metadata().is_ok_and(|found| !found.is_file())
        {
            let named = named.display();
            return Err(Error::Usage(format!(
                "the output {named} is not a file: name one, as in -o model.ngm"
            )));
        }
        nameless_file(destination.folder()).map_err(|cause| destination.failed(cause))?;
        if let Err(cause) = named.metadata()
            && cause.kind() != io::ErrorKind::NotFound
        {
            return Err(destination.failed(cause));
        }
        destination.remove_abandoned();
        Ok(destination)
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// Starts the model with its vocabulary.
    pub(crate) fn begin<'w>(
        self,
        settings: &Settings,
        words: impl ExactSizeIterator<Item = &'w str> + Clone,
    ) -> Result<Output> {
        let start = || {
            let (file, partial) = self.create_partial()?.into_parts();
            let buffered = BufWriter::with_capacity(1 << 18, file.try_clone()?);
            Ok((ModelWriter::new(buffered, settings.clone(), words)?, file, partial))
        };
        let (writer, file, partial) = start().map_err(|cause| self.failed(cause))?;
        Ok(Output { writer, file, partial, destination: self })
    }

    fn failed(&self, cause: io::Error) -> Error {
        Error::Output { path: self.named.clone(), cause }
    }

    fn create_partial(&self) -> io::Result<NamedTempFile> {
        loop {
            let partial = tempfile::Builder::new()
                .prefix(PARTIAL_PREFIX)
                .suffix(PARTIAL_SUFFIX)
                .make_in(self.folder(), |path| File::create_new(path))?;
            // Where the file system has no locks, no build can take this file for abandoned.
            let _ = partial.as_file().lock();
            // Another build may have removed it in the moment before the lock.
            if partial.path().exists() {
                // A model holds its corpus's text, so one that was private stays so.
                if let Ok(old) = self.path.metadata() {
                    let _ = partial.as_file().set_permissions(old.permissions());
                }
                return Ok(partial);
            }
        }
    }

    fn remove_abandoned(&self) {
        for entry in fs::read_dir(self.folder()).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if name.starts_with(PARTIAL_PREFIX)
                && name.ends_with(PARTIAL_SUFFIX)
                && entry.file_type().is_ok_and(|kind| kind.is_file())
                && let Ok(file) = File::open(entry.path())
                && file.try_lock().is_ok()
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// Where `path` leads, even if nothing is there yet. The system reports a loop later.
fn follow_links(path: &Path) -> PathBuf {
    let step = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.into()), step).take(64).last().unwrap_or_default()
}

/// A model being written. Dropping it removes the partial file.
pub(crate) struct Output {
    writer: ModelWriter<BufWriter<File>>,
    file: File,
    partial: TempPath,
    destination: Destination,
}

impl Output {
    /// The writer, and what to make of its errors.
    pub(crate) fn writer(
        &mut self,
    ) -> (&mut ModelWriter<BufWriter<File>>, impl Fn(io::Error) -> Error + use<>) {
        let path = self.destination.named.clone();
        (&mut self.writer, move |cause| Error::Output { path: path.clone(), cause })
    }

    /// Lets the disk work while the passes do, so that the last sync has little left.
    pub(crate) fn start_syncing(&self) {
        #[cfg(target_os = "linux")]
        // SAFETY: the descriptor is open, and the call touches no memory of ours.
        unsafe {
            use std::os::fd::AsRawFd;
            libc::sync_file_range(self.file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
        }
    }

    /// Ends the model and gives it its name.
    pub(crate) fn commit(
        self,
        totals: Totals,
        observer: &dyn Observer,
    ) -> Result<ngram_core::Model> {
        let Output { writer, file, partial, destination } = self;
        writer
            .finish(totals)
            .and_then(|_| file.sync_all())
            .map_err(|cause| destination.failed(cause))?;
        // The sync may have taken long, and this is the last moment to keep the old model.
        check(observer)?;
        // Opened now, it is this build's model even if another replaces it at once.
        let model = ngram_core::Model::open(&partial)?;
        partial.persist(&destination.path).map_err(|error| destination.failed(error.error))?;
        // The rename is durable once the folder is synced; not every system can do that.
        let _ = File::open(destination.folder()).and_then(|folder| folder.sync_all());
        Ok(model)
    }
}
