//! The commands on ARPA files, mixtures and models of subwords.

use std::fs;
use std::path::{Path, PathBuf};

use ngram_build::BuildOptions;
use ngram_core::Lexicon;
use ngram_query::{Input, Run, Table, evaluate, tokenize};
use ngram_testkit::{Built, build_text, spaced};
use serde_json::Value;

use crate::exports::Arpa;
use crate::support::{assert_close, exported, kneser_ney, run};

const TEXT: &str = "a b c\na b c\na b d\nb a\n";

fn arpa_of(built: &Built) -> PathBuf {
    let path = built.path.with_extension("arpa");
    fs::write(&path, exported(&built.model, Table::Arpa)).unwrap();
    path
}

/// Each of the values of `field` in what `args` print as JSON.
fn numbers(model: &Path, args: &[&str], text: &str, field: &str) -> Vec<f64> {
    fn collect(value: &Value, field: &str, out: &mut Vec<f64>) {
        out.extend(value[field].as_f64());
        value["next"].as_array().into_iter().flatten().for_each(|row| collect(row, field, out));
    }
    let mut found = Vec::new();
    for line in run(model, &[args, &["--json"]].concat(), text).json_lines() {
        collect(&line, field, &mut found);
    }
    assert!(!found.is_empty());
    found
}

#[track_caller]
fn assert_all_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    found.iter().zip(expected).for_each(|(&found, &expected)| assert_close(found, expected, 1e-5));
}

#[test]
fn an_arpa_file_answers_as_its_counts_do_or_says_why_not() {
    let built = build_text(TEXT, &spaced(3));
    let arpa = arpa_of(&built);
    for (args, field) in [
        (&["score"][..], "perplexity"),
        (&["score", "--each"], "perplexity"),
        (&["score", "--per", "sentence"], "perplexity"),
        (&["score", "--explain"], "surprisal"),
        (&["next", "a b", "--smoothing", "kneser-ney", "--all"], "probability"),
        (&["next", "a b", "--smoothing", "kneser-ney", "--prefix", "d"], "probability"),
    ] {
        let [counted, stored] =
            [&built.path, &arpa].map(|model| numbers(model, args, "a b d\n\nb new a\n", field));
        assert_all_close(&stored, &counted);
    }
    assert!(
        run(&arpa, &["table", "a", "b", "--probabilities"], "").ok().starts_with("\ta\tb\na\t0.")
    );
    for command in
        ["count a", "find *", "top", "table a", "tune -", "copied", "score --smoothing mix"]
    {
        run(&arpa, &command.split(' ').collect::<Vec<_>>(), "a").fails(2, "needs counts");
    }
}

#[test]
fn with_mixes_in_another_model() {
    let main = build_text(TEXT, &spaced(3));
    let other = build_text("d c b a\nc c\n", &spaced(2));
    let with = format!("{}=0.25", arpa_of(&other).display());
    let explain = |model, more: &[&str]| {
        numbers(model, &[&["score", "--explain"], more].concat(), "a b c\nd c\n", "probability")
    };
    let parts = explain(&main.path, &[]).into_iter().zip(explain(&other.path, &[]));
    let expected: Vec<f64> = parts.map(|(main, other)| 0.75 * main + 0.25 * other).collect();
    assert_all_close(&explain(&main.path, &["--with", &with]), &expected);

    let args = ["next", "a b", "--all", "--smoothing", "kneser-ney", "--with", &with];
    assert_close(numbers(&main.path, &args, "", "probability").iter().sum(), 1.0, 1e-6);
    run(&main.path, &["score", "--with", "other.ngm"], "a").fails(2, "other.ngm=0.3");
}

#[test]
fn a_model_of_subwords_is_exported_for_nemo_and_read_back_with_its_tokenizer() {
    let tokenizer =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../ngram-subword/tests/subwords/data/unigram.model");
    let text = "the river rose\nthe ferry crossed the river\n";
    let options = BuildOptions::default().with_tokenizer(PathBuf::from(tokenizer));
    let built = build_text(text, &options);
    let total = evaluate(&kneser_ney(&built.model), Input::text(text), Run::default()).unwrap();

    let ran = run(&built.path, &["export", "--arpa", "--nemo"], "");
    assert_eq!((ran.status, &*ran.err), (0, ""));
    let rules = built.model.text_rules();
    let spell =
        |piece: &String| char::from_u32(rules.piece_id(piece).unwrap() + 100).unwrap().to_string();
    let encode =
        |line| built.model.tokenizer().split(line).iter().map(spell).collect::<Vec<_>>().join(" ");
    let lines: Vec<String> = text.lines().map(encode).collect();
    let arpa = Arpa::parse(&ran.out);
    let log10 = lines.iter().map(|line| arpa.log10_of_line(line, built.model.order().get())).sum();
    assert_close(log10, total.log10_probability, 1e-6);

    let read_back =
        numbers(&arpa_of(&built), &["score", "--tokenizer", tokenizer], text, "perplexity");
    assert_all_close(&read_back, &[total.perplexity]);

    let with_strays = build_text("the river \u{2603}\n", &options);
    run(&with_strays.path, &["export", "--arpa", "--nemo"], "").fails(0, r"such as \u{2603}");
    run(&built.path, &["export", "--counts", "--nemo"], "").fails(2, "--nemo is for the ARPA");
    run(&build_text(TEXT, &spaced(2)).path, &["export", "--arpa", "--nemo"], "")
        .fails(2, "--tokenizer");
}

/// SentencePiece makes one piece of a run of unknown characters. These two differ only at their ends.
#[test]
fn long_pieces_stay_whole_in_a_model_and_its_export() {
    let tokenizer =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../ngram-subword/tests/subwords/data/unigram.model");
    let pieces = [86, 87].map(|length| "\u{2603}".repeat(length));
    let text = format!("the {0}\nthe {1}\nthe {1}\n", pieces[0], pieces[1]);
    let built =
        build_text(&text, &BuildOptions::default().with_tokenizer(PathBuf::from(tokenizer)));
    let arpa = arpa_of(&built);
    let listed = fs::read_to_string(&arpa).unwrap();
    for piece in &pieces {
        assert_eq!(tokenize(&built.model, piece).last(), Some(piece));
        assert!(listed.contains(&format!("\t{piece}\t")));
    }
    let scored = |field| numbers(&arpa, &["score", "--tokenizer", tokenizer], &text, field);
    assert_eq!(scored("unknown"), [0.0]);
    assert_all_close(&scored("perplexity"), &numbers(&built.path, &["score"], &text, "perplexity"));
}
