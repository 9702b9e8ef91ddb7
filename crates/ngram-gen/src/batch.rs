//! Many samples, on several threads, in order.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ngram_core::raw::parallel::{ordered, thread_count};
use ngram_core::{Observer, Stage};

use crate::error::check_spare_memory;
use crate::limits::REVOCABLE_TOKENS;
use crate::opening::Opening;
use crate::run::{Job, Run, Sink};
use crate::sample::Draft;
use crate::unique::SeenTexts;
use crate::{Detail, Error, Generator, Sample, Workspace, lockstep, sample_seed};

/// A thread takes a *share* of this many samples at a time, or as many as might hold this many
/// tokens.
const SHARE_SAMPLES: u64 = 1 << 10;
const SHARE_TOKENS: u64 = 1 << 20;
/// Samples of unknown length are mostly short, so a share has at least this many.
const MIN_SHARE_SAMPLES: u64 = 32;
/// Slow samples come in small shares, so that the threads end together.
const SLOW_SHARE_SAMPLES: u64 = 4;
/// The most words of a sample that are held at once, where it can be streamed.
const HELD_WORDS: u64 = 1 << 18;
/// How much more a token takes when its step is kept.
const STEP_SIZE: u64 = 16;
const _: () = assert!(HELD_WORDS / STEP_SIZE > 2 * REVOCABLE_TOKENS);
/// More than the small allocations of one sample and its lane come to.
const SAMPLE_BYTES: usize = 16 << 10;

/// How many samples to make, and on how many threads.
///
/// Samples are numbered from 0, prompt by prompt, and [`sample_seed`] gives each its seed.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    /// The number of samples for each prompt.
    pub samples: u64,
    /// The seed of the first.
    pub seed: u64,
    /// By default, all cores.
    pub threads: Option<usize>,
}

/// What a run of samples keeps from one [`Request`] to the next.
#[derive(Default)]
pub(crate) struct BatchState {
    workers: Vec<Worker>,
    seen: SeenTexts,
}

/// What one thread keeps between shares.
#[derive(Default)]
struct Worker {
    workspace: Workspace,
    /// By job, the draft and whether it is whole.
    drafts: Vec<(Draft, Outcome)>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Outcome {
    #[default]
    Missing,
    Whole,
    TooLong,
}

impl Sink for Vec<(Draft, Outcome)> {
    fn finish(&mut self, job: usize, draft: &mut Draft) -> Result<(), Error> {
        std::mem::swap(&mut self[job].0, draft);
        self[job].1 = Outcome::Whole;
        Ok(())
    }

    fn piece(&mut self, job: usize, _: &mut Draft) -> Result<bool, Error> {
        self[job].1 = Outcome::TooLong;
        Ok(false)
    }
}

/// The samples of some prompts, as a part of a longer run.
pub(crate) struct Request<'a, P> {
    pub(crate) prompts: &'a [P],
    pub(crate) batch: Batch,
    /// The number of the first sample.
    pub(crate) first: u64,
    /// A sample of more words is not made.
    pub(crate) held_words: usize,
    pub(crate) observer: &'a dyn Observer,
}

/// A sample that waits to be compared with the earlier ones.
struct Unchecked {
    prompt: String,
    seed: u64,
    draft: Draft,
}

/// The caller's observer, which also stops the other threads once one has failed.
struct StopOnFailure<'a> {
    observer: &'a dyn Observer,
    has_failed: AtomicBool,
}

impl Observer for StopOnFailure<'_> {
    fn stage(&self, stage: Stage, total: Option<u64>) {
        self.observer.stage(stage, total);
    }

    fn is_cancelled(&self) -> bool {
        self.has_failed.load(Relaxed) || self.observer.is_cancelled()
    }
}

impl Generator {
    /// The samples of each prompt in turn. For samples with no prompt, pass `&[""]`.
    ///
    /// ```no_run
    /// # use ngram_gen::{Batch, Generator, Options};
    /// # let model = ngram_core::Model::open("models/sample.ngm")?;
    /// let batch = Batch { samples: 500, seed: 1, threads: None };
    /// let samples = Generator::new(&model, &Options::default())?.samples(&["The", "A"], batch)?;
    /// assert!(samples[500].text.starts_with('A'));
    /// # Ok::<(), ngram_gen::Error>(())
    /// ```
    pub fn samples(
        &self,
        prompts: &[impl AsRef<str> + Sync],
        batch: Batch,
    ) -> Result<Vec<Sample>, Error> {
        self.samples_with(prompts, batch, &())
    }

    /// As [`Generator::samples`], with progress in samples. `observer` is asked whether to stop
    /// every few thousand tokens.
    pub fn samples_with(
        &self,
        prompts: &[impl AsRef<str> + Sync],
        batch: Batch,
        observer: &dyn Observer,
    ) -> Result<Vec<Sample>, Error> {
        observer.stage(Stage::Generating, batch.samples.checked_mul(prompts.len() as u64));
        let mut all = Vec::new();
        self.run_batch(
            &Request { prompts, batch, first: 0, held_words: usize::MAX, observer },
            &mut BatchState::default(),
            |samples: &mut Vec<Sample>, job, draft| {
                samples.extend(draft.map(|draft| self.complete(job, draft)).transpose()?);
                Ok(())
            },
            |samples| {
                observer.advance(samples.len() as u64);
                all.try_reserve(samples.len())?;
                all.extend(samples);
                Ok(())
            },
        )?;
        Ok(all)
    }

    /// The most words of a sample to hold at once when streaming.
    pub(crate) fn held_words(&self) -> usize {
        if self.plan.limits.is_held_whole {
            return usize::MAX;
        }
        (HELD_WORDS / self.token_size()) as usize
    }

    fn token_size(&self) -> u64 {
        if self.plan.detail > Detail::Text { STEP_SIZE } else { 1 }
    }

    /// Passes each sample to `add`, with no draft if it is too long to hold. What that makes of each
    /// share goes to `consume` in order, up to the first sample that fails.
    pub(crate) fn run_batch<P: AsRef<str> + Sync, T: Default + Send>(
        &self,
        request: &Request<'_, P>,
        state: &mut BatchState,
        add: impl Fn(&mut T, Job<'_>, Option<&Draft>) -> Result<(), Error> + Sync,
        mut consume: impl FnMut(T) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let BatchState { workers, seen } = state;
        let mut release = |made| self.plan.check_model().and_then(|()| consume(made));
        if !self.plan.options.unique {
            return self.run_shares(request, workers, add, release);
        }
        let hold = |held: &mut Vec<Unchecked>, job: Job<'_>, draft: Option<&Draft>| {
            let draft = draft.expect("unique samples are held whole").try_clone()?;
            held.push(Unchecked { prompt: job.opening.prompt.into(), seed: job.seed, draft });
            Ok(())
        };
        let mut workspace = Workspace::default();
        self.run_shares(request, workers, hold, |held| {
            let mut made = T::default();
            let outcome = held.into_iter().try_for_each(|Unchecked { prompt, seed, mut draft }| {
                let mut job = Job { opening: &Opening::new(&self.plan, &prompt), seed };
                self.make_unique(&mut job, &mut draft, seen, &mut workspace, request.observer)?;
                add(&mut made, job, Some(&draft))
            });
            release(made).and(outcome)
        })
    }

    /// [`Generator::run_batch`], less its checks. `add` runs on the working threads.
    fn run_shares<P: AsRef<str> + Sync, T: Default + Send>(
        &self,
        request: &Request<'_, P>,
        workers: &mut Vec<Worker>,
        add: impl Fn(&mut T, Job<'_>, Option<&Draft>) -> Result<(), Error> + Sync,
        mut consume: impl FnMut(T) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let total = request.batch.samples.saturating_mul(request.prompts.len() as u64);
        // Counting the cores takes longer than a few samples do.
        let threads = if total > 1 { thread_count(request.batch.threads) } else { 1 };
        let threads = self.shares(total).take(threads).count();
        if workers.len() < threads {
            workers.resize_with(threads, Worker::default);
        }
        let stop = StopOnFailure { observer: request.observer, has_failed: AtomicBool::new(false) };
        let run = self.run(&stop, request.held_words);
        ordered(
            self.shares(total),
            &mut workers[..threads],
            2 * threads,
            |worker, numbers| {
                let mut made = T::default();
                let add = |job: Job<'_>, draft: Option<&Draft>| add(&mut made, job, draft);
                let share_bytes = (numbers.end - numbers.start) as usize * SAMPLE_BYTES;
                let outcome = check_spare_memory(threads * share_bytes)
                    .and_then(|()| run_share(&run, request, numbers, worker, add));
                Ok((made, outcome))
            },
            |(made, outcome)| {
                consume(made).and(outcome).inspect_err(|_| stop.has_failed.store(true, Relaxed))
            },
        )
    }

    /// Shares start small and grow, so that the first sample, or the first failure, comes at once.
    fn shares(&self, total: u64) -> impl Iterator<Item = Range<u64>> + Send + use<> {
        let limits = self.plan.limits;
        let fitting = SHARE_TOKENS / self.token_size() / limits.max_tokens.max(1);
        let fewest = if limits.crosses_units { 1 } else { MIN_SHARE_SAMPLES };
        let mut most = fitting.clamp(fewest, SHARE_SAMPLES);
        if self.plan.has_phrase() || lockstep::estimator_of(&self.plan).is_none() {
            most = most.min(SLOW_SHARE_SAMPLES);
        }
        let mut start = 0;
        std::iter::from_fn(move || {
            let size = most.min(start.max(1)).min(total - start);
            start += size;
            (size > 0).then_some(start - size..start)
        })
    }
}

/// Makes the samples whose `numbers` are given, and passes them to `add` in order.
fn run_share<P: AsRef<str>>(
    run: &Run<'_>,
    request: &Request<'_, P>,
    numbers: Range<u64>,
    worker: &mut Worker,
    mut add: impl FnMut(Job<'_>, Option<&Draft>) -> Result<(), Error>,
) -> Result<(), Error> {
    run.observer.check()?;
    let Batch { samples, seed, .. } = request.batch;
    let first_prompt = (numbers.start / samples) as usize;
    let prompts = &request.prompts[first_prompt..=((numbers.end - 1) / samples) as usize];
    let openings: Vec<_> =
        prompts.iter().map(|prompt| Opening::new(run.plan, prompt.as_ref())).collect();
    let jobs: Vec<Job<'_>> = numbers
        .map(|number| Job {
            opening: &openings[(number / samples) as usize - first_prompt],
            seed: sample_seed(seed, request.first.wrapping_add(number)),
        })
        .collect();
    let Worker { workspace, drafts } = worker;
    drafts.resize_with(jobs.len(), Default::default);
    let limits = run.plan.limits;
    // Each token may be followed by an end marker.
    let is_too_long = limits.crosses_units && limits.max_tokens > request.held_words as u64 / 2 - 1;
    let is_too_long = is_too_long && request.held_words != usize::MAX;
    let unmade = if is_too_long { Outcome::TooLong } else { Outcome::Missing };
    drafts.iter_mut().for_each(|(_, outcome)| *outcome = unmade);
    let result = if is_too_long { Ok(()) } else { workspace.run(run, &jobs, drafts) };

    let first_words = |number: usize| match drafts.get(number) {
        Some((draft, _)) => &draft.words[..draft.words.len().min(64)],
        None => &[],
    };
    for (number, (&job, (draft, outcome))) in jobs.iter().zip(&*drafts).enumerate() {
        if let Some(counts) = &run.plan.counts {
            counts.vocabulary().prefetch_words(first_words(number + 2), first_words(number + 1));
        }
        match outcome {
            Outcome::Missing => break,
            Outcome::Whole => add(job, Some(draft))?,
            Outcome::TooLong => add(job, None)?,
        }
    }
    result
}
