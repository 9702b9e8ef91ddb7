//! Every way to a probability, against the reference.

use std::sync::atomic::{AtomicU64, Ordering};

use ngram_core::{LanguageModel, Scorer, Smoothing, State};
use ngram_query::{
    Count, Error, Input, Markers, Observer, Run, SentenceScorer, evaluate, explain, has_word, next,
    score_sentences,
};
use ngram_testkit::{Reference, Symbol, build_text, random_corpus, spaced};

use crate::support::*;

/// The length of the longest suffix of `symbols`, up to `most`, that passes `test`.
fn longest(symbols: &[Symbol], most: usize, test: impl Fn(&[Symbol]) -> bool) -> usize {
    let lengths = 0..=most.min(symbols.len());
    lengths.rev().find(|length| test(&symbols[symbols.len() - length..])).unwrap_or(0)
}

fn longest_context(reference: &Reference, history: &[Symbol], order: usize) -> usize {
    longest(history, order - 1, |context| !reference.continuations(context).is_empty())
}

#[test]
fn states_estimators_and_scorers_agree_with_the_reference() {
    for (seed, smoothing) in
        (0..24).flat_map(|seed| Smoothing::all().map(move |method| (seed, method)))
    {
        let mut case = Case::new(seed);
        let options = case.choose(smoothing);
        let order = options.order.unwrap().get();
        let model = &case.built.model;
        let reference = &case.reference;
        let estimator = with_options(model, &options);
        let units = reference.units(&case.held_out);
        let ids: Vec<_> = units.iter().flatten().map(|symbol| symbol.id(model)).collect();
        let mut scores = Vec::new();
        Scorer::default().score(&estimator, &ids, &mut scores);
        let mut scores = scores.iter();
        for unit in &units {
            let mut state = State::start(model, estimator.order());
            scores.next();
            for (at, symbol) in unit.iter().enumerate().skip(1) {
                let listed = reference.distribution_with(&unit[..at], &options);
                let expected = listed.iter().find(|pair| pair.0 == *symbol).unwrap().1;
                let score = scores.next().unwrap();
                assert_close(score.probability(), expected, 1e-9);
                assert_close(estimator.probability(&state, symbol.id(model)), expected, 1e-9);
                let context = longest_context(reference, &unit[..at], order);
                let matched = longest(&unit[..=at], order, |ngram| reference.count(ngram) > 0);
                assert_eq!(usize::from(score.matched), matched);
                assert_eq!(state.context_length(), context);
                state.advance(model, symbol.id(model));
            }
        }
    }
}

#[test]
fn a_step_with_working_memory_is_the_plain_step() {
    let mut scorer = Scorer::default();
    for (seed, smoothing) in
        (30..42).flat_map(|seed| Smoothing::all().map(move |method| (seed, method)))
    {
        let mut case = Case::new(seed);
        let options = case.choose(smoothing);
        let model = &case.built.model;
        let estimator = with_options(model, &options);
        let units = case.reference.units(&case.held_out);
        let ids: Vec<_> = units.iter().flatten().map(|symbol| symbol.id(model)).collect();
        // Enough steps for the cache to be made. Now and then the text jumps to another place.
        let mut states = vec![estimator.empty()];
        for (number, &id) in ids.iter().cycle().take(5000).enumerate() {
            let state = &states[if number % 7 == 0 { number % 3 * number / 3 } else { number }];
            let expected = estimator.step(state, id);
            let found = estimator.step_with(&mut scorer, state, id);
            assert_eq!((&found, found.1.history()), (&expected, expected.1.history()));
            states.push(found.1);
        }
    }
}

#[test]
fn next_lists_the_whole_distribution_in_order() {
    for (seed, smoothing) in
        (60..90).flat_map(|seed| Smoothing::all().map(move |method| (seed, method)))
    {
        let mut case = Case::new(seed);
        let options = case.choose(smoothing);
        let order = options.order.unwrap().get();
        let model = &case.built.model;
        let reference = &case.reference;
        let estimator = with_options(model, &options);
        for (number, unit) in reference.units(&case.held_out).iter().enumerate() {
            let start = number % 2 == 0;
            let upto = 1 + number % (unit.len() - 1);
            let history = &unit[usize::from(!start)..upto];
            let found = next(&estimator, &typed(history), start, None).unwrap();
            let mut expected = reference.distribution_with(history, &options);
            expected.retain(|pair| pair.1 > 0.0);
            let length = match smoothing {
                Smoothing::None | Smoothing::AddK => history.len().min(order - 1),
                _ => longest_context(reference, history, order),
            };
            let counts = reference.continuations(&history[history.len() - length..]);
            assert_eq!((found.order, found.next.len()), (length + 1, expected.len()));
            assert_eq!(found.context_count, Some(counts.iter().map(|pair| pair.1).sum()));
            let mut ranks = Vec::new();
            for row in &found.next {
                let symbol = symbol_of(row.token);
                let rank = expected.iter().position(|pair| pair.0 == symbol).unwrap();
                assert_close(row.probability, expected[rank].1, 1e-9);
                match counts.iter().find(|pair| pair.0 == symbol) {
                    Some(pair) => assert_eq!(row.count, Some(Count::Exact(pair.1))),
                    None => {
                        assert!(row.count.unwrap().most() <= model.settings().threshold(length + 1))
                    }
                }
                ranks.push((-row.probability, rank));
            }
            assert!(ranks.is_sorted());
            let sum: f64 = found.next.iter().map(|row| row.probability).sum();
            if smoothing != Smoothing::StupidBackoff && options.vocab_size.is_none() {
                let is_unseen = smoothing == Smoothing::None && counts.is_empty();
                assert_close(sum, if is_unseen { 0.0 } else { 1.0 }, 1e-9);
            }
            let first = next(&estimator, &typed(history), start, Some(3)).unwrap();
            assert_eq!(first.next, found.next[..found.next.len().min(3)]);
        }
    }
}

#[test]
fn explanations_give_the_counts_of_the_right_n_gram() {
    for (seed, smoothing) in
        (150..175).flat_map(|seed| Smoothing::all().map(move |method| (seed, method)))
    {
        let mut case = Case::new(seed);
        let options = case.choose(smoothing);
        let order = options.order.unwrap().get();
        let reference = &case.reference;
        let estimator = with_options(&case.built.model, &options);
        let units = reference.units(&case.held_out);
        let mut due = units.iter().flat_map(|unit| (2..=unit.len()).map(|end| &unit[..end]));
        explain(&estimator, Input::text(&case.held_out), Run::default(), |step| {
            let text = due.next().unwrap();
            let history = &text[..text.len() - 1];
            let length = match smoothing {
                Smoothing::Fallback => longest_context(reference, history, order),
                Smoothing::None | Smoothing::AddK => history.len().min(order - 1),
                _ => longest(text, order, |ngram| reference.count(ngram) > 0).max(1) - 1,
            };
            let counts = reference.continuations(&history[history.len() - length..]);
            let total: u64 = counts.iter().map(|pair| pair.1).sum();
            assert_eq!((step.order, step.context_count), (length + 1, Some(total)));
            match counts.iter().find(|pair| pair.0 == text[history.len()]) {
                Some(pair) => assert_eq!(step.count, Some(Count::Exact(pair.1))),
                None => {
                    assert!(
                        step.count.unwrap().most()
                            <= case.built.model.settings().threshold(length + 1)
                    )
                }
            }
            Ok(())
        })
        .unwrap();
        assert!(due.next().is_none());
    }
}

#[test]
fn texts_units_tokens_and_strings_get_the_same_scores() {
    let mut scorer = SentenceScorer::default();
    for (seed, smoothing) in
        (120..132).flat_map(|seed| Smoothing::all().map(move |method| (seed, method)))
    {
        let mut case = Case::new(seed);
        let options = case.choose(smoothing);
        let estimator = with_options(&case.built.model, &options);
        let probabilities = |unit: &[Symbol], from: usize| -> Vec<f64> {
            let at = |at: usize| {
                let listed = case.reference.distribution_with(&unit[..at], &options);
                listed.into_iter().find(|pair| pair.0 == unit[at]).unwrap().1
            };
            (from..unit.len()).map(at).collect()
        };
        let log10 = |all: &[f64]| all.iter().map(|p| p.log10()).sum::<f64>();
        let close = |a: f64, b: f64| assert_close(a - 1.0, b - 1.0, 1e-9);
        let units = case.reference.units(&case.held_out);
        let input = || Input::text(&case.held_out);
        let lines: Vec<&str> = case.held_out.lines().collect();
        let expected: Vec<Vec<f64>> = units.iter().map(|unit| probabilities(unit, 1)).collect();

        let total = evaluate(&estimator, input(), Run::default()).unwrap();
        close(total.log10_probability, log10(&expected.concat()));
        assert_eq!(total.tokens as usize, expected.concat().len());
        let unknown = units.iter().flatten().filter(|&symbol| *symbol == Symbol::Unknown);
        assert_eq!(total.unknown as usize, unknown.count());

        let mut due = lines.iter().zip(&expected);
        for_each_unit(&estimator, &case.held_out, |unit| {
            let (line, expected) = due.next().unwrap();
            assert_eq!(unit.text, Some(*line));
            close(unit.evaluation.unwrap().log10_probability, log10(expected));
            let perplexity = scorer.perplexity(&estimator, line);
            assert_eq!(unit.evaluation.unwrap().perplexity.to_bits(), perplexity.to_bits());
            assert_eq!(perplexity.is_nan(), smoothing == Smoothing::StupidBackoff);
        });
        assert!(due.next().is_none());

        let mut due = units.iter().flat_map(|unit| &unit[1..]).zip(expected.concat());
        explain(&estimator, input(), Run::default(), |step| {
            let (symbol, expected) = due.next().unwrap();
            assert_eq!(symbol_of(step.token), *symbol);
            assert_close(step.probability, expected, 1e-9);
            if matches!(smoothing, Smoothing::Fallback | Smoothing::None) && expected > 0.0 {
                assert_close(
                    step.count.unwrap().most() as f64 / step.context_count.unwrap() as f64,
                    expected,
                    1e-9,
                );
            }
            Ok(())
        })
        .unwrap();
        assert!(due.next().is_none());

        for (start, end) in [(true, true), (true, false), (false, true), (false, false)] {
            let markers = Markers { start, end };
            let batch = score_sentences(&estimator, &lines, markers, Run::default()).unwrap();
            for ((unit, line), batched) in units.iter().zip(&lines).zip(batch) {
                let unit = &unit[usize::from(!start)..unit.len() - usize::from(!end)];
                let expected = probabilities(unit, start.into());
                close(batched, log10(&expected));
                assert_eq!(scorer.score(&estimator, line, markers), batched);
                let full = scorer.full_scores(&estimator, line, markers);
                assert_eq!(full.len(), expected.len());
                for ((full, p), symbol) in full.zip(expected).zip(&unit[start.into()..]) {
                    close(full.log10_probability, p.log10());
                    assert_eq!(full.is_unknown, *symbol == Symbol::Unknown);
                }
            }
        }
    }
}

#[test]
fn strings_are_read_as_the_kenlm_module_reads_them() {
    let built = build_text("a b c\n", &spaced(3));
    let estimator = kneser_ney(&built.model);
    let mut scorer = SentenceScorer::default();
    let full = scorer.full_scores(&estimator, " a b\nnew c ", Markers::BOTH);
    assert_eq!(full.map(|score| score.ngram_length).collect::<Vec<_>>(), [2, 3, 1, 1, 2]);
    assert_eq!(scorer.full_scores(&estimator, "", Markers::BOTH).len(), 1);
    assert_eq!(scorer.score(&estimator, "", Markers::NONE), 0.0);
    let known = ["a", "new", "a b", ""].map(|word| has_word(&built.model, word));
    assert_eq!(known, [true, false, false, false]);
}

/// Units far longer than a chunk, short ones, and a chunk's worth of nothing.
fn long_lines() -> String {
    let line = (0..12).map(random_corpus).collect::<String>().replace('\n', " new ");
    let long = line.repeat(900_000 / line.len() + 1);
    format!("{long}\n{}{}w1 w2\n{long}", random_corpus(3), "\n".repeat(600_000))
}

#[test]
fn a_unit_that_spans_chunks_scores_as_one_string_on_any_threads() {
    let text = long_lines();
    let mut scorer = SentenceScorer::default();
    let lines: Vec<&str> = text.lines().filter(|line| !line.is_empty()).collect();
    for (order, smoothing) in [
        (1, Smoothing::KneserNey),
        (2, Smoothing::Mix),
        (6, Smoothing::Mix),
        (6, Smoothing::KneserNey),
    ] {
        let built = build_text(&(0..9).map(random_corpus).collect::<String>(), &spaced(order));
        let estimator = estimator(&built.model, smoothing, order, None);
        let expected = score_sentences(&estimator, &lines, Markers::BOTH, threads(3)).unwrap();
        let totals =
            [1, 2, 5].map(|n| evaluate(&estimator, Input::text(&text), threads(n)).unwrap());
        assert!(totals.iter().all(|total| *total == totals[0]));
        assert_close(totals[0].log10_probability, expected.iter().sum(), 1e-11);

        let mut due = lines.iter().zip(expected);
        for_each_unit(&estimator, &text, |unit| {
            let (line, expected) = due.next().unwrap();
            assert!(unit.text == Some(line.trim()));
            assert_close(unit.evaluation.unwrap().log10_probability, expected, 1e-11);
            assert_eq!(scorer.score(&estimator, line, Markers::BOTH), expected);
        });
        assert!(due.next().is_none());
    }
}

#[test]
fn an_observer_can_stop_a_call_part_of_the_way() {
    struct Impatient(AtomicU64);
    impl Observer for Impatient {
        fn is_cancelled(&self) -> bool {
            self.0.fetch_add(1, Ordering::Relaxed) >= 2
        }
    }
    let built = build_text("w1 w2\n", &spaced(2));
    let run = Run { threads: Some(3), observer: &Impatient(0.into()) };
    let outcome = evaluate(&kneser_ney(&built.model), Input::text(long_lines()), run);
    assert!(matches!(outcome, Err(Error::Cancelled)));
}

#[test]
fn tiny_and_repetitive_corpora_and_long_texts_have_finite_scores() {
    for corpus in ["word".into(), "two words".into(), "the same line\n".repeat(1000)] {
        let built = build_text(&corpus, &spaced(5));
        for smoothing in [Smoothing::KneserNey, Smoothing::Mix] {
            let estimator = estimator(&built.model, smoothing, 5, None);
            for text in [&corpus, "words word new", &"line new the word ".repeat(2500)] {
                let total = evaluate(&estimator, Input::text(text), Run::default()).unwrap();
                assert!(total.log10_probability.is_finite() && total.perplexity.is_finite());
            }
        }
    }
}
