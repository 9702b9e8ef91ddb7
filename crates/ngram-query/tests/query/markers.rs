//! `<s>`, `</s>` and `<unk>` in queries, strings and exports.

use std::fs::{self, File};
use std::process::Command;

use ngram_build::BuildOptions;
use ngram_core::text::Tokens;
use ngram_query::{
    Input, Markers, Run, SentenceScorer, Table, evaluate, has_word, score_sentences,
};
use ngram_testkit::{build_text, random_corpus, spaced};

use crate::exports::Arpa;
use crate::support::{assert_close, exported, kneser_ney, pruned, run};

#[test]
fn typed_markers_are_the_markers() {
    let padded = "<s> <s> a car stops </s> </s>\n<s> <s> a <UNK> stops </s> </s>\n";
    for tokens in [Tokens::Space, Tokens::Prose, Tokens::Words, Tokens::WordPunct] {
        let built = build_text(padded, &spaced(3).with_tokens(tokens));
        let ask = |args: &[&str]| run(&built.path, args, "").ok();
        let counts = ask(&["count", "<s> a", "<s> <s> a", "stops </s>", "<s>", "a <unk>", "a bus"]);
        assert_eq!(counts, "2\n2\n2\n2\n1\n0\n", "{tokens}");
        assert_eq!(ask(&["count", "--start", "<s> a"]), "2\n");
        assert_eq!(ask(&["next", "<s>"]), "1.0000000\t2\ta\n");
        assert_eq!(ask(&["find", "<s> * <unk>"]), "1\t<s> a <unk>\n");
        assert_eq!(ask(&["find", "* </s>"]), "2\tstops </s>\n");
        assert_eq!(ask(&["table", "<s>", "a"]), "\t<s>\ta\n<s>\t0\t2\na\t0\t0\n");
        let known = ["<s>", "</s>", "<unk>", "<s> a"].map(|word| has_word(&built.model, word));
        assert_eq!(known, [true, true, false, false]);
    }
}

#[test]
fn a_string_scores_its_markers_as_an_arpa_reader_does() {
    let built = build_text("the cat sat\nthe <unk> sat\na cat\n", &spaced(3));
    let model = kneser_ney(&built.model);
    let text = exported(&built.model, Table::Arpa);
    let arpa = Arpa::parse(&text);
    let mut scorer = SentenceScorer::default();
    let strings = ["<s> the cat", "<s> the cat </s>", "the <s> a </s> cat", "the <unk>", "</s>"];
    for markers in [Markers::NONE, Markers::BOTH] {
        let batch = score_sentences(&model, &strings, markers, Run::default()).unwrap();
        for (string, batched) in strings.into_iter().zip(batch) {
            let tokens: Vec<String> = string.split(' ').map(String::from).collect();
            let mut unit: Vec<&str> = markers.start.then_some("<s>").into_iter().collect();
            unit.extend(string.split(' ').chain(markers.end.then_some("</s>")));
            let log10 = |at: usize| arpa.log10(&unit[at.saturating_sub(2)..=at]);
            let expected: Vec<f64> = (markers.start.into()..unit.len()).map(log10).collect();
            let found: Vec<_> = scorer.full_scores(&model, string, markers).collect();
            assert_eq!(found.len(), expected.len());
            for (found, expected) in found.iter().zip(&expected) {
                assert!((found.log10_probability - expected).abs() < 1e-6, "{string}");
            }
            assert_close(batched, expected.iter().sum(), 1e-6);
            assert_eq!(scorer.score(&model, string, markers), batched);
            assert_eq!(scorer.score(&model, &tokens, markers), batched);
        }
    }
}

#[test]
fn a_string_is_cut_into_sentences_if_the_unit_is_the_sentence() {
    let text = "It was late. We went home.";
    let built = build_text(text, &BuildOptions::default());
    let model = kneser_ney(&built.model);
    let total = evaluate(&model, Input::text(text), Run::default()).unwrap();
    let mut scorer = SentenceScorer::default();
    assert_eq!(scorer.perplexity(&model, text), total.perplexity);
    assert_eq!(scorer.full_scores(&model, text, Markers::BOTH).len() as u64, total.tokens);
    let mut score = |text, start, end| scorer.score(&model, text, Markers { start, end });
    let halves = score("It was late.", false, true) + score("We went home.", true, false);
    assert_close(score(text, false, false), halves, 1e-12);
    assert_eq!(score("<s> It was", false, false), score("It was", true, false));
    assert_eq!(score("<s> It was </s>", true, true), score("It was", true, true));
}

/// Respells the words of a random corpus as tokens that ARPA can hold, however odd.
fn with_odd_words(corpus: &str) -> String {
    let odd = [
        "<unk>", "\u{82}", "\u{a0}", r"\x20", "\x1b[0m", "\u{7f}", "<s>x", r"\data\", "-99",
        "\u{85}", "é",
    ];
    let respell = |word: &str| match word[1..].parse::<usize>().unwrap() {
        number if number % 2 == 0 && number / 2 <= odd.len() => format!("{} ", odd[number / 2 - 1]),
        _ => format!("{word} "),
    };
    corpus.lines().map(|line| line.split(' ').map(respell).collect::<String>() + "w1\n").collect()
}

#[test]
fn other_tools_get_our_perplexity_from_our_export() {
    let has_kenlm = ngram_testkit::has_kenlm();
    for seed in 0..24 {
        let order = 2 + seed as usize % 4;
        let options = if seed % 3 == 0 { pruned(order, &[0, 1]) } else { spaced(order) };
        let built = build_text(&with_odd_words(&random_corpus(seed)), &options);
        let held_out = with_odd_words(&random_corpus(seed + 1));
        let ours =
            evaluate(&kneser_ney(&built.model), Input::text(&held_out), Run::default()).unwrap();

        let ran = run(&built.path, &["export", "--arpa"], "");
        assert_eq!(ran.err, "");
        let arpa = Arpa::parse(&ran.out);
        let log10: f64 = held_out.lines().map(|line| arpa.log10_of_line(line, order)).sum();
        assert_close(log10, ours.log10_probability, 1e-6);

        if has_kenlm {
            let [lm, text] =
                ["lm.arpa", "held-out.txt"].map(|name| built.path.with_file_name(name));
            fs::write(&lm, &ran.out).unwrap();
            fs::write(&text, &held_out).unwrap();
            let mut query = Command::new("query");
            query.args(["-v", "summary"]).arg(lm).stdin(File::open(text).unwrap());
            let summary = String::from_utf8(query.output().unwrap().stdout).unwrap();
            let figures: Vec<f64> = summary
                .lines()
                .take(4)
                .map(|line| line.rsplit('\t').next().unwrap().parse().unwrap())
                .collect();
            assert_close(figures[0], ours.perplexity, 1e-5);
            assert_close(figures[1], ours.perplexity_known, 1e-5);
            assert_eq!(figures[2..], [ours.unknown as f64, ours.tokens as f64]);
        }
    }
}
