//! `export`, `info` and `verify` on models that have no counts.

use std::fs;
use std::path::{Path, PathBuf};

use ngram_backoff::AnyModel;
use ngram_build::{BuildOptions, Source, build};
use ngram_query::{Run, Table, export};
use ngram_testkit::{build_text, random_corpus, spaced};

use crate::support::{exported, run};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../ngram-backoff/tests/models").join(name)
}

/// Each n-gram of an ARPA file with the bits of its two numbers, sorted.
fn rows(arpa: &str) -> Vec<(&str, u32, u32)> {
    let bits = |number: &str| (number.parse::<f32>().unwrap() + 0.0).to_bits();
    let fields = arpa.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let mut rows: Vec<_> = fields
        .filter(|fields| fields.len() > 1)
        .map(|fields| (fields[1], bits(fields[0]), bits(fields.get(2).unwrap_or(&"0"))))
        .collect();
    rows.sort_unstable();
    rows
}

#[test]
fn an_export_gives_back_the_ngrams_and_numbers_that_were_imported() {
    for seed in 0..30 {
        let whole = exported(
            &build_text(&random_corpus(seed), &spaced(1 + seed as usize % 6)).model,
            Table::Arpa,
        );
        // Without a third of the longer n-grams, others lack their context or suffix.
        let is_kept = |&(number, line): &(usize, &str)| {
            seed % 2 == 0 || number % 3 > 0 || !(line.contains('\t') && line.contains(' '))
        };
        let arpa: String = whole
            .lines()
            .enumerate()
            .filter(is_kept)
            .map(|(_, line)| format!("{line}\n"))
            .collect();
        let mut out = Vec::new();
        export(
            AnyModel::from_bytes(arpa.clone()).unwrap(),
            Table::Arpa.into(),
            &mut out,
            Run::default(),
        )
        .unwrap();
        let again = String::from_utf8(out).unwrap();
        assert_eq!(rows(&again), rows(&arpa));
        assert!(
            AnyModel::from_bytes(again).unwrap().notes().is_empty(),
            "the header's counts are right"
        );
    }
}

#[test]
fn the_command_exports_what_the_file_holds() {
    let arpa = fs::read_to_string(fixture("model.arpa")).unwrap();
    assert_eq!(rows(&run(&fixture("array.binary"), &["export", "--arpa"], "").ok()), rows(&arpa));
    let unigrams = run(&fixture("model.arpa"), &["export", "--arpa", "--order", "1", "--json"], "")
        .json_lines();
    assert_eq!(unigrams.len(), rows(&arpa).iter().filter(|row| !row.0.contains(' ')).count());
    assert!(unigrams[0]["phrase"] == "</s>" && unigrams[0]["log10_backoff"].is_null());
    run(&fixture("probing.binary"), &["export", "--arpa"], "").fails(2, "only their hashes");
    run(&fixture("model.arpa"), &["export", "--counts"], "").fails(2, "needs counts");
}

#[test]
fn an_export_replaces_neither_its_own_file_nor_a_kenlm_binary() {
    let built = build_text("a", &spaced(1));
    let [arpa, binary] = ["model.arpa", "trie.binary"].map(|name| {
        let copy = built.path.with_file_name(name);
        fs::copy(fixture(name), &copy).unwrap();
        copy
    });
    for output in [&arpa, &binary] {
        run(&arpa, &["export", "--arpa", "-o", output.to_str().unwrap()], "")
            .fails(2, "would destroy");
    }
}

#[test]
fn info_names_the_kind_and_verify_says_what_it_cannot_check() {
    let built = build_text("a", &spaced(1));
    let imported = built.path.with_file_name("imported.ngm");
    build(vec![Source::from(fixture("model.arpa"))], &imported, &BuildOptions::default(), &())
        .unwrap();
    assert_eq!(run(&built.path, &["info", "--json"], "").json()["kind"], "counts");
    let ngrams = run(&imported, &["info", "--json"], "").json()["ngrams"].clone();
    for (path, kind) in [
        (imported.clone(), "probabilities"),
        (fixture("model.arpa"), "arpa"),
        (fixture("probing.binary"), "kenlm-probing"),
        (fixture("quantized.binary"), "kenlm-trie"),
    ] {
        let info = run(&path, &["info", "--json"], "").json();
        assert!(info["kind"] == kind && info["order"] == 4 && info["ngrams"] == ngrams, "{info}");
        assert_eq!(info["bytes"], path.metadata().unwrap().len());
        assert!(run(&path, &["info"], "").ok().contains("4-grams"));
    }
    assert!(run(&imported, &["verify"], "").ok().contains("ok"));
    run(&fixture("trie.binary"), &["verify"], "").fails(2, "no checksums");
}
