//! Where sentences end.

use ngram_text::{LineEnds, TextSettings, Tokens, Unit};
use unicode_normalization::UnicodeNormalization;

use crate::support::{TOKENIZERS, record, settings, split, version_1};

/// `|` marks each sentence end.
const CASES: &[&str] = &[
    "Dr. Lee paid $3.50 in the U.S. on Monday. |She left.",
    "He said, \"Go.\" |(She went.) |[Exit.]",
    "\"Go!\" he said. |\"Why?\" |Nobody knew.",
    "She lives in the U.S. |He works for the U.S. Army, e.g. The Band.",
    "J. R. Ewing met É. A. Poe. |So did I. |Take plan B. |It works.",
    "See No. 5 on p. 12. |I said no. |Fine.",
    "1. Boil it. |2. Eat all 12. |Rest.",
    "Well... maybe... |No . . . not yet.",
    "it rains . |it pours ! |a b c. |d e f.",
    "It was the end.|Then came www.Example.org and std.String.",
    "A heading\n \n|A wrapped\nline, ending\nhere.\n|Next",
    "« Pars ! » |Il part.",
    "Er sagte: „Geh.“ |Am 3. Mai kam z. B. keiner. |»Gut.« |Ende",
    "他说：“走。”|她走了！|好吗?|好。|“是”",
    "「行く。」と言った。|３．５です。",
    "यह है । |वह था। |ठीक",
    "لماذا؟ |لا أعرف.",
    "ปี พ.ศ. 2491 มาก\nดี\n\n|ข้อ",
];

/// Those that version 1 divides otherwise.
const CASES_OF_VERSION_2: &[&str] = &[
    "Wir fahren am 9. August los. |Sie lobt den 1. SV Ost. |Es fehlen 3 Mrd. Dollar. |Das war sein 80. Spiel. |Gut.",
    "I am 30. |Life is good. |It fell on 4 May. |Prices rose 5 pct. |Dealers left on April 17. |Rain came.",
    "1. c4 e5 2. Nc3 Nf6 3. Qb3 Bb4 4. Qxb4 d6 5. O-O then lost 12. |Q3 was better.",
    "Han kom den 5. maj og tog 2. plads. |Godt.",
    "Дом построен в 1890 г. на ул. Речной в г. Омске. |Он стоил ок. 40 тыс. руб. серебром, т. е. много. |— Да! — сказал он. |Это было в 1891 г. |Зима прошла.",
];

fn assert_sentences(settings: fn(Tokens, Unit) -> TextSettings, case: &str) {
    for tokens in TOKENIZERS {
        let whole = TextSettings { line_ends: LineEnds::Space, ..settings(tokens, Unit::Document) };
        let alone = |sentence| record(whole, sentence).units.concat();
        let expected: Vec<_> = case.split('|').map(alone).collect();
        let found = record(TextSettings { unit: Unit::Sentence, ..whole }, &case.replace('|', ""));
        assert_eq!(found.units, expected, "{tokens}");
    }
}

#[test]
fn every_tokenizer_has_the_same_sentences() {
    for case in CASES.iter().flat_map(|case| [case.to_string(), case.nfd().collect()]) {
        assert_sentences(version_1, &case);
        assert_sentences(settings, &case);
    }
}

#[test]
fn ordinals_and_abbreviations_of_other_languages_end_no_sentence() {
    CASES_OF_VERSION_2.iter().for_each(|case| assert_sentences(settings, case));
}

#[test]
fn a_line_end_can_be_a_space() {
    let prose = TextSettings { line_ends: LineEnds::Space, ..TextSettings::default() };
    for case in CASES.iter().chain(CASES_OF_VERSION_2).filter(|case| !case.contains('\n')) {
        let text = case.replace('|', "");
        assert_eq!(record(prose, &text.replace(' ', "\n")), record(prose, &text));
    }
}

#[test]
fn a_phrase_is_one_unit() {
    assert_eq!(split(Tokens::Prose, "Go. Now\n\nplease"), ["Go", ".", "Now", "please"]);
}
