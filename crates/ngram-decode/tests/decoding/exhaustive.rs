//! With a beam that is wide enough, the search finds what trying every path finds.

use std::collections::BTreeMap;
use std::f64::consts::LN_10;

use ngram_core::{Estimator, LanguageModel, Lexicon, WordId};
use ngram_decode::{Alphabet, Decoder, SearchOptions, WordOptions};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{Clip, estimator, model, options, word_options};

const WORDS: [&str; 8] = ["a", "b", "é", "ab", "ba", "aa", "abé", "bab"];
const ALPHABETS: [&[&str]; 4] = [
    &["", " ", "a", "b"],
    &["a", "é", "b", " ", ""],
    &["▁a", "▁ab", "b", "a", "▁", ""],
    &["", "▁b", "ab", "▁é▁", "a"],
];

/// The probability of each text: the sum over every path that spells it.
fn probabilities_of_texts(labels: &[&str], clip: &Clip) -> BTreeMap<String, f64> {
    let mut texts = BTreeMap::new();
    for mut number in 0..labels.len().pow(clip.0.len() as u32) {
        let mut path = Vec::new();
        let mut probability = 1.0;
        for row in &clip.0 {
            let label = number % labels.len();
            number /= labels.len();
            let odds = |logit: &f32| f64::from(*logit).exp();
            probability *= odds(&row[label]) / row.iter().map(odds).sum::<f64>();
            path.push(labels[label]);
        }
        path.dedup();
        let spaced = path.concat().replace('▁', " ");
        let text = spaced.split_whitespace().collect::<Vec<_>>().join(" ");
        *texts.entry(text).or_default() += probability;
    }
    texts
}

/// What the formula adds for `text`; `None` if the lexicon forbids it.
fn language_score(
    text: &str,
    model: Option<&Estimator<'_>>,
    words: &WordOptions,
    options: &SearchOptions,
) -> Option<f64> {
    let text: Vec<String> = text.split_whitespace().map(String::from).collect();
    let is_known = |word: &String| match model {
        Some(model) if model.id(word) == model.unknown() => false,
        _ => words.unigrams.is_empty() || words.unigrams.contains(word),
    };
    if words.lexicon && !text.iter().all(|word| is_known(word) || options.hotwords.contains(word)) {
        return None;
    }
    let hotwords = text.iter().filter(|word| options.hotwords.contains(word)).count();
    let bonus = options.hotword_weight * hotwords as f64;
    let Some(model) = model else { return Some(bonus) };

    let mut state = if options.lm_score_boundary { model.begin() } else { model.empty() };
    let unknown = text.iter().filter(|word| !is_known(word)).count();
    let mut log10 = options.unk_score_offset * unknown as f64;
    let end = options.lm_score_boundary.then_some(WordId::END);
    for id in text.iter().map(|word| model.id(word)).chain(end) {
        let (score, next) = model.step(&state, id);
        log10 += score.log10();
        state = next;
    }
    Some(bonus + options.alpha * LN_10 * log10 + options.beta * text.len() as f64)
}

#[test]
fn every_text_has_the_score_of_exhaustive_search() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(19);
    for _ in 0..10 {
        let mut line = || WORDS[..7].sample(&mut random, 3).copied().collect::<Vec<_>>().join(" ");
        let built = model(&format!("a b\n{}\n{}\n{}\n", line(), line(), line()));
        for _ in 0..40 {
            let labels = *ALPHABETS.choose(&mut random).unwrap();
            let frames = random.random_range(0..=6);
            let row = |_| labels.iter().map(|_| random.random_range(-4.0..2.0)).collect();
            let clip = Clip((0..frames).map(row).collect(), labels.len());
            let model = random.random_bool(0.8).then(|| estimator(&built));
            let is_listed = model.is_none() || random.random_bool(0.3);
            let unigrams: &[&str] = if is_listed { &["a", "ab", "ba", "bab"] } else { &[] };
            let words = word_options(unigrams, random.random_bool(0.3));
            let options = options(|options| {
                options.alpha = random.random_range(0.0..2.0);
                options.beta = random.random_range(-2.0..4.0);
                options.unk_score_offset = random.random_range(-3.0..0.0);
                options.lm_score_boundary = random.random();
                let hotwords = random.random_range(0..3);
                options.hotwords = WORDS.sample(&mut random, hotwords).map(|&w| w.into()).collect();
                options.hotword_weight = random.random_range(-1.0..5.0);
                options.beam_width = 1 << 20;
                options.beam_prune_logp = f64::NEG_INFINITY;
                options.token_min_logp = f64::NEG_INFINITY;
            });

            let mut expected = BTreeMap::new();
            for (text, probability) in probabilities_of_texts(labels, &clip) {
                if let Some(added) = language_score(&text, model.as_ref(), &words, &options) {
                    expected.insert(text, (probability.ln(), probability.ln() + added));
                }
            }
            let decoder = Decoder::new(Alphabet::new(labels).unwrap(), model, &words).unwrap();
            let found = decoder.transcripts(&clip, &options, usize::MAX, None, &()).unwrap();
            let case = format!("{labels:?} {words:?} {options:?}");
            assert!(found.is_sorted_by(|a, b| a.score >= b.score), "{case}");
            assert_eq!(decoder.decode(&clip, &options).unwrap(), found[0].text, "{case}");
            for transcript in found {
                let text = &transcript.text;
                let (acoustic, score) = expected.remove(text).expect("a text of some path, once");
                assert!((transcript.acoustic_score - acoustic).abs() < 1e-4, "{text:?} {case}");
                assert!((transcript.score - score).abs() < 1e-4, "{text:?} {case}");
            }
            assert!(expected.is_empty(), "{expected:?} were not found: {case}");
        }
    }
}
