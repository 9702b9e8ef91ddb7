//! The text depends on the model, the options and the seed, and on nothing else.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering};

use ngram_gen::{
    Batch, Detail, Error, Format, Generator, Options, Printer, Workspace, sample_seed,
};
use ngram_testkit::{build_text, spaced};
use serde_json::Value;

use crate::support::{Case, words};

#[test]
fn a_seed_gives_its_sample_again_alone_on_threads_and_with_any_detail() {
    // One workspace serves every model and set of options.
    let mut workspace = Workspace::default();
    let mut compared = 0;
    for seed in 500..560 {
        let mut case = Case::new(seed);
        for round in 0..4 {
            let (mut options, prompts) = (case.options(), [case.prompt(), case.prompt()]);
            options.max_copy =
                options.max_copy.filter(|_| case.built.model.vocabulary().words() > 12);
            options.include = (round == 0 && options.max_copy.is_none())
                .then(|| case.built.model.vocabulary().word(ngram_core::WordId(1)).into());
            let model = &case.built.model;
            let batch = Batch { samples: 60, seed, threads: Some(3) };
            let Ok(together) = Generator::new(model, &options).unwrap().samples(&prompts, batch)
            else {
                continue;
            };
            let plain = Options { detail: Detail::Text, ..options.clone() };
            let generator = Generator::new(model, &plain).unwrap();
            assert_eq!(together.len(), 120);
            for (number, sample) in together.iter().enumerate() {
                assert_eq!(sample.seed, sample_seed(seed, number as u64));
                let alone =
                    generator.sample(&prompts[number / 60], sample.seed, &mut workspace).unwrap();
                assert_eq!(alone.text, sample.text, "{options:?}");
            }
            compared += 1;
        }
    }
    assert!(compared > 200, "only {compared} runs");
}

/// A long run unpacks the model's levels, and a short one does not.
#[test]
fn late_samples_of_a_long_run_are_those_of_a_fresh_start() {
    for seed in 600..660 {
        let mut case = Case::new(seed);
        let options =
            Options { length: Some(12), max_length: None, detail: Detail::Text, ..case.options() };
        let generator = Generator::new(&case.built.model, &options).unwrap();
        let Ok(drawn) = generator.samples(&[""], Batch { samples: 4000, seed, threads: Some(1) })
        else {
            assert!(options.max_copy.is_some() || case.built.model.settings().is_pruned());
            continue;
        };
        for sample in &drawn[3950..] {
            let fresh = generator.sample("", sample.seed, &mut Workspace::default()).unwrap();
            assert_eq!(&fresh, sample, "{options:?}");
        }
    }
}

/// Samples made one by one unpack the levels in a way of their own.
#[test]
fn many_samples_in_one_workspace_are_those_of_a_batch() {
    for seed in 660..690 {
        let mut case = Case::new(seed);
        let options = Options {
            length: Some(40),
            max_length: None,
            max_copy: None,
            detail: Detail::Text,
            ..case.options()
        };
        // Each has a generator of its own, since a generator shares what it has unpacked.
        let generator = || Generator::new(&case.built.model, &options).unwrap();
        let batch = Batch { samples: 1000, seed, threads: Some(1) };
        let mut workspace = Workspace::default();
        for sample in generator().samples(&[""], batch).unwrap() {
            let alone = generator().sample("", sample.seed, &mut workspace).unwrap();
            assert_eq!(alone, sample, "{options:?}");
        }
    }
}

#[test]
fn a_long_sample_drawn_in_lanes_is_the_one_drawn_step_by_step() {
    for seed in 700..760 {
        let mut case = Case::new(seed);
        let limits = Options {
            length: Some(6000 + seed),
            max_length: None,
            min_length: None,
            ..case.options()
        };
        let [plain, explained] = [Detail::Text, Detail::Probability].map(|detail| {
            let options = Options { detail, max_copy: None, ..limits.clone() };
            let generator = Generator::new(&case.built.model, &options).unwrap();
            generator.sample("w1", seed, &mut Workspace::default()).unwrap()
        });
        assert!(plain.tokens == explained.tokens && plain.text == explained.text, "{limits:?}");
    }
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
        Options { length: Some(20_000), detail: Detail::Steps, ..Options::default() },
        Options {
            min_length: Some(20_000),
            max_length: Some(30_000),
            detail: Detail::Steps,
            ..Options::default()
        },
        Options { length: Some(300_000), ..Options::default() },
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

#[test]
fn endless_work_can_be_cancelled() {
    let built = build_text("a b a c\n", &spaced(2));
    let options = Options { length: Some(u64::MAX), ..Options::default() };
    let asked = AtomicU32::new(0);
    let cancelled = || asked.fetch_add(1, Ordering::Relaxed) > 5;
    let generator = Generator::new(&built.model, &options).unwrap().cancel_when(&cancelled);
    assert!(matches!(generator.sample("", 1, &mut Workspace::default()), Err(Error::Cancelled)));
    asked.store(0, Ordering::Relaxed);
    let batch = Batch { samples: u64::MAX, seed: 1, threads: Some(2) };
    assert!(matches!(generator.samples(&[""], batch), Err(Error::Cancelled)));
}
