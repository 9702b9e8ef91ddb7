//! `count` and `top` against the reference.

use std::cmp::Reverse;

use ngram_build::BuildOptions;
use ngram_core::Order;
use ngram_query::{Count, Markers, Run, count, top};
use ngram_testkit::{Reference, Symbol, build_text, spaced};

use crate::support::{Case, pruned, typed};

#[test]
fn a_count_is_the_true_one_or_a_true_bound() {
    for seed in 0..80 {
        let Case { text, held_out, order, built, reference, .. } = Case::new(seed);
        let whole = Reference::new(&text, order, &[], None);
        let units = whole.units(&(held_out + &text));
        let ngrams = units.iter().flat_map(|unit| (1..=order).flat_map(|k| unit.windows(k)));
        for ngram in ngrams.take(3000) {
            let start = ngram[0] == Symbol::Start;
            let end = ngram.last() == Some(&Symbol::End);
            let phrase = typed(ngram).replace("<unk>", "new");
            let found = count(&built.model, &phrase, Markers { start, end }).unwrap();
            let truth = whole.count(ngram);
            match found {
                Count::Exact(found) => assert_eq!(found, truth, "seed {seed}: {ngram:?}"),
                Count::AtMost(most) => {
                    assert!(truth <= most && !built.model.settings().is_complete(), "seed {seed}");
                    assert!(reference.count(ngram) == 0 || ngram.contains(&Symbol::Unknown));
                }
            }
        }
    }
}

#[test]
fn a_bound_is_given_only_where_something_may_have_been_dropped() {
    let text = "a b c\na b c\na b d\nb a\n";
    let counts = |options: &BuildOptions, phrases: [&str; 4]| {
        let built = build_text(text, options);
        phrases.map(|phrase| count(&built.model, phrase, Markers::NONE).unwrap().to_string())
    };
    let phrases = ["a b c", "a b d", "a b new", "c b a"];
    assert_eq!(counts(&pruned(3, &[0, 0, 1]), phrases), ["2", "<=1", "0", "0"]);
    let phrases = ["a b", "c", "a new", "b d"];
    let limited = |most| spaced(3).with_max_vocab(most);
    assert_eq!(counts(&limited(2), phrases), ["3", "<=3", "0", "<=3"]);
    assert_eq!(counts(&limited(9), phrases), ["3", "2", "0", "1"]);
}

#[test]
fn top_lists_what_sorting_every_ngram_gives() {
    for seed in 0..80 {
        let Case { order, built, reference, .. } = Case::new(seed);
        let model = &built.model;
        for length in 1..=order {
            let is_word = |symbol: &Symbol| matches!(symbol, Symbol::Word(_));
            let mut all: Vec<_> = reference.ngrams().collect();
            all.retain(|(ngram, _)| ngram.len() == length && ngram.iter().all(is_word));
            all.sort_by_cached_key(|&(ngram, count)| {
                (Reverse(count), ngram.iter().map(|word| word.id(model)).collect::<Vec<_>>())
            });
            for limit in [0, 1, 7, usize::MAX] {
                let found = top(model, Order::new(length).unwrap(), limit, Run::default()).unwrap();
                let rows = found.top.into_iter().map(|row| (row.phrase, row.count));
                let expected = all.iter().take(limit).map(|&(ngram, count)| (typed(ngram), count));
                assert!(rows.eq(expected), "seed {seed}, order {length}, {limit} rows");
                if limit == usize::MAX && model.settings().threshold(length) > 0 {
                    assert!(found.dropped_up_to.is_some());
                }
            }
        }
    }
}
