//! Generation from real corpora.

use std::collections::HashSet;

use ngram_core::text::{Tokens, Unit};
use ngram_core::{Order, WordId};
use ngram_gen::{Detail, Generator, Options, Workspace};
use ngram_testkit::{build_file, corpus, spaced};

use crate::command::printed;
use crate::support::{plain, samples, words};

#[test]
fn shakespeare_goes_on_from_a_prompt_and_copies_no_more_than_allowed() {
    let Some(path) = corpus("shakespeare.txt") else { return };
    let options =
        spaced(7).with_tokens(Tokens::Words).with_lowercase(true).with_unit(Unit::Document);
    let built = build_file(&path, &options);
    let args = ["I believe", "--length", "40", "--seed", "45"];
    let line = printed(&built, &args);
    assert!(line.starts_with("I believe ") && line.split(' ').count() == 42, "{line}");
    assert_eq!(line, printed(&built, &args));

    let text = std::fs::read_to_string(path).unwrap().to_lowercase();
    let all: Vec<&str> = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    assert_eq!(all.len(), 936_545);
    let runs: HashSet<&[&str]> = all.windows(6).collect();
    let copying = |output: &str| {
        let copies = |line: &&str| {
            line.split(' ').collect::<Vec<_>>().windows(6).any(|run| runs.contains(run))
        };
        output.lines().filter(copies).count()
    };
    let output = printed(&built, &["-n", "10000", "--seed", "1", "--max-copy", "5"]);
    assert_eq!((output.lines().count(), copying(&output)), (10_000, 0));
    assert_eq!(copying(&printed(&built, &["-n", "100", "--seed", "1"])), 100);
}

#[test]
fn reuters_gives_sentences_bags_of_words_and_any_word_asked_for() {
    let Some(path) = corpus("reuters-sentences.txt") else { return };
    let built = build_file(&path, &spaced(3));
    let model = &built.model;
    for order in [3, 1] {
        let options = Options { order: Order::new(order), detail: Detail::Steps, ..plain() };
        for sample in samples(model, &options, "", 200) {
            assert_eq!(sample.steps.last().unwrap().token, WordId::END);
            assert!(sample.steps[1..].iter().all(|step| step.order == order));
            assert!((f64::MIN..0.0).contains(&sample.log10_probability.unwrap()));
        }
    }

    let pruned = build_file(&path, &spaced(3).with_prune([0, 1, 2]));
    let mut workspace = Workspace::default();
    for model in [model, &pruned.model] {
        let mut opening = 0;
        for number in 0..200 {
            // Evenly over the logarithm of the rank, up to the last word.
            let id = f64::from(model.vocabulary().words()).powf(f64::from(number) / 199.0);
            let word = model.vocabulary().word(WordId(id as u32));
            let options =
                Options { include: Some(word.into()), detail: Detail::Probability, ..plain() };
            let sample = Generator::new(model, &options)
                .unwrap()
                .sample("", number as u64, &mut workspace)
                .unwrap();
            let place = words(model, &sample).iter().position(|&token| token == word);
            opening += usize::from(place.expect("the sample holds the word") == 0);
            assert!(model.settings().is_pruned() || sample.log10_probability.unwrap().is_finite());
        }
        assert!(opening < 40, "{opening} samples open with their word");
    }
}
