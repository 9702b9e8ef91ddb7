//! Reading by row.

use std::path::Path;

use ngram_input::{Document, Error, Reader, Source};
use ngram_text::Tokenizer;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

fn by_row(path: &Path, flags: &[&str]) -> Reader {
    Reader::new(vec![path.to_owned().into()], &options(flags), DOCUMENTS).unwrap().by_row()
}

/// Each record as `line:text`, and the bytes that all rows together give back.
fn records(name: &str, bytes: impl AsRef<[u8]>, flags: &[&str]) -> (Vec<String>, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let path = save(folder.path(), name, bytes);
    let mut records = Vec::new();
    let mut restored = Vec::new();
    for chunk in by_row(&path, flags) {
        let chunk = chunk.unwrap();
        let listed = chunk.for_each_record(|record| {
            assert_eq!(record.file(), path.to_str().unwrap());
            records.push(format!("{}:{}", record.line, record.typed));
            Ok::<(), Error>(())
        });
        listed.unwrap();
        let encoded = chunk.for_each_row(|row| {
            if restored.is_empty() && row.origin.has_byte_order_mark() {
                row.origin.encode("\u{feff}", &mut restored)?;
            }
            row.origin.encode(row.raw, &mut restored)
        });
        encoded.unwrap();
    }
    (records, restored)
}

#[test]
fn every_line_and_row_is_a_record_and_the_rows_are_the_file() {
    let utf16: Vec<u8> = "\u{feff}é\r\nb".encode_utf16().flat_map(u16::to_be_bytes).collect();
    let check = |name, bytes: &[u8], flags: &[&str], expected: &[&str]| {
        let (records, restored) = records(name, bytes, flags);
        assert_eq!(records, expected);
        assert_eq!(restored, bytes);
    };
    check("a", b"a\n\n  \r\nb\rc\nd", &[], &["1:a", "2:", "3:  ", "4:b\rc", "5:d"]);
    check("a", b"a\r\rb\r", &[], &["1:a", "2:", "3:b"]);
    check("a", &utf16, &[], &["1:é", "2:b"]);
    check("a", b"caf\xe9\n", &["encoding latin1"], &["1:café"]);
    check("a", b"a\nb\xe2\x82\nc\xff", &["skip-bad"], &["1:a"]);
    check("a", b"x <b>\ny\n", &["remove <b>", "containing x"], &["1:x <b>"]);
    check("a.jsonl", b"{\"text\":\"a\\n\"}\n\n{\"text\":null}\r\n{}", &[], &["1:a\n", "3:", "4:"]);
    let table = b"Title\n\nid,text\n1,\"a\r\nb\"\n\n2,\n3,c\nid,text\n,\n";
    check("a.csv", table, &[], &["4:a\r\nb", "7:", "8:c", "10:"]);
    check("a.csv", table, &["where id=3"], &["8:c"]);
    check("a.csv", b"text\na\n\nb\n", &[], &["2:a", "3:", "4:b"]);
}

#[test]
fn lines_keep_their_numbers_across_chunks() {
    let expected: Vec<_> = (1..=100_000).map(|n| format!("{n}:row {n}")).collect();
    let text: String = (1..=100_000).map(|n| format!("row {n}\r\n")).collect();
    let json: String = (1..=100_000).map(|n| format!("{{\"text\":\"row {n}\"}}\n")).collect();
    for (name, file, flags) in
        [("a", &text, &[][..]), ("a", &json, &[]), ("a.csv", &text, &["no-header"])]
    {
        let (records, restored) = records(name, file, flags);
        assert!(records == expected && restored == file.as_bytes());
    }
}

#[test]
fn the_rows_before_an_error_are_handed_out() {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in [("a", &b"a\nb\n\xff\n"[..]), ("a.csv", b"id,text\n1,a\n2,b\n3\n")] {
        let mut texts = String::new();
        let outcome = by_row(&save(folder.path(), name, bytes), &[]).try_for_each(|chunk| {
            let push = |record: ngram_input::Record| {
                texts.push_str(record.text);
                Ok::<(), Error>(())
            };
            chunk?.for_each_record(push).map(drop)
        });
        assert!(outcome.is_err() && texts == "ab", "{name}: {texts}");
    }
}

#[cfg(unix)]
#[test]
fn a_row_on_an_open_pipe_is_handed_out_at_once() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    for (flags, rows) in [
        (&[][..], ["a\n", "b\n"]),
        (&[], ["{\"text\":\"a\"}\n", "{\"text\":\"b\"}\n"]),
        (&["format csv"], ["id,text\n1,a\n", "2,b\n"]),
    ] {
        let (pipe, mut writer) = std::io::pipe().unwrap();
        let mut reader = by_row(format!("/dev/fd/{}", pipe.as_raw_fd()).as_ref(), flags);
        for (row, expected) in rows.into_iter().zip(["a", "b"]) {
            writer.write_all(row.as_bytes()).unwrap();
            let mut text = String::new();
            while text.is_empty() {
                let read = reader.next().unwrap().unwrap().for_each_record(|record| {
                    text.push_str(record.text);
                    Ok::<(), Error>(())
                });
                read.unwrap();
            }
            assert_eq!(text, expected);
        }
    }
}

#[test]
fn each_document_is_announced_once_with_its_place() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), "a", "");
    save(folder.path(), "b", "word ".repeat(200_000));
    save(folder.path(), "c.csv", "id,text\n1,\"x\ny\"\n2,\n3,z");
    let mut places = Vec::new();
    for chunk in
        Reader::new(vec![folder.path().to_owned().into()], &options(&[]), DOCUMENTS).unwrap()
    {
        let tokenizer = &mut Tokenizer::new(DOCUMENTS);
        let read = chunk.unwrap().tokenize_documents(
            tokenizer,
            &mut Units::default(),
            |_, origin, line| {
                places.push(format!(
                    "{}:{line}",
                    Path::new(origin.name()).file_name().unwrap().display()
                ));
            },
        );
        read.unwrap();
    }
    assert_eq!(places, ["a:1", "b:1", "c.csv:2", "c.csv:5"]);
}

#[test]
fn a_list_of_tokens_is_one_unit_as_it_stands() {
    let source = || {
        let tokens = Document::Tokens(["It's", "a.b", ".", "So"].map(String::from).into());
        let documents = [Document::Text("One. Two.".into()), tokens];
        vec![Source::Documents(Box::new(documents.into_iter().map(Ok)))]
    };
    let settings = ngram_text::TextSettings::default();
    let (units, _) = read_sources(source(), &options(&[]), settings).unwrap();
    assert_eq!(units, ["One .", "Two .", "It's a.b . So"]);
    assert!(read_sources(source(), &options(&["remove a"]), settings).unwrap_err().is_usage());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn with_skip_bad_any_rows_give_back_their_bytes(
        rows in prop::collection::vec(prop::sample::select(&b"a,,\"\"{}:\n\n\r \xc3\xa9\xff"[..]), 0..40),
    ) {
        for (name, header) in [("a.txt", "a\n"), ("a.csv", "id,text\n"), ("a.jsonl", "{\"text\":1}\n")] {
            let bytes = [header.as_bytes(), &rows].concat();
            prop_assert_eq!(records(name, &bytes, &["skip-bad"]).1, bytes);
        }
    }
}
