//! `avoid`, `ends_with`, `unique` and `balanced`, and limits that need a shorter context.

use std::collections::HashSet;

use ngram_build::BuildOptions;
use ngram_core::text::{Tokens, Unit};
use ngram_core::{Order, WordId};
use ngram_gen::{Batch, Error, Generator, Options, Workspace};
use ngram_testkit::{build_text, spaced};

use crate::command::printed;
use crate::support::{plain, sample_corpus, samples, texts, try_samples};

fn avoiding(phrases: &[&str], options: Options) -> Options {
    Options { avoid: phrases.iter().map(|&phrase| phrase.into()).collect(), ..options }
}

#[test]
fn an_avoided_phrase_is_found_in_any_case_but_not_inside_a_word() {
    let corpus = "The Cat's here.\nThe category is here.\nNo STRASSE here.\nNew york is here.\n\
                  New hats are here.\nI don’t go.\n";
    let built = build_text(corpus, &BuildOptions::default().with_unit(Unit::Line));
    let options = avoiding(&["cat", "straße", "new  York", "DON’T"], plain());
    let expected = ["New hats are here.", "The category is here."].map(String::from);
    assert_eq!(texts(&built.model, &options, "", 200), expected.into());
    // Across the end of the prompt, and within it.
    assert_eq!(texts(&built.model, &options, "New", 50), ["New hats are here.".to_owned()].into());
    let error = try_samples(&built.model, &options, "A cat", 1).unwrap_err();
    assert!(matches!(error, Error::Unmet { .. }) && error.to_string().contains("prompt itself"));
}

#[test]
fn long_samples_and_names_avoid_their_phrases() {
    let corpus = sample_corpus();
    for unit in [Unit::Sentence, Unit::Document] {
        let built = build_text(&corpus, &BuildOptions::default().with_unit(unit));
        for base in [plain(), Options::default()] {
            let options = avoiding(&["the river", "was"], Options { length: Some(6000), ..base });
            let sample = &samples(&built.model, &options, "", 1)[0];
            let text = sample.text.to_lowercase().replace(|c: char| !c.is_alphabetic(), " ");
            assert_eq!(sample.tokens.len(), 6000);
            assert!(!text.contains(" was ") && !text.contains(" the river "));
        }
    }
    let built = build_text("anna\nhannah\njoan\n", &spaced(3).with_tokens(Tokens::Chars));
    let names = texts(&built.model, &avoiding(&["NN"], plain()), "", 100);
    assert!(names.contains("joan") && names.iter().all(|name| !name.contains("nn")));
}

#[test]
fn a_list_to_avoid_is_read_however_it_was_saved() {
    let built = build_text("red\ngreen\nblue\n@home\n", &spaced(2));
    let list = built.path.with_file_name("avoid.txt");
    std::fs::write(&list, "\u{feff}RED \r\n\r\ngreen").unwrap();
    let list = format!("@{}", list.display());
    assert_eq!(
        printed(&built, &["--avoid", &list, "--avoid", "@@home", "-n", "20"]),
        "blue\n".repeat(20)
    );
}

#[test]
fn every_sample_ends_with_the_phrase_and_meets_the_other_limits() {
    let built = build_text(&sample_corpus(), &BuildOptions::default());
    for base in [plain(), Options::default()] {
        // The corpus ends sentences with the first, and never with the second.
        for ending in ["the river", "of the"] {
            let base = Options { ends_with: Some(ending.into()), ..base.clone() };
            for (options, prompt) in [
                (base.clone(), ""),
                (base.clone(), "The boy"),
                (Options { include: Some("miller".into()), ..base.clone() }, ""),
                (Options { min_length: Some(20), ..base.clone() }, ""),
                (Options { max_chars: Some(50), balanced: true, ..base.clone() }, ""),
            ] {
                for sample in samples(&built.model, &options, prompt, 5) {
                    let text = &sample.text;
                    let bare = text.trim_end_matches(['.', '!', '?', '"']);
                    assert!(bare.ends_with(ending) && bare != text, "{text}");
                    assert!(text.starts_with(prompt));
                    assert!(text.contains(options.include.as_deref().unwrap_or("")), "{text}");
                    assert!(sample.tokens.len() as u64 >= options.min_length.unwrap_or(0));
                    assert!(text.chars().count() as u64 <= options.max_chars.unwrap_or(u64::MAX));
                }
            }
        }
    }
}

#[test]
fn names_and_documents_end_with_the_phrase() {
    let names =
        build_text("jason\nmason\nsonia\nmaria\njade\n", &spaced(3).with_tokens(Tokens::Chars));
    let options = Options { ends_with: Some("on".into()), ..plain() };
    let drawn = texts(&names.model, &options, "", 60);
    assert!(drawn.contains("mason") && drawn.iter().all(|name| name.ends_with("on")));

    let options = spaced(3).with_tokens(Tokens::Words).with_unit(Unit::Document);
    let documents = build_text(&sample_corpus(), &options);
    let options = Options { ends_with: Some("river".into()), ..Options::default() };
    assert!(texts(&documents.model, &options, "", 10).iter().all(|text| text.ends_with("river")));
}

#[test]
fn unique_samples_are_distinct_on_any_threads_and_keep_their_seeds() {
    let built = build_text(&sample_corpus(), &BuildOptions::default());
    assert!(texts(&built.model, &plain(), "", 200).len() < 200);
    let generator = Generator::new(&built.model, &Options { unique: true, ..plain() }).unwrap();
    let on = |threads| generator.samples(&["", "The"], Batch { samples: 60, seed: 1, threads });
    let drawn = on(Some(1)).unwrap();
    assert_eq!(drawn.iter().map(|sample| &sample.text).collect::<HashSet<_>>().len(), 120);
    assert_eq!(drawn, on(Some(3)).unwrap());
    for sample in &drawn[..60] {
        assert_eq!(&generator.sample("", sample.seed, &mut Workspace::default()).unwrap(), sample);
    }
}

#[test]
fn unique_samples_go_on_at_lower_orders_until_none_is_left() {
    let built = build_text("a x b\nc x d\n", &spaced(3));
    let options = Options { unique: true, ..plain() };
    let expected = ["a x b", "a x d", "c x b", "c x d"].map(String::from);
    assert_eq!(texts(&built.model, &options, "", 4), expected.into());
    let error = try_samples(&built.model, &options, "", 5).unwrap_err();
    assert!(error.to_string().contains("`unique`"), "{error}");
}

#[test]
fn emphasis_and_single_quotes_pair_up_and_a_smiley_is_no_bracket() {
    let balanced = Options { balanced: true, order: Order::new(2), ..plain() };
    for mark in ["**", "'"] {
        let corpus = format!("That was {mark}really good{mark} today.\nIt is good news today.\n");
        let built = build_text(&corpus, &BuildOptions::default());
        let counts = |options: &Options| -> HashSet<usize> {
            let drawn = texts(&built.model, options, "", 300);
            drawn.iter().map(|text| text.matches(mark).count() % 2).collect()
        };
        assert_eq!(counts(&Options { balanced: false, ..balanced.clone() }), [0, 1].into());
        assert_eq!(counts(&balanced), [0].into());
    }
    let built = build_text("see you later :)\nok :( maybe\n", &spaced(3));
    assert_eq!(texts(&built.model, &balanced, "", 50).len(), 2);
}

#[test]
fn every_word_can_be_a_prompt_or_be_included_within_tight_limits() {
    // `alas` leads only to a bracket that it did not open, and `tedious` only to a long sentence.
    let long = (0..40).map(|number| format!(" step{number}")).collect::<String>();
    let corpus = format!("{}\n\nIt rained (alas) all day.\n\nA tedious{long}.", sample_corpus());
    let built = build_text(&corpus, &BuildOptions::default());
    let vocabulary = built.model.vocabulary();
    let rare = (1..=vocabulary.words()).rev().step_by(40).map(|id| vocabulary.word(WordId(id)));
    let rare = rare.filter(|word| !word.starts_with("step"));
    for word in rare.chain(["alas", "tedious"]) {
        let limits = Options { max_chars: Some(140), balanced: true, ..Options::default() };
        let included = Options { include: Some(word.into()), ..limits.clone() };
        for (options, prompt) in [(limits, word), (included, "")] {
            let text = &samples(&built.model, &options, prompt, 1)[0].text;
            assert!(text.contains(word) && text.chars().count() <= 140, "{text}");
            assert_eq!(text.matches('(').count(), text.matches(')').count(), "{text}");
        }
    }
}
