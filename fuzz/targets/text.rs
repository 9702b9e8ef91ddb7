//! Any text through every tokenizer setting: pieces give what the whole gives, and tokens join.

#![no_main]

use libfuzzer_sys::fuzz_target;
use ngram_text::{
    Cutter, Joiner, LineEnds, LineLayout, MAX_TOKEN_BYTES, TextSettings, Token, TokenSink,
    Tokenizer, Tokens, Unit, join,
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
    let line_ends = [LineEnds::Auto, LineEnds::Space, LineEnds::Break, LineEnds::Drop];
    let old = TextSettings::version_1(tokens[setting % 5], setting % 2 == 1, units[setting % 3]);
    let settings = match line_ends.get(setting / 30 % 5) {
        Some(&line_ends) => TextSettings { line_ends, version: Default::default(), ..old },
        None => old,
    };
    check(settings, &text, step);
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
    let mut tokenizer = Tokenizer::new(settings);
    let mut whole = Record::default();
    tokenizer.document(text, &mut whole);

    let mut cutter = Cutter::new(settings, LineLayout::of(text));
    let mut pieces = Record::default();
    let mut rest = text;
    while !rest.is_empty() {
        let (part, later) = rest.split_at(rest.ceil_char_boundary(step));
        cutter.push(part);
        if let Some(piece) = cutter.cut() {
            tokenizer.piece(&piece, &mut pieces);
        }
        rest = later;
    }
    tokenizer.piece(&cutter.finish(), &mut pieces);
    pieces.end_unit();
    assert_eq!(whole, pieces, "{settings:?}");

    // Joining adds spaces and nothing else, with or without a prompt before it.
    let unit = whole.text.lines().next().unwrap_or_default().split_terminator('\r');
    let mut joiner = Joiner::after(settings, text);
    let mut joined = join(settings, unit.clone());
    for unit in whole.text.lines() {
        unit.split_terminator('\r').for_each(|token| joiner.push(token, &mut joined));
        joiner.end_unit();
    }
    let joined = str::from_utf8(joined.as_bytes()).expect("joining keeps UTF-8 whole");
    let expected = unit.chain([&*whole.text]).flat_map(str::bytes);
    let is_ink = |byte: &u8| !b" \r\n".contains(byte);
    assert!(joined.bytes().filter(is_ink).eq(expected.filter(is_ink)), "{settings:?}");
}
