//! CSV, TSV and JSON Lines.

use ngram_input::MAX_ROW_BYTES;
use ngram_text::{TextSettings, Tokens};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

const ROWS: [&str; 2] = ["one, \"two\" three", "four"];

#[test]
fn ways_of_saving_a_csv_give_the_same_rows() {
    let clean = "text,label\n\"one, \"\"two\"\"\nthree\",1\nfour,1\n";
    let semicolons = clean.replace(",1", ";1").replace(",l", ";l");
    for file in [
        clean.into(),
        clean.trim_end().into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace("text,label", " Text ,LABEL"),
        clean.replace("1\n", "1\n\n,\n  \n"),
        clean.replace("1\n", "1,\n"),
        clean.replace("label", "label,"),
        clean.replace(",1", ", \"1.0\" "),
        format!("Reviews\n\n{clean}"),
        format!("Reviews,\n,\n{clean}"),
        format!("\"Reviews\" of the year\n{clean}"),
        format!("# Saved: Monday, noon\n{clean}"),
        format!("{clean}\u{feff}text,label\n"),
        format!("sep=;\n{semicolons}"),
        semicolons.replace(';', "\t"),
        semicolons,
    ] {
        assert_eq!(read("a.csv", &file, &[]), ROWS, "{file:?}");
        assert_eq!(read("a.csv", &file, &["where label=1"]), ROWS, "{file:?}");
    }
}

#[test]
fn the_only_column_holds_the_text() {
    assert_eq!(read("a.csv", "word\nplain\ntext\nword\n", &[]), ["plain", "text", "word"]);
    assert_eq!(read("a.csv", "Reviews\n\ntext\na;b\n", &[]), ["a;b"]);
    assert_eq!(read("a.csv", "review\na;b\nc|d\n", &[]), ["a;b", "c|d"]);
    assert_eq!(read("a.tsv", "review\na, text\n", &[]), ["a, text"]);
    assert_eq!(read("a.jsonl", "{\"body\":\"a\"}\n{\"body\":\"b\"}", &[]), ["a", "b"]);
    assert_refused("a.jsonl", "{\"id\":1}\n{\"text\":\"b\"}", &[], &["line 2", "--field"]);
}

#[test]
fn a_wrong_name_lists_the_columns() {
    for (name, file) in [
        ("a.csv", "id,body\n1,text"),
        ("a.csv", "Title\n\nid;body\n1;a"),
        ("a.tsv", "id\tbody\n1\ta"),
        ("a.jsonl", r#"{"id":1,"body":"a"}"#),
    ] {
        assert_refused(name, file, &[], &[name, r#""id", "body""#, "--field"]);
        assert_refused(name, file, &["field bdy"], &["\"bdy\"", r#""id", "body""#]);
        assert_refused(name, file, &["field body", "where x=1"], &[r#""id", "body""#, "--where"]);
    }
    assert_refused("a.csv", "text,text\na,b", &[], &["more than one column"]);
    assert_eq!(read("a.csv", "Text,text\na,b", &[]), ["b"]);
    assert_eq!(read("a.jsonl", r#"{"Text":"a","text":"b","TEXT":"c"}"#, &[]), ["b"]);
}

#[test]
fn rows_that_could_be_misread_are_refused() {
    for (rows, cause) in [
        ("a, b,1\n", "3 in this row"),
        ("a, b,\n", "3 in this row"),
        ("a\nb,1\n", "1 in this row"),
        ("\"a,1\nb,1\n", "never closed"),
        ("\"a,1\n\"b\",1\n", "closing quote"),
        ("\"a \\\"b\\\" c\",1\n", "closing quote"),
    ] {
        let file = format!("text,label\n{}{rows}", "\"x\r\ny\",1\n".repeat(150_000));
        assert_refused("a.csv", file, &[], &["a.csv, line 300002", cause]);
    }
}

#[test]
fn tsv_may_be_quoted_or_not() {
    assert_eq!(read("a.tsv", "id\ttext\n1\t\"one, \"\"two\"\"\nthree\"\n2\tfour", &[]), ROWS);
    let either = "1\t\"a\n2\tb\"\n";
    assert_refused("a.tsv", format!("id\ttext\n{either}"), &[], &["line 2", "one quoted cell or"]);
    let mixed = format!("id\ttext\n0\t\"x\ny\"\n{either}");
    assert_refused("a.tsv", &mixed, &[], &["line 4", "--quotes csv", "--quotes none"]);
    assert_eq!(read("a.tsv", &mixed, &["quotes csv"]), ["x y", "a 2 b"]);
    let texts = ["\"Go,\" he said", "\"It opens", "and closes\"", "\"never"];
    let rows: String = texts.iter().map(|text| format!("1\t{text}\n")).collect();
    assert_eq!(read("a.tsv", format!("id\ttext\n{rows}"), &[]), texts);
    let rest = format!("1\t{}\n", "a ".repeat(500)).repeat(MAX_ROW_BYTES / 1000);
    assert_eq!(read("a.tsv", format!("id\ttext\n{rows}{rest}"), &[])[..4], texts);
}

#[test]
fn where_compares_values_as_people_do() {
    let labels = ["1", "1.0", "\" 1\"", "10", "\"01\"", "true", "null", "0.5"];
    let rows =
        labels.iter().zip(0..).map(|(label, n)| format!("{{\"label\":{label},\"text\":{n}}}\n"));
    let file: String = rows.collect();
    let kept = |flags: &[&str]| read("a.jsonl", &file, flags).concat();
    assert_eq!(kept(&["where label=1"]), "012");
    assert_eq!(kept(&["where label=10.0"]), "3");
    assert_eq!(read("a.csv", "text,label\na,１\nb,２", &["where label=1"]), ["a"]);
    assert_eq!(kept(&["where label=True"]), "5");
    assert_eq!(kept(&["where label="]), "6");
    assert_eq!(kept(&["where label=0.50"]), "7");
    assert_eq!(kept(&["where label=1", "where text=2"]), "2");
}

#[test]
fn pythons_nan_is_null() {
    let rows = [r#"{"text": "a \"NaN\" b", "x": NaN, "y": [-Infinity]}"#, r#"{"text": NaN}"#];
    let (units, tally) = read_as("a.jsonl", rows.join("\n"), &[], DOCUMENTS).unwrap();
    assert_eq!((units.concat().as_str(), tally.empty_rows), ("a \"NaN\" b", 1));
}

#[test]
fn empty_rows_are_counted() {
    let jsonl = "{\"id\":0,\"x\":[]}\n{\"text\":\"a\"}\n\n{\"text\":null}\n{\"text\":\" \"}\n";
    for (name, file) in [("a.jsonl", jsonl), ("a.csv", "id,text\n0,\n1,a\n\n,\n3,\" \"\n")] {
        let (units, tally) = read_as(name, file, &[], DOCUMENTS).unwrap();
        assert_eq!((units.concat().as_str(), tally.documents, tally.empty_rows), ("a", 1, 3));
    }
}

#[test]
fn a_bad_json_line_is_named_by_its_number() {
    for (line, cause) in [
        (r#"{"text": "a"#, "broken JSON"),
        (r#"{"text": "a"} {"text": "b"}"#, "broken JSON"),
        (r#"{"text": {"a": 1}}"#, "expected a string"),
        (r#""a""#, "no JSON object"),
        (r#"[{"text": "a"}]"#, "--format json"),
        ("{\n\"text\": \"a\"\n}", "--format json"),
    ] {
        // Rows of 17 bytes put a CRLF across the end of some chunk.
        let file = format!("{}{line}", "{\"text\": \"abc\"}\r\n".repeat(300_000));
        assert_refused("a.jsonl", file, &[], &["a.jsonl, line 300001", cause]);
    }
}

#[test]
fn long_rows_are_read_up_to_the_limit() {
    let tables = |text: &str| {
        let jsonl = ["a", text, "b"].map(|text| format!("{{\"text\":\"{text}\"}}")).join("\n");
        [("a.csv", format!("text\n\"{text}\"\nb").replace("text", "text\na")), ("a.jsonl", jsonl)]
    };
    let text = "word ".repeat(600_000);
    for (name, file) in tables(&text) {
        assert!(read(name, file, &[]) == ["a", text.trim(), "b"]);
    }
    for (name, file) in tables(&"a".repeat(MAX_ROW_BYTES)) {
        assert_refused(name, file, &[], &[name, "limit of 16 MiB"]);
    }
}

#[test]
fn escapes_in_a_long_row_are_undone() {
    let escaped =
        shuffled(&[r"\ud83d\ude00", r"\u00e9", r"\\", "ud800", r"\n", "é", " "], 3 << 20, 1);
    let text: String = serde_json::from_str(&format!("\"{escaped}\"")).unwrap();
    let file = format!("{{\"id\": 1, \"text\": \"{escaped}\"}}");
    assert!(read("a.jsonl", file, &["where id=1"]) == whole(&text, DOCUMENTS));
    assert_refused("a.jsonl", format!("{{\"text\": \"{escaped}\\uq\"}}"), &[], &["line 1"]);
}

#[test]
fn options_about_columns_need_a_table() {
    assert_refused("rows", "id,body\n1,a", &["field body"], &["--format"]);
    assert_refused("rows", "id,text\n1,a", &["where id=1"], &["--format"]);
    assert_eq!(read("rows", "id,body\n1,a", &["field body", "format csv"]), ["a"]);
    assert_eq!(read("a.csv", "a,b", &["format text"]), ["a,b"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn tables_hold_what_their_writers_were_given(
        texts in prop::collection::vec("[aé\",;|\\\\ \t\r\n]{0,8}", 0..8),
        separator in prop::sample::select(b",;|".to_vec()),
    ) {
        let settings = TextSettings { tokens: Tokens::WordPunct, ..DOCUMENTS };
        let mut csv = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        let mut jsonl = String::new();
        csv.write_record(["id", "text", "label"]).unwrap();
        for text in &texts {
            csv.write_record(["1", text, "x"]).unwrap();
            jsonl += &format!("{}\n", serde_json::json!({ "id": [1], "text": text }));
        }
        let expected: Vec<_> = texts.iter().flat_map(|text| whole(text, settings)).collect();
        for (name, file) in [("a.csv", csv.into_inner().unwrap()), ("a.jsonl", jsonl.into())] {
            prop_assert_eq!(&read_as(name, file, &[], settings).unwrap().0, &expected);
        }
    }

    #[test]
    fn no_table_causes_a_panic(rows in "[aé\",; \t\r\n]{0,30}") {
        for (name, header) in [("a.csv", "id,text\n"), ("a.tsv", "id\ttext\n"), ("a.csv", "")] {
            if let Err(error) = read_as(name, format!("{header}{rows}"), &[], DOCUMENTS) {
                prop_assert!(error.kind() != ngram_input::ErrorKind::Internal, "{error}");
            }
        }
    }
}

#[test]
fn numbers_are_compared_by_all_their_digits_and_strings_as_strings() {
    let values = [
        "18446744073709551617",
        "18446744073709551618",
        "1e-05",
        "\"3.1\"",
        "3.10",
        "-0.0",
        "1.5E+3",
    ];
    let rows = values.iter().zip(0..).map(|(value, n)| format!("{{\"x\":{value},\"text\":{n}}}\n"));
    let file: String = rows.collect();
    for (value, kept) in [
        ("18446744073709551617", "0"),
        ("1e-05", "2"),
        ("0.00001", "2"),
        ("3.10", "4"),
        ("3.1", "34"),
        ("0", "5"),
        ("1500", "6"),
        ("-1500", ""),
        ("150", ""),
    ] {
        assert_eq!(
            read("a.jsonl", &file, &[&format!("where x={value}")]).concat(),
            kept,
            "{value}"
        );
    }
}

#[test]
fn half_a_surrogate_pair_costs_no_row() {
    let file = r#"{"text":"a"}
{"text":"cut \ud83d"}
{"text":"\ude00\ud83d\ude00 \ud83d\u0041"}"#;
    assert_eq!(read("a.jsonl", file, &[]), ["a", "cut \u{fffd}", "\u{fffd}😀 \u{fffd}A"]);
}

#[test]
fn the_first_item_of_a_list_is_not_taken_for_its_header() {
    for list in ["Mia\nLeo\nKim\n", "mia\nleo\nkim\n", "It rained.\nWe left.\nThe end\n"] {
        assert_refused("a.csv", list, &[], &["line 1", "--no-header", "--field"]);
        assert_eq!(read("a.csv", list, &["no-header"]), list.lines().collect::<Vec<_>>());
    }
    for header in ["Name", "first_name", "vorname"] {
        assert_eq!(read("a.csv", format!("{header}\nMia\nLeo\n"), &[]), ["Mia", "Leo"]);
    }
    assert_eq!(read("a.csv", "Vorname\nMia\n", &["field vorname"]), ["Mia"]);
    assert_refused("a.csv", "1,Mia\n2,Leo\n", &["field 2"], &["--no-header"]);
}

#[test]
fn without_a_header_the_rows_tell_the_separator() {
    let clips =
        "c1|It is 5.|It is five.\nc2|\"Go,\" he said, at 6.|\"Go,\" he said, at six.\nc3|No.|No.\n";
    let texts = ["It is five.", "\"Go,\" he said, at six.", "No."];
    assert_eq!(read("a.csv", clips, &["no-header", "field 3"]), texts);
    assert_eq!(
        read("a.csv", "1;a, b\n0;c\n1;d", &["no-header", "field 2", "where 1=1"]),
        ["a, b", "d"]
    );
    assert_eq!(read("a.csv", "1,\"a;b\"\n1,\"a;b\"\n", &["no-header", "field 2"]), ["a;b", "a;b"]);
    assert_refused("a.csv", clips, &["no-header"], &[r#""1", "2", "3""#, "--field"]);
    assert_refused("a.txt", clips, &["no-header"], &["--no-header", "--format"]);
}

#[test]
fn quotes_never_cost_rows_in_silence() {
    let texts = ["\"\"\"Hi,\"\" I said.\"", "\"It opens", "goes on", "and closes.\"", "The end."];
    for texts in [&texts[..], &texts[1..]] {
        let rows: String = texts.iter().map(|text| format!("1\t{text}\t2\n")).collect();
        let file = format!("id\ttext\tvotes\n{rows}");
        assert_refused("a.tsv", &file, &[], &["--quotes none"]);
        assert_refused("a.tsv", &file, &["skip-bad"], &["--quotes none"]);
        assert_eq!(read("a.tsv", &file, &["quotes none"]), texts);
    }
    assert_refused("a.tsv", "text\n\"It opens\nand closes.\"\n", &[], &["--quotes none"]);
    assert_eq!(read("a.csv", "id,text\n1,\"a\n2,b\n", &["quotes none"]), ["\"a", "b"]);
}
