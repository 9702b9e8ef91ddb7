//! The lock-step sampler: draws from counts without listing a distribution.
//!
//! A draw is a chain of dependent reads, and in a large model each misses the CPU's cache. So many
//! samples are drawn side by side, each in a [`Lane`]. A [`Round`] takes one step of every lane's
//! draw before the next step of any, and their waits for memory overlap.
//!
//! Invariant: a sample does not depend on the lanes beside it.

mod decoded;
mod exact;
mod lane;
mod position;
mod prefetch;
mod reader;
mod round;

use ngram_core::raw::Sampling;
use ngram_core::raw::cpu::accelerated;
use ngram_core::{Estimator, LanguageModel, Lexicon};

pub(crate) use self::decoded::DecodedLevels;
use self::exact::Exact;
use self::lane::Lane;
use self::reader::Source;
use self::round::Round;
use crate::Error;
use crate::plan::Plan;
use crate::run::{Job, Run, Sink};
use crate::sample_builder::{Next, Status, Task};

/// Enough for the waits for memory to overlap, and few enough to stay in the first-level cache.
const MAX_LANES: usize = 96;
const _: () = assert!(MAX_LANES <= ngram_core::raw::LANES);
/// Idle lanes wait until they are this many. A unit's first draws are from short contexts, and their
/// long searches overlap only if several lanes make them in the same round.
const MIN_LANES_TO_REFILL: usize = 32;
/// Tokens drawn between two looks at whether to stop.
const POLL_TOKENS: usize = 1 << 12;

/// The estimator to draw from, if this sampler can serve `plan`.
pub(crate) fn estimator_of(plan: &Plan) -> Option<&Estimator<'_>> {
    let estimator = plan.model.estimator().filter(|_| plan.counts.is_some())?;
    match estimator.sampling() {
        Sampling::LongestContext => Some(estimator),
        Sampling::Unnormalized => None,
        // The floor gives a chance to the words of a fixed vocabulary that have no node.
        _ => (estimator.extra_words() == 0).then_some(estimator),
    }
}

/// Whether a token is drawn from the counts of a context or two, with no work on the whole
/// vocabulary.
pub(crate) fn draws_from_counts(plan: &Plan) -> bool {
    estimator_of(plan).is_some_and(|estimator| {
        let is_unsmoothed = estimator.sampling() == Sampling::LongestContext;
        plan.shape.is_neutral() || (is_unsmoothed && plan.max_copy.is_none())
    })
}

/// One thread's lanes and buffers.
#[derive(Default)]
pub(crate) struct Engine {
    lanes: Vec<Lane>,
    /// The lanes that have a sample.
    active: Vec<usize>,
    /// The others.
    idle: Vec<usize>,
    /// The places in `active` of the lanes whose status needs settling after a round.
    unsettled: Vec<(usize, Status)>,
    round: Round,
    exact: Exact,
    /// The tokens drawn since the last look at whether to stop, over all runs.
    unpolled: usize,
    /// Draws the text between a prompt and a phrase.
    nested: Option<Box<Engine>>,
}

/// The jobs that are left, and the first that could not be done.
struct Queue<'a> {
    jobs: &'a [Job<'a>],
    next: usize,
    unmet: Option<usize>,
}

impl Engine {
    /// Makes a sample for each job, in any order. If the limits of one cannot be met, the error
    /// comes after all earlier jobs are finished.
    pub(crate) fn run(
        &mut self,
        run: &Run<'_>,
        estimator: &Estimator<'_>,
        jobs: &[Job<'_>],
        sink: &mut dyn Sink,
    ) -> Result<(), Error> {
        let lanes = jobs.len().min(MAX_LANES);
        if self.lanes.len() < lanes {
            self.lanes.resize_with(lanes, || Lane::new(run.blank));
        }
        self.active.clear();
        self.idle.clear();
        self.idle.extend((0..lanes).rev());
        self.exact.failure = None;
        let mut queue = Queue { jobs, next: 0, unmet: None };
        let mut source = Source::new(run.plan, estimator);
        loop {
            if self.idle.len() >= MIN_LANES_TO_REFILL || self.active.is_empty() {
                while let Some(index) = self.idle.pop() {
                    if self.refill(index, run, &source, &mut queue, sink)? {
                        self.active.push(index);
                    }
                }
            }
            if self.active.is_empty() {
                break;
            }
            self.unsettled.clear();
            self.unpolled += accelerated(
                #[inline(always)]
                || self.advance(&source),
            );
            if let Some(failure) = self.exact.failure.take() {
                return Err(failure);
            }
            if self.unpolled >= POLL_TOKENS {
                run.observer.check()?;
                let tokens = std::mem::take(&mut self.unpolled) as u64;
                run.plan.caches.levels.decode_if_due(&source, tokens, run.observer)?;
                source = Source::new(run.plan, estimator);
            }
            // From the back, so that a removal moves no lane that is yet to be settled.
            while let Some((place, status)) = self.unsettled.pop() {
                if !self.settle(self.active[place], status, run, &source, &mut queue, sink)? {
                    self.idle.push(self.active.swap_remove(place));
                }
            }
        }
        queue.unmet.map_or(Ok(()), |job| Err(run.plan.unmet(jobs[job].opening.prompt)))
    }

    /// Takes rounds until a lane needs settling, and returns the number of draws.
    #[inline(always)]
    fn advance(&mut self, source: &Source<'_>) -> usize {
        let mut drawn = 0;
        while self.unsettled.is_empty() && drawn < POLL_TOKENS {
            self.round.draw(source, &mut self.lanes, &self.active, &mut self.exact);
            for (place, &index) in self.active.iter().enumerate() {
                let status = self.lanes[index].take_drawn(source, &mut self.exact);
                if status != Status::Going {
                    self.unsettled.push((place, status));
                }
            }
            drawn += self.active.len();
        }
        drawn
    }

    /// Gives a lane the next job that takes any steps. False if there is none.
    fn refill(
        &mut self,
        index: usize,
        run: &Run<'_>,
        source: &Source<'_>,
        queue: &mut Queue<'_>,
        sink: &mut dyn Sink,
    ) -> Result<bool, Error> {
        while let Some(job) = queue.jobs.get(queue.next).filter(|_| queue.unmet.is_none()) {
            let status = self.lanes[index].builder.assign(run.plan, queue.next, job.seed);
            queue.next += 1;
            if self.settle(index, status, run, source, queue, sink)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Acts on a lane's status. False if that leaves it idle.
    fn settle(
        &mut self,
        index: usize,
        mut status: Status,
        run: &Run<'_>,
        source: &Source<'_>,
        queue: &mut Queue<'_>,
        sink: &mut dyn Sink,
    ) -> Result<bool, Error> {
        let lane = &mut self.lanes[index];
        let job = lane.builder.job;
        if queue.unmet.is_some_and(|unmet| unmet < job) {
            return Ok(false);
        }
        let task = Task { run, opening: queue.jobs[job].opening };
        let mut nested = |run: &Run<'_>, job: Job<'_>, sink: &mut dyn Sink| {
            self.nested.get_or_insert_default().run(run, source.estimator, &[job], sink)
        };
        while status != Status::Going {
            match lane.builder.settle(status, task, &mut nested, sink)? {
                Next::Draw => {}
                Next::DrawFromNewHistory => lane.follow_history(source, task),
                Next::Finished => return Ok(false),
                Next::Unmet => {
                    queue.unmet = Some(job);
                    return Ok(false);
                }
            }
            status = lane.context_status(run.plan);
        }
        Ok(true)
    }
}
