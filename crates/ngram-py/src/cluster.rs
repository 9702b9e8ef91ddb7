//! `build(..., client=)`: the builder's scheduler on a Dask client, and what the workers call.
//!
//! All that knows Dask is in `_cluster.py`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use ngramkit::building::cluster::{
    ClusterError, PendingStage, Scheduler, SchedulerError, Task, build_on_cluster, check_worker,
    run_task,
};
use ngramkit::building::{BuildOptions, Error, Report, Source};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::arguments::path;
use crate::errors::Raise;
use crate::interrupt::{Interrupt, SIGNAL_INTERVAL};
use crate::keywords::Keywords;

/// With fewer tasks in a stage, a small cluster would wait for its slowest, and lose much to a death.
const MIN_TASKS: usize = 32;

/// The workers of a client, and the folder that they share.
pub struct Cluster {
    /// A `_cluster.Workers`.
    workers: Py<PyAny>,
    work_dir: PathBuf,
    tasks: usize,
    /// What each thread of a worker can spare.
    task_memory: u64,
}

impl Cluster {
    /// Takes `client`, `work_dir`, `tasks` and `progress`. With a client, it waits for a first worker.
    pub fn from_keywords(keywords: &mut Keywords<'_>) -> PyResult<Option<Cluster>> {
        let client = keywords.convert("client", |client| Ok(client.clone()))?;
        let work_dir = keywords.convert("work_dir", path)?;
        let tasks = keywords.get::<NonZeroUsize>("tasks")?;
        let progress = keywords.get::<bool>("progress")?;
        let Some(client) = client else {
            if work_dir.is_some() || tasks.is_some() || progress.is_some() {
                return Err(PyTypeError::new_err("work_dir=, tasks= and progress= need client="));
            }
            return Ok(None);
        };
        let work_dir = work_dir.ok_or_else(|| {
            PyTypeError::new_err("client= needs work_dir=, a folder that all workers share")
        })?;
        let module = client.py().import("ngramkit._cluster")?;
        let workers = module.call_method1("Workers", (client, progress.unwrap_or(true)))?;
        let threads: usize = workers.getattr("threads")?.extract()?;
        Ok(Some(Cluster {
            work_dir,
            tasks: tasks.map_or(threads.max(MIN_TASKS), usize::from),
            task_memory: workers.getattr("task_memory")?.extract()?,
            workers: workers.unbind(),
        }))
    }
}

/// Builds on `cluster`, or else on this machine. To be called without the GIL.
pub fn build(
    cluster: Option<Cluster>,
    sources: Vec<Source>,
    output: &Path,
    mut options: BuildOptions,
    interrupt: &Interrupt,
) -> PyResult<Report> {
    let Some(cluster) = cluster else {
        return ngramkit::build_with(sources, output, &options, interrupt).or_raise();
    };
    options.memory.get_or_insert(cluster.task_memory);
    let scheduler = DaskScheduler { cluster, interrupt };
    or_raise_again(build_on_cluster(sources, output, &options, &scheduler, interrupt))
}

struct DaskScheduler<'i> {
    cluster: Cluster,
    interrupt: &'i Interrupt,
}

impl Scheduler for DaskScheduler<'_> {
    fn work_dir(&self) -> &Path {
        &self.cluster.work_dir
    }

    fn tasks(&self) -> usize {
        self.cluster.tasks
    }

    fn check_workers(&self, folder: &Path) -> Result<(), SchedulerError> {
        Python::attach(|py| {
            self.cluster.workers.call_method1(py, "check_build", (folder,)).map(drop)
        })?;
        Ok(())
    }

    fn run_stage(&self, folder: &Path, stage: &PendingStage) -> Result<(), SchedulerError> {
        let label = format!("{} (stage {} of {})", stage.name, stage.number + 1, stage.stages);
        let tasks: Vec<_> = stage.tasks.iter().map(|task| (task.stage, task.number)).collect();
        Python::attach(|py| {
            let arguments = (folder, &stage.name, label, tasks, stage.finished_tasks);
            let running = self.cluster.workers.bind(py).call_method1("start_stage", arguments)?;
            let wait = || {
                while !running
                    .call_method1("wait", (SIGNAL_INTERVAL.as_secs_f64(),))?
                    .is_truthy()?
                {
                    if self.interrupt.is_raised() {
                        return self.interrupt.finish(py);
                    }
                }
                PyResult::Ok(())
            };
            wait().and(running.call_method0("close").map(drop))
        })?;
        Ok(())
    }
}

/// As [`Raise::or_raise`], but what a task or Dask raised is raised again as it was.
fn or_raise_again<T>(outcome: Result<T, Error>) -> PyResult<T> {
    match outcome {
        Err(Error::Cluster(ClusterError::Scheduler(raised))) => {
            Err(*raised.downcast().expect("the scheduler fails only with Python's exceptions"))
        }
        outcome => outcome.or_raise(),
    }
}

/// Raise an error unless this process can work on the build in `folder`.
#[pyfunction]
pub fn _check_worker(py: Python<'_>, folder: PathBuf) -> PyResult<()> {
    py.detach(|| check_worker(&folder)).or_raise()
}

/// Run one task of the build in `folder`.
#[pyfunction]
pub fn _run_task(py: Python<'_>, folder: PathBuf, stage: usize, number: usize) -> PyResult<()> {
    py.detach(|| run_task(&folder, Task { stage, number }, &())).or_raise()
}
