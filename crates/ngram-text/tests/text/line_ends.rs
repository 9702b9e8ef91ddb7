//! What a line end does.

use ngram_text::{LineEnds, LineLayout, TextSettings, Token, TokenSink, Tokenizer, Tokens, Unit};
use proptest::prelude::*;

use crate::support::{record, retyped, seeded, settings, text, units, version_1};

const STORY: &str = "The ferry left before dawn, and the town slept on behind it. Nobody on deck \
    spoke of the letter, though each of them had read it twice. By noon the wind had turned, and \
    the captain went below to look at his charts. He stayed there until the lamps were lit.";

fn wrapped(text: &str, width: usize) -> String {
    let mut lines = vec![String::new()];
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.len() + word.len() < width) {
            Some(line) => line.extend([word, " "]),
            None => lines.push(format!("{word} ")),
        }
    }
    lines.join("\n")
}

fn with(line_ends: LineEnds, tokens: Tokens, unit: Unit) -> TextSettings {
    TextSettings { line_ends, ..settings(tokens, unit) }
}

#[test]
fn no_unit_crosses_a_line_of_items() {
    let posts = (0..50).map(|n| {
        let stop = if n % 5 == 0 { "." } else { "" };
        format!("{}number {n} is out{stop}\n", "so very ".repeat(n * 7 % 11))
    });
    for list in [
        "who wants tea\nthe printer is jammed again\nok\ni will look at it\n",
        "MILL OWNERS SEE HIGHER PRICES\nBANK CUTS ITS RATE ONCE MORE\nPORT STRIKE ENDS AFTER TALKS\n",
        "Ada\nBrook\nCyril\nDora\nEmil Jr.\nFay\n",
        "The lamp is low\nThe hour is late\n\nThe moths all go\nAnd I still wait\n",
        "[1/2/25, 8:00:01 AM] Kim: up yet\n[1/2/25, 8:02:44 AM] Lee: just now\n",
        &posts.collect::<String>(),
    ] {
        for list in [list.to_owned(), list.replace('\n', "\r\n")] {
            assert_eq!(LineLayout::of(&list), LineLayout::Items, "{list}");
            let by_line = record(settings(Tokens::Prose, Unit::Line), &list);
            assert_eq!(record(TextSettings::default(), &list), by_line);
        }
    }
}

#[test]
fn sentences_run_across_wrapped_lines() {
    let prose = TextSettings::default();
    let expected = record(prose, STORY);
    assert_eq!(expected.units.len(), 4);
    for width in 25..120 {
        assert_eq!(record(prose, &wrapped(STORY, width)), expected, "{width}");
    }
    let shouted = STORY.to_uppercase();
    assert_eq!(record(prose, &wrapped(&shouted, 60)), record(prose, &shouted));
    assert_eq!(record(prose, &STORY.replace(". ", ".\n")), expected);
    let verse = "ANN.\nThe tide is out,\nAnd so am I.\n\nBEN.\nThen walk with me\nAs far as the old sea wall.\n";
    assert_eq!(record(prose, verse).units.len(), 4);
}

#[test]
fn a_heading_in_capitals_is_a_unit_of_its_own() {
    let prose = TextSettings::default();
    let story = wrapped(STORY, 60);
    for heading in ["FERRY SAILS AT LAST", "McCOY &lt;MC> SELLS FERRY TO THE U.K.", "ПАРОМ УШЁЛ"]
    {
        let expected = record(prose, &format!("{STORY}\n\n{heading}\n\n{STORY}"));
        for line_end in ["\n", "\r\n", " \n  "] {
            let text = format!("{story}\n\n{heading}{line_end}{story}");
            assert_eq!(record(prose, &text), expected, "{text}");
        }
    }
    let headed = format!("FERRY SAILS AT LAST\n{story}");
    assert_eq!(record(prose, &headed).units.len(), 5);
    let spaced = TextSettings { line_ends: LineEnds::Space, ..prose };
    assert_eq!(record(spaced, &headed).units.len(), 4);
    assert_eq!(record(version_1(Tokens::Prose, Unit::Sentence), &headed).units.len(), 4);
}

#[test]
fn capitals_within_a_sentence_are_no_heading() {
    for sentence in [
        "NO DOGS ON DECK\nwas painted on the door.",
        "NO DOGS ON DECK,\nAnn read aloud.",
        "NO DOGS ON DECK\nOR IN THE CABINS.",
        "They sold the ferry to the BBC\nWorld Service.",
    ] {
        let text = format!("{}\n\n{sentence}", wrapped(STORY, 60));
        assert_eq!(record(TextSettings::default(), &text).units.len(), 5, "{sentence}");
    }
}

#[test]
fn a_wrapped_note_under_short_indented_paragraphs_stays_whole() {
    let rows = "    Sailings 40 against 31\n    Fares 900 against 850\n".repeat(4);
    let note = "    Note: the figures for last year leave out the weeks when\nthe harbour froze.\n";
    assert_eq!(LineLayout::of(&format!("{rows}{note}")), LineLayout::Wrapped);
    assert_eq!(LineLayout::of(&rows), LineLayout::Items);
    let stray = format!(
        "{} a stray indent\n",
        "an item that is just as long as each of the others\n".repeat(20)
    );
    assert_eq!(LineLayout::of(&stray), LineLayout::Items);
    let outline = "fruit\n  apples\n  ripe yellow pears\nbread\n  rye\n  white\nand that is all.\n";
    assert_eq!(LineLayout::of(outline), LineLayout::Items);
}

#[test]
fn only_the_opening_decides() {
    let list = "one more item\n".repeat(LineLayout::OPENING_BYTES / 10);
    assert_eq!(LineLayout::of(&(list + &wrapped(&STORY.repeat(900), 60))), LineLayout::Items);
}

#[test]
fn wrapping_puts_no_space_into_chinese() {
    let text = "明天如果不下雨，他们\n就上山看花。后天他们\n就回家。";
    assert_eq!(retyped(TextSettings::default(), text), text.replace('\n', ""));
    assert_eq!(retyped(settings(Tokens::Chars, Unit::Document), text), text.replace('\n', ""));
    assert_eq!(retyped(version_1(Tokens::Prose, Unit::Sentence), text), text.replace('\n', " "));
}

#[test]
fn the_option_overrules_the_layout() {
    let text = "ab c\nde. f\n\ng";
    let words = |line_ends, unit| units(with(line_ends, Tokens::Words, unit), text);
    assert_eq!(words(LineEnds::Space, Unit::Sentence), ["ab|c|de", "f", "g"]);
    assert_eq!(words(LineEnds::Break, Unit::Sentence), ["ab|c", "de", "f", "g"]);
    assert_eq!(words(LineEnds::Drop, Unit::Sentence), ["ab|cde", "f", "g"]);
    assert_eq!(words(LineEnds::Auto, Unit::Document), ["ab|c|de|f|g"]);
    assert_eq!(words(LineEnds::Break, Unit::Document), ["ab|c", "de|f", "g"]);
    assert_eq!(words(LineEnds::Drop, Unit::Document), ["ab|cde|f|g"]);
}

#[test]
fn dropped_line_ends_leave_only_the_letters_of_a_sequence() {
    let without_headers = " \r\nGAT\r\nTA\r\n \r\nCA\r\n";
    let sequence = with(LineEnds::Drop, Tokens::Chars, Unit::Document);
    assert_eq!(units(sequence, without_headers), ["G|A|T|T|A|C|A"]);
}

/// The line on which each unit starts.
#[derive(Default)]
struct FirstLines {
    line_feeds: usize,
    stretch_line: usize,
    is_open: bool,
    lines: Vec<usize>,
}

impl TokenSink for FirstLines {
    fn stretch(&mut self, text: &str) {
        self.stretch_line = self.line_feeds + 1;
        self.line_feeds += text.matches('\n').count();
    }

    fn token(&mut self, _: Token<'_>) {
        if !std::mem::replace(&mut self.is_open, true) {
            self.lines.push(self.stretch_line);
        }
    }

    fn end_unit(&mut self) {
        self.is_open = false;
    }
}

#[test]
fn stretches_keep_the_count_of_lines() {
    for line_ends in [LineEnds::Space, LineEnds::Drop] {
        let mut sink = FirstLines::default();
        let text = "<s> a </s>\nb<br><br>c\nd\n\ne";
        Tokenizer::new(with(line_ends, Tokens::Prose, Unit::Sentence)).document(text, &mut sink);
        assert_eq!(sink.lines, [1, 2, 2, 5], "{line_ends}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_item_is_read_as_it_would_be_alone(text in text(80)) {
        // To `space`, white space outside ASCII is part of a token.
        for settings in [Tokens::Prose, Tokens::Words, Tokens::WordPunct, Tokens::Chars].map(|tokens| with(LineEnds::Break, tokens, Unit::Sentence)) {
            let alone = text.split(['\n', '\r']).flat_map(|line| record(settings, line).units);
            prop_assert_eq!(record(settings, &text).units, alone.collect::<Vec<_>>(), "{:?}", settings);
        }
    }
}
