//! A long sample of many units, drawn as if each unit were a sample, so that it fills the lanes.
//!
//! Invariant: the text is the one that a single lane would draw. Each unit has random numbers of its
//! own, and the options that tie one unit to another are left to the single lane.

use ngram_core::{Smoothing, WordId};

use crate::engine::{Engine, Job, RETRIED_TOKENS, Run, Sink};
use crate::exact::Exact;
use crate::plan::{Limits, Plan};
use crate::random::unit_seed;
use crate::sample::Draft;
use crate::{Detail, Error};

/// The most units drawn at once.
const UNITS: u64 = 1 << 10;
/// Shorter samples, or those of fewer units, gain nothing.
const MIN_TOKENS: u64 = 1 << 10;
const MIN_UNITS: u64 = 16;

/// Whether the samples of `plan` are long, and their units independent.
pub(crate) fn serves(plan: &Plan<'_>) -> bool {
    let Limits { crosses_units, min_tokens, max_tokens, max_copy, .. } = plan.limits;
    crosses_units
        && max_tokens >= MIN_TOKENS.max(usual_length(plan).saturating_mul(MIN_UNITS))
        && usual_length(plan) < RETRIED_TOKENS as u64 / 8
        && (min_tokens, max_copy, plan.detail) == (0, None, Detail::Text)
        && plan.phrase.is_empty()
        && plan.estimator.smoothing() != Smoothing::None
}

fn usual_length(plan: &Plan<'_>) -> u64 {
    plan.model.tokens() / plan.model.units()
}

/// Makes the sample of `job`, which `sink` knows as `number`.
pub(crate) fn run(
    run: &Run<'_>,
    (number, job): (usize, Job<'_>),
    (engine, exact): (&mut Engine, &mut Exact),
    sink: &mut dyn Sink,
) -> Result<(), Error> {
    let mut whole = Whole {
        draft: Draft::default(),
        left: run.plan.limits.max_tokens,
        number,
        piece_words: run.piece_words,
        sink,
    };
    let (mut units, mut jobs, mut next) = (Vec::new(), Vec::new(), 0);
    while whole.left > 0 {
        let wanted = (whole.left / usual_length(run.plan) + 1).min(UNITS);
        jobs.clear();
        jobs.extend((next..next + wanted).map(|unit| match unit {
            0 => job,
            _ => Job { opening: run.blank, seed: unit_seed(job.seed, 0, unit) },
        }));
        next += wanted;
        units.resize_with(jobs.len(), Draft::default);
        let plan = one_unit(run.plan, whole.left.min(RETRIED_TOKENS as u64));
        engine.run(
            &Run { plan: &plan, piece_words: usize::MAX, ..*run },
            &jobs,
            exact,
            &mut Units(&mut units),
        )?;
        for (job, unit) in jobs.iter().zip(&units) {
            if whole.left == 0 {
                break;
            } else if unit.words.last() == Some(&WordId::END) {
                whole.append(unit)?;
            } else {
                // It was cut, and may go on for ever: it is drawn again, in pieces.
                let plan = one_unit(run.plan, whole.left);
                let alone = Run { plan: &plan, piece_words: 2 * RETRIED_TOKENS, ..*run };
                engine.run(&alone, &[*job], exact, &mut |piece: &mut Draft| whole.append(piece))?;
            }
        }
    }
    whole.sink.finish(number, &mut whole.draft)
}

fn one_unit<'a>(plan: &Plan<'a>, max_tokens: u64) -> Plan<'a> {
    Plan { limits: Limits { crosses_units: false, max_tokens, ..plan.limits }, ..plan.clone() }
}

/// The sample so far.
struct Whole<'s> {
    draft: Draft,
    /// The tokens that it still lacks.
    left: u64,
    number: usize,
    piece_words: usize,
    sink: &'s mut dyn Sink,
}

impl Whole<'_> {
    fn append(&mut self, part: &Draft) -> Result<(), Error> {
        let tokens = part.words.len() - usize::from(part.words.last() == Some(&WordId::END));
        let taken = if (tokens as u64) < self.left { part.words.len() } else { self.left as usize };
        self.draft.words.extend(&part.words[..taken]);
        self.left = self.left.saturating_sub(tokens as u64);
        if self.left > 0 && self.draft.words.len() >= self.piece_words {
            self.sink.piece(self.number, &mut self.draft)?;
            self.draft.clear_piece();
        }
        Ok(())
    }
}

/// Keeps each unit under its job's number.
struct Units<'u>(&'u mut [Draft]);

impl Sink for Units<'_> {
    fn finish(&mut self, job: usize, draft: &mut Draft) -> Result<(), Error> {
        std::mem::swap(&mut self.0[job], draft);
        Ok(())
    }

    fn piece(&mut self, _: usize, _: &mut Draft) -> Result<bool, Error> {
        unreachable!("units are drawn whole")
    }
}
