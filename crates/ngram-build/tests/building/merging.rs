//! Models as inputs.

use ngram_build::{BuildOptions, Error, Report};
use ngram_testkit::{random_corpus, reseal, spaced};
use rand::RngExt;

use crate::support::{Folder, MIB, count, random, random_limits, zipf_corpus};

/// Deals the lines of `text` out to some parts, makes models of most, and merges all.
fn check_split(seed: u64, text: &str, options: &BuildOptions) -> Report {
    let folder = Folder::new();
    let mut random = random(seed);
    let mut parts = vec![String::new(); random.random_range(1..6)];
    for line in text.split_inclusive('\n') {
        let part = random.random_range(0..parts.len());
        parts[part].push_str(line);
    }
    let mut inputs = Vec::new();
    for (number, part) in parts.iter().filter(|part| !part.is_empty()).enumerate() {
        let text = format!("{number}.txt");
        let model = format!("{number}.ngm");
        folder.write(&text, part);
        folder.build(&[&text], &model, &spaced(options.order.unwrap().get())).unwrap();
        let input = if number == 0 || random.random_bool(0.7) { model } else { text };
        inputs.insert(random.random_range(0..=number), input);
    }
    folder.write("whole.txt", text);
    let whole = folder.build(&["whole.txt"], "whole.ngm", options).unwrap();
    // The models give these settings.
    let rest = options.clone().with_order(None).with_tokens(None).with_unit(None);
    let merged = folder.build(&inputs, "merged.ngm", &rest).unwrap();
    assert_eq!((merged.tokens, merged.units), (whole.tokens, whole.units));
    folder.assert_same("whole.ngm", "merged.ngm", (seed, inputs, options));
    merged
}

#[test]
fn any_split_at_every_order() {
    for seed in 0..96 {
        let options = spaced(1 + seed as usize % 32);
        let options = if seed < 32 { options } else { random_limits(seed, options) };
        check_split(seed, &random_corpus(seed), &options);
    }
}

#[test]
fn splits_of_several_ranges_that_spill() {
    for (seed, vocabulary, order) in [(1, 20_000, 5), (2, 4, 14), (3, 3000, 4)] {
        let options = spaced(order).with_memory(40 * MIB);
        let options = if seed == 3 { random_limits(seed, options) } else { options };
        let report = check_split(seed, &zipf_corpus(seed, 800_000, vocabulary, 40), &options);
        assert!(report.spilled_bytes > 0);
    }
}

/// This bound leaves only a few MiB for the levels that a merge decodes, at 8 bytes an n-gram.
fn cramped(order: usize) -> BuildOptions {
    spaced(order).with_memory(36 * MIB).with_threads(1)
}

#[test]
fn levels_that_do_not_fit_take_a_pass_each() {
    for (seed, tokens, order) in [(4, 500_000, 9), (5, 80_000, 20), (6, 60_000, 32)] {
        let report = check_split(seed, &zipf_corpus(seed, tokens, 3000, 200), &cramped(order));
        assert!(report.diagnostics.spelling_passes > 0, "order {order}");
    }
    let shared = spaced(20).with_memory(64 * MIB).with_threads(2);
    let report = check_split(7, &zipf_corpus(7, 400_000, 3000, 200), &shared);
    assert!(report.diagnostics.spelling_passes > 0);
}

#[test]
fn a_range_that_does_not_fit_is_spelled_from_the_model_itself() {
    let folder = Folder::new();
    folder.write("in.txt", zipf_corpus(8, 150_000, 3, 400));
    folder.build(&["in.txt"], "part.ngm", &spaced(32)).unwrap();
    let report = folder.build(&["part.ngm"], "out.ngm", &cramped(32)).unwrap();
    assert!(report.diagnostics.undecoded_ranges > 0);
    folder.assert_same("part.ngm", "out.ngm", ());

    let roomy = spaced(32).with_memory(512 * MIB);
    let report = folder.build(&["part.ngm"], "out.ngm", &roomy).unwrap();
    assert_eq!(report.diagnostics.spelling_passes, 0);
    folder.assert_same("part.ngm", "out.ngm", ());
}

#[test]
fn counts_past_the_weight_of_a_row() {
    check_split(0, &"a a a a a a a a a a\n".repeat(700_000), &spaced(2));
}

#[test]
fn a_model_is_extended_in_place_and_gives_the_defaults() {
    let folder = Folder::new();
    folder.write("old.txt", "The Cat sat. It slept.");
    folder.write("new.txt", "A cat, THE cat!");
    let settings = "--order 3 --tokens words --lowercase --unit document";
    folder.succeeds(&format!("old.txt new.txt {settings} -o whole.ngm"));
    folder.succeeds(&format!("old.txt {settings} -o grown.ngm"));
    folder.succeeds("new.txt grown.ngm -o grown.ngm");
    folder.assert_same("whole.ngm", "grown.ngm", ());
}

#[test]
fn a_model_in_a_folder_is_skipped() {
    let folder = Folder::new();
    folder.write("texts/a.txt", "One two.");
    folder.succeeds("texts -o texts/a.ngm");
    assert!(folder.succeeds("texts -o b.ngm").contains("skipped in folders and archives: 1"));
    folder.assert_same("texts/a.ngm", "b.ngm", ());
}

#[test]
fn what_cannot_merge_exactly_names_the_cause() {
    let folder = Folder::new();
    folder.write("in.txt", "One two three. One two.");
    folder.succeeds("in.txt -o plain.ngm");
    for (option, cause) in [
        ("--order 3", "order (--order) is 3"),
        ("--tokens words", "tokenizer (--tokens) is words"),
        ("--lowercase", "case folding (--lowercase) is on"),
        ("--unit line", "unit (--unit) is line"),
        ("--line-ends space", "line ends (--line-ends) is space"),
        ("--prune 0,1", "built with --prune"),
        ("--max-vocab 2", "built with --max-vocab"),
    ] {
        folder.succeeds(&format!("in.txt {option} -o other.ngm"));
        folder.fails("plain.ngm other.ngm -o out.ngm", 1, &["other.ngm cannot be merged", cause]);
        if !cause.starts_with("built") && !cause.starts_with("order") {
            let name = option.split(' ').next().unwrap();
            folder.fails(&format!("plain.ngm {option} -o out.ngm"), 1, &["plain.ngm", name]);
        }
    }
    folder.fails("plain.ngm --order 6 -o out.ngm", 1, &["plain.ngm", "order (--order) is 5"]);
    for filter in ["--containing two", "--remove two", "--where label=1"] {
        folder.fails(&format!("plain.ngm {filter} -o out.ngm"), 2, &["no input is text"]);
    }
}

#[test]
fn a_damaged_model_is_refused() {
    let folder = Folder::new();
    folder.write("in.txt", zipf_corpus(1, 500, 50, 10));
    folder.build(&["in.txt"], "good.ngm", &spaced(3)).unwrap();
    let good = folder.read("good.ngm");
    for at in (0..good.len()).step_by(7) {
        let mut flipped = good.clone();
        flipped[at] ^= 0x80 >> (at % 8);
        for bad in [&flipped, &good[..at + 1]].into_iter().filter(|&bad| bad != good) {
            folder.write("bad.ngm", bad);
            let error = folder.build(&["good.ngm", "bad.ngm"], "out.ngm", &spaced(3)).unwrap_err();
            assert!(matches!(error, Error::Model(_) | Error::Input(_)), "at {at}: {error}");
            assert!(error.to_string().contains("bad.ngm"), "at {at}: {error}");
        }
    }
    assert_eq!(folder.names(), ["bad.ngm", "good.ngm", "in.txt"]);
}

#[test]
fn a_shard_that_came_out_empty_is_refused() {
    let folder = Folder::new();
    folder.write("in.txt", "One two.");
    folder.write("nothing-today.txt", "");
    for (good, bad) in [("a.ngm", "b.ngm"), ("a.ngm", "B.NGM"), ("a.model", "b.model")] {
        folder.succeeds(&format!("in.txt -o {good}"));
        folder.write(bad, "");
        folder.fails(&format!("{good} {bad} -o out.ngm"), 1, &[bad, "is empty"]);
    }
    folder.fails("in.txt b.ngm -o out.ngm", 1, &["b.ngm", "is empty"]);
    folder.write("b.ngm", "No space left on device\n");
    folder.fails("a.ngm b.ngm -o out.ngm", 1, &["b.ngm", "not a model"]);
    folder.succeeds("a.ngm nothing-today.txt -o out.ngm");
    folder.assert_same("a.ngm", "out.ngm", ());
}

#[test]
fn counts_past_32_bits_survive_merging() {
    let folder = Folder::new();
    folder.write("in.txt", "a b a b a\nb c\n");
    folder.build(&["in.txt"], "grown.ngm", &spaced(3)).unwrap();
    let options = spaced(3).with_memory(2048 * MIB);
    for _ in 0..8 {
        folder.build(&["grown.ngm"; 16], "grown.ngm", &options).unwrap();
    }
    folder.build(&["grown.ngm", "in.txt"], "grown.ngm", &options).unwrap();
    let model = folder.model("grown.ngm");
    let copies = (1 << 32) + 1;
    assert_eq!((model.tokens(), model.units()), (7 * copies, 2 * copies));
    for (phrase, each) in [("a", 3), ("c", 1), ("a b", 2), ("a b a", 2), ("b a b", 1), ("c a", 0)] {
        assert_eq!(count(&model, false, phrase), each * copies, "{phrase}");
    }
    assert_eq!(count(&model, true, "b c"), copies);
}

#[test]
fn contradictions_under_valid_checksums_are_refused() {
    let folder = Folder::new();
    let mut random = random(1);
    let mut refused = 0;
    // The last model is too large to be decoded whole.
    for (order, tokens, trials) in [(1, 600, 100), (2, 600, 100), (4, 600, 100), (24, 80_000, 20)] {
        folder.write("in.txt", zipf_corpus(1, tokens, 150, 10 + tokens / 200));
        let options = cramped(order);
        folder.build(&["in.txt"], "good.ngm", &options).unwrap();
        let good = folder.read("good.ngm");
        let used: Vec<_> = (64..good.len()).filter(|&at| good[at] != 0).collect();
        for _ in 0..trials {
            // The vocabulary comes first, and another spelling is no contradiction.
            let mut bad = good.clone();
            let at = used[random.random_range(used.len() / 3..used.len())];
            bad[at] ^= 1 << random.random_range(0..8);
            reseal(&mut bad);
            folder.write("bad.ngm", bad);
            match folder.build(&["bad.ngm"], "out.ngm", &options) {
                Ok(_) => {
                    folder.build(&["out.ngm"], "again.ngm", &options).unwrap();
                    folder.assert_same("out.ngm", "again.ngm", (order, at));
                }
                Err(error) => {
                    assert!(error.to_string().contains("bad.ngm"), "at {at}: {error}");
                    refused += usize::from(error.to_string().contains("damaged in its n-grams"));
                }
            }
        }
    }
    assert!(refused > 50, "{refused}");
}
