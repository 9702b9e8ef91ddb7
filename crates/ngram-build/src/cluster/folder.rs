//! The folder of one build, and the names of the files in it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::task::Step;
use crate::error::{ClusterError, Result, work_file_error};

/// Locked while a driver works on the build.
pub(super) const DRIVER_LOCK: &str = "driver.lock";
/// Written last when the build is set up, so a folder that has it is complete.
pub(super) const PLAN: &str = "plan.json";
/// The subword tokenizer, if there is one.
pub(super) const TOKENIZER: &str = "tokenizer";
/// The model, which the tasks of [`Step::Writing`] fill.
pub(super) const MODEL: &str = "model";
/// Left by a task that would fail again however often it ran.
pub(super) const HOPELESS: &str = "hopeless";
/// The extension of a folder that is being removed.
const REMOVED: &str = "removed";

/// Beside the files above, it has a folder for each stage, with the files of that stage's tasks.
#[derive(Clone)]
pub(super) struct WorkFolder(PathBuf);

impl WorkFolder {
    pub(super) fn at(path: impl Into<PathBuf>) -> WorkFolder {
        WorkFolder(path.into())
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub(super) fn of_stage(&self, step: Step) -> PathBuf {
        self.0.join(step.to_string())
    }

    /// What a task of [`Step::Reading`] is to read.
    pub(super) fn part(&self, number: usize) -> PathBuf {
        self.of_stage(Step::Reading).join(format!("{number}.json"))
    }

    /// The file whose presence says that a task is done.
    pub(super) fn result(&self, step: Step, number: usize) -> PathBuf {
        self.of_stage(step).join(number.to_string())
    }

    /// What a job of a pass leaves for the model. It outlives the job's rows.
    pub(super) fn blocks(&self, pass: usize, job: usize) -> PathBuf {
        self.of_stage(Step::Pass(pass)).join(format!("{job}.blocks"))
    }

    /// The file whose presence says that all tasks of a stage are done, even once theirs are gone.
    pub(super) fn end_mark(&self, step: Step) -> PathBuf {
        self.of_stage(step).join("finished")
    }

    pub(super) fn is_done(&self, step: Step, number: usize) -> bool {
        self.end_mark(step).exists() || self.result(step, number).exists()
    }

    /// Whether a driver died while it was removing this folder.
    pub(super) fn is_being_removed(&self) -> bool {
        self.0.extension().is_some_and(|extension| extension == REMOVED)
    }

    /// Removes it. It is renamed first, so that a task which is still running adds no more files.
    pub(super) fn remove(&self) -> Result<()> {
        let renamed = self.0.with_extension(REMOVED);
        let path = if fs::rename(&self.0, &renamed).is_ok() { &renamed } else { &self.0 };
        fs::remove_dir_all(path).map_err(work_file_error(path))
    }
}

pub(super) fn create_empty(path: &Path) -> Result<()> {
    File::create(path).map(drop).map_err(work_file_error(path))
}

/// Removes a file, unless another run of the same task has.
pub(super) fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() != io::ErrorKind::NotFound => Err(work_file_error(path)(cause)),
        _ => Ok(()),
    }
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = || fs::write(path, serde_json::to_vec(value)?);
    write().map_err(work_file_error(path))
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    parse_json(&fs::read(path).map_err(work_file_error(path))?, path)
}

/// `path` is where `json` was read from.
pub(super) fn parse_json<T: DeserializeOwned>(json: &[u8], path: &Path) -> Result<T> {
    serde_json::from_slice(json).map_err(|_| ClusterError::DamagedWorkFile(path.into()).into())
}
