//! The plain sampler: list the next token's distribution, reshape it, and draw.
//!
//! It needs nothing but a [`LanguageModel`], so it serves every kind of model and every smoothing
//! method. A step takes time in proportion to the tokens listed. For most methods on counts,
//! [`lockstep`](crate::lockstep) draws from the same distributions without listing them, as
//! [`backing_off`] does for stored probabilities.

use std::sync::Arc;

use ngram_core::{Estimator, LanguageModel, Lexicon, Model, Smoothing, WordId};

use crate::cache::{Cached, Key, Kind};
use crate::copying::CorpusMatch;
use crate::error::check_spare_memory;
use crate::opening::follow;
use crate::plan::Plan;
use crate::run::{Job, Run, Sink};
use crate::sample_builder::{Next, SampleBuilder, Status, Task};
use crate::schedule::RejectReason;
use crate::{Detail, Error, Step, backing_off, blend};

/// Makes the sample of `job`, which `sink` knows by the index `number`.
pub(crate) fn sample(
    run: &Run<'_>,
    number: usize,
    job: Job<'_>,
    sink: &mut dyn Sink,
) -> Result<(), Error> {
    let task = Task { run, opening: job.opening };
    let mut nested = |run: &Run<'_>, job: Job<'_>, sink: &mut dyn Sink| sample(run, 0, job, sink);
    let mut builder = SampleBuilder::new(run.blank);
    let mut status = builder.assign(run.plan, number, job.seed);
    loop {
        run.observer.check()?;
        status = match builder.settle(status, task, &mut nested, sink)? {
            Next::Draw | Next::DrawFromNewHistory => step(task, &mut builder)?,
            Next::Finished => return Ok(()),
            Next::Unmet => return Err(run.plan.unmet(job.opening.prompt)),
        };
    }
}

/// Draws one token, unless a phrase that the sample must hold decides it.
fn step(task: Task<'_>, builder: &mut SampleBuilder) -> Result<Status, Error> {
    let plan = task.run.plan;
    let history = builder.history(task, builder.longest_context);
    let barred = Barred::after(plan, builder);
    let unlisted = backing_off::model_of(plan).and_then(|model| {
        let allows = |word| barred.allows(plan, word);
        backing_off::draw(plan, model, &history, &mut builder.random, allows)
    });
    let needs_list = unlisted.is_none() || plan.detail > Detail::Text;
    let candidates =
        needs_list.then(|| cached_candidates(plan, builder, &history, &barred)).transpose()?;
    if candidates.as_ref().is_some_and(|candidates| candidates.is_unseen) {
        match builder.unseen_context_status(plan) {
            Status::Going => {}
            status => return Ok(status),
        }
    }
    let drawn = builder
        .forced_token()
        .or(unlisted)
        .or_else(|| candidates.as_ref()?.draw(builder.random.fraction()));
    let Some(word) = drawn.filter(|&word| barred.allows(plan, word)) else {
        return Ok(Status::Failed(RejectReason::DeadEnd));
    };

    let find_in = |corpus: &Model, history: &[WordId]| {
        let suffixes = follow(plan, corpus, corpus.order(), history);
        CorpusMatch::after(corpus, &suffixes, plan.id_in(corpus, word))
    };
    let unit = builder.history(task, plan.followed_order.get() - 1);
    let matches: Vec<CorpusMatch> =
        plan.uncopied_corpora().iter().map(|corpus| find_in(corpus, &unit)).collect();
    if let Some(candidates) = candidates.filter(|_| plan.detail > Detail::Text) {
        let found = plan.counts.as_ref().map(|counts| find_in(counts, &history));
        builder.draft.steps.push(Step {
            token: word,
            order: plan.model.step(&plan.model.state_after(&history), word).0.matched.into(),
            count: found.map(|found| found.count),
            context_count: found.map(|found| found.context_count),
            probability: candidates.probability(word),
        });
    }
    Ok(builder.push(plan, word, |corpus| matches[corpus]))
}

/// The tokens that may come next, with their weights.
struct Candidates {
    tokens: Vec<(WordId, f64)>,
    /// For each token, its weight and those of all before it.
    running_sums: Vec<f64>,
    /// The method gives no token any chance after the full history.
    is_unseen: bool,
}

impl Candidates {
    /// `distribution` lists the probabilities after a history, as [`LanguageModel::distribution`].
    fn new(
        plan: &Plan,
        history: &[WordId],
        barred: &Barred,
        distribution: impl Fn(&[WordId], &mut Vec<(WordId, f64)>),
    ) -> Candidates {
        // 1. List the tokens, and remove the barred ones. If none is left, try a shorter context.
        let mut tokens = Vec::new();
        let mut is_unseen = false;
        for dropped in 0..=history.len() {
            distribution(&history[dropped..], &mut tokens);
            is_unseen |= tokens.is_empty() && plan.needs_full_context;
            tokens.retain(|&(word, _)| barred.allows(plan, word));
            if !tokens.is_empty() {
                break;
            }
        }
        // 2. Apply the temperature, top-k and top-p.
        plan.shape.apply(&mut tokens);
        tokens.shrink_to_fit();
        // 3. Lay the weights end to end.
        let mut sum = 0.0;
        let running_sums = tokens.iter().map(|&(_, weight)| {
            sum += weight;
            sum
        });
        Candidates { running_sums: running_sums.collect(), tokens, is_unseen }
    }

    /// The token that lies at `fraction` of the total weight.
    fn draw(&self, fraction: f64) -> Option<WordId> {
        let (total, earlier_sums) = self.running_sums.split_last()?;
        let index = earlier_sums.partition_point(|&sum| sum <= fraction * total);
        Some(self.tokens[index].0)
    }

    fn probability(&self, word: WordId) -> f64 {
        match (self.tokens.iter().find(|token| token.0 == word), self.running_sums.last()) {
            (Some((_, weight)), Some(total)) if !self.is_unseen => weight / total,
            _ => 0.0,
        }
    }
}

/// What may not come next. The unknown word never may.
struct Barred {
    end: bool,
    /// In order, the words that `max_copy` bars: those that follow the last K in the corpus.
    copying: Vec<WordId>,
}

impl Barred {
    fn after(plan: &Plan, builder: &SampleBuilder) -> Barred {
        let mut copying = Vec::new();
        if let (Some(max_copy), Some(counts)) = (plan.max_copy, &plan.counts) {
            let run = follow(plan, counts, counts.order(), &builder.last_generated(max_copy));
            let followers =
                run.contexts().get(max_copy).map(|run| run.children).unwrap_or_default();
            let word = |child| counts.last_word(run.contexts(), max_copy, child);
            copying.extend(followers.iter().map(word));
        }
        Barred { end: builder.is_end_barred(plan), copying }
    }

    fn allows(&self, plan: &Plan, word: WordId) -> bool {
        match word {
            WordId::END => !self.end,
            _ => plan.model.is_word(word) && self.copying.binary_search(&word).is_err(),
        }
    }
}

/// The candidates for the next token of `builder`, after `history`.
///
/// Those after one or two tokens are cached. They are the longest lists, and every attempt at a
/// sample begins with them.
fn cached_candidates(
    plan: &Plan,
    builder: &SampleBuilder,
    history: &[WordId],
    barred: &Barred,
) -> Result<Arc<Candidates>, Error> {
    let opener = blend::opener(plan, builder);
    let counts = plan.counts.as_ref().filter(|_| builder.opens_by_frequency(plan, history.len()));
    let make = || {
        let unsmoothed = |counts| Estimator::new(counts, Smoothing::Fallback, None, None);
        let frequencies = counts.map(unsmoothed).transpose()?;
        let listed = plan.model.words() as usize + plan.model.extra_words() as usize;
        check_spare_memory(listed * 64)?;
        let distribution = |history: &[WordId], out: &mut Vec<(WordId, f64)>| {
            if let Some(frequencies) = &frequencies {
                frequencies.distribution(&frequencies.empty(), out);
            } else if blend::shares_by_context(plan) {
                blend::distribution(&plan.model, history, opener, out);
            } else {
                plan.model.distribution(&plan.model.state_after(history), out);
            }
        };
        Ok(Candidates::new(plan, history, barred, distribution))
    };
    if history.len() > 2 || !barred.copying.is_empty() {
        return make().map(Arc::new);
    }
    let packed_history = history.iter().fold(0, |packed, word| packed << 32 | u64::from(word.0));
    let opener = opener.map_or(0, |part| part as u64 + 1);
    let flags = u64::from(counts.is_some()) << 1 | u64::from(barred.end);
    let details = opener << 4 | (history.len() as u64) << 2 | flags;
    let key = Key::new(Kind::Candidates, plan.digests.shaped, details, packed_history);
    plan.caches.distributions.get_or_make(key, make)
}

impl Cached for Candidates {
    fn bytes(&self) -> usize {
        size_of_val(&self.tokens[..]) + size_of_val(&self.running_sums[..])
    }
}
