//! Plain text: encodings, line ends, long documents, and what is not text.

use std::error::Error as _;
use std::io;

use ngram_input::{ReadOptions, Reader, Source};
use ngram_text::{TextSettings, Tokens, Unit};

use crate::support::*;

const CLEAN: &str = "The café is open.\nIt closes at six.\n";

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn ways_of_saving_give_the_same_units() {
    let marked = format!("\u{feff}{CLEAN}");
    let files = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.replace('\n', "\n\n").into(),
        CLEAN.replace('\n', "  \n").into(),
        CLEAN.trim_end().into(),
    ];
    for settings in [TextSettings::default(), TextSettings { unit: Unit::Line, ..DOCUMENTS }] {
        let expected = whole(CLEAN, settings);
        assert_eq!(expected.len(), 2);
        for file in &files {
            assert_eq!(read_as("a.txt", file, &[], settings).unwrap().0, expected, "{file:?}");
        }
    }
}

#[test]
fn named_encodings_are_decoded_and_a_mark_overrides_them() {
    for name in ["windows-1252", "latin-1", "ISO_8859_1", "cp1252"] {
        assert_eq!(read("a.txt", b"caf\xe9", &[&format!("encoding {name}")]), ["café"]);
    }
    assert_eq!(read("a.txt", b"\x93\xfa\x96\x7b", &["encoding shift_jis"]), ["日本"]);
    assert_eq!(
        read("a.txt", utf16("a café", u16::to_be_bytes), &["encoding utf-16-be"]),
        ["a café"]
    );
    assert_eq!(read("a.txt", "\u{feff}café", &["encoding latin1"]), ["café"]);
    assert!(
        read("a.txt", b"\x80\x80 ".repeat(99_999), &["encoding cp1252"])
            == ["€€ ".repeat(99_999).trim()]
    );
}

#[test]
fn invalid_text_names_the_file_the_line_and_the_option() {
    for end in ["\n", "\r\n", "\r"] {
        let file = [format!("ab{end}").repeat(200_000).as_bytes(), b"caf\xe9 au lait"].concat();
        assert_refused("menu.txt", file, &[], &["menu.txt, line 200001", "--encoding"]);
    }
    assert_refused("a.txt", b"cut in a lette\xc3", &[], &["line 1", "not valid UTF-8"]);
    assert_refused("a.txt", b"\xff\xfea\0\n\0\0\xd8a\0", &[], &["line 2", "UTF-16LE"]);
    assert_refused("a.txt", utf16(CLEAN, u16::to_le_bytes), &[], &["--encoding utf-16le"]);
    assert_refused("a.txt", b"\xff\xfe\0\0a\0\0\0", &[], &["UTF-32"]);
}

#[test]
fn what_is_not_text_is_refused() {
    let docx = zip(&[("[Content_Types].xml", b"<Types/>"), ("word/document.xml", b"<w/>")]);
    for (name, bytes) in [
        ("a.pdf", &b"%PDF-1.7\n1 0 obj"[..]),
        ("a.png", b"\x89PNG\r\n\x1a\n"),
        ("a.gif", b"GIF89a\x01\0\x01\0\0\0\0;"),
        ("a.docx", &docx),
    ] {
        assert_refused(name, bytes, &["encoding latin1"], &[name, "not text"]);
    }
    assert_refused("a.ngm.gz", gzip(MODEL), &[], &["a model, not text"]);
}

#[test]
fn text_that_starts_like_a_signature_is_text() {
    for text in ["BZh9 is how bzip2 starts", "PAR1 is a receptor", "PK is a film"] {
        assert_eq!(read("a", text, &[]), [text]);
    }
}

#[test]
fn an_empty_file_has_no_units() {
    for name in ["a.txt", "a.csv", "a.tsv", "a.jsonl"] {
        assert_eq!(read(name, "", &[]), [""; 0]);
    }
}

#[test]
fn long_documents_come_in_small_chunks_with_the_tokens_of_the_whole() {
    let texts = [
        shuffled(
            &["Dr. ", "Lee ", "left. ", "\"Go.\" ", "é", "\r\n", "\n\n", "日本。"],
            1 << 20,
            1,
        ),
        shuffled(&["one ", "long ", "line "], 1 << 20, 2),
        shuffled(&["日本", "語"], 1 << 20, 3),
    ];
    let folder = tempfile::tempdir().unwrap();
    for text in texts {
        let path = save(folder.path(), "a.txt", &text);
        for tokens in [Tokens::Prose, Tokens::Space, Tokens::Chars] {
            let settings =
                TextSettings { tokens, unit: tokens.default_unit(), ..TextSettings::default() };
            let (units, tally) = read_path(&path, &options(&[]), settings).unwrap();
            assert!(units == whole(&text, settings), "{tokens}");
            assert_eq!(tally.documents, 1);

            let reader = Reader::new(vec![path.clone().into()], &options(&[]), settings).unwrap();
            assert_eq!(reader.total_bytes(), Some(text.len() as u64));
            let sizes: Vec<_> = reader.map(|chunk| chunk.unwrap().input_bytes()).collect();
            assert_eq!(sizes.iter().sum::<u64>(), text.len() as u64);
            assert!(sizes.iter().all(|&size| size < 400_000), "{sizes:?}");
        }
    }
}

#[test]
fn strings_and_files_keep_their_order() {
    let folder = tempfile::tempdir().unwrap();
    let long = "word ".repeat(100_000);
    let texts = ["\u{feff}b", &long, "c"].map(|text| Ok(text.to_owned()));
    let sources = vec![
        save(folder.path(), "z", "a").into(),
        Source::Texts(Box::new(texts.into_iter())),
        save(folder.path(), "y", "d").into(),
    ];
    let (units, tally) = read_sources(sources, &options(&[]), DOCUMENTS).unwrap();
    assert!(units == ["a", "b", long.trim_end(), "c", "d"]);
    assert_eq!(tally.documents, 5);
}

#[test]
fn an_iterators_error_is_passed_on_and_ends_the_reading() {
    let texts = [Err(io::Error::other("no luck").into()), Ok("a".to_owned())];
    let source = Source::Texts(Box::new(texts.into_iter()));
    let mut reader = Reader::new(vec![source], &ReadOptions::default(), DOCUMENTS).unwrap();
    let error = reader.next().unwrap().err().unwrap();
    assert!(error.source().unwrap().is::<io::Error>());
    assert!(reader.next().is_none());
}

#[test]
fn wrong_options_and_missing_paths_are_found_at_once() {
    for flag in ["encoding klingon", "remove (", "containing  "] {
        assert!(Reader::new(vec![], &options(&[flag]), DOCUMENTS).err().unwrap().is_usage());
    }
    let missing = Source::Path("no/such.txt".into());
    let error = Reader::new(vec![missing], &options(&[]), DOCUMENTS).err().unwrap();
    assert!(error.to_string().starts_with("no/such.txt: ") && !error.is_usage());
    assert_eq!(error.io_error().unwrap().kind(), io::ErrorKind::NotFound);
}
