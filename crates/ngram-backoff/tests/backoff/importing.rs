//! From ARPA to a stored model: nothing is lost, and scores follow the back-off rule.

use std::io::Cursor;

use ngram_backoff::{AnyModel, Error, Kind, StoreOptions, convert};
use ngram_core::{LanguageModel, Order, Smoothing, SmoothingOptions};
use rand::RngExt;

use crate::reference::{Reference, ngram, units};
use crate::support::*;

fn converted(arpa: &str, options: &StoreOptions) -> Result<Vec<u8>, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.arpa");
    std::fs::write(&path, arpa).unwrap();
    let mut image = Cursor::new(Vec::new());
    convert(&path, &mut image, options, &())?;
    Ok(image.into_inner())
}

/// Enough n-grams for many chunks, pages and buckets. The numbers are random.
fn large_model(words: u32, order: usize) -> Reference {
    let mut random = random(7);
    let mut word = || format!("w{}", f64::from(words).powf(random.random()) as u32);
    let text: Vec<String> = (0..40_000).map(|_| word()).collect();
    let mut random = crate::support::random(8);
    let mut model = Reference::train("w1", 1);
    model.order = order;
    for window in (1..=order).flat_map(|length| text.windows(length)) {
        let backoff =
            if window.len() < order { random.random_range(-20..3) as f32 / 16.0 } else { 0.0 };
        model.ngrams.insert(window.to_vec(), (random.random_range(-7.0..-0.01), backoff));
    }
    model
}

#[test]
fn any_model_keeps_its_ngrams_and_scores_by_the_rule() {
    for seed in 0..60 {
        let (mut reference, text) =
            random_model(seed, [1, 2, 3, 4, 5, 9, 16, 32][seed as usize % 8]);
        if seed % 3 > 0 {
            reference = with_holes(reference, seed);
        }
        let model = open(&reference);
        assert_eq!(model.kind(), Kind::Arpa);
        assert_eq!(model.ngrams().iter().sum::<u64>(), reference.ngrams.len() as u64);
        if reference.order < 10 {
            assert_eq!(listed(&model), reference);
        }
        assert_scores_as(&model, &reference, &text);
        let units = units(&text);
        let expected = units.iter().flat_map(|unit| {
            (0..unit.len()).map(|end| reference.score(&unit[..end], &unit[end]).1)
        });
        assert!(
            scores(&probabilities(&model), &text)
                .iter()
                .map(|score| usize::from(score.matched))
                .eq(expected)
        );
        distribution_sums(&probabilities(&model), &text);
    }
}

/// The least memory that an import takes, of which a tenth is for pages.
const TIGHT_MEMORY: u64 = 41 << 20;

#[test]
fn no_byte_depends_on_line_order_threads_or_memory() {
    for reference in [large_model(3000, 3), with_holes(large_model(50, 4), 1)] {
        let ample = options(|options| options.threads = Some(3));
        let tight = options(|options| options.memory = Some(TIGHT_MEMORY));
        let image = converted(&reference.arpa(1), &ample).unwrap();
        assert!(image == converted(&reference.arpa(2), &tight).unwrap());
        let model = AnyModel::from_bytes(image.clone()).unwrap();
        assert_eq!(model.kind(), Kind::Stored);
        assert!(listed(&model) == reference);
        assert!(image == stored_bytes(&model, &StoreOptions::default()).unwrap());
    }
}

#[test]
fn what_does_not_fit_in_memory_goes_through_temporary_files() {
    const WORDS: u32 = 700;
    let mut arpa = format!("\\data\\\nngram 1={WORDS}\nngram 2={}\n\\1-grams:\n", WORDS * WORDS);
    arpa.extend((0..WORDS).map(|word| format!("-3 w{word}\n")));
    arpa.push_str("\\2-grams:\n");
    arpa.extend(
        (0..WORDS * WORDS).map(|pair| format!("-1.{pair} w{} w{}\n", pair % WORDS, pair / WORDS)),
    );
    arpa.push_str("\\end\\\n");
    let folder = tempfile::tempdir().unwrap();
    let mut tight = options(|options| options.memory = Some(TIGHT_MEMORY));
    tight.temp_dir = Some(folder.path().into());
    assert!(
        converted(&arpa, &tight).unwrap() == converted(&arpa, &StoreOptions::default()).unwrap()
    );
    tight.temp_dir = Some(folder.path().join("missing"));
    assert!(matches!(converted(&arpa, &tight), Err(Error::Temporary { .. })));
}

#[test]
fn the_bound_that_a_refusal_names_is_enough() {
    let arpa = random_model(3, 3).0.arpa(0);
    let within = |memory| converted(&arpa, &options(|options| options.memory = Some(memory)));
    let Err(Error::Memory { enough, .. }) = within(1 << 20) else { panic!("1 MiB is too little") };
    within(enough).unwrap();
}

#[test]
fn numbers_are_read_as_the_standard_library_reads_them() {
    let mut random = random(5);
    let mut texts: Vec<String> = (0..30_000)
        .map(|index| format!("{:.*}", index % 16, -(10f64.powf(random.random_range(-3.0..1.3)))))
        .collect();
    // Halfway between two f32, and a hair to either side of that.
    texts.extend(
        [
            "-8.0000004768372",
            "-8.0000004768371",
            "-1.0000000596046",
            "-1.",
            "-.5",
            "-1e-7",
            "-2E+1",
        ]
        .map(String::from),
    );
    let rows: String =
        texts.iter().zip(0..).map(|(text, word)| format!("{text} w{word}\n")).collect();
    let model =
        AnyModel::from_bytes(format!("\\data\\\nngram 1=1\n\\1-grams:\n{rows}\\end\\\n")).unwrap();
    let read = listed(&model).ngrams;
    for (text, word) in texts.iter().zip(0..) {
        assert_eq!(read[&ngram(&format!("w{word}"))].0, text.parse::<f32>().unwrap(), "{text}");
    }
}

#[test]
fn quantising_keeps_the_ngrams_and_errs_less_with_more_bits() {
    let mut reference = with_holes(large_model(300, 3), 2);
    reference.ngrams.insert(ngram("w1 w1"), (-99.0, 0.0));
    let arpa = reference.arpa(0);
    let mut last_size = 0;
    for (bits, most_error) in [(2, 4.0), (4, 0.35), (8, 0.02), (16, 0.002)] {
        let image = converted(&arpa, &options(|options| options.quantize = Some(bits))).unwrap();
        assert!(image.len() > last_size);
        last_size = image.len();
        let quantized = listed(&AnyModel::from_bytes(image).unwrap()).ngrams;
        assert!(quantized.keys().eq(reference.ngrams.keys()));
        for ((words, exact), near) in reference.ngrams.iter().zip(quantized.values()) {
            let is_exact = words.len() == 1 || exact.0 == -99.0;
            assert!(
                (exact.0 - near.0).abs() <= if is_exact { 0.0 } else { most_error },
                "{bits}: {exact:?} {near:?}"
            );
            // There are only 23 back-off weights, which 8 bits hold exactly.
            assert!(exact.1 == near.1 || (bits < 8 && exact.1 != 0.0));
        }
    }
    let refusal = converted(&arpa, &options(|options| options.quantize = Some(17))).unwrap_err();
    assert!(refusal.is_usage() && refusal.to_string().contains("2 to 16"));
}

#[test]
fn a_lower_order_leaves_the_longer_ngrams_out() {
    let (mut reference, text) = random_model(4, 4);
    let model = open(&reference);
    let mut smoothing = SmoothingOptions::default();
    for order in [3, 1] {
        smoothing.order = Order::new(order);
        reference.order = order;
        let lower = model.language_model(&smoothing).unwrap();
        assert_scores(&lower, &text, |history, word| reference.score(history, word).0);
    }
    smoothing.order = Order::new(5);
    assert!(model.language_model(&smoothing).unwrap_err().is_usage());
}

#[test]
fn states_forget_what_cannot_change_a_score() {
    let model = probabilities(&open(&Reference::train("a b c\nd b e", 3)));
    let state = |text: &str| {
        let ids = ids(&model, text);
        model.state_after(&ids[..ids.len() - 1])
    };
    assert_eq!(state("c c b"), state("e b"));
    assert_ne!(state("a b"), state("d b"));
    assert_eq!(state("a unseen"), model.empty());
}

#[test]
fn jobs_that_need_counts_are_refused_with_the_reason() {
    let model = open(&random_model(1, 2).0);
    let refusal = model.counts("top").unwrap_err();
    assert!(refusal.is_usage());
    assert!(refusal.to_string().starts_with("top needs counts, and the model is an ARPA file"));
    let refusal = model.language_model(&Smoothing::WittenBell.into()).unwrap_err();
    assert!(matches!(refusal, Error::NeedsCounts { kind: Kind::Arpa, .. }));
}

#[test]
fn a_long_text_scores_as_its_steps_do_whatever_the_scratch_has_served() {
    let mut scratch = Default::default();
    for seed in 0..12 {
        let (reference, text) = random_model(seed, 2 + seed as usize % 4);
        let whole = open(&with_holes(reference, seed));
        for order in (1..=whole.order().get()).rev() {
            let mut smoothing = SmoothingOptions::default();
            smoothing.order = Order::new(order);
            let model = whole.language_model(&smoothing).unwrap();
            // Enough for the cache of pairs to be made.
            let ids: Vec<_> = ids(&model, &text).into_iter().cycle().take(5000).collect();
            let mut state = model.empty();
            model.score_each(&mut scratch, &ids, |id, score| {
                let expected;
                (expected, state) = model.step(&state, id);
                assert_eq!(score, expected, "seed {seed}, order {order}");
            });
        }
    }
}
