//! `--memory`: the peak stays below it, and a refusal names a size that does.

use std::io::{self, Write};

use ngram_build::Error;
use ngram_testkit::spaced;

use crate::support::{Folder, MIB, distinct_words, zipf_corpus};

/// The size in MiB that the command asks for when it has only `bound`.
#[track_caller]
fn suggestion(folder: &Folder, arguments: &str, bound: u64, cause: &str) -> u64 {
    let arguments = format!("{arguments} --memory {bound}M -o out.ngm");
    let message = folder.fails(&arguments, 1, &["too little", cause]);
    message.split_once("--memory ").unwrap().1.split_once('M').unwrap().0.parse().unwrap()
}

/// Builds, and checks the peak of resident memory, which Linux tells.
#[track_caller]
fn builds_within(folder: &Folder, arguments: &str, bound: u64) {
    let command = folder.command(&format!("{arguments} --memory {bound}M -o out.ngm"));
    #[cfg(target_os = "linux")]
    {
        let peak = crate::peak::resident_bytes_of_build(command);
        assert!((MIB..=bound * MIB).contains(&peak), "{arguments}: {peak} bytes with {bound}M");
    }
    #[cfg(not(target_os = "linux"))]
    crate::support::expect({ command }.output().unwrap(), 0, &["built"]);
}

#[test]
fn too_little_for_any_build() {
    let folder = Folder::new();
    folder.write("in.txt", "One two.");
    builds_within(&folder, "in.txt", suggestion(&folder, "in.txt", 1, "a build"));
}

#[test]
fn the_least_sizes_in_the_manual() {
    let folder = Folder::new();
    folder.write("in.txt", zipf_corpus(1, 100_000, 3000, 20));
    builds_within(&folder, "in.txt", 24);
    builds_within(&folder, "out.ngm in.txt", 32);
}

#[test]
fn too_little_for_the_vocabulary() {
    let folder = Folder::new();
    folder.write("in.txt", distinct_words(1_500_000));
    folder.succeeds("in.txt --order 3 -o whole.ngm");
    for arguments in ["in.txt --order 3", "in.txt --order 3 --threads 64", "whole.ngm"] {
        let enough = suggestion(&folder, arguments, 40, "distinct words");
        assert!(enough < 160, "{enough}");
        builds_within(&folder, arguments, enough);
        folder.assert_same("whole.ngm", "out.ngm", arguments);
    }
}

#[test]
fn every_bound_from_the_suggested_one_up_does() {
    let folder = Folder::new();
    folder.write("in.txt", distinct_words(1_400_000));
    let with = |bound| spaced(1).with_memory(bound).with_threads(4);
    let Err(Error::Memory { enough, .. }) = folder.build(&["in.txt"], "out.ngm", &with(32 * MIB))
    else {
        panic!("32 MiB cannot hold these words");
    };
    for bound in [enough, enough.next_multiple_of(48 * MIB), enough.next_power_of_two()] {
        folder.build(&["in.txt"], "out.ngm", &with(bound)).unwrap();
    }
}

#[test]
fn a_corpus_larger_than_the_bound() {
    let folder = Folder::new();
    folder.write("in.txt", zipf_corpus(1, 3_000_000, 50_000, 40));
    builds_within(&folder, "in.txt --tokens space", 32);
    builds_within(&folder, "in.txt --tokens space --threads 64", 64);
    builds_within(&folder, "out.ngm out.ngm", 48);
}

fn xz(text: &str) -> io::Result<Vec<u8>> {
    use liblzma::stream::{Check, Filters, LzmaOptions, Stream};
    let mut options = LzmaOptions::new_preset(0)?;
    let stream = Stream::new_stream_encoder(
        Filters::new().lzma2(options.dict_size(32 << 20)),
        Check::Crc32,
    )?;
    let mut encoder = liblzma::write::XzEncoder::new_stream(Vec::new(), stream);
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}

fn zstd(text: &str) -> io::Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1)?;
    encoder.window_log(25)?;
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}

#[test]
fn a_decompressor_counts_as_far_as_its_window_fills() {
    let line = "a-few-long-words make-this-quick-to-read\n";
    for pack in [xz, zstd] {
        let folder = Folder::new();
        folder.write("short", pack(line).unwrap());
        folder.write("long", pack(&line.repeat(1_000_000)).unwrap());
        builds_within(&folder, "short", 32);
        let enough = suggestion(&folder, "long --tokens space", 32, "long: its decompression");
        builds_within(&folder, "long --tokens space", enough);
        assert_eq!(folder.model("out.ngm").units(), 1_000_000);
    }
}

#[test]
fn long_rows_count() {
    let folder = Folder::new();
    let text = "some-long-word ".repeat(1_000_000);
    folder.write("rows.csv", format!("text\n\"{text}\"\"\"\n"));
    folder.write("rows.jsonl", format!("{{\"text\":\"{text}\\\"\"}}\n"));
    for name in ["rows.csv", "rows.jsonl"] {
        let arguments = format!("{name} --tokens space");
        builds_within(&folder, &arguments, suggestion(&folder, &arguments, 32, "its long rows"));
        assert_eq!(folder.model("out.ngm").tokens(), 1_000_001);
    }
}
