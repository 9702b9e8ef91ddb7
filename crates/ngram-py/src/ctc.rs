//! The native part of `ngramkit.ctc`.

use half::f16;
use ngramkit::backoff::{AnyLanguageModel, AnyState};
use ngramkit::decoding::{self, Error, Logits, SearchOptions, Transcript, WordOptions};
use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::errors::Raise;
use crate::interrupt::interruptible;
use crate::kenlm::{State, StateModel};

fn raised<T>(result: Result<T, Error>) -> PyResult<T> {
    result.or_else(|error| match error {
        Error::Model(error) => Err(error).or_raise(),
        Error::Cancelled => Err(PyKeyboardInterrupt::new_err(error.to_string())),
        _ => Err(PyValueError::new_err(error.to_string())),
    })
}

/// A copy of an array: its values row by row, the size of each, and its shape. The stable ABI of
/// Python 3.10 has no buffer protocol, through which it could be read in place.
#[derive(FromPyObject)]
struct Clip(PyBackedBytes, usize, (usize, usize));

impl Logits for Clip {
    fn shape(&self) -> (usize, usize) {
        self.2
    }

    fn read(&self, frame: usize, row: &mut [f32]) {
        fn convert<const N: usize>(bytes: &[u8], row: &mut [f32], value: impl Fn([u8; N]) -> f32) {
            row.iter_mut().zip(bytes.as_chunks().0).for_each(|(to, from)| *to = value(*from));
        }
        let Clip(bytes, value_size, _) = self;
        let bytes = &bytes[frame * row.len() * value_size..];
        match value_size {
            2 => convert(bytes, row, |value| f16::from_ne_bytes(value).to_f32()),
            4 => convert(bytes, row, f32::from_ne_bytes),
            _ => convert(bytes, row, |value| f64::from_ne_bytes(value) as f32),
        }
    }
}

/// [`SearchOptions`] from a dict that has each of its fields.
fn search_options(given: &Bound<'_, PyAny>) -> PyResult<SearchOptions> {
    let mut options = SearchOptions::default();
    macro_rules! read {
        ($($field:ident),*) => {$(
            options.$field = given.get_item(stringify!($field))?.extract()?;
        )*};
    }
    read!(alpha, beta, unk_score_offset, lm_score_boundary, hotwords, hotword_weight);
    read!(beam_width, beam_prune_logp, token_min_logp, prune_history);
    Ok(options)
}

/// The labels of a network.
#[pyclass(frozen, module = "ngramkit._native")]
pub struct Labels(decoding::Alphabet);

#[pymethods]
impl Labels {
    /// With `is_bpe`, the labels are normalised already.
    #[new]
    fn new(labels: Vec<String>, is_bpe: Option<bool>) -> PyResult<Labels> {
        let alphabet = match is_bpe {
            Some(is_bpe) => decoding::Alphabet::from_normalized(labels, is_bpe),
            None => decoding::Alphabet::new(&labels),
        };
        raised(alphabet.map(Labels))
    }

    #[getter]
    fn labels(&self) -> Vec<String> {
        self.0.labels().to_vec()
    }

    #[getter]
    fn is_bpe(&self) -> bool {
        self.0.is_bpe()
    }
}

/// pyctcdecode's: the text, the model's state, the words' frames, and the two scores.
type Beam = (String, Option<State>, Vec<(String, (usize, usize))>, f64, f64);

/// A beam search, without its weights, which each call brings.
#[pyclass(frozen, module = "ngramkit._native")]
pub struct Decoder {
    decoder: decoding::Decoder<AnyLanguageModel>,
    model: Option<Py<StateModel>>,
}

#[pymethods]
impl Decoder {
    #[new]
    fn new(
        py: Python<'_>,
        labels: &Labels,
        model: Option<Py<StateModel>>,
        unigrams: Vec<String>,
        lexicon: bool,
    ) -> PyResult<Decoder> {
        let opened = model.as_ref().map(|model| model.get().opened()).transpose()?;
        let language_model = opened.map(|opened| opened.model.clone());
        if let Some(language_model) = &language_model {
            language_model.model().require_words("decoding").or_raise()?;
        }
        let mut words = WordOptions::default();
        words.unigrams = unigrams;
        words.lexicon = lexicon;
        let build = || decoding::Decoder::new(labels.0.clone(), language_model, &words);
        Ok(Decoder { decoder: raised(py.detach(build))?, model })
    }

    fn warnings(&self) -> Vec<String> {
        self.decoder.warnings().iter().map(ToString::to_string).collect()
    }

    fn hotword_warnings(&self, hotwords: Vec<String>) -> Vec<String> {
        self.decoder.hotword_warnings(&hotwords).iter().map(ToString::to_string).collect()
    }

    fn beams(
        &self,
        py: Python<'_>,
        clip: Clip,
        #[pyo3(from_py_with = search_options)] options: SearchOptions,
        most: usize,
        start: Option<State>,
    ) -> PyResult<Vec<Beam>> {
        let opened = self.model.as_ref().map(|model| model.get().opened()).transpose()?;
        let start = opened.zip(start.as_ref()).map(|(opened, state)| opened.read(state));
        let start = start.transpose()?;
        let found = interruptible(py, |interrupt| {
            raised(self.decoder.transcripts(&clip, &options, most, start, interrupt))
        })?;
        let wrap = |state| opened.map(|opened| opened.wrap(state));
        Ok(found.into_iter().map(|transcript| beam(transcript, wrap)).collect())
    }

    /// The beams have no state.
    fn beams_of_each(
        &self,
        py: Python<'_>,
        clips: Vec<Clip>,
        #[pyo3(from_py_with = search_options)] options: SearchOptions,
        threads: Option<usize>,
    ) -> PyResult<Vec<Vec<Beam>>> {
        let all = self.transcripts_of_each(py, &clips, &options, options.beam_width, threads)?;
        let beams = |found: Vec<_>| found.into_iter().map(|one| beam(one, |_| None)).collect();
        Ok(all.into_iter().map(beams).collect())
    }

    fn text_of_each(
        &self,
        py: Python<'_>,
        clips: Vec<Clip>,
        #[pyo3(from_py_with = search_options)] options: SearchOptions,
        threads: Option<usize>,
    ) -> PyResult<Vec<String>> {
        let all = self.transcripts_of_each(py, &clips, &options, 1, threads)?;
        Ok(all.into_iter().flatten().map(|best| best.text).collect())
    }

    /// Alpha, beta, the word errors and the words.
    fn tune(
        &self,
        py: Python<'_>,
        clips: Vec<Clip>,
        transcripts: Vec<String>,
        #[pyo3(from_py_with = search_options)] options: SearchOptions,
        threads: Option<usize>,
    ) -> PyResult<(f64, f64, usize, usize)> {
        let tuned = interruptible(py, |interrupt| {
            raised(self.decoder.tune(&clips, &transcripts, &options, threads, interrupt))
        })?;
        Ok((tuned.alpha, tuned.beta, tuned.word_errors, tuned.words))
    }
}

impl Decoder {
    fn transcripts_of_each(
        &self,
        py: Python<'_>,
        clips: &[Clip],
        options: &SearchOptions,
        most: usize,
        threads: Option<usize>,
    ) -> PyResult<Vec<Vec<Transcript<AnyState>>>> {
        interruptible(py, |interrupt| {
            raised(self.decoder.transcripts_of_each(clips, options, most, threads, interrupt))
        })
    }
}

fn beam(transcript: Transcript<AnyState>, wrap: impl Fn(AnyState) -> Option<State>) -> Beam {
    let Transcript { text, words, acoustic_score, score, state, .. } = transcript;
    let words = words.into_iter().map(|word| (word.text, (word.frames.start, word.frames.end)));
    (text, state.and_then(wrap), words.collect(), acoustic_score, score)
}

/// Return the fewest words that must be replaced, inserted or deleted to turn `found`
/// into `reference`. Words are split at white space, and letter case is ignored.
#[pyfunction]
pub fn word_errors(py: Python<'_>, reference: &str, found: &str) -> usize {
    py.detach(|| decoding::word_errors(reference, found))
}
