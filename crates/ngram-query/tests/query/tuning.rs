//! Tuned weights are the best ones.

use ngram_core::{Order, Smoothing};
use ngram_query::{Input, Run, evaluate, tune};

use crate::support::{Case, assert_close, estimator};

#[test]
fn no_nearby_weights_do_better() {
    for seed in 0..40 {
        let mut case = Case::new(seed);
        let order = case.choose(Smoothing::Mix).order.unwrap().get();
        let model = &case.built.model;
        let input = || Input::text(&case.held_out);
        let tuned = tune(model, input(), Order::new(order), Run::default()).unwrap();
        let perplexity = |weights: &[f64]| {
            let estimator = estimator(model, Smoothing::Mix, order, Some(weights));
            evaluate(&estimator, input(), Run::default()).unwrap().perplexity
        };
        assert_close(tuned.weights.iter().sum(), 1.0, 1e-12);
        assert_close(perplexity(&tuned.weights), tuned.perplexity, 1e-6);
        for (at, factor) in (0..=order).flat_map(|at| [(at, 0.7), (at, 1.4)]) {
            let mut weights = tuned.weights.clone();
            weights[at] *= factor;
            assert!(perplexity(&weights) > tuned.perplexity * (1.0 - 1e-4), "seed {seed}");
        }
    }
}
