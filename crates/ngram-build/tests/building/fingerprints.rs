//! A model has a fingerprint for each unit of its corpus, and no others.

use std::collections::BTreeSet;

use ngram_core::raw::{UnitHasher, word_fingerprint};
use ngram_testkit::{random_corpus, spaced};

use crate::support::{Folder, MIB, random_limits, zipf_corpus};

fn fingerprint(line: &str) -> u32 {
    let mut hasher = UnitHasher::default();
    line.split(' ').for_each(|word| hasher.push(word_fingerprint(word)));
    hasher.finish()
}

#[track_caller]
fn assert_has_those_of(folder: &Folder, text: &str) {
    let expected: BTreeSet<u32> = text.lines().map(fingerprint).collect();
    assert!(folder.model("out.ngm").unit_fingerprints().unwrap().iter().eq(expected));
}

#[test]
fn whatever_is_pruned_or_unknown() {
    for seed in 0..24 {
        let folder = Folder::new();
        let text = random_corpus(seed);
        folder.write("in.txt", &text);
        folder.build(&["in.txt"], "out.ngm", &random_limits(seed, spaced(3))).unwrap();
        assert_has_those_of(&folder, &text);
    }
}

#[test]
fn units_that_span_chunks_and_more_units_than_are_sorted_at_once() {
    let long_units = zipf_corpus(1, 400_000, 1000, 200_000);
    let many_units = zipf_corpus(2, 1_000_000, 1000, 4) + &"w1 w2\n".repeat(300_000);
    for text in [long_units, many_units] {
        let folder = Folder::new();
        folder.write("in.txt", &text);
        folder.build(&["in.txt"], "out.ngm", &spaced(1).with_memory(32 * MIB)).unwrap();
        assert_has_those_of(&folder, &text);
    }
}

#[test]
fn a_unit_is_told_from_a_path_through_the_same_n_grams() {
    let folder = Folder::new();
    folder.write("a.txt", "the cat sat down\n");
    folder.write("b.txt", "a cat sat up\n");
    folder.succeeds("a.txt --tokens space --order 2 -o out.ngm");
    folder.succeeds("out.ngm b.txt -o out.ngm");
    let model = folder.model("out.ngm");
    let may_hold = |unit: &str| {
        let ids: Vec<_> = unit.split(' ').map(|word| model.vocabulary().id(word)).collect();
        model.may_hold_unit(&ids).unwrap()
    };
    let units = ["the cat sat down", "a cat sat up", "the cat sat up", "the cat"];
    assert_eq!(units.map(may_hold), [true, true, false, false]);
}
