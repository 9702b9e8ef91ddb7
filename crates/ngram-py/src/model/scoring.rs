//! The calls that score strings and files.

use ngramkit::backoff::{AnyLanguageModel, AnyScratch};
use ngramkit::query::{self, Evaluation, Input, Markers, Per, Run, ScoredRow, SentenceScorer};
use ngramkit::{Lexicon, Smoothing};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};
use serde::{Serialize, Serializer};

use super::{Model, sized};
use crate::arguments::{Any, truth};
use crate::errors::Raise;
use crate::interrupt::interruptible;
use crate::keywords::{Given, Keywords};
use crate::phrase::{GivenPhrase, with_phrases};
use crate::reading::Reading;

#[pymethods]
impl Model {
    /// Return the log10 probability of a string, or of a list of tokens.
    ///
    /// If the model's unit is the sentence, a string is cut into sentences. `bos` puts a
    /// start marker before it, and `eos` scores an end marker after it. The default
    /// smoothing is "kneser-ney".
    #[pyo3(
        signature = (sentence, bos=true, eos=true, **options),
        text_signature = "($self, sentence, bos=True, eos=True, *, order=None, smoothing=None, \
                          weights=None, k=None, alpha=None, vocab_size=None)"
    )]
    fn score(
        &self,
        sentence: &Any<'_>,
        #[pyo3(from_py_with = truth)] bos: bool,
        #[pyo3(from_py_with = truth)] eos: bool,
        options: Option<&Given<'_>>,
    ) -> PyResult<f64> {
        self.with_scorer(sentence, options, |scorer, model, sentence| {
            scorer.score(model, sentence, Markers { start: bos, end: eos })
        })
    }

    /// Iterate over (log10 probability, n-gram length, is unknown) for each token and
    /// each end marker. The arguments are score()'s.
    #[pyo3(
        signature = (sentence, bos=true, eos=true, **options),
        text_signature = "($self, sentence, bos=True, eos=True, *, order=None, smoothing=None, \
                          weights=None, k=None, alpha=None, vocab_size=None)"
    )]
    fn full_scores<'py>(
        &self,
        sentence: &Any<'py>,
        #[pyo3(from_py_with = truth)] bos: bool,
        #[pyo3(from_py_with = truth)] eos: bool,
        options: Option<&Given<'_>>,
    ) -> PyResult<Bound<'py, PyIterator>> {
        let rows: Vec<_> = self.with_scorer(sentence, options, |scorer, model, sentence| {
            let scores = scorer.full_scores(model, sentence, Markers { start: bos, end: eos });
            scores.map(|row| (row.log10_probability, row.ngram_length, row.is_unknown)).collect()
        })?;
        PyList::new(sentence.py(), rows)?.try_iter()
    }

    /// Return the perplexity of a text, with its end markers. The arguments are score()'s.
    #[pyo3(
        signature = (sentence, **options),
        text_signature = "($self, sentence, *, order=None, smoothing=None, weights=None, k=None, \
                          alpha=None, vocab_size=None)"
    )]
    fn perplexity(&self, sentence: &Any<'_>, options: Option<&Given<'_>>) -> PyResult<f64> {
        self.with_scorer(sentence, options, |scorer, model, text| scorer.perplexity(model, text))
    }

    fn _score_batch(
        &self,
        sentences: &Any<'_>,
        start: bool,
        end: bool,
        options: &Given<'_>,
    ) -> PyResult<Vec<f64>> {
        let (model, threads) = Keywords::read(Some(options), |keywords| {
            Ok((self.scoring(keywords)?, keywords.threads()?))
        })?;
        with_phrases(sentences, self.handle().text_rules(), |phrases| {
            interruptible(sentences.py(), |interrupt| {
                let markers = Markers { start, end };
                let run = interrupt.run(threads);
                query::score_sentences(model.language_model(), phrases, markers, run).or_raise()
            })
        })
    }

    fn _probability(
        &self,
        word: &Any<'_>,
        context: &Any<'_>,
        options: &Given<'_>,
    ) -> PyResult<f64> {
        let model = Keywords::read(Some(options), |keywords| {
            self.smoothed(keywords.smoothing(Smoothing::KneserNey)?)
        })?;
        let word = self.phrase(word)?;
        let context = self.optional_phrase(context)?;
        query::probability(model.language_model(), &word, &context).or_raise()
    }

    fn _evaluate<'py>(&self, inputs: &Any<'py>, options: &Given<'py>) -> PyResult<Any<'py>> {
        self.read(inputs, options, Self::scoring, |model, input, run| {
            query::evaluate(model.language_model(), input, run).or_raise()
        })
    }

    fn _evaluate_each<'py>(&self, inputs: &Any<'py>, options: &Given<'py>) -> PyResult<Any<'py>> {
        let take = |this: &Self, keywords: &mut Keywords<'_>| {
            Ok((this.scoring(keywords)?, keywords.choice("per")?.unwrap_or(Per::Row)))
        };
        self.read(inputs, options, take, |(model, per), input, run| {
            if per == Per::Sentence {
                model.opened().require_words("a row for each sentence").or_raise()?;
            }
            let mut all = Vec::new();
            query::score_rows(model.language_model(), input, per, run, |rows| {
                all.extend(rows.iter().map(OwnedRow::from));
                Ok(())
            })
            .or_raise()?;
            Ok(all)
        })
    }

    fn _explain<'py>(&self, inputs: &Any<'py>, options: &Given<'py>) -> PyResult<Any<'py>> {
        self.handle().require_words("explain").or_raise()?;
        self.read(inputs, options, Self::scoring, |model, input, run| {
            let mut rows = Vec::new();
            query::explain(model.language_model(), input, run, |step| {
                let mut row = serde_json::to_value(step)?;
                // JSON has null for 0.
                row["probability"] = step.probability.into();
                rows.push(row);
                Ok(())
            })
            .or_raise()?;
            Ok(rows)
        })
    }

    fn _tune<'py>(&self, inputs: &Any<'py>, options: &Given<'py>) -> PyResult<Any<'py>> {
        let take = |this: &Self, keywords: &mut Keywords<'_>| {
            Ok((this.0.counts("tune").or_raise()?.clone(), keywords.order("order")?))
        };
        self.read(inputs, options, take, |(counts, order), input, run| {
            query::tune(&counts, input, order, run).or_raise()
        })
    }

    fn _copied<'py>(&self, inputs: &Any<'py>, options: &Given<'py>) -> PyResult<Any<'py>> {
        let take = |this: &Self, keywords: &mut Keywords<'_>| {
            Ok((this.0.counts("copied").or_raise()?.clone(), keywords.order("run")?))
        };
        self.read(inputs, options, take, |(counts, length), input, run| {
            query::copied(&counts, input, length, run).or_raise()
        })
    }
}

impl Model {
    /// The model under the smoothing that the keywords ask for.
    fn scoring(&self, keywords: &mut Keywords<'_>) -> PyResult<ngramkit::Model> {
        Ok(self.smoothed(keywords.smoothing(Smoothing::KneserNey)?)?.into_owned())
    }

    #[inline]
    fn with_scorer<T: Send>(
        &self,
        sentence: &Any<'_>,
        options: Option<&Given<'_>>,
        work: impl FnOnce(&mut SentenceScorer<AnyScratch>, &AnyLanguageModel, &GivenPhrase<'_>) -> T
        + Send,
    ) -> PyResult<T> {
        let asked;
        let model = if options.is_some() {
            asked = Keywords::read(options, |keywords| self.scoring(keywords))?;
            &asked
        } else {
            &self.0
        };
        let phrase = self.phrase(sentence)?;
        let score = || model.with_scorer(|scorer, model| work(scorer, model, &phrase));
        sized(sentence.py(), phrase.size(), score).or_raise()
    }

    /// Runs `work` on the text that the arguments name, with what `take` reads of the keywords.
    pub(super) fn read<'py, K: Send + 'static, T: Serialize + Send + 'static>(
        &self,
        inputs: &Any<'py>,
        options: &Given<'py>,
        take: impl FnOnce(&Self, &mut Keywords<'_>) -> PyResult<K>,
        work: fn(K, Input, Run<'_>) -> PyResult<T>,
    ) -> PyResult<Any<'py>> {
        let py = inputs.py();
        let (reading, taken) = Keywords::read(Some(options), |keywords| {
            Ok((Reading::new(inputs, keywords)?, take(self, keywords)?))
        })?;
        let threads = reading.threads;
        let result = reading.run(py, self.handle().text_rules(), move |input, interrupt| {
            work(taken, input, interrupt.run(threads))
        })?;
        self.converted(py, &result)
    }
}

/// A [`ScoredRow`] that outlives its chunk of text. A JSON value would lose infinite perplexities.
struct OwnedRow {
    evaluation: Option<Evaluation>,
    text: Option<String>,
    file: Option<String>,
    line: u64,
}

impl From<&ScoredRow<'_>> for OwnedRow {
    fn from(row: &ScoredRow<'_>) -> OwnedRow {
        OwnedRow {
            evaluation: row.evaluation,
            text: row.text.map(str::to_owned),
            file: row.file.map(str::to_owned),
            line: row.line,
        }
    }
}

impl Serialize for OwnedRow {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let row = ScoredRow {
            evaluation: self.evaluation,
            text: self.text.as_deref(),
            file: self.file.as_deref(),
            line: self.line,
        };
        row.serialize(serializer)
    }
}
