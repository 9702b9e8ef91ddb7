//! The examples of Jurafsky and Martin's chapter on n-grams, and what nltk.lm 3.9 gives.

use ngram_core::{Smoothing, SmoothingOptions};
use ngram_query::{Error, bigram_table, probability};
use ngram_testkit::{build_text, spaced};

use crate::support::{assert_close, estimator, with_options};

const SAM: &str = "I am Sam\nSam I am\nI do not like green eggs and ham\n";

#[test]
fn i_am_sam() {
    let built = build_text(SAM, &spaced(2));
    let bigrams = estimator(&built.model, Smoothing::None, 2, None);
    for (word, context, expected) in [
        ("I", "<s>", 2.0 / 3.0),
        ("Sam", "<s>", 1.0 / 3.0),
        ("am", "I", 2.0 / 3.0),
        ("</s>", "Sam", 0.5),
        ("Sam", "am", 0.5),
        ("do", "I", 1.0 / 3.0),
    ] {
        let context = vec![context.to_owned()];
        assert_close(probability(&bigrams, word, &context).unwrap(), expected, 1e-15);
    }
    let two_words = probability(&bigrams, "am Sam", "I");
    assert!(matches!(two_words, Err(Error::NotOneToken { tokens: 2, .. })));
}

/// The chapter's exercise counts `<s>` and `</s>` among its 11 tokens, and no unknown word.
#[test]
fn add_one_with_the_vocabulary_of_the_exercise() {
    let corpus = "I am Sam\nSam I am\nI am Sam\nI do not like green eggs and Sam\n";
    let built = build_text(corpus, &spaced(2));
    let mut options = SmoothingOptions::from(Smoothing::AddK);
    options.vocab_size = Some(11);
    let table = bigram_table(&with_options(&built.model, &options), &["am", "Sam"]).unwrap();
    assert_eq!(table.counts.unwrap(), [[Some(0), Some(2)], [Some(0), Some(0)]]);
    let expected = [1.0 / 14.0, 3.0 / 14.0, 1.0 / 15.0, 1.0 / 15.0];
    for (found, expected) in table.probabilities.concat().into_iter().zip(expected) {
        assert_close(found, expected, 1e-15);
    }
}

#[test]
fn the_methods_give_the_numbers_of_nltk() {
    let built = build_text(SAM, &spaced(3));
    for (smoothing, expected) in NLTK {
        let estimator = estimator(&built.model, smoothing, 3, None);
        for ((word, context), expected) in ASKED.into_iter().zip(expected) {
            assert_close(probability(&estimator, word, context).unwrap(), expected, 1e-12);
        }
    }
}

#[test]
fn add_k_gives_the_numbers_of_nltks_lidstone() {
    let built = build_text(SAM, &spaced(3));
    let mut options = SmoothingOptions::from(Smoothing::AddK);
    options.k = Some(0.05);
    let estimator = with_options(&built.model, &options);
    let expected = [
        0.40384615384615385,
        0.03125,
        0.019230769230769232,
        0.08333333333333333,
        0.059659090909090905,
    ];
    for ((word, context), expected) in ASKED.into_iter().zip(expected) {
        assert_close(probability(&estimator, word, context).unwrap(), expected, 1e-12);
    }
}

/// Words and their contexts.
const ASKED: [(&str, &str); 5] =
    [("Sam", "I am"), ("do", "Sam I"), ("ham", "I am"), ("I", "ham Sam"), ("eggs", "")];

/// `Laplace`, `WittenBellInterpolated` and `StupidBackoff`, fitted on the n-grams of each sentence
/// between one `<s>` and one `</s>`, less the unigram `<s>`. The vocabulary has no `<s>` either.
const NLTK: [(Smoothing, [f64; 5]); 3] = [
    (
        Smoothing::AddK,
        [
            0.14285714285714285,
            0.07692307692307693,
            0.07142857142857142,
            0.08333333333333333,
            0.06896551724137931,
        ],
    ),
    (
        Smoothing::WittenBell,
        [
            0.40441176470588236,
            0.11176470588235293,
            0.014705882352941176,
            0.3382352941176471,
            0.058823529411764705,
        ],
    ),
    (
        Smoothing::StupidBackoff,
        [0.5, 0.13333333333333333, 0.009411764705882354, 0.2, 0.058823529411764705],
    ),
];
