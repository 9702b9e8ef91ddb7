//! Files that are no model, or a damaged one.

use std::fs;

use ngram_core::{Estimator, Model, Order, Smoothing};
use ngram_query::*;
use ngram_testkit::{build_text, header_offset, random_corpus, reseal, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{pruned, run, threads};

/// Any answer will do, and so will an error.
fn ask_everything(model: &Model, text: &str) {
    let input = || Input::text(text);
    let run = threads(1);
    info(model);
    let _ = count(model, "w1 w2 new", Markers::NONE);
    for order in (1..=model.order().get()).filter_map(Order::new) {
        let _ = top(model, order, usize::MAX, run);
    }
    let _ = find(model, "* w1 *", Markers::NONE, None, run);
    let mut collocations = TopOptions::default();
    collocations.by = Ranking::LogLikelihood;
    collocations.order = Order::new(3);
    let _ = top_with(model, &collocations, run);
    for smoothing in [Smoothing::Fallback, Smoothing::KneserNey, Smoothing::WittenBell] {
        let estimator = Estimator::new(model, smoothing, None, None).unwrap();
        let _ = next(&estimator, "w1 w2", true, None);
        let _ = next_with_prefix(&estimator, "w1 w2", true, "w1", Some(3));
        let _ = score_rows(&estimator, input(), Per::Sentence, run, |_| Ok(()));
        let _ = explain(&estimator, input(), run, |_| Ok(()));
    }
    let _ = tune(model, input(), None, run);
    let _ = copied(model, input(), None, run);
    let _ = export(model, Table::Arpa.into(), std::io::sink(), run);
}

#[test]
fn flipped_bits_with_valid_checksums_are_harmless() {
    let corpus: String = (0..8).map(random_corpus).collect();
    let text = corpus.split_inclusive('\n').step_by(40).collect::<String>() + "new w1";
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut opened = 0;
    for options in [spaced(4), pruned(4, &[0, 0, 1])] {
        let sound = fs::read(&build_text(&corpus, &options).path).unwrap();
        for round in 0..150 {
            let mut bytes = sound.clone();
            let at = random.random_range(0..bytes.len());
            let run_length = if round % 2 == 0 { 1 } else { 200 };
            for byte in bytes[at..].iter_mut().take(run_length) {
                *byte ^= 1 << random.random_range(0..8);
            }
            assert!(Model::from_bytes(bytes.clone()).is_err(), "damage at byte {at}");
            reseal(&mut bytes);
            if let Ok(model) = Model::from_bytes(bytes) {
                opened += 1;
                ask_everything(&model, &text);
            }
        }
    }
    assert!(opened > 60);
}

#[test]
fn every_cut_and_every_flip_of_a_small_model_is_found() {
    let sound = fs::read(&build_text("a b a\nb\n", &spaced(2)).path).unwrap();
    for at in 0..sound.len() {
        assert!(Model::from_bytes(sound[..at].to_vec()).is_err());
        let mut bytes = sound.clone();
        bytes[at] ^= 1 << (at % 8);
        assert!(Model::from_bytes(bytes).and_then(|model| model.verify()).is_err(), "byte {at}");
    }
}

#[test]
fn changed_headers_with_valid_checksums_are_harmless() {
    let sound = fs::read(&build_text("w1 w2 w1\nw2\n", &spaced(3)).path).unwrap();
    let header = header_offset(&sound).unwrap()..sound.len();
    let mut opened = 0;
    for (at, value) in header.filter(|&at| sound[at] != 0).flat_map(|at| [(at, 0), (at, 40)]) {
        let mut bytes = sound.clone();
        bytes[at] = value;
        reseal(&mut bytes);
        if let Ok(model) = Model::from_bytes(bytes) {
            opened += 1;
            let _ = export(&model, Table::Arpa.into(), std::io::sink(), threads(1));
        }
    }
    assert!(opened > 50);
}

#[test]
fn changed_blocks_with_valid_checksums_export_without_a_panic() {
    let corpus = (0..4).map(random_corpus).collect::<String>().replace("\nw", " w");
    let sound = fs::read(&build_text(&corpus, &spaced(9)).path).unwrap();
    let used: Vec<_> = (64..header_offset(&sound).unwrap()).filter(|&at| sound[at] != 0).collect();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut exported = 0;
    for _ in 0..150 {
        let mut bytes = sound.clone();
        bytes[used[random.random_range(0..used.len())]] ^= 1 << random.random_range(0..8);
        reseal(&mut bytes);
        let model = Model::from_bytes(bytes).unwrap();
        exported +=
            u32::from(export(&model, Table::Arpa.into(), std::io::sink(), threads(1)).is_ok());
    }
    assert!(exported > 100);
}

#[test]
fn each_command_says_what_a_foreign_file_is() {
    let built = build_text("a b a\n", &spaced(2));
    let sound = fs::read(&built.path).unwrap();
    let mut newer = sound.clone();
    let mut flipped = sound.clone();
    newer[8] += 1;
    flipped[64] ^= 1;
    let path = built.path.with_file_name("other.ngm");
    for (bytes, saying) in [
        (&b"Plain text.\n"[..], "is a text file"),
        (&sound[..sound.len() / 2], "is cut off"),
        (&newer, "newer format"),
        (&[], "is empty"),
    ] {
        fs::write(&path, bytes).unwrap();
        for command in ["info", "count", "next", "top", "score", "tune -", "copied", "verify"] {
            run(&path, &command.split(' ').collect::<Vec<_>>(), "a").fails(1, saying);
        }
    }
    fs::write(&path, flipped).unwrap();
    run(&path, &["verify"], "").fails(1, "is damaged");
    run(&path, &["export", "--counts"], "").fails(1, "is damaged");
}
