//! ARPA files as other tools write them, and as they arrive damaged.

use ngram_backoff::{AnyModel, Error, is_backoff_model};

use crate::reference::{Reference, ngram};
use crate::support::*;

const CLEAN: &str = "\\data\\
ngram 1=5
ngram 2=4
ngram 3=2

\\1-grams:
-1.5\t<unk>\t0
-99\t<s>\t-0.5
-0.75\t</s>
-0.5\ta\t-0.25
-0.625\tlong-word-of-many-bytes\t-0.125

\\2-grams:
-0.25\t<s> a\t-0.0625
-0.375\ta long-word-of-many-bytes\t-0.03125
-0.875\ta <unk>
-0.125\tlong-word-of-many-bytes </s>

\\3-grams:
-0.1\t<s> a long-word-of-many-bytes
-0.2\ta long-word-of-many-bytes </s>

\\end\\
";
const TEXT: &str =
    "a long-word-of-many-bytes\na new a a\nlong-word-of-many-bytes a long-word-of-many-bytes a";

fn read(arpa: impl Into<Vec<u8>>) -> Result<AnyModel, Error> {
    AnyModel::from_bytes(arpa.into())
}

fn clean() -> Reference {
    listed(&read(CLEAN).unwrap())
}

/// `CLEAN` without the lines that hold `word`.
fn without(word: &str) -> String {
    CLEAN.lines().filter(|line| !line.contains(word)).map(|line| format!("{line}\n")).collect()
}

#[track_caller]
fn assert_error(arpa: impl Into<Vec<u8>>, expected_line: u64, expected: &str) {
    match read(arpa) {
        Err(Error::Arpa { line, problem, .. }) => {
            assert!(line == expected_line && problem.contains(expected), "line {line}: {problem}");
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_clean_file_has_the_textbooks_scores() {
    let model = read(CLEAN).unwrap();
    let log10: Vec<f64> =
        scores(&probabilities(&model), "a a new").iter().map(|score| score.log10()).collect();
    assert_eq!(log10, [0.0, -0.25, -0.0625 - 0.25 - 0.5, -0.875, -0.75]);
    assert_eq!(model.ngrams(), [5, 4, 2]);
    assert!(model.notes().is_empty());
}

#[test]
fn other_spellings_of_the_file_are_the_same_model() {
    let spellings = [
        format!("A model. Its \\data\\ section follows.\n# ngram 1=9\n\n{CLEAN}"),
        format!("{}{CLEAN}", "a very long preamble\n".repeat(50_000)),
        format!("\u{FEFF}{CLEAN}"),
        format!("\n\n{CLEAN}\n\n# the end\n"),
        CLEAN.replace('\t', " "),
        CLEAN.replace('\t', " \t  "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', " \n\t"),
        CLEAN.replace('\n', "\n\n"),
        CLEAN.replace("\n\n", "\n"),
        CLEAN.replace("ngram ", "ngram  ").replace('=', "=      "),
        CLEAN.replace("<unk>", "<UNK>"),
        CLEAN.replace("-0.25", "-2.5e-01").replace("\t0\n", "\t-0.0000\n"),
        CLEAN.replace("bytes </s>\n", "bytes </s>\t0\n"),
        CLEAN.trim_end().into(),
    ];
    let identity = read(CLEAN).unwrap().identity();
    for arpa in spellings {
        let model = read(arpa.clone()).unwrap_or_else(|error| panic!("{error}: {arpa:.300}"));
        assert_eq!(model.identity(), identity, "{arpa:.300}");
        assert!(model.notes().is_empty());
    }
}

#[cfg(feature = "compressed")]
#[test]
fn a_compressed_file_is_read_to_its_checksum() {
    use std::io::Write;
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(CLEAN.as_bytes()).unwrap();
    let mut packed = encoder.finish().unwrap();
    assert_eq!(listed(&read(packed.clone()).unwrap()), clean());
    assert!(read(&packed[..packed.len() - 20]).is_err());
    let checksum = packed.len() - 6;
    packed[checksum] ^= 1;
    assert!(read(packed).is_err());
}

#[test]
fn unusual_numbers_keep_their_meaning() {
    let arpa = CLEAN
        .replace("-0.875", "-inf")
        .replace("-0.125\n", "0.5\n")
        .replace("-0.1\t", "-99\t")
        .replace("-0.2\t", "0\t");
    let mut reference = clean();
    reference.ngrams.get_mut(&ngram("a <unk>")).unwrap().0 = f32::NEG_INFINITY;
    reference.ngrams.get_mut(&ngram("long-word-of-many-bytes")).unwrap().1 = 0.5;
    reference.ngrams.get_mut(&ngram("<s> a long-word-of-many-bytes")).unwrap().0 = -99.0;
    reference.ngrams.get_mut(&ngram("a long-word-of-many-bytes </s>")).unwrap().0 = 0.0;
    let model = read(arpa).unwrap();
    assert_eq!(listed(&model), reference);
    assert_scores_as(&model, &reference, TEXT);
}

#[test]
fn a_missing_marker_is_the_unknown_word_and_a_missing_unknown_word_has_minus_100() {
    for marker in ["<unk>", "<s>", "</s>", "s>"] {
        let mut reference = clean();
        reference.ngrams.retain(|words, _| !words.join(" ").contains(marker));
        let model = read(without(marker)).unwrap();
        assert_eq!(listed(&model), reference);
        assert_scores_as(&model, &reference, TEXT);
        distribution_sums(&probabilities(&model), TEXT);
        assert!(model.notes().iter().any(|note| note.contains("declares 5 1-grams, and has")));
        assert_eq!(model.notes().iter().any(|note| note.contains("-100")), marker == "<unk>");
    }
}

#[test]
fn of_two_spellings_of_the_unknown_word_the_later_counts() {
    let model = read(CLEAN.replace("-0.75\t", "-2\t<UNK>\n-0.75\t")).unwrap();
    assert_eq!(listed(&model).ngrams[&ngram("<unk>")], (-2.0, 0.0));
    assert!(model.notes()[0].contains("both <unk> and <UNK>"));
}

#[test]
fn an_order_may_be_empty_and_markers_may_be_anywhere() {
    let mut no_top = clean();
    no_top.ngrams.retain(|words, _| words.len() < 3);
    let mut no_middle = clean();
    no_middle.ngrams.retain(|words, _| words.len() != 2);
    let mut padded = clean();
    for words in [
        "<s> <s>",
        "<s> <s> <s>",
        "<s> <s> a",
        "</s> <s>",
        "<s> </s>",
        "<s> <unk>",
        "<s> long-word-of-many-bytes",
    ] {
        padded.ngrams.insert(ngram(words), (-1.25, 0.0));
    }
    for reference in [no_top, no_middle, padded] {
        let arpa = reference.arpa(0);
        for arpa in [arpa.replace("\\3-grams:\n\n", "").replace("\\2-grams:\n\n", ""), arpa] {
            let model = read(arpa).unwrap();
            assert_eq!(listed(&model), reference);
            assert_scores_as(&model, &reference, TEXT);
            distribution_sums(&probabilities(&model), TEXT);
        }
    }
}

#[test]
fn words_may_hold_anything_but_white_space() {
    for word in [
        "\\end\\",
        "-1.5",
        "a\u{1}",
        "a\0",
        "\u{a0}",
        "twelve-bytes",
        "thirteen-byte",
        "sixteen-bytes-xx",
        "猫",
    ] {
        let model = read(CLEAN.replace("long-word-of-many-bytes", word)).unwrap();
        assert_eq!(listed(&model).ngrams[&ngram(&format!("<s> a {word}"))], (-0.1, 0.0));
    }
}

#[test]
fn declared_counts_are_not_trusted() {
    let model =
        read(CLEAN.replace("2=4", "2=18446744073709551615").replace("1=5", "1=4000000000000"))
            .unwrap();
    assert_eq!(listed(&model), clean());
    assert_eq!(model.notes().len(), 2);
}

#[test]
fn a_fault_is_reported_with_its_line() {
    assert_error(CLEAN.replace("-0.875\ta <unk>", "-0.875\t<s> a"), 16, "is on line 14 too");
    assert_error(CLEAN.replace("-0.25\t<s> a", "-0.25\ta <UNK>"), 16, "is on line 14 too");
    assert_error(CLEAN.replace("-0.75\t</s>", "-0.75\ta"), 10, "is on line 9 too");
    assert_error(CLEAN.replace("-0.75\t</s>", "-0.75\t<s>"), 9, "is on line 8 too");
    assert_error(CLEAN.replace("-0.875", "0.875"), 16, "is above 0");
    assert_error(CLEAN.replace("-0.875", "0.875").replace('\n', "\r\n"), 16, "is above 0");
    assert_error(CLEAN.replace("-0.75", "nan"), 9, "is not a log probability");
    assert_error(CLEAN.replace("-0.875", "-0,875"), 16, "is not a log probability");
    assert_error(CLEAN.replace("-0.0625", "inf"), 14, "is not a back-off weight");
    assert_error(CLEAN.replace("a <unk>", "a"), 16, "2 words");
    assert_error(CLEAN.replace("a <unk>", "a a a"), 16, "2 words");
    assert_error(CLEAN.replace("a <unk>", "a \u{1b}b"), 16, "b\" is not among the 1-grams");
    assert_error(CLEAN.replace("a <unk>", "a b"), 16, "\"b\" is not among the 1-grams");
    assert_error(CLEAN.replace("ngram 2=4\n", ""), 3, "expected ngram 2=COUNT");
    assert_error(CLEAN.replace("ngram 3=2\n", ""), 18, "the header has no higher order");
    assert_error(CLEAN.replace("\\2-grams", "\\3-grams"), 13, "expected \\2-grams:");
    assert_error(CLEAN.replace("\\end\\\n", ""), 22, "cut off");
    assert_error(CLEAN.repeat(2), 24, "follows \\end\\");
    let latin1: Vec<u8> = CLEAN
        .replace("\ta\t", "\t#\t")
        .bytes()
        .map(|byte| if byte == b'#' { 0xE9 } else { byte })
        .collect();
    assert_error(latin1, 10, "iconv");
}

#[test]
fn lines_are_counted_across_chunks() {
    let arpa = CLEAN.replace("-0.375\ta", &format!("{}-0.375\ta", "\n".repeat(700_000)));
    assert_error(arpa.replace("-0.2\t", "+1\t"), 700_021, "is above 0");
    assert_error(arpa.replace("-0.875", "+1"), 700_016, "is above 0");
}

#[test]
fn a_file_cut_anywhere_is_an_error() {
    for len in CLEAN.find('=').unwrap()..CLEAN.trim_end().len() {
        let error = read(&CLEAN[..len]).unwrap_err();
        assert!(error.to_string().contains("cut off"), "{len}: {error}");
    }
}

#[test]
fn other_files_are_told_apart() {
    let other = |bytes: &[u8]| read(bytes).unwrap_err().to_string();
    assert!(other(format!("iARPA\n\n{CLEAN}").as_bytes()).contains("compile-lm"));
    assert!(other(b"\xD6\xFD\xB2\x7E\x06\0\0\0vector").contains("ngramprint"));
    assert!(other(b"Call me Ishmael.").contains("a text file"));

    let folder = tempfile::tempdir().unwrap();
    let is_model = |text: &str| {
        let path = folder.path().join("file");
        std::fs::write(&path, text).unwrap();
        is_backoff_model(&path)
    };
    assert!(is_model(&format!("# a comment\n{CLEAN}")));
    assert!(!is_model("The line\n\\data\\\nopens an ARPA file.\n"));
    assert!(!is_model("mmap lm is how its files begin.\n"));
    assert!(is_backoff_model(&fixture("probing.binary")));
}
