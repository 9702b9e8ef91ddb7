//! `--include` and `--max-chars`.

use std::collections::HashSet;

use ngram_core::text::Unit;
use ngram_gen::{Detail, Error, Options};
use ngram_testkit::{build_text, spaced};

use crate::distributions::check_steps;
use crate::support::{Case, plain, samples, samples_if_any, try_samples, words};

#[test]
fn every_sample_holds_the_phrase_and_meets_the_other_limits() {
    let (mut runs, mut made) = (0, 0);
    for seed in 300..390 {
        let mut case = Case::new(seed);
        for _ in 0..4 {
            let (mut options, prompt, phrase) = (case.options(), case.prompt(), case.words(1..=2));
            options.max_copy = options
                .max_copy
                .filter(|&run| run >= 2 && case.built.model.vocabulary().words() > 12);
            options.include = Some(phrase.join(" "));
            let model = &case.built.model;
            let drawn = match try_samples(model, &options, &prompt, 3) {
                Err(Error::UnknownWord { word, .. }) => {
                    assert!(model.settings().max_vocab.is_some() && phrase.contains(&word));
                    continue;
                }
                other => other.unwrap_or_else(|error| panic!("corpus {seed}: {error}")),
            };
            runs += 1;
            for sample in drawn {
                let words = words(model, &sample);
                assert!(words.windows(phrase.len()).any(|window| window == phrase), "{sample:?}");
                assert!(sample.text.starts_with(&prompt) && words.len() <= 12);
                check_steps(&case, &options, &prompt, &sample);
                made += 1;
            }
        }
    }
    assert!(runs > 300 && made == 3 * runs);
}

#[test]
fn a_phrase_stands_where_the_corpus_has_it() {
    let built =
        build_text("one two three rare four\nfive two three rare six\nseven eight\n", &spaced(3));
    let options = Options { include: Some("rare".into()), detail: Detail::Probability, ..plain() };
    let drawn = samples(&built.model, &options, "", 100);
    let texts: HashSet<&str> = drawn.iter().map(|sample| sample.text.as_str()).collect();
    let expected = [
        "one two three rare four",
        "one two three rare six",
        "five two three rare four",
        "five two three rare six",
    ];
    assert_eq!(texts, expected.into());
    assert!(
        drawn.iter().all(|sample| (sample.log10_probability.unwrap() + 6f64.log10()).abs() < 1e-12)
    );
    assert!(
        samples(&built.model, &options, "five", 20)
            .iter()
            .all(|sample| sample.text.starts_with("five two three rare "))
    );
}

#[test]
fn a_phrase_is_placed_anywhere_in_a_document() {
    let text: String = (0..400).map(|number| format!("w{number} ")).collect();
    let built = build_text(&text, &spaced(3).with_unit(Unit::Document));
    let options = Options { include: Some("w200".into()), detail: Detail::Probability, ..plain() };
    let drawn = samples(&built.model, &options, "", 40);
    assert!(drawn.iter().all(|sample| sample.text.contains("w200") && text.contains(&sample.text)));
    assert!(drawn.iter().all(|sample| sample.log10_probability.unwrap().is_finite()));
    assert!(drawn.iter().map(|sample| sample.tokens[0]).collect::<HashSet<_>>().len() > 10);
}

#[test]
fn samples_within_max_chars_are_whole_units_with_their_plain_probability() {
    let mut checked = 0;
    for seed in 400..430 {
        let mut case = Case::new(seed);
        let (options, prompt) = (case.options(), case.prompt());
        let most = prompt.len() as u64 + 25;
        let options = Options {
            length: None,
            max_length: None,
            max_copy: None,
            max_chars: Some(most),
            ..options
        };
        for sample in samples_if_any(&case.built.model, &options, &prompt, 5) {
            assert!(sample.text.len() as u64 <= most);
            assert_eq!(sample.steps.last().unwrap().token, ngram_core::WordId::END);
            check_steps(&case, &options, &prompt, &sample);
            checked += 1;
        }
    }
    assert!(checked > 70, "only {checked} samples");
}

#[test]
fn max_chars_counts_characters_not_bytes() {
    let built = build_text("é é\nlonger words\n", &spaced(3));
    let options = Options { max_chars: Some(3), ..plain() };
    assert!(samples(&built.model, &options, "", 20).iter().all(|sample| sample.text == "é é"));
}
