//! The same units give the same bytes, however they come and whatever the machine.

use std::io::Write;
use std::process::Stdio;

use flate2::{Compression, write::GzEncoder};
use ngram_build::{Source, build};
use ngram_testkit::spaced;

use crate::support::{Folder, MIB, expect, random_limits, zipf_corpus};

#[test]
fn any_threads_and_memory() {
    let cases = [(1, 900_000, 20_000, 5), (2, 150_000, 3000, 32), (3, 1_000_000, 5, 12)];
    for (seed, tokens, vocabulary, order) in cases {
        let folder = Folder::new();
        folder.write("in.txt", zipf_corpus(seed, tokens, vocabulary, 60));
        let options = if seed == 3 { random_limits(seed, spaced(order)) } else { spaced(order) };
        let with =
            |threads, memory| options.clone().with_threads(threads).with_memory(memory * MIB);
        assert_eq!(folder.build(&["in.txt"], "a.ngm", &with(1, 1024)).unwrap().spilled_bytes, 0);
        for (threads, memory) in [(2, 1024), (9, 1024), (64, 64), (2, 32)] {
            let report = folder.build(&["in.txt"], "b.ngm", &with(threads, memory)).unwrap();
            assert!(memory > 32 || report.spilled_bytes > 0);
            folder.assert_same("a.ngm", "b.ngm", (seed, threads, memory));
        }
    }
}

#[test]
fn any_names_formats_and_order_of_units() {
    let folder = Folder::new();
    let text = zipf_corpus(4, 200_000, 5000, 30);
    let each = |form: fn(&str) -> String| text.lines().map(form).collect::<String>();
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(text.as_bytes()).unwrap();
    let (first, second) = text.split_at(text[..1000].rfind('\n').unwrap());
    folder.write("plain.txt", &text);
    folder.write("packed.gz", packed.finish().unwrap());
    folder.write("saved", format!("\u{feff}{}", each(|line| format!("{line} \r\n\r\n"))));
    folder.write("rows.csv", format!("id,text\n{}", each(|line| format!("7,\"{line}\"\n"))));
    folder.write("rows.jsonl", each(|line| format!("{{\"text\":\"{line}\"}}\n")));
    folder.write("reversed.txt", text.lines().rev().collect::<Vec<_>>().join("\n"));
    folder.write("parts/z.txt", first);
    folder.write("parts/deep/a.txt", second);
    folder.build(&["plain.txt"], "a.ngm", &spaced(5)).unwrap();
    for name in ["packed.gz", "saved", "rows.csv", "rows.jsonl", "reversed.txt", "parts"] {
        folder.build(&[name], "b.ngm", &spaced(5)).unwrap();
        folder.assert_same("a.ngm", "b.ngm", name);
    }

    let strings: Vec<_> = text.lines().map(|line| Ok(line.to_owned())).collect();
    let source = Source::Texts(Box::new(strings.into_iter()));
    build(vec![source], &folder.path("strings.ngm"), &spaced(5), &()).unwrap();
    folder.assert_same("a.ngm", "strings.ngm", ());
}

#[test]
fn a_pipe_that_spills() {
    let folder = Folder::new();
    let text = zipf_corpus(5, 1_000_000, 5000, 30);
    folder.write("in.txt", &text);
    folder.succeeds("in.txt --tokens space -o a.ngm");
    let mut command = folder.command("- --tokens space --memory 32M -o b.ngm");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    expect(child.wait_with_output().unwrap(), 0, &["temporary files at their peak"]);
    folder.assert_same("a.ngm", "b.ngm", ());
}
