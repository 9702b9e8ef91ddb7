//! The normalisations of cc_net and datatrove.

use std::sync::LazyLock;

use ngram_text::{Normalization, TextSettings, Tokenizer, Tokens, Unit};
use proptest::prelude::*;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::support::{Record, record, seeded, settings, text, units};

fn normalizing(normalization: Normalization) -> TextSettings {
    TextSettings { normalize: Some(normalization), ..settings(Tokens::Space, Unit::Line) }
}

fn row(settings: TextSettings, text: &str) -> Vec<Vec<String>> {
    let mut record = Record::default();
    Tokenizer::new(settings).row(text, &mut record);
    record.units
}

#[test]
fn the_two_differ_in_their_numbers() {
    let text = " Él pagó «1,250.75»—ΟΔΟΣ\t٤٢… ";
    assert_eq!(
        units(normalizing(Normalization::CcNet), text),
        ["el|pago|\"0,000.00\"|-|οδος00..."]
    );
    assert_eq!(units(normalizing(Normalization::Datatrove), text), ["el|pago|\"0.0\"|-|οδος0..."]);
}

#[test]
fn a_row_loses_its_line_ends_and_a_file_keeps_its_lines() {
    let cc_net = normalizing(Normalization::CcNet);
    assert_eq!(row(cc_net, "One two\r\nthree"), [["one", "twothree"]]);
    assert_eq!(record(cc_net, "One two\r\nthree").units.len(), 2);
}

/// One step after another, for text without the punctuation that is replaced.
fn plainly(normalization: Normalization, text: &str) -> String {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [r"\d", r"\d+([.,،٫]\d+)?", r"[\p{Mn}\p{Cc}]"].map(|pattern| Regex::new(pattern).unwrap())
    });
    let [digit, number, removed] = &*PATTERNS;
    let zeroed = if normalization == Normalization::CcNet { digit } else { number };
    let decomposed: String = zeroed.replace_all(&text.to_lowercase(), "0").nfd().collect();
    removed.replace_all(&decomposed, "").into_owned()
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn one_pass_gives_what_the_steps_give(text in text(80)) {
        let is_left_out = |c| "<…—’“”»。」\u{FEFF}".contains(c);
        let text = format!("x{}x", text.replace(is_left_out, ""));
        for normalization in [Normalization::CcNet, Normalization::Datatrove] {
            let expected = row(settings(Tokens::Space, Unit::Line), &plainly(normalization, &text));
            prop_assert_eq!(row(normalizing(normalization), &text), expected);
        }
    }
}
