//! Broken lines and rows: their errors, and `skip_bad`.

use ngram_input::{ErrorKind, MAX_ROW_BYTES};
use ngram_text::{TextSettings, Unit};

use crate::support::*;

#[test]
fn an_encoding_is_suggested_only_for_text_that_is_not_mostly_utf8() {
    let damaged = ["Добрий день\n".as_bytes(), b"\xd0 \n", "Дякую\n".as_bytes()].concat();
    for (bytes, suggests) in [(&damaged[..], false), (b"caf\xe9\nd\xe9j\xe0 vu\n", true)] {
        let error = read_as("a", bytes, &[], DOCUMENTS).unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Encoding);
        assert!(message.contains("--skip-bad"), "{message}");
        assert_eq!(message.contains("--encoding"), suggests, "{message}");
    }
}

#[test]
fn broken_lines_and_rows_are_skipped_and_counted() {
    let long = "x".repeat(MAX_ROW_BYTES + 9);
    let long_json = format!("{{\"text\":\"a\"}}\n{{\"text\":\"{long}\"}}\n{{\"text\":\"b\"}}");
    let long_csv = format!("text\na\n{long}\nb");
    let cases: [(&str, &[u8], u64); 7] = [
        ("a.txt", b"a\r\nbad \xff\xfe\r\nb\r\ncut \xc3", 2),
        ("a.csv", b"id,text\n1,a\n2\n3,x,y\n4,\"q\"q\n5,\"two\n\xff lines\"\n6,\"open\n7,b\n", 5),
        ("a.jsonl", b"{\"text\":\"a\"}\n{\"text\":\nnull\n{\"text\":\"\xff\"}\n{\"text\":{}}\n{\"text\":\"b\"}", 4),
        ("a.json", b"[{\"text\":\"a\"}, {\"text\" 1}, {\"text\":\"\xff\"}, {\"text\":\"b\"}]", 2),
        ("a.srt", b"1\n00:01,000 --> 00:02,000\na\n\xff\nb\n", 1),
        ("a.jsonl", long_json.as_bytes(), 1),
        ("a.csv", long_csv.as_bytes(), 1),
    ];
    let lines = TextSettings { unit: Unit::Line, ..DOCUMENTS };
    for (name, bytes, bad_rows) in cases {
        assert_refused(name, bytes, &[], &[name, "line ", "--skip-bad"]);
        let (units, tally) = read_as(name, bytes, &["skip-bad"], lines).unwrap();
        assert_eq!((units.concat().as_str(), tally.bad_rows), ("ab", bad_rows), "{name}");
    }
}

#[test]
fn skipping_loses_nothing_of_a_sound_text_and_hides_no_damage() {
    let text = shuffled(&["one ", "é", "long ", "😀 "], 3 << 20, 1);
    assert!(read("a", &text, &["skip-bad"]) == whole(&text, DOCUMENTS));
    let archive = gzip(&text);
    assert_refused("a.gz", &archive[..archive.len() / 2], &["skip-bad"], &["cut off"]);
    assert_refused("a.csv", "id,body\n1,a", &["skip-bad"], &["--field"]);
}
