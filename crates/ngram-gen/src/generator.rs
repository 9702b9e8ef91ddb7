//! A model with options: the library's way in.

use std::fmt;
use std::sync::Arc;

use ngram_backoff::{AnyModel, Kind, Mixture};
use ngram_core::text::Tokens;
use ngram_core::text::option_name::option_with;
use ngram_core::{Model, Observer};

use crate::lockstep::{self, Engine};
use crate::opening::Opening;
use crate::plan::{Caches, Plan};
use crate::run::{Job, Run, Sink};
use crate::sample::{Draft, write_text};
use crate::{Detail, Error, Options, Sample, plain};

/// A sample that must be longer than this is not quick.
const QUICK_TOKENS: u64 = 1 << 12;

/// Samples from one model with one set of options. It owns its model, and threads can share it.
///
/// It caches what it works out, and never changes a result by that. Its clones, and those that
/// [`with_options`](Generator::with_options) makes, share the caches, which go with the last of
/// them. `docs/generation.md` gives their bounds.
#[derive(Clone)]
pub struct Generator {
    pub(crate) plan: Plan,
    /// How a sample opens with no prompt.
    pub(crate) blank: Opening<'static>,
}

/// One thread's buffers. It serves any generator, and saves allocating them for each sample.
#[derive(Default)]
pub struct Workspace {
    engine: Engine,
}

impl Workspace {
    /// Makes a sample for each job, with whichever sampler suits the plan.
    pub(crate) fn run(
        &mut self,
        run: &Run<'_>,
        jobs: &[Job<'_>],
        sink: &mut dyn Sink,
    ) -> Result<(), Error> {
        match lockstep::estimator_of(run.plan) {
            Some(estimator) => self.engine.run(run, estimator, jobs, sink),
            None => (0..jobs.len()).try_for_each(|job| plain::sample(run, job, jobs[job], sink)),
        }
    }
}

impl Generator {
    /// Checks the options against each other and the model, which may be a
    /// [`Model`] or an [`AnyModel`], or a reference to either.
    ///
    /// It takes microseconds, except for a KenLM trie, which is read into memory.
    pub fn new(model: impl Into<AnyModel>, options: &Options) -> Result<Generator, Error> {
        let model = forward(&model.into())?;
        Generator::with_caches(&model, Arc::new(Caches::new(&model)), options)
    }

    /// A generator of the same model that shares this one's caches. It takes about a microsecond.
    pub fn with_options(&self, options: &Options) -> Result<Generator, Error> {
        Generator::with_caches(self.model(), self.plan.caches.clone(), options)
    }

    fn with_caches(
        model: &AnyModel,
        caches: Arc<Caches>,
        options: &Options,
    ) -> Result<Generator, Error> {
        let plan = Plan::new(model, caches, options)?;
        Ok(Generator { blank: Opening::new(&plan, ""), plan })
    }

    /// The model, in the form that is drawn from. Its [`Lexicon::word`](ngram_core::Lexicon::word) spells a sample's tokens.
    pub fn model(&self) -> &AnyModel {
        self.plan.model.model()
    }

    /// The options.
    pub fn options(&self) -> &Options {
        &self.plan.options
    }

    /// What to tell a user, once, when a sample [is a copy](Sample::is_copy).
    pub fn copy_note(&self) -> String {
        let is_list_of_words = |corpus: &Model| corpus.tokens() <= 2 * corpus.units();
        if self.plan.text_rules.tokens != Tokens::Chars
            && self.plan.corpora.iter().all(is_list_of_words)
        {
            let remedy = option_with("tokens", "chars");
            return format!(
                "the corpus is a list of words, so samples copy it: to invent words, build the \
                 model with {remedy}"
            );
        }
        "the corpus has too little text for new samples here, so some of them copy it".into()
    }

    /// Whether one sample is likely to take less than a millisecond, even with empty caches.
    pub fn is_quick(&self) -> bool {
        let options = self.options();
        lockstep::draws_from_counts(&self.plan)
            && !self.plan.has_phrase()
            && options.length.max(options.min_length) < Some(QUICK_TOKENS)
    }

    /// One sample, on this thread. The prompt may be empty. For many, [`Generator::samples`] is
    /// faster even on one thread.
    pub fn sample(
        &self,
        prompt: &str,
        seed: u64,
        workspace: &mut Workspace,
    ) -> Result<Sample, Error> {
        self.sample_with(prompt, seed, workspace, &())
    }

    /// As [`Generator::sample`]. `observer` is asked whether to stop every few thousand tokens, and
    /// after it has been told of [`Stage::Decoding`](ngram_core::Stage::Decoding).
    pub fn sample_with(
        &self,
        prompt: &str,
        seed: u64,
        workspace: &mut Workspace,
        observer: &dyn Observer,
    ) -> Result<Sample, Error> {
        let prompted = (!prompt.is_empty()).then(|| Opening::new(&self.plan, prompt));
        let job = Job { opening: prompted.as_ref().unwrap_or(&self.blank), seed };
        let mut sample = Sample::default();
        workspace.run(&self.run(observer, usize::MAX), &[job], &mut |draft: &mut Draft| {
            sample = self.complete(job, draft)?;
            Ok(())
        })?;
        self.plan.check_model()?;
        Ok(sample)
    }

    pub(crate) fn run<'a>(&'a self, observer: &'a dyn Observer, piece_words: usize) -> Run<'a> {
        Run { plan: &self.plan, blank: &self.blank, observer, piece_words, seen: None }
    }

    /// The prompt of `job`, and then the text of `draft`.
    pub(crate) fn text(&self, job: Job<'_>, draft: &Draft) -> Result<String, Error> {
        let mut text = String::new();
        text.try_reserve(job.opening.prompt.len() + draft.words.len() * 8)?;
        text.push_str(job.opening.prompt);
        write_text(&self.plan, &draft.words, &mut job.opening.joiner.clone(), &mut text)?;
        Ok(text)
    }

    pub(crate) fn complete(&self, job: Job<'_>, draft: &Draft) -> Result<Sample, Error> {
        let detail = self.plan.detail;
        let mut sample = Sample {
            text: self.text(job, draft)?,
            log10_probability: (detail > Detail::Text).then(|| draft.add_log10_probability(0.0)),
            seed: job.seed,
            is_copy: draft.is_copy,
            ..Sample::default()
        };
        sample.tokens.try_reserve_exact(draft.words.len())?;
        sample.tokens.extend(draft.tokens());
        if detail == Detail::Steps {
            sample.steps.try_reserve_exact(draft.steps.len())?;
            sample.steps.extend(&draft.steps);
        }
        Ok(sample)
    }
}

/// [`AnyModel::forward`], for the parts of a mixture too.
fn forward(model: &AnyModel) -> Result<AnyModel, ngram_backoff::Error> {
    let is_trie = |part: &AnyModel| part.kind() == Kind::KenLmTrie;
    match model {
        AnyModel::Mixture(mixture) if mixture.parts().iter().any(is_trie) => {
            let parts = mixture.parts().iter().map(forward).collect::<Result<_, _>>()?;
            Ok(Mixture::new(parts, mixture.weights())?.into())
        }
        _ => model.forward(&()),
    }
}

impl fmt::Debug for Generator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Generator");
        fields.field("path", &self.model().path()).field("options", self.options());
        fields.finish_non_exhaustive()
    }
}
