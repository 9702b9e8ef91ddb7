//! `--remove` and `--containing`.

use ngram_text::TextSettings;
use regex::Regex;

use crate::support::*;

#[test]
fn matches_become_a_space_pattern_by_pattern() {
    let page = r#"a<br>b <a href="http://x">c</a> http://y"#;
    assert_eq!(read("a", page, &["remove <[^>]*>", r"remove http\S+"]), ["a b c"]);
    assert_eq!(read("a", "éaxxbé", &["remove x*"]), ["éa bé"]);
    for end in ["\n", "\r\n", "\r"] {
        assert_eq!(read("a", ["a", "> b.", "c"].join(end), &[r"remove (?m)^>.*\.$"]), ["a c"]);
    }
}

#[test]
fn phrases_match_whole_tokens_in_any_case_after_removal() {
    let rows = "text\nA Very very GOOD film\nvery goodish film\nvery<br>good film\nvery good\nvery\ngood film";
    let flags = ["containing very Good", "containing film", "remove <br>"];
    let (units, tally) = read_as("a.csv", rows, &flags, TextSettings::default()).unwrap();
    assert_eq!(units, ["A Very very GOOD film", "very good film"]);
    assert_eq!((tally.documents, tally.filtered_out), (2, 4));
    assert_eq!(read("a", "a a a b", &["containing a a b"]), ["a a a b"]);
}

#[test]
fn removing_from_a_long_document_is_removing_from_the_whole() {
    let text = shuffled(&["<b\n", "r>", "é", "é ", "ab", " ", "\r\n", "\n"], 5 << 20, 1);
    for pattern in ["<[^>]*>", r"(?-u:\b)ab", "^.|.$", "(?m)^é+$"] {
        let clean = text.replace("\r\n", "\n");
        let left = Regex::new(pattern).unwrap().replace_all(&clean, " ");
        let flag = format!("remove {pattern}");
        assert!(read("a", &text, &[&flag]) == whole(&left, DOCUMENTS), "{pattern}");
    }
}

#[test]
fn a_match_past_the_limit_is_refused() {
    let text = format!("é \"quoted\" begin {} end", "a b ".repeat(1 << 20));
    for flag in
        ["remove (?s)b.*", "remove begin.*end", r"remove \bbegin\b.*?\bend", "remove é.*begin"]
    {
        assert_refused("a.txt", &text, &[flag], &["a.txt", "limit of 1 MiB"]);
    }
    for flag in [r#"remove "[^"]*""#, r"remove \bq.*?d"] {
        assert!(!read("a.txt", &text, &[flag])[0].contains("quoted"));
    }
}

#[test]
fn a_long_document_waits_for_its_phrases() {
    let filler = shuffled(&["a ", "b ", "é\n"], 3 << 20, 1);
    let text = format!("first {filler} Rare Words {filler} last");
    for phrase in ["containing first", "containing rare words", "containing last"] {
        assert!(read("a", &text, &[phrase]) == whole(&text, DOCUMENTS), "{phrase}");
    }
    let flags = ["containing first", "containing absent"];
    let (units, tally) = read_as("a", &text, &flags, DOCUMENTS).unwrap();
    assert_eq!((units.len(), tally.documents, tally.filtered_out), (0, 0, 1));
}

#[test]
fn a_phrase_is_found_across_chunks() {
    let text: String = (0..70_000).map(|number| format!("{number} ")).collect();
    let start = text.find(" 40000 ").unwrap();
    assert_eq!(read("a", &text, &[&format!("containing {}", &text[start..])]).len(), 1);
}

#[test]
fn phrases_match_by_case_folding() {
    let rows = "text\nDIE STRASSE\ndie Straße\nder Weg";
    for tokens in [ngram_text::Tokens::Prose, ngram_text::Tokens::Chars] {
        let settings = TextSettings { tokens, ..TextSettings::default() };
        for phrase in ["containing straße", "containing Strasse"] {
            assert_eq!(read_as("a.csv", rows, &[phrase], settings).unwrap().1.documents, 2);
        }
    }
}

#[test]
fn a_file_of_items_is_filtered_line_by_line_and_prose_as_a_whole() {
    let chat = "Mia: see you at six\r\nLeo: fine\r\nLeo: ask MIA too\r\nKim: no\r\n";
    let flags = ["containing mia"];
    for copies in [1, 20_000] {
        let (units, tally) =
            read_as("a", chat.repeat(copies), &flags, TextSettings::default()).unwrap();
        assert!(units == ["Mia : see you at six", "Leo : ask MIA too"].repeat(copies));
        assert_eq!((tally.filtered_out, tally.item_documents), (2 * copies as u64, 1));
    }
    let whole_files = TextSettings { unit: ngram_text::Unit::Document, ..TextSettings::default() };
    assert!(read_as("a", chat, &flags, whole_files).unwrap().0[0].ends_with("no"));

    let prose = "The boat came in late. Mia took the\nrope and tied it to the post by the\nsteps. It held.\n";
    let (units, tally) = read_as("a", prose, &flags, TextSettings::default()).unwrap();
    assert_eq!((units.len(), tally.wrapped_documents), (3, 1));
}
