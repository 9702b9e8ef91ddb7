//! The driver: it plans a build or resumes one, hands its stages to the scheduler, and names the model.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use ngram_core::{Observer, Settings};
use ngram_input::{Part, Source};

use super::folder::{
    DRIVER_LOCK, HOPELESS, MODEL, PLAN, TOKENIZER, WorkFolder, create_empty, write_json,
};
use super::plan::{
    InputModel, InputPart, InputText, PlainSettings, Plan, Request, absolute, hash_of,
    hash_of_inputs, release,
};
use super::task::{Step, Task};
use super::worker::{Work, is_hopeless};
use super::{PendingStage, Scheduler};
use crate::counting::partition::share_evenly;
use crate::error::{ClusterError, Error, Result, work_file_error};
use crate::inputs::{Inputs, path_of};
use crate::memory::{MemoryBudget, TokenizerMemory};
use crate::options::BuildOptions;
use crate::output::Destination;
use crate::pipeline::{build_counts, build_with};
use crate::report::Report;
use crate::store::cacheable_bytes;

/// Ranges are numbered in 16 bits, and each task should have several.
const MAX_TASKS: usize = 8192;
/// Files are cut finer than the parts, so that the parts come out even across the files' ends.
const PIECES_PER_PART: u64 = 8;
/// About what the work folder holds at its peak, at order 5.
const WORK_BYTES_PER_TEXT_BYTE: u64 = 5;

/// As [`build`](crate::build), on the workers of `scheduler`. The model has the same bytes.
///
/// All sources must be files or folders that the workers see at the same paths; `output` need not
/// be shared. [`BuildOptions::memory`] bounds each task, which runs on one thread.
///
/// The work folder is emptied of this build's files when it ends, or fails for a cause that another
/// try would meet again. After any other end, the same call goes on from what was finished.
pub fn build_on_cluster(
    sources: Vec<Source>,
    output: &Path,
    options: &BuildOptions,
    scheduler: &dyn Scheduler,
    observer: &dyn Observer,
) -> Result<Report> {
    build_with(sources, output, options, observer, &|sources, counts_path, options| {
        count_on_cluster(sources, counts_path, output, options, scheduler, observer)
    })
}

/// Writes a model of counts to `counts_path`. The build is known by its final `output`.
fn count_on_cluster(
    sources: Vec<Source>,
    counts_path: &Path,
    output: &Path,
    options: &BuildOptions,
    scheduler: &dyn Scheduler,
    observer: &dyn Observer,
) -> Result<Report> {
    let named_inputs = sources.iter().map(shared_path).collect::<Result<Vec<_>>>()?;
    let sources = || named_inputs.iter().cloned().map(Source::Path).collect();
    let Inputs { models, texts, settings, is_reduction } =
        Inputs::open(sources(), counts_path, options)?;
    if is_reduction {
        // It counts nothing, so there is no work to share.
        return build_counts(sources(), counts_path, options, observer);
    }
    let text_paths: Vec<_> = texts.iter().filter_map(path_of).map(Path::to_owned).collect();
    let tokenizer_memory = TokenizerMemory::of(&settings.text);
    let budget = MemoryBudget::new(options.memory, 1, !models.is_empty(), tokenizer_memory)?;
    let destination = Destination::prepare(counts_path, &models)?;
    let work_dir = absolute(scheduler.work_dir())?;
    fs::create_dir_all(&work_dir).map_err(work_file_error(&work_dir))?;
    check_apart(&work_dir, &text_paths)?;

    let list_files = |paths| ngram_input::split(paths, &options.read, &settings.text, u64::MAX);
    let mut files = list_files(&text_paths)?;
    let text_bytes: u64 = files.iter().map(Part::bytes).sum();
    let vocab = options.vocab.as_deref().map(absolute).transpose()?;
    files.extend(list_files(vocab.as_slice())?);
    let models: Vec<_> = models.iter().map(InputModel::of).collect();
    let mut plan = Plan {
        release: release(),
        request: Request {
            settings: PlainSettings::of(&settings),
            read: options.read.clone(),
            vocab,
            named_inputs: named_inputs.clone(),
            merges_models: !models.is_empty(),
            inputs_hash: hash_of_inputs(&files, &models, &settings.text),
        },
        memory: budget.bound(),
        tokenizer_memory,
        temp_dir: options.temp_dir.as_deref().map(absolute).transpose()?,
        bypasses_cache: budget.allows_direct()
            && text_bytes > cacheable_bytes() / WORK_BYTES_PER_TEXT_BYTE,
        tasks: scheduler.tasks().clamp(1, MAX_TASKS),
        parts: 0,
    };
    let prefix = format!("ngramkit-{:016x}-", hash_of(&absolute(output)?));
    let claim = match Claim::resume(&work_dir, &prefix, &plan, options.memory)? {
        Some(claim) => claim,
        None => {
            let parts = share_inputs(&text_paths, text_bytes, models, &settings, &plan)?;
            plan.parts = parts.len();
            Claim::create(&work_dir, &prefix, &plan, &parts, &settings)?
        }
    };

    let outcome = drive(&claim.folder, &destination, scheduler, observer);
    let is_worth_resuming = outcome.as_ref().is_err_and(|error| {
        !is_hopeless(error) && !claim.folder.file(HOPELESS).exists() && claim.has_results()
    });
    if !is_worth_resuming {
        // What cannot be removed now, the next build of this output removes.
        let _ = claim.remove();
    }
    outcome
}

fn shared_path(source: &Source) -> Result<PathBuf> {
    let is_stream =
        |path: &&Path| path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
    match path_of(source).filter(|path| !is_stream(path)) {
        Some(path) => absolute(path),
        None => Err(Error::invalid_option(
            "client",
            "needs files or folders that its workers can read: save the texts to a shared folder",
        )),
    }
}

/// A build that resumes would otherwise find its own files among the inputs.
fn check_apart(work_dir: &Path, inputs: &[PathBuf]) -> Result<()> {
    let work_dir = work_dir.canonicalize().map_err(work_file_error(work_dir))?;
    let holds_it =
        |input: &&PathBuf| input.canonicalize().is_ok_and(|input| work_dir.starts_with(input));
    match inputs.iter().find(holds_it) {
        Some(input) => {
            let problem = format!("is inside the input {}: choose another folder", input.display());
            Err(Error::invalid_option("work_dir", problem))
        }
        None => Ok(()),
    }
}

/// A part for each model, and parts of about equal size for the texts.
fn share_inputs(
    text_paths: &[PathBuf],
    text_bytes: u64,
    models: Vec<InputModel>,
    settings: &Settings,
    plan: &Plan,
) -> Result<Vec<InputPart>> {
    let share_bytes = text_bytes / plan.tasks as u64 + 1;
    let piece_bytes = share_bytes / PIECES_PER_PART;
    let pieces = ngram_input::split(text_paths, &plan.request.read, &settings.text, piece_bytes)?;
    let shares = share_evenly(pieces.iter().map(Part::bytes), share_bytes);
    let mut pieces = pieces.into_iter().map(InputText::of);
    let texts = shares.iter().map(|share| pieces.by_ref().take(share.len()).collect());
    let texts = texts.map(|texts| InputPart { texts, model: None });
    let models =
        models.into_iter().map(|model| InputPart { texts: Vec::new(), model: Some(model) });
    Ok(models.chain(texts).collect())
}

/// Runs all stages that are not finished, and gives the model its name.
fn drive(
    folder: &WorkFolder,
    destination: &Destination,
    scheduler: &dyn Scheduler,
    observer: &dyn Observer,
) -> Result<Report> {
    let work = Work::open(folder.path(), observer)?;
    scheduler.check_workers(folder.path()).map_err(ClusterError::Scheduler)?;
    let steps = Step::all(work.order());
    for (number, &step) in steps.iter().enumerate() {
        if folder.end_mark(step).exists() {
            continue;
        }
        observer.check()?;
        let all_tasks = work.tasks_of(step)?;
        // In a pass the longest jobs are the last, which is the start marker's, and the first few.
        let longest_first = (0..all_tasks).map(|index| (index + all_tasks - 1) % all_tasks);
        let unfinished = longest_first.filter(|&task| !folder.result(step, task).exists());
        let tasks: Vec<_> = unfinished.map(|task| Task { stage: number, number: task }).collect();
        let finished_tasks = all_tasks - tasks.len();
        let stage = PendingStage {
            number,
            stages: steps.len(),
            name: step.to_string(),
            tasks,
            finished_tasks,
        };
        scheduler.run_stage(folder.path(), &stage).map_err(ClusterError::Scheduler)?;
        create_empty(&folder.end_mark(step))?;
    }
    let reading = work.corpus_summary()?.reading;
    work.seal_model()?;
    let model = destination.adopt(&folder.file(MODEL), observer)?;
    Ok(Report { tally: reading.tally, long_tokens: reading.long_tokens, ..Report::of(&model) })
}

/// The folder of a build, locked against other drivers.
struct Claim {
    folder: WorkFolder,
    lock: File,
}

impl Claim {
    fn lock(folder: WorkFolder) -> Result<Claim> {
        let path = folder.file(DRIVER_LOCK);
        // Windows cannot lock a file that is open only for appending.
        let lock = File::options().read(true).append(true).create(true).open(&path);
        let lock = lock.map_err(work_file_error(&path))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(ClusterError::InUse(folder.path().into()).into()),
            // Where the file system has no locks, the user must not start two drivers.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Claim { folder, lock }),
        }
    }

    /// Finds the folder in which an earlier driver began what `wanted` asks for. Removes those in
    /// which it began another build of the same output, all of whose names start with `prefix`.
    fn resume(
        work_dir: &Path,
        prefix: &str,
        wanted: &Plan,
        asked_memory: Option<u64>,
    ) -> Result<Option<Claim>> {
        let mut resumed = None;
        for entry in fs::read_dir(work_dir).map_err(work_file_error(work_dir))? {
            let entry = entry.map_err(work_file_error(work_dir))?;
            if !entry.file_name().to_string_lossy().starts_with(prefix) {
                continue;
            }
            let claim = Claim::lock(WorkFolder::at(entry.path()))?;
            let folder = &claim.folder;
            let is_wanted = Plan::read(folder).is_ok_and(|plan| {
                plan.request.hash() == wanted.request.hash()
                    && plan.temp_dir == wanted.temp_dir
                    && asked_memory.is_none_or(|bound| plan.memory <= bound)
            });
            let is_usable = !folder.is_being_removed()
                && folder.file(MODEL).exists()
                && !folder.file(HOPELESS).exists();
            if is_wanted && is_usable && resumed.is_none() {
                resumed = Some(claim);
            } else {
                claim.remove()?;
            }
        }
        Ok(resumed)
    }

    /// Sets up a new folder. Its name is random, so no task of an earlier build can write to it.
    fn create(
        work_dir: &Path,
        prefix: &str,
        plan: &Plan,
        parts: &[InputPart],
        settings: &Settings,
    ) -> Result<Claim> {
        let new = tempfile::Builder::new().prefix(prefix).tempdir_in(work_dir);
        let new = new.map_err(work_file_error(work_dir))?;
        let claim = Claim::lock(WorkFolder::at(new.path()))?;
        let folder = &claim.folder;
        for stage in Step::all(settings.order.get()).into_iter().map(|step| folder.of_stage(step)) {
            fs::create_dir(&stage).map_err(work_file_error(&stage))?;
        }
        for (number, part) in parts.iter().enumerate() {
            write_json(&folder.part(number), part)?;
        }
        if let Some(tokenizer) = settings.text.tokenizer_file() {
            let path = folder.file(TOKENIZER);
            fs::write(&path, tokenizer).map_err(work_file_error(&path))?;
        }
        create_empty(&folder.file(MODEL))?;
        write_json(&folder.file(PLAN), plan)?;
        drop(new.keep());
        Ok(claim)
    }

    /// Whether any task has been finished.
    fn has_results(&self) -> bool {
        let parts = Plan::read(&self.folder).map_or(0, |plan| plan.parts);
        (0..parts).any(|part| self.folder.is_done(Step::Reading, part))
    }

    fn remove(self) -> Result<()> {
        // A network file system cannot remove a folder in which a file is open.
        drop(self.lock);
        self.folder.remove()
    }
}
