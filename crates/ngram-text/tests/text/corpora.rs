//! Reference values on the real corpora, which NGRAMKIT_CORPORA points to.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use ngram_testkit::corpus;
use ngram_text::{LineLayout, TextSettings, Tokens, Unit, join};
use unicode_normalization::UnicodeNormalization;

use crate::support::{record, settings};

const LOWER_WORDS: TextSettings = TextSettings::version_1(Tokens::Words, true, Unit::Document);

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// The text of each review, without its line break tags, and whether it is positive.
fn reviews(path: &Path) -> impl Iterator<Item = (String, bool)> {
    let rows = csv::Reader::from_path(path).unwrap().into_records().map(Result::unwrap);
    rows.map(|row| (row[0].replace("<br />", " "), &row[1] == "1"))
}

/// Checks the numbers of units, tokens and distinct words, and the counts of some words.
fn assert_counts(units: &[Vec<String>], totals: [usize; 3], words: &[(&str, usize)]) {
    let mut counts = HashMap::<&str, usize>::new();
    units.iter().flatten().for_each(|token| *counts.entry(token).or_default() += 1);
    assert_eq!([units.len(), counts.values().sum(), counts.len()], totals);
    words.iter().for_each(|(word, count)| assert_eq!(counts[word], *count, "{word}"));
}

#[test]
fn shakespeare_counts() {
    let Some(path) = corpus("shakespeare.txt") else { return };
    let units = record(LOWER_WORDS, &fs::read_to_string(path).unwrap()).units;
    assert_counts(&units, [1, 936_545, 24_016], &[]);
    assert_eq!(units[0].windows(2).filter(|pair| *pair == ["i", "believe"]).count(), 32);
}

#[test]
fn reuters_sentence_counts() {
    let Some(path) = corpus("reuters-sentences.txt") else { return };
    let units =
        record(settings(Tokens::Space, Unit::Line), &fs::read_to_string(path).unwrap()).units;
    assert_counts(
        &units,
        [54_716, 1_720_917, 41_599],
        &[(".", 94_703), (",", 72_360), ("the", 58_251)],
    );
    assert_eq!(units.iter().filter(|unit| unit[0] == "The").count(), 8839);
}

#[test]
fn reuters_raw_counts() {
    let Some(path) = corpus("reuters-raw") else { return };
    let wordpunct = settings(Tokens::WordPunct, Unit::Document);
    let latin1 = |path| fs::read(path).unwrap().into_iter().map(char::from).collect::<String>();
    let units: Vec<_> =
        files(&path).iter().flat_map(|path| record(wordpunct, &latin1(path)).units).collect();
    let top = [
        (".", 94_687),
        ("the", 58_251),
        ("-", 13_705),
        ("'", 11_272),
        ("000", 10_277),
        ("s", 9298),
    ];
    assert_counts(&units, [10_788, 1_720_901, 41_600], &top);
}

#[test]
fn news_is_wrapped_and_its_headlines_are_items() {
    let Some(path) = corpus("reuters-raw") else { return };
    let latin1 = |path| fs::read(path).unwrap().into_iter().map(char::from).collect::<String>();
    let stories: Vec<String> = files(&path).iter().map(latin1).collect();
    // The tables of earnings, which have `vs` on most lines, are no prose.
    let prose = stories.iter().filter(|story| story.contains(" said") && !story.contains(" vs "));
    let wrapped = prose.clone().filter(|story| LineLayout::of(story) == LineLayout::Wrapped);
    let wrapped = wrapped.count();
    let all = prose.count();
    assert!(wrapped * 100 >= all * 99, "{wrapped} of {all}");
    let headlines: Vec<&str> = stories.iter().filter_map(|story| story.lines().next()).collect();
    for size in [30, 100, 5000] {
        for list in headlines.chunks_exact(size).map(|some| some.join("\n")) {
            assert_eq!(LineLayout::of(&list), LineLayout::Items, "{list}");
        }
    }
}

#[test]
fn books_are_wrapped_and_sentence_lists_are_items() {
    for (name, layout) in [
        ("shakespeare.txt", LineLayout::Wrapped),
        ("mixed.txt", LineLayout::Items),
        ("mixed.test.txt", LineLayout::Items),
        ("mixed.train.txt", LineLayout::Items),
        ("reuters-sentences.txt", LineLayout::Items),
    ] {
        let Some(path) = corpus(name) else { continue };
        assert_eq!(LineLayout::of(&fs::read_to_string(path).unwrap()), layout, "{name}");
    }
}

#[test]
fn review_counts() {
    let Some(path) = corpus("reviews.csv") else { return };
    let positive = reviews(&path).filter(|(_, positive)| *positive);
    let units = positive.flat_map(|(text, _)| record(LOWER_WORDS, &text).units);
    let units: Vec<_> =
        units.filter(|unit| unit.iter().any(|word| word == "cinematography")).collect();
    assert_counts(&units, [556, 186_368, 16_559], &[("cinematography", 586)]);
}

/// The share of sentences that joining gives back, but for NFC, runs of white space and the
/// shape of apostrophes. `chars` supplies each sentence as it was typed.
fn share_unchanged(name: &str, documents: impl Iterator<Item = String>) -> f64 {
    let plain =
        |text: String| text.split_whitespace().collect::<Vec<_>>().join(" ").replace('’', "'");
    let mut same = 0;
    let mut all = 0;
    for document in documents {
        let typed = record(settings(Tokens::Chars, Unit::Sentence), &document).units;
        let prose = record(TextSettings::default(), &document).units;
        assert_eq!(typed.len(), prose.len());
        for (typed, tokens) in typed.iter().zip(prose) {
            let joined = plain(join(TextSettings::default(), tokens));
            same += u32::from(joined == plain(typed.concat().nfc().collect()));
            all += 1;
        }
    }
    eprintln!("{name}: {same} of {all} sentences unchanged");
    f64::from(same) / f64::from(all)
}

#[test]
fn every_language_comes_back() {
    let Some(path) = corpus("udhr") else { return };
    let share = |path: &PathBuf| {
        share_unchanged(&path.to_string_lossy(), fs::read_to_string(path).into_iter())
    };
    let shares: Vec<f64> = files(&path).iter().map(share).collect();
    assert!(shares.len() == 13 && shares.iter().all(|&share| share >= 0.98), "{shares:?}");
}

#[test]
fn reviews_come_back() {
    let Some(path) = corpus("reviews.csv") else { return };
    assert!(share_unchanged("reviews", reviews(&path).map(|(text, _)| text)) >= 0.9);
}
