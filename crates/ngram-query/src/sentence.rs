//! Scoring strings, each as one unit, with the meanings of the `kenlm` Python module.

use ngram_core::text::{TextSettings, Token, TokenSink, Tokenizer};
use ngram_core::{Estimator, LanguageModel, Model, Score, Scorer, Vocabulary, WordId};
use serde::Serialize;

use crate::likelihood::{Adder, Sums, log10};
use crate::phrase::push_ids;
use crate::{Error, Markers, Run};

/// One token of a string, as kenlm's `full_scores` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FullScore {
    /// The logarithm of its probability.
    pub log10_probability: f64,
    /// The length of the longest n-gram of the model that ends with it; at least 1.
    pub ngram_length: usize,
    /// Whether the model lacks it.
    pub is_unknown: bool,
}

/// Working memory for scoring strings. Keep one for each thread: it serves any model, and once its
/// buffers have grown a call allocates nothing.
///
/// ```no_run
/// use ngram_core::{Estimator, LanguageModel, Model, Smoothing};
/// use ngram_query::{Markers, SentenceScorer};
///
/// let model = Model::open("models/sample.ngm")?;
/// let estimator = Estimator::new(&model, Smoothing::KneserNey, None, None)?;
/// let mut scorer = SentenceScorer::default();
/// for sentence in ["The river rose.", "Rose river the."] {
///     println!("{}", scorer.score(&estimator, sentence, Markers::BOTH));
/// }
/// # Ok::<(), ngram_core::Error>(())
/// ```
pub struct SentenceScorer {
    tokenizer: Tokenizer,
    ids: Vec<WordId>,
    scorer: Scorer,
    scores: Vec<Score>,
}

impl Default for SentenceScorer {
    fn default() -> Self {
        let tokenizer = Tokenizer::new(TextSettings::default());
        SentenceScorer { tokenizer, ids: Vec::new(), scorer: Scorer::default(), scores: Vec::new() }
    }
}

impl SentenceScorer {
    /// The base-10 logarithm of the probability of `sentence`.
    pub fn score(&mut self, estimator: &Estimator<'_>, sentence: &str, markers: Markers) -> f64 {
        self.sums(estimator, sentence, markers).log10_probability()
    }

    /// The perplexity of `sentence` as a whole unit, its end marker included.
    pub fn perplexity(&mut self, estimator: &Estimator<'_>, sentence: &str) -> f64 {
        self.sums(estimator, sentence, Markers::BOTH).evaluation().perplexity
    }

    /// A score for each token of `sentence`, and for the end marker if there is one.
    pub fn full_scores<'a>(
        &'a mut self,
        estimator: &Estimator<'_>,
        sentence: &str,
        markers: Markers,
    ) -> impl ExactSizeIterator<Item = FullScore> + use<'a> {
        let unknown = estimator.model().vocabulary().unknown();
        self.ids.clear();
        self.append(estimator.model(), sentence, markers);
        self.scores.clear();
        self.scorer.score(estimator, &self.ids, &mut self.scores);
        let scored = self.ids.iter().zip(&self.scores);
        scored.skip(markers.start.into()).map(move |(&id, score)| FullScore {
            log10_probability: log10(score.probability()),
            ngram_length: score.matched.max(1).into(),
            is_unknown: id == unknown,
        })
    }

    fn append(&mut self, model: &Model, sentence: &str, markers: Markers) {
        if self.tokenizer.settings() != model.settings().text.settings() {
            self.tokenizer = model.tokenizer();
        }
        push_ids(model, &mut self.tokenizer, sentence, markers, &mut self.ids);
    }

    fn sums(&mut self, estimator: &Estimator<'_>, sentence: &str, markers: Markers) -> Sums {
        self.ids.clear();
        self.append(estimator.model(), sentence, markers);
        let mut adder = Adder::new(estimator.model().vocabulary());
        estimator.score_each(&mut self.scorer, &self.ids, |id, score| {
            adder.add(id, score.probability())
        });
        adder.take()
    }

    fn score_group(
        &mut self,
        estimator: &Estimator<'_>,
        group: &[impl AsRef<str>],
        markers: Markers,
    ) -> Vec<f64> {
        let sentences = group.iter().map(AsRef::as_ref);
        // Only a start marker keeps a sentence from being the history of the next.
        if !markers.start {
            return sentences.map(|sentence| self.score(estimator, sentence, markers)).collect();
        }
        let vocabulary = estimator.model().vocabulary();
        self.ids.clear();
        sentences.for_each(|sentence| self.append(estimator.model(), sentence, markers));
        // Each start marker ends the sentence before it.
        self.ids.push(vocabulary.start());
        let (mut adder, mut scores) = (Adder::new(vocabulary), Vec::with_capacity(group.len() + 1));
        estimator.score_each(&mut self.scorer, &self.ids, |id, score| {
            match id == vocabulary.start() {
                true => scores.push(adder.take().log10_probability()),
                false => adder.add(id, score.probability()),
            }
        });
        scores.remove(0);
        scores
    }
}

/// [`SentenceScorer::score`] of each of `sentences`, on all threads.
pub fn score_sentences(
    estimator: &Estimator<'_>,
    sentences: &[impl AsRef<str> + Sync],
    markers: Markers,
    run: Run<'_>,
) -> Result<Vec<f64>, Error> {
    const GROUP_BYTES: usize = 32 << 10;
    let mut bytes = 0;
    let groups: Vec<_> = sentences
        .split_inclusive(|sentence| {
            bytes = if bytes < GROUP_BYTES { bytes } else { 0 } + sentence.as_ref().len() + 1;
            bytes >= GROUP_BYTES
        })
        .collect();
    let mut all = Vec::with_capacity(sentences.len());
    run.in_order(
        groups.into_iter(),
        |scorer: &mut SentenceScorer, group| Ok(scorer.score_group(estimator, group, markers)),
        |scores| {
            all.extend(scores);
            Ok(())
        },
    )?;
    Ok(all)
}

/// Whether the model's tokenizer makes one word of `word`, and the model has it.
pub fn has_word(model: &Model, word: &str) -> bool {
    let mut sink = OneWord { vocabulary: model.vocabulary(), is_word: None };
    model.tokenizer().phrase(word, &mut sink);
    sink.is_word == Some(true)
}

struct OneWord<'m> {
    vocabulary: &'m Vocabulary,
    /// `None` before the first token.
    is_word: Option<bool>,
}

impl TokenSink for OneWord<'_> {
    #[inline]
    fn token(&mut self, token: Token<'_>) {
        let is_first = self.is_word.is_none();
        self.is_word =
            Some(is_first && self.vocabulary.id(token.as_str()) != self.vocabulary.unknown());
    }

    fn end_unit(&mut self) {}
}
