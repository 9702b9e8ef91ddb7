//! `filter`: folders, resuming, compression, Parquet, and what a failure leaves behind.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ngram_backoff::AnyModel;
use ngram_core::text::Tokens;
use ngram_query::{Error, FilterOptions, FilterSummary, Input, filter};
use ngram_testkit::{Built, build_text, spaced};

use crate::filtering::options;
use crate::support::threads;

/// A model, and a folder to work in.
struct Bench(Built);

impl Bench {
    fn new() -> Bench {
        Bench(build_text("a b c\na b\n", &spaced(2)))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path.parent().unwrap().join(name)
    }

    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        let file = File::open(self.path(name)).unwrap();
        std::io::read_to_string(ngram_input::decompressed(file).unwrap()).unwrap()
    }

    fn filter(
        &self,
        input: &str,
        output: &str,
        options: &FilterOptions,
    ) -> Result<FilterSummary, Error> {
        let model = AnyModel::from(&self.0.model);
        filter(&model, Input::file(self.path(input)), &self.path(output), options, threads(2))
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn keeping(share: &str) -> FilterOptions {
    options(|options| options.keep = share.parse().ok())
}

fn at_most(max: f64) -> FilterOptions {
    options(|options| options.max = Some(max))
}

#[test]
fn an_output_is_compressed_by_its_name_and_keeps_the_encoding() {
    let bench = Bench::new();
    bench.save("in.txt", "a b\nx y\n");
    for (name, magic) in
        [("o.gz", &b"\x1f\x8b"[..]), ("o.bz2", b"BZh"), ("o.xz", b"\xfd7z"), ("o.zst", b"\x28\xb5")]
    {
        bench.filter("in.txt", name, &keeping("50%")).unwrap();
        assert!(
            fs::read(bench.path(name)).unwrap().starts_with(magic) && bench.read(name) == "a b\n"
        );
    }
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    bench.save("in.txt", utf16("\u{feff}é y\r\na b\r\n"));
    bench.filter("in.txt", "o.txt", &keeping("50%")).unwrap();
    assert_eq!(fs::read(bench.path("o.txt")).unwrap(), utf16("\u{feff}a b\r\n"));
}

#[test]
fn several_tables_go_in_one_file_only_if_they_are_alike() {
    let bench = Bench::new();
    bench.save("in/1.csv", "id,text\n1,a");
    bench.save("in/2.csv", "Title\n\nid,text\n2,b\n");
    bench.filter("in", "out.csv", &at_most(1e9)).unwrap();
    assert_eq!(bench.read("out.csv"), "id,text\n1,a\n2,b\n");
    assert!(bench.filter("in", "out.jsonl", &at_most(1e9)).unwrap_err().is_usage());
    bench.save("in/3.csv", "text,id\nc,3\n");
    let error = bench.filter("in", "out.csv", &at_most(1e9)).unwrap_err();
    assert!(error.to_string().contains("3.csv differs in its columns"), "{error}");
}

#[test]
fn a_folder_is_mirrored_and_only_what_is_not_finished_is_done_again() {
    let bench = Bench::new();
    bench.save("in/README.md", "about");
    bench.save("in/logo.png", b"\x89PNG");
    bench.save("in/1.jsonl", "{\"text\":\"a b\"}\n{\"text\":\"x y\"}\n");
    bench.save("in/more/2.jsonl", "{\"text\":\"a b c\"}\n{\"text\":");
    let resumed =
        |options: &FilterOptions| bench.filter("in", "out", options).unwrap().resumed_files;
    assert!(bench.filter("in", "out", &at_most(4.0)).is_err());
    assert_eq!(bench.names_in("out"), [".ngramkit-filter", "1.jsonl", "more"]);
    assert_eq!(bench.names_in("out/more"), [""; 0]);

    bench.save("in/more/2.jsonl", "{\"text\":\"a b c\"}\n");
    let summary = bench.filter("in", "out", &at_most(4.0)).unwrap();
    let fresh = bench.filter("in", "fresh", &at_most(4.0)).unwrap();
    assert_eq!((summary.files, summary.resumed_files, summary.rows, summary.kept), (2, 1, 3, 2));
    assert_eq!(summary.percentiles, fresh.percentiles);
    assert_eq!(bench.read("out/1.jsonl"), "{\"text\":\"a b\"}\n");
    assert_eq!(resumed(&at_most(4.0)), 2);

    fs::remove_file(bench.path("out/1.jsonl")).unwrap();
    assert_eq!(resumed(&at_most(4.0)), 1);
    bench.save("in/1.jsonl", "{\"text\":\"a b\", \"id\": 1}\n");
    assert_eq!(resumed(&at_most(4.0)), 1);
    assert_eq!(resumed(&at_most(1.0)), 0);
    assert_eq!(bench.read("out/1.jsonl"), "");
    let other = build_text("x y", &spaced(2));
    let input = Input::file(bench.path("in"));
    let summary =
        filter(&(&other.model).into(), input, &bench.path("out"), &at_most(1.0), threads(1));
    assert_eq!(summary.unwrap().resumed_files, 0);
}

#[test]
fn a_share_is_of_the_whole_folder_in_one_call_or_in_shards() {
    let bench = Bench::new();
    for (name, text) in [("0", "x y\nx\n"), ("1", "a b\nx y\na b\n"), ("2", "a b\n")] {
        bench.save(&format!("in/{name}"), text);
    }
    let whole = bench.filter("in", "whole", &keeping("33%")).unwrap();
    for index in [0, 1, 0, 1] {
        let mut options = keeping("33%");
        options.shard = Some((index, 2));
        bench.filter("in", "shards", &options).unwrap();
    }
    let last = bench.filter("in", "shards", &keeping("33%")).unwrap();
    assert_eq!((last.resumed_files, last.kept, &last.percentiles), (3, 2, &whole.percentiles));
    for folder in ["whole", "shards"] {
        assert_eq!(
            [0, 1, 2].map(|name| bench.read(&format!("{folder}/{name}"))),
            ["", "a b\na b\n", ""]
        );
    }
}

#[test]
fn an_input_or_a_model_is_never_overwritten() {
    let bench = Bench::new();
    bench.save("in/a.txt", "x y\n");
    for (input, output) in [
        ("in/a.txt", "in/a.txt"),
        ("in/a.txt", "in/"),
        ("in", "in/a.txt"),
        ("in", "in/../in"),
        ("in", "in/below/"),
        ("in/a.txt", "model.ngm"),
    ] {
        let error = bench.filter(input, output, &at_most(1.0)).unwrap_err();
        assert!(matches!(error, Error::OutputInUse { .. }), "{input} to {output}: {error}");
    }
    for rejected in ["in/a.txt", "out.txt"] {
        let mut options = at_most(1.0);
        options.rejected = Some(bench.path(rejected));
        assert!(matches!(
            bench.filter("in/a.txt", "out.txt", &options),
            Err(Error::OutputInUse { .. })
        ));
    }
    assert_eq!((bench.names_in("in").len(), bench.read("in/a.txt").as_str()), (1, "x y\n"));
}

#[cfg(unix)]
#[test]
fn a_broken_row_a_full_disk_or_a_kill_leaves_the_old_output() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let bench = Bench::new();
    let rows = "{\"text\":\"a b\"}\n".repeat(100_000);
    bench.save("out/o.jsonl", "old");
    let command = |setup: &str| {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            &format!("{setup} exec \"$@\""),
            "sh",
            env!("CARGO_BIN_EXE_ngram-query"),
        ]);
        command
            .arg("filter")
            .arg(&bench.0.path)
            .args(["--add", "p", "-o"])
            .arg(bench.path("out/o.jsonl"));
        command
    };
    for (setup, last_row, saying) in
        [("", "{", "line 100001"), ("ulimit -f 100;", "", "cannot write")]
    {
        bench.save("in.jsonl", rows.clone() + last_row);
        let output = command(setup).arg(bench.path("in.jsonl")).output().unwrap();
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stderr).contains(saying)
        );
        assert_eq!((bench.names_in("out").len(), bench.read("out/o.jsonl").as_str()), (1, "old"));
    }
    let mut child = command("").stdin(Stdio::piped()).spawn().unwrap();
    // The pipe holds only a little, so most of the rows have been read when this returns.
    child.stdin.as_mut().unwrap().write_all(rows.as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((bench.names_in("out").len(), bench.read("out/o.jsonl").as_str()), (2, "old"));
    bench.filter("in.jsonl", "out/o.jsonl", &at_most(9.0)).unwrap();
    assert_eq!(bench.names_in("out"), ["o.jsonl"]);
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_keeps_its_schema_metadata_and_nested_columns() {
    use parquet::data_type::{ByteArrayType, Int64Type};
    use parquet::file::metadata::KeyValue;
    use parquet::file::reader::{FileReader, SerializedFileReader};
    use parquet::file::writer::SerializedFileWriter;

    let bench = Bench::new();
    let schema = "message m { repeated int64 tags; optional binary text (UTF8); }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let mut writer =
        SerializedFileWriter::new(Vec::new(), schema.into(), Default::default()).unwrap();
    writer.append_key_value_metadata(KeyValue::new("source".into(), "mine".to_owned()));
    for _ in 0..2 {
        let mut group = writer.next_row_group().unwrap();
        let mut tags = group.next_column().unwrap().unwrap();
        tags.typed::<Int64Type>()
            .write_batch(&[1, 2, 3], Some(&[1, 0, 1, 1]), Some(&[0, 0, 0, 1]))
            .unwrap();
        tags.close().unwrap();
        let mut texts = group.next_column().unwrap().unwrap();
        texts
            .typed::<ByteArrayType>()
            .write_batch(&["a b".into(), "x y".into()], Some(&[1, 0, 1]), None)
            .unwrap();
        texts.close().unwrap();
        group.close().unwrap();
    }
    bench.save("in.parquet", writer.into_inner().unwrap());
    let rows = |path: &Path| -> Vec<String> {
        let reader = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
        let entries = reader.metadata().file_metadata().key_value_metadata().unwrap();
        assert_eq!(entries[0].value.as_deref(), Some("mine"));
        reader.into_iter().map(|row| row.unwrap().to_string()).collect()
    };
    let mut options = at_most(0.0);
    options.copied = ngram_core::Order::new(2);
    options.add = Some("share".into());
    options.rejected = Some(bench.path("rejected.parquet"));
    bench.filter("in.parquet", "kept.parquet", &options).unwrap();
    assert_eq!(
        rows(&bench.path("kept.parquet")),
        [r#"{tags: [2, 3], text: "x y", share: 0E0}"#; 2]
    );
    let rejected =
        [r#"{tags: [1], text: "a b", share: 1.0}"#, "{tags: [], text: null, share: null}"];
    assert_eq!(rows(&bench.path("rejected.parquet")), rejected.repeat(2));

    bench.filter("in.parquet", "first.parquet", &keeping("25%")).unwrap();
    assert_eq!(rows(&bench.path("first.parquet")), rows(&bench.path("in.parquet"))[..1]);
}

#[test]
fn an_output_is_never_named_as_an_archive() {
    let bench = Bench::new();
    bench.save("in.txt", "a b\n");
    let mut options = FilterOptions::default();
    options.min = Some(0.0);
    for name in ["out.zip", "out.TAR.gz", "out.tgz"] {
        let refusal = bench.filter("in.txt", name, &options).unwrap_err();
        assert!(refusal.to_string().contains("writes no archive"), "{refusal}");
        assert!(!bench.path(name).exists());
    }
    assert_eq!(bench.filter("in.txt", "tar.gz", &options).unwrap().kept, 1);
}

#[test]
fn words_are_not_measured_against_characters() {
    let bench = Bench::new();
    bench.save("in.txt", "a b\n");
    let characters = build_text("a b c\n", &spaced(2).with_tokens(Tokens::Chars));
    let mut options = FilterOptions::default();
    options.max = Some(0.0);
    options.against = Some(AnyModel::open(&characters.path).unwrap());
    let refusal = bench.filter("in.txt", "out.txt", &options).unwrap_err();
    assert!(refusal.to_string().contains("words and the other's characters"), "{refusal}");
}
