//! Models of stored probabilities, blends and subwords.

use std::collections::HashSet;

use ngram_backoff::{AnyModel, Mixture};
use ngram_build::BuildOptions;
use ngram_core::{LanguageModel, Lexicon, Model, Smoothing, WordId};
use ngram_gen::{Detail, Error, Options, Sample};
use ngram_testkit::{build_text, spaced};

use crate::command::printed;
use crate::new_text::overlapping;
use crate::support::{crossing_lines, plain, sample_corpus, samples, texts, try_samples};

const ARPA: &str = "\\data\\\nngram 1=5\nngram 2=3\n\n\\1-grams:\n-99 <s> -0.30103\n-0.60206 </s>\n\
                    -0.60206 <unk>\n-0.60206 tea -0.30103\n-0.60206 time\n\n\\2-grams:\n\
                    -0.20412 <s> tea\n-0.42597 tea time\n-0.42597 tea </s>\n\n\\end\\\n";

fn blend(first: &Model, second: impl Into<AnyModel>, weights: [f64; 2]) -> AnyModel {
    Mixture::new(vec![first.into(), second.into()], &weights).unwrap().into()
}

fn share(samples: &[Sample], holds: impl Fn(&str) -> bool) -> f64 {
    samples.iter().filter(|sample| holds(&sample.text)).count() as f64 / samples.len() as f64
}

#[test]
fn an_arpa_file_gives_its_own_probabilities_without_the_unknown_word() {
    let model = AnyModel::from_bytes(ARPA).unwrap();
    let options = Options { max_length: Some(1), detail: Detail::Steps, ..Options::default() };
    let drawn = samples(&model, &options, "tea", 4000);
    // Of 3/8, 3/8 and 1/8, with 1/8 for the unknown word.
    for (text, expected) in [("tea", 3.0 / 7.0), ("tea time", 3.0 / 7.0), ("tea tea", 1.0 / 7.0)] {
        assert!((share(&drawn, |drawn| drawn == text) - expected).abs() < 0.03, "{text}");
        let step = drawn.iter().find(|sample| sample.text == text).unwrap().steps[0];
        assert!((step.probability - expected).abs() < 1e-4 && step.count.is_none(), "{step:?}");
    }
    let greedy = Options { temperature: Some(0.0), max_length: Some(2), ..Options::default() };
    assert_eq!(samples(&model, &greedy, "", 1)[0].text, "tea time");
    let limited = Options { length: Some(30), avoid: vec!["tea tea".into()], ..Options::default() };
    for sample in samples(&model, &limited, "", 10) {
        assert!(sample.tokens.len() == 30 && !sample.text.contains("tea tea"), "{sample:?}");
    }
    for options in [
        Options { include: Some("tea".into()), ..plain() },
        Options { max_copy: Some(1), ..plain() },
    ] {
        let error = try_samples(&model, &options, "", 1).unwrap_err();
        assert!(matches!(error, Error::Unsupported { .. }) && error.to_string().contains("counts"));
    }
}

#[test]
fn stored_probabilities_are_drawn_as_they_are_listed() {
    // Nothing sums to 1, a back-off weight is above 1, and `a b c` lacks its suffix. With 20 more words,
    // the unigrams' weights are cached.
    let others: String = (0..20).map(|word| format!("-2.2 w{word}\n")).collect();
    let arpa = format!(
        "\\data\\\nngram 1=26\nngram 2=4\nngram 3=2\n\\1-grams:\n0 <s>\n-1 </s>\n-0.7 <unk>\n-0.5 a\n\
         -0.6 b 0.2\n-0.9 c\n{others}\\2-grams:\n-0.3 a b -0.4\n-0.2 b a\n-1.5 b b\n-0.5 b <s>\n\
         \\3-grams:\n-1.2 a b a\n-0.8 a b c\n\\end\\\n"
    );
    let model = AnyModel::from_bytes(arpa).unwrap();
    for (temperature, order) in [(1.0, 3), (0.6, 3), (1.5, 2)] {
        let temperature = Some(temperature);
        let order = ngram_core::Order::new(order);
        let options = Options { temperature, order, max_length: Some(1), ..Options::default() };
        let drawn = samples(&model, &options, "a b", 20_000);
        let listed = samples(&model, &Options { detail: Detail::Steps, ..options }, "a b", 300);
        assert!(listed.iter().zip(&drawn).all(|(one, other)| one.text == other.text));
        for sample in &listed {
            let expected = sample.steps[0].probability;
            let error = share(&drawn, |text| text == sample.text) - expected;
            assert!(error.abs() < 4.5 * (expected / 20_000.0).sqrt(), "{sample:?}: {error}");
        }
    }
}

#[test]
fn the_models_with_the_longest_context_share_a_draw() {
    let first = build_text("a b c\nx b d\n", &spaced(3));
    let second = build_text("a b e\ny z\n", &spaced(3));
    let model = blend(&first.model, &second.model, [0.75, 0.25]);
    let options = Options { detail: Detail::Probability, ..plain() };
    let mut found: Vec<(String, i32)> = samples(&model, &options, "", 400)
        .into_iter()
        .map(|sample| {
            (sample.text, (32.0 * 10f64.powf(sample.log10_probability.unwrap())).round() as i32)
        })
        .collect();
    found.sort();
    found.dedup();
    let expected = [("a b c", 12), ("a b e", 4), ("x b d", 12), ("y z", 4)];
    assert_eq!(found, expected.map(|(text, thirty_seconds)| (text.to_owned(), thirty_seconds)));
}

#[test]
fn a_smoothed_blend_is_the_plain_mixture() {
    let first = build_text("tea time\nmore tea\n", &spaced(3));
    let model = blend(&first.model, AnyModel::from_bytes(ARPA).unwrap(), [0.6, 0.4]);
    let mixture = model.language_model(&Smoothing::KneserNey.into()).unwrap();
    let state = mixture.state_after(&[mixture.start(), mixture.id("more")]);
    let probability = |id: WordId| mixture.step(&state, id).0.probability();
    let allowed: f64 =
        mixture.predicted_ids().filter(|&id| id != mixture.unknown()).map(probability).sum();
    let options =
        Options { smoothing: Some(Smoothing::KneserNey), detail: Detail::Steps, ..plain() };
    for sample in samples(&model, &options, "more", 30) {
        let step = sample.steps[0];
        assert!((step.probability - probability(step.token) / allowed).abs() < 1e-6, "{step:?}");
    }
}

#[test]
fn a_blend_opens_new_text_in_its_proportion_though_one_corpus_is_richer() {
    let corpora = [crossing_lines("a", 150, 1), crossing_lines("b", 1500, 2)];
    let [small, large] = corpora.each_ref().map(|corpus| build_text(corpus, &spaced(4)));
    let model = blend(&small.model, &large.model, [0.7, 0.3]);
    let drawn = samples(&model, &Options::default(), "", 400);
    assert!((share(&drawn, |text| text.starts_with('a')) - 0.7).abs() < 0.07);
    assert!(overlapping(&corpora.concat(), &drawn) <= 0.02);

    let options = Options { include: Some("b8".into()), ends_with: Some("b1".into()), ..plain() };
    for text in texts(&model, &options, "", 5) {
        assert!(text.split(' ').any(|word| word == "b8") && text.ends_with("b1 ."), "{text}");
    }
}

#[test]
fn the_command_blends_models_and_reads_arpa() {
    let built = build_text("coffee\n", &spaced(2));
    let arpa = built.path.with_file_name("tea.arpa");
    std::fs::write(&arpa, ARPA).unwrap();
    let with = format!("{}=0.5", arpa.display());
    let output =
        printed(&built, &["--with", &with, "-n", "50", "--seed", "1", "--max-length", "1"]);
    let firsts: HashSet<&str> = output.lines().collect();
    assert!(firsts.contains("coffee") && firsts.contains("tea"), "{firsts:?}");
}

#[test]
fn subwords_are_decoded_to_text() {
    let corpus = sample_corpus().replace("river", "rivière");
    for name in ["unigram.model", "bpe-bytes.model", "byte-level.json"] {
        let data = concat!(env!("CARGO_MANIFEST_DIR"), "/../ngram-subword/tests/subwords/data");
        let tokenizer = std::path::Path::new(data).join(name);
        let built = build_text(&corpus, &subword_options(tokenizer));
        let has_pieces = |text: &str| text.contains(['▁', 'Ġ', '<', '\u{fffd}']);
        let drawn = texts(&built.model, &plain(), "The", 300);
        assert!(drawn.iter().all(|text| text.starts_with("The") && !has_pieces(text)), "{drawn:?}");
        // The first has no piece for `è`, and the others spell it in bytes.
        assert_eq!(drawn.iter().any(|text| text.contains(" rivière")), name != "unigram.model");

        let options =
            Options { avoid: vec!["Rivière".into()], max_chars: Some(90), ..Options::default() };
        for text in texts(&built.model, &options, "", 40) {
            assert!(!text.contains("rivière") && text.chars().count() <= 90, "{text}");
        }
        let options = Options { include: Some("miller".into()), ..plain() };
        assert!(texts(&built.model, &options, "", 5).iter().all(|text| text.contains("miller")));
    }
}

#[test]
fn a_subword_model_avoids_whole_words_only() {
    let model = Model::open(ngram_testkit::golden("v2-subword")).unwrap();
    let words = |options: &Options| -> HashSet<String> {
        let text = Vec::from_iter(texts(&model, options, "", 600)).join(" ").to_lowercase();
        text.split(|c: char| !c.is_alphabetic()).map(String::from).collect()
    };
    assert!(["walked", "look", "the"].iter().all(|word| words(&plain()).contains(*word)));
    // A sample that is cut in the middle of a word must not end with an avoided one either.
    for max_length in [None, Some(12)] {
        let avoid = ["walk", "look", "he"].map(String::from).into();
        let found = words(&Options { avoid, max_length, ..plain() });
        assert!(["walked", "looked", "the"].iter().all(|word| found.contains(*word)));
        assert!(["walk", "look", "he"].iter().all(|word| !found.contains(*word)));
    }
}

fn subword_options(tokenizer: std::path::PathBuf) -> BuildOptions {
    BuildOptions::default().with_order(ngram_core::Order::new(8)).with_tokenizer(tokenizer)
}
