//! Decoders of small models, and clips that say what a test wants.

use ngram_core::{Estimator, Smoothing};
use ngram_decode::{Alphabet, Decoder, Logits, SearchOptions, Transcript, WordOptions};
use ngram_testkit::{Built, build_text, spaced};

pub const CORPUS: &str = "the cat sat\nthe cat ran\nthe dog sat\na cat sat on the mat\n";

pub type TestDecoder<'m> = Decoder<Estimator<'m>>;

pub struct Clip(pub Vec<Vec<f32>>, pub usize);

impl Logits for Clip {
    fn shape(&self) -> (usize, usize) {
        (self.0.len(), self.1)
    }

    fn read(&self, frame: usize, row: &mut [f32]) {
        row.copy_from_slice(&self.0[frame]);
    }
}

pub fn model(corpus: &str) -> Built {
    build_text(corpus, &spaced(3))
}

pub fn estimator(built: &Built) -> Estimator<'_> {
    Estimator::new(&built.model, Smoothing::KneserNey, None, None).unwrap()
}

/// The blank, the space, and each of `letters`.
pub fn alphabet_of(letters: impl IntoIterator<Item = char>) -> Alphabet {
    let letters = letters.into_iter().map(String::from);
    Alphabet::new(&["".into(), " ".into()].into_iter().chain(letters).collect::<Vec<_>>()).unwrap()
}

pub fn lower_case() -> Alphabet {
    alphabet_of('a'..='z')
}

pub fn decoder<'m>(built: &'m Built, words: &WordOptions) -> TestDecoder<'m> {
    Decoder::new(lower_case(), Some(estimator(built)), words).unwrap()
}

pub fn word_options(unigrams: &[&str], lexicon: bool) -> WordOptions {
    let mut options = WordOptions::default();
    options.unigrams = unigrams.iter().map(|&word| word.into()).collect();
    options.lexicon = lexicon;
    options
}

pub fn options(change: impl FnOnce(&mut SearchOptions)) -> SearchOptions {
    let mut options = SearchOptions::default();
    change(&mut options);
    options
}

/// A frame for each character of `script`, in which `_` is the blank. `(kc)` is one frame, in which
/// `k` is a little likelier than `c`.
pub fn clip(alphabet: &Alphabet, script: &str) -> Clip {
    let labels = alphabet.labels();
    let mut frames = Vec::new();
    let mut characters = script.chars();
    while let Some(first) = characters.next() {
        let choices: Vec<char> = match first {
            '(' => characters.by_ref().take_while(|&character| character != ')').collect(),
            _ => vec![first],
        };
        let mut row = vec![-20.0; labels.len()];
        for (rank, choice) in choices.into_iter().enumerate() {
            let label = choice.to_string().replace('_', "");
            row[labels.iter().position(|other| *other == label).unwrap()] = -0.5 * rank as f32;
        }
        frames.push(row);
    }
    Clip(frames, labels.len())
}

pub fn decode(decoder: &TestDecoder<'_>, script: &str, options: &SearchOptions) -> String {
    decoder.decode(&clip(decoder.alphabet(), script), options).unwrap()
}

pub fn best(decoder: &TestDecoder<'_>, clip: &Clip) -> Transcript<ngram_core::State> {
    decoder.transcripts(clip, &SearchOptions::default(), 1, None, &()).unwrap().remove(0)
}
