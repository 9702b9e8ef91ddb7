//! The text depends on the model, the options and the seed, and on nothing else.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering};

use ngram_core::{Observer, Stage};
use ngram_gen::{
    Batch, Detail, Error, Format, Generator, Options, Printer, Workspace, sample_seed,
};
use ngram_testkit::{build_text, spaced};
use serde_json::Value;

use crate::support::{Case, plain, words};

#[test]
fn a_seed_gives_its_sample_again_alone_on_threads_and_with_any_detail() {
    // One workspace serves every model and set of options.
    let mut workspace = Workspace::default();
    let mut compared = 0;
    for seed in 500..535 {
        let mut case = Case::new(seed);
        for round in 0..4 {
            let (mut options, prompts) = (case.options(), [case.prompt(), case.prompt()]);
            options.max_copy =
                options.max_copy.filter(|_| case.built.model.vocabulary().words() > 12);
            options.include = (round == 0 && options.max_copy.is_none())
                .then(|| case.built.model.vocabulary().word(ngram_core::WordId(1)).into());
            if round == 1 {
                // The default, new text.
                options = Options { smoothing: None, weights: None, max_copy: None, ..options };
            }
            let model = &case.built.model;
            let samples = if round == 1 { 6 } else { 40 };
            let batch = Batch { samples, seed, threads: Some(3) };
            let Ok(together) = Generator::new(model, &options).unwrap().samples(&prompts, batch)
            else {
                continue;
            };
            let text_only = Options { detail: Detail::Text, ..options.clone() };
            let generator = Generator::new(model, &text_only).unwrap();
            assert_eq!(together.len() as u64, 2 * samples);
            for (number, sample) in together.iter().enumerate() {
                assert_eq!(sample.seed, sample_seed(seed, number as u64));
                let alone = generator
                    .sample(&prompts[number / samples as usize], sample.seed, &mut workspace)
                    .unwrap();
                assert_eq!(alone.text, sample.text, "{options:?}");
            }
            compared += 1;
        }
    }
    assert!(compared > 110, "only {compared} runs");
}

/// Notes how often a level is decoded.
#[derive(Default)]
struct Decodings(AtomicU32);

impl Observer for Decodings {
    fn stage(&self, stage: Stage, _: Option<u64>) {
        self.0.fetch_add(u32::from(stage == Stage::Decoding), Ordering::Relaxed);
    }
}

#[test]
fn samples_from_decoded_levels_and_full_caches_are_those_of_a_fresh_start() {
    let mut decoded = 0;
    for seed in 600..625 {
        let mut case = Case::new(seed);
        let mut generator = Generator::new(&case.built.model, &plain()).unwrap();
        // Each set of options finds what those before it left in the caches.
        for _ in 0..3 {
            let options =
                Options { length: Some(12), max_length: None, max_copy: None, ..case.options() };
            generator = generator.with_options(&options).unwrap();
            let batch = Batch { samples: 500, seed, threads: Some(1) };
            let decodings = Decodings::default();
            let drawn = generator.samples_with(&[""], batch, &decodings).unwrap();
            decoded += decodings.0.into_inner();
            let fresh = Generator::new(&case.built.model, &options).unwrap();
            for sample in &drawn[480..] {
                let alone = fresh.sample("", sample.seed, &mut Workspace::default()).unwrap();
                assert_eq!(&alone, sample, "{options:?}");
            }
        }
    }
    assert!(decoded > 20, "only {decoded} levels were decoded");
}

#[test]
fn neighbouring_seeds_share_no_samples() {
    let seeds: HashSet<u64> =
        (0..100).flat_map(|seed| (0..100).map(move |number| sample_seed(seed, number))).collect();
    assert_eq!(seeds.len(), 10_000);
    assert!(seeds.iter().all(|&seed| seed < 1 << 53));
    assert_eq!(sample_seed(u64::MAX, 0), u64::MAX);
}

#[test]
fn a_sample_too_long_to_hold_is_printed_as_it_would_be_whole() {
    let built = build_text("a b a c\nb a \"\na a b\n", &spaced(2));
    let streamed = [
        Options { length: Some(20_000), detail: Detail::Steps, ..plain() },
        Options {
            min_length: Some(20_000),
            max_length: Some(30_000),
            detail: Detail::Steps,
            ..plain()
        },
        Options { length: Some(140_000), ..plain() },
        Options { length: Some(20_000), detail: Detail::Probability, ..Options::default() },
    ];
    for options in streamed {
        let generator = Generator::new(&built.model, &options).unwrap();
        let (batch, mut out) = (Batch { samples: 2, seed: 3, threads: Some(2) }, Vec::new());
        Printer::new(&generator, batch, Format::Json).print(&["b"], &mut out).unwrap();
        let lines: Vec<Value> =
            String::from_utf8(out).unwrap().lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(lines.len(), 2);
        for (line, sample) in lines.iter().zip(generator.samples(&["b"], batch).unwrap()) {
            assert!(
                line["text"] == sample.text
                    && line["tokens"] == Value::from(words(&built.model, &sample))
            );
            assert_eq!(line["steps"].as_array().map_or(0, Vec::len), sample.steps.len());
            let printed = line["log10_probability"].as_f64().unwrap_or(0.0);
            assert!((printed - sample.log10_probability.unwrap_or(0.0)).abs() < 1e-6);
        }
    }
}

/// Cancels when it has been asked a few times.
#[derive(Default)]
struct Impatient(AtomicU32);

impl Observer for Impatient {
    fn is_cancelled(&self) -> bool {
        self.0.fetch_add(1, Ordering::Relaxed) > 5
    }
}

#[test]
fn endless_work_can_be_cancelled() {
    let built = build_text("a b a c\n", &spaced(2));
    let options = Options { length: Some(u64::MAX), ..plain() };
    let generator = Generator::new(&built.model, &options).unwrap();
    let alone = generator.sample_with("", 1, &mut Workspace::default(), &Impatient::default());
    assert!(matches!(alone, Err(Error::Cancelled)));
    let batch = Batch { samples: u64::MAX, seed: 1, threads: Some(2) };
    let many = generator.samples_with(&[""], batch, &Impatient::default());
    assert!(matches!(many, Err(Error::Cancelled)));
}
