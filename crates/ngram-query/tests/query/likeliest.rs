//! The first few tokens of `next`, and those with a prefix, beside the whole list.

use ngram_core::Smoothing;
use ngram_core::text::Tokens;
use ngram_query::{Label, next, next_with_prefix};
use ngram_testkit::{build_text, spaced};

use crate::support::{Case, WithoutCounts, kneser_ney, with_options};

#[test]
fn a_search_finds_the_head_of_the_whole_list() {
    for seed in 0..60 {
        let mut case = Case::new(seed);
        for smoothing in Smoothing::all() {
            let options = case.choose(smoothing);
            let estimator = with_options(&case.built.model, &options);
            for (line, number) in case.held_out.lines().zip(0..) {
                let context = line.split(' ').take(number % 5).collect::<Vec<_>>().join(" ");
                let start = number % 2 == 0;
                let whole = next(&estimator, &context, start, None).unwrap().next;
                for (prefix, limit) in [
                    ("", 0),
                    ("", 1),
                    ("", 9),
                    ("w1", 4),
                    ("w", 999),
                    ("x", 3),
                    ("1", 3),
                    ("w1w", 3),
                    ("w23", 9),
                ] {
                    let has_prefix = |label| match label {
                        Label::Word(word) => word.starts_with(prefix),
                        _ => prefix.is_empty(),
                    };
                    let due = whole.iter().filter(|row| has_prefix(row.token)).take(limit);
                    let found = next_with_prefix(&estimator, &context, start, prefix, Some(limit));
                    assert!(found.unwrap().next.iter().eq(due), "seed {seed}, {smoothing}");
                }
            }
        }
    }
}

#[test]
fn a_model_without_counts_lists_the_same_probabilities() {
    for seed in 0..20 {
        let case = Case::new(seed);
        let estimator = kneser_ney(&case.built.model);
        let plain = WithoutCounts(estimator.clone());
        for (prefix, limit) in [("", None), ("", Some(3)), ("w1", Some(3))] {
            let [counted, listed] = [
                next_with_prefix(&estimator, "w1 w2", true, prefix, limit).unwrap(),
                next_with_prefix(&plain, "w1 w2", true, prefix, limit).unwrap(),
            ];
            assert_eq!((listed.context_count, listed.next.len()), (None, counted.next.len()));
            for (listed, counted) in listed.next.iter().zip(&counted.next) {
                assert_eq!(
                    (listed.token, listed.probability),
                    (counted.token, counted.probability)
                );
                assert!(serde_json::to_value(listed).unwrap().get("count").unwrap().is_null());
            }
        }
    }
}

#[test]
fn a_prefix_is_spelled_as_the_model_spells() {
    let options = spaced(2).with_tokens(Tokens::Prose).with_lowercase(true);
    let built = build_text("I Didn't go\nI did go\nI dig\n", &options);
    let estimator = kneser_ney(&built.model);
    let completions = |prefix| -> Vec<&str> {
        let rows = next_with_prefix(&estimator, "I", false, prefix, None).unwrap().next;
        rows.iter().filter_map(|row| row.token.text()).collect()
    };
    assert_eq!(completions("DID"), ["did", "didn't"]);
    assert_eq!(completions("didn’t"), ["didn't"]);
}
