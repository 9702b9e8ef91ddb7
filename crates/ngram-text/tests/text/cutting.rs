//! Pieces give what the whole gives.

use ngram_text::{Edges, TextSettings, Tokenizer, Tokens, Unit, cut};
use proptest::prelude::*;

use crate::support::{Record, UNITS, all_settings, fragment, record, seeded, settings, text};

/// Reads `text` in steps of the given sizes, cutting whenever it can.
fn in_pieces(settings: TextSettings, text: &str, steps: &[usize]) -> Record {
    let (mut record, mut tokenizer) = (Record::default(), Tokenizer::new(settings));
    let (mut done, mut read, mut edges) = (0, 0, Edges::WHOLE);
    for step in steps.iter().cycle() {
        let Some(end) = (read + step..=text.len()).find(|&at| text.is_char_boundary(at)) else {
            break;
        };
        read = end;
        match cut(settings, &text[done..read], edges) {
            Some(cut) => {
                tokenizer.tokenize(&text[done..done + cut.at], cut.piece, &mut record);
                (done, edges) = (done + cut.at, cut.next);
            }
            None => {
                assert!(read - done < 70 << 10, "no cut in {} bytes with {settings:?}", read - done)
            }
        }
    }
    tokenizer.tokenize(&text[done..], edges, &mut record);
    ngram_text::TokenSink::end_unit(&mut record);
    record
}

fn assert_same(settings: TextSettings, text: &str, steps: &[usize]) {
    let flat = |record: Record| {
        let units =
            record.units.into_iter().flat_map(|unit| unit.into_iter().chain([String::new()]));
        (units.collect::<Vec<_>>(), record.long_tokens)
    };
    let (whole, pieces) = (flat(record(settings, text)), flat(in_pieces(settings, text, steps)));
    let same = whole.0.iter().zip(&pieces.0).take_while(|(a, b)| a == b).count();
    let near = |all: &[String]| {
        all.iter().skip(same.saturating_sub(8)).take(14).cloned().collect::<Vec<_>>()
    };
    assert_eq!((near(&whole.0), whole.1), (near(&pieces.0), pieces.1), "{settings:?}");
}

/// A few fragments, repeated until they are longer than any rule reads.
fn long_run() -> impl Strategy<Value = String> {
    (prop::collection::vec(fragment(), 1..3), 200..12_000usize).prop_map(|(parts, bytes)| {
        let part = parts.concat();
        part.repeat(bytes / part.len())
    })
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn at_every_place_offered(text in text(600), step in 1..8usize, one_line: bool) {
        let text = if one_line { text.replace(['\n', '\r'], " ") } else { text };
        all_settings().filter(|s| s.lowercase == one_line).for_each(|settings| assert_same(settings, &text, &[step]));
    }

    #[test]
    fn inside_long_runs(
        parts in prop::collection::vec((text(6), long_run()), 1..5),
        steps in prop::collection::vec(300..7000usize, 1..4),
        lowercase: bool,
    ) {
        let text: String = parts.into_iter().flat_map(|(short, long)| [short, long]).collect();
        all_settings().filter(|s| s.lowercase == lowercase).for_each(|settings| assert_same(settings, &text, &steps));
    }
}

/// These would also never finish if any of them took quadratic time.
#[test]
fn any_endless_line_is_cut() {
    let runs = [
        "a",
        "a ",
        "a,",
        "a-",
        "a.",
        ".",
        ". ",
        ") ",
        ")",
        "\"",
        " ",
        "\u{301}\u{323}",
        "猫",
        "🇫",
        "👩\u{200D}",
        "Dr. ",
    ];
    for (index, run) in runs.iter().enumerate() {
        let opening = ["Go. ", "http://a", "<s> "][index % 3];
        let text = format!("{opening}{} The end.", run.repeat(150_000 / run.len()));
        all_settings()
            .filter(|s| !s.lowercase && s.unit != Unit::Line)
            .for_each(|settings| assert_same(settings, &text, &[20_000]));
    }
}

#[test]
fn long_wrapped_lines() {
    let (words, spaces) = ("a b ".repeat(20_000), " ".repeat(80_000));
    let lines = [
        format!("<s> {words}</s>"),
        format!("<s> {words}</s> c"),
        format!("{words}</s>"),
        format!("<s> {} c", &words[..60_000]),
        format!("{spaces}<s> {words}</s>{}", &spaces[..9_000]),
        format!("<s> a </s>{spaces}"),
        format!("<s> {}", "</s> <s> ".repeat(9_000)),
    ];
    for (line, unit) in lines.iter().flat_map(|line| UNITS.map(|unit| (line, unit))) {
        for step in [1_001, 30_000] {
            assert_same(settings(Tokens::Space, unit), &format!("x\n{line}\n<s> y </s>"), &[step]);
        }
    }
    assert_eq!(record(settings(Tokens::Space, Unit::Line), &lines[0]).units[0].len(), 40_000);
}

#[test]
fn a_cut_is_late_and_at_a_unit_end() {
    for (unit, part) in [(Unit::Sentence, "It rains. "), (Unit::Line, "it rains\n")] {
        let text = part.repeat(1000);
        let at = cut(settings(Tokens::Prose, unit), &text, Edges::WHOLE).unwrap().at;
        assert!(at.is_multiple_of(part.len()) && text.len() - at < 400, "{at}");
    }
}
