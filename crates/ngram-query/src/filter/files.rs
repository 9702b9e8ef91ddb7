//! Which files a filter reads, and where the rows of each go.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ngram_backoff::AnyModel;
use ngram_core::Lexicon;
use ngram_core::text::option_name::option;
use ngram_input::{Format, Part, Source};
use tempfile::TempDir;

use super::{FilterOptions, in_file};
use crate::{Error, Input, Run};

/// The hidden folder in an output folder that records what is finished.
const JOURNAL_FOLDER: &str = ".ngramkit-filter";

pub(super) struct Files {
    pub inputs: Vec<InputFile>,
    /// Where the kept rows go, and then the rejected ones if they go anywhere.
    pub outputs: Vec<PathBuf>,
    /// Whether the outputs are folders that mirror the input.
    pub is_mirror: bool,
    /// Holds copies of pipes, and measures if no output folder does.
    temporary: Option<TempDir>,
}

pub(super) struct InputFile {
    /// `None` for a pipe, which can be read only once.
    pub part: Option<Part>,
    pub path: PathBuf,
    /// Its path in a mirror.
    pub name: PathBuf,
    /// Its size and time when it was listed.
    pub stamp: Option<(u64, SystemTime)>,
}

impl InputFile {
    pub fn source(&self) -> Source {
        self.part.clone().map_or_else(|| self.path.clone().into(), Source::Part)
    }
}

pub(super) fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

pub(super) fn is_stdout(path: &Path) -> bool {
    path.as_os_str() == "-"
}

impl Files {
    pub fn list(
        input: &Input,
        output: &Path,
        model: &AnyModel,
        options: &FilterOptions,
        run: Run<'_>,
    ) -> Result<Files, Error> {
        let has_folder = input.sources.iter().any(|s| matches!(s, Source::Path(p) if p.is_dir()));
        let names_folder = |path: &Path| {
            let ends_in_slash = path.to_string_lossy().ends_with(std::path::is_separator);
            path.is_dir() || ends_in_slash
        };
        let may_be_folder =
            |path: &Path| !is_stdout(path) && !path.exists() && path.extension().is_none();
        let is_mirror = names_folder(output) || has_folder && may_be_folder(output);
        if let Some(rejected) = &options.rejected {
            let is_folder = names_folder(rejected) || is_mirror && may_be_folder(rejected);
            if is_folder != is_mirror {
                return Err(Error::Usage(format!(
                    "the output and {} must be two files or two folders; end a folder's name with /",
                    option("rejected")
                )));
            }
        }
        if options.shard.is_some() && !is_mirror {
            return Err(Error::Usage(format!("{} needs a folder as the output", option("shard"))));
        }
        let outputs = [Some(output.to_owned()), options.rejected.clone()].into_iter().flatten();
        let mut files =
            Files { inputs: Vec::new(), outputs: outputs.collect(), is_mirror, temporary: None };
        // Keeping a share reads the input twice, and copying Parquet reads it out of order.
        let is_parquet = input.options.format.or(Format::of_name(output)) == Some(Format::Parquet);
        let needs_files = options.keep.is_some() || is_parquet;
        if needs_files && !is_mirror {
            files.temporary = Some(private_folder().map_err(in_file(&std::env::temp_dir()))?);
        }
        for source in &input.sources {
            let path = match source {
                Source::Path(path) => path.clone(),
                Source::Stdin => "-".into(),
                _ => return Err(Error::Usage("a filter reads files, not strings".into())),
            };
            let is_pipe = matches!(source, Source::Stdin)
                || path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
            if !is_pipe {
                files.add(&path, input, model)?;
            } else if is_mirror {
                return Err(Error::Usage("a pipe has no name to mirror: write to a file".into()));
            } else if let Some(folder) = &files.temporary {
                let folder = folder.path().join(files.inputs.len().to_string());
                files.add(&copy_of_pipe(&path, &folder, run)?, input, model)?;
            } else {
                files.inputs.push(InputFile { part: None, name: path.clone(), path, stamp: None });
            }
        }
        files.check_outputs(input, [Some(model), options.against.as_ref()])?;
        Ok(files)
    }

    fn add(&mut self, root: &Path, input: &Input, model: &AnyModel) -> Result<(), Error> {
        let above = if root.is_dir() { root } else { root.parent().unwrap_or(root) };
        for part in
            ngram_input::split(&[root.into()], &input.options, model.text_rules(), u64::MAX)?
        {
            let path = part.path().to_owned();
            let name = path.strip_prefix(above).unwrap_or(&path).into();
            self.inputs.push(InputFile { part: Some(part), stamp: stamp(&path), path, name });
        }
        Ok(())
    }

    /// Where the rows of input `file` go, in the order of `outputs`.
    pub fn outputs_of(&self, file: usize) -> Vec<PathBuf> {
        let inside = |folder: &PathBuf| folder.join(&self.inputs[file].name);
        if self.is_mirror {
            self.outputs.iter().map(inside).collect()
        } else {
            self.outputs.clone()
        }
    }

    /// The folder for measures and for records of what is finished.
    pub fn journal_folder(&self) -> PathBuf {
        match &self.temporary {
            Some(folder) => folder.path().into(),
            None => self.outputs[0].join(JOURNAL_FOLDER),
        }
    }

    fn check_outputs(&self, input: &Input, models: [Option<&AnyModel>; 2]) -> Result<(), Error> {
        let in_use = |path: &Path, what| Err(Error::OutputInUse { path: path.into(), what });
        for output in &self.outputs {
            let is_around = |source: &Source| {
                matches!(source, Source::Path(path)
                    if path.is_dir() && real_path(output).starts_with(real_path(path)))
            };
            if self.is_mirror && input.sources.iter().any(is_around) {
                return in_use(output, "inside an input folder");
            }
            if !self.is_mirror && is_named_as_archive(output) {
                return Err(Error::Usage(format!(
                    "a filter writes no archive, and {} is named as one: to compress the rows, end \
                     the name as in .jsonl.gz or .csv.zst",
                    output.display()
                )));
            }
            let is_read = match is_stdout(output) {
                true => ngram_input::reads_stdout(&input.sources),
                false => ngram_input::reads(&input.sources, output),
            };
            if is_read {
                return in_use(output, "an input");
            }
        }
        let inputs: HashSet<_> = self.inputs.iter().map(|input| real_path(&input.path)).collect();
        let models: Vec<_> = models.iter().flatten().map(|model| real_path(model.path())).collect();
        let outputs: Vec<_> = match self.is_mirror {
            true => {
                let is_read =
                    |&file: &usize| !self.inputs[file].part.as_ref().is_some_and(Part::is_skipped);
                (0..self.inputs.len())
                    .filter(is_read)
                    .flat_map(|file| self.outputs_of(file))
                    .collect()
            }
            false => self.outputs.clone(),
        };
        let mut written = HashSet::new();
        for output in outputs {
            let real = real_path(&output);
            let is_device = real.metadata().is_ok_and(|found| !found.is_file());
            if inputs.contains(&real) && !is_stdout(&output) {
                return in_use(&output, "an input");
            } else if models.contains(&real) || ngram_input::is_model(&output) {
                return in_use(&output, "a model");
            } else if !written.insert(as_the_system_compares(real)) && !is_device {
                return in_use(&output, "where other rows go too");
            }
        }
        Ok(())
    }
}

fn is_named_as_archive(path: &Path) -> bool {
    matches!(ngram_input::extension(path).as_deref(), Some("zip" | "7z" | "tar" | "tgz"))
}

/// A temporary folder that other users cannot read: it may get a copy of the input.
fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("ngramkit-filter-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir()
}

/// `path` without links, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real_path(parent).join(name),
        (Some(parent), None) => real_path(parent).parent().map_or(path.clone(), Path::to_owned),
        _ => path.clone(),
    })
}

/// On Windows and macOS, names that differ only in letter case are as a rule one file.
fn as_the_system_compares(path: PathBuf) -> PathBuf {
    match path.to_str() {
        Some(name) if cfg!(any(windows, target_os = "macos")) => name.to_lowercase().into(),
        _ => path,
    }
}

/// Copies a pipe into a new `folder`, under a name that tells its format as its own does.
fn copy_of_pipe(pipe: &Path, folder: &Path, run: Run<'_>) -> Result<PathBuf, Error> {
    let unreadable = |error: io::Error| ngram_input::Error::from(error).in_file(pipe.display());
    let (name, mut input): (_, Box<dyn Read>) = match pipe.file_name().filter(|name| *name != "-") {
        Some(name) => (name, Box::new(File::open(pipe).map_err(unreadable)?)),
        None => ("standard input".as_ref(), Box::new(io::stdin())),
    };
    let path = folder.join(name);
    let mut copy =
        fs::create_dir(folder).and_then(|()| File::create(&path)).map_err(in_file(&path))?;
    let mut buffer = Vec::new();
    loop {
        run.check()?;
        buffer.clear();
        if (&mut input).take(1 << 20).read_to_end(&mut buffer).map_err(unreadable)? == 0 {
            break;
        }
        copy.write_all(&buffer).map_err(in_file(&path))?;
    }
    Ok(path)
}
