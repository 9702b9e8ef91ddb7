//! Writing the model to a partial file, and renaming that to the output path.
//!
//! It is a [`Replacement`], so the path always holds a whole model, and a reader that has the old
//! one mapped keeps it.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use ngram_core::raw::format::{ModelWriter, Totals};
use ngram_core::raw::paths::is_same_path;
use ngram_core::raw::{HUGE_PAGE, Replacement, file_system};
use ngram_core::{Model, ModelFile, Observer, Settings, Stage};

use crate::error::{Error, Result};

/// A path that a model can be written to.
pub(crate) struct Destination {
    path: PathBuf,
    folder: PathBuf,
    /// The identity of the model that is there, if the build extends it.
    extended: Option<u64>,
}

impl Destination {
    /// Checks the path before any work, and removes what killed builds left beside it.
    pub(crate) fn prepare(path: &Path, inputs: &[Model]) -> Result<Destination> {
        let last_byte = path.as_os_str().as_encoded_bytes().last();
        let is_folder_name = last_byte.is_none_or(|&last| std::path::is_separator(last.into()));
        if path == Path::new("-")
            || is_folder_name
            || path.metadata().is_ok_and(|found| !found.is_file())
        {
            return Err(Error::OutputNotAFile(path.into()));
        }
        // With the arguments swapped, or a shell pattern for the output, this is somebody's corpus.
        let is_other_file = path.metadata().is_ok_and(|found| found.len() > 0)
            && path.extension().is_none_or(|extension| extension != "ngm")
            && !ngram_input::is_model(path);
        if is_other_file {
            return Err(Error::OutputNotAModel(path.into()));
        }
        let trial = Replacement::begin(path).map_err(output_error(path))?;
        let extended = inputs.iter().find(|model| is_same_path(model.path(), path));
        Ok(Destination {
            path: path.into(),
            folder: trial.partial_path().with_file_name(""),
            extended: extended.map(|model| model.identity()),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Fails if another program has replaced the model that this build extends, since what it added
    /// would be lost. The [`OutputLock`](crate::lock::OutputLock) holds back only other extensions.
    fn check_unchanged(&self) -> Result<()> {
        let Some(extended) = self.extended else { return Ok(()) };
        match Model::open_for_scan(&self.path) {
            Ok(found) if found.identity() != extended => {
                Err(Error::OutputChanged(self.path.clone()))
            }
            _ => Ok(()),
        }
    }

    /// Starts the model with its vocabulary.
    pub(crate) fn begin<'w, Word: AsRef<[u8]> + ?Sized + 'w>(
        self,
        settings: &Settings,
        words: impl ExactSizeIterator<Item = &'w Word> + Clone,
        unseen_words: impl ExactSizeIterator<Item = &'w Word> + Clone,
    ) -> Result<Output> {
        let start = || {
            let file = Replacement::begin(&self.path)?;
            let buffered = HugePageWriter::new(&file)?;
            Ok((
                ModelWriter::with_unseen_words(buffered, settings.clone(), words, unseen_words)?,
                file,
            ))
        };
        let (writer, file) = start().map_err(output_error(&self.path))?;
        Ok(Output { writer, file, destination: self })
    }

    /// Moves the model that others have written at `finished` to the output path.
    pub(crate) fn adopt(&self, finished: &Path, observer: &dyn Observer) -> Result<Model> {
        let mut file = Replacement::begin(&self.path).map_err(output_error(&self.path))?;
        file.take_content(finished).map_err(output_error(&self.path))?;
        self.commit(file, observer)
    }

    /// Has `write` make a model of any kind, and moves it to the output path.
    pub(crate) fn write_with<T>(
        &self,
        observer: &dyn Observer,
        write: impl FnOnce(
            &mut dyn ngram_backoff::Output,
        ) -> std::result::Result<T, ngram_backoff::Error>,
    ) -> Result<(ModelFile, T)> {
        let failure = output_error(&self.path);
        observer.stage(Stage::Counting, None);
        let file = Replacement::begin(&self.path).map_err(failure)?;
        let pages = HugePageWriter::new(&file).map_err(failure)?;
        let outcome = write(&mut SyncingWriter { pages, file: &file, unsynced_bytes: 0 });
        let written = outcome.map_err(|error| match error {
            ngram_backoff::Error::Output(cause) => failure(cause),
            error => error.into(),
        })?;
        Ok((self.commit_file(file, observer)?, written))
    }

    fn commit(&self, file: Replacement, observer: &dyn Observer) -> Result<Model> {
        Ok(self.commit_file(file, observer)?.try_into()?)
    }

    /// Syncs a finished model, and renames it to the output path.
    fn commit_file(&self, file: Replacement, observer: &dyn Observer) -> Result<ModelFile> {
        file_system::sync(file.file()).map_err(output_error(&self.path))?;
        // The sync may have taken long, and this is the last moment to keep the old model.
        observer.check()?;
        // Opened now, it is this build's model even if another replaces it at once.
        let model = ModelFile::open_for_scan(file.partial_path())?;
        self.check_unchanged()?;
        file.commit().map_err(output_error(&self.path))?;
        Ok(model)
    }
}

fn output_error(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
    move |cause| Error::Output { path: path.into(), cause }
}

/// A model being written. Dropping it removes the partial file.
pub(crate) struct Output {
    writer: ModelWriter<HugePageWriter>,
    file: Replacement,
    destination: Destination,
}

impl Output {
    /// The writer, and the function that turns its errors into those of a build.
    pub(crate) fn writer(
        &mut self,
    ) -> (&mut ModelWriter<HugePageWriter>, impl Fn(io::Error) -> Error + Copy) {
        (&mut self.writer, output_error(&self.destination.path))
    }

    /// Lets the disk work while the passes do.
    pub(crate) fn start_syncing(&self) {
        self.file.start_syncing();
    }

    /// Ends the model, and renames it to the output path.
    pub(crate) fn commit(self, totals: Totals, observer: &dyn Observer) -> Result<Model> {
        let Output { writer, file, destination } = self;
        writer.finish(totals).map_err(output_error(&destination.path))?;
        destination.commit(file, observer)
    }
}

/// Writes a huge page at a time. The system can then cache the model in huge pages, which spares
/// its readers most of their page faults.
pub(crate) struct HugePageWriter {
    file: File,
    page: Vec<u8>,
}

impl HugePageWriter {
    fn new(file: &Replacement) -> io::Result<HugePageWriter> {
        Ok(HugePageWriter { file: file.file().try_clone()?, page: Vec::with_capacity(HUGE_PAGE) })
    }
}

impl Write for HugePageWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.page.len() == HUGE_PAGE {
            self.flush()?;
        }
        let taken = bytes.len().min(HUGE_PAGE - self.page.len());
        self.page.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.page)?;
        self.page.clear();
        Ok(())
    }
}

impl Seek for HugePageWriter {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.flush()?;
        self.file.seek(to)
    }
}

/// Lets the disk start on what is written, so that the last sync has little left.
struct SyncingWriter<'a> {
    pages: HugePageWriter,
    file: &'a Replacement,
    unsynced_bytes: usize,
}

impl Write for SyncingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced_bytes > 8 * HUGE_PAGE {
            self.unsynced_bytes = 0;
            self.file.start_syncing();
        }
        self.pages.write(bytes).inspect(|taken| self.unsynced_bytes += taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.pages.flush()
    }
}

impl Seek for SyncingWriter<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.pages.seek(to)
    }
}

impl ngram_backoff::Output for SyncingWriter<'_> {
    fn clear(&mut self) -> io::Result<()> {
        self.rewind()?;
        self.file.file().set_len(0)
    }
}
