//! `cargo xtask fetch-corpora` as it is typed.

use std::io::Read;
use std::net::TcpListener;
use std::{fs, thread};

use xtask::corpora::{ATTEMPTS, Fetcher};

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
    mirror.serve("shakespeare", stand_ins::gutenberg("A play."));
    let output = mirror.run_fetch_corpora(&["shakespeare"]);
    assert!(output.status.success());
    let command = text(&output.stdout);
    assert!(command.starts_with("ngram-build corpora/shakespeare.txt --order 5"));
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
    let list = mirror.run_fetch_corpora(&["--list"]);
    let wrong = mirror.run_fetch_corpora(&["x"]);
    assert_eq!((list.status.code(), wrong.status.code()), (Some(0), Some(2)));
    for name in ["shakespeare", "reuters", "imdb", "billion-word"] {
        assert!(text(&list.stdout).contains(name) && text(&wrong.stderr).contains(name));
    }
    assert_eq!((mirror.files(), mirror.offsets()), (vec![], vec![]));
}

#[test]
fn a_proxy_setting_that_cannot_be_used_is_an_error() {
    let mirror = Mirror::start();
    mirror.serve("shakespeare", stand_ins::gutenberg("A play."));
    let mut command = mirror.command(&["shakespeare"]);
    let output = command.env("ALL_PROXY", "socks9://127.0.0.1").output().unwrap();
    assert!(text(&output.stderr).contains("ALL_PROXY is not the address"));
    assert_eq!((output.status.code(), mirror.offsets()), (Some(1), vec![]));
}

#[test]
fn a_socks_proxy_is_never_gone_round() {
    const SOCKS_VERSION: u8 = 5;
    let mirror = Mirror::start();
    let corpus = mirror.serve("shakespeare", stand_ins::gutenberg("A play."));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = ureq::Proxy::new(&format!("socks5://{}", listener.local_addr().unwrap())).ok();
    // A proxy that hangs up after the first byte of each greeting.
    let greetings = thread::spawn(move || {
        let first_byte = |_| {
            let mut byte = [0];
            listener.accept().unwrap().0.read_exact(&mut byte).unwrap();
            byte[0]
        };
        (0..ATTEMPTS).map(first_byte).collect::<Vec<_>>()
    });
    assert!(Fetcher { proxy, ..mirror.fetcher() }.fetch(&corpus, &mut |_| ()).is_err());
    assert_eq!(greetings.join().unwrap(), [SOCKS_VERSION; ATTEMPTS as usize]);
    assert_eq!(mirror.offsets(), [0; 0]);
}
