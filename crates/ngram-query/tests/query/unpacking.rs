//! An estimator that has scored much, and so unpacked its model, beside one that reads the file.

use std::fs;

use ngram_build::{BuildOptions, Source};
use ngram_core::raw::{Node, Trace};
use ngram_core::{Estimator, Model, Score, Scorer, Smoothing, State, WordId};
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
    for (text, order) in
        [&other, &corpus[..20_000]].into_iter().flat_map(|text| [(text, 2), (text, 6)])
    {
        compare(&mut Scorer::default(), &built.model, Smoothing::KneserNey, order, text);
    }
}

#[test]
fn words_score_alike_in_the_table_of_unigrams_and_beyond_it() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    let mut text = |tokens| -> String {
        let word =
            |at: usize| format!("{}{}", random.random_range(0..14_000), [" ", "\n"][at % 9 / 8]);
        (0..tokens).map(word).collect::<String>() + "1"
    };
    let corpus = text(40_000);
    let held_out = text(5000) + &corpus[..30_000];
    for (prune, max_vocab) in [(vec![], None), (vec![0, 0, 1], Some(12_000))] {
        let model = build_text(&corpus, &BuildOptions { prune, max_vocab, ..spaced(3) }).model;
        let ids = ids_of(&model, &held_out);
        assert!(model.vocabulary().words() >= 12_000 && ids.len() > 10_000);
        for order in [2, 3] {
            compare(&mut Scorer::default(), &model, Smoothing::KneserNey, order, &held_out);
        }
        for (smoothing, order) in METHODS.into_iter().flat_map(|own| [1, 2, 3].map(|at| (own, at)))
        {
            let estimator = estimator(&model, smoothing, order, None).never_unpacked();
            let mut state = State::empty(&model, estimator.order());
            for (&id, (score, _)) in
                ids.iter().zip(traced(&mut Scorer::default(), &estimator, &ids))
            {
                if id == model.vocabulary().start() {
                    state = State::empty(&model, estimator.order());
                } else {
                    assert_eq!(score.probability, estimator.probability(&state, id), "{smoothing}");
                }
                state.advance(&model, id);
            }
        }
    }
}

#[test]
fn the_highest_order_finds_its_whole_window() {
    let corpus = (0..40).map(random_corpus).collect::<String>().replace('\n', " ");
    let built = build_text(&corpus[..8000], &spaced(32));
    compare(&mut Scorer::default(), &built.model, Smoothing::KneserNey, 32, &corpus[6000..9000]);
}

/// The model of `text`, said 2^32 times.
fn repeated(text: &str) -> Model {
    let built = build_text(text, &spaced(3));
    for _ in 0..8 {
        let copies = (0..16).map(|_| Source::Path(built.path.clone())).collect();
        let options = BuildOptions { memory: Some(16 << 30), ..spaced(3) };
        ngram_build::build(copies, &built.path, &options, &()).unwrap();
    }
    Model::from_bytes(&fs::read(&built.path).unwrap()).unwrap()
}

#[test]
fn counts_too_high_for_the_table_come_from_the_file() {
    let text = "a b a b a\nb c\n";
    let model = repeated(text);
    assert_eq!(model.tokens(), 7 << 32);
    for order in [2, 3] {
        compare(&mut Scorer::default(), &model, Smoothing::KneserNey, order, text);
    }
}

#[test]
fn bigrams_whose_counts_leave_no_room_for_their_words_are_not_unpacked() {
    let words: String = (0..130).map(|word| format!("w{word} ")).collect();
    let model = repeated(&(words + &"a b ".repeat(8)));
    let estimator = estimator(&model, Smoothing::Fallback, 2, None);
    estimator.expect(1000);
    assert!(!estimator.is_unpacked());
    let scores = traced(&mut Scorer::default(), &estimator, &ids_of(&model, "a b a"));
    assert_eq!([scores[1].0.probability, scores[2].0.probability], [1.0, 7.0 / 8.0]);
}

#[test]
fn more_bigrams_are_unpacked_than_ngrams_of_a_higher_order() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut line = || {
        let words: Vec<_> =
            (0..100).map(|_| format!("w{}", random.random_range(0..5000))).collect();
        words.join(" ") + "\n"
    };
    let lines: Vec<String> = (0..24_500).map(|_| line()).collect();
    let built = build_text(&lines[100..].concat(), &spaced(2));
    assert!(built.model.ngrams()[1] > 1 << 21);
    let text = lines[..200].concat();
    compare(&mut Scorer::default(), &built.model, Smoothing::KneserNey, 2, &text);
}

#[test]
fn a_model_is_unpacked_at_once_for_a_text_that_will_pay() {
    let corpus: String = (0..8).map(random_corpus).collect();
    let built = build_text(&corpus, &spaced(4));
    let ngrams = built.model.ngrams().iter().sum::<u64>() as usize;
    for order in 1..=4 {
        let estimator = estimator(&built.model, Smoothing::KneserNey, order, None);
        (0..ngrams).for_each(|_| estimator.expect(1));
        assert!(!estimator.is_unpacked());
        estimator.expect(u64::MAX);
        assert!(estimator.is_unpacked());
    }
}

#[test]
fn the_size_of_a_file_says_whether_it_will_pay() {
    let built = build_text(&(0..8).map(random_corpus).collect::<String>(), &spaced(4));
    let path = built.path.with_extension("txt");
    // Both files have one token, which by itself pays for nothing.
    for (spaces, pays) in [(0, false), (400_000, true)] {
        fs::write(&path, " ".repeat(spaces) + "w1").unwrap();
        let estimator = kneser_ney(&built.model);
        assert_eq!(evaluate_file(&estimator, &path).tokens, 2);
        assert_eq!(estimator.is_unpacked(), pays);
    }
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
            let ids = ids_of(&model, &corpus);
            let order = model.order().get().min(2 + 2 * (opened % 2));
            let estimator = estimator(&model, Smoothing::KneserNey, order, None);
            assert_eq!(traced(&mut Scorer::default(), &estimator, &ids).len(), ids.len());
        }
    }
    assert!(opened > 500);
}
