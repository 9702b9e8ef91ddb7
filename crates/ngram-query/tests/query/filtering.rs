//! `filter`: its measures, and that it loses and changes no row.

use std::fs;
use std::path::Path;

use ngram_backoff::AnyModel;
use ngram_core::text::{Tokens, Unit};
use ngram_query::{FilterOptions, FilterSummary, Input, evaluate, filter};
use ngram_testkit::{Built, build_text, random_corpus, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{assert_close, kneser_ney, run, threads};

pub fn options(set: impl FnOnce(&mut FilterOptions)) -> FilterOptions {
    let mut options = FilterOptions::default();
    set(&mut options);
    options
}

/// Filters `text` as a file named `name`. Returns the kept text, the rejected text and the summary.
fn filtered(
    built: &Built,
    name: &str,
    text: &str,
    options: &FilterOptions,
) -> (String, String, FilterSummary) {
    let beside = |prefix: &str| built.path.with_file_name(format!("{prefix}-{name}"));
    fs::write(beside("in"), text).unwrap();
    let mut options = options.clone();
    options.rejected = Some(beside("rejected"));
    let model = AnyModel::from(&built.model);
    let summary = filter(&model, Input::file(beside("in")), &beside("kept"), &options, threads(3));
    let summary = summary.unwrap();
    let read = |path: &Path| fs::read_to_string(path).unwrap();
    (read(&beside("kept")), read(&beside("rejected")), summary)
}

fn perplexity(built: &Built, text: &str) -> Option<f64> {
    let alone = evaluate(&kneser_ney(&built.model), Input::text(text), threads(1));
    alone.ok().map(|evaluation| evaluation.perplexity)
}

#[test]
fn kept_and_rejected_rows_together_are_the_input() {
    for seed in 0..40 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let corpus = random_corpus(seed);
        let built = build_text(&corpus, &spaced(3));
        let mut words: Vec<&str> = corpus.split_whitespace().take(6).collect();
        words.extend(["é,", "\"", " "]);
        let mut text = || {
            let length = random.random_range(0..4);
            (0..length).map(|_| *words.choose(&mut random).unwrap()).collect::<Vec<_>>().join(" ")
        };
        let distinct: Vec<_> =
            (0..30).map(|_| text()).map(|t| (perplexity(&built, &t), t)).collect();
        // A few cases run over many chunks, with many ties.
        let count = if seed % 9 == 0 { 30_000 } else { seed as usize };
        let texts: Vec<_> = (0..count).map(|_| distinct.choose(&mut random).unwrap()).collect();

        let end = if seed % 2 == 0 { "\n" } else { "\r\n" };
        let (name, header, row): (_, _, fn(usize, &str) -> String) = match seed % 4 {
            0 => ("a.jsonl", "", |id, text| format!("{{ \"id\":{id}.0, \"text\": {text:?} }} ")),
            1 => ("a.csv", "# Title\nid;text\n", |id, text| {
                format!("{id};\"{}\n\"", text.replace('"', "\"\""))
            }),
            2 => ("a.tsv", "text\tid\n", |id, text| format!(" {text}\t{id}")),
            _ => ("a.txt", "", |_, text| text.to_owned()),
        };
        let rows: Vec<_> =
            texts.iter().enumerate().map(|(id, (_, text))| row(id, text) + end).collect();
        let percent = random.random_range(0..=10) * 10;
        let max = distinct[0].0.filter(|_| seed % 3 == 0).map(|perplexity| perplexity * 1.000_001);
        let keep = (max.is_none() || seed % 2 == 0).then(|| format!("{percent}%").parse().unwrap());
        let options = options(|options| (options.max, options.keep) = (max, keep));
        let (kept, rejected, summary) =
            filtered(&built, name, &(header.to_owned() + &rows.concat()), &options);

        let is_within = |&at: &usize| texts[at].0.is_some_and(|x| max.is_none_or(|max| x <= max));
        let mut ranked: Vec<usize> = (0..count).filter(is_within).collect();
        ranked.sort_by(|&a, &b| texts[a].0.partial_cmp(&texts[b].0).unwrap());
        if keep.is_some() {
            ranked.truncate((ranked.len() as f64 * (f64::from(percent) / 100.0)).round() as usize);
        }
        ranked.sort_unstable();
        let expected = |is_kept: bool| {
            let chosen = (0..count).filter(|at| ranked.binary_search(at).is_ok() == is_kept);
            header.to_owned() + &chosen.map(|at| rows[at].as_str()).collect::<String>()
        };
        assert!(kept == expected(true) && rejected == expected(false), "seed {seed}");
        assert_eq!((summary.rows, summary.kept), (count as u64, ranked.len() as u64));

        let mut measures: Vec<f64> = texts.iter().filter_map(|text| text.0).collect();
        measures.sort_by(f64::total_cmp);
        assert_eq!(summary.empty as usize, count - measures.len());
        for (percent, value) in summary.percentiles {
            let exact = measures[(measures.len() * usize::from(percent)).div_ceil(100) - 1];
            assert!((value / exact - 1.0).abs() < 1e-3, "{percent}: {value}, {exact}");
        }
    }
}

#[test]
fn a_column_is_added_and_all_else_stays() {
    let built = build_text("a b c", &spaced(2));
    let add = |name: &str| {
        options(|o| (o.add, o.copied) = (Some(name.into()), ngram_core::Order::new(2)))
    };
    for (name, text, expected) in [
        ("a.txt", "a b\r\n\nx a b y", "a b\t1.0\r\n\t\nx a b y\t0.5"),
        (
            "a.jsonl",
            "\u{feff}{\"text\": \"a b\", \"n\": {\"s\": 1e0} } \n\n{ }\n{\"text\":\"x\",\"z\":NaN}",
            "\u{feff}{\"text\": \"a b\", \"n\": {\"s\": 1e0},\"s\":1.0 } \n\n{\"s\":null }\n{\"text\":\"x\",\"z\":NaN,\"s\":0.0}",
        ),
        (
            "a.csv",
            "Title\n\nid;text\n1;\"a\nb\"\n2;\n",
            "Title\n\nid;text;s\n1;\"a\nb\";1.0\n2;;\n",
        ),
        ("a.csv", "id,text\n1,a b,\n2,x,\n", "id,text,s\n1,a b,1.0,\n2,x,0.0,\n"),
        ("a.csv", "id,text,\n1,a b\n", "id,text,,s\n1,a b,,1.0\n"),
    ] {
        assert_eq!(filtered(&built, name, text, &add("s")).0, expected);
    }
    assert_eq!(filtered(&built, "a.csv", "id,text\n", &add("a,\"b")).0, "id,text,\"a,\"\"b\"\n");
    assert_eq!(
        filtered(&built, "a.jsonl", "{\"text\":1}", &add("\"")).0,
        "{\"text\":1,\"\\\"\":0.0}"
    );
    for (format, text) in
        [("csv", "s,text\n1,a\n"), ("jsonl", "{\"text\":\"a\"}\n{\"text\":\"a\",\"s\":1}")]
    {
        let args = ["filter", "--format", format, "--add", "s", "-o", "-"];
        run(&built.path, &args, text).fails(2, "a column \"s\" already");
    }
}

/// The measures that the command adds to lines.
fn measures(model: &Path, args: &[&str], lines: &str) -> Vec<f64> {
    let out = run(model, &[&["filter", "--add", "m", "-o", "-"], args].concat(), lines).ok();
    out.lines().map(|line| line.rsplit('\t').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn the_cross_entropy_difference_has_one_floor_for_both_models() {
    let small = build_text("a b\nb a c", &spaced(2));
    let large = build_text(&(0..500).map(|n| format!("a w{n}\n")).collect::<String>(), &spaced(2));
    let lines = "a b\nw1 w2\nnew words only\n";
    // The words of either model, the end marker and the unknown word.
    let bits = |built: &Built| {
        let perplexities = measures(&built.path, &["--vocab-size", "505"], lines);
        perplexities.into_iter().map(f64::log2)
    };
    let found = measures(&small.path, &["--against", large.path.to_str().unwrap()], lines);
    assert!(found[0] < 0.0 && found.len() == 3);
    for (found, (own, other)) in found.into_iter().zip(bits(&small).zip(bits(&large))) {
        assert_close(found, own - other, 1e-9);
    }
}

#[test]
fn planted_passages_are_found_whatever_their_case_and_punctuation() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut passage = |length| -> Vec<String> {
        (0..length).map(|_| format!("w{}", random.random_range(0..50))).collect()
    };
    let passages: Vec<_> = (0..200).map(|_| passage(13)).collect();
    let benchmark: String = passages
        .iter()
        .map(|words| format!("{}. {}?\n", words[..5].join(" "), words[5..].join(" ")))
        .collect();
    let words = spaced(13).with_tokens(Tokens::Words).with_lowercase(true).with_unit(Unit::Line);
    let built = build_text(&benchmark, &words);
    let mut rows = [String::new(), String::new()];
    let mut corpus = String::new();
    for planted in &passages {
        let [before, after] = [passage(9), passage(20)].map(|words| words.join(" "));
        let changed =
            format!("{}!\\n{}", planted[..8].join(", ").to_uppercase(), planted[8..].join(" - "));
        for (middle, rows) in [planted[..6].join(" "), changed].iter().zip(&mut rows) {
            let row = format!("{{\"text\": \"{before} {middle} {after}\"}}\n");
            rows.push_str(&row);
            corpus.push_str(&row);
        }
    }
    let options = options(|o| (o.copied, o.max) = (ngram_core::Order::new(13), Some(0.0)));
    let (kept, rejected, _) = filtered(&built, "a.jsonl", &corpus, &options);
    assert!([kept, rejected] == rows);
}

#[test]
fn rows_that_the_reading_options_drop_are_rejected() {
    let built = build_text("a b", &spaced(2));
    let rejected = built.path.with_file_name("rejected.csv");
    let args = [
        "filter",
        "--format",
        "csv",
        "--where",
        "id=1",
        "--skip-bad",
        "--keep",
        "100%",
        "-o",
        "-",
        "--rejected",
    ];
    let table = b"id,text\n1,a\n2,b\n1,\xff\n1\n1,b";
    let ran = run(&built.path, &[&args[..], &[rejected.to_str().unwrap()]].concat(), table);
    assert!(ran.err.contains("kept 2 of 5 rows") && ran.err.contains("50%"), "{}", ran.err);
    assert_eq!(ran.ok(), "id,text\n1,a\n1,b");
    assert_eq!(fs::read(rejected).unwrap(), b"id,text\n2,b\n1,\xff\n1\n");
}

#[test]
#[cfg(any(windows, target_os = "macos"))]
fn outputs_that_differ_only_in_letter_case_are_refused() {
    let built = build_text("a b", &spaced(2));
    let [kept, rejected] = ["Rows.txt", "rows.txt"].map(|name| built.path.with_file_name(name));
    let outputs = ["-o", kept.to_str().unwrap(), "--rejected", rejected.to_str().unwrap()];
    let args = [&["filter", "--max", "9"], &outputs[..]].concat();
    run(&built.path, &args, "a b").fails(2, "other rows");
}

#[test]
fn a_call_that_cannot_be_meant_is_refused() {
    let built = build_text("a b", &spaced(2));
    for (args, saying) in [
        (&[][..], "nothing to do"),
        (&["--keep", "30"], "30%"),
        (&["--min", "9", "--max", "1"], "--min"),
        (&["--copied", "3", "--max", "0"], "--copied 3"),
        (&["--copied", "2", "--max", "50"], "from 0 to 1"),
        (&["--max", "9", "--smoothing", "stupid-backoff"], "no perplexity"),
        (&["--max", "9", "--extract", "a"], "whole rows"),
        (&["--max", "9", "--format", "json"], "JSON Lines"),
        (&["--max", "9", "--rejected", "-"], "other rows"),
    ] {
        run(&built.path, &[&["filter", "-o", "-"], args].concat(), "[\"a\"]").fails(2, saying);
    }
}
