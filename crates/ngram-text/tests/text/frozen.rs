//! A released tokenizer version never changes. These fingerprints fail if an edit, a new compiler
//! or a new Unicode crate would give one other tokens, units or joined text. Do not update them:
//! pin the crate, or put the old behaviour into the version's own rules.

use ngram_text::{
    Joiner, LineEnds, Normalization, TextSettings, Token, TokenSink, Tokenizer, TokenizerVersion,
    Tokens, Unit,
};

/// An FNV-1a hash of the tokens, the unit ends, and the tokens joined.
struct Fingerprint {
    hash: u64,
    unit_is_open: bool,
    joiner: Joiner,
    joined: String,
}

impl Fingerprint {
    fn add(&mut self, text: &str) {
        for byte in text.bytes().chain([0xFF]) {
            self.hash = (self.hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        }
    }
}

impl TokenSink for Fingerprint {
    fn token(&mut self, token: Token<'_>) {
        self.add(token.as_str());
        self.joiner.push(token.as_str(), &mut self.joined);
        self.unit_is_open = true;
    }

    fn end_unit(&mut self) {
        if std::mem::take(&mut self.unit_is_open) {
            self.add("");
            self.joiner.end_unit();
        }
    }
}

fn fingerprint(all_settings: &[TextSettings], texts: &[String]) -> String {
    let mut hash = 0xCBF2_9CE4_8422_2325;
    for &settings in all_settings {
        let mut tokenizer = Tokenizer::new(settings);
        for text in texts {
            let joiner = Joiner::new(settings);
            let mut sink = Fingerprint { hash, unit_is_open: false, joiner, joined: String::new() };
            tokenizer.document(text, &mut sink);
            if text.len() < 1000 {
                tokenizer.phrase(text, &mut sink);
                sink.add(&tokenizer.open_unit(text).join("\n"));
            }
            let joined = std::mem::take(&mut sink.joined);
            sink.add(&joined);
            hash = sink.hash;
        }
    }
    format!("{hash:016x}")
}

/// Every character of the planes in use, in the places where its Unicode properties count.
fn every_character() -> Vec<String> {
    let all: Vec<char> = ('\0'..'\u{34000}').chain('\u{E0000}'..'\u{E0200}').collect();
    let places = |&c: &char| format!("a{c}\u{301}Σ{c}Σ... {c}{c}.) {c}. {c}\u{200D}{c}्{c}क ");
    all.chunks(1024).map(|some| some.iter().map(places).collect()).collect()
}

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    " ", " ", " ", " ", " ", " ", " ", " ", "  ", "\t", "\n", "\r", "\r\n", "\n\n", "\x0C", "\u{A0}",
    "a", "the", "The", "She", "I", "J", "Dr", "etc", "U.S", "No", "www", "http://", "5", "12", "x-y",
    "said", "he", "les", "et", "am", "Mai", "Mio", "ул", "он", "girls", "ordinary words go here",
    ".", ".", ". ", ". ", "...", "…", "!", "?", ",", ":", ";", "/", "-", "--", "—", "'", "’", "\"",
    "(", ")", "*", "_", "“", "”", "«", "»", "#", "+", "=", "|", "~", "$", "<", ">", "&", "D", "3",
    "é", "É", "e\u{301}", "ΟΣ", "İ", "ß", "हि", "क्", "।", "猫", "。", "」", "と", "ก", "ั", "👩", "🇫",
    "\u{200D}", "\u{200B}", "\u{AD}", "\u{FEFF}", "\x1B[0m", "&amp;", "&lt;", "<br />", "<b>",
    "<s> ", " </s>", "\n<s> ", " </s>\n", "<unk>", "<UNK>",
];

/// Random text from a generator of our own, which no upgrade can change.
fn random_texts() -> Vec<String> {
    let mut state = 1u64;
    let mut fragment = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        FRAGMENTS[(state >> 33) as usize % FRAGMENTS.len()]
    };
    (0..1500).map(|index| (0..index % 90).map(|_| fragment()).collect()).collect()
}

fn fingerprints(version: TokenizerVersion, all_line_ends: &[LineEnds]) -> [String; 2] {
    let mut all = Vec::new();
    for &line_ends in all_line_ends {
        for tokens in
            [Tokens::Prose, Tokens::Words, Tokens::WordPunct, Tokens::Space, Tokens::Chars]
        {
            for unit in [Unit::Sentence, Unit::Line, Unit::Document] {
                for lowercase in [false, true] {
                    all.push(TextSettings {
                        tokens,
                        lowercase,
                        unit,
                        line_ends,
                        normalize: None,
                        version,
                    });
                }
            }
        }
    }
    let uses_unicode = |settings: &TextSettings| {
        settings.lowercase
            && settings.line_ends == all_line_ends[0]
            && settings.unit == settings.tokens.default_unit()
    };
    let with_unicode: Vec<_> = all.iter().copied().filter(uses_unicode).collect();
    [fingerprint(&with_unicode, &every_character()), fingerprint(&all, &random_texts())]
}

#[test]
fn version_1_is_as_released() {
    assert_eq!(
        fingerprints(TokenizerVersion::V1, &[LineEnds::Space]),
        ["0e52c571fd3cd560", "2869c5194ffccc72"]
    );
}

#[test]
fn version_2_is_as_released() {
    let line_ends = [LineEnds::Auto, LineEnds::Space, LineEnds::Break, LineEnds::Drop];
    assert_eq!(
        fingerprints(TokenizerVersion::V2, &line_ends),
        ["e77590e078b3e571", "ce6c5eecd90811d4"]
    );
}

#[test]
fn the_normalisations_are_as_released() {
    let lines = TextSettings { tokens: Tokens::Space, unit: Unit::Line, ..TextSettings::default() };
    let both = [Normalization::CcNet, Normalization::Datatrove]
        .map(|normalization| TextSettings { normalize: Some(normalization), ..lines });
    assert_eq!(fingerprint(&both, &every_character()), "1e163502524d332d");
}
