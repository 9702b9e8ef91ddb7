//! KenLM's binaries, of every type. Those in `tests/models` were built from `model.arpa` there.

use std::process::Command;

use ngram_backoff::{AnyModel, Error, Kind, Mixture, StoreOptions};
use ngram_core::text::{Token, TokenSink};
use ngram_core::{LanguageModel, Lexicon, Lookup, WordId};

use crate::reference::Reference;
use crate::support::*;

pub const EXACT: [&str; 4] = ["probing.binary", "rest.binary", "trie.binary", "array.binary"];
pub const QUANTIZED: [&str; 2] = ["quantized.binary", "quantized-array.binary"];

pub fn text() -> String {
    std::fs::read_to_string(fixture("text.txt")).unwrap()
}

fn model(name: &str) -> AnyModel {
    AnyModel::open(fixture(name)).unwrap()
}

#[test]
fn every_type_gives_kenlms_scores() {
    let types =
        EXACT.iter().chain(&["model.arpa", "no-words.binary"]).map(|name| (name, "exact.scores"));
    for (name, expected) in types.chain(QUANTIZED.iter().map(|name| (name, "quantized.scores"))) {
        let expected = std::fs::read_to_string(fixture(expected)).unwrap();
        let model = probabilities(&model(name));
        let text = text();
        let scored = ids(&model, &text).into_iter().zip(scores(&model, &text));
        let scores: Vec<_> =
            scored.filter(|&(id, _)| id != model.start()).map(|pair| pair.1).collect();
        assert_eq!(scores.len(), expected.lines().count());
        for (score, line) in scores.iter().zip(expected.lines()) {
            let (matched, log10) = line.split_once(' ').unwrap();
            assert_eq!(score.matched.to_string(), matched, "{name}");
            assert!((score.log10() - log10.parse::<f64>().unwrap()).abs() < 1e-5, "{name}");
        }
        distribution_sums(&model, &text);
    }
}

#[test]
fn words_and_ids_lead_to_each_other() {
    let arpa = model("model.arpa");
    for model in EXACT.map(model) {
        assert_eq!(model.words(), arpa.words());
        assert_eq!(model.ngrams(), arpa.ngrams());
        for id in model.predicted_ids().filter(|&id| model.is_word(id)) {
            assert_eq!(model.id(model.word(id)), id);
            assert!(arpa.is_word(arpa.id(model.word(id))));
        }
        for marker in ["<s>", "</s>", "<unk>", "", "unheard-of"] {
            assert_eq!(model.id(marker), model.unknown());
        }
        let [own, expected] = [&model, &arpa].map(probabilities).map(|model| {
            model.score_of_start(&model.state_after(&ids(&model, &text())[..3])).log10()
        });
        assert!((own - expected).abs() < 1e-5);
    }
}

#[test]
fn a_trie_converts_to_the_model_of_its_arpa_file() {
    let expected = stored_bytes(&model("model.arpa"), &StoreOptions::default()).unwrap();
    for name in ["trie.binary", "array.binary"] {
        assert_eq!(model(name).kind(), Kind::KenLmTrie);
        assert!(stored_bytes(&model(name), &StoreOptions::default()).unwrap() == expected);
    }
    for trie in QUANTIZED.map(model) {
        assert_scores_as(&trie, &listed(&trie.forward(&()).unwrap()), &text());
    }
}

#[test]
fn a_file_refuses_what_it_has_only_hashes_for() {
    let refusal = stored_bytes(&model("probing.binary"), &StoreOptions::default()).unwrap_err();
    assert!(matches!(refusal, Error::NeedsNgrams { .. }));
    assert!(matches!(
        model("no-words.binary").require_words("next"),
        Err(Error::NeedsWords { .. })
    ));
    assert!(matches!(model("trie.binary").verify_with(&()), Err(Error::NoChecksums { .. })));
}

#[test]
fn a_file_cut_anywhere_is_an_error_with_its_offset() {
    for name in EXACT.iter().chain(&QUANTIZED) {
        let bytes = std::fs::read(fixture(name)).unwrap();
        for len in (8..bytes.len()).step_by(13).chain([bytes.len() - 1]) {
            match AnyModel::from_bytes(bytes[..len].to_vec()) {
                Err(Error::KenLm { offset, .. }) => assert_eq!(offset, len as u64),
                other => panic!("{name} at {len}: {other:?}"),
            }
        }
    }
}

#[test]
fn a_file_that_is_overwritten_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("live.binary");
    std::fs::copy(fixture("probing.binary"), &path).unwrap();
    let live = AnyModel::open(&path).unwrap();
    // Windows refuses to write to a mapped file.
    if std::fs::write(&path, "other").is_ok() {
        std::thread::sleep(std::time::Duration::from_millis(1));
        assert!(matches!(live.check(), Err(ngram_core::Error::Overwritten { .. })));
    }
}

#[test]
fn whatever_build_binary_makes_scores_as_its_arpa_file() {
    if !ngram_testkit::has_kenlm() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let arpa = folder.path().join("model.arpa");
    let binary = folder.path().join("model.binary");
    for seed in 0..24 {
        let (mut reference, text): (Reference, _) = random_model(seed, 2 + seed as usize % 5);
        let missing = ["<unk>", "<s>", "</s>", "nothing"][seed as usize / 6];
        reference.ngrams.retain(|words, _| !words.iter().any(|word| word == missing));
        std::fs::write(&arpa, reference.arpa(seed)).unwrap();
        let flags = [
            &["probing"][..],
            &["-p", "1.13", "probing"],
            &["trie"],
            &["-a", "22", "trie"],
            &["-a", "1", "trie"],
        ];
        let mut command = Command::new("build_binary");
        command
            .args(["-s", "-S", "10M", "-w", "after"])
            .args(flags[seed as usize / 2 % 5])
            .args([&arpa, &binary]);
        assert!(command.output().unwrap().status.success(), "{command:?}");
        let model = AnyModel::open(&binary).unwrap();
        assert_scores_as(&model, &reference, &text);
        assert_scores_as(&model.forward(&()).unwrap(), &reference, &text);
    }
}

#[test]
fn a_word_too_long_for_our_own_models_is_found_whole() {
    struct Sink<L>(L, Vec<WordId>);
    impl<L: Lookup> TokenSink for Sink<L> {
        fn token(&mut self, token: Token<'_>) {
            self.0.push(token, &mut self.1);
        }
        fn end_unit(&mut self) {
            self.0.flush(&mut self.1);
        }
    }
    let text = ["a", "b", "c"].map(|last| "x".repeat(300) + last).join(" ");
    let [arpa, binary] = ["long-words.arpa", "long-words.binary"].map(model);
    let imported = stored(&arpa, &StoreOptions::default());
    let mixture = Mixture::new(vec![arpa.clone(), binary.clone()], &[1.0, 1.0]).unwrap();
    for model in [arpa, binary, imported, mixture.into()].iter().map(probabilities) {
        let mut sink = Sink(model.lookup(|_| {}), Vec::new());
        model.tokenizer().document(&text, &mut sink);
        let scores = sink.1.iter().map(|&id| model.step(&model.empty(), id).0.log10().round());
        assert_eq!(scores.collect::<Vec<_>>(), [-2.0, -3.0, -4.0], "{model:?}");
    }
}
