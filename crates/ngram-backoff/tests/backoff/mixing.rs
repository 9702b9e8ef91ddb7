//! Mixtures at query time and as one model, against the weighted sum of plain references.

use std::collections::BTreeSet;

use ngram_backoff::{AnyModel, Blend, Error, Mixture, OpenOptions, StoreOptions};
use ngram_core::Lexicon;
use ngram_core::text::Tokens;
use ngram_testkit::{build_text, random_corpus, spaced};

use crate::reference::Reference;
use crate::support::*;

const WEIGHTS: [f64; 3] = [0.5, 0.2, 0.3];

/// Three models of different orders, whose vocabularies overlap in part.
fn parts(seed: u64) -> (Vec<Reference>, String) {
    let corpora =
        [0, 1, 2].map(|part| random_corpus(3 * seed + part).replace("w2", &format!("own{part}")));
    let orders = [[3, 3, 3], [2, 4, 1], [5, 2, 3]][seed as usize % 3];
    let lines = corpora.iter().flat_map(|corpus| corpus.lines().take(3));
    let text = lines.chain(["w1 own0 own1 w1 own2 new w1"]).collect::<Vec<_>>().join("\n");
    (
        corpora.iter().zip(orders).map(|(corpus, order)| Reference::train(corpus, order)).collect(),
        text,
    )
}

fn weighted_sum(parts: &[Reference], history: &[String], word: &str) -> f64 {
    let is_known = parts.iter().any(|part| part.has_word(word));
    let predicting = parts.iter().zip(WEIGHTS).filter(|(part, _)| part.has_word(word) || !is_known);
    predicting.map(|(part, weight)| weight * part.probability(history, word)).sum()
}

fn mixture(models: Vec<AnyModel>, weights: &[f64]) -> AnyModel {
    Mixture::new(models, weights).unwrap().into()
}

#[test]
fn a_mixture_is_the_weighted_sum_and_sums_to_one() {
    for seed in 0..18 {
        let (parts, text) = parts(seed);
        let model = mixture(parts.iter().map(open).collect(), &WEIGHTS);
        assert_scores(&probabilities(&model), &text, |history, word| {
            weighted_sum(&parts, history, word).log10()
        });
        assert_sums_to_one(&model, &text);
        for id in model.predicted_ids().filter(|&id| model.is_word(id)) {
            assert_eq!(model.id(model.word(id)), id);
        }
    }
}

#[test]
fn a_stored_mixture_has_the_weighted_sum_on_the_union_of_the_ngrams() {
    for seed in 0..18 {
        let (parts, text) = parts(seed);
        let model =
            stored(&mixture(parts.iter().map(open).collect(), &WEIGHTS), &StoreOptions::default());
        let ngrams = listed(&model).ngrams;
        let union: BTreeSet<_> = parts.iter().flat_map(|part| part.ngrams.keys()).collect();
        assert!(ngrams.keys().eq(union));
        for (words, &(log10, _)) in &ngrams {
            let (word, history) = words.split_last().unwrap();
            let expected = weighted_sum(&parts, history, word).log10();
            assert!((f64::from(log10) - expected).abs() < 1e-5, "{words:?}");
        }
        assert_sums_to_one(&model, &text);
    }
}

#[test]
fn counts_are_stored_as_their_kneser_ney_model() {
    for seed in 0..20 {
        let corpus = random_corpus(seed);
        let folder = tempfile::tempdir().unwrap();
        let vocabulary = folder.path().join("words.txt");
        std::fs::write(&vocabulary, "w1\nw3\nunseen\nw4\nalso-unseen\n").unwrap();
        let build = spaced(1 + seed as usize % 5);
        let build = match seed % 4 {
            1 if seed % 5 > 0 => build.with_prune([0, 1]),
            2 => build.with_max_vocab(3),
            3 => build.with_vocab(vocabulary),
            _ => build,
        };
        let counts = AnyModel::from(&build_text(&format!("w1\n{corpus}"), &build).model);
        let text =
            format!("w1 unseen new\n{}", corpus.lines().take(6).collect::<Vec<_>>().join("\n"));
        assert_scores_as(&counts, &listed(&stored(&counts, &StoreOptions::default())), &text);
    }
}

#[test]
fn every_kind_of_model_can_be_a_part() {
    let text = crate::kenlm::text();
    let counts = AnyModel::from(&build_text(&sample_lines(20..60), &spaced(4)).model);
    let with = |name: &str| {
        let blend: Blend = format!("{}=0.3", fixture(name).display()).parse().unwrap();
        counts.blend(&[blend], &OpenOptions::default(), &()).unwrap()
    };
    let expected = perplexity(&with("model.arpa"), &text);
    for name in ["probing.binary", "trie.binary"] {
        assert!((perplexity(&with(name), &text) / expected - 1.0).abs() < 1e-5);
        assert_sums_to_one(&with(name), &text);
    }
    let [of_arpa, of_trie] =
        ["model.arpa", "trie.binary"].map(|name| stored(&with(name), &StoreOptions::default()));
    assert_eq!(of_arpa.identity(), of_trie.identity());
    assert_sums_to_one(&of_arpa, &text);
    let refusal = stored_bytes(&with("probing.binary"), &StoreOptions::default());
    assert!(matches!(refusal, Err(Error::NeedsNgrams { .. })));
}

#[test]
fn tuned_weights_beat_all_others_on_their_text() {
    let parts: Vec<_> =
        [0..40, 40..120].map(|lines| open(&Reference::train(&sample_lines(lines), 3))).into();
    let held_out = sample_lines(35..42) + &sample_lines(120..150);
    let equal = Mixture::new(parts.clone(), &[1.0, 1.0]).unwrap();
    let tuned = equal.tuned(&ids(&equal, &held_out), &()).unwrap();
    let first = tuned.weights()[0];
    let best = perplexity(&tuned.into(), &held_out);
    for other in [0.02, first - 0.01, first + 0.01, 0.98] {
        assert!(
            best < perplexity(&mixture(parts.clone(), &[other, 1.0 - other]), &held_out),
            "{other} {first}"
        );
    }
    assert!(equal.tuned(&[], &()).unwrap_err().is_usage());
}

#[test]
fn impossible_mixtures_are_refused() {
    let model = open(&Reference::train("a b", 2));
    for weights in [&[1.0][..], &[0.0, 0.0], &[-0.5, 1.5], &[f64::NAN, 1.0], &[f64::INFINITY, 1.0]]
    {
        assert!(Mixture::new(vec![model.clone(); 2], weights).unwrap_err().is_usage());
    }
    for text in ["a.ngm", "=0.5", "a.ngm=1.5", "a.ngm=-0.1", "a.ngm=nan"] {
        assert!(text.parse::<Blend>().is_err());
    }
    let heavy = Blend { path: fixture("model.arpa"), weight: 0.6 };
    assert!(
        model.blend(&[heavy.clone(), heavy], &OpenOptions::default(), &()).unwrap_err().is_usage()
    );
    let parts = [Tokens::Chars, Tokens::Prose]
        .map(|tokens| (&build_text("a b", &spaced(2).with_tokens(tokens)).model).into());
    assert!(matches!(Mixture::new(parts.into(), &[1.0, 1.0]), Err(Error::DifferentTokens { .. })));
}

#[test]
fn parts_in_different_letter_case_get_a_note() {
    let notes = |texts: [&str; 2]| {
        let parts = texts.map(|text| open(&Reference::train(text, 2)));
        mixture(parts.into(), &[1.0, 1.0]).notes().concat()
    };
    assert!(notes(["the cat", "The Dog"]).contains("in lower case, and the model in both cases"));
    assert!(notes(["THE CAT", "the dog"]).contains("in upper case, and the model in lower case"));
    for alike in [["the cat", "a dog"], ["The cat", "a Dog"], ["猫 犬", "The dog"]] {
        assert_eq!(notes(alike), "");
    }
}
