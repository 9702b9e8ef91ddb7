//! Single samples at nearly the speed of a batch.
//!
//! One sample waits for memory at each token, while many in lanes overlap their waits. So when
//! calls follow a pattern, the samples of the next calls are made with this one. A window is never
//! longer than the streak before it, so no more samples are wasted than were used.

use std::process;

use crate::engine::{Job, Sink};
use crate::opening::Opening;
use crate::sample::Draft;
use crate::{Error, Generator, Options, Sample, Workspace, random_seed, sample_seed};

/// A window holds at most this many samples, and about this many tokens.
const WINDOW_SAMPLES: usize = 512;
const WINDOW_TOKENS: usize = 1 << 14;

/// A [`Workspace`] for a caller that takes samples one by one. It works ahead while calls repeat
/// their model, options and prompt, unseeded or with consecutive seeds, and never changes a result.
///
/// ```no_run
/// # use ngram_gen::{Generator, Options, ReadAhead};
/// # let (model, options) = (ngram_core::Model::open("models/sample.ngm")?, Options::default());
/// let (generator, mut ahead) = (Generator::new(&model, &options)?, ReadAhead::default());
/// for seed in 0..1000 {
///     println!("{}", ahead.sample(&generator, "", Some(seed))?.text);
/// }
/// # Ok::<(), ngram_gen::Error>(())
/// ```
#[derive(Default)]
pub struct ReadAhead {
    workspace: Workspace,
    /// The [`instance`](ngram_core::Model::instance) of the last call's model.
    model: u64,
    options: Options,
    prompt: String,
    expected: Option<Seeding>,
    /// How many calls in a row have kept to the pattern.
    streak: usize,
    /// The mean length of the last window's samples.
    mean_tokens: usize,
    last_seed: u64,
    /// The samples of the next calls, last first.
    waiting: Vec<Sample>,
}

#[derive(Clone, Copy, PartialEq)]
enum Seeding {
    Given(u64),
    /// With the id of the process, since a forked child must not repeat its parent's samples.
    Random(u32),
}

impl ReadAhead {
    /// What [`Generator::sample`] gives for `seed`, or for a random seed.
    pub fn sample(
        &mut self,
        generator: &Generator<'_>,
        prompt: &str,
        seed: Option<u64>,
    ) -> Result<Sample, Error> {
        self.follow(generator, prompt, seed);
        if let Some(sample) = self.waiting.pop() {
            return Ok(sample);
        }
        let fitting = (WINDOW_TOKENS / (self.mean_tokens + 1)).clamp(1, WINDOW_SAMPLES);
        // The search for a phrase's place runs in one lane, so there would be nothing to gain.
        let size = if generator.plan.phrase.is_empty() { self.streak.min(fitting) } else { 1 };
        let made = self.make_window(generator, prompt, seed, size);
        if made.is_err() {
            self.expected = None;
        }
        match (made, self.waiting.pop()) {
            // A later sample's failure is for its own call to report.
            (Ok(()) | Err(Error::Unmet(_) | Error::Model(_)), Some(sample)) => Ok(sample),
            (made, _) => Err(made.expect_err("a run without an error finishes every job")),
        }
    }

    /// After a call that failed or was cancelled, the seed that it had.
    pub fn last_seed(&self) -> u64 {
        self.last_seed
    }

    /// Notes a call, and drops what is waiting unless it is the expected one.
    fn follow(&mut self, generator: &Generator<'_>, prompt: &str, seed: Option<u64>) {
        let (model, options) = (generator.plan.model.instance(), generator.plan.options);
        let seeding = seed.map_or_else(|| Seeding::Random(process::id()), Seeding::Given);
        if self.expected != Some(seeding)
            || (self.model, &self.options, &*self.prompt) != (model, options, prompt)
        {
            (self.model, self.streak) = (model, 0);
            self.options.clone_from(options);
            prompt.clone_into(&mut self.prompt);
            self.waiting.clear();
        }
        self.streak += 1;
        self.expected = Some(seed.map_or(seeding, |seed| Seeding::Given(seed.wrapping_add(1))));
    }

    /// Fills `waiting` with `size` samples, or with those before the first that fails.
    fn make_window(
        &mut self,
        generator: &Generator<'_>,
        prompt: &str,
        seed: Option<u64>,
        size: usize,
    ) -> Result<(), Error> {
        let prompted = (!prompt.is_empty()).then(|| Opening::new(&generator.plan, prompt));
        let opening = prompted.as_ref().unwrap_or(&generator.blank);
        let first = seed.unwrap_or_else(random_seed);
        self.last_seed = first;
        let seed_of = if seed.is_some() { u64::wrapping_add } else { sample_seed };
        let jobs: Vec<_> =
            (0..size as u64).map(|number| Job { opening, seed: seed_of(first, number) }).collect();
        let mut window = Window { generator, jobs: &jobs, samples: vec![None; size] };
        let outcome = self.workspace.run(&generator.run(usize::MAX), &jobs, &mut window);
        self.waiting.extend(window.samples.into_iter().map_while(|sample| sample));
        self.waiting.reverse();
        let tokens: usize = self.waiting.iter().map(|sample| sample.tokens.len()).sum();
        // Each sample holds a copy of the prompt.
        self.mean_tokens = tokens / size + prompt.len() / 8;
        outcome
    }
}

struct Window<'a> {
    generator: &'a Generator<'a>,
    jobs: &'a [Job<'a>],
    samples: Vec<Option<Sample>>,
}

impl Sink for Window<'_> {
    fn finish(&mut self, job: usize, draft: &mut Draft) -> Result<(), Error> {
        self.samples[job] = Some(self.generator.complete(self.jobs[job], draft));
        Ok(())
    }

    fn piece(&mut self, _: usize, _: &mut Draft) -> Result<bool, Error> {
        unreachable!("a window's samples are held whole")
    }
}
