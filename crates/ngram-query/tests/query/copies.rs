//! `copied` against a plain search.

use std::collections::HashSet;

use ngram_core::Order;
use ngram_core::text::{Tokens, Unit};
use ngram_query::{Input, Span, copied};
use ngram_testkit::{build_text, random_corpus, spaced};

use crate::support::{run, threads};

fn units(text: &str) -> Vec<Vec<&str>> {
    text.lines().map(|line| line.split_whitespace().collect()).collect()
}

fn check(corpus: &str, text: &str, order: usize, run: usize) {
    let built = build_text(corpus, &spaced(order));
    let found = copied(&built.model, Input::text(text), Order::new(run), threads(3)).unwrap();

    let (corpus, text) = (units(corpus), units(text));
    let seen: HashSet<&[&str]> =
        corpus.iter().flat_map(|unit| (1..=order).flat_map(|k| unit.windows(k))).collect();
    let (mut spans, mut start) = (Vec::new(), 0);
    for (words, unit) in text.iter().zip(0..) {
        let mut marked: Vec<(&str, bool)> = words.iter().map(|&word| (word, false)).collect();
        for (at, _) in words.windows(run).enumerate().filter(|(_, ngram)| seen.contains(ngram)) {
            marked[at..at + run].iter_mut().for_each(|word| word.1 = true);
        }
        for stretch in marked.chunk_by(|a, b| a.1 == b.1) {
            let end = start + stretch.len() as u64;
            if stretch[0].1 {
                let text = stretch.iter().map(|word| word.0).collect::<Vec<_>>().join(" ");
                spans.push(Span { unit, start, end, text, file: None, line: 1 });
            }
            start = end;
        }
    }
    let share = |k| {
        let ngrams = || text.iter().flat_map(|unit| unit.windows(k));
        ngrams().filter(|ngram| seen.contains(ngram)).count() as f64
            / ngrams().count().max(1) as f64
    };
    assert!(found.spans == spans);
    assert_eq!(found.totals.tokens, start);
    assert_eq!(found.totals.copied_tokens, spans.iter().map(|s| s.end - s.start).sum::<u64>());
    assert_eq!(found.totals.seen_share, (1..=order).map(share).collect::<Vec<_>>());
}

#[test]
fn spans_and_shares_are_those_of_a_plain_search() {
    for seed in 0..60 {
        let (corpus, order) = (random_corpus(seed), 1 + seed as usize % 12);
        let text = random_corpus(seed + 1) + &corpus.replacen('\n', " new ", 9);
        check(&corpus, &text, order, order - seed as usize / 12 % order);
    }
}

#[test]
fn a_copy_goes_on_across_chunks() {
    let corpus = (0..12).map(random_corpus).collect::<String>().replace('\n', " ");
    let line = format!("{corpus} new ").repeat(900_000 / corpus.len() + 1);
    check(&corpus, &line, 6, 6);
}

#[test]
fn the_answer_is_the_same_wherever_sentences_are_cut() {
    let words = spaced(4).with_tokens(Tokens::Words).with_lowercase(true).with_unit(Unit::Sentence);
    let built = build_text("The old mill stood by the river for years.", &words);
    for text in [
        "so the old mill stood by the sea",
        "So, the old. Mill stood! By the sea.",
        "So the\n\nold mill\n\nstood by the\n\nsea",
    ] {
        let found = copied(&built.model, Input::text(text), None, threads(1)).unwrap();
        assert_eq!((found.totals.copied_tokens, found.totals.tokens), (6, 8), "{text}");
        let [Span { start: 1, end: 7, text, .. }] = &found.spans[..] else { panic!("{found:?}") };
        assert_eq!(text, "the old mill stood by the");
    }
    let each = ["copied", "--each", "--json"];
    assert_eq!(
        run(&built.path, &each, "So, the old. Mill stood! By the sea.").json()["share"],
        0.75
    );
}

#[test]
fn copies_are_told_by_file_and_line_and_never_cross_documents() {
    let built = build_text("a b c d <unk> e", &spaced(3));
    let text = built.path.with_file_name("one.txt");
    let table = built.path.with_file_name("two.csv");
    std::fs::write(&text, "x a b\n\nc x a b c x\nd new e\n").unwrap();
    std::fs::write(&table, "id,text\n1,a b\n2,c\n3,\"x b\nc d\"\n").unwrap();
    let files = [text.to_str().unwrap(), table.to_str().unwrap()];
    let rows = |options: &[&str]| -> Vec<String> {
        let out = run(&built.path, &[&["copied"], options, &files].concat(), "").ok();
        let figures = |row: &str| row.split('\t').skip(1).take(3).collect::<Vec<_>>().join(" ");
        out.lines().map(figures).collect()
    };
    assert_eq!(rows(&["--each"]), ["0 3 1", "0 0 2", "3 6 3", "0 3 4", "0 2 2", "0 1 3", "3 4 4"]);
    assert_eq!(rows(&["--per", "file"]), ["3 12 1", "3 7 1"]);
    assert_eq!(rows(&["--per", "sentence"])[5..], ["1 2 4", "2 2 4"]);
    let all = run(&built.path, &["copied", "--json", files[0], files[1]], "").json();
    let place = |at: usize| (all["spans"][at]["file"].as_str(), all["spans"][at]["line"].as_u64());
    assert_eq!([place(0), place(1)], [(Some(files[0]), Some(3)), (Some(files[1]), Some(4))]);
}

#[test]
fn a_quote_that_turns_out_to_close_loses_no_token() {
    let built = ngram_testkit::build_text("Other words here\n", &Default::default());
    let shown = |length: &str| {
        let args = ["copied", "--run", length];
        crate::support::run(&built.path, &args, "to speak'; or so,' quoth he").out
    };
    assert!(shown("2").starts_with("to speak'; or so,' quoth he\n"), "{}", shown("2"));
    assert!(shown("1").replace(' ', "").starts_with("tospeak';orso,'quothhe\n"));
}
