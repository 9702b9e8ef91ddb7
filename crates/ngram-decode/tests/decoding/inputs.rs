//! Labels, logits and options as people have them, and as they get them wrong.

use ngram_core::text::Tokens;
use ngram_decode::{Alphabet, Decoder, Error, Matrix, SearchOptions, Warning, WordOptions};
use ngram_testkit::{build_text, spaced};

use crate::support::*;

#[test]
fn labels_are_read_as_tokenizers_spell_them() {
    let cases: [(&[&str], &[&str]); 7] = [
        (&["<pad>", "<s>", "<unk>", "|", "A"], &["", "<s>", "⁇", " ", "A"]),
        (&["_", "a", " ", "|"], &["", "a", " ", "|"]),
        (&["a", " "], &["a", " ", ""]),
        (&["[PAD]", "<blank>", "_", "a"], &["[PAD]", "", "_", "a"]),
        (&["<unk>", "▁a", "b", "_"], &["▁⁇▁", "▁a", "b", "_", ""]),
        (&["▁a", "▁b", "c", "##"], &["▁a", "▁b", "c", "##", ""]),
        (&["[PAD]", "[CLS]", "[UNK]", "a", "##b"], &["", "[CLS]", "▁⁇▁", "▁a", "b"]),
    ];
    for (given, expected) in cases {
        assert_eq!(Alphabet::new(given).unwrap().labels(), expected);
    }
    let twice = Alphabet::new(&["a", "", "a"]);
    assert!(matches!(twice, Err(Error::DuplicateLabel { first: 0, second: 2, .. })));
    assert!(matches!(Alphabet::new(&["<pad>"]), Err(Error::NoLabels)));
}

#[test]
fn probabilities_and_padding_give_what_logits_give() {
    let built = model(CORPUS);
    let decoder = decoder(&built, &WordOptions::default());
    let logits = clip(&lower_case(), "the (kc)at");
    let expected = best(&decoder, &logits);
    let converted = |convert: fn(f32, f32) -> f32, padding: f32| {
        let rows = logits.0.iter().map(|row| {
            let total = row.iter().map(|logit| logit.exp()).sum();
            row.iter().map(|&logit| convert(logit, total)).collect()
        });
        Clip(rows.chain([vec![padding; logits.1]]).collect(), logits.1)
    };
    for clip in [
        converted(|logit, total| logit.exp() / total, 0.0),
        converted(|logit, total| logit.exp() / total, -100.0),
        converted(|logit, _| logit + 500.0, -100.0),
        converted(|logit, _| if logit < -10.0 { f32::NEG_INFINITY } else { logit }, -100.0),
    ] {
        let found = best(&decoder, &clip);
        assert_eq!(found.words, expected.words);
        assert!((found.score - expected.score).abs() < 1e-4);
    }
}

#[test]
fn labels_and_words_may_differ_in_letter_case() {
    let defaults = SearchOptions::default();
    let greek = "ΟΔΑΣ".chars();
    let cases = [
        (CORPUS.to_uppercase(), lower_case(), "the (kc)at", "the cat"),
        (CORPUS.replace("cat", "Cat"), alphabet_of('A'..='Z'), "THE (KC)AT", "THE CAT"),
        ("οδος\n".into(), alphabet_of(greek), "ΟΔ(ΑΟ)Σ", "ΟΔΟΣ"),
        (CORPUS.into(), alphabet_of(('a'..='z').chain(['C'])), "the (Cc)at", "the cat"),
    ];
    for (corpus, alphabet, script, expected) in cases {
        let built = model(&corpus);
        let decoder = Decoder::new(alphabet, Some(estimator(&built)), &WordOptions::default());
        let decoder = decoder.unwrap();
        assert_eq!(decoder.warnings(), []);
        assert_eq!(decode(&decoder, script, &defaults), expected);
    }

    let built = build_text(CORPUS, &spaced(3).with_lowercase(true));
    let alphabet = alphabet_of(('a'..='z').chain(['C', 'K']));
    let decoder = Decoder::new(alphabet, Some(estimator(&built)), &WordOptions::default()).unwrap();
    assert_eq!(decode(&decoder, "the (KC)at", &defaults), "the Cat");
}

#[test]
fn labels_that_do_not_suit_the_model_get_a_warning_or_an_error() {
    let built = model(CORPUS);
    let with =
        |alphabet, words: &WordOptions| Decoder::new(alphabet, Some(estimator(&built)), words);
    let russian = || alphabet_of('а'..='я');
    let expected = Warning::UnspellableWords { share: 1.0, example: "x".into() };
    let foreign = Decoder::new(russian(), Some(estimator(&model("x\n"))), &WordOptions::default())
        .map(|decoder| decoder.warnings().to_vec());
    assert_eq!(foreign.unwrap(), [expected]);
    assert!(matches!(with(russian(), &word_options(&[], true)), Err(Error::EmptyLexicon)));

    let letters: Vec<String> = ('a'..='z').map(String::from).collect();
    let unspaced = with(Alphabet::new(&letters).unwrap(), &WordOptions::default()).unwrap();
    assert_eq!(unspaced.warnings(), [Warning::NoSeparator]);

    let listed = with(lower_case(), &word_options(&["<s>", "CAT", "dog\r", "emu"], true)).unwrap();
    let expected = Warning::UnusableUnigrams { unusable: 1, listed: 3, example: "emu".into() };
    assert_eq!(listed.warnings(), [expected]);
    let hotwords = ["Big R2D2".into()];
    assert_eq!(listed.hotword_warnings(&hotwords), [Warning::UnspellableHotword("R2D2".into())]);

    let cut = build_text(CORPUS, &spaced(3).with_tokens(Tokens::Words));
    let alphabet = alphabet_of(('a'..='z').chain(['\'']));
    let decoder = Decoder::new(alphabet, Some(estimator(&cut)), &WordOptions::default()).unwrap();
    assert_eq!(decoder.warnings(), [Warning::CutsAtApostrophes]);

    let characters = build_text(CORPUS, &spaced(3).with_tokens(Tokens::Chars));
    let refused = Decoder::new(lower_case(), Some(estimator(&characters)), &WordOptions::default());
    assert!(matches!(refused, Err(Error::NotAWordModel)));
}

#[test]
fn wrong_logits_get_an_error_that_names_the_cause() {
    let alphabet = Alphabet::new(&["a", "b"]).unwrap();
    let decoder = TestDecoder::new(alphabet, None, &WordOptions::default()).unwrap();
    let defaults = SearchOptions::default();
    let message = |values: &[f32], columns| {
        decoder.decode(&Matrix::new(values, columns).unwrap(), &defaults).unwrap_err().to_string()
    };
    assert!(
        message(&[0.0; 12], 4).contains("shape (3, 4), and must have shape (frames, 3): transpose")
    );
    assert!(message(&[0.0; 4], 2).contains("no label is the blank"));
    assert!(
        message(&[0.0, 0.0, 0.0, 0.0, f32::NAN, 0.0], 3)
            .contains("frame 1 of the logits has NaN in column 1")
    );
    assert!(message(&[0.0, 0.0, f32::INFINITY], 3).contains("has inf in column 2"));
    assert!(message(&[f32::NEG_INFINITY; 3], 3).contains("has -inf"));
    assert!(matches!(Matrix::new(&[0.0; 4], 3), Err(Error::PartialFrame { .. })));
    assert!(matches!(Matrix::new(&[], 0), Err(Error::PartialFrame { .. })));

    let clips = [Matrix::new(&[0.0; 3], 3).unwrap(), Matrix::new(&[0.0; 4], 4).unwrap()];
    let batch = decoder.transcripts_of_each(&clips, &defaults, 1, None, &());
    assert!(matches!(batch, Err(Error::Clip { index: 1, .. })));
}

#[test]
fn options_out_of_range_are_named() {
    let decoder = TestDecoder::new(lower_case(), None, &WordOptions::default()).unwrap();
    for (expected, options) in [
        ("alpha", options(|options| options.alpha = f64::NAN)),
        ("hotword_weight", options(|options| options.hotword_weight = f64::INFINITY)),
        ("beam_width", options(|options| options.beam_width = 0)),
        ("beam_prune_logp", options(|options| options.beam_prune_logp = 10.0)),
        ("token_min_logp", options(|options| options.token_min_logp = f64::NAN)),
    ] {
        let error = decoder.decode(&clip(&lower_case(), "a"), &options).unwrap_err();
        assert!(matches!(error, Error::OutOfRange { name, .. } if name == expected));
    }
}
