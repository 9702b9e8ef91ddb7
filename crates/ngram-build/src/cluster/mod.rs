//! A build on many machines: the steps of [`build`](crate::build) as tasks, which leave their results
//! in a folder that all machines share.
//!
//! The *driver* calls [`build_on_cluster`] with a [`Scheduler`], which has *workers* call
//! [`run_task`]. The stages run one after the other, and the tasks of a stage in any order:
//!
//! | stage | a task takes | and leaves |
//! |---|---|---|
//! | reading | a part of the inputs | its words with their counts, and its text as ids of its own |
//! | gathering | one shard of every part's words and fingerprints | each word once; the fingerprints, sorted |
//! | ranking | the words of all shards | the final ids |
//! | windows | a part's ids | the rows of the unigrams, by range |
//! | a pass for each order, and one more | the rows of one job's ranges | those of the next pass, and blocks |
//! | layout | the size of each job's blocks | the model with gaps for them |
//! | writing | a stretch of the model | that stretch in the file, and its checksums |
//! | cleaning up | some of the files | |
//!
//! Invariant: a task's files depend on the plan alone, and get their names only when they are whole.
//! So a task may be killed or run twice, and a new driver goes on from the files that it finds.

mod assembly;
mod driver;
mod folder;
mod passes;
mod plan;
mod records;
mod task;
mod words;
mod worker;

use std::path::Path;

pub use self::driver::build_on_cluster;
pub use self::task::Task;
pub use self::worker::{check_worker, run_task};
pub use crate::error::ClusterError;

/// An error of a [`Scheduler`], which comes back as [`ClusterError::Scheduler`].
pub type SchedulerError = Box<dyn std::error::Error + Send + Sync>;

/// Runs calls on the workers of a cluster. It decides where, and what to do when a worker dies.
pub trait Scheduler {
    /// The folder that the driver and all workers have at the same path. The build keeps its files in
    /// a new folder there.
    fn work_dir(&self) -> &Path;

    /// Into about how many tasks to cut each stage: as many as can run at once, or more.
    fn tasks(&self) -> usize;

    /// Calls [`check_worker`] on every worker.
    fn check_workers(&self, folder: &Path) -> Result<(), SchedulerError>;

    /// Calls [`run_task`] for each of the stage's tasks, and returns when each has succeeded once.
    fn run_stage(&self, folder: &Path, stage: &PendingStage) -> Result<(), SchedulerError>;
}

/// What is left to do of one stage.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PendingStage {
    /// Its place among the stages, from 0.
    pub number: usize,
    /// How many stages the build has.
    pub stages: usize,
    /// What it does, for people to read.
    pub name: String,
    /// The tasks to run. It is best to start them in this order.
    pub tasks: Vec<Task>,
    /// How many more were finished under an earlier driver.
    pub finished_tasks: usize,
}
