//! Random models with random options, and short ways to sample.

use std::collections::BTreeSet;

use ngram_backoff::AnyModel;
use ngram_core::{Model, Order, Smoothing};
use ngram_gen::{Batch, Detail, Error, Generator, Options, Sample};
use ngram_testkit::{Built, Reference, build_text, random_corpus, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// Options for the plain draw, with nothing else set.
pub fn plain() -> Options {
    Options { allow_copies: true, ..Options::default() }
}

pub fn methods() -> Vec<Smoothing> {
    Smoothing::all().collect()
}

pub struct Case {
    pub text: String,
    pub built: Built,
    pub reference: Reference,
    random: Xoshiro256PlusPlus,
}

impl Case {
    /// A model of order 1 to 6. One in three is pruned or has a limited vocabulary.
    pub fn new(seed: u64) -> Case {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(!seed);
        let (text, order) = (random_corpus(seed), random.random_range(1..=6));
        let (prune, max_vocab) = match seed % 9 {
            0 if order > 1 => (vec![0, 1], None),
            1 => (vec![], Some(5)),
            2 if order > 2 => (vec![0, 0, 2], Some(20)),
            _ => (vec![], None),
        };
        let reference = Reference::new(&text, order, &prune, max_vocab);
        let built = build_text(&text, &spaced(order).with_prune(prune).with_max_vocab(max_vocab));
        Case { text, built, reference, random }
    }

    /// Each control in some of the draws, so that they come alone and combined.
    pub fn options(&mut self) -> Options {
        let (model, random) = (&self.built.model, &mut self.random);
        let own = model.order().get();
        let order = if random.random_bool(0.7) { own } else { random.random_range(1..=own) };
        let smoothing = *methods().choose(random).unwrap();
        let weights = (smoothing == Smoothing::Mix && random.random_bool(0.6)).then(|| {
            let mut weights: Vec<f64> =
                (0..=order).map(|_| f64::from(random.random_range(0..4))).collect();
            weights[random.random_range(0..2)] += 1.0;
            weights
        });
        let can_bar_copies = own > 1 && model.settings().is_complete();
        let length = sometimes(random, &[3, 12]);
        Options {
            length,
            min_length: sometimes(random, &[2, 3]),
            max_length: length.is_none().then_some(12),
            order: Order::new(order),
            smoothing: Some(smoothing),
            weights,
            temperature: sometimes(random, &[0.0, 0.001, 0.05, 0.6, 1.7, 1000.0]),
            top_k: sometimes(random, &[1, 2, 5, 40]),
            top_p: sometimes(random, &[0.1, 0.5, 0.9, 1.0]),
            max_copy: (can_bar_copies && random.random_bool(0.4))
                .then(|| random.random_range(1..own)),
            detail: Detail::Steps,
            ..Options::default()
        }
    }

    /// Empty, or some words of a line, at times with an unknown one among them.
    pub fn prompt(&mut self) -> String {
        let mut words = self.words(0..=7);
        if !words.is_empty() && self.random.random_bool(0.2) {
            words.insert(self.random.random_range(0..=words.len()), "unheard".into());
        }
        if self.random.random_bool(0.3) { String::new() } else { words.join(" ") }
    }

    /// A stretch of one line.
    pub fn words(&mut self, lengths: std::ops::RangeInclusive<usize>) -> Vec<String> {
        let lines: Vec<&str> = self.text.lines().collect();
        let line: Vec<&str> = lines.choose(&mut self.random).unwrap().split(' ').collect();
        let start =
            if self.random.random_bool(0.5) { 0 } else { self.random.random_range(0..line.len()) };
        line[start..]
            .iter()
            .take(self.random.random_range(lengths))
            .map(|&word| word.into())
            .collect()
    }
}

fn sometimes<T: Copy>(random: &mut Xoshiro256PlusPlus, values: &[T]) -> Option<T> {
    values.choose(random).copied().filter(|_| random.random_bool(0.3))
}

pub fn try_samples(
    model: impl Into<AnyModel>,
    options: &Options,
    prompt: &str,
    samples: u64,
) -> Result<Vec<Sample>, Error> {
    Generator::new(model, options)?.samples(&[prompt], Batch { samples, seed: 7, threads: Some(1) })
}

#[track_caller]
pub fn samples(
    model: impl Into<AnyModel>,
    options: &Options,
    prompt: &str,
    samples: u64,
) -> Vec<Sample> {
    try_samples(model, options, prompt, samples).unwrap()
}

/// The samples, or none if the limits cannot be met.
pub fn samples_if_any(model: &Model, options: &Options, prompt: &str, samples: u64) -> Vec<Sample> {
    match try_samples(model, options, prompt, samples) {
        Err(Error::Unmet { .. }) => Vec::new(),
        other => other.unwrap(),
    }
}

#[track_caller]
pub fn texts(
    model: impl Into<AnyModel>,
    options: &Options,
    prompt: &str,
    count: u64,
) -> BTreeSet<String> {
    samples(model, options, prompt, count).into_iter().map(|sample| sample.text).collect()
}

/// The prose that comes with the project.
pub fn sample_corpus() -> String {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../corpora/sample.txt");
    std::fs::read_to_string(path).unwrap()
}

/// Lines of 8 to 23 words from a small Markov chain, so that lines often cross. Each word opens with
/// `prefix`.
pub fn crossing_lines(prefix: &str, lines: usize, seed: u64) -> String {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut text = String::new();
    for _ in 0..lines {
        let mut word = random.random_range(0..20u32);
        let words = (0..random.random_range(8..24)).map(|_| {
            word = (word * 7 + random.random_range(0..6u32).pow(3)) % 503;
            format!("{prefix}{word}")
        });
        text += &(words.collect::<Vec<_>>().join(" ") + " .\n");
    }
    text
}

pub fn words<'m>(model: &'m Model, sample: &Sample) -> Vec<&'m str> {
    sample.tokens.iter().map(|&token| model.vocabulary().word(token)).collect()
}
