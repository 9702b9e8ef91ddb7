//! An estimator that has scored much, and so unpacked its model, beside one that reads the file.

use std::fs;

use ngram_build::{BuildOptions, Source};
use ngram_core::{Estimator, Model, Node, Score, Scorer, Smoothing, State, Trace, WordId};
use ngram_testkit::{build_text, random_corpus, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::*;

fn traced(scorer: &mut Scorer, estimator: &Estimator<'_>, ids: &[WordId]) -> Vec<(Score, Trace)> {
    let mut all = Vec::new();
    scorer.for_each(estimator, ids, |_, score, trace| all.push((score, trace)));
    all
}

/// Units of `text`, of which the first lacks its start marker and some lack their end marker.
fn ids_of(model: &Model, text: &str) -> Vec<WordId> {
    let (vocabulary, mut ids) = (model.vocabulary(), Vec::new());
    for (number, line) in text.lines().enumerate() {
        ids.extend((number > 0).then_some(vocabulary.start()));
        ids.extend(line.split(' ').map(|word| vocabulary.id(word)));
        ids.extend((number % 5 != 3).then_some(WordId::END));
    }
    ids
}

/// Each token must get the same bits as from the file, and the nodes that a [`State`] finds.
fn compare(scorer: &mut Scorer, model: &Model, smoothing: Smoothing, order: usize, text: &str) {
    let (used, ids) = (estimator(model, smoothing, order, None), ids_of(model, text));
    wear_in(&used);
    let mut state = State::empty(model, used.order());
    let from_file = traced(scorer, &used.clone().never_unpacked(), &ids);
    for (at, (score, trace)) in traced(scorer, &used, &ids).into_iter().enumerate() {
        assert_eq!((score, trace), from_file[at], "token {at}");
        if ids[at] == model.vocabulary().start() {
            state = State::empty(model, used.order());
        }
        let contexts = state.contexts().to_vec();
        let (length, matched) = state.advance(model, ids[at]).unwrap_or((0, Node(0)));
        let [prefix, context] = [length.max(1), contexts.len()].map(|end| contexts[end - 1].node);
        assert_eq!(trace, Trace { matched, prefix, context }, "token {at}");
        if length > 0 {
            assert_eq!(used.raw_count(length, matched), model.raw_count(length, matched));
        }
    }
}

#[test]
fn small_models_score_the_same_bits_either_way() {
    // One scorer serves them all, as in a thread of a Python program.
    let mut scorer = Scorer::default();
    for (seed, smoothing) in (0..80).flat_map(|seed| METHODS.map(|method| (seed, method))) {
        let mut case = Case::new(seed);
        let (order, _) = case.choose(smoothing);
        compare(&mut scorer, &case.built.model, smoothing, order, &case.held_out);
    }
}

#[test]
fn so_does_a_model_large_enough_for_hashes_to_collide() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut text = |tokens| -> String {
        let word = |at: usize| {
            format!("{}{}", 50f64.powf(random.random()) as u32, [" ", "\n"][at % 41 / 40])
        };
        (0..tokens).map(word).collect::<String>() + "1"
    };
    let (corpus, other) = (text(60_000), text(15_000));
    let built = build_text(&corpus, &spaced(6));
    assert!(built.model.ngrams().iter().sum::<u64>() > 100_000);
    for text in [&other, &corpus[..20_000]] {
        compare(&mut Scorer::default(), &built.model, Smoothing::KneserNey, 6, text);
    }
}

#[test]
fn the_highest_order_finds_its_whole_window() {
    let corpus = (0..40).map(random_corpus).collect::<String>().replace('\n', " ");
    let built = build_text(&corpus[..8000], &spaced(32));
    compare(&mut Scorer::default(), &built.model, Smoothing::KneserNey, 32, &corpus[6000..9000]);
}

#[test]
fn counts_too_high_for_the_table_come_from_the_file() {
    let text = "a b a b a\nb c\n";
    let built = build_text(text, &spaced(3));
    for _ in 0..8 {
        let copies = (0..16).map(|_| Source::Path(built.path.clone())).collect();
        let options = BuildOptions { memory: Some(2 << 30), ..spaced(3) };
        ngram_build::build(copies, &built.path, &options, &()).unwrap();
    }
    let model = Model::open(&built.path).unwrap();
    assert_eq!(model.tokens(), 7 << 32);
    compare(&mut Scorer::default(), &model, Smoothing::KneserNey, 3, text);
}

#[test]
fn unpacking_a_damaged_model_is_harmless() {
    let corpus: String = (0..8).map(random_corpus).collect();
    let sound = fs::read(&build_text(&corpus, &spaced(4)).path).unwrap();
    let (mut random, mut opened) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
    for _ in 0..1000 {
        let mut bytes = sound.clone();
        bytes[random.random_range(0..sound.len())] ^= 1 << random.random_range(0..8);
        if let Ok(model) = Model::from_bytes(&bytes) {
            opened += 1;
            let (estimator, ids) = (kneser_ney(&model), ids_of(&model, &corpus));
            assert_eq!(traced(&mut Scorer::default(), &estimator, &ids).len(), ids.len());
        }
    }
    assert!(opened > 500);
}
