//! A lower order or harder pruning from a built model has the bytes of a build from its text.

use std::fs;

use ngram_build::BuildOptions;
use ngram_core::Order;
use ngram_testkit::{golden, random_corpus, reseal, spaced};
use rand::RngExt;

use crate::support::{Folder, random, random_limits, zipf_corpus};

fn check(seed: u64, text: &str, order: usize) {
    let folder = Folder::new();
    let mut random = random(seed);
    folder.write("in.txt", text);
    let big = random_limits(seed, spaced(order));
    folder.build(&["in.txt"], "big.ngm", &big).unwrap();

    let small_order = random.random_range(1..=order);
    let mut prune = vec![0];
    for length in 2..=small_order {
        let old = big.prune.get(length - 1).or(big.prune.last()).unwrap();
        prune.push(prune[length - 2].max(old + random.random_range(0..2)));
    }
    let keeps_thresholds = random.random_bool(0.3);
    if keeps_thresholds {
        prune = big.prune.iter().copied().take(small_order).collect();
    }
    let small = spaced(small_order).with_max_vocab(big.max_vocab).with_prune(prune.clone());
    folder.build(&["in.txt"], "direct.ngm", &small).unwrap();
    let asked = BuildOptions::default()
        .with_order(Order::new(small_order))
        .with_prune(if keeps_thresholds { Vec::new() } else { prune });
    folder.build(&["big.ngm"], "reduced.ngm", &asked).unwrap();
    folder.assert_same("direct.ngm", "reduced.ngm", (seed, big, asked));
}

#[test]
fn any_lower_order_and_higher_thresholds() {
    for seed in 0..150 {
        check(seed, &random_corpus(seed), [1, 2, 3, 4, 5, 9][seed as usize % 6]);
    }
    for seed in 0..6 {
        check(seed, &zipf_corpus(seed, 60_000, 800, 25), 5);
    }
}

#[test]
fn models_of_several_orders_merge_at_the_order_asked_for() {
    let folder = Folder::new();
    for (seed, order) in [(1, 3), (2, 6)] {
        folder.write(&format!("{order}.txt"), zipf_corpus(seed, 5000, 80, 12));
        folder.succeeds(&format!("{order}.txt --order {order} -o {order}.ngm"));
    }
    folder.succeeds("3.txt 6.txt --order 3 -o direct.ngm");
    folder.succeeds("6.ngm 3.ngm --order 3 -o merged.ngm");
    folder.assert_same("direct.ngm", "merged.ngm", ());
    folder.fails("3.ngm 6.ngm -o out.ngm", 1, &["6.ngm", "order (--order) is 6"]);
}

#[test]
fn what_is_gone_cannot_come_back() {
    let folder = Folder::new();
    folder.write("in.txt", zipf_corpus(1, 2000, 50, 10));
    folder.succeeds("in.txt --order 3 --prune 0,1,2 -o big.ngm");
    folder.fails("big.ngm --prune 0,1 -o out.ngm", 2, &["big.ngm has dropped", "0,1,2 or more"]);
    folder.fails("big.ngm --order 4 -o out.ngm", 1, &["order (--order) is 3"]);
    folder.fails("big.ngm --max-vocab 9 -o out.ngm", 1, &["built with --prune"]);
    folder.fails("big.ngm in.txt -o out.ngm", 1, &["built with --prune"]);
}

#[test]
fn a_pruned_model_of_version_1() {
    let folder = Folder::new();
    fs::copy(golden("v1-pruned"), folder.path("old.ngm")).unwrap();
    folder.succeeds("old.ngm --order 2 -o small.ngm");
    let old = folder.model("old.ngm");
    let small = folder.model("small.ngm");
    assert_eq!(small.ngrams(), old.ngrams()[..2]);
    assert_eq!(small.settings().text, old.settings().text);
}

#[test]
fn damage_under_valid_checksums_gives_an_error_or_a_model_that_opens() {
    let folder = Folder::new();
    let mut random = random(1);
    folder.write("in.txt", zipf_corpus(1, 6000, 60, 12));
    folder.build(&["in.txt"], "good.ngm", &spaced(4).with_prune([0, 0, 1])).unwrap();
    let good = folder.read("good.ngm");
    let used: Vec<_> = (64..good.len()).filter(|&at| good[at] != 0).collect();
    let mut refused = 0;
    for _ in 0..300 {
        let mut bad = good.clone();
        bad[used[random.random_range(0..used.len())]] ^= 1 << random.random_range(0..8);
        reseal(&mut bad);
        folder.write("bad.ngm", bad);
        match folder.build(&["bad.ngm"], "out.ngm", &BuildOptions::default().with_prune([0, 1, 2]))
        {
            Ok(_) => drop(folder.model("out.ngm")),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 30, "{refused}");
}
