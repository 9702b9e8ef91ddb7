//! The `ngram-gen` command.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Output, Stdio};

use ngram_build::BuildOptions;
use ngram_gen::{Batch, Format, Generator, Printer};
use ngram_testkit::{Built, build_text, spaced};
use serde_json::{Value, json};

use crate::support::plain;

const CORPUS: &str = "the cat sat\nthe dog sat\nthe dog ran\na cat ran far\n";

/// The command with the plain draw, since these corpora are too small for new text.
fn command(built: &Built, args: &[&str]) -> Command {
    default_command(built, &[&["--allow-copies"], args].concat())
}

pub fn default_command(built: &Built, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ngram-gen"));
    command.arg(&built.path).args(args);
    command
}

#[track_caller]
pub fn printed(built: &Built, args: &[&str]) -> String {
    let Output { status, stdout, stderr } = command(built, args).output().unwrap();
    assert!(status.success() && stderr.is_empty(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[test]
fn json_has_the_text_tokens_probability_seed_and_steps() {
    let built = build_text(CORPUS, &spaced(3));
    let line: Value =
        printed(&built, &["the cat", "--seed", "45", "--json", "--explain"]).parse().unwrap();
    let step = |token: Value| json!({"token": token, "order": 3, "count": 1, "context_count": 1, "probability": 1.0});
    let expected = json!({
        "text": "the cat sat", "tokens": ["sat"], "log10_probability": 0.0, "seed": 45,
        "steps": [step("sat".into()), step(Value::Null)],
    });
    assert_eq!(line, expected);
}

#[test]
fn explain_prints_a_table() {
    let built = build_text(CORPUS, &spaced(3));
    let expected = "\
a cat ran far
  order    context  token  count  out of  probability
      3  (start) a  cat        1       1       1.0000
      3      a cat  ran        1       1       1.0000
      3    cat ran  far        1       1       1.0000
      3    ran far  (end)      1       1       1.0000
  log10 probability 0.0000 (all steps multiplied), seed 1

";
    assert_eq!(printed(&built, &["a", "--seed", "1", "--explain"]), expected);
}

#[test]
fn threads_and_json_do_not_change_the_text_and_seeds_do() {
    let built = build_text(CORPUS, &spaced(2));
    let run = |more: &[&str]| {
        printed(&built, &[&["-n", "5000", "--smoothing", "kneser-ney"], more].concat())
    };
    let text = run(&["--seed", "1", "--threads", "1"]);
    assert_eq!(text.lines().count(), 5000);
    assert!(text == run(&["--seed", "1", "--threads", "4"]));
    let json = run(&["--seed", "1", "--json"]);
    assert!(
        json.lines()
            .zip(text.lines())
            .all(|(line, text)| line.parse::<Value>().unwrap()["text"] == text)
    );
    assert!(text != run(&["--seed", "2"]) && run(&[]) != run(&[]));
}

#[test]
fn each_prompt_is_answered_as_it_arrives_and_as_in_a_file() {
    let built = build_text(CORPUS, &spaced(2));
    let args = ["-n", "2", "--seed", "5", "--length", "6", "--prompts"];
    let mut child = command(&built, &args)
        .arg("-")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    let mut answers = String::new();
    for prompt in ["a", "", "the dog", "unheard"] {
        writeln!(input, "{prompt}").unwrap();
        for _ in 0..2 {
            let start = answers.len();
            output.read_line(&mut answers).unwrap();
            assert!(answers[start..].starts_with(prompt) && answers.ends_with('\n'));
        }
    }
    drop(input);
    assert!(child.wait().unwrap().success());
    let file = built.path.with_file_name("prompts.txt");
    std::fs::write(&file, "\u{feff}a\r\n\r\nthe dog\r\nunheard").unwrap();
    assert_eq!(printed(&built, &[&args[..], &[file.to_str().unwrap()]].concat()), answers);
}

#[test]
fn a_prompt_whose_limits_cannot_be_met_keeps_its_lines_and_the_run_goes_on() {
    let built = build_text(CORPUS, &spaced(2));
    let file = built.path.with_file_name("prompts.txt");
    let run = |odd: &str, options: &str| {
        std::fs::write(&file, format!("the\n{odd}\na\n").repeat(4)).unwrap();
        let args: Vec<_> = options.split(' ').chain(["-n", "2", "--seed", "5"]).collect();
        let output = command(&built, &args).arg("--prompts").arg(&file).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        (output.status.code(), out, err)
    };
    for options in ["--max-chars 15", "--max-chars 15 --json", "--max-chars 15 --threads 1"] {
        let (_, expected, _) = run("the dog", options);
        let (status, found, errors) = run("far too long a prompt", options);
        assert_eq!((status, found.lines().count()), (Some(1), 24));
        for (number, (found, expected)) in found.lines().zip(expected.lines()).enumerate() {
            if number / 2 % 3 != 1 {
                assert_eq!(found, expected);
            } else if options.ends_with("--json") {
                let line: Value = found.parse().unwrap();
                assert!(
                    line["text"].is_null() && line["error"].to_string().contains("--max-chars")
                );
            } else {
                assert_eq!(found, "");
            }
        }
        assert!(errors.contains("prompt 11: ") && errors.contains("4 of 12 prompts"), "{errors}");
    }
}

#[test]
fn a_line_that_cannot_be_read_gets_its_answer_and_the_run_goes_on() {
    let built = build_text(CORPUS, &spaced(2));
    let file = built.path.with_file_name("prompts.txt");
    let run = |second: &[u8]| {
        std::fs::write(&file, [b"%PDF the\n", second, b"\nstray\ra\nthe\n"].concat()).unwrap();
        let mut command = command(&built, &["--seed", "5", "--json", "--prompts"]);
        let output = command.arg(&file).output().unwrap();
        let lines = output.stdout.lines().map(|line| line.unwrap().parse().unwrap());
        (output.status.code(), lines.collect::<Vec<Value>>())
    };
    let (status, mut expected) = run(b"the");
    assert_eq!((status, expected.len()), (Some(0), 4));
    expected.remove(1);
    for unreadable in [b"caf\xE9".to_vec(), vec![b'a'; 17 << 20]] {
        let (status, mut found) = run(&unreadable);
        let unread = found.remove(1);
        assert!(unread["text"].is_null(), "{unread}");
        assert!(unread["error"].to_string().contains("line 2"), "{unread}");
        assert_eq!((status, &found), (Some(1), &expected));
    }
}

#[test]
fn a_hyphen_is_standard_input_unless_it_follows_two() {
    let built = build_text("- a dash\ncafé au lait\n", &spaced(3));
    let file = built.path.with_file_name("prompts.txt");
    std::fs::write(&file, b"caf\xE9\n").unwrap();
    let mut piped = command(&built, &["-", "--encoding", "latin1"]);
    let output = piped.stdin(std::fs::File::open(file).unwrap()).output().unwrap();
    assert_eq!(output.stdout, "café au lait\n".as_bytes());
    assert_eq!(printed(&built, &["--", "-"]), "- a dash\n");
}

#[test]
fn balanced_samples_are_those_whose_marks_pair_up() {
    let corpus = "A \"big cat\" sat. My (big cat) ran. Our big cat left.";
    let built = build_text(corpus, &BuildOptions::default().with_order(ngram_core::Order::new(2)));
    let distinct = |args: &[&str]| -> Vec<String> {
        let text = printed(&built, &[args, &["-n", "300", "--seed", "1", "--balanced"]].concat());
        let lines: std::collections::BTreeSet<_> = text.lines().map(String::from).collect();
        lines.into_iter().collect()
    };
    assert_eq!(distinct(&["My", "--max-length", "6"]), ["My (big cat) ran."]);
    assert_eq!(distinct(&["A", "--max-chars", "17"]), ["A \"big cat\" sat."]);
    assert_eq!(
        distinct(&["My (", "--max-chars", "17"]),
        ["My (big cat left.", "My (big cat) ran."]
    );
    assert_eq!(distinct(&["My", "--include", "cat", "--max-chars", "20"]), ["My (big cat) ran."]);
}

#[test]
fn endless_output_streams_and_ends_quietly_at_a_closed_pipe() {
    let built = build_text(CORPUS, &spaced(2));
    for args in [&["-n", "9999999999999"][..], &["--length", "9999999999999", "--json"]] {
        let mut child =
            command(&built, args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut vec![0; 1 << 20]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn odd_tokens_stay_text() {
    let line = "\"q\\ \x1b[2J \u{9b}é\x7f <s> <b>";
    let built = build_text(line, &spaced(3));
    let json = printed(&built, &["--json", "--explain"]);
    assert!(!json.trim_end().contains(char::is_control));
    assert_eq!(json.parse::<Value>().unwrap()["text"], line);
    assert_eq!(printed(&built, &[]), format!("{line}\n"));
    assert_eq!(printed(&built, &["two\nlines", "--length", "0"]), "two\\nlines\n");

    let (options, mut out) = (plain(), Vec::new());
    let generator = Generator::new(&built.model, &options).unwrap();
    let batch = Batch { samples: 1, seed: 0, threads: None };
    Printer::new(&generator, batch, Format::Terminal).print(&[""], &mut out).unwrap();
    assert_eq!(String::from_utf8(out).unwrap(), "\"q\\ \\x1b[2J \\x9bé\\x7f <s> <b>\n");
}

#[test]
fn wrong_calls_and_failures_have_their_status_and_name_their_cause() {
    let whole = build_text(CORPUS, &spaced(3));
    let pruned = build_text(CORPUS, &spaced(3).with_prune([0, 1]));
    let cases = [
        (&whole, "--temperature -1", 2, "--temperature"),
        (&whole, "--temperature nan", 2, "--temperature"),
        (&whole, "--top-k 0", 2, "--top-k"),
        (&whole, "--top-p 1.5", 2, "--top-p"),
        (&whole, "--order 4", 2, "order, 3"),
        (&whole, "--max-copy 3", 2, "order, 3"),
        (&whole, "--max-copy 0", 2, "--max-copy"),
        (&pruned, "--max-copy 2", 2, "--prune"),
        (&whole, "--weights 1,1,1,1", 2, "--smoothing mix"),
        (&whole, "--smoothing mix --weights 1,1", 2, "4 values"),
        (
            &whole,
            "--min-length 9 --max-length 5",
            2,
            "--min-length does not go with --max-length: it needs 9 tokens",
        ),
        (&whole, "--length 5 --max-chars 50", 2, "--max-chars"),
        (&whole, "--length 5 --balanced", 2, "--balanced"),
        (&whole, "--length 5 --ends-with sat", 2, "--ends-with"),
        (&whole, "--include cat --avoid CAT", 2, "--avoid"),
        (&whole, "--avoid @missing.txt", 1, "missing.txt"),
        (&whole, pruned.path.to_str().unwrap(), 2, "--with"),
        (&whole, "--ends-with unicorn", 1, "--ends-with needs"),
        (&whole, "the --prompts -", 2, "--prompts"),
        (&whole, "--include unicorn", 1, "\"unicorn\""),
        (&whole, "--max-chars 2", 1, "--max-chars 2"),
        (&whole, "--prompts missing.txt", 1, "missing.txt"),
    ];
    for (built, args, status, named) in cases {
        let output = command(built, &args.split(' ').collect::<Vec<_>>()).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{args}: {message}");
        assert!(message.contains(named) && output.stdout.is_empty(), "{args}: {message}");
    }
}

#[test]
fn help_ends_with_examples() {
    let help = printed(&build_text(CORPUS, &spaced(1)), &["--help"]);
    assert!(
        help.split_once("Examples:\n")
            .unwrap()
            .1
            .lines()
            .all(|line| line.starts_with("  ngram-gen "))
    );
}
