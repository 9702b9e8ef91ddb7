//! What the decoder writes with its default beam.

use ngram_core::{LanguageModel, Observer};
use ngram_decode::{Alphabet, Decoder, Error, SearchOptions, Word, WordOptions, word_errors};

use crate::support::*;

#[test]
fn the_model_settles_what_the_logits_leave_open() {
    let built = model(CORPUS);
    let script = "the (kc)at (rs)at";
    let defaults = SearchOptions::default();
    assert_eq!(decode(&decoder(&built, &WordOptions::default()), script, &defaults), "the cat sat");
    let alone = TestDecoder::new(lower_case(), None, &WordOptions::default()).unwrap();
    assert_eq!(decode(&alone, script, &defaults), "the kat rat");
    assert_eq!(decode(&alone, "", &defaults), "");
}

#[test]
fn spaces_at_the_edges_change_no_score() {
    let built = model(CORPUS);
    let decoder = decoder(&built, &WordOptions::default());
    let [bare, spaced] =
        ["the cat", " the _ cat "].map(|script| best(&decoder, &clip(&lower_case(), script)));
    assert_eq!(spaced.text, "the cat");
    assert!((bare.score - spaced.score).abs() < 1e-5);
}

#[test]
fn a_hotword_is_favoured_in_any_case_and_past_a_lexicon() {
    let built = model(CORPUS);
    for lexicon in [false, true] {
        let decoder = decoder(&built, &word_options(&[], lexicon));
        let hot = options(|options| {
            options.hotwords = vec!["Mister Kat".into()];
            options.hotword_weight = 20.0;
        });
        assert_eq!(decode(&decoder, "the (ck)at sat", &hot), "the kat sat");
    }
}

#[test]
fn a_lexicon_writes_only_known_words() {
    let built = model(CORPUS);
    let defaults = SearchOptions::default();
    let closed = decoder(&built, &word_options(&[], true));
    let open = decoder(&built, &WordOptions::default());
    assert_eq!(decode(&open, "the czt sat", &defaults), "the czt sat");
    assert_eq!(decode(&closed, "the czt sat", &defaults), "the cat sat");
    // The clip stops in the middle of a word, or never says one.
    for script in ["the ca", "qqq", "do"] {
        let text = decode(&closed, script, &defaults);
        assert!(text.split_whitespace().all(|word| CORPUS.split_whitespace().any(|w| w == word)));
    }
    let listed = decoder(&built, &word_options(&["the", "mat"], true));
    assert_eq!(decode(&listed, "the (cm)at", &defaults), "the mat");
}

#[test]
fn words_have_their_frames() {
    let word = |text: &str, frames| Word { text: text.into(), frames };
    let built = model(CORPUS);
    let found =
        best(&decoder(&built, &WordOptions::default()), &clip(&lower_case(), "_tthee_  c_att_"));
    assert_eq!(found.words, [word("the", 1..6), word("cat", 9..14)]);

    let pieces = Alphabet::new(&["the", "c", "##at", "[UNK]", "[PAD]"]).unwrap();
    let decoder = Decoder::new(pieces, Some(estimator(&built)), &WordOptions::default()).unwrap();
    let row = |label| (0..5).map(|column| f32::from(column == label)).collect();
    let found = best(&decoder, &Clip([0, 0, 4, 1, 2, 2, 3, 2].map(row).into(), 5));
    let expected = [word("the", 0..2), word("cat", 3..6), word("⁇", 6..7), word("at", 7..8)];
    assert_eq!(found.words, expected);
}

#[test]
fn a_clip_goes_on_from_the_state_of_the_last() {
    let built = model("a b\na b\na b\nc d\nc d\nc d\n");
    let decoder = decoder(&built, &WordOptions::default());
    let options = SearchOptions::default();
    for (first, second) in [("a", "b"), ("c", "d")] {
        let state = best(&decoder, &clip(&lower_case(), first)).state;
        assert_ne!(state, Some(estimator(&built).begin()));
        let next = clip(&lower_case(), "(db)");
        let found = decoder.transcripts(&next, &options, 5, state.as_ref(), &()).unwrap();
        assert_eq!(found[0].text, second);
    }
}

#[test]
fn a_long_clip_keeps_its_words_and_their_frames() {
    const REPEATS: usize = 1500;
    let built = model(CORPUS);
    let decoder = decoder(&built, &WordOptions::default());
    let clip = clip(&lower_case(), &"the (cm)at (sc)at ".repeat(REPEATS));
    for most in [1, 10] {
        let found = decoder.transcripts(&clip, &SearchOptions::default(), most, None, &()).unwrap();
        assert_eq!(found.len(), most);
        assert_eq!(found[0].text, "the cat sat ".repeat(REPEATS).trim_end());
        let frames = found[0].words.iter().map(|word| word.frames.clone());
        assert!(frames.eq((0..3 * REPEATS).map(|index| 4 * index..4 * index + 3)));
    }
}

#[test]
fn a_batch_is_its_clips_in_order_on_any_threads() {
    let built = model(CORPUS);
    let decoder = decoder(&built, &WordOptions::default());
    let lines: Vec<&str> = CORPUS.lines().cycle().take(40).collect();
    let clips: Vec<Clip> = lines.iter().map(|line| clip(&lower_case(), line)).collect();
    let options = SearchOptions::default();
    for threads in [1, 3] {
        let found = decoder.transcripts_of_each(&clips, &options, 1, Some(threads), &()).unwrap();
        assert!(found.iter().map(|best| &*best[0].text).eq(lines.iter().copied()));
    }

    struct Cancelling;
    impl Observer for Cancelling {
        fn is_cancelled(&self) -> bool {
            true
        }
    }
    let stopped = decoder.transcripts_of_each(&clips, &options, 1, None, &Cancelling);
    assert!(matches!(stopped, Err(Error::Cancelled)));
}

#[test]
fn tuning_finds_weights_with_fewer_errors() {
    let built = model(CORPUS);
    let decoder = decoder(&built, &WordOptions::default());
    let said = ["THE CAT SAT", "the cat ran"];
    let scripts = ["the (mc)at sat", "the (mc)at ran"];
    let clips = scripts.map(|script| clip(&lower_case(), script));
    let errors = |options: &SearchOptions| -> usize {
        let found = scripts.map(|script| decode(&decoder, script, options));
        said.iter().zip(found).map(|(said, found)| word_errors(said, &found)).sum()
    };
    let mut options = options(|options| options.alpha = 0.0);
    assert_eq!(errors(&options), 2);

    let tuned = decoder.tune(&clips, &said, &options, None, &()).unwrap();
    options.alpha = tuned.alpha;
    options.beta = tuned.beta;
    assert_eq!((tuned.word_errors, errors(&options), tuned.words), (0, 0, 6));
    assert_eq!(decoder.tune(&clips, &said, &options, None, &()).unwrap(), tuned);

    let unpaired = decoder.tune(&clips, &said[..1], &options, None, &());
    assert!(matches!(unpaired, Err(Error::UnpairedTranscripts { clips: 2, transcripts: 1 })));
    assert!(matches!(
        decoder.tune(&clips, &["", " "], &options, None, &()),
        Err(Error::NothingToTune)
    ));
}

#[test]
fn word_errors_are_the_edit_distance() {
    for (reference, found, errors) in
        [("", "a b", 2), ("a b", "", 2), ("a b c d", "b c d e", 2), ("a b c", "a x x c", 2)]
    {
        assert_eq!(word_errors(reference, found), errors);
    }
}
