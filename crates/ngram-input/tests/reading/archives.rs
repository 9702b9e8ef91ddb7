//! Compression, tar and zip.

use std::io::{Read, Write};

use ngram_input::{ErrorKind, Reader};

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

#[test]
fn zeros_after_the_compressed_data_are_padding() {
    for (name, mut bytes) in compressed("one") {
        bytes.resize(10_240, 0);
        assert_eq!(read(name, &bytes, &[]), ["one"]);
        bytes.extend(b"junk");
        assert_refused(name, &bytes, &[], &["cut off or damaged"]);
    }
}

#[test]
fn what_is_compressed_by_name_is_decompressed_by_content() {
    for name in ["a", "a.gz", "a.bz2", "a.xz", "a.zst"] {
        let mut writer = ngram_input::compressed(Vec::new(), name.as_ref()).unwrap();
        writer.write_all(b"some text").unwrap();
        let bytes = writer.finish().unwrap();
        assert_eq!(bytes == b"some text", name == "a");
        let reader = ngram_input::decompressed(bytes.as_slice()).unwrap();
        assert_eq!(std::io::read_to_string(reader).unwrap(), "some text");
    }
}

fn zip_with(method: zip::CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in members {
        let options = zip::write::SimpleFileOptions::default().compression_method(method);
        writer.start_file(*name, options).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A zip of one member, with the number of its method changed in both of its headers.
fn relabelled(mut archive: Vec<u8>, method: u8) -> Vec<u8> {
    let index = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    archive[8] = method;
    archive[index + 10] = method;
    archive
}

#[test]
fn no_part_of_a_zip_passes_for_the_whole() {
    let inner = ["one", "two", "six"].map(|text| zip(&[("a.txt", text.as_bytes())]));
    let members = [("1.zip", &inner[0][..]), ("2.zip", &inner[1]), ("3.zip", &inner[2])];
    let outer = zip_with(zip::CompressionMethod::Stored, &members);
    assert_eq!(read("a.zip", &outer, &[]), ["one", "two", "six"]);
    for length in 4..outer.len() {
        let error = read_as("a.zip", &outer[..length], &[], DOCUMENTS).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Damaged, "{length}: {error}");
    }
    for parts in [[&inner[0], &inner[1]], [&inner[0], &outer], [&outer, &inner[0]]] {
        assert_refused("a.zip", parts.map(Vec::as_slice).concat(), &[], &["a.zip", "cut off"]);
    }

    // A count that has wrapped round is too low in just this way.
    let mut miscounted = zip(&[("a", b"a"), ("b", b"b"), ("c", b"c")]);
    let end = miscounted.len() - 22;
    miscounted[end + 8] = 1;
    miscounted[end + 10] = 1;
    assert_refused("a.zip", miscounted, &[], &["more members than it declares"]);
}

#[test]
fn a_zip_method_is_read_or_called_unsupported() {
    use zip::CompressionMethod::{Bzip2, Xz, Zstd};
    const DEFLATE64: u8 = 9;
    const PPMD: u8 = 98;
    let members: [(&str, &[u8]); 1] = [("a.txt", b"some text")];
    for method in [Bzip2, Xz, Zstd] {
        assert_eq!(read("a.zip", zip_with(method, &members), &[]), ["some text"]);
    }
    // The two kinds of Deflate differ only in long matches.
    assert_eq!(read("a.zip", relabelled(zip(&members), DEFLATE64), &[]), ["some text"]);
    // The zip crate cannot write LZMA, so Python's zipfile wrote this.
    assert_eq!(read("a.zip", include_bytes!("lzma.zip"), &[]), ["some text"]);
    for bytes in [relabelled(zip(&members), PPMD), b"7z\xbc\xaf\x27\x1c".into()] {
        let error = read_as("a", bytes, &[], DOCUMENTS).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains("unsupported"), "{error}");
    }
}

#[test]
fn a_volume_label_is_passed_over() {
    let mut label = tar::Header::new_old();
    label.as_mut_bytes().fill(0);
    label.set_path("Monday").unwrap();
    label.set_entry_type(tar::EntryType::new(b'V'));
    label.set_cksum();
    let archive = [label.as_bytes(), &tar(&[("a", b"one")])[..]].concat();
    assert_eq!(read("backup", archive, &[]), ["one"]);
}

#[test]
fn a_tar_member_that_is_there_twice_is_remarked_on() {
    let archive = tar(&[("a", b"old"), ("b", b"other"), ("a", b"new")]);
    let (units, tally) = read_as("a.tar", archive, &[], DOCUMENTS).unwrap();
    assert_eq!(units, ["old", "other", "new"]);
    assert!(
        matches!(&tally.remarks()[..], [remark] if remark.ends_with("both copies were read: 1"))
    );
}

#[test]
fn a_readme_is_skipped_only_beside_tables() {
    for archive in [tar, zip] {
        let data = archive(&[("README.md", b"about"), ("data/a.csv", b"text\nrow")]);
        let (units, tally) = read_as("set", data, &[], DOCUMENTS).unwrap();
        assert_eq!((units.concat().as_str(), tally.skipped_files), ("row", 1));
        assert_eq!(read("set", archive(&[("README.md", b"about"), ("a.md", b"b")]), &[]).len(), 2);
    }
}
