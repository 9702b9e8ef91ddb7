//! `<s>`, `</s>` and `<unk>`.

use ngram_text::{LineEnds, TextSettings, Tokenizer, Tokens, TypedMarkers, Unit};

use crate::support::{Record, settings, split, units, version_1};

const WORD_TOKENIZERS: [Tokens; 4] =
    [Tokens::Prose, Tokens::Words, Tokens::WordPunct, Tokens::Space];

#[test]
fn markers_around_a_line_are_no_tokens_however_often_repeated() {
    let padded = "<s> <s> a van turns </s> </s>\r\n <s> a cab\nturns </s> \n<s> </s>\nend";
    for tokens in WORD_TOKENIZERS {
        let lines = settings(tokens, Unit::Line);
        assert_eq!(units(lines, padded), ["a|van|turns", "a|cab", "turns", "end"]);
        let sentences = TextSettings { unit: Unit::Sentence, line_ends: LineEnds::Space, ..lines };
        assert_eq!(units(sentences, padded), ["a|van|turns", "a|cab|turns", "end"]);
        let document = settings(tokens, Unit::Document);
        assert_eq!(units(document, padded), ["a|van|turns|a|cab|turns|end"]);
    }
}

#[test]
fn elsewhere_they_are_ordinary_text() {
    assert_eq!(split(Tokens::Space, "a <s> b </s> c"), ["a", "<s>", "b", "</s>", "c"]);
    assert_eq!(split(Tokens::Space, "<s>a</s>"), ["<s>a</s>"]);
    assert_eq!(split(Tokens::Prose, "<s>a</s>"), ["a"]);
    assert_eq!(split(Tokens::Chars, "<s>"), ["<", "s", ">"]);
}

#[test]
fn a_phrase_tells_which_markers_it_had() {
    for tokens in WORD_TOKENIZERS {
        for (phrase, start, end, words) in [
            ("<s> a", true, false, 1),
            ("a </s> ", false, true, 1),
            ("<s>", true, false, 0),
            ("<s> <s> a b </s>", true, true, 2),
            ("a", false, false, 1),
        ] {
            let mut record = Record::default();
            let mut tokenizer = Tokenizer::new(settings(tokens, tokens.default_unit()));
            assert_eq!(tokenizer.phrase(phrase, &mut record), TypedMarkers { start, end });
            assert_eq!((record.open.len(), record.units.len()), (words, 0), "{tokens} {phrase}");
        }
    }
}

#[test]
fn the_unknown_word_is_one_token_in_either_case() {
    for tokens in WORD_TOKENIZERS {
        assert_eq!(split(tokens, "<unk> a <UNK> <unk>"), ["<unk>", "a", "<unk>", "<unk>"]);
    }
    assert_eq!(split(Tokens::Words, "a<unk>, (<UNK>)"), ["a", "<unk>", "<unk>"]);
    assert_eq!(split(Tokens::WordPunct, "(<unk>)."), ["(", "<unk>", ")."]);
    assert_eq!(split(Tokens::Space, "<UNK>s"), ["<UNK>s"]);
    assert_eq!(units(version_1(Tokens::Words, Unit::Line), "<unk> <UNK>"), ["unk|UNK"]);
}
