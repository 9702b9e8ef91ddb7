//! `cargo xtask fetch-corpora` as it is typed.

use std::fs;

use crate::mirror::Mirror;
use crate::stand_ins;

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn a_mirror_gets_no_relief_from_the_real_checksums_and_one_failure_stops_no_other() {
    let mirror = Mirror::start();
    mirror.serve("shakespeare", stand_ins::gutenberg("A play."));
    mirror.serve("reuters", stand_ins::reuters());
    mirror.serve("imdb", stand_ins::imdb());
    mirror.serve("billion-word", stand_ins::billion_word());
    let output = mirror.run_fetch_corpora(&[]);
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(text(&output.stderr).matches("wrong checksum").count(), 2);
    assert!(text(&output.stderr).ends_with("could not fetch reuters, imdb\n"));
    assert_eq!(mirror.files(), ["corpora/shakespeare.txt"]);
}

#[test]
fn a_named_corpus_is_fetched_and_its_build_command_printed() {
    let mirror = Mirror::start();
    mirror.serve("billion-word", stand_ins::billion_word());
    let output = mirror.run_fetch_corpora(&["billion-word"]);
    assert!(output.status.success());
    let command = text(&output.stdout);
    assert!(command.starts_with("ngram-build corpora/billion-word/training --tokens space"));
    assert_eq!((command.lines().count(), mirror.offsets().len()), (1, 1));
}

#[test]
fn what_is_there_is_left_alone() {
    let mirror = Mirror::start();
    let table = mirror.folder().join("imdb.csv");
    fs::create_dir(mirror.folder()).unwrap();
    fs::write(&table, "mine").unwrap();
    let output = mirror.run_fetch_corpora(&["imdb"]);
    assert!(output.status.success());
    assert!(text(&output.stdout).starts_with("ngram-build corpora/imdb.csv"));
    assert_eq!((fs::read_to_string(table).unwrap().as_str(), mirror.offsets()), ("mine", vec![]));
}

#[test]
fn the_list_and_a_wrong_name_show_the_names_and_fetch_nothing() {
    let mirror = Mirror::start();
    let (list, wrong) = (mirror.run_fetch_corpora(&["--list"]), mirror.run_fetch_corpora(&["x"]));
    assert_eq!((list.status.code(), wrong.status.code()), (Some(0), Some(2)));
    for name in ["shakespeare", "reuters", "imdb", "billion-word"] {
        assert!(text(&list.stdout).contains(name) && text(&wrong.stderr).contains(name));
    }
    assert_eq!((mirror.files(), mirror.offsets()), (vec![], vec![]));
}
