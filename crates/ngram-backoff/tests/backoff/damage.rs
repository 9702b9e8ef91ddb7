//! Seeded mutations of each kind of file: an error or an answer, and never a panic or a hang. The
//! fuzzers do the same with guidance.

use ngram_backoff::{AnyModel, StoreOptions};
use ngram_core::{LanguageModel, Lexicon};
use rand::RngExt;

use crate::kenlm::{EXACT, QUANTIZED, text};
use crate::support::*;

fn mutated(bytes: &[u8], seed: u64) -> Vec<u8> {
    let mut random = random(seed);
    let mut bytes = bytes.to_vec();
    for _ in 0..random.random_range(1..4) {
        // Headers have the numbers that everything else depends on.
        let at = random.random_range(0..if seed.is_multiple_of(3) { 160 } else { bytes.len() });
        let end = bytes.len().min(at + random.random_range(1..9));
        match random.random_range(0..8) {
            0 => bytes[at..end].fill(0xFF),
            1 => bytes[at..end].fill(0),
            2 => bytes[at] = b"\n\t \\-9e"[random.random_range(0..7)],
            _ => bytes[at] ^= 1 << random.random_range(0..8),
        }
    }
    bytes
}

/// Runs each job on `bytes`, and says whether they opened.
fn exercise(bytes: Vec<u8>, text: &str) -> bool {
    let Ok(model) = AnyModel::from_bytes(bytes) else { return false };
    let scorer = probabilities(&model);
    let ids = ids(&model, text);
    scorer.score_each(&mut Default::default(), &ids, |_, _| {});
    let mut listed = Vec::new();
    scorer.distribution(&scorer.state_after(&ids[..3]), &mut listed);
    assert!(listed.iter().map(|&(id, _)| model.word(id).len()).sum::<usize>() < 1 << 24);
    let half = model.ngrams().iter().fold(0, |sum: u64, &count| sum.saturating_add(count)) / 2 + 1;
    for options in [
        options(|options| options.quantize = Some(3)),
        options(|options| options.max_ngrams = Some(half)),
    ] {
        if let Ok(image) = stored_bytes(&model, &options) {
            AnyModel::from_bytes(image).expect("what was written opens");
        }
    }
    true
}

fn assert_some_open_and_some_do_not(trials: u64, mut variant: impl FnMut(u64) -> Vec<u8>) {
    let text = text();
    let opened = (0..trials).filter(|&seed| exercise(variant(seed), &text)).count() as u64;
    assert!(opened > 0 && opened < trials, "{opened} of {trials}");
}

#[test]
fn mutated_arpa_files() {
    let bytes = std::fs::read(fixture("model.arpa")).unwrap();
    assert_some_open_and_some_do_not(500, |seed| mutated(&bytes, seed));
}

#[test]
fn mutated_kenlm_binaries() {
    for name in EXACT.iter().chain(&QUANTIZED) {
        let bytes = std::fs::read(fixture(name)).unwrap();
        assert_some_open_and_some_do_not(150, |seed| mutated(&bytes, seed));
    }
}

#[test]
fn mutated_stored_models() {
    let bytes =
        stored_bytes(&AnyModel::open(fixture("model.arpa")).unwrap(), &StoreOptions::default())
            .unwrap();
    for seed in 0..100 {
        let damaged = mutated(&bytes, seed);
        assert!(damaged == bytes || AnyModel::from_bytes(damaged).is_err());
    }
    assert_some_open_and_some_do_not(300, |seed| {
        let mut damaged = mutated(&bytes, seed);
        ngram_testkit::reseal(&mut damaged);
        damaged
    });
}

#[test]
fn a_model_with_one_spelling_for_two_words_is_not_mixed() {
    let arpa = "\\data\\\nngram 1=4\n\n\\1-grams:\n-99 <s>\n-0.5 </s>\n-0.5 quagga\n-0.5 quokka\n\n\\end\\\n";
    let sound = AnyModel::from_bytes(arpa.as_bytes().to_vec()).unwrap();
    let mut bytes = stored_bytes(&sound, &StoreOptions::default()).unwrap();
    let at = bytes.windows(6).position(|word| word == b"quokka").unwrap();
    bytes[at..at + 6].copy_from_slice(b"quagga");
    ngram_testkit::reseal(&mut bytes);
    let parts = vec![AnyModel::from_bytes(bytes).unwrap(), sound];
    let mixture = ngram_backoff::Mixture::new(parts, &[0.5, 0.5]).unwrap();
    let error = stored_bytes(&mixture.into(), &StoreOptions::default()).unwrap_err();
    assert!(error.to_string().contains("vocabulary"), "{error}");
}
