//! Small tokenizers against what their own libraries give, which `data/make.py` recorded.

use std::fs;
use std::path::Path;

use ngram_subword::{Error, SubwordTokenizer, Workspace};

fn read(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/subwords/data").join(name)).unwrap()
}

fn load(name: &str) -> SubwordTokenizer {
    SubwordTokenizer::from_bytes(&read(name)).unwrap()
}

fn split(tokenizer: &SubwordTokenizer, workspace: &mut Workspace, text: &str) -> Vec<String> {
    let mut pieces = Vec::new();
    tokenizer.split(text, workspace, |buffer, piece| pieces.push(buffer[piece].to_owned()));
    pieces
}

/// Twice over, so that the second round comes from the cache of words.
fn assert_gives_the_recorded_pieces(name: &str) {
    let expected: serde_json::Value = serde_json::from_slice(&read("expected.json")).unwrap();
    let mut texts: Vec<String> = serde_json::from_value(expected["texts"].clone()).unwrap();
    texts.push(vec![texts.join(" "); 60].join(" "));
    let tokenizer = load(name);
    let mut workspace = Workspace::default();
    for (index, text) in texts.iter().enumerate().cycle().take(2 * texts.len()) {
        let pieces = split(&tokenizer, &mut workspace, text);
        let checksum = crc32fast::hash(pieces.join("\n").as_bytes());
        let shown = &pieces[..pieces.len().min(60)];
        assert_eq!(expected["checksums"][name][index], checksum, "{name}, text {index}: {shown:?}");
    }
}

fn retyped(name: &str, text: &str) -> String {
    let tokenizer = load(name);
    let pieces = split(&tokenizer, &mut Workspace::default(), text);
    String::from_utf8(pieces.iter().flat_map(|piece| tokenizer.decode(piece)).copied().collect())
        .unwrap()
}

#[test]
fn unigram_models_give_the_pieces_of_sentencepiece() {
    assert_gives_the_recorded_pieces("unigram.model");
    assert_gives_the_recorded_pieces("unigram-suffix.model");
}

#[test]
fn bpe_models_give_the_pieces_of_sentencepiece() {
    assert_gives_the_recorded_pieces("bpe.model");
    assert_gives_the_recorded_pieces("bpe-bytes.model");
}

#[test]
fn pieces_decode_to_their_text() {
    assert_eq!(retyped("unigram.model", "the  ﬁrst 猫"), " the first 猫");
    assert_eq!(retyped("bpe-bytes.model", "the  ﬁrst 猫"), " the  first 猫");
}

#[test]
fn ids_and_pieces_lead_to_each_other() {
    for tokenizer in ["unigram-suffix.model", "bpe-bytes.model"].map(load) {
        let size = tokenizer.vocabulary_size();
        assert!((0..size).all(|id| tokenizer.id(tokenizer.piece(id).unwrap()) == Some(id)));
        assert_eq!((tokenizer.piece(size), tokenizer.id("猫")), (None, None));
    }
}

#[test]
fn other_files_and_cut_off_models_are_refused() {
    for file in [&b""[..], b"one two\n", b"\x89PNG\r\n"] {
        assert_eq!(SubwordTokenizer::from_bytes(file).err(), Some(Error::NotATokenizer));
    }
    let model = read("unigram.model");
    assert!(
        (0..model.len()).step_by(7).all(|end| SubwordTokenizer::from_bytes(&model[..end]).is_err())
    );
}

#[test]
fn a_damaged_model_is_refused_or_works() {
    let mut loaded = 0;
    for model in ["unigram.model", "bpe-bytes.model"].map(read) {
        for at in (0..model.len()).step_by(23) {
            let mut damaged = model.clone();
            damaged[at] ^= 1 << (at % 8);
            if let Ok(tokenizer) = SubwordTokenizer::from_bytes(&damaged) {
                let text = "The ﬁrst <sep> 猫 e\u{301}\u{A0} ½ qq";
                assert!(!split(&tokenizer, &mut Workspace::default(), text).is_empty());
                loaded += 1;
            }
        }
    }
    assert!(loaded > 100);
}

#[cfg(feature = "huggingface")]
mod huggingface {
    use super::*;

    #[test]
    fn json_files_give_the_pieces_of_tokenizers() {
        assert_gives_the_recorded_pieces("byte-level.json");
        assert_gives_the_recorded_pieces("word-piece.json");
    }

    #[test]
    fn pieces_decode_to_their_text() {
        let text = "The  ﬁrst 猫,\t\u{AD}\0 é";
        assert_eq!(retyped("byte-level.json", text), text);
        assert_eq!(retyped("word-piece.json", "Unheard of, it ran."), " unheard of, it ran.");
    }

    #[test]
    fn a_byte_order_mark_is_skipped_and_other_json_is_refused() {
        let marked = ["\u{FEFF}\r\n".as_bytes(), &read("byte-level.json")].concat();
        assert!(SubwordTokenizer::from_bytes(&marked).is_ok());
        for file in [&br#"{"model_max_length": 1024}"#[..], &marked[..2000]] {
            let error = SubwordTokenizer::from_bytes(file).err().unwrap();
            assert!(matches!(error, Error::Unusable { kind: "tokenizer.json", .. }), "{error}");
        }
    }
}
