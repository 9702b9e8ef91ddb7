//! The native part of `ngramkit.kenlm`. As in that module, words are split at ASCII white space and
//! looked up as they are, whatever the model's own tokenizer is.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, OnceLock};

use ngramkit::backoff::{AnyLanguageModel, AnyState};
use ngramkit::text::Token;
use ngramkit::{LanguageModel, Lexicon, Lookup, Score, ScoreProduct, Smoothing, WordId};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::{PyBytes, PyDict, PyIterator, PyList, PyTuple};

use crate::arguments::{text, truth};
use crate::errors::Raise;

/// Scoring fewer words keeps the GIL: getting it back can take longer.
const QUICK_WORDS: usize = 1 << 12;

/// What a model remembers of a text. A new one is the null context.
///
/// States can be compared, hashed and copied. Equal states score every continuation alike.
#[pyclass(subclass, from_py_object, module = "ngramkit.kenlm")]
#[derive(Clone, Default, PartialEq, Hash)]
pub struct State {
    /// The identity of the model that wrote it, and its state; `None` for the null context, which
    /// suits every model.
    place: Option<(u64, AnyState)>,
}

#[pymethods]
impl State {
    #[new]
    fn new() -> State {
        State::default()
    }

    /// The order is arbitrary, as it is in kenlm, and serves to sort equal states together.
    fn __richcmp__(&self, other: &State, operator: CompareOp) -> bool {
        match operator {
            CompareOp::Eq => self == other,
            CompareOp::Ne => self != other,
            _ => operator.matches(self.__hash__().cmp(&other.__hash__())),
        }
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }

    fn __copy__(&self) -> State {
        self.clone()
    }

    #[pyo3(signature = (_memo=None, /))]
    fn __deepcopy__(&self, _memo: Option<&Bound<'_, PyAny>>) -> State {
        self.clone()
    }
}

/// A word's log10 probability, the length of the n-gram that gave it, and whether it is unknown.
#[pyclass(frozen, get_all, module = "ngramkit.kenlm")]
pub struct FullScoreReturn {
    log_prob: f64,
    ngram_length: u8,
    oov: bool,
}

#[pymethods]
impl FullScoreReturn {
    #[new]
    fn new(log_prob: f64, ngram_length: u8, oov: bool) -> FullScoreReturn {
        FullScoreReturn { log_prob, ngram_length, oov }
    }

    fn __repr__(&self) -> String {
        let oov = if self.oov { "True" } else { "False" };
        format!("FullScoreReturn({:?}, {}, {oov})", self.log_prob, self.ngram_length)
    }
}

/// A model, with what its Python states need.
pub struct Opened {
    pub model: AnyLanguageModel,
    identity: u64,
    null_context: AnyState,
    sentence_start: AnyState,
    /// Never waited for: a call that finds it taken does without, so a fork cannot strand it.
    scratch: Mutex<<AnyLanguageModel as LanguageModel>::Scratch>,
}

impl Opened {
    #[inline]
    pub fn read<'a>(&'a self, state: &'a State) -> PyResult<&'a AnyState> {
        match &state.place {
            None => Ok(&self.null_context),
            Some((identity, state)) if *identity == self.identity => Ok(state),
            Some(_) => Err(PyValueError::new_err(
                "the state was written by another model: start a new one with BeginSentenceWrite",
            )),
        }
    }

    #[inline]
    pub fn wrap(&self, state: AnyState) -> State {
        State { place: (state != self.null_context).then_some((self.identity, state)) }
    }

    /// Bytes that are not UTF-8 are no word of any model.
    #[inline]
    fn id_of_bytes(&self, word: &[u8]) -> WordId {
        str::from_utf8(word).map_or(self.model.unknown(), |word| self.model.id_or_marker(word))
    }

    #[inline]
    fn step(
        &self,
        before: &Bound<'_, State>,
        word: &str,
        after: &Bound<'_, State>,
    ) -> PyResult<FullScoreReturn> {
        let id = self.model.id_or_marker(word);
        // The two may be one object, so this borrow ends before the next begins.
        let (score, next) = {
            let before = before.try_borrow()?;
            let state = self.read(&before)?;
            if id == self.model.start() {
                (self.model.score_of_start(state), self.model.begin())
            } else if let Ok(mut scratch) = self.scratch.try_lock() {
                self.model.step_with(&mut scratch, state, id)
            } else {
                self.model.step(state, id)
            }
        };
        self.model.check().or_raise()?;
        *after.try_borrow_mut()? = self.wrap(next);
        Ok(self.full_score(id, score))
    }

    #[inline]
    fn full_score(&self, id: WordId, score: Score) -> FullScoreReturn {
        FullScoreReturn::new(score.log10(), score.matched.max(1), id == self.model.unknown())
    }

    /// Passes `each` the words of `sentence`, and then the end marker if `eos`.
    fn score_each(
        &self,
        sentence: &Bound<'_, PyAny>,
        bos: bool,
        eos: bool,
        mut each: impl FnMut(WordId, Score) + Send,
    ) -> PyResult<()> {
        let model = &self.model;
        let bytes = bytes_of(sentence)?;
        let mut ids = Vec::with_capacity(bytes.len() / 4 + 2);
        ids.extend(bos.then(|| model.start()));
        let words = bytes.split(|byte| matches!(byte, b'\t'..=b'\r' | b' '));
        let mut lookup = model.lookup(|_| {});
        for word in words.filter(|word| !word.is_empty()) {
            match str::from_utf8(word) {
                Ok(word) if !word.starts_with('<') => lookup.push(Token::new(word), &mut ids),
                _ => ids.push(self.id_of_bytes(word)),
            }
        }
        lookup.flush(&mut ids);
        ids.extend(eos.then_some(WordId::END));

        let mut position = 0_usize;
        let visit = |id, score| {
            if id != model.start() {
                each(id, score);
            } else if position > 0 || !bos {
                let context = &ids[position.saturating_sub(model.order().get() - 1)..position];
                each(id, model.score_of_start(&model.state_after(context)));
            }
            position += 1;
        };
        let score_all = || match self.scratch.try_lock() {
            Ok(mut scratch) => model.score_each(&mut scratch, &ids, visit),
            Err(_) => model.score_each(&mut Default::default(), &ids, visit),
        };
        if ids.len() < QUICK_WORDS {
            score_all()
        } else {
            sentence.py().detach(score_all)
        }
        model.check().or_raise()
    }
}

/// The calls of `ngramkit.kenlm.Model` that must be fast.
#[pyclass(frozen, subclass, module = "ngramkit._native")]
pub struct StateModel(OnceLock<Opened>);

impl StateModel {
    #[inline]
    pub fn opened(&self) -> PyResult<&Opened> {
        self.0.get().ok_or_else(|| PyValueError::new_err("Model.__init__ has not been called"))
    }
}

#[pymethods]
#[allow(non_snake_case)]
impl StateModel {
    /// It takes any arguments, so that a subclass can have its own.
    #[new]
    #[pyo3(signature = (*_arguments, **_keywords))]
    fn new(_arguments: &Bound<'_, PyTuple>, _keywords: Option<&Bound<'_, PyDict>>) -> StateModel {
        StateModel(OnceLock::new())
    }

    fn _open(&self, source: &crate::model::Model) -> PyResult<()> {
        let model = source.handle().language_model(&Smoothing::KneserNey.into()).or_raise()?;
        let opened = Opened {
            identity: model.model().identity(),
            null_context: model.empty(),
            sentence_start: model.begin(),
            scratch: Mutex::default(),
            model,
        };
        self.0.set(opened).map_err(|_| PyValueError::new_err("the model is open already"))
    }

    /// A number that is equal for two models with the same content.
    #[getter]
    fn _identity(&self) -> PyResult<u64> {
        Ok(self.opened()?.identity)
    }

    fn _words(&self) -> PyResult<Vec<&str>> {
        let model = &self.opened()?.model;
        let ids = model.predicted_ids().filter(|&id| model.is_word(id));
        let words = ids.map(|id| model.word(id)).collect();
        model.check().or_raise().and(Ok(words))
    }

    /// The longest n-gram of the model.
    #[getter]
    fn order(&self) -> PyResult<usize> {
        Ok(self.opened()?.model.order().get())
    }

    fn __contains__(&self, word: &Bound<'_, PyAny>) -> PyResult<bool> {
        let opened = self.opened()?;
        let is_known = opened.id_of_bytes(bytes_of(word)?) != opened.model.unknown();
        opened.model.check().or_raise().and(Ok(is_known))
    }

    /// Return the log10 probability of the words of `sentence`.
    ///
    /// `bos` puts <s> before them, and `eos` scores </s> after them.
    #[pyo3(signature = (sentence, bos=true, eos=true))]
    fn score(
        &self,
        sentence: &Bound<'_, PyAny>,
        #[pyo3(from_py_with = truth)] bos: bool,
        #[pyo3(from_py_with = truth)] eos: bool,
    ) -> PyResult<f64> {
        let mut product = ScoreProduct::ONE;
        self.opened()?.score_each(sentence, bos, eos, |_, score| product.multiply(score))?;
        Ok(product.log10())
    }

    /// Return the perplexity of a whole sentence, with its </s>.
    fn perplexity(&self, sentence: &Bound<'_, PyAny>) -> PyResult<f64> {
        let mut product = ScoreProduct::ONE;
        let mut tokens = 0.0;
        self.opened()?.score_each(sentence, true, true, |_, score| {
            product.multiply(score);
            tokens += 1.0;
        })?;
        Ok(10_f64.powf(-product.log10() / tokens))
    }

    /// Iterate over (log10 probability, n-gram length, is unknown) for each word of
    /// `sentence`, and for </s> if `eos`.
    #[pyo3(signature = (sentence, bos=true, eos=true))]
    fn full_scores<'py>(
        &self,
        sentence: &Bound<'py, PyAny>,
        #[pyo3(from_py_with = truth)] bos: bool,
        #[pyo3(from_py_with = truth)] eos: bool,
    ) -> PyResult<Bound<'py, PyIterator>> {
        let opened = self.opened()?;
        let mut rows = Vec::new();
        opened.score_each(sentence, bos, eos, |id, score| {
            let FullScoreReturn { log_prob, ngram_length, oov } = opened.full_score(id, score);
            rows.push((log_prob, ngram_length, oov));
        })?;
        PyList::new(sentence.py(), rows)?.try_iter()
    }

    /// Set `state` to the start of a sentence.
    fn BeginSentenceWrite(&self, state: &mut State) -> PyResult<()> {
        let opened = self.opened()?;
        *state = opened.wrap(opened.sentence_start.clone());
        Ok(())
    }

    /// Set `state` to no context at all.
    fn NullContextWrite(&self, state: &mut State) {
        *state = State::default();
    }

    /// Return the log10 probability of `word` after `in_state`, and set `out_state`
    /// to the state after it.
    fn BaseScore(
        &self,
        in_state: &Bound<'_, State>,
        word: &str,
        out_state: &Bound<'_, State>,
    ) -> PyResult<f64> {
        Ok(self.opened()?.step(in_state, word, out_state)?.log_prob)
    }

    /// As BaseScore(), but return a FullScoreReturn.
    fn BaseFullScore(
        &self,
        in_state: &Bound<'_, State>,
        word: &str,
        out_state: &Bound<'_, State>,
    ) -> PyResult<FullScoreReturn> {
        self.opened()?.step(in_state, word, out_state)
    }
}

/// Any `bytes`, or a `str` in UTF-8.
fn bytes_of<'a>(value: &'a Bound<'_, PyAny>) -> PyResult<&'a [u8]> {
    match value.cast::<PyBytes>() {
        Ok(bytes) => Ok(bytes.as_bytes()),
        Err(_) => text(value).map(str::as_bytes),
    }
}
