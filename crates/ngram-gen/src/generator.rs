//! A model with options: the library's way in.

use ngram_core::Model;

use crate::engine::unpacked::Shared;
use crate::engine::{Engine, Job, Run, Sink};
use crate::exact::Exact;
use crate::opening::Opening;
use crate::plan::Plan;
use crate::sample::Draft;
use crate::{Detail, Error, Options, Sample, long};

/// Samples from one model with one set of options. Making one takes well under a microsecond, so
/// it need not be kept; a [`Workspace`] should be.
pub struct Generator<'a> {
    pub(crate) plan: Plan<'a>,
    pub(crate) blank: Opening<'a>,
    pub(crate) cancelled: &'a (dyn Fn() -> bool + Sync),
    unpacked: Shared,
}

/// Buffers and caches for one thread. It serves any model and options, and never changes a result.
///
/// Temperature, top-k and top-p fill its caches, which are emptied when the model or those options
/// change. Each of the two holds about 64 MiB at most, and 256 bytes for each word of the model.
/// After much use it also holds the model's smaller levels unpacked, in up to about 90 MiB, and
/// briefly a third more.
#[derive(Default)]
pub struct Workspace {
    engine: Engine,
    exact: Exact,
}

impl Workspace {
    pub(crate) fn run(
        &mut self,
        run: &Run<'_>,
        jobs: &[Job<'_>],
        sink: &mut dyn Sink,
    ) -> Result<(), Error> {
        self.exact.prepare(run.plan);
        if long::serves(run.plan) {
            let mut jobs = jobs.iter().copied().enumerate();
            return jobs.try_for_each(|job| {
                long::run(run, job, (&mut self.engine, &mut self.exact), sink)
            });
        }
        self.engine.run(run, jobs, &mut self.exact, sink)
    }
}

impl<'a> Generator<'a> {
    /// Checks the options against each other and the model.
    pub fn new(model: &'a Model, options: &'a Options) -> Result<Generator<'a>, Error> {
        let plan = Plan::new(model, options)?;
        Ok(Generator {
            blank: Opening::new(&plan, ""),
            plan,
            cancelled: &|| false,
            unpacked: Shared::new(),
        })
    }

    /// Ends work with [`Error::Cancelled`] once `cancelled` returns true. It is asked every few
    /// thousand tokens, from each working thread, the caller's among them.
    #[must_use]
    pub fn cancel_when(self, cancelled: &'a (dyn Fn() -> bool + Sync)) -> Generator<'a> {
        Generator { cancelled, ..self }
    }

    /// One sample, on this thread. The prompt may be empty. For many, [`Generator::samples`] is
    /// faster even on one thread.
    pub fn sample(
        &self,
        prompt: &str,
        seed: u64,
        workspace: &mut Workspace,
    ) -> Result<Sample, Error> {
        let prompted = (!prompt.is_empty()).then(|| Opening::new(&self.plan, prompt));
        let job = Job { opening: prompted.as_ref().unwrap_or(&self.blank), seed };
        let mut sample = Sample::default();
        workspace.run(&self.run(usize::MAX), &[job], &mut |draft: &mut Draft| {
            sample = self.complete(job, draft);
            Ok(())
        })?;
        Ok(sample)
    }

    pub(crate) fn run(&self, piece_words: usize) -> Run<'_> {
        Run {
            plan: &self.plan,
            blank: &self.blank,
            cancelled: self.cancelled,
            unpacked: &self.unpacked,
            piece_words,
        }
    }

    pub(crate) fn complete(&self, job: Job<'_>, draft: &Draft) -> Sample {
        let mut text = String::with_capacity(job.opening.prompt.len() + draft.words.len() * 8);
        text.push_str(job.opening.prompt);
        draft.write_text(self.plan.model, &mut job.opening.joiner.clone(), &mut text);
        let mut tokens = Vec::with_capacity(draft.words.len());
        tokens.extend(draft.tokens());
        let log10_probability =
            (self.plan.detail > Detail::Text).then_some(draft.log10_probability);
        Sample { text, tokens, log10_probability, seed: job.seed, steps: draft.steps.clone() }
    }
}
