//! Exit statuses, messages and the summary.

use ngram_build::parse_size;

use crate::support::{Folder, count};

#[test]
fn a_wrong_call_has_status_2() {
    let folder = Folder::new();
    folder.write("in.txt", "One two.");
    for (options, cause) in [
        ("--order 0", "--order"),
        ("--order 33", "32"),
        ("--tokens letters", "wordpunct"),
        ("--unit page", "sentence"),
        ("--prune 1", "must start with 0"),
        ("--prune 0 0 1", "commas"),
        ("--prune 0,2,1", "may not fall"),
        ("--prune 0,1,1 --order 2", "the order is 2"),
        ("--max-vocab 0", "--max-vocab must be at least 1"),
        ("--threads 0", "--threads must be at least 1"),
        ("--memory lots", "512M"),
        ("--encoding klingon", "klingon"),
        ("--remove (", "no regular expression"),
        ("--where label=1", "needs a table"),
    ] {
        folder.fails(&format!("in.txt {options} -o out.ngm"), 2, &[cause]);
    }
    folder.fails("in.txt", 2, &["--output"]);
    folder.fails("-o out.ngm", 2, &["INPUT"]);
    for output in ["-", ".", "new/"] {
        folder.fails(&format!("in.txt -o {output}"), 2, &["is not a file"]);
    }
}

#[test]
fn only_a_model_or_an_empty_file_is_replaced() {
    let folder = Folder::new();
    for (name, text) in [("a.txt", "Keep me."), ("b.txt", "Two."), ("x.ngm", "?"), ("blank", "")] {
        folder.write(name, text);
    }
    folder.fails("-o a.txt b.txt", 2, &["a.txt exists and is not a model"]);
    assert_eq!(folder.read("a.txt"), b"Keep me.");
    for output in ["x.ngm", "blank", "blank"] {
        folder.succeeds(&format!("b.txt -o {output}"));
        assert_eq!(count(&folder.model(output), false, "Two"), 1);
    }
}

#[test]
fn bad_input_has_status_1() {
    let folder = Folder::new();
    folder.write("empty.txt", "");
    folder.write("blank.txt", " \n\n");
    folder.write("latin.txt", b"fine\ncaf\xE9");
    folder.write("rows.csv", "text,label\nsome words,0\n,1\n");
    folder.write("lm.arpa", "\n\\data\\\r\nngram 1=3\r\n");
    folder.write("lm.bin", "mmap lm http");
    for (arguments, cause) in [
        ("missing.txt", "missing.txt"),
        ("lm.arpa", "cut off"),
        ("lm.bin", "a KenLM binary"),
        ("empty.txt", "is empty"),
        ("blank.txt", "is empty"),
        ("-", "is empty"),
        ("latin.txt", "latin.txt, line 2"),
        ("rows.csv --where label=2", "the filters match nothing"),
        ("rows.csv --temp-dir nowhere", "temporary files in nowhere"),
    ] {
        folder.fails(&format!("{arguments} -o out.ngm"), 1, &[cause]);
    }
}

#[test]
fn the_summary_counts_long_tokens_and_rows_left_out() {
    let folder = Folder::new();
    let long = "x".repeat(300);
    let rows = format!("text,label\na {long} b,1\n,1\n\"  \",1\nleft out,0\n{long}y {long},1\n");
    folder.write("rows.csv", rows);
    let summary = folder.succeeds("rows.csv --tokens space --order 2 --where label=1 -o out.ngm");
    for line in [
        "5 tokens in 2 units, 3 distinct words\n",
        "12 n-grams up to order 2",
        "left out by the filters: 1\n",
        "empty text, skipped: 2\n",
        "longer than 255 bytes, cut to that length: 3\n",
    ] {
        assert!(summary.contains(line), "{line:?} not in {summary}");
    }
    assert_eq!(count(&folder.model("out.ngm"), false, &long[..255]), 3);

    folder.write("clean.txt", "Nothing to report.");
    assert_eq!(folder.succeeds("clean.txt -o out.ngm").lines().count(), 3);
    folder.write("ruled.txt", "--- word ---");
    let summary = folder.succeeds("ruled.txt --remove -+ -o out.ngm");
    assert!(summary.contains("1 token in 1 unit, 1 distinct word\n"), "{summary}");
}

#[test]
fn help_ends_with_examples() {
    let help = Folder::new().command("--help").output().unwrap();
    assert!(help.status.success());
    let help = String::from_utf8(help.stdout).unwrap();
    let examples = help.split_once("\nExamples:\n").unwrap().1;
    assert!(examples.lines().all(|line| line.contains("ngram-build ")));
}

#[test]
fn sizes_as_people_write_them() {
    for text in ["512M", "512m", "512MB", "512 MiB", "0.5G", "524288K", "536870912"] {
        assert_eq!(parse_size(text), Ok(512 << 20), "{text}");
    }
    for text in ["", "M", "0", "-1G", "1X", "NaN", "1,5G"] {
        assert!(parse_size(text).is_err(), "{text}");
    }
}
