//! A recording sink, and random text.

use ngram_text::{
    Joiner, LineEnds, MAX_TOKEN_BYTES, TextRules, TextSettings, Token, TokenSink, Tokenizer,
    Tokens, Unit,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub const TOKENIZERS: [Tokens; 5] =
    [Tokens::Prose, Tokens::Words, Tokens::WordPunct, Tokens::Space, Tokens::Chars];
pub const UNITS: [Unit; 3] = [Unit::Sentence, Unit::Line, Unit::Document];

pub fn settings(tokens: Tokens, unit: Unit) -> TextSettings {
    TextSettings { tokens, unit, ..TextSettings::default() }
}

pub fn version_1(tokens: Tokens, unit: Unit) -> TextSettings {
    TextSettings::version_1(tokens, false, unit)
}

/// Every tokenizer and unit, in both versions and both cases, with each of the line ends that
/// makes a difference.
pub fn all_settings() -> impl Iterator<Item = TextSettings> {
    let mut all = Vec::new();
    for tokens in TOKENIZERS {
        for unit in UNITS {
            all.extend([version_1(tokens, unit), settings(tokens, unit)]);
        }
        for (unit, line_ends) in [
            (Unit::Sentence, LineEnds::Space),
            (Unit::Sentence, LineEnds::Break),
            (Unit::Sentence, LineEnds::Drop),
            (Unit::Document, LineEnds::Drop),
        ] {
            all.push(TextSettings { line_ends, ..settings(tokens, unit) });
        }
    }
    all.into_iter().flat_map(|cased| [cased, TextSettings { lowercase: true, ..cased }])
}

/// Keeps the units that have tokens, and checks what every token must satisfy.
#[derive(Default, Debug, PartialEq)]
pub struct Record {
    pub units: Vec<Vec<String>>,
    pub open: Vec<String>,
    pub long_tokens: usize,
}

impl TokenSink for Record {
    fn token(&mut self, token: Token<'_>) {
        let text = token.as_str();
        assert!(
            (1..=MAX_TOKEN_BYTES).contains(&text.len()) && !text.contains(['\n', '\r']),
            "{text:?}"
        );
        let head = text.bytes().take(16).rfold(0, |head, byte| head << 8 | u128::from(byte));
        assert_eq!(token.head(), head, "{text:?}");
        self.open.push(text.to_owned());
    }

    fn end_unit(&mut self) {
        if !self.open.is_empty() {
            self.units.push(std::mem::take(&mut self.open));
        }
    }

    fn long_token(&mut self) {
        self.long_tokens += 1;
    }
}

pub fn record(rules: impl Into<TextRules>, text: &str) -> Record {
    let mut record = Record::default();
    Tokenizer::new(rules).document(text, &mut record);
    record
}

/// Each unit, with `|` between its tokens.
pub fn units(settings: TextSettings, text: &str) -> Vec<String> {
    record(settings, text).units.iter().map(|unit| unit.join("|")).collect()
}

/// The text that joining the tokens of `text` gives.
pub fn retyped(rules: impl Into<TextRules>, text: &str) -> String {
    let rules = rules.into();
    let mut joiner = Joiner::new(&rules);
    let mut out = String::new();
    for unit in record(&rules, text).units {
        unit.iter().for_each(|token| joiner.push(token, &mut out));
        joiner.end_unit();
    }
    out
}

pub fn split(tokens: Tokens, text: &str) -> Vec<String> {
    Tokenizer::new(settings(tokens, tokens.default_unit())).split(text)
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

#[rustfmt::skip]
pub const FRAGMENTS: &[&str] = &[
    " ", " ", " ", " ", " ", "  ", "\t", "\n", "\r", "\r\n", "\n\n", "\x0C", "\u{A0}", "\u{2028}", "\u{3000}",
    "a", "the", "The", "She", "I", "J", "Dr", "etc", "U.S", "No", "www", "http://", "5", "12", "_", "x-y",
    ".", ".", ". ", ". ", "...", "…", "!", "?", ",", ":", "/", "-", "--", "'", "’", "\"", "(", ")", "*", "“", "”", "»",
    "é", "É", "e\u{301}", "\u{301}", "\u{323}", "ΟΣ", "İ", "я", "ß", "हि", "क्", "।", "猫", "。", "」", "と", "ก", "ั",
    "한", "\u{1112}", "\u{1161}", "👩", "\u{200D}", "🇫", "\u{600}", "\0", "\x1B", "½",
    "<s> ", " </s>", "\n<s> ", " </s>\n", "<s>", "</s>", "<unk>", "<UNK>", "<br>", "<", ">", "&", "amp", "&lt;", ";",
    "#", "+", "=", "@", "w", "o", "tis", "D", "3", "—", "am", "Mio", "ул", "\u{AD}", "\u{200B}", "\u{FEFF}", "\x1B[0m",
];

pub fn fragment() -> impl Strategy<Value = String> {
    prop_oneof![
        20 => prop::sample::select(FRAGMENTS).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
    ]
}

/// Text dense in the characters that rules turn on, or nearly plain English.
pub fn text(fragments: usize) -> impl Strategy<Value = String> {
    let plain = prop_oneof![8 => "[a-zA-Z0-9]{1,9}[ ,'-]? ?", 1 => "(Dr|etc|no|[a-z]{1,9})\\. ?", 2 => "[ -~]", 1 => fragment()];
    prop_oneof![
        prop::collection::vec(fragment(), 0..fragments),
        prop::collection::vec(plain, 0..fragments)
    ]
    .prop_map(|parts| parts.concat())
}
