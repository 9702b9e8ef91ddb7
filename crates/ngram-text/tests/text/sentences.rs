//! Where sentences end.

use ngram_text::{Tokens, Unit};
use unicode_normalization::UnicodeNormalization;

use crate::support::{TOKENIZERS, record, settings, split};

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

#[test]
fn every_tokenizer_has_the_same_sentences() {
    for case in CASES.iter().flat_map(|case| [case.to_string(), case.nfd().collect()]) {
        for tokens in TOKENIZERS {
            let alone =
                |sentence: &str| record(settings(tokens, Unit::Document), sentence).units.concat();
            let expected: Vec<_> = case.split('|').map(alone).collect();
            let found = record(settings(tokens, Unit::Sentence), &case.replace('|', ""));
            assert_eq!(found.units, expected, "{tokens}");
        }
    }
}

#[test]
fn a_line_end_is_a_space() {
    let prose = settings(Tokens::Prose, Unit::Sentence);
    for text in CASES.iter().filter(|case| !case.contains('\n')).map(|case| case.replace('|', "")) {
        assert_eq!(record(prose, &text.replace(' ', "\n")), record(prose, &text));
    }
}

#[test]
fn a_phrase_is_one_unit() {
    assert_eq!(split(Tokens::Prose, "Go. Now\n\nplease"), ["Go", ".", "Now", "please"]);
}
