//! What each download becomes, and which downloads are refused.

use std::fs;

use crate::mirror::Mirror;
use crate::stand_ins::{self, tar_gz, zip};

const TRAINING: &str = "x/training-monolingual.tokenized.shuffled";

fn fetched(name: &str, download: Vec<u8>) -> Mirror {
    let mirror = Mirror::start();
    mirror.fetch(&mirror.serve(name, download)).unwrap();
    mirror
}

fn read(mirror: &Mirror, path: &str) -> Vec<u8> {
    fs::read(mirror.folder().join(path)).unwrap()
}

#[track_caller]
fn assert_refused(name: &str, download: Vec<u8>, cause: &str) {
    let mirror = Mirror::start();
    let error = mirror.fetch(&mirror.serve(name, download)).unwrap_err();
    assert!(error.contains(cause), "{error}");
    assert_eq!(mirror.files(), [""; 0]);
}

#[test]
fn shakespeare_loses_its_header_and_footer() {
    let mirror = fetched("shakespeare", stand_ins::gutenberg("ACT I\n\n  O, ’tis late."));
    assert_eq!(read(&mirror, "shakespeare.txt"), "ACT I\n\n  O, ’tis late.\n".as_bytes());
}

#[test]
fn reuters_keeps_only_its_stories_with_their_bytes() {
    let mirror = fetched("reuters", stand_ins::reuters());
    assert_eq!(mirror.files(), ["corpora/reuters/test/2", "corpora/reuters/training/1"]);
    assert!(read(&mirror, "reuters/test/2").ends_with(b"\xA35 was too much for oil.\n"));
}

#[test]
fn imdb_becomes_one_table_of_its_labelled_reviews() {
    let table = "text,label\n\
                 \"This movie is dull.\n\nThe cinematography is, too.\",0\n\
                 \"This movie is a \"\"joy\"\", and the cinematography glows.\",1\n\
                 This movie made my café day.,1\n";
    assert_eq!(read(&fetched("imdb", stand_ins::imdb()), "imdb.csv"), table.as_bytes());
}

#[test]
fn billion_word_keeps_the_held_out_text_once_and_apart() {
    let mirror = fetched("billion-word", stand_ins::billion_word());
    assert_eq!(mirror.files().len(), 2);
    assert_eq!(read(&mirror, "billion-word/training/news.en-00001"), b"Trained on .\n");
    assert_eq!(
        read(&mirror, "billion-word/heldout/news.en.heldout-00000-of-00050"),
        b"Held out .\n"
    );
}

#[test]
fn a_book_without_header_footer_or_text_is_refused() {
    assert_refused("shakespeare", b"<html>Sign in</html>".to_vec(), "no Project Gutenberg header");
    assert_refused("shakespeare", stand_ins::gutenberg("A play.")[..80].to_vec(), "cut off");
    assert_refused("shakespeare", stand_ins::gutenberg(""), "no text");
}

#[test]
fn a_member_that_points_outside_is_refused() {
    let outside = tempfile::tempdir().unwrap();
    let absolute = outside.path().join("out");
    for name in ["../../../../out", "reuters/test/../../../out", absolute.to_str().unwrap()] {
        let zip = zip(&[("reuters/test/1", b"Fine."), (name, b"Out.")]);
        assert_refused("reuters", zip, "points outside");
        let tar = tar_gz(&[(&format!("{TRAINING}/1"), "Fine."), (name, "Out.")]);
        assert_refused("billion-word", tar, "points outside");
    }
    assert!(!absolute.exists());
}

#[test]
fn links_are_not_made_so_nothing_is_written_through_them() {
    let name = format!("{TRAINING}/1");
    let mirror = fetched("billion-word", tar_gz(&[(&name, "-> ../../../../out"), (&name, "In.")]));
    assert_eq!(mirror.files(), ["corpora/billion-word/training/1"]);
    assert_eq!(read(&mirror, "billion-word/training/1"), b"In.");
}

#[test]
fn a_damaged_or_foreign_archive_is_refused_though_its_checksum_matches() {
    let whole = stand_ins::billion_word();
    let mut wrong_crc = whole.clone();
    wrong_crc[whole.len() - 8] ^= 1;
    assert_refused("billion-word", wrong_crc, "cannot unpack");
    assert_refused("billion-word", whole[..whole.len() - 20].to_vec(), "cannot unpack");
    assert_refused("billion-word", stand_ins::imdb(), "expected folders");
}
