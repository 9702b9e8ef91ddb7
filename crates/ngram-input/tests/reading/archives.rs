//! Compression, tar and zip.

use std::io::{Read, Write};

use ngram_input::Reader;

use crate::support::*;

fn compressed(text: &str) -> [(&'static str, Vec<u8>); 4] {
    let all = |reader: &mut dyn Read| {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    };
    let text = text.as_bytes();
    [
        ("a.gz", gzip(text)),
        ("a.bz2", all(&mut bzip2::read::BzEncoder::new(text, bzip2::Compression::fast()))),
        ("a.xz", all(&mut liblzma::read::XzEncoder::new(text, 1))),
        ("a.zst", zstd::encode_all(text, 1).unwrap()),
    ]
}

#[test]
fn every_member_of_a_compressed_file_is_read_whatever_its_name() {
    for ((_, first), (_, second)) in compressed("one ").into_iter().zip(compressed("two")) {
        assert_eq!(read("joined", [first, second].concat(), &[]), ["one two"]);
    }
}

#[test]
fn a_cut_off_file_is_an_error_that_names_it() {
    let text = shuffled(&["some ", "words ", "here\n"], 20_000, 1);
    let members = [("a.txt", text.as_bytes())];
    let archives = [("a.tgz", gzip(tar(&members))), ("a.zip", zip(&members))];
    for (name, bytes) in compressed(&text).into_iter().chain(archives) {
        for length in [bytes.len() / 2, bytes.len() - 3] {
            assert_refused(name, &bytes[..length], &[], &[name, "cut off"]);
        }
    }
    let archive = tar(&[("a", &[b'a'; 600]), ("b", b"b")]);
    for length in [700, 1200, 1536, 1600, 2048] {
        assert_refused("a.tar", &archive[..length], &[], &["a.tar", "cut off"]);
    }
}

#[test]
fn a_long_zstd_window_is_accepted() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(28).unwrap();
    encoder.write_all(b"far").unwrap();
    assert_eq!(read("a.zst", encoder.finish().unwrap(), &[]), ["far"]);
}

#[test]
fn members_are_read_as_files_in_a_folder_are() {
    let table = gzip("text\nb\nc\n");
    let inner = zip(&[("e.txt", b"e"), ("d.txt", b"d")]);
    let members: [(&str, &[u8]); 7] = [
        ("./1.txt", b"a"),
        ("./2/.git/config", b"hidden"),
        ("./2/rows.CSV.gz", &table),
        ("./3.zip", &inner),
        ("./4.ngm", MODEL),
        ("./5.pdf", b"%PDF-1.4"),
        ("__MACOSX/1.txt", b"fork"),
    ];
    for archive in [tar(&members), gzip(tar(&members)), zip(&members)] {
        let (units, tally) = read_as("corpus", archive, &[], DOCUMENTS).unwrap();
        assert_eq!(units, ["a", "b", "c", "d", "e"]);
        assert_eq!(tally.skipped_files, 2);
    }
    assert_eq!(read("a.tar", [tar(&[("a", b"a")]), tar(&[("b", b"b")])].concat(), &[]), ["a", "b"]);
}

#[test]
fn errors_name_the_member() {
    for archive in [tar, zip] {
        let text = archive(&[("in/menu.txt", b"\ncaf\xe9 ")]);
        assert_refused("pack", text, &[], &["pack, member in/menu.txt, line 2"]);
        let rows = archive(&[("a.jsonl", b"{\"text\":1}\n{oops")]);
        assert_refused("pack", rows, &[], &["pack, member a.jsonl, line 2"]);
    }
}

#[test]
fn endless_nesting_is_refused() {
    let nested = (0..20).fold(b"a".to_vec(), |bytes, _| gzip(bytes));
    assert_refused("a.gz", nested, &[], &["nest more than"]);
}

#[test]
fn progress_adds_up_to_the_size_on_disk() {
    let text = shuffled(&["a ", "b ", "c\n"], 400_000, 1);
    let members = [("a", text.as_bytes()), ("b", text.as_bytes()), ("c", b"c")];
    let folder = tempfile::tempdir().unwrap();
    for bytes in [zip(&members), gzip(tar(&members))] {
        let sources = vec![save(folder.path(), "a", &bytes).into()];
        let reader = Reader::new(sources, &options(&[]), DOCUMENTS).unwrap();
        assert_eq!(reader.map(|c| c.unwrap().input_bytes()).sum::<u64>(), bytes.len() as u64);
    }
}
