//! Models cut to a number of n-grams, a size or an order.

use ngram_backoff::{AnyModel, Error, cross_entropies};
use ngram_core::{LanguageModel, Lexicon, Order, WordId};
use ngram_testkit::{build_text, spaced};

use crate::support::*;

fn sample_model(order: usize) -> AnyModel {
    (&build_text(&sample_lines(0..1000), &spaced(order)).model).into()
}

fn pruned(model: &AnyModel, ngrams: u64) -> AnyModel {
    stored(model, &options(|options| options.max_ngrams = Some(ngrams)))
}

#[test]
fn a_pruned_model_has_the_number_asked_for_and_sums_to_one() {
    for seed in 0..24 {
        let (reference, text) = random_model(seed, 2 + seed as usize % 5);
        let whole = stored(
            &open(&reference),
            &options(|options| options.quantize = (seed % 4 == 0).then_some(4)),
        );
        let unigrams = whole.ngrams()[0];
        let longer = reference.ngrams.len() as u64 - unigrams;
        for ngrams in [0, longer / 5, longer - 1].map(|longer| unigrams + longer) {
            let model = pruned(&whole, ngrams);
            assert_eq!(model.ngrams().iter().sum::<u64>(), ngrams);
            assert!(listed(&model).ngrams.keys().all(|words| reference.ngrams.contains_key(words)));
            assert_sums_to_one(&model, &text);
        }
        assert_eq!(pruned(&whole, unigrams + longer).ngrams(), whole.ngrams());
        assert!(
            stored_bytes(&whole, &options(|options| options.max_ngrams = Some(unigrams - 1)))
                .unwrap_err()
                .is_usage()
        );
    }
}

#[test]
fn a_model_with_holes_can_be_pruned() {
    let (reference, text) = random_model(4, 4);
    let whole = open(&with_holes(reference, 1));
    assert_sums_to_one(&pruned(&whole, whole.ngrams()[0] + 3), &text);
}

#[test]
fn more_ngrams_are_better_and_pruning_beats_cut_offs() {
    let text = sample_lines(0..1000);
    let whole = sample_model(3);
    let cut_off = AnyModel::from(&build_text(&text, &spaced(3).with_prune([0, 1])).model);
    // The unknown word is an n-gram of a stored model.
    let ngrams = cut_off.ngrams().iter().sum::<u64>() + 1;
    let perplexities = [ngrams - 200, ngrams, ngrams + 1000]
        .map(|ngrams| perplexity(&pruned(&whole, ngrams), &text));
    assert!(perplexities.is_sorted_by(|one, other| one > other), "{perplexities:?}");
    assert!(perplexities[1] < perplexity(&cut_off, &text), "{perplexities:?}");
}

#[test]
fn a_lower_order_is_fitted_again() {
    let text = sample_lines(0..1000);
    let whole = stored(&sample_model(4), &options(|_| {}));
    let mut truncated = listed(&whole);
    truncated.order = 1;
    truncated.ngrams.retain(|words, _| words.len() == 1);
    for order in [1, 2] {
        let lower = stored(&whole, &options(|options| options.order = Order::new(order)));
        assert_eq!(lower.ngrams(), whole.ngrams()[..order]);
        assert_sums_to_one(&lower, &text);
        assert!(perplexity(&lower, &text) < perplexity(&open(&truncated), &text));
    }
}

#[test]
fn a_size_is_met_from_just_below() {
    let whole = sample_model(3);
    let within = |size, quantize| {
        let options = options(|options| {
            options.max_size = Some(size);
            options.quantize = quantize;
        });
        stored_bytes(&whole, &options).map(|image| image.len() as u64)
    };
    let lossless = stored_bytes(&whole, &options(|_| {})).unwrap().len() as u64;
    assert_eq!(within(lossless, None).unwrap(), lossless);
    for (percent, quantize) in [(64, None), (66, None), (62, Some(6))] {
        let limit = lossless * percent / 100;
        let size = within(limit, quantize).unwrap();
        assert!(size <= limit && size >= limit * 95 / 100, "{size} of {limit}");
    }
    assert!(within(1000, None).unwrap_err().to_string().contains("which the unigrams take"));
}

#[test]
fn pruning_is_refused_if_it_does_not_fit_in_memory() {
    let whole = sample_model(3);
    let within = |memory| {
        let options = options(|options| {
            options.max_ngrams = Some(3000);
            options.memory = Some(memory);
        });
        stored_bytes(&whole, &options)
    };
    let Err(Error::Memory { enough, .. }) = within(40 << 20) else { panic!("it fitted") };
    within(enough).unwrap();
}

#[test]
fn a_cross_entropy_is_the_mean_loss_on_the_whole_models_text() {
    let text = sample_lines(0..25);
    let whole = AnyModel::from(&build_text(&text, &spaced(2)).model);
    let cut_off = AnyModel::from(&build_text(&text, &spaced(2).with_prune([0, 1])).model);
    let listing = |model: &AnyModel| {
        let model = probabilities(model);
        let after = |id: WordId| {
            let mut listed = Vec::new();
            let context = if id == WordId::END { model.start() } else { id };
            model.distribution(&model.state_after(&[context]), &mut listed);
            listed.iter().map(|entry| entry.1).collect()
        };
        model.predicted_ids().map(after).collect::<Vec<Vec<f64>>>()
    };
    let rows = listing(&whole);
    let mut shares = rows[0].clone();
    for _ in 0..30 {
        let share =
            |next: usize| rows.iter().zip(&shares).map(|(row, share)| share * row[next]).sum();
        shares = (0..rows.len()).map(share).collect();
    }
    let smaller = [pruned(&whole, whole.ngrams()[0] + 40), cut_off, whole.clone()];
    let found = cross_entropies(&whole, &smaller, &options(|_| {}), &()).unwrap();
    for (model, found) in smaller.iter().zip(found) {
        let mut expected = 0.0;
        for ((row, own), share) in rows.iter().zip(listing(model)).zip(&shares) {
            expected -=
                share * row.iter().zip(own).map(|(whole, own)| whole * own.log10()).sum::<f64>();
        }
        assert!((found - expected).abs() < 2e-3, "{found} is not {expected}");
    }
    assert!(cross_entropies(&smaller[0], &[whole], &options(|_| {}), &()).is_err());
}
