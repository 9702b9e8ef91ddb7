//! The handle through which a program uses a model.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use ngram_backoff::{AnyLanguageModel, AnyModel, AnyScratch, Mixture};
use ngram_core::{LanguageModel, Lexicon, Observer, Order, Smoothing, SmoothingOptions};
use ngram_gen::{Generator, Options, Sample, Workspace, random_seed};
use ngram_query::{AsPhrase, Count, Evaluation, Input, Markers, Next, Run, SentenceScorer};

use crate::pool::Pool;
use crate::{Result, sources};

/// A model of any kind, with the smoothing that it scores by: Kneser-Ney, until
/// [`with_smoothing`](Model::with_smoothing) chooses another.
///
/// It borrows nothing, clones are cheap, and threads can share it. Its caches go with its last clone.
#[derive(Clone)]
pub struct Model {
    language_model: AnyLanguageModel,
    caches: Arc<Caches>,
}

#[derive(Default)]
struct Caches {
    /// Every generator of the model is made from this one, and so shares its tables.
    generator: OnceLock<Generator>,
    workspaces: Pool<Workspace>,
    scorers: Pool<SentenceScorer<AnyScratch>>,
}

impl Model {
    /// Opens an `.ngm` file, an ARPA file or a KenLM binary, which are known by their content. An
    /// ARPA file is read whole; the others are memory-mapped.
    pub fn open(path: impl AsRef<Path>) -> Result<Model> {
        Model::new(AnyModel::open(path)?)
    }

    /// Reads a model from bytes, such as those of `include_bytes!`, without copying an `.ngm` file.
    pub fn from_bytes(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Model> {
        Model::new(AnyModel::from_bytes(bytes)?)
    }

    /// The weighted sum of `models`. The weights are scaled to sum to 1.
    pub fn mixture(models: &[Model], weights: &[f64]) -> Result<Model> {
        let parts = models.iter().map(|model| model.opened().clone()).collect();
        Model::new(Mixture::new(parts, weights)?)
    }

    /// Takes a model that was opened in another way, such as by [`AnyModel::open_with`].
    pub fn new(model: impl Into<AnyModel>) -> Result<Model> {
        let language_model = model.into().language_model(&Smoothing::KneserNey.into())?;
        Ok(Model { language_model, caches: Arc::default() })
    }

    /// The same model, scoring by another method or at a lower order. Generation has options of
    /// its own.
    pub fn with_smoothing(&self, options: impl Into<SmoothingOptions>) -> Result<Model> {
        let language_model = self.opened().language_model(&options.into())?;
        Ok(Model { language_model, caches: Arc::clone(&self.caches) })
    }

    /// The length of the longest n-gram that it scores by.
    pub fn order(&self) -> Order {
        self.language_model.order()
    }

    /// A sample of new text that starts with `prompt`, which may be empty. Each call gives another.
    pub fn generate(&self, prompt: &str) -> Result<String> {
        let generator = self.generator(&Options::default())?;
        Ok(self.sample(&generator, prompt, random_seed(), &())?.text)
    }

    /// A generator with these options. Making one takes about a microsecond, but the first of a
    /// KenLM trie reads the file into memory.
    pub fn generator(&self, options: &Options) -> Result<Generator> {
        if let Some(first) = self.caches.generator.get() {
            return Ok(first.with_options(options)?);
        }
        let generator = Generator::new(self.opened(), options)?;
        // If another thread came first, only this generator misses out on the shared tables.
        let _ = self.caches.generator.set(generator.clone());
        Ok(generator)
    }

    /// One sample from `generator`, in working memory that this model keeps between calls.
    pub fn sample(
        &self,
        generator: &Generator,
        prompt: &str,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<Sample> {
        let draw = |workspace: &mut _| generator.sample_with(prompt, seed, workspace, observer);
        Ok(self.caches.workspaces.lend(draw)?)
    }

    /// The base-10 logarithm of the probability of a text, or of a list of tokens, with its start
    /// and end markers.
    pub fn score(&self, text: &(impl AsPhrase + ?Sized)) -> Result<f64> {
        self.with_scorer(|scorer, model| scorer.score(model, text, Markers::BOTH))
    }

    /// The perplexity of a text: 10 to the power of minus its mean [`score`](Model::score) a token.
    pub fn perplexity(&self, text: &(impl AsPhrase + ?Sized)) -> Result<f64> {
        self.with_scorer(|scorer, model| scorer.perplexity(model, text))
    }

    /// Lends `work` a scorer, for each token's score or for a text without markers. What it returns
    /// is passed on only if the model proved sound.
    #[inline]
    pub fn with_scorer<T>(
        &self,
        work: impl FnOnce(&mut SentenceScorer<AnyScratch>, &AnyLanguageModel) -> T,
    ) -> Result<T> {
        let result = self.caches.scorers.lend(|scorer| work(scorer, &self.language_model));
        self.language_model.check()?;
        Ok(result)
    }

    /// Scores files on all cores. [`query::evaluate`](crate::query::evaluate) has the options.
    pub fn evaluate(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Evaluation> {
        let input = Input { sources: sources(inputs), options: Default::default() };
        Ok(ngram_query::evaluate(&self.language_model, input, Run::default())?)
    }

    /// The probability of one word after `context`. `<s>` may open the context, and the word `</s>`
    /// is the end marker.
    pub fn probability(&self, word: &str, context: &(impl AsPhrase + ?Sized)) -> Result<f64> {
        Ok(ngram_query::probability(&self.language_model, word, context)?)
    }

    /// The `limit` likeliest tokens after `context`.
    pub fn next(&self, context: &(impl AsPhrase + ?Sized), limit: usize) -> Result<Next<'_>> {
        self.opened().require_words("next")?;
        Ok(ngram_query::next(&self.language_model, context, false, Some(limit))?)
    }

    /// How often the corpus has `phrase`.
    pub fn count(&self, phrase: &(impl AsPhrase + ?Sized)) -> Result<Count> {
        Ok(ngram_query::count(self.counts("count")?, phrase, Markers::NONE)?)
    }

    /// The tokens that the model cuts `text` into, without markers. A list of tokens is not cut
    /// again, but spelled as the model spells them.
    pub fn tokenize(&self, text: &(impl AsPhrase + ?Sized)) -> Vec<String> {
        ngram_query::tokenize(self.opened(), text)
    }

    /// The counts, or an error which says that `job` needs them and this kind of model has none.
    pub fn counts(&self, job: &str) -> Result<&ngram_core::Model> {
        Ok(self.opened().counts(job)?)
    }

    /// The probabilities, a word at a time.
    #[inline]
    pub fn language_model(&self) -> &AnyLanguageModel {
        &self.language_model
    }

    /// What was opened: its kind, path and sizes.
    #[inline]
    pub fn opened(&self) -> &AnyModel {
        self.language_model.model()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Model");
        fields.field("path", &self.opened().path()).field("order", &self.order());
        fields.finish_non_exhaustive()
    }
}
