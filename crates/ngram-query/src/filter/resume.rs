//! What earlier runs have finished.
//!
//! Each input has up to two files in the journal's folder: its measures, and a record that its
//! outputs are whole. Each holds a hash of all that it depends on, and counts only if that is the same.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ngram_backoff::AnyModel;
use ngram_core::Lexicon;
use ngram_input::ReadOptions;
use serde::{Deserialize, Serialize};

use super::files::{Files, stamp};
use super::output::Folders;
use super::share::Cutoff;
use super::{FilterOptions, Totals, in_file};
use crate::Error;
use crate::output_file::OutputFile;

pub(super) struct Journal {
    folder: PathBuf,
    /// Of what decides a row's measure, and of what else decides the outputs.
    measure_hash: u64,
    selection_hash: u64,
}

#[derive(Serialize, Deserialize)]
struct Finished<T> {
    hash: u64,
    output_stamps: Vec<Option<(u64, SystemTime)>>,
    totals: T,
}

/// It may change with the compiler, which only means that files are done again.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Journal {
    pub fn new(
        model: &AnyModel,
        files: &Files,
        options: &FilterOptions,
        read: &ReadOptions,
    ) -> Journal {
        let FilterOptions { add, min, max, keep, against, copied, rejected, smoothing, shard: _ } =
            options;
        let describe = |model: &AnyModel| {
            let rules = model.text_rules();
            hash((model.identity(), rules.settings(), rules.tokenizer_file()))
        };
        // Only a mirror outlives the call, and a large model takes time to tell from another.
        let models = files.is_mirror.then(|| (describe(model), against.as_ref().map(describe)));
        let measuring = format!("{} {copied:?} {smoothing:?} {read:?}", env!("CARGO_PKG_VERSION"));
        Journal {
            folder: files.journal_folder(),
            measure_hash: hash((models, measuring)),
            selection_hash: hash(format!(
                "{add:?} {min:?} {max:?} {keep:?} {}",
                rejected.is_some()
            )),
        }
    }

    fn path(&self, files: &Files, file: usize, extension: &str) -> PathBuf {
        // Outside a mirror, two inputs may have one name.
        let name = hash((&files.inputs[file].name, (!files.is_mirror).then_some(file)));
        self.folder.join(format!("{name:016x}.{extension}"))
    }

    fn input_hash(&self, files: &Files, file: usize) -> u64 {
        let input = &files.inputs[file];
        hash((self.measure_hash, input.path.canonicalize().ok(), input.stamp))
    }

    /// Starts the file of measures for input `file`.
    pub fn create_measures(
        &self,
        files: &Files,
        file: usize,
        folders: &mut Folders,
    ) -> Result<Measures<OutputFile>, Error> {
        let path = self.path(files, file, "measures");
        let mut output = folders.create(&path)?;
        output.write_all(&self.input_hash(files, file).to_le_bytes()).map_err(in_file(&path))?;
        Ok(Measures { file: output, path })
    }

    /// The measures of input `file`, if they are stored.
    pub fn open_measures(&self, files: &Files, file: usize) -> Option<Measures<BufReader<File>>> {
        let path = self.path(files, file, "measures");
        let mut input = BufReader::new(File::open(&path).ok()?);
        let mut stored_hash = [0; 8];
        input.read_exact(&mut stored_hash).ok()?;
        let is_current = u64::from_le_bytes(stored_hash) == self.input_hash(files, file);
        is_current.then_some(Measures { file: input, path })
    }

    fn output_hash(&self, files: &Files, file: usize, cutoff: Option<Cutoff>) -> u64 {
        let cutoff = cutoff.map(|cutoff| cutoff.within(file));
        hash((self.input_hash(files, file), self.selection_hash, cutoff))
    }

    /// The figures of input `file`, if its outputs are as an earlier run left them.
    pub fn finished(&self, files: &Files, file: usize, cutoff: Option<Cutoff>) -> Option<Totals> {
        let path = files.is_mirror.then(|| self.path(files, file, "json"))?;
        let finished: Finished<Totals> = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        let is_current = finished.hash == self.output_hash(files, file, cutoff)
            && finished.output_stamps == stamps(&files.outputs_of(file));
        is_current.then_some(finished.totals)
    }

    pub fn record_finished(
        &self,
        files: &Files,
        file: usize,
        cutoff: Option<Cutoff>,
        totals: &Totals,
    ) -> Result<(), Error> {
        let hash = self.output_hash(files, file, cutoff);
        let finished = Finished { hash, output_stamps: stamps(&files.outputs_of(file)), totals };
        let path = self.path(files, file, "json");
        // A record that is cut off does not parse, so it needs no atomic write.
        let write = || fs::write(&path, serde_json::to_vec(&finished)?);
        fs::create_dir_all(&self.folder).and_then(|()| write()).map_err(in_file(&path))
    }
}

fn stamps(paths: &[PathBuf]) -> Vec<Option<(u64, SystemTime)>> {
    paths.iter().map(PathBuf::as_path).map(stamp).collect()
}

/// The measure of each row of an input, as doubles. NaN stands for none.
pub(super) struct Measures<F> {
    file: F,
    path: PathBuf,
}

impl Measures<OutputFile> {
    pub fn append(&mut self, measures: &[Option<f64>]) -> Result<(), Error> {
        let bytes = measures.iter().flat_map(|measure| measure.unwrap_or(f64::NAN).to_le_bytes());
        self.file.write_all(&bytes.collect::<Vec<u8>>()).map_err(in_file(&self.path))
    }

    pub fn commit(self) -> Result<(), Error> {
        self.file.commit().map_err(in_file(&self.path))
    }
}

impl Iterator for Measures<BufReader<File>> {
    type Item = Result<Option<f64>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut bytes = [0; 8];
        match self.file.read_exact(&mut bytes) {
            Ok(()) => Some(Ok(Some(f64::from_le_bytes(bytes)).filter(|measure| !measure.is_nan()))),
            Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => None,
            Err(error) => Some(Err(unreadable(error, &self.path))),
        }
    }
}

fn unreadable(error: std::io::Error, path: &Path) -> Error {
    ngram_input::Error::from(error).in_file(path.display()).into()
}
