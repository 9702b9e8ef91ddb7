//! Files divided into parts.

use std::path::Path;

use ngram_input::{Part, Source, Tally, split};
use ngram_text::{LineEnds, TextSettings, Tokens, Unit};

use crate::support::*;

/// Checks that the parts, each read alone, are the whole. Returns how many there are.
#[track_caller]
fn check(path: &Path, flags: &[&str], settings: TextSettings) -> usize {
    let options = options(flags);
    let parts = split(&[path.into()], &options, settings, 700).unwrap();
    let parts: Vec<Part> = serde_json::from_str(&serde_json::to_string(&parts).unwrap()).unwrap();
    let mut units = Vec::new();
    let mut tally = Tally::default();
    for part in &parts {
        let read = read_sources(vec![Source::Part(part.clone())], &options, settings).unwrap();
        units.extend(read.0);
        tally += read.1;
    }
    assert!((units, tally) == read_path(path, &options, settings).unwrap(), "{settings:?}");
    parts.len()
}

#[test]
fn text_is_divided_only_where_a_unit_ends() {
    let items = [
        "Dr. ",
        "Lee ",
        "left.",
        "\" ",
        "é",
        "\r\n",
        "\n",
        "\n\n",
        " ",
        "<s> ",
        "</s>",
        "\u{feff}",
        "日本。",
    ];
    let paragraph = "The boat came in late. Mia took the\nrope and tied it to the post by the\nsteps. It held.\n";
    let texts = [shuffled(&items, 9000, 1), shuffled(&[paragraph, paragraph, "\n"], 9000, 2)];
    let folder = tempfile::tempdir().unwrap();
    for text in texts {
        let path = save(folder.path(), "a.txt", format!("\u{feff}{text}"));
        for tokens in [Tokens::Prose, Tokens::Space, Tokens::Chars] {
            for unit in [Unit::Sentence, Unit::Line, Unit::Document] {
                let parts = check(&path, &[], TextSettings::version_1(tokens, false, unit));
                assert_eq!(parts > 5, unit != Unit::Document);
                for line_ends in [LineEnds::Auto, LineEnds::Space, LineEnds::Break, LineEnds::Drop]
                {
                    let settings = TextSettings { tokens, unit, line_ends, ..Default::default() };
                    let parts = check(&path, &[], settings);
                    assert!(parts > 5 || unit == Unit::Document || line_ends == LineEnds::Drop);
                }
            }
        }
        assert_eq!(check(&path, &["remove (?s)L.{9}"], TextSettings::default()), 1);
    }
}

#[test]
fn json_lines_are_divided_and_a_folder_keeps_its_rules() {
    let folder = tempfile::tempdir().unwrap();
    let rows = ["{\"body\":\"a b\"}\n", "{\"body\":\"\"}\r\n", "{}\n", "\n"];
    let file = format!("{}{}", rows[0], shuffled(&rows, 7000, 1));
    let path = save(folder.path(), "a.jsonl", &file);
    assert!(check(&path, &[], DOCUMENTS) >= 10);
    save(folder.path(), "b.jsonl.gz", gzip(&file));
    save(folder.path(), "README.md", "about");
    save(folder.path(), "c.png", b"\x89PNG");
    save(folder.path(), "d.txt", "prose\n".repeat(500));
    assert!(check(folder.path(), &[], DOCUMENTS) >= 14);
    assert!(check(folder.path(), &["field body", "containing b"], DOCUMENTS) >= 14);
}
