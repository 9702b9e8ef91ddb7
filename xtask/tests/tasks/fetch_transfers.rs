//! Downloads over a connection that fails.

use std::fs;
use std::panic::{self, AssertUnwindSafe};

use xtask::corpora::{ATTEMPTS, Corpus, Event};

use crate::mirror::{Mirror, Reply, Reply::*};
use crate::stand_ins;

const ALL_ATTEMPTS: usize = ATTEMPTS as usize;

/// Fetches a book, which has no checksum to catch a wrong splice; returns the offsets asked for.
fn fetch_book(replies: &[Reply]) -> Vec<usize> {
    let mirror = Mirror::start();
    let book = mirror.serve("shakespeare", stand_ins::gutenberg("A play."));
    mirror.script(replies);
    assert_eq!(fs::read_to_string(mirror.fetch(&book).unwrap()).unwrap(), "A play.\n");
    assert_eq!(mirror.files(), ["corpora/shakespeare.txt"]);
    mirror.offsets()
}

#[test]
fn a_broken_download_resumes() {
    assert_eq!(fetch_book(&[CutAfter(70), CutAfter(5)]), [0, 70, 75]);
}

#[test]
fn a_server_that_ignores_the_range_replaces_the_start() {
    assert_eq!(fetch_book(&[CutAfter(90), IgnoringRange]), [0, 90]);
}

#[test]
fn a_wrong_or_refused_range_starts_the_download_anew() {
    assert_eq!(fetch_book(&[CutAfter(90), RangeFrom(60)]), [0, 90, 0]);
    assert_eq!(fetch_book(&[CutAfter(90), Status(416)]), [0, 90, 0]);
}

#[test]
fn a_file_with_no_version_and_no_checksum_is_not_resumed() {
    assert_eq!(fetch_book(&[UnversionedCutAfter(90)]), [0, 0]);
}

#[test]
fn a_busy_server_is_tried_again() {
    assert_eq!(fetch_book(&[Status(503), Status(429)]), [0, 0, 0]);
}

#[test]
fn retries_are_bounded_and_the_next_run_resumes() {
    let mirror = Mirror::start();
    let imdb = mirror.serve("imdb", stand_ins::imdb());
    mirror.script(&[UnversionedCutAfter(10); ALL_ATTEMPTS]);
    assert!(mirror.fetch(&imdb).unwrap_err().contains("gave up after 5 attempts"));
    assert!(mirror.files().iter().all(|file| file.starts_with("corpora/.imdb.partial/")));
    mirror.fetch(&imdb).unwrap();
    assert_eq!(mirror.offsets(), [0, 10, 20, 30, 40, 50]);
    assert_eq!(mirror.files(), ["corpora/imdb.csv"]);
}

#[test]
fn a_file_revised_between_runs_is_not_spliced() {
    let mirror = Mirror::start();
    let book = mirror.serve("shakespeare", stand_ins::gutenberg(&"old ".repeat(100)));
    mirror.script(&[CutAfter(40); ALL_ATTEMPTS]);
    mirror.fetch(&book).unwrap_err();
    let revised = "new ".repeat(100);
    mirror.serve("shakespeare", stand_ins::gutenberg(&revised));
    assert_eq!(fs::read_to_string(mirror.fetch(&book).unwrap()).unwrap(), revised + "\n");
}

#[test]
fn a_missing_file_is_not_tried_again() {
    let mirror = Mirror::start();
    let imdb = mirror.serve("imdb", stand_ins::imdb());
    mirror.script(&[Status(404)]);
    assert!(mirror.fetch(&imdb).unwrap_err().contains("aclImdb_v1.tar.gz answered 404"));
    assert_eq!(mirror.offsets(), [0]);
}

#[test]
fn a_wrong_checksum_leaves_nothing() {
    let mirror = Mirror::start();
    let imdb = mirror.serve("imdb", stand_ins::imdb());
    mirror.serve("imdb", stand_ins::tar_gz(&[("aclImdb/test/pos/0_9.txt", "Swapped.")]));
    assert!(mirror.fetch(&imdb).unwrap_err().contains("wrong checksum"));
    assert_eq!((mirror.files(), mirror.offsets()), (vec![], vec![0]));
}

#[test]
fn a_damaged_start_is_downloaded_again() {
    let mirror = Mirror::start();
    let imdb = mirror.serve("imdb", stand_ins::imdb());
    mirror.script(&[GarbledCutAfter(30)]);
    mirror.fetch(&imdb).unwrap();
    assert_eq!(mirror.offsets(), [0, 30, 0]);
}

#[test]
fn a_run_stopped_while_unpacking_leaves_no_corpus_and_keeps_its_download() {
    let mirror = Mirror::start();
    let reuters = mirror.serve("reuters", stand_ins::reuters());
    let stopped = Corpus {
        unpack: |_, target| {
            fs::create_dir(target)?;
            fs::write(target.join("half"), "")?;
            panic!("stopped")
        },
        ..reuters
    };
    panic::catch_unwind(AssertUnwindSafe(|| mirror.fetch(&stopped))).unwrap_err();
    assert!(!mirror.folder().join("reuters").exists());
    mirror.fetch(&reuters).unwrap();
    assert_eq!(mirror.offsets(), [0, stand_ins::reuters().len()]);
    assert_eq!(mirror.files(), ["corpora/reuters/test/2", "corpora/reuters/training/1"]);
}

#[test]
fn a_second_run_into_the_same_folder_is_refused() {
    let mirror = Mirror::start();
    let imdb = mirror.serve("imdb", stand_ins::imdb());
    let mut second = None;
    let mut start_second = |event: Event| {
        if let Event::Unpacking = event {
            second = Some(mirror.fetch(&imdb));
        }
    };
    mirror.fetcher().fetch(&imdb, &mut start_second).unwrap();
    assert!(second.unwrap().unwrap_err().contains("another run"));
}
