//! Pieces give what the whole gives.

use ngram_text::{
    Cutter, LineEnds, LineLayout, Normalization, TextRules, TextSettings, TokenSink, Tokenizer,
    Tokens, Unit,
};
use proptest::prelude::*;

use crate::support::{
    Record, UNITS, all_settings, fragment, record, seeded, settings, text, version_1,
};

/// Reads `text` in steps of the given sizes, cutting whenever it can.
fn in_pieces(rules: &TextRules, text: &str, steps: &[usize]) -> Record {
    let mut record = Record::default();
    let mut tokenizer = Tokenizer::new(rules);
    let mut cutter = Cutter::new(rules, LineLayout::of(text));
    let reads_whole_units = rules.normalize.is_some() || rules.has_subwords();
    let most_uncut = if reads_whole_units { 1100 << 10 } else { 140 << 10 };
    let mut rest = text;
    let mut uncut = 0;
    for &step in steps.iter().cycle() {
        let (part, later) = rest.split_at(rest.ceil_char_boundary(step));
        if part.is_empty() {
            break;
        }
        cutter.push(part);
        rest = later;
        uncut += part.len();
        if let Some(piece) = cutter.cut() {
            tokenizer.piece(&piece, &mut record);
            uncut = 0;
        }
        assert!(uncut < most_uncut, "no cut in {uncut} bytes with {rules:?}");
    }
    tokenizer.piece(&cutter.finish(), &mut record);
    record.end_unit();
    record
}

pub fn assert_same(rules: impl Into<TextRules>, text: &str, steps: &[usize]) {
    let rules = rules.into();
    let flat = |record: Record| {
        let units =
            record.units.into_iter().flat_map(|unit| unit.into_iter().chain([String::new()]));
        (units.collect::<Vec<_>>(), record.long_tokens)
    };
    let whole = flat(record(&rules, text));
    let pieces = flat(in_pieces(&rules, text, steps));
    let same = whole.0.iter().zip(&pieces.0).take_while(|(a, b)| a == b).count();
    let near = |all: &[String]| {
        all.iter().skip(same.saturating_sub(8)).take(14).cloned().collect::<Vec<_>>()
    };
    assert_eq!((near(&whole.0), whole.1), (near(&pieces.0), pieces.1), "{:?}", *rules);
}

/// A few fragments, repeated until they are longer than any rule reads.
fn long_run() -> impl Strategy<Value = String> {
    (prop::collection::vec(fragment(), 1..3), 200..12_000usize).prop_map(|(parts, bytes)| {
        let part = parts.concat();
        part.repeat(bytes / part.len())
    })
}

proptest! {
    #![proptest_config(seeded(24))]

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
        "a&amp;",
        "</s> ",
        "<s> ",
    ];
    for (index, run) in runs.iter().enumerate() {
        let opening = ["Go. ", "http://a", "<s> "][index % 3];
        let text = format!("{opening}{} The end.", run.repeat(150_000 / run.len()));
        all_settings()
            .filter(|s| !s.lowercase && s.unit != Unit::Line && s.line_ends == LineEnds::Auto)
            .for_each(|settings| assert_same(settings, &text, &[20_000]));
    }
}

#[test]
fn long_wrapped_lines() {
    let words = "a b ".repeat(20_000);
    let spaces = " ".repeat(80_000);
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
            let text = format!("x\n{line}\n<s> y </s>");
            assert_same(version_1(Tokens::Space, unit), &text, &[step]);
            assert_same(settings(Tokens::Space, unit), &text, &[step]);
        }
    }
    assert_eq!(record(version_1(Tokens::Space, Unit::Line), &lines[0]).units[0].len(), 40_000);
}

#[test]
fn a_cut_is_late_and_at_a_unit_end() {
    for (unit, part) in [(Unit::Sentence, "It rains. "), (Unit::Line, "it rains\n")] {
        let settings = settings(Tokens::Prose, unit);
        let mut cutter = Cutter::new(settings, LineLayout::Wrapped);
        cutter.push(&part.repeat(1000));
        let mut first = Record::default();
        Tokenizer::new(settings).piece(&cutter.cut().unwrap(), &mut first);
        assert!(first.units.len() > 950 && first.open.is_empty());
    }
}

#[test]
fn normalised_units_are_cut_between_units_or_portions() {
    let text = format!("{}{} end", "Año 12.5.\nÉl va. ".repeat(500), "ab 12.5 ".repeat(280_000));
    for unit in UNITS {
        let normalize = Some(Normalization::Datatrove);
        assert_same(TextSettings { normalize, ..settings(Tokens::Space, unit) }, &text, &[9_001]);
    }
}
