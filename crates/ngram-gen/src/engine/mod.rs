//! Runs samples side by side, each in a lane, and starts one again if it misses its limits.

mod foresight;
mod reader;
mod round;
pub(crate) mod unpacked;

use ngram_core::WordId;
use ngram_core::raw::cpu::accelerated;

use self::round::{Round, Source};
use self::unpacked::{Shared, Unpacked};
use crate::balance::is_balanced;
use crate::exact::Exact;
use crate::lane::{Lane, Status};
use crate::opening::Opening;
use crate::plan::Plan;
use crate::sample::Draft;
use crate::{Error, include};

/// Enough for the waits for memory to overlap, and few enough to stay in the first-level cache.
const MOST_LANES: usize = 96;
const _: () = assert!(MOST_LANES <= ngram_core::raw::LANES);
/// Free lanes wait until they are this many. A unit's first draws are from short contexts, and their
/// long searches overlap only if several lanes make them in the same round.
const COHORT: usize = 32;
/// Tokens drawn between two looks at whether to stop.
const POLL_TOKENS: usize = 1 << 12;
/// A sample is given up when its failed attempts have cost this many tokens.
const MAX_WASTED: u64 = 1 << 21;
/// What working out a distribution costs, and writing a script, in plain tokens.
const LAYERED_COST: u64 = 32;
const SCRIPT_COST: u64 = 1 << 14;
/// The attempts that one script gets.
const SCRIPT_ATTEMPTS: u64 = 32;
/// A sample this long is not started again, since its beginning may have been written out.
pub(crate) const RETRIED_TOKENS: usize = 1 << 12;

/// What a run's samples have in common.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub(crate) plan: &'a Plan<'a>,
    /// How a unit opens with no prompt.
    pub(crate) blank: &'a Opening<'a>,
    pub(crate) cancelled: &'a (dyn Fn() -> bool + Sync),
    pub(crate) unpacked: &'a Shared,
    /// A draft of this many words is handed over as a piece.
    pub(crate) piece_words: usize,
}

/// One sample to make.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) opening: &'a Opening<'a>,
    pub(crate) seed: u64,
}

/// Takes what a run makes. A draft may be swapped for another, whose memory is then used again.
pub(crate) trait Sink {
    /// The sample of job `job`, or the last piece of it.
    fn finish(&mut self, job: usize, draft: &mut Draft) -> Result<(), Error>;
    /// A piece of a long sample. False gives the sample up.
    fn piece(&mut self, job: usize, draft: &mut Draft) -> Result<bool, Error>;
}

/// A function takes pieces and ends alike.
impl<F: FnMut(&mut Draft) -> Result<(), Error>> Sink for F {
    fn finish(&mut self, _: usize, draft: &mut Draft) -> Result<(), Error> {
        self(draft)
    }

    fn piece(&mut self, _: usize, draft: &mut Draft) -> Result<bool, Error> {
        self(draft).map(|()| true)
    }
}

#[derive(Default)]
pub(crate) struct Engine {
    lanes: Vec<Lane>,
    /// The lanes that have a sample.
    active: Vec<usize>,
    /// The others.
    idle: Vec<usize>,
    /// The lanes that need attention after a round.
    settled: Vec<(usize, Status)>,
    round: Round,
    unpacked: Unpacked,
    /// The tokens drawn since the last look at whether to stop, over all runs.
    unpolled: usize,
    /// Draws the text between a prompt and an included phrase.
    scout: Option<Box<Engine>>,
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
        jobs: &[Job<'_>],
        exact: &mut Exact,
        sink: &mut dyn Sink,
    ) -> Result<(), Error> {
        let lanes = jobs.len().min(MOST_LANES);
        if self.lanes.len() < lanes {
            self.lanes.resize_with(lanes, Lane::new);
        }
        self.active.clear();
        self.unpacked.prepare(run.plan);
        let mut queue = Queue { jobs, next: 0, unmet: None };
        self.idle.clear();
        self.idle.extend((0..lanes).rev());
        loop {
            if self.idle.len() >= COHORT || self.active.is_empty() {
                while let Some(index) = self.idle.pop() {
                    if self.refill(index, run, &mut queue, exact, sink)? {
                        self.active.push(index);
                    }
                }
            }
            if self.active.is_empty() {
                break;
            }
            self.settled.clear();
            let drawn = accelerated(
                #[inline(always)]
                || self.advance(run, exact),
            );
            self.unpolled += drawn;
            if self.unpolled >= POLL_TOKENS {
                let tokens = std::mem::take(&mut self.unpolled);
                self.unpacked.earn(tokens, run.plan, run.unpacked, lanes == 1);
                if (run.cancelled)() {
                    return Err(Error::Cancelled);
                }
            }
            for number in 0..self.settled.len() {
                let (index, status) = self.settled[number];
                if !self.settle(index, status, run, &mut queue, exact, sink)? {
                    self.idle.push(index);
                    let at = self.active.iter().position(|&other| other == index);
                    self.active.swap_remove(at.expect("a settled lane is active"));
                }
            }
        }
        queue.unmet.map_or(Ok(()), |job| Err(run.plan.unmet(jobs[job].opening.prompt)))
    }

    /// Takes rounds until a lane needs attention, and returns the number of draws.
    #[inline(always)]
    fn advance(&mut self, run: &Run<'_>, exact: &mut Exact) -> usize {
        let mut drawn = 0;
        while self.settled.is_empty() && drawn < POLL_TOKENS {
            let source = Source { plan: run.plan, unpacked: &self.unpacked };
            self.round.draw(source, &mut self.lanes, &self.active, exact);
            for &index in &self.active {
                let lane = &mut self.lanes[index];
                let word = WordId(lane.ngrams()[1].node.0 as u32);
                let status = if lane.matched > 0 && lane.allows(run.plan, word) {
                    lane.accept(run.plan, word, exact, run.blank)
                } else {
                    round::reject(lane)
                };
                if status != Status::Going || lane.draft.words.len() >= run.piece_words {
                    self.settled.push((index, status));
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
        queue: &mut Queue<'_>,
        exact: &mut Exact,
        sink: &mut dyn Sink,
    ) -> Result<bool, Error> {
        while let Some(job) = queue.jobs.get(queue.next).filter(|_| queue.unmet.is_none()) {
            self.lanes[index].assign(queue.next, job.seed);
            queue.next += 1;
            let status = self.attempt(index, run, job.opening, exact, true)?;
            if self.settle(index, status, run, queue, exact, sink)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Hands over what a lane has made, or starts it again. False if the lane is free.
    fn settle(
        &mut self,
        index: usize,
        mut status: Status,
        run: &Run<'_>,
        queue: &mut Queue<'_>,
        exact: &mut Exact,
        sink: &mut dyn Sink,
    ) -> Result<bool, Error> {
        loop {
            let lane = &mut self.lanes[index];
            match status {
                _ if queue.unmet.is_some_and(|job| job < lane.job) => return Ok(false),
                Status::Going if lane.draft.words.len() < run.piece_words => return Ok(true),
                Status::Going => {
                    let goes_on = sink.piece(lane.job, &mut lane.draft);
                    lane.draft.clear_piece();
                    return goes_on;
                }
                Status::Done
                    if run.plan.limits.balanced
                        && !is_balanced(run.plan, queue.jobs[lane.job].opening, &lane.draft) =>
                {
                    status = Status::Failed;
                }
                Status::Done => return sink.finish(lane.job, &mut lane.draft).map(|()| false),
                Status::Failed if may_retry(run.plan, lane) => {
                    let rewrite =
                        lane.scripted().is_some() || lane.attempts.is_multiple_of(SCRIPT_ATTEMPTS);
                    let opening = queue.jobs[lane.job].opening;
                    status = self.attempt(index, run, opening, exact, rewrite)?;
                }
                Status::Failed => {
                    queue.unmet = Some(lane.job);
                    return Ok(false);
                }
            }
        }
    }

    fn attempt(
        &mut self,
        index: usize,
        run: &Run<'_>,
        opening: &Opening<'_>,
        exact: &mut Exact,
        rewrite: bool,
    ) -> Result<Status, Error> {
        let lane = &mut self.lanes[index];
        if rewrite && !run.plan.phrase.is_empty() {
            let scout = self.scout.get_or_insert_default();
            let failures = (lane.wasted / SCRIPT_COST) as u32;
            // Lent, so that the two engines hold no level twice.
            std::mem::swap(&mut self.unpacked, &mut scout.unpacked);
            let script = include::script(run, opening, failures, &mut lane.random, scout, exact);
            std::mem::swap(&mut self.unpacked, &mut scout.unpacked);
            let script = script?;
            (lane.script, lane.script_is_cut) = (script.words, script.is_cut);
            lane.wasted += SCRIPT_COST;
        }
        Ok(lane.begin(run.plan, opening))
    }
}

/// Charges a lane for a failed attempt, and says whether another is worth making.
fn may_retry(plan: &Plan<'_>, lane: &mut Lane) -> bool {
    let is_layered =
        !plan.shape.is_neutral() && (!plan.is_counted() || plan.limits.max_copy.is_some());
    lane.attempts += 1;
    lane.wasted += (lane.generated + 2 + u64::from(lane.rejections.min(round::MAX_REJECTIONS)))
        * if is_layered { LAYERED_COST } else { 1 };
    let would_differ = !plan.phrase.is_empty() || (plan.shape.top_k > 1 && lane.generated > 0);
    let is_held = plan.limits.max_chars.is_some() || lane.generated < RETRIED_TOKENS as u64;
    would_differ && is_held && lane.wasted < MAX_WASTED
}
