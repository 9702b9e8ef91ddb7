//! The default: text that the corpus does not have. The checks read the corpus, not the model.

use std::collections::HashSet;

use ngram_build::BuildOptions;
use ngram_core::Order;
use ngram_core::text::{Tokens, Unit};
use ngram_gen::{Detail, Options, Sample};
use ngram_testkit::{build_text, golden, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::command::default_command;
use crate::support::{crossing_lines, plain, sample_corpus, samples, texts};

/// The words of `text`, in lower case, with a space on each side of each.
fn bare_words(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
}

/// The share of `samples` that have a run of `corpus` longer than 15 words or 70% of their own.
pub fn overlapping(corpus: &str, samples: &[Sample]) -> f64 {
    let corpus = bare_words(corpus);
    let overlaps = |sample: &&Sample| {
        let text = bare_words(&sample.text);
        let words: Vec<&str> = text.split_whitespace().collect();
        let allowed = 15.min((words.len() as f64 * 0.7).round() as usize);
        let mut runs = words.windows(words.len().min(allowed + 1));
        runs.any(|run| corpus.contains(&format!(" {} ", run.join(" "))))
    };
    samples.iter().filter(overlaps).count() as f64 / samples.len() as f64
}

#[test]
fn samples_are_no_lines_and_seldom_overlap_where_the_plain_draw_recites() {
    let corpus = crossing_lines("w", 600, 1);
    let lines: HashSet<&str> = corpus.lines().collect();
    let built = build_text(&corpus, &spaced(5));
    let recited = samples(&built.model, &plain(), "", 200);
    assert!(overlapping(&corpus, &recited) > 0.3);
    assert!(recited.iter().any(|sample| lines.contains(&*sample.text)));
    for order in [None, Order::new(3)] {
        let drawn = samples(&built.model, &Options { order, ..Options::default() }, "", 300);
        assert!(drawn.iter().all(|sample| !lines.contains(&*sample.text) && !sample.is_copy));
        assert!(overlapping(&corpus, &drawn) <= 0.02);
    }
}

#[test]
fn a_sample_is_drawn_at_the_highest_order_that_gives_new_text() {
    let options = Options { detail: Detail::Steps, ..Options::default() };
    let highest = |sample: &Sample| sample.steps.iter().map(|step| step.order).max().unwrap();
    // Any word can follow any four, so many lines are new, and most samples find one.
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut line =
        || (0..30).map(|_| ["a ", "b ", "c ", "d "][random.random_range(0..4)]).collect::<String>();
    let dense = build_text(&(0..200).map(|_| line() + "\n").collect::<String>(), &spaced(5));
    let drawn = samples(&dense.model, &options, "", 50);
    assert!(drawn.iter().filter(|sample| highest(sample) == 5).count() > 35);

    // The two lines share two words, so only a context of two can pass from one to the other.
    let small = build_text("a b c d x y e f g h\ni j k l x y m n o p\n", &spaced(5));
    let drawn = samples(&small.model, &options, "", 50);
    assert!(drawn.iter().filter(|sample| highest(sample) == 3).count() > 45);
    let expected = ["a b c d x y m n o p", "i j k l x y e f g h"].map(String::from);
    assert_eq!(texts(&small.model, &options, "", 50), expected.into());
}

#[test]
fn sentences_of_prose_are_new_and_their_quotes_pair_up() {
    let corpus = sample_corpus();
    let built = build_text(&corpus, &BuildOptions::default());
    let is_paired = |sample: &Sample| sample.text.matches('"').count().is_multiple_of(2);
    let drawn = samples(&built.model, &Options::default(), "", 200);
    assert!(overlapping(&corpus, &drawn) <= 0.02);
    assert!(drawn.iter().all(is_paired));
    let loose = Options { order: Order::new(2), ..plain() };
    assert!(!samples(&built.model, &loose, "", 200).iter().all(is_paired));
    for (prompt, length) in [("The river", None), ("", Some(60))] {
        let drawn = samples(&built.model, &Options { length, ..Options::default() }, prompt, 30);
        assert!(drawn.iter().all(|sample| sample.text.starts_with(prompt) && !sample.is_copy));
        assert!(overlapping(&corpus, &drawn) <= 0.1);
    }
}

#[test]
fn of_several_new_units_one_of_common_words_is_kept() {
    // Each line has the same middle, so any opening can go on to any end. Half the ends are of words
    // that are seen once, and so are the same share of the draws.
    let line = |n: usize| {
        let end =
            if n.is_multiple_of(2) { format!("x{n} y{n} z{n}") } else { format!("e{n} so on") };
        format!("a{n} b{n} c{n} d{n} f{n} g{n} one two three four {end} h{n} i{n}\n")
    };
    let built = build_text(&(0..400).map(line).collect::<String>(), &spaced(5));
    let of_rare_words = |options: &Options| {
        let drawn = samples(&built.model, options, "", 200);
        drawn.iter().filter(|sample| sample.text.contains(" x")).count()
    };
    assert!(of_rare_words(&plain()) > 70);
    assert!(of_rare_words(&Options::default()) < 20);
}

#[test]
fn a_sample_ends_with_punctuation_where_most_sentences_do() {
    let unstopped_share = |stopped_of_ten: usize, options: &Options| {
        let lines = crossing_lines("w", 600, 1);
        let line = |(n, line): (usize, &str)| {
            format!(
                "{}\n\n",
                if n % 10 < stopped_of_ten { line } else { line.trim_end_matches('.') }
            )
        };
        let corpus: String = lines.lines().enumerate().map(line).collect();
        let built = build_text(&corpus, &BuildOptions::default());
        let drawn = samples(&built.model, options, "", 100);
        // A long unit is not drawn again for its ending.
        drawn
            .iter()
            .filter(|sample| sample.tokens.len() <= 64 && !sample.text.ends_with('.'))
            .count()
    };
    assert!(unstopped_share(7, &plain()) > 10);
    assert_eq!(unstopped_share(7, &Options::default()), 0);
    assert!(unstopped_share(2, &Options::default()) > 20);
}

#[test]
fn a_sample_opens_with_a_capital_where_most_sentences_do() {
    let in_lower_case = |capitals_of_ten: usize, options: &Options| {
        let lines = crossing_lines("w", 600, 1);
        let line = |(n, line): (usize, &str)| {
            format!("{} {line}\n", if n % 10 < capitals_of_ten { "So" } else { "so" })
        };
        let corpus: String = lines.lines().enumerate().map(line).collect();
        let built = build_text(&corpus, &BuildOptions::default());
        let drawn = samples(&built.model, options, "", 100);
        drawn.iter().filter(|sample| sample.text.starts_with("so")).count()
    };
    assert!(in_lower_case(7, &plain()) > 10);
    assert_eq!(in_lower_case(7, &Options::default()), 0);
    assert!(in_lower_case(2, &Options::default()) > 50);
}

#[test]
fn a_high_minimum_length_leaves_room_for_the_unit_to_end() {
    let built = build_text(&crossing_lines("w", 600, 1), &spaced(3));
    for min_length in [999, 1000, 1500] {
        for options in [plain(), Options::default()] {
            let options = Options { min_length: Some(min_length), ..options };
            let drawn = samples(&built.model, &options, "", 5);
            assert!(drawn.iter().all(|sample| sample.text.ends_with('.')), "{min_length}");
            assert!(drawn.iter().all(|sample| sample.tokens.len() as u64 >= min_length));
        }
    }
}

#[test]
fn a_model_without_fingerprints_gives_new_text_too() {
    let model = ngram_core::Model::open(golden("v1-prose")).unwrap();
    assert!(model.may_hold_unit(&[]).is_none());
    let drawn = samples(&model, &Options::default(), "", 200);
    assert!(overlapping(&sample_corpus(), &drawn) <= 0.05);
}

#[test]
fn invented_names_are_not_on_the_list() {
    let corpus = bare_words(&sample_corpus());
    let names: HashSet<&str> = corpus.split_whitespace().collect();
    let list = names.iter().map(|name| format!("{name}\n")).collect::<String>();
    for order in [3, 6] {
        let built = build_text(&list, &spaced(order).with_tokens(Tokens::Chars));
        assert!(texts(&built.model, &plain(), "", 200).iter().any(|name| names.contains(&**name)));
        // A name that is cut at the limit must not be on the list either.
        for max_length in [None, Some(4)] {
            let drawn = texts(&built.model, &Options { max_length, ..Options::default() }, "", 500);
            assert!(drawn.len() > 60 && drawn.iter().all(|name| !names.contains(&**name)));
        }
    }
}

#[test]
fn a_long_sample_of_a_document_holds_no_long_run() {
    let corpus = sample_corpus();
    let options = spaced(5).with_tokens(Tokens::Words).with_unit(Unit::Document);
    let built = build_text(&corpus, &options);
    let sample =
        &samples(&built.model, &Options { length: Some(5000), ..Options::default() }, "", 1)[0];
    assert_eq!((sample.tokens.len(), sample.is_copy), (5000, false));
    let corpus = bare_words(&corpus);
    let text = bare_words(&sample.text);
    let words: Vec<&str> = text.split_whitespace().collect();
    let copied = words.windows(16).filter(|run| corpus.contains(&run.join(" "))).count();
    assert!(copied < 25, "{copied} runs of 16 words are copied");
}

#[test]
fn a_corpus_too_small_for_new_text_is_copied_with_one_note() {
    let built = build_text("only this one line\n", &spaced(3));
    let drawn = samples(&built.model, &Options::default(), "", 3);
    assert!(drawn.iter().all(|sample| sample.text == "only this one line" && sample.is_copy));
    assert!(!samples(&built.model, &plain(), "", 1)[0].is_copy);

    let output = default_command(&built, &["-n", "3"]).output().unwrap();
    assert!(output.status.success());
    assert_eq!(output.stdout, "only this one line\n".repeat(3).as_bytes());
    let note = String::from_utf8(output.stderr).unwrap();
    assert!(note.starts_with("note: the corpus has too little") && note.lines().count() == 1);

    let names = build_text("Ann\nBo\nCy\n", &spaced(3));
    let note = default_command(&names, &[]).output().unwrap().stderr;
    assert!(String::from_utf8(note).unwrap().contains("--tokens chars"));
}

#[test]
fn a_loop_is_not_new_text() {
    // Skipping the stretch between the two `x` leaves too long a run, and repeating it is a loop.
    let line = "a b c d e f g h i j x k l m n x o p";
    let built = build_text(line, &spaced(3));
    let drawn = texts(&built.model, &Options::default(), "", 20);
    assert!(drawn.iter().all(|text| text.len() <= line.len()), "{drawn:?}");
}

#[test]
fn smoothing_a_copy_limit_and_greed_imply_the_plain_draw() {
    let built = build_text(&sample_corpus(), &BuildOptions::default());
    for options in [
        Options { smoothing: Some(Default::default()), ..Options::default() },
        Options { max_copy: Some(4), ..Options::default() },
        Options { temperature: Some(0.0), ..Options::default() },
        Options { top_k: Some(1), ..Options::default() },
    ] {
        let allowed = Options { allow_copies: true, ..options.clone() };
        assert_eq!(
            samples(&built.model, &options, "", 20),
            samples(&built.model, &allowed, "", 20)
        );
    }
}
