//! The command line: its output, its JSON and its exit statuses.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use ngram_build::BuildOptions;
use ngram_core::text::Tokens;
use ngram_testkit::{build_text, random_corpus, spaced};
use serde_json::json;

use crate::support::{assert_close, pruned, run};

const TEXT: &str = "a b c\na b c\na b d\nb a\n";

#[test]
fn json_has_the_documented_fields() {
    let built = build_text(TEXT, &spaced(3));
    let ask = |args: &[&str], stdin: &str| run(&built.path, &[args, &["--json"]].concat(), stdin);
    let mut info = ask(&["info"], "").json();
    let parts = info["parts"].take();
    assert_eq!(info["counts_of_counts"], json!([[1, 1, 0, 3], [5, 2, 2, 0], [4, 2, 1, 0]]));
    for field in ["counts_of_counts", "adjusted_counts_of_counts", "discounts"] {
        assert!(info.as_object_mut().unwrap().remove(field).is_some());
    }
    let part_bytes = parts.as_array().unwrap().iter().map(|part| part["bytes"].as_u64().unwrap());
    let settings = json!({"tokens": "space", "lowercase": false, "unit": "line",
        "tokenizer_version": 2, "prune": [], "max_vocab": null});
    assert_eq!(
        info,
        json!({"kind": "counts", "format_version": 2, "order": 3, "tokens": 11, "units": 4, "words": 4, "parts": null,
            "ngrams": [6, 9, 7], "bytes": part_bytes.sum::<u64>(), "settings": settings})
    );
    assert_eq!(ask(&["count", "--start", "a b"], "").json(), json!({"phrase": "a b", "count": 3}));
    assert_eq!(
        ask(&["next", "c a"], "").json(),
        json!({"order": 2, "context_count": 4, "next": [
            {"token": "b", "count": 3, "probability": 0.75},
            {"token": null, "count": 1, "probability": 0.25}]})
    );
    assert_eq!(
        ask(&["top", "--order", "2", "-n", "1"], "").json(),
        json!({"order": 2, "top": [{"count": 3, "phrase": "a b", "tokens": ["a", "b"]}]})
    );
    assert_eq!(
        ask(&["score", "--smoothing", "none"], "a d").json(),
        json!({"perplexity": null, "perplexity_known": null, "tokens": 3, "unknown": 0,
            "log10_probability": null})
    );
    assert_eq!(
        ask(&["score", "--smoothing", "fallback", "--explain"], "b new").json_lines()[..2],
        [
            json!({"token": "b", "order": 2, "count": 1, "context_count": 4, "probability": 0.25,
                "surprisal": 2.0, "unit": 0, "position": 0, "arithmetic": "1/4"}),
            json!({"token": "new", "unknown": true, "order": 3, "count": 0, "context_count": 1,
                "probability": null, "surprisal": null, "unit": 0, "position": 1, "arithmetic": "0/1"})
        ]
    );
    assert_eq!(
        ask(&["copied"], "new a b d").json(),
        json!({"run": 3, "tokens": 4, "copied_tokens": 3, "seen_share": [0.75, 2.0 / 3.0, 0.5],
            "spans": [{"unit": 0, "start": 1, "end": 4, "text": "a b d",
                "file": "standard input", "line": 1}]})
    );
    assert_eq!(ask(&["verify"], "").json()["ok"], true);
}

#[test]
fn plain_output_suits_a_script() {
    let built = build_text(TEXT, &spaced(3));
    let ask = |args: &[&str], stdin: &str| run(&built.path, args, stdin).ok();
    assert_eq!(ask(&["count"], "\u{feff}a b\r\n\nb\nnew"), "3\n0\n4\n0\n");
    assert_eq!(ask(&["count", "--end", "a"], ""), "1\n");
    assert_eq!(ask(&["next", "a"], ""), "0.7500000\t3\tb\n0.2500000\t1\t(the end)\n");
    let each = ask(&["score", "--each", "--smoothing", "fallback"], "b  a\n\na new\n");
    assert_eq!(each, "1.5874\t-0.602060\t3\t0\tb  a\ninf\t-inf\t1\t0\t\ninf\t-inf\t3\t1\ta new\n");
    let units = ask(&["score", "--per", "sentence", "--smoothing", "fallback"], "b  a\n\na new\n");
    assert_eq!(units, "1.5874\t-0.602060\t3\t0\tb a\ninf\t-inf\t3\t1\ta new\n");
    assert!(ask(&["copied"], "new a b d a\na b c").starts_with("new [[a b d]] a\n[[a b c]]\n"));
}

#[test]
fn searches_print_their_rows() {
    let built = build_text(TEXT, &spaced(3));
    let ask = |args: &[&str]| run(&built.path, args, "");
    assert_eq!(ask(&["find", "a b *"]).ok(), "2\ta b c\n1\ta b d\n");
    assert_eq!(ask(&["find", "*", "--start", "-n", "1"]).ok(), "3\t<s> a\n");
    assert_eq!(
        ask(&["find", "* a", "--json"]).json(),
        json!({"found": [{"phrase": "b a", "count": 1, "tokens": ["b", "a"]}]})
    );
    assert_eq!(ask(&["top", "--by", "pmi", "--min-count", "3"]).ok(), "3\t1.044394\ta b\n");
    assert_eq!(
        ask(&["table", "a b", "new"]).ok(),
        "\ta\tb\tnew\na\t0\t3\t0\nb\t1\t0\t0\nnew\t0\t0\t0\n"
    );
    assert_eq!(
        ask(&["table", "a", "b", "--probabilities"]).ok(),
        "\ta\tb\na\t0\t0.7500000\nb\t0.2500000\t0\n"
    );
    assert_eq!(ask(&["next", "a b", "--prefix", "d"]).ok(), "0.3333333\t1\td\n");
}

#[test]
fn count_takes_no_wildcard_and_says_what_does() {
    for tokens in [Tokens::Space, Tokens::Words] {
        let built = build_text("a c\na b c\n", &spaced(3).with_tokens(tokens));
        let ran = run(&built.path, &["count", "a * c", "*"], "");
        assert_eq!((&*ran.out, ran.err.matches("ngram-query find").count()), ("0\n0\n", 1));
    }
    let built = build_text("a * c\na b c\n", &spaced(3));
    let ran = run(&built.path, &["count", "a * c"], "");
    assert_eq!((&*ran.out, &*ran.err), ("1\n", ""));
    assert_eq!(run(&built.path, &["find", r"a \* *"], "").ok(), "1\ta * c\n");
}

#[test]
fn find_notes_an_asterisk_that_is_no_wildcard() {
    let built = build_text("a king\na * c\n", &spaced(3));
    run(&built.path, &["find", "a *ing"], "").fails(0, "only a * between spaces");
    assert_eq!(run(&built.path, &["find", r"a \* *"], "").err, "");
    let chars = build_text("king\n", &spaced(4).with_tokens(Tokens::Chars));
    assert_eq!(run(&chars.path, &["find", "*ing"], "").err, "");
}

#[test]
fn scores_that_are_no_probabilities_have_no_perplexity() {
    let built = build_text(TEXT, &spaced(2));
    let args = ["score", "--smoothing", "stupid-backoff", "--alpha", "0.5"];
    assert!(!run(&built.path, &args, "b b").ok().contains("perplexity"));
    let json = run(&built.path, &[&args[..], &["--json"]].concat(), "b b").json();
    assert!(json["perplexity"].is_null() && json["perplexity_known"].is_null());
    let backed_off: f64 = 0.5 * 4.0 / 15.0;
    let expected = (0.25 * backed_off * backed_off).log10();
    assert_close(json["log10_probability"].as_f64().unwrap(), expected, 1e-12);
}

#[test]
fn a_hyphen_is_standard_input_unless_it_follows_two() {
    let built = build_text("café - b\ncafé c\n", &spaced(2));
    let ask = |args: &[&str], stdin: &[u8]| run(&built.path, args, stdin).ok();
    assert_eq!(ask(&["count", "-"], "café\nb\n".as_bytes()), "2\n1\n");
    assert_eq!(ask(&["count", "--", "-"], b""), "1\n");
    assert_eq!(ask(&["count", "-", "b"], b""), "1\n1\n");
    let after_cafe = ask(&["next", "café"], b"");
    assert_eq!(ask(&["next", "-", "--encoding", "latin1"], b"caf\xE9\n"), after_cafe);
    assert_eq!(ask(&["next", "--", "-"], b""), "1.0000000\t1\tb\n");
    run("-".as_ref(), &["info"], "").fails(1, "not standard input");
}

#[test]
fn a_copy_may_end_at_a_quote_that_closes() {
    let built = build_text("So,\" Bo thought.", &BuildOptions::default());
    let found = run(&built.path, &["copied", "--run", "3"], "So,\" said Ann.").ok();
    assert!(found.starts_with("[[So,\"]] said Ann.\n"), "{found}");
}

#[test]
fn tuned_weights_paste_into_score() {
    let built = build_text(TEXT, &spaced(3));
    let text = "a b d\nb c new\n";
    let weights = run(&built.path, &["tune", "-"], text).ok();
    let args = ["score", "--json", "--smoothing", "mix", "--weights", weights.trim()];
    let [scored, tuned] = [&args[..], &["tune", "-", "--json"]]
        .map(|args| run(&built.path, args, text).json()["perplexity"].as_f64().unwrap());
    assert_close(scored, tuned, 1e-5);
}

#[test]
fn texts_are_read_with_the_reading_options() {
    let built = build_text("café au lait\n", &spaced(2));
    let table = b"id,body\n1,caf\xE9 au lait\n2,other\n";
    run(&built.path, &["score"], table).fails(1, "--encoding");
    let args = "score --json --encoding latin1 --format csv --field body --where id=1";
    let found = run(&built.path, &args.split(' ').collect::<Vec<_>>(), table).json();
    assert_eq!(found, run(&built.path, &["score", "--json"], "café au lait").json());
    assert_eq!(run(&built.path, &["count", "--encoding", "latin1"], b"caf\xE9").ok(), "1\n");
}

#[test]
fn a_wrong_call_is_refused_with_its_cause() {
    let built = build_text(TEXT, &spaced(2).with_tokens(Tokens::Words));
    for (args, status, saying) in [
        (&["count", "a b c"][..], 2, "order is 2"),
        (&["count", "a b", "--end"], 2, "with its markers"),
        (&["count", "?!"], 2, "no token"),
        (&["find", "a * c"], 2, "order is 2"),
        (&["find", "?!"], 2, "no token"),
        (&["top", "--by", "pmi", "--order", "1"], 2, "--by pmi needs --order to be 2 or more"),
        (&["score", "--k", "2"], 2, "--smoothing add-k"),
        (&["score", "--smoothing", "add-k", "--k", "-1"], 2, "--k must be"),
        (&["score", "--vocab-size", "2"], 2, "--vocab-size must be at least"),
        (&["top", "--order", "3"], 2, "above the model's order"),
        (&["next", "--order", "3"], 2, "above the model's order"),
        (&["copied", "--run", "3"], 2, "above the model's order"),
        (&["score", "--weights", "1,1,1"], 2, "--smoothing mix"),
        (&["score", "--smoothing", "mix", "--weights", "1,1"], 2, "needs 3 values"),
        (&["score", "--encoding", "nonesuch"], 2, "nonesuch"),
        (&["export"], 2, "--arpa"),
        (&["export", "--arpa", "-o", "nowhere/lm.arpa.gz"], 2, "through gzip"),
        (&["score", "missing.txt"], 1, "missing.txt"),
        (&["score", "The river rose."], 1, "pipe them in"),
        (&["score"], 1, "no tokens"),
    ] {
        run(&built.path, args, "\n").fails(status, saying);
    }
}

#[test]
fn a_phrase_that_cannot_be_counted_keeps_its_line_and_the_rest_are_answered() {
    let built = build_text(TEXT, &spaced(2));
    let phrases = "a\na b c\nd\n";
    let plain = run(&built.path, &["count"], phrases);
    assert_eq!(plain.out, "4\n\n1\n");
    plain.fails(1, "line 2: the phrase has 3 tokens");
    let json = run(&built.path, &["count", "--json"], phrases).out;
    let rows: Vec<serde_json::Value> = json.lines().map(|row| row.parse().unwrap()).collect();
    assert!(rows[1]["count"].is_null() && rows[1]["error"].is_string() && rows[2]["count"] == 1);
}

#[test]
fn what_was_dropped_is_never_shown_as_unseen() {
    let built = build_text(TEXT, &pruned(3, &[0, 1]).with_max_vocab(3));
    let ask = |args: &[&str]| run(&built.path, args, "b a");
    let info = ask(&["info"]).ok();
    assert!(info.contains("--prune 0,1,1") && info.contains("--max-vocab 3"));
    assert_eq!(ask(&["count", "b a", "d"]).ok(), "<=1\n<=1\n");
    assert_eq!(
        ask(&["count", "--json"]).json(),
        json!({"phrase": "b a", "count": null, "at_most": 1})
    );
    assert_eq!(ask(&["next", "b", "--json"]).json()["dropped_up_to"], 1);
    assert!(ask(&["top"]).err.contains("may be missing"));
    assert!(ask(&["top", "-n", "2"]).err.is_empty());
    let explained = ask(&["score", "--explain", "--smoothing", "none"]).ok();
    assert_eq!(explained.lines().nth(1), Some("0.0000000\t2\tNA\t3\tb\tFALSE\tinf\t0\t0\t1\t0/3"));
    assert!(ask(&["find", "b *"]).err.contains("may be missing"));
    assert_eq!(ask(&["table", "a", "b"]).ok(), "\ta\tb\na\t<=1\t3\nb\t<=1\t<=1\n");
    ask(&["copied"]).fails(2, "--prune");
}

#[test]
fn control_characters_never_reach_the_output() {
    let text = "a\t\"b\" \x1b[31mred\u{9b}\x7f \\ c\n";
    for tokens in [Tokens::Space, Tokens::Chars, Tokens::Prose] {
        let built = build_text(text, &spaced(3).with_tokens(tokens));
        for (command, fields) in [
            ("top --order 2", Some(2)),
            ("next --all", Some(3)),
            ("score --each", Some(5)),
            ("score --explain", Some(11)),
            ("find *", Some(2)),
            ("top --by pmi", Some(3)),
            ("copied", Some(1)),
            ("export --counts", Some(2)),
            ("export --vocabulary", Some(2)),
            ("export --arpa", None),
        ] {
            let args: Vec<&str> = command.split(' ').collect();
            let plain = run(&built.path, &args, text).ok();
            let json = run(&built.path, &[&args[..], &["--json"]].concat(), text);
            let is_raw = |c: char| c.is_control() && c != '\t' && c != '\n';
            // An ARPA file that goes to no terminal keeps every character that it can hold.
            assert!(command == "export --arpa" || !plain.contains(is_raw), "{command}");
            assert!(!json.out.contains(is_raw), "{command}");
            assert!(!json.json_lines().is_empty());
            let is_row = |line: &str| fields.is_none_or(|n| line.split('\t').count() == n);
            assert!(plain.lines().all(is_row), "{command}: {plain}");
        }
    }
}

#[test]
fn help_ends_with_examples() {
    for command in "info count find next top table score tune copied export verify".split(' ') {
        let help = run("model".as_ref(), &[command, "--help"], "").ok();
        let last = help.rsplit("\n\n").next().unwrap();
        assert!(last.starts_with("Examples:") && last.contains(&format!("ngram-query {command}")));
    }
}

#[test]
fn pipes_get_each_answer_at_once_and_may_close() {
    let built = build_text(&(0..30).map(random_corpus).collect::<String>(), &spaced(5));
    for args in [&["count"][..], &["export", "--arpa"]] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ngram-query"));
        command.args(args).arg(&built.path).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.as_ref().unwrap().write_all(b"new\n").unwrap();
        let first = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        assert!(first == "0" || first == "\\data\\");
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty());
    }
}

#[cfg(unix)]
#[test]
fn an_export_past_the_file_size_limit_leaves_no_file() {
    let built = build_text(&(0..30).map(random_corpus).collect::<String>(), &spaced(3));
    let folder = built.path.parent().unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -f 16 && exec "$0" export model.ngm --arpa -o out.arpa"#]);
    let output = shell.arg(env!("CARGO_BIN_EXE_ngram-query")).current_dir(folder).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot write out.arpa"));
    assert_eq!(folder.read_dir().unwrap().count(), 1);
}
