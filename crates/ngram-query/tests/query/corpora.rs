//! Known values of real corpora. The Kneser-Ney figures are KenLM 0.3.0's.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use ngram_build::BuildOptions;
use ngram_core::raw::CountKind;
use ngram_core::text::{Tokens, Unit};
use ngram_core::{Order, Smoothing};
use ngram_query::*;
use ngram_testkit::{build_file, build_text, corpus, has_kenlm, spaced};

use crate::support::*;

fn one_document_of_words(order: usize) -> BuildOptions {
    let (tokens, unit) = (Some(Tokens::Words), Some(Unit::Document));
    spaced(order).with_tokens(tokens).with_unit(unit).with_lowercase(true)
}

#[test]
fn cat_house_dog_computer() {
    let text = "this is my cat. This is my house. This is my dog. This is my computer.";
    let built = build_text(text, &one_document_of_words(3));
    let estimator = estimator(&built.model, Smoothing::Fallback, 3, None);
    let after = |context| -> Vec<_> {
        let rows = next(&estimator, context, false, None).unwrap().next.into_iter();
        rows.map(|row| (row.token.text().unwrap(), row.probability)).collect()
    };
    assert_eq!(after("This is"), [("my", 1.0)]);
    assert_eq!(after("is my"), ["cat", "computer", "dog", "house"].map(|word| (word, 0.25)));
}

#[test]
fn shakespeare_counts() {
    let Some(path) = corpus("shakespeare.txt") else { return };
    let built = build_file(&path, &one_document_of_words(7));
    let info = info(&built.model);
    assert_eq!((info.tokens, info.words), (936_545, 24_016));
    assert_eq!(info.ngrams, [24018, 355083, 764333, 904519, 929053, 933629, 934969]);
    assert_eq!(run(&built.path, &["count", "I believe", "to be or not to be"], "").ok(), "32\n1\n");
}

#[test]
fn reuters_counts() {
    let Some(path) = corpus("reuters-sentences.txt") else { return };
    let built = build_file(&path, &spaced(3));
    let info = info(&built.model);
    assert_eq!((info.units, info.tokens, info.words), (54_716, 1_720_917, 41_599));
    assert_eq!(info.ngrams, [41601, 398629, 878987]);
    assert_eq!(run(&built.path, &["top", "-n", "3"], "").ok(), "94703\t.\n72360\t,\n58251\tthe\n");
    assert_eq!(run(&built.path, &["count", "what the nonexistingword"], "").ok(), "0\n");
    let estimator = estimator(&built.model, Smoothing::Fallback, 3, None);
    for (context, start, word, count, total) in
        [("what the", false, "economists", 2, 46), ("", true, "The", 8839, 54716)]
    {
        let next = next(&estimator, context, start, None).unwrap();
        let row = next.next.iter().find(|row| row.token == Label::Word(word)).unwrap();
        assert_eq!((row.count, next.context_count), (Some(Count::Exact(count)), Some(total)));
        assert_close(row.probability, count as f64 / total as f64, 1e-12);
    }
}

#[track_caller]
fn assert_perplexities(found: Evaluation, [all, known]: [f64; 2]) {
    assert_close(found.perplexity, all, 1e-5);
    assert_close(found.perplexity_known, known, 1e-5);
}

/// `lmplz` on nine tenths of the sample's lines that are not blank, and `query` on the rest.
#[test]
fn sample_kneser_ney() {
    let lines =
        include_str!("../../../../corpora/sample.txt").lines().filter(|line| !line.is_empty());
    let mut parts = [String::new(), String::new()];
    for (line, number) in lines.zip(1..) {
        parts[usize::from(number % 10 == 0)].extend([line, "\n"]);
    }
    let [train, test] = parts;
    for (order, prune, perplexities) in [
        (2, &[][..], [116.515153, 61.928257]),
        (3, &[], [110.501429, 58.199566]),
        (4, &[], [108.344450, 57.046661]),
        (3, &[0, 0, 1], [116.314634, 62.311285]),
    ] {
        let built = build_text(&train, &pruned(order, prune));
        let found =
            evaluate(&kneser_ney(&built.model), Input::text(&test), Run::default()).unwrap();
        assert_eq!((found.tokens, found.unknown), (314, 51));
        assert_perplexities(found, perplexities);
        if order == 3 {
            let expected =
                [0.694868, 1.09035, 1.84189, 0.817115, 1.29212, 2.03157, 0.88576, 1.49474, 1.03164];
            let discounts = info(&built.model).discounts.concat();
            assert_eq!(discounts.len(), expected.len());
            discounts.iter().zip(expected).for_each(|(&found, due)| assert_close(found, due, 1e-5));
        }
    }
}

#[test]
fn reuters_kneser_ney() {
    let Some(train) = corpus("reuters.train.txt") else { return };
    let test = corpus("reuters.test.txt").unwrap();
    let five = build_file(&train, &spaced(5));
    for (order, prune, perplexities, kept) in [
        (2, &[][..], [116.135637, 106.193290], &[373209][..]),
        (3, &[], [69.728355, 63.449308], &[373209, 810502]),
        (5, &[], [58.879339, 53.503765], &[373209, 810502, 1078518, 1201721]),
        (3, &[0, 0, 1], [80.484657, 73.413397], &[373209, 176935]),
        (5, &[0, 1, 1, 2], [90.473276, 82.780989], &[135215, 176935, 53003, 32993]),
    ] {
        let built = build_file(&train, &pruned(order, prune));
        let found = evaluate_file(&kneser_ney(&built.model), &test);
        assert_eq!((found.tokens, found.unknown), (177_337, 1674));
        assert_perplexities(found, perplexities);
        assert_eq!(built.model.ngrams()[1..], *kept);
        if prune.is_empty() {
            let lower = estimator(&five.model, Smoothing::KneserNey, order, None);
            assert_perplexities(evaluate_file(&lower, &test), perplexities);
        }
        if order == 3 {
            for (length, counts, expected) in [
                (1, CountKind::Adjusted, [0.630101, 0.992746, 1.41696]),
                (2, CountKind::Adjusted, [0.756547, 1.11477, 1.40253]),
                (3, CountKind::Raw, [0.7615, 1.34716, 1.49908]),
            ] {
                for (found, expected) in
                    built.model.discounts(length, counts).0.iter().zip(expected)
                {
                    assert_close(*found, expected, 1e-4);
                }
            }
        }
    }
}

#[test]
fn mixed_counts_and_kneser_ney() {
    let Some(train) = corpus("mixed.train.txt") else { return };
    let built = build_file(&train, &spaced(5));
    let info = info(&built.model);
    assert_eq!((info.units, info.tokens), (1_880_164, 32_872_438));
    assert_eq!(info.ngrams, [367166, 5910893, 17006968, 24782025, 27042103]);
    let found = evaluate_file(&kneser_ney(&built.model), &corpus("mixed.test.txt").unwrap());
    assert_eq!((found.tokens, found.unknown), (1_824_809, 13_985));
    assert_perplexities(found, [246.313028, 224.767117]);
}

#[test]
fn tuned_weights_beat_equal_ones_and_each_single_order() {
    let Some(train) = corpus("reuters.train.txt") else { return };
    let test = std::fs::read_to_string(corpus("reuters.test.txt").unwrap()).unwrap();
    let (held_out, unseen) = test.split_at(test[..test.len() / 2].rfind('\n').unwrap());
    let built = build_file(&train, &spaced(4));
    let tuned = tune(&built.model, Input::text(held_out), Order::new(4), Run::default()).unwrap();
    let perplexity = |weights: &[f64]| {
        let estimator = estimator(&built.model, Smoothing::Mix, 4, Some(weights));
        evaluate(&estimator, Input::text(unseen), Run::default()).unwrap().perplexity
    };
    let best = perplexity(&tuned.weights);
    assert!(best < perplexity(&[1.0; 5]));
    for order in 1..=4 {
        // With some floor, or one unseen token would make the comparison empty.
        let mut weights = [0.05, 0.0, 0.0, 0.0, 0.0];
        weights[order] = 0.95;
        assert!(best < perplexity(&weights));
    }
}

/// KenLM's two perplexities for `text`, by way of its binary format.
fn kenlm_perplexities(arpa: &Path, text: &Path) -> [f64; 2] {
    let binary = arpa.with_extension("probing");
    let built = Command::new("build_binary").args([arpa, &binary]).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let mut query = Command::new("query");
    let output =
        query.args(["-v", "summary"]).arg(binary).stdin(File::open(text).unwrap()).output();
    let summary = String::from_utf8(output.unwrap().stdout).unwrap();
    ["Perplexity including OOVs:", "Perplexity excluding OOVs:"].map(|label| {
        summary.lines().find_map(|line| line.strip_prefix(label)).unwrap().trim().parse().unwrap()
    })
}

#[test]
fn kenlm_reads_our_arpa_files_and_agrees() {
    let Some(train) = corpus("reuters.train.txt") else { return };
    if !has_kenlm() {
        return;
    }
    let test = corpus("reuters.test.txt").unwrap();
    let limited = pruned(3, &[0, 0, 1]).with_max_vocab(5000);
    for options in [spaced(4), pruned(5, &[0, 1, 1, 2]), limited] {
        let built = build_file(&train, &options);
        let arpa = built.path.with_extension("arpa");
        run(&built.path, &["export", "--arpa", "-o", arpa.to_str().unwrap()], "").ok();
        let ours = evaluate_file(&kneser_ney(&built.model), &test);
        assert_perplexities(ours, kenlm_perplexities(&arpa, &test));
    }
}
