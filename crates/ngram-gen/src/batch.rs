//! Many samples, on several threads, in order.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ngram_core::raw::parallel::{ordered, thread_count};

use crate::engine::{Job, RETRIED_TOKENS, Run, Sink};
use crate::opening::Opening;
use crate::sample::Draft;
use crate::{Detail, Error, Generator, Sample, Workspace, sample_seed};

/// A share of the work is this many samples, or as many as might hold this many tokens.
const SHARE_SAMPLES: u64 = 1 << 10;
const SHARE_TOKENS: u64 = 1 << 20;
/// Samples of unknown length are mostly short, so a share has at least this many.
const MIN_SHARE_SAMPLES: u64 = 32;
/// The most words of a sample that are held at once, where it can be streamed.
const HELD_WORDS: u64 = 1 << 18;
/// How much more a token takes when its step is kept.
const STEP_SIZE: u64 = 16;
const _: () = assert!(HELD_WORDS / STEP_SIZE > 2 * RETRIED_TOKENS as u64);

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

/// What one thread keeps between shares.
#[derive(Default)]
pub(crate) struct Worker {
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
}

impl Generator<'_> {
    /// The samples of each prompt in turn. For samples with no prompt, pass `&[""]`.
    ///
    /// ```no_run
    /// # use ngram_gen::{Batch, Generator, Options};
    /// # let (model, options) = (ngram_core::Model::open("models/sample.ngm")?, Options::default());
    /// let batch = Batch { samples: 500, seed: 1, threads: None };
    /// let samples = Generator::new(&model, &options)?.samples(&["The", "A"], batch)?;
    /// assert!(samples[500].text.starts_with('A'));
    /// # Ok::<(), ngram_gen::Error>(())
    /// ```
    pub fn samples(
        &self,
        prompts: &[impl AsRef<str> + Sync],
        batch: Batch,
    ) -> Result<Vec<Sample>, Error> {
        let mut all = Vec::new();
        self.run_shares(
            &Request { prompts, batch, first: 0, held_words: usize::MAX },
            &mut Vec::new(),
            |samples: &mut Vec<Sample>, job, draft| {
                samples.extend(draft.map(|draft| self.complete(job, draft)))
            },
            |samples| {
                all.extend(samples);
                Ok(())
            },
        )?;
        Ok(all)
    }

    /// The most words of a sample to hold at once when streaming.
    pub(crate) fn held_words(&self) -> usize {
        match self.plan.limits.max_chars {
            Some(_) => usize::MAX,
            None => (HELD_WORDS / self.token_size()) as usize,
        }
    }

    fn token_size(&self) -> u64 {
        if self.plan.detail == Detail::Steps { STEP_SIZE } else { 1 }
    }

    /// Passes each sample to `add`, on a working thread, with no draft if it is too long to hold.
    /// What that makes of each share goes to `consume` in order, up to the first sample that fails.
    pub(crate) fn run_shares<P: AsRef<str> + Sync, T: Default + Send>(
        &self,
        request: &Request<'_, P>,
        workers: &mut Vec<Worker>,
        add: impl Fn(&mut T, Job<'_>, Option<&Draft>) + Sync,
        mut consume: impl FnMut(T) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let total = request.batch.samples.saturating_mul(request.prompts.len() as u64);
        let wanted = request.batch.threads;
        // Counting the cores takes longer than a few samples do.
        let threads = if total > 1 { thread_count(wanted) } else { 1 };
        let threads = self.shares(total).take(threads).count();
        if workers.len() < threads {
            workers.resize_with(threads, Worker::default);
        }
        let failed = AtomicBool::new(false);
        let cancelled = || failed.load(Relaxed) || (self.cancelled)();
        let run = Run { cancelled: &cancelled, ..self.run(request.held_words) };
        ordered(
            self.shares(total),
            &mut workers[..threads],
            2 * threads,
            |worker, numbers| {
                let mut made = T::default();
                let outcome = self.run_share(&run, request, numbers, worker, |job, draft| {
                    add(&mut made, job, draft)
                });
                Ok((made, outcome))
            },
            |(made, outcome)| {
                consume(made).and(outcome).inspect_err(|_| failed.store(true, Relaxed))
            },
        )
    }

    /// Shares start small and grow, so that the first sample, or the first failure, comes at once.
    fn shares(&self, total: u64) -> impl Iterator<Item = Range<u64>> + Send + use<> {
        let limits = self.plan.limits;
        let fitting = SHARE_TOKENS / self.token_size() / limits.max_tokens.max(1);
        let fewest = if limits.crosses_units { 1 } else { MIN_SHARE_SAMPLES };
        let most =
            if self.plan.phrase.is_empty() { fitting.clamp(fewest, SHARE_SAMPLES) } else { 4 };
        let mut start = 0;
        std::iter::from_fn(move || {
            let size = most.min(start.max(1)).min(total - start);
            start += size;
            (size > 0).then_some(start - size..start)
        })
    }

    fn run_share<P: AsRef<str>>(
        &self,
        run: &Run<'_>,
        request: &Request<'_, P>,
        numbers: Range<u64>,
        worker: &mut Worker,
        mut add: impl FnMut(Job<'_>, Option<&Draft>),
    ) -> Result<(), Error> {
        if (run.cancelled)() {
            return Err(Error::Cancelled);
        }
        let Batch { samples, seed, .. } = request.batch;
        let first_prompt = (numbers.start / samples) as usize;
        let prompts = &request.prompts[first_prompt..=((numbers.end - 1) / samples) as usize];
        let openings: Vec<_> =
            prompts.iter().map(|prompt| Opening::new(&self.plan, prompt.as_ref())).collect();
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
        let is_too_long =
            limits.crosses_units && limits.max_tokens > request.held_words as u64 / 2 - 1;
        let unmade = if is_too_long { Outcome::TooLong } else { Outcome::Missing };
        drafts.iter_mut().for_each(|(_, outcome)| *outcome = unmade);
        let result = if is_too_long { Ok(()) } else { workspace.run(run, &jobs, drafts) };
        let vocabulary = run.plan.model.vocabulary();
        let words = |number: usize| {
            drafts
                .get(number)
                .map_or(&[][..], |(draft, _)| &draft.words[..draft.words.len().min(64)])
        };
        for (number, (&job, (draft, outcome))) in jobs.iter().zip(&*drafts).enumerate() {
            vocabulary.prefetch_words(words(number + 2), words(number + 1));
            match outcome {
                Outcome::Missing => break,
                Outcome::Whole => add(job, Some(draft)),
                Outcome::TooLong => add(job, None),
            }
        }
        result
    }
}
