//! `score --each` and `--per`: the rows stay in step with the input.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use ngram_build::BuildOptions;
use ngram_core::{LanguageModel, Smoothing};
use ngram_query::{Error, Evaluation, Input, Markers, Per, SentenceScorer, evaluate, score_rows};
use ngram_testkit::{build_text, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use crate::support::{WithoutCounts, assert_close, estimator, kneser_ney, run, threads};

const PROSE: &str = "It was late. We went home.\n\nThe cat sat on the mat. The dog ran.\n";

fn rows_of(model: &impl LanguageModel, input: Input, per: Per) -> Vec<(u64, String, Evaluation)> {
    let mut rows = Vec::new();
    score_rows(model, input, per, threads(3), |ready| {
        rows.extend(
            ready.iter().map(|row| (row.line, row.text.unwrap().into(), row.evaluation.unwrap())),
        );
        Ok(())
    })
    .unwrap();
    rows
}

/// The figures of `text` alone. One with no token is an empty unit.
fn alone(model: &impl LanguageModel, text: &str) -> (u64, f64) {
    match evaluate(model, Input::text(text), threads(1)) {
        Err(Error::NoTokens) => (1, SentenceScorer::default().score(model, "", Markers::BOTH)),
        total => total.map(|total| (total.tokens, total.log10_probability)).unwrap(),
    }
}

#[test]
fn each_line_or_row_gets_its_text_and_the_score_that_it_has_alone() {
    const PIECES: [&str; 16] = [
        "It was",
        " late. We",
        " ",
        "\t",
        "\r ",
        "cat",
        "\"",
        ",",
        "<unk>",
        "<s> ",
        " </s>",
        "zebra",
        "é",
        "\u{2028}",
        "?!",
        "\u{a0}",
    ];
    let models = [BuildOptions::default(), spaced(3)].map(|options| build_text(PROSE, &options));
    for seed in 0..36 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let built = &models[seed as usize % 2];
        let (name, inner_line_end) =
            [("a.txt", ""), ("a.jsonl", "\n"), ("a.csv", "\n")][seed as usize % 3];
        let mut text = |_| -> String {
            let length = random.random_range(0..6);
            (0..length)
                .map(|_| *PIECES.get(random.random_range(0..17)).unwrap_or(&inner_line_end))
                .collect()
        };
        let texts: Vec<String> = (0..20).map(&mut text).collect();
        let line_end = ["\n", "\r\n"][seed as usize / 6 % 2];
        let spelled = |text: &String| match name {
            "a.txt" => format!("{text}{line_end}"),
            "a.jsonl" => format!("{}{line_end}", json!({ "text": text })),
            _ => format!("1,\"{}\"{line_end}", text.replace('"', "\"\"")),
        };
        let header = if name == "a.csv" { format!("id,text{line_end}") } else { String::new() };
        let path = built.path.with_file_name(name);
        fs::write(&path, header.clone() + &texts.iter().map(spelled).collect::<String>()).unwrap();

        let model = kneser_ney(&built.model);
        let rows = rows_of(&model, Input::file(&path), Per::Row);
        assert_eq!(rows, rows_of(&WithoutCounts(model.clone()), Input::file(&path), Per::Row));
        assert_eq!(rows.len(), texts.len(), "seed {seed}");
        let mut due_line = 1 + u64::from(!header.is_empty());
        for ((line, typed, found), text) in rows.iter().zip(&texts) {
            assert_eq!((*line, typed), (due_line, text), "seed {seed}");
            assert_eq!((found.tokens, found.log10_probability), alone(&model, text), "{text:?}");
            // In CSV alone, a carriage return may end a line.
            let returns = if name == "a.csv" { text.matches('\r').count() } else { 0 };
            due_line += (spelled(text).matches('\n').count() + returns) as u64;
        }
    }
}

#[test]
fn rows_and_sentences_keep_their_lines_over_many_chunks() {
    let built = build_text(PROSE, &BuildOptions::default());
    let model = estimator(&built.model, Smoothing::Mix, 2, None);
    let paragraph = "It was late and the cat sat on the mat, and\nwe went home. The dog ran on and on, and\nthe cat sat.\n\n\n";
    let path = built.path.with_file_name("long.txt");
    fs::write(&path, paragraph.repeat(7000)).unwrap();

    let rows = rows_of(&model, Input::file(&path), Per::Row);
    assert!(rows.iter().map(|row| row.0).eq(1..=35_000));
    assert!(rows.iter().map(|row| &row.1).eq(paragraph.repeat(7000).lines()));

    let sentences = rows_of(&model, Input::file(&path), Per::Sentence);
    assert!(
        sentences.iter().map(|row| row.0).eq((0..7000).flat_map(|at| [5 * at + 1, 5 * at + 2]))
    );
    assert!(sentences.chunks(2).all(|pair| pair[1].1 == "The dog ran on and on, and the cat sat."));
    let total = evaluate(&model, Input::file(&path), threads(2)).unwrap();
    let sum = sentences.iter().map(|row| row.2.log10_probability).sum();
    assert_close(sum, total.log10_probability, 1e-10);
}

#[test]
fn each_file_gets_a_row() {
    let built = build_text(PROSE, &BuildOptions::default());
    let folder = built.path.with_file_name("texts");
    fs::create_dir(&folder).unwrap();
    let long = "The dog ran. We went home.\n\n".repeat(20_000);
    let table = "{\"text\": \"The cat.\"}\n{\"text\": \"It ran.\"}\n";
    let files = [("a.txt", PROSE), ("b.txt", "\n"), ("c.txt", &long), ("d.jsonl", table)];
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    let score = |args: &[&str]| run(&built.path, &[&["score"], args].concat(), "");
    let rows = score(&[folder.to_str().unwrap(), "--per", "file", "--json"]).json_lines();
    assert_eq!(rows.len(), files.len());
    for (row, (name, text)) in rows.iter().zip(files) {
        let path = folder.join(name).display().to_string();
        assert_eq!(row["file"], path);
        let total = match text {
            "\n" => run(&built.path, &["score", "--each", "--json"], text).json(),
            _ => score(&[&path, "--json"]).json(),
        };
        assert_eq!(row["tokens"], total["tokens"]);
        assert_close(
            row["perplexity"].as_f64().unwrap(),
            total["perplexity"].as_f64().unwrap(),
            1e-10,
        );
        assert!(score(&[&path, "--per", "file"]).ok().ends_with(&format!("\t{path}\n")));
    }
}

#[test]
fn a_broken_row_ends_the_rows_or_is_counted() {
    let built = build_text(PROSE, &spaced(2));
    let text = b"The cat\nbad \xFF\nThe dog\n";
    let stopped = run(&built.path, &["score", "--each"], text);
    assert!(stopped.out.lines().count() <= 1);
    stopped.fails(1, "line 2");
    for args in [&["score", "--skip-bad", "--each"][..], &["score", "--skip-bad"]] {
        run(&built.path, args, text).fails(0, "skipped by --skip-bad: 1");
    }
}

#[test]
fn a_skipped_line_keeps_its_row() {
    let built = build_text(PROSE, &spaced(2));
    let text = b"The cat\nbad \xFF\nThe dog\n";
    let rows = |args: &[&str]| -> Vec<String> {
        let args = [args, &["--each", "--skip-bad"]].concat();
        run(&built.path, &args, text).out.lines().map(String::from).collect()
    };
    let clean = run(&built.path, &["score", "--each"], "The cat\nThe dog\n").out;
    let mut expected: Vec<_> = clean.lines().collect();
    expected.insert(1, "NA\tNA\tNA\tNA\t");
    assert_eq!(rows(&["score"]), expected);

    let json = |command: &str, row: usize| -> serde_json::Value {
        serde_json::from_str(&rows(&[command, "--json"])[row]).unwrap()
    };
    let mut nulls = json("score", 0);
    for (field, value) in nulls.as_object_mut().unwrap() {
        match field.as_str() {
            "file" => {}
            "line" => *value = json!(2),
            "text" => *value = json!(""),
            _ => *value = json!(null),
        }
    }
    assert_eq!(json("score", 1), nulls);
    assert!(json("copied", 1)["share"].is_null());
    assert_eq!(json("copied", 2)["line"], 3);
}

#[test]
fn a_line_that_count_cannot_read_gets_one_answer() {
    let built = build_text("a b\n", &spaced(2));
    let long = vec![b'a'; ngram_input::MAX_ROW_BYTES + 1];
    let lines = [b"%PDF-1.4\na\n\xFF\n", &long[..], b"\na\rb\nb\n"].concat();
    let ran = run(&built.path, &["count"], lines);
    assert_eq!(ran.out, "0\n1\n\n\n1\n1\n");
    ran.fails(1, "2 of the phrases");
}

#[test]
fn a_line_on_a_pipe_is_answered_before_the_next_comes() {
    let built = build_text(PROSE, &BuildOptions::default());
    for threads in ["1", "2"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ngram-query"));
        command.args(["score", "--each", "--threads", threads]).arg(&built.path);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        for line in ["a", "", "It was late. We went", "home."] {
            writeln!(child.stdin.as_ref().unwrap(), "{line}").unwrap();
            assert!(answers.next().unwrap().unwrap().ends_with(&format!("\t{line}")));
        }
        assert!(child.wait().unwrap().success());
    }
}
