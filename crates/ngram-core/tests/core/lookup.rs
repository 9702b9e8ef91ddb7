//! Words looked up in batches.

use std::collections::HashMap;

use ngram_core::WordId;
use ngram_core::raw::WordLookup;
use ngram_core::text::Token;
use ngram_testkit::{build_text, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

#[test]
fn a_batch_gives_the_ids_and_the_unknown_words_in_order() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    // Words that differ only in their last bytes, or in a final NUL, around the length of a head.
    let mut word = |longest: usize| {
        let stem = "a".repeat(random.random_range(0..longest));
        format!(
            "{stem}{}{}",
            random.random_range(0..300),
            ["", "é", "\0"][random.random_range(0..3)]
        )
    };
    let text: String = (0..9000).map(|_| word(20).replace('\0', "") + " ").collect();
    let built = build_text(&text, &spaced(1));
    let vocabulary = built.model.vocabulary();
    let known: HashMap<_, _> =
        (1..=vocabulary.words()).map(|id| (vocabulary.word(WordId(id)), WordId(id))).collect();
    let sizes = [(0, 1), (1, 1), (128, 10), (129, 10), (5000, 20), (1, 1)];
    for (tokens, longest) in sizes {
        let tokens: Vec<_> = (0..tokens).map(|_| word(longest)).collect();
        let mut ids = Vec::new();
        let mut expected = Vec::new();
        let mut unknown = Vec::new();
        let mut lookup = WordLookup::new(vocabulary, |word: &str| unknown.push(word.to_owned()));
        for (number, token) in tokens.iter().enumerate() {
            lookup.push(Token::new(token), &mut ids);
            expected.push(known.get(&**token).copied().unwrap_or(vocabulary.unknown()));
            if number % 7 == 0 {
                ids.push(WordId::END);
                expected.push(WordId::END);
            }
        }
        lookup.flush(&mut ids);
        drop(lookup);
        assert_eq!(ids, expected);
        assert!(
            unknown.iter().eq(tokens.iter().filter(|token| !known.contains_key(token.as_str())))
        );
    }
}
