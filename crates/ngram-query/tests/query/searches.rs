//! `find`, collocations and the iterator over n-grams, against the reference.

use std::cmp::Reverse;
use std::collections::HashMap;

use ngram_core::text::Tokens;
use ngram_core::{Lexicon, Order};
use ngram_query::{Markers, Ranking, Run, TopOptions, find, ngrams, top_with};
use ngram_testkit::{Symbol, build_text, random_corpus, spaced};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::{Case, assert_close, spelling};

#[test]
fn find_lists_what_filtering_every_ngram_gives() {
    for seed in 0..60 {
        let Case { built, reference, mut random, .. } = Case::new(seed);
        let model = &built.model;
        let all: Vec<_> =
            reference.ngrams().filter(|(ngram, _)| !ngram.contains(&Symbol::Unknown)).collect();
        for _ in 0..12 {
            let (example, _) = all[random.random_range(0..all.len())];
            let is_word = |symbol: &Symbol| matches!(symbol, Symbol::Word(_));
            let slots: Vec<Option<&Symbol>> =
                example.iter().map(|at| (!is_word(at) || random.random()).then_some(at)).collect();
            let fits = |ngram: &[Symbol]| {
                let fits_slot =
                    |(at, slot): (_, &Option<_>)| slot.map_or(is_word(at), |due| due == at);
                ngram.len() == slots.len() && ngram.iter().zip(&slots).all(fits_slot)
            };
            let mut expected: Vec<_> = all.iter().filter(|(ngram, _)| fits(ngram)).collect();
            expected.sort_by_cached_key(|(ngram, count)| {
                (Reverse(*count), ngram.iter().map(|at| at.id(model)).collect::<Vec<_>>())
            });
            let pattern: Vec<String> =
                slots.iter().map(|slot| slot.map_or("*", spelling).into()).collect();
            for limit in [Some(2), None] {
                let found = find(model, &pattern, Markers::NONE, limit, Run::default()).unwrap();
                let due =
                    expected.iter().take(limit.unwrap_or(usize::MAX)).map(|(ngram, count)| {
                        (ngram.iter().map(spelling).collect::<Vec<_>>().join(" "), *count)
                    });
                let rows = found.found.into_iter().map(|row| (row.phrase, row.count));
                assert!(rows.eq(due), "seed {seed}: {pattern:?}");
            }
        }
    }
}

#[test]
fn a_wildcard_stands_alone_except_among_characters() {
    for (tokens, pattern, expected) in [
        (Tokens::Prose, "a\t*  of", &["a lot of"][..]),
        (Tokens::Prose, "of *", &["of it"]),
        (Tokens::Words, "A * of", &[]),
        (Tokens::Words, "* of *", &["lot of it"]),
        (Tokens::Space, "l*t", &[]),
        (Tokens::Chars, "*t ", &["ot "]),
        (Tokens::Chars, "a**", &["a l"]),
    ] {
        let built = build_text("a lot of it\n", &spaced(3).with_tokens(tokens));
        let found = find(&built.model, pattern, Markers::NONE, None, Run::default()).unwrap();
        assert!(found.found.iter().map(|row| &row.phrase).eq(expected), "{pattern}: {found:?}");
    }
}

/// Both measures, from their definitions.
fn measures(units: &[Vec<&str>], ngram: &[&str]) -> [f64; 2] {
    let tokens = units.concat().len() as f64;
    let count = |pattern: &[Option<&str>]| {
        let from = pattern.iter().position(Option::is_some).unwrap();
        let pattern = &pattern[from..=pattern.iter().rposition(Option::is_some).unwrap()];
        let fits =
            |window: &&[&str]| window.iter().zip(pattern).all(|(a, b)| b.is_none_or(|b| b == *a));
        units.iter().flat_map(|unit| unit.windows(pattern.len())).filter(fits).count() as f64
    };
    let joint = |places: usize| {
        let kept = |(at, &word)| (places >> at & 1usize == 1).then_some(word);
        if places == 0 {
            tokens
        } else {
            count(&ngram.iter().enumerate().map(kept).collect::<Vec<_>>())
        }
    };
    let cells = 1usize << ngram.len();
    let shares: Vec<f64> = (0..ngram.len()).map(|at| joint(1 << at) / tokens).collect();
    let mut ratio = 0.0;
    for cell in 0..cells {
        let supersets = (0..cells).filter(|places| places & cell == cell);
        let signed =
            |places: usize| joint(places) * (-1f64).powi((places ^ cell).count_ones() as i32);
        let observed: f64 = supersets.map(signed).sum();
        let chance =
            |(at, share): (usize, &f64)| if cell >> at & 1 == 1 { *share } else { 1.0 - share };
        let expected = tokens * shares.iter().enumerate().map(chance).product::<f64>();
        if observed > 0.0 && expected > 0.0 {
            ratio += 2.0 * observed * (observed / expected).ln();
        }
    }
    [(joint(cells - 1) / tokens / shares.iter().product::<f64>()).log2(), ratio]
}

#[test]
fn collocations_have_the_scores_of_their_definitions() {
    for seed in 0..30 {
        let corpus: String = random_corpus(seed).split_inclusive('\n').take(12).collect();
        let units: Vec<Vec<&str>> = corpus.lines().map(|line| line.split(' ').collect()).collect();
        let built = build_text(&corpus, &spaced(3));
        for (length, measure) in [(2, 0), (2, 1), (3, 0), (3, 1)] {
            let mut options = TopOptions::default();
            options.order = Order::new(length);
            options.by = [Ranking::Pmi, Ranking::LogLikelihood][measure];
            options.min_count = 1 + seed % 2;
            options.limit = None;
            let rows = top_with(&built.model, &options, Run::default()).unwrap().top;
            let mut counts = HashMap::<&[&str], u64>::new();
            for ngram in units.iter().flat_map(|unit| unit.windows(length)) {
                *counts.entry(ngram).or_default() += 1;
            }
            counts.retain(|_, count| *count >= options.min_count);
            assert_eq!(rows.len(), counts.len());
            assert!(rows.is_sorted_by_key(|row| Reverse(row.score)));
            for row in rows.iter().step_by(5) {
                assert_eq!(row.count, counts[&row.tokens[..]]);
                let expected = measures(&units, &row.tokens)[measure];
                assert_close(row.score.unwrap() + 100.0, expected + 100.0, 1e-10);
            }
            options.limit = Some(3);
            let first = top_with(&built.model, &options, Run::default()).unwrap().top;
            assert_eq!(first, rows[..rows.len().min(3)]);
        }
    }
}

/// The corpus is long enough for many jobs, and has the unknown word between others.
#[test]
fn threads_share_collocations_without_changing_them() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut word = || format!("w{}", 2f64.powf(random.random_range(0.0..11.0)) as u32);
    let lines = (0..25_000).map(|_| [(); 10].map(|()| word()).join(" ") + "\n");
    let corpus: String = lines.collect();
    let mut building = spaced(4);
    building.max_vocab = Some(1500);
    let built = build_text(&corpus, &building);
    let units: Vec<Vec<&str>> = corpus.lines().map(|line| line.split(' ').collect()).collect();
    for (length, measure) in [(2, 0), (2, 1), (3, 0), (3, 1), (4, 0)] {
        let mut options = TopOptions::default();
        options.order = Order::new(length);
        options.by = [Ranking::Pmi, Ranking::LogLikelihood][measure];
        let mut rows = |limit, threads| {
            options.limit = limit;
            top_with(&built.model, &options, Run { threads, ..Run::default() }).unwrap().top
        };
        let all = rows(None, Some(3));
        assert_eq!(rows(Some(500), Some(1)), all[..500]);
        assert_eq!(rows(Some(500), Some(3)), all[..500]);
        let is_kept = |word: &&str| built.model.id(word) != built.model.unknown();
        let windows = units.iter().flat_map(|unit| unit.windows(length));
        let seen = windows.filter(|ngram| ngram.iter().all(is_kept)).count();
        assert_eq!(all.iter().map(|row| row.count).sum::<u64>(), seen as u64);
        for row in all.iter().step_by(all.len() / 4) {
            let expected = measures(&units, &row.tokens)[measure];
            assert_close(row.score.unwrap() + 100.0, expected + 100.0, 1e-10);
        }
    }
}

#[test]
fn punctuation_can_be_left_out() {
    let built = build_text("a , a , a , b 2 b 2 c", &spaced(2));
    let mut options = TopOptions::default();
    options.order = Order::new(2);
    options.limit = Some(2);
    options.no_punctuation = true;
    let rows = top_with(&built.model, &options, Run::default()).unwrap().top;
    assert!(rows.iter().map(|row| &row.phrase).eq(["b 2", "2 b"]), "{rows:?}");
}

#[test]
fn the_iterator_yields_every_ngram() {
    for seed in 0..30 {
        let Case { built, reference, order, .. } = Case::new(seed);
        let model = &built.model;
        for length in 1..=order {
            let mut expected: Vec<(Vec<_>, u64)> = reference
                .ngrams()
                .filter(|(ngram, _)| ngram.len() == length)
                .map(|(ngram, count)| (ngram.iter().map(|at| at.id(model)).collect(), count))
                .collect();
            expected.sort();
            let found = ngrams(model, Order::new(length).unwrap()).unwrap();
            assert!(found.map(Result::unwrap).eq(expected), "seed {seed}");
        }
    }
}
