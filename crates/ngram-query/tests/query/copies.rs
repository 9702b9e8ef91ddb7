//! `copied` against a plain search.

use std::collections::HashSet;

use ngram_core::Order;
use ngram_query::{Input, Span, copied};
use ngram_testkit::{build_text, random_corpus, spaced};

use crate::support::threads;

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
                spans.push(Span { unit, start, end, text });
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
