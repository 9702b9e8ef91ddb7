//! Each step's probability, and how often samples come, against the plain definition.

use std::collections::HashMap;

use ngram_core::{Smoothing, WordId};
use ngram_gen::{Detail, Options, Sample};
use ngram_testkit::{Symbol, build_text, random_corpus, spaced};

use crate::support::{Case, crossing_lines, methods, plain, samples, samples_if_any};

/// A text so far, as the reference follows it.
struct Walk<'a> {
    case: &'a Case,
    options: &'a Options,
    unit: Vec<Symbol>,
    generated: Vec<Symbol>,
}

impl Walk<'_> {
    fn order(&self) -> usize {
        self.options.order.unwrap_or(self.case.built.model.order()).get()
    }

    fn context(&self, length: usize) -> &[Symbol] {
        &self.unit[self.unit.len().saturating_sub(length)..]
    }

    fn is_barred(&self, symbol: &Symbol) -> bool {
        let generated = self.generated.len();
        match symbol {
            Symbol::End => {
                self.unit.len() == 1 || (generated as u64) < self.options.min_length.unwrap_or(0)
            }
            Symbol::Word(_) => self.options.max_copy.is_some_and(|run| {
                generated >= run
                    && self.case.reference.count(
                        &[&self.generated[generated - run..], std::slice::from_ref(symbol)]
                            .concat(),
                    ) > 0
            }),
            _ => true,
        }
    }

    /// In tie order.
    fn allowed(&self) -> Vec<(Symbol, f64)> {
        let (reference, options) = (&self.case.reference, self.options);
        let mut listed = reference.distribution(
            &self.unit,
            options.smoothing.unwrap_or_default(),
            self.order(),
            options.weights.as_deref(),
        );
        let is_long_enough = self.generated.len() as u64 >= options.min_length.unwrap_or(0);
        if is_long_enough && listed.iter().all(|(_, probability)| *probability == 0.0) {
            return Vec::new();
        }
        for length in (0..self.order()).rev() {
            listed.retain(|(symbol, probability)| *probability > 0.0 && !self.is_barred(symbol));
            if !listed.is_empty() {
                break;
            }
            let continuations = reference.continuations(self.context(length));
            listed.extend(continuations.into_iter().map(|(symbol, count)| (symbol, count as f64)));
        }
        listed.retain(|(symbol, _)| !self.is_barred(symbol));
        listed
    }

    fn distribution(&self) -> Vec<(Symbol, f64)> {
        let mut listed = self.allowed();
        listed.sort_by_key(|(_, probability)| (-probability.ln() * 1e9).round() as i64);
        let top = listed.first().map_or(1.0, |first| first.1);
        match self.options.temperature.unwrap_or(1.0) {
            0.0 => listed.truncate(1),
            temperature => {
                listed.iter_mut().for_each(|(_, p)| *p = (*p / top).powf(1.0 / temperature))
            }
        }
        listed.truncate(self.options.top_k.map_or(usize::MAX, |k| k as usize));
        let total = |listed: &[(Symbol, f64)]| listed.iter().map(|pair| pair.1).sum::<f64>();
        if let Some(share) = self.options.top_p.filter(|&share| share < 1.0) {
            let wanted = share * total(&listed) * (1.0 - 1e-10);
            listed.truncate(
                (1..listed.len())
                    .find(|&kept| total(&listed[..kept]) >= wanted)
                    .unwrap_or(usize::MAX),
            );
        }
        let total = total(&listed);
        listed.into_iter().map(|(symbol, weight)| (symbol, weight / total)).collect()
    }
}

/// Follows a sample with the reference, and checks all that it reports.
pub fn check_steps(case: &Case, options: &Options, prompt: &str, sample: &Sample) {
    let (model, reference) = (&case.built.model, &case.reference);
    let typed = prompt.split_whitespace().map(|word| reference.symbol(word));
    let mut walk = Walk {
        case,
        options,
        unit: [Symbol::Start].into_iter().chain(typed).collect(),
        generated: Vec::new(),
    };
    let mut log10_probability = 0.0;
    for step in &sample.steps {
        let symbol = Symbol::of(model, step.token);
        let about =
            || format!("{symbol:?} after {:?} in {:?} with {options:?}", walk.unit, sample.text);
        let expected = walk
            .distribution()
            .into_iter()
            .find(|pair| pair.0 == symbol)
            .map_or(0.0, |pair| pair.1);
        assert!(expected > 0.0 || options.include.is_some(), "barred or cut: {}", about());
        let difference = (step.probability - expected).abs();
        assert!(
            difference <= 1e-6 * expected + 1e-200,
            "{} for {expected}: {}",
            step.probability,
            about()
        );
        let count = |length| {
            reference.count(&[walk.context(length), std::slice::from_ref(&symbol)].concat())
        };
        let length =
            (0..walk.order().min(walk.unit.len() + 1)).rfind(|&length| count(length) > 0).unwrap();
        let context_count =
            reference.continuations(walk.context(length)).iter().map(|pair| pair.1).sum();
        assert_eq!(
            (step.order, step.count, step.context_count),
            (length + 1, Some(count(length)), Some(context_count)),
            "{}",
            about()
        );
        log10_probability += step.probability.log10();
        if symbol == Symbol::End {
            walk.unit = vec![Symbol::Start];
        } else {
            walk.unit.push(symbol.clone());
            walk.generated.push(symbol);
        }
    }
    let reported = sample.log10_probability.unwrap();
    assert!(reported == log10_probability || (reported - log10_probability).abs() < 1e-9);
    let tokens: Vec<WordId> = walk.generated.iter().map(|symbol| symbol.id(model)).collect();
    assert_eq!(sample.tokens, tokens);
    let has_ended = options.length.is_none() && walk.unit.len() == 1;
    let is_full = options.length.or(options.max_length) == Some(tokens.len() as u64);
    let is_stuck = options.smoothing == Some(Smoothing::None) && walk.allowed().is_empty();
    assert!(has_ended || is_full || is_stuck, "{:?} stops early with {options:?}", sample.text);
}

#[test]
fn every_step_has_the_reference_probability_order_and_counts() {
    let mut checked = 0;
    for seed in 0..70 {
        let mut case = Case::new(seed);
        for _ in 0..12 {
            let (options, prompt) = (case.options(), case.prompt());
            if case.built.model.vocabulary().words() < 3 && options.max_copy.is_some() {
                continue;
            }
            for sample in samples_if_any(&case.built.model, &options, &prompt, 3) {
                check_steps(&case, &options, &prompt, &sample);
                checked += 1;
            }
        }
    }
    assert!(checked > 1700, "only {checked} samples");
}

/// How many standard deviations the chi-square of the samples, by their reported probabilities, is
/// above its mean (Wilson and Hilferty's approximation). Rare and missing samples share one cell.
fn surprise(samples: &[Sample]) -> f64 {
    let total = samples.len() as f64;
    let mut cells: HashMap<Vec<WordId>, (f64, f64)> = HashMap::new();
    for sample in samples {
        let expected = total * 10f64.powf(sample.log10_probability.unwrap());
        let steps = sample.steps.iter().map(|step| step.token).collect();
        cells.entry(steps).or_insert((0.0, expected)).0 += 1.0;
    }
    let mut cells: Vec<(f64, f64)> = cells.into_values().filter(|cell| cell.1 >= 10.0).collect();
    cells.push(cells.iter().fold((total, total), |rest, cell| (rest.0 - cell.0, rest.1 - cell.1)));
    let chi_square: f64 =
        cells.iter().map(|(seen, expected)| (seen - expected).powi(2) / expected.max(10.0)).sum();
    let freedom = (cells.len() - 1).max(1) as f64;
    let variance = 2.0 / (9.0 * freedom);
    ((chi_square / freedom).cbrt() - (1.0 - variance)) / variance.sqrt()
}

/// The test above ties reported probabilities to the reference; this ties the draws to them.
#[test]
fn samples_come_as_often_as_their_probabilities_say() {
    let mut checked = 0;
    for seed in 200..242 {
        let mut case = Case::new(seed);
        for round in 0..6 {
            let (mut options, prompt) = (case.options(), case.prompt());
            if round == 0 {
                options = Options {
                    smoothing: Some(methods()[seed as usize % methods().len()]),
                    detail: Detail::Steps,
                    ..Options::default()
                };
            }
            // With few words a copy limit can reach a dead end, and starting again shifts the odds.
            options.max_copy =
                options.max_copy.filter(|_| case.built.model.vocabulary().words() > 12);
            let tokens = options.max_copy.map_or(1 + round % 2, |run| run as u64 + 1);
            options.length = options.length.map(|_| tokens);
            options.max_length = Some(tokens);
            options.min_length = options.min_length.map(|least| least.min(tokens));
            let samples = samples_if_any(&case.built.model, &options, &prompt, 4000);
            checked += usize::from(!samples.is_empty());
            let surprise = surprise(&samples);
            assert!(
                surprise < 4.5,
                "{surprise} for corpus {seed} after {prompt:?} with {options:?}"
            );
        }
    }
    assert!(checked > 200, "only {checked} runs");
}

/// One step after a long prompt, in a vocabulary large enough for contexts of all sizes.
#[test]
fn shaped_smoothing_draws_each_token_as_often_as_its_probability_says() {
    let text = crossing_lines("w", 300, 3) + &(0..6).map(random_corpus).collect::<String>();
    let built = build_text(&text, &spaced(4));
    let prompts: Vec<String> = text
        .lines()
        .step_by(90)
        .map(|line| line.split(' ').take(4).collect::<Vec<_>>().join(" "))
        .collect();
    let shapes = [
        (Some(0.5), None, None),
        (Some(1.6), None, None),
        (None, Some(7), None),
        (Some(0.7), Some(40), None),
        (None, None, Some(0.6)),
        (None, None, Some(0.9)),
        (Some(1.3), None, Some(0.8)),
    ];
    for smoothing in [Smoothing::KneserNey, Smoothing::Mix] {
        for (temperature, top_k, top_p) in shapes {
            let shaped =
                Options { smoothing: Some(smoothing), temperature, top_k, top_p, ..plain() };
            let options = Options { max_length: Some(1), detail: Detail::Steps, ..shaped };
            for prompt in prompts.iter().map(String::as_str).take(4).chain(["", "w1"]) {
                let drawn = samples(&built.model, &options, prompt, 2000);
                assert!(drawn.iter().all(|sample| sample.steps[0].probability > 0.0));
                assert!(surprise(&drawn) < 4.5, "after {prompt:?} with {options:?}");
            }
        }
    }
}

#[test]
fn the_chi_square_notices_draws_from_another_distribution() {
    let built = build_text(&"a\na\na\nb\nb\nc\n".repeat(5), &spaced(2));
    let options = Options { detail: Detail::Steps, ..plain() };
    let mut drawn = samples(&built.model, &options, "", 6000);
    assert!(surprise(&drawn) < 4.5);
    let first = drawn[0].clone();
    drawn[..600].fill(first);
    assert!(surprise(&drawn) > 4.5);
}

#[test]
fn a_mix_with_nothing_left_falls_back() {
    let built = build_text("a b\nc c c\n", &spaced(2));
    let options = Options {
        smoothing: Some(Smoothing::Mix),
        weights: Some(vec![0.0, 0.0, 1.0]),
        min_length: Some(1),
        max_length: Some(1),
        detail: Detail::Steps,
        ..Options::default()
    };
    for sample in samples(&built.model, &options, "a b", 30) {
        let expected = if sample.text == "a b c" { 0.6 } else { 0.2 };
        assert!((sample.steps[0].probability - expected).abs() < 1e-12, "{sample:?}");
    }
}
