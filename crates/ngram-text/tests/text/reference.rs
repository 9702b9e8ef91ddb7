//! Random text against plain definitions.

use std::sync::LazyLock;

use ngram_text::{LineEnds, TextSettings, Tokenizer, Tokens, Unit, join};
use proptest::prelude::*;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use crate::support::{all_settings, record, seeded, settings, text, version_1};

static PATTERNS: LazyLock<[(Tokens, Regex); 3]> = LazyLock::new(|| {
    [(Tokens::Words, r"\w+"), (Tokens::WordPunct, r"\w+|[^\w\s]+"), (Tokens::Space, r"[^ \t-\r]+")]
        .map(|(tokens, pattern)| (tokens, Regex::new(pattern).unwrap()))
});

/// What version 2 takes out of a text, or spells otherwise.
static CLEANED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)</?s>|<unk>|<br>|[\p{Cf}\x1B\u{307}İ]").unwrap());

fn assert_matches_patterns(
    text: &str,
    settings: fn(Tokens, Unit) -> TextSettings,
    lowercase: bool,
) {
    for &(tokens, ref pattern) in PATTERNS.iter() {
        if tokens == Tokens::Space && text.contains("<s>") {
            continue;
        }
        let expected = pattern.find_iter(text).map(|found| {
            let token =
                if lowercase { found.as_str().to_lowercase() } else { found.as_str().to_owned() };
            if tokens == Tokens::Space { token } else { token.nfc().collect() }
        });
        let settings = TextSettings { lowercase, ..settings(tokens, Unit::Line) };
        let found = Tokenizer::new(settings).split(text);
        assert_eq!(found, expected.collect::<Vec<_>>(), "{tokens} on {text:?}");
    }
}

fn visible(text: &str) -> String {
    text.nfd().filter(|c| !c.is_whitespace()).map(|c| if c == '’' { '\'' } else { c }).collect()
}

#[test]
fn every_character_is_classed_as_by_regex() {
    let all: Vec<char> = ('\0'..'\u{32000}').chain('\u{E0000}'..'\u{E0200}').collect();
    for some in all.chunks(512) {
        assert_matches_patterns(
            &some.iter().flat_map(|&c| ['a', c, '.', ' ']).collect::<String>(),
            version_1,
            true,
        );
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn words_wordpunct_and_space_match_their_patterns(text in prop_oneof![text(80), any::<String>()], lowercase: bool) {
        assert_matches_patterns(&text, version_1, lowercase);
        assert_matches_patterns(&CLEANED.replace_all(&text, "§"), settings, lowercase);
    }

    #[test]
    fn chars_are_graphemes(text in text(80)) {
        let words: Vec<&str> = text.split_whitespace().collect();
        let graphemes = words.iter().flat_map(|word| word.graphemes(true).chain([" "]));
        let mut expected: Vec<String> = graphemes.map(|grapheme| grapheme.nfc().collect()).collect();
        expected.pop();
        prop_assert_eq!(Tokenizer::new(version_1(Tokens::Chars, Unit::Line)).split(&words.join(" ")), expected);
    }

    /// Other white space than ASCII's keeps a text off the fast path.
    #[test]
    fn prose_is_the_same_with_any_white_space(text in text(80)) {
        let wrapped = TextSettings { line_ends: LineEnds::Space, ..TextSettings::default() };
        for prose in [settings(Tokens::Prose, Unit::Line), wrapped, version_1(Tokens::Prose, Unit::Sentence)] {
            prop_assert_eq!(record(prose, &text), record(prose, &text.replace(' ', "\u{2003}")));
        }
    }

    #[test]
    fn prose_drops_only_white_space(text in text(80)) {
        let cleaned = CLEANED.replace_all(&text, "§");
        for (prose, text) in [(version_1(Tokens::Prose, Unit::Sentence), &*text), (TextSettings::default(), &cleaned)] {
            let joined: String = record(prose, text).units.iter().map(|unit| join(prose, unit)).collect();
            prop_assert_eq!(visible(&joined), visible(text));
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn line_ends_and_trailing_spaces_change_nothing(text in text(80)) {
        let clean = text.replace('\r', "");
        for end in ["\r\n", "\r", "  \n"] {
            for settings in all_settings().filter(|s| !s.lowercase) {
                prop_assert_eq!(record(settings, &clean.replace('\n', end)), record(settings, &clean), "{:?}", settings);
            }
        }
    }

    #[test]
    fn a_phrase_has_the_tokens_that_it_has_in_a_corpus(text in text(60)) {
        let printing = |tokens: Vec<String>| tokens.into_iter().filter(|t| !t.trim().is_empty()).collect::<Vec<_>>();
        for settings in all_settings() {
            let phrase = Tokenizer::new(settings).split(&text);
            prop_assert_eq!(printing(phrase), printing(record(settings, &text).units.concat()), "{:?}", settings);
        }
    }
}
