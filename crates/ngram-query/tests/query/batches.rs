//! Scoring in batches, with and without the cache, beside stepping one token at a time.

use std::fs;

use ngram_build::Source;
use ngram_core::{Estimator, LanguageModel, Model, Scorer, Smoothing, WordId};
use ngram_testkit::{build_text, random_corpus, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::*;

/// Units of `text`, of which the first lacks its start marker and some lack their end marker.
fn ids_of(model: &Model, text: &str) -> Vec<WordId> {
    let vocabulary = model.vocabulary();
    let mut ids = Vec::new();
    for (number, line) in text.lines().enumerate() {
        ids.extend((number > 0).then_some(vocabulary.start()));
        ids.extend(line.split(' ').map(|word| vocabulary.id(word)));
        ids.extend((number % 5 != 3).then_some(WordId::END));
    }
    ids
}

/// Scores `text` until the cache answers too. Each time, each token must get the bits of `step`.
fn compare(scorer: &mut Scorer, estimator: &Estimator<'_>, text: &str) {
    let ids = ids_of(estimator.model(), text);
    let mut state = estimator.empty();
    let mut stepped = Vec::new();
    for &id in &ids {
        let (score, next) = estimator.step(&state, id);
        stepped.push(score);
        state = next;
    }
    let mut is_cached = false;
    for _ in 0..10_000 {
        let mut batched = Vec::new();
        scorer.score(estimator, &ids, &mut batched);
        assert_eq!(batched, stepped, "{}", estimator.smoothing());
        is_cached = scorer.cache_hits() >= ids.len() as u64;
        if is_cached {
            break;
        }
    }
    assert!(is_cached);
}

#[test]
fn small_models_score_the_same_bits_either_way() {
    // One scorer serves them all, as in a thread of a Python program.
    let mut scorer = Scorer::default();
    for seed in 0..30 {
        let mut case = Case::new(seed);
        for smoothing in Smoothing::all() {
            let options = case.choose(smoothing);
            compare(&mut scorer, &with_options(&case.built.model, &options), &case.held_out);
        }
    }
}

#[test]
fn so_does_a_model_with_more_ngrams_than_the_cache_has_slots() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut text = |tokens| -> String {
        let word = |at: usize| {
            format!("{}{}", 500f64.powf(random.random()) as u32, [" ", "\n"][at % 41 / 40])
        };
        (0..tokens).map(word).collect::<String>() + "1"
    };
    let corpus = text(100_000);
    let held_out = text(15_000) + &corpus;
    for (prune, max_vocab) in [(vec![], None), (vec![0, 0, 1], Some(400))] {
        let model =
            build_text(&corpus, &spaced(6).with_prune(prune).with_max_vocab(max_vocab)).model;
        for order in [2, 6] {
            let estimator = estimator(&model, Smoothing::KneserNey, order, None);
            compare(&mut Scorer::default(), &estimator, &held_out);
        }
    }
}

#[test]
fn the_highest_order_finds_its_whole_window() {
    let corpus = (0..40).map(random_corpus).collect::<String>().replace('\n', " ");
    let built = build_text(&corpus[..8000], &spaced(32));
    compare(&mut Scorer::default(), &kneser_ney(&built.model), &corpus[6000..9000]);
}

#[test]
fn counts_above_32_bits_are_scored_exactly() {
    let text = "a b a b a\nb c\n";
    let built = build_text(text, &spaced(3));
    for _ in 0..8 {
        let copies = (0..16).map(|_| Source::Path(built.path.clone())).collect();
        let options = spaced(3).with_memory(16 << 30);
        ngram_build::build(copies, &built.path, &options, &()).unwrap();
    }
    let model = Model::from_bytes(fs::read(&built.path).unwrap()).unwrap();
    assert_eq!(model.tokens(), 7 << 32);
    compare(&mut Scorer::default(), &kneser_ney(&model), text);
    let mut scores = Vec::new();
    let bigrams = estimator(&model, Smoothing::Fallback, 2, None);
    Scorer::default().score(&bigrams, &ids_of(&model, "a b"), &mut scores);
    assert_eq!(scores[1].probability(), 2.0 / 3.0);
}
