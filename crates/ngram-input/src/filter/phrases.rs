//! The option `containing`.

use ngram_text::fold_case;
use ngram_text::{LineLayout, Piece, TextSettings, Token, TokenSink, Tokenizer, Tokens, Unit};

/// How phrases, and the documents searched for them, are tokenised.
fn search_settings(settings: TextSettings) -> TextSettings {
    TextSettings { lowercase: true, unit: Unit::Document, normalize: None, ..settings }
}

/// Visits a token case-folded. As characters, `ß` is two tokens, so that it matches `ss`.
#[inline]
fn fold(token: &str, tokens: Tokens, mut visit: impl FnMut(&str)) {
    let folded = fold_case(token);
    if tokens == Tokens::Chars && folded.is_ascii() {
        (0..folded.len()).for_each(|at| visit(&folded[at..=at]));
    } else {
        visit(&folded);
    }
}

pub(super) fn folded_tokens(phrase: &str, settings: TextSettings) -> Vec<String> {
    let mut folded = Vec::new();
    for token in Tokenizer::new(search_settings(settings)).split(phrase) {
        fold(&token, settings.tokens, |token| folded.push(token.to_owned()));
    }
    folded
}

/// Looks for all phrases in a document that may come in pieces.
pub(crate) struct PhraseSearch<'a> {
    tokenizer: Tokenizer,
    sink: PhraseSink<'a>,
}

impl<'a> PhraseSearch<'a> {
    pub(super) fn new(phrases: &'a [Vec<String>], settings: TextSettings) -> Self {
        let phrases =
            phrases.iter().map(|tokens| Phrase { tokens, matched: Vec::new(), is_found: false });
        let sink = PhraseSink { phrases: phrases.collect(), tokens: settings.tokens };
        Self { tokenizer: Tokenizer::new(search_settings(settings)), sink }
    }

    pub fn settings(&self) -> TextSettings {
        self.tokenizer.settings()
    }

    /// Searches the next piece of a document. Returns whether all phrases have been found.
    pub fn feed(&mut self, piece: &Piece) -> bool {
        self.tokenizer.piece(piece, &mut self.sink);
        self.has_found_all()
    }

    /// Whether the whole document `text` has all the phrases.
    pub fn is_in(&mut self, text: &str) -> bool {
        for phrase in &mut self.sink.phrases {
            phrase.is_found = false;
            phrase.matched.clear();
        }
        self.tokenizer.document_with_layout(text, LineLayout::Wrapped, &mut self.sink);
        self.has_found_all()
    }

    fn has_found_all(&self) -> bool {
        self.sink.phrases.iter().all(|phrase| phrase.is_found)
    }
}

struct Phrase<'a> {
    tokens: &'a [String],
    /// The lengths of the phrase's beginnings that the text so far ends with.
    matched: Vec<usize>,
    is_found: bool,
}

struct PhraseSink<'a> {
    phrases: Vec<Phrase<'a>>,
    tokens: Tokens,
}

impl Phrase<'_> {
    #[inline(always)]
    fn advance(&mut self, token: &str) {
        let is_first = self.tokens[0] == token;
        if (is_first || !self.matched.is_empty()) && !self.is_found {
            self.extend_matches(token, is_first);
        }
    }

    fn extend_matches(&mut self, token: &str, is_first: bool) {
        self.matched.retain_mut(|length| {
            *length += 1;
            self.tokens[*length - 1] == token
        });
        self.matched.extend(is_first.then_some(1));
        self.is_found = self.matched.first() == Some(&self.tokens.len());
    }
}

impl PhraseSink<'_> {
    #[inline(never)]
    fn advance_folded(&mut self, token: &str) {
        fold(token, self.tokens, |token| {
            self.phrases.iter_mut().for_each(|phrase| phrase.advance(token));
        });
    }
}

impl TokenSink for PhraseSink<'_> {
    #[inline(always)]
    fn token(&mut self, token: Token<'_>) {
        const HIGH_BITS: u128 = u128::from_le_bytes([0x80; 16]);
        let text = token.as_str();
        // The tokenizer has put ASCII in lower case already, and the head shows it without a loop.
        if text.len() <= size_of::<u128>() && token.head() & HIGH_BITS == 0 {
            self.phrases.iter_mut().for_each(|phrase| phrase.advance(text));
        } else {
            self.advance_folded(text);
        }
    }

    fn end_unit(&mut self) {}
}
