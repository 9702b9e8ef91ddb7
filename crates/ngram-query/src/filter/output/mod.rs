//! Writing the kept rows, and the rejected ones, in the format of the input.

#[cfg(feature = "parquet")]
mod parquet;
mod text;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use ngram_core::raw::Replacement;
use ngram_core::text::option_name::option_with;
use ngram_input::{Compressor, Format, Origin};

use super::files::is_stdout;
use super::{Job, in_file};
use crate::Error;
use crate::output_file::OutputFile;
pub(super) use text::RowText;
use text::TextRows;

/// The folders that files have been made in.
#[derive(Default)]
pub(super) struct Folders(HashSet<PathBuf>);

impl Folders {
    /// Starts a file, and makes its folder if need be.
    pub fn create(&mut self, path: &Path) -> Result<OutputFile, Error> {
        let folder = path.parent().unwrap_or(path);
        if self.0.contains(folder) {
            return OutputFile::create(path, Replacement::begin_another).map_err(in_file(path));
        }
        fs::create_dir_all(folder).map_err(in_file(path))?;
        self.0.insert(folder.into());
        OutputFile::create(path, Replacement::begin).map_err(in_file(path))
    }
}

/// A file that is being written, and its path.
struct Target {
    writer: Compressor<OutputFile>,
    path: PathBuf,
}

/// The file of kept rows, and then that of rejected ones if there is one.
pub(super) struct Outputs {
    /// Empty once Parquet's writers have taken them.
    targets: Vec<Target>,
    /// The formats that their names claim, unless those are the input's names.
    named_formats: Vec<(Format, PathBuf)>,
    text: TextRows,
    #[cfg(feature = "parquet")]
    parquet: parquet::ParquetRows,
}

impl Outputs {
    pub fn create(paths: &[PathBuf], job: &Job, folders: &mut Folders) -> Result<Outputs, Error> {
        let mut targets = Vec::new();
        for path in paths {
            let file = match is_stdout(path) {
                true => OutputFile::Stream(Box::new(io::stdout())),
                false if job.files.is_mirror => folders.create(path)?,
                false => OutputFile::create(path, Replacement::begin).map_err(in_file(path))?,
            };
            targets
                .push(Target { writer: ngram_input::compressed(file, path)?, path: path.clone() });
        }
        let named = paths.iter().filter_map(|path| Some((Format::of_name(path)?, path.clone())));
        Ok(Outputs {
            named_formats: named.filter(|_| !job.files.is_mirror).collect(),
            text: TextRows::new(targets.len()),
            #[cfg(feature = "parquet")]
            parquet: parquet::ParquetRows::new(job.options.add.clone()),
            targets,
        })
    }

    /// The rows that follow come from the regular file at `path`, or else from a pipe.
    pub fn begin_input(&mut self, path: Option<&Path>) -> Result<(), Error> {
        #[cfg(feature = "parquet")]
        if let Some(source) = path.map(ngram_input::ParquetFile::open).transpose()?.flatten() {
            self.check_names(Format::Parquet)?;
            if let Some(first) = self.text.first_origin() {
                return Err(differs(
                    &path.unwrap_or(Path::new("")).display(),
                    "format",
                    first.name(),
                ));
            }
            return self.parquet.begin_input(source, &mut self.targets);
        }
        let _ = path;
        Ok(())
    }

    pub fn end_input(&mut self) -> Result<(), Error> {
        #[cfg(feature = "parquet")]
        self.parquet.end_input()?;
        Ok(())
    }

    /// A filter does not convert, so an output must not be named as if it did.
    fn check_names(&self, format: Format) -> Result<(), Error> {
        let suits = |named: Format| match format {
            Format::Parquet => named == format,
            _ if named == Format::Text => true,
            Format::Jsonl => matches!(named, Format::Jsonl | Format::Json),
            _ => matches!(named, Format::Csv | Format::Tsv),
        };
        match self.named_formats.iter().find(|(named, _)| !suits(*named)) {
            Some((named, path)) => Err(Error::Usage(format!(
                "the rows stay in the input's format, {format}, but {} is named as {named}: name it \
                 to match",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    fn enter_text(&mut self, origin: &Arc<Origin>) -> Result<(), Error> {
        if !self.text.is_in(origin) {
            if self.targets.is_empty() {
                return Err(differs(&origin.name(), "format", "the Parquet before it"));
            }
            self.check_names(origin.format())?;
            self.text.enter(origin)?;
        }
        Ok(())
    }

    /// A table's header, or a title above it.
    pub fn push_heading(&mut self, origin: &Arc<Origin>, row: RowText<'_>) -> Result<(), Error> {
        self.enter_text(origin)?;
        self.text.push_heading(row);
        Ok(())
    }

    pub fn push_row(
        &mut self,
        origin: &Arc<Origin>,
        row: RowText<'_>,
        is_kept: bool,
    ) -> Result<(), Error> {
        self.enter_text(origin)?;
        self.text.push(usize::from(!is_kept), row);
        Ok(())
    }

    pub fn push_parquet_row(
        &mut self,
        origin: &Origin,
        is_kept: bool,
        measure: Option<f64>,
    ) -> Result<(), Error> {
        #[cfg(feature = "parquet")]
        if self.parquet.has_input() {
            return self.parquet.push(is_kept, measure);
        }
        let _ = (is_kept, measure);
        Err(Error::Usage(format!(
            "{} is Parquet, which a filter copies only from a plain file: unpack it, or for a pipe \
             pass {}",
            origin.name(),
            option_with("format", "parquet")
        )))
    }

    /// Writes the text rows so far.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.text.write_to(&mut self.targets)
    }

    /// Ends all files before any gets its name. The kept rows come last, so that they mean success.
    pub fn commit(self) -> Result<(), Error> {
        let targets = self.targets.into_iter();
        #[cfg(feature = "parquet")]
        let targets = targets.chain(self.parquet.finish()?);
        let mut files = Vec::new();
        for Target { writer, path } in targets {
            let file = writer.finish().map_err(in_file(&path))?;
            files.push((file, path));
        }
        files.into_iter().rev().try_for_each(|(file, path)| file.commit().map_err(in_file(&path)))
    }
}

fn differs(file: &dyn std::fmt::Display, what: &str, first: &str) -> Error {
    Error::Usage(format!(
        "{file} differs in its {what} from {first}, so their rows cannot go in one file: write to a \
         folder"
    ))
}
