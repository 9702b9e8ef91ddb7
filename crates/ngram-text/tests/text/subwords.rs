//! Subword tokenizers in units, pieces and joining. `ngram-subword` tests the pieces themselves.

use ngram_text::{
    Joiner, LineEnds, Normalization, TextRules, TextSettings, Tokenizer, Tokens, Unit, join,
};

use crate::cutting::assert_same;
use crate::support::{UNITS, record, retyped, settings};

fn rules(name: &str, unit: Unit) -> TextRules {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../ngram-subword/tests/subwords/data");
    let file = std::fs::read(format!("{folder}/{name}")).unwrap();
    TextRules::with_tokenizer_file(settings(Tokens::Space, unit), &file).unwrap()
}

#[test]
fn each_unit_is_tokenised_as_it_would_be_alone() {
    for (unit, alone) in [
        (Unit::Line, &["It rains. We", "  go in. "][..]),
        (Unit::Sentence, &["It rains.", "We go in."]),
        (Unit::Document, &["It rains. We go in."]),
    ] {
        let rules = rules("bpe-bytes.model", unit);
        let expected: Vec<_> =
            alone.iter().map(|text| Tokenizer::new(&rules).split(text)).collect();
        assert_eq!(record(&rules, "It rains. We\r\n  go in. \r\n").units, expected);
    }
}

#[test]
fn case_and_normalisation_come_before_the_tokenizer() {
    let plain = rules("unigram.model", Unit::Line);
    let lower = plain.with_settings(TextSettings { lowercase: true, ..*plain });
    assert_eq!(record(lower, "The CAFÉ 12"), record(&plain, "the café 12"));
    let normalize = Some(Normalization::CcNet);
    let normalizing = plain.with_settings(TextSettings { normalize, ..*plain });
    assert_eq!(record(normalizing, "The CAFÉ 12"), record(&plain, "the cafe 00"));
}

#[test]
fn joining_decodes() {
    for name in ["unigram.model", "unigram-suffix.model", "bpe-bytes.model"] {
        let joined = retyped(rules(name, Unit::Line), "The 猫 sat, so.\nIt rains");
        assert_eq!(joined.trim_end(), "The 猫 sat, so. It rains");
    }
    let bytes = rules("bpe-bytes.model", Unit::Line);
    let broken = ["▁a", "<0xE7>", "<0x8C>", "b", "<0xAB>", "<0x0A>", "<0xC3>", "<0xA9>", "<0xC3>"];
    assert_eq!(join(bytes, broken), "ab é");
}

#[test]
fn a_sample_goes_on_after_its_prompt() {
    let rules = rules("unigram.model", Unit::Line);
    for (typed, expected) in [("So", "So the"), ("So ", "So the"), ("", "the")] {
        let mut out = typed.to_owned();
        Joiner::after(&rules, typed).push("▁the", &mut out);
        assert_eq!(out, expected);
    }
    let mut tokenizer = Tokenizer::new(rules.clone());
    assert_eq!(tokenizer.open_unit("One\nthe sea "), tokenizer.split("the sea"));
    assert_eq!(rules.piece(rules.piece_id("▁the").unwrap()), Some("▁the"));
}

#[test]
fn a_long_document_is_cut_without_changing_a_piece() {
    let text =
        format!("{}{}", "It rains.\nWe go in. ".repeat(500), "the  long way ".repeat(90_000));
    for unit in UNITS {
        assert_same(rules("bpe-bytes.model", unit), &text, &[9_001]);
    }
}

#[test]
fn the_description_names_what_was_chosen() {
    let plain = rules("unigram.model", Unit::Document);
    let normalize = Some(Normalization::CcNet);
    let chosen =
        plain.with_settings(TextSettings { normalize, line_ends: LineEnds::Drop, ..*plain });
    assert_eq!(
        serde_json::to_string(&chosen).unwrap(),
        r#"{"tokens":"subword","lowercase":false,"unit":"document","line_ends":"drop","normalize":"cc_net"}"#
    );
}

#[test]
fn a_long_piece_stays_whole() {
    let word = "x".repeat(257);
    let piece = format!("▁{word}");
    let mut file = rules("unigram.model", Unit::Line).tokenizer_file().unwrap().to_vec();
    // In Protocol Buffers: one more piece, of 263 bytes, whose text has 260.
    file.extend([0x0A, 0x87, 0x02, 0x0A, 0x84, 0x02]);
    file.extend(piece.bytes());
    let rules = TextRules::with_tokenizer_file(settings(Tokens::Space, Unit::Line), &file).unwrap();
    let tokens = Tokenizer::new(&rules).split(&word);
    assert_eq!(tokens, [&*piece]);
    assert_eq!(rules.piece_id(&tokens[0]).and_then(|id| rules.piece(id)), Some(&*piece));
    assert_eq!(join(rules, [&*tokens[0]]), word);
}
