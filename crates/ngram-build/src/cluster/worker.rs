//! What a worker calls, and what all of its tasks share.

use std::path::{Path, PathBuf};

use ngram_core::{Observer, Settings};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::folder::{HOPELESS, WorkFolder, create_empty, parse_json, remove_if_present};
use super::plan::Plan;
use super::records::{CorpusSummary, LayoutSummary, SUMMARY};
use super::task::{Step, Task};
use crate::error::{ClusterError, Error, Result, work_file_error};
use crate::memory::MemoryBudget;
use crate::memory::system::release_freed_memory;
use crate::store::{PageMemory, PageStore, Route, SavedFile, SavedStream};

/// The bytes that a task may hold before it writes are divided into this many shares. A file of rows
/// needs large batches, and takes all but one. Any other file takes one.
const BATCH_SHARES: u64 = 32;

/// Checks that this process can work on the build in `folder`: it has the driver's release, can
/// write there, and sees the inputs.
pub fn check_worker(folder: &Path) -> Result<()> {
    let work = Work::open(folder, &())?;
    tempfile::tempfile_in(folder).map_err(work_file_error(folder))?;
    work.store(&mut work.pages())?;
    let request = &work.plan.request;
    match request.named_inputs.iter().chain(&request.vocab).find(|path| !path.exists()) {
        Some(missing) => Err(ClusterError::InputDiffers(missing.clone()).into()),
        None => Ok(()),
    }
}

/// Runs one task of the build in `folder`, on this thread and within the build's bound on memory.
///
/// It may be called again for the same task, even while an earlier call is running.
pub fn run_task(folder: &Path, task: Task, observer: &dyn Observer) -> Result<()> {
    let work = Work::open(folder, observer)?;
    let no_such_stage = || Error::invalid_option("task", "names no stage of this build");
    let step = *Step::all(work.order()).get(task.stage).ok_or_else(no_such_stage)?;
    if work.folder.is_done(step, task.number) {
        return Ok(());
    }
    let outcome = work.run(step, task.number);
    release_freed_memory();
    match outcome {
        // Another run of this task was quicker, and what both were reading may have been removed.
        Err(_) if work.folder.is_done(step, task.number) => Ok(()),
        Err(error) => {
            if is_hopeless(&error) {
                let _ = create_empty(&work.folder.file(HOPELESS));
            }
            Err(error)
        }
        Ok(()) => Ok(()),
    }
}

/// Whether the same plan would meet `error` again, so that its files are of no more use.
pub(super) fn is_hopeless(error: &Error) -> bool {
    match error {
        Error::Input(error) => error.kind() != ngram_input::ErrorKind::Io,
        Error::Cluster(error) => matches!(error, ClusterError::DamagedWorkFile(_)),
        Error::Cancelled
        | Error::Reserve(_)
        | Error::Temporary { .. }
        | Error::Output { .. }
        | Error::Model(ngram_core::Error::Io { .. }) => false,
        _ => true,
    }
}

/// A build, as one of its tasks or its driver sees it.
pub(super) struct Work<'w> {
    pub(super) folder: WorkFolder,
    pub(super) plan: Plan,
    /// Without a subword tokenizer.
    pub(super) settings: Settings,
    pub(super) budget: MemoryBudget,
    pub(super) observer: &'w dyn Observer,
}

impl<'w> Work<'w> {
    pub(super) fn open(folder: &Path, observer: &'w dyn Observer) -> Result<Work<'w>> {
        let folder = WorkFolder::at(folder);
        let plan = Plan::read(&folder)?;
        let settings = plan.request.settings.for_counting(&folder)?;
        Ok(Work { budget: plan.budget()?, folder, plan, settings, observer })
    }

    pub(super) fn order(&self) -> usize {
        self.settings.order.get()
    }

    /// How many tasks `step` has. All earlier stages must be finished.
    pub(super) fn tasks_of(&self, step: Step) -> Result<usize> {
        Ok(match step {
            Step::Reading | Step::Windows => self.plan.parts,
            Step::Gathering => self.shards(),
            Step::Pass(_) | Step::CleaningUp => self.corpus_summary()?.jobs,
            Step::Ranking | Step::Layout => 1,
            Step::Writing => self.layout_summary()?.stretches(),
        })
    }

    fn run(&self, step: Step, number: usize) -> Result<()> {
        self.remove_used_results(step, number)?;
        match step {
            Step::Reading => self.read_part(number),
            Step::Gathering => self.gather_shard(number),
            Step::Ranking => self.rank_words(),
            Step::Windows => {
                self.send_windows(number)?;
                // No other task of this stage reads it.
                remove_if_present(&self.folder.result(Step::Reading, number))
            }
            Step::Pass(pass) => self.run_job(pass, number),
            Step::Layout => self.lay_out(),
            Step::Writing => self.write_stretch(number),
            Step::CleaningUp => {
                let mut blocks =
                    (1..=self.order() + 1).map(|pass| self.folder.blocks(pass, number));
                blocks.try_for_each(|path| remove_if_present(&path))?;
                create_empty(&self.folder.result(step, number))
            }
        }
    }

    /// Removes this task's share of the results whose last readers are in a finished stage. Freeing
    /// so much takes too long to leave it to the driver.
    fn remove_used_results(&self, step: Step, number: usize) -> Result<()> {
        let used = match step {
            Step::Pass(pass @ 2..) => Step::before_pass(pass - 1),
            Step::Writing => Step::Pass(self.order()),
            _ => return Ok(()),
        };
        let mut share = (number..self.tasks_of(used)?).step_by(self.tasks_of(step)?);
        share.try_for_each(|task| remove_if_present(&self.folder.result(used, task)))
    }

    pub(super) fn pages(&self) -> PageMemory {
        PageMemory::new(self.budget)
    }

    /// A store for streams that stay within the task.
    pub(super) fn store<'a>(&self, pages: &'a mut PageMemory) -> Result<PageStore<'a>> {
        PageStore::new(pages, self.plan.temp_dir.as_deref().unwrap_or(self.folder.path()))
    }

    /// A store that saves its streams as the result of a task.
    pub(super) fn result_store<'a>(
        &self,
        pages: &'a mut PageMemory,
        step: Step,
        number: usize,
    ) -> Result<PageStore<'a>> {
        let shares =
            if matches!(step, Step::Windows | Step::Pass(_)) { BATCH_SHARES - 1 } else { 1 };
        self.saving_store(pages, self.folder.result(step, number), step, shares)
    }

    /// A store that saves its streams as the blocks of a job.
    pub(super) fn block_store<'a>(
        &self,
        pages: &'a mut PageMemory,
        pass: usize,
        job: usize,
    ) -> Result<PageStore<'a>> {
        self.saving_store(pages, self.folder.blocks(pass, job), Step::Pass(pass), 1)
    }

    fn saving_store<'a>(
        &self,
        pages: &'a mut PageMemory,
        path: PathBuf,
        step: Step,
        shares: u64,
    ) -> Result<PageStore<'a>> {
        let batch_bytes = self.budget.batch_bytes() / BATCH_SHARES * shares;
        self.store(pages)?.saving_to(path, self.route(step), batch_bytes)
    }

    pub(super) fn result(&self, step: Step, number: usize) -> Result<SavedFile> {
        SavedFile::open(self.folder.result(step, number), self.route(step))
    }

    pub(super) fn blocks(&self, pass: usize, job: usize) -> Result<SavedFile> {
        SavedFile::open(self.folder.blocks(pass, job), self.route(Step::Pass(pass)))
    }

    /// The route of the files of `step`. What is small, or read by many tasks, is cached.
    fn route(&self, step: Step) -> Route {
        match step {
            Step::Reading | Step::Windows | Step::Pass(_) if self.plan.bypasses_cache => {
                Route::Direct
            }
            _ => Route::Cached,
        }
    }

    pub(super) fn summary<T: DeserializeOwned>(&self, step: Step, number: usize) -> Result<T> {
        parse_json(
            &self.result(step, number)?.read_whole(SUMMARY)?,
            &self.folder.result(step, number),
        )
    }

    pub(super) fn corpus_summary(&self) -> Result<CorpusSummary> {
        self.summary(Step::Ranking, 0)
    }

    pub(super) fn layout_summary(&self) -> Result<LayoutSummary> {
        self.summary(Step::Layout, 0)
    }
}

pub(super) fn save_summary<'a>(
    store: &'a PageStore<'a>,
    summary: &impl Serialize,
) -> Result<SavedStream> {
    store.save(&serde_json::to_vec(summary).expect("a summary holds only numbers"))
}
