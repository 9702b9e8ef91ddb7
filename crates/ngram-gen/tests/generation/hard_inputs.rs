//! Odd corpora, prompts and limits, and damaged models.

use std::collections::HashSet;

use ngram_build::BuildOptions;
use ngram_core::text::{Tokens, Unit};
use ngram_core::{Model, Smoothing};
use ngram_gen::{Detail, Error, Options};
use ngram_testkit::{build_text, spaced};

use crate::support::{methods, plain, samples, try_samples};

const PROSE: &str =
    "The cat sat on the mat. The dog sat by the door! A bird sang, and the cat slept.";

fn with(smoothing: Smoothing) -> Options {
    Options { smoothing: Some(smoothing), detail: Detail::Steps, ..Options::default() }
}

#[test]
fn the_smallest_corpora_give_text() {
    for text in ["word\n", "two words\n", &"the same line\n".repeat(1000)] {
        for order in [1, 5, 32] {
            let built = build_text(text, &spaced(order));
            for (smoothing, temperature) in
                methods().into_iter().flat_map(|method| [(method, None), (method, Some(0.0))])
            {
                for length in [None, Some(9)] {
                    for sample in samples(
                        &built.model,
                        &Options { length, temperature, ..with(smoothing) },
                        "",
                        5,
                    ) {
                        assert!(
                            !sample.text.is_empty()
                                && sample.log10_probability.unwrap().is_finite()
                        );
                        assert!(length.is_none() || sample.tokens.len() == 9);
                    }
                }
            }
        }
    }
}

#[test]
fn any_prompt_starts_its_sample() {
    let built = build_text(PROSE, &BuildOptions::default());
    for prompt in [
        "A bird sang, and the cat sat on the",
        "The",
        "Zyzzyva  quux",
        "?!",
        "(\"",
        " ",
        "the cat ",
    ] {
        for smoothing in methods() {
            for sample in samples(&built.model, &with(smoothing), prompt, 5) {
                assert!(sample.text.starts_with(prompt), "{sample:?}");
                assert!(smoothing == Smoothing::None || !sample.steps.is_empty());
            }
        }
    }
}

#[test]
fn a_whole_sentence_as_the_prompt_is_followed_by_the_next() {
    let built = build_text(PROSE, &BuildOptions::default());
    let texts: HashSet<String> = samples(&built.model, &plain(), "Who knows?", 60)
        .into_iter()
        .map(|sample| sample.text)
        .collect();
    let expected =
        ["The cat sat on the mat.", "The dog sat by the door!", "A bird sang, and the cat slept."];
    assert_eq!(texts, expected.map(|sentence| format!("Who knows? {sentence}")).into());
}

#[test]
fn a_prompt_that_only_ever_ended_a_line_goes_on_to_the_minimum() {
    let built = build_text("we say goodbye\nwe say that we go\n", &spaced(3));
    assert_eq!(samples(&built.model, &plain(), "say goodbye", 1)[0].text, "say goodbye");
    for smoothing in methods() {
        let options = Options { min_length: Some(5), ..with(smoothing) };
        assert!(
            samples(&built.model, &options, "say goodbye", 50)
                .iter()
                .all(|sample| sample.tokens.len() >= 5)
        );
    }
}

#[test]
fn a_document_model_opens_by_frequency_unless_it_has_many_documents() {
    let options = spaced(3).with_unit(Unit::Document);
    let few = build_text(&format!("first {}", "a b a c ".repeat(100)), &options);
    for smoothing in methods() {
        for sample in samples(&few.model, &with(smoothing), "", 20) {
            assert!(
                (sample.steps[0].probability - sample.steps[0].count.unwrap() as f64 / 401.0).abs()
                    < 1e-12
            );
            assert!(sample.tokens.len() <= 100);
        }
    }
    let prompted = samples(&few.model, &with(Smoothing::None), "c", 1);
    assert!(prompted[0].text.starts_with("c a") && prompted[0].steps[0].order == 2);

    let table = few.path.with_file_name("documents.jsonl");
    std::fs::write(&table, "{\"text\":\"first a b a c\"}\n".repeat(100)).unwrap();
    let many = ngram_testkit::build_file(&table, &options);
    assert!(
        samples(&many.model, &plain(), "", 20)
            .iter()
            .all(|sample| sample.text.starts_with("first "))
    );
}

#[test]
fn a_model_of_characters_makes_names() {
    let built = build_text("ann\nbo b\n", &BuildOptions::default().with_tokens(Tokens::Chars));
    assert_eq!(samples(&built.model, &plain(), "bo", 1)[0].text, "bo b");
}

#[test]
fn limits_that_nothing_can_meet_are_named() {
    let built = build_text("aaa aaa aaa aaa\n", &spaced(5));
    let cases = [
        (Options { max_chars: Some(2), ..plain() }, "", "`max_chars=2`"),
        (Options { max_chars: Some(5), ..Options::default() }, "a long prompt", "a long prompt"),
        (Options { max_chars: Some(0), ..plain() }, "", "`max_chars=0`"),
        (Options { max_chars: Some(2), include: Some("aaa".into()), ..plain() }, "", "`include="),
        (
            Options { max_copy: Some(1), min_length: Some(3), ..plain() },
            "",
            "`min_length=3` `max_copy=1`",
        ),
        (Options { max_copy: Some(2), length: Some(9), ..plain() }, "", "`length=9` `max_copy=2`"),
        (Options { max_length: Some(0), ..plain() }, "", "`max_length=0`"),
        (Options { avoid: vec!["AAA".into()], ..plain() }, "", "`avoid`"),
    ];
    for (options, prompt, named) in cases {
        let error = try_samples(&built.model, &options, prompt, 1).unwrap_err();
        assert!(
            matches!(error, Error::Unmet { .. }) && error.to_string().contains(named),
            "{error}"
        );
    }
}

#[test]
fn without_smoothing_the_end_of_a_document_ends_the_sample() {
    let built = build_text("one two three four", &spaced(3).with_unit(Unit::Document));
    let options = Options { length: Some(50), ..with(Smoothing::None) };
    assert_eq!(samples(&built.model, &options, "one two", 1)[0].text, "one two three four");
}

#[test]
fn no_sample_holds_a_marker_or_the_unknown_word() {
    let built = build_text("<s> <s> a <unk> b </s> </s>\n<s> <s> b <UNK> </s>\n", &spaced(3));
    for options in methods().into_iter().map(with).chain([Options::default()]) {
        for sample in samples(&built.model, &options, "", 40) {
            assert!(sample.text.split(' ').all(|word| word == "a" || word == "b"), "{sample:?}");
        }
    }
}

#[test]
fn extreme_temperatures_and_long_texts_keep_their_numbers_finite() {
    let built =
        build_text(&format!("{}{PROSE}", "The cat sat. ".repeat(5000)), &BuildOptions::default());
    for smoothing in methods() {
        for temperature in [f64::MIN_POSITIVE, 0.001, 1.0, 1000.0, f64::MAX] {
            let options =
                Options { temperature: Some(temperature), length: Some(5000), ..with(smoothing) };
            let sample = &samples(&built.model, &options, "", 1)[0];
            assert_eq!(sample.tokens.len(), 5000);
            assert!(
                sample.steps.iter().all(|step| step.probability > 0.0 && step.probability <= 1.0)
            );
            assert!(sample.log10_probability.unwrap().is_finite());
        }
    }
}

#[test]
fn a_damaged_model_gives_text_or_an_error() {
    let text: String = (0..8).map(ngram_testkit::random_corpus).collect();
    let built = build_text(&text, &spaced(4));
    let bytes = std::fs::read(&built.path).unwrap();
    let mut sampled = 0;
    for round in 0..250 {
        let mut damaged = bytes.clone();
        for hit in 0..1 + round % 40 {
            let place = ngram_gen::sample_seed(round, hit + 1) as usize;
            // The header, at the end, would refuse to open.
            damaged[64 + (place >> 8) % (bytes.len() - 1000)] ^= place as u8 | 1;
        }
        ngram_testkit::reseal(&mut damaged);
        let Ok(model) = Model::from_bytes(damaged) else { continue };
        let options = Options {
            length: Some(40),
            top_p: (round % 3 == 0).then_some(0.9),
            temperature: (round % 5 == 0).then_some(0.5),
            max_copy: (round % 7 < 2).then_some(2),
            include: (round % 11 == 0).then(|| "w3".into()),
            ..with(methods()[round as usize % methods().len()])
        };
        let wants_new_text = round % 17 == 3;
        let options =
            Options { smoothing: options.smoothing.filter(|_| !wants_new_text), ..options };
        // Some runs are long enough to decode the levels.
        let samples = if round % 13 == 1 { 600 } else { 10 };
        sampled += usize::from(try_samples(&model, &options, "", samples).is_ok());
    }
    assert!(sampled > 100, "only {sampled} models gave text");
}

#[test]
fn a_model_that_is_overwritten_gives_its_old_samples_or_an_error() {
    // Large enough to be mapped, not copied, when it is opened.
    let text: String = (0..300_000).map(|word| format!("word{word:012} ")).collect();
    let built = build_text(&text, &spaced(2));
    let options = Options { max_length: Some(20), ..plain() };
    let before = samples(&built.model, &options, "", 5);
    // Windows refuses to truncate a mapped file, but not to write to it.
    let file = std::fs::File::options().write(true).truncate(cfg!(unix)).open(&built.path);
    std::io::Write::write_all(&mut file.unwrap(), &vec![7; built.model.bytes() as usize]).unwrap();
    match try_samples(&built.model, &options, "", 5) {
        Ok(after) => assert_eq!(after, before),
        Err(error) => assert!(error.to_string().contains("overwritten"), "{error}"),
    }
}
