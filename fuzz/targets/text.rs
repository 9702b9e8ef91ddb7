//! Any text through every tokenizer setting: pieces give what the whole gives, and tokens join.

#![no_main]

use libfuzzer_sys::fuzz_target;
use ngram_text::{
    Edges, Joiner, MAX_TOKEN_BYTES, TextSettings, Token, TokenSink, Tokenizer, Tokens, Unit, cut,
    join,
};

// Three bytes choose the settings, how far the text is stretched, and the steps it is read in.
fuzz_target!(|bytes: &[u8]| {
    let [setting, stretch, step, bytes @ ..] = bytes else { return };
    let mut text = String::from_utf8_lossy(bytes).into_owned();
    let mut step = 1 + usize::from(*step);
    if *stretch >= 250 && !text.is_empty() {
        // Longer than most rules read, which mutation alone would seldom reach.
        let (opening, run) = text.split_at(text.floor_char_boundary(text.len() / 2));
        text = [opening, &run.repeat((200 << (stretch - 250)) / run.len()), opening].concat();
    }
    step = step.max(text.len() / 16);
    let tokens = [Tokens::Prose, Tokens::Words, Tokens::WordPunct, Tokens::Space, Tokens::Chars];
    let units = [Unit::Sentence, Unit::Line, Unit::Document];
    let setting = usize::from(*setting);
    let (tokens, unit) = (tokens[setting % 5], units[setting % 3]);
    check(TextSettings { tokens, lowercase: setting % 2 == 1, unit, ..TextSettings::default() }, &text, step);
});

/// Tokens, each followed by a CR, and an LF after each unit. No token holds either.
#[derive(Default, Debug, PartialEq)]
struct Record {
    text: String,
    long_tokens: usize,
}

impl TokenSink for Record {
    fn token(&mut self, token: Token<'_>) {
        let text = token.as_str();
        assert!((1..=MAX_TOKEN_BYTES).contains(&text.len()) && !text.contains(['\n', '\r']));
        assert_eq!(token.head(), Token::new(text).head());
        self.text.extend([text, "\r"]);
    }

    fn end_unit(&mut self) {
        if self.text.ends_with('\r') {
            self.text.push('\n');
        }
    }

    fn long_token(&mut self) {
        self.long_tokens += 1;
    }
}

fn check(settings: TextSettings, text: &str, step: usize) {
    let (mut tokenizer, mut whole) = (Tokenizer::new(settings), Record::default());
    tokenizer.document(text, &mut whole);

    let (mut pieces, mut done, mut edges) = (Record::default(), 0, Edges::WHOLE);
    for read in (step..text.len()).step_by(step).map(|read| text.floor_char_boundary(read)) {
        if let Some(cut) = cut(settings, &text[done..read], edges) {
            tokenizer.tokenize(&text[done..done + cut.at], cut.piece, &mut pieces);
            (done, edges) = (done + cut.at, cut.next);
        }
    }
    tokenizer.tokenize(&text[done..], edges, &mut pieces);
    pieces.end_unit();
    assert_eq!(whole, pieces, "{settings:?}");

    // Joining adds spaces and nothing else, with or without a prompt before it.
    let unit = whole.text.lines().next().unwrap_or_default().split_terminator('\r');
    let (mut joiner, mut joined) = (Joiner::after(settings, text), join(settings, unit.clone()));
    for unit in whole.text.lines() {
        unit.split_terminator('\r').for_each(|token| joiner.push(token, &mut joined));
        joiner.end_unit();
    }
    let joined = str::from_utf8(joined.as_bytes()).expect("joining keeps UTF-8 whole");
    let expected = unit.chain([&*whole.text]).flat_map(str::bytes);
    let is_ink = |byte: &u8| !b" \r\n".contains(byte);
    assert!(joined.bytes().filter(is_ink).eq(expected.filter(is_ink)), "{settings:?}");
}
