//! Small models, and comparisons with the reference.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use ngram_backoff::{AnyLanguageModel, AnyModel, Error, StoreOptions, store};
use ngram_core::raw::Context;
use ngram_core::{LanguageModel, Lexicon, Score, Smoothing, WordId};
use ngram_testkit::random_corpus;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::reference::{Ngram, Reference, units};

pub fn random(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models").join(name)
}

/// Some lines of the project's sample text, as words between single spaces.
pub fn sample_lines(lines: std::ops::Range<usize>) -> String {
    let text = include_str!("../../../../corpora/sample.txt").to_lowercase();
    let words = |line: &str| {
        line.split(|c: char| !c.is_alphabetic())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let all = text.split('.').map(words).filter(|line| !line.is_empty());
    all.skip(lines.start).take(lines.len()).map(|line| line + "\n").collect()
}

/// A model of a random corpus, and a text that has seen and unseen n-grams and unknown words.
pub fn random_model(seed: u64, order: usize) -> (Reference, String) {
    let corpus = random_corpus(seed);
    let lines = corpus.lines().take(8).map(String::from);
    let others = random_corpus(seed + 1000);
    let text: Vec<_> =
        lines.chain(others.lines().take(8).map(|line| format!("w1 {line} new w1"))).collect();
    (Reference::train(&corpus, order), text.join("\n"))
}

/// Drops a third of the n-grams above the unigrams, whether or not longer ones need them.
pub fn with_holes(mut model: Reference, seed: u64) -> Reference {
    let mut random = random(seed);
    model.ngrams.retain(|words, _| words.len() == 1 || random.random_bool(0.67));
    model
}

pub fn open(reference: &Reference) -> AnyModel {
    AnyModel::from_bytes(reference.arpa(0)).unwrap()
}

pub fn probabilities(model: &AnyModel) -> AnyLanguageModel {
    model.language_model(&Smoothing::KneserNey.into()).unwrap()
}

pub fn options(change: impl FnOnce(&mut StoreOptions)) -> StoreOptions {
    let mut options = StoreOptions::default();
    change(&mut options);
    options
}

pub fn stored_bytes(model: &AnyModel, options: &StoreOptions) -> Result<Vec<u8>, Error> {
    let mut image = Cursor::new(Vec::new());
    store(model, &mut image, options, &())?;
    Ok(image.into_inner())
}

pub fn stored(model: &AnyModel, options: &StoreOptions) -> AnyModel {
    AnyModel::from_bytes(stored_bytes(model, options).unwrap()).unwrap()
}

pub fn ids(model: &impl Lexicon, text: &str) -> Vec<WordId> {
    units(text).concat().iter().map(|word| model.id_or_marker(word)).collect()
}

/// The score of each token and marker of `text`. One step at a time must give what a batch does.
pub fn scores(model: &AnyLanguageModel, text: &str) -> Vec<Score> {
    let ids = ids(model, text);
    let mut batch = Vec::new();
    model.score_each(&mut Default::default(), &ids, |_, score| batch.push(score));
    assert_eq!(batch.len(), ids.len());
    let mut state = model.empty();
    for (&id, &expected) in ids.iter().zip(&batch) {
        let score;
        (score, state) = model.step(&state, id);
        assert_eq!(score, expected, "{:?}", model.word(id));
    }
    batch
}

pub fn perplexity(model: &AnyModel, text: &str) -> f64 {
    let scores = scores(&probabilities(model), text);
    let tokens = scores.len() - text.lines().count();
    10f64.powf(-scores.iter().map(|score| score.log10()).sum::<f64>() / tokens as f64)
}

/// Compares the score of each token of `text` with what `expected` gives for it after its history.
#[track_caller]
pub fn assert_scores(
    model: &AnyLanguageModel,
    text: &str,
    expected: impl Fn(&[String], &str) -> f64,
) {
    let mut scores = scores(model, text).into_iter();
    for unit in units(text) {
        assert_eq!(scores.next(), Some(Score::START));
        for (end, score) in (1..unit.len()).zip(&mut scores) {
            let expected = expected(&unit[..end], &unit[end]);
            let is_near = (score.log10() - expected).abs() < 2e-5 || score.log10() == expected;
            assert!(is_near, "{:?}: {} is not {expected}", &unit[..=end], score.log10());
        }
    }
}

#[track_caller]
pub fn assert_scores_as(model: &AnyModel, reference: &Reference, text: &str) {
    assert_scores(&probabilities(model), text, |history, word| reference.score(history, word).0);
}

/// The sum of the distribution after each of the first tokens of `text`. It must agree with `step`.
pub fn distribution_sums(model: &AnyLanguageModel, text: &str) -> Vec<f64> {
    let ids = ids(model, text);
    let mut listed = Vec::new();
    let sum_after = |end: usize| {
        let state = model.state_after(&ids[..end]);
        model.distribution(&state, &mut listed);
        let stepped = model.predicted_ids().map(|id| (id, model.step(&state, id).0.probability()));
        let stepped: Vec<_> = stepped.filter(|&(_, probability)| probability > 0.0).collect();
        assert_eq!(listed.len(), stepped.len());
        for (listed, stepped) in listed.iter().zip(stepped) {
            assert!(
                listed.0 == stepped.0 && (listed.1 / stepped.1 - 1.0).abs() < 1e-4,
                "{listed:?} {stepped:?}"
            );
        }
        listed.iter().map(|entry| entry.1).sum()
    };
    (0..ids.len().min(20)).map(sum_after).collect()
}

#[track_caller]
pub fn assert_sums_to_one(model: &AnyModel, text: &str) {
    for sum in distribution_sums(&probabilities(model), text) {
        assert!((sum - 1.0).abs() < 1e-4, "{sum}");
    }
}

/// All n-grams of a stored model, by a plain walk of its trie.
pub fn listed(model: &AnyModel) -> Reference {
    fn walk(
        model: &ngram_backoff::StoredModel,
        words: &[WordId],
        out: &mut BTreeMap<Ngram, (f32, f32)>,
    ) {
        let file = model.file();
        let context_of = |words: &[WordId]| -> Vec<Context> {
            words.iter().fold(vec![file.root()], |contexts, &word| {
                let nodes = file
                    .ngrams_after(&contexts, word)
                    .zip(1..)
                    .map(|(node, length)| file.context(length, node));
                [file.root()].into_iter().chain(nodes).collect()
            })
        };
        let contexts = context_of(words);
        let own = contexts[words.len()];
        if let Some(log10) = model.log10_probability(words.len(), own.node) {
            let spelled = |&id: &WordId| match id {
                WordId::END => "</s>".into(),
                _ if id == model.start() => "<s>".into(),
                _ if id == model.unknown() => "<unk>".into(),
                _ => model.word(id).to_owned(),
            };
            out.insert(
                words.iter().map(spelled).collect(),
                (log10, model.log10_backoff(words.len(), own.node)),
            );
        }
        for child in own.children.iter() {
            walk(model, &[words, &[file.last_word(&contexts, words.len(), child)]].concat(), out);
        }
    }
    let AnyModel::Stored(stored) = model else { panic!("{model:?} is not stored") };
    let mut ngrams = BTreeMap::new();
    (0..=model.start().0).for_each(|id| walk(stored, &[WordId(id)], &mut ngrams));
    Reference { order: model.order().get(), ngrams }
}
