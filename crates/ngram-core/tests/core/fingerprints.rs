//! The fingerprints of units, against a plain set.

use std::collections::BTreeSet;

use ngram_core::raw::{UnitHasher, word_fingerprint};
use ngram_core::{Model, WordId};
use ngram_testkit::golden;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::plain::{Plain, fingerprint};
use crate::synthetic::unigram_model;

fn file_with(fingerprints: &BTreeSet<u32>) -> Vec<u8> {
    unigram_model(&["a", "b"], &[], |writer| {
        let mut sections = writer.fingerprints();
        // Repeats are ignored.
        fingerprints.iter().flat_map(|&one| [one, one]).for_each(|one| sections.push(one).unwrap());
        sections.finish().unwrap();
    })
}

#[test]
fn sparse_dense_and_clustered_sets_are_stored_exactly() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for len in [0, 1, 2, 127, 128, 129, 256, 3000] {
        for (highest, ends) in [(u32::MAX, &[][..]), (4000, &[]), (300, &[0, u32::MAX])] {
            let drawn = (0..len).map(|_| random.random_range(0..=highest));
            let expected: BTreeSet<u32> = drawn.chain(ends.iter().copied()).collect();
            let file = file_with(&expected);
            assert!(Plain::read(&file).fingerprints.unwrap().iter().eq(&expected));
            let model = Model::from_bytes(file).unwrap();
            let stored = model.unit_fingerprints().unwrap();
            assert!(stored.iter().eq(expected.iter().copied()));
            let near =
                expected.iter().flat_map(|&one| [one.wrapping_sub(1), one, one.wrapping_add(1)]);
            for asked in near.chain([0, 1 << 31, u32::MAX]) {
                assert_eq!(stored.contains(asked), expected.contains(&asked), "{asked}");
            }
        }
    }
}

#[test]
fn a_unit_hashed_in_two_pieces_has_the_documented_fingerprint() {
    let words = ["The", "cat", "sat", "on", "a-word-of-more-than-sixteen-bytes", "."];
    let hashed = |words: &[&str]| {
        let mut hasher = UnitHasher::default();
        words.iter().for_each(|word| hasher.push(word_fingerprint(word)));
        hasher
    };
    for cut in 0..=words.len() {
        let mut hasher = hashed(&words[..cut]);
        hasher.append(&hashed(&words[cut..]));
        assert_eq!(hasher.finish(), fingerprint(&words));
    }
}

#[test]
fn a_model_knows_its_units_unless_it_is_of_version_1() {
    let model = Model::from_bytes(file_with(&[fingerprint(&["a", "b"])].into())).unwrap();
    let [a, b] = [WordId(1), WordId(2)];
    assert_eq!(model.may_hold_unit(&[a, b]), Some(true));
    for other in [&[b, a][..], &[a], &[a, b, b], &[]] {
        assert_eq!(model.may_hold_unit(other), Some(false));
    }
    assert_eq!(Model::open(golden("v1-prose")).unwrap().may_hold_unit(&[a]), None);
}
