//! Chat exports, JSON in any layout, and subtitles.

use ngram_input::ErrorKind;
use ngram_text::TextSettings;

use crate::support::*;

const EXPORT: &str = r#"{
 "name": "Rowing [club] \" {",
 "pinned": [{"text": "not a message"}],
 "messages": [
  {"id": 1, "from": {"name": "Mia"}, "text": "boats at six"},
  {"id": 2, "from": {"name": "Leo"}, "text": ["see ", {"type": "link", "text": "the map"}, "!"]},
  {"id": 3, "from": {"name": "Leo"}, "text": "", "size": NaN}
 ]
}"#;
const MESSAGES: [&str; 2] = ["boats at six", "see the map!"];

#[test]
fn rows_are_found_under_their_key_in_any_layout() {
    for file in [EXPORT.into(), EXPORT.replace('\n', "\r\n"), EXPORT.replace('\n', "")] {
        for name in ["result.json", "result"] {
            assert_eq!(read(name, &file, &["rows messages"]), MESSAGES);
            assert_refused(name, &file, &["rows mesages"], &[r#""pinned", "messages""#, "--rows"]);
            assert_refused(name, &file, &[], &["--rows"]);
        }
    }
    let all_chats = format!("{{\"chats\": {{\"list\": [{EXPORT}, 1, {EXPORT}]}}}}");
    assert_eq!(read("a.json", all_chats, &["rows chats.list.messages"]), MESSAGES.repeat(2));
}

#[test]
fn paths_lead_into_objects_and_arrays() {
    assert_eq!(read("a.json", EXPORT, &["rows messages", "where from.name=Mia"]), MESSAGES[..1]);
    assert_eq!(
        read("a.json", EXPORT, &["rows messages", "field From.Name"]),
        ["Mia", "Leo", "Leo"]
    );
    assert_refused("a.json", EXPORT, &["rows messages", "field from"], &["line 5", "from.key"]);
    assert_refused("a.json", EXPORT, &["rows messages", "field from.nick"], &["\"from.name\""]);
    let row = r#"{"a": {"b": "nested"}, "a.b": "flat", "turns": [{"say": "x"}, {"say": "y"}]}"#;
    assert_eq!(read("a.jsonl", row, &["field a.b"]), ["flat"]);
    assert_eq!(read("a.jsonl", row, &["field turns.1.say"]), ["y"]);
    assert_eq!(read("a.jsonl", r#"{"text": ["One.", "Two."]}"#, &[]), ["One. Two."]);
}

#[test]
fn an_array_is_streamed_and_a_cut_off_one_is_an_error() {
    let texts: Vec<_> = (0..30_000).map(|n| format!("{n} \\ ]}} \"é\"")).collect();
    let rows: Vec<_> =
        texts.iter().map(|text| serde_json::json!({"n": [[1]], "text": text})).collect();
    let indented = serde_json::to_string_pretty(&rows).unwrap();
    for file in
        [&indented, &serde_json::to_string(&rows).unwrap(), &serde_json::to_string(&texts).unwrap()]
    {
        assert!(read("a", file, &[]) == texts);
        let error = read_as("a", &file[..file.len() - 1], &[], DOCUMENTS).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Damaged);
    }
    for file in
        ["[\n{\"text\": \"a\"},\n{\"text\": \"b\"}\n]", "[{\"text\": \"a\"}, {\"text\": \"b\"}]"]
    {
        assert_eq!(read("a.jsonl", file, &[]), ["a", "b"]);
    }
    assert_eq!(read("a.json", "[]", &[]), [""; 0]);
}

#[test]
fn data_is_never_counted_as_prose() {
    let script =
        "window.YTD.posts.part0 = [\n {\n  \"post\" : {\n   \"body\" : \"Tea again.\"\n  }\n }\n]";
    assert_refused("posts.js", script, &[], &["\"post.body\"", "--field"]);
    assert_eq!(read("posts.js", script, &["field post.body"]), ["Tea again."]);

    let arpa = "# Made from a.txt; see \\data\\ below\n\\data\\\nngram 1=3\n\n\\1-grams:\n";
    assert_refused("lm", arpa, &[], &["an ARPA file"]);
    assert_eq!(read("lm", arpa, &["format text"]).len(), 1);

    let long = "word ".repeat(30_000);
    for first in ["a", long.trim()] {
        let rows =
            format!("{{\"id\": 1, \"text\": \"{first}\"}}\n{{\"text\": \"b\", \"x\": NaN}}\n");
        assert!(
            read("wiki_00", &rows, &[]) == [first, "b"] && read("a.txt", &rows, &[]).len() == 2
        );
    }
    assert_refused(
        "rows",
        "{\"text\": \"cut\n{\"text\": \"b\"}\n",
        &[],
        &["line 1", "broken JSON"],
    );
}

#[test]
fn prose_that_opens_like_data_is_prose() {
    for text in [
        "[Enter the king]",
        "{laughs} Well.",
        "[1] A note.",
        "x = [\"a\"] is a list",
        "[\"Go\", he said]",
        "1\n2",
    ] {
        assert_eq!(read("a", text, &[]), whole(text, DOCUMENTS));
    }
}

#[test]
fn each_match_of_extract_is_a_document() {
    let chat = "[1/2/25, 9:05] Mia: boats at six\nand bring oars\n[1/2/25, 9:06] Leo: fine <ok>\n";
    let pattern = r"extract ^\[.*?\] \w+: (.*)$";
    for (end, copies) in [("\n", 1), ("\r\n", 1), ("\r", 1), ("\r\n", 40_000)] {
        let file = chat.replace('\n', end).repeat(copies);
        assert!(read("a", file, &[pattern]) == ["boats at six", "fine <ok>"].repeat(copies));
    }
    assert_eq!(read("a", chat, &[pattern, "remove <ok>", "containing fine"]), ["fine"]);
    assert_eq!(read("a", chat, &["extract Mia: (b.*)|Leo: (f.*)"]).len(), 2);
    assert_eq!(read("a.jsonl", r#"{"text": "a 12 b 3"}"#, &[r"extract \d+"]), ["12", "3"]);
    assert_eq!(read_as("a", chat, &[pattern], DOCUMENTS).unwrap().1.unmatched_lines, 1);
    assert_eq!(read_as("a", chat, &["extract absent"], DOCUMENTS).unwrap().1.filtered_out, 1);
}

#[test]
fn extract_does_not_see_the_direction_marks_that_open_a_line() {
    let chat = "\u{200E}[9:05] Bo: one\n[9:06] Bo: two\n\u{200F}\u{202B}[9:07] Bo: three\n";
    for (end, copies) in [("\n", 1), ("\r", 1), ("\r\n", 40_000)] {
        let file = chat.replace('\n', end).repeat(copies);
        let messages = read("a", file, &[r"extract ^\[.*?\] Bo: (.*)"]);
        assert!(messages == ["one", "two", "three"].repeat(copies));
    }
}

#[test]
fn subtitles_are_their_spoken_lines() {
    let srt = "1\n00:00:01,000 --> 00:00:03,000\n{\\an8}<i>When the bell rings,</i>\n\n\
               2\n00:00:03,100 --> 00:00:05,000\n<font color=\"red\">we all go in.</font>\n\
               3\n00:00:06,000 --> 00:00:07,000\n- Is 1 < 2?\n-Yes, since\n1984\n\n";
    let vtt = "WEBVTT Bells\nKind: captions\n\nNOTE not spoken\nat all\n\nfirst\n\
               00:01.000 --> 00:03.000 line:0\n<v Mia>When the bell rings,</v>\n\n\
               00:03.100 --> 00:05.000\nwe<00:00:03.500><c> all go in.</c>\n\n\
               00:06.000 --> 00:07.000\nwe all go in.\n- Is 1 &lt; 2?\n- Yes, since\n1984\n";
    for (name, file) in [("a.srt", srt), ("a.vtt", vtt), ("a", srt), ("a", vtt)] {
        for file in [file.into(), format!("\u{feff}{}", file.replace('\n', "\r\n"))] {
            let (units, _) = read_as(name, file, &[], TextSettings::default()).unwrap();
            assert_eq!(
                units.join(" "),
                "When the bell rings , we all go in . Is 1 < 2 ? Yes , since 1984"
            );
        }
    }
    assert_refused("a.srt", "Only prose.", &[], &["--format text"]);
}
